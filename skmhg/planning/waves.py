"""How many more items an audit in waves will probably take."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._data.claim import Claim
from .._data.layout import as_index
from .._data.limits import MAX_POPULATION, MAX_SAMPLE
from .._data.quantities import item_unit, tally_tables
from .._data.tally import Tally
from .._data.types import Alternative, ByGroup, Cells, FrameLike, TableLike, Values
from .._inference.estimates import estimate_tally
from .._numerics.apportion import apportion
from .._numerics.arrays import Array, normalize
from .._numerics.sampling import multinomial, multivariate_hypergeometric
from .._reading.frames import to_pandas
from .._reading.quantities import read_sums
from .._reading.validation import check_claim, check_columns, check_fraction, check_whole, is_number
from .._reading.waves import lists_all, read_before_waves

_NUMBERS = ["estimate", "lower", "upper", "std_error", "n_labelled"]
_LABELS = ["slice", "metric", "label"]
# What it costs, in log capital, not to know the last wave in advance. Read off simulated audits.
_COST_OF_LOOKING = 0.5
_SIZES_TRIED = 2000
# A first wave's chance is simulated to about one point, and its size is found to this part.
_FIRST_WAVES, _PRECISION = 2000, 0.005


def more_items_needed(
    report: FrameLike | None = None,
    *,
    above: float | None = None,
    below: float | None = None,
    width: float | None = None,
    probability: float = 0.5,
    expected: TableLike | None = None,
    cells: Cells | None = None,
    values: Values | None = None,
    n_labelled: int | None = None,
    population_size: int | None = None,
    group_sizes: ByGroup | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
) -> pd.DataFrame:
    """Forecast how many more items the waves must draw before the bounds meet a goal.

    From a `report` this is a rough guide, which takes later waves to be allocated like the earlier
    ones. From `expected` it is the size of a first wave, found by simulating `sequential_sum` with
    that table and with the goal as its `threshold`. The bounds hold whether or not you follow it.

    Parameters
    ----------
    report : DataFrame, optional
        From `sequential_sum` or `sequential_ratio`, whose last wave is used, or from an audit
        with `waves`.
    above, below, width : float, optional
        The goal, in the report's unit: a lower bound above this, an upper bound below this, or
        bounds at most this far apart. Pass one of the three.
    probability : float, default=0.5
        How likely the goal should be met by then, given that a report's estimate may be off, or
        that `expected` is right. A report's forecast for a `width` ignores it.
    expected : table, optional
        Before the first wave, and in place of a report: the population's counts or shares.
    cells, values : optional
        With `expected`, the sum, as in `sequential_sum`.
    n_labelled : int, optional
        The items drawn so far. It is needed only if the report has neither a sum nor an overall
        accuracy, since other rows rest on a part of the items.
    population_size : int, optional
        The number of items in all. Without it the forecast is for an unlimited population, and
        too high for a small one.
    group_sizes : array-like, dict or Series, optional
        With `expected`, the groups within which the first wave is drawn, in proportion to size.
    confidence_level : float, default=0.95
        The level of the bounds.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        Their alternative.

    Returns
    -------
    DataFrame
        The report's labels, and ``more_items``. That is 0 if the goal is met, NaN without a
        finite estimate and bound, and infinite if even a full count would not meet the goal with
        that probability.

    See Also
    --------
    skmhg.sequential_sum : Bounds that hold however often one looks.

    Examples
    --------
    >>> from skmhg import sequential_sum
    >>> from skmhg.planning import more_items_needed
    >>> report = sequential_sum([{"Ada": 112, "Bo": 88}], values={"Ada": 1, "Bo": -1})
    >>> more_items_needed(report, above=0)
      label  more_items
    0   sum       403.0

    A first wave that confirms a reported lead nine times in ten:

    >>> reported, margin = {"Ada": 55_000, "Bo": 45_000}, {"Ada": 1, "Bo": -1}
    >>> goal = {"above": 0, "alternative": "greater", "population_size": 100_000}
    >>> first = more_items_needed(expected=reported, values=margin, probability=0.9, **goal)
    >>> first.round(-3)
      label  more_items
    0   sum      1000.0
    """
    goals = {"above": above, "below": below, "width": width}
    goal, target = _read_goal({name: value for name, value in goals.items() if value is not None})
    claim = check_claim(confidence_level, False, alternative)
    if (goal != "below" and not claim.lower) or (goal != "above" and not claim.upper):
        raise ValueError(f"With alternative={alternative!r}, no bound moves toward {goal}.")
    probability = check_fraction(probability, "probability")
    if report is not None:
        if any(each is not None for each in (expected, cells, values, group_sizes)):
            raise ValueError("With a report, leave out expected, cells, values and group_sizes.")
        return _forecast(
            _latest_rows(report), claim, goal, target, probability, n_labelled, population_size
        )
    if expected is None or n_labelled is not None:
        raise ValueError("Pass the report so far or, before any item is labelled, expected.")
    waves = read_before_waves(expected, population_size, group_sizes, lists_all(values))
    assert waves.expected is not None
    sums, target = read_sums(cells, values, waves.so_far.layout), target / item_unit(waves.so_far)
    claim = replace(claim, threshold=None if goal == "width" else target, informed=True)
    tallies = [
        tally_tables(each, waves.so_far, guess=waves.expected[None]) for each in sums.values()
    ]
    needed = [_first_wave(tally, claim, goal, target, probability) for tally in tallies]
    return pd.DataFrame({"label": as_index(tuple(sums)), "more_items": np.array(needed, float)})


def _first_wave(empty: Tally, claim: Claim, goal: str, target: float, probability: float) -> float:
    """Bisect for a size that meets the goal often enough, if the tally's guess is right."""
    assert empty.guess is not None
    sizes, guess = empty.unsampled[0], empty.guess[:, 0].T
    if (guess.sum(axis=1) == 0)[sizes > 0].any():
        raise ValueError("expected must have counts or shares for every group.")
    shares, limited = normalize(guess), sizes.sum() <= MAX_POPULATION
    truth = (sizes * shares.T * empty.numerator[:, 0]).sum()
    if not _is_met(goal, target, truth, truth):
        return np.inf
    draw: Callable[..., Array] = multinomial
    stock = shares
    if limited:
        draw = multivariate_hypergeometric
        stock = np.array(
            [apportion(n, p, 0 * p, n * (p > 0)) for n, p in zip(sizes, shares, strict=True)]
        )

    def suffices(n_items: float) -> bool:
        drawn = apportion(n_items, sizes, 0 * sizes, sizes)
        samples = draw(np.random.default_rng(0), stock, np.tile(drawn, (_FIRST_WAVES, 1)))
        samples, repeats = np.unique(samples, axis=0, return_counts=True)
        counts, tally = samples.transpose(2, 0, 1), empty[np.zeros(len(samples), dtype=np.intp)]
        tally = replace(tally, counts=counts, unsampled=tally.unsampled - drawn, waves=counts[None])
        met = _is_met(goal, target, *estimate_tally(tally, claim).bounds.T)
        return bool(repeats @ met >= probability * _FIRST_WAVES)

    low, high, most = 0.0, 1.0, min(sizes.sum(), MAX_SAMPLE)
    while not suffices(high):
        if high >= most:
            return np.inf
        low, high = high, min(8 * high, most)
    while high - low > max(1, _PRECISION * high):
        middle = (low + high) // 2
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def _is_met(goal: str, target: float, lower: Array, upper: Array) -> Array:
    if goal == "width":
        return upper - lower <= target
    return lower > target if goal == "above" else upper < target


