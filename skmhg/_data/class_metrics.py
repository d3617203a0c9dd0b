"""A classifier's metrics, each as what an item adds above and below the line."""

from dataclasses import dataclass, replace
from typing import Literal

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
    "f1_weighted": replace(_F1, scope="macro", weighted=True),
}
DEFAULT_METRICS = "accuracy", "precision", "recall", "f1", "prevalence"
