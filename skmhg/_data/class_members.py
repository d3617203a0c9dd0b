"""Which classes an average is over, and what is certain of each one's ratio.

As in scikit-learn, they are the declared classes or else those that some item of the slice is, or
is predicted to be; and a ratio that is 0/0 counts as 0. All of that is said of the population, so
the sample may leave a class in doubt.

References
----------
Good (1953), The population frequencies of species and the estimation of population parameters.
Biometrika 40, 237-264.
"""

from functools import cached_property
from itertools import product

import numpy as np

from .._numerics.arrays import Array, divide
from .._numerics.hypergeometric import UNBOUNDED
from .audit import Audit
from .class_metrics import FN, FP, TP, Metric
from .class_totals import by_class, class_totals

_OUTWARD = np.array([-1, 1])


class Members:
    """The classes of each slice's average; every mask is (slices, classes)."""

    def __init__(self, audit: Audit, metric: Metric) -> None:
        self._audit, self._metric, sample = audit, metric, audit.sample
        self._labelled = class_totals(audit, 1.0)
        listed = sample.frame if audit.predictions_known else sample.drawn
        self._predicted = by_class(audit, listed, listed.predicted, listed.count)

    @cached_property
    def sure(self) -> Array:
        """The classes that certainly count."""
        audit, labelled = self._audit, self._labelled
        is_true = labelled[TP, 0] + labelled[FN, 0] > 0
        if self._metric.true_classes_only:
            return is_true
        # A frame that is not counted lists the predictions that a slice may have.
        predicted = (
            labelled[FP] if audit.predictions_known and not audit.counted else self._predicted
        )
        return is_true | audit.declared | (predicted > 0).any(axis=0)

    def known(self, below: Array) -> Array:
        """Mark the sure classes that have a ratio, given its estimated denominators.

        A class has none if more of its items lie in strata without a label.
        """
        audit, frame, unlabelled = self._audit, self._audit.sample.frame, np.zeros(1)
        if audit.predictions_known:
            unlabelled = by_class(audit, frame, frame.predicted, audit.unlabelled)
        is_zero = (self._model_ranges == 0).all(axis=-1)
        return self.sure & ((below > unlabelled) | is_zero).all(axis=0)

    @cached_property
    def shown(self) -> Array:
        """The sure classes for which 0/0 in the sample is an estimate of 0, and not a blank."""
        predicted = self._labelled[TP] + self._labelled[FP]
        in_sample = (predicted + self._labelled[FN] > 0).any(axis=0)
        return self.sure & in_sample & ((predicted > 0) | (self._predicted == 0)).all(axis=0)

    @cached_property
    def ranges(self) -> Array:
        """The least and the most of each ratio, or of its difference, as (slices, classes, 2)."""
        audit, frame = self._audit, self._audit.sample.frame
        if audit.n_models == 1:
            return self._model_ranges[0]
        a, b = self._model_ranges
        if not audit.lists_predictions:
            return b - a[..., ::-1]
        differ = by_class(audit, frame, frame.predicted, np.not_equal(*frame.predicted))
        return (b - a[..., ::-1]) * (differ.sum(axis=0) > 0)[..., None]

    def complete(self, bounds: Array, known: Array) -> Array:
        """Turn `bounds` on the `known` classes' average into bounds on the whole average."""
        audit, n_sure = self._audit, self.sure.sum(axis=1, keepdims=True)
        total = bounds * known.sum(axis=1, keepdims=True)
        total += (self.ranges * (self.sure & ~known)[..., None]).sum(axis=1)

        # A class in doubt joins the average wherever it can pull that outward.
        doubtful, reach = ~self.sure & ~audit.is_census[:, None], self.ranges * _OUTWARD
        end = np.where(n_sure > 0, divide(total, n_sure) * _OUTWARD, -np.inf)
        joins = doubtful[..., None] & (reach > end[:, None])
        n_joining, extreme = joins.sum(axis=1), np.where(joins, reach, -1).max(axis=1) * _OUTWARD
        if not audit.has_fixed_classes:
            # A class that was predicted just once hints at one that was missed (Good 1953).
            n_missed = (self._predicted.sum(axis=1).max(axis=0) == 1).sum()
            n_joining = n_joining + n_missed
            extreme = np.where(n_missed, [1 - audit.n_models, 1], extreme)
        return divide(total + n_joining * extreme, n_sure + n_joining)

    @cached_property
    def _model_ranges(self) -> Array:
        """Each ratio's extremes, as (models, slices, classes, 2).

        They come where all unlabelled items predicted as the class are of it or none is, and
        likewise the others.
        """
        own = self._predicted - self._labelled[TP] - self._labelled[FP]
        if not self._audit.lists_predictions:
            own = np.full(own.shape, UNBOUNDED)
        elif not self._audit.counted:
            own = UNBOUNDED * (self._predicted > 0)
        others = own.sum(axis=-1, keepdims=True) - own
        unlabelled = (
            np.array([right * own, (1 - right) * own, missed * others, (1 - missed) * others])
            for right, missed in product((0, 1), repeat=2)
        )
        corners = [divide(*self._metric.sides(self._labelled + each)) for each in unlabelled]
        return np.stack([np.min(corners, axis=0), np.max(corners, axis=0)], axis=-1)
