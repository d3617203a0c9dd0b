"""The metrics as scikit-learn scorers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import MetadataRequest

from .._data.errors import refuse
from .._data.tables import Tables
from .._data.types import RowsLike
from .._estimators.base import mean_score
from .._estimators.forwarding import final_step, predict_interval
from .._numerics.arrays import Array, normalize, total
from .._reading.truth import read_truth
from .._reading.validation import check_choice
from .functions import (
    aberration_rate,
    cell_coverage,
    interval_score,
    joint_coverage,
    mean_width,
    squared_error,
    volume,
)

# How far the truth's total may be from 1, or relatively from the population's size.
_SHARE_TOLERANCE = 1e-6
_COUNT_TOLERANCE = 1e-9


class Predictions:
    """What a fitted estimator or pipeline says about `X`, computed once for several scorers."""

    def __init__(self, estimator: BaseEstimator, X: RowsLike | Tables, y: RowsLike | None) -> None:
        self.estimator, self.X = final_step(estimator, X)
        self.tables: Tables | None = None
        if hasattr(self.estimator, "read_tables"):
            self.tables = self.estimator.read_tables(self.X)
            if self.estimator.supports_shortcuts:
                self.X = self.tables
        self.y = y

    @cached_property
    def estimates(self) -> Array:
        return self.estimator.predict(self.X)

    @cached_property
    def intervals(self) -> Array:
        return predict_interval(self.estimator, self.X)

    @cached_property
    def truth(self) -> Any:
        """The true tables, in the estimator's order and units."""
        if self.y is None:
            raise ValueError("This scorer needs the true tables as y.")
        if self.tables is None:
            return self.y
        tables = self.tables
        truth = read_truth(self.y, tables.flat.shape, tables.index, tables.layout)
        if tables.population is None:
            return normalize(truth)
        size, sums = tables.population, total(truth)
        are_shares = abs(sums - 1) < _SHARE_TOLERANCE
        refuse(
            ~are_shares & (abs(sums - size) > _COUNT_TOLERANCE * size),
            lambda t: (
                f"The truth of {tables.name(t)} adds up to {sums[t]:,g}, "
                f"but its population_size is {size[t]:,.0f}."
            ),
        )
        # Rounding keeps a share that stands for a whole count on that count's side of a bound.
        return np.where(are_shares[:, None], (truth * size[:, None]).round(6), truth)

    @property
    def feasibility(self) -> dict[str, Any]:
        if self.tables is None:
            return {}
        return {"population_size": self.tables.population, "observed": self.tables.flat}


_PER_TABLE: dict[str, Callable[[Predictions], Array | float]] = {
    "neg_squared_error": lambda p: -squared_error(p.truth, p.estimates, per_table=True),
    "joint_coverage": lambda p: joint_coverage(p.truth, p.intervals, per_table=True),
    "cell_coverage": lambda p: cell_coverage(p.truth, p.intervals, per_table=True),
    "neg_mean_width": lambda p: -mean_width(p.intervals, per_table=True),
    "neg_volume": lambda p: -volume(p.intervals, per_table=True),
    "neg_aberration_rate": lambda p: -aberration_rate(p.intervals, per_table=True, **p.feasibility),
    "neg_interval_score": lambda p: (
        -interval_score(
            p.truth, p.intervals, confidence_level=p.estimator.confidence_level, per_table=True
        )
    ),
}


@dataclass(unsafe_hash=True)
class Scorer:
    """A callable ``(estimator, X, y)`` for which greater is better."""

    name: str
    weight_request: bool | str | None = field(default=None, repr=False, hash=False)

    def __call__(
        self,
        estimator: BaseEstimator,
        X: RowsLike,
        y: RowsLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        return mean_score(self.per_table(Predictions(estimator, X, y)), sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether scikit-learn's metadata routing is to pass the tables' weights."""
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=repr(self))
        request.score.add_request(param="sample_weight", alias=self.weight_request)
        return request

    def per_table(self, predictions: Predictions) -> Array:
        return np.asarray(_PER_TABLE[self.name](predictions))


def get_scorer(name: str) -> Scorer:
    """Return a scorer for ``cross_validate`` and ``GridSearchCV``; it sees through wrappers.

    A labelled ``y`` is matched by label, and counts and shares are converted to the
    estimator's units. The interval score is taken at the estimator's `confidence_level`.
    Under metadata routing, ``set_score_request(sample_weight=True)`` weighs the tables.

    Parameters
    ----------
    name : str
        One of `get_scorer_names`. Losses are negated, so that greater is better.

    Returns
    -------
    callable

    Examples
    --------
    >>> from skmhg import ExactInterval
    >>> from skmhg.metrics import get_scorer
    >>> model = ExactInterval(population_size=200).fit([[3, 17]])
    >>> get_scorer("joint_coverage")(model, [[3, 17]], [[40, 160]])
    1.0
    """
    return Scorer(check_choice(name, "A scorer's name", _PER_TABLE))


def get_scorer_names() -> list[str]:
    """List the names that `get_scorer` knows.

    Returns
    -------
    list of str

    Examples
    --------
    >>> from skmhg.metrics import get_scorer_names
    >>> get_scorer_names()
    ['neg_squared_error', 'joint_coverage', 'cell_coverage', 'neg_mean_width', 'neg_volume',
     'neg_aberration_rate', 'neg_interval_score']
    """
    return list(_PER_TABLE)
