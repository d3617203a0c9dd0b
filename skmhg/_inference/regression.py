"""The regression estimator, as a change of the items' values that leaves every total as it is.

An item is worth ``y - b (x - mean of x)``, with the known mean of its *cell*: its stratum and
slice. Each slice has its own slope, and each sampling unit gets the one that the other units give.
With items drawn at random within cells, the estimate is then exactly unbiased, whatever the rule
for the slope: it is the average, over the units, of Des Raj's estimate with that unit drawn last.

References
----------
Cochran (1977), Sampling Techniques, third edition, chapter 7. Wiley.
Des Raj (1956), Some estimators in sampling with varying probabilities without replacement. JASA
51, 269-284.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._data.item_values import ItemValues, residual
from .._data.limits import check_result_size
from .._data.proxy import Proxy
from .._data.sample import UNKNOWN, Items, Sample, add_by, take
from .._numerics.arrays import Array, distinct, divide

# A slope is multiplied by 1 - _SHRINKAGE / F, or by 0 if that is more (James and Stein's rule).
_SHRINKAGE = 1.0
# Regressors are trusted in full if the sample shows this share of their known variance. Neither
# constant was tuned.
_ENOUGH_SEEN = 0.4
# Keeps the normal equations regular; regressors lie within 0 to 1.
_RIDGE = 1e-7


@dataclass(frozen=True)
class _Cells:
    """The cell of each of some sets of items."""

    of: Array
    n_cells: int
    n_slices: int

    @classmethod
    def find(cls, items: Items, sample: Sample) -> "_Cells":
        n_slices = sample.n_slices
        return cls(items.stratum * n_slices + items.slice, len(sample.sizes) * n_slices, n_slices)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.of, minlength=self.n_cells)

    def means(self, values: Array) -> Array:
        """Turn (..., sets) into (..., cells)."""
        return add_by(self.of, values, self.n_cells) / np.maximum(self.sizes, 1)

    def deviations(self, values: Array) -> Array:
        return values - self.means(values)[..., self.of]


def with_proxy(sample: Sample, values: ItemValues, proxy: Proxy) -> ItemValues:
    """Take from each numerator what the proxy predicts of it."""
    known = sample.drawn.true != UNKNOWN
    if not known.any():
        return values
    found, worth = values.in_case(sample, None)
    every, drawn, seen = (_Cells.find(i, sample) for i in (proxy.rows, sample.drawn, found.drawn))
    x, means, slopes = _fit_rivals(found, worth, proxy, proxy.drawn[known], every, seen)
    mean_slopes = seen.means(slopes)

    # The sampled share of a cell needs no prediction, so there the units' own slopes must cancel.
    fraction = _fractions(found, every, seen)[seen.of]
    used = mean_slopes[..., drawn.of]
    used[..., known] = fraction * used[..., known] + (1 - fraction) * slopes
    predicted = (used * (np.array([row[proxy.drawn] for row in x]) - means[:, drawn.of])).sum(1)
    if sample.unseen:
        predicted[:, known] -= _uncertain_part(sample, fraction) * seen.deviations(
            predicted[:, known]
        )

    levels = seen.means(worth.drawn[0] - predicted[:, known])
    frame = _Cells.find(sample.frame, sample)
    # Ends may move inwards only where they are far from deciding what is certain.
    alike = sample.unit_fraction is None and values.drawn_ends.shape[-1] == 1
    pooled = alike & (seen.sizes > 1) & (4 * drawn.sizes <= every.sizes)
    shifts = [
        _shift_of_ends(x, means, slopes, level, ends, every, frame, proxy.drawn, pooled)
        for slopes, level, ends in zip(
            mean_slopes, levels, values.frame_ends[0].swapaxes(0, 1), strict=True
        )
    ]
    # Ends run least, most, least, most.
    shift = np.tile(np.stack(shifts, axis=1), (values.frame_ends.shape[1] // 2, 1, 1))
    return ItemValues(
        _add_above(values.drawn, -predicted),
        _add_above(values.drawn_ends, -predicted),
        _add_above(values.frame_ends, shift[..., frame.of]),
    )


def _fractions(sample: Sample, every: _Cells, seen: _Cells) -> Array:
    """Return the share of each cell's sampling units that was inspected."""
    if sample.unit_fraction is None:
        return seen.sizes / np.maximum(every.sizes, 1)
    return sample.unit_fraction.repeat(sample.n_slices)


def _uncertain_part(sample: Sample, fraction: Array) -> Array:
    """Return how much of the predictions to leave in the values, where the rows are a sample.

    With n labels among N rows from M items, the residuals' variance counts 1/n - 1/M times, and
    that of the predictions 1/N - 1/M times (two-phase sampling: Cochran 1977, section 12.6).
    """
    listed = sample.sizes.sum() / (sample.sizes.sum() + sample.unseen)
    return np.sqrt(fraction * (1 - listed) / (1 - fraction * listed))


