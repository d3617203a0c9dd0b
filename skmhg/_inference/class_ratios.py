"""One ratio per slice and class: of one classifier, or the second's less the first's."""

from dataclasses import dataclass, replace

import numpy as np

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_metrics import Metric
from .._data.confusion import Confusion
from .._data.tally import Tally
from .._numerics.arrays import Array
from .approximate import upper_bound
from .bounds import certain_bounds, cut_to
from .estimates import Estimates, estimate_tally
from .point import estimated_total, linearised, standard_error
from .post_strata import Ratio, tally_parts


@dataclass(frozen=True)
class Linearisation:
    """What an average over the classes needs to know of each ratio.

    Attributes
    ----------
    slopes : ndarray of shape (quantities, models, 4)
        What one more TP, FP, FN or TN adds to it.
    stretch : ndarray of shape (quantities, 2)
        How many times further than its linear part its interval reaches, down and up; 1 or more.
    bias : ndarray of shape (quantities,)
        The estimate's bias, to second order.
    """

    slopes: Array
    stretch: Array
    bias: Array


def estimate_ratios(audit: Audit, confusion: Confusion, metric: Metric, claim: Claim) -> Estimates:
    """Estimate a metric for each of the confusion's quantities."""
    ratios = _model_ratios(confusion, metric)
    if len(ratios) == 1:
        return _one_ratio(audit, confusion, ratios[0], claim, metric)
    (first, first_bottom), (second, bottom) = ratios
    if (first_bottom == bottom).all():
        return _one_ratio(audit, confusion, (second - first, bottom), claim)
    return linearise_ratios(audit, confusion, metric, claim)[0]


def _model_ratios(confusion: Confusion, metric: Metric) -> list[Ratio]:
    sides = confusion.worth(metric.numerator), confusion.worth(metric.denominator)
    return list(zip(*sides, strict=True))


def _one_ratio(
    audit: Audit, confusion: Confusion, ratio: Ratio, claim: Claim, metric: Metric | None = None
) -> Estimates:
    numerator, denominator = ratio
    known = np.zeros(len(confusion.sizes))
    if metric and metric.offset and audit.population_counted and not audit.unseen:
        # A difference estimator (Särndal, Swensson and Wretman 1992, section 6.3).
        offset = confusion.worth(metric.offset)[0]
        top, bottom = (confusion.sizes.sum(axis=1) @ side[0] for side in (offset, denominator))
        numerator, known = numerator - offset, top / np.maximum(bottom, 1)
    (tally,) = tally_parts(audit, confusion, [(numerator, denominator)])
    result = estimate_tally(tally, claim)
    if len(tally.counts) == len(numerator) and numerator is ratio[0]:
        return result  # Nothing was pooled, so nothing more is known.
    (finest,) = tally_parts(audit, confusion, [ratio], pool=False)
    return _within(result, finest, claim, known)


def _within(result: Estimates, finest: Tally, claim: Claim, known: Array) -> Estimates:
    """Add the `known` part, and cut to what all that is known of the items leaves possible."""
    certain = certain_bounds(finest)
    bounds = cut_to(result.bounds + known[:, None], certain, claim)
    estimate = np.clip(result.estimate + known, *bounds.T)
    settled = certain[:, 0] == certain[:, 1]
    return Estimates(
        estimate,
        bounds,
        np.where(settled, 0 * estimate, result.std_error),
        result.n_labelled,
        result.guaranteed | settled,
    )


