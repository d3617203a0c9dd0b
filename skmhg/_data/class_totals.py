"""Every class's true and false positives and negatives at once, for metrics that combine them.

Tables of totals and of values are laid out as (4, models, slices, classes), for TP, FP, FN and TN.
An item names at most three classes and is a true negative of the others, so all that is done here
takes time in proportion to the items plus the classes.
"""

from functools import reduce

import numpy as np

from .._numerics.arrays import Array
from .audit import Audit
from .class_metrics import FN, FP, TN, TP
from .item_values import ItemValues
from .sample import Items

# A difference of totals that is this small a share of them is 0.
_ROUNDING = 1e-14
_SIGNS = np.array([-1.0, 1.0])[:, None, None]


def class_totals(audit: Audit, weights: Array | float) -> Array:
    """Add up the inspected items, with their `weights`."""
    items = audit.sample.inspected
    amounts, right = items.count * weights, items.predicted == items.true
    hits = by_class(audit, items, items.predicted, amounts * right)
    false = by_class(audit, items, items.predicted, amounts * ~right)
    missed = by_class(audit, items, np.broadcast_to(items.true, right.shape), amounts * ~right)
    size = (hits + false).sum(axis=-1, keepdims=True)
    others = size - hits - false - missed
    return np.array([hits, false, missed, others * (others > _ROUNDING * size)])


def by_class(audit: Audit, items: Items, named: Array, amounts: Array) -> Array:
    """Add up `amounts` by the class that each row of `named` gives, as (rows, slices, classes)."""
    shape = len(named), audit.sample.n_slices, len(audit.classes)
    bins = np.ravel_multi_index((np.arange(len(named))[:, None], items.slice, named), shape)
    sums = np.bincount(bins.ravel(), np.broadcast_to(amounts, bins.shape).ravel(), np.prod(shape))
    return sums.reshape(shape) * 1.0


def class_values(audit: Audit, worth: Array, unseen: Array | None = None) -> ItemValues:
    """Give each item the sum over models and classes of its `worth`, which has one more axis.

    That first axis holds the quantities. The items' ends come from `unseen`, if that is given.
    """
    drawn, frame, found = audit.sample.drawn, audit.sample.frame, _Worth(worth)
    table = found if unseen is None else _Worth(unseen)

    def ends_of(items: Items, as_predicted: bool) -> Array:
        if as_predicted:
            return table.ends(items)
        by_truth = np.array([table.most_by_truth(sign) for sign in (-1, 1)])
        if audit.true_strata is None:
            return by_truth.max(axis=-1)[..., items.slice] * _SIGNS
        return by_truth[..., items.slice, audit.true_strata[items.stratum]] * _SIGNS

    ends = ends_of(drawn, not audit.may_predict_anything.all())
    if audit.may_predict_anything.any():
        ends = np.where(audit.may_predict_anything, ends_of(drawn, False), ends)
    return ItemValues(
        found.of(drawn, drawn.true)[None],
        ends[None],
        ends_of(frame, audit.predictions_known)[None],
    )


class _Worth:
    """What items are worth, given what each class adds."""

    def __init__(self, worth: Array) -> None:
        self._everywhere = worth[:, TN].sum(axis=(1, 3))
        self._named = worth - worth[:, TN:]
        self._missed = self._named[:, FN].sum(axis=1)

    def of(self, items: Items, true: Array) -> Array:
        """Return (quantities, sets), if the sets are of the `true` classes."""
        return self._if_wrong(items) + self._missed[:, items.slice, true] + self._hits(items, true)

    def ends(self, items: Items) -> Array:
        """Return the least and the most that each set can be worth, as (2, quantities, sets)."""
        wrong, missed = self._if_wrong(items), self._missed
        right = [missed[:, items.slice, own] + self._hits(items, own) for own in items.predicted]
        # Of the classes that no model predicts, only the dearest and the cheapest to miss matter.
        order, n_spare = np.argsort(missed), len(items.predicted) + 1
        ranked = np.take_along_axis(missed, order, -1)
        ends = []
        for extreme, ranks in ((np.minimum, 1), (np.maximum, -1)):
            other = right[0]
            for rank in reversed(range(missed.shape[-1])[::ranks][:n_spare]):
                named = order[:, items.slice, rank] == items.predicted[:, None]
                other = np.where(named.any(axis=0), other, ranked[:, items.slice, rank])
            ends.append(wrong + reduce(extreme, right, other))
        return np.array(ends)

    def most_by_truth(self, sign: int) -> Array:
        """Return the most that `sign` times an item of each true class can be worth."""
        named = sign * self._named
        wrong = named[:, FP].max(axis=-1, keepdims=True) + named[:, FN]
        return sign * self._everywhere[..., None] + np.maximum(named[:, TP], wrong).sum(axis=1)

    def _if_wrong(self, items: Items) -> Array:
        model = np.arange(len(items.predicted))[:, None]
        false = self._named[:, FP][:, model, items.slice, items.predicted]
        return self._everywhere[:, items.slice] + false.sum(axis=1)

    def _hits(self, items: Items, true: Array) -> Array:
        """Return what it adds that some models are right, and so have no FP and no FN."""
        gain = self._named[:, TP] - self._named[:, FP] - self._named[:, FN]
        return (gain[:, :, items.slice, true] * (items.predicted == true)).sum(axis=1)
