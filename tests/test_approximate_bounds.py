"""Each step of the approximate bounds, by the exact coverage or the identity that it is for."""

from dataclasses import replace
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from oracles import as_arrays, outcomes
from scipy import stats

from skmhg import estimate_ratio, estimate_sum, estimate_totals
from skmhg._data.claim import Claim
from skmhg._data.tally import Tally
from skmhg._inference.approximate import upper_bound
from skmhg._inference.bounds import certain_bounds, tally_bounds
from skmhg._inference.point import point_estimates, standard_error
from skmhg._numerics.saddlepoint import gamma_difference_quantile

YES = (..., "yes")


def as_rows(cells, group_counts, size):
    """Take cells of shape (outcomes, groups, 2)."""
    groups = range(cells.shape[1])
    names = [f"cell[{g}|{category}]" for g in groups for category in ("yes", "no")]
    rows = pd.DataFrame(cells.reshape(len(cells), -1), columns=names)
    rows[[f"group_count[{g}]" for g in groups]] = np.broadcast_to(group_counts, cells.shape[:2])
    return rows.assign(population_size=size)


def stratified_outcomes(true, sizes, samples):
    marked = np.indices(np.add(samples, 1)).reshape(len(sizes), -1).T
    masses = [
        stats.hypergeom.pmf(np.arange(sample + 1), size, count, sample)
        for count, size, sample in zip(true, sizes, samples, strict=True)
    ]
    cells = np.stack([marked, samples - marked], axis=-1)
    rows = as_rows(cells, np.subtract(sizes, samples), sum(sizes))
    return rows, reduce(np.multiply.outer, masses).ravel()


def miss_rate(report, probability, truth):
    return probability @ ((report["lower"] > truth + 1e-9) | (report["upper"] < truth - 1e-9))


CORNERS = {
    "one item left in each stratum": ([1, 24], [21, 25], [20, 24], 0.95, "two-sided"),
    "near a census": ([370, 1], [371, 13], [323, 12], 0.99, "two-sided"),
    "near a census, rare": ([23, 1], [25, 132], [21, 87], 0.99, "two-sided"),
    "opposite skews": ([3, 187], [32, 188], [17, 31], 0.99, "two-sided"),
    "a short tail that hides a long one": ([18, 253], [195, 273], [39, 39], 0.99, "two-sided"),
    "one item each": ([51, 129, 0], [81, 172, 6], [1, 1, 1], 0.95, "less"),
    "one item each, equal strata": ([73] * 3, [120] * 3, [1] * 3, 0.95, "less"),
    "many single items": ([500] * 12, [1000] * 12, [1] * 12, 0.95, "two-sided"),
    "one of two": ([1] * 12, [2] * 12, [1] * 12, 0.99, "two-sided"),
    "one of two, one-sided": ([1] * 6, [2] * 6, [1] * 6, 0.99, "less"),
    "two items each": ([500] * 7, [1000] * 7, [2] * 7, 0.95, "two-sided"),
    "equal strata": ([182, 183], [1713, 1721], [63, 63], 0.95, "two-sided"),
    # This one misses 1.203 times nominal, as mid-p bounds on a count do.
    "equal strata, at 90%": ([4603] * 2, [4917] * 2, [55] * 2, 0.9, "two-sided"),
    "equal strata, one-sided": ([420] * 2, [5000] * 2, [50] * 2, 0.95, "less"),
    "a heavy stratum that cannot rise": (
        [5, 0, 23],
        [552, 1156, 35],
        [30, 4, 4],
        0.99,
        "two-sided",
    ),
    "a single item beside a rare kind": ([4, 28], [4, 1290], [1, 184], 0.99, "two-sided"),
    "a short tail beside a long one": ([2297, 11], [2300, 22], [114, 3], 0.99, "less"),
    "a flat-topped urn": ([1939, 4], [3000, 5], [2, 2], 0.9, "less"),
    "a heavy stratum at its top": ([60, 3, 54], [60, 12, 55], [2, 6, 17], 0.99, "two-sided"),
    "a heavy stratum at its bottom": ([729, 0], [847, 1310], [30, 4], 0.95, "two-sided"),
    "one stratum decides": ([2406, 4], [2510, 4], [190, 2], 0.95, "two-sided"),
    "a long tail beside a wide one": ([641, 159], [1172, 3401], [51, 51], 0.99, "two-sided"),
    "one heavy stratum": ([0, 141, 43], [3, 231, 43], [1, 3, 36], 0.95, "less"),
    "a rare kind in a heavy stratum": ([300, 40], [5000, 100], [20, 50], 0.95, "two-sided"),
    "strata without a sample": ([90, 95, 10], [100, 100, 300], [0, 0, 40], 0.95, "two-sided"),
}


