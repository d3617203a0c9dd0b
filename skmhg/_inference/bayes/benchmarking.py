"""Make the estimates add up to the design-based totals of the categories.

Samples count alike in the prior but not in a total, and large populations differ from small
ones, so shrunken estimates add up to biased totals. The gap is spread over the groups of all
tables by tilting their shares, most of all those of large groups that were shrunk far. The
design-based total has a sampling error of its own, which they then all share; one that rests on
a few items is followed only part of the way.

References
----------
G. S. Datta, M. Ghosh, R. Steorts and J. Maples (2011). Bayesian benchmarking with applications
to small area estimation. TEST, 20, 574–588.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ..._numerics.arrays import TINY, Array, normalize, total
from .prior import divide, dot, product_like

# The totals are met to within this many of their standard errors.
_TOLERANCE = 0.02
_MOST_STEPS = 30


class Unsampled(NamedTuple):
    """The groups' unsampled parts (tables, groups), as estimated in two ways."""

    by_model: Array
    by_design: Array


@dataclass(frozen=True)
class Benchmark:
    """The tilt of the log shares in (10), which each group takes in proportion to its exposure.

    Attributes
    ----------
    tilt, variance : ndarray of shape (tables or 1, 1, totals)
        The tilt at the `largest` exposure, and its sampling variance.
    largest : ndarray of shape (tables or 1, 1)
        The largest exposure that was fitted.
    diagonal : ndarray of shape (groups, categories), optional
        If given, the totals are those on and off the diagonal, instead of the categories'.
    """

    tilt: Array
    variance: Array
    largest: Array
    diagonal: Array | None = None

    def apply(self, shares: Array, exposure: Array) -> Array:
        """Return the tilted shares. The tilt is not extrapolated to larger groups."""
        if not (self.tilt.any() and exposure.any()):
            return shares
        loading = np.minimum(exposure / self.largest, 1)[..., None]
        return _tilted(shares, loading, _by_cell(self.tilt, self.diagonal))

    def shared_variance(self, shares: Array, exposure: Array) -> Array:
        """Return the variance that the tilt's error adds to each share."""
        parts = _by_total(shares, self.diagonal)
        relative = (1 - 2 * parts) * self.variance + dot(parts**2, self.variance)[..., None]
        return (self._error_loading(exposure) * shares) ** 2 * _by_cell(relative, self.diagonal)

    def effects(self, gradient: Array, exposure: Array) -> Array:
        """Return how far each total's error moves a sum with this `gradient` in the log shares."""
        by_total = _by_total(gradient, self.diagonal)
        return self._error_loading(exposure) * by_total * np.sqrt(self.variance)

    def draw_changes(self, rng: Generator, n_draws: int, shares: Array, exposure: Array) -> Array:
        """Draw the changes to the shares that the tilt's error makes, on a new first axis."""
        # Gamma variates have the right mean and variance, and cannot take more than there is.
        variance = self.variance + TINY
        errors = rng.gamma(1 / variance, variance, (n_draws, *variance.shape))
        errors = _by_cell(errors, self.diagonal)
        return self._error_loading(exposure) * shares * (errors - dot(shares, errors)[..., None])

    def _error_loading(self, exposure: Array) -> Array:
        """Beyond the groups that were fitted, the error grows on with the log of the exposure."""
        ratio = (exposure / self.largest)[..., None]
        return np.minimum(ratio, 1) + np.log(np.maximum(ratio, 1))


