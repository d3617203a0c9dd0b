"""Learn a prior from many tables: each group scatters around the same group of a common table."""

from collections.abc import Callable

import numpy as np

from ..._numerics.arrays import Array, total
from .correlation import learn_correlation, reliability
from .dispersion import Dispersion, expected_ratio, measure
from .one_table import learn_from_groups
from .prior import Prior, divide
from .regression import Regression
from .shares import Shares
from .tuning import TAIL_DOF

# Centre and concentration are fitted in turn: twice, or until the covariates' slopes settle.
_MOST_ROUNDS = 30
# So many tables with a pair of items settle the concentrations and the correlation.
_ENOUGH_TABLES = 10_000


def learn_from_tables(
    counts: Array,
    diagonal: Array | None,
    centre: Array | None,
    concentration: Array | None,
    regression: Regression | None,
) -> Prior:
    """Learn what is not given of (4).

    A `regression` is fitted along the way, and the centre is then that of a table with average
    covariates.
    """
    sampled = total(counts)
    size = np.maximum(sampled, 1)
    # To start with, a typical sample is taken to be worth as much as the centre.
    current = size.mean(axis=0, keepdims=True) if concentration is None else concentration
    some = _enough_tables(sampled)
    for round_ in range(_MOST_ROUNDS):
        # An item is worth less the more its group's items have in common.
        worth = 1 / expected_ratio(size, current)
        effective = sampled * worth
        if centre is None:
            pooled = np.einsum("tgc,tg->gc", counts, worth)[None]
            common, centre_variance = common_table(pooled, diagonal)
        else:
            common, centre_variance = centre, np.zeros((1, counts.shape[1]))
        centres, of_slopes = common, 0.0
        if regression is not None:
            common, centres = regression.step(
                counts * worth[..., None], effective, common, centre is None
            )
            of_slopes = regression.n_slopes / (effective.sum(axis=0) + 1)
        if concentration is None:
            each = measure(some(counts), some(sampled), some(centres))
            weights = each.dof * (each.size - 1) * some(worth) ** 2
            leverage = np.minimum(some(effective) * (centre_variance + of_slopes), 1)
            current = _concentrations(each, weights, leverage)
        if round_ and (regression is None or regression.has_settled):
            break

    correlation = of_samples = 0.0
    if concentration is None and counts.shape[1] > 1:
        fitted, weights = Prior(some(centres), current), some(effective)
        correlation = learn_correlation(fitted, some(counts), some(sampled))
        # Two groups' samples are less correlated than their shares, since their noise is not.
        signal = divide((weights * reliability(fitted, some(sampled))).sum(), weights.sum())
        of_samples = correlation * float(signal)
    if centre is not None:
        return Prior(common, current, centre_variance, correlation)
    variance, of_centres = _centre_errors(centre_variance, effective.sum(axis=0), of_samples)
    return Prior(common, current, variance, correlation, of_centres)


def _centre_errors(variance: Array, n_items: Array, of_samples: float) -> tuple[Array, float]:
    """Return the variance of each group's centre, and the correlation between two groups' errors.

    Smoothing moves the groups' centres toward each other, but leaves their mean no better known
    than that of the samples, whose groups have `n_items` and the correlation `of_samples`.
    """
    part = divide(n_items, n_items.sum())
    of_mean = (1 - of_samples + of_samples * np.sqrt(part).sum() ** 2) / (n_items.sum() + 1)
    variance = np.maximum(variance, min(of_mean, 1))
    errors = part * np.sqrt(variance[0])
    if_independent, if_identical = errors @ errors, errors.sum() ** 2
    correlation = divide(of_mean - if_independent, abs(if_identical - if_independent))
    return variance, float(np.clip(correlation, 0, 1))


def common_table(counts: Array, diagonal: Array | None) -> tuple[Array, Array]:
    """Smooth effective counts as one table, (2); return its shares and their variance."""
    shares = Shares.of(counts, total(counts), learn_from_groups(counts, diagonal)[0])
    return shares.mean, 1 / (shares.precision + 1)


def _enough_tables(sampled: Array) -> Callable[[Array], Array]:
    """Return a function that keeps a fixed random choice of the tables, if there are very many."""
    (with_pairs,) = np.nonzero(total(sampled) > 1)
    if len(with_pairs) <= _ENOUGH_TABLES:
        return lambda values: values
    rows = np.sort(np.random.default_rng(0).choice(with_pairs, _ENOUGH_TABLES, replace=False))
    # Transposing keeps the tables next to each other in memory.
    return lambda values: values if len(values) == 1 else values.T.take(rows, axis=-1).T


def _concentrations(each: Dispersion, weights: Array, leverage: Array) -> Array:
    """Give each group its own concentration, near the one that all groups share."""
    own = each.pool(weights, leverage, axis=0)
    overall = each.pool(weights, leverage, axis=(0, 1))
    shared = overall.concentration()
    expected = expected_ratio(own.size, shared)
    ratio = (TAIL_DOF * expected + own.dof * own.ratio) / (TAIL_DOF + own.dof)
    blended = Dispersion(own.size, ratio, np.minimum(own.dof + TAIL_DOF, overall.dof))
    # A group that never had two items in one table has nothing to add.
    return np.where(own.size > 1, blended.concentration(caution=0), shared)
