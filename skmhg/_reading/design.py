"""The statement of how a sample of items was drawn."""

from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._data.labels import listing
from .._data.types import ByGroup, ColumnLike, FrameLike
from .frames import to_pandas
from .validation import check_columns, check_flag, check_whole, is_number

# Each pair of parameters that contradict each other, with the reason.
_CONFLICTS = {
    ("stratum_sizes", "stratum_weights"): "Pass one of them.",
    ("stratum_weights", "n_clusters"): "Areas are not counts; pass one of them.",
    ("sample_weight", "stratum_sizes"): "The weights already add up to the sizes; drop one.",
    ("sample_weight", "stratum_weights"): "The weights already add up to the areas; drop one.",
    ("sample_weight", "n_clusters"): "The weights already say how many there are; drop one.",
    ("waves", "clusters"): "Bounds over waves need items that were drawn one by one.",
    ("waves", "sample_weight"): "Bounds over waves need strata of known size in place of weights.",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Design:
    """How the inspected items were drawn.

    Every function on items takes this as ``design``, or these keywords directly. Nothing in the
    labels can show how they were drawn, so partly labelled rows without a design are refused. Rows
    that are all labelled are by default a test set: a random sample of an unlimited population.

    Parameters
    ----------
    stratified : bool, optional
        False: drawn at random from all the rows. True: at random within each predicted class.
    strata : array-like of shape (n_items,), "y_pred" or "y_true", optional
        Each item's stratum: a set of items, such as a score band, within which they were drawn at
        random. The two names, or that very column, say that the strata are those classes.
    stratum_sizes : dict, Series or array-like, optional
        Each stratum's number of items, when the rows are the sample alone: by label, as a column
        beside the rows, or as a list in the strata's sorted order. Without `strata`, they are the
        predicted classes.
    stratum_weights : dict, Series or list, optional
        Each stratum's area or share in place of its size, with no finite-population correction.
    population_size : int or np.inf, optional
        The number of items that the rows are a random sample of. By default, partly labelled rows
        are the whole population; their own number says so of any rows.
    waves : array-like of shape (n_items,) or 1, optional
        The wave (a number or a date) in which each item was drawn, and missing for the others. The
        bounds are then guaranteed over all waves at once, so one may stop at any. 1 asks for that
        guarantee from a single sample.
    clusters : array-like of shape (n_items,), optional
        Each item's cluster, read within its stratum, if clusters were drawn and then all or a
        random part of their items. The rows are the sample alone or, if partly labelled, all items.
    n_clusters : int, dict or Series, optional
        The number of clusters in the population, or in each stratum, when the rows are *all* the
        items of the drawn clusters. For a part of each, pass `sample_weight` in its place.
    sample_weight : array-like of shape (n_items,), optional
        Each item's 1 / probability of being drawn. There is no finite-population correction.
    drawn : array-like of bool or True, optional
        Which rows were drawn; by default those with a wave, or else with a label. One that was
        drawn and has no label may be anything, and widens the bounds by its worst and best cases.
    planned_items : int, optional
        About how many items the waves will take in all. It affects the width only.

    See Also
    --------
    skmhg.planning.choose_items : Its frame, or any rows of it that include all the chosen ones,
        can be passed as ``design`` too. For a part of the items use ``by``, never a filter.

    Examples
    --------
    >>> from skmhg import Design, estimate_mean
    >>> design = Design(strata=list("aaaabbbb"), stratum_sizes={"a": 40, "b": 160})
    >>> design
    Design: items drawn at random within strata of stated sizes
    >>> estimate_mean([4, 5, 5, 4, 2, 3, 1, 2], bounds=(1, 5), design=design)["estimate"].item()
    2.5
    """

    stratified: bool | None = None
    strata: ColumnLike | Literal["y_pred", "y_true"] | None = None
    stratum_sizes: ByGroup | None = None
    stratum_weights: ByGroup | None = None
    population_size: float | None = None
    waves: ColumnLike | None = None
    clusters: ColumnLike | None = None
    n_clusters: int | ByGroup | None = None
    sample_weight: ColumnLike | None = None
    drawn: ColumnLike | bool | None = None
    planned_items: int | None = None

    def __post_init__(self) -> None:
        given = stated(self)
        for pair, reason in _CONFLICTS.items():
            if given.keys() >= set(pair):
                raise ValueError(f"{pair[0]} cannot be used with {pair[1]}. {reason}")
        plain = self.stratified is not None and not check_flag(self.stratified, "stratified")
        if plain and given.keys() & {"strata", "stratum_sizes", "stratum_weights"}:
            raise ValueError(
                "stratified=False declares a plain random sample, which has no strata. Drop it, "
                "or drop the strata and pass the number of items as population_size."
            )
        size = self.population_size
        if np.iterable(size):
            raise ValueError(
                "population_size is one number. For each stratum's, pass stratum_sizes."
            )
        if size is not None and not (is_number(size) and size == np.inf):
            check_whole(size, "population_size, unless it is np.inf,")
            for name in given.keys() & {"stratum_weights", "sample_weight"}:
                raise ValueError(f"{name} allows no finite population; drop population_size.")
        if self.n_clusters is not None and self.clusters is None:
            raise ValueError("n_clusters needs clusters, with each item's cluster.")
        if np.isscalar(self.waves) and not (is_number(self.waves) and self.waves == 1):
            raise ValueError(
                f"waves must hold each item's wave, not {self.waves!r}. Only 1 stands by itself, "
                "for a single wave."
            )
        if self.planned_items is not None:
            check_whole(self.planned_items, "planned_items", 1)

    def __repr__(self) -> str:
        given = stated(self)
        if not given.keys() & _SAY_HOW:
            return "Design: a test set of rows that were all drawn at random"
        words = "clusters" if "clusters" in given else "items"
        words += " drawn with unequal weights" if "sample_weight" in given else " drawn at random"
        sized = given.keys() & {"stratum_sizes", "stratum_weights"}
        if "strata" in given or self.stratified or sized:
            words += " within strata" if "strata" in given else " within the predicted classes"
            words += "".join(f" of stated {name.removeprefix('stratum_')}" for name in sized)
        if is_number(self.n_clusters):
            words += f", out of {self.n_clusters:,}"
        if (size := self.population_size) is not None:
            words += ", from " + ("unlimited" if size == np.inf else f"{size:,.0f}") + " items"
        words += ", in waves" * ("waves" in given)
        return f"Design: {words}" + "; a drawn row without a label may be anything" * (
            "drawn" in given
        )


_SAY_HOW = {"stratified", "strata", "stratum_sizes", "stratum_weights", "clusters", "sample_weight"}
_KEYWORDS = [each.name for each in fields(Design)]


def stated(design: Design) -> dict[str, Any]:
    """Return the parameters that were given."""
    return {name: value for name in _KEYWORDS if (value := getattr(design, name)) is not None}


def says_how(design: Design) -> bool:
    """Say whether the design tells how some of the rows were picked from all."""
    return bool(stated(design).keys() & _SAY_HOW)


def has_wave_column(design: Design) -> bool:
    return not (design.waves is None or np.isscalar(design.waves))


def read_design(
    design: Design | FrameLike | None, keywords: dict[str, Any], aimed: bool = False
) -> Design:
    """Join ``design`` and the keywords. Bounds that are `aimed` at a threshold need waves."""
    if unknown := [name for name in keywords if name not in _KEYWORDS]:
        raise TypeError(
            f"Got an unexpected keyword argument {unknown[0]!r}. Those that state the design are "
            f"{', '.join(_KEYWORDS)}. Averages and classes are chosen by name, as in "
            "metrics='f1_macro', and each class has its own row."
        )
    keywords = {name: value for name, value in keywords.items() if value is not None}
    over_waves = aimed or "planned_items" in keywords
    if isinstance(design, Design):
        given = stated(design)
    else:
        given = {} if design is None else _read_plan(design, over_waves, keywords)
    if twice := given.keys() & keywords.keys():
        raise ValueError(f"design already states {listing(sorted(twice))}, so drop that keyword.")
    design = Design(**given, **keywords)
    if (aimed or design.planned_items) and design.waves is None:
        raise ValueError(
            "threshold and planned_items aim the bounds over waves. Pass waves, with each item's "
            "wave, or waves=1 for a single sample."
        )
    return design


def _read_plan(plan: Any, over_waves: bool, keywords: dict[str, Any]) -> dict[str, Any]:
    """Return the design of a frame from `choose_items`."""
    frame = to_pandas(plan)
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(
            f"design must be a Design or the frame from choose_items, not {type(plan).__name__}."
        )
    if "sample_weight" in frame and "wave" not in frame:
        raise ValueError("design is no plan from choose_items. Pass its column as sample_weight.")
    check_columns(frame, ["stratum", "wave"], "design, if it is a plan from choose_items,")
    # Only pandas has an index to match by.
    columns = {
        name: frame[name] if frame is plan else frame[name].array
        for name in ("stratum", "wave", "stratum_size")
        if name in frame
    }
    given = {"strata": columns["stratum"]}
    # With a larger population, all of the plan's items are a sample of it, and count themselves.
    if "stratum_size" in columns and not ("population_size" in keywords and _is_whole(frame)):
        given["stratum_sizes"] = ItemColumn(columns["stratum_size"])
    if "waves" in keywords:
        return given | (
            {"drawn": pd.notna(columns["wave"])} if np.isscalar(keywords["waves"]) else {}
        )
    if over_waves or frame["wave"].nunique() > 1:
        return given | {"waves": columns["wave"]}
    return given | {"drawn": pd.notna(columns["wave"])}


def _is_whole(plan: pd.DataFrame) -> bool:
    return bool(plan.drop_duplicates("stratum")["stratum_size"].sum() == len(plan))


@dataclass(frozen=True)
class ItemColumn:
    """Numbers that are known to stand beside the rows, however many strata there are."""

    values: Any
