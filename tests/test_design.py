"""Stating the design, and the contracts by which items are read."""

import io
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.stats import hypergeom

from skmhg import (
    Design,
    audit_classifier,
    audit_table,
    audit_thresholds,
    compare_classifiers,
    estimate,
    estimate_mean,
    estimate_sum,
    rank_models,
    sequential_ratio,
    sequential_sum,
)
from skmhg.planning import choose_items

NUMBERS, ENDS = ["estimate", "lower", "upper"], ["lower", "upper"]
RNG = np.random.default_rng(0)
SCORE = RNG.beta(0.15, 0.3, 5000)
PREDICTED, TRUE = pd.Series(1 * (SCORE > 0.5)), pd.Series(RNG.binomial(1, SCORE))
PLAN = choose_items(PREDICTED, SCORE, 300, random_state=0)
CHOSEN = PLAN["wave"].notna()
LABELS = TRUE.where(CHOSEN)
CALLS = {
    "audit": lambda y, **how: audit_classifier(y, PREDICTED, **how),
    "compare": lambda y, **how: compare_classifiers(y, PREDICTED, SCORE > 0.7, **how),
    "thresholds": lambda y, **how: audit_thresholds(y, SCORE, [0.3, 0.6], **how),
    "mean": lambda y, **how: estimate_mean(y, bounds=(0, 1), **how),
    "ranks": lambda y, **how: rank_models(pd.DataFrame({"a": y, "b": 1 - y}), bounds=(0, 1), **how),
}


def accuracy(y_true, y_pred=PREDICTED, **design):
    return audit_classifier(y_true, y_pred, metrics="accuracy", **design)


def through_csv(frame):
    return pd.read_csv(io.StringIO(frame.to_csv(index=False)))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_function_takes_a_design_in_every_form_and_refuses_none(call):
    expected = call(LABELS, strata=PLAN["stratum"])
    for design in (Design(strata=PLAN["stratum"]), PLAN, PLAN[["stratum", "wave"]]):
        assert_frame_equal(call(LABELS, design=design), expected)
    for silent in ({}, {"design": Design()}, {"waves": PLAN["wave"]}, {"population_size": 5000}):
        with pytest.raises(ValueError, match=r"(?s)stratified=False.*stratified=True.*design=plan"):
            call(LABELS, **silent)
    with pytest.raises(TypeError, match="'stratum'"):
        call(LABELS, stratum=PLAN["stratum"])
    with pytest.raises(ValueError, match="already states 'strata'"):
        call(LABELS, design=PLAN, strata=PLAN["stratum"])


def test_the_chosen_rows_alone_give_the_whole_populations_report():
    items = PLAN.assign(predicted=PREDICTED, true=LABELS)
    expected = accuracy(LABELS, design=PLAN)
    assert expected["lower"].item() < (TRUE == PREDICTED).mean() < expected["upper"].item()
    for rows in (items[CHOSEN], items[CHOSEN | (SCORE > 0.9)]):
        sheet = through_csv(rows.sample(frac=1, random_state=0))
        for frame in (sheet, pl.from_pandas(sheet)):
            assert_frame_equal(accuracy(frame["true"], frame["predicted"], design=frame), expected)
    assert_frame_equal(accuracy(LABELS, design=PLAN[CHOSEN]), expected)
    assert_frame_equal(accuracy(TRUE[CHOSEN], PREDICTED[CHOSEN], design=PLAN), expected)


def test_a_plans_items_may_be_a_sample_themselves():
    expected = accuracy(LABELS, strata=PLAN["stratum"], population_size=np.inf)
    assert_frame_equal(accuracy(LABELS, design=PLAN, population_size=np.inf), expected)
    with pytest.raises(ValueError, match="add up to 5,000"):
        accuracy(LABELS, design=PLAN[CHOSEN], population_size=np.inf)


