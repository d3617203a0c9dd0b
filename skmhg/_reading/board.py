"""Read several models' scores on the same items."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import check_labels, show
from .._data.limits import check_result_size
from .design import Design
from .frames import to_pandas
from .measurements import Measurements, read_measurements

MOST_MODELS = 1000


def read_board(scores: Any, bounds: Any, design: Design) -> dict[Any, Measurements]:
    """Return each model's measurements by its name; all are of the same items."""
    frame = to_pandas(scores)
    if not isinstance(frame, pd.DataFrame | Mapping) and np.ndim(frame) != 2:
        raise ValueError("scores must have a row for each item and a column for each model.")
    if isinstance(frame, list | tuple) and isinstance(to_pandas(frame[0]), pd.Series):
        raise ValueError("scores is a list of Series. If each is a model's, pass a dict of them.")
    frame = pd.DataFrame(frame)
    if not 2 <= frame.shape[1] <= MOST_MODELS:
        raise ValueError(
            f"scores must have a column for each of 2 to {MOST_MODELS:,} models, but has shape "
            f"{frame.shape}. The rows are the items; pivot records, or pass scores.T."
        )
    check_result_size(frame.size, "These scores")
    check_labels(frame.columns.tolist(), "scores' header", exact=True)
    missing = frame.isna().to_numpy()
    refuse(
        missing & ~missing.all(axis=1, keepdims=True),
        lambda item, model: (
            f"The score of model {show(frame.columns[model])} is missing for item "
            f"{show(frame.index[item])}. Models are compared on the same items: fill it in, with "
            "the lowest score if the model failed to answer, or leave the model out."
        ),
    )
    board = {}
    for model, column in frame.items():
        # Only pandas has an index to match the design's columns by.
        y = column if isinstance(scores, pd.DataFrame) else column.array
        try:
            board[model] = read_measurements(y, bounds, None, None, design)
        except ValueError as error:
            raise ValueError(f"For the scores y of model {show(model)}: {error}") from None
        if board[model].labels is not None:
            raise ValueError(
                f"The column {show(model)} holds text, not scores. Move the items' names into the "
                "index, and turn verdicts into booleans."
            )
    return board
