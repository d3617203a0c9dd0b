"""Credible intervals for sums over cells and tables, and for their ratios, from two moments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..._data.claim import Claim
from ..._numerics.arrays import Array, sum_by, total
from .credible import beta_parameters, equal_tails, least_range
from .posterior import Posterior
from .prior import Prior, divide, dot
from .shares import Shares


class Sum(NamedTuple):
    """The posterior of a sum, with a row for each table or region.

    Attributes
    ----------
    mean, variance : ndarray of shape (rows,)
        Its two moments.
    support : ndarray of shape (rows, 2)
        The least and the most that it can be.
    allowance : ndarray of shape (rows, 2)
        How far below and above the mean an interval must extend, if one table may be an outlier.
    unseen : ndarray of shape (rows, 2)
        The same, if all the fitted tables may have missed a kind of item.
    effects : ndarray of shape (rows, factors)
        How far each error of the fit moves it. The squares are a part of the `variance`.
    """

    mean: Array
    variance: Array
    support: Array
    allowance: Array
    unseen: Array
    effects: Array

    def bounds(self, claim: Claim) -> Array:
        """Return the quantiles (rows, 2) of the beta with these moments and this support."""
        least, most = self.support.T
        share = divide(self.mean - least, most - least).clip(0, 1)
        largest_variance = (most - least) ** 2 * share * (1 - share)
        a, b = beta_parameters(share, divide(self.variance, largest_variance))
        lower, upper = least + (most - least) * equal_tails(a, b, None, claim).T
        below, above = np.maximum(self.allowance, self.unseen).T
        lower, upper = np.minimum(lower, self.mean - below), np.maximum(upper, self.mean + above)
        return np.column_stack([lower, upper]).clip(least[:, None], most[:, None])


def table_sums(posterior: Posterior, values: Array, claim: Claim, share_fit: bool) -> Sum:
    """Return each table's sum of its items' `values`, with effects if the tables `share_fit`."""
    tables, data, finite = posterior.tables, posterior.data, posterior.tables.population is not None
    sizes, size_variance = posterior.group_mean, posterior.group_variance()
    observed = finite * total(dot(tables.cells, values))

    # In a finite population, the unsampled items are a sample from their group's shares.
    within = posterior.shares.moments(values, sizes)
    pairs = np.maximum(sizes**2 + size_variance - finite * sizes, 0)
    variance = total(finite * sizes * within.spread + pairs * within.variance) + within.covariance
    effects, levels = within.effects, [(posterior.within, posterior.shares, values, sizes)]

    if tables.layout.n_groups > 1:
        # The groups' sizes have the covariances of a Dirichlet, scaled to their own variances.
        groups, worth = posterior.group_shares, within.mean[:, None]
        weights = divide(size_variance, 1 - groups.mean[:, 0])
        average = divide(dot(weights, within.mean), total(weights))[:, None]
        variance += dot(weights, (within.mean - average) ** 2)
        effects = np.hstack([effects, groups.moments(worth, data.unplaced).effects])
        levels.append((posterior.groups, groups, worth, data.unplaced))

    allowance, unseen = np.zeros((2, len(tables), 2))
    for level, shares, worth, divided in levels:
        if level.heavy_tails:
            allowance = np.maximum(allowance, _allowance(shares, worth, divided, finite, claim))
            unseen = np.maximum(unseen, _unseen(shares, worth, divided, claim))
    if not share_fit:
        effects, unseen = effects[:, :0], 0 * unseen

    ends, certain = _extreme_values(posterior.shares, values), posterior.certain
    overall = np.column_stack([ends[..., 0].min(axis=1), ends[..., 1].max(axis=1)])
    support = (certain.placed[..., None] * ends).sum(axis=1) + certain.unplaced * overall
    mean = observed + dot(sizes, within.mean)
    return Sum(mean, variance, observed[:, None] + support, allowance, unseen, effects)


def add_up(batches: Sequence[Sum], region: Array) -> Sum:
    """Add up the tables of each region: (11)."""
    tables = Sum(*map(np.concatenate, zip(*batches, strict=True)))
    n_regions = region.max() + 1
    effects = sum_by(region, tables.effects, n_regions)
    unshared = np.bincount(region, tables.variance - dot(tables.effects, tables.effects))
    variance = np.maximum(unshared + dot(effects, effects), 0)
    allowance = np.zeros((n_regions, 2))
    np.maximum.at(allowance, region, tables.allowance)
    support, unseen = (sum_by(region, ends, n_regions) for ends in (tables.support, tables.unseen))
    return Sum(np.bincount(region, tables.mean), variance, support, allowance, unseen, effects)


def as_ratio(ratio: Array, residual: Sum, denominator: Sum, support: Array) -> Sum:
    """Linearise a `ratio`, given the sum of its numerator less that multiple of its denominator."""
    variance = divide(residual.variance, denominator.mean**2 + denominator.variance)
    size = denominator.mean[:, None]
    allowance, unseen = divide(residual.allowance, size), divide(residual.unseen, size)
    return Sum(ratio, variance, support, allowance, unseen, residual.effects[:, :0])


def _allowance(shares: Shares, values: Array, sizes: Array, finite: bool, claim: Claim) -> Array:
    """Return how far (12) takes each table's sum down and up, one category at a time.

    The groups whose categories matter to the sum are taken as one, since they may stray together.
    """
    matters = np.ptp(values, axis=-1) > 0
    sizes = sizes * matters
    weights = shares.sampled * matters + divide(sizes, total(sizes)[:, None])
    weights = np.where(total(weights)[:, None] > 0, weights, 1)
    weights /= total(weights)[:, None]

    def average(of_groups: Array | float) -> Array:
        return total(weights * of_groups)[:, None]

    def average_shares(of_groups: Array) -> Array:
        return (weights[..., None] * of_groups).sum(axis=1, keepdims=True)

    prior = shares.prior
    concentration = 1 / average(1 / prior.concentration)
    centre_variance = average(np.sqrt(np.minimum(prior.centre_variance, 1))) ** 2
    prior = Prior(average_shares(prior.centre), concentration, centre_variance)
    counts = (shares.counts * matters[..., None]).sum(axis=1, keepdims=True)
    merged = Shares(counts, total(counts), prior, prior, average_shares(shares.mean))
    ends = least_range(merged, total(sizes)[:, None] if finite else None, claim.tail_level(1))

    # When one category's share changes, the others make room in proportion.
    centred = values - dot(shares.mean, values)[..., None]
    slopes = (sizes[..., None] * centred * (shares.mean > 0)).sum(axis=1, keepdims=True)
    slopes = divide(slopes, np.maximum(1 - merged.mean, 0)) * (merged.mean < 1)
    changes = np.hstack([((end - merged.mean) * slopes)[:, 0] for end in ends])
    return np.maximum(np.column_stack([-changes.min(axis=1), changes.max(axis=1)]), 0)


def _unseen(shares: Shares, values: Array, sizes: Array, claim: Claim) -> Array:
    """Return how far each table's sum falls and rises with an extreme kind that no table showed.

    Its share of the centres is Wilson's upper bound for a count of 0 among all their items.
    """
    n_items = divide(1, shares.common.centre_variance + np.zeros_like(sizes)).sum(axis=1)
    squared_z = ndtri(claim.tail_level(1)) ** 2
    moved = sizes * shares.weight_on_centre * (squared_z / (n_items + squared_z))[:, None]
    steps = abs(_extreme_values(shares, values) - dot(shares.mean, values)[..., None])
    return (moved[..., None] * steps).sum(axis=1)


def _extreme_values(shares: Shares, values: Array) -> Array:
    """Return the least and the greatest value (tables, groups, 2) that an item can have."""
    possible = shares.mean > 0
    least = values.min(axis=-1, where=possible, initial=np.inf)
    return np.dstack([least, values.max(axis=-1, where=possible, initial=-np.inf)])
