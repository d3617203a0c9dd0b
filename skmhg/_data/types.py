"""The types of public arguments."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, TypeAlias

import pandas as pd
from narwhals.typing import IntoFrame, IntoSeries
from numpy.typing import ArrayLike

# A frame of pandas, Polars or Arrow.
FrameLike: TypeAlias = pd.DataFrame | IntoFrame
# One value for each item: a list, an array, or a series of any of those libraries.
ColumnLike: TypeAlias = ArrayLike | pd.Series | IntoSeries | Iterable[Any]
# Numbers by category, or by group and category; with labels or without.
TableLike: TypeAlias = ArrayLike | Mapping[Any, float] | pd.Series | IntoSeries | FrameLike
# One number for each group or stratum.
ByGroup: TypeAlias = TableLike
# The ``X`` of an estimator: one table in each row.
RowsLike: TypeAlias = ArrayLike | FrameLike
# A category, a list of categories or of (group, category) pairs, or a boolean table.
Cells: TypeAlias = Hashable | Iterable[Any] | FrameLike
# What one item is worth, by category or by cell; a mapping of those names several sums.
Values: TypeAlias = TableLike | Mapping[Any, TableLike]
# How tables are added up: "table", levels of their index, or each table's region.
Regions: TypeAlias = str | list[str] | Mapping[Any, Hashable] | pd.Series

Alternative: TypeAlias = Literal["two-sided", "less", "greater"]
