"""The bettors' capital after each wave, and the candidate at which it suffices."""

import numpy as np

from ..._numerics.arrays import Array, batches, sum_by, total
from .bets import Bets
from .factors import TINY, log_centre_free, log_penalty, stake_per_item
from .history import History

# Entries times bettors in one step; more would leave the processor's cache.
_VALUES_AT_ONCE = 1 << 16
_NEWTON_STEPS = 4


class Capital:
    """The capital that some bets have, for any values of the kinds: equation (3) of the manual."""

    def __init__(self, history: History, bets: Bets) -> None:
        self.history, self.bets = history, bets
        count = history.entries.counts
        drawn, left, free = map(history.at_entries, (history.drawn, history.left, bets.centre_free))
        stakes = bets.stakes * (count > 0)
        stakes[: bets.n_learners] *= ~free
        self.per_item = stake_per_item(stakes, drawn, left) * (left > 0)
        self.weights = stakes * (count * (drawn + left) / np.maximum(drawn, 1))
        self.free = free & (count > 0)

    def log(self, values: Array, quantities: Array) -> Array:
        """Return the log capital (bettors, waves, quantities) against a total of 0.

        The `values` are those of these `quantities`, which may repeat. Against another total, the
        result is less by that total times ``bets.total``.
        """
        history, bets = self.history, self.bets
        count, kind, stratum = (array[:, quantities] for array in history.entries)
        own = np.arange(len(quantities))[:, None]
        least = history.least_value(values, quantities)[0]
        floor = least[own, stratum]
        excess = values[kind, 0, own, stratum] - floor
        so_far = bets.total[..., quantities]
        gains = np.empty_like(so_far)
        for part in batches(len(quantities), self.weights[:, :, 0].size, _VALUES_AT_ONCE):
            centres, per_item, weights = (
                array.take(quantities[part], axis=2)
                for array in (bets.centres, self.per_item, self.weights)
            )
            penalties = log_penalty(excess[:, part], centres - floor[:, part], per_item)
            gains[..., part] = np.einsum("...e,...e", penalties, count[:, part])
            gains[..., part] += np.einsum("...e,...e", weights, excess[:, part])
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
        wave, own, entry = at = np.nonzero(self.free[:, quantities] & (excess > 0))
        if not len(wave):
            return np.zeros(shape)
        # Gather each stratum's entries, which are adjacent, after one for its least value.
        row = wave * n_quantities + own
        _, first, cell = np.unique(row + 1j * stratum[at], return_index=True, return_inverse=True)
        rank = np.arange(len(cell)) - first[cell] + 1
        counts, excesses = np.zeros((2, rank.max() + 1, 1, len(first)))
        counts[rank, 0, cell], excesses[rank, 0, cell] = count[at], excess[at]
        wave, own, entry = wave[first], own[first], entry[first]
        where = wave, quantities[own], stratum[wave, own, entry]
        counts[0] = self.history.drawn[where] - counts.sum(axis=0)
        stakes = self.bets.stakes[: shape[0], wave, quantities[own], entry]
        estimates = log_centre_free(counts, excesses, self.history.left[where], stakes)
        return sum_by(row[first], estimates.T, n_waves * n_quantities).T.reshape(shape)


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
