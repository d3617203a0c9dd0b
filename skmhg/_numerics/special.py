"""Logarithms of factorials, written so that large arguments do not cancel."""

import numpy as np
from scipy.special import gammaln, xlogy

from .arrays import Array

_STIRLING_FROM = 30
_TABLE_SIZE = 1 << 14


def _stirling_series(z: Array) -> Array:
    square = 1 / (z * z)
    return (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / z


def _tabulate_stirling_errors() -> Array:
    small, large = np.arange(float(_STIRLING_FROM)), np.arange(_STIRLING_FROM, _TABLE_SIZE + 1.0)
    stirling = xlogy(small, small) - small + np.log(2 * np.pi * np.maximum(small, 1)) / 2
    return np.concatenate([gammaln(small + 1) - stirling, _stirling_series(large)])


_STIRLING_ERRORS = _tabulate_stirling_errors()


def stirling_error(n: Array) -> Array:
    """Return ``log(n!)`` less Stirling's formula, with ``max(n, 1)`` under its square root."""
    if n.max(initial=0) <= _TABLE_SIZE:
        return _STIRLING_ERRORS.take(n.astype(np.intp))
    # Past the table, the error falls as 1 / n.
    tabulated = _STIRLING_ERRORS.take(np.minimum(n, _TABLE_SIZE).astype(np.intp))
    return tabulated * (_TABLE_SIZE / np.maximum(n, _TABLE_SIZE))


def factorial_remainder(n: Array) -> Array:
    """Return ``log(n!) - n log(n) + n`` for whole numbers."""
    return stirling_error(n) + np.log(2 * np.pi * np.maximum(n, 1)) / 2


def log_rising_excess(a: Array, x: Array) -> Array:
    """Return ``log(a (a+1) ... (a+x-1) / a**x)``, which falls to 0 as a positive `a` grows."""
    a, x = np.broadcast_arrays(a, x)
    result = np.zeros(a.shape)
    matters = (x != 0) & (x != 1)
    small = matters & (a < _STIRLING_FROM)
    base, steps = a[small], x[small]
    result[small] = gammaln(base + steps) - gammaln(base) - steps * np.log(base)
    large = matters & ~small
    base, steps = a[large], x[large]
    result[large] = (
        (base + steps - 0.5) * np.log1p(steps / base)
        - steps
        + (_stirling_series(base + steps) - _stirling_series(base))
    )
    return result


def log_binomial(n: Array, k: Array) -> Array:
    """Return ``log C(n, k)`` for ``0 <= k <= n``, accurate for a huge `n`."""
    k = np.minimum(k, n - k)
    return log_rising_excess(n - k + 1, k) + k * np.log(n - k + 1) - gammaln(k + 1)
