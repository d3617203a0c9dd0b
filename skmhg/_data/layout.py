"""The shape and labels of a table, and matching other values to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from .._numerics.arrays import Array
from .column_names import (
    cell_columns,
    group_count_columns,
    is_cell_column,
    names_a_cell,
    parse_cell,
)
from .labels import Labels, order_of, positions, show, text
from .limits import check_table_size

POPULATION_COLUMN = "population_size"
SINGLE_GROUP = "all"
# The dtype that the installed pandas gives to text.
_TEXT = pd.Index([SINGLE_GROUP]).dtype
# Making a column of text costs more than a small table's bounds, so the short ones are reused.
_FEW_LABELS = 500


@dataclass(frozen=True)
class Layout:
    """Groups × categories. An axis without labels is known by position.

    `spare` says whether the last group, and the last category, were added by
    `Tables.with_spare_labels`.
    """

    n_groups: int
    n_categories: int
    group_labels: Labels | None = None
    category_labels: Labels | None = None
    spare: tuple[bool, bool] = (False, False)

    @classmethod
    def from_labels(cls, groups: Sequence[Any], categories: Sequence[Any]) -> "Layout":
        return cls(len(groups), len(categories), tuple(groups), tuple(categories))

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_groups, self.n_categories

    @property
    def n_cells(self) -> int:
        return self.n_groups * self.n_categories

    @property
    def groups(self) -> Labels:
        if self.group_labels is not None:
            return self.group_labels
        return (SINGLE_GROUP,) if self.n_groups == 1 else tuple(range(self.n_groups))

    @property
    def categories(self) -> Labels:
        return self.category_labels or tuple(range(self.n_categories))

    @property
    def listed(self) -> "Layout":
        """The layout as the user gave it, without spare labels."""
        if not any(self.spare):
            return self
        m, n = self.n_groups - self.spare[0], self.n_categories - self.spare[1]
        groups, categories = self.group_labels, self.category_labels
        return Layout(m, n, groups and groups[:m], categories and categories[:n])

    def only_listed(self, values: Array) -> Array:
        """Drop the spare cells from values of shape (tables, cells, ...)."""
        if not any(self.spare):
            return values
        (m, n), rest = self.listed.shape, values.shape[2:]
        return values.reshape(-1, *self.shape, *rest)[:, :m, :n].reshape(-1, m * n, *rest)

    def fits(self, shape: tuple[int, int]) -> bool:
        """Return whether this has the `shape`, in which -1 stands for any number."""
        return all(given in (-1, found) for given, found in zip(shape, self.shape, strict=True))

    def name_cell(self, group: int, category: int) -> str:
        if self.n_groups == 1:
            return f"category {show(self.categories[category])}"
        return f"cell ({show(self.groups[group])}, {show(self.categories[category])})"

    def name_group(self, group: int) -> str:
        return f"group {show(self.groups[group])}"

    def diagonal(self) -> Array:
        """Return the position of the category that has each group's label, or -1."""
        if self.n_groups == 1 or (
            # Mere numbering says nothing, unless the table is square.
            self.n_groups != self.n_categories
            and _is_numbering(self.groups)
            and _is_numbering(self.categories)
        ):
            return np.full(self.n_groups, -1)
        return positions(self.groups, self.categories)

    def columns(self, with_group_counts: bool = False) -> list[str]:
        """Name the columns of a row."""
        names = cell_columns(self.groups, self.categories)
        return names + group_count_columns(self.groups) if with_group_counts else names

    def tidy_labels(self) -> dict[str, Any]:
        """Return the group and category columns of a frame with one row per cell."""
        m, n = self.shape
        groups = self.groups if self.group_labels is not None or m == 1 else None
        return {
            "group": _column(groups, m, each=n, times=1),
            "category": _column(self.category_labels, n, each=1, times=m),
        }

    def by_group(self, values: Any, what: str) -> Any:
        """Put one value per group in this layout's order, by label if it has labels."""
        if isinstance(values, dict):
            values = pd.Series(values)
        if isinstance(values, pd.Series):
            values = values.iloc[_order(values.index.tolist(), self.group_labels, what)]
        if np.shape(values) != (self.n_groups,):
            raise ValueError(
                f"{what} needs one value for each of the {self.n_groups} groups, "
                f"but has shape {np.shape(values)}."
            )
        return values

    def by_cell(self, values: Any, what: str) -> Array:
        """Put one value per cell in this layout's shape and order, by label if it has labels."""
        if any(self.spare):
            return np.pad(self.listed.by_cell(values, what), [(0, int(s)) for s in self.spare])
        values, groups, categories = split_labels(values)
        if groups is not None and categories is not None:
            if not len(groups) == self.n_groups == 1:
                values = values[_order(groups, self.group_labels, what)]
            values = values[:, _order(categories, self.category_labels, what)]
        values = np.asarray(values)
        if values.shape not in (self.shape, (self.n_cells,), (1, self.n_cells)):
            raise ValueError(f"{what} has shape {values.shape}, but the table is {self.shape}.")
        return values.reshape(self.shape)


