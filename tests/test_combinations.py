"""What must hold of every report on items, whatever its design, question and options."""

import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from combinations import draw_case, truths

import skmhg
from skmhg import audit_classifier, estimate_mean, rank_models
from skmhg._inference.sequential.capital import _over_entries

SEEDS = 55
ENDS = ["estimate", "lower", "upper"]


def slack(report, share=1e-9):
    numbers = abs(report[ENDS].to_numpy(float))
    return share * (numbers[np.isfinite(numbers)].max(initial=0) or 1)


def assert_same(report, other, share=1e-6):
    assert len(report) == len(other)
    other = other.reindex(report.index)
    np.testing.assert_allclose(other[ENDS], report[ENDS], rtol=0, atol=slack(report, share))


def assert_within(inner, outer, ends=("lower", "upper"), share=1e-6):
    outer, room = outer.reindex(inner.index), slack(inner, share)
    assert "lower" not in ends or (outer.lower <= inner.lower + room).all()
    assert "upper" not in ends or (outer.upper >= inner.upper - room).all()


def is_possible(case, report):
    assert (report.lower <= report.upper).all()
    if "waves" not in case.columns:
        assert not ((report.estimate < report.lower) | (report.estimate > report.upper)).any()
    if case.options.get("total") or "denominator" in case.columns:
        return
    least, most = case.options.get("bounds", (0, 1))
    if "low" in case.columns:
        least, most = case.columns["low"].min(), case.columns["high"].max()
    if {"kappa", "mcc"} & set(case.options.get("metrics", ())):
        least = -1
    for _ in range((case.function == "compare_classifiers") + ("reference" in case.options)):
        least, most = least - most, most - least
    assert not (report[ENDS] < least - slack(report)).any(axis=None)
    assert not (report[ENDS] > most + slack(report)).any(axis=None)


def certainty_is_right(case, report):
    if case.design in ("two phases", "areas") and case.options.get("total"):
        return
    sure = case.but(confidence_level=1 - 1e-7).run()
    truth, room = truths(case, sure), slack(sure)
    missed = (truth < sure.lower - room) | (truth > sure.upper + room)
    # Bounds by item, and denominators, are taken to lie within those of the rows.
    if len(case.population) == case.n_rows or not {"low", "denominator"} & set(case.columns):
        assert not (missed & (sure.guaranteed | (sure.upper - sure.lower <= room))).any()
    if (
        case.design == "census"
        and pd.notna(case.columns.get("y", case.columns.get("y_true"))).all()
    ):
        defined = ~np.isnan(truth)
        for end in ENDS:
            np.testing.assert_allclose(sure[end][defined], truth[defined], atol=room + 1e-15)


def order_is_nothing(case, report):
    order = np.random.default_rng(0).permutation(case.n_rows)
    assert_same(report, case.but({k: v[order] for k, v in case.columns.items()}).run())


def names_are_nothing(case, report):
    renamed = {k: 50 - case.columns[k] for k in ("strata", "clusters", "by") if k in case.columns}
    options = {
        name: {50 - k: v for k, v in case.options[name].items()}
        for name in ("stratum_sizes", "stratum_weights")
        if name in case.options
    }
    if "reference" in case.options:
        options["reference"] = 50 - case.options["reference"]
    other = case.but(renamed, **options).run()
    assert_same(report, other.rename(lambda s: 50 - s, level="slice") if "by" in renamed else other)


def classes_may_be_text(case, report):
    if case.function in ("audit_classifier", "compare_classifiers") and case.design != "plan":
        names = {0: "z", 1: "y", 2: "x"}
        columns = {
            name: np.array([names.get(each) for each in column], object)
            for name, column in case.columns.items()
            if name.startswith(("y_true", "y_pred"))
        }
        other = case.but(columns, labels=[names[each] for each in case.options["labels"]]).run()
        assert_same(report, other.rename({v: k for k, v in names.items()}, level="label"))


