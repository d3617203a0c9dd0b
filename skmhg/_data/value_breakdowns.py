"""Break down a sample whose items have any values, a few slices at a time.

Every sampling unit is an outcome of its own, after the ends that an unsampled unit may have.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._numerics.arrays import Array, distinct
from .breakdown import Breakdown, Ratio
from .condensing import FEW_SETS, MOST_SETS, condense
from .item_values import ItemValues
from .limits import check_result_size
from .sample import Items, Sample, take
from .units import DrawnUnits, Units

_VALUES_AT_ONCE = 1 << 17
# Stands in for a sampling fraction of 0; a power of two scales totals without rounding.
_NO_FRACTION = 2.0**-30


@dataclass(frozen=True)
class _Entries:
    """The sets of some slices, numbered from 0. The reference's are repeated in `part` 1."""

    items: Items
    part: Array
    source: Array


class _BySlice:
    """Sets of items, sorted by slice."""

    def __init__(self, items: Items, n_slices: int) -> None:
        self.items, self.lengths = items, np.bincount(items.slice, minlength=n_slices)
        self._order, self._starts = _stable_order(items.slice, n_slices), _starts(self.lengths)

    def entries(self, slices: range, reference: int | None) -> _Entries:
        source = self._order[self._starts[slices.start] : self._starts[slices.stop]]
        number, n_own = np.arange(len(slices)), len(source)
        in_slice = number.repeat(self.lengths[slices.start : slices.stop])
        if reference is not None:
            shared = self._order[self._starts[reference] : self._starts[reference + 1]]
            source = np.append(source, np.tile(shared, len(slices)))
            in_slice = np.append(in_slice, number.repeat(len(shared)))
        items = replace(self.items[source], slice=in_slice)
        return _Entries(items, 1 * (np.arange(len(source)) >= n_own), source)


def break_down(
    sample: Sample, values: ItemValues, reference: int | None = None
) -> Iterator[tuple[Breakdown, Ratio]]:
    """Yield the quantities by slice. A `reference` is added to every other slice, and left out."""
    sample, values = condensed(sample, values)
    drawn, frame = (_BySlice(items, sample.n_slices) for items in (sample.drawn, sample.frame))
    lengths = drawn.lengths + (0 if reference is None else drawn.lengths[reference])
    padded = (4 + np.minimum(lengths, MOST_SETS)) * len(sample.sizes)
    costs = (
        values.n_quantities * (sample.n_waves or 1) * np.maximum(lengths, padded) + frame.lengths
    )
    sampled = _count_units(sample)
    for slices in _batches(costs, reference):
        found, known = drawn.entries(slices, reference), frame.entries(slices, reference)
        if sample.unit_fraction is None:
            n_parts = 1 + (reference is not None)
            yield _of_items(sample, values, found, known, sampled, len(slices), n_parts)
        else:
            yield _of_units(sample, values, found, known, sampled, len(slices))


