"""An audit's items, sorted into true and false positives and negatives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._numerics.arrays import Array, total
from .audit import Audit
from .breakdown import Breakdown
from .class_metrics import FN, FP, TN, TP, Values
from .item_values import ItemValues
from .sample import UNKNOWN, Items


@dataclass(frozen=True)
class Confusion(ABC):
    """How some quantities sort items: into *parts* by prediction, and *outcomes* by true class."""

    audit: Audit

    @property
    @abstractmethod
    def status(self) -> Array:
        """Whether an item is a TP, FP, FN or TN, as (models, outcomes, parts)."""

    @property
    @abstractmethod
    def guess(self) -> Array:
        """A rough share (outcomes, parts) of each outcome; 0 just where it is impossible."""

    @abstractmethod
    def parts(self, items: Items) -> Array:
        """Return each set's part, as (quantities, sets)."""

    @abstractmethod
    def outcomes(self, items: Items) -> Array:
        """Return each set's outcome, as (quantities, sets)."""

    @abstractmethod
    def count_parts(self, items: Items) -> Array:
        """Count into (waves, slices, quantities, strata, parts)."""

    @abstractmethod
    def count_outcomes(self, items: Items) -> Array:
        """Count into (waves, outcomes, slices, quantities, strata, parts)."""

    def allowed(self) -> Array:
        """Say which outcomes a stratum can hold, as (outcomes, quantities or 1, strata or 1)."""
        return np.ones((len(self.guess), 1, 1), dtype=bool)

    def count_disagreeing(self) -> Array:
        """Count the frame's items that two models sort differently, as (rows, strata)."""
        differ = np.not_equal(*self.status).any(axis=0)
        counts = self.count_parts(self.audit.sample.frame)[0][..., differ].sum(axis=-1)
        return counts.reshape(-1, counts.shape[-1])

    def worth(self, values: Values) -> Array:
        """Turn a metric's values into (models, outcomes, parts)."""
        return np.asarray(values, dtype=float)[self.status]

    def as_ratio(self, sides: Array) -> tuple[Array, Array]:
        """Lay out (2, outcomes, [rows,] parts) as `breakdown` does; other slices are worth 0."""
        sides = sides.reshape(*sides.shape[:2], -1, 1, sides.shape[-1])
        if self.audit.sample.slices is not None:
            sides = np.concatenate([sides, 0 * sides[..., :1]], axis=-1)
        return sides[0], sides[1]

    @cached_property
    def breakdown(self) -> Breakdown:
        """The counted items; the quantities run by slice, then by class."""
        audit, sample = self.audit, self.audit.sample
        counts = self.count_outcomes(sample.inspected)
        if sample.has_unknown:
            # They are counted as one more outcome until the other slices have their part.
            unknown = self.count_parts(sample.drawn[np.flatnonzero(sample.drawn.true == UNKNOWN)])
            counts = np.concatenate([counts, unknown[:, None]], axis=1)
        sizes = np.ones(counts.shape[2:])
        if audit.predictions_known:
            sizes = self.count_parts(sample.frame)[0]
        guess = self.guess[:, None, None] * self.allowed()[..., None]
        if sample.slices is not None:
            counts, sizes, guess = _with_other_slices(counts, sizes, guess)
        counts = counts.reshape(*counts.shape[:2], -1, *sizes.shape[2:])
        return Breakdown(
            counts[:, : len(guess)],
            guess,
            sizes.reshape(counts.shape[2:]),
            audit.counted,
            sample.sizes,
            sample.n_waves is not None,
            sample.unseen,
            unknown=counts[:, -1] if sample.has_unknown else None,
        )

    def item_values(self, sides: Array) -> ItemValues:
        """Give each set its own value, from the `sides` (sides, outcomes, [rows,] parts)."""
        sample, parts = self.audit.sample, self.parts(self.audit.sample.drawn)
        drawn, frame, (n_sides, n_outcomes) = sample.drawn, sample.frame, sides.shape[:2]
        quantity, n_parts = np.arange(len(parts))[:, None], sides.shape[-1]
        sides = np.broadcast_to(
            sides.reshape(n_sides, n_outcomes, -1, n_parts),
            (n_sides, n_outcomes, sample.n_slices * len(parts), n_parts),
        ).reshape(n_sides, n_outcomes, sample.n_slices, len(parts), n_parts)
        # The first outcome is always possible, so it can stand in for those that are not.
        ends = np.where(self.guess[:, None, None] > 0, sides, sides[:, :1])
        anywhere = np.moveaxis(ends, -1, 1).reshape(n_sides, -1, *ends.shape[2:4])

        def ends_of(items: Items, as_predicted: bool) -> Array:
            if as_predicted:
                return ends[:, :, items.slice, quantity, self.parts(items)]
            return anywhere[:, :, items.slice, quantity]

        return ItemValues(
            sides[:, self.outcomes(drawn), drawn.slice, quantity, parts],
            ends_of(drawn, not self.audit.may_differ_anywhere),
            ends_of(frame, self.audit.predictions_known),
        )

    def _count(
        self, items: Items, part: Array | int, n_parts: int, at: Array | int = 0, n_classes: int = 1
    ) -> Array:
        sample = self.audit.sample
        shape = sample.n_waves or 1, sample.n_slices, n_classes, len(sample.sizes), n_parts
        bins = np.ravel_multi_index((items.wave, items.slice, at, items.stratum, part), shape)
        return np.bincount(bins, items.count, np.prod(shape)).astype(float).reshape(shape)

    @property
    def _rough_accuracy(self) -> float:
        if self.audit.sample.n_waves:
            return 0.9  # A guess that guides the first wave's stakes must not know any label.
        labelled = self.audit.sample.inspected
        right = (labelled.predicted == labelled.true).mean(axis=0) @ labelled.count
        return (right + 0.5) / (labelled.count.sum() + 1)


