"""The plain average of a ratio over the classes, such as macro-F1.

The classes' errors largely average out, so the interval is that of the average's linear part (the
delta method), with each class's part stretched as far as its own interval asks for. It is never
wider than the average of the classes' intervals.
"""

import numpy as np

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_metrics import FN, FP, TN, TP, Metric
from .._data.tally import Tally
from .._numerics.arrays import Array
from .class_ratios import Linearisation, linear_reach, narrowed
from .estimates import Estimates
from .point import standard_error

# With few labels a class, the second-order formula finds about half of the bias. Tuned on macro
# recall, for CIFAR-100 and a generated population of 150 classes.
_BIAS_ALLOWANCE = 2


def average_classes(
    audit: Audit, at: int, metric: Metric, classes: Estimates, linear: Linearisation, claim: Claim
) -> Estimates:
    """Average the `classes` of the slice at position `at`."""
    certain, doubtful = _classes_in_average(audit, at, metric)
    # A class without an estimate is taken at its own bounds, and a doubtful one may be anything.
    known = certain & ~np.isnan(classes.estimate)
    anything = np.array([0 if audit.n_models == 1 else -1, 1])
    others = classes.bounds[certain & ~known].sum(axis=0) + doubtful.sum() * anything
    known_sum, bounds = classes.estimate[known].sum(), classes.bounds[known].sum(axis=0)[None]

    slopes = np.where(known[:, None, None], linear.slopes, 0)
    guaranteed = bool(audit.n_waves) or bounds[0, 0] == bounds[0, 1] + np.ptp(others)
    if not guaranteed:
        reach = np.zeros((1, 2))
        for end in range(2):
            tally = _tally_items(audit, at, slopes * linear.stretch[:, end, None, None])
            reach[:, end] = linear_reach(tally, tally.numerator, claim)[:, end]
        # Unlike the classes' errors, their biases do not average out.
        reach += _BIAS_ALLOWANCE * np.maximum(linear.bias[known].sum() * np.array([1, -1]), 0)
        bounds = narrowed(bounds, np.array([known_sum]), reach, claim)

    estimate = std_error = np.array([np.nan])
    if 2 * (n_known := known.sum()) > certain.sum():
        tally = _tally_items(audit, at, slopes / n_known)
        estimate, std_error = (
            np.array([known_sum / n_known]),
            standard_error(tally, tally.numerator),
        )
    n_labelled = audit.labelled.count[audit.labelled.slice == at].sum(keepdims=True)
    return Estimates(
        estimate,
        (bounds + others) / (certain | doubtful).sum(),
        std_error,
        n_labelled,
        np.array([guaranteed]),
    )


def _classes_in_average(audit: Audit, at: int, metric: Metric) -> tuple[Array, Array]:
    """Say which classes surely count in a slice's average, and which may, as in scikit-learn.

    Those are the declared classes or, failing that, the true and the predicted ones.
    """
    labelled = audit.labelled[np.flatnonzero(audit.labelled.slice == at)]
    items, complete = labelled, False
    if audit.population is not None and audit.population_counted:
        items = audit.population[np.flatnonzero(audit.population.slice == at)]
        complete = not audit.unseen and items.count.sum() == labelled.count.sum()
    certain = np.full(len(audit.classes), audit.declared and not metric.true_classes_only)
    certain[labelled.true] = True
    if not metric.true_classes_only:
        certain[items.predicted] = True
    return certain, ~certain & (not complete)


def _tally_items(audit: Audit, at: int, slopes: Array) -> Tally:
    """Tally the sum over all classes of the `slopes` (classes, models, 4), in the design's strata.

    The kinds are a stratum's lowest and highest values, its other slices, and the items sampled.
    """
    # Every item is a true negative of all classes but those that it names.
    everywhere, slopes = slopes[..., TN].sum(), slopes - slopes[..., TN:]
    labelled, n_strata = audit.labelled, len(audit.sizes)
    inside = labelled[np.flatnonzero(labelled.slice == at)]
    inside = inside[np.argsort(inside.stratum, kind="stable")]
    kind = 3 + np.arange(len(inside.count)) - np.searchsorted(inside.stratum, inside.stratum)

    counts, values = np.zeros((2, kind.max(initial=2) + 1, 1, n_strata))
    counts[kind, 0, inside.stratum] = inside.count
    values[kind, 0, inside.stratum] = everywhere + _worth(slopes, inside.predicted, inside.true)
    sampled = np.bincount(labelled.stratum, labelled.count, n_strata)
    counts[2, 0] = sampled - counts[:, 0].sum(axis=0)

    possible = counts > 0
    extremes, in_others = _extremes(audit, at, slopes)
    possible[:2, 0], possible[2, 0] = np.isfinite(extremes), in_others
    values[:2, 0] = np.where(possible[:2, 0], everywhere + extremes, 0)
    unsampled = (audit.sizes - sampled)[None]
    return Tally(
        counts, possible, values, None, unsampled, np.array([audit.unseen]), guess=0 * counts
    )


def _worth(slopes: Array, predicted: Array, true: Array) -> Array:
    """Return what items add for the classes that they name."""
    models, right = np.arange(len(predicted))[:, None], predicted == true
    as_predicted = slopes[predicted, models, np.where(right, TP, FP)]
    return (as_predicted + np.where(right, 0, slopes[true, models, FN])).sum(axis=0)


def _extremes(audit: Audit, at: int, slopes: Array) -> tuple[Array, Array]:
    """Return each stratum's lowest and highest value in the slice, and if it holds others too."""
    n_strata = len(audit.sizes)
    if audit.population is None:
        lowest, highest = (
            extreme(
                [extreme(slopes[..., FP], 0) + extreme(slopes[..., FN], 0), *slopes[..., TP]], 0
            )
            for extreme in (np.min, np.max)
        )
        anywhere = np.array([[lowest.sum()], [highest.sum()]]).repeat(n_strata, axis=1)
        return anywhere, np.full(n_strata, audit.n_slices > 1)

    items = audit.population[np.flatnonzero(audit.population.slice == at)]
    # The extreme true class is a predicted one, or among those that it costs most or least to miss.
    missed, n_spare = np.argsort(slopes[..., FN].sum(axis=1)), audit.n_models + 1
    candidates = *items.predicted, *missed[:n_spare], *missed[-n_spare:]
    worth = np.array([_worth(slopes, items.predicted, true) for true in candidates])
    extremes = np.array([[np.inf], [-np.inf]]).repeat(n_strata, axis=1)
    np.minimum.at(extremes[0], items.stratum, worth.min(axis=0))
    np.maximum.at(extremes[1], items.stratum, worth.max(axis=0))
    others = audit.population.stratum[audit.population.slice != at]
    return extremes, np.bincount(others, minlength=n_strata) > 0
