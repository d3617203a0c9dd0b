"""What is guessed before each wave, from the design and the earlier waves alone."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._data.claim import Claim
from ..._data.tally import Tally
from ..._numerics.arrays import TINY, Array
from .bettors import LEAST_WAVE, unsampled_odds
from .history import History, over_strata

# Tuned with the bettors' capital, on the same simulated classifiers.
_PRIOR_ITEMS = 8  # The weight of a guess at a stratum's shares.
_PLANNED_PRIOR_ITEMS = 2  # Its weight beside thicker waves, tuned with the planned bettor.
_THIN_WAVE = 4  # With fewer draws from a stratum, the first wave gains from even a rough guess.
# The part of a believer's shares that is learned, so that no kind has none.
_DOUBT = 1e-6


class Guess(NamedTuple):
    """Each stratum's `shares` as guessed before each wave, and the waves that had no clue."""

    shares: Array
    blind: Array


def learned_guess(history: History, claim: Claim) -> Guess:
    """Shrink the earlier waves' shares toward the tally's guess, or else toward all strata's."""
    tally = history.tally
    possible, pooled = tally.possible[:, None], over_strata(history.earlier)
    even = as_shares(_settled_kinds(tally)[:, None] * 1.0)
    prior, blind = pooled + even, pooled.sum(axis=0) == 0
    n_strata = np.count_nonzero(history.sizes, axis=-1, keepdims=True)
    followed = claim.informed | (over_strata(history.drawn[0]) < _THIN_WAVE * n_strata)
    if tally.guess is not None:
        prior, blind = np.where(followed, tally.guess[:, None], prior), blind & ~followed
    weight = np.where(followed | (claim.planned_items is None), _PRIOR_ITEMS, _PLANNED_PRIOR_ITEMS)
    if tally.continuous:
        weight = np.ones_like(weight)  # The ends of a range are a far worse guess than a few kinds.
    # No kind is taken for rarer than the sample could show.
    floor = even / (over_strata(history.so_far) + 1)
    learned = as_shares(history.earlier + weight * as_shares(prior * possible))
    return Guess(as_shares(learned + floor), blind)


def _settled_kinds(tally: Tally) -> Array:
    """Mark the kinds that the design lists. Those inside a continuous range may be a wave's own."""
    if not tally.continuous or tally.denominator is not None:
        return tally.possible
    kinds = np.arange(len(tally.counts))[:, None, None]
    ends = (np.where(tally.possible, s * tally.numerator, np.inf).argmin(axis=0) for s in (1, -1))
    return np.logical_or(*(kinds == end for end in ends))


def believed_guess(history: History, learned: Guess) -> Guess:
    """Take the tally's guess at its word."""
    tally = history.tally
    assert tally.guess is not None
    stated = as_shares(tally.guess * tally.possible)[:, None]
    return Guess(as_shares(stated + _DOUBT * learned.shares), np.zeros_like(learned.blind))


def as_shares(counts: Array) -> Array:
    return counts / np.maximum(counts.sum(axis=0), TINY)


class Allocation:
    """What a unit of variance within each stratum adds to that of an estimate of the total."""

    def __init__(self, history: History) -> None:
        self.history, self.n_wave = history, over_strata(history.drawn)
        self.parts = np.maximum(history.so_far, 0.5) / np.maximum(over_strata(history.so_far), 1)

    @cached_property
    def this_wave(self) -> Array:
        """A skipped stratum will have to catch up, so it counts as drawn at its rate so far."""
        drawn, left = self.history.drawn, self.history.left
        rate = np.where(drawn > 0, drawn, self.parts * np.maximum(self.n_wave, 1))
        return left * self.history.before / rate

    @cached_property
    def item_weight(self) -> Array:
        """The unsampled items that one drawn item stands for."""
        return self.history.left / np.maximum(self.history.drawn, 1)

    @cached_property
    def usual_wave(self) -> Array:
        largest = np.maximum(np.maximum.accumulate(self.n_wave, axis=0), LEAST_WAVE)
        wave_size = np.sqrt(largest[:1] * largest)  # Waves that grow foretell a longer audit.
        return self.history.left * self.history.sizes / (self.parts * wave_size)

    def of_all(self, n_items: float) -> Array:
        """For `n_items` in all, allocated like those so far."""
        sizes = self.history.sizes
        return sizes * unsampled_odds(n_items * self.parts, sizes)
