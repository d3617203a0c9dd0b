"""Sample sizes for a random sample."""

from bisect import bisect_left
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._data.limits import MAX_CELLS
from .._data.types import TableLike
from .._inference.exact import known_size_bounds
from .._numerics.arrays import Array
from .._numerics.box import Box, Cells
from .._numerics.hypergeometric import UNBOUNDED
from .._reading.population import read_population
from .._reading.validation import check_claim, check_fraction, check_whole
from .search import check_width, size_for

MAX_PLANNED = 10**6
_COUNTS_TRIED = 1000


def sample_size_for_width(
    width: float,
    expected: TableLike | None = None,
    *,
    population_size: int | None = None,
    n_categories: int = 2,
    assurance: float = 0.9,
    confidence_level: float = 0.95,
    simultaneous: bool = True,
) -> int:
    """Return the size of a random sample for which no `ExactInterval` is wider than `width`.

    Parameters
    ----------
    width : float
        Upper less lower bound, so 40 for ±20: in items with a `population_size`, else a share.
    expected : list, array, dict, Series or DataFrame, optional
        A guess at the population's cells, as counts or shares. The probability of meeting the width
        is computed exactly for it. Without it, the plan is for the widest outcome.
    population_size : int, optional
        The number of items.
    n_categories : int, default=2
        The number of cells, if `expected` is not given.
    assurance : float, default=0.9
        The least probability of meeting the width if `expected` is right.
    confidence_level : float, default=0.95
        The intervals' least probability of covering the truth.
    simultaneous : bool, default=True
        Whether that level holds for all cells at once or for each by itself.

    Returns
    -------
    int
        The size. Widths fall in small jagged steps, so a slightly smaller one may also do.

    Raises
    ------
    ValueError
        If the width needs more than about a million items.

    Examples
    --------
    >>> from skmhg.planning import sample_size_for_width
    >>> sample_size_for_width(40, population_size=2000)
    1658
    >>> sample_size_for_width(40, [0.95, 0.05], population_size=2000)
    1001
    """
    claim = check_claim(confidence_level, simultaneous)
    assurance = check_fraction(assurance, "assurance")
    size = UNBOUNDED
    if population_size is not None:
        size = float(check_whole(population_size, "population_size", least=2))
    wanted = check_width(width, 1 if population_size is None else size)
    wanted *= UNBOUNDED if population_size is None else 1
    stock = None if expected is None else _expected_stock(expected, size)
    n_cells = (
        check_whole(n_categories, "n_categories", 2, MAX_CELLS) if stock is None else len(stock)
    )
    cells = None if stock is None else Cells.merge(stock[None], np.zeros(n_cells))

    def widths(counts: Array, sample: float) -> Array:
        """Take counts of shape (any number, cells)."""
        each, chosen = np.ones((len(counts), 1)), np.ones((1, n_cells), dtype=bool)
        bounds = known_size_bounds(counts[:, None], sample * each, size * each, claim, chosen)[:, 0]
        return bounds[..., 1] - bounds[..., 0]

    def widest(sample: float) -> float:
        """Look over all counts coarsely, and then at each one near the widest."""
        counts = np.rint(np.linspace(0, sample, _COUNTS_TRIED))
        for _ in range(2):
            rows = np.resize(counts, (-(-_COUNTS_TRIED // n_cells), n_cells))
            each = widths(rows, sample).ravel()[:_COUNTS_TRIED]
            start = min(counts[each.argmax()] - _COUNTS_TRIED // 2, sample + 1 - _COUNTS_TRIED)
            counts = np.minimum(max(start, 0) + np.arange(_COUNTS_TRIED), sample)
        return each.max()

    def assured(sample: float) -> float:
        """Return the `assurance` quantile of the largest width."""
        assert cells is not None
        box = Box(cells, np.array([sample]))
        each = box.evaluate(lambda counts: widths(counts, sample))
        candidates = np.unique(each)
        at = bisect_left(candidates, assurance, key=lambda w: box.probability(each <= w)[0])
        return candidates[min(at, len(candidates) - 1)]

    variance = 0.25 if stock is None else (stock / size * (1 - stock / size)).max()
    z = -ndtri(claim.tail_level(n_cells if n_cells > 2 else 1))
    unlimited = 4 * z * z * variance / (wanted / size) ** 2 + z * z / (wanted / size)
    guess = unlimited / (1 + unlimited / size)
    if guess > MAX_PLANNED:
        raise ValueError(
            f"A width of {width} needs about {guess:,.0f} items, past the limit of "
            f"{MAX_PLANNED:,} for planning."
        )
    most = min(size, 10 * guess + 1000)
    return size_for(wanted, widest if stock is None else assured, 1, most, guess)


def _expected_stock(expected: Any, size: float) -> Array:
    cells = read_population(expected)[1].ravel()
    if len(cells) < 2:
        raise ValueError("expected needs at least two cells, such as [0.05, 0.95].")
    if size == UNBOUNDED:
        return np.floor(cells / cells.sum() * size)
    return np.diff(np.rint(cells.cumsum() / cells.cumsum()[-1] * size), prepend=0)
