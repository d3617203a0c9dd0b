"""One table, in the forms in which people hold it."""

import io
from datetime import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from skmhg import (
    Tabulator,
    as_row,
    audit_table,
    estimate,
    estimate_ratio,
    estimate_sum,
    estimate_totals,
)
from skmhg._data.labels import encode
from skmhg._reading.confusion import read_confusion
from skmhg._reading.frames import to_pandas
from skmhg.planning import allocate, draw_sample

COUNTS = [[8, 2], [3, 9]]
SIZES = [100, 300]
LABELS = [
    (["day", "mail"], ["no", "yes"]),
    ([0, 1], [0, 1]),
    ([3, 7], [3, 7]),
    (["day", "mail"], [1, 2]),
    ([False, True], ["no", "yes"]),
]


def records_of(groups, categories, counts=COUNTS):
    group, category = np.divmod(np.repeat(np.arange(4), np.ravel(counts)), 2)
    return pd.DataFrame({"g": np.array(groups)[group], "c": np.array(categories)[category]})


FORMS = {
    "crosstab": lambda r: pd.crosstab(r["g"], r["c"]).rename_axis("group").reset_index(),
    "value_counts": lambda r: r.value_counts(sort=False).reset_index(),
    "size": lambda r: r.groupby(["g", "c"]).size().reset_index(),
    "size by index": lambda r: r.groupby(["g", "c"]).size(),
    "count by index": lambda r: r.value_counts(sort=False).to_frame(),
    "polars pivot": lambda r: pl.from_pandas(r.assign(group=r["g"], n=1)).pivot(
        "c", index="group", values="n", aggregate_function="sum"
    ),
    "polars len": lambda r: pl.from_pandas(r).group_by("g", "c", maintain_order=True).len(),
    "polars lazy": lambda r: pl.from_pandas(r).lazy().group_by("g", "c").len().sort("g", "c"),
    "arrow": lambda r: (
        pa.Table.from_pandas(r)
        .group_by(["g", "c"], use_threads=False)
        .aggregate([([], "count_all")])
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("groups", "categories"), LABELS)
def test_labels_in_columns_are_not_counted(form, groups, categories):
    table = FORMS[form](records_of(groups, categories))
    assert_frame_equal(as_row(table), as_row(pd.DataFrame(COUNTS, groups, categories)))


@pytest.mark.parametrize("labels", [[5, 2], ["ok", "bad"], ["5", "2"], [True, False]])
def test_value_counts_as_a_frame(labels):
    items = [labels[0]] * 27 + [labels[1]] * 3
    expected = estimate(dict(zip(labels, [27, 3], strict=True)))
    assert_frame_equal(estimate(pd.Series(items).value_counts().reset_index()), expected)
    assert_frame_equal(estimate(pl.Series("x", items).value_counts(sort=True)), expected)


@pytest.mark.parametrize(
    "columns",
    [
        {"region": [1, 2], "no": [8, 3], "yes": [2, 9]},
        {"rating": [3, 4, 5], "votes": [8, 3, 20]},
        {"store": [101, 205], "0": [8, 3], "1": [2, 9]},
        {"shop": [101, 205, 317], "no": [8, 3, 1], "yes": [2, 9, 4]},
        {"storeId": [7, 31], "no": [8, 3], "yes": [2, 9]},
        {"none": [3, 4, 5], "1": [8, 3, 1], "2": [2, 9, 4]},
        {"P": [2, 3, 1], "N": [18, 17, 19]},
    ],
)
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_numbered_rows_of_named_numbers_are_refused_with_a_remedy(columns, library):
    with pytest.raises(ValueError, match="may hold labels or counts"):
        estimate(library(columns))
    first, *rest = columns.values()
    renamed = dict(zip(["group", *list(columns)[1:]], [first, *rest], strict=True))
    assert estimate(library(renamed))["observed"].sum() == np.sum(rest)


LIBRARIES = pd.DataFrame, pl.DataFrame, pa.table
NAMES = ["P", "site", "y", "n", "id", "shop", "year", "label", "none", "0", "1", "2", "faulty"]


def reading_of(frame):
    """The groups, categories and counts, or None if the frame is refused."""
    try:
        report = estimate(frame, method="wald")
    except ValueError:
        return None
    return report[["group", "category", "observed"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "shape", ["numbers", "one row", "text first", "text last", "group", "count", "two texts"]
)
def test_tables_of_one_shape_and_type_are_read_alike(shape):
    rng = np.random.default_rng(0)
    for _ in range(40):
        names = rng.permutation(NAMES)[:3].tolist()
        n_rows = 1 if shape == "one row" else rng.integers(2, 5)
        # Small and running numbers are those that look most like labels.
        a, b, c = rng.integers(0, rng.choice([2, 4, 300]), (3, n_rows)).tolist()
        ids, words = (rng.permutation(n_rows) + rng.integers(3)).tolist(), list("wxyz"[:n_rows])

        def pivot(groups, categories, *columns):
            rows = zip(groups, zip(*columns, strict=True), strict=True)
            return [[g, *cell] for g, row in rows for cell in zip(categories, row, strict=True)]

        columns, expected = {
            "numbers": ([rng.choice([ids, a]).tolist(), b, c], None),
            "one row": ([a, b, c], pivot([0] * n_rows, names, a, b, c)),
            "text first": ([words, ids, c], pivot(words, names[1:], ids, c)),
            "text last": ([ids, b, words], pivot(words, names[:2], ids, b)),
            "group": ([ids, b, c], pivot(ids, names[1:], b, c)),
            "count": ([[7] * n_rows, ids, c], pivot([7], ids, *zip(c))),
            "two texts": ([["v"] * n_rows, words, c], pivot(["v"], words, *zip(c))),
        }[shape]
        names[0] = "group" if shape == "group" else names[0]
        names[2] = "count" if shape == "count" else names[2]
        for library in LIBRARIES:
            assert reading_of(library(dict(zip(names, columns, strict=True)))) == expected


def test_each_remedy_for_numbered_rows_works():
    table = pd.DataFrame({"bad": [1, 0, 2], "ok": [19, 20, 18]})
    with pytest.raises(ValueError, match="may hold labels or counts"):
        estimate(table.sort_values("ok"))
    for remedy in (table.to_numpy(), table.rename_axis("group")):
        assert estimate(remedy)["observed"].tolist() == [1, 19, 0, 20, 2, 18]
    assert estimate(table.set_index("bad"))["group"].tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.DataFrame({"faulty": [1, 4], "total": [20, 20]}, ["a", "b"]), "include the other"),
        ({"faulty": 5, "Total": 40}, "include the other"),
        (pd.DataFrame({"g": ["a", "b"], "faulty": [1, 4], "size": [20, 20]}), "row's total"),
        (pd.DataFrame({"g": ["a", "b"], "no": [1, 4], "note": ["x", "y"]}), "hold labels"),
        ({"yes": 130.4, "no": 69.6}, "Do not round.*sample_weight"),
        (as_row([3, 4]) * 1.5, "Do not round.*sample_weight"),
        (np.array([True, False, True]), "estimate_mean"),
    ],
)
def test_what_is_no_table_of_counts(table, message):
    with pytest.raises(ValueError, match=message):
        estimate_totals(table)


