"""The mean, total or ratio of any number that was found for a sample of the items."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from .._data.types import Alternative, ColumnLike, FrameLike
from .._inference.means import estimate_means
from .._reading.design import Design, read_design
from .._reading.measurements import read_measurements
from .._reading.sample import read_reference
from .._reading.validation import check_flag, check_threshold
from .slices import for_each_row, read_claim, report_slices


def estimate_mean(
    y: ColumnLike,
    *,
    design: Design | FrameLike | None = None,
    confidence_level: float = 0.95,
    alternative: Alternative = "two-sided",
    simultaneous: bool = False,
    bounds: tuple[float | ColumnLike, float | ColumnLike] | None = None,
    proxy: ColumnLike | None = None,
    denominator: ColumnLike | None = None,
    total: bool = False,
    by: ColumnLike | None = None,
    reference: Hashable | None = None,
    threshold: float | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """Estimate the mean of a number over all items, from its value for some of them.

    Parameters
    ----------
    y : array-like of shape (n_items,)
        A number, a boolean or a label for each inspected item, and missing for the others. A
        Series is matched to the other columns by index, and may leave those others out. Text and
        categoricals are labels, each of which gets a row with its share.
    design : Design or DataFrame, optional
        How the inspected items were drawn, or the frame from `choose_items`. Rows that are all
        inspected are by default a random sample of an unlimited population.
    confidence_level : float, default=0.95
        The probability that an interval covers the truth.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    simultaneous : bool, default=False
        Whether that level holds for all rows of the report at once (by Bonferroni).
    bounds : (least, most), optional
        What an item can be, whether inspected or not; required for numbers. Each end is a number,
        infinite, or a column with one for each item. Items without a row are taken to lie within
        the widest bounds of their stratum.
    proxy : array-like of shape (n_items,), optional
        A cheap guess at `y` for every item, inspected or not: a number on any scale, such as a
        judge's score, or a verdict. It narrows the interval as far as it is informative, and adds
        no bias. It changes nothing if the rows are the sample alone, or over waves.
    denominator : array-like of shape (n_items,), optional
        A second number, never negative, for the ratio of the two totals. Where it is not known,
        it is taken to lie within the range of those that are.
    total : bool, default=False
        Whether to report the total in place of the mean.
    by : array-like of shape (n_items,), optional
        Each item's slice, such as its language. Every slice then gets rows of its own.
    reference : label, optional
        One of the slices. Each other slice is then reported less that one.
    threshold : float, optional
        Over waves: the value to rule out. It aims the bounds, and adds a ``p_value``.
    **keywords
        The keywords of `Design`, in place of `design`.

    Returns
    -------
    DataFrame
        A row per slice and label, with any ``slice``, ``label``, ``estimate``, ``lower``,
        ``upper``, ``std_error``, ``n_labelled`` and whether its interval is ``guaranteed``.

    See Also
    --------
    Design : The ways of drawing a sample.
    estimate_sum : The same from a table of counts.

    Notes
    -----
    The interval is exact for a boolean in a plain random sample, guaranteed with `waves`, and
    otherwise approximate. With an infinite end, no sample can rule out a rare value far beyond
    those seen. The interval allows for one about three times as far from the mean as the furthest
    in its slice.

    Examples
    --------
    >>> from skmhg import estimate_mean
    >>> ratings = [5, 4, 4, 3, 5, 2, 4, 5, 4, 4] * 5
    >>> estimate_mean(ratings, bounds=(1, 5))[["estimate", "lower", "upper"]].round(1)
       estimate  lower  upper
    0       4.0    3.7    4.3
    >>> passed = [True] * 17 + [False] * 3
    >>> estimate_mean(passed, population_size=200, total=True).round()
       label  estimate  lower  upper  std_error  n_labelled  guaranteed
    0  total     170.0  130.0  190.0       16.0          20        True
    """
    stated = read_design(design, keywords, aimed=threshold is not None)
    claim = read_claim(confidence_level, simultaneous, alternative, threshold, stated, reference)
    if check_flag(total, "total") and denominator is not None:
        raise ValueError("A ratio has no total: pass denominator or total=True, not both.")
    data = read_measurements(y, bounds, denominator, by, stated, proxy)
    sample, base = data.sample, read_reference(reference, data.sample)
    if total and np.isnan(sample.item_unit):
        raise ValueError(
            "A total needs the population's size. Pass population_size, stratum_sizes, n_clusters "
            "or sample_weight."
        )
    if total and stated.sample_weight is not None and sample.drawn.weight.max() < 1:
        raise ValueError(
            "Every sample_weight is below 1, so they give no total. Each is 1 / the probability of "
            "being drawn, not that probability."
        )
    if threshold is not None and denominator is None:
        size = sample.sizes.sum() * sample.item_unit if total else 1
        least, most = size * data.values.frame_ends[0].min(), size * data.values.frame_ends[0].max()
        if total:  # A slice's total may be anything nearer to 0.
            least, most = min(least, 0), max(most, 0)
        check_threshold(
            threshold,
            least,
            most,
            whole=total and sample.item_unit == 1 and not data.values.continuous,
        )
    labels = data.labels or ("total" if total else "mean" if denominator is None else "ratio",)
    claim = for_each_row(claim, len(labels) * (sample.n_slices - (base is not None)))
    result = estimate_means(sample, data.values, claim, total, base, data.open_ends, data.proxy)
    return report_slices(sample, {"label": pd.Series(labels, dtype=object)}, result, base)
