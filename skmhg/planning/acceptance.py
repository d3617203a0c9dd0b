"""Attribute sampling: inspect a random sample, and accept if it shows few enough defects."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincc, ndtri

from .._data.errors import refuse
from .._data.limits import MAX_SAMPLE
from .._inference.inversion import TIE
from .._numerics.arrays import Array
from .._numerics.hypergeometric import lower_tail, outcome, probit
from .._numerics.search import last_positive
from .._reading.validation import (
    as_array,
    as_numbers,
    check_claim,
    check_whole,
    is_number,
)

MAX_ALLOWED = 10**5
# A product such as 100 × 0.07 is whole, though its float is a little larger.
_ROUNDING = 1 + 4 * np.finfo(float).eps


def acceptance_probability(
    sample_size: int, defects: ArrayLike, *, allowed: int = 0, population_size: int | None = None
) -> float | Array:
    """Return the probability that a random sample shows at most `allowed` defects.

    As a function of the true `defects`, this is the plan's operating characteristic.

    Parameters
    ----------
    sample_size : int
        The number of items inspected.
    defects : float or array-like
        What the population truly holds: the number of defective items with a
        `population_size`, and else their share.
    allowed : int, default=0
        The most defects with which the sample still passes.
    population_size : int, optional
        The number of items. Without it the population is unlimited.

    Returns
    -------
    float or ndarray
        One probability for each value of `defects`.

    See Also
    --------
    sample_size_for_defects, sample_size_for_rate : Find a plan.
    skmhg.plot.AcceptanceDisplay : Draw the whole curve.

    Examples
    --------
    >>> from skmhg.planning import acceptance_probability
    >>> acceptance_probability(84, [1, 5, 26], allowed=1, population_size=500).round(3)
    array([1.   , 0.802, 0.048])
    >>> round(acceptance_probability(59, 0.05), 3)
    0.048
    """
    size = read_size(population_size)
    sample = check_whole(sample_size, "sample_size", most=int(min(size, MAX_SAMPLE)))
    allowed = check_whole(allowed, "allowed")
    given = as_array(defects, "defects")
    true = as_numbers(given.ravel(), lambda _: "defects")
    if np.isinf(size):
        wrong, unit = true > 1, "without a population_size it is a share from 0 to 1"
    else:
        wrong = (true > size) | (true % 1 > 0)
        unit = f"with a population_size it is a whole number of items up to {size:,.0f}"
    refuse(wrong, lambda at: f"defects is {true[at]:g}, but {unit}.")
    probabilities = _acceptance(sample, allowed, true, size)
    return probabilities.reshape(given.shape) if given.ndim else float(probabilities[0])


def sample_size_for_defects(
    population_size: int, max_defects: int, *, allowed: int = 0, confidence_level: float = 0.95
) -> int:
    """Return the smallest random sample that, if it passes, shows "at most so many defects".

    Parameters
    ----------
    population_size : int
        The number of items.
    max_defects : int
        The most defective items that the claim allows in the population.
    allowed : int, default=0
        The most defects with which the sample still passes; by default it must be clean.
    confidence_level : float, default=0.95
        The least probability that the sample fails if the claim is false.

    Returns
    -------
    int
        The number of items to inspect.

    See Also
    --------
    sample_size_for_rate : The same for a share of the items.
    acceptance_probability : How often a good population passes.

    Examples
    --------
    >>> from skmhg.planning import sample_size_for_defects
    >>> [sample_size_for_defects(500, 25, allowed=allowed) for allowed in (0, 1, 2)]
    [54, 84, 110]
    """
    alpha = check_claim(confidence_level).alpha
    size = check_whole(population_size, "population_size", least=1)
    if is_number(max_defects) and 0 < max_defects < 1:
        raise ValueError(
            f"max_defects is a number of items, not a share such as {max_defects}. Multiply it by "
            "the population_size, or use sample_size_for_rate."
        )
    max_defects = check_whole(max_defects, "max_defects", most=size)
    allowed = check_whole(allowed, "allowed", most=MAX_ALLOWED)
    if allowed > max_defects:
        raise ValueError(
            f"allowed is {allowed:,}, but a sample with more than max_defects={max_defects:,} "
            "defects disproves the claim. Allow fewer."
        )
    if max_defects == size:
        return 0
    return _smallest_sample(allowed, max_defects + 1, size, alpha)


def sample_size_for_rate(
    tolerable: float,
    expected: float = 0,
    *,
    population_size: int | None = None,
    confidence_level: float = 0.95,
) -> int:
    """Return the smallest random sample that, if it goes as expected, rules out a defect rate.

    A sample of ``n`` items passes with up to ``ceil(n * expected)`` defects, as in the auditors'
    tables [1]_. If the true rate is `tolerable` or more, it passes with a probability of at
    most ``1 - confidence_level``.

    Parameters
    ----------
    tolerable : float
        The share of defective items to rule out, such as 0.05 for 5%.
    expected : float, default=0
        The share that the sample is expected to show, which must be smaller.
    population_size : int, optional
        The number of items. Without it the population is unlimited.
    confidence_level : float, default=0.95
        One less the risk of passing a population that is at the `tolerable` rate.

    Returns
    -------
    int
        The number of items to inspect: all of them, if no sample can tell the two rates apart.

    Raises
    ------
    ValueError
        If the sample would show more than 100,000 defects, or hold more than 10^12 items.

    See Also
    --------
    sample_size_for_defects : The same for a number of items. Its `max_defects` is the largest
        number that is not ruled out, so 5% of 500 items here is 24 there.
    acceptance_probability : How often a population at the expected rate passes.

    References
    ----------
    .. [1] American Institute of Certified Public Accountants (2017). Audit Guide: Audit
       Sampling, Table A-1.

    Examples
    --------
    >>> from skmhg.planning import sample_size_for_rate
    >>> sample_size_for_rate(0.05), sample_size_for_rate(0.05, 0.01)
    (59, 93)
    >>> sample_size_for_rate(0.05, 0.01, population_size=500)
    87
    """
    alpha, size = check_claim(confidence_level).alpha, read_size(population_size)
    if not (is_number(tolerable) and 0 < tolerable < 1):
        raise ValueError(
            f"tolerable must be a share between 0 and 1, such as 0.05 for 5%, not {tolerable!r}."
        )
    if not (is_number(expected) and 0 <= expected < tolerable):
        raise ValueError(
            f"expected must be a share from 0 to below tolerable={tolerable}, not {expected!r}."
        )
    tolerable, expected = float(tolerable), float(expected)
    defects = tolerable if np.isinf(size) else np.ceil(tolerable * size / _ROUNDING)
    allowed = _least_allowed(expected, defects, size, alpha) if expected > 0 else 0
    return int(size) if allowed is None else _smallest_sample(allowed, defects, size, alpha)


def read_size(population_size: Any) -> float:
    """Return the number of items, which is infinite if it is not given."""
    if population_size is None or (is_number(population_size) and population_size == np.inf):
        return np.inf
    return float(check_whole(population_size, "population_size", least=1))


def _acceptance(sample: Any, allowed: Any, defects: Any, size: float) -> Array:
    """Return ``P(X <= allowed)``; `defects` is a share if the `size` is infinite."""
    sample, allowed, defects = np.broadcast_arrays(np.asarray(sample, float), allowed, defects)
    if np.isinf(size):
        tail = betaincc(allowed + 1, np.maximum(sample - allowed, 1), defects)
    else:
        tail, _ = lower_tail(outcome(allowed, sample, defects, np.full(sample.shape, float(size))))
    return np.where(allowed >= sample, 1.0, np.clip(tail, 0, 1))


def _smallest_sample(allowed: int, defects: float, size: float, alpha: float) -> int:
    """Return the first sample size at which a population with `defects` passes rarely enough."""

    def excess(sample: Array, _: Array) -> Array:
        return probit(_acceptance(sample, allowed, defects, size)) - ndtri(alpha * TIE)

    rate = defects if np.isinf(size) else defects / size
    # With this many items, the sample cannot pass any more.
    enough = np.inf if np.isinf(size) else size - defects + allowed + 1
    guess = (allowed - np.log(alpha)) / rate
    search = allowed, min(enough - 1, MAX_SAMPLE), guess, guess / (allowed + 4) ** 0.5
    sample = int(last_positive(excess, *np.array(search, dtype=float)[:, None])[0]) + 1
    if sample > MAX_SAMPLE:
        raise ValueError(f"The sample would be past the limit of {MAX_SAMPLE:,} items.")
    return sample


def _least_allowed(expected: float, defects: float, size: float, alpha: float) -> int | None:
    """Return the fewest defects with which some sample both goes as expected and is enough.

    Rounding makes that jagged in the number of defects, so each number is tried.
    """

    def is_enough(allowed: Array) -> Array:
        largest = np.minimum(np.floor(allowed / expected * _ROUNDING), size)
        return _acceptance(largest, allowed, defects, size) <= alpha * TIE

    most = MAX_ALLOWED if np.isinf(size) else min(MAX_ALLOWED, int(defects) - 1)
    if most == MAX_ALLOWED and not is_enough(np.array([most]))[0]:
        raise ValueError(
            f"expected={expected} is so close to tolerable that the sample would show more than "
            f"{MAX_ALLOWED:,} defects, which is the limit. Raise tolerable, or lower expected."
        )
    start = 1
    while start <= most:
        candidates = np.arange(start, min(2 * start + 30, most) + 1)
        if (enough := is_enough(candidates)).any():
            return int(candidates[enough.argmax()])
        start += len(candidates)
    return None
