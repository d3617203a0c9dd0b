"""Sums and ratios over the cells of tables, and their tallies."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from .._numerics.arrays import Array, distinct, normalize, sum_by, total
from .._numerics.hypergeometric import UNBOUNDED
from .layout import Layout
from .table_design import TableDesign
from .tables import Tables
from .tally import Tally


class Quantities(Protocol):
    """Sums or ratios that sort the cells of each group into a few kinds."""

    def __len__(self) -> int: ...

    @property
    def values(self) -> tuple[Array, Array | None]:
        """Each kind's numerator and denominator, as (kinds, groups or 1)."""

    def add_up(self, cells: Array) -> Array:
        """Turn (tables, groups, categories) into (kinds, tables, quantities, groups)."""

    def of_groups(self) -> "Quantities | None":
        """Return the same for `groups_as_categories`, if an item's group alone gives its value."""

    def with_unknown(self, end: int) -> "Quantities":
        """Return the same for `Tables.with_unknown_as_category`.

        The unknown items lower each quantity all they can at `end` 0, and raise it at `end` 1.
        """


@dataclass(frozen=True)
class CellValues:
    """One sum, or one ratio, that gives the items of each cell a value.

    `kind` (groups, categories) numbers the cells that are worth the same. If `continuous`, it has
    two columns more than the table: an unsampled item may be worth anything between them.
    """

    kind: Array
    values: tuple[Array, Array | None]
    continuous: bool = False

    @classmethod
    def of(
        cls, numerator: Array, denominator: Array | None = None, continuous: bool = False
    ) -> "CellValues":
        """Take what one item of each cell (groups, categories) adds above and below the line."""
        sides = [side * 1.0 for side in (numerator, denominator) if side is not None]
        example, kind = distinct(*(side.ravel() for side in sides))
        values = [side.ravel()[example, None] for side in sides]
        below = None if denominator is None else values[1]
        return cls(kind.reshape(numerator.shape), (values[0], below), continuous)

    def __len__(self) -> int:
        return 1

    def of_groups(self) -> "CellValues | None":
        if (self.kind != self.kind[:, :1]).any():
            return None
        return CellValues(self.kind[:, :1].T, self.values)

    def with_unknown(self, end: int) -> "CellValues":
        above, below = (None if side is None else side[self.kind, 0] for side in self.values)
        assert above is not None
        if below is None:
            adverse = above.max(axis=1) if end else above.min(axis=1)
            at = above.shape[1] - 2 * self.continuous
            return CellValues.of(np.insert(above, at, adverse, axis=1), None, self.continuous)
        # What raises a ratio most is what lowers its reciprocal most.
        adverse = _lowest_ratio(below, above)[::-1] if end else _lowest_ratio(above, below)
        return CellValues.of(np.c_[above, adverse[0]], np.c_[below, adverse[1]])

    def add_up(self, cells: Array) -> Array:
        n_kinds, n_groups = len(self.values[0]), len(self.kind)
        bins = self.kind * n_groups + np.arange(n_groups)[:, None]
        sums = sum_by(bins.ravel(), cells.reshape(len(cells), -1).T, n_kinds * n_groups)
        return sums.reshape(n_kinds, 1, n_groups, -1).transpose(0, 3, 1, 2)

    def as_one_group(self) -> "CellValues":
        """Add up over the groups too."""
        return replace(self, kind=self.kind.reshape(1, -1))

    def by_category(self) -> "CellValues":
        """Make a kind of categories that are alike in every group, if that leaves fewer kinds."""
        numerator, denominator = self.values
        if len(numerator) <= 2:
            return self
        # As one string of bytes each, the columns sort far faster.
        as_bytes = np.ascontiguousarray(self.kind.T, dtype=">i8").view(f"V{8 * len(self.kind)}")
        _, first, alike = np.unique(as_bytes, return_index=True, return_inverse=True)
        columns = self.kind[:, first]
        if len(numerator) <= columns.shape[1]:
            return self
        values = numerator[columns.T, 0], None if denominator is None else denominator[columns.T, 0]
        return replace(self, kind=np.tile(alike.ravel(), (len(self.kind), 1)), values=values)


def _lowest_ratio(above: Array, below: Array) -> Array:
    """Return the values, as (2, groups), with which an item lowers a ratio at least as any other.

    An item lowers a ratio R the more, the smaller ``above - R * below`` is. That is linear in R, so
    a cell that is least at the two extreme ratios is least at all. Where a group has no such
    cell, its least numerator over its greatest denominator serves.
    """
    counts = (above > 0) | (below > 0)
    tops, bottoms = above[counts], below[counts]
    order = np.argsort(tops / (tops + bottoms))
    least = np.ones(above.shape, dtype=bool)
    for extreme in order[[0, -1]]:
        residual = above * bottoms[extreme] - tops[extreme] * below
        least &= residual == residual.min(axis=1, keepdims=True)
    cell = np.arange(len(above)), least.argmax(axis=1)
    return np.where(
        least.any(axis=1), [above[cell], below[cell]], [above.min(axis=1), below.max(axis=1)]
    )


