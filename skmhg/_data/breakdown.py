"""Sampled units, counted by stratum, by what was known of them, and by what they showed."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .._numerics.arrays import Array

# What a unit adds above and below the line, as (outcomes, quantities, strata, parts). Any axis but
# the first may have length 1. A sum has nothing below the line.
Ratio = tuple[Array, Array | None]

# Merging spares about this many of the strata with one label, with two, and with more.
_SPARED = 16


class Case(NamedTuple):
    """The items that were not inspected, all taken at their least (-1) or greatest (+1) value.

    For a ratio, that value is "numerator - `ratio` × denominator".
    """

    sign: int
    ratio: float


@dataclass(frozen=True)
class Breakdown:
    """For each quantity, the strata cut into *parts* by what is known without inspection.

    Inspection then shows a unit's *outcome*. With slices, the last part holds the other slices.

    Attributes
    ----------
    counts : ndarray of shape (waves, outcomes, quantities, strata, parts)
        The inspected units.
    guess : ndarray of shape (outcomes, quantities or 1, strata or 1, parts)
        A rough share of each outcome, which is 0 just where an unsampled unit cannot have it.
    sizes : ndarray of shape (quantities, strata, parts)
        The units of each part; unless they are `counted`, only 0 means anything.
    stratum_sizes : ndarray of shape (strata,)
    unseen, continuous
        As in `Tally`.
    unknown : ndarray of shape (waves, quantities, strata, parts) or None
        The units that were drawn but not inspected.
    """

    counts: Array
    guess: Array
    sizes: Array
    counted: bool
    stratum_sizes: Array
    over_waves: bool = False
    unseen: float = 0.0
    continuous: bool = False
    unknown: Array | None = None

    def repeated(self, times: int) -> Self:
        """Repeat the quantities, so that one tally can hold several ratios of each."""

        def tiled(values: Array) -> Array:
            return np.concatenate([values] * times, axis=-3)

        return replace(
            self,
            counts=tiled(self.counts),
            guess=tiled(self.guess) if self.guess.shape[1] > 1 else self.guess,
            sizes=tiled(self.sizes),
            unknown=None if self.unknown is None else tiled(self.unknown),
        )

    def merged(self, alike: Array) -> Self:
        """Merge the strata (quantities, strata) that are `alike`: one part with one outcome shown.

        Such strata matter to the bounds through their sums and their extreme weights. Those with
        one or two labels have rules of their own, which a few of them serve as well as all.
        """
        plain = self.counted and not (self.over_waves or self.unseen) and self.unknown is None
        if not plain or alike.shape[1] <= 2 * _SPARED:
            return self
        sampled = self.counts[0, :, 0].sum(axis=(0, -1))
        heaviest = np.argsort(sampled / np.maximum(self.stratum_sizes, 1), kind="stable")
        may_merge = (sampled > 0) & (sampled < self.stratum_sizes)
        for n in (1, 2, 3):
            own = heaviest[(may_merge & (np.minimum(sampled, 3) == n))[heaviest]]
            spaced = own[:: len(own) // _SPARED + 1]
            may_merge[np.concatenate([own[:2], spaced, own[-1:]])] = False
        alike, quantity = alike & may_merge, np.arange(len(alike))[:, None]
        n_left = (~alike).sum(axis=1).max() + 1
        if 2 * n_left > len(sampled):
            return self
        left = np.argsort(alike, axis=1, kind="stable")[:, :n_left]

        def added_up(values: Array) -> Array:
            kept = np.ascontiguousarray(values[..., quantity, left, :])
            kept[..., -1, :] += np.einsum("...ij->...j", values) - np.einsum("...ij->...j", kept)
            return kept

        return replace(self, counts=added_up(self.counts), sizes=added_up(self.sizes))

    def in_case(self, case: Case | None, ratio: Ratio) -> Self:
        """Give the unknown units the outcome that the `case` says; without one, leave them out."""
        if case is None or self.unknown is None:
            return self
        numerator, denominator = ratio
        worth = numerator if denominator is None else numerator - case.ratio * denominator
        outcome = np.where(self.guess > 0, case.sign * worth, -np.inf).argmax(axis=0)
        chosen = np.arange(len(self.guess)).reshape(-1, 1, 1, 1) == outcome
        return replace(self, counts=self.counts + self.unknown[:, None] * chosen, unknown=None)
