"""Line up columns that hold one entry per item."""

from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import Labels, check_labels, encode, in_order, positions, recode, show
from .._numerics.arrays import Array
from .frames import to_pandas

# Items picked at random all lie among the first rows with less than this probability.
_NO_COINCIDENCE = 1e-4

# Each item's position among some labels, and those labels.
Column = tuple[Array, Labels]


class ItemColumns:
    """Columns about the same items; the first, such as ``y_pred``, has all of them.

    Series are matched by index and anything else by position. Where those could differ and an
    index may be mere numbering, the columns are refused.
    """

    def __init__(self, first: Any, name: str) -> None:
        self.name, self.index = name, _as_series(first, name).index
        self._indexed_by = name if isinstance(first, pd.Series) else None
        if not len(self.index):
            raise ValueError(f"{name} is empty.")

    def __len__(self) -> int:
        return len(self.index)

    def item(self, position: int) -> str:
        return f"item {show(self.index[position])}"

    def is_part_of(self, column: pd.Series) -> bool:
        """Say whether a column, which is matched by index, is longer than the items are."""
        return self._indexed_by is not None and len(column) > len(self)

    def encode(self, values: Any, what: str) -> Column:
        """Return each item's code, which is -1 where it has no entry, and the labels that occur."""
        series = _as_series(values, what)
        codes, labels = encode(series, what)
        if isinstance(series.dtype, pd.CategoricalDtype):
            used = np.bincount(codes.astype(np.intp) + 1, minlength=len(labels) + 1)[1:] > 0
            codes, labels = recode(codes, used.cumsum() - 1), tuple(compress(labels, used))
        return self._aligned(values, codes, -1, what), labels

    def numbers(self, values: Any, what: str) -> Array:
        """Return each item's number, which is NaN where it has no entry."""
        series = _as_series(values, what)
        if series.dtype.kind in "iufb":
            numbers = series.to_numpy(dtype=float, na_value=np.nan)
            return self._aligned(values, numbers, np.nan, what)
        codes, found = self.encode(values, what)
        refuse(
            np.array([not isinstance(value, Real | Decimal) for value in found] + [False])[codes],
            lambda i: (
                f"{what} is {show(found[codes[i]])} for {self.item(i)}, not a number. Convert "
                "numbers that are stored as text, and leave the others missing."
            ),
        )
        return np.array([*found, np.nan], dtype=float)[codes]

    def complete_codes(
        self, values: Any, what: str, advice: str, needed: Array | bool = True
    ) -> Column:
        """Encode a column that all the `needed` items must have."""
        codes, found = self.encode(values, what)
        refuse((codes < 0) & needed, lambda i: f"{what} is missing for {self.item(i)}. {advice}")
        check_labels(found, what)
        return codes, found

    def identifiers(self, values: Any, what: str, advice: str, needed: Array | bool) -> Array:
        """Return `complete_codes` alone, in any order; some codes may go unused."""
        column = _as_series(values, what)
        if (
            isinstance(column.dtype, np.dtype)
            and column.dtype.kind == "i"
            and len(column) == len(self)
        ):
            numbers = column.to_numpy(dtype=np.intp)
            if numbers.min() >= 0 and numbers.max() <= len(self):
                return self._aligned(values, numbers, -1, what)  # They are codes as they stand.
        return self.complete_codes(values, what, advice, needed)[0]

    def sorted_codes(
        self, values: Any, what: str, advice: str, needed: Array | bool = True
    ) -> Column:
        """The same, with the labels in order: that of their categories, if they have one."""
        codes, found = self.complete_codes(values, what, advice, needed)
        if isinstance(getattr(to_pandas(values), "dtype", None), pd.CategoricalDtype):
            return codes, found
        labels = in_order(found)
        return recode(codes, positions(found, labels)), labels

    def _aligned(self, values: Any, entries: Array, missing: float, what: str) -> Array:
        rows = self.rows(
            values.index if isinstance(values, pd.Series) else None, len(entries), what
        )
        if rows is None:
            return entries
        every = np.full(len(self), missing)
        every[rows] = entries
        return every

    def rows(self, index: pd.Index | None, length: int, what: str) -> Array | None:
        """Return the item of each entry, or None if they stand in the items' order."""
        if index is None or self._indexed_by is None:
            if length != len(self):
                raise ValueError(
                    f"{what} has {length:,} items and {self.name} {len(self):,}. Give both one "
                    "entry per item; only a true label or a wave may be None."
                )
            if index is not None:
                self.index, self._indexed_by = index, what
            return None
        every, other = self.index, self._indexed_by
        if index.equals(every):
            return None
        if index.has_duplicates or every.has_duplicates:
            raise ValueError(
                f"{what} and {other} have different indexes with repeats, so cannot be matched. "
                "If their order is the same, pass their .to_numpy()."
            )
        if length == len(self) and (_is_default(index) or _is_default(every)):
            raise ValueError(
                f"The indexes of {what} and {other} differ, and one is merely 0, 1, 2, ..., so it "
                "is unclear how they match. If their rows are in the same order, as after a CSV "
                "file, use .to_numpy() or .reset_index(drop=True) on each. Only if the indexes "
                f"name the same items, use .reindex({other}.index)."
            )
        if 0 < length < len(self) and _looks_renumbered(index, every):
            raise ValueError(
                f"{what} has {length:,} items, numbered from the start, and {other} "
                f"{len(self):,}, so it is unclear which items they are. Give it their index or, if "
                f"its index is right, pass {what}.reindex({other}.index)."
            )
        rows = every.get_indexer(index)
        refuse(rows < 0, lambda i: f"{what} has the item {show(index[i])}, which {other} lacks.")
        return rows


def is_same_column(first: Any, second: Any) -> bool:
    """Say whether two arguments are one column, and do not merely hold equal values."""
    if not (isinstance(first, pd.Series) and isinstance(second, pd.Series)):
        return first is second
    # A frame gives a new Series each time, around the same array or a view of it.
    first, second = first.values, second.values
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return first.__array_interface__ == second.__array_interface__
    return first is second


def _as_series(values: Any, what: str) -> pd.Series:
    values = to_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        raise ValueError(f"{what} is a DataFrame; pass its column.")
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data.astype(object))
    if isinstance(values, list | tuple) and not any(map(np.ndim, values[:1])):
        return pd.Series(values, dtype=object)  # As floats, large integers would merge.
    if isinstance(values, np.ndarray) and values.shape[1:] == (1,):
        values = values[:, 0]
    if isinstance(values, dict):
        raise ValueError(f"{what} must hold one entry per item. For counts, call estimate_sum.")
    if np.ndim(values) != 1:
        raise ValueError(
            f"{what} must hold one entry per item, but has shape {np.shape(values)}. Pass one "
            "column itself, not its name; join several with frame.groupby([...]).ngroup()."
        )
    return pd.Series(values, copy=False)


def _is_default(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _looks_renumbered(index: pd.Index, every: pd.Index) -> bool:
    """Say whether a part of the items has the lowest numbers, as a new Series would."""
    if index.dtype.kind not in "iu":
        return False
    if every.dtype.kind not in "iu" or index.max() == len(index) - 1:
        return index.min() == 0
    return float((every <= index.max()).mean()) ** len(index) < _NO_COINCIDENCE
