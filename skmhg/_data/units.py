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

from .._numerics.arrays import Array, distinct, divide
from .item_values import ItemValues, extreme_end, residual
from .sample import UNKNOWN, Items, Sample, add_by, take

# An unseen cluster's total, and its size, may lie this many times as far out as the farthest that
# was seen. Tuned on the benchmarks "clusters", "cluster_designs" and "cluster_corners".
_BEYOND_SEEN = 1.25
_BEYOND_SIZES = 3.0
# Too small to matter but between equals.
_TIE_BREAK = 2.0**-30
_SIGNS = np.array([-1.0, 1.0])[:, None, None, None]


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
class _Extremes:
    """What some units would total if their items were all at the lower or the upper end.

    `totals` is (sides, 2, quantities, units), and `large` the same for a large unit of each cell.
    One item makes up `item_share` of that unit, or 0 in a cell without any range.
    """

    totals: Array
    large: Array
    item_share: Array

    @classmethod
    def of(cls, units: Units, ends: Array, ratio: Array) -> "_Extremes":
        """Take each set's adverse `ends`, given each slice's estimated `ratio`."""
        ends, at = _unbroadcast(ends), _unbroadcast(take(ratio, units.items.slice))
        adverse = np.stack([_adverse_end(ends, sign, at) for sign in (-1, 1)], axis=1)
        totals, residuals = units.totals(adverse), residual(adverse, at)
        # The large units decide the bound, and the items that can move it: for the upper bound on
        # recall, those predicted positive. So each counts by its residual, or else by its range.
        # An item that stays on the near side of a ratio even at its adverse end cannot move it.
        reach = abs(residuals) if len(ends) == 1 else np.maximum(_SIGNS[..., 0] * residuals, 0)
        own_size = reach + _TIE_BREAK * abs(residuals[1] - residuals[0])
        size = units.totals(own_size)
        large = divide(units.by_cell(size * totals), units.by_cell(size))
        one_item = units.by_cell(units.totals(own_size**2, power=2))
        return cls(totals, large, divide(one_item, units.by_cell(size**2)))

    def thinned(self, density: Array) -> "_Extremes":
        """Keep a part (2, quantities, slices) of each large unit, but at least one item."""
        kept = np.maximum(density[..., None], self.item_share)
        return replace(self, large=kept * self.large, item_share=divide(self.item_share, kept))


