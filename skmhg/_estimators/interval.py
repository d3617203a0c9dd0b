"""What the frequentist interval estimators share."""

from abc import abstractmethod
from typing import Self

import numpy as np

from .._data.claim import Claim
from .._data.tables import Tables
from .._data.types import Alternative, RowsLike
from .._inference.closed_form import Ends
from .._inference.expansion import expand
from .._numerics.arrays import CACHE_SIZE, Array, batches, total
from .._reading.validation import check_flag
from .base import RowEstimator, Rows


class IntervalEstimator(RowEstimator):
    """Base class: nothing is learned but the layout."""

    # Methods that do not define these options keep them as they are here.
    simultaneous = True
    alternative: Alternative = "two-sided"

    def fit(self, X: Rows, y: RowsLike | None = None) -> Self:
        """Check the parameters and note the layout.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self._claim()
        self._read_for_fit(X)
        return self

    def predict(self, X: Rows) -> Array:
        """Return the plain estimate: the sample's shares, scaled to the population.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.

        Returns
        -------
        ndarray of shape (n_tables, n_cells)
            Counts, or shares without a `population_size`. An empty sample gives equal shares.
        """
        tables = self.read_tables(X)
        return self._plain_estimate(tables).reshape(len(tables), -1)

    def _plain_estimate(self, tables: Tables) -> Array:
        return expand(tables)

    def linear_slopes(
        self, expected: Tables, fixed_quotas: bool, sizes_known: bool
    ) -> tuple[Array, Array] | None:
        whole = 1.0 if expected.population is None else expected.population[0]
        return np.array(whole / max(expected.cells.sum(), 1)), np.zeros(expected.layout.shape)


class PublishedInterval(IntervalEstimator):
    """Base class of the methods that approximate a multinomial sample's shares."""

    def __init__(
        self,
        *,
        confidence_level: float = 0.95,
        population_size: int | str | None = None,
        table_shape: tuple[int, int] | None = None,
        clip: bool = True,
    ) -> None:
        self.confidence_level = confidence_level
        self.population_size = population_size
        self.table_shape = table_shape
        self.clip = clip

    def _claim(self) -> Claim:
        check_flag(self.clip, "clip")
        return super()._claim()

    def _finish(
        self, ends: Ends, counts: Array, sample: Array, size: Array | None, claim: Claim, out: Array
    ) -> None:
        """Scale uncut shares to the population, cut them, and write them to `out`."""
        lower, upper = ends[0] if claim.lower else 0.0, ends[1] if claim.upper else 1.0
        least: Array | float = 0.0
        most: Array | float = 1.0
        if size is not None:
            lower, upper, least, most = lower * size, upper * size, counts, size - sample + counts
        if self.clip:
            # Each end's formula lies on its own side of the estimate, which is feasible.
            lower, upper = np.maximum(lower, least), np.minimum(upper, most)
            if size is not None or claim.alpha > 0.5:
                lower, upper = np.minimum(lower, most), np.maximum(upper, least)
        out[..., 0], out[..., 1] = lower, upper


class FormulaInterval(PublishedInterval):
    """Base class of the methods in which a cell's bounds depend on its own count alone."""

    @abstractmethod
    def _formula(self, counts: Array, sample: Array, n_cells: int, claim: Claim) -> Ends:
        """Return uncut bounds on the shares."""

    def _bounds(self, tables: Tables) -> Array:
        counts = tables.flat
        return self._apply(counts, total(counts), tables.population)

    def bounds_by_count(self, counts: Array, sampled: Array, example: Tables) -> Array:
        sample = np.full(len(counts), example.cells.sum())
        size = None if example.population is None else example.population.repeat(len(counts))
        return self._apply(counts.reshape(len(counts), -1), sample, size).reshape(*counts.shape, 2)

    def _apply(self, counts: Array, samples: Array, sizes: Array | None) -> Array:
        claim, n_cells = self._claim(), counts.shape[1]
        bounds = np.empty((*counts.shape, 2))
        for rows in batches(len(counts), n_cells, CACHE_SIZE):
            # Flat arrays, because NumPy broadcasts slowly along short rows.
            count, sample = counts[rows].ravel(), samples[rows].repeat(n_cells)
            size = None if sizes is None else sizes[rows].repeat(n_cells)
            if n_cells == 1:
                ends = np.ones(len(count)), np.ones(len(count))
            elif np.count_nonzero(samples[rows]) == rows.stop - rows.start:
                ends = self._formula(count, sample, n_cells, claim)
            else:
                lower, upper = self._formula(count, np.maximum(sample, 1), n_cells, claim)
                ends = np.where(sample > 0, lower, 0), np.where(sample > 0, upper, 1)
            self._finish(ends, count, sample, size, claim, bounds[rows].reshape(-1, 2))
        return bounds
