import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from skmhg import (
    ExactInterval,
    Tabulator,
    WaldInterval,
    XOnlyBayes,
    XYBayes,
    as_row,
    audit_classifier,
    audit_table,
    compare_classifiers,
    estimate,
    estimate_mean,
    estimate_ratio,
    estimate_totals,
    predict_sum,
)
from skmhg.evaluation import SamplingDesign, compare_methods, exact_risk
from skmhg.planning import acceptance_probability
from skmhg.plot import (
    AcceptanceDisplay,
    IntervalDisplay,
    MethodDisplay,
    RiskDisplay,
    TableDisplay,
    WidthDisplay,
)

AWKWARD = [r"$5 to \frac$10", "_hidden", "007"]
TABLE = pd.DataFrame([[9, 1, 0], [2, 7, 1], [0, 0, 4]], AWKWARD, AWKWARD)
REPORT = estimate(TABLE, group_sizes=[100, 50, 20])


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_intervals_and_truth_are_drawn_where_they_belong():
    display = IntervalDisplay.from_report(REPORT, truth=TABLE.iloc[::-1] * 5)
    display.figure_.canvas.draw()
    segments = np.array(display.ax_.collections[0].get_segments())
    assert_allclose(segments[..., 0], REPORT[["lower", "upper"]])
    assert_allclose(display.ax_.lines[1].get_xdata(), 5 * TABLE.to_numpy().ravel())
    assert texts(display.ax_.get_yticklabels())[1] == r"$5 to \frac$10 / _hidden"


def test_an_audit_gets_a_panel_per_metric():
    display = IntervalDisplay.from_predictions(
        [*AWKWARD, None], [*AWKWARD, "007"], stratified=True, population_size=4
    )
    display.figure_.canvas.draw()
    assert [ax.get_xlabel() for ax in display.ax_] == ["precision", "recall", "f1", "prevalence"]
    assert texts(display.ax_[0].get_yticklabels()) == sorted(AWKWARD)
    assert display.figure_.get_suptitle().startswith("accuracy")


def test_the_truth_of_totals_is_matched_by_label():
    display = IntervalDisplay.from_report(
        estimate_totals(TABLE), truth=(TABLE.sum() / 24).iloc[::-1]
    )
    assert_allclose(display.ax_.lines[1].get_xdata(), TABLE.sum() / 24)


def drawn_truth(report, truth):
    display = IntervalDisplay.from_report(report, truth=truth)
    lines = [line for ax in np.ravel(display.ax_) for line in ax.lines]
    return np.hstack([line.get_xdata() for line in lines if line.get_label() == "truth"]).tolist()


def bars(ax):
    return np.array(ax.collections[0].get_segments())[..., 0]


@pytest.mark.parametrize("make", [estimate, estimate_totals])
def test_integer_labels_are_not_taken_for_row_numbers(make):
    report = make(pd.Series({2: 70, 0: 20, 1: 10}), population_size=1000)
    truth = {2: 700, 0: 200, 1: 100}
    for form in (
        truth,
        pd.Series(truth),
        pd.Series([200, 100, 700]),
        pd.Series(truth | {7: 0}),
        pd.DataFrame([truth]),
        [700, 200, 100],
        pl.Series([700, 200, 100]),
        report.assign(true=[700, 200, 100])["true"],
    ):
        assert drawn_truth(report, form) == [700, 200, 100]
    assert drawn_truth(report[1:], truth) == [200, 100]
    with pytest.raises(ValueError, match="labels or its row numbers"):
        drawn_truth(report[1:], pd.Series([700, 200, 100]))
    with pytest.raises(ValueError, match="truth lacks '0'"):
        drawn_truth(report, {2: 700, 1: 100})


def test_the_truth_of_cells_may_have_more_labels_and_any_form():
    report = estimate(pd.DataFrame([[1, 2], [3, 4]], ["b", "a"], ["y", "x"]))
    truth = pd.DataFrame([[1, 2, 9], [0, 4, 9], [9, 9, 9]], list("abc"), list("xyz"))
    cells = truth.stack(future_stack=True)
    for form in (
        truth,
        cells[cells > 0],
        as_row(truth),
        pl.from_pandas(truth.reset_index()),
        pa.Table.from_pandas(truth),
        cells.rename_axis(["group", "category"]).reset_index(name="count"),
    ):
        assert drawn_truth(report, form) == [4, 0, 2, 1]


Y_TRUE = np.array([0, 0, 1, 1, 0, 1] * 30)
Y_PRED = np.array([0, 1, 1, 1, 0] * 36)
SLICES = np.repeat(["$x", "all"], 90)


