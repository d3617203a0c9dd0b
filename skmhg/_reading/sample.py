"""Settle a stated design against the rows: which were drawn, from what, and with what weight."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.errors import refuse
from .._data.labels import Labels, listing, positions, refuse_identifiers, show
from .._data.limits import MAX_CELLS, MAX_POPULATION
from .._data.sample import UNKNOWN, Items, Sample, take
from .._numerics.arrays import Array, distinct
from .._numerics.hypergeometric import UNBOUNDED
from .design import Design, has_wave_column
from .drawn import read_drawn, read_waves, refuse_unclear_rows
from .items import Column, ItemColumns, is_same_column
from .strata import read_by_stratum
from .validation import check_whole, is_number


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
    wave = read_waves(design, items)
    is_drawn = read_drawn(design, items, labelled, wave)
    (at,) = np.nonzero(is_drawn)
    stratum, strata = classes or _read_strata(design, items, is_drawn)
    rows = Items.of(len(items), stratum=stratum)
    slices = None
    if by is not None:
        in_slice, slices = items.sorted_codes(by, "by", "Give such items a slice of their own.")
        refuse_identifiers(len(slices), len(items), "by")
        rows = replace(rows, slice=in_slice)
    if design.clusters is not None:
        codes = items.complete_codes(design.clusters, "clusters", "Every item is in a cluster.")[0]
        rows = replace(rows, cluster=distinct(rows.stratum, codes)[1])

    sample, strata = _with_sizes(design, items, rows, is_drawn, strata, order)
    drawn = sample.frame if len(at) == len(items) else sample.frame[at]
    if not labelled[at].all():
        drawn = replace(drawn, true=np.where(labelled[at], 0, UNKNOWN))
    n_waves = None if design.waves is None else 1
    if wave is not None:
        drawn, n_waves = replace(drawn, wave=wave[at]), max(int(wave.max()) + 1, 1)
    sample = replace(sample, drawn=drawn, slices=slices, n_waves=n_waves)

    if design.sample_weight is not None:
        sample = _with_weights(sample, design, items, at)
    elif design.clusters is not None:
        sample = _with_clusters(sample, design, items, rows, strata)
    else:
        sample = _with_stratum_weights(sample)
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


def _read_strata(design: Design, items: ItemColumns, is_drawn: Array) -> Column:
    sized = design.stratum_sizes is not None or design.stratum_weights is not None
    if design.strata is None and not (design.stratified or sized):
        return np.broadcast_to(0, len(items)), ("all",)
    if design.strata is None or isinstance(design.strata, str):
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
    sizes, size = np.bincount(rows.stratum, minlength=len(strata)) * 1.0, design.population_size
    sample, all_drawn = Sample(rows, rows, sizes), bool(is_drawn.all())
    if design.sample_weight is not None or design.n_clusters is not None:
        return replace(sample, listed=False, counted=False), strata
    if size is not None and size != np.inf:
        check_whole(size, "population_size, unless it is np.inf,", least=len(items))
    has_strata = design.strata is not None or bool(design.stratified)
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


def _with_stratum_weights(sample: Sample) -> Sample:
    drawn = sample.drawn
    sizes = sample.sizes * (1 + sample.unseen / sample.sizes.sum())
    weights = sizes / np.maximum(np.bincount(drawn.stratum, minlength=len(sizes)), 1)
    return replace(sample, drawn=replace(drawn, weight=take(weights, drawn.stratum)))


def _with_weights(sample: Sample, design: Design, items: ItemColumns, at: Array) -> Sample:
    weight = items.numbers(design.sample_weight, "sample_weight")[at]
    refuse(
        ~((weight > 0) & (weight < np.inf)),
        lambda i: (
            f"sample_weight is {'missing' if np.isnan(weight[i]) else weight[i]} for "
            f"{items.item(int(at[i]))}. Each drawn item needs a positive, finite weight: 1 / its "
            "probability of being drawn. For a part of the population, keep all rows and pass by."
        ),
    )
    drawn = replace(sample.drawn, weight=weight)
    if design.clusters is None:
        drawn = replace(drawn, cluster=np.arange(len(at)))
    sizes = np.bincount(drawn.stratum, weight, len(sample.sizes))
    _refuse_bare_strata(sizes)
    return replace(sample, drawn=drawn, sizes=sizes, unit_fraction=np.zeros(len(sizes)))


def _with_clusters(
    sample: Sample, design: Design, items: ItemColumns, rows: Items, strata: Labels
) -> Sample:
    """Weigh each item by its cluster's chance, and its own within that (Cochran 1977, 11.7)."""
    drawn, length = sample.drawn, np.bincount(rows.cluster)
    inspected = np.bincount(drawn.cluster, minlength=len(length))
    stratum = np.empty(len(length), dtype=np.intp)
    stratum[rows.cluster] = rows.stratum
    if sample.listed and inspected.all():
        # No cluster was left out, so each was sampled as a stratum is.
        drawn, rows = (replace(each, stratum=each.cluster) for each in (drawn, rows))
        return _with_stratum_weights(replace(sample, drawn=drawn, frame=rows, sizes=length * 1.0))

    n_all, n_drawn, n_in_part = (
        np.bincount(stratum[chosen], minlength=len(strata))
        for chosen in (stratum >= 0, inspected > 0, (inspected > 0) & (inspected < length))
    )
    if design.n_clusters is not None:
        n_all, strata = _read_n_clusters(design.n_clusters, n_all, rows, strata, items)
    _refuse_bare_strata(np.pad(n_drawn, (0, len(strata) - len(n_drawn))), strata)
    expansion = n_all / n_drawn
    weight = expansion[drawn.stratum] * (length / np.maximum(inspected, 1))[drawn.cluster]
    implied, sizes = np.bincount(drawn.stratum, weight), sample.sizes
    # Where clusters were inspected in part, leaving out the correction covers the second stage.
    fraction = np.where(n_in_part > 0, 0, n_drawn / n_all)
    if not sample.listed and design.n_clusters is None:
        weight, fraction = weight * (sizes / implied)[drawn.stratum], 0 * fraction
    elif not sample.counted and (fraction == 1).all():
        return replace(sample, listed=True, counted=True)
    elif not sample.counted:
        sizes = implied
    frame = replace(rows, weight=take(expansion, rows.stratum))
    drawn = replace(drawn, weight=weight)
    return replace(sample, drawn=drawn, frame=frame, sizes=sizes, unit_fraction=fraction)