def _forecast(
    rows: pd.DataFrame,
    claim: Claim,
    goal: str,
    target: float,
    probability: float,
    n_labelled: Any,
    population_size: Any,
) -> pd.DataFrame:
    drawn, size = _items_drawn(rows, n_labelled), np.inf
    if population_size is not None:
        size = check_whole(population_size, "population_size", least=drawn)

    estimate, lower, upper, std_error = rows[_NUMBERS[:4]].to_numpy(float).T[..., None]
    more = np.ceil(np.geomspace(1, max(min(size - drawn, MAX_SAMPLE), 1), _SIZES_TRIED))
    # The estimate's variance after `more` items, relative to now.
    shrink = drawn / (drawn + more) * np.maximum(1 - more / max(size - drawn, 1), 0)
    normal = np.sqrt(2 * (_COST_OF_LOOKING - np.log(claim.tail_level(1)))) * std_error

    def distance(now: Array) -> Array:
        """Forecast a bound's distance. What rare items add to the normal part falls as 1/n."""
        return normal * np.sqrt(shrink) + np.maximum(now - normal, 0) * shrink

    drift = ndtri(probability) * std_error * np.sqrt(1 - shrink)
    centre = estimate + {"above": -1, "below": 1, "width": 0}[goal] * drift
    with np.errstate(invalid="ignore"):  # A ratio may be infinite.
        met = _is_met(goal, target, lower, upper)
        later = _is_met(
            goal, target, centre - distance(estimate - lower), centre + distance(upper - estimate)
        )
    needed = np.where(later, more, np.inf).min(axis=1)
    needed[~np.isfinite(estimate + (lower if goal == "above" else upper))[:, 0]] = np.nan
    labels = rows[[column for column in _LABELS if column in rows]]
    return labels.assign(more_items=np.where(met[:, 0], 0, needed))


def _read_goal(given: dict[str, Any]) -> tuple[str, float]:
    if len(given) != 1:
        raise ValueError("Pass one goal: above, below or width.")
    ((goal, target),) = given.items()
    if not (is_number(target) and np.isfinite(target)):
        raise ValueError(f"{goal} must be a number, not {target!r}.")
    if goal == "width" and target <= 0:
        raise ValueError(f"width must be positive, not {target!r}.")
    return goal, float(target)


def _latest_rows(report: Any) -> pd.DataFrame:
    rows = to_pandas(report)
    if not (isinstance(rows, pd.DataFrame) and len(rows)):
        raise ValueError("report must be a report's frame, with at least one row.")
    check_columns(rows, _NUMBERS, "The report")
    if "wave" in rows:
        rows = rows[rows["wave"] == rows["wave"].iloc[-1]]
    return rows.reset_index(drop=True)


def _items_drawn(rows: pd.DataFrame, n_labelled: Any) -> int:
    if n_labelled is None:
        has_accuracy = "metric" in rows and (rows["metric"] == "accuracy").any()
        if "slice" in rows or not ("observed" in rows or has_accuracy):
            raise ValueError(
                "These rows rest on only some of the items drawn. Pass n_labelled, the number "
                "drawn in all waves."
            )
        n_labelled = rows["n_labelled"].max()
    return check_whole(n_labelled, "n_labelled", least=max(rows["n_labelled"].max(), 1))
