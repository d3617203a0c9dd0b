"""Sums over groups and tables under the Bayes model."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline

from skmhg import (
    DirichletInterval,
    ExactInterval,
    Tabulator,
    XOnlyBayes,
    XYBayes,
    as_row,
    predict_sum,
)

ENDS = ["lower", "upper"]


def areas(rng, n_areas=60, sample_size=15, sampled=1.0):
    """Return rows with known group sizes, and the truth. An area's four groups lean together."""
    income = rng.normal(size=n_areas)
    lean = 0.5 * income[:, None] + rng.normal(0, 0.6, (n_areas, 1))
    sizes = rng.integers(100, 500, (n_areas, 4))
    yes = rng.binomial(sizes, expit(lean + rng.normal([-0.5, 0, 0, 0.5], 0.2, (n_areas, 4))))
    truth = np.dstack([sizes - yes, yes])
    drawn = sample_size * (np.arange(n_areas) < sampled * n_areas)
    cells = np.array(list(map(rng.multivariate_hypergeometric, truth.reshape(-1, 8), drawn)))
    columns = [f"cell[{g}|{c}]" for g in "abcd" for c in ("no", "yes")]
    columns += [f"group_count[{g}]" for g in "abcd"]
    rest = sizes - cells.reshape(-1, 4, 2).sum(axis=2)
    X = pd.DataFrame(np.hstack([cells, rest]), columns=columns)
    return X.assign(size=sizes.sum(axis=1), income=income), truth


def covers(report, truth):
    return ((report["lower"] <= truth) & (truth <= report["upper"])).to_numpy()


@pytest.mark.parametrize("kind", [XOnlyBayes, XYBayes])
@pytest.mark.parametrize("covariates", [None, ["income"]])
def test_areas_totals_cover_and_so_do_their_draws(kind, covariates):
    rng, by_report, by_draws = np.random.default_rng(0), [], []
    for seed in range(8):
        X, truth = areas(np.random.default_rng(seed), 250, sampled=0.7)
        model = kind(population_size="size", covariates=covariates).fit(X)
        yes = truth[..., 1].sum(axis=1)
        by_report.append(covers(predict_sum(model, X, "yes"), yes))
        draws = model.sample_posterior(X, 200, random_state=rng)[..., 1::2].sum(axis=2)
        lower, upper = np.quantile(draws, [0.025, 0.975], axis=0)
        by_draws.append((lower <= yes) & (yes <= upper))
    assert 0.925 < np.mean(by_report) < 0.98
    assert 0.925 < np.mean(by_draws) < 0.98


def test_the_total_covers_when_most_areas_have_no_sample():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        X, truth = areas(rng, 100, 60, sampled=0.3)
        report = predict_sum(XYBayes(population_size="size").fit(X), X, "yes", per=None)
        covered.append(covers(report, truth[..., 1].sum()))
    assert 0.92 < np.mean(covered) < 0.995


