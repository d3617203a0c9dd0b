"""How much to stake on each wave, and around which centres. This decides the width only.

A wave's bets may use how many items it draws and what earlier waves showed, but not its own items.
"""

from dataclasses import dataclass

import numpy as np

from ..._numerics.arrays import Array
from .factors import TINY, best_centre, stake_per_item
from .history import History, over_strata

# These constants were tuned for width on simulated classifiers, with accuracies of 0.55 to 0.995
# and up to 20 waves of 50 to 400 labels.
#
# Each bettor stakes a multiple of what would be best for stopping after one wave, so the one with
# 1/4 does best after 16 waves. The first is bold: it bets on seeing no low item at all. They
# share a capital of 1.
MULTIPLES = 2.0 ** np.array([20, 4, 1.75, 0, -1, -2, -3, -4.5, -6.5, -9])
CAPITAL = np.array([0.025, 0.01, 0.025, 0.22, 0.49, 0.16, 0.045, 0.015, 0.007, 0.003])
_LEAST_WAVE = 50  # Smaller waves aim at stopping when waves of this size would.
_PRIOR_ITEMS = 8  # The weight of a guess at a stratum's shares.
_BLIND_VARIANCE = 0.1  # Without data or a guess: the variance, over the squared range.
_BLIND_RISK = 0.85  # And the part of its capital that one item may then cost the bold bettor.
_LEAST_CENTRE_FREE = 3  # Fewer draws do better with a guessed centre.


@dataclass(frozen=True)
class Bets:
    """What each bettor does in each wave.

    Attributes
    ----------
    total : ndarray
        The stakes so far, which are the same for all strata.
    stakes : ndarray
        This wave's stake on each stratum's total; 0 where the wave skips the stratum.
    owed : ndarray
        The part of `total` that a skipped stratum carries over to its next draw.
    centres : ndarray
        The guesses at a typical value.
    centre_free : bool ndarray
        Where the wave's own items far outnumber those that a centre could be guessed from.
    """

    total: Array
    stakes: Array
    owed: Array
    centres: Array
    centre_free: Array

    def __getitem__(self, quantities: Array) -> "Bets":
        return Bets(*(array[..., quantities, :] for array in vars(self).values()))


@dataclass(frozen=True)
class Guess:
    """Each stratum's `shares` as guessed before each wave, and the waves that had no clue."""

    shares: Array
    blind: Array

    @classmethod
    def before_each_wave(cls, history: History, expected: Array | None) -> "Guess":
        """Shrink the earlier waves' shares toward `expected`, or else toward all strata's."""
        even = _shares(history.possible * 1.0)
        pooled = over_strata(history.earlier)
        prior = _shares((pooled + even if expected is None else expected) * history.possible)
        # No kind is taken for rarer than the sample could show.
        floor = even / (over_strata(history.so_far).sum(axis=0) + 1)
        # The ends of a continuous range are a far worse guess than even shares of a few kinds.
        weight = 1 if history.continuous else _PRIOR_ITEMS
        shares = _shares(_shares(history.earlier + weight * prior) + floor)
        return cls(shares, blind=(pooled.sum(axis=0) == 0) & (expected is None))


def place_bets(history: History, guess: Guess, values: Array, span: Array, level: float) -> Bets:
    """Choose the bets against low totals of `values`, whose range in each stratum is `span`."""
    drawn, left = history.drawn, history.left
    total = _wave_stakes(history, guess, values, span, level).cumsum(axis=0)
    placed = np.maximum.accumulate(np.where(drawn > 0, total, 0), axis=0)
    stakes = np.diff(placed, axis=0, prepend=0)
    per_item = stake_per_item(stakes, drawn, left)
    centres = best_centre(guess.shares, values, history.least_value(values), per_item)
    outnumber = (drawn >= _LEAST_CENTRE_FREE) & (drawn > 2 * history.earlier.sum(axis=0))
    return Bets(total, stakes, total - placed, centres, outnumber & (left > 0))


def _wave_stakes(history: History, guess: Guess, values: Array, span: Array, level: float) -> Array:
    """Return the distance that each bettor aims to rule out, over the wave's variance."""
    drawn, left = history.drawn, history.left
    so_far = drawn.cumsum(axis=0)
    n_wave, n_so_far = over_strata(drawn), over_strata(so_far)
    mean = (guess.shares * values).sum(axis=0)
    spread = (guess.shares * (values - mean) ** 2).sum(axis=0)
    spread = np.where(guess.blind, _BLIND_VARIANCE * span**2, spread)

    # A skipped stratum will have to catch up, so it counts as drawn at its rate so far.
    so_far = np.maximum(so_far, 0.5)
    rate = np.where(drawn > 0, drawn, so_far * np.maximum(n_wave, 1) / np.maximum(n_so_far, 1))
    variances = spread * left * (left + drawn) / rate
    variance = np.maximum(over_strata(variances), TINY)

    largest = np.maximum(np.maximum.accumulate(n_wave, axis=0), _LEAST_WAVE)
    wave_size = np.sqrt(largest[:1] * largest)  # Waves that grow foretell a longer audit.
    typical = over_strata(spread * left * (left + so_far) / so_far) * n_so_far / wave_size
    distance = MULTIPLES[:, None, None] * np.sqrt(-2 * np.log(level) * typical)
    stakes = np.where(n_wave > 0, distance / variance, 0)

    # Those stakes are best for normal data. Where low items are rare, one of them could cost the
    # whole capital, so the stake is held below that, as it is in the best bet on a Poisson count.
    fall = np.where(guess.blind, span, mean - history.least_value(values))
    risk = stakes * over_strata(variances * fall * left / np.maximum(drawn, 1)) / variance
    restraint = np.where(guess.blind, 1, 1 + risk)
    restraint[:, 0] = np.where(guess.blind[:, 0], 1 + risk[:, 0] / _BLIND_RISK, restraint[:, 0])
    return stakes / restraint


def _shares(counts: Array) -> Array:
    return counts / np.maximum(counts.sum(axis=0), TINY)
