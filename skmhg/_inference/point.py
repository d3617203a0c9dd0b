"""The stratified estimates of sums and ratios, and their standard errors."""

import numpy as np

from .._data.tally import Tally, over_kinds
from .._numerics.arrays import Array, total
from .cumulants import between_strata, within_strata


def point_estimates(tally: Tally) -> tuple[Array, Array, Array]:
    """Return the stratified estimates, their standard errors and the labels that they rest on.

    An estimate is NaN if it is `unfounded`. A ratio that is certain to be 0/0 counts as 0, as in
    scikit-learn.
    """
    tally = tally.condensed
    estimate = top = estimated_total(tally, tally.numerator)
    if tally.denominator is None:
        std_error, n_labelled = standard_error(tally, tally.numerator), total(tally.sampled)
    else:
        bottom = estimated_total(tally, tally.denominator)
        infinite = np.where(top == 0, 0, np.copysign(np.inf, top))
        estimate = np.divide(top, bottom, out=infinite, where=bottom > 0)
        std_error = standard_error(tally, linearised(tally, estimate, bottom))
        std_error[np.isinf(estimate)] = np.nan
        n_labelled = tally.observed((tally.denominator > 0) | (tally.numerator != 0))
        if (unobserved := (top == 0) & (bottom == 0)).any():
            unobserved &= (tally.most(tally.denominator) > 0) & ~_numerator_sampled(tally)
            estimate[unobserved] = np.nan
    estimate = np.where(unfounded(tally), np.nan, estimate)
    return estimate, np.where(np.isnan(estimate), np.nan, std_error), n_labelled


def unfounded(tally: Tally) -> Array:
    """Mark the estimates that rest more on strata without a label than on the others.

    Those strata then hold most of the uncertain items of a sum (or of a ratio whose denominator is
    known), most of a ratio's estimated denominator, or most of the estimated numerator of a share.
    """
    if tally.sampled.all():
        return np.zeros(len(tally), dtype=bool)
    guessed = (tally.sampled == 0) & tally.uncertain
    at_stake = (tally.sampled + tally.expanded) * tally.uncertain
    as_sum = 2 * total(at_stake * guessed) > total(at_stake)
    as_sum &= tally.most(tally.numerator) > tally.least(tally.numerator)
    if tally.denominator is None:
        return as_sum

    def mostly_guessed(values: Array) -> Array:
        guess = total(tally.expanded * _stratum_means(tally, values) * guessed)
        return 2 * guess > estimated_total(tally, values)

    is_share = (tally.numerator >= 0).all(axis=(0, 2)) & (not tally.continuous)
    as_ratio = mostly_guessed(tally.denominator) | (is_share & mostly_guessed(tally.numerator))
    return as_ratio | (as_sum & (tally.known_denominator > 0))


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
    mean, highest = _stratum_means(tally, values), tally.highest(values)
    spread = highest + tally.highest(-values)
    within = within_strata(tally, values - mean, highest - mean, spread).variance.sum(axis=0)
    variance = total(np.where(tally.sampled > 0, within, (tally.expanded * spread) ** 2 / 4))
    if tally.unseen.any():
        _, between = between_strata(tally.sampled + tally.unsampled, mean, tally.unseen)
        variance += between.variance.sum(axis=(0, 2))
    return np.sqrt(variance)


def _stratum_means(tally: Tally, values: Array) -> Array:
    """Return each stratum's sample mean, or the guess's where it has no sample."""
    if tally.sampled.all():
        return tally.means(values)
    guess = tally.possible if tally.guess is None else tally.guess
    counts = np.where(tally.sampled > 0, tally.counts, guess)
    weight = counts.sum(axis=0)
    return over_kinds(counts, values) / np.where(weight > 0, weight, 1)
