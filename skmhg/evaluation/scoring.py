"""Score an estimator on outcomes, each as if it had been fitted on that outcome alone."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import get_scorer as get_sklearn_scorer

from .._data.tables import Tables
from .._numerics.arrays import Array, batches
from .._numerics.enumeration import TooManyOutcomes
from ..metrics.scorers import Predictions, Scorer, get_scorer, get_scorer_names
from .estimators import fit_row_wise, innermost, supports_shortcuts
from .progress import with_progress
from .survey import Survey

_OneScorer: TypeAlias = str | Callable[..., float]
Scoring: TypeAlias = _OneScorer | Iterable[_OneScorer] | Mapping[str, _OneScorer]

MAX_OUTCOMES = 10**6
MAX_OUTCOME_CELLS = 2 * 10**7
MAX_REFITTED_OUTCOMES = 10**4

REFITS_AT_ONCE = 50
_CELLS_AT_ONCE = 1 << 15
# Outcomes are left out once they cannot change an expected score by more than this share of it.
_RELATIVE_TOLERANCE = 1e-10


def runs_in_batches(estimator: BaseEstimator, scorers: list[Any]) -> bool:
    """Say whether many outcomes can be scored in one call."""
    return supports_shortcuts(estimator) and all(isinstance(s, Scorer) for s in scorers)


def read_scoring(scoring: Any) -> dict[str, Any]:
    """Turn what ``cross_validate`` takes as `scoring` into named callables."""
    if isinstance(scoring, list | tuple | set):
        scoring = {getattr(scorer, "name", scorer): scorer for scorer in scoring}
    elif not isinstance(scoring, dict):
        scoring = {"score": scoring}
    if not scoring or not all(isinstance(name, str) for name in scoring):
        raise ValueError("scoring must be a scorer, a list of names, or a dict of named scorers.")
    return {name: _read_scorer(scorer) for name, scorer in scoring.items()}


def _read_scorer(scorer: Any) -> Any:
    if callable(scorer):
        return scorer
    if scorer in get_scorer_names():
        return get_scorer(scorer)
    try:
        return get_sklearn_scorer(scorer)
    except ValueError:
        raise ValueError(
            f"{scorer!r} is neither one of {get_scorer_names()} nor a scorer of scikit-learn."
        ) from None


def score_outcomes(
    estimator: BaseEstimator, tables: Tables, survey: Survey, scorers: list[Any]
) -> Array:
    """Return the scores (scorers, outcomes)."""
    truth = survey.truth.reshape(1, -1)
    if runs_in_batches(estimator, scorers):
        every = np.broadcast_to(truth, tables.flat.shape)
        predictions = Predictions(fit_row_wise(estimator, tables), tables, every)
        return np.array([scorer.per_table(predictions) for scorer in scorers])

    column = getattr(innermost(estimator), "population_size", None)
    # A ColumnTransformer will put its own name in front of the column's.
    X = tables.to_frame(column.rsplit("__", 1)[-1] if isinstance(column, str) else None)
    y = pd.DataFrame(truth, columns=X.columns[: truth.size])
    scores = np.empty((len(scorers), len(tables)))
    for outcome in range(len(tables)):
        row = X.iloc[outcome : outcome + 1].set_axis(y.index)
        fitted = clone(estimator).fit(row, None)
        scores[:, outcome] = [scorer(fitted, row, y) for scorer in scorers]
    return scores


def expected_score(
    estimator: BaseEstimator, survey: Survey, name: str, largest: float, limit: int, progress: bool
) -> float:
    """Average a scorer over the outcomes, likeliest first.

    `largest` bounds the size of this package's estimators' scores, and so what the outcomes that
    are still to come can add.
    """
    limit = min(limit, MAX_OUTCOME_CELLS // survey.layout.n_cells)
    at_once = _CELLS_AT_ONCE
    if not supports_shortcuts(estimator):
        limit, largest = min(limit, MAX_REFITTED_OUTCOMES), np.inf
        at_once = REFITS_AT_ONCE * survey.layout.n_cells
    try:
        tables, probabilities = survey.outcomes(limit)
    except TooManyOutcomes:
        raise TooManyOutcomes(
            f"There is no shortcut for this estimator and design, and more than {limit:,} "
            "outcomes to enumerate. Use cross_simulate."
        ) from None
    order = np.argsort(-probabilities)
    probabilities = probabilities[order] / probabilities.sum()
    to_come = probabilities[::-1].cumsum()[::-1]

    mean = 0.0
    parts = batches(len(tables), survey.layout.n_cells, at_once)
    for rows in with_progress(parts, progress, "batch"):
        if to_come[rows.start] > _RELATIVE_TOLERANCE * abs(mean) / largest:
            (scores,) = score_outcomes(estimator, tables[order[rows]], survey, [get_scorer(name)])
            mean += probabilities[rows] @ scores
    return float(mean)
