"""Reports over waves, through the public calls."""

from bisect import bisect_left

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy.stats import binom, binomtest

from skmhg import (
    Tabulator,
    audit_classifier,
    estimate,
    estimate_ratio,
    estimate_sum,
    sequential_ratio,
    sequential_sum,
)
from skmhg.planning import choose_items, more_items_needed
from skmhg.plot import WaveDisplay

MARGIN = {"Ada": 1, "Bo": -1}
ENDS = ["lower", "upper"]
SIZES = {"north": 400, "south": 900}


def votes(**groups):
    return pd.DataFrame(groups, index=["Ada", "Bo"]).T


ROUNDS = [votes(north=[30, 20], south=[22, 28]), votes(south=[41, 39], north=[14, 6])]
ALL_ROUNDS = ROUNDS[0] + ROUNDS[1]


@pytest.mark.parametrize(
    "design", [{}, {"population_size": 1300}, {"group_sizes": SIZES}, {"group_weights": SIZES}]
)
def test_each_row_estimates_from_all_items_so_far(design):
    shared = ["estimate", "std_error", "n_labelled"]
    cells = [("north", "Ada")], [(..., "Ada")]
    for over_waves, fixed in (
        (
            sequential_sum(ROUNDS, values=MARGIN, **design),
            [estimate_sum(t, values=MARGIN, **design) for t in (ROUNDS[0], ALL_ROUNDS)],
        ),
        (
            sequential_ratio(ROUNDS, *cells, **design),
            [estimate_ratio(t, *cells, **design) for t in (ROUNDS[0], ALL_ROUNDS)],
        ),
    ):
        fixed = pd.concat(fixed, ignore_index=True)
        assert list(over_waves) == ["wave", *fixed]
        assert over_waves["wave"].tolist() == [1, 2]
        assert over_waves["guaranteed"].all()
        assert_frame_equal(over_waves[shared], fixed[shared])
        widths = np.diff(over_waves[ENDS]) / np.diff(fixed[ENDS])
        assert ((widths > 1) & (widths < 2)).all()


def test_a_label_that_turns_up_later_does_not_change_earlier_rows():
    first = {"dented": 12, "lost": 8}
    options = {"values": {"dented": 5, "lost": 20}, "population_size": 500}
    later = sequential_sum([first, {"sound": 3, "lost": 17}], **options)
    assert_frame_equal(later[:1], sequential_sum([first], **options))
    assert later["observed"].tolist() == [220, 560]


def test_a_group_that_no_wave_showed_may_exist():
    report = sequential_sum(ROUNDS, [("north", ...), ("south", ...)], population_size=1300)
    assert (report["lower"] < 1300).all()


def test_a_list_of_values_declares_that_there_are_no_others():
    options = {"population_size": 100, "alternative": "less"}
    waves = [{"small": 6, "large": 4}]
    assert sequential_sum(waves, values=[10, 11], **options)["lower"].item() == 104 + 900
    assert (
        sequential_sum(waves, values={"small": 10, "large": 11}, **options)["lower"].item() == 104
    )


def test_every_form_of_the_waves_gives_one_report():
    records = pd.DataFrame({"round": np.repeat([1, 2, 3], 30), "category": ["Ada", "Bo"] * 45})
    records.loc[30:59, "category"] = "Bo"
    parts = [part for _, part in records.groupby("round")]
    expected = sequential_sum(
        [{"Ada": 15, "Bo": 15}, {"Ada": 0, "Bo": 30}, {"Bo": 15, "Ada": 15}], values=MARGIN
    )
    for waves in (
        [part["category"].value_counts() for part in parts],
        [pl.DataFrame(part)["category"].value_counts() for part in parts],
        Tabulator(table="round").fit_transform(records),
    ):
        assert_frame_equal(sequential_sum(waves, values=MARGIN), expected)


