"""Read one table as people hold it: a list, an array, a dict, a Series or a frame."""

import re
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .._data.column_names import is_cell_column
from .._data.labels import Labels, check_table_labels, encode, listing, show, text
from .._data.layout import Layout, split_labels
from .._data.limits import check_table_size
from .._numerics.arrays import Array
from .frames import is_numbered, is_unnamed, labels_to_index, to_pandas
from .validation import as_array, refuse_bookkeeping

# What pandas, Polars, Arrow and R call the column that counting adds.
_COUNT_NAMES = {"count", "counts", "len", "count_all", "freq", "proportion"}
# What pandas infers of a column of numbers, and of one that also has text.
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_MIXED = "mixed", "mixed-integer"
_NUMBER = re.compile(r"\s*\d[\d\s,.']*")


def read_layout(table: Any, what: str) -> tuple[Layout, Array]:
    """Return a table's layout and its values, still unchecked, as groups × categories."""
    table = as_labelled(table)
    if isinstance(table, list | tuple) and any(isinstance(entry, dict) for entry in table[:1]):
        raise ValueError(
            f"{what} is a list of tables. Add them up; pass waves to sequential_sum; or pass a "
            "DataFrame with a row per group."
        )
    values, groups, categories = split_labels(table)
    values = as_array(values, what)
    if values.ndim not in (1, 2) or not values.size:
        raise ValueError(
            f"{what} must hold counts by category, or by group and category, "
            f"but has shape {values.shape}."
        )
    if values.ndim == 1:
        values = values[None]
    n_groups, n_categories = values.shape
    check_table_size(n_groups, n_categories)
    if groups is not None and categories is not None:
        refuse_bookkeeping(categories, what)
        for axis, labels in enumerate((groups, categories)):
            check_table_labels(_filled(labels, table, values, axis), what, type(table) is dict)
    return Layout(n_groups, n_categories, groups, categories), values


def _filled(labels: Labels, table: Any, values: Array, axis: int) -> Labels:
    """Leave out the labels that a categorical axis lists but no item has."""
    if isinstance(table, pd.Series):
        index = table.index if axis else None
    else:
        index = table.axes[axis] if isinstance(table, pd.DataFrame) else None
    if isinstance(index, pd.CategoricalIndex):
        return tuple(compress(labels, pd.DataFrame(values).ne(0).any(axis=1 - axis)))
    return labels


def names_a_count(name: Any) -> bool:
    return isinstance(name, str) and name.casefold() in _COUNT_NAMES


def as_labelled(table: Any, by_group: bool = False) -> Any:
    """Return counts from any library as pandas, with their labels in the index.

    A series from a library that has no index has no labels, and becomes an array. A frame that is
    known to hold one number `by_group` becomes a Series.
    """
    if isinstance(table, (list, np.ndarray, dict, pd.Series)):
        return table
    had_index, table = isinstance(table, pd.DataFrame), to_pandas(table)
    if isinstance(table, pd.Series):
        return table.to_numpy()
    if not isinstance(table, pd.DataFrame) or table.empty:
        return table
    if any(map(is_cell_column, table.columns.tolist())):
        return table
    if by_group and table.shape[1] == 1 and not had_index and is_numbered(table.index):
        return table.to_numpy()[:, 0]
    table = _without_blank_lines(table)
    if is_numbered(table.index) and (labels := _label_columns(table, by_group)):
        _refuse_records(table, labels)
        table = labels_to_index(table, labels)
        return table.iloc[:, 0] if table.shape[1] == 1 else table
    if table.shape[1] == 1 and (by_group or names_a_count(table.columns[0])):
        return table.iloc[:, 0]
    if by_group and len(table) == 1:
        return table.iloc[0]
    return table


def _label_columns(frame: pd.DataFrame, by_group: bool) -> list[Any]:
    """Name the columns of labels in a frame that has none in its index, by type and shape alone."""
    names = frame.columns.tolist()
    if not names or frame.columns.has_duplicates:
        return []
    # groupby(...).size().reset_index() names its counts 0.
    if len(names) in (2, 3) and (
        names_a_count(names[-1]) or (names[-1] == 0 and all(isinstance(n, str) for n in names[:-1]))
    ):
        return names[:-1]
    kinds = [pd.api.types.infer_dtype(column) for _, column in frame.items()]
    # Beside no numbers, booleans are a mask.
    entries = {"boolean"} if _NUMBERS.isdisjoint(kinds) else _NUMBERS
    labels = [name for name, kind in zip(names, kinds, strict=True) if kind not in entries]
    sizes_by_number = by_group and len(names) == 2 and len(frame) > 1 and not labels
    if names[0] == "group" or is_unnamed(names[0]) or sizes_by_number:
        labels = list(dict.fromkeys([names[0], *labels]))
    if len(labels) == len(names):
        return []
    if labels:
        _check_label_columns(frame, labels)
    elif len(frame) > 1 and entries is _NUMBERS and not by_group:
        _refuse_named_numbers(names)
    return labels


def _refuse_named_numbers(names: list[Any]) -> None:
    if any(isinstance(name, str) for name in names):
        raise ValueError(
            f"The table's rows have only numbers, so its column {show(names[0])} may hold labels "
            f"or counts. If labels, pass table.set_index({names[0]!r}), or name that column "
            "'group', or a list's last column 'count'. If all are counts, pass table.to_numpy(), "
            "or table.rename_axis('group') to keep the names. If each row is an item, count "
            "them with Tabulator, or call estimate_mean."
        )


def _check_label_columns(frame: pd.DataFrame, labels: list[Any]) -> None:
    """Refuse text that may be counts with a slip in them, and columns that make no table."""
    names = frame.columns.tolist()
    for name in labels:
        if name != names[0] and pd.api.types.infer_dtype(frame[name]) in ("string", *_MIXED):
            words = [text(label) for label in encode(frame[name])[1]]
            if any(map(_NUMBER.fullmatch, words)):
                slip = next((word for word in words if not word.isdecimal()), words[0])
                raise ValueError(
                    f"Column {show(name)} holds numbers as text, such as {slip!r}. If they are "
                    "counts, convert them. If they are labels, put them in the index, or name "
                    "the last column 'count'."
                )
    if len(names) == 3 and names[-1] == "size" and len(labels) == 1:
        raise ValueError(
            "The column 'size' may count the cells that the others name, or be each row's total. "
            "Rename it 'count', or subtract the other column from it and name it as a category."
        )
    if len(labels) > 2 or (len(labels) == 2 and labels != names[:-1]):
        raise ValueError(
            f"The columns {listing(labels)} hold labels. A table has one such column, or two "
            "before a column of counts. Records must be counted first, with pd.crosstab or "
            "Tabulator."
        )


def _without_blank_lines(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows and columns that have neither a label nor a value, as spreadsheets leave."""
    values = frame.to_numpy()
    if values.dtype.kind in "iub" or not (missing := pd.isna(values)).any():
        return frame
    rows, columns = missing.all(axis=1), missing.all(axis=0)
    if not is_numbered(frame.index):
        rows &= frame.index.to_flat_index().isna()
    columns &= list(map(is_unnamed, frame.columns))
    return frame.iloc[~rows, ~columns]


def _refuse_records(frame: pd.DataFrame, labels: list[Any]) -> None:
    if frame.duplicated(labels).any():
        raise ValueError(
            f"Several rows have the same {' and '.join(map(show, labels))}. Records must be "
            "counted first, with pd.crosstab or Tabulator. If these are counts of cells, name "
            "the last column 'count'."
        )