@pytest.mark.parametrize("case", CORNERS)
def test_the_level_holds_in_the_corners(case):
    true, sizes, samples, level, alternative = CORNERS[case]
    rows, probability = stratified_outcomes(true, sizes, samples)
    options = {"confidence_level": level, "alternative": alternative, "per": "table"}
    total = estimate_sum(rows, YES, **options)
    assert round(miss_rate(total, probability, sum(true)) / (1 - level), 2) <= 1.2
    ratio = estimate_ratio(rows, ("0", "yes"), YES, **options)
    assert miss_rate(ratio, probability, true[0] / sum(true)) <= 1.2 * (1 - level)


@pytest.mark.parametrize("seed", range(12))
def test_random_small_populations(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 200, 3)
    samples = np.minimum(rng.integers(1, 12, 3), sizes)
    true = rng.integers(0, sizes + 1)
    rows, probability = stratified_outcomes(true, sizes, samples)
    both, upper, lower = (
        estimate_sum(rows, YES, alternative=alternative, per="table")
        for alternative in ("two-sided", "less", "greater")
    )
    for report in (both, upper, lower):
        assert miss_rate(report, probability, true.sum()) <= 0.06
    assert (upper["upper"] <= both["upper"]).all()
    assert (lower["lower"] >= both["lower"]).all()


def test_equal_strata_are_nearly_as_narrow_as_one_exact_sample():
    errors = np.array([3, 0, 2, 4, 1, 2, 3, 1, 2, 3])
    table = np.column_stack([errors, 30 - errors])
    pooled = estimate_totals(table, population_size=10_000).iloc[0]
    found = estimate_totals(table, group_sizes=[1000] * 10).iloc[0]
    assert found["upper"] - found["lower"] <= 1.03 * (pooled["upper"] - pooled["lower"])


def test_unknown_group_sizes_add_their_own_variance():
    # Each group is nearly pure, so the total's error comes from the groups' sizes.
    population = [[190, 10], [10, 190]]
    rows, probability = as_arrays(outcomes(population, 8, 10))
    cells, counts = np.split(rows, [4], axis=1)
    wide = as_rows(cells.reshape(-1, 2, 2), counts, 400)
    assert miss_rate(estimate_sum(wide, YES, per="table"), probability, 200) <= 0.05

    table = np.array([[950, 50], [50, 950]])
    found = estimate_sum(table, (..., 0), group_counts=[1000, 1000]).iloc[0]
    deviation = np.sqrt(0.05 * 0.95 / 2000 + 0.45**2 / 4000)
    assert found["std_error"] == pytest.approx(deviation, rel=0.01)
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.96 * deviation, rel=0.04)


def test_a_group_that_no_item_showed_may_hold_the_unseen_items():
    found = estimate_sum([[0, 30], [0, 0]], (1, 0), group_counts=[70, 0]).iloc[0]
    assert found["upper"] >= 1 - 0.025 ** (1 / 100) - 1e-3