def moved(case, scale, shift):
    columns = {
        k: case.columns[k].astype(float) * scale + shift
        for k in ("y", "other", "low", "high")
        if k in case.columns
    }
    options = {
        k: np.multiply(case.options[k], scale) + shift
        for k in ("bounds", "threshold")
        if k in case.options
    }
    if scale < 0 and "low" in columns:
        columns["low"], columns["high"] = columns["high"], columns["low"]
    elif scale < 0:
        options["bounds"] = options["bounds"][::-1]
    return case.but(columns, **options).run()


def units_are_nothing(case, report):
    if not case.has_floats:
        return
    assert_same(report, moved(case, 1000, 0)[ENDS] / 1000, 1e-4)


def signs_are_nothing(case, report):
    if not case.has_floats:
        return
    mirrored = -moved(case, -1, 0)[ENDS].rename(columns={"lower": "upper", "upper": "lower"})
    assert_same(report, mirrored, 1e-4)


def origins_are_nothing(case, report):
    if not case.has_floats:
        return
    if not case.options.get("total") and "denominator" not in case.columns:
        shift = 3 * np.nanmax(abs(case.columns["y"]), initial=0)
        other = moved(case, 1, shift)[ENDS] - shift * ("reference" not in case.options)
        assert_same(report, other, 1e-4)


def one_side_is_no_looser(case, report):
    if case.function != "rank_models":
        for alternative, end in (("less", "upper"), ("greater", "lower")):
            one_sided = case.but(alternative=alternative).run()
            is_possible(case, one_sided)
            assert_within(one_sided, report, [end], 5e-3)


def surer_is_no_narrower(case, report):
    assert_within(report, case.but(confidence_level=0.99).run(), share=5e-3)


def a_blank_is_no_narrower(case, report):
    names = [name for name in ("y", "other", "y_true") if name in case.columns]
    labelled = np.flatnonzero(pd.notna(case.columns[names[0]]))
    if len(labelled) > 1:
        columns = {name: case.columns[name].copy() for name in names}
        for column in columns.values():
            column[labelled[0]] = None
        other = case.but(columns).run()
        # An approximate bound moves with its estimate. A label that vanishes frees its level.
        if len(other) == len(report):
            assert_within(report[report.guaranteed & other.guaranteed.reindex(report.index)], other)


def frames_are_alike(case, report):
    if case.function != "rank_models" and report.n_labelled.any():
        assert_same(report, case.run(lambda column: pl.Series(column.tolist())))
        assert_same(report, case.run(lambda column: pd.Series(pd.array(column.tolist()))))


CHECKS = [
    is_possible,
    certainty_is_right,
    order_is_nothing,
    names_are_nothing,
    classes_may_be_text,
    units_are_nothing,
    signs_are_nothing,
    origins_are_nothing,
    one_side_is_no_looser,
    surer_is_no_narrower,
    a_blank_is_no_narrower,
    frames_are_alike,
]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e7, 1e14])
def test_a_total_is_right_in_any_unit(unit):
    y = unit * np.array([0.25, 0.5, 0.75])
    report = estimate_mean(y, bounds=(0, unit), population_size=30, total=True)
    assert report.estimate[0] / unit == pytest.approx(15)


@pytest.mark.parametrize("design", [{"clusters": np.arange(200)}, {"sample_weight": [9.0] * 200}])
def test_items_at_their_own_top_still_vary_between_units(design):
    book = np.tile([1.0, 3.0], 100)
    plain, report = (estimate_mean(book, bounds=(0, book), **each) for each in ({}, design))
    np.testing.assert_allclose(report[ENDS], plain[ENDS], rtol=1e-3)


def test_a_slice_without_a_label_has_no_mean():
    y, by = [4.0, 5.0, *[np.nan] * 8], ["seen"] * 5 + ["unseen"] * 5
    design = {"waves": [1, 1, *[None] * 8], "stratified": False, "population_size": 50}
    report = estimate_mean(y, bounds=(1, 5), by=by, **design)
    np.testing.assert_allclose(report.estimate, [4.5, np.nan])


def test_whether_a_mean_is_given_does_not_depend_on_its_sign():
    y, design = np.array([0.1, 0.2]), {"strata": [0, 0], "stratum_sizes": {0: 30, 1: 20}}
    up, down = (
        estimate_mean(y, bounds=(0, 1), **design),
        estimate_mean(-y, bounds=(-1, 0), **design),
    )
    assert up.estimate[0] == pytest.approx(-down.estimate[0])


