"""Read a model's scores as each item's risk: the probability that its prediction is wrong.

The shape of the scores says what they are of. A matrix has a column for each class, by name or in
sorted order; if it has further columns and no names, each row's largest is the predicted class's.
One number per item is for `pos_label` if there are two classes, and else for the predicted class.
Scores that plainly mean something else are refused.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import gammaln

from .._data.errors import refuse
from .._data.labels import Labels, class_positions, in_order, listing, positions, recode, show
from .._numerics.arrays import Array, thin
from .frames import to_pandas
from .items import ItemColumns
from .predictions import read_classes, read_model

# A probability may pass 0 or 1 by this much, from rounding in single precision.
_ROUNDING = 1e-6
# Without scores, or with ones that only order the items, a model is taken to be wrong about this
# share of the items or, with two classes, of the smaller class. A guess, which affects width alone.
_NOMINAL_ERROR_RATE = 0.08
# Scores are refused for a pattern only if shuffled ones would show it less often than this.
_NO_COINCIDENCE = 1e-6
# The first so many items nearly always show that there is no such pattern.
_FIRST_LOOK = 4096


@dataclass(frozen=True)
class ScoredItems:
    """Every item's prediction, and the risk that its score claims for it.

    Attributes
    ----------
    columns : ItemColumns
        Lines up further columns with these items.
    classes : tuple
        The predicted classes in order or, where one class is set against the rest, that alone.
    predicted : ndarray
        Positions in `classes`; any other class stands one past the last.
    rival : ndarray or None
        The same for a second model, if there is one.
    risk : ndarray
        The probability that the true class has another position.
    probabilities : bool
        Whether the scores were probabilities, and not margins, ranks or absent.
    all_classes : tuple
        Every class that a model predicts.
    """

    columns: ItemColumns
    classes: Labels
    predicted: Array
    rival: Array | None
    risk: Array
    probabilities: bool
    all_classes: Labels

    def __len__(self) -> int:
        return len(self.risk)

    def errors(self, y_true: Any, labels: Any) -> Array:
        """Return 1 for a wrong prediction and 0 for a right one, or NaN without a true label."""
        codes, found = self.columns.encode(y_true, "y_true")
        allowed = read_classes(self.all_classes, found, labels)
        refuse(
            class_positions(found, allowed) < 0,
            lambda i: f"y_true holds {show(found[i])}, which is not among labels.",
        )
        return np.where(codes < 0, np.nan, _among(codes, found, self.classes) != self.predicted)


def read_scored_items(
    y_pred: Any, y_score: Any, y_pred_b: Any, pos_label: Any, one_class: bool
) -> ScoredItems:
    """Validate predictions and scores. With `one_class`, `pos_label` is set against the rest."""
    items = ItemColumns(y_pred, "y_pred")
    predicted, classes = _read_predictions(items, y_pred, "y_pred")
    positive = _positive_class(pos_label, classes, one_class)
    if y_score is None:
        sizes = np.bincount(predicted)
        share = _share_of_errors(positive, sizes) if one_class else 1
        risk, probabilities = (share * _risk_by_class(sizes))[predicted], False
    else:
        risk, probabilities = _read_risk(items, y_score, classes, predicted, positive, one_class)

    second = None if y_pred_b is None else _read_rival(items, y_pred_b, classes)
    all_classes = classes if second is None else tuple(dict.fromkeys(classes + second[1]))
    if one_class:
        classes = (classes[positive] if positive < len(classes) else pos_label,)
        predicted = (predicted != positive).astype(np.uint8)
    rival = None if second is None else _among(*second, classes)
    risk = np.clip(risk, 0, 1, dtype=float)
    return ScoredItems(items, classes, predicted, rival, risk, probabilities, all_classes)


def _read_risk(
    items: ItemColumns,
    y_score: Any,
    classes: Labels,
    predicted: Array,
    positive: int,
    one_class: bool,
) -> tuple[Array, bool]:
    """Return each item's risk, and whether the scores were probabilities."""
    y_score = to_pandas(y_score)
    scores, is_positive = read_scores(items, y_score), predicted == positive
    probabilities = bool(scores.min() >= -_ROUNDING and scores.max() <= 1 + _ROUNDING)
    if scores.ndim == 1 and len(classes) <= 2:
        _check_direction(scores, is_positive, probabilities, classes, positive)
        if probabilities:
            return abs(is_positive - scores), True
        return _binary_risk_by_rank(scores, is_positive), False

    if scores.ndim == 2:
        if not probabilities:
            raise ValueError(
                "A matrix y_score must hold probabilities, from 0 to 1. Turn logits or margins "
                "into them with scipy.special.softmax(y_score, axis=1)."
            )
        columns = _class_columns(scores, getattr(y_score, "columns", ()), classes, predicted)
        if columns is None:
            scores = scores.max(axis=1)
        elif one_class and positive < len(classes):
            return abs(is_positive - scores[:, columns[positive]]), True
        else:
            scores = scores[np.arange(len(scores)), columns[predicted]]
    risk = 1 - scores if probabilities else _risk_by_rank(scores, len(scores))
    if one_class:
        risk *= _share_of_errors(positive, np.bincount(predicted))[predicted]
    return risk, probabilities