@pytest.mark.parametrize("missed", [0, 95, 580, 3000])
def test_a_ratio_that_one_count_decides_is_guaranteed(missed):
    found = np.arange(121)
    cells = np.array([[[3000, 0], [x, 1200 - x]] for x in found])
    rows = as_rows(cells, [0, 55_800], 60_000)
    report = estimate_ratio(rows, ("0", "yes"), YES, per="table")
    assert report["guaranteed"].all()
    probability = stats.hypergeom.pmf(found, 57_000, missed, 1200)
    assert probability.sum() > 1 - 1e-9
    assert miss_rate(report, probability, 3000 / (3000 + missed)) <= 0.05


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_a_share_of_some_categories_is_guaranteed_in_an_unlimited_population(alternative):
    counts = [(a, b, 12 - a - b) for a in range(13) for b in range(13 - a)]
    rows = pd.DataFrame(counts, columns=["cell[all|a]", "cell[all|b]", "cell[all|c]"])
    options = {"alternative": alternative, "per": "table"}
    share, odds = (estimate_ratio(rows, "a", below, **options) for below in (["a", "b"], "b"))
    assert share["guaranteed"].all()
    for a, b, c in np.random.default_rng(0).dirichlet([0.7] * 3, 100):
        probability = stats.multinomial.pmf(counts, 12, [a, b, c])
        assert miss_rate(share, probability, a / (a + b)) <= 0.05
        assert miss_rate(odds, probability, a / b) <= 0.05


def test_every_row_that_is_called_guaranteed_keeps_its_level():
    sizes, samples, rng = [14, 9, 6], [5, 9, 6], np.random.default_rng(0)
    for _ in range(15):
        true = rng.integers(1, np.add(sizes, 1))
        rows, probability = stratified_outcomes(true, sizes, samples)
        for report, truth in (
            (estimate_sum(rows, values={"yes": 2.5, "no": -1}, per="table"), 3.5 * sum(true) - 29),
            (estimate_ratio(rows, ("1", "yes"), YES, per="table"), true[1] / sum(true)),
        ):
            assert report["guaranteed"].all()
            assert miss_rate(report, probability, truth) <= 0.05


def tally_of(counts, unsampled, numerator, denominator=None):
    """Take counts (kinds, quantities, strata), and values that broadcast to them."""
    counts = np.array(counts, dtype=float)
    top, bottom = (
        None if side is None else np.broadcast_to(side, counts.shape) * 1.0
        for side in (numerator, denominator)
    )
    unsampled = np.broadcast_to(unsampled, counts.shape[1:]) * 1.0
    return Tally(counts, counts >= 0, top, bottom, unsampled, np.zeros(counts.shape[1]))


def by_kind(*values):
    return np.reshape(values, (-1, 1, 1))


def continuous(units, low, high, size):
    """Take units (n, quantities) of one stratum, and the ends of their range."""
    values = np.vstack([units, np.tile([[low], [high]], units.shape[1])])
    counts = (np.arange(len(values)) < len(units))[:, None, None] * np.ones((1, units.shape[1], 1))
    tally = tally_of(counts, size - len(units), values[..., None])
    return replace(tally, possible=counts == 0, continuous=True)


def worst_miss(tally, claim, probability, truth):
    """Return the largest miss rate over the nominal; `probability` is (populations, outcomes)."""
    lower, upper = tally_bounds(tally, claim)[0].T
    return (probability * ((truth < lower) | (truth > upper))).sum(axis=-1).max() / claim.alpha


EVERY_CLAIM = pytest.mark.parametrize(
    "claim",
    [Claim(alpha, lower=lower) for alpha in (0.1, 0.05, 0.01, 0.001) for lower in (True, False)],
    ids=lambda claim: f"{claim.alpha}-{claim.n_tails}",
)


def allowed(claim):
    return 1.2 if claim.alpha > 0.001 else 2


