"""From tables and their quantities to a report, per table, per region or overall."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._data.claim import Claim
from .._data.errors import refuse
from .._data.labels import Labels
from .._data.quantities import (
    CellValues,
    Quantities,
    groups_as_categories,
    item_unit,
    tally_tables,
    with_unknown_shared_out,
)
from .._data.tables import Tables
from .._data.tally import Tally
from .._estimators.bayes import XYBayes
from .._inference.estimates import Estimates, estimate_tally
from .._inference.point import point_estimates
from .._inference.unknown import allow_for_unknown
from .._numerics.arrays import Array, batches, total
from .._reading.regions import read_regions
from .report import build_report, label_rows
from .slices import for_each_row

_STRATA_AT_ONCE = 1 << 16


def report_quantities(
    tables: Tables, labels: Labels, quantities: Sequence[Quantities], claim: Claim, per: Any
) -> pd.DataFrame:
    """Report the `quantities`, which hold one for each of the `labels`, in every region."""
    region, names = read_regions(per, tables)
    n_regions = region.max() + 1
    claim = for_each_row(claim, n_regions * len(labels))
    guess = guess_unsampled(tables)
    parts, observed, rows, start = [], [], [], 0
    for some in quantities:
        for regions, members in _equal_regions(region, len(some) * tables.layout.n_groups):
            estimates, seen = _estimate(some, tables, members, claim, guess)
            parts.append(estimates)
            observed.append(seen)
            rows.append((regions[:, None] * len(labels) + start + np.arange(len(some))).ravel())
        start += len(some)
    order = np.argsort(np.concatenate(rows))
    result = Estimates.join(parts)[order]
    sums = np.concatenate(observed)[order]
    return report_rows(names, labels, quantities, tables, result, sums)


def report_rows(
    outer: dict[Any, pd.Index],
    labels: Labels,
    quantities: Sequence[Quantities],
    tables: Tables,
    result: Estimates,
    observed: Array,
) -> pd.DataFrame:
    """Report a `result` that runs by region or wave, as the `outer` columns do, then by label."""
    columns = label_rows(outer, labels, len(observed))
    if quantities[0].values[1] is not None:
        return build_report(columns, result.estimate, result.bounds, basis=result)
    whole = tables.population is not None and all(map(_is_whole, quantities))
    return build_report(
        columns, result.estimate, result.bounds, observed=observed, whole=whole, basis=result
    )


def _is_whole(sums: Quantities) -> bool:
    continuous = isinstance(sums, CellValues) and sums.continuous
    return not continuous and bool((sums.values[0] == np.floor(sums.values[0])).all())


def estimate_quantities(
    quantities: Quantities,
    tables: Tables,
    tally: Callable[[Quantities, Tables], Tally],
    estimate: Callable[[Tally], Estimates],
) -> tuple[Estimates, Array]:
    """Return the estimates in the unit of the results, and the sample's own sums.

    Items that were not found take their worst and best cases in the bounds.
    """
    sample = tally(quantities, tables)
    if tables.unknown is None:
        result = estimate(sample)
    else:
        drawn = tables.with_unknown_as_category()
        worst, best = (estimate(tally(quantities.with_unknown(end), drawn)) for end in (0, 1))
        point, std_error, _ = point_estimates(tally(quantities, with_unknown_shared_out(tables)))
        n_labelled = point_estimates(sample)[2]
        inspected = replace(worst, estimate=point, std_error=std_error, n_labelled=n_labelled)
        result = allow_for_unknown(inspected, worst, best)
    if sample.denominator is None:
        result = in_units(result, tables, abs(sample.numerator).max())
    return result, sample.observed(sample.numerator)


def guess_unsampled(tables: Tables) -> Array | None:
    """Return the learned prior's estimates, if some group or table has no sampled item.

    Only those take them: shrinking lowers the error over many cells, but would hide the one
    class that is far off.
    """
    sampled = total(tables.cells)
    if tables.design.group_weights is not None:
        needed = sampled == 0
    elif tables.design.stratified:
        needed = (sampled == 0) & (tables.group_only > 0)
    else:
        needed = total(sampled) == 0
    if not needed.any():
        return None
    return XYBayes().fit(tables).predict(tables).reshape(tables.cells.shape)


def in_units(result: Estimates, tables: Tables, largest_value: float) -> Estimates:
    """Turn totals over a tally's items into the unit of the results."""
    if tables.population is not None:
        return result
    # Beside an unlimited population, the items that were seen are nothing.
    negligible, unit = largest_value * tables.seen.sum(), item_unit(tables)
    estimate, bounds = (
        np.where(abs(totals) <= negligible, 0, totals) * unit
        for totals in (result.estimate, result.bounds)
    )
    return replace(result, estimate=estimate, bounds=bounds, std_error=result.std_error * unit)


def _equal_regions(region: Array, strata_per_table: int) -> Iterator[tuple[Array, Array]]:
    """Yield regions that have the same number of tables, with those as (regions, tables)."""
    sizes, by_region = np.bincount(region), np.argsort(region, kind="stable")
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes):
        (regions,) = np.nonzero(sizes == size)
        for part in batches(len(regions), size * strata_per_table, _STRATA_AT_ONCE):
            yield regions[part], by_region[starts[regions[part], None] + np.arange(size)]


def _estimate(
    quantities: Quantities, tables: Tables, members: Array, claim: Claim, guess: Array | None
) -> tuple[Estimates, Array]:
    """Return the estimates for each row of `members`, and the sample's own sums."""
    together, tables = members.shape[1], tables[members.ravel()]
    guess = None if guess is None else guess[members.ravel()]
    # Where the group alone decides, every item seen tells as much as a sampled one.
    of_groups = None if tables.group_counts is None else quantities.of_groups()

    def estimate(tally: Tally) -> Estimates:
        if together > 1:
            _check_addable(tables, has_unseen=bool(tally.unseen.any()))
        return estimate_tally(tally, claim)

    if of_groups is None:
        tally = partial(tally_tables, n_together=together, guess=guess)
        return estimate_quantities(quantities, tables, tally, estimate)
    tally = partial(tally_tables, n_together=together)
    result, _ = estimate_quantities(of_groups, groups_as_categories(tables), tally, estimate)
    sample = tally(quantities, tables)
    return result, sample.observed(sample.numerator)


def _check_addable(tables: Tables, has_unseen: bool) -> None:
    if tables.population is None and tables.design.group_weights is None:
        raise ValueError(
            "Tables can be added up only if their sizes are known. Pass population_size, or "
            "per='table' for each table's shares."
        )
    if has_unseen:
        refuse(
            total(tables.seen) != tables.population,
            lambda t: (
                f"The group counts of {tables.name(t)} cover only a part of its population, so it "
                "cannot be added to others. Pass per='table' or, if each sample was random, drop "
                "the group counts."
            ),
        )
