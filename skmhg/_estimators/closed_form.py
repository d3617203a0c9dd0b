"""The published methods that have a formula."""

from scipy.special import chdtri, ndtri

from .._data.claim import Claim
from .._data.types import Alternative
from .._inference import closed_form
from .._inference.closed_form import Ends
from .._numerics.arrays import Array
from .interval import FormulaInterval


class _BonferroniInterval(FormulaInterval):
    """Base class of the methods that combine one test per cell, and so define every option."""

    def __init__(
        self,
        *,
        confidence_level: float = 0.95,
        population_size: int | str | None = None,
        table_shape: tuple[int, int] | None = None,
        simultaneous: bool = True,
        alternative: Alternative = "two-sided",
        clip: bool = True,
    ) -> None:
        self.confidence_level = confidence_level
        self.population_size = population_size
        self.table_shape = table_shape
        self.simultaneous = simultaneous
        self.alternative = alternative
        self.clip = clip


class GoodmanInterval(_BonferroniInterval):
    """Goodman's (1965) intervals: Wilson's score interval at Bonferroni's level.

    With ``simultaneous=False`` they are Wilson's own. On sparse tables they cover far less
    often than stated. Group counts are ignored.

    Parameters
    ----------
    confidence_level : float, default=0.95
        The nominal probability of covering the truth.
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. The shares are scaled
        to it, with no finite-population correction.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    simultaneous : bool, default=True
        Whether the level is for all cells at once or for each by itself.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    clip : bool, default=True
        Whether to cut the bounds to what is possible.

    See Also
    --------
    ExactInterval : Bounds that keep their level on every table.

    Notes
    -----
    For ``x`` of ``n`` items, the bounds are the shares ``p`` that solve
    ``(x - n p)**2 = z**2 n p (1 - p)`` [2]_. With ``k`` cells, ``z`` is the normal quantile at
    ``α / 2k`` [1]_.

    References
    ----------
    .. [1] Goodman, L. A. (1965). On simultaneous confidence intervals for multinomial
       proportions. Technometrics 7, 247-254.
    .. [2] Wilson, E. B. (1927). Probable inference, the law of succession, and statistical
       inference. Journal of the American Statistical Association 22, 209-212.

    Examples
    --------
    >>> from skmhg import GoodmanInterval
    >>> X = [[40, 25, 10, 5]]
    >>> GoodmanInterval().fit(X).predict_interval(X)[0, 0].round(4)
    array([0.3655, 0.6345])
    """

    def _formula(self, counts: Array, sample: Array, n_cells: int, claim: Claim) -> Ends:
        z = -float(ndtri(claim.tail_level(n_cells)))
        ends = closed_form.score(counts, sample, z * z)
        return ends if z >= 0 else ends[::-1]


class WaldInterval(_BonferroniInterval):
    """The normal approximation at Bonferroni's level.

    An empty cell gets an interval of zero width. Group counts are ignored.

    Parameters
    ----------
    confidence_level : float, default=0.95
        The nominal probability of covering the truth.
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. The shares are scaled
        to it, with no finite-population correction.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    simultaneous : bool, default=True
        Whether the level is for all cells at once or for each by itself.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    clip : bool, default=True
        Whether to cut the bounds to what is possible.

    See Also
    --------
    ExactInterval : Bounds that keep their level on every table.

    Notes
    -----
    For a share ``p`` of ``n`` items, the bounds are ``p ± z sqrt(p (1 - p) / n)``. With ``k``
    cells, ``z`` is the normal quantile at ``α / 2k``. This is the method "CLT" of [1]_.

    References
    ----------
    .. [1] Sangeetha, U., Subbiah, M. and Srinivasan, M. R. (2013). Estimation of confidence
       intervals for multinomial proportions of sparse contingency tables using Bayesian methods.
       International Journal of Scientific and Research Publications 3(4).

    Examples
    --------
    >>> from skmhg import WaldInterval
    >>> X = [[2, 0, 5, 0]]
    >>> WaldInterval(clip=False).fit(X).predict_interval(X)[0, 2].round(3)
    array([0.288, 1.141])
    """

    _correction = 0.0

    def _formula(self, counts: Array, sample: Array, n_cells: int, claim: Claim) -> Ends:
        z = -float(ndtri(claim.tail_level(n_cells)))
        return closed_form.wald(counts, sample, z, self._correction)


