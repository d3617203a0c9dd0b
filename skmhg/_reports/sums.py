"""Estimates and bounds aimed at sums and at their ratios."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._data.claim import Claim
from .._data.quantities import CategoryTotals, GroupTotals, categories_alone, groups_as_categories
from .._data.tables import Tables
from .._data.types import Alternative, ByGroup, Cells, Regions, TableLike, Values
from .._inference.exact import exact_bounds
from .._numerics.arrays import CACHE_SIZE, Array, batches, sum_by
from .._reading.crosstab import as_labelled
from .._reading.quantities import read_bounded_sums, read_ratios
from .._reading.regions import read_regions
from .._reading.table import read_table, read_unknown, refuse_uncounted
from .._reading.validation import check_choice, check_claim
from .totals import report_quantities

# Bonferroni's rule counts the labels that were seen. Labels of which a sample holds m items on
# average are 1 / (1 - exp(-m)) times as many, which from this m on is at most 1.16.
_RARE_BELOW = 2


def estimate_sum(
    table: TableLike,
    cells: Cells | None = None,
    *,
    values: Values | None = None,
    bounds: tuple[float, float] | None = None,
    population_size: float | str | None = None,
    group_counts: ByGroup | None = None,
    group_sizes: ByGroup | None = None,
    group_weights: ByGroup | None = None,
    unknown: Hashable = None,
    per: Regions | None = None,
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    alternative: Alternative = "two-sided",
) -> pd.DataFrame:
    """Estimate a sum: the items in some cells, or a margin, a cost or a mean rating.

    The estimate is post-stratified, and the interval is far narrower than the sum of the cells'
    bounds. It is guaranteed where one count decides the sum: for two different values in a
    random sample, in whole groups, or in just one group of known size. Otherwise it is
    approximate; `sequential_sum` gives a guaranteed one.

    Parameters
    ----------
    table : list, array, dict, Series or DataFrame
        The sample's counts: by category, or with a row per group and a column per category; or
        `Tabulator`'s frame of many tables.
    cells : list of (group, category), boolean table, or dict of those, optional
        The cells to count; ``...`` stands for any label, and a category alone for all its cells.
        A dict names several sums.
    values : dict, Series, list or table, or dict of those, optional
        What one item is worth: by category, where those left out are worth 0, or by cell. A dict
        of those names several sums. With `cells`, only those cells count.
    bounds : (float, float), optional
        The least and the most that an item can be worth, if the table may not list every value.
        Needed where the categories are themselves amounts, unless they are whole numbers without
        a gap, as ratings are.
    population_size : int or str, optional
        The number of items in each table, or the name of the column that holds it. Without
        it, `group_sizes` or `group_weights`, the population is unlimited and results are per item.
    group_counts : array-like, dict or Series, optional
        Further items of which only the group was seen.
    group_sizes : array-like, dict or Series, optional
        Each group's size in the population. A sample drawn within groups needs these or weights.
    group_weights : array-like, dict or Series, optional
        Each group's area or share, in place of its size. There is then no finite-population
        correction, and sums are in the unit of the weights.
    unknown : label, optional
        The category of items that were drawn but could not be found or inspected. The estimate
        rests on the others, and each bound takes these at their least favourable. Values
        and choices of cells leave this category out.
    per : str, list of str, dict or Series, optional
        For many tables. By default they are added up. ``"table"`` reports each by itself; names
        of index levels, or a mapping from table to region, report each region.
    confidence_level : float, default=0.95
        The probability that an interval covers the truth.
    simultaneous : bool, default=False
        Whether that level holds for all rows of the report at once.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.

    Returns
    -------
    DataFrame
        A row per sum, with any region, ``label``, the sample's own sum ``observed``,
        ``estimate``, ``lower``, ``upper``, ``std_error``, ``n_labelled``
        (the sampled items that the row rests on) and whether its interval is ``guaranteed``. The
        estimate is NaN if most of the items that it is about are in groups without a sample.

    See Also
    --------
    estimate_totals : The total of every category or group.
    sequential_sum : Bounds that hold however often one looks.

    Examples
    --------
    >>> from skmhg import estimate_sum
    >>> stock = {"sound": 90, "dented": 6, "lost": 4}
    >>> estimate_sum(stock, ["dented", "lost"], population_size=1000).round()
      label  observed  estimate  lower  upper  std_error  n_labelled  guaranteed
    0   sum        10     100.0     52    169       29.0         100        True
    >>> cost = estimate_sum(stock, values={"dented": 5, "lost": 20}, population_size=1000)
    >>> cost[["estimate", "lower", "upper"]].round()
       estimate  lower  upper
    0    1100.0    472   2118
    """
    claim = check_claim(confidence_level, simultaneous, alternative)
    table = as_labelled(table)
    refuse_uncounted(table, cells, values)
    tables = _read(table, population_size, group_counts, group_sizes, group_weights, unknown)
    sums = read_bounded_sums(cells, values, tables.layout, bounds)
    return report_quantities(tables, tuple(sums), list(sums.values()), claim, per)


def _read(table: Any, size: Any, counts: Any, sizes: Any, weights: Any, unknown: Any) -> Tables:
    tables = read_table(table, size, counts, sizes, group_weights=weights)
    return read_unknown(tables, unknown).with_spare_labels(groups=True)


def estimate_totals(
    table: TableLike,
    by: Literal["category", "group"] = "category",
    *,
    population_size: float | str | None = None,
    group_counts: ByGroup | None = None,
    group_sizes: ByGroup | None = None,
    group_weights: ByGroup | None = None,
    unknown: Hashable = None,
    per: Regions | None = None,
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    alternative: Alternative = "two-sided",
) -> pd.DataFrame:
    """Estimate the total of each category, or of each group.

    Parameters
    ----------
    table : list, array, dict, Series or DataFrame
        The sample's counts: by category, or with a row per group and a column per category; or
        `Tabulator`'s frame of many tables.
    by : {"category", "group"}, default="category"
        Which totals.
    population_size : int or str, optional
        The number of items in each table, or the name of the column that holds it. Without
        it, `group_sizes` or `group_weights`, the population is unlimited and results are per item.
    group_counts : array-like, dict or Series, optional
        Further items of which only the group was seen.
    group_sizes : array-like, dict or Series, optional
        Each group's size in the population. A sample drawn within groups needs these or weights.
    group_weights : array-like, dict or Series, optional
        Each group's area or share, in place of its size. There is then no finite-population
        correction, and sums are in the unit of the weights.
    unknown : label, optional
        The category of items that were drawn but could not be found or inspected. The estimate
        rests on the others, and each bound takes these at their least favourable.
    per : str, list of str, dict or Series, optional
        For many tables. By default they are added up. ``"table"`` reports each by itself; names
        of index levels, or a mapping from table to region, report each region.
    confidence_level : float, default=0.95
        The probability that an interval covers the truth.
    simultaneous : bool, default=False
        Whether that level holds for all rows of the report at once.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.

    Returns
    -------
    DataFrame
        A row per total, with any region, ``label``, the sample's own count ``observed``,
        ``estimate``, ``lower``, ``upper``, ``std_error``, ``n_labelled``
        (the sampled items that the row rests on) and whether its interval is ``guaranteed``. The
        estimate is NaN if most of the items that it is about are in groups without a sample.

    See Also
    --------
    estimate_sum : Any other sum, and which intervals are guaranteed.

    Examples
    --------
    >>> from skmhg import estimate_totals
    >>> estimate_totals([[45, 5], [2, 48]], group_sizes=[300, 700]).round()
       label  observed  estimate  lower  upper  std_error  n_labelled  guaranteed
    0      0        47     298.0    254    360       22.0         100       False
    1      1        53     702.0    640    746       22.0         100       False
    """
    claim = check_claim(confidence_level, simultaneous, alternative)
    tables = _read(table, population_size, group_counts, group_sizes, group_weights, unknown)
    layout, kind = tables.layout.listed, CategoryTotals
    labels = layout.categories
    if check_choice(by, "by", ("category", "group")) == "group":
        labels, kind = layout.groups, GroupTotals
    totals = [
        kind(part) for part in batches(len(labels), len(tables) * layout.n_groups, CACHE_SIZE)
    ]
    report = report_quantities(tables, labels, totals, claim, per)
    if not claim.simultaneous or (by == "group" and tables.design.group_weights is not None):
        return report
    return _jointly(report, tables, by, claim, read_regions(per, tables)[0])


def _jointly(
    report: pd.DataFrame, tables: Tables, by: str, claim: Claim, region: Array
) -> pd.DataFrame:
    """Allow for the sample having decided which labels are listed, as Bonferroni's rule does not.

    Guaranteed rows, and the lower ends of rare labels, take the cells' joint bounds, added up.
    """
    n_regions = region.max() + 1
    n_labels = len(report) // n_regions
    lower, upper, n_labelled, guaranteed = (
        report[name].to_numpy() for name in ("lower", "upper", "n_labelled", "guaranteed")
    )
    size = np.bincount(region, _sizes(tables)).repeat(n_labels)
    rare = (1.0 * lower * n_labelled < _RARE_BELOW * size) & (n_labels > 2)
    if not (guaranteed | rare).any():
        return report
    each = _joint_bounds(tables, by, n_labels, replace(claim, alpha=claim.alpha / len(tables)))
    joint = sum_by(region, each.reshape(len(tables), -1), n_regions).reshape(-1, 2)
    joint = np.minimum(joint, size[:, None]).astype(lower.dtype)
    report["lower"] = np.where(guaranteed | rare, joint[:, 0], lower)
    report["upper"] = np.where(guaranteed, joint[:, 1], upper)
    return report


def _sizes(tables: Tables) -> Array:
    """Return each table's whole population, in the unit of the results."""
    if tables.design.group_weights is not None:
        return tables.design.group_weights.sum(axis=1)
    return np.ones(len(tables)) if tables.population is None else tables.population


