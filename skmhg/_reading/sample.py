"""Settle a stated design against the rows: which were drawn, from what, and with what weight."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import Labels, listing, positions, refuse_identifiers, show
from .._data.limits import MAX_CELLS, MAX_POPULATION
from .._data.sample import UNKNOWN, Items, Sample
from .._numerics.arrays import Array
from .._numerics.hypergeometric import UNBOUNDED
from .design import Design, ItemColumn, has_wave_column, stated
from .drawn import read_drawn, read_waves, refuse_unclear_rows
from .items import Column, ItemColumns, is_same_column
from .strata import read_by_stratum
from .validation import check_whole
from .weights import (
    add_up_strata,
    as_single_units,
    with_cluster_column,
    with_cluster_weights,
    with_sample_weights,
    with_stratum_weights,
)


@dataclass(frozen=True)
class Rows:
    """A sample in which each set is one row; if it is listed, so is each set of its frame.

    `drawn` holds the drawn rows' positions, and `strata` the strata's labels.
    """

    sample: Sample
    drawn: Array
    strata: Labels


def read_sample(
    design: Design,
    items: ItemColumns,
    labelled: Array,
    by: Any = None,
    classes: Column | None = None,
    order: Any = None,
) -> Rows:
    """Read the design's columns. `classes` stand for the strata, in the declared `order` if any."""
    design = _without_other_rows(design, items)
    wave = read_waves(design, items)
    is_drawn = read_drawn(design, items, labelled, wave)
    (at,) = np.nonzero(is_drawn)
    stratum, strata = classes or _read_strata(design, items, is_drawn)
    rows = Items.of(len(items), stratum=stratum)
    slices = None
    if by is not None:
        in_slice, slices = items.sorted_codes(
            by, "by", "Every item needs a slice, known before it is drawn.", needed=stratum >= 0
        )
        refuse_identifiers(len(slices), len(items), "by")
        rows = replace(rows, slice=in_slice)
    if design.clusters is not None:
        rows = with_cluster_column(rows, design, items, is_drawn, by_class=classes is not None)

    sample, strata = _with_sizes(design, items, rows, is_drawn, strata, order)
    drawn = sample.frame if len(at) == len(items) else sample.frame[at]
    if len(at) > np.count_nonzero(labelled):
        drawn = replace(drawn, true=np.where(labelled[at], 0, UNKNOWN))
    n_waves = None if design.waves is None else 1
    if wave is not None:
        drawn, n_waves = replace(drawn, wave=wave[at]), max(int(wave.max()) + 1, 1)
    sample = replace(sample, drawn=drawn, slices=slices, n_waves=n_waves)

    if design.sample_weight is not None:
        sample = with_sample_weights(sample, design, items, at, strata)
    elif design.clusters is not None:
        sample = with_cluster_weights(sample, design, items, strata)
    else:
        sample = with_stratum_weights(sample)
    check_extent(sample)
    if not sample.listed:
        own_slices = slices is not None and is_same_column(by, design.strata)
        sample = _with_possible_frame(
            sample, positions(strata, slices or ()) if own_slices else None
        )
    return Rows(sample, at, strata)


def read_reference(reference: Any, sample: Sample) -> int | None:
    """Return the position of the slice that the others are compared with."""
    if reference is None:
        return None
    if sample.slices is None:
        raise ValueError("reference names a slice, so it needs by, with each item's slice.")
    (at,) = positions([reference], sample.slices)
    if at < 0 or sample.n_slices < 2:
        raise ValueError(
            f"reference must be one of two or more slices, but it is {show(reference)} and by has "
            f"{listing(sample.slices)}."
        )
    return int(at)


def check_extent(sample: Sample, n_classes: int = 1) -> None:
    extent = len(sample.sizes), sample.n_slices, sample.n_waves or 1, n_classes
    if np.prod(extent, dtype=float) > MAX_CELLS:
        raise ValueError(
            "{:,} strata × {:,} slices × {:,} waves × {:,} classes".format(*extent)
            + f" are past the limit of {MAX_CELLS:,}. Merge some or, if the sample was drawn at "
            "random, pass stratified=False."
        )


def _without_other_rows(design: Design, items: ItemColumns) -> Design:
    """Let a plan with the strata's sizes list further items, as long as those were not drawn."""
    mark = design.waves if design.drawn is None else design.drawn
    if (
        design.stratum_sizes is None
        or not isinstance(mark, pd.Series)
        or not items.is_part_of(mark)
    ):
        return design
    kept = mark.index.isin(items.index)
    if (mark.notna() if design.drawn is None else mark.isin([True]))[~kept].any():
        return design

    def part(column: Any) -> Any:
        if isinstance(column, ItemColumn):
            return ItemColumn(part(column.values))
        beside = isinstance(column, pd.Series) and column.index.equals(mark.index)
        return column[kept] if beside else column

    return Design(**{name: part(column) for name, column in stated(design).items()})


