"""Read a sampled confusion matrix as predicted × true classes."""

import re
from typing import Any

import numpy as np
import pandas as pd

from .._data.labels import Labels, check_table_labels, listing, positions, show, text
from .._data.layout import Layout
from .._data.limits import check_table_size
from .._data.table_design import TableDesign
from .._data.tables import Tables
from .._numerics.arrays import Array
from .columns import holds_rows
from .crosstab import as_labelled, read_layout
from .table import read_table

_PREDICTED_AXIS = re.compile(r"pred|(?<![a-z])(map|mapped|y_?hat)(?![a-z])")
_TRUE_AXIS = re.compile(r"(?<![a-z])(true|truth|actual|reference|ref|gold)(?![a-z])")


def read_confusion(table: Any, group_sizes: Any = None, group_weights: Any = None) -> Tables:
    """Validate a sampled table, and give both of its sides all the classes.

    A class that is never predicted gets a group of size, or weight, 0. A lone class gets a spare.
    """
    table = as_labelled(table)
    group_sizes = as_labelled(group_sizes, by_group=True)
    group_weights = as_labelled(group_weights, by_group=True)
    given = group_weights if group_sizes is None else group_sizes
    if not holds_rows(table):
        _refuse_true_classes_as_rows(table, given)
        if isinstance(table, pd.DataFrame):
            table = _without_mere_numbering(table, given)
        group_sizes = _with_unpredicted(table, group_sizes)
        group_weights = _with_unpredicted(table, group_weights)
    tables = read_table(table, group_sizes=group_sizes, group_weights=group_weights)
    design = tables.require_one("audit_table").design
    if not design.stratified:
        raise ValueError(
            "group_sizes must give the number of items predicted as each class, or group_weights "
            "their areas or shares."
        )
    if design.group_weights is None and not tables.seen.any():
        raise ValueError("group_sizes are all 0.")
    return _square(tables).with_spare_labels()


def _side(name: Any) -> str | None:
    """Return which classes the name of an axis speaks of."""
    words = str(name).casefold()
    if _PREDICTED_AXIS.search(words):
        return "predicted"
    return "true" if _TRUE_AXIS.search(words) else None


def _refuse_true_classes_as_rows(table: Any, given: Any) -> None:
    rows = columns = None
    remedy = "table.T"
    if isinstance(table, pd.DataFrame):
        rows, columns = table.index.name, table.columns.name
    elif isinstance(table, pd.Series) and table.index.nlevels == 2:
        (rows, columns), remedy = table.index.names, "table.swaplevel()"
    sides = _side(rows), _side(columns)
    if sides[0] != sides[1] and (sides[0] == "true" or sides[1] == "predicted"):
        raise ValueError(
            f"The table's rows are named {show(rows)} and its columns {show(columns)}, so it is "
            f"transposed: the rows must be the predicted classes. Pass {remedy}."
        )
    name = given.index.name if isinstance(given, pd.Series) else None
    if _side(name) == "true" and name != rows:
        raise ValueError(
            f"The sizes are by {show(name)}, but must be those of the predicted classes."
        )


def _without_mere_numbering(table: pd.DataFrame, given: Any) -> pd.DataFrame:
    """Give a side that pandas merely numbered the classes of the other side, in their order."""
    rows, columns = (set(map(text, axis)) for axis in table.axes)
    sized = set(map(text, given.keys())) if isinstance(given, dict | pd.Series) else None
    numbered_rows, numbered_columns = (
        axis.name is None and axis.equals(pd.RangeIndex(len(axis))) for axis in table.axes
    )
    square = len(rows) == len(columns)
    if numbered_rows == numbered_columns or rows <= columns or columns <= rows:
        return table
    if square and numbered_rows and (not rows & columns or sized == columns):
        return table.set_axis(table.columns.rename(None), axis=0)
    if square and numbered_columns and not rows & columns:
        return table.set_axis(table.index.rename(None), axis=1)
    if numbered_rows and sized is not None:
        return table
    side, labels = ("rows", table.columns) if numbered_rows else ("columns", table.index)
    raise ValueError(
        f"The table's {side} are numbered from 0, while its other side has the classes "
        f"{listing(labels)}. Label the {side} with their classes or, if the numbers are "
        "classes, name both axes with rename_axis(index='predicted', columns='true')."
    )


def _with_unpredicted(table: Any, given: Any) -> Any:
    """Give 0 to the empty rows that labelled sizes omit, as value_counts does."""
    if not isinstance(given, dict | pd.Series):
        return given
    layout, values = read_layout(table, "The table")
    omitted = positions(layout.groups, given.keys()) < 0
    unrelated = layout.group_labels is None and omitted.sum() + len(given) != layout.n_groups
    if not omitted.any() or unrelated or pd.isna(values).any() or values[omitted].any():
        return given
    return dict(given.items()) | {layout.groups[row]: 0 for row in np.flatnonzero(omitted)}


def _classes(layout: Layout) -> Labels:
    if layout.category_labels is None:
        if layout.n_groups != layout.n_categories:
            raise ValueError(f"A table without labels must be square, not {layout.shape}.")
        return layout.group_labels or layout.categories
    rows = positions(layout.categories, layout.groups)
    if (rows < 0).all():
        raise ValueError(
            f"The predicted classes ({listing(layout.groups)}) and the true ones "
            f"({listing(layout.categories)}) have no label in common. Name them alike."
        )
    unpredicted = [layout.categories[column] for column in np.flatnonzero(rows < 0)]
    classes = *layout.groups, *unpredicted
    if unpredicted:
        check_table_labels(classes, "The table")
    check_table_size(len(classes), len(classes))
    return classes


def _square(tables: Tables) -> Tables:
    layout, design = tables.layout, tables.design
    classes = _classes(layout)
    cells = np.zeros((1, len(classes), len(classes)))
    columns = positions(layout.category_labels or classes, classes)
    cells[:, : layout.n_groups, columns] = tables.cells

    def padded(numbers: Array | None) -> Array | None:
        if numbers is None or len(classes) == layout.n_groups:
            return numbers
        return np.pad(numbers, [(0, 0), (0, len(classes) - layout.n_groups)])

    design = TableDesign(
        design.population, padded(design.group_counts), padded(design.group_weights)
    )
    return Tables(Layout.from_labels(classes, classes), cells, design)
