"""Metrics that are smooth functions of several totals: averages, differences, kappa and the AUC."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from statsmodels.stats.inter_rater import cohens_kappa

from skmhg import Design, audit_classifier, audit_table, compare_classifiers
from skmhg._data import breakdown
from skmhg._data.claim import Claim
from skmhg._data.class_metrics import METRICS, Association
from skmhg._data.item_values import ItemValues
from skmhg._inference import class_differences
from skmhg._inference.estimates import Estimates
from skmhg._inference.linear import estimate_gaps
from skmhg._reading.predictions import read_predictions

NUMBERS = ["estimate", "lower", "upper"]
ENDS = ["lower", "upper"]
SCORERS = {
    "kappa": metrics.cohen_kappa_score,
    "mcc": metrics.matthews_corrcoef,
    "f1_weighted": partial(metrics.f1_score, average="weighted"),
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "roc_auc": metrics.roc_auc_score,
}


def make_items(n_classes=2, share=0.3, accuracy=0.8, n_items=3000):
    rng = np.random.default_rng(0)
    true = (
        rng.integers(0, n_classes, n_items) if n_classes > 2 else 1 * (rng.random(n_items) < share)
    )
    score_a = (2 * true + rng.normal(size=n_items)).round(1)
    score_b = (score_a + 0.5 * true + 0.5 * rng.normal(size=n_items)).round(1)
    a, b = 1 * (score_a > 1.2), 1 * (score_b > 1.2)
    if n_classes > 2:
        a = np.where(rng.random(n_items) < accuracy, true, rng.integers(0, n_classes, n_items))
        b = np.where(rng.random(n_items) < 0.8, a, true)
    columns = {"true": true, "a": a, "b": b, "score_a": score_a, "score_b": score_b}
    design = {"slice": rng.integers(0, 2, n_items), "cluster": np.arange(n_items) // 10}
    return pd.DataFrame(columns | design)


BINARY, SEVERAL = make_items(), make_items(5)


def names_for(items):
    return [name for name in SCORERS if name != "roc_auc" or items["true"].max() == 1]


def scikit_learn(items, model="a", weights=None):
    columns = {name: f"score_{model}" if name == "roc_auc" else model for name in names_for(items)}
    return np.array(
        [
            SCORERS[name](items["true"], items[c], sample_weight=weights)
            for name, c in columns.items()
        ]
    )


def audit(items, y_true=None, **options):
    y_true, options = (
        items["true"] if y_true is None else y_true,
        {"metrics": names_for(items)} | options,
    )
    return audit_classifier(y_true, items["a"], y_score=items["score_a"], **options)


def compare(items, y_true=None, **options):
    y_true, options = (
        items["true"] if y_true is None else y_true,
        {"metrics": names_for(items)} | options,
    )
    scores = {"y_score_a": items["score_a"], "y_score_b": items["score_b"]}
    return compare_classifiers(y_true, items["a"], items["b"], **scores, **options)


def covers(report, truth):
    return ((report["lower"] - 1e-9 <= truth) & (truth <= report["upper"] + 1e-9)).to_numpy()


def width(report):
    return (report["upper"] - report["lower"]).to_numpy()


@pytest.mark.parametrize("items", [BINARY, SEVERAL])
def test_a_census_equals_scikit_learn(items):
    census = {"population_size": len(items), "by": items["slice"]}
    a, b = (np.array([scikit_learn(part, m) for _, part in items.groupby("slice")]) for m in "ab")
    for report, expected in (
        (audit(items, **census), a.ravel()),
        (compare(items, **census), (b - a).ravel()),
        (audit(items, **census, reference=0), a[1] - a[0]),
        (compare(items, **census, reference=0), (b - a)[1] - (b - a)[0]),
    ):
        assert_allclose(report[NUMBERS].T, [expected] * 3, atol=1e-12)
        assert report["guaranteed"].all()


@pytest.mark.parametrize("items", [BINARY[:300], SEVERAL[:300]])
def test_weighted_estimates_equal_scikit_learns(items):
    weights = np.random.default_rng(0).uniform(1, 9, len(items))
    a, b = (scikit_learn(items, model, weights) for model in "ab")
    assert_allclose(audit(items, sample_weight=weights)["estimate"], a)
    assert_allclose(compare(items, sample_weight=weights)["estimate"], b - a)


def test_kappas_standard_error_is_fleiss_cohen_and_everitts():
    expected = cohens_kappa(pd.crosstab(SEVERAL["a"], SEVERAL["true"]).to_numpy())
    found = audit(SEVERAL, metrics="kappa").iloc[0]
    assert found["std_error"] == pytest.approx(expected.std_kappa, rel=1e-3)
    assert_allclose(found[ENDS].tolist(), [expected.kappa_low, expected.kappa_upp], atol=1e-3)


def test_the_areas_standard_error_is_delongs():
    items = BINARY[:800]
    no, yes = (part["score_a"].to_numpy() for _, part in items.groupby("true"))
    pairs = (np.sign(yes[:, None] - no) + 1) / 2
    variance = pairs.mean(axis=1).var() / len(yes) + pairs.mean(axis=0).var() / len(no)
    assert audit(items, metrics="roc_auc")["std_error"][0] == pytest.approx(variance**0.5, rel=1e-3)


def draw(design, items, rng):
    """Return the rows, their labels, and the design's keywords."""
    drawn = pd.Series(rng.permutation(len(items)) < 200)
    if design == "strata":
        drawn = pd.Series(rng.random(len(items))).groupby(items["a"]).rank() <= 80
        return items, items["true"].where(drawn), {"stratified": True}
    if design == "clusters":
        drawn = items["cluster"].isin(rng.choice(300, 25, replace=False))
        return items, items["true"].where(drawn), {"clusters": items["cluster"]}
    if design == "skipped":
        found = drawn & ((items["a"] == items["true"]) | (items.index % 4 > 0))
        return items, items["true"].where(found), {"stratified": False, "drawn": drawn}
    if design == "true strata":
        rows = items.groupby("true").sample(80, random_state=rng)
        sizes = items["true"].value_counts()
        return rows, rows["true"], {"strata": "y_true", "stratum_sizes": sizes}
    return items[drawn], items["true"][drawn], {}