def test_a_blank_in_the_returned_sheet_is_no_census():
    sheet = PLAN.assign(predicted=PREDICTED, true=LABELS)[CHOSEN].reset_index(drop=True)
    full = accuracy(sheet["true"], sheet["predicted"], design=sheet)
    sheet.loc[3, "true"] = np.nan
    with pytest.raises(ValueError, match="sizes of the strata are unknown"):
        accuracy(sheet["true"], sheet["predicted"], strata=sheet["stratum"])
    with pytest.raises(ValueError, match="sizes of the strata are unknown"):
        accuracy(sheet["true"], sheet["predicted"], design=sheet.drop(columns="stratum_size"))
    found = accuracy(sheet["true"], sheet["predicted"], design=sheet)
    assert_allclose(found[NUMBERS], full[NUMBERS], atol=0.015)
    assert np.diff(found[ENDS]) > np.diff(full[ENDS])


def test_a_plan_with_several_waves_holds_over_them_also_as_saved_by_0_2_0():
    plan = choose_items(PREDICTED, SCORE, 200, previous=PLAN, y_true=LABELS, random_state=0)
    labels = TRUE.where(plan["wave"].notna())
    expected = accuracy(labels, strata=plan["stratum"], waves=plan["wave"])
    assert expected["guaranteed"].all()
    for design in (plan, through_csv(plan[["stratum", "wave"]])):
        assert_frame_equal(accuracy(labels, design=design), expected)
    assert not accuracy(LABELS, design=PLAN)["guaranteed"].any()
    for aim in ({"threshold": 0.8}, {"planned_items": 900}, {"waves": 1}):
        assert accuracy(LABELS, design=PLAN, **aim)["guaranteed"].all()


def test_a_threshold_has_a_p_value_that_agrees_with_the_bounds():
    for threshold in (0.7, 0.9):
        options = {
            "threshold": threshold,
            "alternative": "greater",
            "metrics": ["accuracy", "prevalence"],
        }
        report = audit_classifier(LABELS, PREDICTED, design=PLAN, **options)
        assert ((report["p_value"] <= 0.05) == (report["lower"] >= threshold)).all()
        assert (report["p_value"][0] <= 0.05) == (threshold == 0.7)
    with pytest.raises(ValueError, match="waves=1"):
        accuracy(TRUE, threshold=0.8)


def test_a_test_set_with_blanks_is_not_taken_for_the_population():
    y_true = TRUE[:400].where(np.arange(400) % 8 > 0)
    for design in ({}, {"stratified": True}):
        with pytest.raises(ValueError, match=r"drawn"):
            accuracy(y_true, PREDICTED[:400], **design)
    report = accuracy(y_true, PREDICTED[:400], drawn=True)
    right = int((y_true == PREDICTED[:400]).sum())
    worst, best = estimate([right, 400 - right]), estimate([right + 50, 350 - right])
    assert_allclose(report[NUMBERS], [[right / 350, worst["lower"][0], best["upper"][0]]])
    assert report["guaranteed"].all()


def test_skipped_items_keep_the_guarantee_whatever_they_hide():
    # Of 40 items, 22 are right, 6 wrong, and 12 cannot be inspected.
    lower, upper = np.empty((2, 9, 9))
    chance = np.zeros((9, 9))
    for right, skipped in product(range(9), repeat=2):
        if 0 <= (wrong := 8 - right - skipped) <= 6:
            y_true = [1] * right + [0] * wrong + [None] * (32 + skipped)
            design = {"drawn": np.arange(40) < 8, "stratified": False, "confidence_level": 0.8}
            lower[right, skipped], upper[right, skipped] = accuracy(y_true, [1] * 40, **design).loc[
                0, ENDS
            ]
            chance[right, skipped] = hypergeom.pmf(right, 40, 22, 8) * hypergeom.pmf(
                skipped, 18, 12, 8 - right
            )
    for truth in np.arange(22, 35) / 40:
        assert chance[(lower <= truth) & (truth <= upper)].sum() >= 0.8


@pytest.mark.parametrize("waves", [None, 1])
@pytest.mark.parametrize("n_models", [1, 2])
def test_skipped_items_widen_each_metric_to_what_they_could_have_been(n_models, waves):
    rows = np.flatnonzero(CHOSEN)[[0, 5, 9]]
    call = CALLS["audit" if n_models == 1 else "compare"]
    options = {"design": PLAN, "waves": waves, "metrics": ["accuracy", "recall", "specificity"]}
    report = call(LABELS.mask(LABELS.index.isin(rows)), **options)
    filled = []
    for labels in product([0, 1], repeat=3):
        y_true = LABELS.copy()
        y_true[rows] = labels
        filled.append(call(y_true, **options)[ENDS])
    assert_allclose(report["lower"], np.min(filled, axis=0)[:, 0], atol=2e-3)
    assert_allclose(report["upper"], np.max(filled, axis=0)[:, 1], atol=2e-3)


