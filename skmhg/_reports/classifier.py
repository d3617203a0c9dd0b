"""Audit a classifier, or compare two, from true labels for a sample of the items."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_metrics import DEFAULT_METRICS, REPORTED
from .._data.types import Alternative, ByGroup, ColumnLike, FrameLike, TableLike
from .._inference.audit import check_metrics, estimate_metrics
from .._inference.estimates import Estimates
from .._reading.confusion import read_confusion
from .._reading.design import Design, read_design
from .._reading.predictions import read_predictions
from .._reading.sample import read_reference
from .._reading.validation import check_choice, check_claim, check_threshold
from .slices import for_each_row, read_claim, report_slices


def audit_classifier(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    *,
    y_score: ColumnLike | None = None,
    design: Design | FrameLike | None = None,
    confidence_level: float = 0.95,
    labels: Iterable[Hashable] | None = None,
    metrics: str | Iterable[str] | None = None,
    alternative: Alternative = "two-sided",
    simultaneous: bool = False,
    by: ColumnLike | None = None,
    reference: Hashable | None = None,
    threshold: float | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """Estimate a classifier's metrics on all items, from true labels for some of them.

    Parameters
    ----------
    y_true : array-like of shape (n_items,)
        The true class, missing (None, NaN or blank) where the item was not labelled. A Series is
        matched to the predictions by index, and may leave the unlabelled items out.
    y_pred : array-like of shape (n_items,)
        The predicted class of every item.
    y_score : array-like of shape (n_items,), optional
        For ``"roc_auc"``: every item's score for the second of two classes, on any scale.
    design : Design or DataFrame, optional
        How the labelled items were drawn, or the frame from `choose_items`. Rows that are all
        labelled are by default a test set; otherwise a design is needed.
    confidence_level : float, default=0.95
        The probability that an interval covers its metric.
    metrics : str or list of str, optional
        Per class: ``"precision"``, ``"recall"``, ``"f1"``, ``"specificity"``, ``"prevalence"``.
        Overall, labelled "all": ``"accuracy"``, ``"balanced_accuracy"``, ``"precision_macro"``,
        ``"recall_macro"``, ``"f1_macro"``, ``"f1_weighted"``, ``"kappa"``, ``"mcc"``, and with
        a score ``"roc_auc"``. By default accuracy, precision, recall, F1, prevalence and any ROC
        AUC.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    simultaneous : bool, default=False
        Whether that level holds for all rows of the report at once (by Bonferroni).
    labels : list, optional
        All classes, in order. By default those that are predicted, sorted; any other true label is
        refused. A macro average counts every declared class.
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
        A row per metric and class, with any ``slice``, ``metric``, ``label``, ``estimate``,
        ``lower``, ``upper``, ``std_error``, ``n_labelled`` (the labels that the row rests on) and
        whether its interval is ``guaranteed`` or approximate.

    See Also
    --------
    Design : The ways of drawing a sample.
    compare_classifiers : The difference between two models, on the same labels.
    skmhg.planning.choose_items : Which items to label.

    Notes
    -----
    Nothing is random, so the same data give the same report. An estimate is NaN if most of what
    it is about has no label; its bounds still hold. A metric that is certain to be 0/0, such as
    the precision of a class never predicted, has estimate 0 and bounds 0 and 1. The standard
    error is the textbook one, which is 0 when no error was seen: trust the bounds.

    References
    ----------
    Stehman (2014), Estimating area and map accuracy for stratified random sampling when the strata
    are different from the map classes. International Journal of Remote Sensing 35, 4923-4939.

    Examples
    --------
    >>> from skmhg import audit_classifier
    >>> y_pred = ["ham"] * 900 + ["spam"] * 100
    >>> y_true = ["ham"] * 49 + ["spam"] * 1 + [None] * 850
    >>> y_true += ["ham"] * 5 + ["spam"] * 45 + [None] * 50
    >>> audit_classifier(y_true, y_pred, stratified=True).round(2).head(3)
          metric label  estimate  lower  upper  std_error  n_labelled  guaranteed
    0   accuracy   all      0.97   0.90   0.99       0.02         100       False
    1  precision   ham      0.98   0.90   1.00       0.02          50        True
    2  precision  spam      0.90   0.82   0.95       0.03          50        True
    """
    stated = read_design(design, keywords, aimed=threshold is not None)
    claim = read_claim(confidence_level, simultaneous, alternative, threshold, stated, reference)
    names, scores = _with_scores(metrics, DEFAULT_METRICS, {"y_score": y_score})
    audit = read_predictions(y_true, {"y_pred": y_pred}, labels, by, stated, scores)
    return report_audit(audit, names, claim, read_reference(reference, audit.sample))


def compare_classifiers(
    y_true: ColumnLike,
    y_pred_a: ColumnLike,
    y_pred_b: ColumnLike,
    *,
    y_score_a: ColumnLike | None = None,
    y_score_b: ColumnLike | None = None,
    design: Design | FrameLike | None = None,
    confidence_level: float = 0.95,
    labels: Iterable[Hashable] | None = None,
    metrics: str | Iterable[str] | None = None,
    alternative: Alternative = "two-sided",
    simultaneous: bool = False,
    by: ColumnLike | None = None,
    reference: Hashable | None = None,
    threshold: float | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """Estimate by how much model b's metrics exceed model a's, from one set of true labels.

    Both models are judged on the same items, so the interval for a difference is far narrower
    than two audits would suggest.

    Parameters
    ----------
    y_true : array-like of shape (n_items,)
        The true class, missing (None, NaN or blank) where the item was not labelled. A Series is
        matched to the predictions by index, and may leave the unlabelled items out.
    y_pred_a, y_pred_b : array-like of shape (n_items,)
        Each model's predicted class of every item.
    y_score_a, y_score_b : array-like of shape (n_items,), optional
        For ``"roc_auc"``: each model's score for the second of two classes, on any scale.
    design : Design or DataFrame, optional
        How the labelled items were drawn, or the frame from `choose_items`. Rows that are all
        labelled are by default a test set; otherwise a design is needed.
    confidence_level : float, default=0.95
        The probability that an interval covers its metric.
    metrics : str or list of str, optional
        Per class: ``"precision"``, ``"recall"``, ``"f1"``, ``"specificity"``, ``"prevalence"``.
        Overall, labelled "all": ``"accuracy"``, ``"balanced_accuracy"``, ``"precision_macro"``,
        ``"recall_macro"``, ``"f1_macro"``, ``"f1_weighted"``, ``"kappa"``, ``"mcc"``, and with
        scores ``"roc_auc"``. By default accuracy, precision, recall, F1 and any ROC AUC.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    simultaneous : bool, default=False
        Whether that level holds for all rows of the report at once (by Bonferroni).
    labels : list, optional
        All classes, in order. By default those that are predicted, sorted; any other true label is
        refused. A macro average counts every declared class.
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
        A row per metric and class, with any ``slice``, ``metric``, ``label``, ``estimate``,
        ``lower``, ``upper``, ``std_error``, ``n_labelled`` (the labels that the row rests on) and
        whether its interval is ``guaranteed`` or approximate.

    See Also
    --------
    audit_classifier : One model's own metrics, and notes on the report.

    Examples
    --------
    >>> from skmhg import compare_classifiers
    >>> y_true = [1] * 100 + [0] * 100
    >>> a = [1] * 80 + [0] * 120
    >>> b = [1] * 95 + [0] * 103 + [1] * 2
    >>> compare_classifiers(y_true, a, b, metrics="accuracy").round(3)
         metric label  estimate  lower  upper  std_error  n_labelled  guaranteed
    0  accuracy   all     0.065  0.026  0.111       0.02         200       False
    """
    # Prevalence is the same for both models.
    default = [name for name in DEFAULT_METRICS if name != "prevalence"]
    names, scores = _with_scores(metrics, default, {"y_score_a": y_score_a, "y_score_b": y_score_b})
    stated = read_design(design, keywords, aimed=threshold is not None)
    claim = read_claim(confidence_level, simultaneous, alternative, threshold, stated, reference)
    predictions = {"y_pred_a": y_pred_a, "y_pred_b": y_pred_b}
    audit = read_predictions(y_true, predictions, labels, by, stated, scores)
    report = report_audit(audit, names, claim, read_reference(reference, audit.sample))
    report.attrs["difference"] = True  # So that a display marks zero.
    return report


def audit_table(
    table: TableLike,
    group_sizes: ByGroup | None = None,
    *,
    group_weights: ByGroup | None = None,
    unknown: Hashable | None = None,
    confidence_level: float = 0.95,
    metrics: str | Iterable[str] | None = None,
    alternative: Alternative = "two-sided",
    simultaneous: bool = False,
) -> pd.DataFrame:
    """Report as `audit_classifier` does, from a sampled table and the sizes of its groups.

    In a map-accuracy study, precision is the user's accuracy, recall the producer's accuracy,
    and prevalence the share of the area.

    Parameters
    ----------
    table : array-like or DataFrame
        The sample's counts, with a row per *predicted* class and a column per *true* class:
        the transpose of scikit-learn's confusion matrix. Classes are matched by label, and a
        table without labels must be square.
    group_sizes : array-like, dict or Series, optional
        The number of items predicted as each class.
    group_weights : array-like, dict or Series, optional
        Areas or shares in place of those sizes. There is then no finite-population correction.
    unknown : label, optional
        The column of the items that were drawn but could not be inspected. They widen the bounds
        by their worst and best cases.
    confidence_level : float, default=0.95
        The probability that an interval covers its metric.
    metrics : str or list of str, optional
        Per class: ``"precision"``, ``"recall"``, ``"f1"``, ``"specificity"``, ``"prevalence"``.
        Overall, labelled "all": ``"accuracy"``, ``"balanced_accuracy"``, ``"precision_macro"``,
        ``"recall_macro"``, ``"f1_macro"``, ``"f1_weighted"``, ``"kappa"``, ``"mcc"``. By default
        accuracy, precision, recall, F1 and prevalence.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    simultaneous : bool, default=False
        Whether that level holds for all rows of the report at once (by Bonferroni).

    Returns
    -------
    DataFrame
        A row per metric and class, with ``metric``, ``label``, ``estimate``,
        ``lower``, ``upper``, ``std_error``, ``n_labelled`` (the labels that the row rests on) and
        whether its interval is ``guaranteed`` or approximate.

    Examples
    --------
    >>> from skmhg import audit_table
    >>> audit_table([[49, 1], [5, 45]], [900, 100], metrics="accuracy").round(2)
         metric label  estimate  lower  upper  std_error  n_labelled  guaranteed
    0  accuracy   all      0.97    0.9   0.99       0.02         100       False
    """
    claim, names = check_claim(confidence_level, simultaneous, alternative), read_metrics(metrics)
    tables = read_confusion(table, group_sizes, group_weights, unknown)
    return report_audit(Audit.from_table(tables), names, claim)


def audit_each_wave(
    y_true: ColumnLike,
    y_pred: ColumnLike,
    *,
    metrics: str | Iterable[str],
    design: Design | FrameLike | None = None,
    confidence_level: float = 0.95,
    labels: Iterable[Hashable] | None = None,
    alternative: Alternative = "two-sided",
    by: ColumnLike | None = None,
    threshold: float | None = None,
    **keywords: Any,
) -> pd.DataFrame:
    """Stack what `audit_classifier` reports after each wave, with a column ``wave``."""
    stated = read_design(design, keywords, aimed=True)
    claim = read_claim(confidence_level, False, alternative, threshold, stated, None)
    names = read_metrics(metrics)
    audit = read_predictions(y_true, {"y_pred": y_pred}, labels, by, stated)
    reports = [
        report_audit(replace(audit, sample=audit.sample.up_to(wave)), names, claim).assign(
            wave=wave
        )
        for wave in range(1, (audit.sample.n_waves or 1) + 1)
    ]
    return pd.concat(reports, ignore_index=True)


def read_metrics(metrics: Any) -> list[str]:
    if metrics is None:
        return list(DEFAULT_METRICS)
    names = list(metrics) if np.iterable(metrics) and not isinstance(metrics, str) else [metrics]
    if not names:
        raise ValueError("metrics is empty.")
    return list(dict.fromkeys(check_choice(name, "Each of metrics", REPORTED) for name in names))


def _with_scores(
    metrics: Any, default: Iterable[str], scores: dict[str, Any]
) -> tuple[list[str], dict[str, Any]]:
    """Return the metrics' names, and the scores if one of them needs those."""
    if metrics is None:
        given = any(score is not None for score in scores.values())
        metrics = [*default, *["roc_auc"] * given]
    names = read_metrics(metrics)
    return names, scores if "roc_auc" in names else {}


def report_audit(
    audit: Audit, names: list[str], claim: Claim, reference: int | None = None
) -> pd.DataFrame:
    check_metrics(audit, names)
    check_threshold(claim.threshold, 1 - audit.n_models, 1)
    labels = [audit.classes if REPORTED[name].scope == "class" else ("all",) for name in names]
    lengths, n_slices = list(map(len, labels)), audit.sample.n_slices - (reference is not None)
    claim = for_each_row(claim, n_slices * sum(lengths))
    results = estimate_metrics(audit, [REPORTED[name] for name in names], claim, reference)
    if claim.threshold is not None:
        # Bounds that are put together from several others' come with no p-value.
        results = [
            each if each.p_values is not None else replace(each, p_values=np.nan * each.bounds)
            for each in results
        ]
    # Each metric's rows run by slice; the report keeps each slice's rows together.
    in_slice = np.hstack([np.arange(n_slices).repeat(length) for length in lengths])
    result = Estimates.join(results)[np.argsort(in_slice, kind="stable")]
    columns = {
        "metric": np.repeat(names, lengths),
        "label": pd.Series([label for each in labels for label in each], dtype=object),
    }
    return report_slices(audit.sample, columns, result, reference)
