"""One wave's draws from one stratum, as an estimate of ``exp(stake × the total left before it)``.

Both estimates here are never negative, and their expectation is at most that exponential,
whatever the stratum holds. Their logarithms are concave and increasing in the values and in the
least possible value, which the search for a ratio relies on. docs/mathematics/waves.md has
the proofs.

Arguments have the kinds of item on the first axis, where they have them, and broadcast.
"""

import numpy as np

from ..._numerics.arrays import Array
from ..._numerics.special import factorial_remainder

_NEWTON_STEPS = 4
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)
# How far the integral reaches below and above its mode, in widths of the peak.
_REACH = 5, 8
# Taken off the integral's logarithm. It exceeds the rule's error against exact arithmetic.
_QUADRATURE_ERROR = 1e-4
TINY = 1e-100


def stake_per_item(stake: Array, drawn: Array, left: Array) -> Array:
    """Spread a stake on the total over `drawn` items, which leave `left` others behind."""
    return stake * ((left + (drawn + 1) / 2) / np.maximum(drawn, 1))


def tilt(shares: Array, values: Array, least: Array, per_item: Array) -> Array:
    """Return the shares against which this stake is the best, if the true ones are `shares`."""
    gaps = per_item * np.maximum(values - least, 0)
    tilted = shares / (_unit_root(shares, gaps) + gaps)
    return tilted / np.maximum(tilted.sum(axis=0), TINY)


def best_centre(shares: Array, values: Array, least: Array, per_item: Array) -> Array:
    """Return the centre that maximises the expected `log_centred`, if the `shares` are right."""
    centre = (tilt(shares, values, least, per_item) * values).sum(axis=0)
    return np.minimum(centre, least + 1 / np.maximum(per_item, TINY))


def log_centred(
    counts: Array, values: Array, least: Array, left: Array, stake: Array, centre: Array
) -> Array:
    """Return the log of an estimate that loses with the items' distances from a `centre`.

    It is the stake times the expansion estimate, plus ``log(1 + z) - z`` for each item, where
    ``z`` is the item's stake times its distance.
    """
    drawn = counts.sum(axis=0)
    per_item = np.where(left > 0, stake_per_item(stake, drawn, left), 0)

    def penalty(distances: Array) -> Array:
        z = np.where(counts > 0, np.maximum(distances, -1), 0)
        with np.errstate(divide="ignore"):
            return (counts * (np.log1p(z) - z)).sum(axis=0)

    distances = per_item * (values - centre)
    loss = penalty(distances)
    # A ratio's values fall as the search goes on, and the centre must follow the least of them.
    # Taking the worse of the two centres keeps the result concave and monotone.
    excess = per_item * (centre - least) - 1
    if (excess > 0).any():
        loss = np.minimum(loss, penalty(distances + np.maximum(excess, 0)))
    expansion = (counts * values).sum(axis=0) * (drawn + left) / np.maximum(drawn, 1)
    return stake * expansion + loss


def log_centre_free(counts: Array, values: Array, least: Array, left: Array, stake: Array) -> Array:
    """Return the log of an estimate that needs no centre, but several draws and an item `left`.

    With ``y = exp(stake × (value - least)) - 1``, the target is the product of ``1 + y`` over
    the stratum: a sum over its subsets. This is the Horvitz–Thompson estimate of that sum,
    written as an integral whose cost does not depend on the number drawn.
    """
    drawn = counts.sum(axis=0)
    gaps = stake * np.maximum(values - least, 0)
    odds = _unit_root(counts * np.exp(-gaps) / left, -np.expm1(-gaps))
    mode = left * np.log1p(odds)

    kind_odds = np.exp(-gaps) / (odds - np.expm1(-gaps))
    slope = (counts * kind_odds).sum(axis=0) / left - 1  # 0, unless the mode is at 0.
    curvature = (counts * kind_odds * (1 + kind_odds)).sum(axis=0) / left**2
    width = 1 / np.sqrt(curvature + slope**2)
    start = np.maximum(mode - _REACH[0] * width, 0)
    half = (mode + _REACH[1] * width - start) / 2

    u = start + np.multiply.outer(_NODES + 1, half)
    log_integrand = -u
    for count, gap in zip(counts, gaps, strict=True):
        log_integrand += count * np.log(-np.expm1(-gap - u / left))
    peak = log_integrand.max(axis=0)
    integral = half * np.tensordot(_WEIGHTS, np.exp(log_integrand - peak), 1)
    certain = (counts * values).sum(axis=0) + left * least
    return stake * certain + _log_choose(drawn, left) + peak + np.log(integral) - _QUADRATURE_ERROR


def _unit_root(weights: Array, offsets: Array) -> Array:
    """Solve ``Σ weights / (root + offsets) = 1`` from below; about 0 if it has no root."""
    root = np.maximum((weights - offsets).max(axis=0), TINY)
    for _ in range(_NEWTON_STEPS):
        # Newton's method on the sum's reciprocal, which is concave and nearly straight.
        terms = weights / (root + offsets)
        value, slope = terms.sum(axis=0), (terms / (root + offsets)).sum(axis=0)
        root = root + value * np.maximum(value - 1, 0) / np.maximum(slope, TINY)
    return root


def _log_choose(drawn: Array, left: Array) -> Array:
    """Return ``log C(drawn + left, drawn)``, accurately however large `left` is."""
    entropy = drawn * np.log1p(left / drawn) + left * np.log1p(drawn / left)
    remainders = factorial_remainder(np.array([drawn + left, drawn, left]))
    return entropy + remainders[0] - remainders[1] - remainders[2]
