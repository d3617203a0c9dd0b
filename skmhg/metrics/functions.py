"""Loss, coverage and width of arrays."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._data.errors import refuse
from .._data.types import RowsLike
from .._numerics.arrays import Array, total
from .._reading.frames import to_pandas
from .._reading.truth import read_truth
from .._reading.validation import as_array, check_fraction


def squared_error(y_true: RowsLike, y_pred: RowsLike, *, per_table: bool = False) -> float | Array:
    """Return the sum over cells of squared errors.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_tables, n_cells)
        The truth and the estimates. Two frames are matched by label.
    per_table : bool, default=False
        Whether to return each table's value instead of the mean.

    Returns
    -------
    float or ndarray of shape (n_tables,)

    Examples
    --------
    >>> from skmhg.metrics import squared_error
    >>> squared_error([[10, 20]], [[12, 18]])
    8.0
    """
    y_pred = to_pandas(y_pred)
    estimates = np.atleast_2d(_finite(y_pred, "y_pred"))
    labels = (y_pred.index, y_pred.columns) if isinstance(y_pred, pd.DataFrame) else (None, None)
    errors = estimates - read_truth(y_true, estimates.shape, *labels)
    return _mean(total(errors * errors), per_table)


def joint_coverage(
    y_true: RowsLike, intervals: ArrayLike, *, per_table: bool = False
) -> float | Array:
    """Return how often all of a table's cells lie within their intervals.

    Parameters
    ----------
    y_true : array-like of shape (n_tables, n_cells)
        The truth.
    intervals : array-like of shape (n_tables, n_cells, 2)
        The lower and upper bounds.
    per_table : bool, default=False
        Whether to return each table's value instead of the mean.

    Returns
    -------
    float or ndarray of shape (n_tables,)

    Examples
    --------
    >>> from skmhg.metrics import joint_coverage
    >>> joint_coverage([[10, 20]], [[[8, 12], [21, 30]]])
    0.0
    """
    covered = _covered(y_true, intervals)
    return _mean((total(covered) == covered.shape[1]).astype(float), per_table)


def cell_coverage(
    y_true: RowsLike, intervals: ArrayLike, *, per_table: bool = False, per_cell: bool = False
) -> float | Array:
    """Return how often a cell lies within its interval.

    Parameters
    ----------
    y_true : array-like of shape (n_tables, n_cells)
        The truth.
    intervals : array-like of shape (n_tables, n_cells, 2)
        The lower and upper bounds.
    per_table : bool, default=False
        Whether to return each table's value instead of the mean.
    per_cell : bool, default=False
        Whether to keep the cells apart, on a last axis, instead of averaging them.

    Returns
    -------
    float or ndarray

    Examples
    --------
    >>> from skmhg.metrics import cell_coverage
    >>> cell_coverage([[10, 20]], [[[8, 12], [21, 30]]], per_cell=True)
    array([1., 0.])
    """
    covered = _covered(y_true, intervals)
    return _mean(covered if per_cell else _cell_mean(covered), per_table)


def mean_width(intervals: ArrayLike, *, per_table: bool = False) -> float | Array:
    """Return the mean over cells of upper less lower bound.

    Parameters
    ----------
    intervals : array-like of shape (n_tables, n_cells, 2)
        The lower and upper bounds.
    per_table : bool, default=False
        Whether to return each table's value instead of the mean.

    Returns
    -------
    float or ndarray of shape (n_tables,)

    Examples
    --------
    >>> from skmhg.metrics import mean_width
    >>> mean_width([[[8, 12], [20, 30]]])
    7.0
    """
    lower, upper = _ends(intervals)
    return _mean(_cell_mean(upper - lower), per_table)


def volume(intervals: ArrayLike, *, per_table: bool = False, root: bool = False) -> float | Array:
    """Return the product over cells of the widths.

    Parameters
    ----------
    intervals : array-like of shape (n_tables, n_cells, 2)
        The lower and upper bounds.
    per_table : bool, default=False
        Whether to return each table's value instead of the mean.
    root : bool, default=False
        Whether to take the geometric mean instead, which stays in range for many cells.

    Returns
    -------
    float or ndarray of shape (n_tables,)

    Examples
    --------
    >>> from skmhg.metrics import volume
    >>> round(volume([[[8, 12], [20, 30]]]), 9)
    40.0
    """
    lower, upper = _ends(intervals)
    with np.errstate(divide="ignore", over="ignore"):
        logs = np.log(upper - lower)
        return _mean(np.exp(_cell_mean(logs) if root else total(logs)), per_table)


def aberration_rate(
    intervals: ArrayLike,
    *,
    population_size: ArrayLike | None = None,
    observed: RowsLike | None = None,
    per_table: bool = False,
) -> float | Array:
    """Return the share of cells whose interval reaches past what is possible.

    Estimators cut their bounds unless they are given ``clip=False``.

    Parameters
    ----------
    intervals : array-like of shape (n_tables, n_cells, 2)
        The lower and upper bounds.
    population_size : int or array-like of shape (n_tables,), optional
        The largest possible value, for bounds on counts. Without it, that is 1.
    observed : array-like of shape (n_tables, n_cells), optional
        The sample's counts, which narrow what is possible in a finite population.
    per_table : bool, default=False
        Whether to return each table's value instead of the mean.

    Returns
    -------
    float or ndarray of shape (n_tables,)

    Examples
    --------
    >>> from skmhg.metrics import aberration_rate
    >>> aberration_rate([[[-0.1, 0.3], [0.6, 0.9]]])
    0.5
    """
    lower, upper = _ends(intervals)
    least: Array | float = 0.0
    most: Array | float = 1.0
    if population_size is not None:
        most = _finite(population_size, "population_size").reshape(-1, 1)
        if observed is not None:
            least = read_truth(observed, lower.shape)
            most = most - total(least)[:, None] + least
    return _mean(_cell_mean(((lower < least) | (upper > most)).astype(float)), per_table)


def interval_score(
    y_true: RowsLike,
    intervals: ArrayLike,
    *,
    confidence_level: float = 0.95,
    per_table: bool = False,
) -> float | Array:
    """Return the mean over cells of the width plus ``2 / α`` times any miss [1]_.

    Parameters
    ----------
    y_true : array-like of shape (n_tables, n_cells)
        The truth.
    intervals : array-like of shape (n_tables, n_cells, 2)
        The lower and upper bounds.
    confidence_level : float, default=0.95
        ``1 - α``.
    per_table : bool, default=False
        Whether to return each table's value instead of the mean.

    Returns
    -------
    float or ndarray of shape (n_tables,)

    References
    ----------
    .. [1] Winkler, R. L. (1972). A decision-theoretic approach to interval estimation. Journal of
       the American Statistical Association 67, 187-191.

    Examples
    --------
    >>> from skmhg.metrics import interval_score
    >>> interval_score([[13]], [[[8, 12]]], confidence_level=0.5)
    8.0
    """
    alpha = 1 - check_fraction(confidence_level, "confidence_level")
    lower, upper = _ends(intervals)
    truth = read_truth(y_true, lower.shape)
    miss = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return _mean(_cell_mean(upper - lower + 2 / alpha * miss), per_table)


def _finite(values: Any, what: str) -> Array:
    numbers = as_array(values, what).astype(float, copy=False)
    refuse(~np.isfinite(numbers), lambda *at: f"{what} is {numbers[at]} at {at}.")
    return numbers


def _ends(intervals: ArrayLike) -> tuple[Array, Array]:
    bounds = _finite(intervals, "intervals")
    if bounds.ndim not in (2, 3) or bounds.shape[-1] != 2 or not bounds.size:
        raise ValueError(f"intervals must have shape (n_tables, n_cells, 2), not {bounds.shape}.")
    lower, upper = np.atleast_2d(bounds[..., 0], bounds[..., 1])
    refuse(lower > upper, lambda t, c: f"The bounds of cell {c} of table {t} are in reverse order.")
    return lower, upper


def _covered(y_true: RowsLike, intervals: ArrayLike) -> Array:
    lower, upper = _ends(intervals)
    truth = read_truth(y_true, lower.shape)
    return ((lower <= truth) & (truth <= upper)).astype(float)


def _cell_mean(values: Array) -> Array:
    return total(values) / values.shape[1]


def _mean(values: Array, per_table: bool) -> float | Array:
    if per_table:
        return values
    return float(values.mean()) if values.ndim == 1 else values.mean(axis=0)
