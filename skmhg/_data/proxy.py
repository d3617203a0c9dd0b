"""What a cheap guess at every item gives a regression to work with."""

from dataclasses import dataclass

import numpy as np

from .._numerics.arrays import Array
from .sample import Items

# Ranks are interpolated between this many quantiles.
_N_KNOTS = 33
# A label has a regressor of its own if it is among the commonest, and expects a few inspections.
MOST_LABELS = 20
_LEAST_EXPECTED = 2


@dataclass(frozen=True)
class Proxy:
    """Rival sets of regressors, each (regressors, items) and within 0 to 1.

    They rest on no inspected value. `rows` has a set for each item, and `drawn` holds the positions
    of the drawn ones.
    """

    rivals: list[Array]
    rows: Items
    drawn: Array


def of_numbers(x: Array, /, n_drawn: int) -> list[Array]:
    """Return the numbers as they are, which suits a linear relation, and as ranks.

    Tails too thin for the sample to show are winsorised. Ranks withstand all other outliers.
    """
    ordered = np.sort(x)
    tail = len(x) // (2 * max(n_drawn, 2))
    low, high = ordered[tail], ordered[-1 - tail]
    if low == high:
        return []
    knots = np.unique(ordered[np.linspace(tail, len(x) - 1 - tail, _N_KNOTS).astype(np.intp)])
    ranks = (ordered.searchsorted(knots, "left") + ordered.searchsorted(knots, "right")) / 2
    scales = ([low, high], [0, 1]), (knots, ranks / len(x))
    return [np.interp(x, *scale).astype(np.float32)[None] for scale in scales]


def of_labels(codes: Array, /, n_drawn: int) -> list[Array]:
    """Return an indicator of each common label but one, which the others are measured from."""
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:MOST_LABELS]
    is_seen = counts[common] * n_drawn >= _LEAST_EXPECTED * len(codes)
    common = common[is_seen | (np.arange(len(common)) == 0)][: len(counts) - 1]
    return [codes == common[:, None]] if len(common) else []
