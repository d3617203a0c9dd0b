from itertools import combinations, product
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from skmhg import estimate, estimate_mean
from skmhg._data import condensing, value_breakdowns

ENDS = ["lower", "upper"]
NUMBERS = ["estimate", *ENDS, "std_error"]
RANDOM = {"stratified": False}


def only(y, chosen):
    found = np.full(len(y), np.nan)
    found[list(chosen)] = np.asarray(y)[list(chosen)]
    return found


def width(report):
    return (report["upper"] - report["lower"]).to_numpy()


def first(report, name):
    return report[name].iloc[0]


@pytest.fixture(scope="module")
def judged():
    """3,000 ratings with a judge's score; the first 150 stand for a random sample."""
    rng = np.random.default_rng(0)
    quality, noise = rng.normal(size=(2, 3000))
    frame = pd.DataFrame({"y": np.clip(3 + quality, 1, 5), "judge": quality + noise / 2})
    return frame.assign(
        found=frame["y"].where(frame.index < 150),
        slice=rng.choice(["a", "b"], 3000),
        length=rng.uniform(1, 2, 3000),
    )


# Estimates and exact bounds


@pytest.mark.parametrize("size", [None, 60, 5000])
@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("passed", [0, 3, 20])
def test_two_values_get_the_exact_interval(passed, alternative, size):
    how = {"population_size": size, "alternative": alternative}
    table = estimate({"yes": passed, "no": 20 - passed}, simultaneous=False, **how)
    expected = table[ENDS].to_numpy()[0] / (size or 1)
    y = np.arange(20) < passed
    for values, bounds in ((y, None), (y * 1, (0, 1)), (y + 3, (3, 4))):
        report = estimate_mean(values, bounds=bounds, **how)
        assert_allclose(report[ENDS].to_numpy()[0] - (bounds or [0])[0], expected, atol=1e-9)
        assert first(report, "guaranteed")


def test_floats_may_lie_between_their_ends():
    assert not first(estimate_mean([0.0, 1.0] * 10, bounds=(0, 1)), "guaranteed")


def test_a_census_has_no_width(judged):
    how = {"bounds": (0, np.inf), "population_size": 3000, "proxy": judged["judge"]}
    for total, truth in ((False, "mean"), (True, "sum")):
        report = estimate_mean(judged["y"], by=judged["slice"], total=total, **how)
        for column in ("estimate", *ENDS):
            assert_allclose(report[column], judged.groupby("slice")["y"].agg(truth))
        assert report["guaranteed"].all()


def test_strata_slices_gaps_and_ratios_follow_the_textbook():
    rng = np.random.default_rng(1)
    y, below, in_b = rng.random(60), 1 + rng.random(60), rng.random(60) < 0.5
    stratum, sizes = np.repeat([0, 1], [20, 40]), np.array([500, 100])
    weight = (sizes / [20, 40])[stratum]

    def error(z):
        parts = zip(sizes, (z[:20], z[20:]), strict=True)
        return np.sqrt(sum(size * (size / len(v) - 1) * v.var(ddof=1) for size, v in parts))

    def ratio(top, bottom):
        value = weight @ top / (weight @ bottom)
        return value, (top - value * bottom) / (weight @ bottom)

    (a, linear_a), (b, linear_b) = ratio(y * ~in_b, 1 * ~in_b), ratio(y * in_b, 1 * in_b)
    for how, (value, linear) in [
        ({"total": True}, (weight @ y, y)),
        ({"denominator": below}, ratio(y, below)),
        ({"by": in_b}, (a, linear_a)),
        ({"by": in_b, "total": True}, (weight @ (y * ~in_b), y * ~in_b)),
        ({"by": in_b, "reference": False}, (b - a, linear_b - linear_a)),
    ]:
        report = estimate_mean(y, bounds=(0, 1), strata=stratum, stratum_sizes=sizes, **how)
        assert_allclose(report[["estimate", "std_error"]].iloc[0], [value, error(linear)])
        assert first(report, "lower") < value - 1.7 * error(linear)
        assert first(report, "upper") > value + 1.7 * error(linear)


