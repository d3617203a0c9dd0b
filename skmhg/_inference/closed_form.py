"""The published intervals that have a formula. Each returns uncut lower and upper shares.

References
----------
Wilson (1927). Probable inference, the law of succession, and statistical inference. Journal of
the American Statistical Association 22, 209–212.
Quesenberry and Hurst (1964). Large sample simultaneous confidence intervals for multinomial
proportions. Technometrics 6, 191–195.
Goodman (1965). On simultaneous confidence intervals for multinomial proportions. Technometrics 7,
247–254.
Fitzpatrick and Scott (1987). Quick simultaneous confidence intervals for multinomial proportions.
Journal of the American Statistical Association 82, 875–878.
"""

import numpy as np
from scipy.special import ndtri

from .._numerics.arrays import Array

Ends = tuple[Array, Array]


def score(counts: Array, sample: Array, quantile: float) -> Ends:
    """Invert the score test at a chi-squared `quantile` (Wilson, Goodman, Quesenberry–Hurst)."""
    half = quantile / 2
    root = np.sqrt((sample - counts) * counts * (quantile / sample) + half * half)
    # In this order of operations, counts of 0 and of the whole sample give exactly 0 and 1.
    divisor = sample + quantile
    return (counts + (half - root)) / divisor, (counts + (half + root)) / divisor


def wald(counts: Array, sample: Array, z: float, correction: float = 0) -> Ends:
    """Use the normal approximation, widened at each end by `correction` items."""
    half_width = z * np.sqrt((sample - counts) * counts / sample) + correction
    return (counts - half_width) / sample, (counts + half_width) / sample


def fitzpatrick_scott(counts: Array, sample: Array, alpha: float) -> Ends:
    """Use one half-width for all cells, which holds for any number of them in large samples."""
    constant = max(-ndtri(alpha / 4) / 2, -ndtri(alpha / 6) * 2**0.5 / 3)
    half_width = constant * np.sqrt(sample)
    return (counts - half_width) / sample, (counts + half_width) / sample
