"""Small tools for working through a batch."""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Temporaries of this many values stay in the processor's cache.
CACHE_SIZE = 1 << 14
# Work that is split to bound memory handles about this many values at once.
BATCH_SIZE = 1 << 20
# Too small to change any quotient but 0 / 0, and its square is still a normal number.
TINY = 1e-100
_FEW_ROWS = 100
# Up to this many possible keys for each row, marking those present is faster than sorting.
_KEYS_PER_ROW = 16


def batches(length: int, item_size: float = 1, budget: int = BATCH_SIZE) -> Iterator[slice]:
    """Split ``range(length)`` so that each part holds about `budget` values."""
    step = max(1, int(budget // max(item_size, 1)))
    for start in range(0, length, step):
        yield slice(start, min(start + step, length))


def total(values: Array) -> Array:
    """Sum over the last axis; several times faster than ``sum`` when that axis is short."""
    return np.einsum("...i->...", values)


def largest(values: Array) -> Array:
    """Take the maximum over the last axis, quickly also when that axis is short."""
    if values.shape[-1] > 16:
        return values.max(axis=-1)
    return reduce(np.maximum, np.moveaxis(values, -1, 0))


def normalize(weights: Array) -> Array:
    """Scale the last axis to sum to 1, with equal shares where there is no weight."""
    sums = total(weights)[..., None]
    empty = sums == 0
    if empty.any():
        return (weights + empty) / (sums + empty * weights.shape[-1])
    return weights / sums


def divide(top: Array | float, bottom: Array) -> Array:
    """Divide, with 0 where the `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)


def sum_by(index: Array, values: Array, length: int) -> Array:
    """Add the rows of a 2-D array into `length` bins."""
    width = values.shape[1]
    flat = index[:, None] * width + np.arange(width)
    sums = np.bincount(flat.ravel(), values.ravel(), length * width)
    return sums.astype(float, copy=False).reshape(length, width)


def distinct(*columns: Array) -> tuple[Array, Array]:
    """Return a position of each distinct row of the columns, and each row's rank among them."""
    length = len(columns[0])
    key, n_keys = np.zeros(length, dtype=np.intp), 1
    for column in columns:
        if length and column.min() < column.max():
            codes, n_codes = _codes(column)
            key, n_keys = key * n_codes + codes, n_keys * n_codes
        if n_keys > _KEYS_PER_ROW * length:
            key, n_keys = _ranks(key, n_keys)
    key, n_keys = _ranks(key, n_keys)
    position = np.zeros(n_keys, dtype=np.intp)
    position[key] = np.arange(length)
    return position, key


def without_repeats(*columns: Array) -> tuple[Array, Array]:
    """Like `distinct`, but keep every row where there are too few to repay the search."""
    if len(columns[0]) < _FEW_ROWS:
        return np.arange(len(columns[0])), np.arange(len(columns[0]))
    return distinct(*columns)


def _codes(values: Array) -> tuple[Array, int]:
    """Return whole numbers that are ordered as the values are, and a limit above them."""
    low = values.min()
    span = values.max() - low
    if span <= _KEYS_PER_ROW * len(values):
        offsets = (values - low).astype(np.intp)
        if (offsets + low == values).all():
            return offsets, int(span) + 1
    unique, inverse = np.unique(values, return_inverse=True)
    return inverse, len(unique)


def _ranks(keys: Array, limit: int) -> tuple[Array, int]:
    """Number the distinct keys, which are below `limit`, in order."""
    if limit > _KEYS_PER_ROW * len(keys):
        unique, inverse = np.unique(keys, return_inverse=True)
        return inverse, len(unique)
    present = np.zeros(limit, dtype=bool)
    present[keys] = True
    (unique,) = np.nonzero(present)
    ranks = np.empty(limit, dtype=np.int32)
    ranks[unique] = np.arange(len(unique))
    return ranks.take(keys).astype(np.intp), len(unique)


def on_distinct(function: Callable[..., Array], *arguments: Array | float) -> Array:
    """Broadcast an elementwise function, evaluating each distinct set of arguments once."""
    broadcast = np.broadcast_arrays(*arguments)
    columns = [argument.ravel() for argument in broadcast]
    position, inverse = distinct(*columns)
    result = np.empty(len(position))
    for part in batches(len(position), budget=CACHE_SIZE):
        result[part] = function(*(column[position[part]] for column in columns))
    return result[inverse].reshape(broadcast[0].shape)


def thin(values: Array, most: int = 4096) -> Array:
    """Return at most `most` evenly spaced values; of sorted ones, those are quantiles."""
    step = -(-len(values) // most)
    return values[step // 2 :: step]
