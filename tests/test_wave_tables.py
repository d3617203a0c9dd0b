"""Reading a table for each wave."""

from datetime import date

import pandas as pd
import polars as pl
import pytest

from skmhg import Tabulator, sequential_sum
from skmhg.plot import WaveDisplay

RECORDS = pd.DataFrame(
    {"wave": [2, 2, 1, 1, 10, 10], "category": ["bad", "ok"] * 3, "n": [9, 41, 1, 19, 4, 96]}
)
IN_ORDER = [{"bad": 1, "ok": 19}, {"bad": 9, "ok": 41}, {"bad": 4, "ok": 96}]


def test_numbered_waves_are_taken_in_their_order():
    report = sequential_sum(Tabulator(table="wave", count="n").fit_transform(RECORDS), "bad")
    assert report["wave"].tolist() == [1, 2, 10]
    assert report["upper"].equals(sequential_sum(IN_ORDER, "bad")["upper"])


def test_a_frame_with_a_row_per_wave_is_refused_with_a_remedy_that_works():
    frame = pd.DataFrame(IN_ORDER)
    with pytest.raises(ValueError, match=r"to_dict\('records'\)"):
        sequential_sum(frame, "bad")
    assert sequential_sum(frame.to_dict("records"), "bad").equals(sequential_sum(IN_ORDER, "bad"))


def test_a_transposed_wave_is_refused():
    table = pd.DataFrame({"ok": [44, 49], "bad": [6, 1]}, index=["shop", "depot"])
    with pytest.raises(ValueError, match="Table 2 has the first wave's categories as its rows"):
        sequential_sum([table, table.T], "bad", population_size=4000)


DAYS = ["2027-02-01", "2027-01-31", "2026-12-25"]


@pytest.mark.parametrize(
    ("frame", "days"),
    [
        (pd.DataFrame, DAYS),
        (pd.DataFrame, pd.PeriodIndex(DAYS, freq="D")),
        (pd.DataFrame, pd.to_datetime(DAYS).tz_localize("Asia/Tokyo")),
        (pd.DataFrame, ["10", "9", "2"]),
        (pl.DataFrame, [date.fromisoformat(day) for day in DAYS]),
    ],
)
def test_dated_waves_are_taken_in_order_of_time(frame, days):
    records = frame({"day": days, "category": ["bad"] * 3, "n": [1, 2, 4]})
    report = sequential_sum(Tabulator(table="day", count="n").fit_transform(records), "bad")
    assert report["observed"].tolist() == [4, 6, 7]


def test_named_waves_keep_their_order_unless_some_are_dated():
    records = pd.DataFrame({"day": ["pilot", "main", "extra"], "category": "bad", "n": [1, 2, 4]})
    tabulator = Tabulator(table="day", count="n")
    assert sequential_sum(tabulator.fit_transform(records), "bad")["observed"].tolist() == [1, 3, 7]
    with pytest.raises(ValueError, match="The wave 'pilot' has no place"):
        sequential_sum(tabulator.fit_transform(records.replace("main", DAYS[0])), "bad")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_ordered_categories_give_the_order_of_waves(library):
    columns = {"day": ["extra", "pilot", "main"], "category": ["bad"] * 3, "n": [4, 1, 2]}
    order = ["pilot", "skipped", "main", "extra"]
    if library == "pandas":
        records = pd.DataFrame(columns).astype({"day": pd.CategoricalDtype(order, ordered=True)})
    else:
        records = pl.DataFrame(columns, schema_overrides={"day": pl.Enum(order)})
    rows = Tabulator(table="day", count="n").fit_transform(records)
    report = sequential_sum(rows, "bad")
    assert rows.index.tolist() == columns["day"]
    assert report["wave"].tolist() == ["pilot", "main", "extra"]
    assert report["observed"].tolist() == [1, 3, 7]


def test_a_threshold_of_zero_is_within_the_plot():
    report = sequential_sum([{"a": 900, "b": 100}] * 2, values={"a": 1, "b": -1})
    display = WaveDisplay.from_report(report, threshold=0)
    assert display.ax_.get_ylim()[0] < 0 < report["lower"].min()


def test_one_tied_wave_of_y_and_n_is_read():
    assert sequential_sum([{"y": 10, "n": 10}], "y")["estimate"].item() == 0.5
