"""The steps of the proof, each by enumeration, and then the bounds over every path."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from math import comb, log, prod

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import hypergeom, multivariate_hypergeom

from skmhg import audit_classifier
from skmhg._data.claim import Claim
from skmhg._data.tally import Tally
from skmhg._inference import sequential
from skmhg._inference.estimates import estimate_each_wave, estimate_tally
from skmhg._inference.sequential.bets import place_bets
from skmhg._inference.sequential.capital import Capital
from skmhg._inference.sequential.factors import (
    best_centre,
    log_centre_free,
    log_penalty,
    stake_per_item,
)
from skmhg._inference.sequential.history import History
from skmhg._numerics.hypergeometric import UNBOUNDED

CLAIM = Claim(0.05, simultaneous=False)


def tally_of(waves, sizes, numerator, denominator=None):
    """Take waves as (waves, kinds, quantities, strata), and values as (kinds, strata or 1)."""
    counts = np.sum(waves, axis=0, dtype=float)
    above, below = (
        None if v is None else np.reshape(v, (len(counts), 1, -1)) for v in (numerator, denominator)
    )
    unsampled, unseen = sizes - counts.sum(axis=0), np.zeros(counts.shape[1])
    return Tally(counts, counts >= 0, above, below, unsampled, unseen, np.asarray(waves))


def results_of(tally, claim, expected=None):
    guess = None if expected is None else np.broadcast_to(expected, tally.counts.shape)
    return sequential.sequential_bounds(replace(tally, guess=guess), replace(claim, informed=True))


def bounds_of(*arguments):
    return results_of(*arguments)[0]


def capital_of(tally, claim=CLAIM):
    history, threshold = History(tally), np.full(len(tally), claim.threshold or 0.0)
    return Capital(history, place_bets(history, claim, threshold))


def splits(n, parts):
    return np.array([c for c in product(range(n + 1), repeat=parts) if sum(c) == n])


def simulate(population, allocations, n_runs, seed=0):
    """Draw waves from a population of (kinds, strata)."""
    rng, (n_kinds, n_strata) = np.random.default_rng(seed), np.shape(population)
    waves = np.zeros((len(allocations), n_kinds, n_runs, n_strata))
    for run, stratum in product(range(n_runs), range(n_strata)):
        items = rng.permutation(np.repeat(range(n_kinds), np.transpose(population)[stratum]))
        parts = np.split(items, np.cumsum(allocations, axis=0)[:, stratum])[:-1]
        waves[:, :, run, stratum] = [np.bincount(part, minlength=n_kinds) for part in parts]
    return waves


def test_the_centre_free_estimate_is_the_sum_over_subsets():
    values, stake, size = np.array([-1.0, 0.5, 0.5, 2.0, 2.0]), 0.3, 9
    y = np.expm1(stake * (values + 1))
    subsets = sum(
        prod(chosen) * comb(size, j) / comb(5, j) for j in range(6) for chosen in combinations(y, j)
    )
    one = np.ones(1)
    found = log_centre_free(np.ones((5, 1)), values[:, None] + 1, 4 * one, stake * one)
    assert_allclose(found, log(subsets), atol=1e-3)


def test_the_integral_never_exceeds_exact_arithmetic():
    rng, one = np.random.default_rng(0), np.ones(1)
    for _ in range(400):
        drawn = int(rng.integers(3, 60))
        left = int(np.exp(rng.uniform(0, rng.choice([3, 60]))))
        hits, size = rng.binomial(drawn, rng.beta(0.5, 0.5)), drawn + left
        stake = 10 ** rng.uniform(-3, 1.5) * drawn / size
        y = Fraction(np.expm1(stake))
        exact = sum(y**j * comb(hits, j) * comb(size, j) / comb(drawn, j) for j in range(hits + 1))
        counts, values = np.reshape([[drawn - hits, hits], [0.0, 1.0]], (2, 2, 1, 1))
        # With the least value first, a few hits are summed term by term.
        for step in 1, -1:
            found = log_centre_free(counts[::step], values[::step], float(left) * one, stake * one)
            assert -0.01 < found.item() - (log(exact.numerator) - log(exact.denominator)) <= 1e-9


@pytest.mark.parametrize("drawn", [1, 3, 6, 7])
@pytest.mark.parametrize("stake", [0.01, 0.2, 3.0])
def test_each_estimate_expects_at_most_its_target(drawn, stake):
    values, samples, strata = np.array([0, 1.3, 3.0]), splits(drawn, 3), splits(8, 3)
    weights = np.array([multivariate_hypergeom.pmf(samples, s, drawn) for s in strata])
    centres, per_item = (
        np.array([[-2], [0], [1], [1.3], [2], [3], [6]]),
        stake_per_item(stake, drawn, 8 - drawn),
    )
    penalties = np.where(
        samples > 0, log_penalty(values, centres, per_item + 0 * centres)[:, None], 0
    )
    estimates = list(stake * 8 / drawn * samples @ values + (samples * penalties).sum(axis=-1))
    if drawn >= 3:
        estimates.append(
            log_centre_free(
                samples.T * 1.0, values[:, None], 8.0 - drawn + 0 * samples[:, 0], stake
            )
        )
    ratios = np.exp(estimates) @ weights.T / np.exp(stake * strata @ values)
    assert 0.99 < ratios.max() <= 1 + 1e-12


def test_the_best_centre_maximises_the_expected_log():
    shares, values = np.array([[0.1], [0.9]]), np.array([[0.0], [1.0]])
    for per_item in (0.2, 1.0, 5.0):
        centres = np.linspace(0, min(1, 0.9999 / per_item), 5000)
        gains = (shares * np.log1p(per_item * (values - centres))).sum(axis=0) + per_item * centres
        found = best_centre(0, 0.9, 0.09, per_item)
        assert_allclose(found, centres[gains.argmax()], atol=1e-3)


def follow_the_hits(hits):
    """Chase the stratum with more hits, and at times skip the other."""
    return (5, 0) if hits[0] > hits[1] + 1 else (1, 4) if hits[1] > hits[0] else (3, 2)


def every_path(first, n_waves):
    """Return the waves of two kinds and two strata on every path of that adaptive design."""
    paths = [[]]
    for _ in range(n_waves):
        longer = []
        for path in paths:
            drawn = follow_the_hits(np.sum(path, axis=0)[0]) if path else first
            for hits in product(*(range(n + 1) for n in drawn)):
                longer.append([*path, [hits, np.subtract(drawn, hits)]])
        paths = longer
    return np.transpose(paths, (1, 2, 0, 3))


SIZES = np.array([24, 14])
PATHS = every_path((5, 3), 3)
POPULATIONS = np.array(list(product(*(range(size + 1) for size in SIZES))))


@pytest.fixture(scope="module")
def path_probabilities():
    """Return the probability of each path in each population, as (populations, paths)."""
    hits, drawn = PATHS[:, 0], PATHS.sum(axis=1)
    by_stratum = []
    for h, size in enumerate(SIZES):
        # Given the hits in all, each way to place them among the items drawn is as likely.
        k, n = hits[..., h].sum(axis=0), drawn[..., h].sum(axis=0)
        ways = np.vectorize(comb)(drawn[..., h], hits[..., h]).prod(axis=0)
        marked = np.arange(size + 1)[:, None]
        by_stratum.append(hypergeom.pmf(k, size, marked, n) * ways / np.vectorize(comb)(n, k))
    probabilities = by_stratum[0][POPULATIONS[:, 0]] * by_stratum[1][POPULATIONS[:, 1]]
    assert_allclose(probabilities.sum(axis=1), 1)
    return probabilities


def true_totals(values):
    return POPULATIONS @ np.array(values)[0] + (SIZES - POPULATIONS) @ np.array(values)[1]


@pytest.mark.parametrize(
    "claim", [CLAIM, replace(CLAIM, threshold=5, informed=True), replace(CLAIM, planned_items=18)]
)
@pytest.mark.parametrize("values", [[[1, 1], [0, 0]], [[-1, 2.5], [1, 0.5]]])
def test_the_capital_at_the_truth_expects_at_most_one(values, claim, path_probabilities):
    tally = tally_of(PATHS, SIZES, values)
    tally = replace(tally, guess=np.broadcast_to([[[0.8]], [[0.2]]], tally.counts.shape))
    bettors = capital_of(tally, claim)
    bets, each = bettors.bets, bettors.history.above
    against_zero = bettors.log(each, np.arange(len(tally)))
    most = 0
    for truth, weights in zip(true_totals(values)[::5], path_probabilities[::5], strict=True):
        at = weights > 0
        capital = np.exp(against_zero[..., at] - bets.total[..., at] * truth).sum(axis=0)
        expected = capital @ weights[at]
        assert expected.max() <= 1 + 1e-9
        most = max(most, expected[-1])
    assert most > (0.9 if claim.threshold is None else 0.5)


@pytest.mark.parametrize(
    "claim",
    [
        CLAIM,
        Claim(0.3, False, upper=False),
        Claim(0.5, False, lower=False),
        Claim(0.3, False, upper=False, threshold=0.4, planned_items=15),
    ],
)
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ([[1, 1], [0, 0]], None),
        ([[-1, 2.5], [1, 0.5]], None),
        ([[1, 0], [0, 0]], [[1, 1], [0, 0]]),  # Recall.
        ([[1, -1], [0, 0.5]], [[2, 1], [1, 0]]),
    ],
)
def test_the_chance_of_ever_missing_stays_within_alpha(above, below, claim, path_probabilities):
    expected = None if claim.threshold is None else [[[0.8, 0.3]], [[0.2, 0.7]]]
    bounds, p_values = results_of(tally_of(PATHS, SIZES, above, below), claim, expected)
    if p_values is not None:
        assert_array_equal(p_values[..., 0] <= claim.alpha, bounds[..., 0] > claim.threshold)
    bottom = np.ones(len(POPULATIONS)) if below is None else true_totals(below)
    truth = (true_totals(above)[bottom > 0] / bottom[bottom > 0])[:, None]
    missed = (truth < bounds[..., 0].max(axis=0) - 1e-12) | (
        truth > bounds[..., 1].min(axis=0) + 1e-12
    )
    worst = (missed * path_probabilities[bottom > 0]).sum(axis=1).max()
    assert 0 < worst <= claim.alpha


def test_a_tie_is_seldom_certified_however_often_one_looks():
    waves = simulate([[3000, 2000], [2000, 3000]], [(50, 50)] * 100, n_runs=300)
    bounds = bounds_of(tally_of(waves, 5000, [1, -1]), Claim(0.05, False, upper=False))
    assert 0 < (bounds[..., 0] > 0).any(axis=0).mean() <= 0.05


def random_ratio(rng):
    population = rng.integers(0, 400, (3, 3)) * rng.choice([0, 1, 1], (3, 3)) + [[60], [0], [0]]
    waves = simulate(population, rng.integers(0, 15, (4, 3)), 1, seed=rng.integers(1000))
    above, below = rng.integers(-1, 3, (2, 3, 3)) * 1.0
    return waves, population.sum(axis=0), above, abs(below) + np.array([[0.5], [0], [0]])


@pytest.mark.parametrize("seed", range(6))
def test_the_search_for_a_ratio_agrees_with_a_scan(seed):
    waves, sizes, above, below = random_ratio(np.random.default_rng(seed))
    tally = tally_of(waves, sizes, above, below)
    found = bounds_of(tally, Claim(0.05, False, upper=False))[:, 0, 0]
    certain = bounds_of(tally, Claim(0.05, False, lower=False))[:, 0, 0]

    ratios, copies = np.linspace(-4, 4, 4001), np.zeros(4001, dtype=int)
    capital = capital_of(tally).log(
        above[:, None, None] - ratios[:, None] * below[:, None, None], copies
    )
    with np.errstate(invalid="ignore"):  # A ruined bettor has a log capital of -inf.
        assert not (np.diff(capital) > 1e-2).any()
        assert not (np.diff(capital, 2) > 1e-2).any()
    ruled_out = logsumexp(capital, axis=0) >= np.log(20)
    scan = np.maximum.accumulate(np.where(ruled_out, ratios, -4).max(axis=1))
    gap = found.clip(-4, 4) - np.maximum(scan, certain)
    assert ((gap > -0.02) & (gap < 0.002)).all()


@pytest.mark.parametrize("ratio", [0.05, 0.5, 0.95])
def test_items_that_are_worth_nothing_have_the_penalty_that_others_would(ratio):
    population = np.array([[80, 5, 2, 1], [20, 300, 900, 500]])
    waves = simulate(population, [(8, 5, 2, 9)] * 4, n_runs=3)
    tally = tally_of(waves, population.sum(axis=0), [[1, 0, 0, 0], [0] * 4], [1, 0])
    history, quantities = History(tally), np.array([2, 0, 0, 1])
    bets = place_bets(history, CLAIM, np.zeros(3))
    values = (history.above - ratio * history.below)[:, :, quantities]
    found, width = Capital(history, bets).log(values, quantities), bets.stakes.shape[-1]
    assert history.entries.n_moving < width
    vars(history)["entries"] = history.entries._replace(n_moving=width)
    assert_allclose(found, Capital(history, bets).log(values, quantities), atol=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_an_unwanted_end_is_the_one_that_is_certain(seed):
    waves, sizes, above, below = random_ratio(np.random.default_rng(seed))
    counts = waves.sum(axis=0)[:, 0]
    left = sizes - counts.sum(axis=0)
    fillings = [counts + np.eye(3)[:, kinds] * left for kinds in product(range(3), repeat=3)]
    tops, bottoms = (np.sum(fillings * values, axis=(1, 2)) for values in (above, below))
    for denominator, possible in ((None, tops), (below, tops / bottoms)):
        tally = tally_of(waves, sizes, above, denominator)
        least = bounds_of(tally, Claim(0.05, False, lower=False))[-1, 0, 0]
        most = bounds_of(tally, Claim(0.05, False, upper=False))[-1, 0, 1]
        assert_allclose([least, most], [possible.min(), possible.max()])


@pytest.mark.parametrize("denominator", [None, [1, 1, 0]])
def test_a_bound_ignores_later_waves_and_other_quantities(denominator):
    population = np.array([[300, 20], [30, 60], [70, 900]])
    waves = simulate(population, [(20, 30), (0, 40), (150, 5), (10, 10)], n_runs=5)
    every = bounds_of(tally_of(waves, [400, 980], [1, 0, 0], denominator), CLAIM)
    for n_waves in (1, 2, 3):
        part = tally_of(waves[:n_waves, :, 2:3], [400, 980], [1, 0, 0], denominator)
        assert_allclose(bounds_of(part, CLAIM), every[:n_waves, 2:3], rtol=1e-9)
    assert (np.diff(every, axis=0) * [1, -1] >= 0).all()


def test_bounds_stay_in_order_after_a_miss():
    waves = np.array([[100, 0], [0, 100], [0, 100], [0, 100], [0, 100]]).reshape(5, 2, 1, 1)
    bounds = bounds_of(tally_of(waves, 500, [1, 0]), CLAIM)[:, 0]
    assert (bounds[:, 0] <= bounds[:, 1]).all()
    assert_array_equal(bounds[-1], [100, 100])
    unlimited = bounds_of(tally_of(waves, UNBOUNDED, [1, 0]), CLAIM)[:, 0]
    assert (unlimited[:, 0] <= unlimited[:, 1]).all()


def mean_width(population, allocations, numerator=(1, 0), denominator=None, expected=None):
    waves = simulate(population, allocations, n_runs=30)
    tally = tally_of(waves, np.sum(population, axis=0), numerator, denominator)
    return np.diff(bounds_of(tally, CLAIM, expected)[-1]).mean()


def test_a_skipped_stratum_catches_up():
    population = [[4000, 3000], [1000, 2000]]
    skipping = mean_width(population, [(100, 0), (0, 100), (50, 50), (50, 50)] * 2)
    assert skipping < 1.25 * mean_width(population, [(50, 50)] * 8)


def test_a_first_wave_gains_from_strata_that_nobody_guessed():
    separate = mean_width([[4950, 50], [50, 4950]], [(200, 200)])
    assert separate < 0.45 * mean_width([[2500, 2500], [2500, 2500]], [(200, 200)])


def test_single_items_make_about_as_good_waves_as_hundreds():
    population = [[9500], [500]]
    assert mean_width(population, [(1,)] * 600) < 1.1 * mean_width(population, [(100,)] * 6)


def test_a_guess_helps_where_strata_get_one_draw():
    population, expected = np.tile([[95], [5]], 100), np.reshape([0.95, 0.05], (2, 1, 1))
    guided = mean_width(population, [[1] * 100], expected=expected)
    assert guided < 0.8 * mean_width(population, [[1] * 100])


def test_rare_errors_do_not_ruin_the_bettors():
    # After 1,000 items with 5 errors, the exact fixed-sample interval is 0.010 wide.
    assert mean_width([[99_500], [500]], [(100,)] * 10) / 100_000 < 1.35 * 0.010


def test_a_first_wave_does_not_ruin_the_bettors_on_recall():
    population = [[900, 200], [100, 8800]]
    assert mean_width(population, [(40, 60)] * 10, [[1, 0], [0, 0]], [1, 0]) < 0.24


def test_bets_on_a_ratio_aim_below_its_estimate():
    # Misses are rare, so recall's bounds are wide and far from the ratio that is likely.
    population = [[200, 40], [50, 9700]]
    assert mean_width(population, [(30, 70)] * 4, [[1, 0], [0, 0]], [1, 0]) < 0.63


def test_odd_tallies_give_ordered_bounds_that_end_at_the_census():
    rng = np.random.default_rng(0)
    for _ in range(60):
        shape = rng.integers(1, 4), rng.integers(1, 4), 4, rng.integers(1, 4)
        possible = rng.random(shape[1:]) < 0.7
        waves = rng.integers(0, 10 ** rng.integers(1, 7), shape) * (rng.random(shape) < 0.6)
        waves, scale = waves * possible, 10.0 ** rng.integers(-8, 9)
        above, below = rng.integers(-2, 3, (2, *shape[1:])) * scale
        left = rng.choice([0, 1, 50, UNBOUNDED], shape[2:]) * possible.any(axis=0)
        left[0] = 0
        counts = waves.sum(axis=0) * 1.0
        for denominator in (None, abs(below)):
            tally = Tally(counts, possible, above, denominator, left, np.zeros(4), waves)
            bounds = bounds_of(tally, CLAIM)
            assert (bounds[..., 0] <= bounds[..., 1]).all()
            bottom = 1 if denominator is None else tally.observed(denominator)[0]
            if bottom:
                assert_allclose(bounds[-1, 0], tally.observed(above)[0] / bottom, atol=1e-12)


def test_a_guess_that_rules_out_a_kind_still_gives_bounds():
    population, expected = [[9800], [200]], np.reshape([1.0, 0.0], (2, 1, 1))
    assert mean_width(population, [(300,)], expected=expected) < 1000


def test_a_later_wave_gains_from_taking_much_of_what_is_left():
    assert mean_width([[300], [300]], [(200,), (340,)]) < 42


def test_bounds_follow_the_unit_and_the_origin_of_the_values():
    waves = simulate([[300, 20], [30, 60], [70, 900]], [(20, 30)] * 3, n_runs=3)
    values = np.array([0.5, 1.7, -0.2])
    plain = bounds_of(tally_of(waves, [400, 980], values), CLAIM)
    moved = bounds_of(tally_of(waves, [400, 980], 1e-9 * (values + 50)), CLAIM)
    assert_allclose(moved * 1e9 - 50 * 1380, plain, atol=1e-5)


def test_an_unlimited_population_is_the_limit_of_large_ones():
    waves = simulate([[300, 20], [100, 960]], [(20, 30)] * 3, n_runs=3)
    large, unlimited = (
        bounds_of(tally_of(waves, np.array([0.3, 0.7]) * size, [1, 0]), CLAIM) / size
        for size in (1e10, UNBOUNDED)
    )
    assert_allclose(unlimited, large, rtol=1e-6)


def bets_up_to(tally, claim, wave):
    """Return the stakes up to a wave, and that wave's centre in each stratum."""
    capital = capital_of(tally, claim)
    count, _, stratum = (array[wave, 0] for array in capital.history.entries[:3])
    _, first = np.unique(stratum[count > 0], return_index=True)
    bets = capital.bets
    return bets.log_capital, bets.total[:, : wave + 1], bets.centres[:, wave, 0, first]


