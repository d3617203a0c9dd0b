"""Count records into one row per table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import listing, show, text
from .._data.layout import Layout
from .._data.limits import MAX_POPULATION, check_result_size
from .._data.table_design import TableDesign
from .._data.tables import Tables
from .._numerics.arrays import Array, total
from .margins import refuse_margins, refuse_named_total, refuse_total_table
from .records import Records, one_per_key
from .roles import Roles
from .validation import as_sample


@dataclass(frozen=True)
class _Placed:
    """Records with the number of each one's table and group."""

    records: Records
    table: Array
    group: Array | int


def count_records(
    roles: Roles, layout: Layout, records: Records, sizes: Records | None
) -> pd.DataFrame:
    """Return the rows: cells, any group counts, any population size, then any covariates."""
    table, index = records.tables(roles.table)
    listed = None
    if sizes is not None:
        listed_table, listed_index = sizes.tables(roles.table)
        table, index = _find_tables(index, listed_index)[table], listed_index
        listed = _Placed(sizes, listed_table, _groups(sizes, roles, layout))
    sample = _Placed(records, table, _groups(records, roles, layout))

    def source(column: Any) -> _Placed:
        return listed if listed is not None and column in listed.records.numeric else sample

    # Every step writes into this one matrix, which may be most of the memory that there is.
    matrix = _count(roles, layout, sample, 1 if index is None else len(index))
    tables = Tables(layout, matrix[:, : layout.n_cells].reshape(-1, *layout.shape), index=index)
    group_counts = matrix[:, layout.n_cells :][:, : layout.n_groups]
    if roles.count is not None:
        refuse_margins(tables.cells, layout)
        refuse_total_table(tables.cells, index)

    population = None
    if roles.population_size is not None:
        population = _per_table(source(roles.population_size), roles.population_size, tables)
    if roles.group_size is not None:
        placed = source(roles.group_size)
        complete = placed is listed or population is not None
        group_counts[:] = _unsampled(placed, roles.group_size, tables, group_counts, complete)
    if roles.knows_group_sizes:
        population = _added_up(tables, group_counts, population, roles.population_size)
    design = TableDesign(population, group_counts if roles.counts_groups else None)
    Tables(layout, tables.cells, design, index).check_sizes()
    if population is not None:
        refuse_total_table(population, index)
        matrix[:, -1] = population

    rows = pd.DataFrame(matrix, index=index, columns=roles.count_columns(layout), copy=False)
    if not roles.carried:
        return rows
    carried = {name: _per_table(source(name), name, tables, counts=False) for name in roles.carried}
    return pd.concat([rows, pd.DataFrame(carried, index=rows.index)], axis=1)


def _find_tables(sampled: pd.Index | None, listed: pd.Index | None) -> Array:
    """Return the position of each sampled table among those listed, by the text of its labels."""
    if sampled is None or listed is None:
        return np.zeros(1, dtype=np.intp)

    def keys(index: pd.Index) -> Any:
        levels = (index.get_level_values(level).tolist() for level in range(index.nlevels))
        return zip(*(map(text, level) for level in levels), strict=True)

    lookup = {key: at for at, key in enumerate(keys(listed))}
    found = np.array([lookup.get(key, -1) for key in keys(sampled)])
    refuse(
        found < 0,
        lambda at: (
            f"The records have the table {show(sampled[at])}, which sizes lacks; it has "
            f"{listing(listed)}. Mend the spelling, or add a row for it."
        ),
    )
    return found


def _groups(records: Records, roles: Roles, layout: Layout) -> Array | int:
    if roles.group not in records.codes:
        return 0
    records.require(roles.group)
    return records.among(roles.group, layout.groups, "groups")


def _count(roles: Roles, layout: Layout, sample: _Placed, n_tables: int) -> Array:
    """Count the cells and the records without a category, and leave room for the population."""
    width = layout.n_cells
    if roles.counts_groups:
        width += layout.n_groups
    if roles.population_column is not None:
        width += 1
    check_result_size(n_tables * width, f"Tabulating {n_tables:,} tables of {width:,} columns")
    records = sample.records
    if roles.missing == "error":
        records.require(
            roles.category,
            " If only its group was recorded, by design, pass missing='group_count' or "
            "missing='unsampled'. Non-response is not a random sample.",
        )
    category = records.among(roles.category, layout.categories, "categories")
    column = sample.group * layout.n_categories + category
    if roles.missing != "error":
        column = np.where(category < 0, layout.n_cells + sample.group, column)
    place = sample.table * width + column
    if roles.count is None:
        return np.bincount(place, minlength=n_tables * width).reshape(n_tables, width)
    counts = records.counts(roles.count, as_sample)
    _check_totals(np.bincount(sample.table, counts), roles.count)
    matrix = np.zeros(n_tables * width, dtype=np.int64)
    np.add.at(matrix, place, counts.astype(np.int64))
    return matrix.reshape(n_tables, width)


def _check_totals(totals: Array, column: Any) -> None:
    """Refuse, before they are stored as integers, numbers that could overflow."""
    if totals.max() > MAX_POPULATION:
        raise ValueError(
            f"Column {column!r} gives a table {totals.max():,.0f} items, past the limit of "
            f"{MAX_POPULATION:,}."
        )


def _per_table(placed: _Placed, column: Any, tables: Tables, counts: bool = True) -> Array:
    values = placed.records.counts(column) if counts else placed.records.covariate(column)
    values = one_per_key(values, placed.table, len(tables), column, tables.name)
    refuse(
        np.isnan(values),
        lambda t: f"No record gives {column!r} for {tables.name(t)}. Put that column in sizes.",
    )
    return values


def _unsampled(
    placed: _Placed, column: Any, tables: Tables, counted: Array, complete: bool
) -> Array:
    """Return each group's size less its sample. In a `complete` list, an absent group is empty."""
    layout = tables.layout

    def name(table: int, group: int) -> str:
        return f"{layout.name_group(group)} of {tables.name(table)}"

    sizes = one_per_key(
        placed.records.counts(column),
        placed.table * layout.n_groups + placed.group,
        counted.size,
        column,
        lambda key: name(*divmod(key, layout.n_groups)),
    ).reshape(counted.shape)
    if not complete:
        refuse(
            np.isnan(sizes),
            lambda *at: (
                f"No record gives the size of {name(*at)}. Pass a frame of all groups as sizes, "
                "add a record with a count of 0, or name a population_size column that shows the "
                "group to be empty."
            ),
        )
    sizes[np.isnan(sizes)] = 0
    _check_totals(total(sizes), column)
    refuse_named_total(sizes, 1, layout.group_labels)
    sampled = total(tables.cells)
    refuse(
        sampled + counted > sizes,
        lambda *at: (
            f"The records hold {sampled[at] + counted[at]:,} items of {name(*at)}, more than its "
            f"size of {sizes[at]:,.0f}."
        ),
    )
    sizes -= sampled
    return sizes


def _added_up(tables: Tables, group_counts: Array, stated: Array | None, column: Any) -> Array:
    population = total(tables.flat) + total(group_counts)
    if stated is not None:
        refuse(
            stated != population,
            lambda t: (
                f"The groups of {tables.name(t)} add up to {population[t]:,} items, but column "
                f"{column!r} says {stated[t]:,.0f}."
            ),
        )
    return population
