"""Two values in place of many, with the same count, mean and variance, and nearly their skew."""

import numpy as np

from .arrays import Array


def two_points(group: Array, values: Array, example: Array) -> tuple[Array, Array]:
    """Return the whole counts and the values (2, groups) that stand for each group's `values`.

    `example` holds a position in each group. With the higher count left fractional, these would be
    the nodes of Gauss's quadrature, which lie within the values' range. Rounding that count down
    raises both, so positive values stay positive. Equal values stay as they are, in the first row.
    """
    n = np.bincount(group)
    deviations = values - values[example][group]
    shift = np.bincount(group, deviations) / n
    deviations -= shift[group]
    squares = deviations * deviations
    variance, third = (np.bincount(group, power) / n for power in (squares, squares * deviations))
    varies = variance > 0
    skew = third / np.where(varies, variance, 1) ** 1.5
    # Two values of which the higher has the share p have the skew (1 - 2p) / sqrt(p (1 - p)).
    n_high = varies * np.maximum(np.floor(n * (1 - skew / np.hypot(2, skew)) / 2), 1)
    odds = n_high / (n - n_high)
    steps = np.sqrt([variance * odds, variance / np.where(varies, odds, 1)]) * [[-1], [1]]
    return np.array([n - n_high, n_high]), values[example] + shift + steps
