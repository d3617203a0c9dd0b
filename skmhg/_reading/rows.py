"""Read ``X``, in which one row is one table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._data.column_names import names_a_cell
from .._data.labels import check_table_labels, order_of, show
from .._data.layout import Layout
from .._data.limits import check_table_size
from .._data.table_design import TableDesign
from .._data.tables import Tables
from .._numerics.arrays import Array
from .columns import find_column, grid_layout, group_count_order, with_table_labels
from .frames import to_pandas
from .margins import refuse_margins
from .validation import (
    as_array,
    as_counts,
    as_covariates,
    as_sample,
    check_names,
    check_whole,
    is_number,
    refuse_bookkeeping,
)

Columns = slice | Array


@dataclass(frozen=True)
class RowFormat:
    """Where a row keeps its cells, group counts, population size and covariates."""

    layout: Layout
    width: int
    cells: Columns
    group_counts: Columns | None = None
    population: int | None = None
    names: pd.Index | None = None
    covariates: Array | None = None

    def read(self, X: Any, population_size: Any) -> Tables:
        """Validate a frame or matrix whose columns stand in this format's order."""
        index = X.index if isinstance(X, pd.DataFrame) else None

        def read_columns(columns: Columns, convert: Any = as_counts) -> Array:
            def locate(row: int, column: int) -> str:
                name = self._name_column(np.arange(self.width)[columns][column])
                return f"{name} of table {show(row if index is None else index[row])}"

            return convert(values[:, columns], locate)

        values = as_array(X, "X")
        cells = read_columns(self.cells, as_sample).reshape(len(values), *self.layout.shape)
        population = group_counts = covariates = None
        if self.group_counts is not None:
            group_counts = read_columns(self.group_counts)
        if self.population is not None:
            population = read_columns(np.array([self.population]))[:, 0]
        elif population_size is not None:
            population = np.full(len(cells), float(check_whole(population_size, "population_size")))
        if self.covariates is not None:
            covariates = read_columns(self.covariates, as_covariates)
        return Tables(self.layout, cells, TableDesign(population, group_counts), index, covariates)

    def _name_column(self, column: int) -> str:
        if self.names is not None:
            return f"column {show(self.names[column])}"
        if column < self.layout.n_cells:
            return self.layout.name_cell(*divmod(column, self.layout.n_categories))
        return f"the count of {self.layout.name_group(column - self.layout.n_cells)}"


def read_rows(
    X: Any, table_shape: Any, population_size: Any, covariates: Any = None
) -> tuple[RowFormat, Tables]:
    """Work out the format of `X` and read it. `covariates` names columns of a frame."""
    covariates = check_names(covariates, "covariates")
    X = _as_rows(X, population_size, covariates)
    if isinstance(X, pd.DataFrame):
        form = _frame_format(X.columns, table_shape, population_size, covariates)
    else:
        form = _matrix_format(X.shape[1], table_shape, population_size, covariates)
    check_table_size(*form.layout.shape)
    tables = form.read(X, population_size)
    if form.layout.category_labels is not None:
        refuse_margins(tables.cells, form.layout)
    return form, tables


def read_rows_as(
    form: RowFormat, X: Any, population_size: Any, reader: str, covariates: Any = None
) -> Tables:
    """Read `X` in a format learned before, matching columns by name where both have names."""
    covariates = check_names(covariates, "covariates")
    X = _as_rows(X, population_size, covariates)
    if isinstance(X, pd.DataFrame) and form.names is not None and not X.columns.equals(form.names):
        X = X.iloc[:, order_of(X.columns.tolist(), form.names.tolist(), "Compared with fit, X")]
    if X.shape[1] != form.width:
        raise ValueError(
            f"X has {X.shape[1]} features, but {reader} is expecting {form.width} features "
            f"as input: one row for each table of shape {form.layout.shape}."
        )
    if isinstance(X, pd.DataFrame) and form.names is None:
        form = _frame_format(X.columns, form.layout.shape, population_size, covariates)
    return form.read(X, population_size)


