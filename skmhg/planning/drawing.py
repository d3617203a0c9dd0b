"""Draw the items to inspect, with equal probabilities or in proportion to their sizes.

References
----------
Cochran (1977), Sampling Techniques, 3rd edition, section 9A.10.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import check_labels, encode, positions, show
from .._data.layout import Layout
from .._data.types import ByGroup, FrameLike
from .._numerics.arrays import Array
from .._numerics.sampling import Seed
from .._reading.crosstab import as_labelled
from .._reading.frames import to_pandas
from .._reading.validation import as_array, as_counts, check_columns, check_whole
from .strata import members_of


def draw_sample(
    frame: FrameLike,
    sample_size: int | ByGroup,
    *,
    group: Hashable | None = None,
    size: Hashable | None = None,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Draw the items to inspect: without replacement, or in proportion to their sizes.

    Parameters
    ----------
    frame : DataFrame
        The population, with a row per item.
    sample_size : int, dict or Series
        How many to draw: in all or, with `group`, from each group by label.
    group : column name, optional
        Each item's group.
    size : column name, optional
        Each item's positive size, such as its book value. The items are laid end to end in a
        random order, and hit once in every *interval*, the total size over `sample_size`. An item
        larger than that is always drawn, and has a row for each hit: inspect it once, and keep
        all its rows.
    random_state : int or numpy.random.Generator, optional
        The seed. Take another for a further draw from the same rows.

    Returns
    -------
    DataFrame
        A copy of the drawn rows, in their order and with their index. With `size` it gains the
        column ``sample_weight``, the interval over the item's size, for `estimate_mean`.

    Examples
    --------
    >>> import pandas as pd
    >>> from skmhg.planning import draw_sample
    >>> items = pd.DataFrame({"mode": ["mail"] * 10 + ["day"] * 90})
    >>> draw_sample(items, {"mail": 3, "day": 2}, group="mode", random_state=0)["mode"].tolist()
    ['mail', 'mail', 'mail', 'day', 'day']
    >>> ledger = pd.DataFrame({"book": [200] + [10] * 10})
    >>> draw_sample(ledger, 3, size="book", random_state=0).to_dict("list")
    {'book': [200, 200, 10], 'sample_weight': [0.5, 0.5, 10.0]}
    """
    items, rng = to_pandas(frame), np.random.default_rng(random_state)
    for name, column in (("group", group), ("size", size)):
        if not pd.api.types.is_hashable(column):
            raise ValueError(f"{name} takes the name of one column of frame, not its values.")
    check_columns(items, [column for column in (group, size) if column is not None], "frame")
    groups: list[tuple[Array | int, int]]
    if group is None:
        quota = check_whole(sample_size, "Without a group, sample_size", most=len(items))
        groups = [(len(items), quota)]
    else:
        groups = _read_groups(items, group, sample_size)
    if size is None:
        drawn = [rng.choice(members, quota, replace=False) for members, quota in groups]
        return items.iloc[np.sort(np.concatenate(drawn))].copy()

    sizes, hits, weights = _read_sizes(items, size), *np.zeros((2, len(items)))
    for members, quota in groups:
        shuffled = rng.permutation(members)
        ends = sizes[shuffled].cumsum()
        interval = ends[-1] / max(quota, 1)
        points = (rng.random() + np.arange(quota)) * interval
        np.add.at(hits, shuffled[np.searchsorted(ends[:-1], points, side="right")], 1)
        weights[shuffled] = interval / sizes[shuffled]
    rows = np.repeat(np.arange(len(items)), hits.astype(int))
    return items.iloc[rows].assign(sample_weight=weights[rows])


def _read_sizes(items: pd.DataFrame, size: Hashable) -> Array:
    if "sample_weight" in items:
        raise ValueError("frame has a column 'sample_weight' already. Rename or drop it.")

    def locate(i: int) -> str:
        return f"Column {size!r} of item {show(items.index[i])}"

    column = items[size]
    if column.empty or column.dtype.kind in "Mb":
        raise ValueError(
            f"Column {size!r} must hold amounts, but has {len(column)} of {column.dtype}."
        )
    sizes = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    refuse(column.isna().to_numpy(), lambda i: f"{locate(i)} is missing. Every item needs a size.")
    refuse(~np.isfinite(sizes), lambda i: f"{locate(i)} is {show(column.iloc[i])}, not a size.")
    refuse(
        sizes <= 0,
        lambda i: (
            f"{locate(i)} is {sizes[i]:g}, so it could never be drawn. Sample the items whose size "
            "is zero or negative apart from the others."
        ),
    )
    return sizes


def _read_groups(
    items: pd.DataFrame, group: Hashable, sample_size: int | ByGroup
) -> list[tuple[Array | int, int]]:
    """Return the positions of each group's items, and how many of them to draw."""
    sample_size = as_labelled(sample_size, by_group=True)
    if not isinstance(sample_size, dict | pd.Series):
        raise ValueError("With a group, sample_size must be a dict or Series, as from allocate.")

    codes, labels = encode(items[group])
    refuse(codes < 0, lambda i: f"Column {group!r} of item {items.index[i]} is missing.")
    check_labels(labels, f"Column {group!r}", exact=True)
    plan = pd.Series(sample_size)
    # A plan may leave out, or give 0 to, a group that has no items.
    sizes = np.bincount(codes, minlength=len(labels))
    layout = Layout.from_labels([x for x, n in zip(labels, sizes, strict=True) if n], [0])
    plan = plan[(plan != 0) | (positions(plan.index, layout.groups) >= 0)]
    wanted = as_array(layout.by_group(plan, "sample_size"), "sample_size")
    quotas, sizes = (
        as_counts(wanted, lambda i: f"sample_size of {layout.name_group(i)}"),
        sizes[sizes > 0],
    )
    refuse(
        quotas > sizes,
        lambda i: (
            f"sample_size is {quotas[i]:,.0f} for {layout.name_group(i)}, "
            f"which has {sizes[i]:,} items."
        ),
    )
    members = members_of(codes.astype(np.min_scalar_type(len(labels))), sizes)
    return list(zip(members, map(int, quotas), strict=True))
