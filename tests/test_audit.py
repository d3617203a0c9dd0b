from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from skmhg import audit_classifier, audit_table

by_class = partial(audit_classifier, stratified=True)
NUMBERS = ["estimate", "lower", "upper"]


def classifier(seed, n_items=3000):
    rng = np.random.default_rng(seed)
    truth = rng.choice(4, n_items, p=[0.55, 0.3, 0.1, 0.05])
    return truth, np.where(rng.random(n_items) < 0.85, truth, rng.choice(4, n_items))


def true_metrics(truth, predicted, weights=None):
    *scores, support = precision_recall_fscore_support(
        truth, predicted, average=None, sample_weight=weights
    )
    accuracy = accuracy_score(truth, predicted, sample_weight=weights)
    return np.hstack([accuracy, *scores, support / support.sum()])


TRUTH, PREDICTED = classifier(0)
PARTIAL = np.where(np.arange(3000) < 200, TRUTH, np.nan)


def test_a_census_equals_scikit_learn():
    report = audit_classifier(TRUTH, PREDICTED, population_size=3000)
    basis = ["std_error", "n_labelled", "guaranteed"]
    assert report.columns.tolist() == ["metric", "label", *NUMBERS, *basis]
    assert report["metric"].unique().tolist() == [
        "accuracy",
        "precision",
        "recall",
        "f1",
        "prevalence",
    ]
    assert_allclose(report[NUMBERS].T, [true_metrics(TRUTH, PREDICTED)] * 3, rtol=1e-14)
    assert report["lower"].equals(report["upper"])


@pytest.mark.parametrize("stratified", [False, True])
def test_coverage(stratified):
    rng, truth = np.random.default_rng(0), true_metrics(TRUTH, PREDICTED)
    population = pd.crosstab(PREDICTED, TRUTH).to_numpy()
    covered = []
    for _ in range(200):
        table = rng.multivariate_hypergeometric(population.ravel(), 120).reshape(4, 4)
        if stratified:
            table = [rng.multivariate_hypergeometric(row, 30) for row in population]
        report = audit_table(table, population.sum(axis=1))
        assert report["estimate"].between(report["lower"], report["upper"]).all()
        covered.append((report["lower"] <= truth) & (truth <= report["upper"]))
    assert np.mean(covered, axis=0).min() > 0.91
    assert np.mean(covered) > 0.95


def test_all_forms_give_one_report():
    expected = by_class(PARTIAL, PREDICTED)
    assert expected["label"].tolist()[:3] == ["all", 0, 1]
    names = np.array(["007", "a", "b", "c"], dtype=object)
    text = np.where(np.isnan(PARTIAL), "", names[TRUTH])
    index = np.arange(3000)[::-1] * 2
    table = pd.crosstab(names[PREDICTED[:200]], names[TRUTH[:200]])
    for report in (
        by_class(PARTIAL, PREDICTED),
        by_class([name or None for name in text], names[PREDICTED].tolist()),
        by_class(pd.Categorical(text), names[PREDICTED].astype(str)),
        by_class(pd.array(PARTIAL, dtype="Int8"), PREDICTED.astype(np.uint8)),
        by_class(np.ma.masked_invalid(PARTIAL), PREDICTED),
        by_class(pd.Series(PARTIAL, index).dropna().sort_index(), pd.Series(PREDICTED, index)),
        audit_table(table.iloc[:, ::-1], pd.Series(names[PREDICTED]).value_counts()),
    ):
        assert_allclose(report[NUMBERS], expected[NUMBERS], rtol=1e-9)


def test_estimates_are_scikit_learns_with_weights():
    truth, predicted = TRUTH[:200], PREDICTED[:200]
    weights = (np.bincount(PREDICTED) / np.bincount(predicted))[predicted]
    expected = true_metrics(truth, predicted, weights)
    assert_allclose(by_class(PARTIAL, PREDICTED)["estimate"], expected)


