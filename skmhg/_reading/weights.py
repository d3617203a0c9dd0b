"""What each drawn item stands for: by its stratum, by its cluster, or by a stated weight."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.errors import refuse
from .._data.labels import Labels, show
from .._data.sample import UNKNOWN, Items, Sample, take
from .._numerics.arrays import Array, distinct
from .design import Design
from .items import ItemColumns
from .strata import read_by_stratum
from .validation import is_number


def add_up_strata(rows: Items, n_strata: int, values: Array | None = None) -> Array:
    """Count each stratum's rows, or add up their `values`."""
    if n_strata == 1 and not rows.stratum.strides[0]:
        return np.array([len(rows) if values is None else values.sum()], dtype=float)
    return np.bincount(rows.stratum, values, n_strata).astype(float)


def with_stratum_weights(sample: Sample) -> Sample:
    """Weigh the items of a stratified random sample."""
    drawn = sample.drawn
    sizes = sample.sizes * (1 + sample.unseen / sample.sizes.sum())
    weights = sizes / np.maximum(add_up_strata(drawn, len(sizes)), 1)
    return replace(sample, drawn=replace(drawn, weight=take(weights, drawn.stratum)))


def with_sample_weights(
    sample: Sample, design: Design, items: ItemColumns, at: Array, strata: Labels
) -> Sample:
    """Read the weights of the drawn rows, which stand `at` these positions."""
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
        drawn = replace(drawn, cluster=np.broadcast_to(UNKNOWN, len(at)))
    sizes = add_up_strata(drawn, len(strata), weight)
    _refuse_bare_strata(sizes, strata)
    return replace(sample, drawn=drawn, sizes=sizes, unit_fraction=np.zeros(len(sizes)))


def as_single_units(frame: Items, sample: Sample) -> Items:
    """Make each item of a `frame` without rows a unit, of its stratum's mean weight."""
    drawn, n_strata = sample.drawn, len(sample.sizes)
    weight = add_up_strata(drawn, n_strata, drawn.weight) / add_up_strata(drawn, n_strata).clip(1)
    return replace(
        frame, cluster=np.broadcast_to(UNKNOWN, len(frame)), weight=weight[frame.stratum]
    )


def with_cluster_column(
    rows: Items, design: Design, items: ItemColumns, is_drawn: Array, by_class: bool
) -> Items:
    """Number the clusters from 0, each within its stratum; the strata may be `by_class`."""
    if design.n_clusters is not None and design.drawn is None:
        refuse(
            ~is_drawn,
            lambda i: (
                f"There is no label for {items.item(i)}, but with n_clusters the rows are those of "
                "the drawn clusters. Pass drawn=True if it could not be inspected, or drawn=, with "
                "a boolean for each row, if a random part of each cluster was drawn."
            ),
        )
    # With weights, the rows that were not drawn add nothing.
    needed = is_drawn if design.sample_weight is not None else True
    cluster = items.identifiers(design.clusters, "clusters", "Every item is in a cluster.", needed)
    if not rows.stratum.strides[0] and is_drawn.all():
        return replace(rows, cluster=cluster)
    example, in_stratum = distinct(rows.stratum, cluster)
    if by_class:
        # Cut up by class, the parts of a cluster would pass for independent draws.
        refuse(
            np.bincount(cluster[example] + 1)[cluster + 1] * (cluster >= 0) > 1,
            lambda i: (
                f"The cluster of {items.item(i)} holds several classes, so it was not drawn within "
                "one. Drop stratified and the classes' sizes or weights. If clusters were drawn "
                "within strata, pass strata, with the stratum of each item's cluster."
            ),
        )
    return replace(rows, cluster=in_stratum)


def with_cluster_weights(
    sample: Sample, design: Design, items: ItemColumns, strata: Labels
) -> Sample:
    """Weigh each item by its cluster's chance, and its own within that (Cochran 1977, 11.7)."""
    drawn, rows = sample.drawn, sample.frame
    length = inspected = np.bincount(rows.cluster)
    if len(drawn) < len(rows):
        inspected = np.bincount(drawn.cluster, minlength=len(length))
    if sample.listed and inspected[length > 0].all():
        return _clusters_as_strata(sample, length)

    stratum = np.zeros(len(length), dtype=np.intp)
    if len(strata) > 1:
        stratum[rows.cluster] = rows.stratum
    in_part = (inspected > 0) & (inspected < length)
    n_all, n_drawn, n_in_part = (
        np.bincount(stratum, chosen, len(strata)) for chosen in (length > 0, inspected > 0, in_part)
    )
    if design.n_clusters is not None:
        n_all, strata = _read_n_clusters(design.n_clusters, n_all, rows, strata, items)
    _refuse_bare_strata(np.pad(n_drawn, (0, len(strata) - len(n_drawn))), strata)

    expansion = n_all / n_drawn
    implied = expansion * np.bincount(stratum, length * (inspected > 0), len(strata))
    sizes = sample.sizes if sample.counted else implied
    # Where clusters were inspected in part, leaving out the correction covers the second stage.
    fraction = np.where(n_in_part > 0, 0, n_drawn / n_all)
    if not sample.listed and design.n_clusters is None:
        expansion, fraction = expansion * sizes / implied, 0 * fraction
    elif (fraction == 1).all():
        return _as_census(sample, implied)
    elif not sample.listed and sample.counted:
        # Whole clusters would add up to about the stated sizes, so these were inspected in part.
        fraction = np.where(2 * implied < sizes, 0, fraction)
    weight = take(expansion, drawn.stratum)
    if in_part.any():
        weight = weight * (length / inspected.clip(1))[drawn.cluster]
    frame = replace(rows, weight=take(expansion, rows.stratum))
    drawn = replace(drawn, weight=weight)
    return replace(sample, drawn=drawn, frame=frame, sizes=sizes, unit_fraction=fraction)


def _clusters_as_strata(sample: Sample, length: Array) -> Sample:
    """No cluster was left out, so each was sampled as a stratum is."""
    number = (length > 0).cumsum() - 1
    drawn, frame = (
        replace(each, stratum=number[each.cluster], cluster=np.broadcast_to(0, len(each)))
        for each in (sample.drawn, sample.frame)
    )
    sizes = length[length > 0].astype(float)
    return with_stratum_weights(replace(sample, drawn=drawn, frame=frame, sizes=sizes))


def _as_census(sample: Sample, sizes: Array) -> Sample:
    if sample.counted and (sizes != sample.sizes).any():
        raise ValueError(
            f"By n_clusters, the rows hold every cluster, but they are {sizes.sum():,.0f} of "
            f"{sample.sizes.sum():,.0f} items. Pass the clusters as strata, with their sizes."
        )
    return replace(sample, listed=True, counted=True)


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
            f"The rows of stratum {show(strata[h])} lie in {n_found[h]:,.0f} clusters, but "
            f"n_clusters gives it {n_all[h]:,.0f}. It counts the population's clusters."
        ),
    )
    return n_all, strata


def _refuse_bare_strata(n_drawn: Array, strata: Labels) -> None:
    refuse(
        n_drawn == 0,
        lambda h: (
            f"Nothing was drawn from stratum {show(strata[h])}, and clusters or weights cannot "
            "stand for it. Leave it out of the population."
        ),
    )
