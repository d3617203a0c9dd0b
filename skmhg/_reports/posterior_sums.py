"""Totals, shares and margins from a fitted Bayes estimator."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from .._data.claim import Claim
from .._data.labels import show
from .._data.layout import Layout
from .._data.quantities import CellValues
from .._data.tables import Tables
from .._data.types import Cells, Regions, RowsLike, Values
from .._estimators.forwarding import final_step_with
from .._inference.bayes.prior import divide
from .._inference.bayes.sums import as_ratio
from .._numerics.arrays import Array, sum_by, total
from .._reading.quantities import read_ratios, read_sums
from .._reading.regions import read_regions
from .._reading.validation import check_claim
from .report import build_report, label_rows

_NOT_BAYES = "is not a Bayes estimator, which predict_sum needs; estimate_sum needs no model"


def predict_sum(
    estimator: BaseEstimator,
    X: RowsLike,
    cells: Cells | Mapping[Any, Cells] | None = None,
    *,
    values: Values | None = None,
    denominator: Cells | Mapping[Any, Cells] | None = None,
    per: Regions | None = "table",
    confidence_level: float = 0.95,
) -> pd.DataFrame:
    """Predict totals, shares or margins with credible intervals, by table, by region or overall.

    The estimates are sums of what ``predict`` gives. The intervals allow for the groups of a
    table erring together, and for the errors that all tables share. They hold on average over
    tables like these, and are not guaranteed.

    Parameters
    ----------
    estimator : estimator
        A fitted `XYBayes`, `XOnlyBayes` or `DirichletInterval`, or a pipeline or search that ends
        in one.
    X : array-like or DataFrame
        What its ``predict`` would take. A total is over the tables in `X`, so include those
        without a sample.
    cells : list of (group, category), boolean table, or dict of those, optional
        The cells to count; ``...`` stands for any label, and a category alone for all its cells.
        A dict names several sums. Without `cells` or `values`, each category has a sum.
    values : dict, Series, list or table, or dict of those, optional
        What one item is worth: by category, where those left out are worth 0, or by cell. A dict
        of those names several sums. With `cells`, only those cells count.
    denominator : list of (group, category), table, or dict of those, optional
        The cells to divide by; ``...`` gives shares of all items. A numeric table gives the cells
        values, none negative. A dict has one choice for each sum, under the same name.
    per : str, list of str, dict, Series or None, default="table"
        Names of index levels, or a mapping from table to region, add up each region. None adds up
        all tables.
    confidence_level : float, default=0.95
        The posterior probability of each interval.

    Returns
    -------
    DataFrame
        A row per table or region and per sum: the table or region, ``label``, ``estimate``,
        ``lower``, ``upper``, the posterior standard deviation ``std_error``, the region's sampled
        items ``n_labelled``, and ``guaranteed``, which is False. Sums are counts, or per item
        without a `population_size`. A ratio is NaN where its denominator is sure to be 0.

    See Also
    --------
    estimate_sum : The same from each region's own sample, with no model.
    predict_interval : The intervals of single cells.

    Examples
    --------
    >>> import pandas as pd
    >>> from skmhg import XYBayes, predict_sum
    >>> X = pd.DataFrame({"no": [12, 9, 0], "yes": [8, 11, 0], "size": 500}, index=list("ABC"))
    >>> model = XYBayes(population_size="size").fit(X)
    >>> predict_sum(model, X, "yes", denominator=...).iloc[:, :5].round(2)
      table  label  estimate  lower  upper
    0     A  ratio      0.44   0.27   0.62
    1     B  ratio      0.51   0.33   0.68
    2     C  ratio      0.49   0.24   0.74
    >>> predict_sum(model, X, values={"yes": 1, "no": -1}, per=None).iloc[:, :4].round()
      label  estimate  lower  upper
    0   sum     -60.0 -540.0  426.0
    """
    claim = check_claim(confidence_level, simultaneous=False)
    model, rows = final_step_with("posterior_sums", estimator, X, _NOT_BAYES)
    listed = model.read_tables(rows)
    region, names = read_regions(per, listed)
    n_regions = region.max() + 1
    if n_regions < len(listed) and listed.population is None:
        raise ValueError(
            "Tables can be added up only if their sizes are known. Give the estimator a "
            "population_size, or pass per='table' for each table's shares."
        )

    tables = listed.with_spare_labels()
    points = model.predict(listed if model.supports_shortcuts else rows)
    points = sum_by(region, points, n_regions).reshape(-1, *listed.layout.shape)
    if tables is not listed:
        model, points = model.fit_row_wise(tables), np.pad(points, [(0, 0), (0, 0), (0, 1)])

    sums = _read_sums(cells, values, tables.layout, "sum" if denominator is None else "ratio")
    columns = label_rows(names, tuple(sums), n_regions * len(sums))
    regions = _Regions(model, tables, region, points, claim)
    if denominator is None:
        results = regions.sums(list(sums.values()))
    else:
        ratios = read_ratios(dict.fromkeys(sums, ...), denominator, tables.layout)
        results = [regions.ratio(name, sums[name], _by_cell(ratios[name], 1)) for name in sums]

    estimate, lower, upper, std = np.stack(results, axis=-1).reshape(4, -1)
    # A count that is most likely 0 still has a positive mean, which its interval is to hold.
    bounds = np.column_stack([np.fmin(lower, estimate), np.fmax(upper, estimate)])
    sampled = np.bincount(region, total(tables.flat)).astype(np.int64)
    return build_report(columns, estimate, bounds).assign(
        std_error=std, n_labelled=sampled.repeat(len(sums)), guaranteed=False
    )


class _Regions:
    """Answers as (4, regions): the estimate, its two bounds and its standard deviation.

    `points` are each region's estimated cells.
    """

    def __init__(
        self, model: Any, tables: Tables, region: Array, points: Array, claim: Claim
    ) -> None:
        self.model, self.tables, self.region = model, tables, region
        self.points, self.claim = points, claim

    def sums(self, values: list[Array]) -> list[Array]:
        posteriors = self.model.posterior_sums(self.tables, values, self.region, self.claim)
        results = []
        for worth, posterior in zip(values, posteriors, strict=True):
            bounds = posterior.bounds(self.claim).T
            if self.tables.population is not None and (worth % 1 == 0).all():
                bounds = np.rint(bounds) + 0.0  # Not -0.
            results.append(np.array([self._estimate(worth), *bounds, np.sqrt(posterior.variance)]))
        return results

    def ratio(self, name: Any, above: Array, below: Array) -> Array:
        if not above[below == 0].any():
            return self._bounded_ratio(above, below)
        if (above < 0).any():
            raise ValueError(
                f"{show(name)} has negative values, and counts cells that its denominator leaves "
                "out. Add those cells to the denominator."
            )
        # The ratio has no upper limit, so it is bounded as the odds of a share.
        scale = above.max() / below.max()
        *shares, std = self._bounded_ratio(above, above + scale * below)
        with np.errstate(divide="ignore", invalid="ignore"):
            odds = [share / (1 - share) for share in shares]
            return scale * np.array([*odds, std / (1 - shares[0]) ** 2])

    def _bounded_ratio(self, above: Array, below: Array) -> Array:
        size = self._estimate(below)
        ratio = divide(self._estimate(above), size)
        residuals = above - ratio[self.region, None, None] * below
        residual, denominator = self.model.posterior_sums(
            self.tables, [residuals, below], self.region, self.claim
        )
        # The ratio is most extreme if as many unsampled items count as can, all at one extreme.
        finite, seen = self.tables.population is not None, self.tables.flat
        seen_above, seen_below = (
            finite * np.bincount(self.region, seen @ side.ravel())[:, None]
            for side in (above, below)
        )
        per_item = above[below > 0] / below[below > 0]
        extremes, most = np.array([per_item.min(), per_item.max()]), denominator.support[:, 1:]
        support = divide(seen_above + (most - seen_below) * extremes, most)
        posterior = as_ratio(ratio, residual, denominator, support)
        result = np.array([ratio, *posterior.bounds(self.claim).T, np.sqrt(posterior.variance)])
        return np.where(size > 0, result, np.array([np.nan, *extremes, np.nan])[:, None])

    def _estimate(self, values: Array) -> Array:
        return np.einsum("rgc,gc->r", self.points, values)


def _read_sums(cells: Any, values: Any, layout: Layout, default: str) -> dict[Any, Array]:
    """Return what one item of each cell is worth, for each sum by name."""
    if cells is None and values is None:
        cells = {category: [(..., category)] for category in layout.listed.categories}
    sums = {name: _by_cell(each, 0) for name, each in read_sums(cells, values, layout).items()}
    is_named = any(isinstance(given, Mapping) and "sum" in given for given in (cells, values))
    return {default: sums["sum"]} if "sum" in sums and not is_named else sums


def _by_cell(quantity: CellValues, side: int) -> Array:
    return np.asarray(quantity.values[side])[quantity.kind, 0]
