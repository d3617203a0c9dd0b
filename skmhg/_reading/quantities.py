"""Read what is asked of a table: sums of cells or of values, and ratios."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import Labels, check_labels, listing, positions, show
from .._data.layout import Layout
from .._data.limits import MAX_POPULATION, check_result_size
from .._data.quantities import CellValues
from .._numerics.arrays import Array
from .crosstab import as_labelled
from .selection import select_cells
from .validation import as_array, is_number


def read_bounded_sums(
    cells: Any, values: Any, layout: Layout, bounds: Any
) -> dict[Any, CellValues]:
    """Read sums for a confidence interval, which needs `bounds` if the categories are amounts."""
    if bounds is not None and values is None:
        raise ValueError("bounds is the range of an item's value, so pass values too.")
    sums = read_sums(cells, values, layout, None if bounds is None else _read_bounds(bounds))
    if bounds is None and values is not None and _are_amounts(layout.listed.categories, sums):
        raise ValueError(
            f"The categories {listing(layout.listed.categories)} are amounts, and an item that "
            "was not sampled may have another. Pass bounds=(least, most) that an item can be "
            "worth. If no other amount can occur, label the categories with text."
        )
    return sums


def _read_bounds(bounds: Any) -> Array:
    ends = list(bounds) if np.ndim(bounds) == 1 else []
    if len(ends) == 2 and all(map(_is_amount, ends)):
        least, most = map(float, ends)
        if -MAX_POPULATION <= least < most <= MAX_POPULATION:
            return np.array([least, most])
    raise ValueError(
        f"bounds must be (least, most), two rising numbers within ±{MAX_POPULATION:,}, not "
        f"{bounds!r}. For values without a limit, pass the items to estimate_mean."
    )


def _is_amount(value: Any) -> bool:
    return is_number(value) or isinstance(value, Decimal)


def _are_amounts(categories: Labels, sums: dict[Any, CellValues]) -> bool:
    """Say whether categories are fractions, or whole numbers with gaps that are worth themselves.

    Whole numbers without gaps are a scale, such as a rating, that is taken to be listed in full.
    """
    if not all(map(_is_amount, categories)):
        return False
    numbers = np.array(categories, dtype=float)
    if (numbers != np.floor(numbers)).any():
        return True
    worths = (each.values[0][each.kind[:, : len(numbers)], 0] for each in sums.values())
    is_scale = np.ptp(numbers) == len(numbers) - 1
    return not is_scale and any(((worth == numbers) | (worth == 0)).all() for worth in worths)


def read_sums(
    cells: Any, values: Any, layout: Layout, bounds: Array | None = None
) -> dict[Any, CellValues]:
    """Return the sums by name. Given both, only the `cells` count, at their `values`."""
    if cells is None and values is None:
        raise ValueError("Say what to add up: pass cells to count, or values for each category.")
    several = (
        isinstance(values, Mapping) and bool(values) and all(map(_holds_values, values.values()))
    )
    if several and isinstance(cells, dict):
        raise ValueError("Name several sums in cells or in values, not in both.")
    numbered = isinstance(cells, dict) and cells and all(map(is_number, cells.values()))
    if numbered and (positions(cells, layout.categories) >= 0).all():
        raise ValueError(f"cells gives numbers to categories. Pass that as values={cells}.")
    if several:
        named = {name: (cells, each) for name, each in values.items()}
    else:
        named = {name: (each, values) for name, each in _named(cells, "sum", "cells").items()}
    check_result_size(len(named) * layout.n_cells, f"{len(named):,} sums")
    sums = {}
    for name, (chosen, given) in named.items():
        worth = np.ones(layout.shape) if given is None else _read_values(given, layout)
        if bounds is None and not worth.any():
            raise ValueError("values gives every item the value 0.")
        counted = np.ones(layout.shape, bool) if chosen is None else select_cells(chosen, layout)
        worth = np.where(counted, worth, 0)
        if bounds is not None:
            _check_within(worth, bounds, layout)
            worth = np.hstack([worth, np.outer(counted.any(axis=1), bounds)])
        sums[name] = CellValues.of(worth, continuous=bounds is not None)
    return sums


def _check_within(worth: Array, bounds: Array, layout: Layout) -> None:
    """Refuse a value outside the bounds. A cell that was given none is worth 0 all the same."""
    refuse(
        (worth != 0) & ((worth < bounds[0]) | (worth > bounds[1])),
        lambda *at: (
            f"values is {worth[at]:g} for {layout.name_cell(*at)}, outside the bounds of "
            f"{bounds[0]:g} to {bounds[1]:g}."
        ),
    )


def read_ratios(numerator: Any, denominator: Any, layout: Layout) -> dict[Any, CellValues]:
    """Return the ratios by name; one choice of cells below the line may serve them all."""
    above = _named(numerator, "ratio", "numerator")
    below = denominator if isinstance(denominator, dict) else dict.fromkeys(above, denominator)
    if above.keys() != below.keys():
        raise ValueError(
            f"numerator names the ratios {listing(above)}, but denominator {listing(below)}. To "
            "give categories values instead, pass each dict as a Series."
        )
    check_result_size(len(above) * layout.n_cells, f"{len(above):,} ratios")
    return {
        name: CellValues.of(
            _read_side(above[name], layout, "numerator"),
            _read_side(below[name], layout, "denominator"),
        )
        for name in above
    }


def _read_side(side: Any, layout: Layout, what: str) -> Array:
    """Return one side of a ratio: a choice of cells, or a table of values."""
    side = as_labelled(side)
    is_table = isinstance(side, pd.DataFrame | pd.Series) or getattr(side, "ndim", 0) == 2
    if not is_table or np.asarray(side).dtype.kind not in "iuf":
        return select_cells(side, layout, what)
    worth = _read_values(side, layout)
    if not worth.any():
        raise ValueError(f"{what} gives every item the value 0.")
    refuse(worth < 0, lambda *at: f"{what} is negative for {layout.name_cell(*at)}.")
    return worth


def _named(choice: Any, default: str, what: str) -> dict[Any, Any]:
    if not isinstance(choice, dict):
        return {default: choice}
    if not choice:
        raise ValueError(f"{what} selects no cell.")
    return choice


def _holds_values(entry: Any) -> bool:
    return isinstance(entry, Mapping) or np.ndim(entry) > 0


def _read_values(values: Any, layout: Layout) -> Array:
    """Return what one item of each cell is worth."""
    values, listed = as_labelled(values), layout.listed
    if isinstance(values, Mapping | pd.Series):
        keys, numbers = zip(*values.items(), strict=True) if len(values) else ((), ())
        check_labels(keys, "values", exact=True)
        given = np.zeros(layout.shape, dtype=object)
        if all(isinstance(key, tuple) for key in keys):
            for key, number in zip(keys, numbers, strict=True):
                given[select_cells([key], layout, "values")] = number
        else:
            columns = positions(keys, listed.categories)
            refuse(
                columns < 0,
                lambda i: (
                    f"values names the category {show(keys[i])}, but the table has "
                    f"{listing(listed.categories)}. Mend the spelling or, if none was sampled, "
                    "list it in the table with a count of 0."
                ),
            )
            given[:, columns] = np.array(numbers, dtype=object)
    elif np.shape(values) == (listed.n_categories,):
        given = np.zeros(layout.shape, dtype=object)
        given[:, : listed.n_categories] = as_array(values, "values")
    else:
        given = layout.by_cell(values, "values")
    if given.dtype.kind not in "iufb" and set(map(type, given.flat)) - {int, float, np.float64}:
        refuse(
            ~np.vectorize(lambda v: _is_amount(v) or isinstance(v, bool | np.bool_))(given),
            lambda *at: f"values is {given[at]!r} for {layout.name_cell(*at)}, not a number.",
        )
    worth = given.astype(float)
    refuse(
        ~(abs(worth) <= MAX_POPULATION),
        lambda *at: (
            f"values is {worth[at]} for {layout.name_cell(*at)}, but must be a number within "
            f"±{MAX_POPULATION:,}."
        ),
    )
    return worth