def _read_n_clusters(
    given: Any, n_found: Array, rows: Items, strata: Labels, items: ItemColumns
) -> tuple[Array, Labels]:
    if is_number(given) and len(strata) > 1:
        raise ValueError("With strata, n_clusters must be a dict from stratum to its clusters.")
    given = [given] if np.isscalar(given) else given
    n_all, strata = read_by_stratum(given, "n_clusters", rows.stratum, strata, items)
    refuse(
        n_all[: len(n_found)] < n_found,
        lambda h: (
            f"The rows of stratum {show(strata[h])} lie in {n_found[h]:,} clusters, but n_clusters "
            f"gives it {n_all[h]:,.0f}. It counts the population's clusters."
        ),
    )
    return n_all, strata


def _refuse_bare_strata(n_drawn: Array, strata: Labels | None = None) -> None:
    refuse(
        n_drawn == 0,
        lambda h: (
            f"Nothing was drawn from {f'stratum {show(strata[h])}' if strata else 'a stratum'}, "
            "and clusters or weights cannot stand for it. Leave it out of the population."
        ),
    )


def _with_possible_frame(sample: Sample, own_slice: Array | None) -> Sample:
    """List what the strata may hold: any slice, unless each is an `own_slice`."""
    holds = np.outer(sample.sizes > 0, np.ones(sample.n_slices, dtype=bool))
    one_each = sample.slices is None
    if own_slice is not None and len(own_slice) == len(holds) and own_slice.min() >= 0:
        holds, one_each = holds & (own_slice[:, None] == np.arange(sample.n_slices)), True
    stratum, in_slice = np.nonzero(holds)
    frame = Items.of(len(stratum), stratum=stratum, slice=in_slice, count=sample.sizes[stratum])
    return replace(sample, frame=frame, counted=sample.counted and one_each)
