"""Read the `prior` and `concentration` parameters, and fit what they leave open."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.layout import Layout
from .._data.tables import Tables
from .._data.types import ByGroup, TableLike
from .._inference.bayes.learning import Fit, Given, learn
from .._inference.bayes.prior import RIGID
from .._numerics.arrays import Array, normalize, total
from .._reading.crosstab import as_labelled
from .._reading.validation import as_array, as_numbers, is_number

PriorLike: TypeAlias = Literal["auto", "uniform"] | TableLike
_Part: TypeAlias = Literal["auto"] | float
ConcentrationLike: TypeAlias = _Part | Sequence[_Part | ByGroup]

_LEAST_CONCENTRATION = 1e-12


class Concentration(NamedTuple):
    """A fitted `concentration`."""

    between: float
    within: Array | pd.Series
    correlation: float


@dataclass(frozen=True)
class PriorChoice:
    """The parameters, checked and in the table's order. None is left to be learned.

    A `single` concentration belongs to one Dirichlet over all cells: a group then has the
    part of it that is its prior share.
    """

    shares: Array | None
    of_groups: Array | None
    within: Array | None
    single: bool
    correlation: float | None = None
    penalty: float | None = None

    @property
    def learns_shrinkage(self) -> bool:
        """Whether the concentration within groups is left to be learned."""
        return not self.single and self.within is None

    @property
    def is_fixed(self) -> bool:
        return not (self.shares is None or self.of_groups is None or self.learns_shrinkage)

    def check_support(self, tables: Tables) -> None:
        """Refuse items that the prior rules out."""
        if self.shares is None or self.shares.all():
            return
        layout = tables.layout
        refuse(
            (tables.cells > 0) & (self.shares == 0),
            lambda t, *at: (
                f"The prior is 0 for {layout.name_cell(*at)}, but {tables.name(t)} has it."
            ),
        )
        refuse(
            (tables.group_only > 0) & (total(self.shares) == 0),
            lambda t, i: f"The prior is 0 for {layout.name_group(i)}, but {tables.name(t)} has it.",
        )

    def fit(self, tables: Tables, pooled: bool) -> Fit:
        """Learn what is open, from all tables if `pooled`, or from each by itself."""
        groups = Given(None, self.of_groups)
        within = Given(None, self.within, self.correlation)
        if self.shares is not None:
            groups = groups._replace(centre=total(self.shares)[None, None])
            within = within._replace(centre=normalize(self.shares)[None])
        if self.is_fixed and tables.covariates is None:
            tables = tables[:1]
        return learn(tables, groups, within, self.single, pooled, self.penalty)


def read_prior(prior: Any, concentration: Any, layout: Layout) -> PriorChoice:
    """Validate both parameters against a layout."""
    shares = _read_shares(prior, layout)
    if not (isinstance(concentration, tuple | list) and len(concentration) in (2, 3)):
        value = _read_concentration(concentration)
        return PriorChoice(shares, value, None, single=value is not None)
    of_groups, within, correlation = (*concentration, None)[:3]
    if not (correlation is None or (is_number(correlation) and 0 <= correlation < 1)):
        raise ValueError(
            "The third part of concentration is a correlation from 0 to below 1, "
            f"not {correlation!r}."
        )
    if isinstance(within, str) or is_number(within):
        within = _read_concentration(within)
    else:
        each = layout.by_group(as_labelled(within, by_group=True), "concentration")
        within = np.hstack([_check_concentration(value) for value in each])
    if within is not None:
        within = np.broadcast_to(within, (1, layout.n_groups))
    return PriorChoice(shares, _read_concentration(of_groups), within, False, correlation)


def read_penalty(penalty: Any) -> float | None:
    """Validate the covariates' penalty; None is left to be learned."""
    if isinstance(penalty, str) and penalty == "auto":
        return None
    if not (is_number(penalty) and penalty >= 0):
        raise ValueError(
            f"penalty must be 'auto' or a number from 0 up to np.inf, not {penalty!r}."
        )
    return float(penalty)


def _read_concentration(value: Any) -> Array | None:
    return None if isinstance(value, str) and value == "auto" else _check_concentration(value)


def _check_concentration(value: Any) -> Array:
    if not (is_number(value) and value >= _LEAST_CONCENTRATION):
        raise ValueError(
            f"concentration must be 'auto', a number from {_LEAST_CONCENTRATION} up to np.inf, or "
            f"a pair (between groups, within groups) of those, not {value!r}."
        )
    return np.array([[min(float(value), RIGID)]])


def _read_shares(prior: Any, layout: Layout) -> Array | None:
    if isinstance(prior, str) or prior is None:
        if prior not in ("auto", "uniform"):
            raise ValueError(f"prior must be 'auto', 'uniform' or cell shares, not {prior!r}.")
        return None if prior == "auto" else np.full(layout.shape, 1 / layout.n_cells)
    values = as_array(layout.by_cell(as_labelled(prior), "prior"), "prior")
    shares = as_numbers(values, lambda *at: f"the prior of {layout.name_cell(*at)}")
    if abs(shares.sum() - 1) > 1e-6:
        raise ValueError(
            f"prior must hold shares that sum to 1, not to {shares.sum():g}. Divide by the sum; "
            "its strength is set by concentration."
        )
    return shares / shares.sum()
