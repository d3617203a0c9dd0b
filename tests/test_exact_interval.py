from fractions import Fraction
from functools import cache, partial
from math import comb

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import as_arrays, covers, intervals, outcomes, populations
from scipy import stats

from skmhg import ExactInterval, estimate

DESIGNS = [
    (5, 0, "sequential"),
    (5, 3, "sequential"),
    (5, 6, "sequential"),
    (4, 3, "groups_first"),
    (5, 4, "independent"),
    (6, 8, "independent"),
    (4, 11, "independent"),
    ((4, 2), 0, "stratified"),
    ((3, 1), 4, "stratified"),
]
OPTIONS = [
    {},
    {"simultaneous": False},
    {"alternative": "less"},
    {"alternative": "greater"},
    {"cells": [(0, 1), (1, 1)]},
]


def least_coverage(cases, size, shape, level, **options):
    """Return the least coverage over (population, outcomes) pairs."""
    rows = sorted({row for _, chances in cases for row in chances})
    model = ExactInterval(
        confidence_level=level, population_size=size, table_shape=shape, **options
    )
    bounds = dict(zip(rows, intervals(model, rows), strict=True))
    least = 1
    for population, chances in cases:
        covered = covers(np.array([bounds[row] for row in chances]), population)
        if options.get("simultaneous", True):
            covered = covered.min(axis=1)
        least = min(least, np.min(as_arrays(chances)[1] @ covered))
    return least


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_every_small_population_is_covered(design):
    cases = [(p, outcomes(p, *design)) for p in populations(11, (2, 2))]
    for level in (0.5, 0.8, 0.95):
        for options in OPTIONS:
            overlap = design[2] == "independent"
            least = least_coverage(cases, 11, (2, 2), level, independent=overlap, **options)
            assert least >= level - 1e-12, (level, options)
            assert least < 1 or level > 0.5


@pytest.mark.parametrize(
    ("size", "shape", "design"),
    [
        (24, (1, 3), (7, 0)),
        (14, (1, 4), (3, 0)),
        (10, (1, 6), (2, 0)),
        (8, (2, 3), (4, 4)),
        (8, (2, 3), (4, 2)),
        (8, (3, 2), ((2, 2, 1), 0, "stratified")),
        (12, (3, 1), (2, 4)),
    ],
    ids=str,
)
def test_every_population_of_other_shapes_is_covered(size, shape, design):
    cases = [(p, outcomes(p, *design)) for p in populations(size, shape)]
    for level in (0.4, 0.7, 0.9):
        for options in OPTIONS[:4]:
            assert least_coverage(cases, size, shape, level, **options) >= level - 1e-12


@pytest.mark.parametrize(("n_cells", "sample_size"), [(2, 25), (3, 12), (6, 4)])
@pytest.mark.parametrize("level", [0.7, 0.95])
def test_shares_are_covered_just_outside_the_bounds(n_cells, sample_size, level):
    rows = np.array(oracles.compositions(sample_size, n_cells))
    bounds = intervals(ExactInterval(confidence_level=level), rows)
    edges = np.unique(np.clip([bounds - 1e-9, bounds + 1e-9], 0, 1))
    for edge in edges:
        for n_alike in range(1, n_cells):
            if edge * n_alike <= 1:
                shares = np.zeros(n_cells)
                shares[:n_alike], shares[-1] = edge, 1 - edge * n_alike
                chances = stats.multinomial.pmf(rows, sample_size, shares)
                assert chances @ covers(bounds, shares).min(axis=1) >= level - 1e-9


@pytest.mark.parametrize(("size", "sample"), [(20, 7), (40, 1), (60, 20), (61, 45)])
def test_two_cells_get_blakers_interval(size, sample):
    rows = [[x, sample - x] for x in range(sample + 1)]
    found = intervals(ExactInterval(population_size=size), rows)
    expected = [oracles.blaker(x, sample, size, Fraction(1, 20)) for x in range(sample + 1)]
    assert_array_equal(found[:, 0], expected)
    assert_array_equal(found[:, 1], size - found[:, 0, ::-1])


def is_accepted(count, sample, size, marked):
    below, above = oracles.tails(count, sample, marked, size)
    level = Fraction(marked, 20 * size)
    return below > level * 4 / 5 and above > level / 5


