"""One ratio per slice and class: of one classifier, or the second's less the first's."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._data.breakdown import Breakdown, Case, Ratio
from .._data.claim import Claim
from .._data.class_metrics import Metric
from .._data.confusion import Confusion
from .._data.item_values import ItemValues
from .._numerics.arrays import Array, divide, normalize
from .bounds import certain_bounds
from .estimates import Estimates, estimate_tally
from .item_values import estimate_values, over_cases, tally_values, within
from .point import estimated_total, point_estimates, unfounded
from .post_strata import tally_parts


def model_sides(confusion: Confusion, metric: Metric) -> Array:
    """Return what an item adds above and below the line, as (models, 2, outcomes, parts)."""
    return np.stack([confusion.worth(metric.numerator), confusion.worth(metric.denominator)], 1)


def estimate_ratios(confusion: Confusion, metric: Metric, claim: Claim) -> Estimates:
    """Estimate a metric for each of the confusion's quantities."""
    sides = model_sides(confusion, metric)
    if len(sides) == 1:
        offset = None if metric.offset is None else confusion.worth(metric.offset)[0]
        return estimate_ratio(confusion, sides[0], claim, offset)
    (first, first_bottom), (second, bottom) = sides
    if (first_bottom == bottom).all():
        result = estimate_ratio(confusion, np.array([second - first, bottom]), claim)
    elif confusion.audit.sample.n_waves:
        result = _difference_over_waves(confusion, sides, replace(claim, threshold=None))
    else:
        result = _difference(confusion, sides, claim)
    # Where the models never differ, neither do their ratios, even if those are 0/0.
    same = confusion.models_agree()
    return replace(
        result,
        estimate=np.where(same, 0.0, result.estimate),
        bounds=np.where(same[:, None], 0.0, result.bounds),
        std_error=np.where(same, 0.0, result.std_error),
        guaranteed=same | result.guaranteed,
    )


def linear_ratios(confusion: Confusion, metric: Metric) -> ItemValues:
    """Return what each item adds to the ratios or their differences, near their estimates."""
    influence = _nearest_ratio(confusion, model_sides(confusion, metric))[1][:1]
    return confusion.item_values(influence)


def _nearest_ratio(confusion: Confusion, sides: Array) -> tuple[Array, Array]:
    """Return the estimates, NaN for 0/0, and the items' influence and growth; see `smooth`."""
    sample = confusion.audit.sample
    if sample.unit_fraction is None:
        ratios = [confusion.as_ratio(each) for each in sides]
        tallies = [[tally] for tally in tally_parts(confusion.breakdown(), ratios)]
    else:
        tallies = [list(tally_values(sample, confusion.item_values(each))) for each in sides]
    top, bottom = (
        np.array(
            [np.hstack([estimated_total(t, getattr(t, side)) for t in own]) for own in tallies]
        )
        for side in ("numerator", "denominator")
    )
    above, below = divide(sides.swapaxes(0, 1)[..., None, :], bottom[:, None, :, None])
    signs = confusion.audit.signs[:, None, None, None]
    influence = signs * (above - divide(top, bottom)[:, None, :, None] * below)
    # The ratio with the smaller denominator is the less certain, and takes more of any change.
    shares = normalize(divide(1, bottom.T)).T[:, None, :, None]
    estimate = confusion.audit.signs @ (top / np.where(bottom > 0, bottom, np.nan))
    return estimate, np.array([influence.sum(axis=0), (shares * below).sum(axis=0)])


def _difference(confusion: Confusion, sides: Array, claim: Claim) -> Estimates:
    """Bound the nearest ratio; where a model's ratio has no label, subtract their own bounds."""
    estimate, nearest = _nearest_ratio(confusion, sides)
    paired = estimate_ratio(confusion, nearest, claim)
    bounds = np.clip(estimate[:, None] + paired.bounds, -1, 1)
    estimate = estimate + paired.estimate * 0
    if (undefined := np.isnan(bounds).any(axis=1)).any():
        mirrored = replace(claim, lower=claim.upper, upper=claim.lower)
        a, b = map(partial(estimate_ratio, confusion), sides, (mirrored, claim))
        bounds = np.where(undefined[:, None], b.bounds - a.bounds[:, ::-1], bounds)
        estimate = np.where(undefined, b.estimate - a.estimate, estimate)
    settled = bounds[:, 0] == bounds[:, 1]
    return Estimates(estimate, bounds, paired.std_error + 0 * estimate, paired.n_labelled, settled)