@EVERY_CLAIM
@pytest.mark.parametrize(("large", "common"), [(30, 0.5), (10, 0.5), (10, 0.02), (-10, 0.02)])
def test_a_rare_large_value_neither_hides_nor_lifts_the_other_end(claim, large, common):
    ones, rare = np.indices((260, 30)).reshape(2, -1)
    counts = np.array([400 - ones - rare, ones, rare])[..., None]
    tally = tally_of(counts, 1e9 - 400, by_kind(0, np.sign(large), large))
    share = np.array([[0.000375], [0.0003], [0.002], [0.009], [0.014], [0.02]])
    probability = stats.binom.pmf(rare, 400, share) * stats.binom.pmf(ones, 400 - rare, common)
    truth = 1e9 * (large * share + np.sign(large) * (1 - share) * common)
    assert worst_miss(tally, claim, probability, truth) <= allowed(claim)


@EVERY_CLAIM
def test_a_rare_item_of_a_heavy_stratum_does_not_lift_the_lower_bound(claim):
    found, n = np.indices((12, 40)).reshape(2, -1).T, np.array([400, 400])
    rates = np.array([[[heavy, 0.02]] for heavy in (0.0002, 0.0003, 0.0004, 0.0006)])
    probability, sizes = stats.binom.pmf(found, n, rates).prod(axis=-1), np.array([1e9, 1e8])
    tally = tally_of([found, n - found], sizes - n, by_kind(-1, 0))
    assert worst_miss(tally, claim, probability, -rates @ sizes) <= allowed(claim)


def test_one_side_is_never_looser_than_two():
    counts = np.random.default_rng(0).poisson(by_kind(40, 40, 0.3), (3, 2000, 1))
    tally = tally_of(counts, 1e6, by_kind(0, 1, 4))
    for alpha in (0.05, 0.001):
        one, two = (upper_bound(tally, tally.numerator, Claim(alpha, lower=end)) for end in (0, 1))
        assert (one <= two).all()


@EVERY_CLAIM
@pytest.mark.parametrize(("n_strata", "n"), [(100, 1), (100, 2), (20, 3)])
def test_many_equal_strata_with_few_labels(claim, n_strata, n):
    found = np.array(list(combinations_with_replacement(range(n + 1), n_strata)))
    times = (found[..., None] == np.arange(n + 1)).sum(axis=1)
    rates = np.array([0.03, 0.06, 0.09, 0.2, 0.5, 0.94])
    masses = stats.binom.pmf(np.arange(n + 1), n, rates[:, None])
    probability = np.array([stats.multinomial.pmf(times, n_strata, mass) for mass in masses])
    tally = tally_of([found, n - found], 1e6 - n, by_kind(1, 0))
    truth = 1e6 * n_strata * rates[:, None]
    assert worst_miss(tally, claim, probability, truth) <= allowed(claim)


def test_pairs_are_skewed_as_their_strata_together_are():
    found = 1 * (np.arange(100) < 12)[None]
    tally = tally_of([found, 2 - found], 1e6, by_kind(1, 0))
    bounds = tally_bounds(tally, Claim(0.05))[0][0] / 1e8
    assert bounds == pytest.approx(stats.beta.ppf([0.025, 0.975], [12, 13], [189, 188]), rel=0.06)


@pytest.mark.parametrize("level", [0.05, 0.001])
@pytest.mark.parametrize("shapes", [(1, 1), (1, 30), (30, 1), (3, 0.5), (400, 400)])
def test_the_saddlepoint_quantile_has_its_level(shapes, level):
    up, down = stats.gamma(shapes[0], scale=2), stats.gamma(shapes[1], scale=3)
    variance, scale = np.array([[up.var()], [down.var()]]), np.array([[2.0], [3.0]])
    quantile = gamma_difference_quantile(variance, scale, stats.norm.isf(level))[0]
    grid = down.ppf((np.arange(100_000) + 0.5) / 100_000)
    assert up.sf(quantile + up.mean() - down.mean() + grid).mean() == pytest.approx(level, rel=0.08)


