"""The posterior of the group sizes when the group counts may overlap the sample.

With ``o_i`` items of group ``i`` in both samples, the weight of ``o`` is a product of one
factor per group and a log-concave function of the total overlap. Tilting the factors by that
function's slope at the bulk leaves numbers of one magnitude, which the FFT can convolve.
"""

import numpy as np
from numpy.random import Generator
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import expit, gammaln, logsumexp, xlogy

from ..._data.errors import refuse
from ..._data.tables import Tables
from ..._numerics.arrays import TINY, Array, largest, total
from ..._numerics.special import log_binomial, log_rising_excess

MAX_OVERLAP_TERMS = 2 * 10**7


def check_overlap(tables: Tables) -> int:
    """Return the most terms that one table's overlap takes, and refuse too many."""
    terms = tables.layout.n_groups * largest(np.minimum(total(tables.cells), tables.group_only))
    refuse(
        terms > MAX_OVERLAP_TERMS,
        lambda t: (
            "With independent=True and a fixed prior, groups × their largest possible overlap is "
            f"limited to {MAX_OVERLAP_TERMS:,}; {tables.name(t)} has {terms[t]:,.0f}."
        ),
    )
    return int(terms.max())


def _running_sum(steps: Array) -> Array:
    return np.concatenate([np.zeros((*steps.shape[:-1], 1)), steps.cumsum(axis=-1)], axis=-1)


class Overlap:
    """The distribution of the overlaps, for group totals of shape (tables, groups).

    `strengths` is the Dirichlet posterior of the group shares given the sample alone.
    """

    def __init__(self, sampled: Array, group_counts: Array, strengths: Array, size: Array) -> None:
        self.group_counts, self.strengths, self.size = group_counts, strengths, size
        self.unsampled = (size - total(sampled))[:, None]
        self.strength = total(strengths)[:, None]
        most = np.minimum(sampled, group_counts)
        counted = total(group_counts)[:, None]

        self.overlaps = np.arange(most.max() + 1)
        o, x, y = self.overlaps[:-1], sampled[..., None], group_counts[..., None]
        ratios = (x - o) * (y - o) / np.maximum((o + 1) * (strengths[..., None] + y - o - 1), 1e-9)
        log_factors = _running_sum(np.log(np.where(o < most[..., None], ratios, 1)))
        log_factors[self.overlaps > most[..., None]] = -np.inf

        # `fresh` is the number of group counts that are not in the sample.
        totals = np.arange(total(most).max() + 1)
        possible = (totals <= total(most)[:, None]) & (counted - totals <= self.unsampled)
        self.fresh = np.clip(counted - totals, 0, self.unsampled)
        ratios = (self.strength + self.fresh - 1) / (self.unsampled - self.fresh + 1)
        steps = np.where(possible[:, :-1] & possible[:, 1:], ratios[:, :-1], 1)
        log_link = np.where(possible, _running_sum(np.log(steps)), -np.inf)

        low, high = np.full_like(counted, -200.0), np.full_like(counted, 200.0)
        for _ in range(24):
            tilt = (low + high) / 2
            tilted = log_factors + tilt[..., None] * self.overlaps
            factors = np.exp(tilted - tilted.max(axis=-1, keepdims=True))
            bulk = total(factors @ self.overlaps / total(factors))[:, None]
            fresh = (self.unsampled + 1) * expit(tilt) - (self.strength - 1) * expit(-tilt)
            too_steep = bulk > counted - fresh
            low, high = np.where(too_steep, low, tilt), np.where(too_steep, tilt, high)
        self.factors = factors / total(factors)[..., None]
        log_link -= tilt * totals
        self.link = np.exp(log_link - log_link.max(axis=-1, keepdims=True))
        self._log_scale = total(logsumexp(tilted, axis=-1)) + log_link.max(axis=-1)

    def _joint_moments(self) -> tuple[Array, Array, Array]:
        """Return the likely totals, each group's rough mean, and its moments 0 to 2 about that.

        The totals are given as numbers of fresh items, and the moments are split by them.
        """
        centre = (self.factors @ self.overlaps)[..., None]
        powers = np.array([self.factors * (self.overlaps - centre) ** p for p in range(3)])
        # The total is concentrated, so a short circular transform wraps nothing that matters.
        n_totals = self.link.shape[-1]
        length = min(n_totals, int(24 * total(total(powers[2])).max() ** 0.5) + 50)
        start = np.clip(centre.sum(axis=1).astype(np.intp) - length // 2, 0, n_totals - length)
        totals = start + np.arange(length)
        length = next_fast_len(length, real=True)
        padded = np.pad(powers, [(0, 0)] * 3 + [(0, -len(self.overlaps) % length)])
        spectra = rfft(padded.reshape(*powers.shape[:3], -1, length).sum(axis=3))

        others = np.ones_like(spectra[0])
        others[:, 1:] = spectra[0, :, :-1].cumprod(axis=1)
        others[:, :-1] *= spectra[0, :, :0:-1].cumprod(axis=1)[:, ::-1]
        moments = np.take_along_axis(
            irfft(spectra * others, length), totals[None, :, None] % length, 3
        )
        link, fresh = (np.take_along_axis(a, totals, axis=1) for a in (self.link, self.fresh))
        return fresh, centre, moments * link[:, None]

    def unsampled_moments(self) -> tuple[Array, Array]:
        """Return the mean and variance of the number of unsampled items in each group."""
        fresh, centre, moments = self._joint_moments()
        mass, first, second = moments / total(moments[0])[..., None]
        unseen = (self.unsampled - fresh)[:, None]
        strength = (self.strength + fresh)[:, None]
        new = self.group_counts[..., None] - centre
        share = (self.strengths[..., None] + new) / strength
        level, slope = new + unseen * share, 1 + unseen / strength
        mean = total(level * mass - slope * first)
        level -= mean[..., None]
        between = level**2 * mass - 2 * level * slope * first + slope**2 * second
        mixed = share * (1 - share) * mass - (1 - 2 * share) * first / strength
        within = (mixed - second / strength**2) * unseen * (strength + unseen) / (strength + 1)
        return np.maximum(mean, 0), np.maximum(total(between + within), 0)

    def log_probability(self) -> Array:
        """Return the log probability of the group counts, given the sample."""
        y, fewest = self.group_counts, self.fresh[:, 0]
        strengths, strength = np.maximum(self.strengths, TINY), self.strength[:, 0]
        factors = log_rising_excess(strengths, y) + xlogy(y, strengths) - gammaln(y + 1)
        link = log_binomial(self.unsampled[:, 0], fewest) + gammaln(fewest + 1)
        link -= log_rising_excess(strength, fewest) + fewest * np.log(strength)
        mass = np.log(total(self._joint_moments()[2][0, :, 0]))
        return total(factors) + link + self._log_scale + mass - log_binomial(self.size, total(y))

    def draw(self, rng: Generator, n_draws: int) -> Array:
        """Draw overlaps of shape (draws, tables, groups), by rejection from the factors."""
        n_tables, m, _ = self.factors.shape
        cumulative = self.factors.cumsum(axis=-1)
        result = np.empty((n_draws * n_tables, m))
        pending = np.arange(len(result))
        while len(pending):
            table = pending % n_tables
            uniform = rng.random((len(pending), m, 1)) * cumulative[table, :, -1:]
            result[pending] = proposal = (cumulative[table] <= uniform).sum(axis=-1)
            pending = pending[rng.random(len(pending)) >= self.link[table, proposal.sum(axis=-1)]]
        return result.reshape(n_draws, n_tables, m)
