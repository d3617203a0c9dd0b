"""The average of a ratio over the classes, such as macro-F1, or two models' difference in it.

It is a sum of *terms*, one for each model and class. Those that the labels give a ratio are bounded
together as a smooth function, and the others are taken at their certain range.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_members import Members
from .._data.class_metrics import FN, FP, TN, TP, Metric
from .._data.class_totals import class_totals, class_values
from .._data.item_values import ItemValues
from .._numerics.arrays import Array, divide
from .bounds import cut_to
from .class_differences import inside
from .estimates import Estimates
from .jackknife import jackknife, sampled_units
from .smooth import Expansion, smooth_estimates

# The bounds allow for a bias between these multiples of the jackknife's, which is rough where a
# class has few labels. Tuned on the families that the benchmark "averages" marks as such.
_BIAS_MULTIPLES = 0.5, 1.5
# Where one of a few classes has this share of the variance, the mean of their own bounds, which may
# be exact, can be the narrower interval. Elsewhere it is not worth its time.
_DECIDING_SHARE = 0.8
_FEW_CLASSES = 5
_IS_TRUE = np.array([1.0, 0, 1, 0])[:, None, None, None]


class ClassAverage:
    """An average in each slice. `each_class` gives the classes' own bounds, as waves need."""

    def __init__(
        self, audit: Audit, metric: Metric, each_class: Callable[[Claim], Estimates]
    ) -> None:
        self.sample, self._audit, self._metric = audit.sample, audit, metric
        self._each_class, self._members = each_class, Members(audit, metric)
        totals = class_totals(audit, audit.sample.inspected.weight)
        above, below = metric.sides(totals)
        self._ratios, self._size = divide(above, below), totals.sum(axis=0)

        n_true = totals[TP, 0] + totals[FN, 0]
        self._known = np.ones(n_true.shape, bool) if metric.weighted else self._members.known(below)
        weights = n_true if metric.weighted else self._known
        self._weights = divide(weights, weights.sum(axis=1, keepdims=True))
        self._signs = audit.signs[:, None, None]

        # What one more TP, FP, FN or TN adds to a term, and to its relative denominator.
        top, bottom = metric.sides(np.eye(4)[..., None, None, None])
        self._slopes = self._signs * self._weights * divide(top - self._ratios * bottom, below)
        self._growth = divide(bottom, below)
        mean = (self._weights * self._ratios).sum(axis=-1, keepdims=True)
        deviation = self._signs * self._weights * (self._ratios - mean)
        self._influence = self._slopes
        if metric.weighted:
            # An item also adds to its true class's weight; the first of a class sets its ratio.
            ratios = np.where(below > 0, self._ratios, divide(top, bottom))
            by_weight = self._signs * _IS_TRUE * divide(ratios - mean, self._size)
            self._influence = self._slopes + by_weight
            self._growth, deviation = self._growth - divide(_IS_TRUE, n_true), 0 * deviation
        self._jackknife = jackknife(self.sample, self._slopes, self._growth, deviation)

    @cached_property
    def influence(self) -> ItemValues:
        values = self._expansion.influence
        if self._metric.weighted:
            return values
        return values.scaled(self.sample, divide(self._known.sum(1), self._members.sure.sum(1)))

    def estimates(self, claim: Claim) -> Estimates:
        audit, members, expansion = self._audit, self._members, self._expansion
        bounds = cut_to(self._known_bounds(claim), expansion.certain, claim)
        if self._metric.weighted:
            estimate = np.where(expansion.unfounded, np.nan, expansion.estimate)
            return smooth_estimates(self.sample, estimate, bounds, self.influence)

        counted = self._known | members.shown
        n_counted, total = counted.sum(axis=1), (self._signs * self._ratios * counted).sum((0, 2))
        founded = (2 * n_counted > members.sure.sum(axis=1)) & ~expansion.unfounded
        estimate = np.where(founded, divide(total, n_counted), np.nan)
        bounds = members.complete(bounds, self._known)
        result = smooth_estimates(self.sample, estimate, bounds, self.influence)
        return replace(result, guaranteed=result.guaranteed & audit.has_fixed_classes)

    def _known_bounds(self, claim: Claim) -> Array:
        n_classes = len(self._audit.classes)
        if self.sample.n_waves:
            return self._mean_bounds(replace(claim, alpha=claim.alpha / n_classes, threshold=None))
        bounds = self._expansion.bounds(claim)
        shift = np.sort(-self._jackknife.bias[:, None] * _BIAS_MULTIPLES)
        bounds = np.where(bounds == self._expansion.certain, bounds, bounds + shift)
        if n_classes <= _FEW_CLASSES and not self._metric.weighted:
            shares = self._shares(np.array([-1, 1]).reshape(-1, 1, 1, 1, 1)).sum(axis=(1, 2))
            if (decided := shares.max(axis=(0, 2))[:, None] > _DECIDING_SHARE).any():
                return np.where(decided, cut_to(bounds, self._mean_bounds(claim), claim), bounds)
        return bounds

    def _mean_bounds(self, claim: Claim) -> Array:
        """Average the classes' own bounds."""
        ranges = self._members.ranges
        each = cut_to(self._each_class(claim).bounds.reshape(ranges.shape), ranges, claim)
        return (self._weights[..., None] * each).sum(axis=1)

    def _shares(self, ends: Array) -> Array:
        """Return each term's share of the variance, with that of an adverse item, for each end."""
        adverse = np.maximum(ends * self._slopes * self._heaviest, 0).max(axis=1, keepdims=True)
        variance = self._jackknife.variance + adverse**2
        return divide(variance, variance.sum(axis=(2, 4), keepdims=True))

    @cached_property
    def _expansion(self) -> Expansion:
        """The average of the known classes."""
        audit, metric = self._audit, self._metric
        estimate = (self._signs * self._weights * self._ratios).sum(axis=(0, 2))
        certain = (self._weights[..., None] * self._members.ranges).sum(axis=1)
        if metric.weighted:
            certain = audit.certain(estimate, 0, 1)
            estimate = np.where(self._weights.any(axis=1), estimate, np.nan)
        # Strata without a label matter to a precision only through the classes that they predict.
        spreads = audit.n_models == 2 or bool(metric.denominator[FN] or metric.denominator[TN])
        unfounded = audit.mostly_unlabelled & spreads
        return Expansion(self.sample, estimate, certain, self._values, unfounded)

    def _values(self, ends: Array, distances: Array) -> ItemValues:
        """See `Expansion`. A term takes its share of the variance, but no more than it can move."""
        ends, distances = ends.reshape(-1, 1, 1, 1, 1), distances[:, None, None, :, None]
        worth = ends * self._influence
        if self._metric.weighted:
            # A class seen only as false positives has no weight and a ratio of 0, so no slope.
            # Its true positives raise both at once, by no more than if that ratio were 1.
            rises = (ends * self._signs > 0) & (self._weights == 0) & (self._growth[FP] > 0)
            worth[:, TP] += divide(rises[:, 0], self._size)
        if distances.any():
            room = np.where(ends * self._signs > 0, 1 - self._ratios, self._ratios)
            moves = np.minimum(distances * self._shares(ends), room * self._weights)
            # What is left of the distance falls on all items alike, as in a mean.
            left = distances - moves.sum(axis=(2, 4), keepdims=True) * (not self._metric.weighted)
            evenly = divide(left, self._size.sum(axis=(0, 2), keepdims=True))
            worth = worth - moves * self._growth - evenly
        is_difference = self._audit.n_models == 2 and not self._metric.weighted
        unseen = worth + ends * self._if_unseen if is_difference else None
        values = class_values(self._audit, worth, unseen)
        correction = ends.reshape(-1, 1) * self._jackknife.correction
        return replace(values, drawn=values.drawn + correction)

    @cached_property
    def _if_unseen(self) -> Array:
        """What to add to the influence of an unseen item on a difference; see `inside`."""
        n_labelled = self._metric.sides(class_totals(self._audit, 1.0))[1]
        moved = (self._ratios - inside(self._ratios, n_labelled)) * self._growth
        return self._signs * self._weights * moved

    @cached_property
    def _heaviest(self) -> Array:
        """The most unlabelled items that one label stands for, where a TP, FP, FN or TN can be."""
        items, frame = self.sample.inspected, self.sample.frame
        fraction = sampled_units(self.sample)[1]
        weight, heaviest = np.zeros(len(fraction)), np.zeros(self._slopes.shape)
        np.maximum.at(weight, items.stratum, items.weight * (1 - fraction[items.stratum]))
        if not self._audit.predictions_known:
            return heaviest + weight.max()
        for own, predicted in zip(heaviest[TP], frame.predicted, strict=True):
            np.maximum.at(own, (frame.slice, predicted), weight[frame.stratum])
        second, first = np.moveaxis(np.sort(heaviest[TP])[..., -2:, None], -2, 0)
        heaviest[FP] = heaviest[TP]
        heaviest[[FN, TN]] = np.where(heaviest[TP] == first, second, first)
        return heaviest
