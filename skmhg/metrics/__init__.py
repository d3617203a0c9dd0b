"""Loss, coverage and width, as array functions and as scorers.

The truth `y_true` and estimates are (n_tables, n_cells), and intervals (n_tables, n_cells, 2).
Each function returns the mean over tables or, with ``per_table=True``, each table's value.
"""

from .functions import (
    aberration_rate,
    cell_coverage,
    interval_score,
    joint_coverage,
    mean_width,
    squared_error,
    volume,
)
from .scorers import get_scorer, get_scorer_names

__all__ = [
    "aberration_rate",
    "cell_coverage",
    "get_scorer",
    "get_scorer_names",
    "interval_score",
    "joint_coverage",
    "mean_width",
    "squared_error",
    "volume",
]
