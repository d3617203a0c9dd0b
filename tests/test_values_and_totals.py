"""Sums with values, group weights, and totals over many tables."""

from itertools import product
from math import comb, prod

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from skmhg import (
    Tabulator,
    as_row,
    audit_table,
    estimate,
    estimate_ratio,
    estimate_sum,
    estimate_totals,
)

VOTES = pd.DataFrame({"a": [30, 8], "b": [15, 20], "other": [5, 2]}, index=["day", "mail"])
SIZES = {"day": 4000, "mail": 900}
MARGIN = {"a": 1, "b": -1}
NUMBERS = ["estimate", "lower", "upper", "std_error"]


def test_a_margin_has_the_textbook_estimate_and_standard_error():
    found = estimate_sum(VOTES, values=MARGIN, group_sizes=SIZES).iloc[0]
    ballots = [np.repeat([1, -1, 0], row) for row in VOTES.to_numpy()]
    pairs = list(zip(SIZES.values(), ballots, strict=True))
    variance = sum(size * (size - len(x)) * x.var(ddof=1) / len(x) for size, x in pairs)
    assert found["estimate"] == pytest.approx(sum(size * x.mean() for size, x in pairs))
    assert found["std_error"] == pytest.approx(variance**0.5)
    assert (found["observed"], found["n_labelled"], found["guaranteed"]) == (3, 80, False)


def test_all_forms_of_values_agree():
    expected = estimate_sum(VOTES, values=MARGIN, group_sizes=SIZES)[NUMBERS]
    table = pd.DataFrame([[0, -1, 1]] * 2, ["mail", "day"], ["other", "b", "a"])
    by_cell = {(group, c): value for group in SIZES for c, value in MARGIN.items()}
    for values in (pd.Series(MARGIN), [1, -1, 0], table, [[1, -1, 0]] * 2, by_cell):
        assert_allclose(estimate_sum(VOTES, values=values, group_sizes=SIZES)[NUMBERS], expected)
    named = estimate_sum(VOTES, values={"lead": MARGIN, "a": {"a": 1}}, group_sizes=SIZES)
    assert named["label"].tolist() == ["lead", "a"]
    assert_allclose(named[NUMBERS][:1], expected)
    assert_allclose(named[NUMBERS][1:], estimate_totals(VOTES, group_sizes=SIZES)[NUMBERS][:1])
    one_mode = estimate_sum(VOTES, [("mail", ...)], values=MARGIN, group_sizes=SIZES)
    assert one_mode["estimate"].item() == pytest.approx(-360)


def test_a_ratio_of_values_is_f1():
    table, sizes = np.array([[49, 1], [5, 45]]), [900, 100]
    above, below = np.array([[0, 0], [0, 2]]), np.array([[0, 1], [1, 2]])
    found = estimate_ratio(table, above, below, group_sizes=sizes)
    assert_allclose(found[NUMBERS], audit_table(table, sizes, metrics="f1")[NUMBERS][1:])
    assert found["estimate"].item() == pytest.approx(180 / (180 + 10 + 18))
    with pytest.raises(ValueError, match="denominator is negative"):
        estimate_ratio(table, above, -below)


def test_values_shift_and_scale_the_report():
    ratings, shape = [2, 3, 10, 25, 40], np.array([1, 2, 3, 4, 5.0])
    mean = estimate_sum(ratings, values=shape)[NUMBERS].to_numpy()
    assert mean[0, 0] == pytest.approx(np.average(shape, weights=ratings))
    moved = estimate_sum(ratings, values=10 - 0.3 * shape)[NUMBERS].to_numpy()
    assert_allclose(moved[:, [0, 2, 1]], 10 - 0.3 * mean[:, :3])


def test_a_cost_covers_although_its_large_values_are_rare():
    population, costs = [9400, 500, 100], [0, 5, 400]
    samples = np.random.default_rng(0).multivariate_hypergeometric(population, 100, 4000)
    rows = pd.DataFrame(samples, columns=[f"cell[all|{c}]" for c in "xyz"])
    report = estimate_sum(rows, values=costs, population_size=10_000, per="table")
    assert ((report["lower"] <= 42_500) & (report["upper"] >= 42_500)).mean() > 0.95