@pytest.mark.parametrize("size", [30, 500, 20_000, 10**6, 10**9, 10**15])
def test_joint_bounds_are_the_last_populations_that_their_test_accepts(size):
    rng = np.random.default_rng(size)
    X = rng.multinomial(rng.integers(2, min(size, 120), 12), rng.dirichlet(np.ones(4), 12))
    found = intervals(ExactInterval(population_size=size), X).astype(np.int64).tolist()
    for row, bounds in zip(X.tolist(), found, strict=True):
        for x, (lower, upper) in zip(row, bounds, strict=True):
            accepts, slack = partial(is_accepted, x, sum(row), size), size // 10**10 * 2
            assert accepts(lower + slack)
            assert accepts(upper - slack)
            assert lower == 0 or not accepts(lower - 1)
            assert upper == size or not accepts(upper + 1)


@cache
def listed_bounds(table, size, level):
    shape = len(table), len(table[0])
    model = ExactInterval(confidence_level=level, population_size=size, table_shape=shape)
    return intervals(model, [np.ravel(table)])[0]


@pytest.mark.parametrize(
    "population",
    [[[30, 30] + [1] * 7], [[1] * 9], [[30], [30]] + [[1]] * 7, [[30, 30]] + [[1, 0]] * 7],
    ids=["rare categories", "only rare ones", "rare groups", "rare groups of a crosstab"],
)
def test_the_joint_level_holds_when_only_the_labels_seen_are_listed(population):
    population, missed = np.array(population), 0
    for row, probability in oracles.samples(tuple(population.ravel().tolist()), 4).items():
        sample = np.reshape(row, population.shape)
        seen = np.ix_(sample.any(axis=1), sample.any(axis=0))
        if sample[seen].size > 2:
            bounds = listed_bounds(tuple(map(tuple, sample[seen])), population.sum(), 0.5)
            missed += probability * (not covers(bounds, population[seen]).all())
    assert missed <= 0.5


@pytest.mark.parametrize("cells", [None, [("all", ...)]])
def test_value_counts_with_many_rare_categories(cells):
    population = np.array([60_000, 30_000, 9_000] + [20] * 50)
    samples = np.random.default_rng(0).multivariate_hypergeometric(population, 100, 150)
    model, covered = ExactInterval(population_size=100_000, cells=cells), []
    for sample in samples:
        covered += [covers(intervals(model, [sample[sample > 0]]), population[sample > 0]).all()]
    assert np.mean(covered) >= 0.93


def test_two_groups_of_unknown_size_are_bounded_as_if_more_were_unlisted():
    """The first group holds one category only, so that cell's upper bound is the group's."""
    two, three = (
        estimate(table, group_counts=counts)["upper"][0]
        for table, counts in (
            ([[50, 0, 0], [0, 3, 1]], [10, 5]),
            ([[50, 0, 0], [0, 3, 1], [0, 0, 0]], [10, 5, 0]),
        )
    )
    assert two == three < 1


def test_a_column_may_lack_groups_too():
    """Were the level divided among the groups seen, a lone item would rule out a small group."""
    model = ExactInterval(population_size=100_000, table_shape=(3, 2), cells=[(..., 0)])
    assert intervals(model, [[60, 9, 20, 10, 1, 0]])[0, 4, 0] == 1


@pytest.mark.parametrize("alternative", ["two-sided", "less"])
@pytest.mark.parametrize("cells", [None, [(..., 0)]])
@pytest.mark.parametrize(("uncounted", "part"), [(0, 1), (1, 2 / 3)])
def test_groups_keep_their_part_of_the_level_together(uncounted, part, cells, alternative):
    """With at most one item not counted by group, the five groups err independently."""
    found = np.arange(401)
    X = np.hstack([np.tile(np.c_[found, 400 - found], 5), np.full((401, 5), 10**6 - 400)])
    model = ExactInterval(population_size=5 * 10**6 + uncounted, table_shape=(5, 2), cells=cells)
    bounds = intervals(model.set_params(confidence_level=0.8, alternative=alternative), X)
    each = stats.hypergeom.pmf(found, 10**6, 300_000, 400) @ covers(
        bounds[:, :2], [300_000, 700_000]
    ).all(axis=1)
    assert 0.8**part <= each**5 < 0.8**part + 0.05


def test_a_sample_that_overlaps_the_group_counts_still_limits_the_sizes():
    model = ExactInterval(population_size=100, table_shape=(2, 2), independent=True)
    bounds = intervals(model, [[40, 9, 9, 40, 1, 1]])[0]
    assert (bounds[:, 1] <= np.array([40, 9, 9, 40]) + 2).all()


