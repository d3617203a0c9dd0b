"""Fixed priors, against Bayes' rule applied to every population."""

from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import deviations, intervals, outcomes, populations, predictions, prior_chance
from scipy import stats

from skmhg import XOnlyBayes, XYBayes, as_row, estimate
from skmhg._numerics.beta_binomial import beta_binomial_quantile, beta_quantile
from skmhg._numerics.sampling import dirichlet_from_normals

SHARES = [Fraction(n, 10) for n in (1, 2, 3, 4)]


def joint(size, shape, shares, concentration, *design):
    """Return each row's unnormalised posterior over populations."""
    result = defaultdict(dict)
    for population in populations(size, shape):
        if prior := prior_chance(population, shares, concentration):
            for row, chance in outcomes(population, *design).items():
                result[row][tuple(population.flat)] = float(prior * chance)
    return result


def moments(posterior):
    tables, weights = np.array(list(posterior)), list(posterior.values())
    mean = np.average(tables, axis=0, weights=weights)
    return mean, np.average((tables - mean) ** 2, axis=0, weights=weights), np.log(sum(weights))


def given_what_is_told(X, evidence, shape, sizes_known):
    """Condition each row on its group counts and, if the groups' sizes are known, its strata."""
    rows, n_cells = np.array(X), np.prod(shape)
    told = rows[:, n_cells:]
    if sizes_known:
        told = np.hstack([told, rows[:, :n_cells].reshape(-1, *shape).sum(axis=2)])
    alike = (told[:, None] == told).all(axis=2)
    return evidence - np.log(alike @ np.exp(evidence))


@pytest.mark.parametrize("concentration", [Fraction(1, 2), 7, np.inf])
@pytest.mark.parametrize(
    ("shape", "shares"),
    [((2, 2), SHARES), ((3, 2), [0, *SHARES[:2], SHARES[2], 0, SHARES[3]])],
    ids=["full", "structural zeros"],
)
@pytest.mark.parametrize(
    "design",
    [
        (3, 0, "sequential"),
        (2, 3, "sequential"),
        (2, 5, "sequential"),
        (2, 3, "groups_first"),
        (3, 3, "independent"),
        (4, 6, "independent"),
        (3, 7, "independent"),
        (0, 3, "independent"),
        (7, 3, "independent"),
        (None, 0, "stratified"),
        (None, 2, "stratified"),
    ],
    ids=str,
)
def test_posterior_equals_enumeration(concentration, shape, shares, design):
    design = ((2, 1, 1)[: shape[0]], *design[1:]) if design[0] is None else design
    posteriors = joint(7, shape, shares, concentration, *design)
    X = list(posteriors)
    mean, variance, evidence = zip(*map(moments, posteriors.values()), strict=True)
    options = {"prior": np.array(shares, dtype=float), "concentration": float(concentration)}
    options |= {"population_size": 7, "table_shape": shape}
    models = [XYBayes(independent=design[2] == "independent", **options)]
    for model in models + [XOnlyBayes(**options)] * (design[1:] == (0, "sequential")):
        assert_allclose(predictions(model, X), mean, atol=1e-10)
        assert_allclose(deviations(model, X) ** 2, variance, atol=1e-9)
        if design[2] == "independent" and 7 not in design and sum(design[:2]) > 6:
            continue  # The two samples show the groups' sizes in some outcomes only.
        if design[2] != "stratified":
            sizes_known = 7 in (design[0], design[1], sum(design[:2]))
            expected = given_what_is_told(X, evidence, shape, sizes_known)
            assert_allclose(model.score_samples(X), expected, atol=1e-9)


@pytest.mark.parametrize("scheme", ["sequential", "independent"])
def test_draws_follow_the_enumerated_posterior(scheme):
    row = (1, 1, 1, 0, 2, 1)
    exact = joint(8, (2, 2), SHARES, 3, 3, 3, scheme)[row]
    model = XYBayes(
        population_size=8, table_shape=(2, 2), prior=[0.1, 0.2, 0.3, 0.4], concentration=3
    )
    model.set_params(independent=scheme == "independent").fit([row])
    drawn = Counter(map(tuple, model.sample_posterior([row], 20_000, random_state=0)[:, 0]))
    assert set(drawn) <= set(exact)
    expected = np.array(list(exact.values())) * 20_000 / sum(exact.values())
    assert stats.chisquare([drawn[table] for table in exact], expected).pvalue > 1e-3


