"""Fit both levels of the model: the shares of the groups, and the shares within each group."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._data.tables import Tables
from ..._numerics.arrays import Array, total
from .benchmarking import Benchmark, Unsampled, fit_benchmark
from .dispersion import expected_ratio, with_heavy_tails
from .groups import GroupData
from .many_tables import common_table, learn_from_tables
from .one_table import learn_from_groups
from .prior import Prior, divide
from .regression import Regression, features_of
from .shares import Level, Shares


class Given(NamedTuple):
    """The parts of one level's prior that the user gave; None is left to be learned."""

    centre: Array | None = None
    concentration: Array | None = None
    correlation: float | None = None


class Fit(NamedTuple):
    """The two fitted levels, and the posterior of the tables that they were learned from."""

    levels: tuple[Level, Level]
    posteriors: tuple[Shares, Shares]


def learn(
    tables: Tables,
    groups: Given,
    within: Given,
    single: bool,
    pooled: bool,
    penalty: float | None = None,
) -> Fit:
    """Learn what is not given, from all tables together if `pooled`, or from each by itself.

    With `single`, each group's concentration is its part of that between the groups. `penalty`
    is that of the covariates.
    """
    data = GroupData.of(tables)
    pooled = pooled and len(tables) > 1
    sizes_differ = pooled and tables.population is not None and bool(np.ptp(tables.population))
    learner = _Learner(pooled, sizes_differ, features_of(tables), penalty)
    unplaced = Unsampled(data.unplaced, data.unplaced)
    group_level, group_shares = learner.fit(data.counts[:, None], groups, unplaced, None)

    if single:
        within = within._replace(concentration=group_level.prior.strengths[:, 0])
    shares = group_shares.mean[:, 0]
    plain = np.where(group_shares.has_sample, divide(data.counts, group_shares.sampled), shares)
    sizes = Unsampled(data.sizes(shares), data.sizes(plain))
    level, posterior = learner.fit(tables.cells, within, sizes, _diagonal(tables))
    return Fit((group_level, level), (group_shares, posterior))


def _diagonal(tables: Tables) -> Array | None:
    """Mark each group's own category, if any has one."""
    own = tables.layout.diagonal()
    if own.max() < 0:
        return None
    diagonal = np.zeros_like(tables.cells[0])
    diagonal[own >= 0, own[own >= 0]] = 1
    return diagonal


@dataclass(frozen=True)
class _Learner:
    """What the fits of the two levels have in common."""

    pooled: bool
    sizes_differ: bool
    covariates: Array | None
    penalty: float | None

    def fit(
        self, counts: Array, given: Given, sizes: Unsampled, diagonal: Array | None
    ) -> tuple[Level, Shares]:
        """Fit a level, and return it with the posterior of these tables."""
        _, n_groups, n_categories = counts.shape
        if n_categories == 1:
            strength = (
                np.ones((1, n_groups)) if given.concentration is None else given.concentration
            )
            level = Level(Prior(np.ones((1, n_groups, 1)), strength))
        elif self.pooled:
            level = self._from_tables(counts, given, diagonal)
        elif given.concentration is None:
            return _from_groups(counts, given, sizes, diagonal)
        elif given.centre is None:
            inflation = expected_ratio(np.maximum(total(counts), 1), given.concentration)
            centre, variance = common_table(counts / inflation[..., None], diagonal)
            level = Level(Prior(centre, given.concentration, variance))
        else:
            level = Level(Prior(given.centre, given.concentration))
        if given.correlation is not None:
            level = replace(level, prior=replace(level.prior, correlation=given.correlation))

        shares = level.update(counts, sizes.by_model, self.covariates)
        if level.heavy_tails:
            level = self._benchmark_tables(level, shares, sizes)
        return level, level.benchmarked(shares, sizes.by_model)

    def _from_tables(self, counts: Array, given: Given, diagonal: Array | None) -> Level:
        centre, concentration, _ = given
        regression = None
        if self.covariates is not None:
            regression = Regression(self.covariates, counts, self.penalty)
        elif centre is not None and concentration is not None:
            return Level(Prior(centre, concentration))
        prior = learn_from_tables(counts, diagonal, centre, concentration, regression)
        slopes = None if regression is None else regression.slopes(prior.centre[0])
        return Level(prior, concentration is None, slopes)

    def _benchmark_tables(self, level: Level, shares: Shares, sizes: Unsampled) -> Level:
        """Hold the totals over the tables with a sample to the design's, which knows no others."""
        sizes = Unsampled(*(part * shares.has_sample for part in sizes))
        counts, size = shares.counts, sizes.by_model
        held = shares.variance_given_centre(size) + shares.variance_from_centre(size)
        exposure = level.exposure(shares, size)
        benchmark = fit_benchmark(counts, shares.mean, held, exposure, sizes, pooled=True)
        of_unsampled = self._benchmark_centres(level, counts, sizes) if self.sizes_differ else None
        return replace(level, benchmarks=(benchmark,), of_unsampled=of_unsampled, from_tables=True)

    def _benchmark_centres(self, level: Level, counts: Array, sizes: Unsampled) -> Benchmark:
        """Find the tilt, growing with size, under which the centres alone give the design's totals.

        It lets a large table without a sample resemble the large tables with one.
        """
        size = sizes.by_model
        prior = level.prior_for(self.covariates)
        centres = Shares.of(np.zeros_like(counts), np.zeros_like(size), prior)
        # To the other tables, the sampled ones' departures from their centres are one more error.
        held = centres.variance_from_centre(size) - centres.variance_given_centre(size)
        return fit_benchmark(counts, centres.mean, held, size, sizes, pooled=True)


def _from_groups(
    counts: Array, given: Given, sizes: Unsampled, diagonal: Array | None
) -> tuple[Level, Shares]:
    """Learn the concentration of each table from its own groups, and benchmark their totals."""
    if diagonal is not None:
        diagonal = diagonal + np.zeros_like(counts)  # In the counts' memory order, for speed.
    prior, dispersion, belief = learn_from_groups(counts, diagonal, given.centre)
    if given.correlation:
        level = Level(replace(prior, correlation=given.correlation), heavy_tails=True)
        shares = level.update(counts, sizes.by_model, None)
    else:  # The same, without measuring the dispersion again.
        level = Level(prior, heavy_tails=True)
        shares = Shares.of(counts, total(counts), with_heavy_tails(prior, dispersion))
    if counts.shape[1] == 1:
        return level, shares

    # In a confusion matrix the model knows the categories' totals better than the design does,
    # and the total that it has to be held to is the diagonal's.
    belief = np.reshape(belief, (-1, 1, 1))
    held = shares.variance_given_centre(sizes.by_model)
    exposure = level.exposure(shares, sizes.by_model)
    benchmarks = tuple(
        fit_benchmark(counts, shares.mean, held, exposure, sizes, False, fraction, cells)
        for fraction, cells in ((1 - belief, None), (belief, diagonal))
        if fraction.any()
    )
    level = replace(level, benchmarks=benchmarks)
    return level, level.benchmarked(shares, sizes.by_model)