def test_weighted_f1_allows_for_a_class_seen_only_as_false_positives():
    y_true = [0] * 5 + [None] * 45
    report = audit_classifier(
        y_true, [1] * 50, labels=[0, 1], metrics="f1_weighted", stratified=False
    )
    assert report.upper[0] > 0.2
    assert not report.guaranteed[0]


def test_a_cluster_without_a_label_or_a_denominator_settles_nothing():
    design = {"clusters": [0, 0], "n_clusters": 3, "drawn": True}
    report = audit_classifier([None, 1], [0, 1], by=[0, 1], metrics="recall", **design)
    assert (report.lower[0], report.upper[0]) == (0, 1)
    design = {"clusters": [0, 1], "population_size": 2}
    report = estimate_mean([np.nan, -3.0], bounds=(-3, -1), denominator=[2, 0], **design)
    assert (report.lower[0], report.upper[0]) == (-3, -2)


def test_the_open_end_of_a_precision_that_is_never_defined_is_0():
    design = {"clusters": [0, 0, 1, 1], "stratified": False, "labels": [0, 1]}
    y_true = [0, 1, None, None]
    report = audit_classifier(y_true, [0] * 4, metrics="precision", alternative="less", **design)
    assert (report.lower[1], report.upper[1]) == (0, 1)


def test_denominators_of_zero():
    with pytest.raises(ValueError, match="denominator is 0 or missing for every item"):
        estimate_mean([True, False], denominator=[0, 0])
    slices = {"by": [0, 0, 1, 1], "reference": 1, "population_size": 4}
    assert estimate_mean([True] * 4, denominator=[0, 0, 1, 1], **slices).lower[0] == np.inf


def test_a_sum_over_no_entries_is_0_whatever_lies_in_memory():
    nothing = np.ndarray((3, 4, 0), buffer=np.full(9, np.nan), strides=(0, 0, 0))
    assert (_over_entries(nothing, np.ones((4, 1))[:, 1:]) == 0).all()


@pytest.mark.parametrize(
    "design", [{"clusters": np.arange(90) // 3}, {"sample_weight": [9.0] * 90}]
)
def test_one_prediction_in_the_sample_does_not_settle_a_measure(design):
    y_true, y_pred = np.arange(90) % 5 == 0, np.zeros(90, bool)
    asked = {"metrics": ["kappa", "balanced_accuracy", "roc_auc"], "y_score": np.zeros(90)}
    report = audit_classifier(y_true, y_pred, **asked, **design)
    assert (report.upper - report.estimate > 0.02).all()
    assert not report.guaranteed.any()


def test_an_interval_outside_the_certain_range_gives_way_to_it():
    y, below = [1.0] * 20 + [np.nan] * 30, [1] * 20 + [0] * 30
    report = estimate_mean(y, bounds=(1, 2), denominator=below, stratified=False)
    assert (report.lower[0], report.upper[0]) == pytest.approx((2.5, 4))


@pytest.mark.parametrize("unit", [1e-90, 1e90])
@pytest.mark.parametrize("design", [{}, {"waves": 1}])
def test_ranks_are_the_same_in_any_unit(unit, design):
    scores = np.random.default_rng(0).random((60, 4)) / 2 + [0, 0.01, 0.1, 0.5]
    plain, report = (rank_models(scores * u, bounds=(0, u), **design) for u in (1, unit))
    assert report[["best_rank", "worst_rank"]].equals(plain[["best_rank", "worst_rank"]])


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_combination(seed):
    try:
        case = draw_case(seed)
        report = case.run()
    except ValueError as error:
        refusal = traceback.extract_tb(error.__traceback__)[-1]
    else:
        for check in CHECKS:
            check(case, report)
        return
    # Only the package's own refusals, and no complaint from within NumPy or pandas.
    assert Path(skmhg.__file__).parent in Path(refusal.filename).parents
    assert refusal.line.startswith("raise ValueError")
