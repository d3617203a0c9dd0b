"""The average of a ratio over the classes, such as macro-F1, or two models' difference in it.

With a few labels a class, the delta method misses two things that do not average out: residuals
are too small, since each class's ratio was fitted to them, and each ratio is biased. The jackknife
gives both from each unit's leverage.

References
----------
MacKinnon and White (1985), Some heteroskedasticity-consistent covariance matrix estimators with
improved finite sample properties. Journal of Econometrics 29, 305-325.
Good (1953), The population frequencies of species and the estimation of population parameters.
Biometrika 40, 237-264.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_metrics import FN, FP, TN, TP, Metric
from .._data.class_totals import by_class, class_totals, class_values
from .._data.item_values import ItemValues
from .._data.sample import UNKNOWN, add_by
from .._data.units import Units
from .._numerics.arrays import Array, distinct, divide, normalize
from .._numerics.hypergeometric import UNBOUNDED
from .bounds import cut_to
from .estimates import Estimates
from .post_strata import slice_weights
from .smooth import Expansion, smooth_bounds, smooth_estimates

# The jackknife finds only part of the bias where a class expects under one label of some kind.
# Tuned on the families that the benchmark "averages" marks as such.
_BIAS_ALLOWANCE = 1.5
# A unit with this leverage is all that was seen of its class.
_ALONE = 1 - 1e-6


class _Jackknife(NamedTuple):
    """What to add to each inspected set's influence, each slice's bias, each class's variance."""

    correction: Array
    bias: Array
    variance: Array


