"""Let covariates move each table's centre, by a penalised multinomial logit: (3).

Each covariate has slopes that all groups share and slopes for each group by itself. Each of
these sets has a ridge penalty of its own, learned from the evidence for it, so a covariate that
explains nothing drops out. The slopes are not followed far beyond the tables that were sampled.

References
----------
R. E. Fay and R. A. Herriot (1979). Estimates of income for small places: an application of
James–Stein procedures to census data. Journal of the American Statistical Association, 74,
269–277.

D. J. C. MacKay (1992). Bayesian interpolation. Neural Computation, 4, 415–447.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._data.tables import Tables
from ..._numerics.arrays import TINY, Array, total
from .prior import Prior, divide, dot
from .tuning import THRESHOLD

# The fit has settled when a step moves the centres by this much of their sampling variance.
_TOLERANCE = 3e-4
_EVIDENCE_STEPS = 15
_LARGEST_LOGIT = 15.0
# A penalty stays within this factor of the information, so that the systems can be solved.
_PENALTY_RANGE = 1e9
# The slopes are followed for one standard deviation beyond the sampled tables' covariates.
_EXTRAPOLATION = 1.0
# In standard deviations. Nothing is known of a table this far off, and squares must not overflow.
_FURTHEST = 1e4


def features_of(tables: Tables) -> Array | None:
    """Return the covariates, with the logarithm of the population size as one more."""
    if tables.covariates is None:
        return None
    size = np.zeros(len(tables)) if tables.population is None else tables.population
    return np.column_stack([tables.covariates, np.log1p(size)])


@dataclass(frozen=True)
class Slopes:
    """A fitted regression on standardised covariates.

    Attributes
    ----------
    mean, scale : ndarray of shape (covariates,)
        Those of the sampled tables.
    limits : tuple of two ndarrays of shape (covariates,)
        The range within which the slopes are trusted.
    values : ndarray of shape (groups, categories, covariates)
        The slopes.
    errors : ndarray of shape (groups, covariates, covariates)
        A root of the slopes' covariance, in the unit of a prior's `centre_variance`.
    """

    mean: Array
    scale: Array
    limits: tuple[Array, Array]
    values: Array
    errors: Array

    def move(self, prior: Prior, covariates: Array) -> Prior:
        """Return each table's prior, given that of a table with average covariates."""
        features = ((covariates - self.mean) / self.scale).clip(-_FURTHEST, _FURTHEST)
        trusted = features.clip(*self.limits)
        centres = _centres(prior.centre, self.values, trusted)
        # The trend may go on beyond the limits, so the step that is not taken counts as an error.
        step = _logits(self.values, features - trusted)
        change = centres * (step - dot(centres, step)[..., None])
        untaken = np.sqrt(divide(dot(change, change), dot(centres, 1 - centres)))
        errors = np.dstack([(features @ self.errors).transpose(1, 0, 2), untaken])
        variance = prior.centre_variance + dot(errors, errors)
        return replace(prior, centre=centres, centre_variance=variance, slope_errors=errors)


