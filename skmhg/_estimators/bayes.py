"""The two Bayes estimators."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from .._data.layout import Layout
from .._data.limits import check_result_size
from .._data.tables import Tables
from .._data.types import Alternative, RowsLike
from .._inference.bayes.posterior import Posterior
from .._numerics.arrays import Array
from .._numerics.sampling import Seed
from .._reading.validation import check_whole
from .base import Rows, mean_score
from .covariates import without_unused_covariates
from .posterior import PosteriorEstimator
from .priors import ConcentrationLike, PriorChoice, PriorLike, read_penalty


class XOnlyBayes(PosteriorEstimator):
    """Estimate a population's cells from a random sample alone.

    The prior is Dirichlet-multinomial, and by default it is learned from the tables given to
    `fit`. Group counts are ignored, so a stratified sample needs `XYBayes`.

    Parameters
    ----------
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. Without it the
        population is too large to matter, and results are shares.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    prior : {"auto", "uniform"} or array-like, default="auto"
        The cells' expected shares. They sum to 1 and may hold structural zeros. A DataFrame
        or Series is matched by label.
    concentration : "auto", float or tuple, default="auto"
        How many items the prior is worth, up to ``np.inf``. A pair sets the concentration
        between groups and that within groups; the latter may hold one value per group. A third
        part sets the correlation between the groups of a table.
    covariates : list of str, optional
        The names of numeric columns of ``X`` that describe each table, such as last election's
        result. They move its expected shares, and predict a table without a sample. Their
        scale does not matter. The logarithm of the population size is used as one more. Slopes
        are followed only a little beyond the sampled tables, and intervals widen from there.
        Beside columns named as `Tabulator` names them, covariates that are left out are ignored.
    penalty : "auto" or float, default="auto"
        The ridge penalty on the slopes of the standardised covariates, from 0 up to ``np.inf``.
        ``"auto"`` learns one for each covariate, and drops those that explain nothing.
    pool_tables : bool, default=True
        Whether the tables share one learned prior. If False, each table learns its own when
        it is predicted, as if fitted alone. That is right for repeated draws from one
        population, where pooling would leak the truth.
    confidence_level : float, default=0.95
        The posterior probability of the credible intervals.
    simultaneous : bool, default=False
        Whether that level is for all cells at once (by Bonferroni) or for each by itself.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.

    Attributes
    ----------
    prior_ : ndarray or DataFrame of shape (n_groups, n_categories)
        The prior shares of a table with average covariates, which `prior` accepts.
    concentration_ : named tuple
        The concentrations `between` groups and `within` each, and the `correlation` between
        the groups of a table. `concentration` accepts it.
    coef_ : DataFrame of shape (n_cells, n_covariates)
        The change in the log of each cell's prior share per unit of each covariate, for a table
        with average covariates. Only with `covariates`. If the populations differ in size, a
        last column holds the slope of ``log_population_size``.

    See Also
    --------
    XYBayes : Also uses group counts and group sizes.
    predict_sum : Totals, shares and margins, by table, by region or overall.
    ExactInterval : Bounds that need no prior.

    Notes
    -----
    A learned prior has heavy tails, so a surprising table or group keeps its data. Estimates
    are benchmarked to the design-based totals of the fitted tables [2]_, and lie within the
    default bounds of `ExactInterval`. A `concentration` that is given is taken as it is.

    References
    ----------
    .. [1] "Bayesian Estimation for the Multivariate Hypergeometric Distribution Incorporating
       Information from Aggregated Observations", Proposition 3.1.
    .. [2] G. S. Datta, M. Ghosh, R. Steorts and J. Maples (2011). Bayesian benchmarking with
       applications to small area estimation. TEST, 20, 574–588.

    Examples
    --------
    The estimator of [1]_ spreads the unsampled items evenly:

    >>> import numpy as np
    >>> from skmhg import XOnlyBayes
    >>> X = [[6, 3, 1]]
    >>> XOnlyBayes(population_size=100, prior="uniform", concentration=np.inf).fit(X).predict(X)
    array([[36., 33., 31.]])
    """

    is_interval_method = False

    def __init__(
        self,
        *,
        population_size: int | str | None = None,
        table_shape: tuple[int, int] | None = None,
        prior: PriorLike = "auto",
        concentration: ConcentrationLike = "auto",
        covariates: str | Sequence[Hashable] | None = None,
        penalty: Literal["auto"] | float = "auto",
        pool_tables: bool = True,
        confidence_level: float = 0.95,
        simultaneous: bool = False,
        alternative: Alternative = "two-sided",
    ) -> None:
        self.population_size = population_size
        self.table_shape = table_shape
        self.prior = prior
        self.concentration = concentration
        self.covariates = covariates
        self.penalty = penalty
        self.pool_tables = pool_tables
        self.confidence_level = confidence_level
        self.simultaneous = simultaneous
        self.alternative = alternative

    def fit_row_wise(self, X: Rows) -> Self:
        if self.covariates is None or not isinstance(X, Tables):
            return super().fit_row_wise(X)
        # By itself, a table shows no effect of its covariates.
        return clone(self).set_params(covariates=None).fit_row_wise(X)

    def _used_columns(self, X: Any) -> Any:
        return without_unused_covariates(X, self.population_size, self.covariates)

    def _read_prior(self, layout: Layout) -> PriorChoice:
        if self.covariates is not None and not self.pool_tables:
            raise ValueError(
                "The effect of covariates is learned across tables, which pool_tables=False "
                "forbids. Leave out one of the two."
            )
        return replace(super()._read_prior(layout), penalty=read_penalty(self.penalty))

    @property
    def coef_(self) -> pd.DataFrame:
        """The change in the log of each cell's prior share per unit of each covariate."""
        layout = self._fitted_format().layout
        if self.covariates is None or self._levels is None:
            raise AttributeError("coef_ needs covariates.")
        names = [self.covariates] if isinstance(self.covariates, str) else list(self.covariates)
        fits = [level.slopes for level in self._levels if level.slopes is not None]
        if any(np.isfinite(fit.scale[-1]) for fit in fits):
            names.append("log_population_size")
        groups, within = (level.gradient(len(names)) for level in self._levels)
        slopes = (groups[0][:, None] + within).reshape(layout.n_cells, -1)
        return pd.DataFrame(
            slopes, pd.MultiIndex.from_frame(pd.DataFrame(layout.tidy_labels())), names
        )

    def sample_posterior(self, X: Rows, n_draws: int = 1, *, random_state: Seed = None) -> Array:
        """Draw whole tables from the posterior.

        The draws of one call share their errors, and can be summed over groups and tables.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.
        n_draws : int, default=1
            The number of draws for each table.
        random_state : int or numpy.random.Generator, optional
            The seed.

        Returns
        -------
        ndarray of shape (n_draws, n_tables, n_cells)
            Counts that contain the sample and add up to the population, or shares.
        """
        tables, n_draws = self.read_tables(X), check_whole(n_draws, "n_draws", least=1)
        check_result_size(n_draws * tables.cells.size, f"{n_draws:,} draws")
        rng = np.random.default_rng(random_state)
        # Tables that share a fit share its errors, though they are drawn in batches.
        seed = rng.integers(2**63) if self._shares_fit() else None

        def draw(posterior: Posterior) -> Array:
            common = None if seed is None else np.random.default_rng(seed)
            return posterior.draw(rng, common, n_draws)

        draws = self._summarise(tables, draw, copies=n_draws, axis=1)
        draws = draws.reshape(n_draws, len(tables), -1)
        return draws if tables.population is None else draws.astype(np.int64)

    def score_samples(self, X: Rows) -> Array:
        """Return each table's log probability of its sampled cells, given all else that is told.

        That is comparable between the two Bayes estimators. `XYBayes` is told the group counts
        and, where the sample may have been stratified, the number sampled in each group.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.

        Returns
        -------
        ndarray of shape (n_tables,)
        """
        return self._summarise(self.read_tables(X), Posterior.log_likelihood)

    def score(
        self, X: Rows, y: RowsLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the mean of `score_samples`, so that a search needs no truth.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_tables, n_columns)
            One table per row.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_tables,), optional
            The tables' weights in the mean.

        Returns
        -------
        float
        """
        return mean_score(self.score_samples(X), sample_weight)


class XYBayes(XOnlyBayes):
    """Estimate a population's cells from a sample and from group counts.

    The posterior is the same whether the group counts came before or after the sample, and
    whether the sample was drawn at random or within each group.

    Parameters
    ----------
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. Without it the
        population is too large to matter, and results are shares.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    prior : {"auto", "uniform"} or array-like, default="auto"
        The cells' expected shares. They sum to 1 and may hold structural zeros. A DataFrame
        or Series is matched by label.
    concentration : "auto", float or tuple, default="auto"
        How many items the prior is worth, up to ``np.inf``. A pair sets the concentration
        between groups and that within groups; the latter may hold one value per group. A third
        part sets the correlation between the groups of a table.
    covariates : list of str, optional
        The names of numeric columns of ``X`` that describe each table, such as last election's
        result. They move its expected shares, and predict a table without a sample. Their
        scale does not matter. The logarithm of the population size is used as one more. Slopes
        are followed only a little beyond the sampled tables, and intervals widen from there.
        Beside columns named as `Tabulator` names them, covariates that are left out are ignored.
    penalty : "auto" or float, default="auto"
        The ridge penalty on the slopes of the standardised covariates, from 0 up to ``np.inf``.
        ``"auto"`` learns one for each covariate, and drops those that explain nothing.
    independent : bool, default=False
        Whether the group counts come from a sample of their own, which may include sampled
        items. They alone then tell the groups' sizes, so the sample may be stratified; with a
        fixed `prior` and `concentration`, both samples count and must be random. By default
        the group counts are of items outside the sample.
    pool_tables : bool, default=True
        Whether the tables share one learned prior. If False, each table learns its own when
        it is predicted, as if fitted alone. That is right for repeated draws from one
        population, where pooling would leak the truth.
    confidence_level : float, default=0.95
        The posterior probability of the credible intervals.
    simultaneous : bool, default=False
        Whether that level is for all cells at once (by Bonferroni) or for each by itself.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.

    Attributes
    ----------
    prior_ : ndarray or DataFrame of shape (n_groups, n_categories)
        The prior shares of a table with average covariates, which `prior` accepts.
    concentration_ : named tuple
        The concentrations `between` groups and `within` each, and the `correlation` between
        the groups of a table. `concentration` accepts it.
    coef_ : DataFrame of shape (n_cells, n_covariates)
        The change in the log of each cell's prior share per unit of each covariate, for a table
        with average covariates. Only with `covariates`. If the populations differ in size, a
        last column holds the slope of ``log_population_size``.

    See Also
    --------
    XOnlyBayes : Uses the sample alone; its notes describe the learned prior.
    predict_sum : Totals, shares and margins, by table, by region or overall.
    Tabulator : Turns records into rows, with their covariates.

    References
    ----------
    "Bayesian Estimation for the Multivariate Hypergeometric Distribution Incorporating
    Information from Aggregated Observations", Proposition 3.1.

    R. E. Fay and R. A. Herriot (1979). Estimates of income for small places: an application of
    James–Stein procedures to census data. Journal of the American Statistical Association, 74,
    269–277.

    Examples
    --------
    >>> from skmhg import XYBayes, as_row
    >>> X = as_row([[8, 2], [1, 9]], group_sizes=[900, 100])
    >>> model = XYBayes(population_size=1000).fit(X)
    >>> model.predict(X).reshape(2, 2).sum(axis=1).round()
    array([900., 100.])
    """

    uses_group_counts = True

    def __init__(
        self,
        *,
        population_size: int | str | None = None,
        table_shape: tuple[int, int] | None = None,
        prior: PriorLike = "auto",
        concentration: ConcentrationLike = "auto",
        covariates: str | Sequence[Hashable] | None = None,
        penalty: Literal["auto"] | float = "auto",
        independent: bool = False,
        pool_tables: bool = True,
        confidence_level: float = 0.95,
        simultaneous: bool = False,
        alternative: Alternative = "two-sided",
    ) -> None:
        super().__init__(
            population_size=population_size,
            table_shape=table_shape,
            prior=prior,
            concentration=concentration,
            covariates=covariates,
            penalty=penalty,
            pool_tables=pool_tables,
            confidence_level=confidence_level,
            simultaneous=simultaneous,
            alternative=alternative,
        )
        self.independent = independent

    def _read_for_fit(self, X: Rows) -> Tables:
        tables = super()._read_for_fit(X)
        m, n = tables.layout.shape
        if self.table_shape is not None and tables.layout.group_labels is None and m > 1:
            rows, columns = self.table_shape
            also_fits = (columns == -1 and n > 1) or (rows == -1 and m * n % (n + 1) == 0)
            if also_fits and tables.group_counts is None:
                del self._format
                raise ValueError(
                    f"With table_shape={self.table_shape}, the last columns of X could be cells "
                    "or group counts. Give both numbers."
                )
        return tables
