"""What every estimator on rows shares."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from .._data.claim import Claim
from .._data.labels import Labels
from .._data.tables import Tables
from .._data.types import Alternative, RowsLike
from .._numerics.arrays import Array
from .._reading.rows import RowFormat, read_rows, read_rows_as
from .._reading.validation import as_array, as_numbers, check_claim, check_flag

# What an estimator takes as ``X``.
Rows: TypeAlias = RowsLike | Tables


class RowEstimator(BaseEstimator, ABC):
    """Base class: reads ``X`` into `Tables` and remembers its format.

    Code outside an estimator learns what it can do from the attributes below and from the
    methods `read_tables`, `fit_row_wise`, `bounds_by_count`, `cell_kinds` and `linear_slopes`.
    Those with a posterior add `posterior_sums`.

    Attributes
    ----------
    uses_group_counts : bool
        Whether group counts and group sizes affect the results.
    guaranteed : bool
        Whether the bounds keep their level for every population.
    whole_bounds : bool
        Whether bounds on counts are whole numbers.
    is_interval_method : bool
        Whether the bounds are the main result, so that they are scored by default.
    """

    uses_group_counts: ClassVar[bool] = False
    guaranteed: ClassVar[bool] = False
    whole_bounds: ClassVar[bool] = False
    is_interval_method: ClassVar[bool] = True

    population_size: int | str | None
    table_shape: tuple[int, int] | None
    confidence_level: float
    simultaneous: bool
    alternative: Alternative

    def predict_interval(self, X: Rows) -> Array:
        """Return each cell's bounds.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.

        Returns
        -------
        ndarray of shape (n_tables, n_cells, 2)
            Lower and upper bounds: counts, or shares without a `population_size`.
        """
        tables = self.read_tables(X)
        padded = tables.with_spare_labels()
        if padded is tables:
            return self._bounds(tables)
        return padded.layout.only_listed(self.fit_row_wise(padded)._bounds(padded))

    @property
    def supports_shortcuts(self) -> bool:
        """Whether `Tables` can stand in for ``X``, and the declared shortcuts for the methods.

        They describe this package's own code, so a subclass loses them by overriding it.
        """
        return all(
            _defining_class(type(self), name).__module__.startswith(f"{__package__}.")
            for name in ("fit", "predict", "predict_interval", "read_tables")
        )

    def fit_row_wise(self, X: Rows) -> Self:
        """Return a fitted copy whose result for a table owes nothing to the other tables."""
        return clone(self).fit(X)

    @abstractmethod
    def _bounds(self, tables: Tables) -> Array:
        """Return bounds of shape (tables, cells, 2)."""

    def _read_for_fit(self, X: Rows) -> Tables:
        if isinstance(X, Tables):
            width = X.layout.n_cells + (0 if X.group_counts is None else X.layout.n_groups)
            form, tables = RowFormat(X.layout, width, slice(X.layout.n_cells)), X
        else:
            X = self._used_columns(X)
            form, tables = read_rows(X, self.table_shape, self.population_size, self._covariates())
        tables = tables.with_overlap(self._overlapping())
        if not isinstance(X, Tables):
            tables.check_sizes()
        self._format = form
        self.n_features_in_ = form.width
        return tables

    def read_tables(self, X: Rows) -> Tables:
        """Validate `X` as `predict` would, into the form that every method accepts in its place."""
        form = self._fitted_format()
        if isinstance(X, Tables):
            return X.with_overlap(self._overlapping())
        tables = read_rows_as(
            form,
            self._used_columns(X),
            self.population_size,
            type(self).__name__,
            self._covariates(),
        )
        return tables.with_overlap(self._overlapping()).check_sizes()

    def _fitted_format(self) -> RowFormat:
        if not hasattr(self, "_format"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        return self._format

    def _claim(self) -> Claim:
        return check_claim(self.confidence_level, self.simultaneous, self.alternative)

    def _used_columns(self, X: Any) -> Any:
        return X

    def _covariates(self) -> Any:
        return getattr(self, "covariates", None)

    def _overlapping(self) -> bool:
        return check_flag(getattr(self, "independent", False), "independent")

    def bounds_by_count(self, counts: Array, sampled: Array, example: Tables) -> Array | None:
        """Bound each cell from its own count, or return None if the other cells matter too.

        `counts` (any number, groups, categories) need not add up. `example` is one table with
        the right sizes, and `sampled` (any number, groups) the number drawn from each group.
        """
        return None

    def cell_kinds(self) -> Array:
        """Return a value per cell, equal for cells that `bounds_by_count` treats alike.

        That is asked only of cells that share a sample: those of one stratum, or else all.
        """
        return np.zeros(self.table_shape_)

    def linear_slopes(
        self, expected: Tables, fixed_quotas: bool, sizes_known: bool
    ) -> tuple[Array, Array] | None:
        """Return each estimate's slope in its own count and in its group count, if it is linear.

        `expected` is the mean outcome of the design, and `fixed_quotas` says that each group's
        sample size is the same in every outcome.
        """
        return None

    @property
    def table_shape_(self) -> tuple[int, int]:
        """The numbers of groups and of categories seen at fit."""
        return self._fitted_format().layout.shape

    @property
    def groups_(self) -> Labels:
        """The groups' labels, in the order of the results."""
        return self._fitted_format().layout.groups

    @property
    def categories_(self) -> Labels:
        """The categories' labels, in the order of the results."""
        return self._fitted_format().layout.categories

    @property
    def feature_names_in_(self) -> Array:
        """The column names seen at fit, if they were all text."""
        names = self._fitted_format().names
        if names is None or names.inferred_type != "string":
            raise AttributeError("X had no column names, or not all of them were text.")
        return np.asarray(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.categorical = True  # The nearest tag to "whole numbers".
        return tags


def mean_score(scores: Array, sample_weight: ArrayLike | None) -> float:
    """Average the tables' scores."""
    if sample_weight is None:
        return float(scores.mean())
    weights = as_array(sample_weight, "sample_weight")
    if weights.shape != scores.shape or not weights.any():
        raise ValueError(f"sample_weight needs {len(scores)} weights, not all of them 0.")
    return float(np.average(scores, weights=as_numbers(weights, "sample_weight[{}]".format)))


def _defining_class(kind: type, method: str) -> type:
    return next(ancestor for ancestor in kind.__mro__ if method in vars(ancestor))