def test_groups_of_unknown_size_share_the_level_with_their_sizes():
    """One group's cells are as uncertain as its size, and the other's as its own small sample."""
    n_counted, quantiles = 10**7, (np.arange(60) + 0.5) / 60
    counted, found = np.meshgrid(
        stats.binom.ppf(quantiles, n_counted, 0.5), stats.binom.ppf(quantiles, 2000, 0.5)
    )
    X = np.broadcast_arrays(10**10, 0, found, 2000 - found, counted, n_counted - counted)
    model = ExactInterval(confidence_level=0.6, table_shape=(2, 2), independent=True)
    bounds = intervals(model, np.stack(X, axis=-1).reshape(-1, 6))
    assert 0.6 <= covers(bounds, [0.5, 0, 0.25, 0.25]).all(axis=1).mean() < 0.8


@pytest.mark.parametrize(
    ("simultaneous", "for_sizes", "for_cells"), [(True, 1 / 3, 1 / 3), (False, 1 / 2, 1 / 2)]
)
def test_a_cell_is_bounded_at_its_groups_least_favourable_size(simultaneous, for_sizes, for_cells):
    chosen = [(0, 0), (1, 0)][: 1 + simultaneous]
    options = {"table_shape": (2, 2), "alternative": "less", "simultaneous": simultaneous}
    found = intervals(ExactInterval(cells=chosen, **options), [[3, 9, 5, 5, 28, 50]])[0, 0, 1]
    size_model = ExactInterval(confidence_level=0.95**for_sizes, simultaneous=simultaneous)
    size_model.set_params(alternative="less")
    largest_size = intervals(size_model, [[40, 60]])[0, 0, 1]
    level = 0.95**for_cells
    assert_allclose(found, largest_size * stats.beta.ppf(level, 4, 9), rtol=1e-8)


@pytest.mark.parametrize("size", [1000, None])
@pytest.mark.parametrize("n_counted", [0, 39, 40])
def test_a_stratified_sample_is_not_taken_for_the_random_one(n_counted, size):
    counted = np.arange(n_counted + 1)
    X = [[10, 10, 10, 10, y, n_counted - y] for y in counted]
    model = ExactInterval(population_size=size, table_shape=(2, 2), independent=True)
    covered = covers(intervals(model, X), np.array([450, 450, 50, 50]) / (1 if size else 1000))
    assert stats.hypergeom.pmf(counted, 1000, 900, n_counted) @ covered.all(axis=1) >= 0.95


def test_group_counts_that_happen_to_be_zero_do_not_switch_the_construction():
    """Eight items are drawn and inspected, but only two if all are in the first group."""
    probabilities = {}
    for drawn, p in oracles.samples((17, 2, 1, 0), 8).items():
        if drawn[2]:
            probabilities[*drawn, 0, 0] = p
            continue
        for inspected, q in oracles.samples(drawn, 2).items():
            probabilities[*inspected, 6, 0] = probabilities.get((*inspected, 6, 0), 0) + p * q
    X, weights = as_arrays(probabilities)
    model = ExactInterval(population_size=20, table_shape=(2, 2), alternative="less")
    for options in ({"cells": [(0, 0)]}, {"simultaneous": False}):
        assert weights @ (intervals(model.set_params(**options), X)[:, 0, 1] >= 17) >= 0.95


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_a_share_that_cannot_be_ruled_out_is_exactly_0_or_1(alternative):
    lower, upper = intervals(ExactInterval(alternative=alternative), [[10**11, 0]])[0].T
    assert (upper[0], lower[1]) == (1, 0)
    assert lower[0] < 1
    assert upper[1] > 0


def test_small_shares_keep_their_precision():
    model = ExactInterval(alternative="greater", simultaneous=False)
    found = intervals(model, [[5, 10**12 - 5]])[0, 0, 0]
    assert 1 - 1e-9 < found / (stats.gamma.ppf(0.05, 5) / 1e12) < 1 + 1e-11


@pytest.mark.parametrize("seed", range(40))
def test_one_side_is_never_looser_than_two(seed):
    rng = np.random.default_rng(seed)
    m, n = rng.integers(1, 4), rng.integers(2, 5)
    cells = rng.multinomial(rng.choice([3, 20, 90], 30), rng.dirichlet(np.full(m * n, 0.4), 30))
    counted = rng.multinomial(400 - cells.sum(axis=1) * (seed % 2), np.full(m, 1 / m))
    chosen = rng.random((m, n)) < rng.choice([0.5, 1])
    chosen[0, 0] = True
    model = ExactInterval(
        population_size=[None, 400, 900][seed % 3],
        table_shape=(m, n),
        simultaneous=seed % 5 > 0,
        cells=chosen,
        independent=seed % 2 == 0,
    )
    X = np.hstack([cells, counted]) if seed % 7 < 5 else cells
    both = intervals(model, X)
    assert (intervals(model.set_params(alternative="less"), X)[..., 1] <= both[..., 1]).all()
    assert (intervals(model.set_params(alternative="greater"), X)[..., 0] >= both[..., 0]).all()


