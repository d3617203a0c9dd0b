"""Read a binary model's scores as one classifier for each threshold."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._data.audit import Audit
from .._data.labels import (
    Labels,
    check_labels,
    class_positions,
    declared_labels,
    listing,
    recode,
    show,
)
from .._data.sample import UNKNOWN, Items
from .._numerics.arrays import Array
from .design import Design
from .frames import to_pandas
from .items import ItemColumns
from .predictions import with_predictions
from .sample import read_sample
from .scores import read_scores


def read_thresholded(
    y_true: Any,
    y_score: Any,
    cuts: list[float],
    pos_label: Any,
    labels: Any,
    by: Any,
    design: Design,
) -> Iterator[Audit]:
    """Yield an audit of the classes 0 and 1 for each of the rising `cuts`."""
    y_score = to_pandas(y_score)
    if np.ndim(y_score) != 1:
        raise ValueError("y_score must hold one score per item, such as predict_proba(X)[:, 1].")
    items = ItemColumns(y_score, "y_score")
    n_reached = np.searchsorted(cuts, read_scores(items, y_score), side="right")
    codes, found = items.encode(y_true, "y_true")
    true = recode(codes, _is_positive(found, pos_label, labels))
    rows = read_sample(design, items, true >= 0, by)
    sample = with_predictions(rows, true, n_reached[None]).merged()
    for cut in range(len(cuts)):
        drawn, frame = (_flagged(each, cut) for each in (sample.drawn, sample.frame))
        yield Audit(replace(sample, drawn=drawn, frame=frame), (0, 1), declared=True)


def _flagged(items: Items, cut: int) -> Items:
    reached = items.predicted
    return replace(items, predicted=np.where(reached == UNKNOWN, UNKNOWN, reached > cut))


def _is_positive(found: Labels, pos_label: Any, declared: Any) -> Array:
    """Check the true labels against the two classes, and return 1 for the positive one."""
    check_labels(found, "y_true")
    classes = (0, 1) if {0, 1} >= {pos_label, *found} else found or (pos_label,)
    if declared is not None:
        classes = declared_labels(declared, "labels")
    if len(classes) > 2 or (class_positions([pos_label, *found], classes) < 0).any():
        raise ValueError(
            f"y_true holds {listing(found)}, but must hold pos_label, which is {show(pos_label)}, "
            "and one other class. Mark unlabelled items with None and, if no labelled item is "
            "positive, declare both classes with labels=[...]."
        )
    return 1 * (class_positions(found, [pos_label]) == 0)
