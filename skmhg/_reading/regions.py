"""Read which of many tables are to be added up."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import check_labels, encode, listing, positions, show
from .._data.layout import as_index
from .._data.tables import Tables
from .._numerics.arrays import Array
from .frames import to_pandas


def read_regions(per: Any, tables: Tables) -> tuple[Array, dict[Any, pd.Index]]:
    """Return each table's region, numbered by first appearance, and the regions' label columns."""
    if per is None:
        return np.zeros(len(tables), dtype=np.intp), {}
    index = pd.RangeIndex(len(tables)) if tables.index is None else tables.index
    levels = {
        "table" if name is None else name: index.get_level_values(level)
        for level, name in enumerate(index.names)
    }
    per = to_pandas(per)
    if isinstance(per, Mapping | pd.Series):
        return _mapped(per, tables, index)
    names = per if isinstance(per, list) else [per]
    if all(isinstance(name, str) and name in levels for name in names) and names:
        levels = {name: levels[name] for name in names}
        region = pd.MultiIndex.from_arrays(list(levels.values())).factorize()[0]
    elif isinstance(per, str) and per == "table":
        region = np.arange(len(tables))
    else:
        raise ValueError(
            f"per must be 'table', a level of the tables' index ({listing(levels)}), or a dict "
            f"or Series that gives each table its region, not {show(per)}."
        )
    first = np.unique(region, return_index=True)[1]
    return region, {name: labels.take(first) for name, labels in levels.items()}


def _mapped(per: Any, tables: Tables, index: pd.Index) -> tuple[Array, dict[Any, pd.Index]]:
    regions = pd.Series(per)
    numbered = isinstance(per, pd.Series) and per.index.equals(pd.RangeIndex(len(per)))
    if numbered and per.index.name is None and index.name is not None:
        raise ValueError(
            f"per is a Series whose index is merely 0, 1, 2, ..., and the tables go by "
            f"{show(index.name)}. Index it by that, as in frame.set_index({show(index.name)})[...]."
        )
    check_labels(regions.index.tolist(), "per", exact=True)
    at = positions(index, regions.index)
    refuse(at < 0, lambda t: f"per gives no region to {tables.name(t)}.")
    region, labels = encode(regions.iloc[at].astype(object))
    refuse(region < 0, lambda t: f"per gives no region to {tables.name(t)}.")
    check_labels(labels, "per")
    return region, {"region" if regions.name is None else regions.name: as_index(labels)}
