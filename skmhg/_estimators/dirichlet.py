"""The Dirichlet method."""

from .._data.layout import Layout
from .._data.types import Alternative
from .posterior import PosteriorEstimator
from .priors import ConcentrationLike, PriorChoice, PriorLike, read_prior


class DirichletInterval(PosteriorEstimator):
    """Equal-tailed credible intervals under a Dirichlet prior, by default Dirichlet(1).

    The quantiles are computed: a beta's for shares, and a beta-binomial's for counts. The
    coverage is not guaranteed, and is poor for empty cells. Group counts are ignored.

    Parameters
    ----------
    confidence_level : float, default=0.95
        The posterior probability of the credible intervals.
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. Without it the
        population is too large to matter, and results are shares.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    simultaneous : bool, default=True
        Whether that level is for all cells at once (by Bonferroni) or for each by itself.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    prior : {"uniform", "auto"} or array-like, default="uniform"
        The cells' expected shares. They sum to 1 and may hold structural zeros. A DataFrame
        or Series is matched by label.
    concentration : float, tuple or "auto", optional
        How many items the prior is worth, up to ``np.inf``. A pair sets the concentration
        between groups and that within groups; the latter may hold one value per group. A third
        part sets the correlation between the groups of a table. By default, the number of cells.
    pool_tables : bool, default=True
        Whether the tables share what is left to ``"auto"``, or each learns its own.

    See Also
    --------
    XOnlyBayes : The same model, with a learned prior by default.

    References
    ----------
    Sangeetha, Subbiah and Srinivasan (2013). Estimation of confidence intervals for multinomial
    proportions of sparse contingency tables using Bayesian methods.

    Examples
    --------
    >>> from skmhg import DirichletInterval
    >>> X = [[3, 17]]
    >>> DirichletInterval(population_size=200, simultaneous=False).fit(X).predict_interval(X)[0, 0]
    array([11., 70.])
    """

    def __init__(
        self,
        *,
        confidence_level: float = 0.95,
        population_size: int | str | None = None,
        table_shape: tuple[int, int] | None = None,
        simultaneous: bool = True,
        alternative: Alternative = "two-sided",
        prior: PriorLike = "uniform",
        concentration: ConcentrationLike | None = None,
        pool_tables: bool = True,
    ) -> None:
        self.confidence_level = confidence_level
        self.population_size = population_size
        self.table_shape = table_shape
        self.simultaneous = simultaneous
        self.alternative = alternative
        self.prior = prior
        self.concentration = concentration
        self.pool_tables = pool_tables

    def _read_prior(self, layout: Layout) -> PriorChoice:
        concentration = layout.n_cells if self.concentration is None else self.concentration
        return read_prior(self.prior, concentration, layout)
