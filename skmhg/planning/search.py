"""The search for a sample size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._numerics.arrays import Array
from .._numerics.search import last_positive
from .._reading.validation import is_number

# Above 1,000 items, sizes are tried in steps of this ratio.
_STEP = 1.001


def check_width(width: Any, whole: float | None = None) -> float:
    """Validate a width: of a share if `whole` is 1, of a count if it is more, or in any unit."""
    if not (is_number(width) and 0 < width < np.inf):
        raise ValueError(f"width must be a positive number, not {width!r}.")
    if whole == 1 and width > 1:
        raise ValueError(f"width is a share here, so it must be at most 1, not {width!r}.")
    if whole is not None and whole > 1 and width < 1:
        raise ValueError(
            f"With a population_size, width is a number of items, not a share such as {width!r}. "
            f"Multiply it by {whole:,.0f}."
        )
    return float(width)


def size_for(
    width: float,
    width_at: Callable[[float], float],
    least: float,
    most: float,
    guess: float,
    step: float = _STEP,
) -> int:
    """Return a size whose width is enough while the next smaller one tried is not.

    Widths are taken to fall with the size, and to be enough at `most`. The sizes that are tried
    grow by the ratio `step`.
    """
    steps = np.arange(np.log(most / least) / np.log(step))
    sizes = np.unique(np.append(np.minimum(np.ceil(least * step**steps), most), most))

    def excess(position: Array, _: Array) -> Array:
        return np.log([max(width_at(sizes[int(position[0])]) / width, 1e-9)])

    start = np.searchsorted(sizes, guess)
    arguments = np.array([[-1.0], [len(sizes) - 2], [start], [2 * min(guess, 1 / (step - 1))]])
    return int(sizes[int(last_positive(excess, *arguments)[0]) + 1])
