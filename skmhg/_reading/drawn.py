"""Which rows were drawn, and in which wave."""

from typing import Any

import numpy as np

from .._data.errors import refuse
from .._data.labels import recode, show
from .._data.sample import Items
from .._numerics.arrays import Array
from .design import Design, has_wave_column, says_how
from .items import ItemColumns
from .waves import rank_waves

# With a larger share of the units drawn, the others may be mere gaps in a sample.
_NEARLY_ALL = 0.9
# Up to this size, a wave may have no label because none of its items could be inspected.
_SMALL_WAVE = 10

_UNSTATED = """\
Only {n_labelled:,} of the {n_rows:,} rows are labelled, and nothing says how they were drawn. Pass
  stratified=False   if at random from all the rows;
  stratified=True    if at random within each predicted class of a classifier;
  design=plan        if by choose_items; or strata=, clusters=, sample_weight= (see skmhg.Design);
  drawn=True         if the rows are a test set, and the blank ones could not be inspected."""


def read_waves(design: Design, items: ItemColumns) -> Array | None:
    """Return each item's wave, counted from 0, or -1; None unless there is a column of them."""
    if not has_wave_column(design):
        return None
    waves = design.waves
    codes, found = items.encode(waves, "waves")
    ranks = rank_waves(found, getattr(getattr(waves, "dtype", None), "ordered", False))
    refuse(
        ranks < 0,
        lambda w: f"waves holds {show(found[w])}. Pass numbers or dates, such as 2027-01-31.",
    )
    return recode(codes, ranks)


def read_drawn(design: Design, items: ItemColumns, labelled: Array, wave: Array | None) -> Array:
    """Say of each row whether it was drawn."""
    is_drawn = labelled if wave is None else wave >= 0
    if wave is not None:
        refuse(
            labelled & ~is_drawn,
            lambda i: f"waves is missing for {items.item(i)}, which has a label. Fill it in.",
        )
        n_drawn, n_labelled = (np.bincount(wave[is_drawn], w) for w in (None, labelled[is_drawn]))
        refuse(
            (n_labelled == 0) & (n_drawn > _SMALL_WAVE),
            lambda w: (
                f"None of the {n_drawn[w]:,} items in the wave of "
                f"{items.item(int((wave == w).argmax()))} has a label. Leave the wave missing for "
                "items that were not drawn, and for a wave that is not inspected yet."
            ),
        )
    if design.drawn is not None:
        is_drawn = _read_mask(design.drawn, items)
        refuse(
            labelled & ~is_drawn,
            lambda i: (
                f"There is a label for {items.item(i)}, which was not drawn. Only items drawn at "
                "random may count: blank the others' labels."
            ),
        )
        if wave is not None:
            refuse(
                is_drawn != (wave >= 0),
                lambda i: f"waves and drawn disagree on {items.item(i)}. Pass waves alone.",
            )
    elif design.sample_weight is not None and not labelled.all():
        refuse(
            ~labelled & ~np.isnan(items.numbers(design.sample_weight, "sample_weight")),
            lambda i: (
                f"There is a weight but no label for {items.item(i)}. Pass drawn=True if it could "
                "not be inspected, or drawn=, with a boolean for each row, if it was not drawn."
            ),
        )
    if not (says_how(design) or is_drawn.all()):
        raise ValueError(_UNSTATED.format(n_labelled=labelled.sum(), n_rows=len(items)))
    return is_drawn


def _read_mask(drawn: Any, items: ItemColumns) -> Array:
    if isinstance(drawn, bool | np.bool_):
        return np.full(len(items), drawn)
    codes, found = items.encode(drawn, "drawn")
    for value in found:
        if value not in (False, True):
            raise ValueError(f"drawn must hold True or False for each row, not {show(value)}.")
    return np.array([*found, False], dtype=bool)[codes]


def refuse_unclear_rows(design: Design, rows: Items, is_drawn: Array, has_strata: bool) -> None:
    """Refuse rows without stated sizes that may be all the items, or may be the sample alone."""
    size, n_rows, n_drawn = design.population_size, len(rows), int(is_drawn.sum())
    whole = f"population_size={n_rows} if the rows are all the items"
    if has_strata and (2 * n_drawn > n_rows if size is None else n_drawn == n_rows != size):
        raise ValueError(
            f"{n_drawn:,} of the {n_rows:,} rows were drawn, so the sizes of the strata are "
            "unknown. If they are the sample alone, pass stratum_sizes, stratum_weights or "
            "n_clusters, or choose_items' frame as design. If some were not drawn, give drawn a "
            f"boolean for each row. Only pass {whole}."
        )
    if size is not None:
        return
    share = n_drawn / n_rows
    if design.clusters is not None:
        share = float((np.bincount(rows.cluster, is_drawn) > 0).mean())
    if (has_wave_column(design) and 2 * n_drawn > n_rows) or (
        share > _NEARLY_ALL and n_drawn < n_rows
    ):
        raise ValueError(
            f"{n_drawn:,} of the {n_rows:,} rows were drawn, so it is unclear what they stand for. "
            f"Pass {whole}, or population_size=np.inf if they are a sample themselves. If a blank "
            "row could not be inspected, say so with drawn."
        )
