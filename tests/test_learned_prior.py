import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import covers, deviations, intervals, predictions
from sklearn.base import clone

from skmhg import XOnlyBayes, XYBayes, as_row
from skmhg._data.layout import Layout
from skmhg._data.table_design import TableDesign
from skmhg._data.tables import Tables

CONFUSION = np.eye(8, dtype=int) * 900 + 12


def sample_rows(rng, population, sample_size, n_draws):
    """Random samples with known group sizes."""
    cells = rng.multivariate_hypergeometric(population.ravel(), sample_size, n_draws)
    rest = population.sum(axis=1) - cells.reshape(-1, *population.shape).sum(axis=2)
    return np.hstack([cells, rest])


def post_stratified(X, shape):
    cells = X[:, : np.prod(shape)].reshape(-1, *shape)
    sampled = cells.sum(axis=2, keepdims=True)
    cells = np.where(sampled > 0, cells, cells.sum(axis=1, keepdims=True))
    sizes = sampled + X[:, np.prod(shape) :, None]
    return (sizes * cells / cells.sum(axis=2, keepdims=True)).reshape(len(X), -1)


def error_ratio(model, X, truth):
    baseline = post_stratified(X, model.table_shape)
    if type(model) is XOnlyBayes:
        cells = X[:, : truth.shape[-1]]
        baseline = cells * model.population_size / cells.sum(axis=1, keepdims=True)
    return ((predictions(model, X) - truth) ** 2).sum() / ((baseline - truth) ** 2).sum()


@pytest.mark.parametrize("kind", [XOnlyBayes, XYBayes])
@pytest.mark.parametrize(
    ("population", "sample_size", "most"),
    [
        (CONFUSION, 160, 0.5),
        (np.tile([500, 300, 100, 50, 30, 20], (8, 1)), 100, 0.4),
        ([[900, 80, 20], [20, 80, 900]], 50, 1.1),
        ([[9400, 100, 50], [100, 50, 50], [50, 100, 100]], 100, 1.1),
        (np.diag([1330, 0, 0, 0, 0, 0]) * 50 + 100, 200, 1.1),
        ([[3000, 2000], [1500, 3500]], 100, 1.1),
        (np.vstack([np.full(8, 120), CONFUSION[1:]]), 240, 1.1),
        (np.arange(1, 21).reshape(4, 5) ** 3, 10_000, 1.1),
    ],
    ids=[
        "diagonal",
        "alike",
        "opposite",
        "dominant",
        "one large group",
        "2x2",
        "odd group",
        "large",
    ],
)
def test_error_against_the_plain_estimate(kind, population, sample_size, most):
    population = np.array(population)
    X = sample_rows(np.random.default_rng(0), population, sample_size, 400)
    model = kind(population_size=population.sum(), table_shape=population.shape, pool_tables=False)
    assert error_ratio(model, X, population.ravel()) < most


def test_shrinking_leaves_accuracy_unbiased():
    population = np.eye(8, dtype=int) * 900 + 2
    population[[0, 1, 2, 5], [1, 0, 3, 4]] = 150
    X = sample_rows(np.random.default_rng(0), population, 200, 1000)
    model = XYBayes(population_size=population.sum(), table_shape=(8, 8), pool_tables=False)
    found = predictions(model, X)[:, ::9].sum(axis=1).mean()
    assert abs(found - population.trace()) < 0.003 * population.sum()


def areas(concentration, n_tables, seed=0):
    rng = np.random.default_rng(seed)
    centre = np.arange(1, 13) / 78
    truth = rng.multinomial(5000, rng.dirichlet(concentration * centre, n_tables))
    X = np.vstack([sample_rows(rng, table.reshape(3, 4), 40, 1) for table in truth])
    return X, truth, centre


@pytest.mark.parametrize(("concentration", "most"), [(300, 0.25), (3, 1.05)])
def test_strength_is_borrowed_across_tables(concentration, most):
    X, truth, _ = areas(concentration, 200)
    assert error_ratio(XYBayes(population_size=5000, table_shape=(3, 4)), X, truth) < most


def test_groups_that_lean_together_inform_each_other():
    rng = np.random.default_rng(0)
    shares = np.tile(rng.dirichlet(np.full(3, 0.1), 100), 6) / 6
    truth = rng.multinomial(3000, shares)
    X = np.vstack([sample_rows(rng, table.reshape(6, 3), 8, 1) for table in truth])
    model = XYBayes(population_size=3000, table_shape=(6, 3))
    assert error_ratio(model, X, truth) < 0.5
    assert model.concentration_.correlation > 0.8
    fixed = clone(model).set_params(prior=model.prior_, concentration=model.concentration_)
    assert error_ratio(fixed, X, truth) < 0.5
    assert_allclose(model.predict(X[:1]), model.predict(X)[:1])


def test_the_generating_prior_is_recovered_and_intervals_are_calibrated():
    X, truth, centre = areas(50, 1500)
    model = XYBayes(population_size=5000, table_shape=(3, 4), simultaneous=False).fit(X)
    assert_allclose(model.prior_.ravel(), centre, atol=0.005)
    assert 30 < model.concentration_.between < 75
    assert model.concentration_.correlation < 0.1
    assert 0.92 < covers(model.predict_interval(X).reshape(1, -1, 2), truth).mean() < 0.97