@pytest.mark.parametrize(
    "model",
    [
        XYBayes(covariates=["income"]),
        XOnlyBayes(),
        XYBayes(pool_tables=False),
        XYBayes(prior="uniform", concentration=(5, 8, 0.7)),
    ],
    ids=repr,
)
@pytest.mark.parametrize("per", ["table", "halves", None])
def test_the_moments_are_those_of_the_draws(model, per):
    X, _ = areas(np.random.default_rng(1), 30, 40, sampled=0.5)
    region = {"table": np.arange(30), "halves": np.arange(30) // 15, None: np.zeros(30, int)}[per]
    model = model.set_params(population_size="size").fit(X)
    values = np.array([[0, 1], [-1, 1], [0, 3], [1, 1]])
    report = predict_sum(model, X, values=values, per=dict(enumerate(region)))
    draws = model.sample_posterior(X, 2000, random_state=0) @ values.ravel()
    draws = draws @ np.eye(region.max() + 1)[region]
    assert_allclose(report["estimate"], np.bincount(region, model.predict(X) @ values.ravel()))
    assert (abs(report["estimate"] - draws.mean(axis=0)) < 0.2 * report["std_error"]).all()
    # Under a prior that was learned from many tables, the draws include outliers.
    most = 1.3 if model.pool_tables and model.is_learned else 1.1
    assert (draws.std(axis=0) / report["std_error"]).between(0.9, most).all()


def test_a_fixed_prior_gives_the_beta_of_merged_cells():
    X = [[3, 1, 6, 0, 4, 1]]
    model = DirichletInterval(table_shape=(2, 3)).fit(X)
    total = predict_sum(model, X, [0, 2], confidence_level=0.9)
    assert_allclose(total[ENDS].iloc[0], stats.beta(14, 7).interval(0.9))
    share = predict_sum(model, X, [(0, 0)], denominator=[(0, ...)])
    assert_allclose(share[ENDS].iloc[0], stats.beta(4, 9).interval(0.95))
    odds = predict_sum(model, X, [(0, 0)], denominator=[(1, 1)])
    assert_allclose(odds[ENDS].iloc[0], stats.betaprime(4, 5).interval(0.95))
    counts = predict_sum(model.set_params(population_size=515).fit(X), X, [0, 2])
    exact = stats.betabinom(500, 14, 7)
    assert_allclose(counts[ENDS].iloc[0], 10 + np.array(exact.interval(0.95)), atol=1)
    assert_allclose(counts["std_error"], exact.std())


def test_overlapping_samples_give_a_cell_its_own_deviation():
    X = as_row([[5, 1], [2, 7]], group_counts=[30, 12])
    model = XYBayes(population_size=60, prior="uniform", concentration=4, independent=True).fit(X)
    report = predict_sum(model, X, [(0, 0)])
    assert_allclose(report["std_error"], model.predict(X, return_std=True)[1][0, 0])


@pytest.mark.parametrize("month", [[88, 12], [95, 5], [100, 0], [0, 0]])
def test_one_cell_gets_its_own_interval(month):
    model = XOnlyBayes().fit([[95, 5]] * 11)
    assert_allclose(
        predict_sum(model, [month])[ENDS], model.predict_interval([month])[0], atol=0.003
    )


def test_a_table_whose_groups_all_drop_is_covered():
    model = XOnlyBayes(table_shape=(4, 2)).fit([[24, 1] * 4] * 50)
    sound = np.random.default_rng(0).binomial(25, 0.86, (300, 4))
    X = np.dstack([sound, 25 - sound]).reshape(-1, 8)
    assert covers(predict_sum(model, X, [0]), 0.86).mean() > 0.87


@pytest.mark.parametrize("categories", [["ok", "bad"], ["ok"]])
def test_what_was_never_seen_is_not_ruled_out(categories):
    X = pd.DataFrame({"ok": [20] * 50, "bad": 0})[categories].assign(size=1000)
    model = XOnlyBayes(population_size="size").fit(X)
    assert predict_sum(model, X, "ok", per=None)["lower"].item() < 50_000 - 100


def test_shares_and_margins_are_the_totals_over_the_sizes():
    X, truth = areas(np.random.default_rng(0), 12)
    model, margin = XYBayes(population_size="size").fit(X), {"yes": 1, "no": -1}
    totals, shares = (predict_sum(model, X, values=margin, denominator=d) for d in (None, ...))
    numbers = ["estimate", *ENDS, "std_error"]
    assert_allclose(shares[numbers].mul(X["size"], axis=0), totals[numbers], atol=0.501)
    assert list(shares) == ["table", "label", *numbers, "n_labelled", "guaranteed"]
    assert (shares["label"] == "ratio").all()
    known = predict_sum(model, X, [("a", ...)])
    assert_allclose(known[["estimate", *ENDS]].T, np.tile(truth[:, 0].sum(axis=1), (3, 1)))


def test_a_share_of_an_absent_group_is_unknown():
    X = as_row([[3, 2], [0, 0]], group_sizes=[50, 0])
    report = predict_sum(XYBayes(population_size=50).fit(X), X, [(1, 0)], denominator=[(1, ...)])
    assert_array_equal(report[["estimate", *ENDS]], [[np.nan, 0, 1]])


@pytest.mark.parametrize("seed", range(30))
def test_any_report_is_ordered_and_feasible(seed):
    rng = np.random.default_rng(seed)
    m, n = rng.integers(1, 4), rng.integers(1, 5)
    cells = rng.multinomial(rng.choice([0, 1, 3, 1000], 9), rng.dirichlet(np.full(m * n, 0.3), 9))
    counts = rng.multinomial(rng.choice([0, 2, 10**9], 9), rng.dirichlet(np.ones(m), 9))
    X = pd.DataFrame(np.hstack([cells, counts])).add_prefix("c")
    X["size"] = X.sum(axis=1) + rng.choice([0, 0, 1, 10**14], 9)
    options = [{}, {"pool_tables": False}, {"independent": True}, {"concentration": np.inf}]
    if n > 1:
        options.append({"prior": np.r_[0, np.ones(m * n - 1)] / (m * n - 1)})
        X["c0"] *= seed % 5 != 4
    model = XYBayes(population_size="size", table_shape=(m, n), **options[seed % 5 % len(options)])
    model.fit(X)
    last = [(model.groups_[-1], model.categories_[-1])]
    for per, size in (("table", X["size"]), (None, X["size"].sum())):
        for denominator, most in ((None, size), (..., 1), ([(model.groups_[0], ...)], np.inf)):
            report = predict_sum(model, X, last, denominator=denominator, per=per)
            lower, upper, estimate = (report[name] for name in (*ENDS, "estimate"))
            assert ((lower >= 0) & (lower <= upper) & (upper <= most * (1 + 1e-12))).all()
            assert not ((estimate < lower) | (estimate > upper)).any()
            assert denominator or estimate.notna().all()


def test_it_reaches_through_pipelines_searches_and_freezing():
    rng = np.random.default_rng(0)
    records = pd.DataFrame({"town": np.repeat(list("dcba"), 9), "stock": 80})
    records["state"] = records["town"].map({"a": "n", "b": "s", "c": "n", "d": "s"})
    records["category"] = rng.choice(["no", "yes"], 36)
    tabulator = Tabulator(table=["state", "town"], population_size="stock")
    pipeline = make_pipeline(tabulator, XYBayes(population_size="stock"))
    search = GridSearchCV(pipeline, {"xybayes__prior": ["auto"]}, cv=GroupKFold(2))
    search.fit(records, groups=records["town"])
    rows = tabulator.fit_transform(records)
    expected = predict_sum(XYBayes(population_size="stock").fit(rows), rows, per="state")
    assert expected[["state", "label", "n_labelled"]].to_numpy().tolist() == [
        [state, label, 18] for state in "sn" for label in ("no", "yes")
    ]
    for model, X in ((search, records), (FrozenEstimator(search), pl.from_pandas(records))):
        pd.testing.assert_frame_equal(predict_sum(model, X, per="state"), expected)


def test_mistakes_are_named():
    X = pd.DataFrame({"no": [3, 4], "yes": [5, 1], "maybe": [1, 1]})
    model = XYBayes()
    with pytest.raises(NotFittedError):
        predict_sum(model, X)
    with pytest.raises(TypeError, match="estimate_sum"):
        predict_sum(ExactInterval().fit(X), X)
    with pytest.raises(ValueError, match="sizes are known"):
        predict_sum(model.fit(X), X, per=None)
    with pytest.raises(ValueError, match="category 'Yes!'"):
        predict_sum(model, X, "Yes!")
    with pytest.raises(ValueError, match="Add those cells"):
        predict_sum(model, X, values={"yes": 1, "no": -1}, denominator="maybe")


def test_draws_cover_small_areas_that_scatter_more_than_the_large_ones():
    rng, covered = np.random.default_rng(0), []
    sizes = np.repeat([3000, 300], [12, 48])
    for _ in range(40):
        strength = np.where(sizes > 300, 4, 2)
        yes = rng.binomial(sizes[:, None] // 3, rng.beta(strength, strength)[:, None], (60, 3))
        truth = np.dstack([sizes[:, None] // 3 - yes, yes]).reshape(60, 6)
        X = pd.DataFrame(map(rng.multivariate_hypergeometric, truth, sizes // 100))
        model = XOnlyBayes(population_size="size", table_shape=(3, 2)).fit(X.assign(size=sizes))
        draws = model.sample_posterior(X.assign(size=sizes), 300, random_state=rng)
        lower, upper = np.quantile((draws - truth)[..., 1::2].sum(axis=2), [0.025, 0.975], axis=0)
        covered.append((lower <= 0) & (upper >= 0))
    assert np.mean(covered) > 0.88


def test_the_total_of_groups_that_agree_is_as_uncertain_as_without_groups():
    yes = np.random.default_rng(0).permutation(np.linspace(10, 90, 20).round())
    cells = np.vstack([np.column_stack([100 - yes, yes]), np.zeros((380, 2))])
    errors = []
    for X, shape in ((4 * cells, (1, 2)), (np.tile(cells, 4), (4, 2))):
        model = XOnlyBayes(population_size=4000, table_shape=shape).fit(X)
        errors.append(predict_sum(model, X, [1], per=None)["std_error"].item())
    assert_allclose(errors, 380 * 4000 * yes.std(ddof=1) / 100 / 20**0.5, rtol=0.15)


def test_an_unsampled_area_beyond_the_sampled_sizes_is_less_certain():
    X = pd.DataFrame([[13, 7, 1000]] * 50 + [[10, 10, 9000]] * 5, columns=["no", "yes", "size"])
    new = pd.DataFrame({"no": 0, "yes": 0, "size": [9000, 10**6]})
    report = predict_sum(XYBayes(population_size="size").fit(X), new, "yes", denominator=...)
    assert_allclose(*report["estimate"])
    assert report["std_error"][1] > 1.5 * report["std_error"][0]
