"""A Dirichlet prior for the shares within each group."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from ..._numerics.arrays import TINY, Array, total
from ..._numerics.special import log_rising_excess

# Stands in for an infinite concentration: beside it, every allowed count rounds away.
RIGID = 2.0**130


@dataclass(frozen=True)
class Prior:
    """A centre and a concentration for each group, and how well the centre is known.

    Attributes
    ----------
    centre : ndarray of shape (tables or 1, groups, categories)
        The expected shares.
    concentration : ndarray of shape (tables or 1, groups)
        The number of items that the centre is worth.
    centre_variance : ndarray that broadcasts to (tables, groups), or 0
        The variance of a learned centre, as a fraction of the largest that its mean allows.
    correlation : float
        That between the departures of two groups of one table from their centres.
    centre_correlation : float
        That between the errors of two groups' centres, which rest on the same tables.
    slope_errors : ndarray of shape (tables, groups, factors), optional
        How far each independent error in the covariates' slopes moves the centre. The squares
        are a part of `centre_variance`.
    """

    centre: Array
    concentration: Array
    centre_variance: Array | float = 0.0
    correlation: float = 0.0
    centre_correlation: float = 0.0
    slope_errors: Array | None = None

    @property
    def strengths(self) -> Array:
        return self.concentration[..., None] * self.centre

    @property
    def is_rigid(self) -> Array:
        """Where no data can move a group: its concentration is infinite, or it is ruled out."""
        # One concentration for the whole table leaves each group only its share of RIGID.
        return (self.concentration > RIGID**0.7) | (self.concentration == 0)

    def centre_loadings(self) -> tuple[Array, Array]:
        """Write the centre's standardised error in factors that all tables share.

        Return the loadings (tables or 1, groups or 1) on each group's own factor, and those, with
        one more axis, on the factors that the groups share too. Their squares add up to 1.
        """
        slopes = np.zeros((1, 1, 0))
        if self.slope_errors is not None:
            slopes = divide(self.slope_errors, np.sqrt(self.centre_variance)[..., None])
        intercept = np.maximum(1 - dot(slopes, slopes), 0)
        common = np.dstack([np.sqrt(intercept * self.centre_correlation), slopes])
        return np.sqrt(intercept * (1 - self.centre_correlation)), common

    def log_sequence_probability(self, counts: Array) -> Array:
        """Return each group's log probability of drawing its counts in one particular order."""
        strengths = np.maximum(self.strengths, TINY)
        cells = log_rising_excess(strengths, counts) + xlogy(counts, self.centre)
        sizes = log_rising_excess(np.maximum(self.concentration, TINY), total(counts))
        return total(cells) - sizes


def divide(numerator: Array | float, denominator: Array | float) -> Array:
    """Divide by what is not negative, with 0 / 0 as 0: the case of an empty group or sample."""
    return np.divide(numerator, denominator + TINY)


def dot(first: Array, second: Array) -> Array:
    """Sum the products over the last axis."""
    return np.einsum("...i,...i->...", first, second)


def product_like(like: Array, first: Array, second: Array) -> Array:
    """Multiply into the shape and memory order of `like`; mixed orders are several times slower."""
    return np.multiply(first, second, out=np.empty_like(like, dtype=float))


def item_variance(shares: Array) -> Array:
    """Return the variance of one item's indicators, summed over the categories."""
    return np.maximum(1 - dot(shares, shares), 0)


def log_orderings(counts: Array) -> Array:
    """Return the logarithm of the multinomial coefficient of the last axis."""
    return gammaln(total(counts) + 1) - total(gammaln(counts + 1))