@pytest.mark.parametrize("denominator", [None, [1, 1, 0]])
@pytest.mark.parametrize("hints", [{}, {"threshold": 0.3, "planned_items": 200, "informed": True}])
@pytest.mark.parametrize("wave", range(3))
def test_bets_do_not_change_when_their_own_wave_does(wave, hints, denominator):
    allocations, claim = [(20, 30), (10, 40), (30, 5)], replace(CLAIM, **hints)
    waves = simulate([[300, 20], [30, 60], [70, 900]], allocations, n_runs=1)
    other = waves.copy()
    other[wave:] = simulate([[30, 500], [300, 400], [70, 80]], allocations, n_runs=1)[wave:]
    tallies = [tally_of(each, [400, 980], [1, 0, 0], denominator) for each in (waves, other)]
    tallies = [replace(tally, guess=np.ones((3, 1, 2))) for tally in tallies]
    for ours, theirs in zip(*(bets_up_to(tally, claim, wave) for tally in tallies), strict=True):
        assert_array_equal(ours, theirs)
    if wave < 2:
        assert (np.not_equal(*(bets_up_to(tally, claim, 2)[1] for tally in tallies))).any()


@pytest.mark.parametrize("per_class", [2, 20])
def test_the_first_stakes_of_an_audit_do_not_see_its_labels(per_class, monkeypatch):
    stakes = []

    def recording(*arguments):
        bets = place_bets(*arguments)
        stakes.append(bets.total.ravel())
        return bets

    monkeypatch.setattr(sequential.bounds, "place_bets", recording)
    predicted, drawn = np.arange(600) % 6, np.arange(600) < 6 * per_class
    for true in predicted, np.where(np.arange(600) % 4, (predicted + 1) % 6, predicted):
        waves = np.where(drawn, 1, np.nan)
        audit_classifier(true * waves, predicted, stratified=True, waves=waves)
    assert len(stakes) >= 4
    assert_array_equal(*np.split(np.concatenate(stakes), 2))