@pytest.mark.parametrize("n_tables", [1, 2, 30])
def test_what_was_learned_can_be_passed_back(n_tables):
    X = areas(30, n_tables)[0]
    X = pd.concat([as_row(row[:12].reshape(3, 4)) for row in X])
    model = XOnlyBayes(population_size=5000).fit(X)
    fixed = clone(model).set_params(
        prior=model.prior_.iloc[::-1], concentration=model.concentration_
    )
    assert (abs(predictions(fixed, X) - model.predict(X)) < deviations(model, X)).all()
    assert_allclose(fixed.score(X), model.score(X))
    assert deviations(fixed, X).mean() < deviations(model, X).mean()


@pytest.mark.parametrize("n_tables", [1, 20])
def test_either_parameter_can_be_fixed(n_tables):
    X, _, centre = areas(30, n_tables)
    model = XOnlyBayes(table_shape=(3, 4), prior=centre).fit(X)
    assert_allclose(model.prior_.ravel(), centre)
    model = XOnlyBayes(table_shape=(3, 4), concentration=25).fit(X)
    assert model.concentration_[0] == 25
    assert_allclose(model.concentration_[1], 25 * model.prior_.sum(axis=1))
    assert np.corrcoef(model.prior_.ravel(), X[:, :12].sum(axis=0))[0, 1] > 0.8
    model = XOnlyBayes(table_shape=(3, 4), concentration=("auto", np.inf)).fit(X)
    assert_array_equal(model.concentration_[1], np.inf)


def test_structural_zeros_stay_empty():
    X = [[3, 0, 1, 4, 10, 10]]
    model = XYBayes(population_size=99, table_shape=(2, 2), prior=[0.5, 0, 0.2, 0.3]).fit(X)
    assert model.predict(X)[0, 1] == deviations(model, X)[0, 1] == 0
    assert not model.predict_interval(X)[0, 1].any()
    assert not model.sample_posterior(X, 50, random_state=0)[..., 1].any()


@pytest.mark.parametrize("n_tables", [1, 4])
def test_order_changes_nothing(n_tables):
    rng = np.random.default_rng(1)
    labels = list("abcdefgh")
    tables = [pd.DataFrame(rng.binomial(CONFUSION, 0.02), labels, labels) for _ in range(n_tables)]
    groups, categories = rng.permutation(8), rng.permutation(8)
    straight = predictions(XOnlyBayes(), pd.concat(map(as_row, tables))).reshape(-1, 8, 8)
    X = pd.concat(as_row(table.iloc[groups, categories]) for table in tables[::-1])
    shuffled = predictions(XOnlyBayes(), X).reshape(-1, 8, 8)
    assert_allclose(shuffled, straight[::-1][:, groups][:, :, categories], rtol=1e-8)


def test_the_diagonal_is_recognised_only_with_evidence():
    table = np.eye(6, dtype=int) * 9 + np.roll(np.eye(6, dtype=int), 1, axis=1)
    table[0] = 0
    unseen_group = XOnlyBayes().fit(as_row(table)).prior_.iloc[0]
    assert unseen_group.iloc[0] > 0.7 * unseen_group.sum()
    table = np.vstack([np.zeros(6, dtype=int), np.tile([1, 5, 3, 3, 2, 2], (5, 1))])
    unseen_group = XOnlyBayes().fit(as_row(table)).prior_.iloc[0]
    assert unseen_group.iloc[0] < 0.2 * unseen_group.sum()


@pytest.mark.parametrize("options", [{}, {"concentration": 9}, {"prior": "uniform"}], ids=str)
def test_unpooled_tables_are_as_if_fitted_alone(options):
    X = sample_rows(np.random.default_rng(0), CONFUSION[:4, :4], 15, 6)
    model = XYBayes(population_size=CONFUSION[:4, :4].sum(), table_shape=(4, 4), **options)
    batch = clone(model).set_params(pool_tables=False).fit(X)
    for method in (XYBayes.predict, deviations, XYBayes.predict_interval, XYBayes.score_samples):
        alone = [method(model.fit([row]), [row])[0] for row in X]
        assert_allclose(method(batch, X), alone, rtol=1e-8)


def test_draws_have_the_stated_moments():
    X = sample_rows(np.random.default_rng(0), CONFUSION[:3, :3], 30, 1)
    model = XYBayes(population_size=4000, table_shape=(3, 3)).fit(X)
    draws = model.sample_posterior(X, 40_000, random_state=0)
    assert (abs(draws.mean(axis=0) - model.predict(X)) < deviations(model, X) / 40).all()
    assert_allclose(draws.std(axis=0), deviations(model, X), rtol=0.12)


def test_each_group_learns_its_own_concentration():
    rng = np.random.default_rng(0)
    shares = np.stack([rng.dirichlet(np.full(3, strength), 300) for strength in (1, 100)], axis=1)
    model = XOnlyBayes(table_shape=(2, 3)).fit(rng.multinomial(40, shares).reshape(300, 6))
    loose, tight = model.concentration_.within
    assert 2 < loose < 5
    assert tight > 50


