"""Estimates of sums and ratios, with their bounds and what they rest on."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .._data.claim import Claim
from .._data.tally import Tally
from .._numerics.arrays import Array
from .bounds import tally_bounds
from .point import point_estimates
from .sequential import sequential_bounds

_THIN_WAVE = 4


@dataclass(frozen=True)
class Estimates:
    """One entry per quantity, on the first axis; `bounds` has a last axis for the two ends."""

    estimate: Array
    bounds: Array
    std_error: Array
    n_labelled: Array
    guaranteed: Array

    def __getitem__(self, at: Any) -> "Estimates":
        return Estimates(*(getattr(self, field.name)[at] for field in fields(self)))

    @classmethod
    def join(cls, parts: Iterable["Estimates"]) -> "Estimates":
        parts = list(parts)
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


def estimate_tally(tally: Tally, claim: Claim) -> Estimates:
    """Estimate and bound each quantity by itself; with waves, the bounds hold over all of them."""
    if tally.waves is None:
        bounds, guaranteed = tally_bounds(tally, claim)
    else:
        # A guess helps only where the strata have too few draws to speak for themselves.
        thin = tally.waves[0].sum(axis=0).mean() < _THIN_WAVE
        bounds = sequential_bounds(tally, claim, tally.guess if thin else None)[-1]
        guaranteed = np.ones(len(tally), dtype=bool)
    estimate, std_error, n_labelled = point_estimates(tally)
    estimate = np.clip(estimate, *bounds.T)
    std_error *= bounds[:, 0] < bounds[:, 1]
    return Estimates(estimate, bounds, std_error, n_labelled, guaranteed)
