from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import intervals, predictions

import skmhg
from skmhg import as_row, estimate
from skmhg._estimators.methods import METHODS

TABLE = pd.DataFrame([[8, 2, 0], [1, 6, 3]], ["mail", "day"], ["a", "b", "c"])
SIZES = pd.Series({"day": 300, "mail": 100})
NUMBERS = ["observed", "estimate", "lower", "upper"]


def test_it_is_built_on_the_estimators():
    report = estimate(TABLE, group_sizes=SIZES)
    X = as_row(TABLE, group_counts=[90, 290])
    assert report.columns.tolist() == ["group", "category", *NUMBERS]
    assert report.iloc[4, :3].tolist() == ["day", "b", 6]
    assert_allclose(report["estimate"], predictions(skmhg.XYBayes(population_size=400), X)[0])
    assert_array_equal(
        report[["lower", "upper"]], intervals(skmhg.ExactInterval(population_size=400), X)[0]
    )


@pytest.mark.parametrize(
    "table",
    [
        TABLE.to_numpy(),
        TABLE.to_numpy().tolist(),
        TABLE.stack(),
        TABLE.astype("Int8"),
        TABLE * 1.0,
        as_row(TABLE),
    ],
)
def test_forms_of_a_table(table):
    found = estimate(table, group_sizes=[100, 300])
    assert_allclose(found[NUMBERS], estimate(TABLE, group_sizes=SIZES)[NUMBERS])


def test_labels_keep_their_type():
    assert estimate(pd.Series({"007": 3, "1.0": 4}))["category"].tolist() == ["007", "1.0"]
    assert estimate({7: 3, 2: 4})["category"].tolist() == [7, 2]


@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        ("goodman", skmhg.GoodmanInterval()),
        ("wilson", skmhg.GoodmanInterval(simultaneous=False)),
        ("quesenberry_hurst", skmhg.QuesenberryHurstInterval()),
        ("Fitzpatrick–Scott", skmhg.FitzpatrickScottInterval()),
        ("sisonglaz", skmhg.SisonGlazInterval()),
        ("wald", skmhg.WaldInterval()),
        ("wald-cc", skmhg.WaldCCInterval()),
        ("dirichlet", skmhg.DirichletInterval()),
    ],
)
def test_methods(method, estimator):
    assert_allclose(
        estimate(TABLE, method=method)[["lower", "upper"]], intervals(estimator, as_row(TABLE))[0]
    )
    with pytest.raises(ValueError, match="cannot use group_counts or group_sizes"):
        estimate(TABLE, method=method, group_sizes=SIZES)


def test_an_empty_cell_has_room():
    assert estimate([[3, 2], [5, 0]])["upper"].iloc[3] > 0.2


def test_a_lone_label_gets_the_whole_error_rate():
    options = {"population_size": 200, "alternative": "greater"}
    expected = estimate([20, 0], simultaneous=False, **options)["lower"][0]
    assert estimate({"good": 20}, **options)["lower"].item() == expected


@pytest.mark.parametrize("method", [*METHODS])
def test_a_lone_label_is_bounded_as_if_another_were_listed(method):
    lone, listed = (
        estimate(table, population_size=1000, method=method)
        for table in ({"ok": 30}, {"ok": 30, "bad": 0})
    )
    assert_allclose(lone[NUMBERS], listed[NUMBERS].head(1))


def test_a_lone_label_is_not_taken_for_certainty():
    report = estimate(pd.Series(["good"] * 20).value_counts(), population_size=200)
    assert report["lower"].item() == estimate([20, 0], population_size=200)["lower"][0] < 200


@pytest.mark.parametrize("table", [[[3, 2], [0, 0]], [[1, 0], [0, 0]], [[0, 0], [0, 0]]])
def test_little_or_no_sample(table):
    report = estimate(table, group_sizes=[40, 60])
    assert_allclose(report.groupby("group")["estimate"].sum(), [40, 60])
    assert report[["lower", "upper"]].to_numpy()[2:].tolist() == [[0, 60], [0, 60]]
    assert np.isfinite(estimate(table)[NUMBERS]).all(axis=None)


def test_a_group_that_the_crosstab_lacks_is_added():
    report = estimate(TABLE, group_sizes={"late": 7, **SIZES})
    assert report.tail(1)[["group", "observed", "lower", "upper"]].to_numpy().tolist() == [
        ["late", 0, 0, 7]
    ]


def test_sizes_name_the_groups_of_a_bare_table():
    for sizes in (
        {"b": 100, "a": 300},
        pd.Series({"a": 100, "b": 300}),
        pd.Series({1: 300, 0: 100}),
    ):
        report = estimate(TABLE.to_numpy(), group_sizes=sizes)
        assert_allclose(report["estimate"].to_numpy().reshape(2, 3).sum(axis=1), [100, 300])
        assert set(report["group"]) == set(sizes.keys())
    with pytest.raises(ValueError, match="their orders may differ"):
        estimate(TABLE.to_numpy(), group_sizes=pd.Series({"mail": 300, "day": 100}))


def test_a_census_is_exact():
    for options in ({"population_size": 20}, {"group_sizes": [10, 10]}):
        assert_array_equal(
            estimate(TABLE, **options)[NUMBERS], np.tile(TABLE.to_numpy().reshape(-1, 1), 4)
        )


def test_estimates_lie_within_the_bounds_near_a_census():
    report = estimate([[999, 0], [0, 50]], group_sizes=[1000, 51])
    assert report["upper"][1] == 0
    assert report["estimate"].between(report["lower"], report["upper"]).all()
    assert_allclose(report.groupby("group")["estimate"].sum(), [1000, 51])


