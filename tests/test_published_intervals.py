import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import intervals, predictions
from scipy import stats
from statsmodels.stats.proportion import multinomial_proportions_confint, proportion_confint

from skmhg import (
    DirichletInterval,
    ExactInterval,
    FitzpatrickScottInterval,
    GoodmanInterval,
    QuesenberryHurstInterval,
    SisonGlazInterval,
    WaldCCInterval,
    WaldInterval,
    describe_sparseness,
)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("kind", "method"), [(GoodmanInterval, "goodman"), (SisonGlazInterval, "sison-glaz")]
)
def test_agrees_with_statsmodels(kind, method, seed):
    rng = np.random.default_rng(seed)
    row = rng.multinomial(rng.integers(20, 300), rng.dirichlet(np.ones(rng.integers(3, 9))))
    alpha = rng.choice([0.1, 0.05, 0.01])
    found = intervals(kind(confidence_level=1 - alpha), [row])[0]
    assert_allclose(found, multinomial_proportions_confint(row, alpha, method), atol=1e-8)


@pytest.mark.parametrize(
    ("kind", "method"), [(GoodmanInterval, "wilson"), (WaldInterval, "normal")]
)
def test_per_cell_agrees_with_statsmodels(kind, method):
    row = np.array([40, 25, 0, 1])
    expected = np.column_stack(proportion_confint(row, 66, method=method))
    assert_allclose(intervals(kind(simultaneous=False), [row])[0], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "row", "cell", "expected"),
    [
        (SisonGlazInterval(), [5, 0, 0, 2, 0, 0], 1, [0, 0.398233]),
        (SisonGlazInterval(), [30000, 20000], 0, [0.5955, 0.604527]),
        (SisonGlazInterval(), [97000, 1000, 1000, 1000], 0, [0.96904, 0.970973]),
        (GoodmanInterval(), [40, 25, 10, 5], 0, [0.365519, 0.634481]),
        (GoodmanInterval(alternative="less"), [40, 25, 10, 5], 0, [0, 0.621540]),
        (GoodmanInterval(alternative="greater"), [40, 25, 10, 5], 0, [0.378460, 1]),
        # From DescTools 0.99.60.
        (SisonGlazInterval(symmetric=True), [40, 25, 10, 5], 0, [0.3875, 0.6125]),
        (WaldCCInterval(simultaneous=False), [40, 25, 10, 5], 0, [0.384185, 0.615815]),
        (WaldInterval(simultaneous=False, alternative="less"), [40, 25, 10, 5], 0, [0, 0.591950]),
        (QuesenberryHurstInterval(), [40, 25, 10, 5], 0, [0.350843, 0.649157]),
    ],
)
def test_known_cases(estimator, row, cell, expected):
    assert_allclose(intervals(estimator, [row])[0, cell], expected, atol=1e-6)


@pytest.mark.parametrize("clip", [True, False])
def test_score_intervals_reach_0_and_1_exactly(clip):
    X = np.outer(np.arange(1, 500), [1, 0, 0])
    for kind in (GoodmanInterval, QuesenberryHurstInterval):
        bounds = intervals(kind(clip=clip), X)
        assert (bounds[:, 0, 1] == 1).all()
        assert (bounds[:, 1:, 0] == 0).all()


@pytest.mark.parametrize(("level", "d"), [(0.9, 1.003), (0.95, 1.129), (0.99, 1.404)])
def test_fitzpatrick_scott_constants(level, d):
    bounds = intervals(FitzpatrickScottInterval(confidence_level=level), [[50, 50]])
    assert_allclose(np.diff(bounds) * 10 / 2, d, atol=0.0006)


@pytest.mark.parametrize("row", [[0, 40], [1, 39], [0, 0], [10**9, 1]])
@pytest.mark.parametrize("size", [None, 10**10])
def test_sison_glaz_is_exact_where_undefined(row, size):
    found = intervals(SisonGlazInterval(population_size=size), [[30, 20], row])[1]
    assert_array_equal(found, intervals(ExactInterval(population_size=size), [row])[0])