def _as_rows(X: Any, population_size: Any, covariates: list[Any]) -> pd.DataFrame | Array:
    X = to_pandas(X)
    if isinstance(X, pd.DataFrame):
        X = with_table_labels(X, [population_size, *covariates])
    else:
        X = as_array(X, "X")
    if X.ndim != 2:
        raise ValueError(
            f"X must be 2-D with one row per table, but has shape {X.shape}. Reshape your "
            "data, or turn a single table into a row with skmhg.as_row."
        )
    if 0 in X.shape:
        what = "feature(s)" if len(X) else "table(s)"
        raise ValueError(f"X has 0 {what} (shape={X.shape}) while a minimum of 1 is required.")
    return X


def _matrix_format(
    width: int, table_shape: Any, population_size: Any, covariates: list[Any]
) -> RowFormat:
    if isinstance(population_size, str) or covariates:
        given = f"covariates={covariates}" if covariates else f"population_size={population_size!r}"
        raise ValueError(
            f"{given} names a column, so X must be a DataFrame. "
            "In a Pipeline, call set_output(transform='pandas')."
        )
    layout = _bare_layout(width, table_shape)
    rest = slice(layout.n_cells, None) if width > layout.n_cells else None
    return RowFormat(layout, width, slice(layout.n_cells), rest)


def _frame_format(
    columns: pd.Index, table_shape: Any, population_size: Any, covariates: list[Any]
) -> RowFormat:
    names = columns.tolist()
    if columns.has_duplicates:
        raise ValueError(f"X has the column {show(names[columns.duplicated().argmax()])} twice.")
    named = [find_column(names, name, "covariates") for name in covariates]
    predictors = np.array(named) if named else None
    population = None
    if isinstance(population_size, str):
        population = find_column(names, population_size, "population_size")
        named.append(population)
    others = np.delete(np.arange(len(names)), named)
    is_cell = np.array(list(map(names_a_cell, names)))[others]
    if is_cell.any():
        cells, counts = others[is_cell], others[~is_cell]
        layout = grid_layout([names[column] for column in cells.tolist()])
        counts = counts[group_count_order([names[column] for column in counts], layout)]
        if table_shape is not None and not layout.fits(check_shape(table_shape)):
            raise ValueError(f"table_shape is {table_shape}, but X's columns say {layout.shape}.")
    else:
        refuse_bookkeeping([names[column] for column in others], "X")
        layout = _bare_layout(len(others), table_shape)
        cells, counts = others[: layout.n_cells], others[layout.n_cells :]
        if layout.n_groups == 1:
            layout = Layout(*layout.shape, None, tuple(names[column] for column in cells))
            check_table_labels(layout.categories, "X")
    group_counts = _compact(counts) if len(counts) else None
    return RowFormat(
        layout, len(names), _compact(cells), group_counts, population, columns, predictors
    )


def _compact(columns: Array) -> Columns:
    """Use a slice where possible, which spares a copy."""
    return slice(columns[0], columns[-1] + 1) if (np.diff(columns) == 1).all() else columns


def check_shape(table_shape: Any) -> tuple[int, int]:
    """Validate ``(groups, categories)``, of which one may be -1."""
    if not (
        isinstance(table_shape, tuple | list | np.ndarray)
        and len(table_shape) == 2
        and all(
            is_number(side) and side % 1 == 0 and (side > 0 or side == -1) for side in table_shape
        )
        and max(table_shape) > 0
    ):
        raise ValueError(
            "table_shape must be (groups, categories), two positive integers of which one may "
            f"be -1, not {table_shape!r}."
        )
    return int(table_shape[0]), int(table_shape[1])


def _bare_layout(width: int, table_shape: Any) -> Layout:
    m, n = (1, width) if table_shape is None else check_shape(table_shape)
    if m == -1:
        m = width // n if width % n == 0 else width // (n + 1)
    elif n == -1:
        n = width // m
    if min(m, n) < 1 or width not in (m * n, m * n + m):
        raise ValueError(
            f"X has {width} columns of counts, which does not fit table_shape={table_shape}: a row "
            "holds all cells, group by group, then optionally one count per group. A single "
            "table becomes a row with as_row, and a population column is named by population_size."
        )
    return Layout(m, n)