class ClassAverage:
    """An average over the classes, in each slice. A ratio that is 0/0 counts as 0.

    A class is *known* if the labels give it a ratio; any other is taken at its certain range.
    """

    def __init__(self, audit: Audit, metric: Metric) -> None:
        self.audit, self.sample, self.metric = audit, audit.sample, metric
        self.items, self.weights = audit.sample.inspected, slice_weights(audit.sample)
        self.signs = np.array([-1.0, 1.0])[-audit.n_models :, None, None]
        self.top, self.bottom = (
            np.array(side, dtype=float)[:, None, None, None]
            for side in (metric.numerator, metric.denominator)
        )
        self.labelled = class_totals(audit, self.items, self.items.count)
        # A total that no label adds to is 0, whatever rounding has left of it.
        totals = class_totals(audit, self.items, self.items.count * self.weights)
        self.totals = totals * (self.labelled > 0)
        self.below = (self.bottom * self.totals).sum(axis=0)
        self.ratios = self._ratio(self.totals)

    def estimate(self, claim: Claim, classes: Estimates | None = None) -> Estimates:
        """Estimate the average; over waves, from bounds on all the `classes` at once."""
        ranges, weights = self._ranges, self._class_weights
        certain = (weights[..., None] * ranges).sum(axis=1)
        if self.metric.weighted:
            anything = [1 - self.audit.n_models, 1]
            certain = np.where(self.audit.is_census[:, None], certain, anything)
        expansion = Expansion((weights * self._terms).sum(axis=1), certain, self._values)
        if classes is None:
            allowance = _BIAS_ALLOWANCE * np.maximum(self._jackknife.bias[:, None] * [1, -1], 0)
            bounds = smooth_bounds(self.sample, expansion, claim) + allowance * [-1, 1]
        else:
            each = cut_to(classes.bounds.reshape(ranges.shape), ranges, claim)
            bounds = (weights[..., None] * each).sum(axis=1)
        bounds = cut_to(bounds, certain, claim)
        if self.metric.weighted:
            estimate = np.where(self.audit.mostly_unlabelled, np.nan, expansion.estimate)
            return smooth_estimates(self.sample, estimate, bounds, expansion.influence)

        # The classes that the sample has only seen predicted count as 0, as in scikit-learn.
        counted = self._members[0] & (self._known | self._counts_as_zero)
        n_counted, n_known = counted.sum(axis=1), self._known.sum(axis=1)
        founded = 2 * n_counted > self._members[0].sum(axis=1)
        if self.audit.n_models == 2 or self.metric.denominator[FN]:
            founded &= ~self.audit.mostly_unlabelled
        total = (self._terms * counted).sum(axis=1)
        estimate = np.where(founded, divide(total, n_counted), np.nan)
        bounds = self._with_other_classes(bounds * n_known[:, None])
        result = smooth_estimates(self.sample, estimate, bounds, self.influence)
        return replace(result, guaranteed=result.guaranteed & self.audit.has_fixed_classes)

    @cached_property
    def influence(self) -> ItemValues:
        """What each item adds to the average."""
        n_slices = self.sample.n_slices
        share = divide(self._known.sum(axis=1), self._members[0].sum(axis=1))
        values = self._values(np.ones(1), np.zeros((1, n_slices)))
        return values.scaled(self.sample, np.ones(n_slices) if self.metric.weighted else share)

    def _ratio(self, totals: Array) -> Array:
        return divide((self.top * totals).sum(axis=0), (self.bottom * totals).sum(axis=0))

    @cached_property
    def _terms(self) -> Array:
        return (self.signs * self.ratios).sum(axis=0)

    @cached_property
    def _predicted(self) -> Array:
        """The items that are known to be predicted as each class, as (models, slices, classes)."""
        if not self.audit.predictions_known:
            drawn = self.sample.drawn
            return by_class(self.audit, drawn, drawn.predicted, drawn.count)
        frame = self.sample.frame
        return by_class(self.audit, frame, frame.predicted, frame.count)

    @cached_property
    def _unlabelled(self) -> Array:
        """The most unlabelled items that can be predicted as each class."""
        if not self.audit.predictions_known or self.sample.unseen:
            return np.full(self.below.shape, UNBOUNDED)
        if not self.audit.counted:
            return UNBOUNDED * (self._predicted > 0)
        return self._predicted - self.labelled[TP] - self.labelled[FP]

    @cached_property
    def _members(self) -> tuple[Array, Array]:
        """Which classes surely count in a slice's average, and which may, as in scikit-learn."""
        sure = self.labelled[TP, 0] + self.labelled[FN, 0] > 0
        if not self.metric.true_classes_only:
            sure = sure | self.audit.declared | (self.labelled[FP] > 0).any(axis=0)
            if self.audit.counted or not self.audit.predictions_known:
                sure = sure | (self._predicted > 0).any(axis=0)
        return sure, ~sure & ~self.audit.is_census[:, None]

    @cached_property
    def _known(self) -> Array:
        if self.metric.weighted:
            return np.ones(self.below.shape[1:], dtype=bool)
        # A ratio that is certain to be 0/0 is known too.
        is_zero = (self._model_ranges == 0).all(axis=-1)
        frame, blind = self.sample.frame, 0.0
        if self.audit.predictions_known:
            blind = by_class(self.audit, frame, frame.predicted, self.audit.unlabelled)
        return self._members[0] & ((self.below > blind) | is_zero).all(axis=0)

    @cached_property
    def _counts_as_zero(self) -> Array:
        predicted = self.labelled[TP] + self.labelled[FP]
        shown = (predicted + self.labelled[FN] > 0).any(axis=0)
        return shown & ((predicted > 0) | (self._predicted == 0)).all(axis=0)

    @cached_property
    def _class_weights(self) -> Array:
        if self.metric.weighted:
            return normalize(self.totals[TP, 0] + self.totals[FN, 0])
        return divide(self._known, self._known.sum(axis=1, keepdims=True))

    @cached_property
    def _model_ranges(self) -> Array:
        """The least and the most that each ratio can be, as (models, slices, classes, 2)."""
        own = self._unlabelled
        others = own.sum(axis=-1, keepdims=True) - own
        corners = [
            self._ratio(self.labelled + np.array([a * own, ~a * own, b * others, ~b * others]))
            for a in (np.True_, np.False_)
            for b in (np.True_, np.False_)
        ]
        return np.stack([np.min(corners, axis=0), np.max(corners, axis=0)], axis=-1)

    @cached_property
    def _ranges(self) -> Array:
        """The same for the model's ratios or the models' differences, as (slices, classes, 2)."""
        if self.audit.n_models == 1:
            return self._model_ranges[0]
        a, b = self._model_ranges
        if not self.audit.predictions_known or self.sample.unseen:
            return b - a[..., ::-1]
        frame = self.sample.frame
        differ = by_class(self.audit, frame, frame.predicted, np.not_equal(*frame.predicted))
        return (b - a[..., ::-1]) * differ.any(axis=0)[..., None]

    def _with_other_classes(self, known_sum: Array) -> Array:
        """Turn bounds on the known classes' sum into bounds on the average."""
        sure, doubtful = self._members
        total = known_sum + (self._ranges * (sure & ~self._known)[..., None]).sum(axis=1)
        n_sure = sure.sum(axis=1, keepdims=True)
        # A class in doubt joins the average wherever it can pull that outward.
        outward = self._ranges * [-1, 1] > divide(total, n_sure)[:, None] * [-1, 1]
        joins = doubtful[..., None] & (outward | (n_sure == 0)[..., None])
        extreme = np.where(joins, self._ranges * [-1, 1], -1).max(axis=1) * [-1, 1]
        n_joining = joins.sum(axis=1)
        if not self.audit.has_fixed_classes:
            # About as many classes were never drawn as were drawn once, at most (Good 1953).
            n_unseen = (self._predicted.sum(axis=1).max(axis=0) == 1).sum()
            n_joining = n_joining + n_unseen
            extreme = np.where(n_unseen, [1 - self.audit.n_models, 1], extreme)
        return divide(total + n_joining * extreme, n_sure + n_joining)

    @cached_property
    def _slopes(self) -> tuple[Array, Array]:
        """What one more item adds to its class's term, and to that term's relative denominator."""
        influence = divide(self.top - self.ratios * self.bottom, self.below)
        growth = divide(self.bottom, self.below)
        if self.metric.weighted:
            # The term's weight grows with the class's true items.
            is_true = np.array([1.0, 0, 1, 0])[:, None, None, None]
            growth = growth - divide(is_true, (is_true * self.totals).sum(axis=0))
        return self.signs * self._class_weights * influence, growth

    @cached_property
    def _influence(self) -> Array:
        influence = self._slopes[0]
        if not self.metric.weighted:
            return influence
        ratios = np.where(self.below > 0, self.ratios, divide(self.top, self.bottom))
        mean = (self._class_weights * self.ratios).sum(axis=-1, keepdims=True)
        is_true = np.array([1.0, 0, 1, 0])[:, None, None, None]
        return influence + self.signs * is_true * divide(ratios - mean, self.totals.sum(axis=0))

    @cached_property
    def _units(self) -> tuple[Array, Array]:
        """Each stratum's inspected units, and their share of all its units."""
        sample, units = self.sample, self.items
        if sample.unit_fraction is not None:
            units = Units(replace(units, slice=0 * units.slice), 1).each
        n = add_by(units.stratum, units.count, len(sample.sizes))
        return n, divide(n, sample.sizes) if sample.unit_fraction is None else sample.unit_fraction

    @cached_property
    def _heaviest(self) -> Array:
        """The most items that one label stands for, where a TP, FP, FN or TN may be unseen."""
        sample, items = self.sample, self.items
        weight = np.zeros(len(sample.sizes))
        np.maximum.at(weight, items.stratum, self.weights * (1 - self._units[1][items.stratum]))
        if not self.audit.predictions_known:
            return np.ones(self.totals.shape)
        frame, own = sample.frame, np.zeros(self.below.shape)
        for model, predicted in zip(own, frame.predicted, strict=True):
            np.maximum.at(model, (frame.slice, predicted), weight[frame.stratum])
        second, first = np.moveaxis(np.sort(own)[..., -2:, None], -2, 0)
        others = np.where(own == first, second, first)
        return np.array([own, own, others, others])

    def _values(self, signs: Array, distances: Array) -> ItemValues:
        """See `Expansion`. A term takes a share of the distance, as it does of the variance."""
        influence, growth = self._slopes
        signs, distances = signs.reshape(-1, 1, 1, 1, 1), distances[:, None, None, :, None]
        worth = signs * self._influence
        if distances.any():
            heaviest = self._heaviest * (1 if self.audit.predictions_known else self.weights.max())
            adverse = np.maximum(signs * influence * heaviest, 0).max(axis=1, keepdims=True)
            variance = (self._jackknife.variance + adverse**2 + 1e-30) * (self.below > 0)
            variance *= self._class_weights > 0
            moves = distances * divide(variance, variance.sum(axis=(2, 4), keepdims=True))
            room = np.where(signs * self.signs > 0, 1 - self.ratios, self.ratios)
            moves = np.minimum(moves, room * self._class_weights)
            # What is left of the distance falls on all items alike.
            left = distances - moves.sum(axis=(2, 4), keepdims=True) * (not self.metric.weighted)
            worth = worth - moves * growth - divide(left, self.totals.sum((0, 1, 3), keepdims=True))
        values = class_values(self.audit, worth)
        correction = np.zeros(len(self.sample.drawn))
        correction[self.sample.drawn.true != UNKNOWN] = self._jackknife.correction
        return replace(values, drawn=values.drawn + signs.reshape(-1, 1) * correction)

    @cached_property
    def _jackknife(self) -> _Jackknife:
        """Delete one unit at a time. That moves only the terms of the classes that it names."""
        sample, items, shape = self.sample, self.items, self.below.shape
        right = items.predicted == items.true
        role, model, row = np.nonzero([np.ones_like(right), ~right])
        named = np.where(role, items.true[row], items.predicted[model, row])
        status = np.where(role, FN, np.where(right[model, row], TP, FP))
        term = np.ravel_multi_index((model, items.slice[row], named), shape)
        influence, growth = ((s - s[TN]).reshape(4, -1)[status, term] for s in self._slopes)

        # Each entry is now one unit's part in one term, and stands for `count` such units.
        count, weight, entry = items.count[row], self.weights[row], np.arange(len(row))
        units = entry
        if sample.unit_fraction is not None and items.cluster.min(initial=0) != UNKNOWN:
            units, entry = distinct(items.cluster[row], term)
            count, weight = np.ones(len(row)), weight * count
        effect, mass = (np.bincount(entry, weight * side) for side in (influence, growth))
        stratum, count = items.stratum[row[units]], count[units]
        cell = distinct(stratum, term[units])[1]
        n, open_share = self._units[0][stratum], 1 - self._units[1][stratum]
        mean_effect, mean_mass = (
            np.bincount(cell, count * side)[cell] / n * (n > 1) for side in (effect, mass)
        )
        leverage = np.minimum(open_share * (mass - mean_mass) * n / np.maximum(n - 1, 1), _ALONE)
        bias = -count * effect * leverage / (1 - leverage)
        variance = open_share * count * effect * (effect - mean_effect)
        bias, variance = (
            np.bincount(term[units], side, self.below.size).reshape(shape)
            for side in (bias, variance)
        )
        # Fieller's method already allows for both in a term that takes all of the change.
        variance = np.maximum(variance, 0)
        left = 1 - divide(variance, variance.sum(axis=(0, 2), keepdims=True))

        # HC2 restores a residual's variance. A unit that is alone in its class has no residual,
        # so it takes that of its class from the average, as in collapsed strata.
        leverage = (np.maximum(leverage, 0) * (n > 1))[entry]
        correction = influence * (1 / np.sqrt(1 - leverage * left.ravel()[term]) - 1)
        mean = (self._class_weights * self.ratios).sum(axis=-1, keepdims=True)
        apart = (self.signs * self._class_weights * (self.ratios - mean)).ravel()[term]
        alone = np.isclose(mass[entry], 1, 1e-9) & (not self.metric.weighted)
        correction = np.where(alone, apart * growth * np.sqrt(leverage), correction)
        correction = np.bincount(row, correction, len(items)) * 1.0
        # The corrections are to add variance only.
        moved, size = (items.add_up(v * self.weights, sample.n_slices) for v in (correction, 1))
        correction -= divide(moved, size)[items.slice]
        return _Jackknife(correction, (bias * left).sum(axis=(0, 2)), variance)
