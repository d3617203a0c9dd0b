"""The bettors' capital after each wave, and the candidate at which it suffices."""

import numpy as np

from ..._numerics.arrays import TINY, Array, sum_by, total
from .bets import Bets
from .factors import log_centre_free, log_penalty
from .history import History

_NEWTON_STEPS = 4


class Capital:
    """The capital that some bets have, for any values of the kinds: equation (3) of the manual."""

    def __init__(self, history: History, bets: Bets) -> None:
        self.history, self.bets = history, bets
        count = history.entries.counts
        drawn, left, self.free = map(
            history.at_entries, (history.drawn, history.left, bets.centre_free)
        )
        stakes = bets.stakes * (count > 0)
        stakes[: bets.n_learners] *= ~self.free
        self.per_item = stakes * (history.entry_per_item * (left > 0))
        self.weights = stakes * (count * (drawn + left) / np.maximum(drawn, 1))
        # An item that is worth nothing at any ratio has one penalty, until its centre must follow.
        still = ..., slice(history.entries.n_moving, None)
        penalties = log_penalty(0, bets.centres[still], self.per_item[still])
        self.still_penalty = _over_entries(penalties, count[still])
        self.still_stake = self.per_item[still].max(axis=-1, initial=0)

    def log(self, values: Array, quantities: Array) -> Array:
        """Return the log capital (bettors, waves, quantities) against a total of 0.

        The `values` are ``above`` or ``above - ratio × below`` of these `quantities`, which may
        repeat. Against another total, the result is less by that total times ``bets.total``.
        """
        history, bets = self.history, self.bets
        count, kind, stratum = (array.take(quantities, axis=1) for array in history.entries[:3])
        own = np.arange(len(quantities))[:, None]
        least = history.least_value(values, quantities)[0]
        cell = own * least.shape[1] + stratum
        floor, excess = least.take(cell), (values - least).take(kind * least.size + cell)
        excess *= count > 0
        so_far = bets.total[..., quantities]

        def penalty(of_bets: tuple, of_values: tuple) -> Array:
            centres = bets.centres[of_bets] - floor[of_values]
            each = log_penalty(excess[of_values], centres, self.per_item[of_bets])
            return _over_entries(each, count[of_values])

        moving, still = slice(history.entries.n_moving), slice(history.entries.n_moving, None)
        gains = self.still_penalty[..., quantities]
        # A centre follows only where an item's stake times its excess passes 1.
        follows = self.still_stake[..., quantities] * excess[..., still].max(axis=-1, initial=0) > 1
        bettor, wave, point = at = np.nonzero(follows)
        gains[at] = penalty((bettor, wave, quantities[point], still), (wave, point, still))
        gains += penalty((..., quantities, moving), (..., moving))
        gains += _over_entries(self.weights.take(quantities, axis=2), excess)
        gains[: bets.n_learners] += self._centre_free(count, excess, stratum, quantities)
        seen = total(count * excess)
        least_total = total(history.sizes[quantities] * least) + seen.cumsum(axis=0)
        gains = (gains - so_far * seen).cumsum(axis=1) + so_far * least_total
        return bets.log_capital[:, None, quantities] + gains

    def _centre_free(self, count: Array, excess: Array, stratum: Array, quantities: Array) -> Array:
        """Add up the estimates without a centre, as (bettors, waves, quantities)."""
        n_waves, n_quantities, _ = count.shape
        shape = self.bets.n_learners, n_waves, n_quantities
        # A stratum whose items are all worth the least has the estimate 1.
        wave, own, entry = np.nonzero(self.free[:, quantities] & (excess > 0))
        if not len(wave):
            return np.zeros(shape)
        # Gather each stratum's entries after one for its least value.
        key = (wave * n_quantities + own) * self.history.drawn.shape[-1] + stratum[wave, own, entry]
        order = np.argsort(key, kind="stable")
        wave, own, entry = at = wave[order], own[order], entry[order]
        starts = np.diff(key[order], prepend=-1) > 0
        first, cell = np.flatnonzero(starts), starts.cumsum() - 1
        rank = np.arange(len(cell)) - first[cell] + 1
        counts, excesses = np.zeros((2, rank.max() + 1, 1, len(first)))
        counts[rank, 0, cell], excesses[rank, 0, cell] = count[at], excess[at]
        wave, own, entry = wave[first], own[first], entry[first]
        where = wave, quantities[own], stratum[wave, own, entry]
        counts[0] = self.history.drawn[where] - counts.sum(axis=0)
        stakes = self.bets.stakes[: shape[0], wave, quantities[own], entry]
        estimates = log_centre_free(counts, excesses, self.history.left[where], stakes)
        row = wave * n_quantities + own
        return sum_by(row, estimates.T, n_waves * n_quantities).T.reshape(shape)


def _over_entries(values: Array, weights: Array) -> Array:
    """Add up the products over the last axis. Over an empty one, einsum reads stray memory."""
    return np.einsum("...e,...e", values, weights) if values.size else values.sum(axis=-1)


def crossing(intercepts: Array, slopes: Array, level: float) -> Array:
    """Solve ``Σ exp(intercepts - slopes × x) = 1 / level`` over the first axis, from below."""
    intercepts, slopes = intercepts + np.log(level), np.maximum(slopes, TINY)
    x = (intercepts / slopes).max(axis=0)
    solvent = np.isfinite(x)
    intercepts, x = np.where(solvent, intercepts, 0), np.where(solvent, x, 0)
    for _ in range(_NEWTON_STEPS):  # The log of the sum is convex, so no step overshoots.
        terms = np.exp(np.minimum(intercepts - slopes * x, 0))
        capital = np.maximum(terms.sum(axis=0), 1)
        fall = np.maximum((terms * slopes).sum(axis=0), TINY)
        x = x + capital * np.log(capital) / fall
    return np.where(solvent, x, -np.inf)
