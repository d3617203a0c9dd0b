"""Clusters and weighted items as sampling units: their totals, and the adverse unit.

A unit's total is the weighted sum of its items' values, so the standard error is the survey one
(Cochran 1977, 9A.2; Särndal, Swensson and Wretman 1992, section 4.6).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._numerics.arrays import Array, distinct
from .item_values import extreme_end, residual
from .sample import Items, add_by


@dataclass(frozen=True)
class Units:
    """The clusters that hold some `items`, taken apart by slice."""

    items: Items
    n_slices: int

    @cached_property
    def _grouping(self) -> tuple[Array, Array]:
        return distinct(self.items.slice, self.items.cluster)

    @cached_property
    def each(self) -> Items:
        """One entry for each cluster and slice."""
        example = self.items[self._grouping[0]]
        return Items.of(len(example), stratum=example.stratum, slice=example.slice)

    def totals(self, values: Array) -> Array:
        """Turn the values (..., sets) into the units' weighted totals (..., units)."""
        weighted = values * (self.items.count * self.items.weight)
        return add_by(self._grouping[1], weighted, len(self.each))

    def by_slice(self, values: Array) -> Array:
        """Add (..., units) into (..., slices)."""
        return add_by(self.each.slice, values, self.n_slices)

    def largest(self, values: Array) -> Array:
        """Return the largest of (quantities, units) in each slice, and at least 0."""
        most = np.zeros((len(values), self.n_slices))
        for row, each in zip(most, values, strict=True):
            np.maximum.at(row, self.each.slice, each)
        return most


def adverse_units(
    drawn: Units, values: Array, candidates: Units, ends: Array, n_drawn: Array, fraction: Array
) -> Array:
    """Return the lowest and highest total that an unseen unit is taken to have.

    A wholly adverse cluster is too much to fear once many clusters have shown an adverse item and
    none was wholly so, and the largest residual seen is too little. So the step from the mean is
    ``seen + (full - seen) / (k + 1)``, where ``k`` clusters showed an adverse item.

    `candidates` are the clusters whose sizes are known, with their items' `ends`. The result is
    (sides, 2, quantities, slices, strata).
    """
    totals, unit = drawn.totals(values), drawn.each
    cells = drawn.n_slices, len(n_drawn)
    means = add_by(unit.slice * len(n_drawn) + unit.stratum, totals, cells[0] * cells[1])
    means = means.reshape(*totals.shape[:-1], *cells) / np.maximum(n_drawn, 1)
    sums = drawn.by_slice(totals)
    below = sums[1] if len(sums) == 2 else drawn.by_slice(drawn.totals(np.ones(1)))
    ratio = _divide(sums[0], below)  # For a sum, the items' mean.

    is_open = fraction < 1
    deviations = residual(totals - means[..., unit.slice, unit.stratum], ratio[:, unit.slice])
    deviations *= is_open[unit.stratum]
    item_deviations = values[0] - ratio[:, drawn.items.slice] * (1, *values[1:])[-1]

    # Large clusters decide the bound, so each counts by the range of its total.
    items, unit = candidates.items, candidates.each
    at_item = ratio[:, items.slice]
    ranges = np.ptp(residual(ends, at_item), axis=0) * is_open[items.stratum]
    size = candidates.totals(ranges)
    whole_size = candidates.by_slice(size)
    one_item = candidates.by_slice(candidates.totals(ranges**2 * items.weight))
    item_share = _divide(one_item, candidates.by_slice(size**2))

    result = []
    for sign in (-1, 1):
        adverse = candidates.totals(extreme_end(ends, sign, at_item))
        beyond = adverse - means[..., unit.slice, unit.stratum]
        shift = _divide(candidates.by_slice(size * beyond), whole_size)
        full = np.maximum(sign * residual(shift, ratio), 0)
        seen = np.maximum(drawn.largest(abs(deviations)), full * item_share)
        showed = drawn.totals(1.0 * (sign * item_deviations > 0)) > 0
        step = seen + np.maximum(full - seen, 0) / (drawn.by_slice(1.0 * showed) + 1)
        step = np.minimum(step, np.maximum(full, drawn.largest(sign * deviations)))
        # One cluster says nothing of how its stratum's clusters differ.
        step = np.where(n_drawn > 1, step[..., None], np.maximum(step, full)[..., None])
        if len(totals) == 1:
            result.append(means + sign * step)
        else:
            result.append(means + np.minimum(_divide(step, full[..., None]), 1) * shift[..., None])
    return np.stack(result, axis=1)


def _divide(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.inf)