def test_boolean_classes():
    expected = by_class(np.sign(PARTIAL), np.sign(PREDICTED))[NUMBERS]
    assert_allclose(by_class(np.sign(PARTIAL), PREDICTED > 0)[NUMBERS], expected)


def test_an_unlabelled_class_and_one_never_predicted():
    y_pred = ["a"] * 50 + ["b"] * 50
    report = by_class(["a"] * 18 + ["c"] * 2 + [None] * 80, y_pred, labels=list("abc")).set_index(
        ["metric", "label"]
    )
    report = report[NUMBERS]
    assert report[["lower", "upper"]].notna().all(axis=None)
    assert np.isnan(report.loc[("precision", "b"), "estimate"])
    assert report.loc[("precision", "b"), ["lower", "upper"]].tolist() == [0, 1]
    assert report.loc[("precision", "c")].tolist() == [0, 0, 1]
    assert report.loc[("recall", "c")].tolist() == report.loc[("f1", "c")].tolist() == [0, 0, 0]
    assert report.loc[("prevalence", "c"), "upper"] > 0.5


def test_a_table_with_classes_on_one_side_only():
    table = pd.DataFrame({"c": [2], "a": [18]}, index=["a"])
    expected = by_class(
        ["a"] * 18 + ["c"] * 2 + [None] * 80, ["a"] * 50 + ["b"] * 50, labels=list("abc")
    )
    pd.testing.assert_frame_equal(audit_table(table, {"a": 50, "b": 50}), expected)
    with pytest.raises(ValueError, match="no label in common"):
        audit_table(table.add_prefix("true "), [50])
    with pytest.raises(ValueError, match="must be square"):
        audit_table([[18, 2]], [50])


def test_a_single_class_and_no_labels():
    assert 0.7 < by_class(["a"] * 20 + [None] * 80, ["a"] * 100)["lower"][0] < 0.9
    assert by_class([None] * 4, list("aabb")).loc[0, ["lower", "upper"]].tolist() == [0, 1]


def test_a_rare_class_may_hide_in_a_large_group():
    table, sizes = np.array([[48, 2], [0, 200]]), np.array([10_000, 5_000_000])
    rare = audit_table(table, sizes).query("metric == 'prevalence'").iloc[0]
    # None of 200 is seen one time in 40 when the large group holds this share of the class.
    hidden = 1 - 0.025 ** (1 / 200)
    assert_allclose(rare["upper"], (0.96 * 10_000 + hidden * 5e6) / sizes.sum(), rtol=0.03)


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        ([1, 0], [1, 0, 1], "one entry per item"),
        (pd.Series([1, 0]), pd.Series([1, 0, 1]), "unclear which"),
        (pd.Series([1, 0], [1, 7]), pd.Series([1, 0, 1]), "item 7"),
        ([1, 0], [1, None], "y_pred is missing for item 1"),
        ([1, 0], [0.9, 0.2], "not scores"),
        ([1, 0], [[0.9, 0.1], [0.2, 0.8]], "one entry per item"),
        ([1, -1], [1, 0], "replace it with None"),
        (["a", "N/A"], ["a", "b"], "replace it with None"),
        (["Cat", "dog"], ["cat", "dog"], "differ only"),
        (["1", "0"], [1, 0], "differ only"),
        (["cat", "dog"], [1, 0], "name them alike"),
        ([None] * 2000, np.arange(2000), "identifiers"),
        ([], [], "empty"),
    ],
)
def test_bad_input_is_named(y_true, y_pred, message):
    with pytest.raises(ValueError, match=message):
        audit_classifier(y_true, y_pred)


def test_declared_labels():
    report = audit_classifier([-1, "A", "a"], ["a", "A", "a"], labels=["a", "A", -1])
    assert report["label"].tolist()[1:4] == ["a", "A", -1]
    with pytest.raises(ValueError, match="'b' is not among labels"):
        audit_classifier(["b"], ["a"], labels=["a"])