class WaldCCInterval(WaldInterval):
    """Wald's intervals with a continuity correction of half an item at each end.

    Parameters
    ----------
    confidence_level : float, default=0.95
        The nominal probability of covering the truth.
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. The shares are scaled
        to it, with no finite-population correction.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    simultaneous : bool, default=True
        Whether the level is for all cells at once or for each by itself.
    alternative : {"two-sided", "less", "greater"}, default="two-sided"
        ``"less"`` gives upper bounds only, and ``"greater"`` lower bounds only.
    clip : bool, default=True
        Whether to cut the bounds to what is possible.

    See Also
    --------
    ExactInterval : Bounds that keep their level on every table.

    Notes
    -----
    The bounds are `WaldInterval`'s, moved outward by ``1 / 2n`` for ``n`` items. This is the
    method "CLT-CC" of [1]_, whose Table 3 moves both ends down instead.

    References
    ----------
    .. [1] Sangeetha, U., Subbiah, M. and Srinivasan, M. R. (2013). Estimation of confidence
       intervals for multinomial proportions of sparse contingency tables using Bayesian methods.
       International Journal of Scientific and Research Publications 3(4).

    Examples
    --------
    >>> from skmhg import WaldCCInterval
    >>> X = [[0, 10]]
    >>> WaldCCInterval().fit(X).predict_interval(X)[0, 0]
    array([0.  , 0.05])
    """

    _correction = 0.5


class QuesenberryHurstInterval(FormulaInterval):
    """Quesenberry and Hurst's (1964) intervals: the shadow of the chi-squared region.

    They are simultaneous and two-sided by construction, and wide when there are many cells.
    Group counts are ignored.

    Parameters
    ----------
    confidence_level : float, default=0.95
        The nominal probability of covering the truth.
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. The shares are scaled
        to it, with no finite-population correction.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    clip : bool, default=True
        Whether to cut the bounds to what is possible.

    See Also
    --------
    ExactInterval : Bounds that keep their level on every table.

    Notes
    -----
    For ``x`` of ``n`` items, the bounds are the shares ``p`` that solve
    ``(x - n p)**2 = q n p (1 - p)``. With ``k`` cells, ``q`` is the chi-squared quantile on
    ``k - 1`` degrees of freedom [1]_.

    References
    ----------
    .. [1] Quesenberry, C. P. and Hurst, D. C. (1964). Large sample simultaneous confidence
       intervals for multinomial proportions. Technometrics 6, 191-195.

    Examples
    --------
    >>> from skmhg import QuesenberryHurstInterval
    >>> X = [[0, 6, 0, 5]]
    >>> QuesenberryHurstInterval().fit(X).predict_interval(X)[0, 0].round(3)
    array([0.   , 0.415])
    """

    def _formula(self, counts: Array, sample: Array, n_cells: int, claim: Claim) -> Ends:
        return closed_form.score(counts, sample, float(chdtri(n_cells - 1, claim.alpha)))


class FitzpatrickScottInterval(FormulaInterval):
    """Fitzpatrick and Scott's (1987) intervals: ``d / sqrt(sample size)`` around every share.

    ``d`` is 1.003, 1.129 and 1.404 at 90, 95 and 99% [1]_. They are simultaneous and two-sided
    by construction. Group counts are ignored.

    Parameters
    ----------
    confidence_level : float, default=0.95
        The nominal probability of covering the truth.
    population_size : int or str, optional
        The number of items, or the name of the column that holds it. The shares are scaled
        to it, with no finite-population correction.
    table_shape : (int, int), optional
        Groups × categories of a bare array; without it, a row is one group.
    clip : bool, default=True
        Whether to cut the bounds to what is possible.

    See Also
    --------
    ExactInterval : Bounds that keep their level on every table.

    References
    ----------
    .. [1] Fitzpatrick, S. and Scott, A. (1987). Quick simultaneous confidence intervals for
       multinomial proportions. Journal of the American Statistical Association 82, 875-878.

    Examples
    --------
    >>> from skmhg import FitzpatrickScottInterval
    >>> X = [[50, 30, 20]]
    >>> FitzpatrickScottInterval().fit(X).predict_interval(X)[0, 0].round(3)
    array([0.387, 0.613])
    """

    def _formula(self, counts: Array, sample: Array, n_cells: int, claim: Claim) -> Ends:
        return closed_form.fitzpatrick_scott(counts, sample, claim.alpha)
