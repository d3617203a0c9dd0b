"""Estimates of sums and ratios, with their bounds and what they rest on."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any

import numpy as np

from .._data.claim import Claim
from .._data.tally import Tally
from .._numerics.arrays import Array
from .bounds import tally_bounds
from .point import point_estimates
from .sequential import check_waves_agree, sequential_bounds, tally_so_far

# An estimate this close to a bound, in relative terms, differs from it by rounding alone.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Estimates:
    """One entry per quantity, on the first axis; `bounds` has a last axis for the two ends.

    Over waves, a claim with a threshold adds `p_values`, shaped like the bounds. Each is at most
    the claim's `alpha` once that end has ruled the threshold out, and is 1 for an unwanted end.
    """

    estimate: Array
    bounds: Array
    std_error: Array
    n_labelled: Array
    guaranteed: Array
    p_values: Array | None = None

    @property
    def p_value(self) -> Array | None:
        """The p-value of the threshold, against the ends that the claim bounds."""
        return None if self.p_values is None else self.p_values.min(axis=-1)

    def __getitem__(self, at: Any) -> "Estimates":
        return replace(self, **{name: getattr(self, name)[at] for name in self._given()})

    @classmethod
    def join(cls, parts: Iterable["Estimates"]) -> "Estimates":
        parts = list(parts)
        names = parts[0]._given()
        return cls(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in names})

    def _given(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) is not None]


def estimate_tally(tally: Tally, claim: Claim) -> Estimates:
    """Estimate and bound each quantity by itself; with waves, the bounds hold over all of them.

    The claim's threshold is then in the tally's own unit: a total of its items, or a ratio.
    """
    _keep_freed_memory()
    if tally.waves is None:
        return _with_estimates(tally, *tally_bounds(tally, claim))
    return _over_waves(tally, claim, first=len(tally.waves) - 1)


def estimate_each_wave(tally: Tally, claim: Claim) -> Estimates:
    """Return what `estimate_tally` gave after each wave, by wave and then by quantity."""
    _keep_freed_memory()
    return _over_waves(tally, claim, first=0)


@cache
def _keep_freed_memory() -> None:
    """Free a large block once, untouched, so that glibc keeps a batch's memory for the next.

    It keeps twice the largest block freed so far (mallopt(3), M_MMAP_THRESHOLD). Asking the system
    for that memory anew takes up to a third of a large audit's time.
    """
    np.empty(30 << 20, dtype=np.uint8)


def _over_waves(tally: Tally, claim: Claim, first: int) -> Estimates:
    check_waves_agree(tally)
    bounds, p_values = sequential_bounds(tally, claim, first)
    so_far = tally_so_far(tally, first)
    result = _with_estimates(so_far, bounds.reshape(-1, 2), np.ones(len(so_far), dtype=bool))
    return result if p_values is None else replace(result, p_values=p_values.reshape(-1, 2))


def _with_estimates(tally: Tally, bounds: Array, guaranteed: Array) -> Estimates:
    estimate, std_error, n_labelled = point_estimates(tally)
    nearest = np.clip(estimate, *bounds.T)
    estimate = np.where(np.isclose(estimate, nearest, _ROUNDING, 0), nearest, estimate)
    std_error *= bounds[:, 0] < bounds[:, 1]
    return Estimates(estimate, bounds, std_error, n_labelled, guaranteed)