@pytest.mark.parametrize("n", [1, 2, 30, 1000])
def test_with_no_error_seen_the_bound_is_no_higher_than_stringers(n):
    upper = tally_bounds(continuous(np.zeros((n, 1)), 0, 1, 1e9), Claim(0.05, lower=False))[0][0, 1]
    stringer = 1e9 * (1 - 0.05 ** (1 / n))
    # One unit shows no spread at all, so it gets more.
    assert upper == 1e9 - 1 if n == 1 else stringer * (1 - 1e-4) <= upper <= stringer


@pytest.mark.parametrize("rate", [0.02, 0.1])
def test_rare_taints_are_covered_below_stringers_bound(rate):
    rng, errors = np.random.default_rng(0), np.arange(100)
    taints = (rng.random((100, 3000)) < rate) * rng.random((100, 3000))
    upper = tally_bounds(continuous(taints, 0, 1, 1e9), Claim(0.05, lower=False))[0][:, 1] / 1e9
    limits = np.append(stats.beta.ppf(0.95, errors + 1, 100 - errors), 1)
    assert (upper >= rate / 2).mean() >= 0.95
    assert upper.mean() <= (limits[0] + np.diff(limits) @ np.sort(taints, axis=0)[::-1]).mean()


def test_varied_values_cost_little_more_than_the_normal_interval():
    units = np.random.default_rng(0).beta(5, 5, (100, 4000))
    bounds = tally_bounds(continuous(units, 0, 1, 1e9), Claim(0.05))[0] / 1e9
    assert ((bounds[:, 0] <= 0.5) & (bounds[:, 1] >= 0.5)).mean() >= 0.945
    assert np.diff(bounds).mean() <= 1.05 * 2 * 1.96 * stats.beta.std(5, 5) / 10


def test_ten_units_are_enough_where_the_range_is_only_that_of_the_residuals():
    units = np.random.default_rng(0).normal(size=(10, 10_000))
    mean, reach = units.mean(axis=0), abs(units - units.mean(axis=0)).max(axis=0)
    tally = continuous(units, 0, 0, 1e9)
    tally.numerator[-2:, :, 0] = mean - reach, mean + reach
    assert worst_miss(tally, Claim(0.05), 1e-4, 0) <= 1


def test_the_standard_error_is_the_textbook_one():
    rng = np.random.default_rng(0)
    counts, values = rng.integers(0, 3, (4, 1, 50)), rng.normal(size=(4, 1, 50))
    counts[:2] = 1
    tally = tally_of(counts, rng.integers(0, 40, 50), values)
    variance = 0
    for count, value, unsampled in zip(counts.T, values.T, tally.unsampled[0], strict=True):
        units = np.repeat(value[0], count[0])
        size = len(units) + unsampled
        variance += size**2 * (1 - len(units) / size) * units.var(ddof=1) / len(units)
    assert standard_error(tally, values) == pytest.approx(np.sqrt(variance), rel=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_the_range_of_a_ratio_is_that_of_every_filling(seed):
    rng = np.random.default_rng(seed)
    shape = 3, 200, 3
    counts, top, bottom = (rng.integers(*ends, shape) for ends in ((0, 2), (-3, 4), (0, 3)))
    counts *= rng.random((200, 1)) < 0.7
    tally = tally_of(counts, rng.integers(0, 3, shape[1:]), top * 10.0 ** (4 * seed - 8), bottom)
    kinds = np.indices((3, 3, 3)).reshape(3, -1).T
    totals = [
        tally.observed(side) + (side[kinds, :, np.arange(3)] * tally.unsampled.T).sum(axis=1)
        for side in (tally.numerator, tally.denominator)
    ]
    defined = (totals[1] > 0).any(axis=0) & ((totals[1] > 0) | (abs(totals[0]) > 1e-12)).all(axis=0)
    with np.errstate(divide="ignore"):
        ratios = totals[0][:, defined] / totals[1][:, defined]
    expected = np.array([ratios.min(axis=0), ratios.max(axis=0)]).T
    assert defined.sum() > 150
    assert certain_bounds(tally)[defined] == pytest.approx(expected, rel=1e-9, abs=1e-18)


@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (-1, 0), (1e12, 0), (1e-12, 0), (1, -50)])
def test_fiellers_bounds_are_where_the_bound_on_the_residuals_is_zero(factor, shift):
    counts = np.random.default_rng(0).integers(3, 30, (4, 20, 2))
    bottom = by_kind(0, 1, 2, 1e-9)
    top = factor * by_kind(3, -2, 1, 5) + shift * bottom
    tally, claim = tally_of(counts, [500, 3000], top, bottom), Claim(0.05)
    bounds = tally_bounds(tally, claim)[0]
    for sign, end in zip((-1, 1), bounds.T, strict=True):
        for step, inside in ((-1e-4, True), (1e-4, False)):
            ratio = end + sign * step * np.diff(bounds)[:, 0]
            excess = upper_bound(tally, sign * (top - ratio[:, None] * bottom), claim)
            assert ((excess > 0) == inside).all()


