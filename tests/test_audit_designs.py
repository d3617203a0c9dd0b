"""Audits under each way of drawing the labels, and comparisons of two models."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from skmhg import audit_classifier, audit_table, compare_classifiers, estimate, estimate_ratio
from skmhg._data.class_metrics import METRICS, Metric

NUMBERS = ["estimate", "lower", "upper"]
PER_CLASS = ["precision", "recall", "f1", "specificity", "prevalence"]
OVERALL = ["accuracy", "balanced_accuracy", "precision_macro", "recall_macro", "f1_macro"]


def scikit_learn(true, predicted, weights=None):
    """Return the metrics in the order of PER_CLASS and OVERALL."""
    options = {"sample_weight": weights}
    *scores, support = metrics.precision_recall_fscore_support(
        true, predicted, average=None, **options
    )
    negatives = metrics.multilabel_confusion_matrix(true, predicted, **options)[:, 0]
    overall = metrics.accuracy_score, metrics.balanced_accuracy_score
    return np.hstack(
        [
            *scores,
            negatives[:, 0] / negatives.sum(axis=1),
            support / support.sum(),
            *(score(true, predicted, **options) for score in overall),
            *np.mean(scores, axis=1),
        ]
    )


def make_items(n_classes=3, n_items=4000, accuracy=(0.55, 0.97), seed=0):
    rng = np.random.default_rng(seed)
    true, band = rng.integers(0, n_classes, n_items), (rng.random(n_items) < 0.85).astype(int)

    def sometimes(values, chance):
        return np.where(rng.random(n_items) < chance, values, rng.integers(0, n_classes, n_items))

    a = sometimes(true, np.take(accuracy, band))
    b = np.where(rng.random(n_items) < 0.7, a, sometimes(true, 0.95))
    region = rng.choice(["east", "west"], n_items, p=[0.7, 0.3])
    return pd.DataFrame({"true": true, "a": a, "b": b, "band": band, "region": region})


ITEMS = make_items()
ALL = {"metrics": PER_CLASS + OVERALL}


def labels_for(items, rng, per_stratum, strata):
    rows = items.groupby(strata).sample(per_stratum, random_state=rng).index
    return items["true"].where(items.index.isin(rows))


def covers(report, truth):
    return ((report["lower"] - 1e-9 <= truth) & (truth <= report["upper"] + 1e-9)).to_numpy()


BY_BAND = labels_for(ITEMS, np.random.default_rng(0), 100, "band")


def test_a_census_gives_scikit_learns_metrics_in_every_slice():
    options = {"population_size": 4000, "by": ITEMS["region"], **ALL}
    one = audit_classifier(ITEMS["true"], ITEMS["a"], **options)
    two = compare_classifiers(ITEMS["true"], ITEMS["a"], ITEMS["b"], **options)
    assert one.columns[0] == "slice"
    for region, part in ITEMS.groupby("region"):
        a, b = (scikit_learn(part["true"], part[model]) for model in "ab")
        assert_allclose(one.loc[one["slice"] == region, NUMBERS].T, [a] * 3)
        assert_allclose(two.loc[two["slice"] == region, NUMBERS].T, [b - a] * 3, atol=1e-12)
    assert one["guaranteed"].all()
    assert not one["std_error"].any()


def test_a_census_averages_absent_classes_as_scikit_learn_does():
    true, predicted = [0, 0, 1, 1, 3], [0, 2, 1, 1, 1]
    report = audit_classifier(
        true, predicted, population_size=5, labels=range(4), metrics=OVERALL[1:]
    )
    macro = metrics.precision_recall_fscore_support(
        true, predicted, average="macro", zero_division=0
    )
    assert_allclose(report[NUMBERS].T, [[(0.5 + 1 + 0) / 3, *macro[:3]]] * 3)


TEST_SET = [1] * 40 + [0] * 20 + [1] * 10 + [0] * 130, [1] * 60 + [0] * 140


def test_a_fully_labelled_set_is_a_sample_from_an_unlimited_population():
    report = audit_classifier(*TEST_SET, **ALL)
    assert_allclose(report["estimate"], scikit_learn(*TEST_SET))
    report = report.set_index(["metric", "label"])
    for row, counts in ((("recall", 1), [40, 10]), (("accuracy", "all"), [170, 30])):
        assert_allclose(
            report.loc[row, NUMBERS[1:]].astype(float),
            estimate(counts).loc[0, NUMBERS[1:]].astype(float),
        )
        assert report.loc[row, "guaranteed"]
        assert report.loc[row, "n_labelled"] == sum(counts)
    jaccard = estimate([40, 30]).loc[0, NUMBERS[1:]].astype(float)
    assert_allclose(report.loc[("f1", 1), NUMBERS[1:]].astype(float), 2 * jaccard / (1 + jaccard))


def test_a_test_set_with_a_gap_must_say_what_it_stands_for():
    true, predicted = [None, *TEST_SET[0][1:]], TEST_SET[1]
    with pytest.raises(ValueError, match=r"population_size=np\.inf"):
        audit_classifier(true, predicted, stratified=False)
    found = audit_classifier(true, predicted, population_size=np.inf, stratified=False)
    assert_allclose(found[NUMBERS], audit_classifier(*TEST_SET)[NUMBERS], atol=0.02)
    whole = audit_classifier(true, predicted, population_size=200, stratified=False)
    assert (whole["upper"] - whole["lower"] < 0.03).all()


def test_stehmans_example():
    # Stehman (2014): ten pixels from each of four strata, as map class and reference class.
    pixels = {
        "A": "AA AA AA AA AA AC AB BA BB BC",
        "B": "AA BB BB BB BB BB BA BA BB BB",
        "C": "BC BC CC CC CC CD CD CB BB BA",
        "D": "DD DD DD DD DD DD DD DC DC DB",
    }
    rows = [(stratum, *pixel) for stratum, text in pixels.items() for pixel in text.split()]
    strata, mapped, reference = pd.DataFrame(rows).T.to_numpy()
    sizes = {"D": 10_000, "A": 40_000, "B": 30_000, "C": 20_000}
    published = {
        ("prevalence", "A"): (0.35, 0.082),
        ("prevalence", "C"): (0.20, 0.064),
        ("accuracy", "all"): (0.63, 0.085),
        ("precision", "B"): (0.574, 0.125),
        ("recall", "B"): (0.794, 0.117),
    }
    for design in (
        {"stratum_sizes": sizes},
        {"stratum_sizes": pd.Series(strata).map(sizes)},
        {"stratum_weights": [0.4, 0.3, 0.2, 0.1]},
    ):
        report = audit_classifier(reference, mapped, strata=strata, **design)
        found = report.set_index(["metric", "label"]).loc[list(published)]
        assert_allclose(found[["estimate", "std_error"]], list(published.values()), atol=6e-4)


def test_the_sample_alone_gives_the_report_of_the_whole_file():
    y_true = labels_for(ITEMS, np.random.default_rng(1), 30, "a")
    sample, sizes = ITEMS[y_true.notna()], ITEMS["a"].value_counts()
    expected = audit_classifier(y_true, ITEMS["a"], stratified=True, **ALL)
    for report in (
        audit_classifier(sample["true"], sample["a"], stratum_sizes=sizes, **ALL),
        audit_classifier(
            sample["true"], sample["a"], strata=sample["a"], stratum_sizes=sizes, **ALL
        ),
        audit_table(pd.crosstab(sample["a"], sample["true"]), sizes, **ALL),
    ):
        pd.testing.assert_frame_equal(report, expected)
    areas = audit_classifier(sample["true"], sample["a"], stratum_weights=sizes * 0.09, **ALL)
    table = audit_table(pd.crosstab(sample["a"], sample["true"]), group_weights=sizes, **ALL)
    assert_allclose(areas[NUMBERS], table[NUMBERS])
    assert_allclose(areas["estimate"], expected["estimate"])
    assert (areas["std_error"] >= expected["std_error"]).all()


def test_estimates_of_a_sample_alone_are_scikit_learns_with_weights():
    sample, sizes = ITEMS[BY_BAND.notna()], ITEMS["band"].value_counts()
    design = {"strata": sample["band"], "stratum_sizes": sizes, **ALL}
    a, b = (scikit_learn(sample["true"], sample[m], sample["band"].map(sizes)) for m in "ab")
    assert_allclose(audit_classifier(sample["true"], sample["a"], **design)["estimate"], a)
    found = compare_classifiers(sample["true"], sample["a"], sample["b"], **design)
    assert_allclose(found["estimate"], b - a, atol=1e-12)


@pytest.mark.parametrize("design", ["random", "band", "region", "two-phase"])
def test_coverage_of_metrics_and_differences_by_slice(design):
    rng, covered = np.random.default_rng(0), []
    truth = [
        np.hstack([scikit_learn(part["true"], part[m]) for _, part in ITEMS.groupby("region")])
        for m in "ab"
    ]
    for _ in range(6):
        items = ITEMS.sample(1000, random_state=rng) if design == "two-phase" else ITEMS
        column = "band" if design == "two-phase" else design
        if design == "random":
            options, y_true = {"stratified": False}, labels_for(items, rng, 150, np.zeros(4000))
        else:
            options, y_true = {"strata": items[column]}, labels_for(items, rng, 75, column)
        options |= {"by": items["region"], "population_size": 4000, **ALL}
        one = audit_classifier(y_true, items["a"], **options)
        two = compare_classifiers(y_true, items["a"], items["b"], **options)
        covered.append([covers(one, truth[0]), covers(two, truth[1] - truth[0])])
        assert (one["upper"] - one["lower"]).mean() < 0.35
    assert np.mean(covered, axis=(0, 2)).min() > 0.94


def test_a_declared_random_sample_is_as_narrow_as_ignoring_the_predictions():
    items = make_items(n_classes=100, n_items=10_000, accuracy=(0.7, 0.7))
    sample = items.sample(100, random_state=0)
    report = audit_classifier(sample["true"], items["a"], stratified=False)
    right = sample["true"] == sample["a"]
    exact = estimate([right.sum(), (~right).sum()], population_size=10_000)
    assert_allclose(report[NUMBERS[1:]][:1], exact[NUMBERS[1:]][:1] / 10_000)
    recall = report.query("metric == 'recall'")
    ignoring = audit_classifier(sample["true"], sample["a"], labels=range(100), metrics="recall")
    assert np.diff(recall[NUMBERS[1:]]).mean() <= 1.05 * np.diff(ignoring[NUMBERS[1:]]).mean()


def test_small_parts_are_not_taken_at_their_worst():
    rng = np.random.default_rng(0)
    strata, slices = rng.integers(0, 20, 4000), rng.integers(0, 10, 4000)
    y_true = labels_for(ITEMS, rng, 10, strata)
    report = audit_classifier(y_true, ITEMS["a"], strata=strata, by=slices, metrics="accuracy")
    assert (report["upper"] - report["lower"]).mean() < 0.36


def test_a_tiny_part_cannot_hide_more_items_than_it_has():
    y_pred = np.repeat([1, 1, 0], [200, 5, 9795])
    strata = np.repeat(["high", "low", "low"], [200, 5, 9795])
    y_true = np.repeat([1, 0, np.nan, 0, np.nan], [80, 20, 105, 50, 9745])
    report = audit_classifier(y_true, y_pred, strata=strata, metrics="precision")
    assert 0.7 < report["lower"][1] < report["upper"][1] < 0.86


@pytest.mark.parametrize("n_labels", [45, 600])
def test_known_predictions_narrow_a_prevalence(n_labels):
    items = make_items(n_classes=5, accuracy=(0.95, 0.99))
    sample = items.sample(n_labels, random_state=0)
    found = audit_classifier(sample["true"], items["a"], stratified=False, metrics="prevalence")
    ignoring = audit_classifier(sample["true"], sample["a"], metrics="prevalence")
    assert np.diff(found[NUMBERS[1:]]).mean() < 0.8 * np.diff(ignoring[NUMBERS[1:]]).mean()
    assert found["estimate"].sum() == pytest.approx(1, abs=1e-12)


def test_large_parts_are_strata_of_their_own():
    sample = ITEMS.sample(600, random_state=0)
    declared = audit_classifier(sample["true"], ITEMS["a"], stratified=False, metrics="precision")
    assert declared.equals(
        audit_classifier(sample["true"], ITEMS["a"], stratified=True, metrics="precision")
    )
    assert declared["guaranteed"].all()


def test_macro_f1_is_far_narrower_than_the_classes_intervals():
    items = make_items(n_classes=10)
    y_true = labels_for(items, np.random.default_rng(0), 30, "a")
    report = audit_classifier(y_true, items["a"], stratified=True, metrics=["f1_macro", "f1"])
    widths = (report["upper"] - report["lower"]).to_numpy()
    assert widths[0] < 0.5 * widths[1:].mean()
    assert report["estimate"][0] == pytest.approx(report["estimate"][1:].mean())


@pytest.mark.parametrize(("metric", "n_labels"), [("recall_macro", 3), ("precision_macro", 1)])
def test_an_average_over_many_classes_with_few_labels_each(metric, n_labels):
    rng, n = np.random.default_rng(0), 80
    population = 60 * np.eye(n, dtype=int) + rng.multinomial(40, np.full(n, 1 / n), n)
    truth = (population.diagonal() / population.sum(axis=int(metric[0] == "p"))).mean()
    covered = []
    for _ in range(40):
        table = [rng.multivariate_hypergeometric(row, n_labels) for row in population]
        covered.append(covers(audit_table(table, [100] * n, metrics=metric), truth))
    assert np.mean(covered) > 0.9


def test_an_average_that_one_class_decides_has_that_classs_interval():
    table, sizes = [[200, 3], [0, 3000]], [100_000, 3000]
    report = audit_table(table, sizes, metrics=["recall_macro", "recall"])
    assert_allclose(report.loc[0, NUMBERS].astype(float), report[NUMBERS][1:].mean(), atol=0.01)


def test_a_class_without_labels_is_averaged_at_its_worst():
    table = np.diag([50, 50, 0])
    report = audit_table(table, [50, 50, 1000], metrics="precision_macro")
    assert_allclose(report[NUMBERS], [[1, 2 / 3, 1]])


def test_a_difference_is_narrower_than_two_audits_and_changes_sign():
    options = {"strata": ITEMS["band"], "metrics": ["accuracy", "f1", "f1_macro"]}
    ahead = compare_classifiers(BY_BAND, ITEMS["a"], ITEMS["b"], **options)
    behind = compare_classifiers(BY_BAND, ITEMS["b"], ITEMS["a"], **options)
    assert_allclose(ahead[NUMBERS], -behind[["estimate", "upper", "lower"]], atol=1e-9)
    apart = sum(np.diff(audit_classifier(BY_BAND, ITEMS[m], **options)[NUMBERS[1:]]) for m in "ab")
    assert (np.diff(ahead[NUMBERS[1:]]) < 0.7 * apart).all()
    same = compare_classifiers(BY_BAND, ITEMS["a"], ITEMS["a"], **options)
    assert_allclose(same[NUMBERS], 0, atol=1e-9)


def test_labels_spent_on_disagreements_decide_a_difference_in_accuracy():
    y_true = ITEMS["true"].where(ITEMS["a"] != ITEMS["b"])
    found = compare_classifiers(y_true, ITEMS["a"], ITEMS["b"], stratified=True, metrics="accuracy")
    truth = (ITEMS["b"] == ITEMS["true"]).mean() - (ITEMS["a"] == ITEMS["true"]).mean()
    assert_allclose(found[NUMBERS], truth)


def test_two_models_that_agreed_on_every_label_may_still_differ():
    report = compare_classifiers(*TEST_SET, TEST_SET[1], metrics=["accuracy", "f1", "f1_macro"])
    assert (report["lower"] < -0.01).all()
    assert (report["upper"] > 0.01).all()


@pytest.mark.parametrize("function", [audit_classifier, compare_classifiers])
def test_one_side_is_no_looser_than_two_and_leaves_the_other_certain(function):
    models = [ITEMS["a"], ITEMS["b"]][: 1 + (function is compare_classifiers)]
    both, less, greater = (
        function(BY_BAND, *models, strata=ITEMS["band"], alternative=alternative, **ALL)
        for alternative in ("two-sided", "less", "greater")
    )
    assert (less["upper"] <= both["upper"] + 1e-9).all()
    assert (greater["lower"] >= both["lower"] - 1e-9).all()
    assert (less["lower"] <= both["lower"]).all()
    assert greater["upper"].max() > both["upper"].max()


def test_an_audit_and_a_ratio_of_its_table_agree():
    table, sizes = np.array([[49, 1], [5, 45]]), [900, 100]
    recall = audit_table(table, sizes, metrics="recall")[NUMBERS][1:]
    assert_allclose(recall, estimate_ratio(table, (1, 1), (..., 1), group_sizes=sizes)[NUMBERS])


def test_a_metric_that_rests_on_no_label_has_bounds_but_no_estimate():
    report = audit_table([[0, 0], [147, 453]], [199_111, 889]).set_index(["metric", "label"])
    assert report["estimate"].dropna().index.tolist() == [("precision", 1)]
    assert report.loc[("prevalence", 1), "upper"] > 0.99


def test_waves_give_guaranteed_rows_that_only_narrow():
    rng, waves = np.random.default_rng(0), pd.Series(np.nan, ITEMS.index)
    reports = []
    for wave in (1, 2, 3):
        waves[ITEMS[waves.isna()].groupby("band").sample(40, random_state=rng).index] = wave
        y_true = ITEMS["true"].where(waves.notna())
        reports.append(
            audit_classifier(y_true, ITEMS["a"], strata=ITEMS["band"], waves=waves, **ALL)
        )
        assert covers(reports[-1], scikit_learn(ITEMS["true"], ITEMS["a"])).all()
    assert reports[-1]["guaranteed"].all()
    assert (np.diff([r["lower"] for r in reports], axis=0) >= -1e-9).all()
    dates = pd.Timestamp("2027-01-01") + pd.to_timedelta(waves, "D")
    options = {"strata": ITEMS["band"], **ALL}
    assert audit_classifier(y_true, ITEMS["a"], waves=dates, **options).equals(reports[-1])
    as_text = dates.dt.strftime("%Y-%m-%d")
    assert audit_classifier(y_true, ITEMS["a"], waves=as_text, **options).equals(reports[-1])
    difference = compare_classifiers(y_true, ITEMS["a"], ITEMS["b"], waves=waves, **options)
    truth = scikit_learn(ITEMS["true"], ITEMS["b"]) - scikit_learn(ITEMS["true"], ITEMS["a"])
    assert covers(difference, truth).all()
    assert difference["guaranteed"].all()


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.chunked_array, pa.array])
def test_any_dataframe(convert):
    columns = BY_BAND.astype("Int64"), ITEMS["a"], ITEMS["band"], ITEMS["region"]
    expected = audit_classifier(*columns[:2], strata=columns[2], by=columns[3])
    true, a, band, region = (convert([c] if convert is pa.chunked_array else c) for c in columns)
    pd.testing.assert_frame_equal(audit_classifier(true, a, strata=band, by=region), expected)


def test_large_integer_classes_stay_apart():
    big = 2**53
    report = audit_classifier(
        [big, big + 1, None] * 5,
        [big, big, big + 1] * 5,
        stratified=True,
        population_size=15,
        metrics="precision",
    )
    assert report["label"].tolist() == [big, big + 1]
    assert report["estimate"][0] == 0.5


SHORT = ITEMS["true"][BY_BAND.notna()].reset_index(drop=True)
WAVES = BY_BAND * 0 + 1


@pytest.mark.parametrize(
    ("y_true", "options", "message"),
    [
        (BY_BAND.astype(object).fillna("unchecked"), {}, "y_true holds 'unchecked'"),
        (BY_BAND.fillna(-999), {}, "replace it with None"),
        (SHORT.sort_values(), {}, "unclear which"),
        (SHORT.where(SHORT.index % 3 > 0).dropna(), {}, "unclear which"),
        (BY_BAND.sample(frac=1, random_state=0), {}, "to_numpy"),
        (BY_BAND, {"strata": ITEMS["band"].sort_values()}, "to_numpy"),
        (BY_BAND, {"strata": ITEMS["band"].where(ITEMS.index != 7)}, "missing for item 7"),
        (BY_BAND, {"by": ["x", "y"]}, "by has 2 items"),
        (BY_BAND, {"strata": np.arange(4000)}, "identifiers or scores"),
        (BY_BAND, {"strata": ITEMS["band"], "stratified": False}, "has no strata"),
        (BY_BAND, {"population_size": 100}, "from 4000"),
        (BY_BAND, {"metrics": "auc"}, "'f1_macro'"),
        (BY_BAND, {"stratum_sizes": [9000] * 3}, "rows are the sample alone"),
        (ITEMS["true"], {"strata": ITEMS["band"]}, "sizes of the strata are unknown"),
        (ITEMS["true"], {"stratum_sizes": {0: 9000, 1: 9000}}, "lacks the stratum 2"),
        (ITEMS["true"], {"stratum_sizes": [0.2, 0.3, 0.5]}, "not a whole number"),
        (ITEMS["true"], {"stratum_sizes": [10, 9000, 9000]}, "Stratum 0 has"),
        (ITEMS["true"], {"stratum_sizes": ITEMS["band"] + 9000}, "not one number"),
        (ITEMS["true"], {"stratum_weights": ITEMS["a"] + 1.0}, "sample_weight"),
        (BY_BAND, {"waves": WAVES.fillna(0)}, "None of the 3,800 items in the wave"),
        (BY_BAND, {"waves": WAVES.where(ITEMS.index > 500)}, "waves is missing for item"),
        (BY_BAND, {"waves": WAVES.map({1: "first"})}, "numbers or dates"),
        (BY_BAND, {"waves": WAVES, "population_size": np.inf}, "sizes must be known"),
    ],
)
def test_bad_input_is_named(y_true, options, message):
    options = options if y_true.notna().all() else {"stratified": True} | options
    with pytest.raises(ValueError, match=message):
        audit_classifier(y_true, ITEMS["a"], **options)


def test_a_new_metric_needs_only_its_values(monkeypatch):
    monkeypatch.setitem(METRICS, "npv", Metric((0, 0, 0, 1), (0, 0, 1, 1)))
    report = audit_classifier(*TEST_SET, metrics=["npv", "precision"])[NUMBERS].to_numpy()
    assert_allclose(report[:2], report[:1:-1])


@pytest.mark.parametrize("waves", [None, 1])
def test_a_class_that_may_be_absent_does_not_drag_an_average_down(waves):
    predicted = [0, 0, 1, 1, 2, 2] * 150
    options = {
        "by": list("aaaabb") * 150,
        "metrics": OVERALL[1:],
        "waves": waves,
        "stratified": True,
    }
    report = audit_classifier(predicted[:300] + [None] * 600, predicted, **options)
    assert_allclose(report[["estimate", "upper"]], 1)
    census = audit_classifier(predicted, predicted, population_size=900, **options)
    assert_allclose(census[NUMBERS], 1)
    options |= {"metrics": "recall"}
    recall = audit_classifier(predicted[:300] + [None] * 600, predicted, **options)
    assert recall["estimate"].isna().tolist() == [False, False, True, True, True, False]


def test_an_average_counts_declared_classes_but_no_spare_one():
    census = {"metrics": "f1_macro", "population_size": 50}
    assert audit_classifier([1] * 50, [1] * 50, **census)["estimate"].item() == 1
    assert audit_classifier([1] * 50, [1] * 50, labels=[0, 1], **census)["estimate"].item() == 0.5
    assert audit_table([[5]], [100], metrics="precision")["lower"][0] < 0.6


def test_strata_that_agree_with_the_sampled_predictions_may_differ_elsewhere():
    y = [0] * 10 + [1] * 10
    options = {"stratum_sizes": {0: 9000, 1: 100}, "metrics": "precision"}
    assert audit_classifier(y, y, strata=list(y), **options)["lower"][1] < 0.1
    assert audit_classifier(y, y, **options)["lower"][1] > 0.7


def test_a_list_of_sizes_follows_the_declared_labels():
    y = [0] * 10 + [1] * 10
    report = audit_classifier(y, y, labels=[1, 0], stratum_sizes=[900, 100], metrics="prevalence")
    assert_allclose(report["estimate"], [0.9, 0.1])
