"""Exact bounds on the sums and ratios whose only unknown is one count.

If the unsampled items of just one stratum matter, and they have one of two values, the quantity
is a monotone function of a hypergeometric count. In an unlimited population, items that add
nothing to a ratio can be set aside first: given how many others were drawn, those are a binomial
sample. That is the case of recall in a test set. A finite population of which little was sampled
is treated alike, though that is no longer a proof.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.claim import Claim
from .._data.limits import MAX_POPULATION
from .._data.tally import Tally
from .._numerics.arrays import Array, total
from .._numerics.hypergeometric import UNBOUNDED
from .exact import count_bounds

# Below this sampling fraction, the finite population narrows an interval by under 3%.
_SMALL_FRACTION = 0.05


class _OneCount(NamedTuple):
    """Totals of `base` plus `unknown` items, each of which is worth `high` or `low`.

    Those three have a first axis for the numerator and, if there is one, the denominator. The
    quantity rises with the number of high items, of which a `sample` showed `n_high`.
    """

    base: Array
    high: Array
    low: Array
    unknown: Array
    n_high: Array
    sample: Array


def one_count_bounds(tally: Tally, claim: Claim, wanted: Array) -> tuple[Array, Array, Array]:
    """Bound those of the `wanted` quantities that one count decides.

    Returns their positions, their bounds, and whether those are guaranteed.
    """
    is_open = tally.uncertain & (tally.expanded > 0) & (not tally.continuous)
    (at,) = np.nonzero(wanted & (is_open.sum(axis=1) == 1))
    if len(at):
        problems, decided, proven = _reduce(tally[at], is_open[at])
        if decided.any():
            totals = _totals(_OneCount(*(part[..., decided] for part in problems)), claim)
            bounds = totals[0] if tally.denominator is None else _ratios(totals)
            return at[decided], bounds, proven[decided]
    return at[:0], np.empty((0, 2)), wanted[:0]


def _reduce(tally: Tally, is_open: Array) -> tuple[_OneCount, Array, Array]:
    """Describe each quantity's one open stratum; say if that decides it, and does so provably."""
    sides = [side for side in (tally.numerator, tally.denominator) if side is not None]
    settled = tally.unsampled * ~is_open
    base = np.array([tally.observed(side) + total(settled * tally.highest(side)) for side in sides])
    worth = np.array([np.broadcast_to(side, tally.counts.shape) for side in sides])
    worthless = np.logical_and.reduce(worth == 0)
    stratum = ..., np.arange(len(tally)), is_open.argmax(axis=1)
    own, possible, counts = worth[stratum], tally.possible[stratum], tally.counts[stratum]
    unknown = tally.unsampled[stratum] + tally.unseen

    # A ratio that this stratum holds whole can set aside the items that are worth nothing.
    matters = (tally.sampled + tally.expanded > 0) & (tally.possible & ~worthless).any(axis=0)
    conditional = (tally.denominator is not None) & ~(matters & ~is_open).any(axis=1)
    conditional &= counts.sum(axis=0) <= _SMALL_FRACTION * unknown
    set_aside = possible & conditional & worthless[stratum]
    size_known = ~set_aside.any(axis=0) & (tally.unseen == 0)
    possible = possible & ~set_aside

    first = _first(own, possible)
    differs = possible & ~_is_worth(own, first)
    second = _first(own, differs)
    decided = differs.any(axis=0) & (_is_worth(own, second) | ~differs).all(axis=0)
    if tally.unseen.any():
        # Unseen items could fall in any stratum, and be of any kind that is possible there.
        alike = _is_worth(worth, first[..., None]) | _is_worth(worth, second[..., None])
        alike |= worthless | ~tally.possible
        decided &= (tally.unseen == 0) | (conditional & alike.all(axis=(0, 2)))

    rising = first[0] > second[0]
    if tally.denominator is not None:
        all_first, all_second = base + unknown * first, base + unknown * second
        rising = all_first[0] * all_second[1] > all_second[0] * all_first[1]
    high, low = np.where(rising, first, second), np.where(rising, second, first)
    n_high, n_low = ((counts * _is_worth(own, value)).sum(axis=0) for value in (high, low))
    problems = _OneCount(base, high, low, unknown, n_high, n_high + n_low)
    return problems, decided, size_known | (unknown > MAX_POPULATION)


def _totals(problems: _OneCount, claim: Claim) -> Array:
    """Return the totals at both ends of the exact interval for the number of high items."""
    base, high, low, unknown, count, sample = (part[..., None] for part in problems)
    unlimited = unknown > MAX_POPULATION
    size = np.where(unlimited, UNBOUNDED, unknown + sample)
    more_high = count_bounds(count, sample, size, replace(claim, simultaneous=False))[:, 0] - count
    more_high *= np.where(unlimited, unknown / UNBOUNDED, 1)
    return base + more_high * high + (unknown - more_high) * low


def _ratios(totals: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = totals[0] / totals[1]
    # Sorted, since totals that are both x/0 do not say which end is which.
    return np.sort(np.where(np.isnan(ratios), [-np.inf, np.inf], ratios))


def _first(worth: Array, where: Array) -> Array:
    """Return the `worth` (sides, kinds, quantities) of the first kind that `where` allows."""
    return worth[:, where.argmax(axis=0), np.arange(worth.shape[-1])]


def _is_worth(worth: Array, value: Array) -> Array:
    """Mark the kinds that have this value both above and below the line."""
    return (worth == value[:, None]).all(axis=0)
