"""Reports with a row for each wave, whose bounds hold over all waves at once."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.claim import Claim
from .._data.layout import as_index
from .._data.quantities import CellValues, tally_tables
from .._data.tally import Tally
from .._inference.estimates import Estimates, estimate_each_wave
from .._reading.quantities import read_ratios, read_sums
from .._reading.validation import check_claim
from .._reading.waves import WaveTables, read_wave_tables
from .report import build_report
from .totals import in_units


def sequential_sum(
    tables: Any,
    cells: Any = None,
    *,
    values: Any = None,
    population_size: Any = None,
    group_sizes: Any = None,
    group_weights: Any = None,
    expected: Any = None,
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    alternative: str = "two-sided",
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
    population_size : int, optional
        The number of items before the first wave. Without it, `group_sizes` or `group_weights`,
        the population is unlimited and results are per item.
    group_sizes : array-like, dict or Series, optional
        Each group's number of items before the first wave. Waves drawn within groups need these
        or weights.
    group_weights : array-like, dict or Series, optional
        Each group's area or share, in place of its size. The groups are then unlimited, and sums
        are in the unit of the weights.
    expected : table, optional
        A guess at the population's counts or shares, made before the first wave. It affects the
        width only, and helps where groups get just one or two items in a wave.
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
    claim = check_claim(confidence_level, simultaneous, alternative)
    all_listed = not (values is None or isinstance(values, Mapping | pd.Series))
    waves = read_wave_tables(
        tables, population_size, group_sizes, group_weights, expected, all_listed
    )
    return _report(waves, read_sums(cells, values, waves.so_far.layout), claim)


def sequential_ratio(
    tables: Any,
    numerator: Any,
    denominator: Any,
    *,
    population_size: Any = None,
    group_sizes: Any = None,
    group_weights: Any = None,
    expected: Any = None,
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    alternative: str = "two-sided",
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
    expected : table, optional
        A guess at the population's counts or shares, made before the first wave. It affects the
        width only.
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
    sequential_sum : The same for a sum, with notes on how to draw the waves.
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
    claim = check_claim(confidence_level, simultaneous, alternative)
    waves = read_wave_tables(tables, population_size, group_sizes, group_weights, expected)
    return _report(waves, read_ratios(numerator, denominator, waves.so_far.layout), claim)


def _report(waves: WaveTables, named: dict[Any, CellValues], claim: Claim) -> pd.DataFrame:
    tables = waves.so_far
    assert tables.index is not None
    if claim.simultaneous:
        claim = replace(claim, alpha=claim.alpha / len(named), simultaneous=False)
    claim = replace(claim, informed=True)
    guess = None if waves.expected is None else np.broadcast_to(waves.expected, tables.cells.shape)
    # Each of these tallies has the waves, not quantities, on its second axis.
    tallies = [tally_tables(quantity, tables, guess=guess) for quantity in named.values()]
    wave, label = np.divmod(np.arange(len(tables) * len(named)), len(named))
    order = label * len(tables) + wave
    result = Estimates.join(estimate_each_wave(_in_waves(tally), claim) for tally in tallies)[order]
    columns = {"wave": tables.index.to_flat_index()[wave], "label": as_index(tuple(named))[label]}
    if tallies[0].denominator is not None:
        return build_report(columns, result.estimate, result.bounds, basis=result)

    result = in_units(result, tables, max(abs(tally.numerator).max() for tally in tallies))
    observed = np.concatenate([tally.observed(tally.numerator) for tally in tallies])[order]
    whole = tables.population is not None and all((t.numerator % 1 == 0).all() for t in tallies)
    return build_report(
        columns, result.estimate, result.bounds, observed=observed, whole=whole, basis=result
    )


def _in_waves(so_far: Tally) -> Tally:
    """Turn a tally whose quantities are the running totals into one quantity with waves."""
    new = np.diff(so_far.counts, axis=1, prepend=0).swapaxes(0, 1)[:, :, None]
    return replace(so_far[-1:], waves=new)
