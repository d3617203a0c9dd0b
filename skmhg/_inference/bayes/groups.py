"""What a design tells about the sizes of the groups."""

from dataclasses import dataclass

import numpy as np

from ..._data.tables import Tables
from ..._numerics.arrays import TINY, Array, normalize, total


@dataclass(frozen=True)
class GroupData:
    """The unsampled part of each population, in items, in the weights' unit or as a share.

    Attributes
    ----------
    counts : ndarray of shape (tables, groups)
        The random sample of groups.
    placed : ndarray of shape (tables, groups)
        The part whose group is known.
    unplaced : ndarray of shape (tables, 1)
        The part whose group is not.
    surplus : ndarray of shape (tables, groups), optional
        Sampled items that `counts` cannot have included.
    """

    counts: Array
    placed: Array
    unplaced: Array
    surplus: Array | None = None

    @classmethod
    def of(cls, tables: Tables) -> "GroupData":
        design, sampled = tables.design, total(tables.cells)
        if design.group_weights is not None:
            return cls(sampled, design.group_weights, np.zeros((len(tables), 1)))
        # Beside a separate sample of groups, the sample itself may have been stratified.
        separate = design.overlapping and design.stratified
        counts = sampled
        if design.group_counts is not None:
            counts = design.group_counts if separate else sampled + design.group_counts
        if design.population is None:
            return cls(counts, np.zeros_like(counts), np.ones((len(tables), 1)))
        certain = np.maximum(counts, sampled)
        unplaced = (design.population - total(certain))[:, None]
        return cls(counts, certain - sampled, unplaced, certain - counts if separate else None)

    def of_unplaced(self, shares: Array) -> Array:
        """Turn the groups' shares of the uncounted items into their shares of the unplaced ones."""
        if self.surplus is None:
            return shares
        uncounted = self.unplaced + total(self.surplus)[:, None]
        return normalize(np.maximum(uncounted * shares - self.surplus, TINY * shares))

    def sizes(self, shares: Array) -> Array:
        """Return each group's unsampled part, given the groups' shares."""
        return self.placed + self.unplaced * self.of_unplaced(shares)
