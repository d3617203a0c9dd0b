import io
from collections import Counter
from math import comb

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, logit, softmax
from scipy.stats import chisquare
from sklearn import metrics as sk
from statsmodels.stats.proportion import proportion_confint

from skmhg import audit_classifier, audit_table, compare_classifiers
from skmhg._data.claim import Claim
from skmhg._data.class_metrics import METRICS
from skmhg._reading.scores import read_scored_items
from skmhg.planning import allocate, choose_items, expected_width, labels_for_width
from skmhg.planning.aims import error_effects, expected_confusion
from skmhg.planning.calibration import recalibrate
from skmhg.planning.neyman import best_shares
from skmhg.plot import BudgetDisplay

RNG = np.random.default_rng(0)
# A calibrated model, with about 6% errors and 17% positives.
SCORE = expit(RNG.normal(-3.5, 3.3, 4000))
PREDICTED, TRUE = (SCORE > 0.5).astype(int), RNG.binomial(1, SCORE)
RIVAL = (logit(SCORE) + RNG.normal(0, 1, 4000) > 0).astype(int)
MATRIX = softmax(RNG.normal(0, 3, (2000, 5)), axis=1)
PLAN = choose_items(PREDICTED, SCORE, 200, random_state=0)


def quotas(plan, wave=1):
    return (plan["wave"] == wave).groupby(plan["stratum"], observed=True).sum()


def redrawn(strata, sizes, n_draws, true=TRUE):
    """Yield the labels of fresh draws within the strata."""
    rng = np.random.default_rng(1)
    members = {name: np.flatnonzero(strata == name) for name in sizes.index}
    for _ in range(n_draws):
        drawn = np.hstack([rng.choice(members[name], n, False) for name, n in sizes.items()])
        labels = np.full(len(true), np.nan)
        labels[drawn] = true[drawn]
        yield labels


def bounds(strata, sizes, metrics, n_draws, true=TRUE):
    reports = (
        audit_classifier(labels, PREDICTED, strata=strata, metrics=metrics)
        for labels in redrawn(strata, sizes, n_draws, true)
    )
    return np.array([np.transpose([each["lower"], each["upper"]]) for each in reports])


def mean_width(plan, metric="accuracy", true=TRUE):
    return np.diff(bounds(plan["stratum"], quotas(plan), metric, 40, true)[:, -1]).mean()


@pytest.mark.parametrize("seed", range(40))
def test_any_budget_is_spent_exactly_with_two_labels_a_stratum(seed):
    rng = np.random.default_rng(seed)
    size, n_classes = rng.choice([12, 60, 900]), rng.choice([1, 2, 2, 3, 6])
    predicted = np.append(np.arange(n_classes), rng.geometric(0.6, size) % n_classes)
    shape = len(predicted)
    scores = [
        rng.random(shape),
        rng.integers(2, size=shape),
        np.ones(shape),
        None,
        rng.normal(size=shape),
    ]
    options = {"metric": list(METRICS)[seed % len(METRICS)], "random_state": seed}
    if rng.random() < 0.3:
        options["y_pred_b"] = rng.permutation(predicted)
    score, budget = scores[rng.integers(5)], rng.choice([24, 50, 2000])
    plan = choose_items(predicted, score, budget, **options)
    assert plan["wave"].count() == min(budget, shape)
    assert (quotas(plan) >= np.minimum(plan["stratum"].value_counts(sort=False), 2)).all()
    if budget < shape:
        later = choose_items(predicted, score, 40, previous=plan, y_true=predicted[::-1], **options)
        assert later["stratum"].equals(plan["stratum"])
        assert (later["wave"] == 1).equals(plan["wave"] == 1)
        assert quotas(later, 2).sum() == min(40, shape - budget)
        has_items_left = plan["wave"].isna().groupby(plan["stratum"], observed=True).any()
        assert (quotas(later, 2) > 0).equals(has_items_left)


def test_equal_scores_share_a_stratum():
    deciles = np.ceil(10 * SCORE) / 10
    plan = choose_items(PREDICTED, deciles, 500)
    assert (plan.groupby(deciles)["stratum"].nunique() == 1).all()


