"""Strata and allocation for a mean, from a cheap proxy of every item's value."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._data.errors import refuse
from .._numerics.arrays import Array, thin
from .._reading.items import ItemColumns
from .strata import LEAST_LABELS, Strata, cut_points

# All were tuned on the judged prompts and summaries, and on generated amounts and verdicts.
_LABELS_PER_BAND = 20
_MOST_BANDS = 16
# The rarer of two verdicts is the less sure one: its variance goes as this power of its size.
_VERDICT_POWER = -2 / 3
# A stratum's variance is shrunk towards the others' as by this many labels.
_PRIOR_LABELS = 5
# A thinly sampled stratum widens the interval by what it may hide. So each variance gains this
# many squared ranges, over the number of labels.
_FLOOR = 10


@dataclass(frozen=True)
class Proxy:
    """Each item's proxy, and perhaps a score that tells apart the items with the same one."""

    columns: ItemColumns
    values: Array
    scores: Array | None

    @cached_property
    def is_verdict(self) -> bool:
        """Whether the proxy has two values."""
        least, most = self.values.min(), self.values.max()
        return bool(least < most and ((self.values == least) | (self.values == most)).all())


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
    fewest = 2 if proxy.is_verdict and n_labels >= 2 * LEAST_LABELS else 1
    n_bands = int(np.clip(n_labels // _LABELS_PER_BAND, fewest, _MOST_BANDS))
    tops = cut_points(quantiles, np.ones(len(quantiles)), n_bands)
    names = [f"band {band + 1:02}" for band in range(len(tops) + 1)]
    return Strata.of(np.searchsorted(tops, key).astype(np.uint8), names, proxy.values)


def proxy_shares(proxy: Proxy, strata: Strata, n_labels: int, values: Array | None) -> Array:
    """Return Neyman's weights, with variances about the proxy's line from the `values` so far."""
    variances = np.ones(len(strata))
    if proxy.is_verdict:
        alike = abs(strata.means - strata.means[:, None]) < np.ptp(proxy.values) / 2
        variances = (alike @ strata.sizes) ** _VERDICT_POWER
    if values is not None:
        residuals = values - slope_of(proxy.values, values) * proxy.values
        counts, sums = strata.add_up(residuals)
        _, squares = strata.add_up((residuals - (sums / np.maximum(counts, 1))[strata.codes]) ** 2)
        freedom = np.maximum(counts - 1, 0)
        if squares.any():
            variances *= squares.sum() / (freedom @ variances)
            variances = (squares + _PRIOR_LABELS * variances) / (freedom + _PRIOR_LABELS)
            variances += _FLOOR * (np.nanmax(values) - np.nanmin(values)) ** 2 / n_labels
    return strata.sizes * np.sqrt(variances)


def slope_of(proxy: Array, values: Array) -> float:
    """Return the least-squares slope of the `values` that are not NaN; 0 for a constant proxy."""
    known = ~np.isnan(values)
    centred = proxy[known] - proxy[known].mean()
    return float(centred @ values[known] / (centred @ centred)) if np.ptp(centred) else 0.0
