"""How much to stake on each wave, and around which centres. This decides the width only.

A wave's bets may use how many items it draws and what earlier waves showed, but not its own items.
"""

from typing import NamedTuple

import numpy as np

from ..._data.claim import Claim
from ..._data.tally import over_kinds
from ..._numerics.arrays import TINY, Array, divide, total
from .bettors import (
    BELIEVED_PARTS,
    CAPITAL,
    MULTIPLES,
    PLANNED_MULTIPLE,
    believes,
    log_starting_capital,
    normal_distance,
)
from .factors import best_centre
from .guess import Allocation, Guess, as_shares, believed_guess, learned_guess
from .history import History, over_strata

# Tuned with the bettors' capital, on the same simulated classifiers.
_BLIND_VARIANCE = 0.1  # Without data or a guess: the variance, over the squared range.
_BLIND_RISK = 0.85  # And the part of its capital that one item may then cost the bold bettor.
_LEAST_CENTRE_FREE = 3  # Fewer draws do better with a guessed centre.
# On a ratio, a new team starts at these bettors. Each team aims at one ratio, to save time.
_TEAMS = 3, 4, 5


class Bets(NamedTuple):
    """What each bettor, on the first axis, does in each wave.

    Attributes
    ----------
    log_capital : ndarray of shape (bettors, quantities)
        What it starts with.
    total : ndarray of shape (bettors, waves, quantities)
        Its stakes so far, which are the same for all strata.
    centres : ndarray of shape (bettors, waves, quantities, entries)
        Its guess at a typical value, for each of the history's entries.
    stakes : ndarray of shape (bettors, waves, quantities, entries)
        Its stake on the entry's stratum, which includes those of waves that skipped it.
    centre_free : bool ndarray of shape (waves, quantities, strata)
        Where a wave's own items far outnumber those that a centre could be guessed from.
    n_learners : int
        The first bettors use no centre there. The others believe the guess.
    """

    log_capital: Array
    total: Array
    centres: Array
    stakes: Array
    centre_free: Array
    n_learners: int


def place_bets(history: History, claim: Claim, threshold: Array) -> Bets:
    """Choose the bets against a low total, or a low ratio."""
    above, below = history.above, history.below
    guess, allocation = learned_guess(history, claim), Allocation(history)
    span = history.value_range(above) if below is None else _widest_range(history, above, below)
    likely = _Outlook(allocation, guess, _residuals(history, guess.shares), span)

    def team(multiples: Array, horizon: Array) -> tuple[Array, Array, Array]:
        """Aim at `multiples` of the distance that a sample with this `horizon` could rule out."""
        outlook, errors = likely, normal_distance(claim) * multiples[:, None, None, None]
        bold = errors == normal_distance(claim) * MULTIPLES[0]
        if below is not None:
            # The stake at the likely ratio shows which lower one it is best against.
            shares = likely.tilted(likely.stakes(errors[:1] * likely.error(horizon), bold[:1]))
            outlook = _Outlook(allocation, guess, _residuals(history, shares), span)
        return outlook.bets(outlook.stakes(errors * outlook.error(horizon), bold))

    teams = [
        team(some, allocation.usual_wave)
        for some in np.split(MULTIPLES, () if below is None else _TEAMS)
    ]
    if claim.planned_items is not None:
        teams.append(team(PLANNED_MULTIPLE, allocation.of_all(claim.planned_items)))
    n_learners, distance = sum(len(so_far) for so_far, _, _ in teams), np.zeros(len(threshold))
    if believes(claim):
        values = above if below is None else above - threshold[:, None] * below
        belief = _Outlook(allocation, believed_guess(history, guess), values, span)
        distance = total(history.sizes * belief.mean[0]) - (threshold if below is None else 0)
        distances = np.multiply.outer(BELIEVED_PARTS, np.maximum(distance, 0))
        teams.append(belief.bets(belief.stakes(distances[:, None, :, None])))

    so_far, centres, stakes = (np.concatenate(parts) for parts in zip(*teams, strict=True))
    drawn = history.drawn
    outnumber = (drawn >= _LEAST_CENTRE_FREE) & (drawn > 2 * (history.so_far - drawn))
    centre_free = outnumber & (history.left > 0) & history.uncertain
    log_capital = log_starting_capital(CAPITAL, claim, distance > 0)
    return Bets(log_capital, so_far, centres, stakes, centre_free, n_learners)


