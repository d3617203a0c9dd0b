"""A leaderboard: each model's mean score, and the ranks that it may have."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._data.types import FrameLike
from .._reading.frames import to_pandas
from .._reading.validation import check_columns
from .style import axes_for, label_room, set_labels, shorten

_PANELS = {
    "mean score": ["estimate", "lower", "upper"],
    "rank": ["rank", "best_rank", "worst_rank"],
}
_MOST_LABELS = 150


class RankDisplay:
    """Each model's mean score and its possible ranks, side by side.

    Parameters
    ----------
    report : DataFrame
        The result of `rank_models`.

    Attributes
    ----------
    ax_ : list of Axes
        The panels of the scores and of the ranks.
    figure_ : Figure
    bars_ : list of LineCollection
        Each panel's intervals.

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg import rank_models
    >>> from skmhg.plot import RankDisplay
    >>> passed = np.random.default_rng(0).random((500, 3)) < [0.6, 0.8, 0.78]
    >>> [ax.get_xlabel() for ax in RankDisplay.from_report(rank_models(passed)).ax_]
    ['mean score', 'rank']
    """

    def __init__(self, report: pd.DataFrame) -> None:
        self.report = report

    @classmethod
    def from_report(cls, report: FrameLike, *, ax: Sequence[Axes] | None = None) -> Self:
        """Plot a report.

        Parameters
        ----------
        report : DataFrame
            The result of `rank_models`, or some of its rows.
        ax : list of two Axes, optional
            Where to draw.
        """
        rows = to_pandas(report)
        check_columns(rows, ["model", *_PANELS["mean score"], *_PANELS["rank"]], "report")
        if rows.empty:
            raise ValueError("report has no rows.")
        return cls(rows).plot(ax)

    def plot(self, ax: Sequence[Axes] | None = None) -> Self:
        """Draw on two axes `ax`, or on a new figure."""
        names, rows = list(map(shorten, self.report["model"])), np.arange(len(self.report))
        size = 6.5 + label_room(names), 1.2 + 0.18 * min(len(rows), _MOST_LABELS)
        self.ax_ = axes_for(ax, 2, size, sharey=True)
        self.figure_: Any = self.ax_[0].figure
        self.bars_ = []
        for panel, (title, columns) in zip(self.ax_, _PANELS.items(), strict=True):
            numbers = self.report[columns].to_numpy(float)
            # An infinite end runs to the edge of what is drawn.
            finite = numbers[np.isfinite(numbers)]
            point, low, high = np.clip(numbers, finite.min(), finite.max()).T
            self.bars_.append(panel.hlines(rows, low, high, color="C0", alpha=0.5, linewidth=3))
            panel.plot(point, rows, "o", color="C0", ms=4)
            panel.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
            panel.spines[["top", "right"]].set_visible(False)
        set_labels(self.ax_[0].yaxis, names, _MOST_LABELS)
        self.ax_[1].xaxis.set_major_locator(MaxNLocator(integer=True))
        return self