def test_a_table_takes_its_skipped_items_as_a_column():
    table = pd.DataFrame({"a": [40, 2], "b": [3, 30], "lost": [2, 0]}, index=["a", "b"])
    y_true = np.repeat(["a", "b", None, "a", "b"], [40, 3, 2, 2, 30])
    y_pred, sizes = np.repeat(["a", "b"], [45, 32]), {"a": 900, "b": 100}
    expected = audit_classifier(y_true, y_pred, stratum_sizes=sizes, drawn=True)
    assert_frame_equal(audit_table(table, sizes, unknown="lost"), expected)


def test_a_comparison_has_no_estimate_if_most_disagreements_lie_in_strata_without_a_label():
    rng = np.random.default_rng(0)
    true = rng.integers(0, 10, 10_000)
    a, b = (
        np.where(rng.random(10_000) < p, true, rng.integers(0, 10, 10_000)) for p in (0.98, 0.92)
    )
    y_true = np.where(np.arange(10_000) < 400, true, np.nan)
    report = compare_classifiers(y_true, a, b, stratified=True, metrics="accuracy")
    assert report["estimate"].isna().all()
    report = compare_classifiers(y_true, a, b, stratified=False, metrics="accuracy")
    assert (
        report["lower"].item()
        < np.mean(b == true) - np.mean(a == true)
        < report["upper"].item()
        < 0
    )


def test_waves_that_reach_a_full_count_are_no_test_set():
    design = {"stratified": True, "waves": np.arange(5000) % 3}
    with pytest.raises(ValueError, match="population_size=5000"):
        accuracy(TRUE, **design)
    assert_allclose(
        accuracy(TRUE, population_size=5000, **design)[NUMBERS], (TRUE == PREDICTED).mean()
    )


@pytest.mark.parametrize("waves", [5, 0, np.nan, True, "wave"])
def test_only_one_stands_for_a_single_wave(waves):
    with pytest.raises(ValueError, match="Only 1"):
        accuracy(TRUE, waves=waves)


@pytest.mark.parametrize("dtype", [int, str, "category"])
def test_strata_that_are_the_true_classes(dtype):
    kinds = [(1, 1)] * 45 + [(1, 0)] * 5 + [(0, 1)] * 15 + [(0, 0)] * 35
    rows = pd.DataFrame(kinds, columns=["true", "predicted"]).astype(dtype)
    for strata in (rows["true"], "y_true"):
        design = {"strata": strata, "stratum_weights": {1: 0.05, 0: 0.95}}
        report = audit_classifier(
            rows["true"], rows["predicted"], metrics=["recall", "prevalence"], **design
        )
        assert_allclose(
            report.loc[1, ENDS].astype(float), estimate([45, 5]).loc[0, ENDS].astype(float)
        )
        assert_allclose(report.loc[3, NUMBERS].astype(float), 0.05)


def test_a_name_does_not_make_the_strata_the_classes():
    y = pd.Series([0] * 10 + [1] * 10, name="predicted")
    options = {"stratum_sizes": {0: 9000, 1: 100}, "metrics": "precision"}
    assert audit_classifier(list(y), y, strata=y.copy(), **options)["lower"][1] < 0.1
    assert audit_classifier(list(y), y, strata="y_pred", **options)["lower"][1] > 0.7


@pytest.mark.parametrize("mark", ["skip", "TBD", "#N/A", "c"])
def test_a_true_label_must_be_predicted_or_declared(mark):
    y_true, y_pred = ["a", "b", "a", mark, mark], list("ababa")
    with pytest.raises(ValueError, match=f"{mark}.*None.*labels="):
        accuracy(y_true, y_pred)
    assert accuracy(y_true, y_pred, labels=["a", "b", mark])["estimate"].item() == 0.6


@pytest.mark.parametrize("classes", [(0, 1), (False, True)])
def test_zero_and_one_are_always_both_classes(classes):
    report = audit_classifier(classes * 5, classes[:1] * 10, metrics="recall")
    assert list(map(repr, report["label"])) == list(map(repr, classes))


