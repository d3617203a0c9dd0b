"""Match one number for each group, such as its size, to a table."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.labels import Labels, check_table_labels, in_order, order_of, positions, show, text
from .._data.layout import SINGLE_GROUP, Layout, split_labels
from .._data.limits import check_table_size
from .._data.tables import Tables
from .._numerics.arrays import Array
from .crosstab import names_a_count
from .frames import is_numbered, to_pandas
from .margins import refuse_named_total
from .validation import as_array, as_counts, as_numbers

_PREDICTED_AXIS = re.compile(r"(?<![a-z])(y?pred(ict[a-z]*|s)?|map(ped)?|y_?hat)(?![a-z])")
_TRUE_AXIS = re.compile(r"(?<![a-z])(y?true|truth|actual|ref(erence)?|gold)(?![a-z])")


def refuse_transposed(table: Any, given: Any, what: str, of_predictions: bool = False) -> None:
    """Refuse numbers for the groups that, by the names of the axes, belong to the columns.

    In a table of classes by classes, they are those of the predicted classes unless their own
    axis is named as the rows are; `of_predictions` allows no such exception.
    """
    by = given.index.name if isinstance(given, pd.Series) else None
    names = (by, given.name) if isinstance(given, pd.Series) else ()
    if isinstance(table, pd.DataFrame):
        axes, remedy = table.axes, "table.T"
    else:
        axes, remedy = getattr(getattr(table, "index", None), "levels", ()), "table.swaplevel()"
    rows, columns = (axis.name for axis in axes) if len(axes) == 2 else (None, None)
    if of_predictions and _side(by) == "true" and by != rows:
        raise ValueError(f"{what} are by {show(by)}, but must be those of the predicted classes.")
    if columns not in (None, rows) and columns in names:
        raise ValueError(
            f"{what} is by {show(columns)}, which names the table's columns, but the groups must "
            f"be its rows. If the table is transposed, pass {remedy}."
        )
    sides = _side(rows), _side(columns)
    if sides[0] == sides[1] or (sides[0] != "true" and sides[1] != "predicted"):
        return
    by_rows = rows is not None and rows in names
    if of_predictions or (not by_rows and (positions(*axes) >= 0).any()):
        otherwise = f" If the rows were the strata, pass {what} as a Series with the rows' index."
        raise ValueError(
            f"The table's rows are named {show(rows)} and its columns {show(columns)}, so it is "
            f"transposed: the rows must be the predicted classes. Pass {remedy}."
            + ("" if of_predictions else otherwise)
        )


def _side(name: Any) -> str | None:
    """Return which classes the name of an axis speaks of."""
    words = str(name).casefold()
    if _PREDICTED_AXIS.search(words):
        return "predicted"
    return "true" if _TRUE_AXIS.search(words) else None


def refuse_unordered(table: Any, given: Any, what: str) -> None:
    """Refuse numbers without labels beside a list of counts, whose order varies by library."""
    listed = isinstance(table, pd.Series) and table.index.nlevels == 2 and names_a_count(table.name)
    if listed and not isinstance(given, dict | pd.Series) and np.size(given) > 1:
        raise ValueError(
            f"The table is a list of counts, whose groups have no set order. Pass {what} as a "
            "dict from group to number."
        )


def match_groups(tables: Tables, given: Any, what: str) -> tuple[Tables, Array]:
    """Return the tables and `given` as (tables, groups).

    A crosstab leaves out the groups that were not sampled, so those that `given` names are added.
    Counting leaves out the groups that have no items, so an empty row that `given` omits gets 0.
    """
    if len(tables) > 1:
        values, labels = _for_each_table(tables, to_pandas(given), what)
    elif isinstance(given, dict | pd.Series):
        values, labels = _split(given)
    else:
        values, labels = as_array(given, what)[None], None
    if labels is not None and labels != tables.layout.group_labels:
        values, labels = _with_empty_groups(tables, values, labels)
        tables = _with_groups_of(tables, labels, what, typed=type(given) is dict)
        values = values[:, order_of(labels, tables.layout.groups, what)]
    layout = tables.layout
    layout.by_group(values[0], what)  # Refuses any other number of values.

    def locate(table: int, group: int) -> str:
        where = f" of {tables.name(table)}" if len(tables) > 1 else ""
        return f"{what} of {layout.name_group(group)}{where}"

    numbers = as_numbers(values, locate) if what == "group_weights" else as_counts(values, locate)
    refuse_named_total(numbers, 1, layout.group_labels)
    return tables, numbers


def _split(given: dict[Any, Any] | pd.Series) -> tuple[Array, Labels]:
    if isinstance(given, pd.Series):
        if isinstance(given.index, pd.CategoricalIndex) and given.any():
            given = given[given != 0]  # Counting a categorical lists its unused labels too.
        return given.to_numpy()[None], tuple(given.index.tolist())
    # Numbered first, since a group's label may be a pair without naming a cell.
    return split_labels(dict(enumerate(given.values())))[0], tuple(given)


def _for_each_table(tables: Tables, given: Any, what: str) -> tuple[Array, Labels | None]:
    if isinstance(given, pd.Series) and given.index.nlevels > 1:
        given = given.unstack(fill_value=0)
    if isinstance(given, dict) or np.ndim(given) != 2 or len(given) != len(tables):
        raise ValueError(
            f"For {len(tables):,} tables, {what} must be a frame with a row for each table and a "
            "column for each group. Tabulator can also take group sizes from a second frame."
        )
    if not isinstance(given, pd.DataFrame):
        return as_array(given, what), None
    values, index = given.to_numpy(), tables.index
    if index is not None and (is_numbered(index) or not isinstance(given.index, pd.RangeIndex)):
        values = values[order_of(given.index.tolist(), index.tolist(), f"The index of {what}")]
    return values, tuple(given.columns.tolist())


def _with_empty_groups(tables: Tables, values: Array, labels: Labels) -> tuple[Array, Labels]:
    layout = tables.layout
    (omitted,) = np.nonzero(positions(layout.groups, labels) < 0)
    related = len(omitted) < layout.n_groups
    if layout.group_labels is None:
        related = len(omitted) + len(labels) == layout.n_groups
    if not related or tables.cells[:, omitted].any():
        return values, labels
    values = np.pad(values, [(0, 0), (0, len(omitted))])
    return values, (*labels, *(layout.groups[row] for row in omitted))


def _with_groups_of(tables: Tables, labels: Labels, what: str, typed: bool) -> Tables:
    """Name the groups of a table that has no labels, or add the groups that it lacks."""
    layout = tables.layout
    known, offered = set(map(text, layout.groups)), set(map(text, labels))
    if known == offered:
        return tables
    check_table_labels(labels, what, typed)
    unnamed = layout.group_labels is None or layout.groups == (SINGLE_GROUP,)
    if unnamed and len(labels) == layout.n_groups:
        # value_counts sorts by frequency, while a table's rows are usually sorted by label.
        if not typed and labels != in_order(labels):
            raise ValueError(
                f"{what} has labels and the table has none, so their orders may differ. "
                f"Label the table's rows, or pass {what} as a list in their order."
            )
        return replace(tables, layout=replace(layout, group_labels=labels))
    if layout.group_labels is None or not known <= offered:
        return tables
    unsampled = [label for label in labels if text(label) not in known]
    layout = Layout.from_labels((*layout.groups, *unsampled), layout.categories)
    check_table_size(*layout.shape)
    cells = np.pad(tables.cells, [(0, 0), (0, len(unsampled)), (0, 0)])
    return replace(tables, layout=layout, cells=cells)