def test_groups_called_n_and_s_are_no_margins():
    table = pd.DataFrame(COUNTS, ["N", "S"], ["y", "n"])
    assert estimate_totals(table, "group", group_sizes={"N": 500, "S": 500})["lower"].sum() == 1000


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize("entries", [[1, 0, 1, 1, 0] * 80, [5, 3, 4, 1, 0] * 3])
def test_a_long_bare_vector_has_no_categories_to_name(kind, entries):
    for options in ({"cells": 1}, {"values": {0: 0, 1: 1}}, {"cells": {"a": [0], "b": [1]}}):
        with pytest.raises(ValueError, match="estimate_mean"):
            estimate_sum(kind(entries), **options)
    with pytest.raises(ValueError, match="estimate_mean"):
        estimate_ratio(kind(entries), 1, [0, 1])
    assert estimate_sum(dict(enumerate(entries)), 0)["observed"].item() == entries[0]
    first = np.arange(len(entries)) == 0
    assert estimate_sum(kind(entries), first)["observed"].item() == entries[0]
    assert estimate_sum(kind(entries), values=2 * first)["observed"].item() == 2 * entries[0]


def test_counted_numbers_are_no_bare_vector():
    assert estimate_sum(pd.Series(np.arange(90) % 30).value_counts(), 1)["observed"].item() == 3


