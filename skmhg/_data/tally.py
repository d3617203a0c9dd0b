"""A sample, counted by what its items are worth to each of several sums or ratios."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._numerics.arrays import Array, largest, normalize, total

# With no more strata than this, merging some would cost more time than it saves.
_FEW_STRATA = 32


def over_kinds(weights: Array, values: Array) -> Array:
    """Add up their products over the first axis."""
    return np.einsum("k...,k...", weights, values)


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
        positions = np.arange(len(self))[at]

        def take(values: Array) -> Array:
            return values if values.shape[1] == 1 < len(self) else values.take(positions, axis=1)

        return Tally(
            self.counts.take(positions, axis=1),
            self.possible.take(positions, axis=1),
            take(self.numerator),
            None if self.denominator is None else take(self.denominator),
            self.unsampled[at],
            self.unseen[at],
            None if self.waves is None else self.waves[:, :, at],
            None if self.guess is None else self.guess.take(positions, axis=1),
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

    @cached_property
    def stands_for(self) -> Array:
        """How many of its stratum's other items each sampled one stands for."""
        return self.expanded / np.maximum(self.sampled, 1)

    def by_end(self, ends: Sequence[int]) -> "Tally":
        """Repeat the quantities for each end, negated for the lower (0), so that all are upper."""
        repeated = self if len(ends) == 1 else self[np.tile(np.arange(len(self)), len(ends))]
        signs = np.repeat([2.0 * end - 1 for end in ends], len(self))[:, None]
        return replace(repeated, numerator=signs * repeated.numerator)

    def highest(self, values: Array) -> Array:
        """Return the most that an unsampled item can be worth, as (quantities, strata)."""
        return (values + self._barred).max(axis=0) * self._has_kinds

    @cached_property
    def _has_kinds(self) -> Array:
        return np.logical_or.reduce(self.possible)

    @cached_property
    def _barred(self) -> Array:
        """Minus infinity for the kinds that are impossible in a stratum that has others."""
        if self.possible.all():
            return np.zeros((len(self.possible), 1, 1))
        return np.where(self.possible | ~self._has_kinds, 0.0, -np.inf)

    def spread(self, values: Array) -> Array:
        """Return the range of what an unsampled item can be worth, as (quantities, strata)."""
        return self.highest(values) + self.highest(-values)

    def observed(self, values: Array) -> Array:
        """Return the sample's own total of `values`, for each quantity."""
        return total(over_kinds(self.counts, values))

    def means(self, values: Array) -> Array:
        """Return the mean of `values` in each stratum's sample, or 0 without one."""
        return over_kinds(self.counts, values) / np.where(self.sampled > 0, self.sampled, 1)

    def most(self, values: Array) -> Array:
        """Return the largest total of `values` that the population can have."""
        highest = self.highest(values)
        in_strata = total(self.unsampled * highest)
        return self.observed(values) + in_strata + self.unseen * largest(highest)

    def least(self, values: Array) -> Array:
        """Return the smallest total of `values` that the population can have."""
        return 0.0 - self.most(-values)

    def totals_at_most(self, values: Array, others: Sequence[Array]) -> list[Array]:
        """Return the totals of the `others` in a population with the largest total of `values`."""
        quantity, stratum = np.arange(len(self))[:, None], np.arange(self.unsampled.shape[1])
        best = (values + self._barred).argmax(axis=0), quantity, stratum
        items = self.unsampled
        if self.unseen.any():
            best_stratum = self.highest(values).argmax(axis=1)
            items = items + self.unseen[:, None] * (stratum == best_stratum[:, None])
        items = items * self._has_kinds
        return [
            self.observed(side) + total(items * np.broadcast_to(side, self.counts.shape)[best])
            for side in others
        ]

    @cached_property
    def uncertain(self) -> Array:
        """Whether a stratum's unsampled items can differ in worth, as (quantities, strata)."""
        varies = self.spread(self.numerator) > 0
        return varies if self.denominator is None else varies | (self.spread(self.denominator) > 0)

    @cached_property
    def known_denominator(self) -> Array:
        """Each ratio's total below the line where that is certain, and else 0."""
        assert self.denominator is not None
        least = self.least(self.denominator)
        known = least == self.most(self.denominator)
        if self.continuous:
            # The ends bound the other units' worth, but those vary as the sampled ones do.
            differs = (self.counts > 0) & (self.denominator != self.highest(self.denominator))
            known &= ~(differs & (self.expanded > 0)).any(axis=(0, 2))
        return np.where(known, least, 0)

    @cached_property
    def condensed(self) -> "Tally":
        """A tally with the same estimates and one-look bounds, but fewer strata if there are many.

        Among a thousand classes, most strata show one class nothing but true negatives. Strata
        that are alike, and show one kind only, matter through their sums and through the two
        with the least and the greatest sampling fraction.
        """
        if self.unsampled.shape[1] <= _FEW_STRATA or self.continuous or self.unseen.any():
            return self
        merged = self._like_the_commonest()
        if not merged.any():
            return self
        merged = merged & (self.sampled > 2) & (self.unsampled > 0)
        quantity = np.arange(len(self))[:, None]
        for weight in (self.stands_for, -self.stands_for):
            extreme = np.where(merged, weight, -np.inf).argmax(axis=1, keepdims=True)
            merged[quantity, extreme] = False
        n_left = (~merged).sum(axis=1).max() + 1
        if 2 * n_left > merged.shape[1]:
            return self
        left = np.argsort(merged, axis=1, kind="stable")[:, :n_left]

        def taken(values: Array) -> Array:
            return np.broadcast_to(values, (*values.shape[:-2], *merged.shape))[..., quantity, left]

        def added_up(values: Array) -> Array:
            """Put the strata that are left out into the last one, which is like them."""
            kept = taken(values).astype(float)
            kept[..., -1] += total(values) - total(kept)
            return kept

        return Tally(
            added_up(self.counts),
            taken(self.possible),
            taken(self.numerator),
            None if self.denominator is None else taken(self.denominator),
            added_up(self.unsampled),
            self.unseen,
            guess=None if self.guess is None else taken(self.guess),
        )

    def _like_the_commonest(self) -> Array:
        """Mark the strata that show one kind, and are like the first two neighbours that agree."""
        seen = self.counts > 0
        traits = [seen, self.possible, self.numerator]
        traits += [] if self.denominator is None else [self.denominator]
        traits = [np.broadcast_to(trait, seen.shape) for trait in traits]
        agree = np.logical_and.reduce(
            [(t[..., :_FEW_STRATA] == t[..., 1 : _FEW_STRATA + 1]).all(axis=0) for t in traits]
        )
        agree &= seen[..., :_FEW_STRATA].sum(axis=0) == 1
        if not agree.any(axis=1).all():
            return np.zeros(self.unsampled.shape, dtype=bool)
        model = ..., np.arange(len(self))[:, None], agree.argmax(axis=1, keepdims=True)
        return np.logical_and.reduce([(t == t[model]).all(axis=0) for t in traits])
