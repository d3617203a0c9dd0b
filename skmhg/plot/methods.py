"""Coverage and width, by method."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes

from .._data.types import FrameLike, RowsLike
from .._reading.frames import to_pandas
from .._reading.validation import check_columns, check_fraction
from ..evaluation.comparison import compare_methods
from .style import axes_for, label_room, set_labels, shorten


class MethodDisplay:
    """Each method's coverage and mean width: a dot per table, and a bar at their mean.

    Parameters
    ----------
    comparison : DataFrame
        From `skmhg.evaluation.compare_methods`.
    confidence_level : float, default=0.95
        The nominal level, drawn as a line.

    Attributes
    ----------
    ax_ : ndarray of Axes
        Coverage and width.
    figure_ : Figure

    Examples
    --------
    >>> from skmhg.plot import MethodDisplay
    >>> display = MethodDisplay.from_tables([[3, 3, 0, 6]], methods=["exact", "wald"])
    >>> [label.get_text() for label in display.ax_[0].get_yticklabels()]
    ['wald', 'exact']
    """

    def __init__(self, comparison: FrameLike, *, confidence_level: float = 0.95) -> None:
        self.comparison = comparison
        self.confidence_level = confidence_level

    @classmethod
    def from_comparison(
        cls,
        comparison: FrameLike,
        *,
        confidence_level: float = 0.95,
        ax: Sequence[Axes] | None = None,
    ) -> Self:
        """Plot a comparison.

        Parameters
        ----------
        comparison : DataFrame
            From `skmhg.evaluation.compare_methods`.
        confidence_level : float, default=0.95
            The nominal level, drawn as a line.
        ax : list of two Axes, optional
            Where to draw.
        """
        return cls(comparison, confidence_level=confidence_level).plot(ax)

    @classmethod
    def from_tables(
        cls,
        X: RowsLike,
        *,
        confidence_level: float = 0.95,
        ax: Sequence[Axes] | None = None,
        **options: Any,
    ) -> Self:
        """Compare the methods on some tables, and plot the result.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.
        confidence_level : float, default=0.95
            The methods' nominal level.
        ax : list of two Axes, optional
            Where to draw.
        **options
            Passed to `skmhg.evaluation.compare_methods`, such as `methods` or `progress`.
        """
        comparison = compare_methods(X, confidence_level=confidence_level, **options)
        return cls.from_comparison(comparison, confidence_level=confidence_level, ax=ax)

    def plot(self, ax: Sequence[Axes] | None = None) -> Self:
        """Draw on `ax`, which holds two Axes, or on a new figure."""
        comparison = to_pandas(self.comparison)
        check_columns(comparison, ["method", "table", "coverage", "width"], "The comparison")
        level = check_fraction(self.confidence_level, "confidence_level")
        by_table = comparison.groupby(["method", "table"], sort=False)[["coverage", "width"]].mean()
        means = by_table.groupby("method").mean().sort_values("width")
        position = means.index.get_indexer(by_table.index.get_level_values("method"))
        labels = list(map(shorten, means.index))
        axes = axes_for(ax, 2, (8 + label_room(labels), 1.2 + 0.35 * len(labels)), sharey=True)
        for panel, name in zip(axes, means, strict=True):
            panel.plot(by_table[name], position, "o", color="C0", alpha=0.3, markersize=4)
            panel.plot(means[name], range(len(means)), "|", color="black", markersize=14, mew=2)
            set_labels(panel.yaxis, labels, len(labels))
            panel.set_ylim(len(labels) - 0.5, -0.5)
            panel.spines[["top", "right"]].set_visible(False)
        axes[0].axvline(level, color="C3", linestyle="--", linewidth=1)
        axes[0].set_xlabel(f"coverage of all cells (nominal {level:g})")
        axes[1].set_xlabel("mean width")
        axes[1].set_xlim(left=0)
        self.figure_: Any = axes[0].figure
        self.ax_ = np.array(axes)
        return self
