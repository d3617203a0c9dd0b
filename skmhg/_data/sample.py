"""The one internal form of a design on items: what was drawn, and from what."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from .._numerics.arrays import Array, distinct
from .._numerics.two_points import two_points
from .labels import Labels

# In place of a true class, for an item that was drawn but not inspected; and in place of a
# prediction, where it may be any.
UNKNOWN = -1
_MOST_WEIGHTS = 4096
_PLAIN = {"count": 1.0, "weight": 1.0} | dict.fromkeys(
    ("stratum", "slice", "wave", "cluster", "true"), 0
)


@dataclass(frozen=True)
class Items:
    """Sets of `count` items that agree in everything else; labels are given by position.

    `weight` is the number of the population's items that one stands for, and `predicted` is
    (models, sets). A column that says nothing is a broadcast constant, and takes no memory.
    """

    count: Array
    stratum: Array
    slice: Array
    wave: Array
    cluster: Array
    weight: Array
    true: Array
    predicted: Array

    @classmethod
    def of(cls, length: int, predicted: Array | None = None, **given: Array | float) -> "Items":
        """Take the columns that say something; the others are 1 for amounts, and else 0."""
        columns = _PLAIN | given
        return cls(
            **{name: np.broadcast_to(column, length) for name, column in columns.items()},
            predicted=np.empty((0, length), np.intp) if predicted is None else predicted,
        )

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, at: Array) -> "Items":
        """Take the sets at some positions."""
        return Items(*(take(getattr(self, field.name), at) for field in fields(self)))

    def merged(self) -> "Items":
        """Gather the sets that agree in everything; many items' weights, into two for each set."""
        many_weights = (
            len(self) > _MOST_WEIGHTS and self.weight.strides[0] and (self.count == 1).all()
        )
        design = (
            self.stratum,
            self.slice,
            self.wave,
            self.cluster,
            *[self.weight] * (not many_weights),
        )
        columns = (column for column in (*design, self.true, *self.predicted) if column.strides[0])
        example, position = distinct(self.stratum, *columns)
        if many_weights:
            # Estimates and standard errors need only the sums of the weights and of their squares.
            count, weight = (each.T.ravel() for each in two_points(position, self.weight, example))
            (kept,) = np.nonzero(count)
            return replace(self[example[kept // 2]], count=count[kept], weight=weight[kept])
        return replace(self[example], count=np.bincount(position, self.count, len(example)) * 1.0)

    def add_up(self, values: Array | float, n_slices: int) -> Array:
        """Add `values` (..., sets), times the counts, into (..., slices)."""
        values = np.atleast_1d(values)
        if values.shape[-1] == 1:
            return values * np.bincount(self.slice, self.count, n_slices)
        return add_by(self.slice, values * self.count, n_slices)


def take(values: Array, at: Array) -> Array:
    """Take along the last axis, and keep a constant as a broadcast one."""
    if values.shape[-1] == 1 or (values.size and not values.strides[-1]):
        return np.broadcast_to(values[..., :1], (*values.shape[:-1], len(at)))
    return values.take(at, axis=-1)


def add_by(bins: Array, values: Array, n_bins: int) -> Array:
    """Add the last axis into bins."""
    rows = values.reshape(int(np.prod(values.shape[:-1])), -1)
    sums = np.array([np.bincount(bins, row, n_bins) for row in rows], dtype=float)
    return sums.reshape(*values.shape[:-1], n_bins)


@dataclass(frozen=True)
class Sample:
    """The items that were `drawn`, and the `frame` of what the strata hold.

    Attributes
    ----------
    sizes : ndarray of shape (strata,)
        Each stratum's items. Unlimited strata share `UNBOUNDED` items.
    counted : bool
        Whether the frame's counts are known; if not, it only lists what is possible.
    listed : bool
        Whether the frame comes from a row for every item.
    unseen : float
        The items outside all strata, if those are themselves a random sample.
    n_waves : int or None
        The number of waves, if the bounds must hold over all of them.
    unit_fraction : ndarray of shape (strata,) or None
        If the sampling units are clusters or weighted items, the share of them that was drawn, or
        0 where there is no finite-population correction. A weighted item's cluster is `UNKNOWN`.
    item_unit : float
        What one item is in the unit of a total; NaN if the population has no total.
    """

    drawn: Items
    frame: Items
    sizes: Array
    counted: bool = True
    listed: bool = True
    slices: Labels | None = None
    unseen: float = 0.0
    n_waves: int | None = None
    unit_fraction: Array | None = None
    item_unit: float = 1.0

    @property
    def n_slices(self) -> int:
        return 1 if self.slices is None else len(self.slices)

    @cached_property
    def has_unknown(self) -> bool:
        """Whether some item was drawn but not inspected."""
        return bool(self.drawn.true.min(initial=0) == UNKNOWN)

    @cached_property
    def inspected(self) -> Items:
        """The inspected items, weighted up for the others of their stratum."""
        drawn = self.drawn
        if not self.has_unknown:
            return drawn
        found = drawn[np.flatnonzero(drawn.true != UNKNOWN)]
        before, after = (
            np.bincount(items.stratum, items.count * items.weight, len(self.sizes))[found.stratum]
            for items in (drawn, found)
        )
        return replace(found, weight=found.weight * before / after)

    def merged(self) -> "Sample":
        """Gather the sets that agree in everything."""
        return replace(self, drawn=self.drawn.merged(), frame=self.frame.merged())

    def up_to(self, n_waves: int) -> "Sample":
        """Return the sample as it stood after some waves."""
        earlier = np.flatnonzero(self.drawn.wave < n_waves)
        return replace(self, drawn=self.drawn[earlier], n_waves=n_waves)