@pytest.mark.parametrize("design", ["test set", "strata", "clusters", "skipped", "true strata"])
def test_coverage_under_each_design(design):
    rng, covered, (a, b) = np.random.default_rng(0), [], (scikit_learn(BINARY, m) for m in "ab")
    for _ in range(8):
        rows, y_true, options = draw(design, BINARY, rng)
        own, difference = audit(rows, y_true, **options), compare(rows, y_true, **options)
        covered.append([covers(own, a), covers(difference, b - a)])
        assert max(width(own).max(), width(difference).max()) < 0.6
    assert np.mean(covered) > 0.85


def test_a_sample_in_perfect_order_leaves_room_for_a_missed_positive():
    y = np.repeat([0, 1], [195, 5])
    found = audit_classifier(y, y, y_score=np.arange(200), metrics=["roc_auc", "kappa", "mcc"])
    assert_allclose(found[["estimate", "upper"]], 1)
    # Five of five are in order one time in eight if a third of the positives score lowest of all.
    assert 0.45 < found["lower"][0] < 2 / 3
    assert found["lower"][1:].between(0.5, 0.8).all()


def test_one_heavy_miss_leaves_room_for_almost_none():
    # With 1 of 100 seen, a share of 0.00025 is within the 95% interval.
    truth = metrics.matthews_corrcoef([0, 1, 1], [0, 0, 1], sample_weight=[99_975, 25, 100])
    found = audit_table([[99, 1], [0, 100]], [100_000, 100], metrics="mcc")
    assert found["upper"][0] > truth > 2.5 * found["estimate"][0]


def test_a_sample_of_one_class_gives_no_estimate():
    found = audit(BINARY, BINARY["true"].where(BINARY["score_a"] < -1.5), stratified=False)
    area = found.set_index("metric").loc["roc_auc"]
    assert np.isnan(area["estimate"])
    assert area[ENDS].tolist() == [0, 1]