def _difference_over_waves(confusion: Confusion, sides: Array, claim: Claim) -> Estimates:
    """Bound ``b - a = (1 - a) (Nb - Na) / Db + a (Nb - Na - Db + Da) / Db``, and `b` less `a`.

    Only the items on which the models differ enter those numerators. The four ratios share the
    error rate.
    """
    claim = replace(claim, alpha=claim.alpha / 4)
    a = estimate_ratio(confusion, sides[0], replace(claim, lower=True, upper=True))
    b = estimate_ratio(confusion, sides[1], claim)
    top, bottom = sides[1] - sides[0]
    at_zero, at_one = (
        estimate_ratio(confusion, np.array([numerator, sides[1, 1]]), claim).bounds
        for numerator in (top, top - bottom)
    )
    with np.errstate(invalid="ignore"):  # Where Db may be 0, those ratios say nothing.
        first, last = (1 - a.bounds.T[..., None]) * at_zero + a.bounds.T[..., None] * at_one
    paired = np.column_stack([np.minimum(first, last)[:, 0], np.maximum(first, last)[:, 1]])
    apart = b.bounds - a.bounds[:, ::-1]
    usable = (b.n_labelled > 0)[:, None] & np.isfinite(paired)
    bounds = np.clip(np.where(usable, paired, apart), apart[:, :1], apart[:, 1:]) + 0.0
    nearest = confusion.as_ratio(_nearest_ratio(confusion, sides)[1])
    _, std_error, n_labelled = point_estimates(*tally_parts(confusion.breakdown(), [nearest]))
    estimate = b.estimate - a.estimate
    return Estimates(estimate, bounds, std_error + 0 * estimate, n_labelled, b.guaranteed)


def estimate_ratio(
    confusion: Confusion, sides: Array, claim: Claim, offset: Array | None = None
) -> Estimates:
    """Estimate the ratio whose values are `sides` (2, outcomes, parts); see `Metric.offset`."""
    sample = confusion.audit.sample
    if sample.unit_fraction is not None:
        return estimate_values(sample, confusion.item_values(sides), claim)
    breakdown, ratio = confusion.breakdown(), confusion.as_ratio(sides)
    estimated: Ratio = ratio
    if offset is not None and breakdown.counted and not breakdown.unseen:
        estimated = _with_offset(breakdown, ratio, confusion.as_ratio(np.array([offset] * 2))[0])

    def estimate(case: Case | None) -> Estimates:
        filled = breakdown.in_case(case, ratio)
        (tally,) = tally_parts(filled, [estimated])
        result = estimate_tally(tally, claim)
        if len(tally.counts) == len(filled.guess) and offset is None:
            return result  # Nothing was pooled, so nothing more is known.
        (finest,) = tally_parts(filled, [ratio], pool=False)
        if offset is not None:
            result = replace(result, estimate=np.where(unfounded(finest), np.nan, result.estimate))
        return within(result, certain_bounds(finest), claim)

    return over_cases(estimate, sample, sides[0])


def _with_offset(breakdown: Breakdown, ratio: Ratio, offset: Array) -> Ratio:
    """Swap the offset for its known share of the denominator, which has the same total.

    That is the difference estimator (Särndal, Swensson and Wretman 1992, section 6.3).
    """
    numerator, denominator = ratio
    assert denominator is not None
    top, bottom = (breakdown.sizes.sum(axis=1) @ side[0, 0, 0] for side in (offset, denominator))
    share = (top / np.maximum(bottom, 1))[:, None, None]
    return numerator - offset + share * denominator, denominator
