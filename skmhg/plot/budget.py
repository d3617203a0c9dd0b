"""The width that a budget of labels buys."""

from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._data.types import ColumnLike, FrameLike
from .._reading.items import ItemColumns
from ..planning import expected_width
from .curves import Curves

# The default budgets, as far as there are items.
_BUDGETS = np.array([100, 200, 300, 500, 1000, 2000])


class BudgetDisplay(Curves):
    """An interval's expected width against the number of labels, before any is bought.

    Parameters
    ----------
    curves : DataFrame
        A column of widths per way of choosing; the index holds the budgets.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    lines_ : list of Line2D

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg.plot import BudgetDisplay
    >>> y_score = np.random.default_rng(0).beta(0.1, 0.1, 10_000)
    >>> display = BudgetDisplay.from_scores(y_score > 0.5, y_score, [300, 1000], n_draws=20)
    >>> display.curves.loc[1000].round(2).to_dict()
    {'chosen by score': 0.02, 'drawn at random': 0.03}
    """

    _measure = "expected width"

    @classmethod
    def from_scores(
        cls,
        y_pred: ColumnLike,
        y_score: ColumnLike | FrameLike | None,
        n_labels: ArrayLike | None = None,
        *,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Forecast the widths from `choose_items` and from random labels, and plot both.

        Parameters
        ----------
        y_pred, y_score : array-like
            Every item's prediction or proxy, and its score or None, as in `choose_items`.
        n_labels : list of int, optional
            The budgets; by default six from 100 to 2,000, or fewer for few items.
        ax : Axes, optional
            Where to draw.
        **options
            Passed to `~skmhg.planning.expected_width`, such as ``metric`` and ``overconfidence``.
        """
        budgets = np.unique(
            np.minimum(_BUDGETS, len(ItemColumns(y_pred, "y_pred")))
            if n_labels is None
            else n_labels
        )
        curves = {
            name: expected_width(y_pred, y_score, budgets, stratified=stratified, **options)
            for name, stratified in (("chosen by score", True), ("drawn at random", False))
        }
        return cls(pd.DataFrame(curves).rename_axis("labels")).plot(ax)