class _Outlook:
    """What a `guess` says of each wave's estimate of the total of `values`."""

    def __init__(self, allocation: Allocation, guess: Guess, values: Array, span: Array) -> None:
        self.history, self.guess = allocation.history, guess
        self.least = self.history.least_value(values)
        self.mean = over_kinds(guess.shares, values)
        self.deviations = values - self.mean
        self.squares = guess.shares * self.deviations**2
        self.item_variance = self.squares.sum(axis=0) * self.history.uncertain
        self.spread, fall = self.item_variance, abs(self.mean - self.least)
        if guess.blind.any():
            self.spread = np.where(guess.blind, _BLIND_VARIANCE * span**2, self.spread)
            fall = np.where(guess.blind, span, fall)

        self.variance = over_strata(self.spread, allocation.this_wave) * (allocation.n_wave > 0)
        # What one low item takes from the estimate, on average over the strata that matter.
        falls = over_strata(self.spread * allocation.this_wave, fall * allocation.item_weight)
        self.fall = falls / np.maximum(self.variance, TINY)

    def error(self, horizon: Array) -> Array:
        """Return the standard error of the total, given one of the allocation's weights."""
        return np.sqrt(over_strata(self.spread, horizon))

    def stakes(self, distances: Array, bold: Array | float = 0.0) -> Array:
        """Return each wave's stake that is best against a total lower by these `distances`."""
        stakes = divide(distances, self.variance)
        # That is best for normal data. Where low items are rare, one of them could cost the whole
        # capital, so the stake is held below that, as it is in the best bet on a Poisson count.
        restraint = np.where(self.guess.blind, bold / _BLIND_RISK, 1)
        return (stakes / (1 + stakes * self.fall * restraint))[..., 0]

    def tilted(self, stakes: Array) -> Array:
        """Return the shares against which one bettor's `stakes` are the best."""
        history = self.history
        (own,) = _since(stakes.cumsum(axis=1), history.last_draw)
        per_item = own * history.per_item
        centre = best_centre(self.least - self.mean, 0.0, self.item_variance, per_item)
        return as_shares(
            self.guess.shares / np.maximum(1 + per_item * (self.deviations - centre), 1e-9)
        )

    def bets(self, stakes: Array) -> tuple[Array, Array, Array]:
        """Return the stakes so far, and the centre and stake at each of the history's entries."""
        history, so_far = self.history, stakes.cumsum(axis=1)
        third = over_kinds(self.squares, self.deviations)
        least, mean, variance, third = map(
            history.at_entries, (self.least, self.mean, self.item_variance, third)
        )
        # The lower of two values that would have these three moments.
        skew = third / np.maximum(2 * variance, TINY)
        low = mean + skew - np.sqrt(variance + skew**2)
        own = _since(so_far, history.entry_last_draw)
        per_item = own * history.entry_per_item
        centres = best_centre(low, mean, variance, per_item)
        return so_far, np.minimum(centres, least + 1 / np.maximum(per_item, TINY)), own


def _since(so_far: Array, draws: Array) -> Array:
    """Return what stakes (bettors, waves, quantities) have gained since some last `draws`."""
    from_zero = np.concatenate([0 * so_far[:, :1], so_far], axis=1).reshape(len(so_far), -1)
    return so_far[..., None] - from_zero.take(draws, axis=1)


def _residuals(history: History, shares: Array) -> Array:
    """Return ``above - ratio × below``, at the ratio that these `shares` of the rest would give."""
    above, below = history.above, history.below
    if below is None:
        return above
    cells = history.earlier + shares * history.before
    top, bottom = (np.einsum("kwqs,kqs->wq", cells, side[:, 0]) for side in (above, below))
    return (
        above - np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)[..., None] * below
    )


def _widest_range(history: History, above: Array, below: Array) -> Array:
    """Without a clue to the ratio, a stake that suits one end of its range could ruin the other."""
    extremes, unit = ratio_extremes(above, below)
    spans = [history.value_range(above - r[:, None] * below) for r in extremes.clip(-unit, unit)]
    return np.maximum(*spans)


def ratio_extremes(above: Array, below: Array) -> tuple[Array, Array]:
    """Return the least and the most that any mix of the kinds makes each ratio, and its unit."""
    others = 0, 1, 3
    tops, bottoms = (abs(values).max(axis=others) for values in (above, below))
    unit = np.divide(tops, bottoms, out=np.ones(len(tops)), where=tops * bottoms > 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        own = above / below
    return np.nan_to_num(
        [np.fmin.reduce(own, others), np.fmax.reduce(own, others)], posinf=np.inf, neginf=-np.inf
    ), unit