def test_skipped_and_exhausted_groups_lead_to_the_census():
    waves = [votes(north=[30, 20]), votes(north=[0, 0]), votes(south=[5, 5]), votes(south=[9, 21])]
    sizes = {"north": 50, "south": 40}
    report = sequential_sum(waves, values=MARGIN, group_sizes=sizes)
    assert_array_equal(report[ENDS][:2], [[-30, 50]] * 2)
    assert report[["estimate", *ENDS]].iloc[-1].tolist() == [-2, -2, -2]
    ratio = sequential_ratio(waves, [("north", "Ada")], [(..., "Ada")], group_sizes=sizes)
    assert_allclose(ratio[ENDS].iloc[[0, -1]], [[30 / 70, 1], [30 / 44] * 2])


def test_several_sums_share_the_level_only_if_asked():
    named = {"margin": MARGIN, "Ada": {"Ada": 1}}
    together = sequential_sum(ROUNDS, values=named, group_sizes=SIZES, simultaneous=True)
    assert together[["wave", "label"]].to_numpy().tolist() == [
        [w, n] for w in (1, 2) for n in named
    ]
    alone = sequential_sum(ROUNDS, values={"Ada": 1}, group_sizes=SIZES, confidence_level=0.975)
    assert_array_equal(together[ENDS][1::2], alone[ENDS])


def test_an_expected_table_is_matched_by_label_and_narrows_thin_waves():
    wave = pd.DataFrame({"ok": 1, "bad": 0}, index=[f"shop {i}" for i in range(150)])
    options = {"values": {"bad": 1}, "group_sizes": dict.fromkeys(wave.index, 100)}
    guess = pd.DataFrame({"bad": 0.5, "ok": 0.5}, index=wave.index)
    good = guess.assign(bad=0.02, ok=0.98)
    uppers = [sequential_sum([wave], expected=e, **options)["upper"].item() for e in (good, guess)]
    assert uppers[0] < 0.5 * uppers[1]


def test_one_large_wave_without_a_defect_stays_near_the_exact_bound():
    exact = binomtest(0, 3000).proportion_ci().high
    assert exact < sequential_sum([[0, 3000]], [0])["upper"].item() < 2.5 * exact


def test_one_wave_beats_summed_cell_bounds():
    table, sizes = [[2, 48], [4, 46], [7, 43], [12, 38], [18, 32], [25, 25]], [2000] * 6
    cells = estimate(table, group_sizes=sizes).query("category == 0")
    report = sequential_sum([table], [(..., 0)], group_sizes=sizes)
    assert np.diff(report[ENDS]).sum() < 0.6 * np.diff(cells[ENDS]).sum()


def test_growing_waves_keep_their_edge():
    waves = [[10, 10], *[[500, 500]] * 3]
    report = sequential_sum(waves, [0]).iloc[-1]
    assert report["upper"] - 0.5 < 3.3 * report["std_error"]


@pytest.mark.parametrize(
    ("waves", "options", "message"),
    [
        ({"Ada": 3, "Bo": 4}, {}, r"pass \[table\]"),
        (ROUNDS[0], {}, r"pass \[table\]"),
        ([3, 4], {}, r"pass \[table\]"),
        ([], {}, "a table of new items for each wave"),
        ([{"Ada": 3, "Bo": 4}, {"Ada": -1}], {}, "In wave 2: .*'Ada' is -1"),
        ([{"Ada": 3, "Bo": 4}, {"ada": 1}], {}, "'Ada' and 'ada'"),
        ([{"Ada": 3, "Bo": 4}, [1, 2, 3]], {}, "no labels"),
        ([ROUNDS[0], {"Ada": 3}], {}, "have groups and some do not"),
        (ROUNDS, {"group_sizes": [400, 900]}, "as a dict"),
        (ROUNDS, {"group_sizes": {"north": 60, "south": 900}}, "all waves.* 70 items of .*'north'"),
        (ROUNDS, {"population_size": 150}, "all waves.* 200 items"),
        (ROUNDS, {"expected": 0 * ROUNDS[0]}, "0 everywhere"),
        (pd.DataFrame({"cell[a|Ada]": [1], "group_count[a]": [5]}), {}, "cells alone"),
    ],
)
def test_bad_waves_are_refused(waves, options, message):
    with pytest.raises(ValueError, match=message):
        sequential_sum(waves, values=MARGIN, **options)