@dataclass(frozen=True)
class DrawnUnits:
    """The `totals` (sides, quantities, units) of the `units` that were drawn.

    Each stratum has `n_drawn` units, also those outside a slice, and `is_open` unless that is all.
    """

    units: Units
    totals: Array
    n_drawn: Array
    is_open: Array

    @cached_property
    def _means(self) -> Array:
        return self.units.by_cell(self.totals) / np.maximum(self.n_drawn, 1)

    @cached_property
    def _ratio(self) -> Array:
        return divide(*self._means[[0, -1]] @ self.n_drawn)

    @cached_property
    def _distances(self) -> Array:
        """How far each unit's residual lies from its stratum's mean; 0 unless that is open."""
        unit = self.units.each
        deviations = self.totals - self._means[..., unit.slice, unit.stratum]
        return abs(residual(deviations, take(self._ratio, unit.slice))) * self.is_open[unit.stratum]

    def unseen(self, own_ends: Array, frame: Units, frame_ends: Array) -> Array:
        """Return the lowest and the highest totals that an unseen unit is taken to have.

        Each lies some share of the way from its stratum's mean to a large, wholly adverse unit. The
        result is (sides, 2, quantities, slices, strata).
        """
        units, means, is_ratio = self.units, self._means[:, None], len(self.totals) == 2
        own = _Extremes.of(units, own_ends, self._ratio)
        known = _Extremes.of(frame, frame_ends, self._ratio)
        is_seen = own.item_share > 0
        has_range = (own.item_share + known.item_share) > 0
        share = np.ones(1)
        if not units.are_items:
            if is_ratio:
                density = self._density(own)
                own, known = own.thinned(density), known.thinned(density)
            # One cluster says nothing of how its stratum's clusters differ.
            share = np.where(is_seen & (self.n_drawn > 1), self._adverse_share(own), 1)
        # A frame that lists no clusters speaks only for cells of which the sample shows nothing.
        large = np.where(is_seen & frame.are_items, own.large, known.large)
        ends = means + has_range * share * (large - means)
        return ends if is_ratio else self._with_other_sizes(ends[0], own)[None]

    def _adverse_share(self, extremes: _Extremes) -> Array:
        """Return the share of a cluster that may be adverse, as (2, quantities, slices, 1).

        The step from the mean is a little beyond the largest one `seen`, plus 1 / (k + 1) of the
        `full` step, if k clusters showed something adverse. That is the chance that the next such
        cluster is worse than all of those.
        """
        to_large = residual(extremes.large - self._means[:, None], self._ratio[..., None])
        steps = np.maximum(_SIGNS * to_large, 0) * self.is_open
        full, one_item = steps.max(axis=-1), (steps * extremes.item_share).max(axis=-1)
        # A cluster is measured from the mean of the others, which matters where there are few.
        from_others = self.units.largest(self._distances) * divide(self.n_drawn, self.n_drawn - 1)
        seen = np.maximum(from_others.max(axis=-1), one_item)
        k = self._count_adverse(extremes, one_item)
        share = divide(_BEYOND_SEEN * seen, full) + 1 / (k + 1)
        return np.minimum(share, 1)[..., None]

    def _count_adverse(self, extremes: _Extremes, one_item: Array) -> Array:
        """Count the clusters that fall short of their best by `one_item`; the others, in part."""
        units, best = self.units, extremes.totals[0, ::-1]
        if len(self.totals) == 2:
            best = divide(best, extremes.totals[1, ::-1]) * self.totals[1]
        shortfall = abs(self.totals[0] - best) * self.is_open[units.each.stratum]
        k = units.by_slice(np.minimum(divide(shortfall, take(one_item, units.each.slice)), 1))
        # Clusters that all fall equally short have shown nothing of what a worse one is like.
        return np.minimum(k, divide(units.by_slice(self._distances), one_item))

    def _density(self, extremes: _Extremes) -> Array:
        """Return a large cluster's denominator over a wholly adverse one's; 1 for a mean.

        For recall, the cluster to fear has as many positives as large ones do, all missed. It does
        not consist of nothing but missed positives.
        """
        found, adverse = (
            divide(self.units.by_slice(below**2), self.units.by_slice(below))
            for below in (self.totals[1], extremes.totals[1])
        )
        return np.divide(found, adverse, out=np.ones(adverse.shape), where=adverse > found)

    def _with_other_sizes(self, ends: Array, extremes: _Extremes) -> Array:
        """Widen a sum's `ends` to a unit of ordinary items that is much larger or smaller."""
        units, size = self.units, abs(extremes.totals[0]).max(axis=0)
        largest = divide(units.largest(size) * units.by_cell(size > 0), units.by_cell(size))
        # One cluster shows no spread of sizes, so it is taken to be as large as the size itself.
        spread = np.where((self.n_drawn > 1) | units.are_items, np.maximum(largest - 1, 0), 1)
        factor = 1 + _BEYOND_SIZES * spread
        resized = np.array([self._means[0] / factor, self._means[0] * factor])
        return np.array([np.minimum(ends[0], resized.min(0)), np.maximum(ends[1], resized.max(0))])


def _adverse_end(ends: Array, sign: int, ratio: Array) -> Array:
    """Return each set's worst end, not at the estimated `ratio` but out where its bound lies."""
    if not np.ptp(ends[1:], axis=1).any():
        return extreme_end(ends, sign, 0)
    own = np.where(ends[1] > 0, sign * divide(*ends), -np.inf).max(axis=(0, -1))[:, None]
    halfway = (ratio + sign * np.maximum(own, sign * ratio)) / 2
    return extreme_end(ends, sign, halfway)


def _unbroadcast(values: Array) -> Array:
    return values if values.strides[-1] else values[..., :1]
