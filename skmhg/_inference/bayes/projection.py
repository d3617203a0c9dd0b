"""Keep a learned estimate within the bounds that hold for every population."""

import numpy as np
from scipy.special import ndtri, rel_entr

from ..._data.claim import Claim
from ..._data.tables import Tables
from ..._numerics.arrays import TINY, Array, total
from ..exact import exact_bounds
from .groups import GroupData
from .prior import divide

_CLAIM = Claim(alpha=0.05)
# The squared normal quantile of a tail of at most 5% is at least this, plus the slope times the
# logarithm of how many times smaller the tail is: it is convex, and this is its tangent.
_CRITICAL, _SLOPE = float(ndtri(_CLAIM.alpha)) ** 2, 1.59


def within_exact_bounds(estimates: Array, tables: Tables) -> Array:
    """Move estimates (tables, groups, categories) inside the joint 95% bounds, in place."""
    (rows,) = np.nonzero(may_be_outside(estimates, tables))
    if len(rows):
        bounds = exact_bounds(tables[rows], _CLAIM)
        estimates[rows] = move_within(estimates[rows], bounds[..., 0], bounds[..., 1])
    return estimates


def may_be_outside(estimates: Array, tables: Tables) -> Array:
    """Find the tables that need their exact bounds worked out, which are few."""
    finite = tables.population is not None
    if not tables.design.stratified:
        flat = (len(tables), 1, -1)
        counts = tables.cells.reshape(flat, order="F")
        return _is_doubtful(counts, estimates.reshape(flat, order="F"), finite)
    doubtful = _is_doubtful(tables.cells, estimates, finite)
    data = GroupData.of(tables)
    if data.unplaced.any():
        doubtful |= _is_doubtful(data.counts[:, None], total(estimates)[:, None], finite)
    return doubtful


def _is_doubtful(counts: Array, estimates: Array, finite: bool) -> Array:
    """Test the estimates within strata (tables, strata, cells) by their deviance.

    A binomial tail is at least the normal tail at the root of the deviance (Zubkov and Serov,
    2013). With the unsampled items as a second row, the tests find the same of hypergeometric ones.
    """
    sampled, size = total(counts)[..., None], total(estimates)[..., None] + TINY
    suspects = _is_far(counts, estimates, sampled, size, finite)
    table, stratum, cell = np.unravel_index(np.flatnonzero(suspects.T), counts.shape, order="F")

    # No tail gets more than its stratum's part of the error rate, and with three cells or more,
    # no more than its own share of that.
    parts = np.maximum((sampled[..., 0] > 0).sum(axis=1), 1)[table]
    sampled, size = sampled[table, stratum, 0], size[table, stratum, 0]
    count, estimate = counts[table, stratum, cell], estimates[table, stratum, cell]
    if finite:
        # Bounds are whole numbers, so it is the next one outward that has to pass.
        estimate = np.where(
            estimate * sampled > count * size, np.ceil(estimate), np.floor(estimate)
        )
    share = np.minimum(estimate / size, 1)
    if counts.shape[-1] > 2:
        parts = divide(parts, share)
    deviance = _deviance(count, sampled, share)
    if finite:
        deviance += _deviance(estimate - count, np.maximum(size - sampled, 0), share)
    return np.bincount(table, deviance > _CRITICAL + _SLOPE * np.log(parts), len(counts)) > 0


def _is_far(counts: Array, estimates: Array, sampled: Array, size: Array, finite: bool) -> Array:
    """Clear most cells without a logarithm: the deviance is at most twice Pearson's statistic.

    In a `finite` population, both its terms leave room for rounding the estimate.
    """
    fraction = sampled / size
    gap = estimates * fraction
    gap -= counts
    gap = np.abs(gap, out=gap)
    gap += finite * fraction
    gap *= gap
    variance = np.subtract(size, estimates, out=np.empty_like(estimates))
    variance *= estimates
    variance -= finite * size
    variance *= _CRITICAL / 2 * fraction * np.maximum(1 - finite * fraction, 0) / size
    return gap > variance


def _deviance(count: Array, size: Array, share: Array) -> Array:
    hits, misses = np.maximum(count, 0), np.maximum(size - count, 0)
    return 2 * (rel_entr(hits, size * share + TINY) + rel_entr(misses, size * (1 - share) + TINY))


def move_within(estimates: Array, lower: Array, upper: Array) -> Array:
    """Clip estimates (tables, groups, categories) to bounds, keeping their totals where possible.

    First each group makes up its own total as far as it can, and then the whole table does.
    """
    if ((lower <= estimates) & (estimates <= upper)).all():
        return estimates
    upper = np.where(estimates > 0, upper, lower)  # A structural zero stays empty.
    moved = np.clip(estimates, lower, upper)
    for axis in (2, (1, 2)):
        missing = (estimates - moved).sum(axis, keepdims=True)
        room = np.where(missing > 0, upper, lower) - moved
        available = np.maximum(abs(room.sum(axis, keepdims=True)), abs(missing))
        moved = np.clip(moved + room * divide(abs(missing), available), lower, upper)
    return moved