def continuous_tally(amounts, n_waves, listed=False):
    """Give each amount, of (items, runs), a kind of its own between the ends 0 and 10."""
    n_items, n_runs = amounts.shape
    waves = np.zeros((n_waves, n_items + 2, n_runs, 1))
    waves[np.arange(n_items) * n_waves // n_items, np.arange(n_items) + 2] = 1
    values = np.vstack([np.zeros(n_runs), np.full(n_runs, 10), amounts])[..., None]
    possible = np.broadcast_to(((np.arange(n_items + 2) < 2) | listed)[:, None, None], values.shape)
    unsampled = np.full((n_runs, 1), 1e6 - n_items)
    return Tally(
        waves.sum(axis=0), possible, values, None, unsampled, np.zeros(n_runs), waves, None, True
    )


@pytest.mark.parametrize("listed", [False, True])
def test_continuous_bounds_do_not_see_later_amounts(listed):
    amounts = np.random.default_rng(0).gamma(2, 0.5, (200, 1))
    early = bounds_of(continuous_tally(amounts[:100], 2, listed), CLAIM)
    assert_allclose(bounds_of(continuous_tally(amounts, 4, listed), CLAIM)[:2], early)


def test_continuous_bounds_learn_the_variance_and_cover():
    rng = np.random.default_rng(0)
    result = estimate_tally(continuous_tally(rng.normal(5, 0.5, (1000, 5)), 10), CLAIM)
    assert (np.diff(result.bounds)[:, 0] < 2 * 3.4 * result.std_error).all()
    skewed = np.where(rng.random((200, 300)) < 0.01, 10, rng.random((200, 300)))
    lower, upper = estimate_tally(continuous_tally(skewed, 4), Claim(0.3, False)).bounds.T / 1e6
    assert 0 < np.mean((lower > 0.595) | (upper < 0.595)) < 0.3


def test_continuous_bounds_are_not_rounded():
    bounds = bounds_of(continuous_tally(np.arange(60.0)[:, None] % 4 + 3, 2), CLAIM)
    assert (bounds % 1 > 0).all()


def test_continuous_waves_that_drift_apart_are_refused():
    amounts = np.random.default_rng(0).gamma(2, 0.05, (400, 1))
    estimate_tally(continuous_tally(amounts, 4), CLAIM)
    amounts[200:] *= 5
    with pytest.raises(ValueError, match="The waves after 2 differ"):
        estimate_tally(continuous_tally(amounts, 4), CLAIM)


def test_the_evidence_that_waves_differ_expects_at_most_one(path_probabilities):
    evidence = sequential.agreement._log_evidence(tally_of(PATHS, SIZES, [1, 0]))
    assert 0.1 < (path_probabilities @ np.exp(evidence).sum(axis=1)).max() <= 1


def test_the_last_wave_alone_is_what_all_waves_end_with():
    waves = simulate([[300, 20], [30, 60], [70, 900]], [(20, 30)] * 5, n_runs=4)
    tally, claim = tally_of(waves, [400, 980], [1, 0, 0], [1, 1, 0]), replace(CLAIM, threshold=0.6)
    last, each = estimate_tally(tally, claim), estimate_each_wave(tally, claim)[-4:]
    for name in "estimate", "bounds", "std_error", "p_value":
        assert_allclose(getattr(last, name), getattr(each, name))
