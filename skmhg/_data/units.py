"""Clusters and weighted items as sampling units: their totals, and the adverse unit.

A unit's total is the weighted sum of its items' values, so the standard error is the survey one
(Cochran 1977, 9A.2; Särndal, Swensson and Wretman 1992, section 4.6). The bound adds one adverse
unit. For items that is an item at the end of its range, but a whole cluster there is too much to
fear once many clusters have been seen and none was near it.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import prod

import numpy as np

from .._numerics.arrays import Array, distinct
from .item_values import ItemValues, extreme_end, residual
from .sample import UNKNOWN, Items, Sample, add_by, take

# An unseen cluster may lie this many times as far out as the farthest that was seen; its size, whose
# tail is longer, this many. Tuned on the benchmarks "clusters" and "cluster_corners".
_BEYOND_SEEN = 1.25
_BEYOND_SIZES = 3.0
_SIGNS = np.array([-1.0, 1.0])[:, None, None]


@dataclass(frozen=True)
class Units:
    """The sampling units that hold some `items`, taken apart by slice.

    A *cell* is a slice within a stratum. An item whose cluster is unknown is a unit by itself.
    """

    items: Items
    n_slices: int
    n_strata: int = 1

    @cached_property
    def are_items(self) -> bool:
        return bool((self.items.cluster[:1] == UNKNOWN).all())

    @cached_property
    def _grouping(self) -> tuple[Array, Array]:
        """A set of each unit, and each set's unit."""
        cluster = self.items.cluster
        if self.n_slices > 1:
            return distinct(self.items.slice, cluster)
        # Clusters are small whole numbers already, so they need no search.
        example = np.full(cluster.max(initial=-1) + 1, -1)
        example[cluster] = np.arange(len(cluster))
        used = example >= 0
        return example[used], cluster if used.all() else (used.cumsum() - 1)[cluster]

    @cached_property
    def each(self) -> Items:
        """Sets of units that are alike."""
        if self.are_items:
            return self.items
        example = self.items[self._grouping[0]]
        return replace(example, count=np.broadcast_to(1.0, len(example)))

    @cached_property
    def cell(self) -> Array:
        return self.each.slice * self.n_strata + self.each.stratum

    @property
    def share_a_weight(self) -> bool:
        """Whether the items of each unit have the same weight."""
        weight = _unbroadcast(self.items.weight)
        return len(weight) == 1 or np.array_equal(weight, self.each.weight[self._grouping[1]])

    def totals(self, values: Array, power: int = 1) -> Array:
        """Turn the values (..., sets) into each unit's total (..., units) of weight**power."""
        weight = _unbroadcast(self.items.weight) ** power
        if self.are_items:
            return values * np.broadcast_to(weight, len(self.items))
        return self.add(_unbroadcast(values), _unbroadcast(self.items.count) * weight)

    def add(self, *factors: Array) -> Array:
        """Add the product of the `factors` (..., sets or 1) into (..., units)."""
        shared = prod(factor for factor in factors if factor.shape[-1] == 1)
        own = [factor for factor in factors if factor.shape[-1] != 1]
        unit, n_units = self._grouping[1], len(self.each)
        if not own:
            return shared * np.bincount(unit, minlength=n_units)
        return shared * add_by(unit, reduce(np.multiply, own), n_units)

    def by_slice(self, values: Array) -> Array:
        """Add (..., units) into (..., slices)."""
        return self.each.add_up(values, self.n_slices)

    def by_cell(self, values: Array) -> Array:
        """Add (..., units) into (..., slices, strata)."""
        sums = add_by(self.cell, values * self.each.count, self.n_slices * self.n_strata)
        return sums.reshape(*sums.shape[:-1], self.n_slices, self.n_strata)

    def largest(self, values: Array) -> Array:
        """Turn (quantities, units) into each cell's largest, which is at least 0."""
        most = np.zeros((len(values), self.n_slices * self.n_strata))
        for row, each in zip(most, values, strict=True):
            np.maximum.at(row, self.cell, each)
        return most.reshape(-1, self.n_slices, self.n_strata)


def pool_clusters(sample: Sample, values: ItemValues) -> tuple[Sample, ItemValues]:
    """Give each cluster's items their mean value, where only their total matters."""
    units = Units(sample.drawn, sample.n_slices)
    if sample.unit_fraction is None or units.are_items or sample.has_unknown:
        return sample, values
    if values.drawn_ends.shape[-1] > 1 or not units.share_a_weight:
        return sample, values
    each = _unbroadcast(sample.drawn.count)
    count = units.add(each)
    means = units.add(values.drawn, each) / count
    return replace(sample, drawn=replace(units.each, count=count)), replace(values, drawn=means)


