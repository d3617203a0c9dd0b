"""A metric's estimates for every slice and class of an audit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_metrics import Metric
from .._data.confusion import ByClass, ByItem, Confusion
from .._numerics.arrays import batches
from .class_averages import ClassAverage
from .class_ratios import estimate_ratios, linear_ratios
from .estimates import Estimates
from .linear import estimate_gaps

_STRATA_AT_ONCE = 1 << 19
_SETS_AT_ONCE = 1 << 20


def estimate_metric(
    audit: Audit, metric: Metric, claim: Claim, reference: int | None = None
) -> Estimates:
    """Return the estimates by slice and, within each, by class if the metric has one per class.

    With a `reference`, they are each other slice's less that one's.
    """

    def estimate(confusion: Confusion) -> Estimates:
        own = partial(estimate_ratios, confusion, metric)
        if reference is None:
            return own(claim)
        linear = partial(linear_ratios, confusion, metric)
        return estimate_gaps(audit.sample, own, linear, reference, claim)

    if metric.scope == "item":
        return estimate(ByItem(audit))
    if metric.scope == "macro":
        average = ClassAverage(audit, metric)

        def own(claim: Claim) -> Estimates:
            if not audit.sample.n_waves:
                return average.estimate(claim)
            each = replace(claim, alpha=claim.alpha / len(audit.classes), threshold=None)
            ratios = partial(estimate_ratios, metric=metric, claim=each)
            return average.estimate(claim, for_each_class(audit, ratios))

        if reference is None:
            return own(claim)
        return estimate_gaps(audit.sample, own, lambda _: average.influence, reference, claim)
    result = for_each_class(audit, estimate)
    if metric.adds_up and audit.n_models == 1 and reference is None:
        return _adding_up(result, audit)
    return result


def for_each_class(audit: Audit, estimate: Callable[[Confusion], Estimates]) -> Estimates:
    """Estimate a batch of classes at a time; the rows run by slice, then by class."""
    sample = audit.sample
    strata = sample.n_slices * len(sample.sizes) * (sample.n_waves or 1) / _STRATA_AT_ONCE
    sets = (len(sample.drawn) + len(sample.frame)) / _SETS_AT_ONCE
    parts, rows, start = [], [], 0
    for some in batches(len(audit.classes), max(strata, sets) * _SETS_AT_ONCE, _SETS_AT_ONCE):
        parts.append(estimate(ByClass(audit, some)))
        stop = start + len(parts[-1].estimate)
        rows.append(np.arange(start, stop).reshape(-1, some.stop - some.start))
        start = stop
    return Estimates.join(parts)[np.hstack(rows).ravel()]


def _adding_up(result: Estimates, audit: Audit) -> Estimates:
    """Rescale the classes' estimates, which may each have strata of their own, to add up to 1."""
    estimates = result.estimate.reshape(audit.sample.n_slices, -1)
    sums = estimates.sum(axis=1, keepdims=True)
    return replace(result, estimate=(estimates / np.where(sums > 0, sums, 1)).ravel())
