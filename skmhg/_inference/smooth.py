"""Bounds on a smooth function of several totals, by Fieller's method on the nearest ratio.

Near its estimate, such a function moves as a ratio does: by the total of each item's *influence*,
over the total of its *growth*, which is 1 at the estimate. So a bound lies at the distance ``d``
where the bound on the total of ``influence - d × growth`` is 0. For one ratio that is exact.

References
----------
Fieller (1954), Some problems in interval estimation. JRSS B 16, 175-185.
Deville (1999), Variance estimation for complex statistics and estimators: linearization and
residual techniques. Survey Methodology 25, 193-203.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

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
from .linear import linear_error

# The search for a distance ends when it moves by less than this share of itself.
_TOLERANCE = 0.003
_MOST_STEPS = 12


class SmoothFunction(Protocol):
    """One number for each slice of a `sample`."""

    @property
    def sample(self) -> Sample: ...

    @property
    def influence(self) -> ItemValues:
        """What each item adds to the function: its linear part."""

    def estimates(self, claim: Claim) -> Estimates: ...


@dataclass(frozen=True)
class Expansion:
    """A smooth function near its estimate, in each slice.

    Attributes
    ----------
    estimate : ndarray of shape (slices,)
        NaN where it is 0/0 in the sample; the bounds are then the certain ones.
    certain : ndarray of shape (slices, 2)
        The least and the most that it can be.
    values : callable
        Takes signs (quantities,), -1 for a lower bound and 1 for an upper, and distances
        (quantities, slices). Returns ``sign × influence - distance × growth`` for each item.
    unfounded : bool ndarray of shape (slices,)
        Where the estimate rests too much on strata without a label to be reported.
    """

    sample: Sample
    estimate: Array
    certain: Array
    values: Callable[[Array, Array], ItemValues]
    unfounded: Array

    @cached_property
    def influence(self) -> ItemValues:
        return self.values(np.ones(1), np.zeros((1, len(self.estimate))))

    def bounds(self, claim: Claim) -> Array:
        """Bound the function, as (slices, 2); an unwanted end is the certain one."""
        ends = list(claim.ends)
        signs = 2.0 * np.array(ends) - 1

        def excess(distances: Array) -> Array:
            tallies = tally_values(self.sample, self.values(signs, distances), Case(1, 0))
            found = np.concatenate([upper_bound(t, t.numerator, claim) for t in tallies])
            return found.reshape(-1, len(signs)).T

        room = np.fmax(signs[:, None] * (self.certain.T[ends] - self.estimate), 0)
        distances, bounds = _first_zero(excess, room), self.certain.copy()
        found = self.estimate + signs[:, None] * distances
        bounds[:, ends] = np.where(distances < room, found, self.certain.T[ends]).T
        return cut_to(bounds, self.certain, claim)

    def estimates(self, claim: Claim) -> Estimates:
        estimate = np.where(self.unfounded, np.nan, self.estimate)
        return smooth_estimates(self.sample, estimate, self.bounds(claim), self.influence)


def smooth_estimates(
    sample: Sample, estimate: Array, bounds: Array, influence: ItemValues
) -> Estimates:
    """Add the standard errors, and what the rows rest on."""
    settled = bounds[:, 0] == bounds[:, 1]
    one_look = replace(
        sample, n_waves=None, drawn=replace(sample.drawn, wave=0 * sample.drawn.wave)
    )
    std_error = linear_error(one_look, influence) * ~settled
    return Estimates(
        estimate,
        bounds,
        np.where(np.isnan(estimate), np.nan, std_error),
        sample.inspected.add_up(1.0, sample.n_slices),
        settled | bool(sample.n_waves),
    )


def _first_zero(excess: Callable[[Array], Array], room: Array) -> Array:
    """Return where a convex function falls to 0, or `room`; by secants, kept within a bracket."""
    low = last = np.zeros(room.shape)
    last_excess = excess(last)
    high = np.where(last_excess > 0, np.inf, 0)
    trial = np.clip(last_excess, 0, room)  # The delta method's margin.
    for _ in range(_MOST_STEPS):
        if (abs(trial - last) <= _TOLERANCE * trial).all():
            return trial
        found = excess(trial)
        low, high = np.where(found > 0, trial, low), np.where(found > 0, high, trial)
        with np.errstate(divide="ignore", invalid="ignore"):
            secant = trial + found * (trial - last) / (last_excess - found)
        step = np.where((low <= secant) & (secant <= high), secant, (low + high) / 2)
        going = abs(trial - last) > _TOLERANCE * trial
        last, last_excess, trial = trial, found, np.where(going, np.minimum(step, room), trial)
    return np.where(abs(trial - last) <= _TOLERANCE * trial, trial, np.minimum(high, room))
