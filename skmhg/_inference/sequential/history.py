"""What the waves drew, and what they left."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._data.tally import Tally
from ..._numerics.arrays import Array
from .factors import stake_per_item

# From this many values a wave, a loop over the waves is faster than NumPy's accumulation.
_LOOP_FROM = 256


class Entries(NamedTuple):
    """The nonzero counts of each wave and quantity, padded with zeros to one length.

    Past the first `n_moving`, they are of kinds that add nothing to either side of a ratio.
    """

    counts: Array
    kind: Array
    stratum: Array
    n_moving: int


@dataclass(frozen=True)
class History:
    """A tally's waves, as the bettors see them."""

    tally: Tally

    @cached_property
    def counts(self) -> Array:
        """Each wave's counts, as (kinds, waves, quantities, strata)."""
        assert self.tally.waves is not None
        return np.ascontiguousarray(self.tally.waves.swapaxes(0, 1), dtype=float)

    @cached_property
    def earlier(self) -> Array:
        """The counts before each wave."""
        return running(self.counts.swapaxes(0, 1)).swapaxes(0, 1) - self.counts

    @cached_property
    def drawn(self) -> Array:
        return self.counts.sum(axis=0)

    @cached_property
    def so_far(self) -> Array:
        """The items drawn up to and including each wave."""
        return running(self.drawn)

    @cached_property
    def left(self) -> Array:
        """The items left after each wave."""
        return self.tally.unsampled + (self.so_far[-1] - self.so_far)

    @cached_property
    def before(self) -> Array:
        """The items left before each wave."""
        return self.left + self.drawn

    @cached_property
    def per_item(self) -> Array:
        """Each drawn item's stake, for a stake of 1 on its stratum's total."""
        return stake_per_item(1, self.drawn, self.left) * (self.drawn > 0)

    @cached_property
    def last_draw(self) -> Array:
        """Each stratum's latest earlier draw, as a flat index into (1 + waves, quantities)."""
        n_waves, n_quantities, _ = self.drawn.shape
        drew = np.concatenate([self.drawn[:1], self.drawn[:-1]]) > 0
        rows = running(n_quantities * np.arange(n_waves)[:, None, None] * drew, np.maximum)
        return rows + np.arange(n_quantities)[:, None]

    @cached_property
    def sizes(self) -> Array:
        return self.tally.unsampled + self.so_far[-1]

    @cached_property
    def uncertain(self) -> Array:
        """Whether a stratum's items can differ in value, as (quantities, strata)."""
        return self.tally.uncertain & (self.sizes > 0)

    @cached_property
    def entries(self) -> Entries:
        """List the counts that can tell something; with many strata or kinds, those are few."""
        telling = (self.counts > 0) & (self.uncertain | ~self.tally.possible)[:, None]
        moving = telling
        if self.below is not None:
            moving = telling & ((self.above != 0) | (self.below != 0))
        n_kinds, n_waves, n_quantities, n_strata = telling.shape
        in_order = np.concatenate([moving, telling & ~moving]).transpose(1, 2, 0, 3)
        lengths = np.count_nonzero(in_order, axis=(2, 3))
        filled = np.arange(max(lengths.max(), 1)) < lengths[..., None]
        kind, stratum = np.zeros((2, *filled.shape), dtype=np.intp)
        cells = np.flatnonzero(in_order) % (n_kinds * n_strata)
        kind[filled], stratum[filled] = np.divmod(cells, n_strata)
        first = n_strata * np.arange(n_waves * n_quantities).reshape(n_waves, -1, 1)
        counts = self.counts.take(kind * self.drawn.size + first + stratum) * filled
        return Entries(counts, kind, stratum, np.count_nonzero(moving, axis=(0, 3)).max())

    def at_entries(self, by_stratum: Array) -> Array:
        """Turn (waves, quantities, strata) into (waves, quantities, entries)."""
        return np.broadcast_to(by_stratum, self.drawn.shape).take(self._entry_cells)

    @cached_property
    def entry_per_item(self) -> Array:
        return self.at_entries(self.per_item)

    @cached_property
    def entry_last_draw(self) -> Array:
        return self.at_entries(self.last_draw)

    @cached_property
    def _entry_cells(self) -> Array:
        first = np.arange(0, self.drawn.size, self.drawn.shape[-1])
        return first.reshape(*self.drawn.shape[:2], 1) + self.entries.stratum

    @cached_property
    def above(self) -> Array:
        """The values above the line, as (kinds, 1, quantities, strata)."""
        return self._in_full(self.tally.numerator)

    @cached_property
    def below(self) -> Array | None:
        return None if self.tally.denominator is None else self._in_full(self.tally.denominator)

    def _in_full(self, values: Array) -> Array:
        return np.broadcast_to(values, self.tally.counts.shape)[:, None].astype(float)

    def least_value(self, values: Array, quantities: Array | slice = slice(None)) -> Array:
        """Return the least that an item of each stratum can be worth."""
        return (values + self._barred[:, None, quantities]).min(axis=0)

    @cached_property
    def _barred(self) -> Array:
        """Infinity for the kinds that are impossible in a stratum that has others."""
        possible = self.tally.possible
        return np.where(possible | ~possible.any(axis=0), 0, np.inf)

    def value_range(self, values: Array) -> Array:
        """Return by how much two items of each stratum can differ."""
        return -self.least_value(-values) - self.least_value(values)


def running(by_wave: Array, operation: np.ufunc = np.add) -> Array:
    """Accumulate over the first axis."""
    if by_wave[0].size < _LOOP_FROM:
        return operation.accumulate(by_wave, axis=0)
    result = by_wave.copy(order="K")
    for before, row in pairwise(result):
        operation(before, row, out=row)
    return result


def over_strata(*factors: Array) -> Array:
    """Sum the product of the `factors` over the strata, and keep their axis."""
    return np.einsum(",".join(["...s"] * len(factors)) + "->...", *factors)[..., None]
