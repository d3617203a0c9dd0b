"""Sums and ratios of any item values, by slice and under every design."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np

from .._data.breakdown import Case
from .._data.claim import Claim
from .._data.item_values import ItemValues, extreme_end
from .._data.limits import MAX_POPULATION
from .._data.sample import UNKNOWN, Items, Sample, add_by, take
from .._data.tally import Tally
from .._data.units import pool_clusters
from .._data.value_breakdowns import break_down
from .._numerics.arrays import Array, batches, divide, total
from .bounds import cut_to
from .estimates import Estimates, estimate_tally
from .point import estimated_total
from .post_strata import tally_parts
from .unknown import allow_for_unknown

_ROUNDING = 1e-12
_VALUES_AT_ONCE = 1 << 16


def tally_values(
    sample: Sample, values: ItemValues, case: Case | None = None, reference: int | None = None
) -> Iterator[Tally]:
    """Yield the quantities by slice. A `reference` is added to every other slice, and left out."""
    for breakdown, ratio in break_down(*values.in_case(sample, case), reference):
        yield from tally_parts(breakdown, [ratio])


def estimate_values(sample: Sample, values: ItemValues, claim: Claim) -> Estimates:
    """Estimate and bound each quantity in each slice; the rows run by slice."""
    found, worth = values.in_case(sample, None)
    rests_on = (worth.drawn != 0).any(axis=0) if values.is_ratio else np.ones((1, 1))
    n_labelled = found.drawn.add_up(1.0 * rests_on, sample.n_slices)
    sample, values = pool_clusters(sample, values)

    def estimate(case: Case | None) -> Estimates:
        own = Estimates.join(estimate_tally(t, claim) for t in tally_values(sample, values, case))
        if sample.unit_fraction is None:
            return own
        # No range is known for a cluster, so a tally that seems certain has seen nothing.
        bounds = np.where(own.guaranteed[:, None], [-np.inf, np.inf], own.bounds)
        return replace(own, bounds=bounds, guaranteed=np.zeros_like(own.guaranteed))

    result = over_cases(estimate, sample, values.drawn_ends[0])
    if sample.has_unknown:
        result = replace(result, estimate=_with_imputed(result.estimate, sample, values))
    result = replace(result, n_labelled=_as_rows(n_labelled, values))
    return within(result, certain_range(sample, values), claim)


def _with_imputed(estimate: Array, sample: Sample, values: ItemValues) -> Array:
    """Count the items that were not inspected in their own slice's total, at their own size.

    Each lies as far up its range as the inspected items of its slice and stratum do, or else those
    of its slice. An estimate is NaN if most of its weight is of the latter kind.
    """
    drawn, shape = sample.drawn, (sample.n_slices, len(sample.sizes))
    cell, known = drawn.slice * shape[1] + drawn.stratum, drawn.true != UNKNOWN

    def by_cell(amounts: Array) -> Array:
        sums = add_by(cell, amounts * drawn.count * drawn.weight, shape[0] * shape[1])
        return sums.reshape(*sums.shape[:-1], *shape)

    weight, is_blind = by_cell(np.ones(1)), by_cell(known) == 0
    if not values.is_ratio:
        low, high = values.drawn_ends[0].min(axis=0), values.drawn_ends[0].max(axis=0)
        found, room = (by_cell(known * (top - low)) for top in (values.drawn[0], high))
        in_slice = divide(total(found), total(room))[..., None]
        place = np.where(room > 0, divide(found, room), in_slice).reshape(len(found), -1)
        filled = np.where(known, values.drawn, low + place[:, cell] * (high - low))
        everyone = replace(sample, drawn=replace(drawn, true=0 * drawn.true))
        tallies = tally_values(everyone, replace(values, drawn=filled, continuous=True))
        totals = np.concatenate([estimated_total(tally, tally.numerator) for tally in tallies])
        estimate = np.where(np.isnan(estimate), np.nan, totals)
    unfounded = 2 * total(weight * is_blind) > total(weight)
    return np.where(_as_rows(unfounded[None], values), np.nan, estimate)


def over_cases(
    estimate: Callable[[Case | None], Estimates], sample: Sample, numerator: Array
) -> Estimates:
    """Estimate from the inspected items, and bound with the others at their worst and best.

    Which outcome is worst can depend on a ratio's sign, so both signs are tried where the
    `numerator` allows them.
    """
    result = estimate(None)
    if not sample.has_unknown:
        return result
    ratios = (-0.5, 0.5) if numerator.min() < 0 else (0.5,)
    worst, best = (_widest([estimate(Case(sign, r)) for r in ratios]) for sign in (-1, 1))
    return allow_for_unknown(result, worst, best)


def _widest(results: list[Estimates]) -> Estimates:
    first, last = results[0], results[-1]
    lower, upper = np.stack([first.bounds.T, last.bounds.T], axis=1)
    return replace(
        first,
        bounds=np.column_stack([lower.min(axis=0), upper.max(axis=0)]),
        guaranteed=first.guaranteed & last.guaranteed,
        p_values=None if last.p_values is None else np.maximum(first.p_values, last.p_values),  # type: ignore[arg-type]
    )


def within(result: Estimates, certain: Array, claim: Claim) -> Estimates:
    """Cut estimates and bounds to the `certain` range, outside of which nothing is possible."""
    estimate, settled = np.clip(result.estimate, *certain.T), certain[:, 0] == certain[:, 1]
    # An approximation that leaves no room within that range has failed, and says nothing.
    failed = (result.bounds[:, 0] >= certain[:, 1]) | (result.bounds[:, 1] <= certain[:, 0])
    bounds = np.where((failed & ~result.guaranteed)[:, None], certain, result.bounds)
    return replace(
        result,
        estimate=estimate + 0.0,  # No negative zero.
        bounds=cut_to(bounds, certain, claim),
        std_error=np.where(settled & np.isfinite(estimate), 0, result.std_error),
        guaranteed=result.guaranteed | settled,
    )


def certain_range(sample: Sample, values: ItemValues) -> Array:
    """Return the least and the most that each row can be, as (rows, 2)."""
    limit = _counted_limit if sample.counted and not sample.unseen else _uncounted_limit
    return np.column_stack([_as_rows(limit(sample, values, sign), values) for sign in (-1, 1)])


def _counted_limit(sample: Sample, values: ItemValues, sign: int) -> Array:
    """Put every item that was not inspected at an end; for ratios, by Dinkelbach's iteration."""
    found, worth = values.in_case(sample, None)
    drawn, frame, n_slices = found.drawn, sample.frame, sample.n_slices
    observed = drawn.add_up(worth.drawn, n_slices)
    # Without a row for each item, the sampled ones are counted at their stratum's ends.
    own_ends = worth.drawn_ends if sample.listed else _frame_ends_of(found, values)
    census = frame.add_up(1.0, n_slices) == drawn.add_up(1.0, n_slices)
    unlimited = sample.sizes.sum() > MAX_POPULATION
    ratio = np.zeros(observed.shape[1:]) if len(observed) == 1 else _quotient(observed, 0)
    for step in count():
        every = _add_extremes(frame, values.frame_ends, sign, ratio)
        own = _add_extremes(drawn, own_ends, sign, ratio)
        totals = every if unlimited else observed + np.where(census, 0, every - own)
        if not values.is_ratio:
            return totals[0]
        limit = _quotient(totals, ratio)
        # From the first step on, each ratio can be attained, and so can only move outwards.
        moves = (sign * (limit - ratio) > _ROUNDING * abs(ratio)) | (step == 0)
        ratio = np.where(moves, limit, ratio)
        if not moves.any():
            break
    if (totals[1] > 0).all():
        return ratio
    return np.where(totals[1] > 0, ratio, _uncounted_limit(sample, values, sign))


