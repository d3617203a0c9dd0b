"""The plain average of a ratio over the classes, such as macro-F1."""

import numpy as np

from .._data.audit import Audit
from .._data.class_metrics import Metric
from .estimates import Estimates


def average_classes(audit: Audit, metric: Metric, classes: Estimates) -> Estimates:
    """Average the rows of each slice, and their bounds."""
    sample = audit.sample
    shape = sample.n_slices, len(audit.classes)
    return Estimates(
        classes.estimate.reshape(shape).mean(axis=1),
        classes.bounds.reshape(*shape, 2).mean(axis=1),
        np.linalg.norm(classes.std_error.reshape(shape), axis=1) / shape[1],
        sample.inspected.add_up(1.0, sample.n_slices),
        np.full(sample.n_slices, bool(sample.n_waves)),
    )
