"""A starting value for inverting a hypergeometric tail in the number of marked items.

As a function of the unsampled marked items, ``P(X <= count)`` is the upper tail of a
beta-binomial. A shifted and rescaled beta with the same three moments stands in for that.

References
----------
Fisher and Cornish (1960). The percentile points of distributions having known cumulants.
Technometrics 2, 209–225.
"""

import numpy as np
from scipy.special import ndtri

from .arrays import Array


class RoughQuantile:
    """Guesses how many more items of `cells` must be marked to bring the tail to a level."""

    def __init__(self, cells: Array) -> None:
        self.a, self.b = a, b = cells[0] + 1, np.maximum(cells[1], 1)
        unsampled, both = cells[2] + cells[3], a + b
        inflation = 1 + both / np.maximum(unsampled, 1)
        shrinkage = np.maximum(4 * inflation / (inflation + 1) ** 2, 1 / np.minimum(a, b))
        rescaling = np.sqrt(inflation * (shrinkage * both + 1) / (both + 1))
        self.centre = (cells[3] * a - cells[2] * b) / both + 0.5
        self.scale = unsampled * rescaling * a * b / both
        self.coefficients = _fisher_z_polynomial(2 * shrinkage * a, 2 * shrinkage * b)

    def __call__(self, level: Array) -> Array:
        normal, z = -ndtri(np.minimum(level, 0.99)), self.coefficients[0]
        for coefficient in self.coefficients[1:]:
            z = z * normal + coefficient
        odds = np.exp(2 * z)
        return self.centre + self.scale * (odds - 1) / (self.b + self.a * odds)


def _fisher_z_polynomial(df1: Array, df2: Array) -> tuple[Array, ...]:
    """Expand a quantile of ``log(F) / 2`` in the normal quantile, highest power first."""
    sigma, delta = 1 / df1 + 1 / df2, 1 / df1 - 1 / df2
    root, ratio = np.sqrt(sigma / 2), delta * delta / sigma
    first, second, third = sigma * sigma / 1920, delta * delta / 2880, ratio * ratio / 155520
    even, odd = sigma / 120, ratio / 3240
    return (
        root * (first + second + 9 * third),
        delta * (3 * odd - even),
        root * (sigma / 24 + ratio / 72 + 20 * first + 44 * second - 284 * third),
        delta * (-1 / 6 - 9 * even + 7 * odd),
        root * (1 + sigma / 8 + 11 / 72 * ratio + 15 * first + 183 * second - 1513 * third),
        delta * (-1 / 3 - 8 * even - 16 * odd),
    )
