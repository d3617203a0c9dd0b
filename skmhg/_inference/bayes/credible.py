"""Equal-tailed credible intervals, and what they allow for beyond a beta distribution."""

from functools import partial

import numpy as np
from scipy.special import expit, ndtri, rel_entr

from ..._data.claim import Claim
from ..._numerics.arrays import TINY, Array, on_distinct
from ..._numerics.beta_binomial import beta_binomial_quantile, beta_quantile
from .dispersion import expected_ratio
from .shares import Shares
from .tuning import OUTLIER_DEVIANCE

# The range of a beta distribution's precision, within which its quantiles can be computed.
_PRECISIONS = 1e-12, 1e22


def equal_tails(a: Array, b: Array, size: Array | None, claim: Claim, exact: bool = True) -> Array:
    """Bound beta-binomial cells (tables, groups, categories), or beta ones without a `size`."""
    level = claim.tail_level(a[0].size)
    top = np.broadcast_to(1.0 if size is None else size, a.shape)
    uncertain = (a > TINY**0.5) & (b > TINY**0.5) & (top > 0)

    def lower_end(a: Array, b: Array) -> Array:
        result = np.where(a > b, top, 0.0)
        if size is None:
            result[uncertain] = on_distinct(beta_quantile, level, a[uncertain], b[uncertain])
        else:
            quantile = partial(beta_binomial_quantile, exact=exact)
            result[uncertain] = on_distinct(
                quantile, level, top[uncertain], a[uncertain], b[uncertain]
            )
        return result

    lower = lower_end(a, b) if claim.lower else np.zeros(a.shape)
    upper = top - lower_end(b, a) if claim.upper else top
    return np.stack([np.minimum(lower, upper), upper], axis=-1)


def least_range(posterior: Shares, unsampled: Array | None, level: float) -> tuple[Array, Array]:
    """Return the shares that an interval with tails of `level` must include: (12).

    The shares are those among the `unsampled` items of each group, if these are finitely many.
    A beta distribution with the posterior's two moments misses two things of a learned prior.

    The cell may be an outlier, which owes nothing to the prior. If that has probability ``w``,
    the interval from its own count may leave out ``level / w`` at most.

    The centre may be too small for a category that was seldom or never seen, since its variance
    is judged at its own value. Wilson's interval for the centre does not share that fault.
    """
    counts, prior, mean = posterior.counts, posterior.prior, posterior.mean
    sampled = posterior.sampled[..., None]
    size, concentration = np.maximum(sampled, 1), prior.concentration[..., None]
    shares, centre, rest = counts / size, prior.centre, np.maximum(1 - prior.centre, 0)
    deviance = 2 * size * (rel_entr(shares, centre) + rel_entr(1 - shares, rest))
    outlier = expit(deviance / expected_ratio(size, concentration) - OUTLIER_DEVIANCE)
    # A prior that is worth next to nothing cannot vouch for any cell.
    outlier = np.maximum(outlier, 1 / (concentration + 1))
    matters = (outlier > 2 * level) & (sampled > 0)
    noise = 1 / size if unsampled is None else 1 / size + 1 / np.maximum(unsampled, 1)[..., None]
    own = _wilson(shares, noise, level / outlier)

    weight = posterior.weight_on_centre[..., None]
    of_centre = _wilson(centre, np.asarray(prior.centre_variance)[..., None], level)
    is_open = (centre > 0) & (rest > 0)
    ends = []
    for outermost, own_end, centre_end in zip(
        (np.minimum, np.maximum), own, of_centre, strict=True
    ):
        end = mean + weight * (centre_end - centre)
        end = np.where(matters, outermost(end, own_end), end)
        ends.append(np.where(is_open, end.clip(0, 1), mean))
    return ends[0], ends[1]


def _wilson(shares: Array, inverse_size: Array, level: Array | float) -> tuple[Array, Array]:
    """Return Wilson's (1927) interval with tails of `level`, which is a point from one half on."""
    noise = inverse_size * ndtri(np.minimum(level, 0.5)) ** 2
    middle = (shares + noise / 2) / (1 + noise)
    half = np.sqrt(noise * abs(shares * (1 - shares)) + noise**2 / 4) / (1 + noise)
    return middle - half, middle + half


def beta_parameters(mean: Array, dispersion: Array) -> tuple[Array, Array]:
    """Return those of the beta whose variance is `dispersion` times the largest possible."""
    precision = np.clip(1 / np.maximum(dispersion, TINY) - 1, *_PRECISIONS)
    return precision * mean, precision * (1 - mean)
