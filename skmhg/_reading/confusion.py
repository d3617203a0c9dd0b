"""Read a sampled confusion matrix as predicted × true classes."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .._data.labels import Labels, check_table_labels, listing, positions, text
from .._data.layout import Layout
from .._data.limits import check_table_size
from .._data.table_design import TableDesign
from .._data.tables import Tables
from .._numerics.arrays import Array
from .columns import holds_rows
from .crosstab import as_labelled
from .groups import refuse_transposed
from .table import read_table, read_unknown


def read_confusion(
    table: Any, group_sizes: Any = None, group_weights: Any = None, unknown: Any = None
) -> Tables:
    """Validate a sampled table, and give both of its sides all the classes.

    A class that is never predicted gets a group of size, or weight, 0. A lone class gets a spare.
    The column `unknown` is no class, and becomes `Tables.unknown`.
    """
    group_sizes = as_labelled(group_sizes, by_group=True)
    group_weights = as_labelled(group_weights, by_group=True)
    what = "group_weights" if group_sizes is None else "group_sizes"
    given = group_weights if group_sizes is None else group_sizes
    table = as_labelled(table)
    refuse_transposed(table, given, what, of_predictions=True)
    if isinstance(table, pd.DataFrame) and not holds_rows(table):
        _refuse_mere_numbering(table)
    tables = read_table(table, group_sizes=group_sizes, group_weights=group_weights)
    design = tables.require_one("audit_table").design
    if not design.stratified:
        raise ValueError(
            "group_sizes must give the number of items predicted as each class, or group_weights "
            "their areas or shares."
        )
    if design.group_weights is None and not tables.seen.any():
        raise ValueError("group_sizes are all 0.")
    by_position = tables.layout.category_labels is None
    tables = read_unknown(tables, unknown)
    if by_position:
        tables = replace(tables, layout=replace(tables.layout, category_labels=None))
    return _square(tables, _is_categorical(table) or _is_categorical(given)).with_spare_labels()


def _refuse_mere_numbering(table: pd.DataFrame) -> None:
    """Refuse a side that pandas merely numbered, beside one that has other classes."""
    rows, columns = (set(map(text, axis)) for axis in table.axes)
    numbered_rows, numbered_columns = (
        axis.name is None and axis.equals(pd.RangeIndex(len(axis))) for axis in table.axes
    )
    if numbered_rows == numbered_columns or rows <= columns or columns <= rows:
        return
    side, labels = ("rows", table.columns) if numbered_rows else ("columns", table.index)
    raise ValueError(
        f"The table's {side} are numbered from 0, while its other side has the classes "
        f"{listing(labels)}. Label the {side} with their classes or, if the numbers are "
        "classes, name both axes with rename_axis(index='predicted', columns='true')."
    )


def _is_categorical(counts: Any) -> bool:
    """Say whether counting may have listed labels that no item has."""
    axes = counts.axes if isinstance(counts, pd.DataFrame | pd.Series) else []
    levels = [level for axis in axes for level in getattr(axis, "levels", [axis])]
    return any(isinstance(level, pd.CategoricalIndex) for level in levels)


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


def _square(tables: Tables, drop_unused: bool) -> Tables:
    layout, design = tables.layout, tables.design
    classes = _classes(layout)
    cells = np.zeros((1, len(classes), len(classes)))
    columns = positions(layout.category_labels or classes, classes)
    cells[:, : layout.n_groups, columns] = tables.cells
    kept = np.ones(len(classes), dtype=bool)
    if drop_unused:
        sizes = tables.seen if design.group_weights is None else design.group_weights
        kept = cells[0].any(axis=0)
        kept[: layout.n_groups] |= sizes[0] > 0
        classes, cells = tuple(compress(classes, kept)), cells[:, kept][:, :, kept]

    n_unpredicted = len(kept) - layout.n_groups

    def by_class(numbers: Array | None) -> Array | None:
        return None if numbers is None else np.append(numbers, [0] * n_unpredicted)[None, kept]

    design = TableDesign(
        design.population, by_class(design.group_counts), by_class(design.group_weights)
    )
    layout, unknown = Layout.from_labels(classes, classes), by_class(tables.unknown)
    return Tables(layout, cells, design, unknown=unknown)