@pytest.mark.parametrize(("n_cells", "each"), [(10_000, 10**5), (10_000, 400), (200, 5 * 10**6)])
def test_sison_glaz_on_many_equal_cells_matches_independent_poissons(n_cells, each):
    lower = intervals(SisonGlazInterval(), np.full((1, n_cells), each))[0, 0, 0]
    c = round(each - lower * n_cells * each) + np.array([0, 1])
    inside = (stats.poisson.cdf(each + c, each) - stats.poisson.cdf(each - c - 1, each)) ** n_cells
    assert inside[0] - 0.002 < 0.95 < inside[1] + 0.002


def test_sison_glaz_keeps_its_digits_beside_a_huge_cell():
    widths = [
        np.diff(intervals(SisonGlazInterval(), [[big, 1000, 1000, 1000]])[0, 1]) * (big + 3000)
        for big in (10**7, 10**9, 10**11)
    ]
    assert_allclose(widths, widths[0][0], rtol=1e-4)


def test_sison_glaz_batch_of_mixed_sizes_equals_row_by_row():
    rng = np.random.default_rng(0)
    sizes = (10 ** rng.uniform(0, 6, 5000)).astype(int)
    X = rng.multinomial(sizes, rng.dirichlet(np.full(4, 0.4), len(sizes)))
    model = SisonGlazInterval().fit(X)
    alone = [model.predict_interval([row])[0] for row in X[::50]]
    assert_allclose(model.predict_interval(X)[::50], alone, atol=1e-9)


def test_finite_bounds_are_scaled_and_cut():
    X = [[1, 9, 0]]
    uncut = intervals(WaldCCInterval(clip=False), X)[0]
    assert_allclose(intervals(WaldCCInterval(clip=False, population_size=12), X)[0], 12 * uncut)
    expected = np.clip(12 * uncut, [[1], [9], [0]], [[3], [11], [2]])
    assert_allclose(intervals(WaldCCInterval(population_size=12), X)[0], expected)


def test_dirichlet_matches_scipy():
    row, levels = np.array([3, 0, 17, 5]), [[0.05 / 8, 1 - 0.05 / 8]]
    a, b = row[:, None] + 1, 28 - row[:, None]
    assert_allclose(intervals(DirichletInterval(), [row])[0], stats.beta.ppf(levels, a, b))
    found = intervals(DirichletInterval(population_size=3000, table_shape=(2, 2)), [row])[0]
    assert_array_equal(found, row[:, None] + stats.betabinom.ppf(levels, 2975, a, b))
    found = intervals(DirichletInterval(population_size=10**15), [row])[0]
    assert_allclose(found / 1e15, stats.beta.ppf(levels, a, b), rtol=1e-8)


def test_dirichlet_known_case():
    model = DirichletInterval(population_size=200, simultaneous=False)
    assert_allclose(predictions(model, [[3, 17]])[0, 0], 35.727273)
    assert_array_equal(model.predict_interval([[3, 17]])[0, 0], [11, 70])


@pytest.mark.parametrize(
    "kind", [QuesenberryHurstInterval, FitzpatrickScottInterval, SisonGlazInterval]
)
@pytest.mark.parametrize("option", [{"simultaneous": False}, {"alternative": "less"}])
def test_undefined_options_are_refused(kind, option):
    with pytest.raises(TypeError, match=next(iter(option))):
        kind(**option)
    with pytest.raises(ValueError, match=next(iter(option))):
        kind().set_params(**option)


SPARSENESS = {
    "not sparse": [[1, 1, 1, 1]],
    "mild": [[0, 2, 3, 5], [2, 5, 0, 3], [0, 0, 2, 12], [12, 0, 2, 0], [0, 4, 9, 0], [4, 0, 0, 9]],
    "moderate": [[0, 2, 3, 6], [17, 2, 3, 0], [2, 0, 17, 3], [5, 0, 0, 0], [0, 0, 5, 0]],
    "severe": [[0, 2, 3, 18], [0, 2, 0, 13], [13, 2, 0, 0], [0, 5, 0, 0], [0, 0, 0, 0]],
}


@pytest.mark.parametrize("expected", SPARSENESS)
def test_sparseness_classes_at_their_edges(expected):
    found = describe_sparseness(SPARSENESS[expected], table_shape=(2, 2))["sparseness"]
    assert set(found) == {expected}


def test_sparseness_counts():
    row = describe_sparseness([[0, 5, 6, 1, 0, 40]]).iloc[0]
    assert row.tolist() == [6, 52, 2, 2, 40, "not 2x2"]
