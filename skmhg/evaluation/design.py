"""How a sample and its group counts are drawn."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np
from pandas.api.types import is_list_like

from .._data.limits import MAX_SAMPLE
from .._data.types import ByGroup
from .._reading.frames import to_pandas
from .._reading.validation import check_choice, check_whole

SCHEMES = "sequential", "groups_first", "independent", "stratified"


@dataclass(frozen=True)
class SamplingDesign:
    """The sizes of a sample and of its group counts, and how the two are drawn.

    A population of counts is sampled without replacement, and one of shares with it.

    Parameters
    ----------
    sample_size : int, or one per group
        The number of items whose cell is seen. A stratified design takes a list, dict or Series
        with a number per group, or a total to spread as evenly as the groups allow.
    group_sample_size : int or "all", default=0
        The number of items seen by group only. ``"all"`` makes the group sizes known.
    scheme : {"sequential", "groups_first", "independent", "stratified"}, default="sequential"
        - ``"sequential"``: the sample, then the group counts from the items that remain.
        - ``"groups_first"``: the reverse order, which gives the same distribution.
        - ``"independent"``: two samples from the whole population, which may overlap. Give
          estimators ``independent=True``.
        - ``"stratified"``: a sample within each group. The group sizes are known, unless
          `group_sample_size` is positive: then both sizes together are first drawn and seen by
          group, and each group's sample is taken from those, as far as they go.

    Examples
    --------
    >>> from skmhg.evaluation import SamplingDesign
    >>> SamplingDesign([30, 30], scheme="stratified")
    SamplingDesign(sample_size=[30, 30], group_sample_size=0, scheme='stratified')
    """

    sample_size: int | ByGroup
    group_sample_size: int | Literal["all"] = 0
    _: KW_ONLY
    scheme: Literal["sequential", "groups_first", "independent", "stratified"] = "sequential"

    def __post_init__(self) -> None:
        object.__setattr__(self, "sample_size", _plain(self.sample_size))
        check_choice(self.scheme, "scheme", SCHEMES)
        if not self.is_per_group:
            check_whole(self.sample_size, "sample_size", most=MAX_SAMPLE)
        elif self.scheme != "stratified":
            raise ValueError("A sample_size per group needs scheme='stratified'.")
        else:
            sizes: Any = self.sample_size
            for size in sizes.values() if isinstance(sizes, dict) else sizes:
                check_whole(size, "Each group's sample_size", most=MAX_SAMPLE)
        if not (isinstance(self.group_sample_size, str) and self.group_sample_size == "all"):
            check_whole(self.group_sample_size, "group_sample_size, unless it is 'all',")

    @property
    def is_per_group(self) -> bool:
        """Whether `sample_size` holds a number for each group."""
        return is_list_like(self.sample_size)


def _plain(sizes: Any) -> Any:
    """Turn another library's column, which has no labels, into a list."""
    converted = to_pandas(sizes)
    return sizes if converted is sizes else np.asarray(converted).tolist()


def check_design(design: Any) -> SamplingDesign:
    if not isinstance(design, SamplingDesign):
        raise TypeError(
            f"design must be a SamplingDesign, such as SamplingDesign(100), not {design!r}."
        )
    return design
