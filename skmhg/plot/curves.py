"""Risk and width as the design changes."""

from collections.abc import Sequence
from typing import Any, Self

import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from .._data.types import TableLike
from .._numerics.enumeration import TooManyOutcomes
from .._numerics.sampling import Seed
from ..evaluation.design import SamplingDesign
from ..evaluation.estimators import innermost, simplify
from ..evaluation.progress import with_progress
from ..evaluation.risk import survey_risk
from ..evaluation.simulation import cross_simulate
from ..evaluation.survey import read_survey
from .style import PLAIN, axes_for, shorten


class Curves:
    """A line for each column of a frame, against its index."""

    _measure: str
    _marker = "o"

    def __init__(self, curves: pd.DataFrame) -> None:
        self.curves = curves

    def plot(self, ax: Axes | None = None) -> Self:
        """Draw on `ax`, or on a new figure."""
        (self.ax_,) = axes_for(ax, 1, (6.5, 4))
        self.figure_: Any = self.ax_.figure
        self.lines_ = self.ax_.plot(
            self.curves.index, self.curves.to_numpy(), marker=self._marker, ms=3
        )
        legend = self.ax_.legend(self.lines_, list(map(shorten, self.curves)), edgecolor="none")
        for entry in legend.get_texts():
            entry.set(**PLAIN)
        self.ax_.set_xlabel(self.curves.index.name or "", **PLAIN)
        self.ax_.set_ylabel(self._measure)
        least, most = self.curves.min(axis=None), self.curves.max(axis=None)
        if least > 0 and most > 30 * least:
            self.ax_.set_yscale("log")
        else:
            self.ax_.set_ylim(0, 1.08 * most or 1)
        self.ax_.spines[["top", "right"]].set_visible(False)
        return self


class _CurveDisplay(Curves):
    @classmethod
    def from_estimators(
        cls,
        estimators: dict[Any, BaseEstimator],
        population: TableLike,
        designs: Sequence[int | SamplingDesign],
        *,
        n_draws: int = 1000,
        random_state: Seed = 0,
        progress: bool = False,
        ax: Axes | None = None,
    ) -> Self:
        """Evaluate named estimators on a population, and plot a curve for each.

        Parameters
        ----------
        estimators : dict of name to estimator
            The estimators, or pipelines.
        population : list, array, dict, Series or DataFrame
            A table of whole counts, or of shares that sum to 1.
        designs : list of int or of SamplingDesign
            The points of the curves; a number stands for a random sample of that size. The
            horizontal axis is the sample size or, if that is fixed, the group sample size.
        n_draws : int, default=1000
            The number of samples for each point that is simulated.
        random_state : int or numpy.random.Generator, default=0
            Their seed.
        progress : bool, default=False
            Whether to show a progress bar, which needs the ``progress`` extra.
        ax : Axes, optional
            Where to draw.
        """
        if not (isinstance(estimators, dict) and estimators and len(designs)):
            raise ValueError("Pass a dict of named estimators, and at least one design.")
        designs = [d if isinstance(d, SamplingDesign) else SamplingDesign(d) for d in designs]
        surveys = [read_survey(population, design) for design in designs]
        index = pd.Index([survey.n_sampled for survey in surveys], name="sample size")
        if index.nunique() == 1 < len(index):
            index = pd.Index([survey.n_counted for survey in surveys], name="group sample size")
        curves: dict[Any, list[float]] = {name: [] for name in estimators}
        for design in with_progress(designs, progress, "design"):
            for name, model in estimators.items():
                curves[name].append(cls._evaluate(model, population, design, n_draws, random_state))
        return cls(pd.DataFrame(curves, index=index).sort_index()).plot(ax)

    @classmethod
    def _evaluate(
        cls, estimator: Any, population: Any, design: Any, n_draws: int, seed: Any
    ) -> float:
        scoring = "neg_" + cls._measure.replace(" ", "_")
        options = {"scoring": scoring, "n_draws": n_draws, "random_state": seed}
        return -cross_simulate(estimator, population, design, **options)["mean_test_score"]


class RiskDisplay(_CurveDisplay):
    """Each estimator's expected squared error: exact where that is quick, and else simulated.

    Parameters
    ----------
    curves : DataFrame
        A column per estimator; the index is the horizontal axis.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    lines_ : list of Line2D

    Examples
    --------
    >>> from skmhg import WaldInterval
    >>> from skmhg.plot import RiskDisplay
    >>> display = RiskDisplay.from_estimators({"plain": WaldInterval()}, [0.5, 0.5], [10, 50])
    >>> display.curves["plain"].round(4).tolist()
    [0.05, 0.01]
    """

    _measure = "squared error"

    @classmethod
    def _evaluate(
        cls, estimator: Any, population: Any, design: Any, n_draws: int, seed: Any
    ) -> float:
        estimator = simplify(estimator)
        try:
            return survey_risk(
                estimator, read_survey(population, design, innermost(estimator)), 10 * n_draws
            )
        except TooManyOutcomes:
            return super()._evaluate(estimator, population, design, n_draws, seed)


class WidthDisplay(_CurveDisplay):
    """Each interval estimator's mean width against the sample size, by simulation.

    Parameters
    ----------
    curves : DataFrame
        A column per estimator; the index is the horizontal axis.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    lines_ : list of Line2D

    Examples
    --------
    >>> from skmhg import ExactInterval
    >>> from skmhg.plot import WidthDisplay
    >>> display = WidthDisplay.from_estimators({"exact": ExactInterval()}, [0.5, 0.5], [25, 100])
    >>> display.curves["exact"].round(1).tolist()
    [0.4, 0.2]
    """

    _measure = "mean width"
