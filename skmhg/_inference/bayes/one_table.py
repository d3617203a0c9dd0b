"""Learn a prior from a single table: its groups scatter around shares that they have in common.

Each table of a batch is a problem by itself.
"""

from typing import NamedTuple

import numpy as np

from ..._numerics.arrays import Array, total
from .dispersion import Dispersion, expected_ratio, measure
from .prior import Prior, divide, dot, item_variance
from .tuning import THRESHOLD


class _Centre(NamedTuple):
    """A centre, and how much it owes to the data.

    `part` is each group's part in it, `on_data` the weight of the pooled counts against equal
    shares, and `belief` that in a heavy diagonal.
    """

    shares: Array
    part: Array | float = 0.0
    on_data: Array | float = 0.0
    belief: Array | float = 0.0


def learn_from_groups(
    counts: Array, diagonal: Array | None, centre: Array | None = None
) -> tuple[Prior, Dispersion, Array | float]:
    """Return the prior (2), each group's dispersion around it, and the belief in a heavy diagonal.

    `diagonal` marks each group's own category, if any has one. A `centre` that is given is kept.
    """
    sampled = total(counts)
    fitted = _fit_centre(counts, sampled, diagonal) if centre is None else _Centre(centre)
    each = measure(counts, sampled, fitted.shares)
    weights = (each.size - 1) * item_variance(fitted.shares)
    pooled = each.pool(weights, fitted.part * fitted.on_data, axis=1)
    concentration = pooled.concentration() + np.zeros_like(sampled)

    effective_size = total(sampled / expected_ratio(each.size, concentration))[:, None]
    centre_variance = fitted.on_data / (effective_size + 1)
    return Prior(fitted.shares, concentration, centre_variance), each, fitted.belief


def _fit_centre(counts: Array, sampled: Array, diagonal: Array | None) -> _Centre:
    _, n_groups, n_categories = counts.shape
    if n_groups == 1:
        return _Centre(np.full((1, 1, n_categories), 1 / n_categories))
    part = divide(sampled, total(sampled)[:, None])
    if diagonal is None:
        shares, on_data = _pooled_shares(counts.sum(axis=1, keepdims=True))
        return _Centre(shares + np.zeros_like(counts), part, on_data)
    # Large groups count less than their samples, or one could pass for a whole diagonal.
    discount = 1 / (part + 1 / n_groups)
    discount = divide(discount, dot(part, discount)[:, None])
    shares, on_data, belief = _with_diagonal(counts * discount[..., None], diagonal)
    return _Centre(shares, part * discount, on_data, belief)


def _with_diagonal(counts: Array, diagonal: Array) -> tuple[Array, Array, Array]:
    """Return the centre, the weight of the data in its pooled shares, and the diagonal's belief.

    An item falls in its group's own category with some probability, and else
    follows the pooled shares. That probability is Cohen's kappa.
    """
    pooled = counts.sum(axis=1, keepdims=True)
    sampled, on_diagonal = total(counts), dot(counts, diagonal)
    size = total(sampled)[:, None]
    rows, columns = divide(sampled, size), divide(dot(pooled, diagonal), size)
    agreement = divide(total(on_diagonal)[:, None], size)
    eligible = dot(rows, total(diagonal))[:, None]

    def kappa(by_chance: Array) -> Array:
        # Half an item more keeps a flawless sample from ruling errors out.
        return np.maximum(agreement - by_chance, 0) / (eligible - by_chance + divide(0.5, size))

    by_chance = dot(rows, columns)[:, None]
    # The variance of the agreement if groups and categories were independent.
    variance = by_chance * (1 + by_chance) - dot(rows * columns, rows + columns)[:, None]
    squared_z = divide(size * np.maximum(agreement - by_chance, 0) ** 2, abs(variance))
    belief = 1 - THRESHOLD / np.maximum(squared_z, THRESHOLD)

    # One step of the EM algorithm: the pooled shares leave out the items that kappa explains.
    extra = belief * kappa(by_chance)
    explained = on_diagonal * divide(extra, extra + (1 - extra) * columns)
    others = pooled - (explained[..., None] * diagonal).sum(axis=1, keepdims=True)
    shares, on_data = _pooled_shares(others)
    own = (belief * kappa(dot(rows, dot(shares, diagonal))[:, None]))[..., None] * diagonal
    return own + (1 - total(own))[..., None] * shares, on_data, belief


def _pooled_shares(pooled: Array) -> tuple[Array, Array]:
    """Shrink pooled counts toward equal shares, (1); also return the weight left on the data."""
    size, n_categories = total(pooled), pooled.shape[-1]
    equal = np.full(n_categories, 1 / n_categories)
    # No caution is needed: a poor centre shows in the groups' dispersion around it.
    concentration = measure(pooled, size, equal).concentration(caution=0)
    in_all = size + concentration
    return (pooled + (concentration / n_categories)[..., None]) / in_all[..., None], size / in_all
