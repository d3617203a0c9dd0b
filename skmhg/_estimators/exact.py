"""Intervals whose coverage is guaranteed."""

from typing import Self

import numpy as np

from .._data.tables import Tables
from .._data.types import Alternative, Cells, RowsLike
from .._inference.exact import conditional_bounds, exact_bounds, has_unknown_group_sizes
from .._inference.expansion import post_stratify
from .._numerics.arrays import Array, batches, total
from .._reading.selection import select_cells
from .base import Rows
from .interval import IntervalEstimator


class ExactInterval(IntervalEstimator):
    """Bounds that cover every population with at least the stated probability.

    Hypergeometric tests are inverted cell by cell. Rows without group counts are taken for one
    random sample. Rows with them, even if they are all 0, may be random or stratified: each group
    is then bounded from its own sample. `predict` post-stratifies.

    Parameters
    ----------
    confidence_level : float, default=0.95
        The least probability of covering the truth.
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. Bounds are then whole,
        feasible counts. Without it they are shares.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    simultaneous : bool, default=True
        Whether the level holds for all cells at once or for each by itself.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    cells : list of (group, category), or boolean table, optional
        The cells of interest, chosen before seeing the sample; ``...`` stands for any label.
        They share the whole error rate, and the others get the bounds that are certain. A whole
        row or column of three or more cells is bounded as if more labels might be unlisted.
    independent : bool, default=False
        Whether the group counts come from a sample of their own, which may include sampled
        items; they alone then bound the groups' sizes. By default they count further items.

    See Also
    --------
    estimate : These bounds beside an estimate, as a labelled frame.
    GoodmanInterval : A faster approximation for well-filled tables.

    Notes
    -----
    Jointly, the claim that a cell is a share ``p`` of its stratum is tested at ``p`` times the
    stratum's error rate. So if three or more categories are listed, the level holds even though
    unseen ones are missing, as they are from ``value_counts``; and a count of 1 has no lower bound
    but itself. Two categories are one statement, and get Blaker's interval [1]_, as does each cell
    without `simultaneous`. Groups share the error rate by Šidák's rule [2]_.

    References
    ----------
    .. [1] Blaker, H. (2000). Confidence curves and improved exact confidence intervals for
       discrete distributions. Canadian Journal of Statistics 28, 783-798.
    .. [2] Šidák, Z. (1967). Rectangular confidence regions for the means of multivariate normal
       distributions. Journal of the American Statistical Association 62, 626-633.

    Examples
    --------
    >>> from skmhg import ExactInterval
    >>> X = [[3, 17]]
    >>> ExactInterval(population_size=200).fit(X).predict_interval(X)
    array([[[ 10.,  70.],
            [130., 190.]]])
    """

    uses_group_counts = True
    guaranteed = True
    whole_bounds = True

    def __init__(
        self,
        *,
        confidence_level: float = 0.95,
        population_size: int | str | None = None,
        table_shape: tuple[int, int] | None = None,
        simultaneous: bool = True,
        alternative: Alternative = "two-sided",
        cells: Cells | None = None,
        independent: bool = False,
    ) -> None:
        self.confidence_level = confidence_level
        self.population_size = population_size
        self.table_shape = table_shape
        self.simultaneous = simultaneous
        self.alternative = alternative
        self.cells = cells
        self.independent = independent

    def fit(self, X: Rows, y: RowsLike | None = None) -> Self:
        """Check the parameters and note the layout of the rows `X`; `y` is ignored."""
        layout = super().fit(X)._format.layout
        self._chosen = select_cells(
            (..., ...) if self.cells is None else self.cells, layout, summed=False
        )
        self._chosen[:, layout.listed.n_categories :] = False  # A spare label gets no bounds.
        return self

    def _bounds(self, tables: Tables) -> Array:
        claim, bounds = self._claim(), np.empty((*tables.cells.shape, 2))
        for rows in batches(len(tables), tables.layout.n_cells):
            bounds[rows] = exact_bounds(tables[rows], claim, self._chosen)
        return bounds.reshape(len(tables), -1, 2)

    def _plain_estimate(self, tables: Tables) -> Array:
        return post_stratify(tables)

    def linear_slopes(
        self, expected: Tables, fixed_quotas: bool, sizes_known: bool
    ) -> tuple[Array, Array] | None:
        if not expected.design.stratified or expected.layout.n_groups == 1:
            return super().linear_slopes(expected, fixed_quotas, sizes_known)
        sampled = total(expected.cells)[0]
        if not (fixed_quotas and sampled[expected.seen[0] > 0].all()):
            return None
        sizes = total(post_stratify(expected.with_overlap(self.independent)))[0]
        return (sizes / np.maximum(sampled, 1))[:, None], np.zeros(expected.layout.shape)

    def cell_kinds(self) -> Array:
        return self._chosen

    def bounds_by_count(self, counts: Array, sampled: Array, example: Tables) -> Array | None:
        example = self.read_tables(example)
        if example.layout.n_categories == 1 or has_unknown_group_sizes(example).any():
            return None
        if not example.design.stratified or example.layout.n_groups == 1:
            sampled = total(example.cells)
        return conditional_bounds(counts, sampled, example, self._claim(), self._chosen)
