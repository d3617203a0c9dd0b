"""Bring other libraries' frames and series into pandas, in which the readers work."""

from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import get_pyarrow

from .._numerics.arrays import Array

_FAMILIAR = list, np.ndarray, dict, pd.DataFrame, pd.Series, tuple, int, float, str, type(None)
_MANY_ITEMS = 2000


def to_pandas(value: Any) -> Any:
    """Return a Polars or Arrow frame or series as pandas, and anything else as it is.

    Integers stay exact beside missing values.
    """
    if isinstance(value, _FAMILIAR):
        return value
    arrow = get_pyarrow()
    if arrow and isinstance(
        value, arrow.Table | arrow.RecordBatch | arrow.ChunkedArray | arrow.Array
    ):
        # Arrow's own conversion restores the index of a table that came from pandas.
        return value.to_pandas(integer_object_nulls=True)
    wrapped = nw.from_native(value, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.DataFrame):
        columns = {column.name: _column_values(column) for column in wrapped.iter_columns()}
        return pd.DataFrame(columns, copy=False)
    if isinstance(wrapped, nw.Series):
        return pd.Series(_column_values(wrapped), name=wrapped.name or None, copy=False)
    return value


def _column_values(column: nw.Series[Any]) -> Any:
    """Convert by way of NumPy, since Polars' own conversion needs pyarrow."""
    dtype = column.dtype
    if isinstance(dtype, nw.Enum):
        codes = _codes(column, dtype.categories)
        return pd.Categorical.from_codes(codes, dtype.categories, ordered=True)
    if isinstance(dtype, nw.String | nw.Categorical) and column.null_count() < len(column):
        if len(column) < _MANY_ITEMS:
            return column.to_list()
        # Making one Python string for each label, not for each of many items, is six times faster.
        labels = column.drop_nulls().unique().to_list()
        return pd.Series([*labels, None]).values.take(_codes(column, labels))
    if isinstance(dtype, nw.Date):
        return column.to_numpy().astype(object)
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        return pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(dtype.time_zone).array
    if dtype.is_nested():
        return np.fromiter(column.to_list(), dtype=object, count=len(column))
    if dtype.is_integer() and column.null_count():
        return pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    return column.to_numpy()


def _codes(column: nw.Series[Any], labels: Sequence[str]) -> Array:
    """Return each item's position among the labels, or -1 if it is missing."""
    numbers = list(range(len(labels)))
    codes = column.cast(nw.String).replace_strict(
        [*labels, None], [*numbers, -1], return_dtype=nw.Int32
    )
    return codes.to_numpy()


def is_numbered(index: pd.Index) -> bool:
    """Return whether an index may hold mere row numbers, as in a frame given no labels."""
    return index.name is None and index.dtype.kind == "i"


def labels_to_index(frame: pd.DataFrame, columns: list[Any]) -> pd.DataFrame:
    """Move columns into the index, in place of row numbers or beside the labels that it has."""
    frame = frame.set_index(columns, append=not is_numbered(frame.index))
    return frame.rename_axis([None if is_unnamed(name) else name for name in frame.index.names])


def is_unnamed(name: Any) -> bool:
    """Return whether a column's name is what a file gives to an index that had none."""
    return isinstance(name, str) and (not name or name.startswith(("Unnamed: ", "__index_level_")))
