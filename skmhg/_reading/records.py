"""A frame of records, with its label columns encoded and its blank rows dropped."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import (
    Labels,
    check_labels,
    encode,
    is_blank,
    listing,
    positions,
    recode,
    show,
    text,
)
from .._data.layout import as_index
from .._numerics.arrays import Array
from .validation import as_counts, as_covariates, check_columns


class Records:
    """The `labelled` and `numeric` columns of a frame, which messages call by its `name`."""

    def __init__(
        self, frame: Any, labelled: list[Any], numeric: list[Any], name: str | None = None
    ) -> None:
        self._row = "record" if name is None else f"{name}, row"
        name = name or "The frame of records"
        check_columns(frame, labelled + numeric, name)
        self.frame, self.numeric = frame, numeric
        self.codes: dict[Any, Array] = {}
        self.labels: dict[Any, Labels] = {}
        self._dtypes = {}
        for column in labelled:
            values = frame[column]
            self._dtypes[column] = values.dtype
            self.codes[column], self.labels[column] = encode(values, f"Column {column!r}")
        # With a single column, a blank row cannot be told from a missing category.
        if labelled and frame.shape[1] > 1:
            self._drop_blank_rows(np.flatnonzero(self.codes[labelled[0]] < 0))
        if not len(self.frame):
            raise ValueError(f"{name} holds no records.")
        for column in labelled:
            self._refuse_repeated_header(column, labelled + numeric)

    def _drop_blank_rows(self, suspects: Array) -> None:
        for codes in self.codes.values():
            suspects = suspects[codes[suspects] < 0]
        for _, values in self.frame.items():
            if not len(suspects):
                return
            if values.dtype.kind == "O":
                suspects = suspects[list(map(is_blank, values.iloc[suspects].tolist()))]
            else:
                suspects = suspects[values.iloc[suspects].isna().to_numpy()]
        kept = np.delete(np.arange(len(self.frame)), suspects)
        self.frame = self.frame.iloc[kept]
        self.codes = {column: codes[kept] for column, codes in self.codes.items()}

    def _refuse_repeated_header(self, column: Any, columns: list[Any]) -> None:
        if isinstance(column, str) and column in self.labels[column]:
            rows = self.codes[column] == self.labels[column].index(column)
            if self.frame.shape[1] > 1 and rows.any():
                first = self.frame.iloc[rows.argmax()]
                if all(text(first[name]) == name for name in {*columns, self.frame.columns[-1]}):
                    where = f"{self._row} {show(first.name)}"
                    raise ValueError(f"In {where}, the frame repeats the header. Drop that row.")

    def is_categorical(self, column: Any) -> bool:
        return isinstance(self._dtypes[column], pd.CategoricalDtype)

    def check_spelling(self, column: Any, others: Labels = (), advice: str = "") -> None:
        """Refuse two spellings of one label, unless no record has one of them."""
        labels, what = self.labels[column], f"Column {column!r}"
        try:
            check_labels(labels + others, what, advice)
        except ValueError:
            used = compress(labels, np.bincount(self.codes[column] + 1)[1:])
            check_labels((*used, *others), what, advice)

    def _name(self, column: Any, row: int) -> str:
        return f"column {column!r} of {self._row} {show(self.frame.index[row])}"

    def require(self, column: Any, advice: str = "") -> None:
        """Refuse a record without a label in `column`."""
        refuse(
            self.codes[column] < 0,
            lambda row: f"the label in {self._name(column, row)} is missing.{advice}",
        )

    def among(self, column: Any, known: Labels, parameter: str) -> Array:
        """Return the position of each record's label among the `known`, or -1 if it has none."""
        found, codes = self.labels[column], self.codes[column]
        new_codes = positions(found, known)
        if (new_codes < 0).any():
            used = np.bincount(codes[codes >= 0], minlength=len(found)) > 0
            if unknown := [found[at] for at in np.flatnonzero(used & (new_codes < 0))]:
                raise ValueError(
                    f"Column {column!r} has {listing(unknown)}, unknown at fit; the known labels "
                    f"are {listing(known)}. Mend the spelling, or declare all with "
                    f"{parameter}=[...]."
                )
        return recode(codes, new_codes)

    def counts(self, column: Any, convert: Callable[..., Array] = as_counts) -> Array:
        values = self.frame[column].to_numpy()
        return convert(values, lambda row: f"the number in {self._name(column, row)}")

    def covariate(self, column: Any) -> Array:
        return as_covariates(self.frame[column].to_numpy(), lambda row: self._name(column, row))

    def tables(self, columns: list[Any]) -> tuple[Array, pd.Index | None]:
        """Number the tables by first appearance; return each record's, and their index."""
        if not columns:
            return np.zeros(len(self.frame), dtype=np.intp), None
        for column in columns:
            self.require(column)
            self.check_spelling(column)
        first, *others = columns
        if not others and not self.is_categorical(first):
            return self.codes[first], self._index(first)
        table, found = pd.factorize(self.codes[first])
        for column in others:
            table, found = pd.factorize(table * len(self.labels[column]) + self.codes[column])
        member = np.empty(len(found), dtype=np.intp)
        member[table] = np.arange(len(table))
        levels = [self._index(column).take(self.codes[column][member]) for column in columns]
        return table, levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)

    def _index(self, column: Any) -> pd.Index:
        """Return a column's labels. Ordered categories stay ordered, as they may name waves."""
        index = as_index(self.labels[column]).rename(column)
        ordered = getattr(self._dtypes[column], "ordered", False)
        return pd.CategoricalIndex(index, index, ordered=True) if ordered else index


def one_per_key(
    values: Array, key: Array, n_keys: int, column: Any, name: Callable[[Any], str]
) -> Array:
    """Return the one value that the records of each key share; NaN where a key has no record."""
    result = np.full(n_keys, np.nan)
    result[key] = values
    refuse(
        result[key] != values,
        lambda row: (
            f"Column {column!r} holds both {values[row]:,.15g} and {result[key[row]]:,.15g} "
            f"for {name(key[row])}, which can have only one."
        ),
    )
    return result