def test_a_slice_without_a_label_may_be_anything():
    y_true = BINARY["true"].where((BINARY["slice"] == 0) & (BINARY.index < 20))
    found = audit(BINARY, y_true, stratified=False, by=BINARY["slice"]).query("slice == 1")
    assert found["estimate"].isna().all()
    assert (width(found) > 0.9).all()


def test_a_score_adds_the_area_to_the_default_metrics():
    assert audit(BINARY, metrics=None)["metric"].iloc[-1] == "roc_auc"
    flipped = audit(BINARY.assign(score_a=-BINARY["score_a"]), metrics="roc_auc", labels=[1, 0])
    assert_allclose(flipped[NUMBERS], audit(BINARY, metrics="roc_auc")[NUMBERS])


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        (BINARY, {"y_score": None}, "needs y_score"),
        (BINARY, {"y_score": np.ones((3000, 2))}, r"\[:, 1\]"),
        (BINARY, {"y_score": -BINARY["score_a"]}, r"labels=\[1, 0\]"),
        (BINARY, {"y_score": BINARY["score_a"].where(BINARY.index != 7)}, "missing for item 7"),
        (SEVERAL, {}, "needs two classes"),
    ],
)
def test_bad_scores_are_named(items, options, message):
    options = {"y_score": items["score_a"]} | options
    with pytest.raises(ValueError, match=message):
        audit_classifier(items["true"], items["a"], metrics="roc_auc", **options)


FIRST = BINARY["true"].where(BINARY.index < 400)
ONE_WAVE = {"waves": 1, "stratified": False}


@pytest.mark.parametrize("name", ["kappa", "mcc", "f1_weighted", "roc_auc"])
def test_a_metric_without_bounds_over_waves_says_so(name):
    with pytest.raises(ValueError, match=f"{name} has no bounds that hold over waves"):
        audit(BINARY, FIRST, metrics=name, **ONE_WAVE)


def test_a_new_measure_needs_only_its_terms(monkeypatch):
    youden = Association(lambda tp, fp, fn, tn: (tp * tn - fp * fn, (tp + fn) * (fp + tn)))
    monkeypatch.setitem(METRICS, "youden", youden)
    found = audit(BINARY, metrics=["youden", "balanced_accuracy"])[NUMBERS].to_numpy()
    assert_allclose(found[0], 2 * found[1] - 1, atol=1e-3)


def test_an_average_is_over_the_predicted_classes_whatever_was_sampled():
    true, predicted = np.repeat([0, 1, 2], [4995, 4995, 10]), np.repeat([0, 1], [4995, 5005])
    y_true = np.where(np.arange(10_000) % 20 == 0, true, np.nan)
    for labels in (None, [0, 1, 2]):
        found = audit_classifier(y_true, predicted, labels=labels, metrics="f1_macro", **ONE_WAVE)
        truth = metrics.f1_score(true, predicted, labels=labels or [0, 1], average="macro")
        assert covers(found, truth).all()
        assert found["guaranteed"].all()


def test_a_test_set_may_have_missed_a_class():
    y = list("ab") * 100 + ["c"]
    undeclared, declared = (
        audit_classifier(y, y, labels=labels, metrics="f1_macro") for labels in (None, list("abc"))
    )
    assert undeclared["lower"][0] == pytest.approx(declared["lower"][0] * 3 / 4)
    options = {"metrics": "f1_macro", "population_size": np.inf, **ONE_WAVE}
    assert not audit_classifier(y, y, **options)["guaranteed"][0]
    assert audit_classifier(y, y, labels=list("abc"), **options)["guaranteed"][0]


@pytest.mark.parametrize("waves", [None, 1])
def test_a_recall_in_an_average_may_be_zero_over_zero(waves):
    y_true, y_pred = ["a"] * 80 + [None] * 970, ["a"] * 50 + ["b"] * 1000
    found = audit_classifier(y_true, y_pred, metrics="recall_macro", stratified=True, waves=waves)
    assert covers(found, (50 / 1050 + 0) / 2).all()
    assert covers(found, (50 / 1000 + 1) / 2).all()


def test_a_class_that_is_only_predicted_counts_as_in_scikit_learn():
    pairs = np.repeat(["aa", "ab", "ac", "bb", "ba"], [450, 45, 5, 400, 100])
    found = audit_classifier(
        *zip(*pairs, strict=True), metrics=["recall_macro", "balanced_accuracy"]
    )
    assert_allclose(found["estimate"], [1.7 / 3, 0.85])
    assert covers(found, found["estimate"]).all()