@pytest.mark.parametrize("form", ["value_counts", "polars len", "arrow"])
def test_a_list_of_counts_needs_sizes_with_labels(form):
    with pytest.raises(ValueError, match="no set order"):
        estimate(FORMS[form](records_of(*LABELS[0])), group_sizes=SIZES)


@pytest.mark.parametrize(
    "labels", [[[1, 2], [1]], [(1, 2), (1,)], [{1}, {2}], [np.ones(2), np.ones(1)]], ids=str
)
def test_several_labels_for_an_item_are_refused(labels):
    for values in (labels, pd.Series(labels), to_pandas(pl.Series([[1, 2], [1]]))):
        with pytest.raises(ValueError, match="multi-label"):
            encode(values)


def test_polars_structs_time_zones_and_decimals():
    late = pl.Series([datetime(2024, 5, 1, 23)] * 2).dt.replace_time_zone("America/New_York")
    records = pl.DataFrame({"category": ["a", "b"], "day": late, "meta": [{"x": 1, "y": "z"}] * 2})
    rows = Tabulator(table="day").fit_transform(records)
    assert list(map(str, rows.index)) == ["2024-05-01 23:00:00-04:00"]
    table, expected = {"a": 9, "b": 3}, estimate_sum([9, 3], values=[0, 4.5])
    prices = pl.DataFrame({"category": ["b"], "price": [Decimal("4.50")]})
    for values in (prices, {"b": Decimal("4.5")}, pl.Series([Decimal(0), Decimal("4.5")])):
        assert_frame_equal(estimate_sum(table, values=values), expected)


def test_unused_categories_are_no_classes_and_no_slips():
    records = records_of(["ham", "spam"], ["ham", "spam"])
    typed = records.astype(pd.CategoricalDtype(["ham", "other", "spam"]))
    expected, found = (
        audit_table(
            pd.crosstab(r["g"], r["c"], dropna=False), r["g"].value_counts() * 9, metrics="f1_macro"
        )
        for r in (records, typed)
    )
    assert_frame_equal(found, expected)
    cleaned = records.astype(pd.CategoricalDtype(["Ham", "ham", "spam"]))
    assert estimate(cleaned["c"].value_counts())["observed"].tolist() == [11, 11, 0]
    rows = Tabulator(category="c", table="g").fit_transform(cleaned)
    assert rows.to_numpy().tolist() == [[0, 8, 2], [0, 3, 9]]


@pytest.mark.parametrize("function", [estimate, estimate_totals, audit_table])
def test_one_check_of_orientation_serves_every_function(function):
    table = pd.DataFrame(COUNTS, ["forest", "open"], ["forest", "open"])
    table, areas = table.rename_axis(index="reference", columns="map"), [1000, 9000]
    with pytest.raises(ValueError, match=r"Pass table\.T"):
        function(table, group_weights=areas)
    assert len(function(table.T, group_weights=areas))


def test_true_classes_may_be_the_groups_of_a_total():
    table = pd.DataFrame(COUNTS).rename_axis(index="true", columns="predicted")
    expected = estimate_totals(COUNTS, group_sizes=SIZES)
    assert_frame_equal(estimate_totals(table, group_sizes=pd.Series(SIZES, table.index)), expected)
    other = table.set_axis(pd.Index(["mail", "web"], name="ref"))
    assert_frame_equal(estimate_totals(other, group_sizes=SIZES), expected)


