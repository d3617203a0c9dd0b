"""Labels: their text, their order, and matching one set of them to another."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from .._numerics.arrays import Array
from .limits import MAX_FOUND_LABELS

Labels = tuple[Hashable, ...]

# Beyond this many records, a column in which no value repeats holds identifiers or scores.
_IDENTIFIERS_FROM = 1000
_EXACT_FLOATS_BELOW = 2**53
# "1.0" is how a file holds the label 1 once its column has had a missing value.
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0+")
_SEVERAL_LABELS = (
    "{} holds lists, tuples, sets or arrays, but takes one label for each item. Give each label "
    "of multi-label data a call of its own, on a column of True and False; or join the parts of "
    "one label into text."
)


def text(label: Any) -> str:
    """Return a label's text. 3.0 reads as 3, since one missing value makes integers floats."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return str(label)


def show(label: Any) -> str:
    """Quote a label for a message."""
    return repr(label) if type(label) is str else text(label)


def listing(labels: Iterable[Any]) -> str:
    """Quote the first few labels for a message."""
    labels = list(labels)
    more = f" and {len(labels) - 5:,} more" if len(labels) > 5 else ""
    return ", ".join(map(show, labels[:5])) + more


def is_blank(label: Any) -> bool:
    """Return whether a label is missing, or nothing but spaces."""
    return not label.strip() if isinstance(label, str) else pd.isna(label) is True


def _spelling(label: Any) -> str:
    """Reduce a label to what stays the same however it is typed, but for its case."""
    plain = text(label)
    if plain.isascii() and plain.isalnum():
        return plain
    plain = " ".join(unicodedata.normalize("NFKC", plain).split())
    if not plain.isprintable():
        plain = "".join(filter(str.isprintable, plain))
    if whole := _WHOLE_NUMBER.fullmatch(plain):
        return whole[1]
    return plain.removesuffix(".") or plain


def _caseless_spelling(label: Any) -> str:
    return _spelling(label).casefold()


def check_labels(labels: Sequence[Any], what: str, advice: str = "", exact: bool = False) -> None:
    """Refuse blank and repeated labels and, unless `exact`, two spellings of one label."""
    _check_distinct(labels, text if exact else _caseless_spelling, what, advice)


def check_table_labels(labels: Sequence[Any], what: str, typed: bool = False) -> None:
    """Check the labels of counts, in which case may have a meaning, as in AA, Aa and aa.

    It is taken to have one if the labels were `typed` out, or if nothing else tells any apart.
    """
    first = str(labels[0]).casefold() if len(labels) else ""
    cased = typed or all(isinstance(label, str) and label.casefold() == first for label in labels)
    spelling = _spelling if cased else _caseless_spelling
    _check_distinct(labels, spelling, what, " If they are two, rename one.")


def _check_distinct(
    labels: Sequence[Any], spelling: Callable[[Any], str], what: str, advice: str
) -> None:
    if set(map(type, labels)) == {int} and len(set(labels)) == len(labels):
        return
    seen: dict[str, Any] = {}
    for label in labels:
        if is_blank(label):
            raise ValueError(f"{what} has a missing or blank label. Name it or drop it.")
        key = spelling(label)
        if key not in seen:
            seen[key] = label
        elif seen[key] == label:
            raise ValueError(f"{what} has the label {show(label)} more than once.")
        else:
            raise ValueError(
                f"{what} has the labels {show(seen[key])} and {show(label)}, which differ only "
                f"in case, spaces or how they are typed. "
                f"Spell them alike if they are one label.{advice}"
            )


def declared_labels(declared: Any, name: str) -> Labels:
    """Validate a parameter that lists labels."""
    if np.ndim(declared) != 1 or not len(declared):
        raise ValueError(f"{name} must be a list of labels, not {declared!r}.")
    listed = declared if isinstance(declared, list | tuple) else np.asarray(declared)
    labels = tuple(pd.Series(listed).tolist())
    check_labels(labels, name, exact=True)
    return labels


