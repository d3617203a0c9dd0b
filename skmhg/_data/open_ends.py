"""Finite stand-ins for infinite ends of a range, and where a sample gives none."""

from dataclasses import replace

import numpy as np

from .._numerics.arrays import Array
from .item_values import ItemValues
from .sample import UNKNOWN, Items, Sample, take

# A stand-in lies _FURTHER + _FEW_VALUES / m times as far from the mean as the furthest value, if m
# values differ from the least (or, if fewer, from the most). Both were tuned to cover 95% from 30
# values on, for the populations that the benchmark "skewed" marks.
_FURTHER = 2.5
_FEW_VALUES = 10


def with_stand_ins(sample: Sample, values: ItemValues) -> ItemValues:
    """Put each slice's infinite ends well beyond the values seen in it."""
    items, found = _inspected(sample, values)
    least, most = _extremes(items, found, sample.n_slices)

    def add(of_items: Array | float) -> Array:
        return items.add_up(of_items, sample.n_slices)

    mean = add(found) / np.maximum(add(1.0), 1)
    n_varied = np.minimum(add(found > least[items.slice]), add(found < most[items.slice]))
    furthest = np.maximum(most - mean, mean - least).clip(0)
    distance = furthest * (_FURTHER + _FEW_VALUES / np.maximum(n_varied, 1))

    def finite(ends: Array, low: Array, high: Array) -> Array:
        # Ends run least, most, least, most; neither may pass the other.
        lows, highs = ends[0, 0::2], ends[0, 1::2]
        lows = np.where(np.isinf(lows), np.minimum(low, highs), lows)
        highs = np.where(np.isinf(highs), np.maximum(high, lows), highs)
        above = np.stack([lows, highs], axis=1).reshape(2 * len(lows), *lows.shape[1:])
        return np.stack(np.broadcast_arrays(above, ends[1]))

    def by_slice(ends: Array, of: Items) -> Array:
        at = of.slice if sample.n_slices > 1 else of.slice[:1]
        return finite(ends, take(mean - distance, at), take(mean + distance, at))

    if sample.listed or sample.has_unknown or sample.unit_fraction is not None:
        drawn_ends = by_slice(values.drawn_ends, sample.drawn)
    else:  # No bound rests on these ends, and one pair for all takes no memory.
        drawn_ends = finite(values.drawn_ends, (mean - distance).min(), (mean + distance).max())
    return replace(
        values, drawn_ends=drawn_ends, frame_ends=by_slice(values.frame_ends, sample.frame)
    )


def without_stand_in(sample: Sample, values: ItemValues) -> Array:
    """Mark the slices with no two different values, or with items that nothing speaks for.

    Those are items that could not be inspected, and those of a stratum from which none was drawn.
    """
    drawn, frame, n_slices = sample.drawn, sample.frame, sample.n_slices
    least, most = _extremes(*_inspected(sample, values), n_slices)
    is_bare = np.bincount(drawn.stratum, minlength=len(sample.sizes)) == 0
    unknown = drawn.add_up(drawn.true == UNKNOWN, n_slices) + frame.add_up(
        is_bare[frame.stratum], n_slices
    )
    return (least >= most) | (unknown > 0)


def _inspected(sample: Sample, values: ItemValues) -> tuple[Items, Array]:
    found, worth = values.in_case(sample, None)
    return found.drawn, worth.drawn[0, 0]


def _extremes(items: Items, found: Array, n_slices: int) -> tuple[Array, Array]:
    least, most = np.full(n_slices, np.inf), np.full(n_slices, -np.inf)
    np.minimum.at(least, items.slice, found)
    np.maximum.at(most, items.slice, found)
    return least, most
