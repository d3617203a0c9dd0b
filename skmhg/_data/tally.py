"""A sample, counted by what its items are worth to each of several sums or ratios."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._numerics.arrays import Array, normalize, total


@dataclass(frozen=True)
class Tally:
    """What every kind of bound on a sum or a ratio starts from.

    Within a stratum, the items of one *kind* have one value, so a false positive and a vote for
    the runner-up are kinds. Each stratum was sampled at random. Values may have length 1 on the
    last two axes.

    Attributes
    ----------
    counts : ndarray of shape (kinds, quantities, strata)
        The sampled items.
    possible : bool ndarray of shape (kinds, quantities, strata)
        The kinds that an unsampled item may be of.
    numerator : ndarray of shape (kinds, quantities, strata)
        What one item adds to the sum.
    denominator : ndarray of shape (kinds, quantities, strata) or None
        For ratios, what it adds to the sum below the line; never negative.
    unsampled : ndarray of shape (quantities, strata)
        The other items known to be in each stratum. Unlimited strata share `UNBOUNDED` items.
    unseen : ndarray of shape (quantities,)
        The items whose stratum is unknown; all others are then a random sample of the whole.
    waves : ndarray of shape (waves, kinds, quantities, strata) or None
        The counts, split by the wave that drew them.
    guess : ndarray of shape (kinds, quantities, strata) or None
        Shares for the estimate, never the bounds, of a stratum without a sampled item.
    continuous : bool
        Whether an unsampled item may be worth anything between the `possible` kinds, which are
        then only the ends of its range. Otherwise it is of one of them.
    """

    counts: Array
    possible: Array
    numerator: Array
    denominator: Array | None
    unsampled: Array
    unseen: Array
    waves: Array | None = None
    guess: Array | None = None
    continuous: bool = False

    def __post_init__(self) -> None:
        # Indexing can leave the few kinds innermost in memory, where reducing them is very slow.
        for name in ("counts", "possible", "numerator", "denominator", "unsampled", "guess"):
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.ascontiguousarray(array))

    def __len__(self) -> int:
        return len(self.unseen)

    def __getitem__(self, at: Array | slice) -> "Tally":
        def take(values: Array) -> Array:
            return values if values.shape[1] == 1 < len(self) else values[:, at]

        return Tally(
            self.counts[:, at],
            self.possible[:, at],
            take(self.numerator),
            None if self.denominator is None else take(self.denominator),
            self.unsampled[at],
            self.unseen[at],
            None if self.waves is None else self.waves[:, :, at],
            None if self.guess is None else self.guess[:, at],
            self.continuous,
        )

    @cached_property
    def sampled(self) -> Array:
        """The size of each stratum's sample, as (quantities, strata)."""
        return self.counts.sum(axis=0)

    @cached_property
    def expanded(self) -> Array:
        """Each stratum's unsampled items, with its expected part of the unseen ones."""
        if not self.unseen.any():
            return self.unsampled
        return self.unsampled + self.unseen[:, None] * normalize(self.sampled + self.unsampled)

    def highest(self, values: Array) -> Array:
        """Return the most that an unsampled item can be worth, as (quantities, strata)."""
        return (values + self._barred).max(axis=0) * self._has_kinds

    @cached_property
    def _has_kinds(self) -> Array:
        return np.logical_or.reduce(self.possible)

    @cached_property
    def _barred(self) -> Array:
        """Minus infinity for the kinds that are impossible in a stratum that has others."""
        return np.where(self.possible | ~self._has_kinds, 0.0, -np.inf)

    def spread(self, values: Array) -> Array:
        """Return the range of what an unsampled item can be worth, as (quantities, strata)."""
        return self.highest(values) + self.highest(-values)

    def observed(self, values: Array) -> Array:
        """Return the sample's own total of `values`, for each quantity."""
        return total((self.counts * values).sum(axis=0))

    def most(self, values: Array) -> Array:
        """Return the largest total of `values` that the population can have."""
        highest = self.highest(values)
        in_strata = total(self.unsampled * highest)
        return self.observed(values) + in_strata + self.unseen * highest.max(axis=1)

    def least(self, values: Array) -> Array:
        """Return the smallest total of `values` that the population can have."""
        return 0.0 - self.most(-values)

    @cached_property
    def known_denominator(self) -> Array:
        """Each ratio's total below the line where that is certain, and else 0."""
        assert self.denominator is not None
        least = self.least(self.denominator)
        return np.where(least == self.most(self.denominator), least, 0)