@pytest.mark.parametrize("X", [[[30, 0, 0]], [[20, 0, 0]] * 5, [[9, 0, 0], [0, 9, 0]]], ids=str)
def test_an_unseen_category_stays_possible(X):
    assert (predictions(XOnlyBayes(population_size=10**6), X)[:, 2] > 1).all()


def test_groups_that_happen_to_agree_leave_room_for_a_difference():
    X = [[20, 10, 10] * 4]
    assert (XOnlyBayes(table_shape=(4, 3)).fit(X).concentration_.within < 500).all()


def test_a_table_without_a_sample_is_as_uncertain_as_the_centre():
    X = [[18, 2], [18, 2], [0, 0]]
    model = XOnlyBayes(concentration=np.inf).fit(X)
    assert_allclose(deviations(model, X)[2], 0.3 / 40**0.5, rtol=0.15)


def test_group_weights_are_known_totals_of_unlimited_groups():
    cells, weights = np.array([[[30.0, 10, 0], [2, 3, 15]]]), np.array([[0.75, 2.25]])
    tables = Tables(Layout(2, 3), cells, TableDesign(group_weights=weights))
    huge = as_row(cells[0], group_sizes=(weights[0] * 1e9).astype(int))
    for options in ({}, {"prior": "uniform", "concentration": 6}):
        weighted, counted = XYBayes(**options), XYBayes(population_size=3e9, **options)
        for method in (predictions, deviations, intervals):
            assert_allclose(method(weighted, tables), method(counted, huge) / 1e9, atol=1e-6)
        draws = weighted.sample_posterior(tables, 5, random_state=0).reshape(5, 2, 3)
        assert_allclose(draws.sum(axis=2), weights.repeat(5, axis=0))


@pytest.mark.parametrize("n_counted", [39, 40, 41])
def test_separate_group_counts_decide_the_sizes_even_beside_a_larger_sample(n_counted):
    rng, truth = np.random.default_rng(0), np.array([450, 450, 50, 50])
    strata = [rng.multivariate_hypergeometric(group, 20, 300) for group in truth.reshape(2, 2)]
    X = np.hstack([*strata, rng.multivariate_hypergeometric([900, 100], n_counted, 300)])
    model = XYBayes(population_size=1000, table_shape=(2, 2), independent=True, pool_tables=False)
    assert_allclose(predictions(model, X).mean(axis=0), truth, atol=8)
    lower, upper = model.predict_interval(X).transpose(2, 0, 1)
    assert ((lower <= truth) & (truth <= upper)).mean(axis=0).min() > 0.9


def test_a_flawless_confusion_matrix_leaves_room_for_errors():
    X = as_row(np.eye(10, dtype=int) * 30)
    errors = 1 - predictions(XOnlyBayes(), X)[0, ::11].sum()
    assert 0.2 / 300 < errors < 3 / 300


@pytest.mark.parametrize("form", ["tables", "groups"])
def test_two_samples_are_not_taken_as_close_for_having_set_their_own_centre(form):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(40, 5), (40, 2))
    concentrations = [
        XOnlyBayes(table_shape=(1 if form == "tables" else 2, 40))
        .fit(pair if form == "tables" else pair.reshape(1, -1))
        .concentration_.within[0]
        for pair in rng.multinomial(5000, shares)
    ]
    assert 130 < np.median(concentrations) < 250


def test_a_few_confusion_matrices_share_their_diagonal():
    rng = np.random.default_rng(0)
    errors = np.zeros(2)
    for _ in range(20):
        truth = rng.dirichlet(np.eye(10).ravel() * 180 + 2, 3)
        X = pd.DataFrame(rng.multinomial(100, truth))
        for at, categories in enumerate(("abcdefghij", "klmnopqrst")):
            X.columns = [f"cell[{g}|{c}]" for g in "abcdefghij" for c in categories]
            errors[at] += ((predictions(XOnlyBayes(), X) - truth) ** 2).sum()
    assert errors[0] < 0.96 * errors[1]


def test_very_many_tables_give_the_fit_that_a_part_of_them_gives():
    rng = np.random.default_rng(0)
    odds = rng.gamma(6, size=(30_000, 1, 2)) * rng.gamma(12, size=(30_000, 2, 2))
    X = rng.multinomial(30, odds / odds.sum(axis=2, keepdims=True)).reshape(-1, 4)
    X = X[np.argsort(abs(X[:, 0] - 15))]  # The first tables are the least dispersed.
    whole, part = (XOnlyBayes(table_shape=(2, 2)).fit(x).concentration_ for x in (X, X[::4]))
    assert_allclose(np.hstack(whole[1:]), np.hstack(part[1:]), rtol=0.08)


def test_a_perfect_correlation_still_lets_a_group_differ():
    model = XOnlyBayes(table_shape=(2, 2)).fit([[9, 0, 9, 0], [0, 9, 0, 9]] * 2000)
    assert 0.9 < model.concentration_.correlation < 1
    assert model.predict([[9, 0, 0, 9]])[0, 3] > 0.4