def test_weights_have_a_unit_and_no_finite_population_correction():
    shares = estimate_totals(VOTES, group_weights={"day": 0.8, "mail": 0.2})
    areas = estimate_totals(VOTES, group_weights={"mail": 1.5, "day": 6.0})
    huge = estimate_totals(VOTES, group_sizes=[8 * 10**13, 2 * 10**13])
    assert_allclose(areas[NUMBERS], 7.5 * shares[NUMBERS])
    assert_allclose(huge[NUMBERS], 1e14 * shares[NUMBERS], rtol=1e-9)
    in_mail = estimate_ratio(VOTES, ("mail", "a"), ("mail", ...), group_weights=[8, 2])
    assert_allclose(in_mail[["lower", "upper"]], estimate([8, 22])[["lower", "upper"]][:1])
    groups = estimate_totals(VOTES, "group", group_weights=[8, 2])
    assert_allclose(groups[["estimate", "lower", "upper"]].T, [[8, 2]] * 3)


def test_a_lone_group_is_not_taken_for_the_whole_population():
    north = pd.DataFrame({"bad": [10], "good": [20]}, index=["north"])
    for report in (
        estimate_totals(north, by="group", population_size=1000),
        estimate_sum(north, [("north", ...)], population_size=1000),
    ):
        assert report[["lower", "upper"]].to_numpy().tolist() == [[894, 1000]]
    assert estimate_totals(north, by="group", group_sizes=[1000])["lower"].item() == 1000


def test_a_total_that_rests_on_no_label_has_bounds_but_no_estimate():
    report = estimate_totals([[0, 0], [147, 453]], group_sizes=[199_111, 889])
    assert report[["estimate", "std_error"]].isna().all(axis=None)
    assert (report["upper"] - report["lower"] > 199_111).all()
    assert estimate_totals([[0, 0], [147, 453]], group_sizes=[100, 889])["estimate"].notna().all()


def test_joint_totals_allow_for_unlisted_categories():
    found = estimate_totals(VOTES, population_size=5000, simultaneous=True)
    cells = estimate(VOTES.sum(), population_size=5000)
    assert_array_equal(found[["lower", "upper"]], cells[["lower", "upper"]])


RECORDS = pd.DataFrame(
    {
        "state": ["x", "x", "x", "x", "y", "y"],
        "county": ["p", "p", "q", "q", "r", "r"],
        "category": ["a", "b"] * 3,
        "count": [30, 20, 5, 35, 18, 2],
        "size": [1000, 1000, 400, 400, 90, 90],
    }
)
COUNTIES = Tabulator(
    table=["state", "county"], count="count", population_size="size"
).fit_transform(RECORDS)
AS_STRATA = pd.DataFrame([[30, 20], [5, 35], [18, 2]], list("pqr"), ["a", "b"])


def test_tables_add_up_as_strata():
    overall = estimate_totals(COUNTIES, population_size="size")
    pd.testing.assert_frame_equal(overall, estimate_totals(AS_STRATA, group_sizes=[1000, 400, 90]))
    from_polars = pl.DataFrame(COUNTIES.reset_index().to_dict("list"))
    pd.testing.assert_frame_equal(estimate_totals(from_polars, population_size="size"), overall)


def test_totals_per_table_and_per_region():
    each = estimate_sum(COUNTIES, values=MARGIN, population_size="size", per="table")
    assert each[["state", "county"]].to_numpy().tolist() == [["x", "p"], ["x", "q"], ["y", "r"]]
    alone = estimate_sum({"a": 5, "b": 35}, values=MARGIN, population_size=400)
    assert_allclose(each[NUMBERS][1:2], alone[NUMBERS])

    states = estimate_totals(COUNTIES, population_size="size", per="state")
    assert states[["state", "label"]].to_numpy().tolist() == [[s, c] for s in "xy" for c in "ab"]
    assert_allclose(
        states[NUMBERS][:2], estimate_totals(AS_STRATA[:2], group_sizes=[1000, 400])[NUMBERS]
    )
    regions = {"r": "south", "q": "north", "p": "north"}
    mapped = estimate_totals(COUNTIES.droplevel("state"), population_size="size", per=regions)
    assert mapped["region"].tolist() == ["north", "north", "south", "south"]
    assert_allclose(mapped[NUMBERS], states[NUMBERS])