@pytest.mark.parametrize(
    "content",
    [
        "g,no,yes\nday,8,2\n,,\nmail,3,9\n,,\n",
        "g,no,yes,\nday,8,2,\nmail,3,9,\n",
        ",no,yes\nday,8,2\nmail,3,9\n",
    ],
)
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, lambda f: pd.read_csv(f, index_col=0)])
def test_tables_as_spreadsheets_save_them(content, read):
    assert_frame_equal(as_row(read(io.StringIO(content))), as_row(pd.DataFrame(COUNTS, *LABELS[0])))


def test_a_list_of_cells_in_integers_needs_a_name_for_its_counts():
    table = pl.DataFrame({"g": [0, 0, 1, 1], "c": [0, 1, 0, 1], "items": [8, 2, 3, 9]})
    with pytest.raises(ValueError, match="last column 'count'"):
        estimate(table)
    assert_frame_equal(estimate(table.rename({"items": "count"})), estimate(COUNTS))


def test_a_mask_or_a_prior_from_polars_goes_by_label():
    table = {"bad": 3, "ok": 17}
    assert estimate_sum(table, pl.DataFrame({"ok": [False], "bad": [True]}))["observed"][0] == 3
    prior = pl.DataFrame({"state": ["ok", "bad"], "share": [0.9, 0.1]})
    assert_frame_equal(estimate(table, prior=prior), estimate(table, prior=[0.1, 0.9]))


def test_a_sample_is_planned_and_drawn_from_polars():
    records = records_of(*LABELS[0])
    items = pl.from_pandas(records)
    plan = allocate(11, items["g"].value_counts())
    assert plan.to_dict() == {"day": 5, "mail": 6}
    drawn = (draw_sample(frame, plan, group="g", random_state=0) for frame in (items, records))
    assert_frame_equal(*drawn)


def test_the_labels_may_stand_in_any_column():
    table = pd.DataFrame({"no": [8, 3], "g": ["day", "mail"], "yes": [2, 9]})
    assert_frame_equal(as_row(table), as_row(table.set_index("g")))


def test_a_slip_is_named_among_the_numbers_that_it_made_text():
    with pytest.raises(ValueError, match="Column 'yes' holds numbers as text, such as '1,200'"):
        estimate(pd.read_csv(io.StringIO('g,no,yes\nday,8,2\nmail,3,"1,200"\n')))


def test_records_are_not_taken_for_counts():
    with pytest.raises(ValueError, match="Records must be counted first"):
        estimate(records_of(*LABELS[0]).assign(age=30))


@pytest.mark.parametrize(
    "sizes",
    [
        pl.Series(SIZES),
        pl.DataFrame({"items": SIZES}),
        pa.array(SIZES),
        pa.chunked_array([SIZES]),
        pl.DataFrame({"g": [0, 1], "len": SIZES[::-1]}),
        pd.DataFrame({"0": [300], "1": [100]}),
        pd.DataFrame({"g": [0, 1], "items": SIZES[::-1]}),
    ],
)
def test_sizes_go_by_label_only_if_they_have_labels(sizes):
    table = pd.DataFrame(COUNTS, pd.Index([1, 0], name="g"), ["no", "yes"])
    assert_frame_equal(as_row(table, group_sizes=sizes), as_row(table, group_sizes=SIZES))


def test_other_values_pass_through_to_pandas():
    for value in ([1], np.ones(2), {"a": 1}, None, range(3), pd.Index([1]), object()):
        assert to_pandas(value) is value


LARGE = [2**53, 2**53 + 1, None, 2**53]


@pytest.mark.parametrize("values", [LARGE, pl.Series(LARGE), pa.array(LARGE)])
def test_large_integers_stay_apart_beside_a_missing_one(values):
    codes, labels = encode(to_pandas(values))
    assert (codes.tolist(), labels) == ([0, 1, -1, 0], (2**53, 2**53 + 1))


