"""Smooth functions of totals, bounded by way of their linear parts (the delta method)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .._data.breakdown import Case
from .._data.claim import Claim
from .._data.item_values import ItemValues
from .._data.sample import Sample
from .._numerics.arrays import Array
from .approximate import upper_bound
from .bounds import cut_to
from .estimates import Estimates
from .item_values import tally_values
from .point import estimated_total, standard_error


def linearise(sample: Sample, values: ItemValues, ratios: Array) -> ItemValues:
    """Return what each item adds to its slice's ratio, near the estimated `ratios`."""
    if not values.is_ratio:
        return values
    tallies = tally_values(sample, values)
    below = np.concatenate([estimated_total(t, np.asarray(t.denominator)) for t in tallies])
    usable = np.isfinite(ratios) & (below > 0)
    residuals = values.residuals(sample, np.where(usable, ratios, 0))
    return residuals.scaled(sample, 1 / np.where(usable, below, np.inf))


def margin(
    sample: Sample, linear: ItemValues, claim: Claim, end: int, reference: int | None = None
) -> Array:
    """Return how far one `end` of each total's interval lies from its estimate."""
    sign = 2 * end - 1
    inspected = tally_values(sample, linear, None, reference)
    adverse = tally_values(sample, linear, Case(sign, 0), reference)
    distances = []
    for tally in inspected:
        worst = next(adverse) if sample.has_unknown else tally
        bound = upper_bound(worst, sign * worst.numerator, claim)
        distances.append(bound - sign * estimated_total(tally, tally.numerator))
    return np.maximum(np.concatenate(distances), 0)


def linear_error(sample: Sample, linear: ItemValues, reference: int | None = None) -> Array:
    """Return the standard error of each total."""
    tallies = tally_values(sample, linear, None, reference)
    return np.concatenate([standard_error(tally, tally.numerator) for tally in tallies])


def estimate_gaps(
    sample: Sample,
    estimate: Callable[[Claim], Estimates],
    linear_part: Callable[[Array], ItemValues],
    reference: int,
    claim: Claim,
    add_intervals: bool = False,
) -> Estimates:
    """Return each other slice's quantities less those of the `reference`.

    `estimate` gives every slice's own rows, and `linear_part` their linear parts near given
    estimates. Each of the two terms is scaled up by the factor by which its own interval is longer
    than its linear part's, unless one asks to `add_intervals`. Over waves they are added too, and
    share the error rate.
    """
    if sample.n_waves:
        claim = replace(claim, alpha=claim.alpha / 2)
    own = estimate(claim)
    opposite = own if claim.n_tails == 2 else estimate(claim.mirrored)
    rows = np.arange(len(own.estimate)).reshape(sample.n_slices, -1)
    others = np.delete(rows, reference, axis=0).ravel()
    term, base = own[others], opposite[np.tile(rows[reference], sample.n_slices - 1)]
    is_reference = np.isin(rows.ravel(), rows[reference])
    signs = np.where(is_reference, -1.0, 1.0)

    with np.errstate(invalid="ignore"):  # Both ratios may be infinite.
        gap, summed = term.estimate - base.estimate, term.bounds - base.bounds[:, ::-1]
    signed, joint = linear_part(own.estimate).scaled(sample, signs), summed.copy()
    for end in () if sample.n_waves or add_intervals else claim.ends:
        bound = np.where(is_reference, opposite.bounds[:, 1 - end], own.bounds[:, end])
        with np.errstate(divide="ignore", invalid="ignore"):
            length = abs(bound - own.estimate)
            factor = length / margin(sample, signed, claim, end)
        # A term whose linear part cannot move has nothing to scale, and adds its own interval.
        rigid = np.where(np.isinf(factor), length, 0).reshape(rows.shape)
        added = np.delete(rigid + rigid[reference], reference, axis=0).ravel()
        scaled = signed.scaled(sample, np.where(np.isfinite(factor), np.maximum(factor, 1), 1))
        reach = margin(sample, scaled, claim, end, reference) + added
        usable = np.isfinite([gap, reach, summed[:, end]]).all(axis=0)
        joint[usable, end] = gap[usable] + (2 * end - 1) * reach[usable]
    std_error = linear_error(sample, signed, reference)
    return Estimates(
        gap,
        cut_to(joint, summed, claim),
        np.where(np.isnan(gap), np.nan, std_error),
        term.n_labelled + base.n_labelled,
        (summed[:, 0] == summed[:, 1]) | (term.guaranteed & base.guaranteed & bool(sample.n_waves)),
    )
