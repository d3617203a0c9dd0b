"""Bounds on a ratio of two totals, from bounds on "numerator − ratio × denominator".

The least ratio is minus the largest one of the negated numerator, so only upper ends are sought.

References
----------
Fieller (1954), Some problems in interval estimation. JRSS B 16, 175-185.
Dinkelbach (1967), On nonlinear fractional programming. Management Science 13, 492-498.
"""

import numpy as np

from .._data.claim import Claim
from .._data.limits import MAX_POPULATION
from .._data.tally import Tally
from .._numerics.arrays import Array, total
from .._numerics.search import last_positive
from .approximate import upper_bound
from .point import estimated_total

# The search runs over whole numbers, so it finds a margin to about one part in this many.
_STEPS = 2.0**22
# A share this small is the sample's own part of an unlimited population.
_NEGLIGIBLE = 2.0**-48
_SIGNS = np.array([-1.0, 1.0])


def ratio_range(tally: Tally) -> Array:
    """Return the least and the most that each ratio can be, as (quantities, 2); 0/0 is any."""
    bottom = tally.known_denominator[:, None]
    if bottom.all():
        ends = np.stack([tally.least(tally.numerator), tally.most(tally.numerator)], -1) / bottom
    else:
        ends = _largest_ratio(tally.by_end((0, 1))).reshape(2, -1).T * _SIGNS
        if (undefined := np.isnan(ends)).any():
            ends = np.where(undefined, _any_ratio(tally), ends)
    unlimited = total(tally.expanded)[:, None] > MAX_POPULATION
    if unlimited.any():
        ends[unlimited & (abs(ends) < _NEGLIGIBLE)] = 0
        ends[unlimited & (abs(ends) > 1 / _NEGLIGIBLE)] *= np.inf
    return ends


def fieller_bounds(tally: Tally, claim: Claim, certain: Array) -> Array:
    """Bound each ratio approximately, as (quantities, 2); an unwanted end is the `certain` one."""
    ends, wanted = (certain * _SIGNS).T.copy(), list(claim.ends)
    found = _upper_ratio(tally.by_end(wanted), claim, ends[wanted].ravel())
    ends[wanted] = found.reshape(len(wanted), -1)
    return ends.T * _SIGNS


def _largest_ratio(tally: Tally) -> Array:
    """Give each stratum its best kind at the current ratio, until that no longer raises it."""
    assert tally.denominator is not None
    sides = tally.numerator, tally.denominator
    top, bottom = tally.totals_at_most(tally.denominator, sides)
    ratio = np.divide(top, bottom, out=np.zeros(len(tally)), where=bottom > 0)
    if not bottom.all():
        most = tally.most(tally.numerator)
        ratio = np.select([bottom > 0, most > 0, most < 0], [ratio, np.inf, -np.inf], np.nan)
    rising = bottom > 0
    while rising.any():
        # A hair higher, so that a tie goes to the kind that dilutes the ratio least.
        trial = np.where(rising, ratio, 0)
        trial += _NEGLIGIBLE * abs(trial)
        top, bottom = tally.totals_at_most(sides[0] - trial[:, None] * sides[1], sides)
        found = np.divide(top, bottom, out=np.where(top > 0, np.inf, -np.inf), where=bottom > 0)
        rising &= found > ratio
        ratio = np.where(rising, found, ratio)
        rising &= ratio < np.inf
    return ratio


def _any_ratio(tally: Tally) -> Array:
    """Return the range that stands for 0/0: that of a share, and of each kind's own ratio."""
    assert tally.denominator is not None
    top, bottom = np.broadcast_arrays(tally.numerator, tally.denominator, tally.counts)[:2]
    own = np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0)
    return np.stack([own.min(axis=(0, 2), initial=0), own.max(axis=(0, 2), initial=1)], axis=-1)


def _upper_ratio(tally: Tally, claim: Claim, most: Array) -> Array:
    """Return the ratio at which the upper bound on ``numerator - ratio * denominator`` is 0."""
    assert tally.denominator is not None
    top, bottom = (estimated_total(tally, side) for side in (tally.numerator, tally.denominator))
    start = np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
    residuals = tally.numerator - start[:, None] * tally.denominator
    excess = upper_bound(tally, residuals, claim)
    undefined = (top == 0) & (bottom == 0)
    if not bottom.all():
        # Any positive stand-in gives the same root; this one has the right scale.
        stand_in = upper_bound(tally, tally.denominator, claim)
        bottom = np.select([bottom > 0, stand_in > 0], [bottom, stand_in], 1)

    # The ratio is start + margin * t / (1 - t), where the margin is the delta method's. So t is
    # near 1/2 on any scale, t = 1 is an unbounded ratio, and the bound is nearly linear in t.
    margin = excess / bottom
    at_infinity = -margin[:, None] * tally.denominator
    unit = np.where(excess == 0, 1, excess)

    def relative_excess(steps: Array, at: Array) -> Array:
        t = steps[:, None] / _STEPS
        if len(at) == len(tally):
            return upper_bound(tally, (1 - t) * residuals + t * at_infinity, claim) / unit
        values = (1 - t) * residuals.take(at, 1) + t * at_infinity.take(at, 1)
        return upper_bound(tally[at], values, claim) / unit[at]

    # Going up, nothing past the `most` that the ratio can be needs to be tried.
    room = np.where(excess > 0, np.maximum(most - start, 0), np.inf)
    last = np.floor((_STEPS - 1) * (1 - abs(unit) / (abs(unit) + room * bottom)))
    last[undefined | (excess == 0)] = 0
    half = np.full(len(last), _STEPS / 2)
    steps = last_positive(relative_excess, np.zeros(len(last)), last, half, half) + 1
    reach = np.divide(
        margin * steps, _STEPS - steps, out=np.copysign(np.inf, margin), where=steps < _STEPS
    )
    return np.where(undefined | ((steps > last) & (excess > 0)), most, start + reach)
