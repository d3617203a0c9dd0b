"""Reports with a row for each wave, whose bounds hold over all waves at once."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._data.claim import Claim
from .._data.quantities import CellValues, item_unit, tally_tables
from .._data.tables import Tables
from .._data.tally import Tally
from .._data.types import Alternative, ByGroup, Cells, FrameLike, TableLike, Values
from .._inference.bounds import certain_bounds
from .._inference.estimates import Estimates, estimate_each_wave
from .._reading.quantities import read_bounded_sums, read_ratios
from .._reading.table import refuse_uncounted
from .._reading.validation import check_aim, check_claim, check_threshold
from .._reading.waves import WaveTables, lists_all, read_wave_tables
from .slices import for_each_row
from .totals import estimate_quantities, report_rows


def sequential_sum(
    tables: Sequence[TableLike] | FrameLike,
    cells: Cells | None = None,
    *,
    values: Values | None = None,
    bounds: tuple[float, float] | None = None,
    population_size: int | None = None,
    group_sizes: ByGroup | None = None,
    group_weights: ByGroup | None = None,
    unknown: Hashable = None,
    threshold: float | None = None,
    expected: TableLike | None = None,
    planned_items: int | None = None,
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    alternative: Alternative = "two-sided",
) -> pd.DataFrame:
    """Bound a sum after each wave of sampling, so that you may stop as soon as you know.

    A wave draws at random from the items that earlier waves left: overall, or within each group.
    How many it draws may depend on what they showed. The bounds of all waves are guaranteed to
    hold at once, and a single wave gives a guaranteed interval for any sum.

    Parameters
    ----------
    tables : list of tables, or DataFrame
        For each wave in order, the counts of its *new* items, not running totals: by category, or
        with a row per group and a column per category. They are matched by label, so a wave may
        lack some. `Tabulator`'s frame, with a row per wave, also serves.
    cells : list of (group, category), boolean table, or dict of those, optional
        The cells to count; ``...`` stands for any label. A dict names several sums.
    values : dict, Series, list or table, or dict of those, optional
        What one item is worth. In a dict by category, all others are worth 0, also those that no
        wave has shown yet. A list or a table of values declares that there are no others. A dict
        of those names several sums. With `cells`, only those cells count.
    bounds : (float, float), optional
        The least and the most that an item can be worth, if the tables may not list every value.
    population_size : int, optional
        The number of items before the first wave. Without it, `group_sizes` or `group_weights`,
        the population is unlimited and results are per item.
    group_sizes : array-like, dict or Series, optional
        Each group's number of items before the first wave. Waves drawn within groups need these
        or weights.
    group_weights : array-like, dict or Series, optional
        Each group's area or share, in place of its size. The groups are then unlimited, and sums
        are in the unit of the weights.
    unknown : label, optional
        The category of items that were drawn but could not be found or inspected. The estimate
        rests on the others, and each bound takes these at their least favourable.
    threshold : float, optional
        The value to rule out, in the report's unit, such as a margin of 0. It adds a ``p_value``.
    expected : table, optional
        A guess at the population's counts or shares, such as the reported result. It helps with a
        `threshold`, and where groups get just one or two items in a wave.
    planned_items : int, optional
        About how many items all the waves will draw. The bounds are then narrowest there.
    confidence_level : float, default=0.95
        The probability that the bounds of every wave cover the truth.
    simultaneous : bool, default=False
        Whether that level holds for all the sums at once (by Bonferroni).
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.

    Returns
    -------
    DataFrame
        A row per wave and sum, from all items up to that wave: ``wave``, ``label``, the sample's
        own sum ``observed``, ``estimate``, ``lower``, ``upper``, ``std_error``, ``n_labelled`` and
        ``guaranteed``. Later waves do not change earlier rows.

    See Also
    --------
    sequential_ratio : The same for a ratio of two sums.
    estimate_sum : A narrower interval, for a sample whose size was fixed in advance.
    skmhg.planning.more_items_needed : How many more items a goal will probably take.

    Notes
    -----
    A group that a wave skips is taken partly at its worst until it is drawn from again, so draw
    from every group in every wave. Parts of one round that were planned together are one wave.

    Fix `threshold`, `expected` and `planned_items` before the first wave. The bounds hold whether
    or not they are right. The null hypothesis of ``p_value`` is that the sum is at most the
    threshold for ``"greater"``, at least it for ``"less"``, and equal to it otherwise. Under it,
    the chance that any wave's p-value is ever at most some level is at most that level.

    References
    ----------
    Waudby-Smith and Ramdas (2024), Estimating means of bounded random variables by betting.
    JRSS B 86, 1-27.

    Examples
    --------
    >>> from skmhg import sequential_sum
    >>> rounds = [{"Ada": 58, "Bo": 42}, {"Ada": 124, "Bo": 73, "blank": 3}]
    >>> margin = {"Ada": 1, "Bo": -1}
    >>> report = sequential_sum(rounds, values=margin, population_size=20_000)
    >>> report[["wave", "estimate", "lower", "upper", "n_labelled"]].round()
       wave  estimate  lower  upper  n_labelled
    0     1    3200.0  -2719   8737         100
    1     2    4467.0    530   7544         300
    """
    claim = check_aim(
        check_claim(confidence_level, simultaneous, alternative), threshold, planned_items
    )
    design = population_size, group_sizes, group_weights
    waves = read_wave_tables(tables, *design, expected, unknown, lists_all(values))
    if isinstance(tables, list | tuple | np.ndarray):
        refuse_uncounted(tables[0], cells, values)
    return _report(waves, read_bounded_sums(cells, values, waves.so_far.layout, bounds), claim)


def sequential_ratio(
    tables: Sequence[TableLike] | FrameLike,
    numerator: Cells,
    denominator: Cells,
    *,
    population_size: int | None = None,
    group_sizes: ByGroup | None = None,
    group_weights: ByGroup | None = None,
    unknown: Hashable = None,
    threshold: float | None = None,
    expected: TableLike | None = None,
    planned_items: int | None = None,
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    alternative: Alternative = "two-sided",
) -> pd.DataFrame:
    """Bound a ratio of two sums of cells after each wave, so that you may stop at any.

    A wave draws at random from the items that earlier waves left: overall, or within each group.
    How many it draws may depend on what they showed. The bounds of all waves are guaranteed to
    hold at once. The upper one is infinite while the denominator may be 0 and the numerator not.

    Parameters
    ----------
    tables : list of tables, or DataFrame
        For each wave in order, the counts of its *new* items, not running totals: by category, or
        with a row per group and a column per category. They are matched by label, so a wave may
        lack some. `Tabulator`'s frame, with a row per wave, also serves.
    numerator : list of (group, category), boolean table, or dict of those
        The cells above the line; ``...`` stands for any label. A dict names several ratios.
    denominator : list of (group, category), boolean table, or dict of those
        The cells below the line: one choice for all ratios, or a dict with the same names.
    population_size : int, optional
        The number of items before the first wave. Without it or `group_sizes`, the population is
        unlimited.
    group_sizes : array-like, dict or Series, optional
        Each group's number of items before the first wave. Waves drawn within groups need these
        or weights.
    group_weights : array-like, dict or Series, optional
        Each group's area or share, in place of its size. The groups are then unlimited.
    unknown : label, optional
        The category of items that were drawn but could not be found or inspected. The estimate
        rests on the others, and each bound takes these at their least favourable.
    threshold : float, optional
        The value to rule out. It adds a ``p_value``.
    expected : table, optional
        A guess at the population's counts or shares, such as the reported result. It helps with a
        `threshold`, and where groups get just one or two items in a wave.
    planned_items : int, optional
        About how many items all the waves will draw. The bounds are then narrowest there.
    confidence_level : float, default=0.95
        The probability that the bounds of every wave cover the truth.
    simultaneous : bool, default=False
        Whether that level holds for all the ratios at once (by Bonferroni).
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.

    Returns
    -------
    DataFrame
        A row per wave and ratio, from all items up to that wave: ``wave``, ``label``,
        ``estimate``, ``lower``, ``upper``, ``std_error``, ``n_labelled`` (the sampled items that
        count above or below the line) and ``guaranteed``.

    See Also
    --------
    sequential_sum : The same for a sum, with notes on the waves and the p-value.
    estimate_ratio : A narrower interval, for a sample whose size was fixed in advance.

    Examples
    --------
    A filter's recall, from waves drawn within the flagged and the passed messages:

    >>> from skmhg import sequential_ratio
    >>> waves = [[[46, 4], [3, 147]], [[44, 6], [2, 148]], [[47, 3], [4, 146]]]
    >>> report = sequential_ratio(waves, [(0, 0)], [(..., 0)], group_sizes=[2000, 8000])
    >>> report[["wave", "estimate", "lower", "upper"]].round(2)
       wave  estimate  lower  upper
    0     1      0.92   0.71   1.00
    1     2      0.93   0.81   0.99
    2     3      0.92   0.83   0.98
    """
    claim = check_aim(
        check_claim(confidence_level, simultaneous, alternative), threshold, planned_items
    )
    waves = read_wave_tables(tables, population_size, group_sizes, group_weights, expected, unknown)
    return _report(waves, read_ratios(numerator, denominator, waves.so_far.layout), claim)


def _report(waves: WaveTables, named: dict[Any, CellValues], claim: Claim) -> pd.DataFrame:
    tables, claim = waves.so_far, for_each_row(claim, len(named))
    assert tables.index is not None
    if claim.threshold is not None:
        claim = replace(claim, threshold=_threshold_in_items(claim.threshold, tables, named))
    claim = replace(claim, informed=True)
    guess = None if waves.expected is None else np.broadcast_to(waves.expected, tables.cells.shape)

    def estimate(so_far: Tally) -> Estimates:
        """Turn a tally whose quantities are the running totals into one quantity with waves."""
        new = np.diff(so_far.counts, axis=1, prepend=0).swapaxes(0, 1)[:, :, None]
        return estimate_each_wave(replace(so_far[-1:], waves=new), claim)

    tally = partial(tally_tables, guess=guess)
    results = [estimate_quantities(each, tables, tally, estimate) for each in named.values()]
    order = np.arange(len(named) * len(tables)).reshape(len(named), -1).T.ravel()
    return report_rows(
        {"wave": tables.index.to_flat_index()},
        tuple(named),
        list(named.values()),
        tables,
        Estimates.join(result for result, _ in results)[order],
        np.concatenate([observed for _, observed in results])[order],
    )


def _threshold_in_items(threshold: float, tables: Tables, named: dict[Any, CellValues]) -> float:
    """Check that some quantity could be the threshold, and put it in the unit of a tally."""
    tallies = [tally_tables(each, tables[-1:]) for each in named.values()]
    undrawn = (replace(t, counts=0 * t.counts, unsampled=t.unsampled + t.sampled) for t in tallies)
    ends = np.concatenate(list(map(certain_bounds, undrawn)))
    is_sum = tallies[0].denominator is None
    unit = item_unit(tables) if is_sum else 1.0
    whole = (
        is_sum and unit == 1 and not any(t.continuous or (t.numerator % 1).any() for t in tallies)
    )
    check_threshold(threshold, ends.min() * unit, ends.max() * unit, whole)
    return threshold / unit