@pytest.mark.parametrize(
    ("found", "options"),
    [
        (["spam"], {}),
        (["ham", "n/a"], {"pos_label": "spam"}),
        (["ham", "spam", "n/a"], {"pos_label": "spam"}),
        (["Spam"], {"pos_label": "spam"}),
        (["Spam", "spam"], {"pos_label": "spam"}),
        ([1, -1, 0], {}),
    ],
)
def test_thresholds_check_the_labels_too(found, options):
    with pytest.raises(ValueError, match="y_true h"):
        audit_thresholds(np.resize(found, 60), SCORE[:60], [0.5], **options)


def test_thresholds_take_a_sample_without_a_positive_item():
    words = audit_thresholds(
        ["ham"] * 60, SCORE[:60], 0.5, pos_label="spam", labels=["ham", "spam"]
    )
    assert_frame_equal(words[NUMBERS], audit_thresholds([0] * 60, SCORE[:60], 0.5)[NUMBERS])


ZONES = ["low"] * 10 + ["high"] * 10
RIGHT = [1] * 15 + [0] * 5


@pytest.mark.parametrize("order", [["low", "high"], ["high", "low"]])
def test_a_list_of_sizes_has_one_order_or_is_refused(order):
    categorical = pd.Categorical(ZONES, order)
    for strata in (categorical, pd.Series(categorical), pl.Series(ZONES, dtype=pl.Enum(order))):
        for sizes in (
            {"high": 900, "low": 100},
            pl.Series(["high"] * 900 + ["low"] * 100).value_counts(),
        ):
            assert (
                accuracy(RIGHT, [1] * 20, strata=strata, stratum_sizes=sizes)["estimate"].item()
                == 0.55
            )
        if order == sorted(order):
            assert (
                accuracy(RIGHT, [1] * 20, strata=strata, stratum_sizes=[900, 100])[
                    "estimate"
                ].item()
                == 0.55
            )
        else:
            with pytest.raises(ValueError, match="order is unclear"):
                accuracy(RIGHT, [1] * 20, strata=strata, stratum_sizes=[900, 100])


def test_unused_categories_change_nothing():
    true, predicted = (np.array(["a", "b"])[each[:300]] for each in (TRUE, PREDICTED))
    wide = [pd.Categorical(each, ["b", "n/a", "a", "z"]) for each in (true, predicted)]
    options = {"metrics": ["f1_macro", "recall"]}
    assert_frame_equal(
        audit_classifier(*wide, **options), audit_classifier(true, predicted, **options)
    )


@pytest.mark.parametrize("kind", [list, tuple])
def test_several_labels_for_an_item_are_refused(kind):
    labels = pd.Series([kind("a"), kind("ab"), kind("b")])
    with pytest.raises(ValueError, match="multi-label"):
        audit_classifier(labels, labels)


@pytest.mark.parametrize(
    ("design", "words"),
    [
        (Design(), "a test set"),
        (Design(stratified=False, population_size=900), "at random, from 900 items"),
        (Design(stratified=True, waves=1), "within the predicted classes, in waves"),
        (Design(clusters=[1, 2], n_clusters=757), "clusters drawn at random, out of 757"),
    ],
)
def test_a_design_says_how_in_words(design, words):
    assert words in repr(design)


def test_simultaneous_rows_share_the_level():
    joint = audit_classifier(TRUE, PREDICTED, simultaneous=True)
    assert_frame_equal(joint, audit_classifier(TRUE, PREDICTED, confidence_level=1 - 0.05 / 9))


ROUND = [{"a": 80, "b": 120}]


@pytest.mark.parametrize(
    "call",
    [
        lambda t: accuracy(TRUE, waves=1, threshold=100 * t),
        lambda t: estimate_mean(TRUE > 0, waves=1, threshold=100 * t),
        lambda t: sequential_sum(ROUND, "a", threshold=100 * t),
        lambda t: sequential_sum(ROUND, "a", population_size=900, threshold=t + 450 * (t < 0.1)),
        lambda t: sequential_ratio(ROUND, "a", ["a", "b"], threshold=100 * t),
    ],
)
def test_a_threshold_in_another_unit_is_refused(call):
    with pytest.raises(ValueError, match="State it in that unit"):
        call(0.5)
    assert "p_value" in call(0.005)


