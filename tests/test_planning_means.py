"""Planning for a mean, without scores, and for clusters."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skmhg import audit_classifier, estimate_mean
from skmhg.planning import (
    choose_items,
    draw_sample,
    expected_width,
    labels_for_width,
    more_clusters_needed,
)

RNG = np.random.default_rng(0)
# A judge whose top ratings are sure, and whose low ones are not.
JUDGE = RNG.choice([1, 2, 3, 4, 5], 3000, p=[0.1, 0.15, 0.2, 0.25, 0.3])
HUMAN = np.clip(JUDGE + RNG.normal(0, 0.3 * (5 - JUDGE)), 1, 5)
MEAN = {"metric": "mean"}
PLAN = choose_items(JUDGE, None, 150, random_state=0, **MEAN)
PILOT = np.where(np.arange(3000) < 800, HUMAN, np.nan)


def width(report):
    return report["upper"].iloc[-1] - report["lower"].iloc[-1]


def obtained(values, proxy, n_labels, bounds):
    widths = []
    for seed in range(30):
        plan = choose_items(proxy, None, n_labels, random_state=seed, **MEAN)
        y = pd.Series(values).where(plan["wave"].notna())
        widths.append(width(estimate_mean(y, design=plan, proxy=proxy, bounds=bounds)))
    return np.mean(widths)


@pytest.mark.parametrize("seed", range(25))
def test_any_budget_for_a_mean_is_spent_exactly_in_bands_of_the_proxy(seed):
    rng = np.random.default_rng(seed)
    size, budget = rng.choice([3, 40, 900]), rng.choice([2, 30, 200])
    proxy = [rng.normal(size=size), rng.geometric(0.7, size), np.ones(size), rng.random(size) < 0.1]
    proxy = proxy[seed % 4]
    plan = choose_items(proxy, None, budget, random_state=seed, **MEAN)
    assert plan["wave"].count() == min(budget, size)
    by_band = plan.assign(proxy=proxy).groupby("stratum", observed=True)
    assert (by_band["wave"].count() >= np.minimum(by_band.size(), 2)).all()
    assert (by_band["proxy"].min().to_numpy()[1:] > by_band["proxy"].max().to_numpy()[:-1]).all()
    if budget < size:
        values = rng.integers(2, size=size) * (seed % 3)
        later = choose_items(proxy, None, 20, previous=plan, y_true=values, **MEAN)
        assert (later["wave"] == 2).sum() == min(20, size - budget)


@pytest.mark.parametrize("proxy", [100.0 * JUDGE - 7, pl.Series(JUDGE), JUDGE.tolist()])
def test_the_scale_and_the_type_of_a_proxy_do_not_matter(proxy):
    assert choose_items(proxy, None, 150, random_state=0, **MEAN).equals(PLAN)
    options = {"y_true": PILOT, "bounds": (1, 5), "n_draws": 3, **MEAN}
    forecasts = [expected_width(each, None, 150, **options) for each in (proxy, JUDGE)]
    assert forecasts[0] == pytest.approx(forecasts[1])


def test_a_score_tells_apart_the_items_with_one_verdict():
    verdict, confidence = JUDGE > 3, np.random.default_rng(0).random(3000)
    plan = choose_items(verdict, confidence, 300, **MEAN)
    assert plan["stratum"].nunique() > 4
    assert plan["stratum"].iloc[np.lexsort([confidence, verdict])].cat.codes.is_monotonic_increasing


def test_the_rarer_verdict_gets_more_than_its_share():
    plan = choose_items(JUDGE > 1, None, 200, **MEAN)
    assert 30 < plan["wave"][JUDGE == 1].count() < 50


def test_later_waves_go_where_the_values_vary():
    saved = pd.read_csv(io.StringIO(PLAN.to_csv(index=False)))
    shares = []
    for y_true in (None, HUMAN):
        later = choose_items(JUDGE, None, 300, previous=saved, y_true=y_true, **MEAN)
        shares.append((JUDGE[later["wave"] == 2] == 5).mean())
    assert shares[1] < 0.9 * shares[0]


def test_strata_of_a_strong_proxy_cost_no_width():
    proxy = np.random.default_rng(0).normal(size=3000)
    values = proxy + np.random.default_rng(1).normal(0, 0.2, 3000)
    random = (pd.Series(values).sample(100, random_state=s).reindex(range(3000)) for s in range(30))
    reports = (estimate_mean(y, stratified=False, proxy=proxy, bounds=(-4, 4)) for y in random)
    assert obtained(values, proxy, 100, (-4, 4)) < 1.05 * np.mean(list(map(width, reports)))


def test_a_forecast_from_a_pilot_is_obtained():
    promised = expected_width(JUDGE, None, 200, y_true=PILOT, bounds=(1, 5), **MEAN)
    assert promised == pytest.approx(obtained(HUMAN, JUDGE, 200, (1, 5)), rel=0.1)


def test_a_forecast_for_a_mean_reaches_the_census():
    options = {"y_true": PILOT, "bounds": (1, 5), "n_draws": 5, **MEAN}
    widths = expected_width(JUDGE, None, [2, 100, 2900, 5000], **options)
    assert widths.is_monotonic_decreasing
    assert widths[5000] == 0


def test_a_forecast_from_a_guess_is_obtained():
    proxy, values = np.random.default_rng(0).multivariate_normal([0, 0], [[9, 8], [8, 9]], 3000).T
    guess = {"expected_error": abs(values - proxy).mean(), "bounds": (-15, 15), **MEAN}
    n_labels = labels_for_width(proxy, None, 0.5, **guess)
    assert obtained(values, proxy, n_labels, (-15, 15)) == pytest.approx(0.5, rel=0.06)


VERDICT = JUDGE > 2
PASSED = VERDICT ^ (RNG.random(3000) < np.where(VERDICT, 0.07, 0.21))


@pytest.mark.parametrize("metric", ["accuracy", "f1", "mean"])
@pytest.mark.parametrize(
    "basis", [{"expected_error": 0.105}, {"y_true": pd.Series(PASSED).where(PILOT > 0)}]
)
def test_a_forecast_for_a_bare_verdict_is_obtained(metric, basis):
    widths = []
    for seed in range(20):
        plan = choose_items(VERDICT, None, 300, metric=metric, random_state=seed)
        y = pd.Series(PASSED).where(plan["wave"].notna())
        if metric == "mean":
            widths.append(width(estimate_mean(y, design=plan, proxy=VERDICT)))
        else:
            widths.append(width(audit_classifier(y, VERDICT, design=plan, metrics=metric)))
    promised = expected_width(VERDICT, None, 300, metric=metric, **basis)
    assert promised == pytest.approx(np.mean(widths), rel=0.12)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y_true": None}, "how good the proxy is.*y_true.*expected_error"),
        ({"y_true": None, "metric": "accuracy", "bounds": None}, "y_true.*expected_error"),
        ({"bounds": None}, "needs bounds"),
        ({"bounds": (1, JUDGE)}, "two numbers"),
        ({"bounds": (1, 4)}, "y_true is .* outside the bounds"),
        ({"expected_error": 0.5}, "not both"),
        ({"y_true": None, "expected_error": 0.5, "y_pred": 20 * JUDGE}, "the values' scale"),
        ({"y_true": None, "expected_error": 3}, "shuffled"),
        ({"y_true": np.where(np.arange(3000) < 3, HUMAN, np.nan)}, "needs 10 labels"),
        ({"y_pred": np.where(JUDGE == 1, np.nan, JUDGE)}, "y_pred is nan for item"),
        ({"y_pred": np.where(VERDICT, "pass", "fail")}, "not a number"),
        ({"y_pred_b": JUDGE}, "difference of their proxies"),
        ({"overconfidence": 2}, "classifier's scores"),
        ({"metric": "accuracy", "y_true": JUDGE}, "bounds is for"),
    ],
)
def test_a_forecast_names_what_it_lacks(changes, message):
    arguments = {"y_pred": JUDGE, "y_score": None, "y_true": PILOT, "bounds": (1, 5), **MEAN}
    with pytest.raises(ValueError, match=message):
        expected_width(n_labels=100, **arguments | changes)


@pytest.mark.parametrize("n_clusters", [150, 3000])
def test_the_clusters_asked_for_give_the_width(n_clusters):
    rng = np.random.default_rng(0)
    passed = rng.random((n_clusters, 8)) < rng.beta(3, 2, (n_clusters, 1))

    def report(n):
        y, clusters = rng.permutation(passed)[:n].ravel(), np.arange(n).repeat(8)
        return estimate_mean(y, clusters=clusters, n_clusters=n_clusters)

    widths = []
    for _ in range(30):
        more = more_clusters_needed(report(30), 0.07, n_drawn=30, n_clusters=n_clusters)
        widths.append(width(report(30 + int(more["more_clusters"].item()))))
    assert np.median(widths) == pytest.approx(0.07, rel=0.12)


def test_clusters_follow_the_normal_formula_where_the_interval_is_normal():
    report = pd.DataFrame({"label": list("abc"), "std_error": [1, 0.1, np.nan]})
    report["lower"], report["upper"] = -1.95 * report["std_error"], 1.95 * report["std_error"]
    more = more_clusters_needed(report, 1.961, n_drawn=20)["more_clusters"]
    np.testing.assert_array_equal(more, [60, 0, np.nan])
    # 1/50 - 1/100 is a quarter of 1/20 - 1/100.
    assert more_clusters_needed(report, 1.961, n_drawn=20, n_clusters=100).iloc[0, 1] == 30


def test_a_monetary_unit_audit_is_two_calls():
    ledger = pd.DataFrame({"book": np.random.default_rng(0).pareto(1, 2000) + 1})
    sample = draw_sample(ledger, 100, size="book", random_state=0)
    assert sample.index.has_duplicates
    design = {"bounds": (0, sample["book"]), "sample_weight": sample["sample_weight"]}
    report = estimate_mean(0 * sample["book"], total=True, alternative="less", **design)
    # With no error found, Stringer's bound is the binomial one, and no valid bound is much lower.
    stringer = (1 - 0.05 ** (1 / 100)) * ledger["book"].sum()
    assert report["upper"].item() == pytest.approx(stringer, rel=0.02)
