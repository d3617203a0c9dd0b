"""Which models beat which, from paired differences, with a joint error rate.

Each ordered pair is one hypothesis, "a is no better than b", and Holm's steps share the error rate
among them. A model's best rank is then one more than the number of models that beat it.

References
----------
Holm (1979), A simple sequentially rejective multiple test procedure. Scandinavian Journal of
Statistics 6, 65-70.
Mogstad, Romano, Shaikh and Wilhelm (2024), Inference for ranks with applications to mobility
across neighbourhoods and academic achievement across countries. Review of Economic Studies 91.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import bdtrc, ndtri

from .._data.claim import Claim
from .._data.item_values import ItemValues
from .._data.sample import UNKNOWN, Sample
from .._numerics.arrays import Array, batches
from .item_values import estimate_values, tally_values
from .means import in_plain_units

# Says which of some ordered pairs (models, models) show a difference at a one-sided level.
PairTest = Callable[[Array, float], Array]
_VALUES_AT_ONCE = 1 << 17


def rank_bounds(sample: Sample, values: ItemValues, claim: Claim) -> tuple[Array, bool]:
    """Return each model's best and worst rank, and whether they are guaranteed.

    `values` holds each model's scores, and the ends of any model's.
    """
    plain = len(sample.sizes) == 1 and sample.unit_fraction is None and not sample.n_waves
    exact = plain and not values.continuous
    test = (_sign_test if exact else _mean_test)(sample, in_plain_units(sample, values)[0])
    n_models = values.n_quantities
    pairs = ~np.eye(n_models, dtype=bool)
    # Over waves the bets depend on the level, so a test at one level implies none at another.
    n_steps = 1 if sample.n_waves else pairs.size
    if claim.simultaneous:
        beats = _holm(test, pairs, claim.alpha, n_steps)
        n_better, n_worse = beats.sum(axis=0), beats.sum(axis=1)
    else:
        n_better, n_worse = np.empty((2, n_models), dtype=int)
        for model, own in enumerate(~pairs):
            beats = _holm(test, pairs & (own | own[:, None]), claim.alpha, n_steps)
            n_better[model], n_worse[model] = beats[:, model].sum(), beats[model].sum()
    census = sample.inspected.count.sum() == sample.sizes.sum() and sample.unit_fraction is None
    guaranteed = exact or bool(sample.n_waves) or (census and not sample.unseen)
    return np.column_stack([1 + n_better, n_models - n_worse]), bool(guaranteed)


def _holm(test: PairTest, pairs: Array, alpha: float, n_steps: int) -> Array:
    """Test the pairs that are left at their share of `alpha`, until no more are rejected."""
    left = pairs.copy()
    for _ in range(n_steps):
        found = test(left, alpha / left.sum())
        left &= ~found
        if not found.any():
            break
    return pairs & ~left


def _sign_test(sample: Sample, values: ItemValues) -> PairTest:
    """Test pass or fail exactly, by the items that just one of the two models passes (McNemar).

    An item that was not inspected counts against each pair's winner.
    """
    known = sample.drawn.true != UNKNOWN
    passed = 1.0 * (values.drawn[0] > values.drawn_ends[0, 0])[:, known]
    wins = passed @ (1 - passed).T
    losses = wins.T + np.count_nonzero(~known)
    p_values = bdtrc(wins - 1, (wins + losses).astype(np.int64), 0.5)
    p_values[wins - losses > sample.sizes.sum() + sample.unseen - len(known)] = 0
    return lambda pairs, level: pairs & (p_values <= level)


def _mean_test(sample: Sample, values: ItemValues) -> PairTest:
    """Test each pair by the lower bound on the total of its differences."""
    scores = values.drawn[0]
    ranges = (np.ptp(ends[0], axis=0) for ends in (values.drawn_ends, values.frame_ends))
    drawn_ends, frame_ends = (np.array([[-each, each]]) for each in ranges)
    screen = _screen(sample, values.numerators)

    def test(pairs: Array, level: float) -> Array:
        found, doubtful = screen(level)
        first, second = np.nonzero(pairs & doubtful)
        # At a tie either direction is an error, so each pair's interval has two tails.
        claim = Claim(2 * level, simultaneous=False)
        for some in batches(len(first), len(sample.drawn) + frame_ends.shape[-1], _VALUES_AT_ONCE):
            a, b = first[some], second[some]
            gaps = _with_shared_ends(scores[a] - scores[b], drawn_ends, frame_ends)
            found[a, b] = estimate_values(sample, gaps, claim).bounds[:, 0] > 0
        return pairs & found

    return test


def _with_shared_ends(values: Array, drawn_ends: Array, frame_ends: Array) -> ItemValues:
    """Make sums of `values` (quantities, sets), all of which have the same ends."""
    n_quantities = len(values)
    return ItemValues(
        values[None], drawn_ends.repeat(n_quantities, 2), frame_ends.repeat(n_quantities, 2)
    )


def _screen(sample: Sample, totals: ItemValues) -> Callable[[float], tuple[Array, Array]]:
    """Sort out the pairs that are clearly apart, and those whose bounds must be computed.

    A bound lies near z standard errors from its estimate: at most log(1 / level) of the largest
    steps further, as in Bernstein's inequality. One matrix product gives all the standard errors.
    """
    n_models = totals.n_quantities
    shared = _with_shared_ends(totals.drawn[0], totals.drawn_ends, totals.frame_ends)
    (tally,) = tally_values(sample, shared)
    sampled, others = tally.sampled, tally.stands_for
    irregular = sample.n_waves or sample.has_unknown or sample.unseen
    if irregular or (others[sampled < 2] > 0).any() or not others.any():
        everything = np.ones((n_models, n_models), dtype=bool)
        return lambda level: (~everything, everything)

    means = tally.means(tally.numerator)
    estimates, residuals = (means * (sampled + tally.expanded)).sum(axis=1), tally.numerator - means
    weights = tally.counts * others * (1 + others) * sampled / np.maximum(sampled - 1, 1)
    scaled = np.moveaxis(np.sqrt(weights) * residuals, 1, 0).reshape(n_models, -1)
    covariance = scaled @ scaled.T
    variance = np.diag(covariance) + np.diag(covariance)[:, None] - 2 * covariance
    gaps, errors = estimates[:, None] - estimates, np.sqrt(np.maximum(variance, 0))
    step = (tally.spread(tally.numerator) * (1 + others) * (others > 0)).max()

    def screen(level: float) -> tuple[Array, Array]:
        excess, slack = gaps + ndtri(level) * errors, -np.log(level) * step
        return excess > slack, (-slack / 3 < excess) & (excess <= slack) & (gaps > 0)

    return screen
