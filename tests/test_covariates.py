"""Covariates move each table's centre."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import deviations, predictions
from scipy.special import expit, softmax
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skmhg import Tabulator, XOnlyBayes, XYBayes

SLOPES = np.array([0.8, 0.0, -0.5])


def areas(n_tables=150, sample_size=30, seed=0):
    """Return rows with the covariate "income", and the true shares."""
    rng = np.random.default_rng(seed)
    income = rng.normal(size=n_tables)
    truth = softmax(np.outer(income, SLOPES) + rng.normal(0, 0.1, (n_tables, 3)), axis=1)
    X = pd.DataFrame(rng.multinomial(sample_size, truth), columns=["a", "b", "c"])
    return X.assign(income=income), truth


def error(model, X, truth):
    return ((predictions(model, X) - truth) ** 2).sum()


def test_a_covariate_lowers_the_error():
    X, truth = areas()
    without = error(XOnlyBayes(), X.drop(columns="income"), truth)
    assert error(XOnlyBayes(covariates=["income"]), X, truth) < 0.25 * without


def test_without_penalty_or_scatter_it_is_the_multinomial_logit():
    X, _ = areas(40)
    model = XOnlyBayes(covariates=["income"], penalty=0, concentration=np.inf).fit(X)
    table, category = np.divmod(np.repeat(np.arange(120), X.iloc[:, :3].to_numpy().ravel()), 3)
    design = sm.add_constant(X["income"].to_numpy())
    logit = sm.MNLogit(category, design[table]).fit(disp=False)
    assert_allclose(model.predict(X), logit.predict(design), atol=0.02)
    slopes = model.coef_["income"].to_numpy()
    assert_allclose(slopes[1:] - slopes[0], logit.params[1], atol=0.02)


def test_covariates_of_pure_noise_cost_little():
    errors = np.zeros(2)
    for seed in range(6):
        X, truth = areas(seed=seed, sample_size=100)
        noise = pd.DataFrame(np.random.default_rng(seed + 9).normal(size=(150, 10))).add_prefix("z")
        errors[0] += error(XOnlyBayes(covariates=["income"]), X, truth)
        errors[1] += error(XOnlyBayes(covariates=["income", *noise]), X.join(noise), truth)
    assert errors[1] < 1.05 * errors[0]


def test_groups_may_respond_in_opposite_ways():
    X, truth = areas()
    mirrored = np.random.default_rng(1).multinomial(30, truth[:, ::-1])
    X = X.join(pd.DataFrame(mirrored, columns=["d", "e", "f"]))
    slopes = XOnlyBayes(table_shape=(2, 3), covariates=["income"]).fit(X).coef_["income"]
    slopes = slopes.to_numpy().reshape(2, 3)
    assert_allclose(slopes[:, 0] - slopes[:, 2], [1.3, -1.3], atol=0.15)


def test_the_population_size_is_a_covariate_too():
    X, truth = areas()
    sizes = np.exp(12 + X["income"]).round()
    X = X.assign(size=sizes, income=0.0)
    found = predictions(XOnlyBayes(population_size="size", covariates=["income"]), X)
    plain = X.iloc[:, :3].to_numpy() / 30
    assert ((found / sizes.to_numpy()[:, None] - truth) ** 2).sum() < 0.3 * (
        (plain - truth) ** 2
    ).sum()


@pytest.mark.parametrize("seen_at_fit", [False, True])
def test_a_table_without_a_sample_is_predicted(seen_at_fit):
    X, _ = areas()
    new = pd.DataFrame({"a": 0, "b": 0, "c": 0, "income": [-1.5, 1.5]})
    model = XYBayes(covariates=["income"]).fit(pd.concat([X, new]) if seen_at_fit else X)
    expected = softmax(np.outer(new["income"], SLOPES), axis=1)
    assert_allclose(model.predict(new), expected, atol=0.04)
    assert ((deviations(model, new) > 0.003) & (deviations(model, new) < 0.06)).all()


@pytest.mark.parametrize(("factor", "shift"), [(1e-200, 0), (-1e200, 0), (1, 1e7)])
def test_their_scale_does_not_matter(factor, shift):
    X, _ = areas(30)
    model = XOnlyBayes(covariates=["income"])
    rescaled = X.assign(income=X["income"] * factor + shift)
    assert_allclose(predictions(model, rescaled), predictions(model, X), rtol=1e-6)


@pytest.mark.parametrize("penalty", ["auto", 0, 3, np.inf])
def test_awkward_covariates_give_whole_tables(penalty):
    X, _ = areas(12)
    X = X.assign(copy=X["income"], constant=7.0, c=[30] + [0] * 11, first=[1] + [0] * 11)
    model = XOnlyBayes(covariates=["income", "copy", "constant", "first"], penalty=penalty).fit(X)
    plain = X.iloc[:, :3].to_numpy()
    assert_allclose(model.predict(X), plain / plain.sum(axis=1)[:, None], atol=0.2)
    far_off = X.assign(income=1e9, a=0, b=0, c=0)
    assert (model.predict(far_off) > 0).all()
    assert_allclose(model.predict(far_off).sum(axis=1), 1)


def test_the_slope_of_the_population_size_is_shown_if_sizes_differ():
    X, _ = areas()
    model = XOnlyBayes(population_size="size", covariates=["income"])
    assert list(model.fit(X.assign(size=500)).coef_) == ["income"]
    X = X.assign(size=np.exp(12 + X["income"]).round(), income=0.0)
    slopes = model.fit(X).coef_["log_population_size"].to_numpy()
    assert_allclose(slopes - slopes[1], SLOPES, atol=0.1)


@pytest.mark.parametrize("far_off", [{"income": 66.0}, {"size": 10**6}], ids=["income", "size"])
def test_slopes_are_not_followed_far_beyond_the_sampled_tables(far_off):
    rows = [[11, 9, 1000, 0.4]] * 100 + [[9, 11, 1200, 0.6]] * 100
    X = pd.DataFrame(rows, columns=["no", "yes", "size", "income"])
    X = X.assign(**{"size": 1100} if "income" in far_off else {"income": 1.0})
    new = X[:1].assign(no=0, yes=0, **far_off)
    model = XOnlyBayes(population_size="size", covariates=["income"]).fit(pd.concat([X, new]))
    size = new["size"].item()
    assert 0.55 < model.predict(new)[0, 1] / size < 0.65
    lower, upper = model.predict_interval(new)[0, 1] / size
    assert lower < 0.1
    assert upper > 0.99


def test_a_trend_that_goes_on_beyond_the_sampled_tables_is_within_the_interval():
    level = np.linspace(-1, 1, 50)
    yes = np.rint(2000 * expit(level / 2))
    model = XOnlyBayes(covariates=["x"]).fit(
        pd.DataFrame({"no": 2000 - yes, "yes": yes, "x": level})
    )
    lower, upper = model.predict_interval(pd.DataFrame({"no": [0], "yes": 0, "x": 3}))[0, 1]
    assert lower < expit(1.5) < upper


def test_tables_without_a_sample_share_the_slopes_error():
    level = np.linspace(-1, 1, 20)
    yes = np.rint(20 * expit(level / 2))
    X = pd.DataFrame({"no": 20 - yes, "yes": yes, "x": level})
    model = XOnlyBayes(covariates=["x"], penalty=0, concentration=np.inf).fit(X)
    new = pd.DataFrame({"no": 0, "yes": 0, "x": [1.4] * 50})
    draws = model.sample_posterior(new, 2000, random_state=0)[..., 1].mean(axis=1)
    logit = sm.GLM(X[["yes", "no"]], sm.add_constant(level), sm.families.Binomial()).fit()
    assert_allclose(draws.std(), logit.get_prediction([1, 1.4]).se_mean[0], rtol=0.15)


def test_each_row_is_predicted_by_itself():
    X, _ = areas(30)
    model = XOnlyBayes(covariates=["income"]).fit(X)
    assert_allclose(model.predict(X.iloc[[7], ::-1]), model.predict(X)[[7]], rtol=1e-12)


def test_a_given_prior_is_the_centre_at_average_covariates():
    X, _ = areas()
    model = XOnlyBayes(covariates=["income"], prior=[0.5, 0.25, 0.25], concentration=50).fit(X)
    new = pd.DataFrame({"a": 0, "b": 0, "c": 0, "income": [X["income"].mean(), 2]})
    average, rich = model.predict(new)
    assert_allclose(average, [0.5, 0.25, 0.25])
    assert rich[0] > 0.7


def test_the_penalty_is_searched_in_a_pipeline():
    X, _ = areas(60)
    scale = ColumnTransformer(
        [("scaled", StandardScaler(), ["income"])],
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    pipeline = make_pipeline(scale.set_output(transform="pandas"), XYBayes(covariates=["income"]))
    search = GridSearchCV(pipeline, {"xybayes__penalty": [np.inf, 1, 1e4]}, cv=3).fit(X)
    assert search.best_params_ == {"xybayes__penalty": 1}


def test_they_arrive_through_the_tabulator():
    X, _ = areas(20)
    records = X.reset_index().melt(["index", "income"], var_name="category", value_name="count")
    tabulator = Tabulator(table="index", count="count", covariates=["income"])
    model = XOnlyBayes(covariates=["income"])
    assert_allclose(predictions(make_pipeline(tabulator, model), records), predictions(model, X))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"income": np.nan}, {}, "income.*missing"),
        ({"income": "high"}, {}, "income"),
        ({}, {"covariates": ["wealth"]}, "wealth"),
        ({}, {"penalty": -1}, "penalty must be"),
        ({}, {"pool_tables": False}, "learned across tables"),
    ],
)
def test_bad_covariates_are_refused(change, options, message):
    with pytest.raises(ValueError, match=message):
        XOnlyBayes(**{"covariates": ["income"]} | options).fit(areas(5)[0].assign(**change))


def test_a_lone_category_has_intervals():
    X = pd.DataFrame({"sound": [30, 20], "income": [1.0, 2.0]})
    bounds = XOnlyBayes(covariates=["income"]).fit(X).predict_interval(X)
    assert_allclose(bounds, XOnlyBayes().fit(X[["sound"]]).predict_interval(X[["sound"]]))


def test_a_rare_category_with_a_steep_slope_does_not_make_the_fit_overshoot():
    level = np.linspace(0, 1, 200) ** 30
    rate = expit(-6 + 5 * level)
    bad = np.random.default_rng(0).binomial(200, rate)
    X = pd.DataFrame({"bad": bad, "good": 200 - bad, "level": level})
    model = XOnlyBayes(covariates=["level"], concentration=np.inf).fit(X)
    assert_allclose(model.predict(X)[:, 0], rate, atol=0.03)


def test_noise_does_not_pass_for_an_effect():
    kept = []
    for seed in range(10):
        X, _ = areas(seed=seed)
        noise = pd.DataFrame(np.random.default_rng(seed + 99).normal(size=(150, 10))).add_prefix(
            "z"
        )
        slopes = XOnlyBayes(covariates=["income", *noise]).fit(X.join(noise)).coef_
        kept += list(slopes[noise.columns].abs().max() > 0.005)
    assert np.mean(kept) < 0.1


def test_tables_are_not_taken_as_close_for_having_set_their_own_slopes():
    rng, found = np.random.default_rng(0), []
    for _ in range(40):
        noise = pd.DataFrame(rng.normal(size=(16, 7))).add_prefix("z")
        yes = rng.binomial(500, rng.beta(10, 10, 16))
        model = XOnlyBayes(covariates=list(noise), penalty=0)
        found.append(model.fit(noise.assign(no=500 - yes, yes=yes)).concentration_.within.item())
    assert 12 < np.median(found) < 24


def test_a_group_that_was_never_sampled_learns_no_slopes_of_its_own():
    X, _ = areas()
    X = X.assign(d=0, e=0, f=0)
    X = X.assign(rest=0, other=1000, size=1030)
    model = XYBayes(population_size="size", table_shape=(2, 3), covariates=["income"]).fit(X)
    assert np.median(deviations(model, X)[:, 3:]) < 300


def written(X):
    return X.rename(columns={name: f"cell[all|{name}]" for name in "abc"})


@pytest.mark.parametrize("size", [None, "size"])
def test_subsets_of_the_covariates_are_searched(size):
    X, _ = areas(60)
    X = written(X).assign(
        noise=np.random.default_rng(1).normal(size=60), **{size: 900} if size else {}
    )
    grid = {"covariates": [None, [], ["noise"], ["income"]]}
    search = GridSearchCV(XYBayes(population_size=size), grid, error_score="raise").fit(X)
    assert search.best_params_ == {"covariates": ["income"]}
    alone = XYBayes(population_size=size, covariates=["income"])
    assert_allclose(search.predict(X), predictions(alone, X.drop(columns="noise")))


def test_columns_that_may_be_counts_or_sizes_are_not_passed_over():
    X = areas(9)[0].assign(homes=500)
    with pytest.raises(ValueError, match="'homes'"):
        XYBayes().fit(written(X))
    with pytest.raises(ValueError, match=r"'income' of X are not in covariates.*cell\[all"):
        XYBayes(covariates=["homes"]).fit(X)
    two_groups = pd.DataFrame({"cell[a|x]": [1], "cell[b|x]": 2, "a": 5, "b": 7})
    with pytest.raises(ValueError, match="'a', 'b'"):
        XYBayes(population_size=50).fit(two_groups)
