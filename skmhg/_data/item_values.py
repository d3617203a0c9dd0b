"""Quantities that give each item any value: means, and the linear parts of smooth functions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._numerics.arrays import Array
from .breakdown import Case
from .sample import UNKNOWN, Items, Sample, take


@dataclass(frozen=True)
class ItemValues:
    """What each set of items is worth to some quantities, in the set's own slice.

    The first axis holds the numerator and, for ratios, the denominator. The last may have length
    1, where all sets are alike.

    Attributes
    ----------
    drawn : ndarray of shape (sides, quantities, drawn sets)
        The values found; any finite number for an item that was not inspected.
    drawn_ends : ndarray of shape (sides, ends, quantities, drawn sets)
        The extreme values that each could have had.
    frame_ends : ndarray of shape (sides, ends, quantities, sets of the frame)
        The same for the frame.
    continuous : bool
        Whether an item may lie between its ends. If not, it has one of two values.
    """

    drawn: Array
    drawn_ends: Array
    frame_ends: Array
    continuous: bool = True

    @property
    def is_ratio(self) -> bool:
        return len(self.drawn) == 2

    @property
    def n_quantities(self) -> int:
        return self.drawn.shape[1]

    @property
    def numerators(self) -> "ItemValues":
        """The sums above the line."""
        return ItemValues(self.drawn[:1], self.drawn_ends[:1], self.frame_ends[:1], self.continuous)

    def map(self, sample: Sample, function: Callable[[Array, Items], Array]) -> "ItemValues":
        """Transform values and ends alike; `function` takes them with the sets that they are of."""
        return ItemValues(
            function(self.drawn, sample.drawn),
            function(self.drawn_ends, sample.drawn),
            function(self.frame_ends, sample.frame),
        )

    def scaled(self, sample: Sample, factors: Array) -> "ItemValues":
        """Multiply by a factor for each row of the results, which run by slice, then quantity."""
        by_slice = factors.reshape(sample.n_slices, -1).T
        return self.map(sample, lambda values, items: values * take(by_slice, items.slice))

    def residuals(self, sample: Sample, ratios: Array) -> "ItemValues":
        """Return "numerator - ratio × denominator" as a sum, given each row's ratio."""
        by_slice = ratios.reshape(sample.n_slices, -1).T
        return self.map(sample, lambda v, items: v[:1] - take(by_slice, items.slice) * v[1:])

    def in_case(self, sample: Sample, case: Case | None) -> tuple[Sample, "ItemValues"]:
        """Give the unknown items the value that the `case` says; without one, leave them out."""
        if not sample.has_unknown:
            return sample, self
        known = sample.drawn.true != UNKNOWN
        if case is None:
            (at,) = np.nonzero(known)
            kept = replace(self, drawn=take(self.drawn, at), drawn_ends=take(self.drawn_ends, at))
            return replace(sample, drawn=sample.inspected), kept
        filled = np.where(known, self.drawn, extreme_end(self.drawn_ends, *case))
        drawn = replace(sample.drawn, true=np.zeros_like(sample.drawn.true))
        return replace(sample, drawn=drawn), replace(self, drawn=filled)


def residual(values: Array, ratio: Array | float) -> Array:
    """Return "numerator - ratio × denominator" or, for a sum, the values themselves."""
    return values[0] if len(values) == 1 else values[0] - ratio * values[1]


def extreme_end(ends: Array, sign: int, ratio: Array | float) -> Array:
    """Return each set's end with the least (-1) or the greatest (+1) residual."""
    worth = sign * residual(ends, ratio)
    best, most = ends[:, 0], worth[0]
    for end in range(1, len(worth)):
        best, most = np.where(worth[end] > most, ends[:, end], best), np.maximum(most, worth[end])
    return best
