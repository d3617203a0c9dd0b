"""Means, totals and ratios of numbers, by slice or as gaps to a reference."""

from dataclasses import replace

import numpy as np

from .._data.claim import Claim
from .._data.item_values import ItemValues
from .._data.open_ends import without_stand_in
from .._data.proxy import Proxy
from .._data.sample import Sample
from .._data.value_breakdowns import condensed
from .._numerics.arrays import Array
from .estimates import Estimates
from .item_values import certain_range, estimate_values, within
from .linear import estimate_gaps, linearise
from .regression import with_proxy

_ROUNDING = 1e-14
_PLAIN_EXPONENT = 20


def estimate_means(
    sample: Sample,
    values: ItemValues,
    claim: Claim,
    total: bool = False,
    reference: int | None = None,
    open_ends: tuple[bool, bool] = (False, False),
    proxy: Proxy | None = None,
) -> Estimates:
    """Estimate the ratios that the `values` hold, or the `total` of their numerators."""
    if proxy is None and values.drawn_ends.shape[-1] == 1:
        sample, values = condensed(sample, values)
    values, units = in_plain_units(sample, values)
    helped = values if proxy is None else with_proxy(sample, values, proxy)
    scale = np.full(sample.n_slices * values.n_quantities, units[0] / units[1])
    # Where the number of items in a slice or cluster varies by chance but their whole number is
    # known, the mean times that number is the better total (the ratio estimator).
    varies = sample.slices is not None or sample.unit_fraction is not None
    if total and varies and sample.counted and not (sample.unseen or sample.n_waves):
        scale *= sample.frame.add_up(sample.item_unit, sample.n_slices).repeat(values.n_quantities)
    elif total:
        values, helped = values.numerators, helped.numerators
        scale[:] = units[0] * sample.item_unit
    if claim.threshold is not None:
        claim = replace(claim, threshold=claim.threshold / scale[0])

    def estimate(claim: Claim) -> Estimates:
        result = estimate_values(sample, helped, claim)
        if proxy is not None:
            result = within(result, certain_range(sample, values), claim)
        if values.is_ratio:
            unseen = (result.n_labelled == 0) & (result.bounds[:, 0] < result.bounds[:, 1])
            blank = np.where(unseen, np.nan, 0)
            result = replace(
                result, estimate=result.estimate + blank, std_error=result.std_error + blank
            )
        if any(open_ends):
            result = _opened(result, sample, values, claim, open_ends)
        bounds, std_error = result.bounds * scale[:, None], result.std_error * scale
        return replace(result, estimate=result.estimate * scale, bounds=bounds, std_error=std_error)

    def linear_part(estimates: Array) -> ItemValues:
        return linearise(sample, helped, estimates / scale).scaled(sample, scale)

    if reference is None:
        result = estimate(claim)
    else:
        # A total counts its imputed items, of which the linear part knows nothing.
        imputed = sample.has_unknown and not values.is_ratio
        result = estimate_gaps(sample, estimate, linear_part, reference, claim, imputed)
    # Weights may be on any scale, so their total is no count.
    is_count = sample.item_unit == 1 and (sample.counted or sample.unit_fraction is None)
    if total and is_count and not values.continuous:
        result = replace(result, bounds=_whole(result.bounds))
    return result


def in_plain_units(sample: Sample, values: ItemValues) -> tuple[ItemValues, Array]:
    """Bring very large or small numbers near 1, where the bounds' tolerances are right."""
    largest = np.maximum(*(abs(f(values.frame_ends, axis=(1, 2, 3))) for f in (np.min, np.max)))
    exponents = np.frexp(largest)[1]
    if not values.continuous or (abs(exponents) <= _PLAIN_EXPONENT).all():
        return values, np.ones(2)
    units = np.ldexp(1.0, exponents)  # Powers of two divide without rounding.
    return values.map(sample, lambda sides, _: (sides.T / units).T), units


def _whole(bounds: Array) -> Array:
    """Round the bounds on a count inwards, unless only rounding keeps them from a whole number."""
    outwards = np.array([-1, 1])
    whole = np.floor(outwards * bounds + _ROUNDING * (1 + abs(bounds))) * outwards + 0.0
    return np.sort(whole, axis=1)


def _opened(
    result: Estimates,
    sample: Sample,
    values: ItemValues,
    claim: Claim,
    open_ends: tuple[bool, bool],
) -> Estimates:
    """Give an infinite end to the rows for which its stand-in says nothing."""
    blind, n_slices = without_stand_in(sample, values), sample.n_slices
    n_inspected = sample.inspected.add_up(1.0, n_slices)
    left = sample.frame.add_up(1.0, n_slices) > n_inspected
    left |= not sample.counted or sample.unseen > 0
    unwanted = np.array([not claim.lower, not claim.upper])
    opened = left[:, None] & (blind[:, None] | unwanted) & open_ends
    return replace(
        result,
        estimate=np.where(left & (n_inspected == 0), np.nan, result.estimate),
        bounds=np.where(opened, [-np.inf, np.inf], result.bounds),
        std_error=np.where(left & (n_inspected < 2), np.nan, result.std_error),
        guaranteed=result.guaranteed & ~left,
    )