def condensed(sample: Sample, values: ItemValues) -> tuple[Sample, ItemValues]:
    """Condense the drawn items, a part at a time and then all together, where the design allows.

    Their `drawn_ends` still fit only if those are the same for all.
    """
    drawn, n_strata = sample.drawn, len(sample.sizes)
    as_they_are = sample.unit_fraction is not None or sample.n_waves or sample.has_unknown
    if len(drawn) <= FEW_SETS or as_they_are or values.n_quantities > 1 or not values.continuous:
        return sample, values
    order = _stable_order(drawn.slice, sample.n_slices)
    parts = [
        condense(
            take(drawn.slice, at) * n_strata + take(drawn.stratum, at),
            take(drawn.count, at),
            take(values.drawn, at),
        )
        for at in np.array_split(order, 1 + len(order) // _VALUES_AT_ONCE)
    ]
    cell, count, worth = condense(*(np.concatenate(each, -1) for each in zip(*parts, strict=True)))
    drawn = Items.of(len(cell), count=count, slice=cell // n_strata, stratum=cell % n_strata)
    return replace(sample, drawn=drawn), replace(values, drawn=worth)


def _count_units(sample: Sample) -> Array:
    """Return the sampling units drawn, as (waves, strata)."""
    drawn, shape = sample.drawn, (sample.n_waves or 1, len(sample.sizes))
    if sample.unit_fraction is not None:
        drawn = Units(replace(drawn, slice=0 * drawn.slice), 1).each
    bins = drawn.wave * shape[1] + drawn.stratum
    return np.bincount(bins, drawn.count, shape[0] * shape[1]).reshape(shape) * 1.0


def _batches(costs: Array, reference: int | None) -> Iterator[range]:
    """Yield runs of slices that stay small when each is padded to the largest among them."""
    start, most = 0, 0
    for stop, cost in enumerate(costs.tolist()):
        most = max(most, cost)
        if stop == reference or most * (stop + 1 - start) > _VALUES_AT_ONCE:
            if start < stop:
                yield range(start, stop)
            start, most = (stop + 1, 0) if stop == reference else (stop, cost)
    if start < len(costs):
        yield range(start, len(costs))


def _of_items(
    sample: Sample,
    values: ItemValues,
    found: _Entries,
    known: _Entries,
    sampled: Array,
    n_slices: int,
    n_parts: int,
) -> tuple[Breakdown, Ratio]:
    shape = n_slices, len(sample.sizes), n_parts
    cell = np.ravel_multi_index((known.items.slice, known.items.stratum, known.part), shape)
    sizes = np.bincount(cell, known.items.count, np.prod(shape)).reshape(shape)
    ends = _corners(take(values.frame_ends, known.source), cell, shape, anywhere=sample.unseen > 0)
    if sample.slices is not None:
        others = sample.sizes[:, None] - sizes.sum(axis=-1, keepdims=True)
        sizes = np.concatenate([sizes, others if sample.counted else np.ones(others.shape)], -1)
    drawn = take(values.drawn, found.source)
    over_waves = sample.n_waves is not None
    counts, guess, ratio = _arrange(
        found, drawn, ends, sampled, sizes.shape[-1], values.continuous, over_waves
    )
    breakdown = Breakdown(
        counts,
        guess,
        sizes.repeat(values.n_quantities, axis=0),
        sample.counted,
        sample.sizes,
        over_waves,
        sample.unseen,
        values.continuous,
    )
    return breakdown, ratio


def _of_units(
    sample: Sample,
    values: ItemValues,
    found: _Entries,
    known: _Entries,
    sampled: Array,
    n_slices: int,
) -> tuple[Breakdown, Ratio]:
    assert sample.unit_fraction is not None
    drawn, frame = (Units(each.items, n_slices, len(sample.sizes)) for each in (found, known))
    totals = drawn.totals(take(values.drawn, found.source))
    own_ends, frame_ends = (
        take(values.drawn_ends, found.source),
        take(values.frame_ends, known.source),
    )
    is_open = sample.unit_fraction < 1
    ends = DrawnUnits(drawn, totals, sampled[0], is_open).unseen(own_ends, frame, frame_ends)
    # A tally expands its sample by itself, so that part of the weights is taken out.
    fraction = np.maximum(sample.unit_fraction, _NO_FRACTION)
    totals = totals * fraction[drawn.each.stratum]
    units = _Entries(drawn.each, 0 * drawn.each.slice, found.source[:0])
    n_parts = 1 + (sample.slices is not None)
    counts, guess, ratio = _arrange(units, totals, (ends * fraction)[..., None], sampled, n_parts)
    n_units = np.rint(np.maximum(sampled[0], 1) / fraction)
    return Breakdown(
        counts, guess, np.ones(counts.shape[2:]), False, n_units, continuous=True
    ), ratio


def _corners(ends: Array, cell: Array, shape: tuple[int, ...], anywhere: bool) -> Array:
    """Box in the `ends` of each cell's sets, as (sides, corners, quantities, *shape).

    Items whose stratum is unknown may be `anywhere` in the box of their slice.
    """
    limits = []
    for extreme, start in ((np.minimum, np.inf), (np.maximum, -np.inf)):
        of_sets = extreme.reduce(ends, axis=1)
        of_cells = np.full((*of_sets.shape[:2], *shape), start)
        for row in np.ndindex(of_sets.shape[:2]):
            extreme.at(of_cells[row].reshape(-1), cell, of_sets[row])
        if anywhere:
            of_cells[:] = extreme.reduce(of_cells, axis=-2, keepdims=True)
        limits.append(np.where(of_cells == start, 0, of_cells))
    low, high = limits
    if len(low) == 1 or (low[1] == high[1]).all():
        return np.stack([low, high], axis=1)
    return np.array([[low[0], high[0], low[0], high[0]], [low[1], high[1], high[1], low[1]]])


def _arrange(
    found: _Entries,
    values: Array,
    ends: Array,
    sampled: Array,
    n_parts: int,
    continuous: bool = True,
    over_waves: bool = False,
) -> tuple[Array, Array, Ratio]:
    """Return a breakdown's counts, its guess and its ratio, with one outcome for each unit.

    `ends` is (sides, ends, quantities, slices, strata, parts). A further part is the other slices.
    """
    items, (n_sides, n_ends, n_quantities, *cells) = found.items, ends.shape
    n_slices, n_strata, n_own = cells
    cell = np.ravel_multi_index((items.slice, items.stratum, found.part), cells)
    count, wave = items.count, items.wave
    if not continuous:
        outcome = 1 * (values[0] > ends[0, 0].reshape(n_quantities, -1)[:, cell])
    elif over_waves:
        # Bets need each value as it is, but equal ones can share an outcome.
        example, equal = distinct(cell, *values.reshape(n_sides * n_quantities, -1))
        outcome = n_ends + _rank_within(cell[example], n_slices * n_strata * n_own)[equal]
    else:
        if n_quantities == 1:
            (cell, count, values), wave = condense(cell, count, values), wave[:1]
        outcome = n_ends + _rank_within(cell, n_slices * n_strata * n_own)
    shape = max(outcome.max(initial=0) + 1, n_ends), n_slices, n_quantities, n_strata, n_parts
    check_result_size(len(sampled) * int(np.prod(shape)), "These strata, padded to one length,")

    in_slice, stratum, part = np.unravel_index(cell, cells)
    quantity = np.arange(n_quantities)[:, None]
    at = np.ravel_multi_index((outcome, in_slice, quantity, stratum, part), shape)
    size, n_waves = int(np.prod(shape)), len(sampled)
    weights = np.broadcast_to(count, at.shape).ravel()
    counts = np.bincount((wave * size + at).ravel(), weights, n_waves * size) * 1.0
    counts = counts.reshape(n_waves, *shape)
    worth, guess = np.zeros((n_sides, *shape)), np.zeros((shape[0], 1, 1, n_parts))
    worth.reshape(n_sides, -1)[:, at] = values
    worth[:, :n_ends, ..., :n_own], guess[:n_ends, ..., :n_own] = ends.swapaxes(2, 3), 1 / n_ends
    if n_parts > n_own:
        counts[:, 0, ..., -1] = sampled[:, None, None] - counts.sum(axis=(1, -1))
        guess[0, ..., -1] = 1
    merged = shape[0], n_slices * n_quantities, n_strata, n_parts
    numerator, *denominator = worth.reshape(n_sides, *merged)
    return counts.reshape(n_waves, *merged), guess, (numerator, next(iter(denominator), None))


def _rank_within(codes: Array, n_codes: int) -> Array:
    """Number the entries that share a code from 0."""
    order, rank = _stable_order(codes, n_codes), np.empty(len(codes), dtype=np.intp)
    lengths = np.bincount(codes, minlength=n_codes)
    rank[order] = np.arange(len(codes)) - _starts(lengths)[:-1].repeat(lengths)
    return rank


def _stable_order(codes: Array, n_codes: int) -> Array:
    # NumPy sorts small integers in linear time.
    return np.argsort(codes.astype(np.min_scalar_type(n_codes)), kind="stable")


def _starts(lengths: Array) -> Array:
    return np.append(0, lengths.cumsum())
