"""Kappa, Matthews' correlation and their like: one ratio of sums over the classes.

References
----------
Squire and Trapp (1998), Using complex variables to estimate derivatives of real functions. SIAM
Review 40, 110-112.
"""

import numpy as np

from .._data.audit import Audit
from .._data.class_metrics import Association
from .._data.class_totals import class_totals, class_values
from .._data.item_values import ItemValues
from .._numerics.arrays import Array, divide
from .smooth import Expansion

_COMPLEX_STEP = 1e-30


def expand(audit: Audit, metric: Association) -> Expansion:
    """Expand one model's measure, or the second's less the first's. In a census, 0/0 is 0."""
    totals = class_totals(audit, audit.sample.inspected.weight)
    size = totals.sum(axis=0)
    shares = divide(totals, size)
    # Each class's terms depend on its own four shares, so four steps give every derivative.
    steps = 1j * _COMPLEX_STEP * np.eye(4)[..., None, None, None]
    slopes = np.imag(metric.terms(*(shares[:, None] + steps))) / _COMPLEX_STEP
    top, *bottoms = np.sum(metric.terms(*shares), axis=-1, keepdims=True)
    # An item adds to one share what it takes from all.
    top_slope, *bottom_slopes = divide(slopes - (slopes * shares).sum(axis=1, keepdims=True), size)

    bottom = np.prod(bottoms, axis=0) ** (1 / len(bottoms))
    measure, signs = divide(top, bottom), audit.signs[:, None, None]
    relative = divide(np.array(bottom_slopes), np.array(bottoms)[:, None]).mean(axis=0)
    influence = signs * (divide(top_slope, bottom) - measure * relative)
    any_item = divide(1 / len(audit.classes), size)
    # The model with the smaller denominator is the less certain, and takes more of any change.
    share = divide(divide(1, bottom), divide(1, bottom).sum(axis=0))

    def values(ends: Array, distances: Array) -> ItemValues:
        ends = ends.reshape(-1, 1, 1, 1, 1)
        # As a sum under a root shrinks, the measure grows faster than a ratio with the root's
        # slope would. The slope of the sum itself is on the safe side.
        power = np.where(ends * signs * measure > 0, len(bottoms), 1)
        growth = share * (any_item + power * relative)
        return class_values(audit, ends * influence - distances[:, None, None, :, None] * growth)

    estimate = (signs * measure).sum(axis=0)[:, 0]
    certain = audit.certain(estimate, -1, 1)
    defined = (bottom > 0).all(axis=0)[:, 0] | (certain[:, 0] == certain[:, 1])
    estimate = np.where(defined, estimate, np.nan)
    return Expansion(audit.sample, estimate, certain, values, audit.mostly_unlabelled)
