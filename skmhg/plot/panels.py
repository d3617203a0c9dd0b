"""Arrange the rows of a report into panels, and draw one panel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._data.claim import Claim
from .._data.class_metrics import REPORTED
from .rows import QUANTITY_KEYS, key_columns, varying
from .style import shorten

_MOST_PANELS = 6
# A value below this share of its axis is too small to read on a linear scale.
_READABLE_SHARE = 0.03


@dataclass(frozen=True)
class Block:
    """Panels side by side that share their `labels`. Each one's rows have a ``position``."""

    labels: list[str]
    panels: list[tuple[str, pd.DataFrame]]


def is_overall(report: pd.DataFrame) -> pd.Series:
    """Find the metrics of all classes together; by name, since a class may be called "all"."""
    names = [name for name, metric in REPORTED.items() if metric.scope != "class"]
    return report.get("metric", pd.Series(index=report.index)).isin(names)


def arrange(report: pd.DataFrame, numbers: pd.DataFrame) -> list[Block]:
    """Give the overall metrics a block, and the other rows one; `numbers` holds what is drawn."""
    keys = key_columns(report)
    places = varying(report, [key for key in keys if key not in QUANTITY_KEYS])
    if not places and "slice" in keys and "metric" not in keys:
        places = ["slice"]  # As in the gap of one slice to another.
    quantity = [key for key in keys if key in QUANTITY_KEYS and key != "metric"]
    quantity = varying(report, quantity[:-1]) + quantity[-1:]

    def names(columns: list[Any]) -> pd.Series:
        labels = report[columns].itertuples(index=False)
        return pd.Series([" / ".join(map(shorten, row)) for row in labels], report.index)

    def block(chosen: pd.Series, down: list[Any], across: list[Any], title: str = "") -> Block:
        # By the labels themselves, since two long ones can be shortened alike.
        position, panel = (
            report[chosen].groupby(columns, sort=False, dropna=False, observed=True).ngroup()
            if columns
            else pd.Series(0, report.index[chosen])
            for columns in (down, across)
        )
        labels = names(down)[chosen].groupby(position).first().tolist() if down else [""]
        titles = names(across) if across else pd.Series(title, report.index)
        parts = numbers[chosen].assign(position=position).groupby(panel)
        return Block(labels, [(titles[rows.index[0]], rows) for _, rows in parts])

    overall = is_overall(report)
    if "metric" not in keys:
        n_quantities = len(report[quantity].drop_duplicates())
        if places and quantity and n_quantities <= _MOST_PANELS:
            return [block(~overall, places, quantity)]
        in_counts = "observed" in report and report["upper"].max() > 1
        return [block(~overall, places + quantity, [], "count" if in_counts else "estimate")]
    blocks = []
    if overall.any():
        by_metric = places or report["metric"][overall].nunique() == 1
        down, across = (places or quantity, ["metric"]) if by_metric else (["metric"], [])
        blocks.append(block(overall, down, across, "all classes"))
    if not overall.all():
        blocks.append(block(~overall, places + quantity, ["metric"]))
    return blocks


def draw_intervals(ax: Axes, rows: pd.DataFrame, claim: Claim, may_be_logarithmic: bool) -> None:
    """Draw a bar and a dot per row. An end that is infinite or not claimed becomes an arrow."""
    position = rows["position"]
    shown = rows.drop(columns="position").replace([-np.inf, np.inf], np.nan)
    for end, claimed in (("lower", claim.lower), ("upper", claim.upper)):
        if not claimed:
            shown[end] = np.nan
    least, most = np.nan_to_num([shown.min(axis=None), shown.max(axis=None)])
    margin = 0.15 * (most - least) or 0.1 * abs(most) or 1
    lower = shown["lower"].fillna(rows["lower"].clip(lower=least - margin))
    upper = shown["upper"].fillna(rows["upper"].clip(upper=most + margin))

    colors = np.where(rows["estimate"].isna(), "0.55", "C0").tolist()
    ax.hlines(position, lower, upper, color=colors, alpha=0.45, lw=5)
    for end, marker in ((lower, "<"), (upper, ">")):
        if (is_open := shown[end.name].isna()).any():
            ax.plot(end[is_open], position[is_open], marker, color="C0", alpha=0.6)
    ax.plot(shown["estimate"], position, "o", color="C0", markersize=4, label="estimate")
    if "truth" in rows:
        ax.plot(rows["truth"], position, "|", color="C3", markersize=9, mew=1.8, label="truth")

    magnitude = shown["estimate"].where(lower > 0, upper)
    smallest = magnitude[magnitude > 0].min()
    if may_be_logarithmic and smallest < _READABLE_SHARE * upper.max():
        # Linear near 0, where many lower bounds lie.
        linear_below = 10 ** np.floor(np.log10(smallest))
        ax.set_xscale("symlog", linthresh=linear_below, linscale=0.7)
        ax.set_xlim(-0.3 * linear_below, 1.4 * max(upper.max(), most))
        ax.locator_params(axis="x", numticks=6)
        ax.xaxis.set_major_formatter("{x:,.15g}")
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
