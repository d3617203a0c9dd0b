"""Read one table for each wave, and match their labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import Labels, check_table_labels, positions, show, text
from .._data.layout import SINGLE_GROUP, Layout
from .._data.limits import check_result_size
from .._data.tables import Tables
from .._numerics.arrays import Array, total
from .columns import holds_rows
from .crosstab import as_labelled, read_layout
from .frames import is_numbered, to_pandas
from .table import read_population_size, read_table, read_unknown, with_design
from .validation import as_numbers, is_number

_UNLISTED = "(any other)"


@dataclass(frozen=True)
class WaveTables:
    """A table for each wave with all the items `so_far`, whose index names the waves.

    `expected` is a guess at the population, as (groups, categories).
    """

    so_far: Tables
    expected: Array | None


def read_wave_tables(
    waves: Any,
    population_size: Any,
    group_sizes: Any,
    group_weights: Any,
    expected: Any,
    unknown: Any = None,
    all_listed: bool = False,
) -> WaveTables:
    """Validate the waves. Unless `all_listed`, labels that no wave showed may yet turn up."""
    waves = to_pandas(waves)
    if holds_rows(waves):
        parts, first = [_in_order(_read_rows(waves))], None
        index = parts[0].index
    else:
        parts, first, index = _read_list(waves), as_labelled(waves[0]), None
    if index is None or is_numbered(index):
        index = pd.RangeIndex(1, sum(map(len, parts)) + 1)
    if expected is not None:
        parts.append(_read_expected(expected))

    n_waves = len(index)
    by_group = group_sizes if group_weights is None else group_weights
    layout, cells = _match(parts, by_position=isinstance(by_group, list | tuple | np.ndarray))
    cells = np.concatenate([cells[:n_waves].cumsum(axis=0), cells[n_waves:]])

    design = read_population_size(population_size)
    whole = Tables(layout, cells[n_waves - 1 : n_waves], design, pd.Index(["all waves together"]))
    whole = with_design(whole, first, None, group_sizes, group_weights)
    # Groups that only their sizes name come last.
    cells = np.pad(
        cells, [(0, 0), *((0, n) for n in np.subtract(whole.layout.shape, layout.shape))]
    )
    design = whole.design[np.zeros(n_waves, dtype=np.intp)]
    if design.group_counts is not None:
        design = replace(design, group_counts=whole.seen - total(cells[:n_waves]))

    def completed(tables: Tables) -> Tables:
        tables = read_unknown(tables, unknown)
        return tables.with_spare_labels(groups=True) if all_listed else _with_unlisted(tables)

    so_far = completed(Tables(whole.layout, cells[:n_waves], design, index))
    if len(cells) == n_waves:
        return WaveTables(so_far, None)
    return WaveTables(so_far, completed(replace(whole, cells=cells[n_waves:])).cells[0])


def lists_all(values: Any) -> bool:
    """Say whether `values` declare that there are no other categories, as a list or table does."""
    return not (values is None or isinstance(values, Mapping | pd.Series))


def read_before_waves(
    expected: Any, population_size: Any, group_sizes: Any, all_listed: bool
) -> WaveTables:
    """Read an audit that is yet to start, as one empty wave with the labels of `expected`."""
    _read_expected(expected)  # Its faults are named as its own, not as a wave's.
    table = as_labelled(expected)
    empty = dict.fromkeys(table, 0) if isinstance(table, dict) else np.multiply(table, 0)
    return read_wave_tables([empty], population_size, group_sizes, None, table, None, all_listed)


def _with_unlisted(tables: Tables) -> Tables:
    """Add spare labels: the bets are valid only if what an item can be is settled beforehand."""
    layout = tables.layout
    if layout.category_labels is None:
        return tables
    spare_group = not tables.design.stratified and layout.groups != (SINGLE_GROUP,)
    groups = (*layout.groups, _UNLISTED) if spare_group else layout.groups
    layout = Layout.from_labels(groups, (*layout.categories, _UNLISTED))
    cells = np.pad(tables.cells, [(0, 0), (0, int(spare_group)), (0, 1)])
    return replace(tables, layout=replace(layout, spare=(spare_group, True)), cells=cells)


def _read_rows(rows: Any) -> Tables:
    tables = read_table(rows)
    if tables.population is not None or tables.design.stratified:
        raise ValueError(
            "The rows must hold the sampled cells alone. Drop their other columns, and pass "
            "population_size or group_sizes."
        )
    return tables


def rank_waves(labels: Iterable[Any], ordered: bool = False) -> Array:
    """Rank distinct labels of waves in time, from 0; the rank is -1 for one that tells no time.

    They may be numbers, dates, periods, or text of numbers or ISO dates; or be `ordered` already.
    """
    times = pd.Series(list(labels))
    if ordered:
        return np.arange(len(times))
    if times.dtype.kind not in "iufMm" and not isinstance(times.dtype, pd.PeriodDtype):
        written = times.map(text)
        numbers = pd.to_numeric(written, errors="coerce")
        dates = pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True)
        times = dates if dates.count() > numbers.count() else numbers
    return pd.factorize(times, sort=True)[0]


def _in_order(rows: Tables) -> Tables:
    """Sort waves whose labels tell a time: `Tabulator` lists them as they first appear."""
    index = rows.index
    if index is None or index.name is None:
        return rows
    ranks = index.codes if getattr(index.dtype, "ordered", False) else rank_waves(index)
    if (ranks >= 0).any():
        refuse(
            ranks < 0,
            lambda w: (
                f"The wave {show(index[w])} has no place among the others. Label all with numbers "
                "or with dates, such as 2027-01-31."
            ),
        )
    return rows[ranks.argsort(kind="stable")]


def _read_list(waves: Any) -> list[Tables]:
    is_list = isinstance(waves, list | tuple) or (isinstance(waves, np.ndarray) and waves.ndim > 1)
    if not is_list or not len(waves) or is_number(waves[0]):
        raise ValueError(
            "tables must be a list with a table of new items for each wave. For a single wave, "
            "pass [table]; for a frame with a row per wave, frame.to_dict('records')."
        )
    parts = []
    for number, table in enumerate(waves, 1):
        try:
            parts.append(_read_rows(table).require_one("A wave"))
        except ValueError as error:
            raise ValueError(f"In wave {number}: {error}") from None
    return parts


def _read_expected(expected: Any) -> Tables:
    layout, values = read_layout(expected, "expected")
    shares = as_numbers(values, lambda *at: f"expected for {layout.name_cell(*at)}")
    if not shares.any():
        raise ValueError("expected is 0 everywhere. Pass guessed counts or shares.")
    return Tables(layout, shares[None])


def _match(parts: list[Tables], by_position: bool) -> tuple[Layout, Array]:
    """Stack tables by label. `by_position` says that the groups' sizes come without labels."""
    layouts = [part.layout for part in parts]
    labelled = [layout for layout in layouts if layout.category_labels is not None]
    common = (labelled or layouts)[0]
    if all(each == common for each in labelled) and all(e.shape == common.shape for e in layouts):
        return common, np.concatenate([part.cells for part in parts])

    if len(labelled) < len(layouts):
        raise ValueError(
            "The waves' tables, and any expected one, differ in shape or labels, and some have no "
            "labels to be matched by. Give them all labels, or all one shape."
        )
    if len({layout.groups == (SINGLE_GROUP,) for layout in layouts}) > 1:
        raise ValueError(
            "Some of the waves' tables, or the expected one, have groups and some do not. Give "
            "each a row for every group that it has items of."
        )
    if by_position and any(layout.groups != common.groups for layout in layouts):
        raise ValueError(
            "The tables list their groups differently, so the order of the groups' sizes or "
            "weights is unclear. Pass those as a dict."
        )
    _refuse_transposed(layouts)
    groups = _union(layout.groups for layout in layouts)
    categories = _union(layout.categories for layout in layouts)
    check_result_size(sum(map(len, parts)) * len(groups) * len(categories), "The waves' tables")
    stacked = []
    for part in parts:
        cells = np.zeros((len(part), len(groups), len(categories)))
        rows = positions(part.layout.groups, groups)
        cells[:, rows[:, None], positions(part.layout.categories, categories)] = part.cells
        stacked.append(cells)
    return Layout.from_labels(groups, categories), np.concatenate(stacked)


def _refuse_transposed(layouts: list[Layout]) -> None:
    def shared(some: Labels, others: Labels) -> bool:
        return bool((positions(some, others) >= 0).any())

    first = layouts[0]
    for number, other in enumerate(layouts[1:], 2):
        crossed = shared(other.groups, first.categories) and shared(other.categories, first.groups)
        if crossed and not shared(other.groups, first.groups):
            raise ValueError(
                f"Table {number} has the first wave's categories as its rows, and its groups as "
                "its columns. Pass its transpose or, if it is right, list all groups in both."
            )


def _union(lists: Iterable[Labels]) -> Labels:
    """Return the labels in order of first appearance."""
    found: dict[str, Any] = {}
    cased = False
    for labels in lists:
        # Case has a meaning if one table already tells labels apart by it.
        cased |= len({text(label).casefold() for label in labels}) < len(labels)
        for label in labels:
            found.setdefault(text(label), label)
    check_table_labels(tuple(found.values()), "The list of tables", typed=cased)
    return tuple(found.values())
