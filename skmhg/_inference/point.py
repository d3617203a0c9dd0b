"""The stratified estimates of sums and ratios, and their standard errors."""

import numpy as np

from .._data.tally import Tally
from .._numerics.arrays import Array, total
from .approximate import between_strata, stratum_moments


def point_estimates(tally: Tally) -> tuple[Array, Array, Array]:
    """Return the stratified estimates, their standard errors and the labels that they rest on.

    An estimate is NaN if most of the items that it is about lie in strata without a label. A
    ratio that is certain to be 0/0 counts as 0, as in scikit-learn.
    """
    uncertain = tally.spread(tally.numerator) > 0
    guessed = (tally.sampled == 0) & uncertain
    if tally.denominator is None:
        estimate = estimated_total(tally, tally.numerator)
        at_stake = (tally.sampled + tally.expanded) * uncertain
        unfounded = 2 * total(at_stake * guessed) > total(at_stake)
        unfounded &= tally.most(tally.numerator) > tally.least(tally.numerator)
        std_error, n_labelled = standard_error(tally, tally.numerator), total(tally.sampled)
    else:
        top, bottom = (estimated_total(tally, v) for v in (tally.numerator, tally.denominator))
        estimate = np.divide(top, bottom, out=np.where(top > 0, np.inf, 0.0), where=bottom > 0)
        guessed |= (tally.sampled == 0) & (tally.spread(tally.denominator) > 0)
        unlabelled = total(tally.expanded * _stratum_means(tally, tally.denominator) * guessed)
        unobserved = (top == 0) & (bottom == 0) & (tally.most(tally.denominator) > 0)
        unfounded = (2 * unlabelled > bottom) | (unobserved & ~_numerator_sampled(tally))
        std_error = standard_error(tally, linearised(tally, estimate, bottom))
        std_error[np.isinf(estimate)] = np.nan
        n_labelled = tally.observed((tally.denominator > 0) | (tally.numerator != 0))
    return np.where(unfounded, np.nan, estimate), np.where(unfounded, np.nan, std_error), n_labelled


def _numerator_sampled(tally: Tally) -> Array:
    """Say whether some label speaks of the numerator alone, as a false positive does for recall."""
    assert tally.denominator is not None
    in_numerator = tally.highest(tally.numerator != 0)
    below_only = tally.highest((tally.denominator > 0) & (tally.numerator == 0))
    return total((in_numerator > below_only) * tally.sampled) > 0


def estimated_total(tally: Tally, values: Array) -> Array:
    """Return the sample's own total, and each stratum's mean for its other items."""
    return tally.observed(values) + total(tally.expanded * _stratum_means(tally, values))


def linearised(tally: Tally, ratio: Array, bottom: Array) -> Array:
    """Return what one item adds to a ratio near its estimate, where the denominator is `bottom`."""
    assert tally.denominator is not None
    usable = np.isfinite(ratio) & (bottom > 0)
    residual = tally.numerator - np.where(usable, ratio, 0)[:, None] * tally.denominator
    return residual / np.where(usable, bottom, np.inf)[:, None]


def standard_error(tally: Tally, values: Array) -> Array:
    """Return the usual standard error of a stratified total (Cochran 1977, theorem 5.5).

    A stratum without a label adds the largest variance that its mean can have.
    """
    spread = tally.spread(values)
    within = stratum_moments(tally, values, spread)
    variance = total(
        np.where(tally.sampled > 0, within.variance, (tally.expanded * spread) ** 2 / 4)
    )
    if tally.unseen.any():
        variance += between_strata(tally, _stratum_means(tally, values)).variance
    return np.sqrt(variance)


def _stratum_means(tally: Tally, values: Array) -> Array:
    counts = tally.counts
    if not tally.sampled.all():
        guess = tally.possible if tally.guess is None else tally.guess
        counts = np.where(tally.sampled > 0, counts, guess)
    weight = counts.sum(axis=0)
    return (counts * values).sum(axis=0) / np.where(weight > 0, weight, 1)
