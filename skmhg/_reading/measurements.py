"""Read a number, or a label, for each inspected item."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.item_values import ItemValues
from .._data.labels import Labels, refuse_identifiers
from .._data.limits import check_result_size
from .._data.open_ends import with_stand_ins
from .._data.proxy import MOST_LABELS, Proxy, of_labels, of_numbers
from .._data.sample import Sample, take
from .._numerics.arrays import Array
from .design import Design
from .frames import to_pandas
from .items import ItemColumns
from .sample import Rows, check_extent, read_sample
from .validation import is_number

# By NumPy's kind or pandas' inferred type. A stray mark among numbers leaves them numbers, so that
# it is refused.
_KINDS = {
    **dict.fromkeys(("b", "boolean", "empty"), "booleans"),
    **dict.fromkeys(("i", "u", "integer"), "integers"),
    **dict.fromkeys(("f", "floating", "decimal", "mixed"), "numbers"),
    **dict.fromkeys(("mixed-integer", "mixed-integer-float", "m", "timedelta"), "numbers"),
}


@dataclass(frozen=True)
class Measurements:
    """A sample with its `values` as ratios: over 1 for a mean, or else over the denominator.

    `labels` name the quantities if they are shares of labels. `open_ends` says which ends of the
    range are infinite; the values then hold finite stand-ins.
    """

    sample: Sample
    values: ItemValues
    rows: Rows
    items: ItemColumns
    labels: Labels | None = None
    open_ends: tuple[bool, bool] = (False, False)
    proxy: Proxy | None = None


def read_measurements(
    y: Any, bounds: Any, denominator: Any, by: Any, design: Design, proxy: Any = None
) -> Measurements:
    """Read `y` by its type: booleans and numbers are values, and anything else is labels."""
    items = _all_items(
        {"y": y, "proxy": proxy, "by": by, "denominator": denominator}
        | {"strata": design.strata, "clusters": design.clusters}
        | ({"bounds": max(bounds, key=_length)} if is_pair(bounds) else {})
    )
    kind = _kind_of(y)
    if kind == "labels" and bounds is None and denominator is None:
        return _read_labels(y, by, design, items, proxy)
    numbers = items.numbers(y, "y")
    rows = read_sample(design, items, ~np.isnan(numbers), by)
    if bounds is None and kind != "booleans":
        raise ValueError(
            "y holds numbers, so pass bounds=(least, most): what any item can be, such as (1, 5) "
            "for a rating or (0, np.inf) for a cost. No sample can show that. For shares, pass "
            "booleans, or labels as text."
        )
    low, high = _read_bounds((0, 1) if bounds is None else bounds, numbers, items, rows)
    open_ends = bool(np.isinf(low).any()), bool(np.isinf(high).any())
    found = numbers if len(rows.drawn) == len(numbers) else numbers[rows.drawn]
    if any(open_ends) and rows.sample.n_waves:
        raise ValueError("Bounds over waves are guaranteed, so they need finite bounds on y.")
    if rows.sample.has_unknown:
        found = np.nan_to_num(found)
    below = np.ones(1) if denominator is None else _read_denominator(denominator, items, rows)
    sample, ends = rows.sample, _pairs(np.stack(np.broadcast_arrays(low, high)), below)
    drawn_ends = ends if ends.shape[-1] in (1, len(rows.drawn)) else take(ends, rows.drawn)
    if ends.shape[-1] == 1:
        sample = replace(sample, frame=sample.frame.merged())
    elif not sample.listed:
        ends = _widest_by_stratum(drawn_ends, sample)
    is_whole = kind in ("booleans", "integers") and denominator is None
    two_values = is_whole and _are_neighbours(low, high)
    drawn = _pairs(found, below if len(below) == 1 else below[rows.drawn])
    values = ItemValues(drawn, drawn_ends, ends, continuous=not two_values)
    if any(open_ends):
        values = with_stand_ins(sample, values)
    return Measurements(
        sample, values, rows, items, None, open_ends, _read_proxy(proxy, items, rows)
    )


def _are_neighbours(low: Array, high: Array) -> bool:
    """Say whether all items have the same ends, which are whole numbers that lie 1 apart."""
    return len(low) == len(high) == 1 and low[0].is_integer() and high[0] == low[0] + 1


def is_pair(bounds: Any) -> bool:
    return isinstance(bounds, tuple | list | np.ndarray) and _length(bounds) == 2


def _all_items(columns: dict[str, Any]) -> ItemColumns:
    """Line up by the longest column, since a Series `y` may leave the uninspected items out."""
    name = max(columns, key=lambda name: _length(columns[name]))
    return ItemColumns(columns[name], name)


def _length(column: Any) -> int:
    return len(column) if hasattr(column, "__len__") and not isinstance(column, str) else 0


def _kind_of(column: Any) -> str:
    """Say what a column holds, by its type: booleans, integers, numbers or labels."""
    column = to_pandas(column)
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        return "labels"
    if dtype is not None and dtype.kind in _KINDS:
        return _KINDS[dtype.kind]
    entries = np.asarray(column, dtype=object).ravel()
    entries = entries[pd.notna(entries)]
    return _KINDS.get(pd.api.types.infer_dtype(entries[entries != ""]), "labels")


def _read_labels(y: Any, by: Any, design: Design, items: ItemColumns, proxy: Any) -> Measurements:
    codes, labels = items.sorted_codes(y, "y", "", needed=False)
    refuse_identifiers(len(labels), int((codes >= 0).sum()), "y")
    if not labels:
        raise ValueError("y is missing for every item.")
    rows = read_sample(design, items, codes >= 0, by)
    sample = rows.sample
    check_extent(sample, len(labels))
    drawn, regressors = (
        replace(sample.drawn, true=codes[rows.drawn]),
        _read_proxy(proxy, items, rows),
    )
    if regressors is None:
        drawn = drawn.merged()
    check_result_size(len(labels) * len(drawn), f"The shares of {len(labels):,} labels")
    shares = 1.0 * (drawn.true == np.arange(len(labels))[:, None])
    ends = _pairs(np.array([[0.0], [1.0]]), np.ones(1)).repeat(len(labels), axis=2)
    values = ItemValues(np.stack([shares, np.ones_like(shares)]), ends, ends, continuous=False)
    sample = replace(sample, drawn=drawn, frame=sample.frame.merged())
    return Measurements(sample, values, rows, items, labels, proxy=regressors)


def _read_proxy(proxy: Any, items: ItemColumns, rows: Rows) -> Proxy | None:
    """Return None where a proxy can do nothing: it is constant, or its mean is not known."""
    if proxy is None:
        return None
    sample, n_drawn = rows.sample, len(rows.drawn)
    advice = "Every item needs one; fill the gaps with any one value, such as the mean."
    if _kind_of(proxy) in ("integers", "numbers"):
        x = items.numbers(proxy, "proxy")
        refuse(
            ~np.isfinite(x),
            lambda i: (
                f"proxy is {'missing' if np.isnan(x[i]) else x[i]} for {items.item(i)}. {advice}"
            ),
        )
        regressors = of_numbers
    else:
        x, labels = items.sorted_codes(proxy, "proxy", advice)
        if len(labels) > max(len(items) / 2, MOST_LABELS):
            raise ValueError(
                f"proxy holds {len(labels):,} different labels for {len(items):,} items, too many "
                "to learn from. Convert numbers that are stored as text."
            )
        regressors = of_labels
    if sample.n_waves or not sample.listed or n_drawn == len(items):
        return None
    rivals = regressors(x, n_drawn)
    return Proxy(rivals, sample.frame, rows.drawn) if rivals else None


def _read_bounds(bounds: Any, numbers: Array, items: ItemColumns, rows: Rows) -> list[Array]:
    """Return both ends, each as one number for all items or one for each."""
    if not is_pair(bounds):
        raise ValueError("bounds must be a pair (least, most), such as (1, 5) or (0, np.inf).")
    if any(end is None or isinstance(end, str) for end in bounds):
        raise ValueError(f"bounds must be numbers, not {bounds!r}; np.inf stands for no limit.")
    ends = [
        np.array([end], float)
        if is_number(end) or isinstance(end, Decimal)
        else _item_column(end, "bounds", items, rows)
        for end in bounds
    ]
    low, high = np.broadcast_arrays(*ends, numbers)[:2]
    refuse(
        (ends[0] > ends[1]) | any(np.isnan(end).all() for end in ends),
        lambda i: f"bounds must be (least, most), but are {low[i]:g} and {high[i]:g}.",
    )
    refuse(
        (numbers < low) | (numbers > high) | np.isinf(numbers),
        lambda i: (
            f"y is {numbers[i]:g} for {items.item(i)}, outside its bounds of {low[i]:g} to "
            f"{high[i]:g}. Mend it or, if it was not inspected, leave it missing."
        ),
    )
    return ends


def _read_denominator(denominator: Any, items: ItemColumns, rows: Rows) -> Array:
    below = _item_column(denominator, "denominator", items, rows, may_be_sampled=True)
    refuse(
        (below < 0) | np.isinf(below),
        lambda i: f"denominator is {below[i]:g} for {items.item(i)}, but must be 0 or more.",
    )
    if not (below > 0).any():
        raise ValueError("denominator is 0 or missing for every item, so there is no ratio.")
    return below


def _item_column(
    column: Any, what: str, items: ItemColumns, rows: Rows, may_be_sampled: bool = False
) -> Array:
    sample, numbers = rows.sample, items.numbers(column, what)
    if sample.n_waves and not sample.listed:
        raise ValueError(
            f"Over waves, {what} by item must be known for the whole population, and these rows "
            "are a sample of it. Pass a row for every item, or one pair of bounds for all."
        )
    missing = np.isnan(numbers)
    needed = np.full(len(items), sample.listed and (bool(sample.n_waves) or not may_be_sampled))
    needed[rows.drawn] = True
    refuse(missing & needed, lambda i: f"{what} is missing for {items.item(i)}. Fill it in.")
    return numbers


def _pairs(above: Array, below: Array) -> Array:
    """Stack numerators (..., items) and denominators into (2, ..., 1, items)."""
    if above.ndim == 2 and np.isnan(below).any():
        # An unknown denominator may be as small or as large as any that is known.
        extremes = [np.where(np.isnan(below), f(below), below) for f in (np.nanmin, np.nanmax)]
        return np.concatenate([_pairs(above, each) for each in extremes], axis=1)
    return np.stack(np.broadcast_arrays(above, below))[..., None, :]


def _widest_by_stratum(ends: Array, sample: Sample) -> Array:
    """Box in the ends of each stratum's drawn items, to stand for those that have no row."""
    limits = []
    for extreme, others in ((np.minimum, np.maximum), (np.maximum, np.minimum)):
        of_items = extreme.reduce(ends[:, :, 0], axis=1)
        # A stratum without a row takes the widest ends of all.
        limit = np.repeat(extreme.reduce(of_items, axis=1)[:, None], len(sample.sizes), axis=1)
        limit[:, sample.drawn.stratum] = others.reduce(of_items, axis=1)[:, None]
        for side in range(2):
            extreme.at(limit[side], sample.drawn.stratum, of_items[side])
        limits.append(limit[:, sample.frame.stratum])
    (least, lightest), (most, heaviest) = limits
    corners = [[least, most, least, most], [lightest, heaviest, heaviest, lightest]]
    return np.array(corners)[:, :, None]
