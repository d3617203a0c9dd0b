"""Build the tallies of items, and choose the strata within which they are estimated.

Given how many of its items were labelled, each part of a stratum is a stratum too, and using it
lowers the variance. But a small part may go without a label, and would be taken at its worst. So
small parts stay together. The choice rests on the design alone, never on the labels.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .._data.audit import Audit
from .._data.breakdown import Breakdown, Ratio
from .._data.sample import Items, Sample, add_by
from .._data.tally import Tally
from .._numerics.arrays import Array, distinct, divide, total

# A part that expects this many labels goes without one once in 20,000 samples.
_ENOUGH_LABELS = 10
# Parts that are worth this many labels in all cost less at their worst than the allowance for
# unseen items would, which is 3.7 labels at 95%.
_NEGLIGIBLE_LABELS = 2


def tally_parts(breakdown: Breakdown, ratios: Sequence[Ratio], pool: bool = True) -> list[Tally]:
    """Tally each of the `ratios` over the same strata.

    Without `pool`, every part of known size is a stratum, which gives the narrowest certain range.
    """
    counts, sizes, guess = breakdown.counts, breakdown.sizes, breakdown.guess
    sides = [side for ratio in ratios for side in ratio if side is not None]
    uncertain = np.logical_or.reduce(np.broadcast_arrays(*(_varies(side, guess) for side in sides)))
    n_present = max((sizes > 0).sum(axis=-1).max(), 1)
    if n_present < sizes.shape[-1] and not breakdown.unseen:
        # Most strata hold few of the parts; leave out the others.
        part = np.argsort(sizes == 0, axis=-1, kind="stable")[..., :n_present]
        counts, sizes, guess, uncertain, *sides = (
            np.take_along_axis(a, np.expand_dims(part, tuple(range(a.ndim - 3))), axis=-1)
            for a in (counts, sizes, guess, uncertain, *sides)
        )

    own, labelled = np.arange(sizes.shape[-1]), counts.sum(axis=(0, 1))
    unsampled = sizes - labelled
    if not breakdown.counted:
        unsampled = np.where(own == 0, (breakdown.stratum_sizes - total(labelled))[..., None], 0)
    if not breakdown.counted or (pool and breakdown.over_waves):
        host = np.zeros_like(own)  # Each wave is bounded in the strata that it was drawn in.
    else:
        host = _hosts(total(labelled), sizes, uncertain & (sizes > 0)) if pool else own

    weights = guess * sizes
    sides = [np.broadcast_to(side, weights.shape) for side in sides]
    if (host == own).all() and not breakdown.unseen:
        waves, weights, unsampled, *sides = (
            a.reshape(*a.shape[:-2], -1) for a in (counts, weights, unsampled, *sides)
        )
    else:
        joins = np.broadcast_to(host, sizes.shape)[..., None] == np.unique(host)
        waves, weights = _pooled(counts, joins), _pooled(weights, joins)
        sides = [_pooled(side, np.ones_like(joins)) for side in sides]
        unsampled = _pooled(unsampled[None], joins).sum(axis=0)
    if not (filled := (weights > 0).any(axis=(0, 1))).all():
        waves, weights, unsampled, *sides = (
            a.compress(filled, axis=-1) for a in (waves, weights, unsampled, *sides)
        )

    unseen, kinds = np.full(len(sizes), breakdown.unseen), weights > 0
    if breakdown.unseen:
        anything = np.moveaxis(guess[:, :, :1] > 0, -1, 1).reshape(len(kinds), -1, 1)
        anything = np.broadcast_to(anything, (*kinds.shape[:2], 1))
        if kinds.shape[-1] == 1:
            kinds, unsampled, unseen = anything, unsampled + breakdown.unseen, 0 * unseen
        else:
            # An unseen item may be of a part that no row is; an empty stratum stands for those.
            waves, weights, unsampled = map(_with_empty_stratum, (waves, weights, unsampled))
            kinds = np.concatenate([kinds, anything], axis=-1)
            sides = [np.concatenate([side, side[..., :1]], axis=-1) for side in sides]
    by_wave, values = waves if breakdown.over_waves else None, iter(sides)
    return [
        Tally(
            waves.sum(axis=0),
            kinds,
            next(values),
            None if denominator is None else next(values),
            unsampled,
            unseen,
            by_wave,
            weights,
            breakdown.continuous,
        )
        for _, denominator in ratios
    ]


def post_stratified(audit: Audit, by_prediction: bool = True) -> Audit:
    """Cut the strata by slice and then by prediction, alike for all classes."""
    sample = audit.sample
    if not sample.counted or sample.unit_fraction is not None or sample.n_waves:
        return audit
    if sample.slices is not None and sample.listed:
        sample = _cut(sample, lambda items: items.slice[None])
    if by_prediction and sample.listed and audit.predictions_known:
        sample = _cut(sample, lambda items: items.predicted)
    return replace(audit, sample=sample)


def _cut(sample: Sample, columns: Callable[[Items], Array]) -> Sample:
    """Make strata of the parts that some `columns` define, but for those that are pooled."""
    frame, drawn, n_strata = sample.frame, sample.drawn, len(sample.sizes)
    stratum = np.append(frame.stratum, drawn.stratum)
    example, part = distinct(stratum, *np.hstack([columns(frame), columns(drawn)]))
    if len(example) == n_strata:
        return sample
    owner = stratum[example]
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    sizes = np.zeros((1, n_strata, rank.max() + 1))
    sizes[0, owner, rank] = add_by(part[: len(frame)], frame.count, len(owner))
    host = _hosts(add_by(drawn.stratum, drawn.count, n_strata)[None], sizes, sizes > 0)
    of_frame, of_drawn = np.split(distinct(owner, host[0, owner, rank])[1][part], [len(frame)])
    sizes = np.bincount(of_frame, frame.count)
    weights = divide(sizes, add_by(of_drawn, drawn.count, len(sizes)))
    weights *= 1 + sample.unseen / sizes.sum()
    drawn = replace(drawn, stratum=of_drawn, weight=weights[of_drawn])
    return replace(sample, drawn=drawn, frame=replace(frame, stratum=of_frame), sizes=sizes)


def _varies(values: Array, guess: Array) -> Array:
    """Say of each part whether its possible outcomes differ in value."""
    (outcomes,) = np.nonzero(guess.any(axis=(1, 2, 3)))
    values, possible = values[outcomes], guess[outcomes] > 0
    highest = np.where(possible, values, -np.inf).max(axis=0)
    return highest > np.where(possible, values, np.inf).min(axis=0)


def _hosts(sampled: Array, sizes: Array, uncertain: Array) -> Array:
    """Return the part that each part (quantities, strata, parts) is pooled with."""
    own = np.arange(sizes.shape[-1])
    stratum_size = total(sizes)
    fraction = sampled / np.maximum(stratum_size, 1)
    expected = sizes * fraction[..., None]
    # Pooling changes nothing in a stratum that has no label, or no unlabelled item.
    small = uncertain & (expected < _ENOUGH_LABELS) & ((fraction > 0) & (fraction < 1))[..., None]
    large = uncertain & ~small
    too_few = small.any(axis=-1) & (total(expected * small) < _ENOUGH_LABELS)

    # Where little is at stake, the worst case costs less than pooling would.
    least_fraction = np.where(too_few, fraction, 1).min(axis=-1)
    at_stake = total(total(sizes * small) * too_few) * least_fraction
    several = uncertain.any(axis=-1).sum(axis=-1) > 1
    # But pooling the two parts of a lone stratum leaves one count, which is bounded exactly.
    one_count = ~several & (uncertain.sum(axis=(1, 2)) == 2)
    too_few &= ((at_stake > _NEGLIGIBLE_LABELS) | one_count)[:, None]

    # Small parts join each other and, if that is not enough, the smallest of the large ones.
    joins_large = too_few & large.any(axis=-1)
    smallest_large = np.where(large, sizes, np.inf).argmin(axis=-1)
    pool = np.where(joins_large, smallest_large, small.argmax(axis=-1))
    host = np.where(small, pool[..., None], own)

    # Failing that, the stratum stays whole, unless it is the only one that matters.
    whole = too_few & ~joins_large & several[:, None]
    return np.where(whole[..., None] & (sizes > 0), 0, host)


def _pooled(values: Array, joins: Array) -> Array:
    """Turn (..., outcomes, quantities, strata, parts) into (..., kinds, quantities, pools)."""
    spread = np.moveaxis(values[..., None] * joins, -2, -4)
    return spread.reshape(*values.shape[:-4], -1, len(joins), joins.shape[1] * joins.shape[3])


def _with_empty_stratum(values: Array) -> Array:
    return np.concatenate([values, np.zeros((*values.shape[:-1], 1))], axis=-1)
