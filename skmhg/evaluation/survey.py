"""A design applied to a population: its outcomes, drawn or listed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from .._data.errors import refuse
from .._data.layout import Layout
from .._data.table_design import TableDesign
from .._data.tables import Tables
from .._numerics.apportion import apportion
from .._numerics.arrays import Array, normalize, total
from .._numerics.enumeration import all_samples
from .._numerics.hypergeometric import UNBOUNDED
from .._numerics.sampling import multinomial, multivariate_hypergeometric, repeated_samples
from .._reading.population import read_population
from .design import check_design
from .estimators import innermost, simplify, supports_shortcuts


@dataclass(frozen=True)
class Survey:
    """A population's `cells` (counts, or shares if `size` is None) and the sizes drawn from it.

    A stratified survey has `quotas`. `in_counts` says whether its tables state the population's
    size, so that results are counts.
    """

    layout: Layout
    cells: Array
    size: float | None
    n_sampled: float
    n_counted: float
    quotas: Array | None
    independent: bool
    in_counts: bool

    @cached_property
    def stock(self) -> Array:
        return np.floor(self.cells * UNBOUNDED) if self.size is None else self.cells

    @property
    def truth(self) -> Array:
        """The population, in the units of the results."""
        return self.cells if self.in_counts or self.size is None else self.cells / self.size

    @property
    def sizes_known(self) -> bool:
        return not self.independent and self.n_sampled + self.n_counted == self.size

    @property
    def has_group_counts(self) -> bool:
        return self.n_counted > 0 or self.quotas is not None

    def allows_shortcuts(self, estimator: Any) -> bool:
        """Whether formulas may replace the list of outcomes, which two phases rule out."""
        return supports_shortcuts(estimator) and (self.quotas is None or self.sizes_known)

    def tables(self, cells: Array, group_counts: Array) -> Tables:
        population = np.full(len(cells), self.size) if self.in_counts else None
        design = TableDesign(population, group_counts if self.has_group_counts else None)
        return Tables(self.layout, cells.reshape(-1, *self.layout.shape), design)

    def expected(self) -> Tables:
        """Return the mean outcome, for a random sample or one within groups of known size."""
        shares = self.cells / self.cells.sum()
        if self.quotas is None:
            return self.tables(self.n_sampled * shares[None], self.n_counted * total(shares)[None])
        cells = self.quotas[:, None] * normalize(self.cells)
        return self.tables(cells[None], (total(self.cells) - self.quotas)[None])

    def example(self) -> Tables:
        """Return one outcome, to show the sizes that all of them share."""
        return self.draw(np.random.default_rng(0), 1)

    def draw(self, rng: Generator, n_draws: int) -> Tables:
        """Return random outcomes."""
        take = multinomial if self.size is None else multivariate_hypergeometric
        groups, each = total(self.cells), np.ones(n_draws)
        if self.quotas is not None:
            seen = groups * each[:, None]
            if not self.sizes_known:
                seen = take(rng, groups, (self.n_sampled + self.n_counted) * each)
            sampled = np.minimum(self.quotas, seen)
            return self.tables(take(rng, self.cells, sampled), seen - sampled)

        cells = np.zeros((n_draws, self.cells.size))
        filled = slice(None) if self.cells.all() else np.flatnonzero(self.cells)
        drawn = repeated_samples(rng, self.stock.ravel()[filled], self.n_sampled, n_draws)
        if drawn is None:
            drawn = take(rng, self.cells.ravel()[filled], self.n_sampled * each)
        cells[:, filled] = drawn
        counted = np.zeros((n_draws, len(groups)))
        if self.n_counted:
            if self.size is not None and not self.independent:
                groups = groups - total(cells.reshape(n_draws, *self.layout.shape))
            counted = groups if self.sizes_known else take(rng, groups, self.n_counted * each)
        return self.tables(cells, counted)

    def outcomes(self, limit: int) -> tuple[Tables, Array]:
        """Return every outcome and its probability, or raise `TooManyOutcomes`."""
        groups = total(self.stock)[None]
        if self.quotas is None:
            sample = np.array([self.n_sampled])
            _, cells, probability = all_samples(self.stock.reshape(1, -1), sample, limit)
            sampled = total(cells.reshape(-1, *self.layout.shape))
            rest = np.tile(groups, (len(cells), 1)) if self.independent else groups - sampled
            row, counted, conditional = all_samples(rest, np.full(len(rest), self.n_counted), limit)
            return self.tables(cells[row], counted), probability[row] * conditional

        _, seen, probability = all_samples(
            groups, np.array([self.n_sampled + self.n_counted]), limit
        )
        cells = np.empty((len(seen), 0))
        for group, stock in enumerate(self.stock):
            sample = np.minimum(self.quotas[group], seen[:, group])
            row, drawn, conditional = all_samples(np.tile(stock, (len(seen), 1)), sample, limit)
            cells, seen, probability = (
                np.hstack([cells[row], drawn]),
                seen[row],
                probability[row] * conditional,
            )
        return self.tables(cells, seen - np.minimum(self.quotas, seen)), probability


def read_trial(estimator: Any, population: Any, design: Any) -> tuple[Any, Survey]:
    """Return the estimator without its idle wrappers, and the survey that it is tried on."""
    estimator = simplify(estimator)
    return estimator, read_survey(population, design, innermost(estimator))


def read_survey(population: Any, design: Any, estimator: Any = None) -> Survey:
    """Validate a population and a design, in the layout and units of an `estimator`."""
    design = check_design(design)
    if getattr(estimator, "covariates", None) is not None:
        raise ValueError(
            "Samples from one population have no covariates. Evaluate the estimator without "
            "them, or use cross_validate on many tables whose truth is known."
        )
    layout, cells, size = read_population(population, getattr(estimator, "table_shape", None))
    stated = getattr(estimator, "population_size", size)
    if stated is not None and (size is None or not (isinstance(stated, str) or stated == size)):
        actual = "is given as shares" if size is None else f"has {size:,.0f} items"
        raise ValueError(
            f"The estimator's population_size is {stated!r}, but the population {actual}."
        )

    stratified, independent = design.scheme == "stratified", design.scheme == "independent"
    room = np.where(total(cells) > 0, UNBOUNDED if size is None else total(cells), 0)
    quotas = None
    if design.is_per_group:
        quotas = wanted = np.asarray(
            layout.by_group(design.sample_size, "sample_size"), dtype=float
        )
        refuse(
            wanted > room,
            lambda i: (
                f"sample_size is {wanted[i]:,.0f} for {layout.name_group(i)}, "
                f"which has {room[i]:,.0f} items."
            ),
        )
    n_sampled = float(design.sample_size if quotas is None else quotas.sum())
    n_counted = design.group_sample_size
    if n_counted == "all" or (stratified and not n_counted):
        if size is None:
            raise ValueError(
                "Known group sizes need a population of counts. With shares, give "
                "group_sample_size as a number."
            )
        n_counted = size if independent else max(size - n_sampled, 0)
    needed = max(n_sampled, n_counted) if independent else n_sampled + n_counted
    if size is not None and needed > size:
        raise ValueError(f"The design draws {needed:,.0f} items from a population of {size:,.0f}.")
    disjoint = stated is not None and not getattr(estimator, "independent", True)
    if independent and disjoint and size is not None and n_sampled + n_counted > size:
        raise ValueError(
            "The two samples of this design together pass the population's size, so "
            f"{type(estimator).__name__} needs independent=True."
        )
    if stratified and quotas is None:
        quotas = apportion(n_sampled, np.ones(len(room)), np.zeros(len(room)), room)
    return Survey(
        layout, cells, size, n_sampled, float(n_counted), quotas, independent, stated is not None
    )
