"""The posterior of whole tables: the sizes of the groups times the shares within them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from ..._data.claim import Claim
from ..._data.tables import Tables
from ..._numerics.arrays import Array, total
from ..._numerics.sampling import dirichlet, multinomial
from .credible import beta_parameters, equal_tails, least_range
from .groups import GroupData
from .overlap import Overlap
from .prior import divide, log_orderings
from .regression import features_of
from .shares import Level, Shares


@dataclass(frozen=True)
class Posterior:
    """What tables tell about their populations, under two fitted levels.

    Results are counts, in the unit of the groups' weights, or shares, as the design has it.
    With `both_random`, the sample and the group counts are random samples that may overlap.
    `updated` holds both levels' posteriors, if fitting has left them behind.
    """

    tables: Tables
    groups: Level
    within: Level
    both_random: bool = False
    updated: tuple[Shares, Shares] | None = None

    @cached_property
    def data(self) -> GroupData:
        return GroupData.of(self.tables.with_overlap(False) if self.both_random else self.tables)

    @cached_property
    def certain(self) -> GroupData:
        """What is sure of the groups' sizes, which is less if the two samples may overlap."""
        return GroupData.of(self.tables) if self._overlap else self.data

    @cached_property
    def group_shares(self) -> Shares:
        if self.updated:
            return self.updated[0]
        counts, unplaced = self.data.counts[:, None], self.data.unplaced
        return self.groups.update(counts, unplaced, features_of(self.tables))

    @cached_property
    def shares(self) -> Shares:
        if self.updated:
            return self.updated[1]
        return self.within.update(self.tables.cells, self.group_mean, features_of(self.tables))

    @cached_property
    def _overlap(self) -> Overlap | None:
        tables = self.tables
        if not self.both_random or tables.population is None:
            return None
        sampled = total(tables.cells)
        strengths = sampled + self.groups.prior.strengths[:, 0]
        return Overlap(sampled, tables.group_only, strengths, tables.population)

    @cached_property
    def _overlap_moments(self) -> tuple[Array, Array] | None:
        return self._overlap.unsampled_moments() if self._overlap else None

    @cached_property
    def group_mean(self) -> Array:
        """Each group's expected unsampled part."""
        if self._overlap_moments:
            return self._overlap_moments[0]
        if not self.data.unplaced.any():
            return self.data.placed
        return self.data.sizes(self.group_shares.mean[:, 0])

    def group_variance(self) -> Array:
        if self._overlap_moments:
            return self._overlap_moments[1]
        unplaced, variance = self.data.unplaced, self.group_shares.variance()[:, 0]
        if self.tables.population is None:
            return unplaced**2 * variance
        return _count_variance(self.group_shares.mean[:, 0], variance, unplaced, 0.0)

    def mean(self) -> Array:
        mean = self.shares.mean * self.group_mean[..., None]
        if self.tables.population is not None:
            mean += self.tables.cells
        return mean

    def variance(self) -> Array:
        size, size_variance = self.group_mean[..., None], self.group_variance()[..., None]
        shares, variance = self.shares.mean, self.shares.variance()
        if self.tables.population is None:
            return variance * (size**2 + size_variance) + size_variance * shares**2
        return _count_variance(shares, variance, size, size_variance)

    def bounds(self, claim: Claim) -> Array:
        """Return credible bounds, which a benchmark can widen but not narrow."""
        bounds = self._bounds(claim)
        if self.groups.benchmarks or self.within.benchmarks:
            # A benchmark serves the totals. It is no evidence against what a table's own
            # posterior allows.
            before = self.group_shares.with_tilts(()), self.shares.with_tilts(())
            own = replace(self, updated=before)._bounds(claim)
            np.minimum(bounds[..., 0], own[..., 0], out=bounds[..., 0])
            np.maximum(bounds[..., 1], own[..., 1], out=bounds[..., 1])
        return bounds

    def _bounds(self, claim: Claim) -> Array:
        """Return equal-tailed quantiles of the beta(-binomial) with each cell's two moments.

        That is the marginal posterior itself when the prior is a single Dirichlet and there
        are no group counts, and when the prior is fixed and the group sizes are known.
        """
        tables, shares = self.tables, self.shares.mean
        mean, variance = shares * self.group_mean[..., None], self.variance()
        data = self.certain
        size = (data.placed + data.unplaced)[..., None]
        if tables.population is None:
            mean = np.minimum(divide(mean, size), 1)
            a, b = beta_parameters(mean, divide(variance, size**2 * mean * (1 - mean)))
            return self._widen(size[..., None] * equal_tails(a, b, None, claim), claim)

        certain = np.where(shares == 1, data.placed[..., None], 0)
        size = size - certain
        mean = np.clip((mean - certain) / np.maximum(size, 1), 0, 1)
        inflation = divide(variance, size * mean * (1 - mean))
        a, b = beta_parameters(mean, (inflation - 1) / np.maximum(size - 1, 1))
        # Under a learned prior the distribution is itself a fit, so a search would gain nothing.
        bounds = equal_tails(a, b, size, claim, exact=not self.within.heavy_tails)
        bounds = self._widen(certain[..., None] + bounds, claim)
        return tables.cells[..., None] + bounds

    def _widen(self, bounds: Array, claim: Claim) -> Array:
        """Widen bounds on the unsampled parts, to the least range at each learned level."""
        data, level = self.data, claim.tail_level(self.tables.layout.n_cells)
        finite = self.tables.population is not None
        sizes, shares, groups = self.group_mean, self.shares, self.group_shares
        reached = []
        if self.within.heavy_tails:
            unsampled = sizes if finite else None
            ends = least_range(shares, unsampled, level)
            reached.append([sizes[..., None] * end for end in ends])
        if self.groups.heavy_tails:
            unplaced = data.unplaced if finite else None
            ends = least_range(groups, unplaced, level)
            extremes = (data.placed + data.unplaced * end[:, 0] for end in ends)
            reached.append([size[..., None] * shares.mean for size in extremes])
        for low, high in reached:
            if finite:
                low, high = np.rint(low), np.rint(high)
            np.minimum(bounds[..., 0], np.maximum(low, 0), out=bounds[..., 0])
            top = (data.placed + data.unplaced)[..., None]
            np.maximum(bounds[..., 1], np.minimum(high, top), out=bounds[..., 1])
        return bounds

    def draw(self, rng: Generator, common: Generator | None, n_draws: int) -> Array:
        """Draw whole tables on a new first axis; `common`, if given, draws what they share."""
        tables, data = self.tables, self.data
        features = features_of(tables)
        outliers = self.within.as_outliers(tables.cells, self.group_mean, features)
        shares = self.shares.draw(rng, common, n_draws, outliers)
        if self._overlap:
            placed = tables.group_only - self._overlap.draw(rng, n_draws)
            groups = dirichlet(rng, self._overlap.strengths + placed, 1)[0]
        else:
            placed = data.placed
            outliers = self.groups.as_outliers(data.counts[:, None], data.unplaced, features)
            groups = self.group_shares.draw(rng, common, n_draws, outliers)
            groups = data.of_unplaced(groups[:, :, 0])
        if tables.population is None:
            return (placed + data.unplaced * groups)[..., None] * shares
        unplaced = tables.population - total(tables.flat) - total(placed)
        return tables.cells + multinomial(rng, shares, placed + multinomial(rng, groups, unplaced))

    def log_likelihood(self) -> Array:
        """Return each table's log probability of its sampled cells, given all else that is told.

        Where the sample is not what tells the groups' sizes, it may have been stratified, so the
        numbers sampled in each group are told too. Tails are Dirichlet, and groups independent.
        """
        tables, sampled = self.tables, total(self.tables.cells)
        within = self.within.prior_for(features_of(tables))
        of_cells = within.log_sequence_probability(tables.cells) + log_orderings(tables.cells)

        groups = self.groups.prior_for(features_of(tables))

        def of_sequence(counts: Array) -> Array:
            return groups.log_sequence_probability(counts[:, None])[:, 0]

        counted = tables.group_only
        if self._overlap:
            joint = of_sequence(sampled) + self._overlap.log_probability() - log_orderings(counted)
        else:
            joint = of_sequence(sampled + counted)
        of_groups = log_orderings(sampled) + joint - of_sequence(counted)
        separate = tables.design.overlapping and not self.both_random
        are_strata = tables.design.stratified & (separate | (self.certain.unplaced[:, 0] == 0))
        return total(of_cells) + np.where(are_strata, 0, of_groups)


def _count_variance(
    shares: Array, variance: Array, size: Array, size_variance: Array | float
) -> Array:
    """Return the variance of a binomial count whose probability and size are both uncertain."""
    pairs = np.maximum(size**2 + size_variance - size, 0)
    return size * shares * (1 - shares) + pairs * variance + size_variance * shares**2
