"""The second model's ratio less the first's, for each slice and class.

References
----------
Agresti and Caffo (2000), Simple and effective confidence intervals for proportions and differences
of proportions result from adding two successes and two failures. American Statistician 54, 280-288.
"""

from dataclasses import replace

import numpy as np

from .._data.breakdown import Case
from .._data.claim import Claim
from .._data.class_metrics import Metric
from .._data.confusion import Confusion
from .._numerics.arrays import Array, divide
from .class_ratios import estimate_ratio, estimated_sides, model_sides, nearest_ratio, tally_ratios
from .estimates import Estimates, estimate_tally
from .item_values import over_cases
from .point import point_estimates


def estimate_differences(confusion: Confusion, metric: Metric, claim: Claim) -> Estimates:
    """Estimate the difference for each of the confusion's quantities."""
    (first, first_bottom), (second, bottom) = sides = model_sides(confusion, metric)
    if (first_bottom == bottom).all():
        result = estimate_ratio(confusion, np.array([second - first, bottom]), claim)
    elif confusion.audit.sample.n_waves:
        result = _over_waves(confusion, sides, replace(claim, threshold=None))
    else:
        result = _in_one_look(confusion, sides, claim)
    audit = confusion.audit
    if not audit.predictions_known:
        return result
    disagreeing = confusion.count_disagreeing()
    # Where the models never differ, neither do their ratios, even if those are 0/0.
    same = (disagreeing.sum(axis=1) == 0) & audit.lists_predictions
    unfounded = 2 * disagreeing @ audit.has_no_label > disagreeing.sum(axis=1)
    return replace(
        result,
        estimate=np.select([same, unfounded], [0.0, np.nan], result.estimate),
        bounds=np.where(same[:, None], 0.0, result.bounds),
        std_error=np.select([same, unfounded], [0.0, np.nan], result.std_error),
        guaranteed=same | result.guaranteed,
    )


def inside(ratios: Array, n_labelled: Array) -> Array:
    """Add a success and a failure to each ratio, as Agresti and Caffo do.

    At a ratio of 1, an unseen true positive of one model alone would seem to change nothing.
    """
    return (n_labelled * ratios + 1) / (n_labelled + 2)


def _in_one_look(confusion: Confusion, sides: Array, claim: Claim) -> Estimates:
    """Bound the nearest ratio. Where a model's ratio has no label, subtract their own bounds."""
    audit, (top, bottom, n_labelled) = confusion.audit, estimated_sides(confusion, sides)
    ratios, undefined = divide(top, bottom), (bottom == 0).any(axis=0)
    near = inside(ratios, n_labelled)
    below = sides[:, 1]
    if audit.counted and not audit.sample.unseen and (below == below[:, :1]).all():
        # The predictions decide the denominators, so the difference is a plain sum.
        sizes = confusion.count_parts(audit.sample.frame)[0].sum(axis=-2)
        bottom = below[:, 0] @ sizes.reshape(-1, below.shape[-1]).T
    nearest = nearest_ratio(confusion, sides, near, bottom)[None]

    def estimate(case: Case | None) -> Estimates:
        (tallies,) = tally_ratios(confusion, nearest, case)
        return Estimates.join(estimate_tally(tally, claim) for tally in tallies)

    paired = over_cases(estimate, audit.sample, nearest[0, 0])
    gap = np.where(np.isnan(paired.estimate), np.nan, ratios[1] - ratios[0])
    bounds = np.clip(paired.bounds + (near[1] - near[0])[:, None], -1, 1)
    if undefined.any():
        a = estimate_ratio(confusion, sides[0], claim.mirrored)
        b = estimate_ratio(confusion, sides[1], claim)
        bounds = np.where(undefined[:, None], b.bounds - a.bounds[:, ::-1], bounds)
        gap = np.where(undefined, b.estimate - a.estimate, gap)
    settled = bounds[:, 0] == bounds[:, 1]
    gap = np.where(settled, bounds[:, 0], gap)
    n_labelled = paired.n_labelled
    if audit.sample.unit_fraction is not None:  # Such a tally counts clusters, not items.
        counts = confusion.count_outcomes(audit.sample.inspected)
        n_labelled = np.einsum("wosqhp,op->sq", counts, below.any(axis=0)).ravel()
    return Estimates(gap, bounds, paired.std_error + 0 * gap, n_labelled, settled)


def _over_waves(confusion: Confusion, sides: Array, claim: Claim) -> Estimates:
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

    top, bottom, _ = estimated_sides(confusion, sides)
    nearest = nearest_ratio(confusion, sides, divide(top, bottom), bottom)
    _, std_error, n_labelled = point_estimates(tally_ratios(confusion, nearest[None])[0][0])
    gap = b.estimate - a.estimate
    return Estimates(gap, bounds, std_error + 0 * gap, n_labelled, b.guaranteed)
