"""What the estimators with a Dirichlet prior share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from .._data.claim import Claim
from .._data.layout import Layout, as_index
from .._data.tables import Tables
from .._data.types import RowsLike
from .._inference.bayes.credible import equal_tails
from .._inference.bayes.overlap import check_overlap
from .._inference.bayes.posterior import Posterior
from .._inference.bayes.prior import Prior
from .._inference.bayes.projection import within_exact_bounds
from .._inference.bayes.shares import Level
from .._inference.bayes.sums import Sum, add_up, table_sums
from .._numerics.arrays import TINY, Array, batches, total
from .._reading.validation import check_flag
from .base import RowEstimator, Rows
from .priors import Concentration, ConcentrationLike, PriorChoice, PriorLike, read_prior

# The key of ``X.attrs`` under which `simulate` marks rows as draws from one population.
ONE_POPULATION = "skmhg_population"
_CELLS_AT_ONCE = 1 << 16


class PosteriorEstimator(RowEstimator):
    """Base class: fits a prior, and summarises each table's posterior."""

    prior: PriorLike
    concentration: ConcentrationLike | None
    pool_tables: bool

    whole_bounds = True

    def fit(self, X: Rows, y: RowsLike | None = None) -> Self:
        """Learn whatever `prior` and `concentration` leave to ``"auto"``.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.
        y : array-like of shape (n_tables, n_cells), optional
            The truth, which is never learned from. Tables that all have the same one cannot be
            pooled.

        Returns
        -------
        self
        """
        self._claim()
        pooled = check_flag(self.pool_tables, "pool_tables")
        tables = self._read_for_fit(X)
        self._choice = self._read_prior(tables.layout)
        tables = self._usable(tables)
        if pooled and len(tables) > 1 and not self._is_fixed():
            if ONE_POPULATION in getattr(X, "attrs", {}) and tables.covariates is None:
                pooled = False
            else:
                _refuse_one_truth(y, tables)
        self._levels: tuple[Level, Level] | None = None
        if pooled or self._is_fixed():
            self._levels = self._choice.fit(_by_column(tables), pooled=True).levels
        return self

    def fit_row_wise(self, X: Rows) -> Self:
        return clone(self).set_params(pool_tables=False).fit(X)

    def predict(self, X: Rows, return_std: bool = False) -> Any:
        """Return each cell's posterior mean.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.
        return_std : bool, default=False
            Whether to return the posterior standard deviations too.

        Returns
        -------
        mean : ndarray of shape (n_tables, n_cells)
            Counts, or shares without a `population_size`.
        std : ndarray of shape (n_tables, n_cells)
            Only with `return_std`.
        """
        tables = self.read_tables(X)
        if not return_std:
            return self._summarise(tables, self._point).reshape(len(tables), -1)
        both = self._summarise(
            tables, lambda p: np.array([self._point(p), p.variance() ** 0.5]), axis=1
        )
        return tuple(both.reshape(2, len(tables), -1))

    def _bounds(self, tables: Tables) -> Array:
        claim = self._claim()
        bounds = self._summarise(tables, lambda posterior: posterior.bounds(claim))
        return bounds.reshape(len(bounds), -1, 2)

    @property
    def prior_(self) -> Any:
        """The prior shares (groups × categories); a DataFrame if ``X`` had labels."""
        groups, within = self._shared_priors()
        shares, layout = groups.centre[0].T * within.centre[0], self._format.layout
        if layout.category_labels is None:
            return shares
        return pd.DataFrame(shares, as_index(layout.groups), as_index(layout.categories))

    @property
    def concentration_(self) -> Concentration:
        """The concentration `between` groups, that `within` each, and their `correlation`."""
        groups, within = (
            np.where(p.is_rigid, np.inf, p.concentration)[0] for p in self._shared_priors()
        )
        labels = self._format.layout.group_labels
        if labels is not None:
            within = pd.Series(within, as_index(labels))
        return Concentration(float(groups[0]), within, self._shared_priors()[1].correlation)

    @property
    def is_learned(self) -> bool:
        """Whether the fit learned how far to shrink; `predict` then keeps to the exact bounds."""
        self._fitted_format()
        return self._choice.learns_shrinkage

    def _shared_priors(self) -> tuple[Prior, Prior]:
        self._fitted_format()
        if self._levels is None:
            raise AttributeError(
                "With pool_tables=False, or on simulated rows, each table has a prior of its own."
            )
        return self._levels[0].prior, self._levels[1].prior

    def _read_prior(self, layout: Layout) -> PriorChoice:
        return read_prior(self.prior, self.concentration, layout)

    def _usable(self, tables: Tables) -> Tables:
        tables = tables if self.uses_group_counts else tables.without_group_counts()
        self._choice.check_support(tables)
        return tables

    def _both_random(self, tables: Tables) -> bool:
        """Whether to take the paper's design: a given prior, and two random samples."""
        design = tables.design
        return design.overlapping and design.group_weights is None and self._is_fixed()

    def _is_fixed(self) -> bool:
        return self._choice.is_fixed and self._covariates() is None

    def _shares_fit(self) -> bool:
        """Whether all tables take one learned prior, and so share its errors."""
        return self._levels is not None and not self._is_fixed()

    def _posteriors(self, tables: Tables, copies: int = 1) -> Iterator[tuple[slice, Posterior]]:
        """Yield rows and their posteriors, a few tables at a time to bound memory."""
        tables = self._usable(tables)
        both_random, cost = self._both_random(tables), tables.layout.n_cells
        if both_random and tables.population is not None:
            cost += check_overlap(tables)
        for rows in batches(len(tables), cost * copies, _CELLS_AT_ONCE):
            part = _by_column(tables[rows]) if len(tables) > 1 else tables
            if self._levels is None:
                fit = self._choice.fit(part, pooled=False)
                yield rows, Posterior(part, *fit.levels, updated=fit.posteriors)
            else:
                yield rows, Posterior(part, *self._levels, both_random)

    def _summarise(
        self, tables: Tables, summary: Callable[[Posterior], Array], copies: int = 1, axis: int = 0
    ) -> Array:
        results = [summary(posterior) for _, posterior in self._posteriors(tables, copies)]
        shape = list(results[0].shape)
        shape[axis] = len(tables)
        return np.concatenate(results, axis, out=np.empty(shape))  # In C's order, with one copy.

    def posterior_sums(
        self, tables: Tables, values: Sequence[Array], region: Array, claim: Claim
    ) -> list[Sum]:
        """Return each region's sum of each of the `values` (tables or 1, groups, categories)."""
        values = [np.broadcast_to(each, tables.cells.shape) for each in values]
        share_fit = self._shares_fit()
        parts = [
            [table_sums(posterior, each[rows], claim, share_fit) for each in values]
            for rows, posterior in self._posteriors(tables)
        ]
        return [add_up(of_one, region) for of_one in zip(*parts, strict=True)]

    def _point(self, posterior: Posterior) -> Array:
        mean = posterior.mean()
        return within_exact_bounds(mean, posterior.tables) if self.is_learned else mean

    def linear_slopes(
        self, expected: Tables, fixed_quotas: bool, sizes_known: bool
    ) -> tuple[Array, Array] | None:
        tables = self._usable(expected)
        in_counts = tables.population is not None
        uses_groups = tables.design.stratified and tables.layout.n_groups > 1
        if not self._is_fixed() or (uses_groups and self._overlapping() and in_counts):
            return None
        groups, within = self._shared_priors()
        settled = groups.is_rigid.all() or (uses_groups and sizes_known and in_counts)
        one_dirichlet = self._choice.single and not uses_groups
        if within.correlation or not (
            fixed_quotas or one_dirichlet or (within.is_rigid.all() and settled)
        ):
            return None
        posterior = Posterior(tables, Level(groups), Level(within), self._both_random(tables))
        weight = within.concentration[0] + total(tables.cells)[0]
        own = posterior.group_mean[0] / (weight + TINY)
        if in_counts:
            own += 1  # A sampled item counts for itself too.
        by_group = within.centre[0] if uses_groups and in_counts else np.zeros(tables.layout.shape)
        return own[:, None], by_group

    def cell_kinds(self) -> Array:
        return self._shared_priors()[1].strengths[0]

    def bounds_by_count(self, counts: Array, sampled: Array, example: Tables) -> Array | None:
        uses_groups = self.uses_group_counts and example.group_only.any()
        if uses_groups or not (self._is_fixed() and self._choice.single):
            return None
        strengths, sample = self._shared_priors()[1].strengths, example.cells.sum()
        a, b = strengths + counts, (strengths.sum() - strengths) + (sample - counts)
        if example.population is None:
            return equal_tails(a, b, None, self._claim())
        return counts[..., None] + equal_tails(a, b, example.population - sample, self._claim())


def _refuse_one_truth(y: RowsLike | None, tables: Tables) -> None:
    truth = np.asarray(y)
    if truth.shape == tables.flat.shape and truth.shape[1] > 1 and (truth == truth[0]).all():
        raise ValueError(
            "All rows of y are the same, so the tables are draws from one population, and a prior "
            "learned from them together would have seen the truth. Pass pool_tables=False."
        )


def _by_column(tables: Tables) -> Tables:
    """Put the tables next to each other in memory, which speeds up work on many small ones."""
    if len(tables) <= tables.layout.n_categories:
        return tables
    design = tables.design
    if design.group_counts is not None:
        design = replace(design, group_counts=np.asfortranarray(design.group_counts))
    return replace(tables, cells=np.asfortranarray(tables.cells), design=design)
