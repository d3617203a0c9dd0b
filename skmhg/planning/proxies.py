"""Strata and allocation for a mean, from a cheap proxy of every item's value."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.errors import refuse
from .._numerics.arrays import Array, thin
from .._reading.items import ItemColumns
from .strata import Strata, cut_points

_LABELS_PER_BAND = 15
_MOST_BANDS = 16
_PRIOR_LABELS = 20


@dataclass(frozen=True)
class Proxy:
    """Each item's proxy, and perhaps a score that tells apart the items with the same one."""

    columns: ItemColumns
    values: Array
    scores: Array | None


def read_proxy(y_pred: Any, y_score: Any) -> Proxy:
    items = ItemColumns(y_pred, "y_pred")

    def complete(column: Any, what: str) -> Array:
        numbers = items.numbers(column, what)
        refuse(
            ~np.isfinite(numbers),
            lambda i: f"{what} is {numbers[i]:g} for {items.item(i)}. Fill in a typical value.",
        )
        return numbers

    values = complete(y_pred, "y_pred")
    return Proxy(items, values, None if y_score is None else complete(y_score, "y_score"))


def proxy_bands(proxy: Proxy, n_labels: int) -> Strata:
    """Cut the items into bands of about equal size. Equal proxies stay together."""
    # Complex numbers sort by their real part first.
    key = proxy.values if proxy.scores is None else proxy.values + 1j * proxy.scores
    quantiles = thin(np.sort(key))
    n_bands = int(np.clip(n_labels // _LABELS_PER_BAND, 1, _MOST_BANDS))
    tops = cut_points(quantiles, np.ones(len(quantiles)), n_bands)
    names = [f"band {band + 1:02}" for band in range(len(tops) + 1)]
    return Strata.of(np.searchsorted(tops, key).astype(np.uint8), names, proxy.values)


def proxy_shares(proxy: Proxy, strata: Strata, values: Array | None) -> Array:
    """Return Neyman's weights, from the spread of the `values` so far about the proxy's line."""
    if values is None:
        return strata.sizes
    residuals = values - slope_of(proxy.values, values) * proxy.values
    counts, sums = strata.add_up(residuals)
    _, squares = strata.add_up((residuals - (sums / np.maximum(counts, 1))[strata.codes]) ** 2)
    freedom = np.maximum(counts - 1, 0)
    if not squares.any():
        return strata.sizes
    pooled = squares.sum() / freedom.sum()
    return strata.sizes * np.sqrt((squares + _PRIOR_LABELS * pooled) / (freedom + _PRIOR_LABELS))


def slope_of(proxy: Array, values: Array) -> float:
    """Return the least-squares slope of the `values` that are not NaN; 0 for a constant proxy."""
    known = ~np.isnan(values)
    centred = proxy[known] - proxy[known].mean()
    return float(centred @ values[known] / (centred @ centred)) if np.ptp(centred) else 0.0
