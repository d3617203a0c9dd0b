"""Bounds as they narrow, wave by wave."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .._data.types import ColumnLike, FrameLike
from .._reading.frames import to_pandas
from .._reading.validation import check_columns, is_number
from .._reports.classifier import audit_each_wave
from .style import PLAIN, axes_for, set_labels, shorten

_LABELS = ["slice", "metric", "label"]
_MOST_BANDS = 10  # Matplotlib's colours repeat after that.
_MOST_TICKS = 12


class WaveDisplay:
    """The estimate and its bounds after each wave, with a band for each sum, ratio or metric.

    Parameters
    ----------
    report : DataFrame
        From `sequential_sum` or `sequential_ratio`, or some of its rows.
    threshold : float, optional
        A value to clear, such as a margin of 0, drawn as a dashed line.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    lines_ : list of Line2D
        The estimates, one for each band.

    Examples
    --------
    >>> from skmhg import sequential_sum
    >>> from skmhg.plot import WaveDisplay
    >>> rounds = [{"Ada": 56, "Bo": 44}, {"Ada": 61, "Bo": 39}, {"Ada": 60, "Bo": 40}]
    >>> report = sequential_sum(rounds, values={"Ada": 1, "Bo": -1})
    >>> display = WaveDisplay.from_report(report, threshold=0)
    >>> display.lines_[0].get_ydata().round(2).tolist()
    [0.12, 0.17, 0.18]
    """

    def __init__(self, report: pd.DataFrame, *, threshold: float | None = None) -> None:
        self.report = report
        self.threshold = threshold

    @classmethod
    def from_report(
        cls, report: FrameLike, *, threshold: float | None = None, ax: Axes | None = None
    ) -> Self:
        """Plot a report that has a row for each wave.

        Parameters
        ----------
        report : DataFrame
            From `sequential_sum` or `sequential_ratio`, or some of its rows.
        threshold : float, optional
            A value to clear, drawn as a dashed line.
        ax : Axes, optional
            Where to draw.
        """
        return cls(to_pandas(report), threshold=threshold).plot(ax)

    @classmethod
    def from_predictions(
        cls,
        y_true: ColumnLike,
        y_pred: ColumnLike,
        *,
        metrics: str | Iterable[str] = "accuracy",
        threshold: float | None = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Plot what `audit_classifier` reported after each wave.

        Parameters
        ----------
        y_true : array-like of shape (n_items,)
            The true class, missing where the item was not labelled.
        y_pred : array-like of shape (n_items,)
            The predicted class of every item.
        metrics : str or list of str, default="accuracy"
            What to plot. A metric such as recall has a band for each class.
        threshold : float, optional
            The value to rule out, as in `audit_classifier`. It is drawn as a dashed line.
        ax : Axes, optional
            Where to draw.
        **options
            Further parameters of `audit_classifier`. They include a `design` with waves, or its
            keywords. The waves are numbered from 1 in the plot.
        """
        report = audit_each_wave(y_true, y_pred, metrics=metrics, threshold=threshold, **options)
        return cls(report, threshold=threshold).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        if not (self.threshold is None or is_number(self.threshold)):
            raise ValueError(f"threshold must be a number, not {self.threshold!r}.")
        waves, bands = self._bands()
        (self.ax_,) = axes_for(ax, 1, (6.5, 4))
        self.figure_: Any = self.ax_.figure
        ends = self.report[["estimate", "lower", "upper"]].to_numpy(float)
        shown = np.append(ends, np.nan if self.threshold is None else self.threshold)
        finite = shown[np.isfinite(shown)]
        low, high = finite.min(), finite.max()
        margin = 0.05 * (high - low) or 0.5
        limits = low - margin, high + margin
        self.lines_ = [_draw(self.ax_, rows, limits) for _, rows in bands]
        if self.threshold is not None:
            self.ax_.axhline(self.threshold, color="0.2", linestyle="--", linewidth=1)
        names = [name for name, _ in bands]
        if len(names) == 1:
            self.ax_.set_ylabel(names[0], **PLAIN)
        else:
            for entry in self.ax_.legend(self.lines_, names, edgecolor="none").get_texts():
                entry.set(**PLAIN)
        self.ax_.set(xlabel="wave", ylim=limits)
        set_labels(self.ax_.xaxis, list(map(shorten, waves)), _MOST_TICKS)
        self.ax_.spines[["top", "right"]].set_visible(False)
        return self

    def _bands(self) -> tuple[pd.Index, list[tuple[str, pd.DataFrame]]]:
        """Return the waves, and each band's name and rows."""
        if "wave" not in self.report and "metric" in self.report:
            raise ValueError("An audit reports its last wave only: use from_predictions.")
        check_columns(self.report, ["wave", "label", "estimate", "lower", "upper"], "The report")
        if not len(self.report):
            raise ValueError("The report has no rows.")
        position, waves = pd.factorize(self.report["wave"])
        columns = [column for column in _LABELS if column in self.report]
        groups = self.report.assign(position=position).groupby(columns, sort=False, observed=True)
        if len(groups) > _MOST_BANDS:
            raise ValueError(
                f"{len(groups):,} bands are past the limit of {_MOST_BANDS}. Plot some of the "
                "report's rows, or an overall metric such as 'recall_macro'."
            )
        return waves, [(_name(labels), rows) for labels, rows in groups]


def _name(labels: tuple[Any, ...]) -> str:
    if len(labels) > 1 and labels[-1] == "all":
        labels = labels[:-1]
    return " / ".join(map(shorten, labels))


def _draw(ax: Axes, rows: pd.DataFrame, limits: tuple[float, float]) -> Any:
    """Draw one band; an infinite end runs off the plot."""
    lower, upper = (rows[end].to_numpy(float).clip(*limits) for end in ("lower", "upper"))
    (line,) = ax.plot(rows["position"].to_numpy(), rows["estimate"].to_numpy(), marker="o", ms=3)
    ax.fill_between(rows["position"], lower, upper, color=line.get_color(), alpha=0.2, linewidth=0)
    ax.vlines(rows["position"], lower, upper, color=line.get_color(), alpha=0.3, linewidth=1)
    return line
