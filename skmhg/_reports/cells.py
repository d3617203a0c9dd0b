"""Estimates and bounds for the cells of tables."""

import inspect
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from .._data.layout import Layout
from .._data.tables import Tables
from .._data.types import ByGroup, TableLike
from .._estimators.bayes import XYBayes
from .._estimators.methods import read_method
from .._inference.bayes.projection import move_within
from .._numerics.arrays import Array
from .._reading.regions import read_regions
from .._reading.selection import select_cells
from .._reading.table import read_table
from .._reading.validation import check_flag
from .report import build_report

# A guaranteed method has no model of its own, so it passes these on to `XYBayes`.
_PRIOR_OPTIONS = {"prior", "concentration", "covariates", "penalty"}
_SET_BY_ESTIMATE = {"confidence_level", "population_size", "table_shape", "pool_tables"}


def estimate(
    table: TableLike,
    *,
    population_size: float | str | None = None,
    group_counts: ByGroup | None = None,
    group_sizes: ByGroup | None = None,
    group_weights: ByGroup | None = None,
    method: str = "exact",
    confidence_level: float = 0.95,
    **options: Any,
) -> pd.DataFrame:
    """Estimate a population's cells from a sampled table, with bounds.

    By default the estimates come from `XYBayes` and the bounds from `ExactInterval`: all of a
    table's bounds hold at once with at least the stated probability, whatever the population.

    Parameters
    ----------
    table : list, array, dict, Series or DataFrame
        The sample's counts: by category, or with a row per group and a column per category.
        Categories that were not seen may be left out, as long as three or more are listed.
        Or a frame of many tables, one in each row, from `Tabulator` or `as_row`.
    population_size : int or str, optional
        The number of items in each table, or the name of the column that holds it. Without
        it, `group_sizes` or `group_weights`, results are shares.
    group_counts : array-like, dict or Series, optional
        Further items of which only the group was seen.
    group_sizes : array-like, dict or Series, optional
        Each group's size in the population; a stratified sample needs these or weights.
        Labelled groups that the table lacks are added, with no sampled item.
    group_weights : array-like, dict or Series, optional
        Each group's area or share, in place of its size. There is then no finite-population
        correction, and results are in the unit of the weights.
    method : str, default="exact"
        ``"exact"``; ``"bayes"`` for each cell's credible interval; or one of
        ``"quesenberry-hurst"``, ``"goodman"``, ``"wilson"``, ``"fitzpatrick-scott"``,
        ``"sison-glaz"``, ``"wald"``, ``"wald-cc"`` and ``"dirichlet"``, which give their own
        estimates and refuse group counts, sizes and weights.
    confidence_level : float, default=0.95
        The probability of covering the truth.
    **options
        Parameters of the method's estimator, such as `simultaneous`, `alternative` or `cells`.
        ``"exact"`` also takes `prior`, `concentration`, `covariates` and `penalty`, as
        `XYBayes` does; they move the estimates only.

    Returns
    -------
    DataFrame
        A row per cell, or per chosen cell, with the columns ``group``, ``category``,
        ``observed``, ``estimate``, ``lower`` and ``upper``. For many tables, the levels of their
        index come first.

    See Also
    --------
    estimate_sum : A total or a margin; adding up the cells' bounds gives far wider ones.
    estimate_totals : The totals of categories or groups, by table, by region or overall.

    Notes
    -----
    Many tables share one learned prior, so each estimate borrows from the other tables. Each
    table's guaranteed bounds rest on its own sample, and the level is for one table's cells at a
    time. For all of ``t`` tables at once, ask for a `confidence_level` of ``0.95 ** (1 / t)``.

    Examples
    --------
    >>> from skmhg import estimate
    >>> estimate({"faulty": 3, "sound": 17}, population_size=200).round(1)
      group category  observed  estimate  lower  upper
    0   all   faulty         3      30.7     10     70
    1   all    sound        17     169.3    130    190

    A map's classes as strata, with their areas in hectares:

    >>> report = estimate([[45, 5], [2, 48]], group_weights=[120.5, 879.5])
    >>> report[["group", "category", "lower", "upper"]].round().head(2)
       group  category  lower  upper
    0      0         0   92.0  116.0
    1      0         1    4.0   28.0
    """
    kind, preset = read_method(method)
    _check_options(method, kind, preset, options)
    prior = {name: options.pop(name) for name in _PRIOR_OPTIONS & options.keys() if kind.guaranteed}
    overlapping = check_flag(options.get("independent", False), "independent")
    covariates = (options | prior).get("covariates")
    tables = read_table(
        table, population_size, group_counts, group_sizes, overlapping, group_weights, covariates
    ).with_spare_labels()
    if tables.design.stratified and not kind.uses_group_counts:
        raise ValueError(
            f"method={method!r} cannot use group_counts or group_sizes, nor group_weights; "
            "'exact' and 'bayes' can."
        )

    interval = kind(confidence_level=confidence_level, **preset, **options).fit(tables)
    bounds = interval.predict_interval(tables)
    if kind.guaranteed:
        points = _bayes_estimates(tables, prior, bounds, confidence_level)
    else:
        points = interval.predict(tables)

    shown, observed = _shown(tables.layout, options.get("cells")), tables.flat
    if shown is not None:
        points, bounds, observed = (each.take(shown, axis=1) for each in (points, bounds, observed))
    return build_report(
        _labels(tables, shown),
        points.ravel(),
        bounds.reshape(-1, 2),
        observed=observed.ravel(),
        whole=kind.whole_bounds and tables.population is not None,
    )