@pytest.mark.parametrize("wave", [1, 2, 3])
def test_each_wave_is_uniform_over_the_items_left(wave):
    items, plan = (np.zeros(12, int), np.repeat([0.01, 0.3], 6)), None
    for _ in range(wave - 1):
        plan = choose_items(*items, 4, previous=plan, random_state=0)
    plans = [choose_items(*items, 4, previous=plan, random_state=seed) for seed in range(200)]
    strata = plans[0][~(plans[0]["wave"] < wave)].groupby("stratum", observed=True)
    assert strata.ngroups == 2
    for _, left in strata:
        # Every set of that many items is equally likely, and not merely every item.
        sets = Counter(tuple(each["wave"][left.index] == wave) for each in plans)
        assert len(sets) == comb(len(left), (left["wave"] == wave).sum())
        assert len(sets) == 1 or chisquare(list(sets.values())).pvalue > 1e-3


def test_every_row_states_the_size_of_its_stratum():
    sizes = PLAN.groupby("stratum", observed=True)["wave"].transform("size")
    assert PLAN["stratum_size"].tolist() == sizes.tolist()


def test_a_plan_without_sizes_is_continued():
    saved = pd.read_csv(io.StringIO(PLAN[["stratum", "wave"]].to_csv(index=False)))
    plans = [choose_items(PREDICTED, SCORE, 50, previous=p, random_state=0) for p in (saved, PLAN)]
    pd.testing.assert_frame_equal(*plans)


def test_an_item_without_a_label_is_neither_an_error_nor_drawn_again():
    blank = (PLAN["wave"] == 1) & (PLAN.index % 4 == 0)
    options = {"y_true": np.where(blank, np.nan, TRUE), "previous": PLAN, "random_state": 0}
    later = choose_items(PREDICTED, SCORE, 200, **options)
    assert (later["wave"][blank] == 1).all()
    complete = choose_items(PREDICTED, SCORE, 200, **options | {"y_true": TRUE})
    assert abs(quotas(later, 2) - quotas(complete, 2)).sum() < 20


def test_one_seed_for_all_waves_draws_no_neighbours():
    items, plan = (np.zeros(20_000, int), np.full(20_000, 0.1)), None
    for _ in range(2):
        plan = choose_items(*items, 50, previous=plan, random_state=0)
    first, second = (np.flatnonzero(plan["wave"] == wave) for wave in (1, 2))
    # Independent draws lie about 140 rows from the nearest earlier one.
    assert np.median(abs(first[:, None] - second).min(axis=0)) > 50


def test_a_plan_survives_a_csv_file():
    items = PLAN.assign(predicted=PREDICTED, score=SCORE)
    items["true"] = pd.Series(TRUE).where(PLAN["wave"].notna())
    loaded = pd.read_csv(io.StringIO(items.to_csv(index=False)))
    reports, plans = [], []
    for each in (items, loaded):
        reports.append(audit_classifier(each["true"], each["predicted"], strata=each["stratum"]))
        options = {"previous": each, "y_true": each["true"], "random_state": 1}
        plans.append(choose_items(each["predicted"], each["score"], 50, **options))
    pd.testing.assert_frame_equal(*reports)
    pd.testing.assert_frame_equal(*plans)


def test_pandas_input_is_matched_by_its_index_and_keeps_it():
    index = pd.Index([f"id{i}" for i in range(len(SCORE))])
    predicted, score = pd.Series(PREDICTED, index), pd.Series(SCORE, index)
    for arguments in ((predicted, SCORE), (PREDICTED, score), (predicted, score.sort_values())):
        assert choose_items(*arguments, 200, random_state=0).equals(PLAN.set_axis(index))
    plan, true = PLAN.set_axis(index), pd.Series(TRUE, index)[PLAN["wave"].notna().to_numpy()]
    later = choose_items(predicted, score, 50, previous=plan[::-1], y_true=true, random_state=0)
    plain = choose_items(PREDICTED, SCORE, 50, previous=PLAN, y_true=TRUE, random_state=0)
    assert later.equals(plain.set_axis(index))


BOTH = np.column_stack([1 - SCORE, SCORE])