@pytest.fixture(scope="module")
def audit():
    """Return the labels, predictions and plan of three adaptive waves."""
    rng = np.random.default_rng(0)
    score = rng.beta(0.3, 0.3, 3000)
    predicted, truth = (score > 0.5).astype(int), pd.Series(rng.binomial(1, score))
    plan = labels = None
    for _ in range(3):
        plan = choose_items(predicted, score, 80, previous=plan, y_true=labels, random_state=0)
        labels = truth.where(plan["wave"].notna())
    return labels, predicted, plan


def test_an_audit_in_waves_is_the_sum_of_its_correct_items(audit):
    labels, predicted, plan = audit
    right = pd.Series(np.where(labels == predicted, "right", "wrong"))
    waves = [pd.crosstab(part["stratum"], right[part.index]) for _, part in plan.groupby("wave")]
    summed = sequential_sum(waves, values={"right": 1}, group_sizes=plan["stratum"].value_counts())
    options = {"metrics": "accuracy", "strata": plan["stratum"], "waves": plan["wave"]}
    report = audit_classifier(labels, predicted, **options)
    columns = ["estimate", *ENDS]
    assert_allclose(report[columns], summed[columns][-1:] / 3000)


def test_the_display_of_an_audit_shows_what_each_wave_reported(audit):
    labels, predicted, plan = audit
    options = {"strata": plan["stratum"], "metrics": ["accuracy", "recall"]}
    display = WaveDisplay.from_predictions(
        labels, predicted, waves=plan["wave"], threshold=0.8, ax=Figure().subplots(), **options
    )
    early = plan["wave"] <= 2
    then = audit_classifier(
        labels.where(early), predicted, waves=plan["wave"].where(early), **options
    )
    assert_allclose(display.report.query("wave == 2")[ENDS], then[ENDS])
    assert_allclose([line.get_ydata()[1] for line in display.lines_], then["estimate"])
    names = [text.get_text() for text in display.ax_.get_legend().get_texts()]
    assert names == ["accuracy", "recall / 0", "recall / 1"]
    with pytest.raises(ValueError, match="from_predictions"):
        WaveDisplay.from_report(then)


def test_the_display_keeps_labels_as_text_and_infinite_ends_off_the_plot():
    report = sequential_ratio([[5, 0], [50, 40]], {r"$\odds$": [0]}, [1])
    display = WaveDisplay.from_report(report, threshold=0, ax=Figure().subplots())
    display.figure_.draw_without_rendering()
    assert display.ax_.get_ylabel() == r"$\odds$"
    low, high = display.ax_.get_ylim()
    assert low < 0 < report["upper"].iloc[-1] < high < np.inf


@pytest.mark.parametrize(
    ("wave", "size", "goal"),
    [
        ([55, 45], None, {"above": 0.5}),
        ([55, 45], 2000, {"above": 1000}),
        ([10, 90], None, {"width": 0.05}),
        ([1, 99], None, {"below": 0.025}),
        ([0, 100], None, {"below": 0.005}),
    ],
)
def test_the_forecast_is_near_what_more_such_waves_take(wave, size, goal):
    report = sequential_sum([wave] * 19, [0], population_size=size)
    ((name, target),) = goal.items()
    room = {
        "above": report["lower"] - target,
        "below": target - report["upper"],
        "width": target - report["upper"] + report["lower"],
    }
    taken = report["n_labelled"][room[name] > 0].min()
    forecast = more_items_needed(report[:2], population_size=size, **goal)["more_items"].item()
    assert 200 + forecast == pytest.approx(taken, rel=0.3)
    assert more_items_needed(report, population_size=size, **goal)["more_items"].item() == 0


