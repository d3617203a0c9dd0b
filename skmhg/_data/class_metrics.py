"""A classifier's metrics, each as what an item adds above and below the line."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from .._numerics.arrays import Array

# For one class, an item is a true or false positive, or a false or true negative.
TP, FP, FN, TN = range(4)

Values = tuple[float, float, float, float]


@dataclass(frozen=True)
class Metric:
    """A ratio of two sums, with values in the order TP, FP, FN, TN.

    Attributes
    ----------
    scope : {"class", "macro", "item"}
        A ratio for each class; the plain average of those; or one ratio in which each item counts
        for its own true class alone, and so is a true positive or a false negative.
    offset : tuple, optional
        Values that the prediction alone decides and that follow the numerator's closely. Their
        total is known, so only the difference needs estimating.
    adds_up : bool
        Whether the classes' values add up to 1.
    true_classes_only : bool
        Whether an average leaves out the classes that no item truly is of.
    weighted : bool
        Whether an average weighs each class by its true items.
    """

    numerator: Values
    denominator: Values
    scope: Literal["class", "macro", "item"] = "class"
    offset: Values | None = None
    adds_up: bool = False
    true_classes_only: bool = False
    weighted: bool = False

    def sides(self, totals: Array) -> tuple[Array, Array]:
        """Return the sums above and below the line, from `totals` of TP, FP, FN and TN."""
        above, below = np.tensordot([self.numerator, self.denominator], totals, 1)
        return above, below


@dataclass(frozen=True)
class Association:
    """A measure from -1 to 1, as a smooth function of the classes' shares of TP, FP, FN and TN.

    Each of the `terms` is added up over the classes. The measure is the first sum over the
    geometric mean of the others.
    """

    terms: Callable[[Array, Array, Array, Array], tuple[Array, ...]]
    scope = "item"


class RocArea:
    """The chance that an item of the second class scores higher than one of the first."""

    scope = "item"


AnyMetric = Metric | Association | RocArea

_PRECISION = Metric((1, 0, 0, 0), (1, 1, 0, 0))
_RECALL = Metric((1, 0, 0, 0), (1, 0, 1, 0))
_F1 = Metric((2, 0, 0, 0), (2, 1, 1, 0))

METRICS = {
    "accuracy": replace(_RECALL, scope="item"),
    "precision": _PRECISION,
    "recall": _RECALL,
    "f1": _F1,
    "prevalence": Metric((1, 0, 1, 0), (1, 1, 1, 1), offset=(1, 1, 0, 0), adds_up=True),
    "specificity": Metric((0, 0, 0, 1), (0, 1, 0, 1)),
    "balanced_accuracy": replace(_RECALL, scope="macro", true_classes_only=True),
    "precision_macro": replace(_PRECISION, scope="macro"),
    "recall_macro": replace(_RECALL, scope="macro"),
    "f1_macro": replace(_F1, scope="macro"),
}
# Every metric of a report.
REPORTED: Mapping[str, AnyMetric] = ChainMap(
    {
        "f1_weighted": replace(_F1, scope="macro", weighted=True),
        # Cohen (1960), and Gorodkin (2004, eq. 8) for the correlation among several classes.
        "kappa": Association(lambda tp, fp, fn, tn: (tp * tn - fp * fn, (tp + fp) * (fp + tn))),
        "mcc": Association(
            lambda tp, fp, fn, tn: (tp * tn - fp * fn, (tp + fp) * (fn + tn), (tp + fn) * (fp + tn))
        ),
        "roc_auc": RocArea(),
    },
    METRICS,  # type: ignore[arg-type]
)
DEFAULT_METRICS = "accuracy", "precision", "recall", "f1", "prevalence"
