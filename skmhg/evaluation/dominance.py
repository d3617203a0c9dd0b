"""When group counts are sure to help the estimator with the fixed uniform prior."""

from dataclasses import dataclass
from fractions import Fraction

from .._data.limits import check_table_size
from .._reading.rows import check_shape
from .._reading.validation import check_whole
from .design import SamplingDesign, check_design


@dataclass(frozen=True)
class Dominance:
    """The answer of `dominates`, which is true or false as a boolean.

    Attributes
    ----------
    dominates : bool
        Whether using the group counts is never worse, and sometimes better.
    risk_difference : float
        The risk with group counts less that without, where it is largest.
    group_sizes : tuple of int
        The group sizes at which it is largest: the most even ones.

    Examples
    --------
    >>> from skmhg.evaluation import SamplingDesign, dominates
    >>> dominates(100, (2, 3), SamplingDesign(10, 20)).group_sizes
    (50, 50)
    """

    dominates: bool
    risk_difference: float
    group_sizes: tuple[int, ...]

    def __bool__(self) -> bool:
        return self.dominates


def dominates(
    population_size: int, table_shape: tuple[int, int], design: SamplingDesign
) -> Dominance:
    """Decide whether `XYBayes` beats `XOnlyBayes` on every population of a size and shape.

    Both have ``prior="uniform"`` and ``concentration=np.inf``. With sizes ``K``, ``L`` and
    ``L'`` for the population, the sample and the group counts, Theorem 4.1 of [1]_ says yes if
    ``2 L + L' >= K``, and otherwise no if the number of groups divides ``K``. Here every case is
    settled, in exact arithmetic.

    Parameters
    ----------
    population_size : int
        The number of items.
    table_shape : (int, int)
        Groups × categories.
    design : SamplingDesign
        A ``"sequential"`` or ``"groups_first"`` design.

    Returns
    -------
    Dominance
        True or false as a boolean, with the worst case.

    References
    ----------
    .. [1] Bayesian Estimation for the Multivariate Hypergeometric Distribution Incorporating
       Information from Aggregated Observations, Section 4.

    Examples
    --------
    >>> from skmhg.evaluation import SamplingDesign, dominates
    >>> bool(dominates(7, (2, 2), SamplingDesign(2, 2)))
    True
    >>> bool(dominates(8, (2, 2), SamplingDesign(2, 2)))
    False
    """
    size, design = check_whole(population_size, "population_size", least=1), check_design(design)
    m, n = check_shape(table_shape)
    if -1 in (m, n):
        raise ValueError("dominates needs both numbers of table_shape.")
    check_table_size(m, 1)
    if design.scheme not in ("sequential", "groups_first"):
        raise ValueError(
            f"dominates covers sequential and groups_first designs, not {design.scheme!r}. "
            "Compare the two estimators with exact_risk."
        )
    sampled = check_whole(design.sample_size, "sample_size")
    rest = size - sampled
    counted = max(rest, 0) if design.group_sample_size == "all" else int(design.group_sample_size)
    if counted > rest:
        raise ValueError(
            f"The design draws {sampled + counted:,} items from a population of {size:,}."
        )

    def difference(sum_of_squares: int) -> Fraction:
        """Return the change in risk, from the sum of the squared group sizes."""
        if counted == 0 or size == 1:
            return Fraction(counted * (1 - m), m * n)
        c = Fraction(rest - counted, max(rest - 1, 1))
        squares = Fraction(rest * ((rest - 1) * sum_of_squares + sampled * size), size * (size - 1))
        span = 2 * rest - counted
        return Fraction(counted, n) * (Fraction(span, m) + c - (span + c) * squares / rest**2)

    each, larger = divmod(size, m)
    even = (each + 1,) * larger + (each,) * (m - larger)
    worst, best = difference(sum(s * s for s in even)), difference(size * size)
    return Dominance(worst <= 0 and best < 0, float(worst), even)