def test_a_surer_forecast_asks_for_more_and_a_hopeless_one_for_infinitely_many():
    report = sequential_sum([[115, 85]], [0])
    needed = [more_items_needed(report, above=0.5, probability=p) for p in (0.5, 0.9, 0.999)]
    median, sure, surer = (frame["more_items"].item() for frame in needed)
    assert 0 < median < sure < surer == np.inf
    assert more_items_needed(report, above=0.6)["more_items"].item() == np.inf


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one goal"),
        ({"above": 0, "width": 1}, "one goal"),
        ({"width": -1}, "positive"),
        ({"above": "half"}, "a number"),
        ({"above": 0.5, "alternative": "less"}, "no bound moves"),
        ({"above": 0.5}, "Pass n_labelled"),
        ({"above": 0.5, "n_labelled": 200, "population_size": 100}, "population_size"),
    ],
)
def test_bad_goals_are_refused(options, message):
    report = sequential_ratio(ROUNDS, [("north", "Ada")], [(..., "Ada")])
    with pytest.raises(ValueError, match=message):
        more_items_needed(report, **options)


@pytest.mark.parametrize(
    ("passes", "culprit"),
    [([95, 92, 40, 40, 40, 40], "The waves after 2"), ([90, 90, 90, 30, 90], "Wave 4")],
)
def test_waves_of_different_populations_are_refused(passes, culprit):
    with pytest.raises(ValueError, match=f"{culprit} differ.* each period"):
        sequential_sum([{"pass": k, "fail": 100 - k} for k in passes], "pass")


def test_a_new_allocation_is_not_taken_for_a_new_population():
    waves = [votes(north=[190, 10], south=[1, 19]), votes(north=[19, 1], south=[10, 190])]
    assert len(sequential_sum(waves, "Ada", group_sizes=SIZES)) == 2


def test_an_estimate_stays_outside_bounds_that_an_earlier_wave_set():
    last = sequential_sum([[88, 12]] + [[66, 34]] * 4, [0]).iloc[-1]
    assert last["estimate"] == pytest.approx(0.704)
    assert last["estimate"] < last["lower"]


@pytest.mark.parametrize("design", [{}, {"population_size": 1300}, {"group_sizes": SIZES}])
def test_lost_items_take_their_worst_case_at_each_end(design):
    waves = [table.assign(lost=[2, 1]) for table in ROUNDS]
    options = {"threshold": 0, **design}
    report = sequential_sum(waves, values=MARGIN, unknown="lost", **options)
    worst, best = (sequential_sum(waves, values=MARGIN | {"lost": v}, **options) for v in (-1, 1))
    assert_allclose(report[ENDS], np.c_[worst["lower"], best["upper"]])
    assert report["n_labelled"].tolist() == [100, 200]
    shares = sequential_ratio(waves, "Ada", ["Ada", "Bo"], unknown="lost", **design)
    worst = sequential_ratio(waves, "Ada", ["Ada", "Bo", "lost"], **design)
    assert_allclose(shares["lower"], worst["lower"])


@pytest.mark.parametrize("alternative", ["greater", "two-sided"])
def test_lost_items_count_against_the_p_value(alternative):
    waves, options = (
        [{"Ada": 120, "Bo": 70, "lost": 10}],
        {"threshold": 0, "alternative": alternative},
    )
    report = sequential_sum(waves, values=MARGIN, unknown="lost", **options)
    worst = sequential_sum(waves, values=MARGIN | {"lost": -1}, **options)
    assert report["p_value"].item() == pytest.approx(worst["p_value"].item())


def test_amounts_need_bounds_and_later_ones_change_no_earlier_row():
    waves = [{1.5: 30, 2.25: 10}, {1.5: 25, 2.25: 10, 3.1: 5}]
    values = {amount: amount for amount in waves[1]}
    with pytest.raises(ValueError, match="Pass bounds"):
        sequential_sum(waves, values=values)
    narrow, wide = (sequential_sum(waves, values=values, bounds=(1, most)) for most in (4, 40))
    assert (wide["upper"] > narrow["upper"] + 1).all()
    first = sequential_sum(waves[:1], values={1.5: 1.5, 2.25: 2.25}, bounds=(1, 4))
    assert_frame_equal(narrow[:1], first)


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("design", [{}, {"population_size": 1300}, {"group_weights": SIZES}])
def test_the_p_value_is_small_just_where_the_bounds_exclude_the_threshold(design, alternative):
    options, unit = {"alternative": alternative, **design}, 1300 if design else 1
    for threshold in 0, 0.3, 0.42, 0.5, 0.62, 0.8:
        for report, null in (
            (
                sequential_sum(ROUNDS, "Ada", threshold=threshold * unit, **options),
                threshold * unit,
            ),
            (
                sequential_ratio(ROUNDS, "Ada", ["Ada", "Bo"], threshold=threshold, **options),
                threshold,
            ),
        ):
            above = (report["lower"] > null) & (alternative != "less")
            below = (report["upper"] < null) & (alternative != "greater")
            assert_array_equal(report["p_value"] <= 0.05, above | below)
            assert report["p_value"].is_monotonic_decreasing


