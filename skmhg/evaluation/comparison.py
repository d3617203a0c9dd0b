"""Compare interval methods over a collection of tables."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from sklearn.base import BaseEstimator, clone

from .._data.layout import Layout
from .._data.limits import MAX_VALUES
from .._data.tables import Tables
from .._data.types import RowsLike
from .._estimators.forwarding import final_step
from .._estimators.methods import METHODS, read_method
from .._numerics.arrays import Array, normalize
from .._numerics.enumeration import TooManyOutcomes
from .._numerics.sampling import Seed
from .._reading.rows import read_rows
from .._reading.validation import check_whole
from .coverage import survey_coverage
from .estimators import fit_row_wise, innermost, simplify, supports_shortcuts
from .progress import with_progress
from .scoring import read_scoring
from .simulation import score_survey
from .survey import Survey

_DEFAULT_METHODS = [name for name in METHODS if name not in ("bayes", "wilson")]
# Widths that differ by less than this are equal but for rounding.
_TIED_WIDTHS = 1e-12


def compare_methods(
    X: RowsLike,
    *,
    table_shape: tuple[int, int] | None = None,
    methods: str | Sequence[str] | Mapping[str, str | BaseEstimator] | None = None,
    confidence_level: float = 0.95,
    n_draws: int = 10_000,
    random_state: Seed = 0,
    progress: bool = False,
) -> pd.DataFrame:
    """Compare the methods' intervals for the shares of each table.

    Coverage is for all cells at once, in multinomial samples of the table's size with its
    observed shares as the truth. That flatters a method, since empty cells then stay empty.
    It is exact where that is quick, and simulated otherwise. The measures are those of [1]_.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_tables, n_columns)
        One table per row. Group counts are ignored.
    table_shape : (int, int), optional
        The layout of a bare array; without it, a row is one group.
    methods : list of str, or dict of name to estimator, optional
        By default ``"exact"`` and the seven published methods, named as in `estimate`.
    confidence_level : float, default=0.95
        The level of the methods that are given by name.
    n_draws : int, default=10000
        The number of draws where coverage is simulated.
    random_state : int or numpy.random.Generator, default=0
        Their seed.
    progress : bool, default=False
        Whether to show a progress bar, which needs the ``progress`` extra.

    Returns
    -------
    DataFrame
        A row per method, table and cell: ``method``, ``table``, ``group``, ``category``,
        ``observed``, ``lower``, ``upper``, ``width``; whether the interval is the ``longest`` or
        ``shortest`` of the methods (ties all count); whether it is ``aberrant``, leaving
        [0, 1] before it is cut; and the table's ``coverage`` with its standard error
        ``coverage_sem``, which is 0 where exact.

    References
    ----------
    .. [1] Sangeetha, U., Subbiah, M. and Srinivasan, M. R. (2013). Estimation of confidence
       intervals for multinomial proportions of sparse contingency tables using Bayesian methods.
       International Journal of Scientific and Research Publications 3(4).

    Examples
    --------
    >>> from skmhg.evaluation import compare_methods
    >>> result = compare_methods([[3, 3, 0, 6], [5, 1, 6, 0]], methods=["exact", "wald"])
    >>> result.groupby("method")[["width", "aberrant", "coverage"]].mean().round(2)
            width  aberrant  coverage
    method
    exact    0.52      0.00      0.97
    wald     0.45      0.38      0.76
    """
    read = read_rows(X, table_shape, None)[1].check_sizes()
    tables, n_draws = read.without_group_counts(), check_whole(n_draws, "n_draws", 2, MAX_VALUES)
    estimators = _read_methods(_DEFAULT_METHODS if methods is None else methods, confidence_level)
    rng, n_cells = np.random.default_rng(random_state), tables.layout.n_cells

    bounds, uncut = np.stack([_bounds(e, tables) for e in estimators.values()], axis=1)
    surveys = [_plug_in_survey(tables.layout, counts) for counts in tables.flat]
    pairs = with_progress(product(estimators.values(), surveys), progress, "table")
    coverage, sem = np.transpose([_coverage(e, survey, n_draws, rng) for e, survey in pairs])

    lower, upper = np.moveaxis(bounds, -1, 0)
    width = upper - lower
    method, table, cell = np.indices(width.shape).reshape(3, -1)
    index = pd.RangeIndex(len(tables)) if tables.index is None else tables.index.to_flat_index()
    measures = {
        "observed": np.broadcast_to(tables.flat.astype(np.int64), width.shape),
        "lower": lower,
        "upper": upper,
        "width": width,
        "longest": width >= width.max(axis=0) - _TIED_WIDTHS,
        "shortest": width <= width.min(axis=0) + _TIED_WIDTHS,
        "aberrant": (uncut[..., 0] < 0) | (uncut[..., 1] > 1),
        "coverage": coverage.repeat(n_cells),
        "coverage_sem": sem.repeat(n_cells),
    }
    return pd.DataFrame(
        {"method": pd.Index(list(estimators)).take(method), "table": index.take(table)}
        | {name: labels.take(cell) for name, labels in tables.layout.tidy_labels().items()}
        | {name: values.ravel() for name, values in measures.items()}
    )


def _read_methods(methods: Any, confidence_level: float) -> dict[str, Any]:
    if not isinstance(methods, dict):
        methods = {name: name for name in ([methods] if isinstance(methods, str) else methods)}
    if not methods:
        raise ValueError("methods is empty.")
    estimators = {}
    for name, method in methods.items():
        if isinstance(method, str):
            kind, preset = read_method(method)
            method = kind(confidence_level=confidence_level, **preset)
        method = simplify(method)
        final = innermost(method)
        in_counts = getattr(final, "population_size", None) is not None
        if in_counts or not hasattr(final, "predict_interval"):
            raise ValueError(
                f"{name!r} must be a method's name, or an estimator that has predict_interval "
                "and no population_size."
            )
        estimators[name] = method
    return estimators


def _bounds(estimator: BaseEstimator, tables: Tables) -> Array:
    """Return each table's bounds as if fitted alone, and the same before they are cut."""
    if supports_shortcuts(estimator):
        fits = [(fit_row_wise(estimator, tables), tables)]
    else:
        rows = (tables[at : at + 1].to_frame() for at in range(len(tables)))
        fits = [final_step(clone(estimator).fit(row, None), row) for row in rows]
    parts = []
    for model, X in fits:
        bounds = uncut = model.predict_interval(X)
        if hasattr(model, "clip"):
            uncut = copy(model).set_params(clip=False).predict_interval(X)
        parts.append([bounds, uncut])
    return np.concatenate(parts, axis=1)


def _plug_in_survey(layout: Layout, counts: Array) -> Survey:
    """Take a table's shares as the truth, and its total as the sample size."""
    shares = normalize(counts).reshape(layout.shape)
    return Survey(layout, shares, None, counts.sum(), 0, None, independent=False, in_counts=False)


def _coverage(
    estimator: BaseEstimator, survey: Survey, n_draws: int, rng: Generator
) -> tuple[float, float]:
    """Return the joint coverage and its standard error."""
    try:
        return survey_coverage(estimator, survey, limit=n_draws), 0
    except TooManyOutcomes:
        scores = score_survey(estimator, survey, read_scoring("joint_coverage"), n_draws, rng)
        return scores["mean_test_score"], scores["sem_test_score"]