@dataclass(frozen=True)
class CategoryTotals:
    """The totals of the categories at some `positions`, each `with_last` category added or not."""

    positions: slice
    with_last: bool = False

    def __len__(self) -> int:
        return self.positions.stop - self.positions.start

    @property
    def values(self) -> tuple[Array, Array | None]:
        return np.array([[1.0], [0.0]]), None

    def add_up(self, cells: Array) -> Array:
        column = cells[:, :, self.positions].transpose(0, 2, 1)
        if self.with_last:
            column = column + cells[:, None, :, -1]
        return np.array([column, total(cells)[:, None] - column])

    def of_groups(self) -> Quantities | None:
        return None

    def with_unknown(self, end: int) -> Quantities:
        return replace(self, with_last=bool(end))


class GroupTotals(CategoryTotals):
    """The totals of the groups at some `positions`."""

    def add_up(self, cells: Array) -> Array:
        sizes = total(cells)[:, None]
        own = np.arange(cells.shape[1])[self.positions, None] == np.arange(cells.shape[1])
        return np.array([sizes * own, sizes * ~own])

    def of_groups(self) -> Quantities | None:
        return CategoryTotals(self.positions)


def item_unit(tables: Tables) -> float:
    """Return what one item of a tally is, in the unit of the results."""
    design = tables.design
    if design.group_weights is not None:
        return design.group_weights.sum() / UNBOUNDED
    return 1.0 if design.population is not None else 1 / UNBOUNDED


def tally_tables(
    quantities: Quantities, tables: Tables, n_together: int = 1, guess: Array | None = None
) -> Tally:
    """Tally each run of `n_together` tables as one population; its quantities stay adjacent.

    `guess` is shaped like the cells, and gives shares to groups without a sampled item.
    """
    design = tables.design
    within_groups = design.stratified and (
        design.group_weights is not None or tables.layout.n_groups > 1
    )
    shape, continuous = tables.layout.shape, False
    if isinstance(quantities, CellValues):
        shape, continuous = quantities.kind.shape, quantities.continuous
        quantities = quantities.by_category() if within_groups else quantities.as_one_group()

    def add_up(cells: Array) -> Array:
        if n_lacking := shape[1] - cells.shape[2]:
            cells = np.pad(cells, [(0, 0), (0, 0), (0, n_lacking)])
        return quantities.add_up(cells)

    counts, possible = add_up(tables.cells), add_up(np.ones((1, *shape)))
    shares = None if guess is None else add_up(guess)
    size = np.full(len(tables), UNBOUNDED) if design.population is None else design.population
    sampled, unseen = total(tables.flat), np.zeros(len(tables))
    if design.group_weights is not None:
        unsampled = design.group_weights / item_unit(tables)
    elif within_groups:
        unsampled, unseen = tables.group_only, size - total(tables.seen)
    else:
        # One random sample, of which the groups are merely a part of the outcome.
        counts, possible = total(counts)[..., None], total(possible)[..., None]
        shares = None if shares is None else total(shares)[..., None]
        unsampled = (size - sampled)[:, None]

    def side_by_side(values: Array) -> Array:
        """Turn (kinds, tables, quantities, groups) into (kinds, quantities, strata)."""
        n_kinds, _, _, n_groups = shape = (len(values), *counts.shape[1:])
        runs = np.broadcast_to(values, shape).reshape(n_kinds, -1, n_together, *shape[2:])
        return runs.transpose(0, 1, 3, 2, 4).reshape(n_kinds, -1, n_together * n_groups)

    numerator, denominator = (
        None if v is None else np.tile(v[:, None], n_together if v.shape[1] > 1 else 1)
        for v in quantities.values
    )
    assert numerator is not None
    return Tally(
        side_by_side(counts),
        side_by_side(possible > 0),
        numerator,
        denominator,
        side_by_side(unsampled[None, :, None])[0],
        total(unseen.reshape(-1, n_together)).repeat(len(quantities)),
        guess=None if shares is None else side_by_side(shares),
        continuous=continuous,
    )


def groups_as_categories(tables: Tables) -> Tables:
    """Return all the items seen as one random sample, in which only the group was noted."""
    return Tables(
        Layout(1, tables.layout.n_groups), tables.seen[:, None], TableDesign(tables.population)
    )


def with_unknown_shared_out(tables: Tables) -> Tables:
    """Weight a random sample's groups up for the items that each lost, as strata are anyway."""
    if tables.design.stratified:
        return tables
    found, drawn = total(tables.cells), total(tables.with_unknown_as_category().cells)
    like = np.where(found[..., None] > 0, tables.cells, tables.cells.sum(axis=1, keepdims=True))
    sizes = normalize(drawn) * total(found)[:, None]
    return replace(tables, cells=normalize(like) * sizes[..., None])


def categories_alone(tables: Tables) -> Tables:
    """Return a random sample as if only the category had been noted."""
    cells = tables.cells.sum(axis=1, keepdims=True)
    return Tables(Layout(1, tables.layout.n_categories), cells, TableDesign(tables.population))