def test_an_area_without_a_sample_may_hold_anything():
    rows = COUNTIES.copy()
    rows.iloc[2, :2] = 0
    found = estimate_totals(rows, population_size="size").iloc[0]
    others = estimate_totals(rows[:2], population_size="size").iloc[0]
    assert (found["lower"], found["upper"]) == (others["lower"], others["upper"] + 90)
    assert 0 < found["estimate"] - others["estimate"] < 90


def test_a_one_sided_rate_is_the_attribute_sampling_limit():
    found = estimate_sum({"deviation": 2, "ok": 58}, "deviation", alternative="less")
    assert_allclose(found[["lower", "upper"]], [[0, stats.beta.ppf(0.95, 3, 58)]])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (VOTES, {}, "pass cells to count, or values"),
        (
            pl.DataFrame({"store": [7, 31], "a": [4, 9], "b": [5, 1]}),
            {"cells": "a"},
            "may hold labels",
        ),
        (VOTES, {"cells": MARGIN}, "Pass that as values="),
        (VOTES, {"values": {"A": 1}}, "names the category 'A'"),
        (VOTES, {"values": {"a": "1"}}, "not a number"),
        (VOTES, {"values": {"a": np.nan}}, "is nan for cell"),
        (VOTES, {"values": [1, 2]}, "shape"),
        (VOTES, {"values": {"a": 0}}, "every item the value 0"),
        (COUNTIES.drop(columns="size"), {"cells": "a"}, "only if their sizes are known"),
        (COUNTIES, {"cells": "a", "population_size": "size", "per": "town"}, "'state', 'county'"),
        (COUNTIES, {"cells": "a", "population_size": "size", "per": {}}, "no region to table"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        estimate_sum(table, **options)


def test_tables_with_partial_group_counts_are_not_added_up():
    columns = [
        "cell[g|a]",
        "cell[g|b]",
        "cell[h|a]",
        "cell[h|b]",
        "group_count[g]",
        "group_count[h]",
    ]
    rows = pd.DataFrame([[3, 4, 5, 6, 20, 30]] * 2, columns=columns)
    with pytest.raises(ValueError, match="per='table'"):
        estimate_totals(rows, population_size=500)
    assert len(estimate_totals(rows, population_size=500, per="table")) == 4


SINGLETONS = pd.DataFrame([[1] * 30], ["g"], [f"c{i}" for i in range(30)])
TWO_ROWS = pd.concat([as_row(SINGLETONS)] * 2).set_axis(["a", "b"])


@pytest.mark.parametrize(
    ("table", "options", "seen"),
    [
        (SINGLETONS, {"population_size": 10**8}, 1),
        (SINGLETONS, {"group_sizes": {"g": 10**8}}, 1),
        (SINGLETONS, {"group_weights": {"g": 10**8}}, 0),
        (SINGLETONS, {"group_sizes": {"g": 10**8, "h": 0}}, 1),
        (SINGLETONS.T, {"by": "group", "population_size": 10**8}, 1),
        (TWO_ROWS, {"population_size": 10**8, "per": "table"}, 1),
        (TWO_ROWS, {"population_size": 10**8}, 2),
        (np.eye(2).repeat(15, axis=1), {"group_sizes": [10**8, 10**8]}, 1),
    ],
)
def test_a_label_seen_once_may_be_the_only_one_of_its_kind(table, options, seen):
    report = estimate_totals(table, simultaneous=True, **options)
    assert (report["lower"] == seen).all()
    assert (report["upper"] > 10**7).all()


def test_joint_totals_of_common_labels_stay_narrow():
    joint = estimate_totals(10 * VOTES, group_sizes=SIZES, simultaneous=True)
    each = estimate_totals(10 * VOTES, group_sizes=SIZES, confidence_level=1 - 0.05 / 3)
    pd.testing.assert_frame_equal(joint, each)


def test_an_estimate_is_not_moved_to_fit_its_bounds():
    options = {"confidence_level": 0.1, "alternative": "less", "population_size": 10_000}
    for simultaneous in (False, True):
        found = estimate_totals([30, 70], simultaneous=simultaneous, **options)
        assert found["estimate"].tolist() == [3000, 7000]
    assert estimate_sum([30, 70], 0, **options)["upper"].item() < 3000


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ({0.0: 99, 0.05: 1}, {0.0: 0, 0.05: 0.05}),
        ({0.0: 99, 0.05: 1}, {0.05: 500}),
        ({0: 99, 50: 1}, {0: 0, 50: 50}),
        (pd.Series({0: 99, 50: 1}), [0, 50]),
    ],
)
def test_amounts_need_bounds(table, values):
    with pytest.raises(ValueError, match=r"Pass bounds=\(least, most\)"):
        estimate_sum(table, values=values, alternative="less")


