"""Bounds over waves on a total that one count decides, which spend each wave's overshoot.

The bettors back populations with more marked items than the null. The current wave is judged by
the ratio of tail probabilities, not of point ones (Broadrick, Vora and Zagórski 2023, Providence: a
flexible round-by-round risk-limiting audit. USENIX Security 32). The manual has the proof.
"""

from dataclasses import dataclass

import numpy as np

from ..._data.claim import Claim
from ..._numerics.arrays import TINY, Array, total
from ..._numerics.hypergeometric import mirrored, outcome, spread
from ..._numerics.search import last_positive
from ..._numerics.tail_sums import relative_tail
from .bettors import (
    BELIEVED_PARTS,
    LEAST_WAVE,
    PLANNED_MULTIPLE,
    believes,
    log_starting_capital,
    normal_distance,
    unsampled_odds,
)
from .factors import log_choose
from .history import History

# Tuned as the other bettors were. The overshoot helps the first waves most, so these put more
# capital on later ones.
_MULTIPLES = 2.0 ** np.array([20, 0, -1, -2, -3.3, -5, -8])
_CAPITAL = np.array([0.075, 0.17, 0.45, 0.2, 0.075, 0.023, 0.007])
# The search starts this many times as far from the estimate as one bettor could rule out.
_USUAL_DISTANCE = 1.2
# Totals that differ by this part of their range are taken to be equal.
ROUNDING = 1e-12


@dataclass(frozen=True)
class OneCount:
    """Each quantity's first uncertain stratum; arrays end in the quantities.

    Attributes
    ----------
    counts, guess : ndarray of shape (2, waves, quantities) and (2, quantities)
        The marked and the unmarked items, which are those of the highest and the lowest value.
    size, base, step : ndarray
        The total is ``base + step × marked``, if all `size` items are of those two values.
    first_wave, planned : ndarray
        The items that the first wave, and all of them, are to draw from the stratum.
    exact : bool ndarray
        Whether no other value is possible, and no other stratum is uncertain.
    margin : bool ndarray
        Whether instead one more value is, halfway, and the threshold is a tie of the two.
    """

    counts: Array
    guess: Array
    size: Array
    base: Array
    step: Array
    first_wave: Array
    planned: Array
    exact: Array
    margin: Array

    @classmethod
    def of(cls, history: History, claim: Claim, threshold: Array) -> "OneCount":
        tally, values = history.tally, history.above
        own = ..., np.arange(len(tally)), history.uncertain.argmax(axis=1)
        lowest, size = history.least_value(values)[0], history.sizes[own]
        base, step = total(history.sizes * lowest), history.value_range(values)[0][own]
        place = (values[:, 0][own] - lowest[own]) / np.where(step > 0, step, 1)
        ends, impossible = np.array([place == 1, place == 0]), ~tally.possible[own]

        alone = (history.uncertain.sum(axis=1) == 1) & (not tally.continuous)
        exact = alone & (ends.any(axis=0) | impossible).all(axis=0)
        margin = alone & ~exact & (ends.any(axis=0) | (place == 0.5) | impossible).all(axis=0)
        margin &= claim.threshold is not None and claim.n_tails == 1
        margin &= abs(threshold - base - step * size / 2) <= ROUNDING * step * size

        guess = tally.possible if tally.guess is None else tally.guess
        first = history.drawn[0]
        part = np.maximum(first[own], 0.5) / np.maximum(total(first), 0.5)
        least_wave = np.minimum(LEAST_WAVE, total(history.sizes) / 4)
        return cls(
            np.einsum("ekq,kwq->ewq", ends, history.counts[own]),
            np.einsum("ekq,kq->eq", ends * 1.0, guess[own]),
            size,
            base,
            step,
            np.maximum(total(first), least_wave) * part,
            (claim.planned_items or 0) * part,
            exact,
            margin,
        )

    def __getitem__(self, quantities: Array) -> "OneCount":
        return OneCount(*(array[..., quantities] for array in vars(self).values()))


