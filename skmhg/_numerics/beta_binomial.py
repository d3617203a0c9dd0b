"""Quantiles of the beta-binomial distribution, at a cost that does not grow with its size."""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import betainc, betaincinv, expit

from .arrays import Array, total
from .hypergeometric import probit
from .search import last_positive
from .special import log_rising_excess

# A tail that equals the level but for rounding reaches it.
_TIE = 1e-12
_SUM_UP_TO = 256
_TERMS_AT_ONCE = 16
_NODES, _WEIGHTS = hermegauss(20)
# SciPy's beta quantile is slow for large parameters, and at some, such as 1000, wrong. From the
# first size on, the Cornish–Fisher expansion is refined by Newton's steps instead. From the second,
# it is good to a millionth of a standard deviation as it is.
_REFINED_FROM, _EXPANSION_FROM = 500, 1e8
_NEWTON_STEPS = 3


def beta_quantile(level: Array, a: Array, b: Array) -> Array:
    """Return the quantile of a beta distribution with positive parameters."""
    z, size, smaller = probit(level), a + b, np.minimum(a, b)
    mean, rest = a / size, b / size
    std, skew = np.sqrt(mean * rest / (size + 1)), (rest - mean) / (3 * size)
    result = mean + z * std + (z * z - 1) * skew
    skewed = smaller < _REFINED_FROM
    result[skewed] = betaincinv(a[skewed], b[skewed], level[skewed])
    (at,) = np.nonzero(~skewed & (smaller < _EXPANSION_FROM))
    for _ in range(_NEWTON_STEPS if len(at) else 0):
        gap = z[at] - probit(betainc(a[at], b[at], result[at]))
        result[at] += gap * (std + 2 * z * skew)[at]
    return result


def beta_binomial_quantile(
    level: Array, size: Array, a: Array, b: Array, exact: bool = True
) -> Array:
    """Return the smallest count with ``P(X <= count) >= level``.

    Unless `exact`, only counts near an end are searched for. The others come from the beta
    distribution with the same mean and variance, corrected for skewness: good to a count or two.
    """
    z, strength = probit(level), a + b
    precision = strength * np.maximum(size - 1, 1) / (strength + size + 1)
    guess = size * beta_quantile(level, precision * a / strength, precision * b / strength)
    skewness_gap = (strength + 2 * size) / (strength + 2) - 2 * size / (precision + 2)
    guess += (z * z - 1) / 6 * (b - a) / strength * skewness_gap
    guess = guess.clip(0, size)
    scale = np.sqrt((guess + 0.5) * (size - guess + 0.5) / (precision + 1))

    def room(count: Array, at: Array) -> Array:
        tail = _lower_tail(count, size[at], a[at], b[at])
        return z[at] - probit(tail) - _TIE

    # A search whose range is a single count returns it.
    searched = exact | (np.minimum(guess, size - guess) < _TERMS_AT_ONCE)
    low, high = (
        np.where(searched, -1, guess.round() - 1),
        np.where(searched, size, guess.round()) - 1,
    )
    return last_positive(room, low, high, guess - 0.5, scale) + 1


def _lower_tail(count: Array, size: Array, a: Array, b: Array) -> Array:
    flip = 2 * count >= size
    count = np.where(flip, size - count - 1, count)
    a, b = np.where(flip, b, a), np.where(flip, a, b)
    tail = np.empty(len(count))
    near = count < _SUM_UP_TO
    for method, where in ((_summed, near), (_integrated, ~near)):
        if where.any():
            tail[where] = method(count[where], size[where], a[where], b[where])
    return np.where(flip, 1 - tail, tail)


def _summed(count: Array, size: Array, a: Array, b: Array) -> Array:
    # The probability of 0 is symmetric in a and size; expanding in the smaller keeps its digits.
    fewer, more = np.minimum(a, size), np.maximum(a, size)
    log_term = log_rising_excess(b, fewer) - log_rising_excess(b + more, fewer)
    log_term -= fewer * np.log1p(more / b)
    tail = np.exp(log_term)
    for start in range(0, int(count.max()), _TERMS_AT_ONCE):
        at = np.flatnonzero(count > start)
        steps = np.arange(start, start + _TERMS_AT_ONCE)[:, None]
        y = np.minimum(steps, count[at] - 1)
        ratios = (size[at] - y) * (a[at] + y) / ((y + 1) * (b[at] + (size[at] - y - 1)))
        logs = log_term[at] + np.log(ratios).cumsum(axis=0)
        tail[at] += np.exp(np.where(steps == y, logs, -np.inf)).sum(axis=0)
        log_term[at] = logs[-1]
    return tail


def _integrated(count: Array, size: Array, a: Array, b: Array) -> Array:
    """Use ``P(X <= y) = P(Beta(a, b) < Beta(y + 1, size - y))``.

    The narrower of the two is nearly normal on the logit scale, so Gauss–Hermite nodes fit it.
    """
    c, d = count + 1, size - count
    swap = 1 / a + 1 / b < 1 / c + 1 / d
    a, b, c, d = (v[:, None] for v in np.where(swap, [c, d, a, b], [a, b, c, d]))
    shift = np.sqrt(1 / c + 1 / d) * _NODES
    log_density = c * shift - (c + d) * np.log1p(c / (c + d) * np.expm1(shift)) + _NODES**2 / 2
    weights = _WEIGHTS * np.exp(log_density - log_density.max(axis=1, keepdims=True))
    below = total(weights * betainc(a, b, expit(np.log(c / d) + shift))) / total(weights)
    return np.where(swap, 1 - below, below)
