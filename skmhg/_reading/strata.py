"""Match one number for each stratum, such as its size, to the strata."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import Labels, check_labels, in_order, listing, positions, show
from .._numerics.arrays import Array
from .crosstab import as_labelled
from .design import ItemColumn
from .frames import to_pandas
from .items import ItemColumns
from .validation import as_array, as_counts, as_numbers


def read_by_stratum(
    given: Any, what: str, stratum: Array, strata: Labels, items: ItemColumns, order: Any = None
) -> tuple[Array, Labels]:
    """Return the numbers, and the `strata` followed by those that have no row.

    They come by label, as a column beside the rows, or as a list. A list follows the declared
    `order` of the classes if there is one, and else the sorted order.
    """
    if isinstance(given, ItemColumn):
        values = _from_column(given.values, what, stratum, strata, items)
    else:
        given = as_labelled(given, by_group=True)
        if isinstance(given, list | tuple | np.ndarray) and np.shape(given) == np.shape(order):
            given = dict(zip(order, given, strict=True))
        if isinstance(given, Mapping) or _is_by_label(given, strata, items):
            values, strata = _from_labels(pd.Series(given), what, strata)
        elif np.shape(given) == (len(items),) and _has_repeats(given, strata, what):
            values = _from_column(given, what, stratum, strata, items)
        else:
            values = _from_list(given, what, strata)
    read = as_numbers if what == "stratum_weights" else as_counts
    return read(values, lambda h: f"{what} of stratum {show(strata[h])}"), strata


def _is_by_label(given: Any, strata: Labels, items: ItemColumns) -> bool:
    if not isinstance(given, pd.Series):
        return False
    names_strata = len(given) == len(strata) and min(positions(strata, given.index)) >= 0
    return names_strata or len(given) != len(items) or not given.index.isin(items.index).all()


def _has_repeats(column: Any, strata: Labels, what: str) -> bool:
    """Say whether numbers as many as the rows are a column, and not a list of the strata's."""
    if what != "stratum_weights":
        return True
    if len(column) != len(strata):
        raise ValueError(
            "stratum_weights has a number for each row, which may be a sampling weight or the "
            "stratum's whole area. Pass the first as sample_weight, or a dict from stratum to area."
        )
    return False


def _from_labels(series: pd.Series, what: str, strata: Labels) -> tuple[Array, Labels]:
    named, at = series.index.tolist(), positions(strata, series.index)
    check_labels(named, what, exact=True)
    refuse(
        at < 0,
        lambda h: (
            f"{what} lacks the stratum {show(strata[h])}; it has {listing(named)}. Unless strata "
            "is passed, they are the predicted classes."
        ),
    )
    values = as_array(series, what)
    # Counting a categorical column also lists the categories that no item has.
    others = [i for i in np.delete(np.arange(len(named)), at) if values[i] != 0]
    return values[[*at, *others]], (*strata, *(named[i] for i in others))


def _from_column(
    column: Any, what: str, stratum: Array, strata: Labels, items: ItemColumns
) -> Array:
    codes, found = items.encode(column, what)
    code = np.empty(len(strata) + 1, dtype=np.intp)
    code[stratum] = codes
    refuse(
        ((code[stratum] != codes) | (codes < 0)) & (stratum >= 0),
        lambda i: f"{what} is not one number for all of stratum {show(strata[stratum[i]])}.",
    )
    return as_array([found[c] for c in code[:-1]], what)


def _from_list(given: Any, what: str, strata: Labels) -> Array:
    values = as_array(to_pandas(given), what)
    if values.shape != (len(strata),):
        raise ValueError(
            f"{what} has shape {values.shape}, but the rows have {len(strata):,} strata "
            f"({listing(strata)}). Pass a dict from stratum to number."
        )
    if strata != in_order(strata):
        raise ValueError(
            f"{what} is a list, but the strata's categories ({listing(strata)}) are not in sorted "
            "order, so its order is unclear. Pass a dict from stratum to number."
        )
    return values