def test_scales_and_codes_need_no_bounds():
    stars = {1: 2, 2: 0, 3: 8}
    assert estimate_sum(stars, values={s: s for s in stars})["estimate"].item() == pytest.approx(
        2.6
    )
    assert estimate_sum({10: 9, 99: 1}, values={99: 5})["estimate"].item() == pytest.approx(0.5)
    assert estimate_sum({0.0: 99, 0.05: 1}, 0.05)["guaranteed"].item()


def test_bounds_allow_for_a_value_that_was_not_seen():
    options = {"bounds": (0, 1), "alternative": "less"}
    found = estimate_sum({0.0: 99, 0.05: 1}, values={0.0: 0, 0.05: 0.05}, **options).iloc[0]
    none, one = stats.beta.ppf(0.95, [1, 2], [100, 99])
    assert found["upper"] == pytest.approx(none + 0.05 * (one - none), rel=0.05)  # Stringer's.
    assert (found["estimate"], found["guaranteed"]) == (pytest.approx(0.0005), False)
    clean = estimate_sum({0.0: 100}, values={0.0: 0}, **options)
    assert clean["upper"].item() == pytest.approx(none, rel=0.05)


def test_bounds_reach_only_the_groups_that_count():
    options = {"values": {"a": 2}, "bounds": (0, 1000)}
    found = estimate_sum(VOTES, [("mail", ...)], group_sizes=SIZES, **options)
    alone = estimate_sum(VOTES.loc["mail"], population_size=900, **options)
    assert_allclose(found[NUMBERS], alone[NUMBERS])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cells": "a", "bounds": (0, 1)}, "pass values too"),
        ({"values": MARGIN, "bounds": (0, 1)}, "outside the bounds"),
        ({"values": MARGIN, "bounds": (1, -1)}, "two rising numbers"),
        ({"values": MARGIN, "bounds": (-1, np.inf)}, "estimate_mean"),
        ({"values": MARGIN, "unknown": "lost"}, "unknown names the category 'lost'"),
        ({"values": MARGIN, "unknown": "b"}, "values names the category 'b'"),
    ],
)
def test_bad_bounds_and_unknowns_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        estimate_sum(VOTES, **options)


@pytest.mark.parametrize("design", [{}, {"population_size": 4900}, {"group_sizes": SIZES}], ids=str)
def test_items_not_found_take_their_worst_and_best_cases(design):
    lost = pd.Series([4, 3], VOTES.index)
    drawn = VOTES.assign(lost=lost)
    as_a, as_b = VOTES.assign(a=VOTES["a"] + lost), VOTES.assign(b=VOTES["b"] + lost)
    for ask in (
        lambda table, **more: estimate_sum(table, values=MARGIN, **design, **more),
        lambda table, **more: estimate_ratio(table, "a", ["a", "b"], **design, **more),
        lambda table, **more: estimate_totals(table, **design, **more)[:1],
    ):
        found = ask(drawn, unknown="lost")
        assert_allclose(found["lower"], ask(as_b)["lower"])
        assert_allclose(found["upper"], ask(as_a)["upper"])
        assert found["n_labelled"].item() == ask(VOTES)["n_labelled"].item()
        pd.testing.assert_frame_equal(ask(VOTES.assign(lost=0), unknown="lost"), ask(VOTES))


