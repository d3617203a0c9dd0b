"""Strata, and where to cut them."""

from dataclasses import dataclass

import numpy as np

from .._numerics.arrays import Array

# One label cannot show a stratum's spread.
LEAST_LABELS = 2


@dataclass(frozen=True)
class Strata:
    """Each item's stratum, and each stratum's name, size and mean risk or proxy."""

    codes: Array
    names: list[str]
    sizes: Array
    means: Array

    @classmethod
    def of(cls, codes: Array, names: list[str], values: Array) -> "Strata":
        """Summarise the items' `values` by stratum; none may be empty."""
        wide = codes.astype(np.intp)
        sizes = np.bincount(wide)
        return cls(codes, names, sizes, np.bincount(wide, values) / sizes)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def least(self) -> Array:
        """The fewest labels that a first wave gives each stratum."""
        return np.minimum(self.sizes, LEAST_LABELS)

    def add_up(self, values: Array) -> tuple[Array, Array]:
        """Return the number and the sum, in each stratum, of the items' values that are not NaN."""
        (rows,) = np.nonzero(~np.isnan(values))
        codes, length = self.codes[rows], len(self)
        return np.bincount(codes, minlength=length), np.bincount(codes, values[rows], length)


def members_of(codes: Array, sizes: Array) -> list[Array]:
    """Return the positions that hold each code."""
    return np.split(np.argsort(codes, kind="stable"), sizes.cumsum()[:-1])


def cut_points(quantiles: Array, deviations: Array, n_bands: int) -> Array:
    """Return the top of each band but the last, for equal sums of `deviations`. Ties stay whole."""
    (ends,) = np.nonzero(np.diff(quantiles))
    if not len(ends):
        return np.empty(0)
    reached = deviations.cumsum()[ends] / deviations.sum()
    nearest = abs(reached - np.arange(1, n_bands)[:, None] / n_bands).argmin(axis=1)
    return quantiles[ends[np.unique(nearest)]]