def test_upper_bounds_on_two_categories_are_one_statement():
    table = {"deviates": 0, "conforms": 50}
    assert estimate(table, alternative="less")["upper"][0] == estimate(table)["upper"][0]


def test_many_chosen_cells_are_no_wider_than_all():
    X, mistakes = [np.eye(10).ravel() * 5], ~np.eye(10, dtype=bool)
    every, some = (
        intervals(ExactInterval(table_shape=(10, 10), cells=cells), X)[0, 1, 1]
        for cells in (None, mistakes)
    )
    assert some <= every


def test_sparse_tables_gain_on_bonferroni():
    row = [8, 2] + [0] * 98
    assert intervals(ExactInterval(), [row])[0, -1, 1] < 0.7 * stats.beta.isf(0.05 / 200, 1, 10)


@pytest.mark.parametrize("size", [None, 10**15])
@pytest.mark.parametrize("row", [[3, 17], [1, 999], [30_000, 70_000], [10**8, 9 * 10**8]])
def test_one_sided_bounds_of_huge_populations_match_beta_quantiles(size, row):
    (x, rest), scale = row, size or 1
    options = {"population_size": size, "simultaneous": False}
    upper = intervals(ExactInterval(alternative="less", **options), [row])[0, 0]
    lower = intervals(ExactInterval(alternative="greater", **options), [row])[0, 0]
    assert_allclose(upper[1] / scale, stats.beta.ppf(0.95, x + 1, rest), rtol=1e-9)
    assert_allclose(lower[0] / scale, stats.beta.ppf(0.05, x, rest + 1), rtol=1e-9)
    assert (upper[0], lower[1]) == ((x, size - rest) if size else (0, 1))


@pytest.mark.parametrize(
    ("row", "size", "floor"), [([3, 17], 200, (8, 73)), ([1, 149], 4000, (1, 144))]
)
def test_known_cases(row, size, floor):
    lower, upper = intervals(ExactInterval(population_size=size, simultaneous=False), [row])[0, 0]
    assert max(floor[0], row[0]) <= lower <= upper <= floor[1]


def test_each_table_has_its_own_population():
    X = pd.DataFrame({"bad": [3, 3, 0], "size": [200, 20, 9], "good": [17, 17, 0]})
    bounds = intervals(ExactInterval(population_size="size"), X)
    assert_array_equal(bounds[:, 0], [[10, 70], [3, 3], [0, 9]])


def test_chosen_cells_are_tighter_and_the_others_certain():
    X, options = [[20, 5, 3, 2, 0]], {"population_size": 1000}
    every = intervals(ExactInterval(**options), X)[0]
    some = intervals(ExactInterval(cells=[1, 2], **options), X)[0]
    assert (np.diff(some[1:3]) < np.diff(every[1:3])).all()
    assert_array_equal(some[0], [20, 990])


def test_estimate_is_post_stratified():
    model = ExactInterval(population_size=130, table_shape=(3, 2))
    found = oracles.predictions(model, [[3, 1, 0, 6, 0, 0, 96, 14, 10]])
    assert_allclose(found, [[75, 25, 0, 20, 3, 7]])


def test_a_huge_sample_that_leaves_a_few_items():
    """Tails then fall by orders of magnitude with each item, so their differences cancel."""
    rng, cases = np.random.default_rng(0), [(2313, 30835429630, 3, 5.451e-10)]
    for _ in range(150):
        count, others, alpha = 10 ** rng.uniform([2, 9, -12], [7, 11.9, -2])
        cases.append((int(count), int(others), int(rng.integers(2, 7)), alpha))
    for count, others, left, alpha in cases:
        size, level = count + others + left, 1 - alpha
        model = ExactInterval(population_size=size, alternative="less", confidence_level=level)
        accepted = []
        for marked in range(count, count + left + 1):
            # The count is at most what it was if the items left hold the other marked ones.
            ways = (
                comb(marked, k) * comb(size - marked, left - k)
                for k in range(marked - count, left + 1)
            )
            if Fraction(sum(ways), comb(size, left)) > Fraction(1 - level) * marked / size:
                accepted.append(marked)
        assert intervals(model, [[count, others, 0]])[0, 0, 1] == max(accepted)