def _fit_rivals(
    sample: Sample, values: ItemValues, proxy: Proxy, at: Array, every: _Cells, seen: _Cells
) -> tuple[list[Array], Array, Array]:
    """Return all regressors, their cells' means, and the slopes (quantities, regressors, items).

    Each unit takes the rival that explains the most of the others, and no slope for the rest.
    """
    items, n_slices = sample.drawn, sample.n_slices
    regressors = [row for rival in proxy.rivals for row in rival]
    check_result_size(values.n_quantities * len(regressors) * len(at), "This proxy's slopes")
    if sample.unit_fraction is None:
        example = unit = np.arange(len(items))
    else:
        example, unit = distinct(items.slice, items.cluster)
    cells, in_slice = replace(seen, of=seen.of[example]), items.slice[example]
    # With this weight, least squares makes the estimate's own variance least.
    weight = items.weight * np.sqrt(
        1 - _fractions(sample, every, seen)[seen.of] * (not sample.unseen)
    )
    # A cluster enters by its mean, or the largest would make any slope look significant.
    weight = weight / items.weight.mean() / np.bincount(unit)[unit]

    def deviations(of_items: Array) -> Array:
        return cells.deviations(add_by(unit, weight * of_items, len(example)))

    def of_the_others(of_items: Array) -> Array:
        own = add_by(unit, weight**2 * of_items, len(example))
        return np.maximum(add_by(in_slice, own, n_slices)[in_slice] - own, 0)

    top, bottom = items.add_up(values.drawn * items.weight, n_slices)
    y = deviations(residual(values.drawn, take(divide(top, bottom), items.slice)))
    n_units = cells.sizes[cells.of] * (weight[example] > 0)
    means, slopes, merits = [], [], []
    for rival in proxy.rivals:
        mean = np.array([every.means(row) for row in rival])
        variance = np.array([every.means(row * row) for row in rival]) - mean**2
        x = rival[:, at] - mean[:, seen.of]
        slope, explained = _slopes_without_each(deviations(x), y, n_units, in_slice, n_slices)
        # A slope says little of items far beyond those seen.
        shown = divide(of_the_others((x * x).sum(0)), of_the_others(variance.sum(0)[seen.of]))
        trust = np.minimum(shown / _ENOUGH_SEEN, 1)
        means.append(mean)
        slopes.append(slope * trust)
        merits.append(explained * trust)
    best = np.argmax(merits, axis=0)
    chosen = np.concatenate([slope * (best == r) for r, slope in enumerate(slopes)], axis=1)
    return regressors, np.concatenate(means), chosen[..., unit]


def _slopes_without_each(
    x: Array, y: Array, n_units: Array, in_slice: Array, n_slices: int
) -> tuple[Array, Array]:
    """Return the shrunk slopes and the sum of squares that they explain, without each unit.

    `x` (regressors, units) and `y` (quantities, units) are deviations from the means of cells with
    `n_units`. All quantities shrink alike, so that shares still add up to 1.
    """

    def add(values: Array) -> Array:
        return add_by(in_slice, values, n_slices)

    def solve(inverse: Array, right: Array) -> Array:
        return np.array([(row[:, in_slice] * right).sum(axis=0) for row in inverse])

    moments = np.array([add(row * x) for row in x]).T + _RIDGE * np.eye(len(x))
    inverse = np.linalg.inv(moments).T
    slopes = np.einsum("kls,qls->qks", inverse, np.array([add(row * x) for row in y]))
    squares = add((y * y).sum(axis=0))[in_slice]
    explained = add((y * np.einsum("qku,ku->qu", slopes[..., in_slice], x)).sum(axis=0))[in_slice]

    # Leaving a unit out of its cell is a change of rank one (Sherman and Morrison's formula).
    paired = n_units > 1
    stretch = np.sqrt(divide(n_units, n_units - 1))
    x, y, slopes = stretch * x, stretch * y, slopes[..., in_slice]
    direction = solve(inverse, x)
    error = y - (slopes * x).sum(axis=1)
    deleted = divide(error, 1 - (x * direction).sum(axis=0))
    unexplained = np.maximum(squares - explained - (error * deleted).sum(axis=0), 0)
    explained = squares - (y * y).sum(axis=0) - unexplained

    freedom = np.rint(add(divide(n_units - 1, n_units)))[in_slice] - paired - len(x)
    by_chance = _SHRINKAGE * len(x) * divide(unexplained, freedom)
    kept = divide(np.maximum(explained - by_chance, 0), explained) * (freedom > 0)
    return kept * (slopes - deleted[:, None] * direction), kept * explained


def _shift_of_ends(
    x: list[Array],
    means: Array,
    slopes: Array,
    level: Array,
    ends: Array,
    every: _Cells,
    frame: _Cells,
    drawn: Array,
    pooled: Array,
) -> Array:
    """Return how far one quantity's two ends move in each cell, as (2, cells).

    An adverse item is at an end although its prediction is not. Each item that was not drawn is
    taken to be the adverse one in proportion to its room to be so. For a boolean and a verdict,
    that makes it one with the opposite verdict. The same holds across a slice's `pooled` cells, or
    strata of the proxy would cost width; but each keeps at least half of its own step.
    """
    predicted = -(slopes * means).sum(axis=0)[every.of]
    for row, slope in zip(x, slopes, strict=True):
        predicted += row * slope[every.of]
    shifts = []
    for sign in (-1, 1):
        gap = np.zeros(frame.n_cells)
        np.maximum.at(gap, frame.of, (sign * ends).max(axis=0) - sign * level[frame.of])
        room = gap[every.of] - sign * predicted
        room.clip(0, out=room)[drawn] = 0
        mean_room = every.means(room)
        step = gap + np.maximum(divide(-sign * every.means(room * predicted), mean_room), 0)
        shared = _mean_over_strata(step, pooled * mean_room * every.sizes, every.n_slices)
        shifts.append(sign * (np.where(pooled, np.clip(shared, step / 2, step), step) - gap))
    return np.array(shifts)


def _mean_over_strata(of_cells: Array, weights: Array, n_slices: int) -> Array:
    """Give each cell the weighted mean of its slice's cells."""
    top, bottom = (a.reshape(-1, n_slices).sum(axis=0) for a in (weights * of_cells, weights))
    return np.tile(divide(top, bottom), len(of_cells) // n_slices)


def _add_above(sides: Array, change: Array) -> Array:
    return np.stack(np.broadcast_arrays(sides[0] + change, sides[1]))
