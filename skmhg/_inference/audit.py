"""A metric's estimates for every slice and class of an audit."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_metrics import REPORTED, AnyMetric, Association, Metric, RocArea
from .._data.confusion import ByClass, ByItem, Confusion
from .._numerics.arrays import batches
from .association import expand
from .class_averages import ClassAverage
from .class_differences import estimate_differences
from .class_ratios import estimate_ratios, estimate_together, linear_ratios
from .estimates import Estimates
from .linear import estimate_gaps
from .post_strata import post_stratified
from .roc import expand_area
from .smooth import SmoothFunction

_STRATA_AT_ONCE = 1 << 19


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


def estimate_metrics(
    audit: Audit, metrics: Sequence[AnyMetric], claim: Claim, reference: int | None = None
) -> list[Estimates]:
    """Return each metric's estimates by slice and, within each, by class if it has one per class.

    With a `reference`, they are each other slice's less that one's.
    """
    per_class = [each for each in metrics if isinstance(each, Metric) and each.scope == "class"]
    found = dict(zip(per_class, _for_each_class(audit, per_class, claim, reference), strict=True))
    return [
        found[each] if each in found else _overall(audit, each, claim, reference)
        for each in metrics
    ]


def estimate_metric(audit: Audit, metric: AnyMetric, claim: Claim) -> Estimates:
    """Estimate one metric."""
    return estimate_metrics(audit, [metric], claim)[0]


def _overall(audit: Audit, metric: AnyMetric, claim: Claim, reference: int | None) -> Estimates:
    function: SmoothFunction
    if isinstance(metric, RocArea):
        function = expand_area(audit)
    elif isinstance(metric, Association):
        function = expand(post_stratified(audit), metric)
    elif metric.scope == "macro":
        each_class = partial(estimate_metric, audit, replace(metric, scope="class"))
        function = ClassAverage(post_stratified(audit), metric, each_class)
    else:
        return _ratios(ByItem(audit), metric, claim, reference)
    if reference is None:
        return function.estimates(claim)
    return estimate_gaps(
        function.sample, function.estimates, lambda _: function.influence, reference, claim
    )


def _ratios(confusion: Confusion, metric: Metric, claim: Claim, reference: int | None) -> Estimates:
    estimate = estimate_ratios if confusion.audit.n_models == 1 else estimate_differences
    own = partial(estimate, confusion, metric)
    if reference is None:
        return own(claim)
    sample = confusion.audit.sample
    return estimate_gaps(sample, own, lambda _: linear_ratios(confusion, metric), reference, claim)


def _for_each_class(
    audit: Audit, metrics: list[Metric], claim: Claim, reference: int | None
) -> Iterator[Estimates]:
    """Count a batch of classes at a time, for all metrics; the rows run by slice, then by class."""
    sample, n_classes = audit.sample, len(audit.classes)
    is_plain = audit.n_models == 1 and reference is None
    cost = sample.n_slices * len(sample.sizes) * (sample.n_waves or 1)
    if reference is not None or sample.unit_fraction is not None:
        cost = max(cost, (len(sample.drawn) + len(sample.frame)) // 2)
    parts: list[list[Estimates]] = []
    batch = np.empty(n_classes, dtype=np.intp)
    for some in batches(n_classes, cost, _STRATA_AT_ONCE):
        confusion, batch[some] = ByClass(audit, some), len(parts)
        found = estimate_together(confusion, metrics, claim) if is_plain else {}
        parts.append([found.get(m) or _ratios(confusion, m, claim, reference) for m in metrics])
    n_slices = sample.n_slices - (reference is not None)
    # The batches follow each other, and each runs by slice.
    position = np.argsort(np.argsort(np.tile(batch, n_slices), kind="stable"))
    for metric, own in zip(metrics, zip(*parts, strict=True), strict=True):
        result = own[0] if len(own) == 1 else Estimates.join(own)[position]
        yield _adding_up(result, audit) if metric.adds_up and is_plain else result


def _adding_up(result: Estimates, audit: Audit) -> Estimates:
    """Rescale the classes' estimates, which may each have strata of their own, to add up to 1."""
    estimates = result.estimate.reshape(audit.sample.n_slices, -1)
    sums = estimates.sum(axis=1, keepdims=True)
    return replace(result, estimate=(estimates / np.where(sums > 0, sums, 1)).ravel())