@pytest.mark.parametrize("how", [{}, {"reference": "a"}, {"proxy": np.arange(3000) % 7}])
def test_bounds_on_counts_are_whole(judged, how):
    passed = (judged["found"] > 3).astype("boolean").where(judged["found"].notna())
    design = {"by": judged["slice"], "strata": judged["length"] > 1.5}
    bounds = estimate_mean(passed, total=True, **design, **how)[ENDS]
    assert (bounds == bounds.round()).all(axis=None)


def test_each_label_has_the_share_of_its_boolean():
    verdicts = np.array(["tie"] * 5 + ["win"] * 30 + ["loss"] * 15)
    report = estimate_mean(verdicts).set_index("label")
    for label in ("tie", "win", "loss"):
        own = estimate_mean(verdicts == label)
        assert_allclose(report.loc[label, NUMBERS].astype(float), own[NUMBERS].iloc[0])


@pytest.mark.parametrize("unit", [1e-80, 1e-9, 1e20])
def test_the_unit_does_not_matter(judged, unit):
    y = judged["y"][:50]
    plain = estimate_mean(y, bounds=(1, 5))[NUMBERS]
    assert_allclose(estimate_mean(y * unit, bounds=(unit, 5 * unit))[NUMBERS] / unit, plain)


@pytest.mark.parametrize("population", [(20, 0, 1), (12, 6, 3), (1, 2, 18)])
def test_waves_hold_over_every_sample(population):
    """Two waves of 5 from the values 0, 0.3 and 1; a miss at either look counts."""
    values, size, population = np.array([0, 0.3, 1]), sum(population), np.array(population)
    truth = values @ population / size
    draws = [np.array(each) for each in product(range(6), repeat=3) if sum(each) == 5]

    def chance(draw, left):
        return np.prod([comb(*pair) for pair in zip(left, draw, strict=True)]) / comb(sum(left), 5)

    def misses(*waves):
        y = np.concatenate([values.repeat(wave) for wave in waves])
        how = {"population_size": size, "confidence_level": 0.7, "planned_items": 10}
        report = estimate_mean(y, bounds=(0, 1), waves=1 + np.arange(len(y)) // 5, **how)
        assert first(report, "guaranteed")
        assert width(report) < 1
        return not first(report, "lower") - 1e-12 <= truth <= first(report, "upper") + 1e-12

    missed = 0
    for one in (draw for draw in draws if chance(draw, population)):
        left = population - one
        later = (chance(two, left) * misses(one, two) for two in draws if chance(two, left))
        missed += chance(one, population) * (misses(one) or sum(later))
    assert missed <= 0.3


# Ends and blanks


@pytest.mark.parametrize("helped", [False, True])
def test_an_item_that_was_not_inspected_is_taken_at_its_ends(judged, helped):
    found, drawn = judged["found"].mask(judged.index < 10), judged.index < 150
    how = {"bounds": (1, 5), **RANDOM}
    report = estimate_mean(found, drawn=drawn, proxy=judged["judge"] if helped else None, **how)
    worst, best = (estimate_mean(found.mask(judged.index < 10, end), **how) for end in (1, 5))
    expected = first(worst, "lower"), first(best, "upper")
    if helped:
        assert 10 * 4 / 150 < width(report) < np.ptp(expected)
        assert first(report, "lower") < judged["y"].mean() < first(report, "upper")
    else:
        assert_allclose(report[ENDS].iloc[0], expected)
        assert first(report, "estimate") == pytest.approx(found.mean())


def test_bounds_for_each_item_give_the_certain_range():
    book = np.array([10.0, 20, 30, 40, 1000])
    found = only([10, 15, 30, 40, 900], [0, 1, 4])
    report = estimate_mean(found, bounds=(book / 2, book), total=True, **RANDOM)
    assert_allclose(report[ENDS].iloc[0], [925 + 35, 925 + 70])
    with pytest.raises(ValueError, match="y is 900 for item 4, outside its bounds of 0 to 800"):
        estimate_mean(found, bounds=(0, np.minimum(book, 800)), **RANDOM)


def test_an_infinite_end_is_judged_by_slice():
    slices = {"cheap": [1, 2, 4] * 9, "dear": [1e3, 3e3] * 9, "flat": [2] * 9, "gap": [1, 2, None]}
    y, by = [v for each in slices.values() for v in each], [k for k in slices for _ in slices[k]]
    report = estimate_mean(y, by=by, bounds=(0, np.inf), drawn=True)
    assert report["upper"].lt([5, 5e3, np.inf, np.inf]).tolist() == [True, True, False, False]
    assert (report["lower"] >= 0).all()
    assert not report["guaranteed"].any()


def test_nothing_is_known_of_unbounded_items_without_a_sample():
    how = {"bounds": (0, np.inf), "strata": ["a"] * 20, "stratum_sizes": {"a": 900, "b": 5}}
    assert first(estimate_mean(np.arange(20.0), **how), "upper") == np.inf
    bare = estimate_mean([1, 2, None, None], by=list("aaab"), bounds=(0, np.inf), **RANDOM).iloc[1]
    assert np.isnan(bare["estimate"])
    assert bare[ENDS].tolist() == [0, np.inf]


def test_an_infinite_end_covers_skewed_values():
    """Each slice is a sample of 30 from 300 values."""
    y = np.random.default_rng(2).weibull(0.5, (2000, 300))
    found, by = np.where(np.arange(300) < 30, y, np.nan), np.arange(2000).repeat(300)
    report = estimate_mean(found.ravel(), by=by, bounds=(0, np.inf), **RANDOM)
    truth = y.mean(axis=1)
    assert ((report["lower"] <= truth) & (truth <= report["upper"])).mean() > 0.94


@pytest.mark.parametrize("how", ["mean", "ratio", "gap", "weights"])
def test_condensing_keeps_the_results(monkeypatch, how):
    rng = np.random.default_rng(4)
    y, other = rng.lognormal(0, 1.5, 6000), 1 + rng.random(6000)
    how = {
        "mean": {},
        "ratio": {"denominator": other * np.sqrt(y)},
        "gap": {"by": other > 1.02, "reference": True},
        "weights": {"sample_weight": other},
    }[how]
    short = estimate_mean(y, bounds=(0, np.inf), **how)
    for module in (condensing, value_breakdowns):
        monkeypatch.setattr(module, "FEW_SETS", np.inf)
    whole = estimate_mean(y, bounds=(0, np.inf), **how)
    assert not short.equals(whole)
    assert_allclose(short[["estimate", "std_error"]], whole[["estimate", "std_error"]], 1e-9)
    assert_allclose(short[ENDS], whole[ENDS], rtol=0, atol=0.01 * first(whole, "std_error"))


def test_one_long_stratum_does_not_pad_the_others():
    stratum = np.append(np.arange(4000) // 2, np.zeros(100_000, dtype=int))
    y = np.random.default_rng(5).random(len(stratum))
    report = estimate_mean(y, bounds=(0, 1), strata=stratum, stratum_weights=[1] * 2000)
    assert first(report, "estimate") == pytest.approx(pd.Series(y).groupby(stratum).mean().mean())


# The proxy

X = np.array([0.1, 0.5, 0.7, 1.2, 1.4, 2.0, 2.2, 3.5, 9.0])
Y = np.array([1.0, 0.2, 2.1, 2.0, 3.5, 3.0, 5.5, 7.0, 8.0])


@pytest.mark.parametrize("proxy", [X, X > 1.3, list("aaabbbccc")], ids=["x", "verdict", "labels"])
def test_a_proxy_leaves_the_estimate_exactly_unbiased(proxy):
    how = {"bounds": (-1e3, 1e3), "proxy": proxy, **RANDOM}
    samples = [only(Y, chosen) for chosen in combinations(range(9), 7)]
    estimates = [first(estimate_mean(found, **how), "estimate") for found in samples]
    assert np.mean(estimates) == pytest.approx(Y.mean(), abs=1e-7)
    assert np.var(estimates) < np.var(np.nanmean(samples, axis=1))


def test_it_is_unbiased_within_strata():
    how = {"bounds": (-1e3, 1e3), "proxy": X, "strata": np.arange(9) % 2, "population_size": 9}
    samples = product(combinations(range(0, 9, 2), 3), combinations(range(1, 9, 2), 3))
    estimates = [first(estimate_mean(only(Y, a + b), **how), "estimate") for a, b in samples]
    assert np.mean(estimates) == pytest.approx(Y.mean(), abs=1e-7)


@pytest.mark.parametrize("size", [3000, 6000, np.inf])
def test_the_error_is_that_of_two_phase_regression(judged, size):
    """Cochran (1977), section 12.6; with a third of the rows labelled, both phases count."""
    found, x = judged["y"].where(judged.index < 1000), judged["judge"]
    slope, variance = found.cov(x) / x[:1000].var(), found.var()
    explained = slope**2 * x[:1000].var()
    error = np.sqrt(
        (variance - explained) * (1 / 1000 - 1 / size) + explained / 3000 - explained / size
    )
    report = estimate_mean(found, bounds=(1, 5), proxy=x, population_size=size, **RANDOM)
    assert first(report, "std_error") == pytest.approx(error, rel=0.02)
    expected = found.mean() - slope * (x[:1000].mean() - x.mean())
    assert first(report, "estimate") == pytest.approx(expected, abs=error / 2)


def test_scale_sign_and_outliers_of_a_proxy_hardly_matter(judged):
    def report(proxy):
        return estimate_mean(judged["found"], bounds=(1, 5), proxy=proxy, **RANDOM)

    x, row = judged["judge"], judged.index
    good = report(x)
    assert width(good) < 0.6 * width(report(None))
    assert_allclose(report(7 - 1e9 * x)[NUMBERS], good[NUMBERS], rtol=2e-3)
    for proxy in (np.exp(9 * x), x.mask(row == 0, 1e12), x.mask(row >= 2970, -1e12)):
        assert width(report(proxy)) < 1.25 * width(good)
        assert abs(first(report(proxy), "estimate") - first(good, "estimate")) < width(good) / 3


def test_a_slope_is_not_carried_to_outliers_that_the_sample_missed(judged):
    x = judged["y"].mask(judged.index >= 2970, 100)
    report = estimate_mean(judged["found"], bounds=(1, 5), proxy=x, **RANDOM)
    assert first(report, "estimate") == pytest.approx(judged["y"].mean(), abs=0.05)


def test_a_large_cluster_does_not_make_noise_look_informative():
    rng = np.random.default_rng(8)
    cluster = np.arange(300).repeat(np.ceil(rng.lognormal(1, 1.5, 300)).astype(int))
    found = np.where(cluster < 30, rng.random(300)[cluster], np.nan)
    how = {"bounds": (0, 1), "clusters": cluster, **RANDOM}
    reports = [estimate_mean(found, proxy=x, **how) for x in rng.normal(size=(20, len(found)))]
    assert np.mean([width(each) for each in reports]) < 1.03 * width(estimate_mean(found, **how))


def test_many_useless_labels_add_little_noise(judged):
    how, rng = {"bounds": (1, 5), **RANDOM}, np.random.default_rng(7)
    plain, labels = estimate_mean(judged["found"], **how), rng.integers(15, size=(20, 3000))
    reports = [estimate_mean(judged["found"], proxy=x.astype(str), **how) for x in labels]
    assert np.mean([width(each) for each in reports]) < 1.02 * width(plain)


def test_a_useless_proxy_costs_little(judged):
    rng, found = np.random.default_rng(6), judged["found"].where(judged.index < 100)
    passed = (found > 2).astype("boolean").where(found.notna())
    for y, bounds in ((found, (1, 5)), (passed, None)):
        plain = estimate_mean(y, bounds=bounds, **RANDOM)
        assert_frame_equal(estimate_mean(y, bounds=bounds, proxy=np.ones(3000), **RANDOM), plain)
        reports = [
            estimate_mean(y, bounds=bounds, proxy=x, **RANDOM) for x in rng.random((20, 3000))
        ]
        assert np.mean([width(each) for each in reports]) < 1.03 * width(plain)


def test_a_judge_that_was_never_seen_to_err_still_may():
    """If 2.5% of the items went against its verdict, 8% of the samples would show none."""
    verdict = np.arange(10_000) % 10 > 0
    found = pd.array(only(verdict, range(100)), dtype="boolean")
    report = estimate_mean(found, proxy=verdict, **RANDOM)
    assert first(report, "lower") < 0.875
    assert first(report, "upper") > 0.925
    assert width(report) < 0.7 * width(estimate_mean(found, **RANDOM))


@pytest.mark.parametrize("what", ["slices", "gap", "total", "ratio", "strata", "clusters"])
def test_a_proxy_narrows_every_quantity(judged, what):
    y, by = judged["y"], judged["slice"]
    means = y.groupby(by).mean()
    how, truth = {
        "slices": ({"by": by}, means),
        "gap": ({"by": by, "reference": "a"}, means["b"] - means["a"]),
        "total": ({"total": True}, y.sum()),
        "ratio": ({"denominator": judged["length"]}, y.sum() / judged["length"].sum()),
        "strata": ({"strata": by, "stratified": None}, y.mean()),
        "clusters": ({"clusters": judged.index // 3}, y.mean()),
    }[what]
    plain, helped = (
        estimate_mean(judged["found"], bounds=(1, 5), proxy=proxy, **RANDOM | how)
        for proxy in (None, judged["judge"])
    )
    assert (width(helped) < 0.85 * width(plain)).all()
    assert (helped["lower"].to_numpy() <= truth).all()
    assert (helped["upper"].to_numpy() >= truth).all()


def test_strata_of_a_strong_proxy_cost_no_width(judged):
    y, how = judged["y"], {"bounds": (1, 5), "proxy": judged["y"]}
    bands = pd.qcut(y.rank(method="first"), 6, labels=False)
    stratified = estimate_mean(y.where(y.groupby(bands).cumcount() < 25), strata=bands, **how)
    assert width(stratified) < 1.05 * width(estimate_mean(judged["found"], **how, **RANDOM))


def test_a_stratum_inspected_whole_leaves_the_others_their_room(judged):
    y = judged["y"]
    whole = (y < 2) | (y > 4)
    found = y.where(whole | (judged.index < 60))
    how = {"strata": np.where(whole, y > 3, 2), "population_size": 3000, "bounds": (1, 5)}
    report = estimate_mean(found, proxy=judged["judge"], **how)
    margins = abs(report[ENDS].iloc[0] - first(report, "estimate"))
    assert (margins > 1.9 * first(report, "std_error")).all()


def test_shares_of_labels_add_up_with_a_verdict(judged):
    grades = pd.cut(judged["found"], [0, 2.5, 3.5, 5], labels=["poor", "fair", "good"])
    verdict = pd.cut(judged["judge"], [-9, -0.5, 0.5, 9], labels=["C", "B", "A"])
    report = estimate_mean(grades, proxy=verdict, **RANDOM)
    assert report["estimate"].sum() == pytest.approx(1)
    assert width(report).sum() < 0.92 * width(estimate_mean(grades, **RANDOM)).sum()


def test_a_proxy_changes_nothing_over_waves_or_for_the_sample_alone(judged):
    waves = {"waves": judged["found"] * 0 + 1, **RANDOM}
    for rows, how in ((judged, waves), (judged[:150], {"population_size": 3000})):
        assert_frame_equal(
            estimate_mean(rows["found"], bounds=(1, 5), proxy=rows["judge"], **how),
            estimate_mean(rows["found"], bounds=(1, 5), **how),
        )


# Input


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("y", ["found", "passed", "grade"])
def test_polars_and_arrow_read_as_pandas_does(judged, convert, y):
    passed = (judged["found"] > 3).astype("boolean").where(judged["found"].notna())
    frame = judged.assign(passed=passed, grade=passed.map({True: "good", False: "poor"}))
    how = {"bounds": (1, 5) if y == "found" else None, **RANDOM}
    reports = (
        estimate_mean(each[y], proxy=each["judge"], by=each["slice"], **how)
        for each in (frame, convert(frame))
    )
    assert_frame_equal(*reports)


def test_a_series_may_hold_the_inspected_items_alone(judged):
    frame = judged.set_axis([f"item {i}" for i in judged.index])
    for how in ({"proxy": frame["judge"], "bounds": (1, 5)}, {"bounds": (0, frame["length"] * 5)}):
        assert_frame_equal(
            estimate_mean(frame["found"].dropna()[::-1], **how, **RANDOM),
            estimate_mean(frame["found"], **how, **RANDOM),
        )


@pytest.mark.parametrize(
    ("y", "how", "message"),
    [
        ([0, 1, 1], {"bounds": None}, "pass bounds"),
        (["1", "2", "2"], {}, "y is '1' for item 0, not a number"),
        ([1, 2, "n/a"], {}, "y is 'n/a' for item 2, not a number"),
        ([True, False, "n/a"], {"bounds": None}, "y is 'n/a' for item 2"),
        (pd.to_timedelta([1, 2], unit="s"), {"bounds": None}, "not a number"),
        (pd.DataFrame({"a": [1, 2]}), {}, "pass its column"),
        (pd.DataFrame({"a": [1, 2], "b": [1, 2]}), {}, "one entry per item"),
        ([1, 2, 7], {}, "y is 7 for item 2, outside its bounds of 1 to 5"),
        ([1, 2, np.inf], {"bounds": (0, np.inf)}, "y is inf for item 2"),
        ([1, 2, 3], {"bounds": (5, 1)}, r"\(least, most\), but are 5 and 1"),
        ([1, 2, 3], {"bounds": (0, None)}, "np.inf stands for no limit"),
        ([1, 2, 3], {"bounds": 5}, "must be a pair"),
        ([1, 2, 3], {"bounds": (0, np.inf), "waves": 1, "population_size": 9}, "finite bounds"),
        ([1, 2, None], {"proxy": [1, 2, np.nan], **RANDOM}, "proxy is missing for item 2"),
        ([1, 2, None], {"proxy": ["a", None, "b"], **RANDOM}, "proxy is missing for item 1"),
        ([1, 2, 3], {"proxy": [1, 2, 3, 4]}, "y has 3 items and proxy 4"),
        ([1, None] * 25, {"proxy": np.arange(50).astype(str), **RANDOM}, "stored as text"),
        ([1, 2, 3], {"denominator": [1, -1, 1]}, "denominator is -1 for item 1"),
        ([1, 2, 3], {"denominator": [1, 1, 1], "total": True}, "A ratio has no total"),
        ([1, 2, 3], {"total": True}, "needs the population's size"),
    ],
)
def test_bad_input_is_refused_by_name(y, how, message):
    with pytest.raises(ValueError, match=message):
        estimate_mean(y, **{"bounds": (1, 5)} | how)
