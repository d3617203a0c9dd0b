"""From a tally to both ends of its bounds, wave by wave."""

from dataclasses import replace

import numpy as np

from ..._data.claim import Claim
from ..._data.tally import Tally
from ..._numerics.arrays import Array, batches
from ..bounds import certain_bounds
from .bets import place_bets
from .capital import Capital, crossing
from .guess import Guess, learned_guess
from .history import History
from .one_count import ROUNDING, OneCount, lower_count
from .ratios import VALUES_AT_ONCE, lower_ratio


def tally_so_far(tally: Tally, first: int) -> Tally:
    """Tally the items up to each wave from position `first` on, by wave and then by quantity."""
    assert tally.waves is not None
    counts = tally.waves.cumsum(axis=0)[first:]
    repeated = replace(tally, waves=None)[np.tile(np.arange(len(tally)), len(counts))]
    so_far = np.concatenate(counts, axis=1)
    drawn_later = repeated.sampled - so_far.sum(axis=0)
    return replace(repeated, counts=so_far, unsampled=repeated.unsampled + drawn_later)


def sequential_bounds(tally: Tally, claim: Claim, first: int = 0) -> tuple[Array, Array | None]:
    """Bound each quantity by itself after each wave from position `first` on.

    Returns the bounds and, given a threshold, both ends' p-values, as (waves, quantities, 2).
    The tally's `possible` kinds and its `guess` must follow from the design alone.
    """
    assert tally.waves is not None
    claim = replace(claim, informed=claim.informed and tally.guess is not None)
    threshold, bottom = claim.threshold or 0.0, np.ones(len(tally))
    is_sum = np.full(len(tally), tally.denominator is None)
    if tally.denominator is not None:
        # A ratio whose denominator the design settles, such as accuracy, is a sum.
        most = tally.most(tally.denominator)
        is_sum = (tally.spread(tally.denominator) == 0).all(axis=1) & (most > 0)
        bottom[is_sum] = most[is_sum]

    results = np.empty((2, len(tally.waves), len(tally), 2))
    for source, chosen in (replace(tally, denominator=None), is_sum), (tally, ~is_sum):
        for part in batches(chosen.sum(), tally.waves[:, :, 0].size, VALUES_AT_ONCE):
            at = np.flatnonzero(chosen)[part]
            results[:, :, at] = _both_ends(
                History(source[at]), claim, threshold * bottom[at], first
            )
    ends, evidence = np.maximum.accumulate(results, axis=1)[:, first:]

    certain = certain_bounds(tally_so_far(tally, first)).reshape(ends.shape)
    ends = np.clip(ends * [1, -1] / bottom[:, None], certain[..., :1], certain[..., 1:])
    # The best ends so far can cross only if one of them has missed.
    bounds = np.sort(ends) + 0.0
    if claim.threshold is None:
        return bounds, None
    # Where the threshold is certainly passed, or certainly not, the bets do not matter.
    beyond = (certain - threshold) * [1, -1]
    evidence = np.where((beyond > 0) & [claim.lower, claim.upper], np.inf, evidence)
    evidence[(certain[..., ::-1] - threshold) * [1, -1] <= 0] = 0
    return bounds, np.exp(np.minimum(np.log(claim.n_tails) - evidence, 0))


def _both_ends(history: History, claim: Claim, threshold: Array, first: int) -> Array:
    """Return lower bounds and log evidence for each quantity and for its negative, side by side."""
    tally, signs = history.tally, 1.0 - 2 * np.array(claim.ends)
    sides = [(sign * history.expand(tally.numerator), sign * threshold) for sign in signs]
    if tally.denominator is None:
        wanted = _lower_sums(history, claim, sides)
    else:
        guess = learned_guess(history, claim)
        wanted = np.stack([_lower_ratio(history, guess, claim, *side, first) for side in sides], 2)
    results = np.full((2, len(history.drawn), len(tally), 2), -np.inf)
    results[..., claim.ends] = wanted.swapaxes(2, 3)
    return results


def _lower_sums(history: History, claim: Claim, sides: list[tuple[Array, Array]]) -> Array:
    """Return bounds and evidence, as (2, waves, sides, quantities)."""
    results = np.zeros((2, len(history.drawn), len(sides), len(history.tally)))
    exact = margin = np.zeros(len(history.tally), dtype=bool)
    if (history.uncertain.sum(axis=1) == 1).any():
        counts = [OneCount.of(history, claim, *side) for side in sides]
        exact, margin = counts[0].exact, counts[0].margin
    if not exact.all():
        # The count alone judges a margin up to a tie, so these bettors need not aim at that.
        unaimed = replace(claim, threshold=None) if margin.all() else claim
        guess = learned_guess(history, claim)
        results = np.stack([_lower_sum(history, guess, unaimed, *side) for side in sides], axis=2)
    (at,) = np.nonzero(exact | margin)
    if len(at):
        count, null = OneCount.join(counts, at), np.concatenate([null[at] for _, null in sides])
        bound, evidence = lower_count(count, claim, null)
        # Once it has ruled out a tie, the other bettors judge the margin.
        past_tie = count.margin & (np.maximum.accumulate(bound, axis=0) > null)
        just_past = np.minimum(bound, null + count.step / 2 * np.ceil(ROUNDING * count.size))
        others = np.maximum.accumulate(results[0][..., at].reshape(bound.shape), axis=0)
        bound = np.where(past_tie, np.maximum(others, just_past), bound)
        results[..., at] = np.reshape([bound, evidence], (*results.shape[:3], -1))
    return results


def _lower_sum(
    history: History, guess: Guess, claim: Claim, values: Array, threshold: Array
) -> Array:
    bets = place_bets(history, guess, claim, values, None, threshold)
    capital = Capital(history, bets).log(values, np.arange(len(threshold)))
    bound = crossing(capital, bets.total, claim.tail_level(1))
    whole = (values % 1 == 0).all(axis=(0, 1, 3)) & (not history.tally.continuous)
    null = np.where(whole, np.floor(threshold + ROUNDING * abs(threshold)), threshold)
    evidence = np.logaddexp.reduce(capital - bets.total * null)
    return np.array([np.where(whole, np.ceil(bound), bound), evidence])


def _lower_ratio(
    history: History, guess: Guess, claim: Claim, above: Array, threshold: Array, first: int
) -> Array:
    assert history.tally.denominator is not None
    below = history.expand(history.tally.denominator).astype(float)
    bets = place_bets(history, guess, claim, above, below, threshold)
    capital = Capital(history, bets)
    bound = lower_ratio(capital, above, below, claim.tail_level(1), first)
    if claim.threshold is None:
        return np.array([bound, np.zeros_like(bound)])
    at_threshold = capital.log(above - threshold[:, None] * below, np.arange(len(threshold)))
    evidence = np.logaddexp.reduce(at_threshold)
    # The search errs a little low, which must not contradict the p-value.
    ruled_out = evidence >= -np.log(claim.tail_level(1))
    past = np.where(ruled_out, np.nextafter(threshold, np.inf), -np.inf)
    return np.array([np.maximum(bound, past), evidence])