@dataclass(frozen=True)
class Extremes:
    """What some `units` would total if their items were all at the lower or the upper end.

    `totals` is (sides, 2, quantities, units), and `large` the same for a large unit of each cell,
    of whose range one item makes up `item_share`; that is 0 in a cell without any range.
    """

    totals: Array
    large: Array
    item_share: Array

    @classmethod
    def of(cls, units: Units, ends: Array, ratio: Array) -> "Extremes":
        """Take each set's `ends` in the order that they have at its slice's `ratio`."""
        ends = _unbroadcast(ends)
        at = _unbroadcast(take(ratio, units.items.slice)) if np.ptp(ends[1:], axis=1).any() else 0
        low, high = (extreme_end(ends, sign, at) for sign in (-1, 1))
        totals, ranges = units.totals(np.stack([low, high], axis=1)), residual(high - low, at)
        # Large units decide the bound, so each counts in proportion to its range.
        size = units.totals(ranges)
        large = _divide(units.by_cell(size * totals), units.by_cell(size))
        one_item = units.by_cell(units.totals(ranges**2, power=2))
        return cls(totals, large, _divide(one_item, units.by_cell(size**2)))


def adverse_units(
    drawn: Units,
    totals: Array,
    drawn_ends: Array,
    frame: Units,
    frame_ends: Array,
    n_drawn: Array,
    fraction: Array,
) -> Array:
    """Return the lowest and the highest totals that an unseen unit is taken to have.

    Each lies some share of the way from its stratum's mean to a large, wholly adverse unit. The
    result is (sides, 2, quantities, slices, strata).
    """
    sums = drawn.by_cell(totals)
    means, ratio = sums / np.maximum(n_drawn, 1), _divide(*sums[[0, -1]].sum(axis=-1))
    own, known = Extremes.of(drawn, drawn_ends, ratio), Extremes.of(frame, frame_ends, ratio)
    share = 1.0
    if not drawn.are_items:
        share = _adverse_share(drawn, totals, means, ratio, own, n_drawn, fraction < 1)[..., None]
        # One cluster says nothing of how its stratum's clusters differ.
        informed = (n_drawn > 1) & (own.item_share > 0)
        share = np.where(informed, np.maximum(share, own.item_share), 1)
    # A frame that lists no clusters only speaks for the cells of which the sample shows nothing.
    large = np.where((own.item_share > 0) & frame.are_items, own.large, known.large)
    has_range = (own.item_share > 0) | (known.item_share > 0)
    ends = means[:, None] + has_range * share * (large - means[:, None])
    return ends if len(ends) == 2 else _with_other_sizes(ends[0], drawn, own, means[0])[None]


def _with_other_sizes(ends: Array, drawn: Units, extremes: Extremes, means: Array) -> Array:
    """Widen a sum's `ends` to a unit of ordinary items that is much larger or smaller."""
    size = np.ptp(extremes.totals[0], axis=0)
    largest = _divide(drawn.largest(size) * drawn.by_cell(size > 0), drawn.by_cell(size))
    factor = 1 + _BEYOND_SIZES * np.maximum(largest - 1, 0)
    resized = np.array([means / factor, means * factor])
    return np.array([np.minimum(ends[0], resized.min(0)), np.maximum(ends[1], resized.max(0))])


def _adverse_share(
    drawn: Units,
    totals: Array,
    means: Array,
    ratio: Array,
    extremes: Extremes,
    n_drawn: Array,
    is_open: Array,
) -> Array:
    """Return the share of a cluster that may be adverse, as (2, quantities, slices).

    The step from the mean is a little beyond the largest one `seen`, plus 1 / (k + 1) of the `full`
    step, if k clusters showed something adverse. That is the chance that the next such cluster is
    worse than all of those.
    """
    unit = drawn.each
    at_unit, counted = take(ratio, unit.slice), is_open[unit.stratum]
    to_large = residual(extremes.large - means[:, None], ratio[..., None])
    steps = np.maximum(_SIGNS[..., None] * to_large, 0) * is_open
    full, one_item = steps.max(axis=-1), (steps * extremes.item_share).max(axis=-1)
    deviations = residual(totals - means[..., unit.slice, unit.stratum], at_unit)
    # Each is measured from the mean of the other clusters, which matters where there are few.
    from_others = drawn.largest(abs(deviations)) * is_open * _divide(n_drawn, n_drawn - 1)
    seen = np.maximum(from_others.max(axis=-1), one_item)
    # A cluster counts in part if all that is adverse in it comes to less than one heavy item.
    adverse = abs(residual(totals[:, None] - extremes.totals[:, ::-1], at_unit))
    k = drawn.by_slice(np.minimum(_divide(adverse, take(one_item, unit.slice)), 1) * counted)
    return np.minimum(_divide(_BEYOND_SEEN * seen, full) + 1 / (1 + k), 1)


def _unbroadcast(values: Array) -> Array:
    return values if values.strides[-1] else values[..., :1]


def _divide(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.inf)