def as_index(labels: Labels) -> pd.Index:
    return pd.Index(list(labels), tupleize_cols=False)


def _column(labels: Labels | None, n_labels: int, each: int, times: int) -> Any:
    """Repeat `each` label, or number, and the whole so many `times`, in the dtype pandas infers."""
    is_text = labels is not None and set(map(type, labels)) == {str}
    if is_text and n_labels * each * times <= _FEW_LABELS:
        return _short_text_column(labels, each, times).copy()
    at = np.arange(n_labels * each * times) // each % n_labels
    if labels is None:
        return at
    return (pd.array(labels, dtype=_TEXT) if is_text else as_index(labels).array).take(at)


@lru_cache
def _short_text_column(labels: Labels, each: int, times: int) -> Any:
    return pd.array([label for label in labels for _ in range(each)] * times, dtype=_TEXT)


def _is_numbering(labels: Sequence[Any]) -> bool:
    return set(map(text, labels)) == set(map(str, range(len(labels))))


def _order(given: Sequence[Any], wanted: Labels | None, what: str) -> Array:
    if wanted is None:
        wanted = tuple(range(len(given))) if _is_numbering(given) else tuple(given)
    return order_of(given, wanted, what)


def split_labels(table: Any) -> tuple[Any, Labels | None, Labels | None]:
    """Return the values (groups, categories) of a dict, Series or frame, and both its labels.

    Anything else comes back as it is, without labels.
    """
    if isinstance(table, dict):
        labels, values = tuple(table), _dict_values(table)
    elif isinstance(table, pd.Series):
        labels, values = tuple(table.index.tolist()), table.to_numpy()
    elif isinstance(table, pd.DataFrame):
        labels, values = tuple(table.columns.tolist()), table.to_numpy()
        if not (len(values) == 1 and labels and is_cell_column(labels[0])):
            return values, tuple(table.index.tolist()), labels
        values = values[0]
    else:
        return table, None, None
    if any(map(names_a_cell, labels)):
        return _unstack(values, labels)
    return values[None], (SINGLE_GROUP,), labels


def _dict_values(table: dict[Any, Any]) -> Array:
    values = list(table.values())
    types = set(map(type, values))
    if types <= {int, float} or types == {bool}:
        return np.array(values)
    if any(isinstance(value, dict) or np.ndim(value) for value in values):
        raise ValueError("A nested dict is ambiguous: pass a DataFrame with a row per group.")
    return pd.Series(values).to_numpy()


def _unstack(values: Array, names: Labels) -> tuple[Array, Labels, Labels]:
    """Spread values that are named by cell over a table, in order of first appearance."""
    groups: dict[Any, int] = {}
    categories: dict[Any, int] = {}
    places: dict[tuple[int, int], None] = {}
    for name in names:
        if not names_a_cell(name):
            raise ValueError(f"{show(name)} is not a cell: pass the cell counts alone.")
        group, category = parse_cell(name)
        row = groups.setdefault(group, len(groups))
        column = categories.setdefault(category, len(categories))
        if (row, column) in places:
            raise ValueError(f"The cell {name} is given twice.")
        places[row, column] = None
    check_table_size(len(groups), len(categories))
    table = np.zeros((len(groups), len(categories)), dtype=values.dtype)
    table[tuple(zip(*places, strict=True))] = values
    return table, tuple(groups), tuple(categories)