def test_large_integers_that_became_floats_are_refused():
    with pytest.raises(ValueError, match="too large to tell"):
        Tabulator(missing="group_count").fit(pd.DataFrame({"category": LARGE}))


def test_whole_floats_among_objects_are_integers():
    labels = encode(pd.Series([0.0, np.float64(1), None, 1], dtype=object))[1]
    assert list(map(repr, labels)) == ["0", "1"]


def test_one_number_written_two_ways_is_refused():
    with pytest.raises(ValueError, match="differ only"):
        Tabulator().fit(pd.DataFrame({"category": ["1", "1.0", "2"]}))
    assert len(Tabulator().fit(pd.DataFrame({"category": ["1.1", "1.10", "10"]})).categories_) == 3


@pytest.mark.parametrize(
    "counts",
    [
        {"AA": 10, "Aa": 6, "aa": 3},
        {"all": 10, "some": 6, "none": 4},
        {"none": 4, "some": 6, "all": 10},
        {"y": 10, "n": 10},
        {"none": 5, "partial": 3, "total": 2},
        {"all": 10, "most": 6, "few": 4},
    ],
)
@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_labels_that_only_look_like_slips(counts, kind):
    report = estimate(kind(counts))
    assert dict(zip(report["category"], report["observed"], strict=True)) == counts


def test_slips_are_still_refused():
    assert len(estimate({"AA": 10, "Aa": 6, "unread": 1})) == 3
    with pytest.raises(ValueError, match="differ only"):
        estimate(pd.Series(["yes", "Yes", "no"]).value_counts())
    for margin in ("All", "Total", "total", "Sum", "Grand Total"):
        with pytest.raises(ValueError, match="holds the totals"):
            estimate({"a": 6, "b": 4, margin: 10})


def test_true_and_false_are_labels_where_the_table_has_them():
    table = {False: 27, True: 3}
    assert_allclose(estimate_ratio(table, True, [True, False])["estimate"], 0.1)
    assert estimate_sum(table, [True])["observed"].item() == 3
    assert estimate_sum(table, pd.Series({False: True, True: False}))["observed"].item() == 27
    assert estimate_sum({"a": 27, "b": 3}, [True, False])["observed"].item() == 27
    with pytest.raises(ValueError, match="labels or a mask"):
        estimate_sum(table, np.array([True, False]))


@pytest.mark.parametrize("cells", [[(1, 1), (1, 1)], [(1, ...), (..., 1)], [1, (1, 1)]])
def test_a_cell_listed_twice_is_refused_where_it_would_count(cells):
    with pytest.raises(ValueError, match=r"cell \(1, 1\) more than once.*values"):
        estimate_sum(COUNTS, cells)
    assert 9 in estimate(COUNTS, cells=cells)["observed"].tolist()


def test_a_category_alone_is_its_cell_in_every_group():
    table = pd.DataFrame(COUNTS, ["day", "mail"], ["ham", "spam"])
    expected = estimate_sum(table, [(..., "spam")], group_sizes=SIZES)
    for cells in ("spam", ["spam"], np.array(["spam"]), table.columns[1:], pl.Series(["spam"])):
        assert_frame_equal(estimate_sum(table, cells, group_sizes=SIZES), expected)
    with pytest.raises(ValueError, match=r"write \('day', \.\.\.\)"):
        estimate_sum(table, ["day"])


@pytest.mark.parametrize("function", [estimate, as_row, audit_table])
@pytest.mark.parametrize("stacked", [False, True])
def test_named_axes_show_a_transposed_table(function, stacked):
    records = records_of([0, 1], [0, 1])
    table, sizes = pd.crosstab(records["c"], records["g"]), records["g"].value_counts() * 10
    with pytest.raises(ValueError, match="names the table's columns"):
        function(table.stack() if stacked else table, group_sizes=sizes)
    expected = function(COUNTS, group_sizes=[100, 120])
    assert_frame_equal(function(table.T, group_sizes=sizes), expected)


