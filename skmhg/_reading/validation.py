"""Checks of counts and of parameters, with errors that name the culprit."""

from collections.abc import Callable, Collection
from dataclasses import replace
from numbers import Number, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from .._data.claim import Claim
from .._data.errors import refuse
from .._data.labels import listing, show
from .._data.layout import POPULATION_COLUMN
from .._data.limits import MAX_POPULATION
from .._numerics.arrays import Array
from .frames import is_unnamed, to_pandas

Locate = Callable[..., str]

_NO_CATEGORIES = {POPULATION_COLUMN, "group_size", "sample_size", "category"}
_ENDS = {"two-sided": (True, True), "less": (False, True), "greater": (True, False)}


def as_array(values: Any, what: str) -> Array:
    """Convert to an array of any type, so that its shape can be read before its values."""
    if type(values) is np.ndarray:
        return values
    values = to_pandas(values)
    if isinstance(values, pd.DataFrame | pd.Series):
        return values.to_numpy()
    if not isinstance(values, list) and issparse(values):
        raise TypeError(f"{what} is a sparse matrix; convert it with .toarray().")
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(object), np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"The rows of {what} differ in length.") from error
    # NumPy turns the numbers beside one text into text, which would hide the culprit.
    return np.asarray(values, dtype=object) if array.dtype.kind == "U" else array


def _as_floats(values: Array, locate: Locate) -> Array:
    """Return floats, with NaN for what is missing."""
    kind = values.dtype.kind
    if kind in "iuf":
        return values.astype(float, copy=False)
    if kind == "c":
        raise ValueError("Complex data not supported: counts are whole numbers.")
    objects = values.astype(object)
    found = set(map(type, objects.flat))
    for types, name in (((bool, np.bool_), "the boolean"), ((str, bytes), "the text")):
        if any(issubclass(one, types) for one in found):
            _refuse_type(objects, types, name, locate)
    if kind != "O":
        raise ValueError(f"Counts must be numbers, not {values.dtype}.")
    return np.where(pd.isna(objects), np.nan, objects).astype(float)


def _refuse_type(objects: Array, types: tuple[type, ...], name: str, locate: Locate) -> None:
    wrong = np.vectorize(lambda value: isinstance(value, types))(objects)
    # One slip in a file makes text of its whole column, so the slip is named first.
    slips = wrong & ~np.vectorize(lambda value: str(value).isdecimal())(objects)
    refuse(
        slips if slips.any() else wrong,
        lambda *at: (
            f"{locate(*at)} is {name} {objects[at]!r}, not a number. Records must be counted "
            "first, or passed to estimate_mean, and numbers stored as text converted."
        ),
    )


def as_numbers(values: Array, locate: Locate) -> Array:
    """Return finite, non-negative floats. ``locate(*position)`` names a value in an error."""
    numbers, finite = _as_floats(values, locate), values.dtype.kind in "iu"
    if numbers.size and not (numbers.min() >= 0 and (finite or numbers.max() < np.inf)):
        refuse(np.isnan(numbers), lambda *at: f"{locate(*at)} is missing (NaN); write 0 for none.")
        refuse(np.isinf(numbers), lambda *at: f"{locate(*at)} is infinite (inf).")
        refuse(
            numbers < 0, lambda *at: f"Negative values in data: {locate(*at)} is {numbers[at]:g}."
        )
    return numbers


def as_covariates(values: Array, locate: Locate) -> Array:
    """Return finite floats of either sign; an indicator may be boolean."""
    if values.dtype.kind not in "iuf":
        values = values.astype(object)
        for position, value in np.ndenumerate(values):
            if not (isinstance(value, Number | np.bool_) or pd.isna(value) is True):
                raise ValueError(
                    f"The covariate in {locate(*position)} is {value!r}, not a number. Convert "
                    "numbers stored as text, and encode labels as columns of 0 and 1."
                )
        values = np.where(pd.isna(values), np.nan, values)
    numbers = values.astype(float)
    refuse(
        np.isnan(numbers),
        lambda *at: f"The covariate in {locate(*at)} is missing (NaN). Impute it, or leave it out.",
    )
    refuse(np.isinf(numbers), lambda *at: f"The covariate in {locate(*at)} is infinite (inf).")
    return numbers


