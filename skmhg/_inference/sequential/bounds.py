"""From a tally to both ends of its bounds, wave by wave."""

from dataclasses import replace

import numpy as np

from ..._data.claim import Claim
from ..._data.tally import Tally
from ..._numerics.arrays import Array, batches
from ..bounds import certain_bounds
from .bets import place_bets
from .capital import Capital, crossing
from .history import History, running
from .one_count import ROUNDING, OneCount, lower_count
from .ratios import COUNTS_AT_ONCE, lower_ratio


def tally_so_far(tally: Tally, first: int) -> Tally:
    """Tally the items up to each wave from position `first` on, by wave and then by quantity."""
    assert tally.waves is not None
    counts = running(tally.waves)[first:]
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

    # An upper bound is a lower bound on the negative, so each wanted end is a quantity.
    results = np.full((2, len(tally.waves), len(tally), 2), -np.inf)
    for source, chosen in (replace(tally, denominator=None), is_sum), (tally, ~is_sum):
        quantities, sides = np.nonzero(np.outer(chosen, [claim.lower, claim.upper]))
        for part in batches(len(sides), tally.waves[:, :, 0].size, COUNTS_AT_ONCE):
            at, sign = quantities[part], 1.0 - 2 * sides[part]
            some, null = source[at], sign * threshold * bottom[at]
            history = History(replace(some, numerator=sign[:, None] * some.numerator))
            results[:, :, at, sides[part]] = (
                _lower_sum(history, claim, null)
                if source.denominator is None
                else _lower_ratio(history, claim, null, first)
            )
    ends, evidence = np.maximum.accumulate(results, axis=1)[:, first:]

    certain = certain_bounds(tally_so_far(tally, first)).reshape(ends.shape)
    ends = np.clip(ends * [1, -1] / bottom[:, None], certain[..., :1], certain[..., 1:])
    # The best ends so far can cross only if one of them has missed.
    bounds = np.sort(ends) + 0.0
    if claim.threshold is None:
        return bounds, None
    # Where the threshold is certainly passed, or certainly not, the bets do not matter.
    passed, may_pass = (
        (each - threshold) * [1, -1] > ROUNDING * abs(threshold)
        for each in (certain, certain[..., ::-1])
    )
    evidence[passed & [claim.lower, claim.upper]] = np.inf
    evidence[~may_pass] = 0
    return bounds, np.exp(np.minimum(np.log(claim.n_tails) - evidence, 0))


def _lower_sum(history: History, claim: Claim, threshold: Array) -> Array:
    """Return lower bounds and log evidence against the threshold, as (2, waves, quantities)."""
    if (history.uncertain.sum(axis=1) != 1).all():
        return _bet_on_sum(history, claim, threshold)
    count = OneCount.of(history, claim, threshold)
    results = np.zeros((2, *history.drawn.shape[:2]))
    if not count.exact.all():
        # The count alone judges a margin up to a tie, so these bettors need not aim at that.
        unaimed = replace(claim, threshold=None) if count.margin.all() else claim
        results = _bet_on_sum(history, unaimed, threshold)
    (at,) = np.nonzero(count.exact | count.margin)
    if len(at):
        count, null = count[at], threshold[at]
        bound, evidence = lower_count(count, claim, null)
        # Once it has ruled out a tie, the other bettors judge the margin.
        past_tie = count.margin & (np.maximum.accumulate(bound, axis=0) > null)
        just_past = np.minimum(bound, null + count.step / 2 * np.ceil(ROUNDING * count.size))
        others = np.maximum.accumulate(results[0][:, at], axis=0)
        results[..., at] = np.where(past_tie, np.maximum(others, just_past), bound), evidence
    return results


def _bet_on_sum(history: History, claim: Claim, threshold: Array) -> Array:
    values, bets = history.above, place_bets(history, claim, threshold)
    capital = Capital(history, bets).log(values, np.arange(len(threshold)))
    bound = crossing(capital, bets.total, claim.tail_level(1))
    whole = (values % 1 == 0).all(axis=(0, 1, 3)) & (not history.tally.continuous)
    null = np.where(whole, np.floor(threshold + ROUNDING * abs(threshold)), threshold)
    evidence = np.logaddexp.reduce(capital - bets.total * null)
    return np.array([np.where(whole, np.ceil(bound), bound), evidence])


def _lower_ratio(history: History, claim: Claim, threshold: Array, first: int) -> Array:
    above, below = history.above, history.below
    assert below is not None
    capital = Capital(history, place_bets(history, claim, threshold))
    bound = lower_ratio(capital, above, below, claim.tail_level(1), first)
    if claim.threshold is None:
        return np.array([bound, np.zeros_like(bound)])
    at_threshold = capital.log(above - threshold[:, None] * below, np.arange(len(threshold)))
    evidence = np.logaddexp.reduce(at_threshold)
    # The search errs a little low, which must not contradict the p-value.
    ruled_out = evidence >= -np.log(claim.tail_level(1))
    past = np.where(ruled_out, np.nextafter(threshold, np.inf), -np.inf)
    return np.array([np.maximum(bound, past), evidence])
