"""Lower bounds on ``above / below``, from the total of ``above - ratio × below`` being 0."""

import numpy as np

from ..._numerics.arrays import Array, batches
from .bets import ratio_extremes
from .capital import Capital, crossing

# Counts in one batch of quantities.
COUNTS_AT_ONCE = 1 << 17
_FIRST_HALVINGS, _MOST_HALVINGS = 3, 60
# The search interpolates once the log capital changes by less than this across its bracket.
_NARROW_BRACKET = 2.0


def lower_ratio(capital: Capital, above: Array, below: Array, level: float, first: int) -> Array:
    """Return ratios that each wave rules out, as (waves, quantities).

    From the wave at position `first` on, the best so far is the best there is. The search bisects,
    and ends with a chord across the last bracket. Both are safe, since each bettor's log capital
    is concave and falling in the ratio. All waves halve the same range, so they share most points.
    """
    n_bettors, n_waves, n_quantities = capital.bets.total.shape
    wave, quantity = np.divmod(np.arange(n_waves * n_quantities), n_quantities)
    # Angles stand for ratios, so that an infinite range can be halved too.
    extremes, unit = ratio_extremes(above, below)
    angles = np.arctan(extremes / unit)[:, quantity]

    def capital_at(angle: Array, at: Array) -> Array:
        points, inverse = np.unique(quantity[at] + 1j * angle, return_inverse=True)
        result = np.empty((n_bettors, n_waves, len(points)))
        for part in batches(len(points), capital.weights[0, :, 0].size, COUNTS_AT_ONCE):
            which = points[part].real.astype(np.intp)
            ratios = (unit[which] * np.tan(points[part].imag))[:, None]
            result[..., part] = capital.log(above[:, :, which] - ratios * below[:, :, which], which)
        return result[:, wave[at], inverse]

    # An end of the range is tried only if the bracket closes in on it.
    ends = np.full((2, n_bettors, len(wave)), -np.inf)
    surplus = np.outer([np.inf, -np.inf], np.ones(len(wave)))
    untried = np.ones(surplus.shape, dtype=bool)
    for halvings in range(_MOST_HALVINGS):
        best = np.maximum.accumulate(angles[0].reshape(n_waves, -1), axis=0)
        promising = angles[1] > best[np.maximum(wave, first), quantity]
        wide = surplus[0] > surplus[1] + _NARROW_BRACKET
        (at,) = np.nonzero((surplus[0] >= 0) & (surplus[1] < 0) & wide & promising)
        if not len(at):
            break
        ending = untried[:, at] & (halvings >= _FIRST_HALVINGS)
        point = np.select(list(ending), list(angles[:, at]), angles[:, at].mean(axis=0))
        found = capital_at(point, at)
        new = np.logaddexp.reduce(found) + np.log(level)
        end = np.select(list(ending), [0, 1], np.where(new >= 0, 0, 1))
        angles[end, at], ends[end, :, at], surplus[end, at] = point, found.T, new
        untried[end, at] = False

    solvent = np.isfinite(ends).all(axis=0)
    drop = np.subtract(ends[0], ends[1], out=np.zeros_like(ends[0]), where=solvent)
    fraction = np.clip(crossing(np.where(solvent, ends[0], -np.inf), drop, level), 0, 1)
    low, high = unit[quantity] * np.tan(angles)
    bound = low + fraction * (high - low)
    return np.where(~untried[0] & (surplus[0] >= 0), bound, -np.inf).reshape(n_waves, n_quantities)
