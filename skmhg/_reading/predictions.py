"""Read a classifier's predictions and the true labels of some items."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._data.audit import Audit
from .._data.errors import refuse
from .._data.labels import (
    Labels,
    check_labels,
    class_positions,
    declared_labels,
    in_order,
    listing,
    recode,
    refuse_identifiers,
    show,
    with_spare_label,
)
from .._data.limits import check_table_size
from .._data.sample import UNKNOWN, Sample
from .._numerics.arrays import Array, distinct
from .design import Design
from .items import Column, ItemColumns, is_same_column
from .sample import Rows, check_extent, read_sample


def read_predictions(
    y_true: Any,
    predictions: dict[str, Any],
    labels: Any,
    by: Any,
    design: Design,
    scores: dict[str, Any] | None = None,
) -> Audit:
    """Count the items by the design, their slice and each model's `predictions`, given by name."""
    name = next(iter(predictions))
    items = ItemColumns(predictions[name], name)
    models = [read_model(items, values, name) for name, values in predictions.items()]
    true_codes, true_labels = items.encode(y_true, "y_true")
    side = _side_of_strata(design, y_true, predictions)
    as_strata = None
    if side == "y_true":
        as_strata = items.sorted_codes(y_true, "y_true", "It is the stratum, so all rows need it.")
    elif side == "y_pred":
        as_strata = items.sorted_codes(predictions[name], name, "")
    elif design.stratified and design.strata is None:
        # A sample drawn by either model's classes, or by their disagreement, is random in pairs.
        example, stratum = distinct(*(codes for codes, _ in models))
        as_strata = stratum, tuple(range(len(example)))
    rows = read_sample(design, items, true_codes >= 0, by, as_strata, labels if side else None)

    named = [label for _, found in models for label in found] + list(rows.strata if side else ())
    classes = read_classes(tuple(dict.fromkeys(named)), true_labels, labels)
    check_extent(rows.sample, len(classes))
    predicted = np.array([_positions(found, classes)[codes] for codes, found in models])
    true = recode(true_codes, _positions(true_labels, classes))
    sample, scored = with_predictions(rows, true, predicted), None
    if scores:
        ranks = [
            _read_score(items, *score, own, classes, true >= 0)
            for score, own in zip(scores.items(), predicted, strict=True)
        ]
        scored = with_predictions(rows, true, np.array(ranks)).merged()
    class_of = _positions(rows.strata, classes) if side and not sample.listed else None
    if class_of is not None and side == "y_pred":
        frame = replace(sample.frame, predicted=class_of[sample.frame.stratum][None])
        sample, class_of = replace(sample, frame=frame), None
    declared = labels is not None and len(labels) == len(classes)
    return Audit(sample.merged(), classes, declared, class_of, scored)


def with_predictions(rows: Rows, true: Array, predicted: Array) -> Sample:
    """Add each row's `true` class and its predictions; an item without a row may have any."""
    sample = rows.sample
    drawn = replace(sample.drawn, true=true[rows.drawn], predicted=predicted[:, rows.drawn])
    if not sample.listed:
        predicted = np.full((len(predicted), len(sample.frame)), UNKNOWN)
    return replace(sample, drawn=drawn, frame=replace(sample.frame, predicted=predicted))


def read_model(items: ItemColumns, values: Any, name: str) -> Column:
    codes, labels = items.encode(values, name)
    refuse(
        codes < 0,
        lambda i: (
            f"{name} is missing for {items.item(i)}. Every item needs a prediction. The true "
            "labels come first, and may have blanks; drop rows that are wholly blank."
        ),
    )
    refuse_identifiers(len(labels), len(codes), name)
    return codes, labels


def _read_score(
    items: ItemColumns, name: str, values: Any, predicted: Array, classes: Labels, labelled: Array
) -> Array:
    """Return how each score ranks among those of the `labelled` items: odd if it ties with one."""
    if values is None:
        raise ValueError(f"roc_auc needs {name}, with each item's score for the positive class.")
    if len(classes) > 2:
        raise ValueError(
            f"roc_auc needs two classes, but there are {listing(classes)}. For one against the "
            "rest, recode the labels as 1 for it and 0 for the others, and pass its score."
        )
    if np.ndim(values) == 2 and np.shape(values)[1] == 2:
        raise ValueError(f"{name} must be the second class's column alone: predict_proba(X)[:, 1].")
    score = items.numbers(values, name)
    refuse(np.isnan(score), lambda i: f"{name} is missing for {items.item(i)}. All need a score.")
    first, second = score[predicted == 0], score[predicted == 1]
    if len(first) and len(second) and second.max() < first.min():
        raise ValueError(
            f"{name} must rise with the class {show(classes[1])}, but it is lower where that is "
            f"predicted. If it is the score of {show(classes[0])}, pass "
            f"labels=[{show(classes[1])}, {show(classes[0])}]."
        )
    steps = np.append(np.unique(score[labelled]), np.nan)
    at = np.searchsorted(steps, score)
    return 2 * at + (steps[at] == score)


def read_classes(predicted: Labels, true: Labels, declared: Any = None) -> Labels:
    """Return all the classes. This is the one check of true labels: each must be among them.

    They are those `declared` or else those `predicted`; 0/1 and booleans always have both.
    """
    if declared is not None:
        classes = declared_labels(declared, "labels")
    else:
        for label in predicted:
            if isinstance(label, float):
                raise ValueError(f"y_pred holds {label}: pass predicted classes, not scores.")
        known = {*predicted, 0, 1} if {0, 1} >= set(predicted) else set(predicted)
        unpredicted = [label for label in true if label not in known]
        check_labels(
            [*predicted, *unpredicted], "y_true with y_pred", " If they are two, rename one."
        )
        if unpredicted:
            raise ValueError(
                f"y_true holds {listing(unpredicted)}, but the predicted classes are "
                f"{listing(in_order(predicted))}. If that marks an item without a label, replace "
                "it with None; if it is a class that is never predicted, declare all with "
                "labels=[...]; and else name them alike."
            )
        classes = in_order(predicted)
        if len(classes) < len(known):
            classes = (False, True) if isinstance(classes[0], bool) else (0, 1)
    check_table_size(len(classes), len(classes))
    return with_spare_label(classes)


def _side_of_strata(design: Design, y_true: Any, predictions: dict[str, Any]) -> str | None:
    """Return "y_pred" or "y_true" if the design makes those classes the strata."""
    strata, (y_pred, *rivals) = design.strata, predictions.values()
    sized = design.stratum_sizes is not None or design.stratum_weights is not None
    if isinstance(strata, str) and strata not in ("y_pred", "y_true"):
        raise ValueError(
            f"strata must be a column itself, or 'y_pred' or 'y_true', not {strata!r}."
        )
    side = strata if isinstance(strata, str) else None
    # Strata that merely agree with the classes in the sample need not do so elsewhere.
    if (strata is None and sized) or (sized and not rivals and is_same_column(strata, y_pred)):
        side = "y_pred"
    elif sized and is_same_column(strata, y_true):
        side = "y_true"
    if side == "y_pred" and rivals:
        raise ValueError("With two models, pass strata, with each item's stratum.")
    return side


def _positions(found: Labels, classes: Labels) -> Array:
    at = class_positions(found, classes)
    refuse(
        at < 0,
        lambda i: f"The class {show(found[i])} is not among labels, which must list every class.",
    )
    return at
