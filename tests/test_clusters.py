"""Clusters and weights: against the textbook and statsmodels, by coverage, and their refusals."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.metrics import precision_score, recall_score

from skmhg import audit_classifier, compare_classifiers, estimate_mean
from skmhg._inference.item_values import tally_values
from skmhg._numerics.two_points import two_points
from skmhg._reading.design import Design
from skmhg._reading.measurements import read_measurements
from skmhg.planning import draw_sample

POINT, ENDS = ["estimate", "std_error"], ["lower", "upper"]

_rng = np.random.default_rng(0)
CLUSTER = np.repeat(np.arange(24), _rng.integers(2, 15, 24))
STRATUM = CLUSTER % 3
Y = (_rng.random(24)[CLUSTER] + _rng.random(len(CLUSTER))) / 2
WEIGHT = _rng.lognormal(1, 0.7, len(Y))
SLICE = _rng.integers(0, 2, len(Y))


def mean(y=Y, columns=POINT, **options):
    return estimate_mean(y, **{"bounds": (0, 1)} | options)[columns].to_numpy().squeeze()


def in_clusters(hits, sizes):
    """Return booleans, of which each cluster has some `hits`, and their clusters."""
    sizes = np.broadcast_to(sizes, len(hits))
    y = np.concatenate([np.arange(m) < k for k, m in zip(hits, sizes, strict=True)])
    return y, np.repeat(np.arange(len(hits)), sizes)


def textbook_error(z, cluster, stratum, fractions=(0, 0, 0)):
    """The standard error of a total of weighted values (Cochran 1977, 9A.2, by stratum)."""
    totals = pd.Series(z).groupby([stratum, cluster]).sum().groupby(level=0)
    return np.sqrt(sum((1 - fractions[h]) * len(t) * t.var() for h, t in totals))


def test_statsmodels_cluster_robust_mean():
    for weight in (None, WEIGHT):
        model = sm.WLS(Y, np.ones(len(Y)), 1 if weight is None else weight)
        fit = model.fit(cov_type="cluster", cov_kwds={"groups": CLUSTER})
        assert_allclose(mean(clusters=CLUSTER, sample_weight=weight), [*fit.params, *fit.bse])


@pytest.mark.parametrize("n", [50, 6000])
def test_statsmodels_weighted_mean_precision_and_recall(n):
    rng = np.random.default_rng(n)
    y, weight, (true, predicted) = rng.random(n), rng.lognormal(size=n), rng.integers(0, 2, (2, n))
    fit = sm.WLS(y, np.ones(n), weight).fit(cov_type="HC1")
    assert_allclose(mean(y, sample_weight=weight), [*fit.params, *fit.bse])
    for name, score, below in (
        ("precision", precision_score, predicted),
        ("recall", recall_score, true),
    ):
        report = audit_classifier(true, predicted, sample_weight=weight, metrics=name)
        ratio = score(true, predicted, sample_weight=weight)
        z = weight * (true * predicted - ratio * below) / (weight @ below)
        assert_allclose(report[POINT].iloc[1], [ratio, np.sqrt(n) * z.std(ddof=1)])
        assert report["n_labelled"].iloc[1] == below.sum()


def test_values_from_r_survey():
    y = np.array([4, 6, 5, 8, 3, 2, 7, 9, 6, 5, 9, 8])
    psu, weight = [1, 1, 2, 2, 3, 3] * 2, [10, 12, 8, 8, 15, 9, 30, 25, 40, 35, 20, 30]
    design = {"strata": list("aaaaaabbbbbb"), "clusters": psu, "sample_weight": weight}
    assert_allclose(mean(y > 5, total=True, **design), [165, 16.94107435])
    design["bounds"] = 0, 10
    assert_allclose(mean(y, **design), [6.400826446, 0.7315089399])
    assert_allclose(mean(y, denominator=psu, **design), [3.22037422, 0.7831796128])
    by_slice = [[4.12987013, 0.6487786534], [7.460606061, 0.5955501367]]
    assert_allclose(mean(y, by=y > 5, **design), by_slice)


def test_a_gap_is_a_regression_coefficient():
    fit = sm.WLS(Y, sm.add_constant(SLICE), WEIGHT).fit(
        cov_type="cluster", cov_kwds={"groups": CLUSTER, "use_correction": False}
    )
    found = mean(clusters=CLUSTER, sample_weight=WEIGHT, by=SLICE, reference=0)
    assert_allclose(found, [fit.params[1], fit.bse[1] * np.sqrt(24 / 23)])


def test_strata_of_clusters_by_the_textbook():
    n_all = np.array([8, 20, 400])
    weight, fractions = (n_all / 8)[STRATUM], 8 / n_all
    # Clusters are read within their stratum, so each stratum may number its own from 0.
    design = {"clusters": CLUSTER // 3, "strata": STRATUM, "n_clusters": dict(enumerate(n_all))}
    error = textbook_error(weight * Y, CLUSTER, STRATUM, fractions)
    assert_allclose(mean(total=True, **design), [weight @ Y, error])
    ratio = weight @ Y / weight.sum()
    error = textbook_error(weight * (Y - ratio) / weight.sum(), CLUSTER, STRATUM, fractions)
    assert_allclose(mean(**design), [ratio, error])


def test_listed_rows_and_the_sample_alone_agree():
    drawn = CLUSTER < 9
    alone = {"y": Y[drawn], "clusters": CLUSTER[drawn], "n_clusters": 24}
    listed = {"y": np.where(drawn, Y, np.nan), "clusters": CLUSTER}
    assert_allclose(mean(**listed), mean(**alone))
    # With the number of items known, a total is the mean times that number.
    assert_allclose(mean(**listed, total=True), len(Y) * mean(**alone))
    assert_allclose(mean(**alone, total=True, population_size=len(Y)), len(Y) * mean(**alone))


def test_clusters_inspected_in_part_are_weighted_by_their_sizes():
    drawn = (CLUSTER < 9) & (pd.Series(CLUSTER).groupby(CLUSTER).cumcount().to_numpy() < 2)
    weight = np.bincount(CLUSTER)[CLUSTER[drawn]]
    expected = mean(Y[drawn], clusters=CLUSTER[drawn], sample_weight=weight)
    y, kept = np.where(drawn, Y, np.nan), CLUSTER < 9
    assert_allclose(mean(y, clusters=CLUSTER), expected)
    assert_allclose(
        mean(y[kept], clusters=CLUSTER[kept], n_clusters=24, drawn=drawn[kept]), expected
    )


def test_if_every_cluster_was_drawn_they_are_strata_or_a_census():
    y = np.where(pd.Series(CLUSTER).groupby(CLUSTER).cumcount() < 2, Y, np.nan)
    options = {"y": y, "population_size": len(Y), "columns": POINT + ENDS}
    assert_allclose(mean(clusters=2 * CLUSTER, **options), mean(strata=CLUSTER, **options))
    assert_allclose(mean(clusters=CLUSTER, n_clusters=24, columns=ENDS), Y.mean())


def test_the_names_and_order_of_clusters_and_the_scale_of_weights_do_not_matter():
    order, columns = np.random.default_rng(1).permutation(len(Y)), POINT + ENDS
    expected = mean(clusters=CLUSTER, columns=columns)
    for names in (CLUSTER + 1, 3 * CLUSTER - 9, 10**12 + CLUSTER, CLUSTER.astype(str)):
        assert_allclose(mean(Y[order], columns, clusters=names[order]), expected, 1e-6)
    # Ends by item keep the rows from being pooled by cluster.
    by_item = mean(clusters=CLUSTER, columns=columns, bounds=(0, np.ones(len(Y))))
    assert_allclose(by_item, expected, 1e-6)
    expected = mean(sample_weight=WEIGHT, columns=columns)
    for scale in (1e-9, 1 / WEIGHT.mean(), 1e9):
        assert_allclose(mean(sample_weight=scale * WEIGHT, columns=columns), expected, 1e-6)


@pytest.mark.parametrize("y", [Y[:12], Y / 20, Y**6, 1.0 * (Y > 0.8), 0 * Y])
def test_clusters_of_one_item_and_equal_weights_are_the_plain_design(y):
    expected, each = mean(y, ENDS), np.arange(len(y))
    for design in ({"clusters": each}, {"sample_weight": np.full(len(y), 7.0)}):
        assert_allclose(mean(y, ENDS, **design), expected, 1e-5, 1e-8)
    # Repeating a run that always comes out the same adds nothing.
    assert mean(y.repeat(5), clusters=each.repeat(5)) == pytest.approx(mean(y))


def test_nothing_found_gives_the_exact_bound_on_the_clusters():
    y, cluster = in_clusters([0] * 30, 40)
    assert_allclose(mean(y, ENDS, clusters=cluster), [0, 1 - 0.025 ** (1 / 30)], 1e-3)


def test_clusters_that_are_all_alike_do_not_rule_out_a_wholly_different_one():
    found = mean(np.zeros(1200), ENDS, clusters=np.arange(30).repeat(40), bounds=(-1, 1))
    assert_allclose(abs(found), 1 - 0.025 ** (1 / 30), 1e-3)


@pytest.mark.parametrize(("least", "k"), [(0, 3), (0.0045, 3.5)])
def test_the_adverse_cluster_by_hand(least, k):
    """Three clusters show hits, and the first may show about half of one, spread over its items."""
    totals = np.array([100 * least, 8, 12, 20 - 100 * least])
    design = Design(clusters=np.arange(4).repeat(100), n_clusters=50)
    data = read_measurements(totals.repeat(100) / 100, (0, 1), None, None, design)
    (tally,) = tally_values(data.sample, data.values)
    seen = totals[3] - totals[:3].mean()
    highest = 10 + 1.25 * seen + (100 - 10) / (k + 1)
    assert_allclose(tally.numerator[tally.possible], [0, highest], atol=1e-9)


def test_a_light_stratums_hits_do_not_speak_for_a_heavy_one():
    def upper(light_hits):
        y, cluster = in_clusters([0] * 10 + light_hits, 30)
        n_all = {True: 10_000, False: 60}
        return mean(y, "upper", clusters=cluster, strata=cluster < 10, n_clusters=n_all)

    assert upper([1] * 30) > 0.6 * upper([0] * 30) > 0.15


def test_a_stratum_with_one_cluster_may_be_anything():
    y, cluster = in_clusters([50] + [48, 52] * 15, 100)
    lone = mean(y, ENDS, clusters=cluster, strata=cluster == 0, n_clusters={True: 900, False: 100})
    assert lone[0] < 0.1
    assert lone[1] > 0.9


def test_a_listed_giant_cluster_widens_the_bounds():
    def width(last_size):
        y, cluster = in_clusters([4, 6, 8] * 100 + [0], [20] * 300 + [last_size])
        return np.ptp(mean(np.where(cluster < 30, y, np.nan), ENDS, clusters=cluster))

    assert width(1000) > 3 * width(20)


def test_a_slice_may_have_items_in_a_stratum_that_showed_none():
    heavy, in_slice = np.arange(60) < 10, np.arange(60) >= 30
    options = {"sample_weight": np.where(heavy, 1000, 1), "strata": heavy, "by": in_slice}
    assert mean(np.zeros(60), "upper", **options)[1] > 0.9


def test_a_rare_class_has_the_recall_of_its_own_items():
    true, cluster = in_clusters([3] * 20, 200)
    predicted = true & (np.arange(len(true)) != 0)
    report = audit_classifier(true, predicted, clusters=cluster, metrics="recall")
    own = mean(predicted[true], "lower", clusters=cluster[true])
    assert report["lower"].iloc[1] == pytest.approx(own, abs=0.02)


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(("n_found", "n_missed", "mid_p"), [(0, 1, 0.95), (1, 5, 0.59)])
def test_few_positives_do_not_rule_out_a_high_recall(listed, n_found, n_missed, mid_p):
    item = np.arange(4000)
    positives = [0] * n_found + [30 * (1 + i) for i in range(n_missed)]
    true, predicted = 1.0 * np.isin(item, positives), 1 * (item % 200 == 0)
    options = {"y_true": true, "sample_weight": np.ones(4000)}
    if listed:
        options = {"y_true": np.where(item < 400, true, np.nan), "clusters": item // 20}
    report = audit_classifier(y_pred=predicted, metrics="recall", **options)
    assert report["upper"].iloc[1] > mid_p - 0.02


def test_a_recall_may_be_high_though_no_drawn_item_was_predicted_positive():
    true = np.arange(100) < 3
    report = audit_classifier(true, 0 * true, sample_weight=np.ones(100), metrics="recall")
    assert report["upper"].iloc[1] == pytest.approx(1 - 0.025 ** (1 / 3), abs=0.08)


def test_an_unseen_cluster_may_hold_more_disagreement_than_those_seen():
    true, cluster = in_clusters([20] * 8, 40)
    second = true ^ (np.arange(len(true)) == 0)
    report = compare_classifiers(true, true, second, clusters=cluster, metrics="accuracy")
    expected = mean(-1.0 * (second != true), ENDS, clusters=cluster, bounds=(-1, 1))
    assert_allclose(report[ENDS].iloc[0], expected, 1e-5)


def test_the_number_of_items_is_a_total_too():
    found = mean(np.ones(len(Y)), clusters=CLUSTER, n_clusters=240, total=True, bounds=(1, 1))
    assert_allclose(found, [10 * len(Y), textbook_error(0 * Y + 10, CLUSTER, 0 * STRATUM, [0.1])])


def test_a_total_is_not_held_up_by_the_bounds_of_large_clusters():
    sizes = [1, 1, 2, 2, 3, 40]
    y, cluster = np.full(sum(sizes), 0.95), np.repeat(range(6), sizes)
    options = {"clusters": cluster, "n_clusters": 600, "total": True, "bounds": (0.9, 1)}
    estimate, lower = mean(y, ["estimate", "lower"], **options)
    assert lower < estimate / 2


def test_most_of_the_clusters_need_no_whole_step_of_correction():
    rng = np.random.default_rng(0)
    cluster = np.arange(100).repeat(20)
    y = (rng.random(100)[cluster] + rng.random(2000)) / 2
    lower, upper, error = mean(y, [*ENDS, "std_error"], clusters=cluster, n_clusters=250)
    assert 1 < (upper - lower) / (2 * 1.96 * error) < 1.06


def test_items_that_were_not_inspected_widen_the_bounds_by_both_cases():
    blank, design = np.arange(len(Y)) % 17 == 0, {"clusters": CLUSTER, "sample_weight": WEIGHT}
    cases = [mean(np.where(blank, end, Y), ENDS, **design)[end] for end in (0, 1)]
    assert_allclose(mean(np.where(blank, np.nan, Y), ENDS, drawn=True, **design), cases, 1e-6)


def test_two_points_keep_the_count_the_mean_and_the_variance():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(40), rng.geometric(0.1, 40))
    values = np.where(group == 5, 0.1, rng.lognormal(0, 3, len(group)))
    counts, points = two_points(group, values, np.searchsorted(group, np.arange(40)))
    for power in range(3):
        assert_allclose((counts * points**power).sum(axis=0), np.bincount(group, values**power))
    assert (points > 0).all()
    assert (counts == counts.round()).all()
    assert (counts[1, 5], points[0, 5]) == (0, 0.1)


@pytest.mark.parametrize(
    ("share", "correlation", "spread", "n", "total"),
    [(0.05, 0.3, 0, 10, False), (0.3, 0.1, 1, 4, False), (0.97, 0.02, 0.8, 8, True)],
)
def test_coverage(share, correlation, spread, n, total):
    rng = np.random.default_rng(0)
    sizes = np.ceil(rng.lognormal(2.5, spread, 1000)).astype(int)
    rates = rng.beta(*np.array([share, 1 - share]) * (1 / correlation - 1), 1000)
    hits, covered = rng.binomial(sizes, rates), []
    truth = hits.sum() / (1 if total else sizes.sum())
    for _ in range(200):
        chosen = rng.choice(1000, n, replace=False)
        y, cluster = in_clusters(hits[chosen], sizes[chosen])
        lower, upper = mean(y, ENDS, clusters=cluster, n_clusters=1000, total=total)
        covered.append(lower <= truth <= upper)
    assert np.mean(covered) >= 0.93


@pytest.mark.parametrize("taints", [[], [0.6], [1, 0.1, 0.1], [0.3] * 6])
def test_a_monetary_unit_bound_lies_between_no_error_and_stringers(taints):
    ledger = pd.DataFrame({"book": np.random.default_rng(0).lognormal(5, 1.5, 500)})
    drawn = draw_sample(ledger, 80, size="book", random_state=0)
    error = drawn["book"] * np.pad(taints, (0, 80 - len(taints)))
    options = {"bounds": (0, drawn["book"]), "sample_weight": drawn["sample_weight"], "total": True}
    found = mean(error, ["estimate", "upper"], alternative="less", **options) / ledger["book"].sum()
    k = np.arange(len(taints) + 1)
    limits = stats.beta.ppf(0.95, k + 1, 80 - k)
    assert found[0] == pytest.approx(sum(taints) / 80)
    assert 0.999 * limits[0] < found[1] < 1.001 * np.diff(limits, prepend=0) @ [1, *taints]


def first_is(value, column):
    return np.append(value, column[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": first_is(0, WEIGHT)}, "is 0.0 for item 0.*pass by"),
        ({"sample_weight": first_is(-2, WEIGHT)}, "is -2.0 for item 0"),
        ({"sample_weight": first_is(np.inf, WEIGHT)}, "is inf for item 0"),
        ({"sample_weight": first_is(np.nan, WEIGHT)}, "is missing for item 0"),
        ({"sample_weight": WEIGHT, "waves": 1}, "waves cannot be used with sample_weight"),
        ({"clusters": CLUSTER, "waves": 1}, "waves cannot be used with clusters"),
        ({"clusters": first_is(np.nan, CLUSTER)}, "clusters is missing for item 0"),
        ({"clusters": CLUSTER, "n_clusters": 23}, "24 clusters, but n_clusters gives it 23"),
        ({"clusters": CLUSTER, "n_clusters": 99, "strata": STRATUM}, "must be a dict"),
        ({"clusters": CLUSTER, "n_clusters": 99, "population_size": np.inf}, "Beside n_clusters"),
        ({"clusters": CLUSTER, "n_clusters": 24, "population_size": 999}, "hold every cluster"),
        (
            {"clusters": CLUSTER, "strata": STRATUM, "n_clusters": dict.fromkeys(range(4), 9)},
            "Nothing was drawn from stratum 3",
        ),
        ({"y": first_is(np.nan, Y), "sample_weight": WEIGHT}, "no label for item 0.*drawn=True"),
        ({"y": first_is(np.nan, Y), "clusters": CLUSTER}, "say so with drawn"),
        ({"y": first_is(np.nan, Y), "clusters": CLUSTER, "n_clusters": 99}, "drawn=True"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        mean(**options)


def test_clusters_are_not_cut_up_by_class():
    with pytest.raises(ValueError, match="holds several classes"):
        audit_classifier(SLICE, SLICE, clusters=CLUSTER, stratum_weights={0: 0.9, 1: 0.1})


def test_rows_that_were_not_drawn_need_no_weight_and_no_cluster():
    y, cluster, weight = (np.append(each, [np.nan] * 5) for each in (Y, CLUSTER, WEIGHT))
    expected = mean(clusters=CLUSTER, sample_weight=WEIGHT)
    assert_allclose(mean(y, clusters=cluster, sample_weight=weight), expected)


def test_a_total_from_one_cluster_allows_for_larger_ones():
    report = estimate_mean([True] * 5, clusters=[1] * 5, n_clusters=20, total=True)
    assert report["upper"].item() > 3 * report["estimate"].item() == 300