@pytest.mark.parametrize(
    ("predicted", "score", "options"),
    [
        (PREDICTED == 1, SCORE.tolist(), {}),
        (PREDICTED, BOTH, {}),
        (PREDICTED, pd.DataFrame({1: SCORE, 0: 1 - SCORE}), {}),
        (PREDICTED, 1 - SCORE, {"pos_label": 0}),
        (np.array(["ham", "spam"])[PREDICTED], SCORE, {}),
        (pd.Categorical(PREDICTED, [1, 7, 0]), BOTH, {}),
        (pl.Series(PREDICTED), pl.DataFrame(BOTH), {}),
        (pa.array(PREDICTED), pa.chunked_array([SCORE]), {}),
    ],
)
def test_every_form_of_the_same_scores_gives_the_same_design(predicted, score, options):
    plan = choose_items(predicted, score, 200, random_state=0, **options)
    assert plan["wave"].equals(PLAN["wave"])
    width = expected_width(predicted, score, 200, n_draws=3, **options)
    assert width == pytest.approx(expected_width(PREDICTED, SCORE, 200, n_draws=3))


@pytest.mark.parametrize("seed", range(30))
def test_scores_are_read_alike_whatever_their_values(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([3, 8, 40, 500])
    score = rng.beta(*rng.choice([0.3, 1, 5], 2), size)
    # The predictions come from any threshold, or have nothing to do with the scores.
    basis = score if seed % 2 else rng.random(size)
    predicted = basis > np.quantile(basis, rng.choice([0.05, 0.5, 0.95]))
    for form in (score, np.column_stack([1 - score, score])):
        risk = read_scored_items(predicted, form, None, 1, False).risk
        assert risk == pytest.approx(abs(predicted - score))
    matrix, predicted = rng.dirichlet(np.ones(3), size), rng.permutation(size) % 3
    risk = read_scored_items(predicted, matrix, None, 1, False).risk
    assert risk == pytest.approx(1 - matrix[np.arange(size), predicted])


def test_a_matrix_may_have_classes_that_are_never_predicted():
    kept = MATRIX[MATRIX.argmax(axis=1) != 1]
    plans = [choose_items(kept.argmax(axis=1), s, 90, random_state=0) for s in (kept, kept.max(1))]
    assert plans[0].equals(plans[1])


def test_one_class_of_many_is_sought_by_its_own_column():
    predicted = MATRIX.argmax(axis=1)
    plan = choose_items(predicted, MATRIX, 200, metric="recall", pos_label=3, random_state=0)
    binary = choose_items(predicted == 3, MATRIX[:, 3], 200, metric="recall", random_state=0)
    assert plan["wave"].equals(binary["wave"])


def test_without_its_column_a_class_is_sought_by_its_share_of_the_errors():
    predicted, confidence = np.repeat([0, 1, 2], [600, 300, 100]), np.full(1000, 0.8)
    # Class 2 holds a quarter of the items outside class 0, and a seventh of those outside class 1.
    score = np.repeat([0.2 / 4, 0.2 / 7, 0.8], [600, 300, 100])
    many = expected_width(predicted, confidence, 100, metric="recall", pos_label=2)
    assert many == pytest.approx(expected_width(predicted == 2, score, 100, metric="recall"))


@pytest.mark.parametrize(
    ("metric", "score"),
    [("precision", sk.precision_score), ("recall", sk.recall_score), ("f1", sk.f1_score)],
)
def test_an_errors_weight_is_its_effect_on_scikit_learns_metric(metric, score):
    confusion = expected_confusion(np.array([20_000.0, 80_000]), np.array([5000.0, 2000]))

    def value(change):
        return score([1, 0, 1, 0], [1, 1, 0, 0], sample_weight=confusion[:, 0] + change)

    effects = [value(0) - value(change) for change in ([-1, 1, 0, 0], [0, 0, 1, -1])]
    assert np.array(error_effects(METRICS[metric], confusion))[:, 0] == pytest.approx(effects, 1e-3)


def test_chosen_labels_beat_one_and_a_half_times_as_many_random_ones():
    errors = np.random.default_rng(0).binomial(300, (TRUE != PREDICTED).mean(), 1000)
    inflation = 3999 / 3700
    lower, upper = proportion_confint(errors * inflation, 300 * inflation, method="wilson")
    assert mean_width(PLAN) < (upper - lower).mean()


def test_the_floor_narrows_neymans_interval():
    sizes, rates = np.array([90_000, 9000, 1000]), np.array([1e-4, 0.03, 0.3])
    shares = best_shares(
        300, sizes, np.full(3, 2), np.ones((1, 3)), rates[None], Claim(0.05, False)
    )

    def width(quotas):
        errors = np.random.default_rng(0).binomial(quotas, rates, (30, 3))
        tables = (np.diag(quotas - each) + np.roll(np.diag(each), 1, axis=1) for each in errors)
        reports = pd.concat(audit_table(table, sizes, metrics="accuracy") for table in tables)
        return (reports["upper"] - reports["lower"]).mean()

    neyman = allocate(300, sizes, rule="neyman", expected=rates).to_numpy()
    assert width(np.rint(300 * shares / shares.sum()).astype(int)) < 0.6 * width(neyman)


def test_absurdly_sure_scores_are_tempered():
    log_odds = np.random.default_rng(0).normal(-7, 4, 20_000)

    def variance(factor):
        plan = choose_items(log_odds > 0, expit(factor * log_odds), 500)
        risk = pd.Series(expit(-abs(log_odds))).groupby(plan["stratum"], observed=True)
        return (risk.size() ** 2 * risk.mean() * (1 - risk.mean()) / quotas(plan)).sum()

    # Without tempering the variance is 1.6 times as large.
    assert variance(5) < 1.1 * variance(1)


@pytest.mark.parametrize("metric", ["precision", "specificity", "f1"])
def test_aiming_at_a_metric_narrows_it(metric):
    predicted, options = SCORE > 0.9, {"n_draws": 50, "metric": metric}
    aimed = expected_width(predicted, SCORE, 200, **options)
    assert aimed < 0.7 * expected_width(predicted, SCORE, 200, stratified=False, **options)


def test_a_macro_average_favours_the_small_classes():
    predicted = np.repeat([0, 1, 2], [5000, 500, 100])
    plan = choose_items(predicted, np.full(5600, 0.9), 200, metric="precision_macro")
    assert np.ptp(plan.groupby(predicted)["wave"].count()) <= 12


@pytest.mark.parametrize(
    "score", [logit(SCORE), SCORE.argsort().argsort(), expit(4 * logit(SCORE))]
)
def test_margins_ranks_and_overconfident_scores_keep_most_of_the_gain(score):
    assert mean_width(choose_items(PREDICTED, score, 200)) < 1.15 * mean_width(PLAN)


@pytest.mark.parametrize("score", [RNG.permutation(SCORE), np.round(SCORE)])
def test_bad_scores_do_not_cost_coverage(score):
    plan = choose_items(PREDICTED, score, 200, metric="f1")
    found = bounds(plan["stratum"], quotas(plan), ["accuracy", "f1"], 120)
    truth = [sk.accuracy_score(TRUE, PREDICTED), *sk.f1_score(TRUE, PREDICTED, average=None)]
    assert ((found[..., 0] <= truth) & (truth <= found[..., 1])).mean(axis=0).min() > 0.9


def test_a_comparison_is_labelled_where_the_models_disagree():
    plan = choose_items(PREDICTED, SCORE, 150, y_pred_b=RIVAL, random_state=0)
    assert plan["wave"][PREDICTED != RIVAL].count() == 146
    labels = np.where(plan["wave"].notna(), TRUE, np.nan)
    report = compare_classifiers(labels, PREDICTED, RIVAL, strata=plan["stratum"]).iloc[0]
    difference = (RIVAL == TRUE).mean() - (PREDICTED == TRUE).mean()
    assert difference - 0.02 < report["lower"] < difference < report["upper"] < difference + 0.02


def test_a_true_class_that_is_never_predicted_must_be_declared():
    options = {"previous": PLAN, "y_true": np.where(TRUE == PREDICTED, TRUE, 2), "random_state": 0}
    with pytest.raises(ValueError, match=r"y_true holds 2.*labels="):
        choose_items(PREDICTED, SCORE, 50, **options)
    later = choose_items(PREDICTED, SCORE, 50, labels=[0, 1, 2], **options)
    assert later.equals(choose_items(PREDICTED, SCORE, 50, **options | {"y_true": TRUE}))


def test_recalibration_finds_the_true_curve():
    claimed = np.geomspace(1e-5, 0.4, 10)
    true = expit(0.3 * logit(claimed) - 0.5)
    assert recalibrate(claimed, 0.7, np.full(10, 500), 500 * true) == pytest.approx(true, rel=0.1)


def test_later_waves_follow_the_labels():
    def confident_share(true):
        later = choose_items(PREDICTED, SCORE, 200, previous=PLAN, y_true=true, random_state=0)
        return (abs(PREDICTED - SCORE)[later["wave"] == 2] < 0.02).mean()

    noisy = np.where(np.random.default_rng(0).random(4000) < 0.2, 1 - TRUE, TRUE)
    assert confident_share(noisy) > confident_share(TRUE) + 0.1


def test_reallocation_hardly_biases_the_ordinary_estimate():
    # Given the first wave, the second is unbiased, so the bias is the covariance of each stratum's
    # first errors with the weight that they keep.
    plan = choose_items(PREDICTED, SCORE, 100)
    wrong = pd.Series(TRUE != PREDICTED).groupby(plan["stratum"], observed=True)
    first, kept, rates = quotas(plan), [], []
    for labels in redrawn(plan["stratum"], first, 150):
        previous = plan.assign(wave=np.where(np.isnan(labels), np.nan, 1))
        later = choose_items(PREDICTED, SCORE, 200, previous=previous, y_true=labels)
        errors = pd.Series(abs(labels - PREDICTED)).groupby(plan["stratum"], observed=True)
        kept.append(first / (first + quotas(later, 2)))
        rates.append(errors.mean())
    covariance = ((kept - np.mean(kept, axis=0)) * np.array(rates)).mean(axis=0)
    shares = wrong.size() / 4000
    std_error = np.sqrt((shares**2 * wrong.var() / (3 * first)).sum())
    assert abs(covariance @ shares) < 0.1 * std_error


def test_a_wave_smaller_than_the_strata_and_a_census():
    small = choose_items(PREDICTED, SCORE, 3, previous=PLAN)
    assert sorted(quotas(small, 2))[-4:] == [0, 1, 1, 1]
    census = choose_items(PREDICTED, SCORE, 10**6, previous=small)
    assert census["wave"].value_counts().to_dict() == {1: 200, 2: 3, 3: 3797}
    with pytest.raises(ValueError, match="Every item has been chosen"):
        choose_items(PREDICTED, SCORE, 1, previous=census)


@pytest.mark.parametrize(("metric", "overconfidence"), [("accuracy", 1), ("f1", 1), ("recall", 2)])
def test_the_promised_width_is_obtained(metric, overconfidence):
    true = np.random.default_rng(2).binomial(1, expit(logit(SCORE) / overconfidence))
    promised = expected_width(PREDICTED, SCORE, 300, metric=metric, overconfidence=overconfidence)
    obtained = mean_width(choose_items(PREDICTED, SCORE, 300, metric=metric), metric, true)
    assert promised == pytest.approx(obtained, rel=0.1)


@pytest.mark.parametrize("metric", ["accuracy", "recall", "f1"])
def test_a_forecast_for_a_difference_is_obtained(metric):
    aim, widths = {"metric": metric, "y_pred_b": RIVAL}, []
    for seed in range(12):
        plan = choose_items(PREDICTED, SCORE, 120, random_state=seed, **aim)
        labels = np.where(plan["wave"].notna(), TRUE, np.nan)
        report = compare_classifiers(labels, PREDICTED, RIVAL, design=plan, metrics=metric)
        widths.append(report["upper"].iloc[-1] - report["lower"].iloc[-1])
    promised = expected_width(PREDICTED, SCORE, 120, n_draws=20, **aim)
    assert promised == pytest.approx(np.mean(widths), rel=0.1)


@pytest.mark.parametrize("metric", ["f1_macro", "f1_weighted", "kappa", "mcc"])
def test_a_forecast_over_all_classes_is_obtained(metric):
    predicted, rng = MATRIX.argmax(axis=1), np.random.default_rng(0)
    true = (MATRIX.cumsum(axis=1) < rng.random((2000, 1))).sum(axis=1)
    plan = choose_items(predicted, MATRIX, 400, metric=metric, random_state=0)
    labels = np.where(plan["wave"].notna(), true, np.nan)
    report = audit_classifier(labels, predicted, design=plan, metrics=metric)
    promised = expected_width(predicted, MATRIX, 400, metric=metric, n_draws=10)
    assert promised == pytest.approx((report["upper"] - report["lower"]).item(), rel=0.15)


@pytest.mark.parametrize("width", [0.1, 0.01])
def test_the_budget_for_a_width_buys_that_width(width):
    n_labels = labels_for_width(PREDICTED, SCORE, width)
    widths = expected_width(PREDICTED, SCORE, [n_labels, int(0.85 * n_labels), 10**6])
    assert 0 == widths.iloc[2] < widths.iloc[0] <= width < widths.iloc[1]


def test_the_budget_display_draws_the_forecasts():
    display = BudgetDisplay.from_scores(PREDICTED[:250], SCORE[:250], metric="f1", n_draws=5)
    chosen, random = (line.get_xydata() for line in display.lines_)
    widths = expected_width(PREDICTED[:250], SCORE[:250], [100, 200, 250], metric="f1", n_draws=5)
    assert chosen.tolist() == widths.reset_index().to_numpy().tolist()
    assert (chosen[:2, 1] < random[:2, 1]).all()


WORDS = np.array(["ham", "spam"])[PREDICTED]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y_pred": SCORE, "y_score": PREDICTED}, "identifiers or scores"),
        ({"y_pred": SCORE.round(1)}, "takes predicted classes"),
        ({"y_score": SCORE[1:]}, "3,999 items"),
        ({"y_score": np.append(SCORE[1:], np.nan)}, "missing for item 3999"),
        ({"y_score": WORDS}, "must hold numbers"),
        ({"y_score": logit(BOTH)}, "softmax"),
        ({"y_score": 1 - SCORE}, "lowest where that class is predicted.*pos_label=0"),
        ({"y_score": (1 - SCORE).round(1)}, "1 - y_score"),
        ({"y_score": -logit(SCORE)}, "round: -y_score"),
        ({"y_score": BOTH.max(axis=1)}, "probability of the predicted class"),
        ({"y_pred": SCORE > 0.9, "y_score": BOTH[:, ::-1]}, "contradict"),
        ({"y_pred": MATRIX.argmax(1), "y_score": MATRIX[:, [0, 1, 2, 4, 3]]}, "contradict"),
        ({"y_pred": np.arange(4000) % 3, "y_score": BOTH}, "2 columns for the 3 classes"),
        ({"y_pred": WORDS, "metric": "f1"}, "pos_label is 1, but .* 'ham', 'spam'"),
        ({"y_pred": WORDS, "pos_label": "Spam"}, "pos_label is 'Spam'"),
        ({"n_labels": 0.1}, "whole number"),
        ({"n_labels": 3, "metric": "f1"}, "at least 4"),
        ({"metric": "roc_auc"}, "cannot be planned for"),
        ({"metric": "auc"}, "metric must be one of"),
        ({"y_true": TRUE}, "previous="),
        ({"y_pred_b": [None, *RIVAL[1:]]}, "y_pred_b is missing for item 0"),
        ({"y_pred_b": WORDS}, "no label in common"),
        ({"previous": PLAN.dropna()}, "whole frame"),
        ({"previous": PLAN[["wave"]]}, "no column 'stratum'"),
        ({"previous": PLAN.fillna({"wave": 0})}, "numbered 1, 2"),
        ({"previous": PLAN, "y_true": np.full(4000, np.nan)}, "no label for any chosen item"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        choose_items(**{"y_pred": PREDICTED, "y_score": SCORE, "n_labels": 100} | changes)


def test_a_forecast_refuses_what_it_cannot_know():
    with pytest.raises(ValueError, match="needs y_score to hold probabilities"):
        expected_width(PREDICTED, logit(SCORE), 100)
    with pytest.raises(ValueError, match="overconfidence"):
        labels_for_width(PREDICTED, SCORE, 0.1, overconfidence=0)


def test_scores_and_labels_that_cannot_be_meant_are_refused():
    scores = np.random.default_rng(0).beta(0.1, 0.4, 2000)
    predicted = np.where(scores > 0.5, "fraud", "ok")
    swapped = np.column_stack([1 - scores, scores])
    with pytest.raises(ValueError, match="contradict the predictions"):
        choose_items(predicted, swapped, 100)
    plan = choose_items(predicted, pd.DataFrame(swapped, columns=["ok", "fraud"]), 100)
    with pytest.raises(ValueError, match="but the predicted classes are"):
        choose_items(predicted, swapped[:, ::-1], 100, previous=plan, y_true=1 * (scores > 0.5))
    with pytest.raises(ValueError, match="only 0 and 1"):
        labels_for_width(scores > 0.5, 1 * (scores > 0.5), 0.02)
