"""One wave's draws from one stratum, as an estimate of ``exp(stake × the total left before it)``.

Both estimates here are never negative, and their expectation is at most that exponential,
whatever the stratum holds. Their logarithms are concave and increasing in the values and in the
least possible value, which the search for a ratio relies on. docs/mathematics/waves.md has
the proofs.

Arguments have the kinds of item on the first axis, where they have them, and broadcast.
"""

import numpy as np

from ..._numerics.arrays import TINY, Array
from ..._numerics.special import factorial_remainder

_NEWTON_STEPS = 4
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)
# The integral's limits below and above its mode, in widths of the peak.
_LIMITS = 5, 8
# Taken off the integral's logarithm. It exceeds the rule's error against exact arithmetic.
_QUADRATURE_ERROR = 1e-4


def stake_per_item(stake: Array | float, drawn: Array, left: Array) -> Array:
    """Spread a stake on the total over `drawn` items, which leave `left` others behind."""
    return stake * ((left + (drawn + 1) / 2) / np.maximum(drawn, 1))


def best_centre(low: Array, mean: Array | float, variance: Array, per_item: Array) -> Array:
    """Return the centre that maximises the expected `log_penalty`.

    That is for items of two values, of which `low` is the lower, with this mean and variance.
    """
    fall = np.maximum(mean - low, TINY)
    span = fall + variance / fall
    # The lesser root of a quadratic. The steps are taken in place, as the arrays are large.
    gap = per_item * span
    gap += 1
    root = np.asarray(gap - 2 * fall / span)
    root *= root
    root += 4 * variance / span / span
    gap += np.sqrt(root, out=root)
    return low + 2 * fall / gap


def log_penalty(excess: Array | float, centre: Array, per_item: Array) -> Array:
    """Return ``log(1 + z) - z``, where ``z`` is an item's stake times its distance from a centre.

    The stake times the expansion estimate, plus this for each item, is the log of one estimate.
    The item's `excess` and the `centre` are measured from the least possible value.
    """
    z = per_item * (excess - centre)
    # A ratio's values fall as the search goes on, and the centre must stay within one stake of the
    # least of them. Taking the worse of the two centres keeps the result concave and monotone.
    result, reach = _penalty(z), per_item * excess
    if reach.max(initial=0) > 1:
        reach -= 1
        np.minimum(result, _penalty(np.maximum(z, reach, out=z)), out=result)
    return result


def _penalty(z: Array) -> Array:
    result = np.maximum(z, -1)
    with np.errstate(divide="ignore"):
        np.log1p(result, out=result)
    result -= z
    return result


def log_centre_free(counts: Array, excess: Array, left: Array, stake: Array) -> Array:
    """Return the log of an estimate that needs no centre, but several draws and an item `left`.

    The total is that of each item's `excess` over the least possible value. With
    ``y = exp(stake × excess) - 1``, the target is the product of ``1 + y`` over the stratum: a sum
    over its subsets. This is the Horvitz–Thompson estimate of that sum, written as an integral
    whose cost does not depend on the number drawn.
    """
    gaps = stake * excess
    if len(counts) == 2 and counts[1].max() <= len(_NODES) and not excess[0].any():
        return _log_subset_sum(counts[1], counts.sum(axis=0), left, gaps[1])
    odds = _unit_root(counts * np.exp(-gaps) / left, -np.expm1(-gaps))
    mode = left * np.log1p(odds)

    kind_odds = np.exp(-gaps) / (odds - np.expm1(-gaps))
    slope = (counts * kind_odds).sum(axis=0) / left - 1  # 0, unless the mode is at 0.
    curvature = (counts * kind_odds * (1 + kind_odds)).sum(axis=0) / left**2
    width = 1 / np.sqrt(curvature + slope**2)
    start = np.maximum(mode - _LIMITS[0] * width, 0)
    half = (mode + _LIMITS[1] * width - start) / 2

    u = start + np.multiply.outer(_NODES + 1, half)
    log_integrand = -u
    for count, gap in zip(counts, gaps, strict=True):
        log_integrand += count * np.log(-np.expm1(-gap - u / left))
    peak = log_integrand.max(axis=0)
    integral = half * np.tensordot(_WEIGHTS, np.exp(log_integrand - peak), 1)
    drawn, own = counts.sum(axis=0), (counts * gaps).sum(axis=0)
    return own + log_choose(drawn, left) + peak + np.log(integral) - _QUADRATURE_ERROR


def _log_subset_sum(n_high: Array, drawn: Array, left: Array, gap: Array) -> Array:
    """Add up that estimate term by term, which is faster for a few high items of one value."""
    j = np.arange(n_high.max())[:, None, None]
    factors = (
        np.maximum(n_high - j, 0) * abs(drawn + left - j) / ((j + 1) * np.maximum(drawn - j, 1))
    )
    with np.errstate(divide="ignore"):
        terms = np.log(factors).cumsum(axis=0) + (j + 1) * (gap + np.log(-np.expm1(-gap)))
    peak = terms.max(axis=0, initial=0)
    return peak + np.log(np.exp(-peak) + np.exp(terms - peak).sum(axis=0))


def _unit_root(weights: Array, offsets: Array) -> Array:
    """Solve ``Σ weights / (root + offsets) = 1`` from below; about 0 if it has no root."""
    root = np.maximum((weights - offsets).max(axis=0), TINY)
    for _ in range(_NEWTON_STEPS):
        # Newton's method on the sum's reciprocal, which is concave and nearly straight.
        terms = weights / (root + offsets)
        value, slope = terms.sum(axis=0), (terms / (root + offsets)).sum(axis=0)
        root = root + value * np.maximum(value - 1, 0) / np.maximum(slope, TINY)
    return root


def log_choose(drawn: Array, left: Array) -> Array:
    """Return ``log C(drawn + left, drawn)``, accurately however large `left` is."""
    entropy = drawn * np.log1p(left / np.maximum(drawn, 1))
    entropy += left * np.log1p(drawn / np.maximum(left, 1))
    remainders = [factorial_remainder(each) for each in (drawn + left, drawn, left)]
    return entropy + remainders[0] - remainders[1] - remainders[2]
