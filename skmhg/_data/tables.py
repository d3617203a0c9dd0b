"""The one internal form of validated input."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._numerics.arrays import Array, total
from .errors import refuse
from .labels import show, with_spare_label
from .layout import SINGLE_GROUP, Layout
from .limits import MAX_POPULATION, MAX_SAMPLE
from .table_design import TableDesign


@dataclass(frozen=True)
class Tables:
    """Tables of one layout. Estimators take these in place of ``X`` without reading them again.

    `cells` is (tables, groups, categories), and `index` names the tables. `covariates` is
    (tables, covariates): what is known of each table from other sources. `unknown` is (tables,
    groups): items that were drawn and not found. They are in no cell, but among any group counts.
    """

    layout: Layout
    cells: Array
    design: TableDesign = field(default_factory=TableDesign)
    index: pd.Index | None = None
    covariates: Array | None = None
    unknown: Array | None = None

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice | Array) -> "Tables":
        index = None if self.index is None else self.index[rows]
        covariates = None if self.covariates is None else self.covariates[rows]
        unknown = None if self.unknown is None else self.unknown[rows]
        return Tables(self.layout, self.cells[rows], self.design[rows], index, covariates, unknown)

    @property
    def population(self) -> Array | None:
        return self.design.population

    @property
    def group_counts(self) -> Array | None:
        return self.design.group_counts

    @property
    def flat(self) -> Array:
        return self.cells.reshape(len(self.cells), -1)

    @property
    def group_only(self) -> Array:
        """The items seen by group only: the group counts, as zeros where there are none."""
        return np.zeros(self.cells.shape[:2]) if self.group_counts is None else self.group_counts

    @property
    def seen(self) -> Array:
        """Each group's sampled items and group counts together."""
        return total(self.cells) + self.group_only

    def without_group_counts(self) -> "Tables":
        return (
            replace(self, design=TableDesign(self.population)) if self.design.stratified else self
        )

    def with_overlap(self, overlapping: bool) -> "Tables":
        if overlapping == self.design.overlapping:
            return self
        return replace(self, design=replace(self.design, overlapping=overlapping))

    def with_spare_labels(self, groups: bool = False) -> "Tables":
        """Add an empty label beside a lone one, which may be merely the only one sampled.

        Only sums over `groups` can mistake a lone group for certainty, so only they ask for one.
        """
        layout, design = self.layout, self.design
        lone_category = layout.n_categories == 1 and layout.category_labels is not None
        lone_group = groups and layout.n_groups == 1 and layout.groups != (SINGLE_GROUP,)
        lone_group = lone_group and design.group_weights is None
        if not (lone_category or lone_group):
            return self
        if lone_category:
            labels = with_spare_label(layout.categories)
            layout = replace(layout, n_categories=2, category_labels=labels)
        if lone_group:
            labels = with_spare_label(layout.groups)
            layout = replace(layout, n_groups=2, group_labels=labels)
            if design.group_counts is not None:
                design = replace(design, group_counts=np.pad(design.group_counts, [(0, 0), (0, 1)]))
        cells = np.pad(self.cells, [(0, 0), (0, int(lone_group)), (0, int(lone_category))])
        layout = replace(layout, spare=(lone_group, lone_category))
        return replace(self, layout=layout, cells=cells, design=design)

    def with_unknown_as_category(self) -> "Tables":
        """Return all the items that were drawn, with those not found as a last category."""
        if self.unknown is None:
            return self
        design, (n_groups, n_categories) = self.design, self.layout.shape
        # Spare groups come last, and hold nothing.
        unknown = np.pad(self.unknown, [(0, 0), (0, n_groups - self.unknown.shape[1])])
        if design.group_counts is not None:
            design = replace(design, group_counts=design.group_counts - unknown)
        cells = np.concatenate([self.cells, unknown[..., None]], axis=2)
        return Tables(Layout(n_groups, n_categories + 1), cells, design, self.index)

    def name(self, table: int) -> str:
        if self.index is None and len(self) == 1:
            return "the table"
        return f"table {show(table if self.index is None else self.index[table])}"

    def require_one(self, taker: str) -> "Tables":
        """Refuse more than one table, on behalf of the function or parameter `taker`."""
        if len(self) > 1:
            raise ValueError(
                f"{taker} takes one table, but this frame holds {len(self):,}, one in each row. "
                "Pick one with .iloc[[0]]."
            )
        return self

    def check_sizes(self) -> "Tables":
        """Refuse tables that are past the limits or that hold more than their population."""
        if self._is_plainly_within_sizes():
            return self
        sample = total(self.flat)
        refuse(
            sample > MAX_SAMPLE,
            lambda t: f"The sample of {self.name(t)} is past the limit of {MAX_SAMPLE:,} items.",
        )
        if self.design.overlapping:
            seen = total(np.maximum(total(self.cells), self.group_only))
        else:
            seen = sample + total(self.group_only)
        size = seen if self.population is None else self.population
        refuse(
            size > MAX_POPULATION,
            lambda t: f"The population of {self.name(t)} is past the limit of {MAX_POPULATION:,}.",
        )
        refuse(
            sample > size,
            lambda t: (
                f"The sample of {self.name(t)} has {sample[t]:,.0f} items, more than its "
                f"population_size of {size[t]:,.0f}."
            ),
        )
        refuse(
            seen > size,
            lambda t: (
                f"The sample and the group counts of {self.name(t)} add up to {seen[t]:,.0f} "
                f"items, more than its population_size of {size[t]:,.0f}. Group counts leave "
                "out the sampled items; group sizes include them."
            ),
        )
        return self

    def _is_plainly_within_sizes(self) -> bool:
        """No count is negative, so a small grand total spares a look at each table."""
        population, group_counts = self.design.population, self.design.group_counts
        sample = self.cells.sum()
        seen = sample if group_counts is None else sample + group_counts.sum()
        if population is None:
            return bool(sample <= MAX_SAMPLE and seen <= MAX_POPULATION)
        return len(self) == 1 and sample <= MAX_SAMPLE and seen <= population[0] <= MAX_POPULATION

    def to_frame(self, population_column: Any = None) -> pd.DataFrame:
        """Write the tables as rows whose column names carry the layout."""
        parts, columns = [self.flat], self.layout.columns(self.group_counts is not None)
        if self.group_counts is not None:
            parts.append(self.group_counts)
        if population_column is not None and self.population is not None:
            parts.append(self.population[:, None])
            columns.append(population_column)
        values = np.concatenate(parts, axis=1, dtype=np.int64, casting="unsafe")
        return pd.DataFrame(values, index=self.index, columns=columns, copy=False)
