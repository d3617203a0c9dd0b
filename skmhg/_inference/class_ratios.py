"""One ratio per slice and class, such as each class's recall."""

from dataclasses import replace

import numpy as np

from .._data.breakdown import Breakdown, Case, Ratio
from .._data.claim import Claim
from .._data.class_metrics import Metric
from .._data.confusion import Confusion
from .._data.item_values import ItemValues
from .._data.sample import Sample
from .._data.tally import Tally
from .._numerics.arrays import Array, divide, normalize
from .bounds import certain_bounds
from .estimates import Estimates, estimate_tally
from .item_values import estimate_values, over_cases, tally_values, within
from .point import estimated_total, unfounded
from .post_strata import tally_parts

# Up to this many counts, a tally's time is mostly that of the calls.
_SMALL = 1 << 12


def model_sides(confusion: Confusion, metric: Metric) -> Array:
    """Return what an item adds above and below the line, as (models, 2, outcomes, parts)."""
    return np.stack([confusion.worth(metric.numerator), confusion.worth(metric.denominator)], 1)


def estimate_ratios(confusion: Confusion, metric: Metric, claim: Claim) -> Estimates:
    """Estimate one model's metric for each of the confusion's quantities."""
    offset = None if metric.offset is None else confusion.worth(metric.offset)[0]
    return estimate_ratio(confusion, model_sides(confusion, metric)[0], claim, offset)


def estimate_together(
    confusion: Confusion, metrics: list[Metric], claim: Claim
) -> dict[Metric, Estimates]:
    """Estimate those of one model's `metrics` that are quicker to bound in one tally, if any."""
    metrics = [metric for metric in metrics if metric.offset is None]
    sample = confusion.audit.sample
    if (
        len(metrics) < 2
        or sample.unit_fraction is not None
        or confusion.breakdown.counts.size > _SMALL
    ):
        return {}
    n_rows = len(confusion.breakdown.sizes)
    sides = np.stack([model_sides(confusion, metric)[0] for metric in metrics], axis=2)
    ratio = confusion.as_ratio(sides.repeat(n_rows, axis=2))
    result = _estimate_parts(sample, confusion.breakdown.repeated(len(metrics)), ratio, claim)
    return {metric: result[i * n_rows : (i + 1) * n_rows] for i, metric in enumerate(metrics)}


def linear_ratios(confusion: Confusion, metric: Metric) -> ItemValues:
    """Return what each item adds to the ratios or their differences, near their estimates."""
    sides = model_sides(confusion, metric)
    top, bottom, _ = estimated_sides(confusion, sides)
    return confusion.item_values(nearest_ratio(confusion, sides, divide(top, bottom), bottom)[:1])


def tally_ratios(
    confusion: Confusion, ratios: Array, case: Case | None = None
) -> list[list[Tally]]:
    """Tally each of the `ratios` (2, outcomes, [rows,] parts) in the same strata, in batches."""
    sample = confusion.audit.sample
    if sample.unit_fraction is not None:
        return [list(tally_values(sample, confusion.item_values(each), case)) for each in ratios]
    laid_out = [confusion.as_ratio(each) for each in ratios]
    return [[t] for t in tally_parts(confusion.breakdown.in_case(case, laid_out[0]), laid_out)]


def estimated_sides(confusion: Confusion, sides: Array) -> Array:
    """Return the totals above and below the line, and the labels' own below, by model and row."""

    def totals(tally: Tally) -> list[Array]:
        assert tally.denominator is not None
        top, bottom = (estimated_total(tally, v) for v in (tally.numerator, tally.denominator))
        return [top, bottom, tally.observed(tally.denominator > 0)]

    tallies = tally_ratios(confusion, sides)
    return np.stack([np.hstack([totals(tally) for tally in own]) for own in tallies], axis=1)


def nearest_ratio(confusion: Confusion, sides: Array, ratios: Array, bottom: Array) -> Array:
    """Return the influence and the growth (see `smooth`) near each model's `ratios`."""
    above, below = divide(sides.swapaxes(0, 1)[..., None, :], bottom[:, None, :, None])
    influence = np.tensordot(confusion.audit.signs, above - ratios[:, None, :, None] * below, 1)
    # The ratio with the smaller denominator is the less certain, and takes more of any change.
    shares = normalize(divide(1, bottom.T)).T[:, None, :, None]
    return np.array([influence, (shares * below).sum(axis=0)])


def estimate_ratio(
    confusion: Confusion, sides: Array, claim: Claim, offset: Array | None = None
) -> Estimates:
    """Estimate the ratio whose values are `sides` (2, outcomes, parts); see `Metric.offset`."""
    sample = confusion.audit.sample
    if sample.unit_fraction is not None:
        return estimate_values(sample, confusion.item_values(sides), claim)
    laid_out = None if offset is None else confusion.as_ratio(np.array([offset] * 2))[0]
    return _estimate_parts(sample, confusion.breakdown, confusion.as_ratio(sides), claim, laid_out)


def _estimate_parts(
    sample: Sample, breakdown: Breakdown, ratio: Ratio, claim: Claim, offset: Array | None = None
) -> Estimates:
    estimated = ratio
    if offset is not None and breakdown.counted and not breakdown.unseen:
        estimated = _with_offset(breakdown, ratio, offset)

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

    return over_cases(estimate, sample, ratio[0])


def _with_offset(breakdown: Breakdown, ratio: Ratio, offset: Array) -> Ratio:
    """Swap the offset for its known share of the denominator, which has the same total.

    That is the difference estimator (Särndal, Swensson and Wretman 1992, section 6.3).
    """
    numerator, denominator = ratio
    assert denominator is not None
    top, bottom = (breakdown.sizes.sum(axis=1) @ side[0, 0, 0] for side in (offset, denominator))
    share = (top / np.maximum(bottom, 1))[:, None, None]
    return numerator - offset + share * denominator, denominator
