"""Repeated sampling from a known population."""

from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.parallel import Parallel, delayed

from .._data.limits import MAX_VALUES, check_result_size
from .._data.types import TableLike
from .._estimators.posterior import ONE_POPULATION
from .._numerics.arrays import BATCH_SIZE, Array, batches
from .._numerics.sampling import Seed
from .._reading.validation import check_whole
from .design import SamplingDesign
from .estimators import innermost
from .progress import with_progress
from .scoring import REFITS_AT_ONCE, Scoring, read_scoring, runs_in_batches, score_outcomes
from .survey import Survey, read_survey, read_trial

_CELLS_AT_ONCE = 1 << 16
_DRAWS_AT_ONCE = 5000
_FEW_DRAWS = 5


def _seeded_batches(survey: Survey, n_draws: int, random_state: Seed) -> list[tuple[Any, int]]:
    """Give each batch a seed of its own, so that results do not depend on who runs it."""
    n_cells = survey.layout.n_cells
    # Large tables go a few at a time too, as far as memory allows, to share each batch's overhead.
    at_once = min(max(_CELLS_AT_ONCE // n_cells, _FEW_DRAWS), _DRAWS_AT_ONCE, BATCH_SIZE // n_cells)
    sizes = [rows.stop - rows.start for rows in batches(n_draws, budget=at_once)]
    entropy = np.random.default_rng(random_state).integers(2**63, size=2)
    return list(zip(np.random.SeedSequence(entropy.tolist()).spawn(len(sizes)), sizes, strict=True))


def simulate(
    population: TableLike, design: SamplingDesign, n_draws: int = 1000, *, random_state: Seed = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Draw samples from a population, as ``X, y`` for ``GridSearchCV``.

    A prior learned from many draws of one population would have seen the truth. So ``X.attrs``
    marks these rows, and a Bayes estimator takes each by itself, as with ``pool_tables=False``.

    Parameters
    ----------
    population : list, array, dict, Series or DataFrame
        A table of whole counts, or of shares that sum to 1.
    design : SamplingDesign
        How to sample.
    n_draws : int, default=1000
        The number of samples.
    random_state : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    X : DataFrame of shape (n_draws, n_columns)
        The samples, with any group counts, as rows that carry their layout.
    y : DataFrame of shape (n_draws, n_cells)
        The population, in every row.

    Examples
    --------
    >>> from skmhg.evaluation import SamplingDesign, simulate
    >>> X, y = simulate([[40, 10], [5, 45]], SamplingDesign(20, 30), 100, random_state=0)
    >>> X.shape, y.shape
    ((100, 6), (100, 4))
    """
    survey, n_draws = read_survey(population, design), check_whole(n_draws, "n_draws", least=1)
    check_result_size(n_draws * survey.layout.n_cells, f"{n_draws:,} draws")
    parts = [
        survey.draw(np.random.default_rng(seed), size)
        for seed, size in _seeded_batches(survey, n_draws, random_state)
    ]
    cells = np.vstack([part.cells for part in parts])
    X = survey.tables(cells, np.vstack([part.group_only for part in parts])).to_frame()
    truth = survey.truth.ravel().astype(float if survey.size is None else np.int64)
    # pandas drops the mark when it joins the draws of different populations.
    X.attrs[ONE_POPULATION] = sha256(truth.tobytes()).hexdigest()
    return X, pd.DataFrame(
        np.tile(truth, (n_draws, 1)), columns=X.columns[: len(truth)], copy=False
    )


def cross_simulate(
    estimator: BaseEstimator,
    population: TableLike,
    design: SamplingDesign,
    *,
    n_draws: int = 1000,
    scoring: Scoring | None = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Score an estimator on repeated samples from a population.

    Each draw is scored as if the estimator had been fitted on it alone, and ``fit`` never sees
    the truth. This package's estimators and scorers run on whole batches; anything else,
    such as a subclass with its own ``predict``, is refitted for every draw, which is far slower.
    A ``FrozenEstimator`` keeps what it has learned. A leading `Tabulator` is skipped.

    Parameters
    ----------
    estimator : estimator or Pipeline
        Scores are in its units: counts if it has a `population_size`, and else shares.
    population : list, array, dict, Series or DataFrame
        A table of whole counts, or of shares that sum to 1.
    design : SamplingDesign
        How to sample.
    n_draws : int, default=1000
        The number of samples.
    scoring : str, callable, list or dict, optional
        Names from `skmhg.metrics.get_scorer_names` or scikit-learn, or callables
        ``(estimator, X, y)``. By default ``"neg_squared_error"`` and, for interval estimators,
        ``"joint_coverage"`` and ``"neg_mean_width"``.
    n_jobs : int, optional
        The number of joblib workers. Any backend gives the same result for one seed.
    random_state : int or numpy.random.Generator, optional
        The seed, which gives the same draws as in `simulate`.
    progress : bool, default=False
        Whether to show a progress bar, which needs the ``progress`` extra.

    Returns
    -------
    dict
        For each scorer, ``"test_<name>"`` holds the score of each draw, ``"mean_test_<name>"``
        their mean and ``"sem_test_<name>"`` its Monte Carlo standard error. A single scorer's
        name is ``"score"``.

    Examples
    --------
    >>> from skmhg import WaldInterval
    >>> from skmhg.evaluation import SamplingDesign, cross_simulate
    >>> result = cross_simulate(WaldInterval(), [0.9, 0.1], SamplingDesign(10), random_state=0)
    >>> result["mean_test_joint_coverage"] < 0.7
    True
    """
    estimator, survey = read_trial(estimator, population, design)
    n_draws = check_whole(n_draws, "n_draws", least=2, most=MAX_VALUES)
    if scoring is None:
        final, scoring = innermost(estimator), ["neg_squared_error"]
        if getattr(final, "is_interval_method", hasattr(final, "predict_interval")):
            scoring += ["joint_coverage", "neg_mean_width"]
    return score_survey(
        estimator, survey, read_scoring(scoring), n_draws, random_state, n_jobs, progress
    )


def score_survey(
    estimator: BaseEstimator,
    survey: Survey,
    scorers: dict[str, Any],
    n_draws: int,
    random_state: Seed,
    n_jobs: int | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Do the work of `cross_simulate` on validated input."""
    # Refitting is slow, so each batch is then shared out, and drawn again by each worker.
    chosen = list(scorers.values())
    step = _DRAWS_AT_ONCE if runs_in_batches(estimator, chosen) else REFITS_AT_ONCE
    tasks = [
        (seed, size, rows)
        for seed, size in _seeded_batches(survey, n_draws, random_state)
        for rows in batches(size, budget=step)
    ]
    parts = Parallel(n_jobs=n_jobs)(
        delayed(_score_batch)(estimator, survey, chosen, *task)
        for task in with_progress(tasks, progress, "batch")
    )
    result: dict[str, Any] = {}
    for name, scores in zip(scorers, np.hstack(parts), strict=True):
        result[f"test_{name}"] = scores
        result[f"mean_test_{name}"] = float(scores.mean())
        result[f"sem_test_{name}"] = float(scores.std(ddof=1) / n_draws**0.5)
    return result


def _score_batch(
    estimator: BaseEstimator, survey: Survey, scorers: list[Any], seed: Any, size: int, rows: slice
) -> Array:
    tables = survey.draw(np.random.default_rng(seed), size)[rows]
    return score_outcomes(estimator, tables, survey, scorers)
