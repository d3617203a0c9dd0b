"""Tell what each column of a frame of rows holds."""

from itertools import product, takewhile
from typing import Any

import numpy as np
import pandas as pd

from .._data.column_names import is_cell_column, parse_cell, parse_group_count
from .._data.labels import check_labels, listing, order_of, show
from .._data.layout import POPULATION_COLUMN, Layout
from .._numerics.arrays import Array
from .frames import labels_to_index


def holds_rows(table: Any) -> bool:
    """Return whether this is a frame of rows with written names, or one row of such a frame."""
    if isinstance(table, pd.DataFrame):
        return any(map(is_cell_column, table.columns.tolist()))
    if isinstance(table, pd.Series) and table.index.nlevels == 1:
        return any(map(is_cell_column, table.index.tolist()))
    return False


def _is_called(column: Any, name: Any) -> bool:
    """A ColumnTransformer puts a prefix before a name, and two levels of columns a blank after."""
    if isinstance(column, str) and isinstance(name, str):
        return column == name or column.endswith(f"__{name}")
    return np.ndim(name) == 0 and column in (name, (name, ""))


def find_column(names: list[Any], name: Any, parameter: str) -> int:
    """Return the position of the column that `parameter` names."""
    if name in names:
        return names.index(name)
    found = [at for at, column in enumerate(names) if _is_called(column, name)]
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(
            f"{parameter} names the column {show(name)}, which may be any of "
            f"{listing(names[at] for at in found)}. Give its whole name."
        )
    raise ValueError(
        f"{parameter} names the column {show(name)}, which X lacks. "
        f"Its last columns are {listing(names[-5:])}."
    )


def _has_a_role(column: Any, named: list[Any]) -> bool:
    if is_cell_column(column) or parse_group_count(column) is not None:
        return True
    return any(_is_called(column, name) for name in named if isinstance(name, str))


def with_table_labels(rows: pd.DataFrame, named: list[Any]) -> pd.DataFrame:
    """Restore the index that a file, or a library without one, left in front of the cells.

    `named` are the columns known to hold something else.
    """
    if rows.columns.empty or is_cell_column(rows.columns[0]) or not holds_rows(rows):
        return rows
    labels = [
        column
        for column in takewhile(lambda name: not is_cell_column(name), rows.columns)
        if not _has_a_role(column, [*named, POPULATION_COLUMN])
        and column not in named
        and rows.dtypes[[column]].iloc[0].kind != "f"
    ]
    return labels_to_index(rows, labels) if labels else rows


def without_unused_columns(
    rows: pd.DataFrame, population_size: Any, covariates: list[Any]
) -> tuple[pd.DataFrame, str | None]:
    """Set aside the columns that a report has no use for, and find that of the population sizes.

    Text labels the tables. Numbers are dropped, unless they may be the missing population sizes.
    """
    rows = with_table_labels(rows, [population_size, *covariates])
    others = [name for name in rows.columns.tolist() if not _has_a_role(name, covariates)]
    wanted = population_size if isinstance(population_size, str) else POPULATION_COLUMN
    column = None
    if isinstance(population_size, str) or any(_is_called(name, wanted) for name in others):
        column = rows.columns[find_column(rows.columns.tolist(), wanted, "population_size")]
    others = [name for name in others if name != column]
    if not others:
        return rows, column
    numbers = rows[others].select_dtypes("number")
    if column is None:
        for name, values in numbers.items():
            # A number is each table's size, so their total in its place would be a mistake.
            is_total = len(rows) > 1 and np.array_equal(population_size, values.sum())
            whole = ((values > 1) & (values % 1 == 0)).any() and (values.dropna() % 1 == 0).all()
            if whole and (population_size is None or is_total):
                raise ValueError(
                    f"The rows have the column {show(name)} beside their counts. If it holds the "
                    f"tables' sizes, pass population_size={show(name)}; otherwise drop it."
                )
    labels = [name for name in others if name not in numbers.columns]
    rows = rows.drop(columns=numbers.columns)
    return rows.set_index(labels, append=True) if labels else rows, column


def grid_layout(names: list[Any]) -> Layout:
    """Read the labels off the first group and each group's first column, then check the rest."""
    first = parse_cell(names[0])[0]
    categories = [cell[1] for cell in takewhile(lambda c: c[0] == first, map(parse_cell, names))]
    groups = [parse_cell(name)[0] for name in names[:: len(categories)]]
    layout, written = Layout.from_labels(groups, categories), isinstance(names[0], str)
    if len(names) != layout.n_cells or not (
        all(map(str.endswith, names, layout.columns()))
        if written
        else names == list(product(groups, categories))
    ):
        raise ValueError(
            "The cell columns of X must run group by group, each group with the same categories "
            "in the same order. Restore that order, or build X with as_row or Tabulator."
        )
    for labels in (groups, categories):
        # Written names come from as_row or Tabulator, where spellings were checked or declared.
        check_labels(labels, "X", exact=written)
    return layout


def group_count_order(names: list[Any], layout: Layout) -> Array:
    """Put the columns that remain, which must be all the group counts or none, in order."""
    groups = list(map(parse_group_count, names))
    if stray := [name for name, group in zip(names, groups, strict=True) if group is None]:
        raise ValueError(
            f"X has columns that are neither cells nor group counts: {listing(stray)}. "
            "Drop them, or name one as population_size. The Bayes estimators also take covariates."
        )
    if not groups:
        return np.arange(0)
    return order_of(groups, layout.groups, "Among its group counts, X")
