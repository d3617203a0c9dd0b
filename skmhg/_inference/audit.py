"""A metric's estimates for every slice and class of an audit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_metrics import REPORTED, Association, Metric, RocArea
from .._data.confusion import ByClass, ByItem, Confusion
from .._numerics.arrays import batches
from .association import expand
from .class_averages import ClassAverage
from .class_ratios import estimate_ratios, linear_ratios
from .estimates import Estimates
from .linear import estimate_gaps
from .post_strata import post_stratified
from .roc import expand_area
from .smooth import SmoothFunction

_STRATA_AT_ONCE = 1 << 19
_SETS_AT_ONCE = 1 << 20


def check_metrics(audit: Audit, names: list[str]) -> None:
    """Refuse the metrics that this audit cannot give."""
    for name in names:
        metric = REPORTED[name]
        if audit.sample.n_waves and (not isinstance(metric, Metric) or metric.weighted):
            raise ValueError(
                f"{name} has no bounds that hold over waves. Decide when to stop by another, such "
                "as accuracy or f1_macro. If the number of labels did not depend on what they "
                "showed, state the design without waves."
            )
        if isinstance(metric, RocArea) and audit.scored is None:
            raise ValueError("roc_auc needs each item's score: call audit_classifier with y_score.")


def estimate_metric(
    audit: Audit, metric: Metric | Association | RocArea, claim: Claim, reference: int | None = None
) -> Estimates:
    """Return the estimates by slice and, within each, by class if the metric has one per class.

    With a `reference`, they are each other slice's less that one's.
    """
    if isinstance(metric, Metric) and metric.scope != "macro":
        return _estimate_ratio_metric(audit, metric, claim, reference)
    function: SmoothFunction
    if isinstance(metric, Metric):
        each_class = partial(_estimate_ratio_metric, audit, metric)
        function = ClassAverage(post_stratified(audit), metric, each_class)
    elif isinstance(metric, Association):
        function = expand(post_stratified(audit), metric)
    else:
        function = expand_area(audit)
    if reference is None:
        return function.estimates(claim)
    return estimate_gaps(
        function.sample, function.estimates, lambda _: function.influence, reference, claim
    )


def _estimate_ratio_metric(
    audit: Audit, metric: Metric, claim: Claim, reference: int | None = None
) -> Estimates:
    def estimate(confusion: Confusion) -> Estimates:
        own = partial(estimate_ratios, confusion, metric)
        if reference is None:
            return own(claim)
        return estimate_gaps(
            audit.sample, own, lambda _: linear_ratios(confusion, metric), reference, claim
        )

    if metric.scope == "item":
        return estimate(ByItem(audit))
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
