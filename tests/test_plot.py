import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from skmhg import (
    ExactInterval,
    Tabulator,
    WaldInterval,
    XOnlyBayes,
    estimate,
    estimate_ratio,
    estimate_totals,
)
from skmhg.evaluation import SamplingDesign, compare_methods, exact_risk
from skmhg.plot import IntervalDisplay, MethodDisplay, RiskDisplay, TableDisplay, WidthDisplay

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
    display = IntervalDisplay.from_predictions([*AWKWARD, None], [*AWKWARD, "007"])
    display.figure_.canvas.draw()
    assert [ax.get_xlabel() for ax in display.ax_] == ["precision", "recall", "f1", "prevalence"]
    assert texts(display.ax_[0].get_yticklabels()) == sorted(AWKWARD)
    assert display.figure_.get_suptitle().startswith("accuracy")


def test_the_truth_of_totals_is_matched_by_label():
    display = IntervalDisplay.from_report(
        estimate_totals(TABLE), truth=(TABLE.sum() / 24).iloc[::-1]
    )
    assert_allclose(display.ax_.lines[1].get_xdata(), TABLE.sum() / 24)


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
