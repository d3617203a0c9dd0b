"""Hypergeometric probabilities whose accuracy and cost do not depend on the population size.

An outcome is the 2×2 table of (sampled, unsampled) × (marked, unmarked) items.

References
----------
Loader (2000). Fast and accurate computation of binomial probabilities.
"""

import numpy as np
from scipy.special import ndtri

from .arrays import Array
from .search import last_positive
from .series import Series
from .special import stirling_error
from .tail_sums import is_binomial, relative_tail

# Stands in for an infinite population: no allowed count changes it when subtracted.
UNBOUNDED = 2.0**104


def outcome(count: Array, sample: Array, marked: Array, size: Array) -> Array:
    """Stack the four cells for `count` marked items in the sample."""
    return np.array([count, sample - count, marked - count, (size - marked) - (sample - count)])


def mirrored(cells: Array) -> Array:
    """Exchange marked and unmarked, which exchanges the two tails."""
    return cells[[1, 0, 3, 2]]


def probability(cells: Array) -> Array:
    """Return the probability of each outcome, in the saddle-point form of Loader (2000)."""
    possible = cells.min(axis=0) >= 0
    a, b, c, d = cells = np.maximum(cells, 0)
    sample, rest, marked, unmarked = a + b, c + d, a + c, b + d
    # Every cell differs from its expectation by the same amount, so the deviance is stable.
    surplus = a * d - b * c
    deviance = _deviance(a, surplus, sample * marked) + _deviance(b, -surplus, sample * unmarked)
    coefficient = _coefficient(np.array([sample, a, b]))
    if not is_binomial(cells):
        deviance += _deviance(c, -surplus, rest * marked) + _deviance(d, surplus, rest * unmarked)
        coefficient *= _coefficient(np.array([rest, c, d]))
        coefficient /= _coefficient(np.array([sample + rest, marked, unmarked]))
    return np.where(possible, coefficient * np.exp(-deviance), 0)


def _coefficient(counts: Array) -> Array:
    """Return ``C(n, k) k**k (n - k)**(n - k) / n**n``, given n, k and n - k."""
    whole, first, second = stirling_error(counts)
    n, k, rest = np.maximum(counts, 1)
    return np.exp(whole - first - second) * np.sqrt(n / (2 * np.pi * k * rest))


def _deviance(cell: Array, surplus: Array, margins: Array) -> Array:
    return cell * np.log1p(np.maximum(surplus / np.maximum(margins, 1), 2.0**-53 - 1))


def tails(cells: Array) -> tuple[Array, Array, Array]:
    """Return ``P(X <= count)``, ``P(X > count)`` and ``P(X = count)``."""
    point = probability(cells)
    a, b, c, d = cells
    # Sum away from the mean, where the terms shrink; the other tail is the complement.
    above_mean = (b < 0) | (c < 0) | ((a * d > b * c) & (a >= 0) & (d >= 0))
    outer = point * relative_tail(np.maximum(np.where(above_mean, mirrored(cells), cells), 0))
    lower = np.where(above_mean, 1 - outer, point + outer)
    return lower, np.where(above_mean, outer, 1 - lower), point


def lower_tail(cells: Array) -> tuple[Array, Array]:
    """Return ``P(X <= count)`` and ``P(X = count)``."""
    lower, _, point = tails(cells)
    return lower, point


def tail_series(cells: Array) -> tuple[Series, Series]:
    """Expand ``P(X <= count)`` and ``P(X > count)`` in the number of marked items.

    Marking one more item lowers the first by ``f = P(X = count) b / (b + d)``. That is a
    polynomial in the number marked, whose ratios are products of two simple factors.
    """
    lower, upper, point = tails(cells)
    a, b, c, d = cells
    # An impossible outcome has no mass from which to extrapolate.
    c = np.where(np.minimum(c, d) < 0, np.nan, c)
    unmarked = b + d
    drop = point * b / np.maximum(unmarked, 1)
    others = np.maximum(unmarked - 1, 1)
    # `kept` is 1 - loss, which would lose its digits where nearly all was sampled.
    gain, loss, kept = a / (c + 1), (b - 1) / others, (others - (b - 1)) / others
    gain_change, loss_change = gain / (c + 2), loss / np.maximum(unmarked - 2, 1)
    # The differences of f over f, arranged so that nothing cancels in a huge population.
    first = gain * kept - loss
    bend = gain_change * (kept - loss_change) + loss_change * (1 + gain)
    second = first * first - (1 + gain) * kept * bend
    # For a polynomial with real roots, the k-th derivative over the value is below rate**k.
    rate = abs(first) + 1.5 * np.sqrt(abs(bend))
    first, second = drop * first, drop * second
    falling = Series(lower, -drop, -first, -second, drop, rate)
    return falling, Series(upper, drop, first, second, drop, rate)


def probit(level: Array) -> Array:
    """Map probabilities to a scale on which tails are nearly straight lines."""
    return ndtri(np.minimum(np.maximum(level, 1e-300), 1 - 2.0**-53))


def spread(sample: Array, marked: Array, size: Array) -> Array:
    """Return the standard deviation of the count."""
    share = marked / np.maximum(size, 1)
    return np.sqrt(sample * share * (1 - share) * (size - sample) / np.maximum(size - 1, 1))


def last_count_within(level: Array, sample: Array, marked: Array, size: Array) -> Array:
    """Return the largest count with ``P(X <= count) <= level``, which may be impossible."""
    z = probit(level)
    share, deviation = marked / np.maximum(size, 1), spread(sample, marked, size)
    skew = (1 - 2 * share) * (1 - 2 * sample / np.maximum(size, 1)) * (z * z - 1) / 6

    def room(count: Array, at: Array) -> Array:
        tail, _ = lower_tail(outcome(count, sample[at], marked[at], size[at]))
        return z[at] - probit(tail) + 1e-14

    return last_positive(
        room,
        np.maximum(sample - (size - marked), 0) - 1,
        np.minimum(sample, marked) - 1,
        sample * share + z * deviation + skew - 0.5,
        deviation,
    )
