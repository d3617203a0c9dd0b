"""What a design is aimed at: how far an error in each group of items moves the metric."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._data.class_metrics import FN, FP, METRICS, REPORTED, TN, TP, Metric
from .._data.labels import text
from .._numerics.arrays import Array
from .._reading.items import ItemColumns
from .._reading.scores import ScoredItems, read_scored_items
from .._reading.validation import check_choice
from .calibration import likely_slope
from .proxies import Proxy, read_proxy

# Where two models agree, an error moves both ratios, by amounts that differ by about this part.
# A guess, which affects width alone.
_UNCANCELLED = 0.15


def expected_confusion(sizes: Array, errors: Array) -> Array:
    """Return each class's TP, FP, FN and TN, from the errors among those predicted as each."""
    missed = sizes * _from_others(errors / np.maximum(sizes.sum() - sizes, 1))
    return np.array([sizes - errors, errors, missed, sizes.sum() - sizes - missed])


def error_effects(metric: Metric, confusion: Array) -> tuple[Array, Array]:
    """Return how far one more false positive, and one more false negative, moves each class.

    These are the ratio's derivatives, as in the delta method.
    """
    numerator, denominator = np.array([metric.numerator, metric.denominator], dtype=float)
    whole = np.maximum(denominator @ confusion, 1)
    ratio = numerator @ confusion / whole
    influence = (numerator[:, None] - ratio * denominator[:, None]) / whole
    return abs(influence[TP] - influence[FP]), abs(influence[FN] - influence[TN])


def _from_others(values: Array) -> Array:
    return values.sum() - values


@dataclass(frozen=True)
class Aim:
    """A metric, or its difference between two models, and the items that it is about.

    The items fall into *groups*, within each of which every error weighs the same.
    """

    items: ScoredItems
    name: str

    @property
    def metric(self) -> Metric:
        """The ratio to design for.

        Kappa, MCC and weighted F1 move about as macro-F1 does if there are two classes, and as
        accuracy does if there are many.
        """
        return METRICS.get(
            self.name, METRICS["f1_macro" if len(self.items.classes) == 2 else "accuracy"]
        )

    @property
    def columns(self) -> ItemColumns:
        return self.items.columns

    @property
    def is_one_ratio(self) -> bool:
        """Whether the aim is one ratio; a difference is, if no prediction moves the denominator."""
        if self.name not in METRICS or self.metric.scope == "macro":
            return False
        below = self.metric.denominator
        shared = below[TP] == below[FN] and below[FP] == below[TN]
        return self.items.rival is None or shared

    @cached_property
    def predictions(self) -> Array:
        """The models' predictions (models, items); for accuracy, only where they differ."""
        models = np.array([x for x in (self.items.predicted, self.items.rival) if x is not None])
        return (models != models[0]).view(np.uint8) if self.name == "accuracy" else models

    @cached_property
    def group(self) -> Array:
        """Each item's predicted class, counted on from the last where the models disagree."""
        if self.items.rival is None:
            return self.items.predicted
        group = self.items.predicted.astype(np.min_scalar_type(self.n_groups))
        group[self.items.rival != self.items.predicted] += self.n_groups // 2
        return group

    @property
    def n_groups(self) -> int:
        return (len(self.items.classes) + 1) * (1 if self.items.rival is None else 2)

    @cached_property
    def risk(self) -> Array:
        """Each item's risk. Another model's dissent puts it halfway to a coin toss."""
        risk = self.items.risk
        if self.items.rival is None:
            return risk
        return np.where(self.items.rival == self.items.predicted, risk, (risk + 0.5) / 2)

    @cached_property
    def slope(self) -> float:
        """The factor by which to shrink the risks' log-odds, until labels tell more."""
        return likely_slope(self.items.risk)

    def describe(self, group: int, by_class: bool) -> list[str]:
        """Return the words that name a group."""
        classes, words = self.items.classes, []
        disputed, position = divmod(group, len(classes) + 1)
        if by_class and position < len(classes):
            words.append(f"predicted {text(classes[position])}")
        elif by_class:
            words.append(f"not predicted {text(classes[0])}")
        if self.items.rival is not None:
            words.append("models disagree" if disputed else "models agree")
        return words

    def weights(self, sizes: Array, errors: Array) -> Array:
        """Return each group's weight, given the groups' sizes and expected errors."""
        n_codes = len(self.items.classes) + 1
        sizes, errors = (each.reshape(-1, n_codes).sum(axis=0) for each in (sizes, errors))
        if self.metric.scope == "item":
            own, uncancelled = np.ones(n_codes), 0.0
        else:
            own, uncancelled = self._class_weights(sizes, errors), _UNCANCELLED
        if self.items.rival is None:
            return own
        # In a dispute, the first model's error is the second one's success.
        return np.append(uncancelled * own, own + _mean_of_others(own, sizes))

    def _class_weights(self, sizes: Array, errors: Array) -> Array:
        as_predicted, as_true = error_effects(self.metric, expected_confusion(sizes, errors))
        # The last code stands for the rest, which is no class of the metric's.
        as_predicted[-1] = as_true[-1] = 0
        mean, mean_square = (_mean_of_others(as_true**power, sizes) for power in (1, 2))
        return np.sqrt(as_predicted**2 + 2 * as_predicted * mean + mean_square)


def _mean_of_others(values: Array, sizes: Array) -> Array:
    """Average over the other classes, on which errors fall in proportion to their sizes."""
    # One item more gives a class that is never predicted a share.
    return _from_others((sizes + 1) * values) / _from_others(sizes + 1)


def read_aim(y_pred: Any, y_score: Any, metric: Any, pos_label: Any, y_pred_b: Any) -> Aim | Proxy:
    """Validate the arguments that say what a design is for."""
    if check_choice(metric, "metric", [*REPORTED, "mean"]) == "mean":
        if y_pred_b is not None:
            raise ValueError(
                "A mean takes no y_pred_b. For a difference between two models, pass the "
                "difference of their proxies as y_pred."
            )
        return read_proxy(y_pred, y_score)
    if metric == "roc_auc":
        raise ValueError(
            "roc_auc cannot be planned for: labels chosen for their risk say less about it than "
            "random ones. Draw those with draw_sample, and audit them with stratified=False."
        )
    one_class = REPORTED[metric].scope == "class"
    return Aim(read_scored_items(y_pred, y_score, y_pred_b, pos_label, one_class), metric)