def positions(labels: Iterable[Any], among: Iterable[Any]) -> Array:
    """Return where each label stands among others with the same text, or -1."""
    lookup = {text(label): position for position, label in enumerate(among)}
    return np.array([lookup.get(text(label), -1) for label in labels], dtype=np.intp)


def class_positions(labels: Sequence[Any], classes: Sequence[Any]) -> Array:
    """Find each label by value, so that True is the class 1, and else by text; -1 if absent."""
    by_value = {label: position for position, label in enumerate(classes)}
    by_text = positions(labels, classes)
    return np.array([by_value.get(x, at) for x, at in zip(labels, by_text, strict=True)], np.intp)


def order_of(given: Sequence[Any], wanted: Sequence[Any], what: str) -> Array:
    """Return the order that turns `given` into `wanted`, which must hold the same labels."""
    order = positions(wanted, given)
    if (order >= 0).all() and len(given) == len(wanted):
        return order
    check_labels(given, what, exact=True)
    lacking = [label for label, at in zip(wanted, order, strict=True) if at < 0]
    unknown = [label for label, at in zip(given, positions(given, wanted), strict=True) if at < 0]
    problems = []
    if lacking:
        problems.append(f"lacks {listing(lacking)}")
    if unknown:
        problems.append(f"has the unknown {listing(unknown)}")
    raise ValueError(f"{what} {' and '.join(problems)}.")


def with_spare_label(labels: Labels) -> Labels:
    """Add a label for everything else beside a lone one."""
    return (*labels, f"not {labels[0]}") if len(labels) == 1 else labels


def in_order(labels: Iterable[Any]) -> Labels:
    """Sort labels: numbers by value, then the rest by their text."""
    numbers = int, float, np.number
    return tuple(sorted(labels, key=lambda x: (0, x) if isinstance(x, numbers) else (1, text(x))))


def encode(values: Any, what: str = "A column of labels") -> tuple[Array, Labels]:
    """Number labels by first appearance, or as declared if categorical; -1 is missing.

    `values` is a Series, an array or a list. Floats that are whole become integers.
    """
    if isinstance(values, list | tuple):
        # Left to itself, pandas turns integers beside None into floats, which merges large ones.
        values = np.fromiter(values, dtype=object, count=len(values))
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, found = np.asarray(pd.Categorical(values).codes), values.dtype.categories
    else:
        try:
            codes, found = pd.factorize(values)
        except (TypeError, NotImplementedError):
            raise ValueError(_SEVERAL_LABELS.format(what)) from None
    labels = found.tolist()
    if found.dtype.kind in "iub":
        return codes, tuple(labels)
    if set(map(type, labels)) != {str}:
        labels = [_plain_label(label, what) for label in labels]
    kept = np.array([not is_blank(label) for label in labels], dtype=bool)
    if not kept.all():
        codes = recode(codes, np.where(kept, kept.cumsum() - 1, -1))
    return codes, tuple(compress(labels, kept))


def _plain_label(label: Any, what: str) -> Any:
    if isinstance(label, tuple | frozenset):
        raise ValueError(_SEVERAL_LABELS.format(what))
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    if not (isinstance(label, float) and label.is_integer()):
        return label
    if abs(label) >= _EXACT_FLOATS_BELOW:
        raise ValueError(
            f"{what} holds {label!r}, a float too large to tell neighbouring integers apart. "
            "Keep such labels as text or with dtype='Int64' from the moment they are read."
        )
    return int(label)


def recode(codes: Array, new_codes: Array) -> Array:
    """Translate codes, keeping -1 as missing."""
    return np.append(new_codes, -1)[codes]


def refuse_identifiers(n_labels: int, n_records: int, what: str) -> None:
    """Refuse a column that gives each of many records a label of its own, or has too many."""
    if n_labels >= n_records > _IDENTIFIERS_FROM:
        raise ValueError(
            f"{what} has a different value in each of its {n_records:,} records, so it holds "
            "identifiers or scores, not labels."
        )
    if n_labels > MAX_FOUND_LABELS:
        raise ValueError(
            f"{what} has {n_labels:,} different values, past the limit of {MAX_FOUND_LABELS:,} "
            "labels. Are they identifiers or scores?"
        )