def test_slices_and_overall_metrics_are_all_drawn():
    options = {"by": SLICES, "metrics": ["accuracy", "f1_macro", "recall"]}
    census = audit_classifier(Y_TRUE, Y_PRED, population_size=180, **options)
    display = IntervalDisplay.from_predictions(Y_TRUE, Y_PRED, truth=census[::-1], **options)
    display.figure_.canvas.draw()
    assert [ax.get_xlabel() for ax in display.ax_] == options["metrics"]
    assert texts(display.ax_[0].get_yticklabels()) == ["$x", "all"]
    assert texts(display.ax_[2].get_yticklabels()) == ["$x / 0", "$x / 1", "all / 0", "all / 1"]
    for ax in display.ax_:
        rows = census["metric"] == ax.get_xlabel()
        assert_allclose(bars(ax), display.report.loc[rows, ["lower", "upper"]])
        assert_allclose(ax.lines[1].get_xdata(), census["estimate"][rows])


def test_a_difference_shows_zero_even_if_it_is_far_away():
    report = compare_classifiers(Y_TRUE, Y_PRED, Y_TRUE, metrics=["accuracy", "f1_macro"])
    ax = IntervalDisplay.from_report(report).ax_
    assert texts(ax.get_yticklabels()) == ["accuracy", "f1_macro"]
    assert report["lower"].min() > 0.2
    assert list(ax.lines[-1].get_xdata()) == [0, 0]
    assert ax.get_xlim()[0] < 0


def test_a_rare_class_stays_readable():
    report = audit_table([[1996, 4], [40, 60]], [99_500, 500], metrics="prevalence")
    pixels = []
    for xscale in ("auto", "linear"):
        ax = IntervalDisplay(report).plot(xscale=xscale).ax_
        ax.figure.canvas.draw()
        pixels.append(np.ptp(ax.transData.transform(ax.collections[0].get_segments()[1])[:, 0]))
    assert pixels[0] > 30 > 5 > pixels[1]


def test_a_missing_estimate_keeps_its_bar():
    display = IntervalDisplay.from_report(audit_table([[0, 0], [147, 453]], [199111, 889]))
    display.figure_.canvas.draw()
    assert display.figure_.get_suptitle().startswith("accuracy unknown")
    assert_allclose(bars(display.ax_[-1]), display.report[["lower", "upper"]][-2:])


def test_the_end_that_is_not_bounded_does_not_set_the_scale():
    X = [[500, 520]]
    ax = IntervalDisplay.from_estimator(ExactInterval(alternative="greater").fit(X), X).ax_
    assert ax.lines[0].get_marker() == ">"
    assert ax.get_xlim()[1] < 0.6


def test_many_tables_get_a_row_each():
    records = pd.DataFrame({"county": list("aabbb"), "category": list("xyxxy")})
    rows = Tabulator(table="county").fit_transform(records)
    report = estimate_totals(rows, per="table", population_size=10)
    display = IntervalDisplay.from_report(report)
    assert [ax.get_xlabel() for ax in display.ax_] == ["x", "y"]
    assert texts(display.ax_[0].get_yticklabels()) == ["a", "b"]
    assert drawn_truth(report, pd.DataFrame({"y": [3, 4], "x": [7, 6]}, ["b", "a"])) == [6, 7, 4, 3]
    with pytest.raises(ValueError, match="several tables"):
        TableDisplay.from_report(pd.concat([REPORT, REPORT]))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_reports_may_come_back_from_another_library(convert):
    ends = bars(IntervalDisplay.from_report(convert(REPORT)).ax_)
    assert_allclose(ends, REPORT[["lower", "upper"]])
    image = TableDisplay.from_report(convert(REPORT)).im_
    assert_allclose(image.get_array().ravel(), REPORT["estimate"])
    comparison = compare_methods([[3, 9]], methods="wald")
    dots = MethodDisplay.from_comparison(convert(comparison)).ax_[0].lines[0]
    assert_allclose(dots.get_xdata(), comparison["coverage"][0])


@pytest.mark.parametrize("size", [None, 500, 10**12])
def test_acceptance_curves_run_from_one_to_nearly_zero(size):
    display = AcceptanceDisplay.from_plan([54, 110], allowed=[0, 2], population_size=size)
    defects, drawn = display.lines_[1].get_data()
    assert_allclose(drawn, acceptance_probability(110, defects, allowed=2, population_size=size))
    assert drawn[0] == 1 > 0.01 > display.curves.iloc[-1].max()
    assert display.ax_.get_yscale() == "linear"


def test_an_endless_interval_gets_an_arrow():
    _, ax = plt.subplots()
    assert IntervalDisplay.from_report(estimate_ratio([5, 0], 0, 1), ax=ax).ax_ is ax
    assert ax.lines[0].get_marker() == ">"