def _read_strata(design: Design, items: ItemColumns, is_drawn: Array) -> Column:
    sized = design.stratum_sizes is not None or design.stratum_weights is not None
    if design.strata is None and not (design.stratified or sized):
        return np.broadcast_to(0, len(items)), ("all",)
    if isinstance(design.strata, str):
        raise ValueError(f"strata must be a column itself, not the name {design.strata!r}.")
    if design.strata is None:
        raise ValueError(
            "These items have no predicted class to serve as strata. Pass strata, with each "
            "item's stratum, or stratified=False for a plain random sample."
        )
    # Given the sizes, the rows that were not drawn add nothing.
    needed = is_drawn if sized else True
    stratum, strata = items.sorted_codes(design.strata, "strata", "Every item is in one.", needed)
    refuse_identifiers(len(strata), len(items), "strata")
    return stratum, strata


def _with_sizes(
    design: Design, items: ItemColumns, rows: Items, is_drawn: Array, strata: Labels, order: Any
) -> tuple[Sample, Labels]:
    """Say what the rows stand for. They are the frame, and nothing is drawn yet."""
    if design.stratum_sizes is not None or design.stratum_weights is not None:
        return _with_stated_sizes(design, items, rows, is_drawn, strata, order)
    sizes, size = add_up_strata(rows, len(strata)), design.population_size
    sample, all_drawn = Sample(rows, rows, sizes), bool(is_drawn.all())
    if size is not None and size != np.inf:
        check_whole(size, "population_size, unless it is np.inf,", least=len(items))
    has_strata = design.strata is not None or bool(design.stratified)
    if design.sample_weight is not None or (design.n_clusters is not None and size is None):
        return replace(sample, listed=False, counted=False), strata
    if design.n_clusters is not None:
        if has_strata or size == np.inf:
            raise ValueError(
                "Beside n_clusters, population_size must be the number of items in all those "
                "clusters; with strata, pass stratum_sizes in its place. Or drop it."
            )
        return replace(sample, sizes=np.array([size], dtype=float), listed=False), strata
    if has_strata or has_wave_column(design) or not all_drawn:
        refuse_unclear_rows(design, rows, is_drawn, has_strata)
    if size == len(items) or (size is None and not all_drawn):
        return sample, strata

    unlimited = size is None or size == np.inf
    size, unit = (UNBOUNDED, np.nan) if size is None or unlimited else (float(size), 1.0)
    if not has_strata and (all_drawn or design.waves is not None or design.clusters is not None):
        # The drawn items are simply a random sample of the larger population.
        return replace(sample, sizes=np.array([size]), listed=False, item_unit=unit), strata
    if design.waves is not None or design.clusters is not None:
        raise ValueError(
            "With waves or clusters, the strata's sizes must be known. Drop population_size if the "
            "rows are the population, or pass stratified=False if there were no strata."
        )
    return replace(sample, unseen=size - len(items), item_unit=unit), strata


def _with_stated_sizes(
    design: Design, items: ItemColumns, rows: Items, is_drawn: Array, strata: Labels, order: Any
) -> tuple[Sample, Labels]:
    what = "stratum_sizes" if design.stratum_weights is None else "stratum_weights"
    sizes, strata = read_by_stratum(getattr(design, what), what, rows.stratum, strata, items, order)
    n_rows, unit = np.bincount(rows.stratum + 1, minlength=len(strata) + 1)[1:], 1.0
    refuse(
        n_rows > sizes if what == "stratum_sizes" else (n_rows > 0) & (sizes == 0),
        lambda h: (
            f"Stratum {show(strata[h])} has {n_rows[h]:,} rows, but {what} gives it {sizes[h]:,g}."
        ),
    )
    if what == "stratum_weights":
        unit = sizes.sum() / UNBOUNDED
        sizes = sizes / sizes.sum() * UNBOUNDED
    elif sizes.sum() > MAX_POPULATION:
        raise ValueError(f"stratum_sizes add up past the limit of {MAX_POPULATION:,} items.")
    elif design.population_size not in (None, sizes.sum()):
        raise ValueError(
            f"stratum_sizes add up to {sizes.sum():,.0f}, but population_size is "
            f"{design.population_size!r}."
        )
    listed = bool((n_rows == sizes).all()) and sizes.sum() == len(items)
    if not listed and design.drawn is None and not has_wave_column(design):
        refuse(
            ~is_drawn,
            lambda i: (
                f"There is no label for {items.item(i)}, but with the strata's sizes given, the "
                "rows are the sample alone. Pass drawn=True if it could not be inspected, or drop "
                "the rows that were not drawn."
            ),
        )
    return Sample(rows, rows, sizes, listed=listed, item_unit=unit), strata


def _with_possible_frame(sample: Sample, own_slice: Array | None) -> Sample:
    """List what the strata may hold: any slice, unless each is an `own_slice`."""
    holds = np.outer(sample.sizes > 0, np.ones(sample.n_slices, dtype=bool))
    one_each = sample.slices is None
    if own_slice is not None and len(own_slice) == len(holds) and own_slice.min() >= 0:
        holds, one_each = holds & (own_slice[:, None] == np.arange(sample.n_slices)), True
    stratum, in_slice = np.nonzero(holds)
    frame = Items.of(len(stratum), stratum=stratum, slice=in_slice, count=sample.sizes[stratum])
    if sample.unit_fraction is not None:
        frame = as_single_units(frame, sample)
    return replace(sample, frame=frame, counted=sample.counted and one_each)