def fit_benchmark(
    counts: Array,
    shares: Array,
    held: Array,
    exposure: Array,
    sizes: Unsampled,
    pooled: bool,
    fraction: Array | float = 1.0,
    diagonal: Array | None = None,
) -> Benchmark:
    """Find the tilt that closes a `fraction` of the gap, over all tables if `pooled`, or in each.

    `shares` are the posterior means, and `held` is each group's part in the posterior variance of
    a total, per unit of one item's variance. The gap is spread in proportion to `exposure`.
    """

    def add_up(weights: Array, values: Array) -> Array:
        sums = np.einsum("tg,tgc->c" if pooled else "tg,tgc->tc", weights, values)
        return sums.reshape(-1, 1, values.shape[-1])

    counts, shares = _by_total(counts, diagonal), _by_total(shares, diagonal)
    sampled, axis = total(counts), (0, 1) if pooled else 1

    # The design's total: the model's, plus each sample's residuals, scaled up to its whole table.
    weight = sizes.by_design * (sampled > 0)
    weight *= divide(total(sizes.by_design), total(weight))[:, None]
    per_item = weight / np.maximum(sampled, 1)
    current = add_up(sizes.by_model, shares)
    gap = add_up(per_item, counts) + add_up(sizes.by_design - weight - sizes.by_model, shares)

    # Satterthwaite's effective counts: if a few items stand for most of a total, only they count.
    squares = divide(per_item, per_item.max(axis, keepdims=True)) ** 2
    unit = divide(add_up(squares**2, sampled[..., None]), add_up(squares, sampled[..., None]))
    seen = divide(add_up(squares, counts), unit)
    target = _target(current, gap, seen, fraction)

    design_variance, spread = weight * per_item, _spread(shares)
    allowed = _TOLERANCE**2 * add_up(design_variance, spread)
    largest = exposure.max(axis, keepdims=True) + TINY
    loading = exposure / largest
    response = sizes.by_model * loading
    tilt, tilted = np.zeros_like(current), shares
    for _ in range(_MOST_STEPS):
        gap = target - current
        unmet = (gap * gap > allowed).any(axis=-1, keepdims=True)
        if not unmet.any():
            break
        # Newton's step along the direction that would close the gap if all groups were alike.
        direction = divide(gap, add_up(response, tilted))
        variance = dot(tilted, direction**2) - dot(tilted, direction) ** 2
        length = divide(dot(gap, direction)[..., None], abs(add_up(response, variance[..., None])))
        tilt += np.where(unmet, (direction * length).clip(-1, 1), 0)
        tilted = _tilted(shares, loading[..., None], tilt)
        current = add_up(sizes.by_model, tilted)

    # As in a Dirichlet posterior, n items leave 1 / (n + 1) of one item's variance. The posterior
    # already holds a part of that.
    n_items, spread = total(seen), _spread(tilted)
    missing = add_up(np.maximum(design_variance * (n_items / (n_items + 1)) - held, 0), spread)
    others = 1 - normalize(add_up(response, tilted))
    variance = divide(fraction**2 * missing * others, add_up(response, spread) ** 2)
    return Benchmark(tilt, variance, largest, diagonal)


def _target(current: Array, gap: Array, seen: Array, fraction: Array | float) -> Array:
    """Return the totals to aim for, which are positive wherever the `current` ones are."""
    # The sample says little about a category that it saw seldom or never. Such categories keep
    # part of their gap, and settle it among themselves. As in Jeffreys' prior, the model's total
    # is worth half an item.
    rarity = np.where(current > 0, 0.5 / (0.5 + seen), 0)
    gap = gap * (1 - rarity)
    gap -= total(gap)[..., None] * normalize(rarity * current)
    target = np.maximum(current + fraction * gap, current * rarity / 2)
    return target * divide(total(current), total(target))[..., None]


def _spread(shares: Array) -> Array:
    spread = 1 - shares
    spread *= shares
    return spread


def _tilted(shares: Array, loading: Array, tilt: Array) -> Array:
    tilted = product_like(shares, loading, tilt)
    np.exp(tilted, out=tilted)
    tilted *= shares
    tilted /= total(tilted)[..., None]
    return tilted


def _by_total(cells: Array, diagonal: Array | None) -> Array:
    if diagonal is None:
        return cells
    return np.array([dot(cells, diagonal).T, dot(cells, 1 - diagonal).T]).T


def _by_cell(totals: Array, diagonal: Array | None) -> Array:
    if diagonal is None:
        return totals
    return np.where(diagonal > 0, totals[..., :1], totals[..., 1:])
