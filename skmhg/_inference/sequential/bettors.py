"""How the capital is shared among the bettors, and how far each of them aims."""

import numpy as np

from ..._data.claim import Claim
from ..._numerics.arrays import Array

# Tuned for width on simulated classifiers, with accuracies of 0.55 to 0.995 and up to 20 waves of
# 50 to 400 labels. Each bettor aims at a multiple of the distance that one wave could rule out, so
# the one with 1/4 does best after 16 waves. The first is bold: it bets on seeing no low item.
MULTIPLES = 2.0 ** np.array([20, 4, 1.75, 0, -1, -2, -3, -4.5, -6.5, -9])
CAPITAL = np.array([0.025, 0.01, 0.025, 0.22, 0.49, 0.16, 0.045, 0.015, 0.007, 0.003])
LEAST_WAVE = 50  # Smaller waves aim at stopping when waves of this size would.

# Hints add bettors, who take their capital from those. One aims a little past what the planned
# items could rule out at once, since earlier waves may. Tuned on the benchmark's five models.
PLANNED_MULTIPLE = np.array([1.15])
_PLANNED_CAPITAL = 0.9
# Others believe the guess, and aim at these parts of its distance from the threshold. Tuned on
# simulated ballot audits, whose true margin is the reported one or half of it.
BELIEVED_PARTS = np.array([1, 1 / 2, 1 / 4])
_BELIEVED_CAPITAL = np.array([0.8, 0.09, 0.03])


def normal_distance(claim: Claim) -> float:
    """Return the standard errors that a single bettor can rule out, if the data are normal."""
    return np.sqrt(-2 * np.log(claim.tail_level(1)))


def unsampled_odds(sample: Array, size: Array) -> Array:
    """Return the unsampled items for each sampled one, if a tenth of them is left at least."""
    return np.maximum(size - sample, size / 10) / sample


def believes(claim: Claim) -> bool:
    """Say whether some bettors aim from the tally's guess to the threshold."""
    return claim.informed and claim.threshold is not None


def log_starting_capital(usual: Array, claim: Claim, beyond: Array) -> Array:
    """Return (bettors, quantities): the `usual` bettors, any planner, and any believers.

    Believers take part where the guess lies `beyond` the threshold.
    """
    shares = [np.outer(usual, np.ones(len(beyond)))]
    if claim.planned_items is not None:
        shares.append(np.full((1, len(beyond)), _PLANNED_CAPITAL / (1 - _PLANNED_CAPITAL)))
    if believes(claim):
        shares.append(np.outer(_BELIEVED_CAPITAL / (1 - _BELIEVED_CAPITAL.sum()), beyond))
    capital = np.concatenate(shares)
    with np.errstate(divide="ignore"):
        return np.log(capital / capital.sum(axis=0))