def test_a_ratio_whose_denominator_was_not_seen_is_bounded_on_one_side():
    counts = [[[30, 20]], [[0, 0]]]
    for sign in (1, -1):
        tally = tally_of(counts, 1000, by_kind(sign, 0), by_kind(0, 1))
        near, far = sign * tally_bounds(tally, Claim(0.05))[0][0, ::sign]
        unseen = 2000 * (1 - 0.025 ** (1 / 40))  # As if both strata were as heavy as the second.
        assert near == pytest.approx((2050 - unseen) / unseen, rel=0.02)
        assert far == sign * point_estimates(tally)[0][0] == np.inf


@pytest.mark.parametrize("ratio", [False, True])
def test_merging_the_strata_that_show_nothing_changes_no_result(ratio, monkeypatch):
    rng, own = np.random.default_rng(0), np.eye(120)
    n = rng.choice([0, 1, 2, 5, 9], 120, p=[0.02, 0.02, 0.02, 0.47, 0.47])
    found = rng.binomial(n, np.where(own, 0.8, 0.003))
    values = ([own, 0 * own], by_kind(1, 0)) if ratio else (by_kind(1, 0),)

    def results():
        tally = tally_of([found, n - found], np.arange(120) % 50, *values)
        estimates = *tally_bounds(tally, Claim(0.05))[0].T, *point_estimates(tally)
        return tally.condensed.counts.shape[2], np.array(estimates)

    n_merged, merged = results()
    monkeypatch.setattr("skmhg._data.tally._FEW_STRATA", 120)
    n_whole, whole = results()
    assert n_merged < 30 < n_whole
    assert merged == pytest.approx(whole, rel=1e-5, nan_ok=True)


def test_a_share_that_is_mostly_a_guess_has_no_estimate():
    # The first stratum has no label, and is guessed to be mostly of the first class.
    found = np.array([[0, 1, 0], [0, 45, 3]])
    tally = tally_of([found, [0, 50, 50] - found], [1500, 1950, 7950], by_kind(1, 0), 1)
    guess = np.broadcast_to([[[0.9], [0.05]], [[0.1], [0.95]]], tally.counts.shape)
    assert np.isnan(point_estimates(replace(tally, guess=guess))[0]).tolist() == [True, False]


def test_a_denominator_that_varies_in_the_sample_is_not_known_from_its_ends():
    weights = np.tile([1.0, 9.0], 20)
    tally = continuous((weights * (np.arange(40) < 20))[:, None], 0, 20, 1e9)
    tally = replace(tally, denominator=by_kind(*weights, 20, 20))
    lower, upper = tally_bounds(tally, Claim(0.05))[0][0]
    assert 0.2 < lower < 0.4 < 0.6 < upper < 0.8


def test_a_ratio_with_a_known_denominator_has_no_estimate_where_its_sum_has_none():
    # Only the last two strata are uncertain, and the larger of those has no label.
    values = by_kind(1, -1) * [0, 1, 1]
    tally = tally_of([[[50, 6, 0]], [[0, 4, 0]]], [9000, 90, 900], values, 1)
    assert np.isnan(point_estimates(tally)[0][0])
