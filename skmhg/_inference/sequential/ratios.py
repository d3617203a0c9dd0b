"""Lower bounds on ``above / below``, from the total of ``above - ratio × below`` being 0."""

import numpy as np

from ..._numerics.arrays import Array, batches
from .bets import CAPITAL, Bets, Guess, place_bets
from .capital import VALUES_AT_ONCE, crossing, log_capital
from .factors import stake_per_item, tilt
from .history import History, over_strata

_MOST_HALVINGS = 60
# The search interpolates once the log capital changes by less than this across its bracket.
_NARROW_BRACKET = 2.0
_ALL_BUT_QUANTITIES = 0, 1, 2, 4


def least_ratio(history: History, above: Array, below: Array) -> Array:
    """Return the least ratio that is possible after each wave, by Dinkelbach's iteration."""
    kinds = np.arange(len(above)).reshape(-1, 1, 1, 1, 1)

    def totals_if_cheapest(costs: Array) -> tuple[Array, Array]:
        cheapest = np.where(history.possible, costs, np.inf).argmin(axis=0)
        return _totals(history.so_far + history.left * (kinds == cheapest), above, below)

    top, bottom = totals_if_cheapest(-below)
    defined = bottom > 0
    ratio = np.where(defined, _divide(top, bottom), -np.inf)
    while True:
        costs = above - np.where(np.isfinite(ratio), ratio, 0) * below
        other = _divide(*totals_if_cheapest(costs))
        if not (other < ratio).any():
            return np.where(defined[:, 0, :, 0], ratio[:, 0, :, 0], _extreme_ratio(above, below))
        ratio = np.minimum(ratio, other)


def ratio_bets(history: History, guess: Guess, above: Array, below: Array, level: float) -> Bets:
    """Choose each bettor's bets for the ratio that it aims at, whichever is then tested."""

    def residuals(shares: Array) -> Array:
        cells = history.earlier + shares * (history.left + history.drawn)
        top, bottom = _totals(cells, above, below)
        return above - np.where(bottom > 0, _divide(top, bottom), 0) * below

    # Without a clue to the ratio, a stake that suits one end of its range could ruin the other.
    extremes, unit = _range(above, below)
    spans = [history.value_range(above - r[:, None] * below) for r in extremes.clip(-unit, unit)]
    likely, span = residuals(guess.shares), np.maximum(*spans)
    # A bettor's stake at the likely ratio shows which lower one it is best against.
    stakes = place_bets(history, guess, likely, span, level).stakes
    per_item = stake_per_item(stakes, history.drawn, history.left)
    aimed = residuals(tilt(guess.shares, likely, history.least_value(likely), per_item))
    return place_bets(history, guess, aimed, span, level)


def lower_ratio(history: History, bets: Bets, above: Array, below: Array, level: float) -> Array:
    """Return the largest ratio that each wave's capital rules out, as (waves, quantities).

    The search bisects, and finishes with a chord across the last bracket.
    Both are safe, since each bettor's log capital is concave and falling in the ratio. All waves
    halve the same range, so they share most of the points at which the capital is computed.
    """
    n_waves, _, n_quantities, _ = history.left.shape
    wave, quantity = np.divmod(np.arange(n_waves * n_quantities), n_quantities)
    # Angles stand for ratios, so that an infinite range can be halved too.
    extremes, unit = _range(above, below)
    angles = np.arctan(extremes / unit)[:, quantity]

    def capital_at(angle: Array, at: Array) -> Array:
        points, inverse = np.unique(quantity[at] + 1j * angle, return_inverse=True)
        result = np.empty((n_waves, len(CAPITAL), len(points)))
        for part in batches(len(points), bets.stakes[:, :, 0].size * len(above), VALUES_AT_ONCE):
            which = points[part].real.astype(np.intp)
            ratios = (unit[which] * np.tan(points[part].imag))[:, None]
            values = above[..., which, :] - ratios * below[..., which, :]
            result[..., part] = log_capital(history[which], bets[which], values)
        return result[wave[at], :, inverse]

    ends = np.array([capital_at(angle, np.arange(len(wave))) for angle in angles])
    surplus = np.logaddexp.reduce(ends, axis=-1) + np.log(level)
    rules_out = surplus[0] >= 0
    for _ in range(_MOST_HALVINGS):
        wide = surplus[0] > surplus[1] + _NARROW_BRACKET
        (at,) = np.nonzero(rules_out & (surplus[1] < 0) & wide)
        if not len(at):
            break
        middle = angles[:, at].mean(axis=0)
        capital = capital_at(middle, at)
        new = np.logaddexp.reduce(capital, axis=-1) + np.log(level)
        end = np.where(new >= 0, 0, 1)
        angles[end, at], ends[end, at], surplus[end, at] = middle, capital, new

    solvent = np.isfinite(ends).all(axis=0)
    drop = np.subtract(ends[0], ends[1], out=np.zeros_like(ends[0]), where=solvent)
    fraction = np.clip(crossing(np.where(solvent, ends[0], -np.inf), drop, level), 0, 1)
    low, high = unit[quantity] * np.tan(angles)
    bound = low + fraction * (high - low)
    return np.where(rules_out, bound, -np.inf).reshape(n_waves, n_quantities)


def _totals(cells: Array, above: Array, below: Array) -> tuple[Array, Array]:
    return over_strata((cells * above).sum(axis=0)), over_strata((cells * below).sum(axis=0))


def _divide(top: Array, bottom: Array) -> Array:
    """Divide, so that 0/0 is never the least ratio."""
    return np.divide(top, bottom, out=np.where(top < 0, -np.inf, np.inf), where=bottom > 0)


def _range(above: Array, below: Array) -> tuple[Array, Array]:
    """Return the extremes of each ratio, and a natural unit for it."""
    tops, bottoms = (abs(values).max(axis=_ALL_BUT_QUANTITIES) for values in (above, below))
    unit = np.divide(tops, bottoms, out=np.ones(len(tops)), where=tops * bottoms > 0)
    return np.array([_extreme_ratio(above, below), -_extreme_ratio(-above, below)]), unit


def _extreme_ratio(above: Array, below: Array) -> Array:
    """Return, for each quantity, the least ratio that any mix of the kinds can have."""
    least = _divide(above, below).min(axis=_ALL_BUT_QUANTITIES)
    return np.where(least < np.inf, least, 0)
