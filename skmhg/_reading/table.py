"""Read the `table` of a report, with what is known of its population."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import listing, positions, show
from .._data.layout import POPULATION_COLUMN
from .._data.limits import MAX_BARE_CATEGORIES
from .._data.table_design import TableDesign
from .._data.tables import Tables
from .._data.types import ByGroup, TableLike
from .._numerics.arrays import total
from .columns import holds_rows, without_unused_columns
from .crosstab import as_labelled, names_a_count, read_layout
from .frames import is_numbered
from .groups import match_groups, refuse_transposed, refuse_unordered
from .margins import refuse_margins, refuse_total_table
from .rows import read_rows
from .validation import as_array, as_sample, check_names, check_whole, is_number


def read_table(
    table: Any,
    population_size: Any = None,
    group_counts: Any = None,
    group_sizes: Any = None,
    overlapping: bool = False,
    group_weights: Any = None,
    covariates: Any = None,
) -> Tables:
    """Validate one table, or a frame of rows from `Tabulator` or `as_row`, and settle the design.

    The result's index is None for a single table that has no label. A group may have the weight
    0 only if none of its items was sampled.
    """
    table = as_labelled(table)
    if holds_rows(table):
        tables = _read_many(table, population_size, check_names(covariates, "covariates"))
    else:
        tables = _read_one(table, population_size, covariates)
    tables = tables.with_overlap(overlapping)
    return with_design(tables, table, group_counts, group_sizes, group_weights)


def with_design(tables: Tables, table: Any, counts: Any, sizes: Any, weights: Any) -> Tables:
    """Add what is known of the groups to the `tables` read from `table`, and check the sizes."""
    given = {"group_counts": counts, "group_sizes": sizes, "group_weights": weights}
    passed = [name for name, values in given.items() if values is not None]
    if len(passed) > 1:
        raise ValueError("Pass {} or {}, not both.".format(*passed))
    if passed:
        tables = _with_groups(tables, table, given[passed[0]], passed[0])
    return tables.check_sizes()


def read_unknown(tables: Tables, unknown: Any) -> Tables:
    """Take the category `unknown`, of items that were drawn and not found, out of the cells."""
    if unknown is None:
        return tables
    layout, design = tables.layout, tables.design
    (at,) = positions([unknown], layout.categories)
    if at < 0:
        raise ValueError(
            f"unknown names the category {show(unknown)}, but the table has "
            f"{listing(layout.categories)}. Mend the spelling or, if every item was found, list "
            "it with a count of 0."
        )
    categories = layout.categories[:at] + layout.categories[at + 1 :]
    if not categories:
        raise ValueError(f"The table has no category but {show(unknown)}. List the others, with 0.")
    lost = tables.cells[:, :, at]
    if design.group_counts is not None:
        design = replace(design, group_counts=design.group_counts + lost)
    layout = replace(layout, n_categories=len(categories), category_labels=categories)
    cells = np.delete(tables.cells, at, axis=2)
    return replace(tables, layout=layout, cells=cells, design=design, unknown=lost)


def refuse_uncounted(table: Any, *choices: Any) -> None:
    """Refuse a long vector without labels, if cells or values pick its categories by number.

    It may as well hold one label for each item, and nothing in its numbers tells which.
    """
    table = as_labelled(table)
    if isinstance(table, pd.Series):
        bare = is_numbered(table.index) and not names_a_count(table.name)
    else:
        bare = not isinstance(table, dict) and as_array(table, "The table").ndim == 1
    if not bare or len(table) <= MAX_BARE_CATEGORIES:
        return
    # A mask, or a value for every entry, shows that the entries are categories.
    if any(choice is not None and not _covers(choice, len(table)) for choice in choices):
        raise ValueError(
            f"The table is {len(table):,} entries in a bare list. If there is one for each item, "
            "call estimate_mean, or count them first. If they are the counts of that many "
            "categories, pass dict(enumerate(counts))."
        )


def _covers(choice: Any, n_categories: int) -> bool:
    if isinstance(choice, dict) and all(map(pd.api.types.is_list_like, choice.values())):
        return all(_covers(each, n_categories) for each in choice.values())
    return isinstance(choice, Sized) and len(choice) == n_categories


def _read_one(table: Any, population_size: Any, covariates: Any) -> Tables:
    if covariates is not None or isinstance(population_size, str):
        raise ValueError(
            "This is read as one table, so population_size must be a number and there are no "
            "covariates. For a table in each row, build the frame with Tabulator, or name its "
            "count columns 'cell[all|category]'."
        )
    layout, values = read_layout(table, "The table")
    cells = as_sample(values, lambda *at: f"the count of {layout.name_cell(*at)}")[None]
    refuse_margins(cells, layout)
    return Tables(layout, cells, read_population_size(population_size))


def read_population_size(size: Any) -> TableDesign:
    """Return the design of one random sample; without a `size`, the population is unlimited."""
    if size is None or (is_number(size) and size == np.inf):
        return TableDesign()
    return TableDesign(np.array([check_whole(size, "population_size")], dtype=float))


def _read_many(
    rows: pd.DataFrame | pd.Series, population_size: Any, covariates: list[Any]
) -> Tables:
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T.infer_objects()
    rows, column = without_unused_columns(rows, population_size, covariates)
    tables = read_rows(rows, None, population_size if column is None else column, covariates)[1]
    refuse_total_table(tables.cells, tables.index)
    stated = tables.population
    if stated is not None and not isinstance(population_size, str | None):
        size = check_whole(population_size, "population_size")
        refuse(
            stated != size,
            lambda t: (
                f"population_size is {size:,}, but the column {column!r} gives "
                f"{tables.name(t)} {stated[t]:,.0f} items. Leave one of them out."
            ),
        )
    if len(tables) == 1 and is_numbered(tables.index):
        return replace(tables, index=None)
    return tables


def _with_groups(tables: Tables, table: Any, given: Any, what: str) -> Tables:
    """Add the group counts, sizes or weights to the design."""
    if tables.group_counts is not None:
        raise ValueError(f"The rows hold their own group counts, so leave {what} out.")
    if len(tables) == 1:
        given = as_labelled(given, by_group=True)
        refuse_transposed(table, given, what)
        refuse_unordered(table, given, what)
    tables, numbers = match_groups(tables, given, what)
    design, stated, layout = tables.design, tables.population, tables.layout
    if what == "group_counts":
        return replace(tables, design=replace(design, group_counts=numbers))

    sampled = total(tables.cells)
    if what == "group_weights":
        if stated is not None:
            raise ValueError(
                "Pass population_size or group_weights, not both: weights set the unit of the "
                "results. If they are numbers of items, pass them as group_sizes."
            )
        refuse(
            (numbers == 0) & ((sampled > 0) | (total(numbers) == 0)[:, None]),
            lambda t, i: (
                f"group_weights must be positive, but is 0 for {layout.name_group(i)} of "
                f"{tables.name(t)}."
            ),
        )
        return replace(tables, design=replace(design, group_weights=numbers))

    refuse(
        sampled > numbers,
        lambda t, i: (
            f"The sample of {tables.name(t)} has {sampled[t, i]:,.0f} items of "
            f"{layout.name_group(i)}, more than its size of {numbers[t, i]:,.0f}. Groups are the "
            "table's rows. For areas or shares, pass group_weights."
        ),
    )
    population = total(numbers)
    if stated is not None:
        refuse(
            population != stated,
            lambda t: (
                f"group_sizes add up to {population[t]:,.0f} for {tables.name(t)}, but "
                f"population_size is {stated[t]:,.0f}."
            ),
        )
    counts = numbers if design.overlapping else numbers - sampled
    return replace(tables, design=replace(design, population=population, group_counts=counts))


def as_row(
    table: TableLike,
    *,
    group_counts: ByGroup | None = None,
    group_sizes: ByGroup | None = None,
    population_size: int | None = None,
) -> pd.DataFrame:
    """Turn one table into a row of ``X`` that carries its layout and labels.

    Parameters
    ----------
    table : list, array, dict, Series or DataFrame
        The sample's counts: by category, or with a row per group and a column per category.
        A frame may come from pandas, Polars or Arrow, and hold its labels in columns.
    group_counts : array-like, dict or Series, optional
        Further items of which only the group was seen.
    group_sizes : array-like, dict or Series, optional
        Each group's size in the population, in place of `group_counts`. Give the estimator
        their sum as its `population_size`.
    population_size : int, optional
        Written to a column ``"population_size"``, for stacking rows whose populations differ.

    Returns
    -------
    DataFrame
        One row: the cells, group by group, then any group counts.

    See Also
    --------
    Tabulator : Count records into one row for each of many tables.

    Examples
    --------
    >>> from skmhg import as_row
    >>> as_row([[3, 2], [5, 0]], group_sizes=[40, 60])
       cell[0|0]  cell[0|1]  cell[1|0]  cell[1|1]  group_count[0]  group_count[1]
    0          3          2          5          0              35              55
    """
    tables = read_table(table, population_size, group_counts, group_sizes).require_one("as_row")
    return tables.to_frame(None if population_size is None else POPULATION_COLUMN)
