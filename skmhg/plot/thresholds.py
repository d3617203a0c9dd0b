"""Precision and recall against the threshold."""

from typing import Any, Self

import pandas as pd
from matplotlib.axes import Axes

from .._data.types import FrameLike
from .._reading.frames import to_pandas
from .._reading.validation import check_columns
from .style import PLAIN, axes_for, shorten


class ThresholdDisplay:
    """Each metric against the threshold, with its intervals as a band.

    Parameters
    ----------
    report : DataFrame
        The result of `audit_thresholds`.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    lines_ : list of Line2D
        Each metric's estimates; one that rests on no label is left out.
    bands_ : list of PolyCollection
        Each metric's intervals.

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg import audit_thresholds
    >>> from skmhg.plot import ThresholdDisplay
    >>> rng = np.random.default_rng(0)
    >>> y_score = rng.random(500)
    >>> report = audit_thresholds(rng.binomial(1, y_score), y_score, [0.2, 0.5, 0.8], strata=None)
    >>> [line.get_label() for line in ThresholdDisplay.from_report(report).lines_]
    ['precision', 'recall']
    """

    def __init__(self, report: pd.DataFrame) -> None:
        self.report = report

    @classmethod
    def from_report(cls, report: FrameLike, *, ax: Axes | None = None) -> Self:
        """Plot a report.

        Parameters
        ----------
        report : DataFrame
            The result of `audit_thresholds`, or some of its rows.
        ax : Axes, optional
            Where to draw.
        """
        report = to_pandas(report)
        columns = "threshold", "metric", "estimate", "lower", "upper", "n_labelled"
        check_columns(report, columns, "report")
        if report.empty:
            raise ValueError("report has no rows.")
        return cls(report).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        (self.ax_,) = axes_for(ax, 1, (6.5, 4))
        self.figure_: Any = self.ax_.figure
        self.lines_, self.bands_ = [], []
        for metric, unsorted in self.report.groupby("metric", sort=False, observed=True):
            rows = unsorted.sort_values("threshold")
            at, estimates = rows["threshold"], rows["estimate"].where(rows["n_labelled"] > 0)
            (line,) = self.ax_.plot(at, estimates, marker="o", ms=3, label=shorten(metric))
            style: dict[str, Any] = {"color": line.get_color(), "alpha": 0.2}
            self.bands_.append(self.ax_.fill_between(at, rows["lower"], rows["upper"], **style))
            self.lines_.append(line)
        for entry in self.ax_.legend(handles=self.lines_, edgecolor="none").get_texts():
            entry.set(**PLAIN)
        self.ax_.set(xlabel="threshold", ylim=(0, 1.02))
        self.ax_.spines[["top", "right"]].set_visible(False)
        return self
