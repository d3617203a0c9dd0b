"""How far samples scatter around their centres, and the concentration that this implies.

Under a Dirichlet prior of concentration ``c``, the squared distance of ``n`` items' shares from
the centre is ``(c + n) / (c + 1)`` times what sampling alone would give. That variance ratio is
estimated by moments, because squared error is what shrinkage should lower: the likelihood would
listen to the many small cells instead of the few large ones.

References
----------
W. James and C. Stein (1961). Estimation with quadratic loss. Proceedings of the Fourth Berkeley
Symposium on Mathematical Statistics and Probability, 1, 361–379.

F. E. Satterthwaite (1946). An approximate distribution of estimates of variance components.
Biometrics Bulletin, 2, 110–114.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._numerics.arrays import Array
from .prior import Prior, divide, dot, item_variance, product_like
from .tuning import CAUTION, LEAST_EXCESS, TAIL_DOF


class Dispersion(NamedTuple):
    """The variance ratio of samples of a size, and its degrees of freedom as a chi-square."""

    size: Array
    ratio: Array
    dof: Array

    def pool(
        self, weights: Array, leverage: Array | float, axis: int | tuple[int, int]
    ) -> "Dispersion":
        """Average along an `axis`, which is kept; `leverage` is a sample's part in its centre."""

        def weighted(values: Array | float) -> Array:
            return (weights * values).sum(axis, keepdims=True)

        free = 1 - leverage
        in_all = weighted(free)
        size = divide(weighted(self.size), weights.sum(axis, keepdims=True))
        satterthwaite = divide(in_all**2, weighted(divide(weights * free, self.dof)))
        return Dispersion(size, divide(weighted(self.ratio), in_all), satterthwaite)

    def concentration(self, caution: float = CAUTION) -> Array:
        """Solve for the concentration, erring toward less shrinkage: (7)."""
        inverse_dof = divide(1, self.dof)
        excess = np.maximum(
            self.ratio * (1 + caution * inverse_dof) - 1, LEAST_EXCESS * np.sqrt(2 * inverse_dof)
        )
        # The centre is worth one item until pairs of items show otherwise, and never nothing.
        more_items = np.maximum(self.size - 1, 0)
        return np.maximum(more_items / excess - 1, 1 / np.sqrt(1 + self.dof * more_items))


def measure(counts: Array, sampled: Array, centre: Array) -> Dispersion:
    """Return the dispersion of each group's `sampled` items around its centre: (6)."""
    size = np.maximum(sampled, 1)
    gap = product_like(counts, size[..., None], centre)
    gap -= counts
    # Each sample's own noise is taken out, so that a lone item in a rare cell is no surprise.
    noise = sampled * sampled - dot(counts, counts)
    excess = ((size - 1) * dot(gap, gap) - noise) / (size * size)

    variance = item_variance(centre)
    squares, cubes = 1 - variance, np.einsum("...c,...c,...c->...", centre, centre, centre)
    # The trace of one item's squared covariance matrix, with a floor against rounding.
    trace = np.maximum(squares * (1 + squares) - 2 * cubes, variance * variance / centre.shape[-1])
    dof = divide(variance * variance, trace) * (size > 1)
    return Dispersion(size, 1 + divide(excess, variance), dof)


def expected_ratio(size: Array, concentration: Array) -> Array:
    """Return the variance ratio of a sample from a Dirichlet draw."""
    return (concentration + size) / (concentration + 1)


def with_heavy_tails(prior: Prior, dispersion: Dispersion) -> Prior:
    """Lower the concentration of each group that lies further from its centre than expected: (8).

    The excess is what a Student's t prior would add to the group's variance. It enters squared,
    which spares ordinary groups and lets go of a surprising one sooner, so that it keeps its data.
    """
    size, ratio, dof = dispersion
    concentration = prior.concentration
    surprise = np.maximum(ratio / expected_ratio(size, concentration) - 1, 0)
    extra = (surprise * dof / (TAIL_DOF + dof)) ** 2
    # This divides the weight on the centre, c / (c + n), by 1 + extra.
    lowered = concentration / (1 + extra * (1 + concentration / size))
    return replace(prior, concentration=lowered)
