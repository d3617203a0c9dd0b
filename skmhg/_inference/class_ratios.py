"""One ratio per slice and class: of one classifier, or the second's less the first's."""

from dataclasses import replace

import numpy as np

from .._data.breakdown import Breakdown, Case, Ratio
from .._data.claim import Claim
from .._data.class_metrics import Metric
from .._data.confusion import Confusion
from .._data.item_values import ItemValues
from .._numerics.arrays import Array
from .bounds import certain_bounds
from .estimates import Estimates, estimate_tally
from .item_values import estimate_values, over_cases, within
from .linear import linearise
from .point import unfounded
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
        return estimate_ratio(confusion, np.array([second - first, bottom]), claim)

    if confusion.audit.sample.n_waves:
        claim = replace(claim, alpha=claim.alpha / 2, threshold=None)
    a = estimate_ratio(confusion, sides[0], replace(claim, lower=claim.upper, upper=claim.lower))
    b = estimate_ratio(confusion, sides[1], claim)
    gap = b.estimate - a.estimate
    return replace(
        b,
        estimate=gap,
        bounds=b.bounds - a.bounds[:, ::-1],
        std_error=np.hypot(a.std_error, b.std_error),
    )


def linear_ratios(confusion: Confusion, metric: Metric, estimates: Array) -> ItemValues:
    """Return what each item adds to one model's ratios, near their `estimates`."""
    (sides,) = model_sides(confusion, metric)
    return linearise(confusion.audit.sample, confusion.item_values(sides), estimates)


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
