"""The tidy frame that every question is answered with."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from .._data.labels import Labels
from .._data.layout import as_index
from .._inference.estimates import Estimates
from .._numerics.arrays import Array


def label_rows(outer: dict[Any, pd.Index], labels: Labels, n_rows: int) -> dict[Any, pd.Index]:
    """Name rows that run by region or wave, as the `outer` columns do, then by label."""
    if "label" in outer:
        raise ValueError("The regions are named 'label', as a result is. Rename them.")
    position, label = np.divmod(np.arange(n_rows), len(labels))
    columns = {name: values.take(position) for name, values in outer.items()}
    return columns | {"label": as_index(labels).take(label)}


def build_report(
    labels: dict[Any, Any],
    estimate: Array,
    bounds: Array,
    *,
    observed: Array | None = None,
    whole: bool = False,
    basis: Estimates | None = None,
) -> pd.DataFrame:
    """Return a row per quantity: its `labels`, its numbers, and the `basis` that they rest on.

    `whole` says that the bounds are whole numbers.
    """
    numbers: dict[str, Array] = {}
    if observed is not None:
        counted = (observed == np.floor(observed)).all() and abs(observed).max() < 2**53
        numbers["observed"] = observed.astype(np.int64) if counted else observed
    ends = bounds.astype(np.int64) if whole and abs(bounds).max() < 2**53 else bounds
    numbers |= {"estimate": estimate, "lower": ends[:, 0], "upper": ends[:, 1]}
    if basis is not None:
        if basis.p_value is not None:
            numbers["p_value"] = basis.p_value
        numbers |= {
            "std_error": basis.std_error,
            "n_labelled": basis.n_labelled.astype(np.int64),
            "guaranteed": basis.guaranteed,
        }
    if clash := [name for name in labels if name in numbers]:
        raise ValueError(f"The tables' index is named {clash[0]!r}, as a result is. Rename it.")
    columns = labels | numbers
    # Inferring the header from text costs pandas as much as all the rest, so it is copied.
    report = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
    report.columns = _header(*columns).take(np.arange(len(columns)))
    return report


@lru_cache(typed=True)
def _header(*names: Any) -> pd.Index:
    return pd.Index(names, tupleize_cols=False)
