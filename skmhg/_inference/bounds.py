"""The best bounds that a tally allows: exact where one count decides, and else approximate."""

from dataclasses import replace

import numpy as np

from .._data.claim import Claim
from .._data.tally import Tally
from .._numerics.arrays import Array
from .approximate import upper_bound
from .one_count import one_count_bounds
from .ratios import fieller_bounds, ratio_range


def certain_bounds(tally: Tally) -> Array:
    """Return the least and the most that each quantity can be, as (quantities, 2)."""
    tally = tally.condensed
    if tally.denominator is not None:
        return ratio_range(tally)
    return np.stack([tally.least(tally.numerator), tally.most(tally.numerator)], axis=-1)


def tally_bounds(tally: Tally, claim: Claim) -> tuple[Array, Array]:
    """Bound each quantity by itself, from one look at the sample.

    Returns the bounds (quantities, 2), of which an unwanted end is the certain one, and whether
    each interval is guaranteed.
    """
    tally, claim = tally.condensed, replace(claim, simultaneous=False)
    certain = certain_bounds(tally)
    bounds, guaranteed = certain.copy(), certain[:, 0] == certain[:, 1]
    rest = ~guaranteed
    decided, ends, proven = one_count_bounds(tally, claim, rest)
    bounds[decided], guaranteed[decided], rest[decided] = ends, proven, False
    if rest.any():
        bounds[rest] = _approximate_bounds(_some(tally, rest), claim, certain[rest])
    return cut_to(bounds, certain, claim), guaranteed


def cut_to(bounds: Array, certain: Array, claim: Claim) -> Array:
    """Cut the bounds to the `certain` ones, which also stand for an unwanted end."""
    within = np.clip(bounds, certain[..., :1], certain[..., 1:])
    return np.where([claim.lower, claim.upper], within, certain) + 0.0


def _some(tally: Tally, chosen: Array) -> Tally:
    return tally if chosen.all() else tally[np.flatnonzero(chosen)]


def _approximate_bounds(tally: Tally, claim: Claim, certain: Array) -> Array:
    if tally.denominator is None:
        return _sum_bounds(tally, claim)
    bottom = tally.known_denominator
    known = bottom > 0
    bounds = np.empty((len(tally), 2))
    if known.any():
        bounds[known] = _sum_bounds(_some(tally, known), claim) / bottom[known, None]
    if not known.all():
        bounds[~known] = fieller_bounds(_some(tally, ~known), claim, certain[~known])
    return bounds


def _sum_bounds(tally: Tally, claim: Claim) -> Array:
    ends, signed = np.full((2, len(tally)), np.inf), tally.by_end(claim.ends)
    ends[list(claim.ends)] = upper_bound(signed, signed.numerator, claim).reshape(claim.n_tails, -1)
    if not tally.continuous and (tally.numerator == np.floor(tally.numerator)).all():
        ends = np.floor(ends)
    return ends.T * [-1, 1]