def test_the_estimate_takes_items_not_found_to_be_like_their_group():
    drawn = pd.DataFrame({"a": [10, 0], "b": [10, 20], "lost": [60, 0]}, ["day", "mail"])
    assert estimate_sum(drawn, "a", unknown="lost")["estimate"].item() == pytest.approx(0.4)
    found = estimate_sum(drawn, "a", unknown="lost", group_sizes=SIZES)
    assert found[["observed", "estimate"]].to_numpy().tolist() == [[10, 2000]]
    groups = estimate_totals(drawn, "group", unknown="lost", population_size=500)
    ends = ["estimate", "lower", "upper"]
    assert_allclose(groups[ends], estimate_totals(drawn, "group", population_size=500)[ends])


@pytest.mark.parametrize("simultaneous", [False, True])
def test_guaranteed_bounds_cover_whatever_the_items_not_found_are(simultaneous):
    size, n = 14, 7
    samples = [s for s in product(range(n + 1), repeat=3) if sum(s) == n]
    rows = pd.DataFrame(samples, columns=["cell[all|a]", "cell[all|b]", "cell[all|lost]"])
    options = {"population_size": size, "unknown": "lost", "confidence_level": 0.8}
    reports = [
        estimate_totals(row, simultaneous=simultaneous, **options) for _, row in rows.iterrows()
    ]
    assert all(report["guaranteed"].all() for report in reports)
    lower, upper = np.array([report[["lower", "upper"]] for report in reports]).T
    for a, b in product(range(size + 1), repeat=2):
        found = a, b, size - a - b
        if found[2] >= 0:
            chance = np.array([prod(map(comb, found, s)) for s in samples]) / comb(size, n)
            for truth in range(a, a + found[2] + 1):
                truths = np.array([[truth], [size - truth]])
                covered = (lower <= truths) & (truths <= upper)
                assert (covered.all(axis=0) if simultaneous else covered[0]) @ chance >= 0.8


def test_a_ratio_allows_for_every_kind_that_an_item_not_found_may_be():
    rng = np.random.default_rng(0)
    for _ in range(30):
        above, below = rng.integers(1, 6, (2, 1, 3)) * rng.permuted(
            [[[0, 1, 1]], [[1, 1, 1]]], axis=2
        )
        counts = rng.integers(1, 5, 3)
        census = {"population_size": counts.sum() + 2, "unknown": 3}
        found = estimate_ratio([*counts, 2], above, below, **census).iloc[0]
        for kinds in product(range(3), repeat=2):
            whole = counts + np.bincount(kinds, minlength=3)
            assert (
                found["lower"] - 1e-12
                <= (above @ whole) / (below @ whole)
                <= found["upper"] + 1e-12
            )


def test_many_tables_and_lone_labels_with_items_not_found():
    rows = COUNTIES.assign(**{"cell[all|lost]": [3, 0, 2]}).iloc[:, [0, 1, 3, 2]]
    found = estimate_totals(rows, population_size="size", unknown="lost")
    strata = AS_STRATA.assign(lost=[3, 0, 2])
    expected = estimate_totals(strata, group_sizes=[1000, 400, 90], unknown="lost")
    pd.testing.assert_frame_equal(found, expected)
    lone = estimate_totals({"ok": 18, "lost": 2}, population_size=200, unknown="lost")
    assert lone["lower"].item() == estimate_totals([18, 2], population_size=200)["lower"][0]


def test_an_item_not_found_may_be_anywhere_within_the_bounds():
    options = {"values": {"dented": 5}, "bounds": (-2, 30), "population_size": 12}
    census = estimate_sum({"ok": 6, "lost": 2, "dented": 4}, unknown="lost", **options)
    assert census[["estimate", "lower", "upper"]].to_numpy().tolist() == [[24, 16, 80]]
