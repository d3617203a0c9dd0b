"""Refuse counts that still hold their own totals."""

import re

import numpy as np
import pandas as pd

from .._data.labels import Labels, show
from .._data.layout import Layout
from .._numerics.arrays import Array

# The labels that pandas, R and spreadsheets give to margins.
_MARGIN = re.compile(r"All|(?i:(grand )?totals?|sum)")
_ADVICE = "Drop the margins, or build the crosstab with margins=False."
# In fewer items than this, a last row and column may well equal the totals by coincidence.
_UNNAMED_MARGINS_FROM = 20


def refuse_margins(cells: Array, layout: Layout) -> None:
    """Refuse tables (tables, groups, categories) with a row or a column of totals."""
    refuse_named_total(cells, 1, layout.group_labels)
    refuse_named_total(cells, 2, layout.category_labels)
    # With both margins, the corner is a quarter of all that a table holds.
    if (
        layout.n_groups > 2
        and layout.n_categories > 2
        and 4 * cells[0, -1, -1] == cells[0].sum()
        and cells[:, -1, -1].sum() >= _UNNAMED_MARGINS_FROM
        and _is_total(cells, 1, -1)
        and _is_total(cells, 2, -1)
    ):
        raise ValueError(
            f"The last row and column hold the totals of the others. {_ADVICE} "
            "If that is a coincidence, put another row last."
        )


def refuse_named_total(counts: Array, axis: int, labels: Labels | None) -> None:
    """Refuse a label such as "Total" whose counts are the sum of the others along `axis`.

    Among categories, a total may also take in some that are not listed.
    """
    if labels is None or len(labels) < 2:
        return
    for at, label in enumerate(labels):
        if isinstance(label, str) and _MARGIN.fullmatch(label.strip()):
            if _is_total(counts, axis, at):
                raise ValueError(
                    f"{show(label)} holds the totals of the others. {_ADVICE} "
                    "If that is a coincidence, rename it."
                )
            never_less = axis == 2 and (2 * counts[:, :, at] >= counts.sum(axis=2)).all()
            if never_less and label != "All" and counts.any():
                raise ValueError(
                    f"{show(label)} seems to include the other categories, but each item must be "
                    "counted once. Subtract them from it, and rename it."
                )


def refuse_total_table(counts: Array, index: pd.Index | None) -> None:
    """Refuse a table that is the sum of the others, along the first axis."""
    if index is not None and index.nlevels == 1 and index.dtype.kind == "O":
        refuse_named_total(counts, 0, tuple(index.tolist()))


def _is_total(counts: Array, axis: int, at: int) -> bool:
    margin, sums = counts.take(at, axis), counts.sum(axis)
    if counts.dtype.kind == "f" and (margin % 1).any():
        return bool(np.allclose(2 * margin, sums))
    return bool(margin.any() and (2 * margin == sums).all())