def test_a_class_without_a_sampled_item_has_no_prevalence():
    table = [[0, 0, 0], [2, 45, 3], [1, 4, 45]]
    found = audit_table(table, [1500, 2000, 8000], metrics="prevalence")
    assert found["estimate"].isna().tolist() == [True, False, False]


def miss_rate(items, name, n_labels, by_class, n_draws):
    rng, (kind, _) = np.random.default_rng(0), name.split("_")
    truth = getattr(metrics, f"{kind}_score")(items["true"], items["a"], average="macro")
    strata, missed = items["a"] * by_class, []
    for _ in range(n_draws):
        drawn = pd.Series(rng.random(len(items))).groupby(strata).rank() <= n_labels
        found = audit_classifier(
            items["true"].where(drawn), items["a"], strata=strata, metrics=name
        )
        missed.append(~covers(found, truth))
    return np.mean(missed)


def test_macro_precision_from_five_labels_a_class():
    assert miss_rate(make_items(30, accuracy=0.5), "precision_macro", 150, False, 100) <= 0.06


def test_residuals_of_small_classes_are_restored_to_their_size():
    # Each class has two labels, and half have an error: each precision has a variance of 1/8.
    predicted = np.arange(200).repeat(2)
    true = np.where((np.arange(400) % 4 == 0), (predicted + 1) % 200, predicted)
    found = audit_classifier(true, predicted, metrics="precision_macro")
    assert found["std_error"][0] == pytest.approx((100 * 0.5 / 2) ** 0.5 / 200, rel=0.02)


def test_the_bias_of_many_small_classes_is_allowed_for():
    items = make_items(300, accuracy=0.5, n_items=15_000)
    assert miss_rate(items, "f1_macro", 2000, False, 15) < 0.15


@pytest.mark.parametrize("waves", [None, 1])
def test_a_model_against_itself_differs_by_nothing(waves):
    names = ["accuracy", "precision", "recall", "f1", "f1_macro"]
    same = SEVERAL.assign(b=SEVERAL["a"])
    y_true = same["true"].where(same.index < 8)
    found = compare(same, y_true, metrics=names, stratified=False, waves=waves)
    assert_allclose(found[ENDS], 0)


def test_a_difference_over_waves_is_narrow_where_few_items_differ():
    items = BINARY.assign(b=BINARY["a"].where(BINARY.index % 300 > 0, 1 - BINARY["a"]))
    found = compare(items, FIRST, metrics="f1", **ONE_WAVE)
    truth = np.subtract(*(metrics.f1_score(items["true"], items[m], average=None) for m in "ba"))
    assert covers(found, truth).all()
    assert (width(found) < 0.25 * width(audit(items, FIRST, metrics="f1", **ONE_WAVE))).all()


@pytest.mark.parametrize(("name", "n_hits"), [("precision", 950), ("f1", 30)])
def test_unseen_disagreements_can_move_a_sample_ratio_of_one_or_zero(name, n_hits):
    # Model b also flags 200 items, of which none was drawn: hits for precision, and else misses.
    true = np.repeat([1, 0, name == "precision", 0], [n_hits, 1000 - n_hits, 200, 2800])
    a, b = (1 * (np.arange(4000) < n_flagged) for n_flagged in (1000, 1200))
    y_true = pd.Series(true).iloc[np.r_[100:113, 2000:2040]].reindex(range(4000))
    found = compare_classifiers(y_true, pd.Series(a), b, stratified=False, metrics=name)
    scorer = getattr(metrics, f"{name}_score")
    assert covers(found, scorer(true, b) - scorer(true, a))[1]


def test_no_estimate_where_most_disagreeing_items_have_no_label():
    y_true = SEVERAL["true"].where((SEVERAL["a"] == SEVERAL["b"]) & (SEVERAL.index < 400))
    names = ["accuracy", "f1", "f1_macro", "kappa", "f1_weighted"]
    found = compare(SEVERAL, y_true, stratified=True, metrics=names)
    assert found["estimate"].isna().all()
    assert covers(found[-2:], (scikit_learn(SEVERAL, "b") - scikit_learn(SEVERAL))[[0, 2]]).all()