def test_heat_map():
    display = TableDisplay.from_report(REPORT)
    display.figure_.canvas.draw()
    assert_allclose(display.im_.get_array().ravel(), REPORT["estimate"])
    assert texts(display.ax_.texts)[1] == "{lower}–{upper}".format(**REPORT.iloc[0])
    assert texts(display.ax_.get_xticklabels()) == AWKWARD
    large = estimate(np.eye(30, dtype=int))
    widths = TableDisplay.from_report(large).ax_[1].images[0].get_array()
    assert_allclose(widths.ravel(), large["upper"] - large["lower"])


def test_from_a_pipeline():
    records = pd.DataFrame({"t": list("aabbb"), "category": list("xyxxx")})
    model = make_pipeline(Tabulator(table="t"), ExactInterval()).fit(records)
    assert_allclose(TableDisplay.from_estimator(model, records, table=1).im_.get_array(), [[1, 0]])


def test_methods():
    comparison = compare_methods(
        [[3, 3, 0, 6], [9, 1, 1, 1]], methods={AWKWARD[0]: "exact", "w": "wald"}
    )
    display = MethodDisplay.from_comparison(comparison)
    display.figure_.canvas.draw()
    expected = comparison.groupby("method")["coverage"].mean()[["w", AWKWARD[0]]]
    assert_allclose(display.ax_[0].lines[1].get_xdata(), expected)


def test_curves():
    models = dict(zip(AWKWARD, [WaldInterval(), XOnlyBayes(), ExactInterval()], strict=True))
    designs = [SamplingDesign(5, n) for n in (0, 4)]
    display = RiskDisplay.from_estimators(models, [[9, 1], [3, 7]], designs, n_draws=100)
    display.figure_.canvas.draw()
    assert texts(display.ax_.get_legend().get_texts()) == AWKWARD
    assert display.ax_.get_xlabel() == "group sample size"
    assert_allclose(
        display.lines_[1].get_ydata(), exact_risk(XOnlyBayes(), [[9, 1], [3, 7]], designs[0])
    )
    widths = WidthDisplay.from_estimators({"w": WaldInterval()}, [0.5, 0.5], [400, 100]).curves["w"]
    assert_allclose(widths, [0.224, 0.112], rtol=0.02)


def test_a_wrong_frame_is_refused():
    with pytest.raises(ValueError, match="no column 'estimate'"):
        IntervalDisplay.from_report(TABLE)


@pytest.mark.parametrize("scale", [1e-9, 1, -1e9])
def test_means_are_drawn_on_their_own_scale(scale):
    y = scale * np.linspace(690, 710, 200)
    report = estimate_mean(y, bounds=sorted([680 * scale, np.inf * scale]), by=["a", "b"] * 100)
    report.loc[0, "upper" if scale > 0 else "lower"] = np.inf * scale
    ax = IntervalDisplay.from_report(report.assign(p_value=0.5)).ax_
    ax.figure.canvas.draw()
    assert texts(ax.get_yticklabels()) == ["a", "b"]
    assert_allclose(np.abs(ax.get_xlim()), 700 * abs(scale), rtol=0.05)
    assert (">" if scale > 0 else "<") in [line.get_marker() for line in ax.lines]


def test_a_gap_to_a_reference_is_named_and_has_a_line_at_zero():
    y = np.repeat([1.0, 9.0], 100) + np.tile([0, 0.1], 100)
    report = estimate_mean(y, bounds=(0, 10), by=np.repeat(["a", "b"], 100), reference="a")
    ax = IntervalDisplay.from_report(report).ax_
    assert (texts(ax.get_yticklabels()), ax.get_xlabel()) == (["b"], "difference in mean")
    assert ax.get_xlim()[0] <= 0


def test_areas_get_a_row_each_and_sums_a_panel():
    X = pd.DataFrame({"no": [12, 9, 0], "yes": [8, 11, 0], "size": 500}, index=AWKWARD)
    report = predict_sum(XYBayes(population_size="size").fit(X), X)
    truth = pd.DataFrame({"no": [300, 200, 250], "yes": [200, 300, 250]}, index=AWKWARD)
    no, yes = IntervalDisplay.from_report(report, truth=truth[::-1]).ax_
    assert (texts(no.get_yticklabels()), yes.get_xlabel()) == (AWKWARD, "yes")
    segments = np.array(yes.collections[0].get_segments())
    assert_allclose(segments[..., 0], report[["lower", "upper"]][1::2])
    assert_allclose(yes.lines[1].get_xdata(), truth["yes"])
