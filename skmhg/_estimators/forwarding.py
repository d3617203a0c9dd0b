"""Reach an estimator's intervals through the wrappers that do not forward them."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from .._data.types import RowsLike
from .._numerics.arrays import Array


def final_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Return the innermost estimator of fitted wrappers, and `X` as that estimator gets it."""
    if isinstance(estimator, FrozenEstimator):
        return final_step(estimator.estimator, X)
    if isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            transformers = estimator[:-1]
            # A pipeline counts as unfitted if it ends in a user's stateless transformer.
            transformers.steps.append((estimator.steps[-1][0], FunctionTransformer()))
            X = transformers.transform(X)
        return final_step(estimator[-1], X)
    if hasattr(estimator, "best_estimator_"):
        return final_step(estimator.best_estimator_, X)
    return estimator, X


def final_step_with(method: str, estimator: Any, X: Any, complaint: str) -> tuple[Any, Any]:
    """Return the `final_step`, and refuse one that lacks the `method`."""
    estimator, X = final_step(estimator, X)
    if not hasattr(estimator, method):
        check_is_fitted(estimator)
        hint = " A search needs refit=True." if hasattr(estimator, "refit") else ""
        raise TypeError(f"{type(estimator).__name__} {complaint}.{hint}")
    return estimator, X


def predict_interval(estimator: BaseEstimator, X: RowsLike) -> Array:
    """Return an estimator's intervals, also through a pipeline, a search or freezing.

    Parameters
    ----------
    estimator : estimator
        Fitted, and ending in an estimator that has ``predict_interval``.
    X : array-like or DataFrame
        What its ``predict`` would take.

    Returns
    -------
    ndarray of shape (n_tables, n_cells, 2)
        Lower and upper bounds.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.pipeline import make_pipeline
    >>> from skmhg import ExactInterval, Tabulator, predict_interval
    >>> records = pd.DataFrame({"category": ["bad"] * 3 + ["good"] * 17})
    >>> model = make_pipeline(Tabulator(), ExactInterval(population_size=200)).fit(records)
    >>> predict_interval(model, records)[0, 0]
    array([10., 70.])
    """
    final, rows = final_step_with("predict_interval", estimator, X, "has no predict_interval")
    return final.predict_interval(rows)
