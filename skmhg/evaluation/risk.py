"""The expected squared error of an estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._data.types import TableLike
from .._numerics.arrays import Array, normalize, total
from .design import SamplingDesign
from .estimators import fit_row_wise
from .scoring import MAX_OUTCOMES, expected_score
from .survey import Survey, read_trial


def exact_risk(
    estimator: BaseEstimator,
    population: TableLike,
    design: SamplingDesign,
    *,
    progress: bool = False,
) -> float:
    """Return the expected sum of squared errors, without Monte Carlo error.

    Estimators that are linear in the counts have a closed form at any population size: plain
    expansion, `XOnlyBayes` with a fixed prior, `XYBayes` at infinite concentration and, for a
    stratified sample with known sizes, post-stratification and any fixed prior. Otherwise the
    outcomes are enumerated, each fitted alone, until the rest cannot change the tenth digit.

    Parameters
    ----------
    estimator : estimator or Pipeline
        The risk is in its units: counts if it has a `population_size`, and else shares.
    population : list, array, dict, Series or DataFrame
        A table of whole counts, or of shares that sum to 1.
    design : SamplingDesign
        How it is sampled.
    progress : bool, default=False
        Whether to show a progress bar over the outcomes, which needs the ``progress`` extra.

    Returns
    -------
    float
        The risk.

    Raises
    ------
    ValueError
        At once, if there are more than a million outcomes to enumerate, or 20 million cells in
        all; 10,000 outcomes for an estimator that must be refitted for each, such as a pipeline.

    See Also
    --------
    cross_simulate : The same by simulation, without those limits.
    exact_coverage : The probability that the intervals cover the truth.

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg import XOnlyBayes
    >>> from skmhg.evaluation import SamplingDesign, exact_risk
    >>> model = XOnlyBayes(population_size=10, prior="uniform", concentration=np.inf)
    >>> round(exact_risk(model, [5, 5], SamplingDesign(4)), 4)
    1.3333
    """
    return survey_risk(*read_trial(estimator, population, design), progress=progress)


def survey_risk(
    estimator: BaseEstimator, survey: Survey, limit: int = MAX_OUTCOMES, progress: bool = False
) -> float:
    """Do the work of `exact_risk` on validated input."""
    if survey.allows_shortcuts(estimator):
        expected = survey.expected()
        model = fit_row_wise(estimator, expected)
        fixed_quotas = survey.quotas is not None or survey.layout.n_groups == 1
        slopes = model.linear_slopes(expected, fixed_quotas, survey.sizes_known)
        if slopes is not None:
            own, by_group = slopes
            bias = model.predict(expected)[0] - survey.truth.ravel()
            return float(bias @ bias + _variance(own, by_group, survey))
    # Estimates and truth are not negative and have one total, which bounds their distance.
    largest = 2 * survey.truth.sum() ** 2
    return abs(expected_score(estimator, survey, "neg_squared_error", largest, limit, progress))


def _variance(own: Array, by_group: Array, survey: Survey) -> float:
    """Add up the variances of ``own * count + by_group * group count``."""

    def scale(drawn: Any, size: Any) -> Any:
        return drawn if size is None else drawn * (size - drawn) / np.maximum(size - 1, 1)

    if survey.quotas is not None:
        shares, sizes = normalize(survey.cells), total(survey.cells)
        return (own**2 * scale(survey.quotas, sizes)[:, None] * shares * (1 - shares)).sum()
    shares = survey.cells / survey.cells.sum()
    group = total(shares)[:, None]
    variance = own**2 * scale(survey.n_sampled, survey.size) * shares * (1 - shares)
    variance += by_group**2 * scale(survey.n_counted, survey.size) * group * (1 - group)
    if survey.size is not None and not survey.independent:
        covariance = survey.n_sampled * survey.n_counted / max(survey.size - 1, 1)
        variance -= 2 * own * by_group * covariance * shares * (1 - group)
    return variance.sum()
