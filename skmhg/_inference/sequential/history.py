"""What the waves drew, and what they left."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._data.tally import Tally
from ..._numerics.arrays import Array, total


class Entries(NamedTuple):
    """The nonzero counts of each wave and quantity, padded with zeros to one length."""

    counts: Array
    kind: Array
    stratum: Array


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
        return self.counts.cumsum(axis=1) - self.counts

    @cached_property
    def drawn(self) -> Array:
        return self.counts.sum(axis=0)

    @cached_property
    def so_far(self) -> Array:
        """The items drawn up to and including each wave."""
        return self.drawn.cumsum(axis=0)

    @cached_property
    def left(self) -> Array:
        """The items left after each wave."""
        return self.tally.unsampled + (self.so_far[-1] - self.so_far)

    @cached_property
    def last_draw(self) -> Array:
        """The latest earlier wave that drew from each stratum, counted from 1, or else 0."""
        number = np.arange(1, len(self.drawn) + 1)[:, None, None]
        latest = np.maximum.accumulate(number * (self.drawn > 0), axis=0)
        return np.concatenate([0 * latest[:1], latest[:-1]])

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
        wave, quantity, stratum, kind = np.nonzero(np.moveaxis(telling, 0, -1))
        row = wave * len(self.tally) + quantity
        slot = np.arange(len(row)) - np.searchsorted(row, row)
        shape = *self.drawn.shape[:2], slot.max(initial=0) + 1
        entries = Entries(np.zeros(shape), *np.zeros((2, *shape), dtype=np.intp))
        found = self.counts[kind, wave, quantity, stratum], kind, stratum
        for padded, values in zip(entries, found, strict=True):
            padded[wave, quantity, slot] = values
        return entries

    def at_entries(self, by_stratum: Array) -> Array:
        """Turn (waves, quantities, strata) into (waves, quantities, entries)."""
        return np.broadcast_to(by_stratum, self.drawn.shape).take(self._entry_cells)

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


def over_strata(terms: Array) -> Array:
    """Sum over the strata, and keep their axis."""
    return total(terms)[..., None]