class Regression:
    """The state of a fit, which advances by one Newton step at a time.

    `penalty` is the ridge penalty on the slopes of the standardised covariates; None learns it.
    Tables without `counts` have no part in the fit.
    """

    def __init__(self, covariates: Array, counts: Array, penalty: float | None) -> None:
        shape, is_sampled = counts.shape[1:], total(total(counts)) > 0
        seen = covariates[is_sampled] if is_sampled.any() else covariates
        unit = abs(seen).max(axis=0) + np.finfo(float).tiny  # Squares must not overflow.
        self._mean = unit * (seen / unit).mean(axis=0)
        varies = seen.min(axis=0) < seen.max(axis=0)
        self._scale = np.where(varies, unit * (seen / unit).std(axis=0), np.inf)
        centred = np.where(is_sampled[:, None], covariates - self._mean, 0)
        self._features = np.asfortranarray(centred / self._scale)
        self._penalty = penalty
        self._shared = np.zeros((1, shape[1], covariates.shape[1]))
        self._own = np.zeros((*shape, covariates.shape[1]))
        self._offset: Array = np.ones(shape)
        self._covariance = np.zeros((*self._own.shape, covariates.shape[1]))
        self.n_slopes = 0.0  # The effective number, per group and category.
        self.has_settled = False

    def slopes(self, centre: Array) -> Slopes:
        """Return the fit so far, given the `centre` (groups, categories) at average covariates."""
        low, high = self._features.min(axis=0), self._features.max(axis=0)
        limits = low - _EXTRAPOLATION, high + _EXTRAPOLATION
        # A log share's variance, times the share, is in the unit of the centre's variance.
        weights = divide(centre**2 * (1 - centre), dot(centre, 1 - centre)[:, None])
        variances, axes = np.linalg.eigh(np.einsum("gc,gcij->gij", weights, self._covariance))
        # The symmetric root gives a factor the same meaning in every group.
        errors = (axes * np.sqrt(variances.clip(0))[:, None]) @ axes.transpose(0, 2, 1)
        return Slopes(self._mean, self._scale, limits, self._shared + self._own, errors)

    def step(
        self, counts: Array, sizes: Array, common: Array, fit_intercepts: bool
    ) -> tuple[Array, Array]:
        """Improve the slopes; return the centre at average covariates, and each table's centre.

        `counts` and their `sizes` are effective ones. With `fit_intercepts`, the tables' centres
        average to `common`; otherwise that is the centre at average covariates.
        """
        before = self._shared + self._own
        centres = _centres(common * self._offset, before, self._features)
        expected = sizes[..., None] * centres
        score, information = self._derivatives(counts - expected, expected)
        # Categories are fitted as independent Poisson counts, which overstates their variance.
        dispersion = 1 - divide((expected * centres).sum(), expected.sum())

        target = score + _apply(information, before)
        self._shared, self._covariance, n_shared = self._ridge(
            information.sum(axis=0, keepdims=True),
            (target - _apply(information, self._own)).sum(axis=0, keepdims=True),
            dispersion,
        )
        self.n_slopes = n_shared / len(before)
        if len(before) > 1:
            target -= _apply(information, self._shared)
            self._own, covariance, n_own = self._ridge(information, target, dispersion)
            self._covariance = self._covariance + covariance
            self.n_slopes += n_own

        # Newton's method overshoots for a rare category, so no logit moves by more than 1.
        change = self._shared + self._own - before
        longest = np.sqrt(total(change * change))[..., None]
        self._own -= change * (1 - 1 / np.maximum(longest, 1))
        moved = (change * _apply(information, change)).sum()

        centres = _centres(common * self._offset, self._shared + self._own, self._features)
        if fit_intercepts:
            fitted = np.einsum("tg,tgc->gc", sizes, centres)
            correction = (sizes.sum(axis=0)[:, None] * common[0] + TINY) / (fitted + TINY)
            self._offset = self._offset * correction
            centres *= correction
            centres /= total(centres)[..., None]
            moved += (fitted * (correction - 1) ** 2).sum()
        self.has_settled = bool(moved <= _TOLERANCE * np.count_nonzero(sizes))
        average = common * self._offset
        return average / total(average)[..., None], centres

    def _derivatives(self, residuals: Array, expected: Array) -> tuple[Array, Array]:
        """Return each cell's score and information for its slopes, net of its intercept."""
        features = self._features
        in_cell = expected.sum(axis=0)[..., None] + TINY
        mean = _over_tables(expected, features) / in_cell
        score = _over_tables(residuals, features) - residuals.sum(axis=0)[..., None] * mean
        products = [_over_tables(expected, features * column[:, None]) for column in features.T]
        between = (in_cell * mean)[..., None] * mean[..., None, :]
        return score, np.stack(products, axis=-1) - between

    def _ridge(
        self, information: Array, target: Array, dispersion: Array
    ) -> tuple[Array, Array, float]:
        """Return the slopes of each group and category, their covariance and effective number."""
        n_covariates = target.shape[-1]
        # The more covariates are tried, the more of them look good by accident.
        threshold = dispersion * (THRESHOLD + np.log(n_covariates))
        scale = np.einsum("gcii->", information) + 1
        penalty = np.full(
            (len(target), 1, n_covariates), 1.0 if self._penalty is None else self._penalty
        )
        for _ in range(_EVIDENCE_STEPS if self._penalty is None else 1):
            penalty = np.clip(penalty, scale / _PENALTY_RANGE, scale * _PENALTY_RANGE)
            covariance = np.linalg.inv(information + penalty[..., None] * np.eye(n_covariates))
            slopes = _apply(covariance, target)
            determined = np.einsum("gcij,gcji->gi", covariance, information)[:, None].clip(0)
            # MacKay's update, with a threshold below which the penalty grows without end.
            squares = (slopes * slopes).sum(axis=1, keepdims=True)
            is_informed = determined > 1 / _PENALTY_RANGE
            penalty = np.where(is_informed, divide(threshold * determined, squares), np.inf)
        return slopes, covariance, float(determined.sum()) / target[..., 0].size


def _apply(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


def _over_tables(values: Array, features: Array) -> Array:
    """Sum (tables, groups, categories) against each feature, which becomes the last axis."""
    return (values.T @ features).transpose(1, 0, 2)


def _logits(slopes: Array, features: Array) -> Array:
    return (slopes.transpose(1, 0, 2) @ features.T).T


def _centres(common: Array, slopes: Array, features: Array) -> Array:
    logits = _logits(slopes, features)
    # Unlike a softmax of log(common) + logits, this keeps far-off covariates from emptying a cell.
    centres = np.exp(np.clip(logits, -_LARGEST_LOGIT, _LARGEST_LOGIT, out=logits), out=logits)
    centres *= common
    centres /= total(centres)[..., None]
    return centres