def linearise_ratios(
    audit: Audit, confusion: Confusion, metric: Metric, claim: Claim
) -> tuple[Estimates, Linearisation]:
    """Estimate one model's ratios, or the difference of two models', with their linear parts."""
    ratios = _model_ratios(confusion, metric)
    tallies = tally_parts(audit, confusion, ratios)
    finest = tally_parts(audit, confusion, ratios, pool=False)
    if audit.n_waves:
        claim = replace(claim, alpha=claim.alpha / len(ratios))  # Bonferroni, for a guarantee.
    signs = [1] if len(ratios) == 1 else [-1, 1]
    terms = [
        _signed_term(tally, fine, metric, claim, sign)
        for tally, fine, sign in zip(tallies, finest, signs, strict=True)
    ]
    if len(terms) == 1:
        return terms[0][:2]

    (first, first_linear, first_values), (second, second_linear, second_values) = terms
    estimate, values = first.estimate + second.estimate, first_values + second_values
    stretch = np.maximum(first_linear.stretch, second_linear.stretch)
    bounds = first.bounds + second.bounds
    guaranteed = bounds[:, 0] == bounds[:, 1]
    if audit.n_waves:
        guaranteed[:] = True
    else:
        bounds = narrowed(
            bounds, estimate, stretch * linear_reach(tallies[0], values, claim), claim
        )
    std_error = np.where(np.isnan(estimate), np.nan, standard_error(tallies[0], values))
    rests_on = np.logical_or(*(np.asarray(tally.denominator) for tally in tallies))
    linear = Linearisation(
        np.hstack([first_linear.slopes, second_linear.slopes]),
        stretch,
        first_linear.bias + second_linear.bias,
    )
    return Estimates(estimate, bounds, std_error, tallies[0].observed(rests_on), guaranteed), linear


def _signed_term(
    tally: Tally, finest: Tally, metric: Metric, claim: Claim, sign: int
) -> tuple[Estimates, Linearisation, Array]:
    """Return `sign` times one model's ratio, its linearisation, and that as the tally's values."""
    assert tally.denominator is not None
    assert finest.denominator is not None
    own_claim = claim if sign > 0 else replace(claim, lower=claim.upper, upper=claim.lower)
    own = _within(estimate_tally(tally, own_claim), finest, own_claim, np.zeros(len(tally)))
    # In an average, 0/0 counts as 0.
    absent = finest.most(finest.denominator) == 0
    bounds = np.where(absent[:, None] & (metric.scope == "macro"), 0, own.bounds)
    bottom = estimated_total(tally, tally.denominator)
    estimate = np.where((bottom > 0) | (bounds[:, 0] == bounds[:, 1]), sign * own.estimate, np.nan)
    bounds = sign * bounds[:, ::sign]

    values = sign * linearised(tally, own.estimate, bottom)
    per_item = np.divide(
        1, bottom, out=np.zeros(len(bottom)), where=(bottom > 0) & ~np.isnan(estimate)
    )
    residuals = metric.numerator - np.nan_to_num(own.estimate)[:, None] * metric.denominator
    slopes = sign * residuals * per_item[:, None]

    reach = linear_reach(tally, values, claim)
    stretch = np.divide(
        abs(bounds - estimate[:, None]), reach, out=np.ones(reach.shape), where=reach > 0
    )
    # A ratio's bias is minus its covariance with its relative denominator (Cochran 1977, 6.8).
    relative = tally.denominator * per_item[:, None]
    plus, minus = (standard_error(tally, values + s * relative) ** 2 for s in (1, -1))
    linear = Linearisation(slopes[:, None], np.fmax(stretch, 1), (minus - plus) / 4)
    return replace(own, estimate=estimate, bounds=bounds), linear, values


def linear_reach(tally: Tally, values: Array, claim: Claim) -> Array:
    """Return how far the bounds on a total lie below and above its estimate; 0 if unwanted."""
    reach = np.zeros((len(tally), 2))
    for end, signed, wanted in ((0, -values, claim.lower), (1, values, claim.upper)):
        if wanted:
            reach[:, end] = upper_bound(tally, signed, claim) - estimated_total(tally, signed)
    return np.maximum(reach, 0)


def narrowed(summed: Array, estimate: Array, reach: Array, claim: Claim) -> Array:
    """Narrow the `summed` bounds of several terms to their joint `reach` around the estimate."""
    joint = estimate[:, None] + reach * [-1, 1]
    return cut_to(np.where(np.isnan(joint), summed, joint), summed, claim)
