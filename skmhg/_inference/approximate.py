"""An approximate upper bound on a total, from a stratified sample.

The bound is a quantile of one distribution: the Bayesian bootstrap of the sampled units, joined by
one adverse unit of the highest possible value (Fay and Feuer 1997). That is the estimate, plus an
upward gamma variable, less a downward one. `cumulants` gives the sample's part of the two, this
module adds the adverse unit, and a saddlepoint approximation gives the quantile.

References
----------
Fay and Feuer (1997), Confidence intervals for directly standardized rates: a method based on the
gamma distribution. Statistics in Medicine 16, 791-801.
Lancaster (1961), Significance tests in discrete distributions. JASA 56, 223-234.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import exprel, ndtri

from .._data.claim import Claim
from .._data.tally import Tally
from .._numerics.arrays import TINY, Array, largest, total
from .._numerics.saddlepoint import gamma_difference_quantile
from .cumulants import Parts, between_strata, within_strata

# The three tuned constants, all of the adverse unit's weight. They were set on enumerated
# populations (the benchmark "corners", with its tuning seed), and on the widths for the scored and
# the judged populations. Two tails fade faster, since both seldom miss at their worst at once.
_FADING_TWO_SIDED = 8.0
_FADING_ONE_SIDED = 3.2
_LATTICE_POWER = 4


class _AdverseUnit(NamedTuple):
    """One more unit at the top of the stratum where it weighs most, as a gamma of shape 1.

    The strata together have the room to rise by `n_steps` of what it adds to the estimate.
    """

    deviation: Array
    scale: Array
    n_steps: Array

    @classmethod
    def find(cls, tally: Tally, gap: Array) -> "_AdverseUnit":
        others = tally.stands_for
        variance = others * (1 + others) * gap * gap
        at = np.arange(len(gap)), variance.argmax(axis=1)
        n_steps = (total(tally.expanded * gap) + TINY) / (others[at] * gap[at] + TINY)
        return cls(np.sqrt(variance[at]), (others[at] + 0.5) * gap[at], n_steps)


def upper_bound(tally: Tally, values: Array, claim: Claim) -> Array:
    """Bound each quantity's total of `values` from above, at one tail of the `claim`."""
    highest = tally.highest(values)
    spread = highest + tally.highest(-values)
    # A stratum without a sample is taken at its worst.
    mean = np.where(tally.sampled > 0, tally.means(values), highest)
    gap = highest - mean
    centre = tally.observed(values) + total(tally.unsampled * mean)
    one_item = largest(spread * (tally.expanded > 0) / (1 + tally.stands_for))

    parts = within_strata(tally, values - mean, gap, spread)
    seen = total(parts.variance * (tally.sampled > 1))  # A single unit shows no spread.
    if tally.unseen.any():
        # The unseen items' strata are a sample too, which gets an adverse unit of its own.
        sizes = np.column_stack([tally.sampled + tally.unsampled, np.ones(len(tally))])
        means = np.column_stack([mean, largest(highest)])
        unseen_mean, between = between_strata(sizes, means, tally.unseen)
        centre, parts = centre + tally.unseen * unseen_mean, parts.beside(between)
        one_item = one_item + (tally.unseen > 0) * np.ptp(highest, axis=1)
    parts, adverse = parts.summed(), _AdverseUnit.find(tally, np.maximum(gap, 0))

    level, excess, least_weight, fading = _tails(claim.alpha, claim.n_tails)
    # A total that moves in the adverse unit's own steps, as a count does, keeps the least weight.
    steps = parts.scale / (adverse.scale + TINY)
    least = least_weight * np.minimum(np.maximum(*steps), 1) ** _LATTICE_POWER
    # The rest fades as the variance seen outgrows the adverse unit's. The downward part has a short
    # tail, so it counts with the variance that it has under that unit's exponential tilt.
    smoothing, own = seen[0] + seen[1] * (1 + steps[1]) ** -2, adverse.deviation**2 + TINY
    weight = least + (1 - least) * own / (own + fading * smoothing / -np.log(level))
    # An exponential gives Poisson's bound for none in n, -log(level) / n. Shrunk, the adverse unit
    # alone gives exactly Clopper and Pearson's, 1 - level^(1/n).
    shrink = exprel(np.log(level) / adverse.n_steps) / excess
    margin = _quantile(parts, weight, shrink * adverse.deviation, shrink * adverse.scale, level)
    # The continuity correction: near a census, it matters that a total moves by whole items.
    if tally.continuous:
        # Varied values fill those steps in, so further from a census it fades with the weight.
        fraction = largest((spread > 0) * (tally.expanded > 0) / (1 + tally.stands_for))
        one_item = one_item * np.clip(2 * weight[0], fraction, 1)
    return centre + margin.min(axis=0) + one_item


@lru_cache
def _tails(alpha: float, n_tails: int) -> Array:
    """Return four columns: a tail's level, the saddlepoint's excess, least weight and fading.

    A one-sided bound has two rows, so that it is never looser than the two-sided one. The excess is
    the saddlepoint's quantile of an exponential over the true one, which is 1.005 at 5%.
    """
    # For a count, half a unit gives the mid-p bound (Lancaster 1961), and a whole one the exact.
    rows = [(alpha / 2, 0.5, _FADING_TWO_SIDED), (alpha, 1.0, _FADING_ONE_SIDED)]
    level, least_weight, fading = np.transpose(rows[: 3 - n_tails])
    exponential = np.array([np.ones(len(level)), np.zeros(len(level))])
    quantile = 1 + gamma_difference_quantile(exponential, exponential, -ndtri(level))
    return np.array([level, quantile / -np.log(level), least_weight, fading])[..., None]


def _quantile(parts: Parts, shape: Array, deviation: Array, scale: Array, level: Array) -> Array:
    """Return the upper `level` quantile of the `parts`, with `shape` adverse units added."""
    added = shape * deviation**2
    variance, scales = np.empty((2, 2, *shape.shape))
    variance[0], variance[1] = parts.variance[0] + added, parts.variance[1]
    scales[0] = (parts.variance[0] * parts.scale[0] + added * scale) / (variance[0] + TINY)
    scales[1] = parts.scale[1]
    return shape * deviation + gamma_difference_quantile(variance, scales, -ndtri(level))