def test_proposition_3_1():
    x, y, size = np.array([[3, 0, 4], [1, 2, 0]]), np.array([20, 5]), 100
    options = {"population_size": size, "prior": "uniform", "concentration": np.inf}
    X = as_row(x, group_counts=y)
    assert_allclose(predictions(XOnlyBayes(**options), X)[0], (x + 90 / 6).ravel(), rtol=1e-15)
    expected = x + y[:, None] / 3 + 65 / 6
    assert_allclose(predictions(XYBayes(**options), X)[0], expected.ravel(), rtol=1e-15)


def test_shares_and_score_match_scipy():
    x, strengths = np.array([5, 0, 2, 9]), np.array([1, 2, 3, 4]) / 2
    model = XOnlyBayes(table_shape=(2, 2), prior=strengths / 5, concentration=5).fit([x])
    posterior = stats.dirichlet(strengths + x)
    assert_allclose(model.predict([x])[0], posterior.mean())
    assert_allclose(deviations(model, [x])[0] ** 2, posterior.var())
    assert_allclose(model.score([x]), stats.dirichlet_multinomial.logpmf(x, strengths, 16))


def test_score_at_huge_concentration_is_the_multinomial():
    X = [[5, 0, 20]]
    scores = [XOnlyBayes(prior="uniform", concentration=c).fit(X).score(X) for c in (1e17, np.inf)]
    assert_allclose(scores, stats.multinomial.logpmf(X[0], 25, [1 / 3] * 3), rtol=1e-12)


def test_score_weighs_tables():
    X = [[5, 0], [2, 3]]
    model = XOnlyBayes(prior="uniform", concentration=4).fit(X)
    assert_allclose(model.score(X, sample_weight=[2, 1]), model.score([X[0], *X]))


def test_known_sizes_give_beta_binomial_credible_intervals():
    model = XYBayes(population_size=500, prior="uniform", concentration=6, simultaneous=False)
    bounds = intervals(model, as_row([[3, 1, 6], [0, 4, 1]], group_sizes=[400, 100]))[0]
    assert_array_equal(bounds[0], 3 + stats.betabinom.ppf([0.025, 0.975], 390, 4, 9))
    assert_array_equal(bounds[3], stats.betabinom.ppf([0.025, 0.975], 95, 1, 7))


@pytest.mark.parametrize("size", [None, 100, 10**15])
def test_draws_at_tiny_concentration_are_whole_tables(size):
    X = [[0, 0, 0, 0], [1, 0, 0, 2]]
    model = XOnlyBayes(
        population_size=size, table_shape=(2, 2), prior="uniform", concentration=0.0006
    )
    draws = model.fit(X).sample_posterior(X, 500, random_state=0)
    assert_allclose(draws.sum(axis=-1), size or 1, rtol=1e-15 * (size is None) * 10)
    assert (draws >= (X if size else 0)).all()


def test_large_overlapping_samples_agree_with_their_draws():
    X = as_row([[500, 100], [50, 350]], group_counts=[1500, 1300])
    model = XYBayes(population_size=3000, independent=True).fit(X)
    draws = model.sample_posterior(X, 4000, random_state=0)[:, 0]
    assert_allclose(model.predict(X).sum(), 3000)
    assert_allclose(draws.mean(axis=0), model.predict(X)[0], atol=1)
    assert_allclose(draws.std(axis=0), deviations(model, X)[0], rtol=0.05)


def test_large_overlapping_samples_equal_a_direct_sum():
    x, y, size, a = np.array([600, 400]), np.array([1100, 900]), 3000, 1.5
    first = np.arange(1100, size - 900 + 1)
    log_posterior = stats.betabinom.logpmf(first, size, a, a)
    log_posterior += stats.hypergeom.logpmf(x[0], size, first, x.sum())
    log_posterior += stats.hypergeom.logpmf(y[0], size, first, y.sum())
    mean, variance, evidence = moments(dict(zip(first, np.exp(log_posterior), strict=True)))
    X = as_row(x[:, None], group_counts=y)
    model = XYBayes(
        population_size=size, prior="uniform", concentration=2 * a, independent=True
    ).fit(X)
    found = model.predict(X)[0, 0], deviations(model, X)[0, 0] ** 2, model.score(X)
    given_counts = evidence - stats.betabinom.logpmf(y[0], y.sum(), a, a)
    assert_allclose(found, [mean, variance, given_counts], rtol=1e-8)


