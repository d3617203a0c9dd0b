"""The operating characteristic of attribute sampling plans."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import gammaincinv

from .._reading.validation import check_whole
from ..planning.acceptance import acceptance_probability, read_size
from .curves import Curves

_N_POINTS = 200
# The horizontal axis ends about where every plan's probability has fallen to this.
_LAST_PROBABILITY = 0.005


class AcceptanceDisplay(Curves):
    """Each plan's probability of acceptance against the defects that the population truly has.

    Parameters
    ----------
    curves : DataFrame
        A column per plan; the index holds the numbers or shares of defective items.

    Attributes
    ----------
    ax_ : Axes
        The plot.
    figure_ : Figure
        Its figure.
    lines_ : list of Line2D
        The curves.

    See Also
    --------
    skmhg.planning.acceptance_probability : The numbers that are drawn.

    Examples
    --------
    >>> from skmhg.plot import AcceptanceDisplay
    >>> display = AcceptanceDisplay.from_plan([54, 84], allowed=[0, 1], population_size=500)
    >>> display.curves.loc[[5, 26]].round(2)
                     54 items, 0 allowed  84 items, 1 allowed
    defective items
    5                               0.56                 0.80
    26                              0.05                 0.05
    """

    _measure = "probability of acceptance"
    _marker = ""

    @classmethod
    def from_plan(
        cls,
        sample_size: int | Sequence[int],
        *,
        allowed: int | Sequence[int] = 0,
        population_size: int | None = None,
        ax: Axes | None = None,
    ) -> Self:
        """Plot one plan, or several.

        Parameters
        ----------
        sample_size : int or list of int
            The number of items inspected.
        allowed : int or list of int, default=0
            The most defects with which the sample still passes.
        population_size : int, optional
            The number of items. Without it, the horizontal axis is the defective share.
        ax : Axes, optional
            Where to draw.
        """
        lengths = {np.size(sample_size), np.size(allowed)} - {1}
        if len(lengths) > 1 or 0 in lengths:
            raise ValueError("sample_size and allowed need one value each, or one per plan.")
        plans = [
            (check_whole(n, "sample_size", least=1), check_whole(most, "allowed"))
            for n, most in np.broadcast(sample_size, allowed)
        ]
        # By the Poisson approximation, whose tails are the longer ones.
        last = max(gammaincinv(most + 1, 1 - _LAST_PROBABILITY) / n for n, most in plans)
        shares, size = np.linspace(0, min(last, 1), _N_POINTS), read_size(population_size)
        if np.isinf(size):
            defects = pd.Index(shares, name="defective share")
        else:
            counts = np.unique(np.ceil(shares * size).astype(np.int64))
            defects = pd.Index(counts, name="defective items")
        curves = {
            f"{n:,} items, {most:,} allowed": acceptance_probability(
                n, defects, allowed=most, population_size=population_size
            )
            for n, most in plans
        }
        return cls(pd.DataFrame(curves, defects)).plot(ax)

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        super().plot(ax)
        self.ax_.set(yscale="linear", ylim=(0, 1.03))
        self.ax_.grid(color="0.92")
        return self