def test_over_waves_the_classes_of_an_average_share_the_error_rate():
    y_true = SEVERAL["true"].where(SEVERAL.index < 400)
    each = audit(SEVERAL, y_true, metrics="f1", confidence_level=0.99, **ONE_WAVE)
    found = audit(SEVERAL, y_true, metrics="f1_macro", **ONE_WAVE)
    assert_allclose(found[ENDS].iloc[0], each[ENDS].mean())


def test_over_waves_the_slices_of_a_gap_share_the_error_rate():
    options = {"metrics": "accuracy", "by": BINARY["slice"], **ONE_WAVE}
    first, second = audit(BINARY, FIRST, confidence_level=0.975, **options)[ENDS].to_numpy()
    assert_allclose(audit(BINARY, FIRST, reference=0, **options)[ENDS], [second - first[::-1]])


def test_over_waves_the_ratios_of_a_difference_share_the_error_rate(monkeypatch):
    spent, bound = [], class_differences.estimate_ratio

    def noting(confusion, sides, claim):
        spent.append(claim.alpha)
        return bound(confusion, sides, claim)

    monkeypatch.setattr(class_differences, "estimate_ratio", noting)
    compare(BINARY, FIRST, metrics="f1", **ONE_WAVE)
    assert len(spent) > 1
    assert sum(spent) == pytest.approx(0.05)


def test_rows_that_are_put_together_have_no_p_value():
    options = {"metrics": ["accuracy", "f1", "f1_macro"], "threshold": 0.0, **ONE_WAVE}
    assert audit(BINARY, FIRST, **options)["p_value"].isna().tolist() == [0, 0, 0, 1]
    assert compare(BINARY, FIRST, **options)["p_value"].isna().tolist() == [0, 1, 1, 1]


def test_a_gap_keeps_the_interval_of_a_term_whose_linear_part_cannot_move():
    sample = read_predictions(
        [0, 1] * 4, {"y_pred": [0, 1] * 4}, None, list("aabb") * 2, Design()
    ).sample
    own = Estimates(
        np.zeros(2), np.array([[0, 0.0], [0, 0.6]]), *np.zeros((2, 2)), np.zeros(2, bool)
    )
    rigid = ItemValues(np.zeros((1, 1, len(sample.drawn))), *np.zeros((2, 1, 2, 1, 1)))
    gap = estimate_gaps(sample, lambda _: own, lambda _: rigid, 0, Claim(0.05))
    assert_allclose(gap.bounds, [[0, 0.6]])


def test_a_difference_under_clusters_rests_on_items():
    options = {"metrics": ["precision", "f1"], "by": BINARY["slice"]}
    found = compare(BINARY, FIRST, clusters=BINARY["cluster"], **options)
    expected = compare(BINARY, FIRST, stratified=False, **options)
    assert found["n_labelled"].equals(expected["n_labelled"])


def test_batches_of_classes_give_the_rows_in_order(monkeypatch):
    whole = audit_classifier(SEVERAL["true"], SEVERAL["a"], by=SEVERAL["slice"])
    monkeypatch.setattr("skmhg._inference.audit._STRATA_AT_ONCE", 4)
    found = audit_classifier(SEVERAL["true"], SEVERAL["a"], by=SEVERAL["slice"])
    assert_allclose(found[NUMBERS], whole[NUMBERS], rtol=1e-6)


def test_merging_the_strata_that_do_not_show_a_class_changes_little(monkeypatch):
    rng = np.random.default_rng(0)
    table = np.diag(rng.integers(1, 9, 300)) + rng.multinomial(
        300, np.full(300**2, 300.0**-2)
    ).reshape(300, 300)
    sizes = rng.integers(50, 100, 300)
    merged = audit_table(table, sizes)
    monkeypatch.setattr(breakdown, "_SPARED", 1000)
    whole = audit_table(table, sizes)
    assert_allclose(merged["estimate"], whole["estimate"])
    assert_allclose(merged[ENDS], whole[ENDS], atol=0.03)
