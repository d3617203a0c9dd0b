"""The part of a table's departure from the common centre that its groups share.

A district that leans one way tends to do so in every vote mode. Departures are modelled by
their first two moments, so a group's centre moves by the best linear prediction from the
table's other groups.
"""

from dataclasses import replace

import numpy as np

from ..._numerics.arrays import Array, total
from .prior import Prior, divide, dot, item_variance, product_like
from .tuning import LARGEST_CORRELATION

# A correlation that adds less than this fraction to the variance of a table's total is dropped.
_NEGLIGIBLE = 0.05


def learn_correlation(prior: Prior, counts: Array, sampled: Array) -> float:
    """Estimate the correlation between two groups of a table, by moments."""
    weight = reliability(prior, sampled)
    departures = _weighted_departures(prior, counts, sampled, weight)
    in_table = departures.sum(axis=1)
    products = dot(in_table, in_table).sum() - dot(departures, departures).sum()
    pairs = (total(weight) ** 2).sum() - dot(weight, weight).sum()
    correlation = min(float(products / (pairs + 1)), LARGEST_CORRELATION)
    return correlation if correlation * (counts.shape[1] - 1) > _NEGLIGIBLE else 0.0


def given_other_groups(prior: Prior, counts: Array, sampled: Array) -> Prior:
    """Return each table's own prior: for each group, given the counts of the other groups: (9)."""
    rho = prior.correlation
    if not rho:
        return prior
    weight = _weight_in_table(prior, sampled)
    effect_variance = rho / (1 + rho * (total(weight)[:, None] - weight))
    variance = 1 - rho + effect_variance

    centre = _weighted_departures(prior, counts, sampled, weight)
    np.subtract(centre.sum(axis=1, keepdims=True), centre, out=centre)
    centre *= (effect_variance * _deviation(prior))[..., None]
    centre += prior.centre
    # As in a Dirichlet update, no cell loses prior strength and a structural zero gains none.
    np.maximum(centre, product_like(counts, prior.centre, variance[..., None]), out=centre)
    if not prior.centre.all():
        centre *= prior.centre > 0
    centre /= total(centre)[..., None]
    concentration = prior.concentration / variance
    return replace(prior, centre=centre, concentration=concentration, correlation=0.0)


def table_effect(prior: Prior, sampled: Array) -> Array:
    """Return the fraction of each group's posterior variance that its table's effect makes up."""
    rho, weight = prior.correlation, _weight_in_table(prior, sampled)
    shared = rho / (1 + rho * total(weight)[:, None]) * (1 - (1 - rho) * weight)
    return shared / (1 - rho + shared)


def reliability(prior: Prior, sampled: Array) -> Array:
    """Return the fraction of the variance of a sample's shares that is not sampling noise."""
    return divide(sampled, sampled + prior.concentration)


def _weight_in_table(prior: Prior, sampled: Array) -> Array:
    """Return the precision with which each group's sample measures its table's effect."""
    own = reliability(prior, sampled)
    return own / (1 - prior.correlation * own)


def _deviation(prior: Prior) -> Array:
    return np.sqrt(item_variance(prior.centre) / (prior.concentration + 1))


def _weighted_departures(prior: Prior, counts: Array, sampled: Array, weight: Array) -> Array:
    """Return the samples' departures from their centres, in prior deviations, times `weight`."""
    departures = product_like(counts, -sampled[..., None], prior.centre)
    departures += counts
    departures *= divide(weight, np.maximum(sampled, 1) * _deviation(prior))[..., None]
    return departures