def lower_count(count: OneCount, claim: Claim, threshold: Array) -> tuple[Array, Array]:
    """Return each wave's lower bound on the total, and its log evidence against the threshold."""
    null = (threshold - count.base) / count.step
    null = np.where(count.margin, np.ceil(count.size / 2), np.floor(null + ROUNDING * count.size))
    shifts, log_capital = _bettors(count, claim, null)
    n_waves, n_quantities = count.counts.shape[1:]
    quantity = np.tile(np.arange(n_quantities), n_waves)
    new, seen = count.counts.reshape(2, -1), count.counts.cumsum(axis=1).reshape(2, -1)
    size, n_seen = count.size[quantity], np.maximum(seen.sum(axis=0), 1)
    # Leaving out the items of the middle value is safe only this far below the estimate.
    safe = np.floor(size * (seen[0] - np.sqrt(n_seen) / 2) / n_seen)
    most = np.where(count.margin[quantity], safe, size - np.maximum(seen[1], 1))

    def log_evidence(marked: Array, at: Array) -> Array:
        ratios = _log_ratios(
            marked, shifts[:, quantity[at]], size[at], (seen - new)[:, at], new[:, at]
        )
        return np.logaddexp.reduce(log_capital[:, quantity[at]] + ratios)

    needed, distance = -np.log(claim.tail_level(1)), normal_distance(claim)
    likely = size * (seen[0] + 0.5) / (n_seen + 1)
    error = size / n_seen * spread(n_seen, likely, size)
    part = np.exp(-_USUAL_DISTANCE * distance * error / likely)
    ruled_out = last_positive(
        lambda marked, at: log_evidence(marked, at) - needed,
        np.minimum(seen[0] - 1, most),  # Fewer than were seen are ruled out for certain.
        np.where(seen[0] > 0, most, np.minimum(most, -1)),  # And without one seen, no more are.
        part * likely,
        part * error / distance,
    )
    evidence = np.full(len(size), -np.inf)
    if claim.threshold is not None:
        null = null[quantity]
        evidence[(null < seen[0]) & (null <= most)] = np.inf
        (at,) = np.nonzero((seen[0] <= null) & (null <= most))
        evidence[at] = log_evidence(null[at], at)
    # A margin's total moves in half steps.
    least = ruled_out.reshape(n_waves, -1) + np.where(count.margin, 0.5, 1)
    return count.base + count.step * least, evidence.reshape(n_waves, -1)


def _bettors(count: OneCount, claim: Claim, null: Array) -> tuple[Array, Array]:
    """Return how far above any null each bettor's population lies, in `_angle`, and its capital."""

    # On that scale, the standard error does not depend on the count.
    def distance(sample: Array) -> Array:
        return normal_distance(claim) / 2 * np.sqrt(unsampled_odds(sample, count.size) / count.size)

    shifts = [np.outer(_MULTIPLES, distance(count.first_wave))]
    if claim.planned_items is not None:
        shifts.append(np.outer(PLANNED_MULTIPLE, distance(count.planned)))
    guessed = count.size * count.guess[0] / np.maximum(count.guess.sum(axis=0), TINY)
    start = _angle(np.clip(null, 0, count.size), count.size)
    believed, room = (_angle(marked, count.size) - start for marked in (guessed, count.size))
    if believes(claim):
        # At the threshold, these are to ease off to just the parts believed.
        parts = np.outer(BELIEVED_PARTS, np.maximum(believed, 0))
        shifts.append(parts * room / np.sqrt(np.maximum(room**2 - parts**2, TINY)))
    return np.concatenate(shifts), log_starting_capital(_CAPITAL, claim, believed > 0)


def _angle(marked: Array, size: Array) -> Array:
    """Return the arcsine transform, in which the log likelihood is concave."""
    return np.arctan2(np.sqrt(marked + 0.5), np.sqrt(size - marked + 0.5))


def _log_ratios(null: Array, shifts: Array, size: Array, earlier: Array, new: Array) -> Array:
    """Return each bettor's log likelihood less the null's, interpolated between whole counts."""
    start = _angle(null, size)
    room = _angle(size, size) - start
    # A bettor that expected no unmarked item would be ruined by one, so the shifts ease off.
    angle = start + shifts * room / np.maximum(np.hypot(shifts, room), TINY)
    marked = np.clip(np.ceil((size + 1) * np.sin(angle) ** 2 - 0.5), null + 1, size)
    above, below = _angle(marked, size), _angle(marked - 1, size)
    weight = np.clip((above - angle) / np.maximum(above - below, TINY), 0, 1)
    likelihood, step = _log_likelihood(np.vstack([null, marked]), size, earlier, new)
    return likelihood[1:] + weight * step[1:] - likelihood[0]


def _log_likelihood(marked: Array, size: Array, earlier: Array, new: Array) -> tuple[Array, Array]:
    """Return the log probability of the `earlier` counts and of the `new` marked ones or more.

    It is up to a constant. The second result is what one marked item fewer would add to it.
    """
    (a, b), k, n = earlier, new[0], new.sum(axis=0)
    cells = outcome(*np.broadcast_arrays(k, n, marked - a, size - a - b))
    feasible, certain = size - marked >= b, cells[3] < 0
    cells = np.maximum(cells, 0)
    rest = np.maximum(size - marked - b, 0)
    # The ways to draw the new and the earlier items of both kinds, in one call for speed.
    ways = log_choose(np.vstack([new, earlier])[:, None], np.array([*cells[2:], marked - a, rest]))
    log_point, log_path = ways[0] + ways[1] - log_choose(n, size - a - b - n), ways[2] + ways[3]
    log_point[certain] = -np.inf
    # Sum away from the mean, where the terms shrink.
    high = cells[0] * cells[3] > cells[1] * cells[2]
    outer = relative_tail(np.where(high, mirrored(cells), cells).reshape(4, -1)).reshape(high.shape)
    log_tail = np.where(
        high, log_point + np.log1p(outer), np.log1p(-np.exp(log_point) * outer * ~high)
    )

    hazard = np.exp(log_point - log_tail)
    fewer = (marked - a - k * hazard) / np.maximum(marked, 1) * (1 + b / (rest + 1))
    return np.where(feasible, log_path + log_tail, -np.inf), np.log(np.maximum(fewer, TINY))