def read_scores(items: ItemColumns, y_score: Any) -> Array:
    """Return a number or a row of numbers for each item, in the items' order."""
    index = y_score.index if isinstance(y_score, pd.Series | pd.DataFrame) else None
    try:
        if index is not None:
            scores = y_score.to_numpy(dtype=float, na_value=np.nan)
        else:
            # A large matrix in single precision is not copied.
            single = getattr(y_score, "dtype", None) == np.float32 and y_score.ndim == 2
            scores = np.ma.asarray(y_score, dtype=np.float32 if single else float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y_score must hold numbers: {error}.") from error
    if scores.ndim not in (1, 2) or 0 in scores.shape[1:]:
        raise ValueError(
            "y_score must hold a number or a row of probabilities for each item, but has shape "
            f"{scores.shape}."
        )
    if len(scores) != len(items):
        raise ValueError(
            f"y_score has {len(scores):,} items and {items.name} {len(items):,}. Every item needs "
            "a score."
        )
    rows = items.rows(index, len(scores), "y_score")
    if rows is not None:
        scores = scores[np.argsort(rows)]
    refuse(
        np.isnan(scores),
        lambda i, *_: f"y_score is missing for {items.item(i)}. Fill in a guess, such as 0.5.",
    )
    return scores[:, 0] if scores.shape[1:] == (1,) else scores


def position_of(label: Any, classes: Labels) -> int:
    """Find a class by value or else by text; one that is absent stands past the last."""
    (at,) = class_positions([label], classes)
    return len(classes) if at < 0 else int(at)


def _read_predictions(items: ItemColumns, values: Any, name: str) -> tuple[Array, Labels]:
    """Return small codes, and the classes that occur in scikit-learn's order."""
    codes, found = read_model(items, values, name)
    classes = in_order(x for x, size in zip(found, np.bincount(codes), strict=False) if size)
    for label in classes:
        if isinstance(label, float):
            raise ValueError(
                f"{name} holds {label}. It takes predicted classes, and y_score scores. "
                "For the proxy of a mean, pass metric='mean'."
            )
    return positions(found, classes).astype(np.min_scalar_type(len(classes)))[codes], classes


def _read_rival(items: ItemColumns, y_pred_b: Any, classes: Labels) -> tuple[Array, Labels]:
    codes, found = _read_predictions(items, y_pred_b, "y_pred_b")
    if len(classes) > 1 and (class_positions(found, classes) < 0).all():
        raise ValueError(
            f"The classes of y_pred ({listing(classes)}) and of y_pred_b ({listing(found)}) have "
            "no label in common. Name them alike."
        )
    return codes, found


def _among(codes: Array, found: Labels, classes: Labels) -> Array:
    at = class_positions(found, classes)
    return recode(codes, np.where(at < 0, len(classes), at))


def _share_of_errors(positive: int, sizes: Array) -> Array:
    """Return the share of each class's errors that involve the positive class, going by size."""
    if len(sizes) == 1:
        return np.ones(1)
    shares = sizes[positive] / (sizes.sum() - sizes)
    shares[positive] = 1
    return shares


def _positive_class(pos_label: Any, classes: Labels, needed: bool) -> int:
    at = position_of(pos_label, classes)
    if at < len(classes) or len(classes) == 1:
        return at
    if needed or pos_label != 1:
        raise ValueError(
            f"pos_label is {show(pos_label)}, but the predicted classes are {listing(classes)}. "
            "Name one of them with pos_label=..."
        )
    return len(classes) - 1  # As in scikit-learn, a lone score is that of the later class.


def _class_columns(scores: Array, names: Any, classes: Labels, predicted: Array) -> Array | None:
    """Return each predicted class's column, by name or by order; None if more are unnamed."""
    n_columns = scores.shape[1]
    if n_columns < len(classes):
        raise ValueError(
            f"y_score has {n_columns} columns for the {len(classes):,} classes {listing(classes)}. "
            "Pass all of predict_proba's columns, or only the predicted class's probability."
        )
    by_name = positions(classes, names)
    if (by_name >= 0).all() and list(names) != list(range(n_columns)):
        return by_name
    if n_columns > len(classes):
        return None
    if _fits_another_order(thin(scores), thin(predicted)):
        raise ValueError(
            f"y_score's columns are taken for the classes {listing(classes)}, in that order, "
            "but then they contradict the predictions. Reorder them, or pass a DataFrame "
            "whose columns are named by class."
        )
    return np.arange(n_columns)


def _fits_another_order(scores: Array, predicted: Array) -> bool:
    """Say whether the predictions follow from the scores only if the columns are reordered."""
    if scores.shape[1] == 2:
        return _runs_backwards(scores[:, 1], predicted == 1)
    is_largest = scores == scores.max(axis=1, keepdims=True)
    if is_largest[np.arange(len(scores)), predicted].all():
        return False
    fits = pd.DataFrame(is_largest).groupby(predicted).all().to_numpy()
    one_each = fits.any(axis=1).all() and fits.any(axis=0).sum() >= len(fits)
    return bool(one_each and _beyond_chance(predicted))


def _check_direction(
    scores: Array, positive: Array, probabilities: bool, classes: Labels, at: int
) -> None:
    """Refuse the score of the other class, or of the predicted one, in place of `pos_label`'s."""
    if len(classes) < 2:
        return
    meaning = f"With two classes, y_score is the score of {show(classes[at])}"
    if _runs_backwards(scores, positive):
        raise ValueError(
            f"{meaning}, but it is lowest where that class is predicted. If it is the score of "
            f"{show(classes[1 - at])}, pass pos_label={show(classes[1 - at])}, or turn it round: "
            f"{'1 - y_score' if probabilities else '-y_score'}."
        )
    one_sided = probabilities and scores.min() >= 0.5
    if one_sided and scores[~positive].max() > scores[positive].min() and _beyond_chance(positive):
        raise ValueError(
            f"{meaning}, but it is never below 0.5, and no threshold on it gives the predictions. "
            "If it is the probability of the predicted class, pass "
            f"np.where(y_pred == {show(classes[at])}, y_score, 1 - y_score)."
        )


def _runs_backwards(scores: Array, positive: Array) -> bool:
    """Say whether the items predicted positive are just those with the lowest scores."""
    for some in (slice(_FIRST_LOOK), slice(None)):
        highest = scores[some].max(where=positive[some], initial=-np.inf)
        lowest = scores[some].min(where=~positive[some], initial=np.inf)
        if highest > lowest:
            return False
    # Rounded scores may tie at the threshold, so the untied ones are the evidence.
    return _beyond_chance(positive[(scores < lowest) | (scores > highest)])


def _beyond_chance(predicted: Array) -> bool:
    """Say whether shuffled scores would hardly ever sort the items into the predicted classes."""
    sizes = np.bincount(predicted)
    # One in a multinomial coefficient, for each order of the classes.
    log_chance = gammaln(sizes + 1).sum() - gammaln(sizes.sum() + 1) + gammaln(len(sizes) + 1)
    return bool(log_chance < np.log(_NO_COINCIDENCE))


def _risk_by_class(sizes: Array) -> Array:
    """Return a risk for each predicted class; two classes are taken to have as many errors."""
    return _NOMINAL_ERROR_RATE * (sizes.min() / sizes if len(sizes) == 2 else np.ones(len(sizes)))


def _binary_risk_by_rank(scores: Array, positive: Array) -> Array:
    risk = np.empty(len(scores))
    smaller = min(positive.sum(), (~positive).sum()) or len(scores)
    for side, sign in ((positive, 1), (~positive, -1)):
        if side.any():
            risk[side] = _risk_by_rank(sign * scores[side], smaller)
    return risk


def _risk_by_rank(certainty: Array, n_contested: int) -> Array:
    """Return a risk that falls from 1/2, and adds up to the nominal errors of `n_contested`."""
    marks = thin(np.sort(certainty))
    ranks = np.linspace(0, len(certainty), len(marks) + 1)
    risks = 0.5 / (1 + ranks / (2 * _NOMINAL_ERROR_RATE * n_contested)) ** 2
    return risks[np.searchsorted(marks, certainty)]
