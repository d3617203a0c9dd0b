"""The area under the ROC curve, as the share of pairs of items that a score puts in order.

An item's influence is its *placement*, the share of the other class that it is in order with, less
the area and over its own class's total.

References
----------
DeLong, DeLong and Clarke-Pearson (1988), Comparing the areas under two or more correlated receiver
operating characteristic curves: a nonparametric approach. Biometrics 44, 837-845.
"""

from dataclasses import replace

import numpy as np

from .._data.audit import Audit
from .._data.item_values import ItemValues
from .._data.sample import UNKNOWN, Items, add_by
from .._numerics.arrays import Array, divide
from .post_strata import post_stratified
from .smooth import Expansion

_CLASSES = np.array([[0], [1]])


def expand_area(audit: Audit) -> Expansion:
    """Expand one score's area, or the second's less the first's."""
    assert audit.scored is not None
    audit = post_stratified(replace(audit, sample=audit.scored), by_prediction=False)
    sample = audit.sample
    found, drawn, frame = sample.inspected, sample.drawn, sample.frame
    amounts = found.count * found.weight * (found.true == _CLASSES)
    sizes = add_by(found.slice, amounts, sample.n_slices)
    shares = divide(amounts, sizes[:, found.slice])

    def placements(items: Items) -> Array:
        """Return each set's placement if it were of either class, as (2, sets)."""
        each = [_placements(found, shares, items, model) for model in range(audit.n_models)]
        return np.tensordot(audit.signs, each, 1)

    of_drawn = placements(drawn)
    of_found = of_drawn[1, drawn.true != UNKNOWN]
    area = np.clip(add_by(found.slice, shares[1] * of_found, sample.n_slices), -1, 1)
    # An item without a row may be placed anywhere; the first axis holds such alternatives.
    anything = np.array([1.0 - audit.n_models, 1.0])
    of_frame = placements(frame)[None] if sample.listed else anything[:, None, None]
    # The number of pairs grows with either class; over the number of items, it is of degree 1.
    growth = divide(1, sizes) - divide(1, sizes.sum(axis=0))

    def values(signs: Array, distances: Array) -> ItemValues:
        def worth(placed: Array, items: Items) -> Array:
            """Turn placements (..., 2, sets) into (..., 2, quantities, sets)."""
            influence = divide(placed - area[items.slice], sizes[:, items.slice])
            change = distances[:, items.slice] * growth[:, None, items.slice]
            return signs[:, None] * influence[..., None, :] - change

        ends, frame_ends = worth(of_drawn, drawn), worth(of_frame, frame)
        shown = np.where(drawn.true, ends[1], ends[0])
        if audit.may_predict_anything.any():
            anywhere = np.vstack(list(worth(of_frame, drawn)))
            ends = np.where(audit.may_predict_anything, anywhere, np.resize(ends, anywhere.shape))
        if audit.true_strata is None:
            frame_ends = np.vstack(list(frame_ends))
        else:
            is_second = audit.true_strata[frame.stratum]
            frame_ends = np.where(is_second, frame_ends[:, 1], frame_ends[:, 0])
        return ItemValues(shown[None], ends[None], frame_ends[None])

    defined = sizes.min(axis=0) > 0
    certain = np.where(defined[:, None], audit.certain(area, 0, 1), anything)
    estimate = np.where(defined, area, np.nan)
    return Expansion(sample, estimate, certain, values, audit.mostly_unlabelled)


def _placements(found: Items, shares: Array, items: Items, model: int) -> Array:
    """Compare the `items` with those `found` in their slice; a tie counts half."""
    n_ranks = 1 + max(each.predicted[model].max(initial=0) for each in (found, items))
    keys, wanted = (each.slice * n_ranks + each.predicted[model] for each in (found, items))
    order = np.argsort(keys)
    keys, running = keys[order], np.pad(shares[:, order].cumsum(axis=1), [(0, 0), (1, 0)])
    start = np.searchsorted(keys, np.arange(items.slice.max(initial=0) + 1) * n_ranks)
    before, through = (np.searchsorted(keys, wanted, side) for side in ("left", "right"))
    below = (running[:, before] + running[:, through]) / 2 - running[:, start[items.slice]]
    return np.array([1 - below[1], below[0]])
