"""How sparse each table is."""

import numpy as np
import pandas as pd

from .._data.column_names import is_cell_column
from .._data.types import RowsLike
from .._numerics.arrays import Array, largest, total
from .._reading.columns import holds_rows, with_table_labels
from .._reading.frames import to_pandas
from .._reading.rows import read_rows

_SMALL = 5
_CLASSES = ["not sparse", "mild", "moderate", "severe", "not 2x2"]
_NOT_SPARSE, _MILD, _MODERATE, _SEVERE, _NOT_2X2 = range(len(_CLASSES))


def describe_sparseness(
    X: RowsLike,
    *,
    table_shape: tuple[int, int] | None = None,
    population_size: int | str | None = None,
) -> pd.DataFrame:
    """Describe the sparseness of each table.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_tables, n_columns)
        One table per row.
    table_shape : (int, int), optional
        The layout of a bare array; without it, a row is one group.
    population_size : int or str, optional
        The name of a column to pass over. Rows from `Tabulator` or `as_row` need none.

    Returns
    -------
    DataFrame
        For each table: ``n_cells``, ``sample_size``, ``zero_cells``, ``small_cells`` (counts of
        1 to 5), ``range`` (largest less smallest count) and ``sparseness``. The last is "not
        sparse", "mild", "moderate" or "severe" by the odds-ratio rule of Subbiah and
        Srinivasan (2008), and "not 2x2" for other shapes.

    Notes
    -----
    The table ``[[a, b], [c, d]]`` is classed by its zeros, with their ε = 0.5:

    - One, with ``o`` opposite and ``u``, ``v`` beside it: mild if ``o <= u + v``, moderate if
      ``o <= u + v + 2uv``, else severe.
    - A row or column, with ``o`` whichever of ``a`` and ``d`` is left and ``u`` the other count:
      mild if ``o <= 2u(u + 1)``, else severe.
    - Three: moderate if ``a`` or ``c`` is left, else severe.
    - Either diagonal is mild, and four are severe. The authors' two programs disagree on these.

    References
    ----------
    Subbiah and Srinivasan (2008), Classification of 2×2 sparse data sets with zero cells.
    Statistics & Probability Letters 78, 3212-3215.

    Examples
    --------
    >>> from skmhg import describe_sparseness
    >>> describe_sparseness([[0, 6, 0, 5], [9, 8, 7, 6]], table_shape=(2, 2))
       n_cells  sample_size  zero_cells  small_cells  range  sparseness
    0        4           11           2            1      6        mild
    1        4           30           0            0      3  not sparse
    """
    X = to_pandas(X)
    if isinstance(X, pd.DataFrame) and holds_rows(X):
        # Only the cells are described, so sizes and covariates need not be named.
        X = with_table_labels(X, [population_size])
        X, population_size = X.loc[:, list(map(is_cell_column, X.columns))], None
    tables = read_rows(X, table_shape, population_size)[1].check_sizes()
    counts = tables.flat.astype(np.int64)
    zeros = (counts == 0).sum(axis=1)
    classes = np.full(len(tables), _NOT_2X2)
    if tables.layout.shape == (2, 2):
        classes = _classify(tables.flat)
    columns = {
        "n_cells": counts.shape[1],
        "sample_size": total(counts),
        "zero_cells": zeros,
        "small_cells": (counts <= _SMALL).sum(axis=1) - zeros,
        "range": largest(counts) + largest(-counts),
        "sparseness": pd.Categorical.from_codes(classes, _CLASSES),
    }
    return pd.DataFrame(columns, index=tables.index)


def _classify(counts: Array) -> Array:
    """Classify the tables [[a, b], [c, d]], by one rule for each number of empty cells."""
    a, b, c, d = counts.T
    empty = counts == 0
    n_zeros = empty.sum(axis=1)

    opposite = counts[np.arange(len(counts)), 3 - empty.argmax(axis=1)]
    neighbours = total(counts) - opposite
    product = np.where(a * d == 0, b * c, a * d)
    one_zero = np.select(
        [opposite <= neighbours, opposite <= neighbours + 2 * product], [_MILD, _MODERATE], _SEVERE
    )

    # An empty row or column leaves d or, failing that, a; the other count is its neighbour.
    corner = np.where(a == 0, d, a)
    other = total(counts) - corner
    diagonal = (a + d == 0) | (b + c == 0)
    two_zeros = np.where(diagonal | (corner <= 2 * other * (other + 1)), _MILD, _SEVERE)

    three_zeros = np.where(a + c > 0, _MODERATE, _SEVERE)
    return np.choose(n_zeros, [_NOT_SPARSE, one_zero, two_zeros, three_zeros, _SEVERE])