def _joint_bounds(tables: Tables, by: str, n_labels: int, claim: Claim) -> Array:
    """Return bounds, as (tables, labels, 2), that hold at once for each table's totals."""
    sample = tables.with_unknown_as_category()
    if by == "group":
        sample = groups_as_categories(sample)
    elif not sample.design.stratified:
        sample = categories_alone(sample)
    chosen = np.zeros(sample.layout.shape, dtype=bool)
    chosen[:, :n_labels] = True
    has_unknown = by == "category" and tables.unknown is not None
    chosen |= has_unknown
    bounds = exact_bounds(sample, claim, chosen).sum(axis=1)
    if has_unknown:
        bounds[:, :-1, 1] += bounds[:, -1:, 1]
    return bounds[:, :n_labels]


def estimate_ratio(
    table: TableLike,
    numerator: Cells,
    denominator: Cells,
    *,
    population_size: float | str | None = None,
    group_counts: ByGroup | None = None,
    group_sizes: ByGroup | None = None,
    group_weights: ByGroup | None = None,
    unknown: Hashable = None,
    per: Regions | None = None,
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    alternative: Alternative = "two-sided",
) -> pd.DataFrame:
    """Estimate a ratio of two sums of cells, such as a share within a group.

    The interval is guaranteed where one count decides the ratio, and otherwise approximate. Its
    upper end is infinite if the denominator may be 0 while the numerator is not.

    Parameters
    ----------
    table : list, array, dict, Series or DataFrame
        The sample's counts: by category, or with a row per group and a column per category; or
        `Tabulator`'s frame of many tables.
    numerator : list of (group, category), boolean table, or dict of those
        The cells above the line; ``...`` stands for any label. A numeric DataFrame, Series or
        2-D array gives the cells values instead, none negative. A dict names several ratios.
    denominator : list of (group, category), boolean table, or dict of those
        The cells, or their values, below the line: one choice for all ratios, or a dict with the
        same names.
    population_size : int or str, optional
        The number of items in each table, or the name of the column that holds it. Without
        it, `group_sizes` or `group_weights`, the population is unlimited and results are per item.
    group_counts : array-like, dict or Series, optional
        Further items of which only the group was seen.
    group_sizes : array-like, dict or Series, optional
        Each group's size in the population. A sample drawn within groups needs these or weights.
    group_weights : array-like, dict or Series, optional
        Each group's area or share, in place of its size. There is then no finite-population
        correction, and sums are in the unit of the weights.
    unknown : label, optional
        The category of items that were drawn but could not be found or inspected. The estimate
        rests on the others, and each bound takes these at their least favourable. Values
        and choices of cells leave this category out.
    per : str, list of str, dict or Series, optional
        For many tables. By default they are added up. ``"table"`` reports each by itself; names
        of index levels, or a mapping from table to region, report each region.
    confidence_level : float, default=0.95
        The probability that an interval covers the truth.
    simultaneous : bool, default=False
        Whether that level holds for all rows of the report at once.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.

    Returns
    -------
    DataFrame
        A row per ratio, with any region, ``label``,
        ``estimate``, ``lower``, ``upper``, ``std_error``, ``n_labelled``
        (the sampled items that the row rests on) and whether its interval is ``guaranteed``. The
        estimate is NaN if most of the items that it is about are in groups without a sample.

    References
    ----------
    Fieller (1954), Some problems in interval estimation. JRSS B 16, 175-185.

    Examples
    --------
    >>> from skmhg import estimate_ratio
    >>> table = [[45, 5], [2, 48]]
    >>> estimate_ratio(table, [(0, 1)], [(0, ...)], group_sizes=[300, 700]).round(3)
       label  estimate  lower  upper  std_error  n_labelled  guaranteed
    0  ratio       0.1  0.047  0.203      0.039          50        True
    """
    claim = check_claim(confidence_level, simultaneous, alternative)
    table = as_labelled(table)
    refuse_uncounted(table, numerator, denominator)
    tables = _read(table, population_size, group_counts, group_sizes, group_weights, unknown)
    ratios = read_ratios(numerator, denominator, tables.layout)
    return report_quantities(tables, tuple(ratios), list(ratios.values()), claim, per)