def _add_extremes(items: Items, ends: Array, sign: int, ratio: Array) -> Array:
    """Add up by slice the end of each set that is extreme at its slice's `ratio`."""
    n_slices = ratio.shape[-1]
    if ends.shape[-1] == 1:
        return extreme_end(ends, sign, ratio) * items.add_up(1.0, n_slices)
    totals = np.zeros((len(ends), ends.shape[2], n_slices))
    for some in batches(len(items), ends.shape[2], _VALUES_AT_ONCE):
        extremes = extreme_end(ends[..., some], sign, ratio[:, items.slice[some]])
        totals = totals + add_by(items.slice[some], extremes * items.count[some], n_slices)
    return totals


def _frame_ends_of(sample: Sample, values: ItemValues) -> Array:
    """Return the ends of each drawn set's stratum, in a frame that has one set for each."""
    if values.frame_ends.shape[-1] == 1:
        return values.frame_ends
    return take(values.frame_ends, np.searchsorted(sample.frame.stratum, sample.drawn.stratum))


def _uncounted_limit(sample: Sample, values: ItemValues, sign: int) -> Array:
    """Return the most extreme ratio that one item can have; of a sum, only the sign is known."""
    ends = values.frame_ends
    with np.errstate(divide="ignore", invalid="ignore"):
        own = sign * ends[0] / (ends[1] if values.is_ratio else 0.0)
    most = np.fmax.reduce(own, axis=(0, -1), initial=-np.inf)[:, None]
    undefined = values.is_ratio and sign > 0  # 0/0 may be any share, and a sum of zeros is 0.
    return sign * np.where(most > -np.inf, most, undefined) * np.ones(sample.n_slices)


def _quotient(totals: Array, otherwise: Array | float) -> Array:
    return np.where(totals[1] > 0, totals[0] / np.where(totals[1] > 0, totals[1], 1), otherwise)


def _as_rows(by_slice: Array, values: ItemValues) -> Array:
    """Turn (quantities or 1, slices) into rows that run by slice."""
    return np.broadcast_to(by_slice, (values.n_quantities, by_slice.shape[-1])).T.ravel()