@pytest.mark.parametrize("count", [10**8, 10**9, 9 * 10**10])
def test_huge_samples_have_beta_quantiles(count):
    counts = np.array([count, 4 * count])
    report = estimate(counts, method="dirichlet", simultaneous=False)
    ends = report.loc[0, ["lower", "upper"]].to_numpy(dtype=float)
    assert_allclose(stats.beta.cdf(ends, *(counts + 1)), [0.025, 0.975], atol=5e-7)


@pytest.mark.parametrize("level", [0.2, 0.025, 1e-4])
def test_quick_quantiles_are_within_two_counts(level):
    rng = np.random.default_rng(0)
    size, a, b = (10 ** rng.uniform([0, -1, -1], [3.5, 4, 4], (300, 3))).T
    size, levels = size.round(), np.full(300, level)
    quick = beta_binomial_quantile(levels, size, a, b, exact=False)
    assert abs(quick - stats.betabinom.ppf(level, size, a, b)).max() <= 2


def test_prior_is_matched_by_label():
    table = pd.DataFrame([[3, 1], [0, 4]], ["a", "b"], ["x", "y"])
    prior = pd.DataFrame([[0.1, 0.2], [0.3, 0.4]], table.index, table.columns)
    expected = (table + 10 * prior).to_numpy().reshape(1, -1) / 18
    for given in (prior.iloc[::-1, ::-1], prior.stack().iloc[::-1]):
        assert_allclose(
            predictions(XOnlyBayes(prior=given, concentration=10), as_row(table)), expected
        )
    with pytest.raises(ValueError, match="lacks 'y' and has the unknown 'z'"):
        XOnlyBayes(prior=prior.set_axis(["x", "z"], axis=1)).fit(as_row(table))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "flat"}, "prior must be"),
        ({"prior": [1, 1, 1]}, "sum to 1"),
        ({"prior": [0.5, 0.5]}, "shape"),
        ({"prior": [1.5, -0.5, 0]}, "Negative"),
        ({"prior": [0.5, 0.5, 0]}, "prior is 0 for category 2"),
        ({"concentration": 0}, "concentration must"),
        ({"concentration": np.nan}, "concentration must"),
        ({"concentration": (1, 1, 1)}, "correlation from 0 to below 1"),
        ({"concentration": True}, "concentration must"),
        ({"concentration": (1, [1, 2])}, "one value for each"),
    ],
)
def test_bad_priors_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        XOnlyBayes(**options).fit([[1, 2, 3]])


def test_a_beta_quantile_that_scipy_gets_wrong():
    report = estimate({"x": 999, "y": 177_827_940}, method="dirichlet")
    assert_allclose(report.loc[0, ["lower", "upper"]].astype(float), [5.23e-6, 6.03e-6], rtol=1e-3)


@pytest.mark.parametrize("level", [0.4, 0.025, 1e-9])
@pytest.mark.parametrize("small", [499, 500, 1000, 10**5])
def test_beta_quantiles_invert_the_distribution(level, small):
    large = np.geomspace(500, 1e11, 40)
    for a, b in ((small + 0 * large, large), (large, small + 0 * large)):
        found = beta_quantile(np.full(40, level), a, b)
        assert_allclose(stats.beta.cdf(found, a, b), level, rtol=1e-5)


@pytest.mark.parametrize("strengths", [[0.02, 0.5, 0], [3, 1, 40]])
def test_correlated_draws_are_still_dirichlet(strengths):
    rng, strengths = np.random.default_rng(0), np.array(strengths)
    normals = rng.standard_normal((2, 20_000, 1, 3)) * 0.9
    normals = normals + rng.standard_normal((2, 20_000, 2, 3)) * (1 - 0.9**2) ** 0.5
    shares = dirichlet_from_normals(rng, strengths, normals)
    exact = stats.beta(strengths[0], strengths[1:].sum())
    assert stats.kstest(shares[:, 0, 0], exact.cdf).pvalue > 1e-3
    assert stats.spearmanr(shares[..., 0]).statistic > 0.7
    assert not shares[..., strengths == 0].any()
