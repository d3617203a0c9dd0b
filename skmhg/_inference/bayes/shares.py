"""One level of the model: the shares within each group, before and after seeing counts.

The shares of the groups themselves are a level too, written as one group with them as categories.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..._numerics.arrays import TINY, Array, normalize, total
from ..._numerics.sampling import dirichlet, dirichlet_from_normals
from .benchmarking import Benchmark
from .correlation import given_other_groups, table_effect
from .dispersion import measure, with_heavy_tails
from .prior import Prior, divide, dot, item_variance, product_like
from .regression import Slopes


@dataclass(frozen=True)
class Level:
    """A fitted level. Only a learned concentration has heavy tails; a given one is taken as is.

    Tables with a sample take the `benchmarks`, and those without one the tilt `of_unsampled`.
    If the concentration was learned `from_tables`, a whole table may be an outlier among them.
    """

    prior: Prior
    heavy_tails: bool = False
    slopes: Slopes | None = None
    benchmarks: tuple[Benchmark, ...] = ()
    of_unsampled: Benchmark | None = None
    from_tables: bool = False

    def prior_for(self, covariates: Array | None) -> Prior:
        """Return the prior of tables with these covariates, before any of their counts."""
        if self.slopes is None or covariates is None:
            return self.prior
        return self.slopes.move(self.prior, covariates)

    def gradient(self, n_features: int) -> Array:
        """Return the slopes of the log centre at average covariates, per unit of each."""
        centre = self.prior.centre[0][..., None]
        if self.slopes is None:
            return np.zeros((*centre.shape[:2], n_features))
        slopes = (self.slopes.values / self.slopes.scale)[..., :n_features]
        return slopes - (centre * slopes).sum(axis=1, keepdims=True)

    def update(self, counts: Array, sizes: Array, covariates: Array | None) -> "Shares":
        """Return the posterior; `sizes` are the numbers of items that the shares will divide."""
        sampled = total(counts)
        prior = given_other_groups(self.prior_for(covariates), counts, sampled)
        if self.heavy_tails:
            prior = with_heavy_tails(prior, measure(counts, sampled, prior.centre))
        return self.benchmarked(Shares.of(counts, sampled, prior, self.prior), sizes)

    def as_outliers(self, counts: Array, sizes: Array, covariates: Array | None) -> "Shares | None":
        """Return the posterior of tables to which the centre is worth one item at most: (12)."""
        if not self.from_tables:
            return None
        weak = replace(self.prior, concentration=np.minimum(self.prior.concentration, 1))
        shares = replace(self, prior=weak, benchmarks=()).update(counts, sizes, covariates)
        return self.benchmarked(shares, sizes)

    def exposure(self, shares: "Shares", sizes: Array) -> Array:
        """Return how much of a total's bias each group answers for: the k of (10).

        That is a typical group's posterior variance of counts per item, times the weight that
        this one put on its centre: a group that kept its data has added no bias.
        """
        return shares.weight_on_centre * sizes / (self.prior.concentration + 1 + shares.sampled)

    def benchmarked(self, shares: "Shares", sizes: Array) -> "Shares":
        """Apply the benchmarks to a posterior."""
        if not self.benchmarks:
            return shares
        exposure = self.exposure(shares, sizes * shares.has_sample)
        tilts = [(benchmark, exposure) for benchmark in self.benchmarks]
        if self.of_unsampled is not None:
            tilts.append((self.of_unsampled, sizes * ~shares.has_sample))
        return shares.with_tilts(tuple(tilts))


class Moments(NamedTuple):
    """The posterior of the groups' mean values, when each category is worth something.

    Attributes
    ----------
    mean, variance : ndarray of shape (tables, groups)
        Those of each group's mean value.
    spread : ndarray of shape (tables, groups)
        The variance of the value of one of its items.
    covariance : ndarray of shape (tables,)
        What the covariances between its groups add to the variance of each table's sum.
    effects : ndarray of shape (tables, factors)
        How far each error of the fit, at one standard deviation, moves each table's sum.
    """

    mean: Array
    variance: Array
    spread: Array
    covariance: Array
    effects: Array


@dataclass(frozen=True)
class Shares:
    """The posterior of the shares: Dirichlets, linked by their tables and by the fit's errors.

    Attributes
    ----------
    counts, sampled : ndarray
        The sample, and its size in each group.
    prior : Prior
        That of each group of each table, given all else that is known about it.
    common : Prior
        That of any table, which holds the correlation between its groups.
    shrunken : ndarray
        The posterior mean (5), before the benchmarks.
    tilts : tuple
        Each benchmark to apply, with the groups' exposures to it.
    """

    counts: Array
    sampled: Array
    prior: Prior
    common: Prior
    shrunken: Array
    tilts: tuple[tuple[Benchmark, Array], ...] = ()

    @classmethod
    def of(
        cls, counts: Array, sampled: Array, prior: Prior, common: Prior | None = None
    ) -> "Shares":
        """Update a `prior` by the counts."""
        mean = product_like(counts, (prior.concentration + TINY)[..., None], prior.centre)
        mean += counts
        mean /= total(mean)[..., None]
        return cls(counts, sampled, prior, common or prior, mean)

    def with_tilts(self, tilts: tuple[tuple[Benchmark, Array], ...]) -> "Shares":
        return Shares(self.counts, self.sampled, self.prior, self.common, self.shrunken, tilts)

    @cached_property
    def mean(self) -> Array:
        mean = self.shrunken
        for benchmark, exposure in self.tilts:
            mean = benchmark.apply(mean, exposure)
        return mean

    @cached_property
    def has_sample(self) -> Array:
        """Whether each table has any items, as (tables, 1)."""
        return total(self.sampled)[:, None] > 0

    @cached_property
    def _concentration(self) -> Array:
        """That of the posterior, if the centre were known."""
        return self.prior.concentration + self.sampled

    @cached_property
    def weight_on_centre(self) -> Array:
        return divide(self.prior.concentration, self._concentration)

    @cached_property
    def _from_centre(self) -> Array:
        """The variance that the centre's error adds, as a fraction of the largest possible."""
        prior = self.prior
        extra = self.weight_on_centre**2 * (prior.centre_variance * item_variance(prior.centre))
        # Shares cannot vary more than a single item does, so the extra saturates below that.
        return divide(extra, extra + item_variance(self.shrunken))

    @cached_property
    def _from_table(self) -> Array:
        """The variance that is the table's effect, as a fraction of the largest possible."""
        return table_effect(self.common, self.sampled) / (self._concentration + 1)

    @cached_property
    def precision(self) -> Array:
        """The concentration of the Dirichlet with the posterior's mean and variance."""
        if not np.any(self.prior.centre_variance):
            return self._concentration
        extra = self._from_centre
        return self._concentration * (1 - extra) / (1 + self._concentration * extra)

    def variance(self) -> Array:
        """Return each share's variance."""
        of_tilts = sum(tilt.shared_variance(self.mean, exposure) for tilt, exposure in self.tilts)
        return _mixed(self.mean * (1 - self.mean), of_tilts, self.precision[..., None])

    def variance_given_centre(self, sizes: Array) -> Array:
        """Return each group's part in the variance of a total, per unit of one item's variance."""
        variance = sizes**2 / (self._concentration + 1)
        if self.common.correlation:
            effect = sizes * np.sqrt(self._from_table)
            variance += effect * (total(effect)[:, None] - effect)
        return variance

    def variance_from_centre(self, sizes: Array) -> Array:
        """Return, in that unit, each group's part in what the centre's error adds to a total."""
        errors = sizes * np.sqrt(self._from_centre)
        own, common = self.prior.centre_loadings()
        own, common = errors * own, errors[..., None] * common
        return own * own.sum(axis=0) + dot(common, common.sum(axis=(0, 1)))

    def moments(self, values: Array, sizes: Array) -> Moments:
        """Return the terms of (11), for items with these `values` in groups of these `sizes`."""
        mean = dot(self.mean, values)
        centred = values - mean[..., None]
        # A Dirichlet is a normalised set of gamma variates; these are the mean's slopes in them.
        slopes = np.sqrt(self.mean) * centred
        spread = dot(slopes, slopes)
        of_tilts = [tilt.effects(self.mean * centred, exposure) for tilt, exposure in self.tilts]
        variance = _mixed(spread, sum(dot(each, each) for each in of_tilts), self.precision)

        slopes *= sizes[..., None]
        of_centre = slopes * np.sqrt(self._from_centre)[..., None]
        own, common = self.prior.centre_loadings()
        of_fit = [of_centre * loading[..., None] for loading in np.moveaxis(common, -1, 0)]
        of_fit += [sizes[..., None] * each for each in of_tilts]
        of_table = slopes * np.sqrt(self._from_table)[..., None]
        covariance = sum(map(_cross_products, [of_table, *of_fit]), np.zeros(len(mean)))
        effects = [each.sum(axis=1) for each in of_fit]
        effects.append((of_centre * own[..., None]).reshape(len(mean), -1))
        return Moments(mean, variance, spread, covariance, np.hstack(effects))

    def draw(
        self, rng: Generator, common: Generator | None, n_draws: int, outliers: "Shares | None"
    ) -> Array:
        """Draw shares on a new first axis.

        `common` draws what all tables share, if anything. `outliers` is the posterior that a table
        takes instead with probability 1 / (c + 1).
        """
        draws_centre = common is not None and np.any(self.prior.centre_variance)
        mean, precision = self.mean, self._concentration if draws_centre else self.precision
        if outliers is not None:
            chance = np.mean(1 / (self.common.concentration + 1))
            is_outlier = rng.random((n_draws, len(mean), 1)) < chance
            mean = np.where(is_outlier[..., None], outliers.mean, mean)
            precision = np.where(is_outlier, outliers.precision, precision)
        for tilt, exposure in self.tilts:
            mean = mean + tilt.draw_changes(common or rng, n_draws, self.mean, exposure)
        mean = normalize(np.maximum(mean, 0))
        if draws_centre:
            mean = normalize(mean * self._draw_centre_errors(common or rng, n_draws))
        strengths = np.broadcast_to(mean * precision[..., None], (n_draws, *self.mean.shape))
        if not self.common.correlation:
            return dirichlet(rng, strengths, 1)[0]
        shared = table_effect(self.common, self.sampled)[..., None]
        normals = np.sqrt(1 - shared) * rng.standard_normal((2, *strengths.shape))
        normals += np.sqrt(shared) * rng.standard_normal((2, *strengths[:, :, :1].shape))
        return dirichlet_from_normals(rng, strengths, normals)

    def _draw_centre_errors(self, rng: Generator, n_draws: int) -> Array:
        """Draw the factors by which the centre's error multiplies the shares.

        They are lognormal, with the two moments of the gamma variates that make up a Dirichlet.
        """
        own, common = self.prior.centre_loadings()
        _, n_groups, n_categories = self.mean.shape
        normal = own[..., None] * rng.standard_normal((n_draws, 1, n_groups, n_categories))
        normal = normal + common @ rng.standard_normal((n_draws, 1, common.shape[-1], n_categories))
        extra = self._from_centre[..., None]
        variance = np.log1p(divide(extra, (1 - extra) * self.mean))
        return np.exp(np.sqrt(variance) * normal - variance / 2)


def _mixed(spread: Array, of_mean: Array | float, precision: Array) -> Array:
    """Return the variance under a Dirichlet whose mean has the variance `of_mean` itself."""
    return (spread + precision * np.clip(of_mean, 0, spread)) / (precision + 1)


def _cross_products(effects: Array) -> Array:
    """Sum the covariances of a table's groups, from their `effects` (tables, groups, factors)."""
    in_all = effects.sum(axis=1)
    return dot(in_all, in_all) - total(dot(effects, effects))