CONFUSION = [[49, 1], [5, 45]]


def accuracy(*arguments, **options):
    return audit_table(*arguments, **options)["estimate"][0]


def test_the_axes_of_a_confusion_matrix_are_read_for_their_meaning():
    table = pd.DataFrame(CONFUSION).rename_axis(index="y_pred", columns="y_true")
    assert_allclose(accuracy(table, [900, 100]), 0.972)
    with pytest.raises(ValueError, match=r"Pass table\.T"):
        audit_table(table.T, [900, 100])
    with pytest.raises(ValueError, match="those of the predicted classes"):
        audit_table(table, pd.Series([900, 100]).rename_axis("y_true"))


def test_row_numbers_are_not_classes():
    numbered = pd.DataFrame(CONFUSION, columns=[1, 2])
    with pytest.raises(ValueError, match="rows are numbered from 0"):
        audit_table(numbered, [900, 100])
    with pytest.raises(ValueError, match="columns are numbered from 0"):
        audit_table(pd.DataFrame(CONFUSION, ["ham", "spam"]), [900, 100])
    assert_allclose(accuracy(numbered.set_axis([1, 2]), {2: 100, 1: 900}), 0.972)
    assert_allclose(accuracy(pd.DataFrame(CONFUSION), [900, 100]), 0.972)


@pytest.mark.parametrize("classes", [["a", "b", "c"], None])
@pytest.mark.parametrize("parameter", ["group_sizes", "group_weights"])
def test_sizes_may_omit_a_class_that_is_never_predicted(classes, parameter):
    counts = np.array([[45, 2, 3], [0, 0, 0], [5, 1, 44]])
    table = counts if classes is None else pd.DataFrame(counts, classes, classes)
    first, second, third = classes or range(3)
    for function in (audit_table, estimate_totals, estimate):
        report = function(table, **{parameter: pd.Series({third: 100, first: 900})})
        assert_frame_equal(report, function(table, **{parameter: [900, 0, 100]}))
        with pytest.raises(ValueError, match="lacks"):
            function(table, **{parameter: {first: 900, second: 100}})


def test_weights_are_matched_like_sizes():
    table = pd.DataFrame(COUNTS, ["day", "mail"], ["no", "yes"])
    report = estimate_sum(table, "yes", group_weights={"mail": 1.5, "day": 0.25})
    assert_allclose(report["estimate"], 0.25 * 2 / 10 + 1.5 * 9 / 12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group_weights": [1, 0]}, "must be positive, but is 0 for group 1"),
        ({"group_weights": [1, -1]}, "group_weights of group 1 is -1"),
        ({"group_weights": [1, np.nan]}, "missing"),
        ({"group_weights": {0: 0.1, 1: 0.2, "Total": 0.3}}, "has the unknown"),
        ({"group_weights": [1, 2], "group_sizes": SIZES}, "not both"),
        ({"group_weights": [1, 2], "population_size": 400}, "not both"),
    ],
)
def test_bad_weights_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        estimate_sum(COUNTS, 1, **options)


def test_cells_that_a_list_of_counts_omits_are_empty():
    assert_array_equal(as_row({("a", "x"): 3, ("b", "y"): 4}), [[3, 0, 0, 4]])


@pytest.mark.parametrize("labelled", [False, True])
def test_items_not_found_are_no_class_of_a_confusion_matrix(labelled):
    table, unknown = [[49, 1, 3], [5, 45, 0]], 2
    if labelled:
        table, unknown = pd.DataFrame(table, ["a", "b"], ["a", "b", "cloud"]), "cloud"
    tables = read_confusion(table, [900, 100], unknown=unknown)
    assert tables.cells.tolist() == [CONFUSION]
    assert (tables.unknown.tolist(), tables.seen.tolist()) == ([[3, 0]], [[900, 100]])