def as_counts(values: Array, locate: Locate, advice: str = "") -> Array:
    """Return whole, non-negative floats."""
    counts = as_numbers(values, locate)
    if values.dtype.kind not in "iu":
        refuse(
            counts != np.floor(counts),
            lambda *at: (
                f"{locate(*at)} is {counts[at]}, not a whole number. "
                f"Pass counts, not shares, percentages or weights.{advice}"
            ),
        )
    return counts


def as_sample(values: Array, locate: Locate) -> Array:
    """Return the counts of a sample."""
    advice = (
        " Do not round weighted counts, which overstate the sample: pass the items, with "
        "sample_weight, to estimate_mean or audit_classifier."
    )
    return as_counts(values, locate, advice)


def refuse_bookkeeping(columns: Collection[Any], what: str) -> None:
    """Refuse a column of numbers that by its name is no category."""
    for name in columns:
        if isinstance(name, str) and (name in _NO_CATEGORIES or is_unnamed(name)):
            raise ValueError(
                f"{what} has a column {name!r} among its counts. Labels belong in the index, "
                "records in a Tabulator, and sizes in population_size or group_sizes."
            )


def is_number(value: Any) -> bool:
    return isinstance(value, float | int | Real) and not isinstance(value, bool)


def check_whole(value: Any, name: str, least: int = 0, most: int = MAX_POPULATION) -> int:
    if not (is_number(value) and least <= value <= most and value == int(value)):
        raise ValueError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def check_fraction(value: Any, name: str) -> float:
    if not (is_number(value) and 0 < value < 1):
        raise ValueError(f"{name} must lie between 0 and 1, such as 0.95, not {value!r}.")
    return float(value)


def check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_claim(
    confidence_level: Any, simultaneous: Any = True, alternative: Any = "two-sided"
) -> Claim:
    return Claim(
        1 - check_fraction(confidence_level, "confidence_level"),
        check_flag(simultaneous, "simultaneous"),
        *_ENDS[check_choice(alternative, "alternative", _ENDS)],
    )


def check_aim(claim: Claim, threshold: Any, planned_items: Any) -> Claim:
    """Add what the bounds over waves are aimed at."""
    if threshold is not None and not (is_number(threshold) and np.isfinite(threshold)):
        raise ValueError(f"threshold must be a number, not {threshold!r}.")
    if planned_items is not None:
        planned_items = check_whole(planned_items, "planned_items", 1)
    return replace(claim, threshold=threshold, planned_items=planned_items)


def check_threshold(
    threshold: float | None, least: float, most: float, whole: bool = False
) -> None:
    """Refuse a threshold in another unit than the result, which any sample would rule out."""
    if threshold is None:
        return
    if not least <= threshold <= most or (whole and 0 < abs(threshold) < 1):
        raise ValueError(
            f"threshold is {threshold:g}, but the result is a {'count' if whole else 'number'} "
            f"from {least:,.10g} to {most:,.10g}. State it in that unit: a share is not a "
            "percentage, and a sum is per item unless the population's size is given."
        )


def check_names(value: Any, name: str) -> list[Any]:
    """Return a parameter that names none, one or several columns as a list."""
    if value is None:
        return []
    names = list(value) if pd.api.types.is_list_like(value) else [value]
    if isinstance(to_pandas(value), pd.DataFrame) or not all(map(pd.api.types.is_hashable, names)):
        raise ValueError(f"{name} must list the names of columns, not hold their values.")
    if len(set(names)) < len(names):
        raise ValueError(f"{name} must name each column once, not {listing(names)}.")
    return names


def check_columns(frame: Any, columns: Collection[Any], what: str) -> None:
    """Refuse anything but a frame that has each of the columns once."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"{what} must be a DataFrame, not {type(frame).__name__}.")
    names = frame.columns.tolist()
    for column in columns:
        if column not in names:
            raise ValueError(f"{what} has no column {show(column)}; it has {listing(names)}.")
        if names.count(column) > 1:
            raise ValueError(f"{what} has the column {show(column)} more than once.")
