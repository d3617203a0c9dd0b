"""Audit a scored binary model at several thresholds, from one set of labels."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._data.types import Alternative, ColumnLike, FrameLike
from .._reading.design import Design, read_design
from .._reading.frames import to_pandas
from .._reading.sample import read_reference
from .._reading.thresholds import read_thresholded
from .._reading.validation import is_number
from .classifier import read_metrics, report_audit
from .slices import for_each_row, read_claim

_MOST_THRESHOLDS = 1000


def audit_thresholds(
    y_true: ColumnLike,
    y_score: ColumnLike,
    thresholds: float | Iterable[float],
    *,
    design: Design | FrameLike | None = None,
    pos_label: Hashable = 1,
    labels: Iterable[Hashable] | None = None,
    metrics: str | Iterable[str] = ("precision", "recall"),
    confidence_level: float = 0.95,
    simultaneous: bool = False,
    alternative: Alternative = "two-sided",
    by: ColumnLike | None = None,
    reference: Hashable | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """Estimate precision and recall at each of several thresholds, from one set of true labels.

    An item is predicted positive if its score is at least the threshold.

    Parameters
    ----------
    y_true : array-like of shape (n_items,)
        One of two classes, or missing where the item was not labelled. A Series is matched to the
        scores by index, and may leave the unlabelled items out.
    y_score : array-like of shape (n_items,)
        Every item's score, on any scale on which `pos_label` is high.
    thresholds : list of float
        Up to 1,000 thresholds.
    design : Design or DataFrame, optional
        How the labelled items were drawn, or the frame from `choose_items`. Rows that are all
        labelled are by default a test set; otherwise a design is needed.
    pos_label : label, default=1
        The positive class.
    labels : list, optional
        Both classes. They are needed only if no labelled item is of the positive one.
    metrics : str or list of str, default=("precision", "recall")
        Any that `audit_classifier` reports.
    confidence_level : float, default=0.95
        The probability that an interval covers its metric.
    simultaneous : bool, default=False
        Whether a metric's intervals hold at all thresholds at once, by Bonferroni's rule. Use it
        if you will pick a threshold by this report, and then quote its bounds.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    by : array-like of shape (n_items,), optional
        Each item's slice. Every slice then gets rows of its own.
    reference : label, optional
        One of the slices. Each other slice is then reported less that one.
    **keywords
        The keywords of `Design`, in place of `design`. ``strata=None`` says that there were none.

    Returns
    -------
    DataFrame
        A row per threshold and metric, with ``threshold`` and the columns of `audit_classifier`.
        Where no item reaches the threshold, precision has estimate 0 and bounds 0 and 1.

    See Also
    --------
    skmhg.planning.choose_items : Which items to label; aim it at ``metric="f1"``.
    skmhg.plot.ThresholdDisplay : The picture.

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg import audit_thresholds
    >>> from skmhg.planning import choose_items
    >>> rng = np.random.default_rng(0)
    >>> y_score = rng.beta(0.1, 0.4, 10_000)
    >>> plan = choose_items(y_score > 0.5, y_score, 500, metric="f1", random_state=0)
    >>> y_true = np.where(plan["wave"].notna(), rng.binomial(1, y_score), np.nan)
    >>> report = audit_thresholds(y_true, y_score, [0.3, 0.7], design=plan)
    >>> report[["threshold", "metric", "estimate"]].round(1)
       threshold     metric  estimate
    0        0.3  precision       0.7
    1        0.3     recall       0.9
    2        0.7  precision       0.9
    3        0.7     recall       0.6
    """
    cuts = _read_thresholds(thresholds)
    if design is None and keywords.get("strata", ...) is None:
        keywords.setdefault("stratified", False)
    stated, names = read_design(design, keywords), read_metrics(metrics)
    claim = read_claim(confidence_level, simultaneous, alternative, None, stated, reference)
    claim = for_each_row(claim, len(cuts))
    reports = []
    for audit in read_thresholded(y_true, y_score, cuts, pos_label, labels, by, stated):
        report = report_audit(audit, names, claim, read_reference(reference, audit.sample))
        reports.append(report[report["label"] != 0])
    report = pd.concat(reports, ignore_index=True)
    report["label"] = report["label"].where(report["label"] == "all", pos_label)
    report.insert(0, "threshold", np.repeat(cuts, len(reports[0])))
    return report


def _read_thresholds(thresholds: Any) -> list[float]:
    cuts = np.array(to_pandas(thresholds), dtype=object, ndmin=1).tolist()
    if not 0 < len(cuts) <= _MOST_THRESHOLDS:
        raise ValueError(f"Pass 1 to {_MOST_THRESHOLDS:,} thresholds, not {len(cuts):,}.")
    for cut in cuts:
        if not is_number(cut) or np.isnan(cut):
            raise ValueError(f"thresholds must be a list of numbers, but holds {cut!r}.")
    return sorted(set(cuts))
