"""Spread a sample over groups."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.layout import Layout, as_index
from .._data.types import ByGroup
from .._numerics.apportion import apportion
from .._numerics.arrays import Array
from .._reading.crosstab import as_labelled
from .._reading.table import read_table
from .._reading.validation import (
    as_array,
    as_numbers,
    check_choice,
    check_whole,
)

RULES = "proportional", "equal", "neyman"


def read_group_sizes(group_sizes: Any) -> tuple[Layout, Array]:
    """Return a layout that holds the groups' labels, and the sizes."""
    group_sizes = as_labelled(group_sizes, by_group=True)
    if isinstance(group_sizes, dict):
        group_sizes = pd.Series(group_sizes)
    if np.ndim(group_sizes) != 1:
        raise ValueError(f"group_sizes must hold one size per group, not {np.shape(group_sizes)}.")
    empty: Any = np.zeros((len(group_sizes), 1))
    if isinstance(group_sizes, pd.Series):
        empty = pd.DataFrame(empty, index=group_sizes.index)
    tables = read_table(empty, group_sizes=group_sizes)
    return tables.layout, tables.group_only[0]


def read_rates(rates: Any, layout: Layout, what: str) -> Array:
    """Return one share per group, from one for each or one for all."""
    if np.isscalar(rates):
        rates = [rates] * layout.n_groups
    values = as_array(layout.by_group(as_labelled(rates, by_group=True), what), what)
    shares = as_numbers(values, lambda i: f"{what} of {layout.name_group(i)}")
    refuse(shares > 1, lambda i: f"{what} of {layout.name_group(i)} is {shares[i]:g}, above 1.")
    return shares


def spread(sample_size: float, sizes: Array, rule: str, rates: Array, minimum: int) -> Array:
    """Do the work of `allocate` on validated input."""
    if rule == "equal":
        weights = np.where(sizes > 0, 1.0, 0.0)
    elif rule == "proportional":
        weights = sizes
    else:
        weights = sizes * np.sqrt(rates * (1 - rates))
    return apportion(sample_size, weights, np.minimum(minimum, sizes), sizes)


def as_plan(quotas: Array, layout: Layout) -> pd.Series:
    index = as_index(layout.group_labels or tuple(range(len(quotas))))
    return pd.Series(quotas.astype(np.int64), index, name="sample_size")


def allocate(
    sample_size: int,
    group_sizes: ByGroup,
    *,
    rule: Literal["proportional", "equal", "neyman"] = "proportional",
    expected: float | ByGroup | None = None,
    minimum: int = 2,
) -> pd.Series:
    """Spread a sample over groups.

    Parameters
    ----------
    sample_size : int
        The number of items to inspect.
    group_sizes : array-like, dict or Series
        Each group's size in the population.
    rule : {"proportional", "equal", "neyman"}, default="proportional"
        Proportional suits totals, and equal suits shares within groups. Neyman's rule gives the
        least variance for a total if `expected` is right.
    expected : array-like, dict or Series, optional
        For ``"neyman"``: each group's expected share of what is counted, such as its error rate.
    minimum : int, default=2
        The least number for each group, as far as it has items.

    Returns
    -------
    Series
        Each group's sample size. They add up to `sample_size`, and none passes its group's size.

    Examples
    --------
    >>> from skmhg.planning import allocate
    >>> allocate(100, {"mail": 900, "day": 9000, "late": 30}).to_dict()
    {'mail': 9, 'day': 89, 'late': 2}
    """
    layout, sizes = read_group_sizes(group_sizes)
    minimum = check_whole(minimum, "minimum")
    least = int(np.minimum(minimum, sizes).sum())
    if check_whole(sample_size, "sample_size", most=int(sizes.sum())) < least:
        raise ValueError(f"A minimum of {minimum} a group needs {least} items, not {sample_size}.")
    if (check_choice(rule, "rule", RULES) == "neyman") != (expected is not None):
        raise ValueError("rule='neyman' needs expected, and the other rules do not take it.")
    rates = read_rates(0.5 if expected is None else expected, layout, "expected")
    return as_plan(spread(sample_size, sizes, rule, rates, minimum), layout)