@dataclass(frozen=True)
class ByClass(Confusion):
    """Some `classes`: a part says which models predict the class, an outcome if it is true."""

    classes: slice

    @property
    def _bits(self) -> Array:
        return 2 ** np.arange(self.audit.n_models)

    @property
    def _predicts(self) -> Array:
        return (np.arange(2**self.audit.n_models) & self._bits[:, None]) > 0

    @property
    def _positions(self) -> Array:
        return np.arange(self.classes.start, self.classes.stop)[:, None]

    @property
    def status(self) -> Array:
        return np.where(self._predicts[:, None], [[TP], [FP]], [[FN], [TN]])

    @cached_property
    def breakdown(self) -> Breakdown:
        breakdown = super().breakdown
        if self.audit.sample.slices is not None:
            return breakdown
        true, predicted = breakdown.counts[:, 0].sum(axis=(0, -1)), total(breakdown.sizes[..., 1:])
        return breakdown.merged(true + predicted == 0)

    @property
    def guess(self) -> Array:
        accuracy, votes = self._rough_accuracy, self._predicts.mean(axis=0)
        hit = np.where(votes > 0, accuracy * votes, (1 - accuracy) / (len(self.audit.classes) - 1))
        return np.array([hit, 1 - hit])

    def allowed(self) -> Array:
        if self.audit.true_strata is None:
            return super().allowed()
        own = self.audit.true_strata == self._positions
        return np.array([own, ~own])

    def parts(self, items: Items) -> Array:
        return self._bits @ (items.predicted == self._positions[..., None])

    def outcomes(self, items: Items) -> Array:
        return 1 * (items.true != self._positions)

    def count_parts(self, items: Items) -> Array:
        first = items.predicted[0]
        counts = self._count_at(items, first)
        for other in items.predicted[1:]:
            counts += self._count_at(items, other, other != first)
        counts[..., 0] = self._count(items, 0, 1)[..., 0] - counts.sum(axis=-1)
        return counts

    def count_outcomes(self, items: Items) -> Array:
        hits = self._count_at(items, items.true)
        return np.stack([hits, self.count_parts(items) - hits], axis=1)

    def _count_at(self, items: Items, named: Array, counted: Array | bool = True) -> Array:
        """Count each item under the class that `named` gives it."""
        start, stop = self.classes.start, self.classes.stop
        if not (kept := counted & (start <= named) & (named < stop)).all():
            items, named = items[np.flatnonzero(kept)], named[kept]
        part = self._bits @ (items.predicted == named)
        return self._count(items, part, 2**self.audit.n_models, named - start, stop - start)


class ByItem(Confusion):
    """All classes as one: a part says if the models disagree, an outcome which is right."""

    @property
    def status(self) -> Array:
        if self.audit.n_models == 1:
            return np.array([[[TP], [FN]]])
        return np.array([[[TP, TP], [FN, FN], [FN, FN]], [[TP, FN], [FN, TP], [FN, FN]]])

    @property
    def guess(self) -> Array:
        accuracy = self._rough_accuracy
        if self.audit.n_models == 1:
            return np.array([[accuracy], [1 - accuracy]])
        neither = 1 - accuracy if len(self.audit.classes) > 2 else 0
        return np.array([[accuracy, 0, 1 - accuracy], [*[(1 - neither) / 2] * 2, neither]]).T

    def parts(self, items: Items) -> Array:
        return 1 * (items.predicted[:1] != items.predicted[-1:])

    def outcomes(self, items: Items) -> Array:
        """Return the first model that is right, or one past the last."""
        right = np.vstack([items.predicted == items.true, np.ones(len(items), dtype=bool)])
        return right.argmax(axis=0)[None]

    def count_parts(self, items: Items) -> Array:
        return self._count(items, self.parts(items)[0], self.audit.n_models)

    def count_outcomes(self, items: Items) -> Array:
        (outcome,) = self.outcomes(items)
        each = (items[np.flatnonzero(outcome == o)] for o in range(self.audit.n_models + 1))
        return np.stack(list(map(self.count_parts, each)), axis=1)


def _with_other_slices(counts: Array, sizes: Array, guess: Array) -> tuple[Array, Array, Array]:
    """Add a part for the items of the other slices, which all have the first outcome."""
    in_slice = counts.sum(axis=(1, -1))
    others = np.zeros((*counts.shape[:-1], 1))
    others[:, 0, ..., 0] = in_slice.sum(axis=1, keepdims=True) - in_slice
    own = sizes.sum(axis=-1, keepdims=True)
    guess = np.pad(guess, [(0, 0), (0, 0), (0, 0), (0, 1)])
    guess[0, ..., -1] = 1
    return (
        np.concatenate([counts, others], axis=-1),
        np.concatenate([sizes, own.sum(axis=0) - own], axis=-1),
        np.tile(guess, (1, len(sizes) if guess.shape[1] > 1 else 1, 1, 1)),
    )
