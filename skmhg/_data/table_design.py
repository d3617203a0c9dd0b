"""How a sample was drawn."""

from dataclasses import dataclass

from .._numerics.arrays import Array


@dataclass(frozen=True)
class TableDesign:
    """How each table's sample was drawn: settled from what the caller passed, never from counts.

    Attributes
    ----------
    population : ndarray of shape (tables,), optional
        The number of items. Without it the population is unlimited.
    group_counts : ndarray of shape (tables, groups), optional
        The items of which only the group was seen.
    group_weights : ndarray of shape (tables, groups), optional
        Areas or shares, in place of both: each group is then unlimited, and results are in the
        unit of the weights.
    overlapping : bool
        Whether the group counts are a sample of their own, which may include sampled items.
    """

    population: Array | None = None
    group_counts: Array | None = None
    group_weights: Array | None = None
    overlapping: bool = False

    @property
    def stratified(self) -> bool:
        """Whether the groups may have been strata, so that their sample sizes say nothing."""
        return self.group_counts is not None or self.group_weights is not None

    def __getitem__(self, rows: slice | Array) -> "TableDesign":
        population, group_counts, group_weights = (
            None if part is None else part[rows]
            for part in (self.population, self.group_counts, self.group_weights)
        )
        return TableDesign(population, group_counts, group_weights, self.overlapping)