def test_the_papers_prior_is_left_as_it_is():
    report = estimate([90, 0], population_size=1000, prior="uniform", concentration=np.inf)
    assert_allclose(report["estimate"], [545, 455])


def test_chosen_cells():
    report = estimate(TABLE, group_sizes=SIZES, cells=[(..., "b")])
    assert report[["group", "category"]].to_numpy().tolist() == [["mail", "b"], ["day", "b"]]
    assert (report["upper"].to_numpy() < estimate(TABLE, group_sizes=SIZES)["upper"][[1, 4]]).all()
    assert report.equals(estimate(TABLE, group_sizes=SIZES, cells=TABLE.isin([2, 6]).iloc[::-1]))


def test_weighted_groups_are_unlimited_and_give_the_unit():
    report = estimate(TABLE, group_weights={"day": 7.5, "mail": 2.5, "late": 0})
    huge = estimate(TABLE, group_sizes={"day": 75 * 10**12, "mail": 25 * 10**12, "late": 0})
    assert_allclose(report[["lower", "upper"]], huge[["lower", "upper"]] / 1e13, atol=1e-8)
    assert_allclose(report["estimate"], huge["estimate"] / 1e13, atol=1e-6)


def many_tables():
    rng = np.random.default_rng(0)
    records = pd.DataFrame(
        {
            "state": rng.choice(["GA", "AL"], 600),
            "county": rng.choice([7, 3, 5], 600),
            "mode": rng.choice(["mail", "day"], 600),
            "category": rng.choice(["a", "b", "c"], 600, p=[0.7, 0.25, 0.05]),
        }
    )
    rows = skmhg.Tabulator(table=["state", "county"], group="mode").fit_transform(records)
    return rows.assign(size=np.arange(1, 7) * 1000)


@pytest.mark.parametrize("options", [{}, {"cells": [(..., "b")]}, {"method": "goodman"}], ids=str)
def test_each_of_many_tables_has_its_own_bounds_under_its_labels(options):
    rows = many_tables()
    report = estimate(rows, population_size="size", **options)
    assert report.columns.tolist() == ["state", "county", "group", "category", *NUMBERS]
    for name, row in rows.iterrows():
        alone = estimate(row.drop("size"), population_size=row["size"], **options)
        found = report[(report["state"] == name[0]) & (report["county"] == name[1])]
        columns = ["group", "category", "observed", "lower", "upper"]
        assert found[columns].to_numpy().tolist() == alone[columns].to_numpy().tolist()


def test_many_tables_share_their_prior():
    rows = many_tables()
    pooled = predictions(skmhg.XYBayes(population_size="size"), rows)
    assert_allclose(estimate(rows, population_size="size")["estimate"], pooled.ravel())


def test_covariates_move_the_estimates_only():
    rows = many_tables()
    plain = estimate(rows, population_size="size")
    rows["before"] = rows["cell[day|a]"] / rows.drop(columns="size").sum(axis=1)
    report = estimate(rows, population_size="size", covariates=["before"], penalty=0.1)
    assert report.drop(columns="estimate").equals(plain.drop(columns="estimate"))
    assert abs(report["estimate"] - plain["estimate"]).max() > 1


def test_the_tables_index_may_not_hide_a_column():
    with pytest.raises(ValueError, match="index is named 'group'"):
        estimate(many_tables().rename_axis(["state", "group"]), population_size="size")


RECORDS = pd.DataFrame({"g": list("aabbb") * 5, "c": list("xyxyy") * 5})


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pd.crosstab(RECORDS["g"], RECORDS["c"], margins=True), {}, "'All' holds the totals"),
        (pd.crosstab(RECORDS["g"], RECORDS["c"], margins=True, margins_name="Σ"), {}, "totals"),
        (pd.crosstab(RECORDS["g"], RECORDS["c"], normalize=True), {}, r"cell \('a', 'x'\) is 0.2"),
        (RECORDS, {}, "Records must be counted first"),
        (pd.DataFrame({"category": [1, 2], "n": [5, 6]}), {}, "may hold labels or counts"),
        (TABLE.assign(population_size=400), {}, "column 'population_size' among its counts"),
        (TABLE > 0, {}, "boolean"),
        (TABLE.replace(0, np.nan), {}, r"cell \('mail', 'c'\) is missing"),
        (np.ma.masked_equal([1, 2], 2), {}, "missing"),
        (TABLE.set_axis(["a", "b", " B"], axis=1), {}, "differ only"),
        (TABLE.set_axis(["a", None]), {}, "blank label"),
        ([], {}, "shape"),
        (TABLE, {"group_sizes": {"day": 300, "post": 100}}, "lacks 'mail'"),
        (TABLE, {"group_sizes": {"total": 400, **SIZES}}, "holds the totals"),
        (TABLE, {"group_sizes": [5, 300]}, "10 items of group 'mail', more than its size of 5"),
        (TABLE, {"group_sizes": [0.25, 0.75]}, "not shares"),
        (TABLE, {"group_sizes": [1, 2, 3]}, "each of the 2 groups"),
        (TABLE, {"group_sizes": SIZES, "population_size": 500}, "add up to 400"),
        (TABLE, {"group_sizes": SIZES, "group_counts": SIZES}, "not both"),
        (TABLE, {"method": "magic"}, "method must be one of"),
        (TABLE, {"method": "sison-glaz", "alternative": "less"}, "does not define alternative"),
        (TABLE, {"method": "wald", "prior": "uniform"}, "does not define prior"),
        (TABLE, {"cells": [("mail", "z")]}, "category 'z'"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        estimate(table, **options)


def test_reports_share_no_header():
    with suppress(ValueError):  # From pandas 3 on, it is read-only.
        estimate([3, 4]).columns.values[0] = "changed"
    assert estimate([3, 4]).columns[0] == "group"
