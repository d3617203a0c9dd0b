"""A table as a heat map."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, PowerNorm
from sklearn.base import BaseEstimator

from .._data.types import FrameLike, RowsLike
from .._reading.frames import to_pandas
from .._reading.validation import check_columns
from .style import axes_for, label_room, report_of, set_labels, shorten

_MOST_WRITTEN = 20
_MOST_LABELS = 100


class TableDisplay:
    """A heat map of a table's estimates, with the bounds written in the cells.

    Past 20 groups or categories the numbers would not be legible, so a second panel shows the
    intervals' widths instead. Colours follow the square root, to keep small cells visible.

    Parameters
    ----------
    report : DataFrame
        From `estimate`.

    Attributes
    ----------
    ax_ : Axes or ndarray of Axes
    figure_ : Figure
    im_ : AxesImage
        The heat map of the estimates.

    Examples
    --------
    >>> from skmhg import estimate
    >>> from skmhg.plot import TableDisplay
    >>> display = TableDisplay.from_report(estimate([[8, 2], [1, 9]], group_sizes=[90, 10]))
    >>> display.im_.get_array().shape
    (2, 2)
    """

    def __init__(self, report: FrameLike) -> None:
        self.report = report

    @classmethod
    def from_report(cls, report: FrameLike, *, ax: Axes | None = None) -> Self:
        """Plot a report.

        Parameters
        ----------
        report : DataFrame
            From `estimate`, for one table.
        ax : Axes or list of Axes, optional
            Where to draw; a second one gets the intervals' widths.
        """
        return cls(report).plot(ax)

    @classmethod
    def from_estimator(
        cls, estimator: BaseEstimator, X: RowsLike, *, table: int = 0, ax: Axes | None = None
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
        ax : Axes or list of Axes, optional
            Where to draw; a second one gets the intervals' widths.
        """
        return cls(report_of(estimator, X, table)).plot(ax)

    def plot(
        self, ax: Axes | Sequence[Axes] | None = None, *, cmap: str | Colormap = "Blues"
    ) -> Self:
        """Draw on `ax` (one Axes, or two to add the widths of a large table) or a new figure."""
        numbers = ["estimate", "lower", "upper"]
        report = to_pandas(self.report)
        check_columns(report, ["group", "category", *numbers], "The report")
        if report.duplicated(["group", "category"]).any():
            raise ValueError(
                "The report holds several tables. Pass the rows of one, or use IntervalDisplay."
            )
        row, groups = pd.factorize(report["group"])
        column, categories = pd.factorize(report["category"])
        values = np.full((3, len(groups), len(categories)), np.nan)
        values[:, row, column] = report[numbers].to_numpy().T
        down, across = list(map(shorten, groups)), list(map(shorten, categories))

        written = max(len(down), len(across)) <= _MOST_WRITTEN
        n_panels = (1 if written else 2) if ax is None else min(np.asarray(ax).size, 2)
        top = np.nanmax(values)
        style = ",.0f" if top > 1 else ".3f"
        if written:
            cell = 0.3 + 0.06 * (2 * len(format(top, style)) + 1)
            width, height = max(cell * len(across), 2.5), max(0.5 * len(down), 1.5)
        else:
            width, height = (np.clip(0.11 * len(labels), 2, 11) for labels in (across, down))
        size = n_panels * (width + 1.2) + label_room(down) + 0.5, height + label_room(across) + 0.9
        axes = axes_for(ax, n_panels, size, sharey=True)
        self.figure_: Any = axes[0].figure
        self.ax_: Any = axes[0] if n_panels == 1 else np.array(axes)

        panels = ("estimate", values[0]), ("interval width", values[2] - values[1])
        font = 9 if written else 6.5
        slant: dict[str, Any] = {"rotation": 90}
        if written:
            long = label_room(across) > width / len(across)
            slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if long else {}
        for panel, (name, shown) in zip(axes, panels, strict=False):
            norm = PowerNorm(0.5, 0, np.nanmax(shown) or 1)
            image = panel.imshow(shown, cmap, norm, aspect="auto", interpolation="nearest")
            self.figure_.colorbar(image, ax=panel, label=name, fraction=0.05, pad=0.02)
            set_labels(panel.xaxis, across, _MOST_LABELS, fontsize=font, **slant)
            set_labels(panel.yaxis, down, _MOST_LABELS, fontsize=font)
            panel.set_xlabel("category")
        axes[0].set_ylabel("group")
        self.im_ = axes[0].images[-1]
        if written:
            for i, j in zip(row, column, strict=True):
                estimate, lower, upper = (format(value, style) for value in values[:, i, j])
                dark = np.mean(self.im_.to_rgba(values[0, i, j])[:3]) < 0.55
                font_style: dict[str, Any] = {"ha": "center", "color": "white" if dark else "black"}
                axes[0].text(j, i, estimate, va="bottom", fontsize=9, weight="bold", **font_style)
                axes[0].text(j, i + 0.05, f"{lower}–{upper}", va="top", fontsize=7.5, **font_style)
        return self
