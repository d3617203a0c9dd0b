"""Estimates with their intervals."""

from collections.abc import Sequence
from typing import Any, Literal, Self, TypeAlias

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from .._data.types import Alternative, ColumnLike, RowsLike, TableLike
from .._estimators.forwarding import final_step
from .._reading.frames import to_pandas
from .._reading.validation import check_choice, check_claim, check_columns
from .._reports.classifier import audit_classifier
from .panels import Block, arrange, draw_intervals, is_overall
from .rows import true_values
from .style import PLAIN, given_axes, label_room, report_of, set_labels

_Axes: TypeAlias = Axes | Sequence[Axes] | np.ndarray

_NUMBERS = ["estimate", "lower", "upper"]
_MOST_LABELS = 150
_TALL_FROM = 40
# Values that span less than this share of their distance from 0 are drawn without it.
_LEAST_SPAN = 0.1
_ROW_HEIGHT = 0.19


class IntervalDisplay:
    """Estimates and intervals: a row per cell, sum, area, class or slice, and a panel per metric.

    A row without an estimate has a grey bar. Differences, and negative values not far from
    zero, get a line there.

    Parameters
    ----------
    report : DataFrame
        From `estimate`, `estimate_sum`, `estimate_totals`, `estimate_ratio`, `estimate_mean`,
        `predict_sum`, an audit or `compare_classifiers`, or some of its rows. The columns before
        its numbers name the rows.
    truth : array-like, dict, Series or DataFrame, optional
        The true values: one per row of `report`, or by label, as in a crosstab or the report of
        a census. Labels that `report` lacks are ignored.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        That of the report. The end that it does not bound is drawn as an arrow.

    Attributes
    ----------
    ax_ : Axes or ndarray of Axes
        The panels. Beside metrics per class, a lone accuracy stands in the figure's title.
    figure_ : Figure
        Their figure.

    See Also
    --------
    TableDisplay : The cells of a table as a heat map.

    Examples
    --------
    >>> from skmhg import estimate
    >>> from skmhg.plot import IntervalDisplay
    >>> display = IntervalDisplay.from_report(estimate({"bad": 3, "good": 17}))
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['bad', 'good']
    """

    def __init__(
        self,
        report: pd.DataFrame,
        *,
        truth: TableLike | None = None,
        alternative: Alternative = "two-sided",
    ) -> None:
        self.report = report
        self.truth = truth
        self.alternative = alternative

    @classmethod
    def from_report(
        cls,
        report: pd.DataFrame,
        *,
        truth: TableLike | None = None,
        alternative: Alternative = "two-sided",
        ax: _Axes | None = None,
    ) -> Self:
        """Plot a report.

        Parameters
        ----------
        report : DataFrame
            A report with the columns ``estimate``, ``lower`` and ``upper``.
        truth : array-like, dict, Series or DataFrame, optional
            The true values: one per row, or by label.
        alternative : {"two-sided", "less", "greater"}, default="two-sided"
            That of the report.
        ax : Axes or list of Axes, optional
            One per panel.
        """
        return cls(report, truth=truth, alternative=alternative).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        X: RowsLike,
        *,
        table: int = 0,
        truth: TableLike | None = None,
        ax: _Axes | None = None,
    ) -> Self:
        """Plot what a fitted estimator gives for one table.

        Parameters
        ----------
        estimator : estimator or Pipeline
            Fitted, and ending in one of this package's estimators.
        X : array-like or DataFrame
            What its ``predict`` would take.
        table : int, default=0
            The position of the table to draw.
        truth : array-like, dict, Series or DataFrame, optional
            That table's true cells.
        ax : Axes, optional
            Where to draw.
        """
        final, rows = final_step(estimator, X)
        report = report_of(final, rows, table)
        return cls(report, truth=truth, alternative=final.alternative).plot(ax)

    @classmethod
    def from_predictions(
        cls,
        y_true: ColumnLike,
        y_pred: ColumnLike,
        *,
        truth: TableLike | None = None,
        ax: _Axes | None = None,
        **options: Any,
    ) -> Self:
        """Plot the report of `audit_classifier`.

        Parameters
        ----------
        y_true : array-like of shape (n_items,)
            The true class, missing where the item was not labelled.
        y_pred : array-like of shape (n_items,)
            The predicted class of every item.
        truth : array-like, dict, Series or DataFrame, optional
            The metrics' true values.
        ax : Axes or list of Axes, optional
            One per panel.
        **options
            Passed to `audit_classifier`, such as `confidence_level`, `metrics`, `by` or `strata`.
        """
        report = audit_classifier(y_true, y_pred, **options)
        alternative = options.get("alternative", "two-sided")
        return cls(report, truth=truth, alternative=alternative).plot(ax)

    def plot(self, ax: _Axes | None = None, *, xscale: Literal["auto", "linear"] = "auto") -> Self:
        """Draw the report.

        Parameters
        ----------
        ax : Axes or list of Axes, optional
            One per panel; by default a new figure.
        xscale : {"auto", "linear"}, default="auto"
            ``"auto"`` makes a panel logarithmic where a rare class would be lost beside a
            common one.
        """
        claim = check_claim(0.95, alternative=self.alternative)
        automatic = check_choice(xscale, "xscale", ("auto", "linear")) == "auto"
        report, numbers = self._read()
        is_difference = report.attrs.get("difference", False)
        signed = is_difference or _needs_zero(numbers)

        overall, title = is_overall(report), ""
        if len(report) > 1 and overall.any() and list(report["metric"][overall]) == ["accuracy"]:
            name = "difference in accuracy" if is_difference else "accuracy"
            title = _describe(name, numbers[overall].iloc[0])
            report, numbers = report[~overall], numbers[~overall]
        blocks = arrange(report, numbers)
        n_panels = sum(len(block.panels) for block in blocks)
        axes = _new_axes(blocks) if ax is None else given_axes(ax, n_panels)

        remaining = iter(axes)
        for block in blocks:
            for column, (name, rows) in enumerate(block.panels):
                panel = next(remaining)
                # Ratios such as recall do not differ by orders of magnitude as sizes do.
                sizes = "metric" not in report or name == "prevalence"
                positive = not signed and (rows["lower"] >= 0).all()
                draw_intervals(panel, rows, claim, automatic and sizes and positive)
                if signed:
                    panel.axvline(0, color="0.2", linewidth=0.8, zorder=1)
                if is_difference and "metric" not in report:
                    name = f"difference in {name}"
                _label(panel, name, block.labels, is_first=column == 0)
        self.figure_: Any = axes[0].figure
        self.ax_: Any = axes[0] if n_panels == 1 else np.array(axes)
        if self.truth is not None:
            corner = axes[len(blocks[0].panels) - 1]
            corner.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
        if title:
            self.figure_.suptitle(title)
        return self

    def _read(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the report and the numbers to draw, both numbered from 0."""
        report = to_pandas(self.report)
        check_columns(report, _NUMBERS, "The report")
        if not len(report):
            raise ValueError("The report has no rows.")
        numbers = report[_NUMBERS]
        if self.truth is not None:
            numbers = numbers.assign(truth=true_values(self.truth, report))
        return report.reset_index(drop=True), numbers.astype(float).reset_index(drop=True)


def _needs_zero(numbers: pd.DataFrame) -> bool:
    """Whether some values are negative, and near enough to 0 to be read beside it."""
    finite = numbers.replace([-np.inf, np.inf], np.nan)
    least, most = finite.min(axis=None), finite.max(axis=None)
    return bool(least < 0 and most - least > _LEAST_SPAN * -least)


def _describe(name: str, row: pd.Series) -> str:
    estimate = "unknown" if np.isnan(row["estimate"]) else f"{row['estimate']:.3f}"
    truth = f", truly {row['truth']:.3f}" if "truth" in row else ""
    return f"{name} {estimate} ({row['lower']:.3f} to {row['upper']:.3f}){truth}"


def _new_axes(blocks: list[Block]) -> list[Axes]:
    """Make a figure with a row of panels for each block."""
    heights = [max(0.6, _ROW_HEIGHT * min(len(b.labels), _MOST_LABELS)) for b in blocks]
    width = max(label_room(b.labels) + 0.6 + max(5.5, 2.3 * len(b.panels)) for b in blocks)
    figure = plt.figure(
        figsize=(width, 0.6 + sum(heights) + 0.7 * len(blocks)), layout="constrained"
    )
    grid = figure.add_gridspec(len(blocks), height_ratios=heights, hspace=0.1)
    for row, block in enumerate(blocks):
        grid[row].subgridspec(1, len(block.panels)).subplots(sharey=True)
    return figure.axes


def _label(ax: Axes, name: str, labels: list[str], is_first: bool) -> None:
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.set_xlabel(name, **PLAIN)
    set_labels(ax.yaxis, labels, _MOST_LABELS, fontsize=9)
    ax.tick_params(labelleft=is_first)
    if len(labels) > _TALL_FROM:
        ax.tick_params(top=True, labeltop=True)
        ax.set_title(name, fontsize=10, **PLAIN)
