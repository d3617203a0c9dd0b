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

    Those three are complex, numerator + 1j × denominator, so that kinds compare as a whole. The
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
    is_open = tally.spread(tally.numerator) > 0
    if tally.denominator is not None:
        is_open |= tally.spread(tally.denominator) > 0
    is_open &= (tally.expanded > 0) & (not tally.continuous)
    (at,) = np.nonzero(wanted & (is_open.sum(axis=1) == 1))
    if len(at):
        problems, decided, proven = _reduce(tally[at], is_open[at])
        if decided.any():
            totals = _totals(_OneCount(*(part[decided] for part in problems)), claim)
            bounds = totals.real if tally.denominator is None else _ratios(totals)
            return at[decided], bounds, proven[decided]
    return at[:0], np.empty((0, 2)), wanted[:0]


def _reduce(tally: Tally, is_open: Array) -> tuple[_OneCount, Array, Array]:
    """Describe each quantity's one open stratum; say if that decides it, and does so provably."""
    is_ratio = tally.denominator is not None
    worth = tally.numerator + 1j * (0 if tally.denominator is None else tally.denominator)
    worth = np.broadcast_to(worth, tally.counts.shape)
    settled = total(np.where(is_open, 0, tally.unsampled * _first(worth, tally.possible)))
    base = tally.observed(worth) + settled
    stratum = ..., np.arange(len(tally)), is_open.argmax(axis=1)
    own, possible, counts = worth[stratum], tally.possible[stratum], tally.counts[stratum]
    unknown = tally.unsampled[stratum] + tally.unseen

    # A ratio that this stratum holds whole can set aside the items that are worth nothing.
    matters = (tally.sampled + tally.expanded > 0) & (tally.possible & (worth != 0)).any(axis=0)
    conditional = is_ratio & ~(matters & ~is_open).any(axis=1)
    conditional &= counts.sum(axis=0) <= _SMALL_FRACTION * unknown
    set_aside = possible & conditional & (own == 0)
    size_known = ~set_aside.any(axis=0) & (tally.unseen == 0)
    possible = possible & ~set_aside

    first = _first(own, possible)
    second = _first(own, possible & (own != first))
    decided = ((own == first) | (own == second) | ~possible).all(axis=0)
    decided &= (possible & (own != first)).any(axis=0)
    # Unseen items could fall in any stratum, and be of any kind that is possible there.
    alike = (worth == first[:, None]) | (worth == second[:, None]) | (worth == 0)
    decided &= (tally.unseen == 0) | (conditional & (alike | ~tally.possible).all(axis=(0, 2)))

    rising = first.real > second.real
    if is_ratio:
        all_first, all_second = base + unknown * first, base + unknown * second
        rising = all_first.real * all_second.imag > all_second.real * all_first.imag
    high, low = np.where(rising, first, second), np.where(rising, second, first)
    count = (counts * (own == high)).sum(axis=0)
    problems = _OneCount(base, high, low, unknown, count, count + (counts * (own == low)).sum(0))
    return problems, decided, size_known | (unknown > MAX_POPULATION)


def _totals(problems: _OneCount, claim: Claim) -> Array:
    """Return the totals at both ends of the exact interval for the number of high items."""
    base, high, low, unknown, count, sample = (part[:, None] for part in problems)
    unlimited = unknown > MAX_POPULATION
    size = np.where(unlimited, UNBOUNDED, unknown + sample)
    more_high = count_bounds(count, sample, size, replace(claim, simultaneous=False))[:, 0] - count
    more_high *= np.where(unlimited, unknown / UNBOUNDED, 1)
    return base + more_high * high + (unknown - more_high) * low


def _ratios(totals: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = totals.real / totals.imag
    return np.where(np.isnan(ratios), [-np.inf, np.inf], ratios)


def _first(values: Array, where: Array) -> Array:
    """Return the value of the first kind that `where` allows."""
    return np.take_along_axis(values, where.argmax(axis=0)[None], axis=0)[0]
