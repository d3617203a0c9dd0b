"""A classifier's sample, with its classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._numerics.arrays import Array
from .labels import Labels, with_spare_label
from .quantities import item_unit
from .sample import UNKNOWN, Items, Sample, add_by
from .tables import Tables


@dataclass(frozen=True)
class Audit:
    """A sample whose items have a true class, and one or two models' predictions.

    Attributes
    ----------
    declared : bool
        Whether the caller listed the classes, so that each counts in an average.
    true_strata : ndarray of shape (strata,) or None
        Each stratum's class, if the strata are the true classes.
    scored : Sample or None
        The same sample, with the ranks of each model's scores in place of its predictions.
    """

    sample: Sample
    classes: Labels
    declared: bool = False
    true_strata: Array | None = None
    scored: Sample | None = None

    @property
    def n_models(self) -> int:
        return len(self.sample.drawn.predicted)

    @property
    def predictions_known(self) -> bool:
        """Whether the frame says which predictions each stratum holds; else they may be any."""
        return bool(self.sample.frame.predicted[0, 0] != UNKNOWN)

    @property
    def counted(self) -> bool:
        """Whether the number of items is known by stratum, slice and prediction."""
        return self.sample.counted and self.predictions_known

    @property
    def lists_predictions(self) -> bool:
        """Whether no item can have a prediction that the frame lacks."""
        return self.predictions_known and not self.sample.unseen

    @property
    def may_differ_anywhere(self) -> bool:
        """Whether drawn units stand in for unseen ones, on whose items two models may differ."""
        by_units = self.sample.unit_fraction is not None
        return self.n_models == 2 and by_units and not self.predictions_known

    @cached_property
    def may_predict_anything(self) -> Array:
        """Mark the drawn sets that stand in for unseen units with any predictions at all.

        So they do for two models, and in a slice whose drawn items all have one prediction. There
        no true class could move a measure such as kappa.
        """
        drawn, n_slices = self.sample.drawn, self.sample.n_slices
        if self.n_models == 2 or self.sample.unit_fraction is None or self.predictions_known:
            return np.array(self.may_differ_anywhere)
        any_one = np.zeros(n_slices)
        any_one[drawn.slice] = drawn.predicted[0]
        others = drawn.add_up(1.0 * (drawn.predicted[0] != any_one[drawn.slice]), n_slices)
        return (others == 0)[drawn.slice]

    @property
    def signs(self) -> Array:
        """How each model counts: alone, or as the second less the first."""
        return np.array([-1.0, 1.0])[-self.n_models :]

    @property
    def has_fixed_classes(self) -> bool:
        """Whether every sample would have given these classes."""
        return self.declared or self.lists_predictions or set(self.classes) == {0, 1}

    @cached_property
    def is_census(self) -> Array:
        """Whether all items of each slice were inspected."""
        sample = self.sample
        there, found = (i.add_up(1.0, sample.n_slices) for i in (sample.frame, sample.inspected))
        return (there == found) & (sample.counted and not sample.unseen)

    @cached_property
    def has_no_label(self) -> Array:
        """Mark the strata in which no item was inspected."""
        return np.bincount(self.sample.inspected.stratum, minlength=len(self.sample.sizes)) == 0

    @cached_property
    def unlabelled(self) -> Array:
        """The items of each set of the frame, if its stratum has no label; else 0."""
        return self.sample.frame.count * self.has_no_label[self.sample.frame.stratum]

    @cached_property
    def mostly_unlabelled(self) -> Array:
        """Whether most of a slice, or of where two models differ, is in strata without a label."""
        frame, n_slices = self.sample.frame, self.sample.n_slices
        at_stake: Array | bool = True
        if self.n_models == 2 and self.predictions_known:
            at_stake = np.not_equal(*frame.predicted)
        blind, there = (
            add_by(frame.slice, n * at_stake, n_slices) for n in (self.unlabelled, frame.count)
        )
        return 2 * blind > there

    def certain(self, estimate: Array, least: float, most: float) -> Array:
        """Return the range (slices, 2) of a metric from `least` to `most`, or of its difference."""
        settled, frame = self.is_census, self.sample.frame
        if self.n_models == 2:
            least, most = least - most, most - least
            if self.lists_predictions:
                differ = frame.add_up(1.0 * np.not_equal(*frame.predicted), self.sample.n_slices)
                settled = settled | (differ == 0)
        return np.where(settled[:, None], estimate[:, None], [least, most])

    @classmethod
    def from_table(cls, tables: Tables) -> "Audit":
        """Take one square table of predicted × true classes, whose rows were the strata."""
        weights, cells = tables.design.group_weights, tables.cells[0]
        sizes = (tables.seen if weights is None else weights / item_unit(tables))[0]
        cells = np.column_stack(
            [np.zeros(len(cells)) if tables.unknown is None else tables.unknown[0], cells]
        )
        row, column = np.nonzero(cells)
        weight = sizes[row] / cells.sum(axis=1)[row]
        drawn = Items.of(
            len(row),
            row[None],
            stratum=row,
            true=column - 1,
            count=cells[row, column],
            weight=weight,
        )
        (present,) = np.nonzero(sizes)
        frame = Items.of(len(present), present[None], stratum=present, count=sizes[present])
        return cls(Sample(drawn, frame, sizes), with_spare_label(tables.layout.groups))
