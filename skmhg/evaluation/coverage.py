"""The probability that an estimator's intervals cover every cell."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._data.tables import Tables
from .._data.types import TableLike
from .._numerics.arrays import Array, total
from .._numerics.box import Box, Cells
from .._numerics.enumeration import TooManyOutcomes
from .._numerics.windows import sampling_fraction, window_lengths
from .design import SamplingDesign
from .estimators import fit_row_wise
from .progress import with_progress
from .scoring import MAX_OUTCOMES, expected_score
from .survey import Survey, read_trial

MAX_COUNTS = 2 * 10**7


def exact_coverage(
    estimator: BaseEstimator,
    population: TableLike,
    design: SamplingDesign,
    *,
    progress: bool = False,
) -> float:
    """Return the probability that all cells are covered, without Monte Carlo error.

    Where a cell's interval depends on its own count alone, this is a convolution [1]_. That holds
    for all the interval estimators but `SisonGlazInterval`, on random samples and on stratified
    ones with known sizes; for `ExactInterval`, the group sizes must be known or absent.
    Otherwise the outcomes are enumerated, each fitted alone.

    Parameters
    ----------
    estimator : estimator or Pipeline
        It must end in one that has ``predict_interval``.
    population : list, array, dict, Series or DataFrame
        A table of whole counts, or of shares that sum to 1.
    design : SamplingDesign
        How it is sampled.
    progress : bool, default=False
        Whether to show a progress bar, which needs the ``progress`` extra.

    Returns
    -------
    float
        The joint coverage.

    Raises
    ------
    ValueError
        At once, past the limits of `exact_risk` or past 20 million counts to convolve. Ten equal
        cells reach that with a sample of about 10^11, or of 40,000 if it is random and
        `ExactInterval` is given the group sizes.

    See Also
    --------
    cross_simulate : The same by simulation, without those limits.
    exact_risk : The expected squared error of the estimates.

    References
    ----------
    .. [1] Levin, B. (1981). A representation for multinomial cumulative distribution functions.
       The Annals of Statistics 9, 1123-1126.

    Examples
    --------
    >>> from skmhg import GoodmanInterval
    >>> from skmhg.evaluation import SamplingDesign, exact_coverage
    >>> round(exact_coverage(GoodmanInterval(), [0.98, 0.01, 0.01], SamplingDesign(10)), 3)
    0.817
    """
    return survey_coverage(*read_trial(estimator, population, design), progress=progress)


def survey_coverage(
    estimator: BaseEstimator, survey: Survey, limit: int = MAX_OUTCOMES, progress: bool = False
) -> float:
    """Do the work of `exact_coverage` on validated input."""
    if survey.allows_shortcuts(estimator):
        example = survey.example()
        model = fit_row_wise(estimator, example)
        no_counts = np.zeros(example.cells.shape)
        if (
            example.with_spare_labels() is example
            and model.bounds_by_count(no_counts, total(example.cells), example) is not None
        ):
            return _convolve(model, example, survey, progress)
    return expected_score(estimator, survey, "joint_coverage", 1, limit, progress)


def _convolve(model: Any, example: Tables, survey: Survey, progress: bool) -> float:
    shape, sample = survey.layout.shape, np.array([survey.n_sampled])
    by_group = model.uses_group_counts and survey.n_counted > 0 and shape[0] > 1
    stock = survey.stock if by_group or survey.quotas is not None else survey.stock.reshape(1, -1)
    cells = Cells.merge(stock, model.cell_kinds())

    def coverage(sampled: Array) -> Array:
        """Return the coverage within each row of `stock`, from which so many are `sampled`."""

        def bounds(counts: Array) -> Array:
            each = np.broadcast_to(sampled, (len(counts), shape[0]))
            ends = model.bounds_by_count(counts.reshape(-1, *shape), each, example)
            return ends.reshape(*counts.shape, 2)

        box = Box(cells, sampled)
        (lower, upper), truth = box.evaluate(bounds).T, survey.truth.ravel()[box.positions]
        return box.probability((lower <= truth) & (truth <= upper))

    if survey.quotas is not None or not by_group:
        sample = sample if survey.quotas is None else survey.quotas
        _check_size(stock, sample)
        return float(coverage(sample).prod())

    # Given their sample sizes the groups are independent, and those sizes form a box too.
    sizes = total(stock)[None]
    n_boxes = _lengths(sizes, sample).max()
    _check_size(stock, np.ceil(sizes[0] * sample / sizes.sum()), n_boxes)
    groups = Box(Cells.merge(sizes, np.arange(shape[0])), sample)
    given_sizes = groups.evaluate(
        lambda rows: np.array([coverage(row) for row in with_progress(rows, progress, "size")])
    )
    return float(groups.probability(given_sizes)[0])


def _lengths(stock: Array, sample: Array) -> Array:
    return window_lengths(stock, sample, sampling_fraction(stock, sample))


def _check_size(stock: Array, sample: Array, n_boxes: int = 1) -> None:
    n_counts = n_boxes * _lengths(stock, sample).sum()
    if n_counts > MAX_COUNTS:
        raise TooManyOutcomes(
            f"The convolution would take {n_counts:,.0f} counts, past the limit of "
            f"{MAX_COUNTS:,}. Use cross_simulate."
        )