def test_a_wave_that_is_not_inspected_yet_is_named():
    plan = choose_items(PREDICTED, SCORE, 200, previous=PLAN, random_state=0)
    with pytest.raises(ValueError, match="None of the 200 items"):
        accuracy(LABELS, design=plan)


def test_a_blank_line_in_a_sheet_needs_no_slice():
    sheet = PLAN.assign(true=LABELS, side=PREDICTED)[CHOSEN].reset_index(drop=True)
    expected, found = (
        estimate_mean(rows["true"], bounds=(0, 1), by=rows["side"], design=rows)
        for rows in (sheet, sheet.reindex(range(301)))
    )
    assert_frame_equal(found, expected)


def test_a_total_of_small_weights_is_not_rounded_and_probabilities_are_refused():
    found, weight = np.arange(300) < 200, np.full(300, 0.01)
    with pytest.raises(ValueError, match="not that probability"):
        estimate_mean(found, sample_weight=weight, total=True)
    weight[-1] = 1
    report = estimate_mean(found, sample_weight=weight, total=True)
    assert 0 < report["lower"].item() % 1 < 1


@pytest.mark.parametrize("design", [{"population_size": 1000}, {"sample_weight": [10] * 100}])
def test_a_slices_blanks_count_in_its_own_total(design):
    options = {"by": ["a"] * 50 + ["b"] * 50, "drawn": True, "total": True, **design}
    assert_allclose(estimate_mean([True] * 60 + [None] * 40, **options)["estimate"], 500)
    assert_allclose(estimate_mean([True] * 50 + [None] * 50, **options)["estimate"], [500, np.nan])
    gap = estimate_mean([True] * 60 + [None] * 40, reference="a", **options)
    assert gap["lower"].item() < -400 < gap["estimate"].item() == pytest.approx(0, abs=1e-6)


def test_a_blank_counts_at_its_own_size():
    book = np.geomspace(10, 10_000, 100)
    found = np.where(book < 12, np.nan, 0.9 * book)
    report = estimate_mean(
        found, bounds=(0, book), sample_weight=1e5 / book, drawn=True, total=True
    )
    assert report["estimate"].item() == pytest.approx(0.9 * 100 * 1e5)


@pytest.mark.parametrize("total", [False, True])
def test_weights_that_are_mostly_in_blank_strata_give_no_estimate(total):
    design = {"strata": [0] * 50 + [1] * 50, "sample_weight": [10] * 50 + [100] * 50, "drawn": True}
    report = estimate_mean([5.0] * 50 + [None] * 50, bounds=(4, 6), total=total, **design)
    assert report["estimate"].isna().all()
    assert report["lower"].item() > 3 * (5500 if total else 1)


def test_a_stated_size_shows_that_clusters_were_inspected_in_part():
    found, tile = np.random.default_rng(1).random(300) < 0.3, np.arange(300) // 10
    report = estimate_mean(found, clusters=tile, n_clusters=31, population_size=15_500)
    unlimited = estimate_mean(found, clusters=tile)
    assert_allclose(report[[*NUMBERS, "std_error"]], unlimited[[*NUMBERS, "std_error"]], rtol=0.02)


def test_regions_that_are_merely_numbered_are_refused():
    rows = pd.DataFrame({"cell[all|a]": [4, 2], "cell[all|b]": [1, 3]}, pd.Index([1, 0], name="id"))
    with pytest.raises(ValueError, match="set_index"):
        estimate_sum(rows, "a", population_size=50, per=pd.Series(["north", "south"]))


def test_a_blank_among_booleans_is_missing():
    expected = estimate_mean([True, False, None] * 9, drawn=True)
    assert_frame_equal(estimate_mean([True, False, ""] * 9, drawn=True), expected)


def test_the_tables_total_size_is_not_taken_for_each_ones():
    rows = pd.DataFrame({"cell[all|a]": [40, 20], "cell[all|b]": [10, 30], "cast": [200, 3000]})
    with pytest.raises(ValueError, match="population_size='cast'"):
        estimate_sum(rows, "a", population_size=3200)