def items_taken(wave, values, **options):
    report = sequential_sum([wave] * 60, values=values, alternative="greater", **options)
    return report["n_labelled"][report["lower"] > 0].min()


def test_a_clean_comparison_audit_takes_what_kaplan_markov_does():
    # With a margin of 2%, Kaplan–Markov takes 310 ballots.
    values, clean = 0.02 - np.arange(-2, 3), np.array([0, 0, 1, 0, 0])
    for wave in 31, 310:
        assert items_taken(wave * clean, values, threshold=0, expected=clean) == 310
    assert items_taken(31 * clean, values) > 400


@pytest.mark.parametrize("design", [{}, {"group_weights": [1, 1]}])
def test_a_reported_result_saves_ballots_and_a_wrong_one_costs_few(design):
    wave = np.array([[30, 20, 1], [23, 27, 1]])
    plain = items_taken(wave, [1, -1, 0], **design)
    right, doubled, reversed_ = (
        items_taken(wave, [1, -1, 0], threshold=0, expected=wave + np.array([k, -k, 0]), **design)
        for k in (0, 1.5, -3)
    )
    assert right < 0.8 * plain
    assert doubled < 1.6 * plain
    assert reversed_ <= plain


@pytest.mark.parametrize("design", [{}, {"group_weights": [1, 1]}])
def test_the_bounds_are_narrowest_at_the_planned_items(design):
    waves = [[[40, 10], [30, 20]]] * 40
    plain, right, tenth = (
        np.diff(sequential_sum(waves, [(..., 0)], planned_items=n, **design)[ENDS])[-1]
        for n in (None, 4000, 400)
    )
    assert right < 0.9 * plain
    assert right < tenth < 1.3 * plain


@pytest.mark.parametrize("probability", [0.5, 0.9])
def test_a_planned_first_wave_stops_with_that_probability(probability):
    options = {"values": MARGIN, "expected": {"Ada": 0.6, "Bo": 0.4}, "alternative": "greater"}
    n = int(more_items_needed(above=0, probability=probability, **options)["more_items"].item())

    def fails(k):
        return sequential_sum([{"Ada": k, "Bo": n - k}], threshold=0, **options)["lower"][0] <= 0

    most_failing = bisect_left(range(n), True, key=lambda k: not fails(k)) - 1
    assert binom.sf(most_failing, n, 0.6) == pytest.approx(probability, abs=0.04)


def test_a_first_wave_is_planned_for_each_sum_and_within_groups():
    reported = votes(north=[300, 100], south=[450, 450])
    sums = {"Ada": MARGIN, "Bo": {"Ada": -1, "Bo": 1}}
    plan = more_items_needed(expected=reported, values=sums, group_sizes=SIZES, above=0)
    assert 100 < plan["more_items"][0] < 400
    assert plan["more_items"][1] == np.inf
    with pytest.raises(ValueError, match="for every group"):
        more_items_needed(expected=reported[:1], values=MARGIN, group_sizes=SIZES, above=0)
    with pytest.raises(ValueError, match="With a report, leave out expected"):
        more_items_needed(sequential_sum(ROUNDS, "Ada"), expected=reported, above=0)


def test_a_census_at_the_threshold_is_not_rejected_by_rounding():
    report = sequential_sum([[3, 7]], values=[0.1, 0], population_size=10, threshold=0.3)
    assert report["p_value"].item() == 1
