"""The cumulants of a stratified total, split into its upward and its downward part.

In the Bayesian bootstrap, each sampled unit's residual enters the total with an exponential
weight. So the residuals above their stratum's mean add up to nearly a gamma variable, and those
below it to another. Each is described by its variance, and by its scale: the size of its steps.

References
----------
Cochran (1977), Sampling Techniques, third edition. Wiley.
Lo (1988), A Bayesian bootstrap for a finite population. Annals of Statistics 16, 1684-1695.
Rubin (1981), The Bayesian bootstrap. Annals of Statistics 9, 130-134.
"""

from typing import NamedTuple

import numpy as np

from .._data.tally import Tally, over_kinds
from .._numerics.arrays import TINY, Array, total


class Parts(NamedTuple):
    """The `variance` and the `scale` of the upward and the downward part, on the first axis."""

    variance: Array
    scale: Array

    def summed(self) -> "Parts":
        """Add up the independent gammas on the last axis.

        The upward sum keeps its third cumulant, which decides its long tail. The downward sum
        keeps its mean (Satterthwaite), so that one large step cannot cut its short tail off.
        """
        (up, down), variance = self.variance, total(self.variance)
        up_scale = total(up * self.scale[0]) / (variance[0] + TINY)
        down_scale = variance[1] / (total(down / (self.scale[1] + TINY)) + TINY)
        return Parts(variance, np.array([up_scale, down_scale]))

    def beside(self, other: "Parts") -> "Parts":
        """Return the gammas of both, along the last axis."""
        return Parts(*(np.concatenate(pair, axis=-1) for pair in zip(self, other, strict=True)))


def within_strata(tally: Tally, residuals: Array, gap: Array, spread: Array) -> Parts:
    """Return each stratum's parts, as (2, quantities, strata).

    A stratum's possible values have the range `spread`, which ends `gap` above its mean.
    """
    variance, scale = _urn(tally.counts, residuals, tally.sampled, tally.stands_for)
    if (pair := tally.sampled == 2).any():
        both = np.add(*variance)
        upward = _upward_share(tally, pair, both, gap, spread)[:, None]
        np.multiply([upward, 1 - upward], both, out=variance, where=pair)
    if (single := (tally.sampled == 1) & (tally.expanded > 0) & (spread > 0)).any():
        at = np.nonzero(single)
        collapsed = _collapsed_variance(tally, at, gap, spread)
        variance[:, at[0], at[1]], scale[:, at[0], at[1]] = collapsed, np.sqrt(collapsed)
    return Parts(variance, scale)


def between_strata(sizes: Array, means: Array, unseen: Array) -> tuple[Array, Parts]:
    """Return the mean of the `unseen` items, and the parts that their unknown strata add.

    The `sizes` (quantities, strata) are a random sample, and the parts are (2, quantities, 1).
    """
    n_seen = np.maximum(total(sizes), 1)
    mean = total(sizes * means) / n_seen
    residuals = (means.T - mean)[..., None]
    return mean, _urn(sizes.T[..., None], residuals, n_seen[:, None], (unseen / n_seen)[:, None])


def _urn(counts: Array, residuals: Array, sampled: Array, others: Array) -> Parts:
    """Return the parts of a total whose other units follow the sample as in Pólya's urn.

    A unit stands for a number of `others` with the mean a, the variance a (1 + a) and the scale
    a + 1/2 (Lo 1988). With the jackknife's factor n / (n - 1), the two variances add up to the
    unbiased one (Cochran 1977, theorem 5.5).
    """
    above = np.maximum(residuals, 0)
    below = above - residuals
    up, down = counts * above * above, counts * below
    squares, step = np.empty((2, 2, *up.shape[1:]))
    squares[0], squares[1] = up.sum(axis=0), over_kinds(down, below)
    step[0] = over_kinds(up, above) / (squares[0] + TINY)
    step[1] = squares[1] / (down.sum(axis=0) + TINY)
    jackknife = sampled / np.maximum(sampled - 1, 1)
    squares *= others * (1 + others) * jackknife
    step *= (others + 0.5) * jackknife
    return Parts(squares, step)


def _upward_share(tally: Tally, pair: Array, variance: Array, gap: Array, spread: Array) -> Array:
    """Two units show no skew, so return the most of their strata's variance that can be upward.

    If a share p of a stratum is at the top of its range and q at the bottom, then q of its variance
    pq is upward. Over the strata that is at most Σq² / Σq, by Jensen's inequality, and the product
    of the two units' gaps estimates q² without bias.
    """
    weight = pair * tally.stands_for * (1 + tally.stands_for)
    both_gaps = total(weight * gap * gap - pair * variance / 4)
    return np.clip(both_gaps / (total(weight * gap * spread) + TINY), 0, 1)


def _collapsed_variance(tally: Tally, at: tuple[Array, ...], gap: Array, spread: Array) -> Array:
    """One unit shows no spread, so take its residual from the other strata's mean.

    That overstates the variance (collapsed strata: Cochran 1977, section 5A.12). Strata differ in
    their values, so each mean is placed within its own range. A few such residuals can all be 0 by
    chance, so each part also gets the most that one of these strata can vary: a quarter of the
    squared range, shared among them.
    """
    sizes = (tally.sampled + tally.expanded) * ((tally.sampled > 0) & (spread > 0))
    places = sizes * np.clip(gap / (spread + TINY), 0, 1)
    quantity, size = at[0], sizes[at]
    others = total(sizes)[quantity] - size
    average = (total(places)[quantity] - places[at]) / np.maximum(others, 1)
    residual = np.where(others > 0, average * spread[at] - gap[at], 0)
    shared = 0.25 * spread[at] ** 2 / np.bincount(quantity)[quantity]
    return (np.maximum([residual, -residual], 0) ** 2 + shared) * size**2
