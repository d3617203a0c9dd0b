"""Bounds that allow for items which were drawn but could not be inspected.

If it is a fact about an item whether it can be inspected, then giving all such items their least
value defines a population whose total is at most the true one. A lower bound for that population
is one for the truth, with the same guarantee; likewise above (Manski 1989, Anatomy of the selection
problem. Journal of Human Resources 24, 343-360).
"""

from dataclasses import replace

import numpy as np

from .estimates import Estimates


def allow_for_unknown(inspected: Estimates, worst: Estimates, best: Estimates) -> Estimates:
    """Take the estimates from the `inspected` items, and each bound from its adverse case."""
    bounds = np.stack([worst.bounds[..., 0], best.bounds[..., 1]], axis=-1)
    result = replace(inspected, bounds=bounds, guaranteed=worst.guaranteed & best.guaranteed)
    if worst.p_values is None or best.p_values is None:
        return result
    return replace(result, p_values=np.stack([worst.p_values[..., 0], best.p_values[..., 1]], -1))