def _shown(layout: Layout, cells: Any) -> Array | None:
    """Return the positions of the cells to report, or None for all."""
    if cells is None and not any(layout.spare):
        return None
    listed = layout.only_listed(np.arange(layout.n_cells)[None])[0]
    if cells is None:
        return listed
    return listed[select_cells(cells, layout, summed=False).ravel()[listed]]


def _check_options(method: str, kind: Any, preset: dict[str, Any], options: dict[str, Any]) -> None:
    allowed = _parameters(kind) - preset.keys()
    if kind.guaranteed:
        allowed |= _PRIOR_OPTIONS
    if undefined := options.keys() - allowed:
        raise ValueError(
            f"method={method!r} does not define {', '.join(sorted(undefined))}; "
            f"its options are {', '.join(sorted(allowed))}."
        )


@cache
def _parameters(kind: type) -> set[str]:
    return set(inspect.signature(kind).parameters) - _SET_BY_ESTIMATE


def _bayes_estimates(tables: Tables, prior: dict[str, Any], bounds: Array, level: float) -> Array:
    """Return the posterior means, moved within the `bounds` if the prior was learned."""
    # Pooling one table changes nothing, but would work out its posterior twice.
    pooled = len(tables) > 1 or tables.covariates is not None
    model = XYBayes(independent=tables.design.overlapping, pool_tables=pooled, **prior).fit(tables)
    points = model.predict(tables)
    # Below a level of one half, the bounds need not leave room for any whole table.
    if not model.is_learned or level < 0.5:
        return points
    shape = tables.cells.shape
    lower, upper = bounds[..., 0].reshape(shape), bounds[..., 1].reshape(shape)
    return move_within(points.reshape(shape), lower, upper).reshape(points.shape)


def _labels(tables: Tables, shown: Array | None) -> dict[Any, Any]:
    """Return the columns that name each table and each of its `shown` cells."""
    cells = tables.layout.tidy_labels()
    if tables.index is None and shown is None:
        return cells
    shown = np.arange(tables.layout.n_cells) if shown is None else shown
    if len(tables) > 1 or len(shown) < tables.layout.n_cells:
        cells = {name: labels.take(np.tile(shown, len(tables))) for name, labels in cells.items()}
    if tables.index is None:
        return cells
    levels = read_regions("table", tables)[1]
    if clash := levels.keys() & cells.keys():
        raise ValueError(f"The tables' index is named {clash.pop()!r}, as a result is. Rename it.")
    return {name: labels.repeat(len(shown)) for name, labels in levels.items()} | cells
