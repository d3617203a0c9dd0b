"""Sampled units, counted by stratum, by what was known of them, and by what they showed."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from .._numerics.arrays import Array

# What a unit adds above and below the line, as (outcomes, quantities, strata, parts). Any axis but
# the first may have length 1. A sum has nothing below the line.
Ratio = tuple[Array, Array | None]

# With no more strata than this, merging some would cost more time than it saves.
_FEW_STRATA = 32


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

    def merged(self, alike: Array) -> Self:
        """Merge the strata (quantities, strata) that are `alike`: one part with one outcome shown.

        `Tally.condensed` would do so for each metric, and for the same bounds.
        """
        plain = self.counted and not (self.over_waves or self.unseen) and self.unknown is None
        if not plain or alike.shape[1] <= _FEW_STRATA:
            return self
        sampled = self.counts[0, :, 0].sum(axis=(0, -1))
        alike = alike & (sampled > 2) & (sampled < self.stratum_sizes)
        quantity, weight = (
            np.arange(len(alike))[:, None],
            self.stratum_sizes / np.maximum(sampled, 1),
        )
        for signed in (weight, -weight):
            alike[quantity, np.where(alike, signed, -np.inf).argmax(axis=1, keepdims=True)] = False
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
