"""A few sets in place of many different values, so that time and memory stay small."""

import numpy as np

from .._numerics.arrays import Array, distinct, divide
from .item_values import residual
from .sample import add_by

# A cell with more sets than this is condensed, into two or four for each of so many bins.
MOST_SETS = 256
_N_BINS = 64
# With no more sets than this in all, that would cost more time than it saves.
FEW_SETS = 4096


def condense(cell: Array, count: Array, values: Array) -> tuple[Array, Array, Array]:
    """Replace the `values` (sides, 1, sets) of long cells by a few with the same two moments.

    Those decide the estimate and its standard error. They are kept within narrow bins, so the skew
    and the approximate bounds hardly change. Returns each new set's cell, count and values.
    """
    is_long = (np.bincount(cell) > MOST_SETS)[cell]
    if len(cell) <= FEW_SETS or not is_long.any():
        return cell, count, values
    short = cell[~is_long], count[~is_long], values[..., ~is_long]
    cell, count, values = cell[is_long], count[is_long], values[:, 0].compress(is_long, axis=-1)
    example, in_bin = distinct(cell * _N_BINS + _bins(cell, count, values))
    sizes = np.bincount(in_bin, count)

    def mean(of_sets: Array) -> Array:
        return add_by(in_bin, count * of_sets, len(sizes)) / sizes

    # Measured from a value in the bin, values that are all equal stay exactly as they are.
    centre = values[:, example]
    centre += mean(values - centre.take(in_bin, axis=-1))
    deviations = values - centre.take(in_bin, axis=-1)
    steps = _cholesky_columns(np.array([mean(deviations * each) for each in deviations]))
    steps = np.sqrt(len(steps)) * np.concatenate([steps, -steps])
    points = np.concatenate(centre + steps, axis=-1)[:, None]
    long = np.tile(cell[example], len(steps)), np.tile(sizes / len(steps), len(steps)), points
    cell, count, values = (np.concatenate(pair, axis=-1) for pair in zip(short, long, strict=True))
    return cell, count, values


def _bins(cell: Array, count: Array, values: Array) -> Array:
    """Cut the range of each cell's residuals into bins of one width."""
    n_cells = cell.max() + 1
    sums = add_by(cell, count * values, n_cells)
    worth = residual(values, divide(sums[0], sums[-1])[cell])
    least, most = np.full(n_cells, np.inf), np.full(n_cells, -np.inf)
    np.minimum.at(least, cell, worth)
    np.maximum.at(most, cell, worth)
    width = np.where(most > least, most - least, 1) / (_N_BINS - 0.5)
    return ((worth - least[cell]) / width[cell]).astype(np.intp)


def _cholesky_columns(covariance: Array) -> Array:
    """Return (steps, sides, bins) whose outer products add up to the (sides, sides, bins) given."""
    if len(covariance) == 1 or not covariance[1, 1].any():
        return (np.sqrt(covariance[0, 0]) * np.eye(len(covariance))[:, :1])[None]
    below = np.sqrt(covariance[1, 1])
    along = divide(covariance[0, 1], below)
    across = np.sqrt(np.maximum(covariance[0, 0] - along**2, 0))
    return np.array([[along, below], [across, 0 * below]])
