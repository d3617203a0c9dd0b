"""What the waves drew, and what they left."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._numerics.arrays import Array


@dataclass(frozen=True)
class History:
    """Each wave's `counts`, the kinds `possible`, and the items `left` after each wave."""

    counts: Array
    possible: Array
    left: Array
    continuous: bool = False

    def __getitem__(self, quantities: Array) -> "History":
        counts, possible, left = (
            array[..., quantities, :] for array in (self.counts, self.possible, self.left)
        )
        return History(counts, possible, left, self.continuous)

    @cached_property
    def drawn(self) -> Array:
        return self.counts.sum(axis=0)

    @cached_property
    def so_far(self) -> Array:
        """The counts up to and including each wave."""
        return self.counts.cumsum(axis=1)

    @cached_property
    def earlier(self) -> Array:
        """The counts before each wave."""
        return self.so_far - self.counts

    def least_value(self, values: Array) -> Array:
        """Return the least that an item of each stratum can be worth."""
        least = np.where(self.possible, values, np.inf).min(axis=0)
        return np.where(least < np.inf, least, 0)

    def value_range(self, values: Array) -> Array:
        """Return by how much two items of each stratum can differ."""
        return -self.least_value(-values) - self.least_value(values)

    def least_totals(self, values: Array) -> Array:
        """Return the least total that each stratum can have, after each wave."""
        return (self.so_far * values).sum(axis=0) + self.left * self.least_value(values)


def over_strata(terms: Array) -> Array:
    """Sum over the strata, and keep their axis."""
    return terms.sum(axis=-1, keepdims=True)
