"""From a tally to both ends of its bounds, wave by wave."""

from dataclasses import replace

import numpy as np

from ..._data.claim import Claim
from ..._data.tally import Tally
from ..._numerics.arrays import Array, batches
from .bets import CAPITAL, Guess, place_bets
from .capital import VALUES_AT_ONCE, crossing, log_capital
from .history import History
from .ratios import least_ratio, lower_ratio, ratio_bets

# With fewer draws than this from a stratum, the first wave does better with even a rough guess.
_THIN_WAVE = 4


def sequential_bounds(tally: Tally, claim: Claim) -> tuple[Array, Array | None]:
    """Return each quantity's own bounds after each wave, and both ends' p-values of a threshold.

    Both are (waves, quantities, 2). The tally's `possible` kinds and its `guess` must follow from
    the design alone.
    """
    assert tally.waves is not None
    if not (claim.informed or tally.waves[0].sum(axis=0).mean() < _THIN_WAVE):
        tally = replace(tally, guess=None)
    assert tally.waves is not None
    per_quantity = tally.waves[:, :, 0].size * len(CAPITAL)
    results = np.empty((2, len(tally.waves), len(tally), 2))
    threshold = np.full(len(tally), claim.threshold or 0.0)

    def fill(source: Tally, which: Array) -> None:
        for part in batches(len(which), per_quantity, VALUES_AT_ONCE):
            at = which[part]
            results[:, :, at] = _both_ends(source[at], claim, threshold[at])

    if tally.denominator is None:
        fill(tally, np.arange(len(tally)))
    else:
        # A ratio whose denominator the design settles, such as accuracy, is a sum.
        bottom = tally.most(tally.denominator)
        known = (tally.spread(tally.denominator) == 0).all(axis=1) & (bottom > 0)
        threshold[known] *= bottom[known]
        fill(replace(tally, denominator=None), np.flatnonzero(known))
        results[0][:, known] /= bottom[known, None]
        fill(tally, np.flatnonzero(~known))
    return results[0], None if claim.threshold is None else results[1]


def _both_ends(tally: Tally, claim: Claim, threshold: Array) -> tuple[Array, Array]:
    def expand(by_kind: Array) -> Array:
        return np.broadcast_to(by_kind, tally.counts.shape)[:, None, None]

    assert tally.waves is not None
    counts = tally.waves.swapaxes(0, 1)[:, :, None].astype(float)
    drawn = counts.sum(axis=0)
    left = tally.unsampled + (drawn.sum(axis=0) - drawn.cumsum(axis=0))
    history = History(counts, expand(tally.possible), left, tally.continuous)
    guess = Guess.before_each_wave(history, None if tally.guess is None else expand(tally.guess))
    level = claim.tail_level(1)

    certain, best, evidence = [], [], []
    for sign, wanted in ((1.0, claim.lower), (-1.0, claim.upper)):
        values, null = sign * expand(tally.numerator), sign * threshold
        capital = np.full((len(left), 1, len(tally)), -np.inf)
        if tally.denominator is None:
            bound = least = history.least_totals(values).sum(axis=-1)[:, 0]
            if wanted:
                bets = place_bets(history, guess, values, history.value_range(values), level)
                capital = log_capital(history, bets, values)
                whole = (values % 1 == 0).all(axis=(0, 1, 2, 4)) & (not tally.continuous)
                bound = crossing(capital, bets.total[..., 0], level)
                bound = np.where(whole, np.ceil(bound), bound)
                capital = capital - bets.total[..., 0] * np.where(whole, np.floor(null), null)
        else:
            below = expand(tally.denominator).astype(float)
            bound = least = least_ratio(history, values, below)
            if wanted:
                bets = ratio_bets(history, guess, values, below, level)
                bound = lower_ratio(history, bets, values, below, level)
                if claim.threshold is not None:
                    capital = log_capital(history, bets, values - null[:, None] * below)
        certain.append(sign * least)
        best.append(sign * np.maximum.accumulate(bound, axis=0))
        highest = np.maximum.accumulate(np.logaddexp.reduce(capital, axis=1), axis=0)
        evidence.append(np.where(wanted & (least > null), np.inf, highest))
    # The best ends so far can cross only if one of them has missed.
    bounds = np.sort(np.clip(best, *certain), axis=0) + 0.0
    p_values = np.exp(np.minimum(np.log(claim.n_tails) - np.array(evidence), 0))
    return np.moveaxis(bounds, 0, -1), np.moveaxis(p_values, 0, -1)
