"""Estimate and bound sums and ratios, given a way to add up their cells."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._core.arrays import Array, batches, normalize, total
from .._core.claim import Claim
from .._core.hypergeometric import UNBOUNDED
from .._core.sums import IN_DENOMINATOR, IN_NUMERATOR, Strata, ratio_bounds, sum_bounds
from ..bayes.estimators import XYBayes
from ..intervals.exact import ExactInterval
from ..tables.batch import Tables

_GROUPS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class Quantities:
    """Several sums, or several ratios of sums.

    ``add_up(cells, which)`` turns (tables, groups, categories) into the sums of each kind of
    cell (kinds, tables, quantities, groups), for the slice `which` of the quantities.
    """

    length: int
    add_up: Callable[[Array, slice], Array]
    are_ratios: bool = False

    def bounds(self, tables: Tables, claim: Claim) -> Array:
        """Return bounds of shape (tables, quantities, 2)."""
        if claim.simultaneous:
            claim = replace(claim, alpha=claim.alpha / self.length, simultaneous=False)
        bound = ratio_bounds if self.are_ratios else sum_bounds
        result = np.empty((len(tables), self.length, 2))
        everything = np.ones((1, *tables.layout.shape))
        for which in self._parts(tables):
            counts, possible = self.add_up(tables.cells, which), self.add_up(everything, which) > 0
            result[:, which] = bound(_strata(tables, counts, possible), claim).reshape(
                len(tables), -1, 2
            )
        if tables.population is None and not self.are_ratios:
            return np.where(
                result > tables.cells.sum() + tables.further.sum(), result / UNBOUNDED, 0
            )
        return result

    def values(self, cells: Array, tables: Tables) -> Array:
        """Return the quantities of one table of `cells`; 0/0 counts as 0."""
        kinds = np.hstack([total(self.add_up(cells, which))[:, 0] for which in self._parts(tables)])
        top, bottom = IN_NUMERATOR @ kinds, IN_DENOMINATOR @ kinds
        if not self.are_ratios:
            return top
        return np.divide(top, bottom, out=np.where(top > 0, np.inf, 0.0), where=bottom > 0)

    def report(self, tables: Tables, fitted: Array, claim: Claim) -> dict[str, Array]:
        """Return the estimate, lower and upper columns for one table and its `fitted` cells."""
        lower, upper = self.bounds(tables, claim)[0].T
        return {
            "estimate": np.clip(self.values(fitted, tables), lower, upper),
            "lower": lower,
            "upper": upper,
        }

    def _parts(self, tables: Tables) -> list[slice]:
        return list(batches(self.length, len(tables) * tables.layout.n_groups, _GROUPS_AT_ONCE))


def fitted_cells(tables: Tables) -> Array:
    """Post-stratify one table, and fill its groups without a sample from the learned prior.

    Shrinking lowers the error over many cells, but would hide the one class that is far off.
    """
    plain = ExactInterval().fit(tables).predict(tables).reshape(tables.cells.shape)
    unsampled = (total(tables.cells) == 0) & (tables.further > 0)
    if unsampled.any():
        learned = XYBayes().fit(tables).predict(tables).reshape(plain.shape)
        plain[unsampled] = (normalize(learned) * total(plain)[..., None])[unsampled]
    return plain


def _strata(tables: Tables, counts: Array, possible: Array) -> Strata:
    size = np.full(len(tables), UNBOUNDED) if tables.population is None else tables.population
    further, unsampled = tables.further, size - total(tables.flat)
    if not further.any() or tables.layout.n_groups == 1:
        # A random sample, of which the groups are merely a part of the outcome.
        counts, possible = total(counts)[..., None], possible.max(axis=-1, keepdims=True)
        further = unsampled[:, None]
    n_quantities, n_groups = counts.shape[2:]
    return Strata(
        counts.reshape(4, -1, n_groups),
        np.broadcast_to(possible, counts.shape).reshape(4, -1, n_groups),
        further.repeat(n_quantities, axis=0),
        (unsampled - total(further)).repeat(n_quantities),
    )
