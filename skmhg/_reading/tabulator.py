"""From records to rows."""

import sys
import traceback
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._data.labels import (
    Labels,
    declared_labels,
    in_order,
    refuse_identifiers,
    text,
)
from .._data.layout import SINGLE_GROUP, Layout
from .._data.limits import check_table_size
from .._data.types import ColumnLike, FrameLike
from .._numerics.arrays import Array
from .counting import count_records
from .records import Records
from .roles import Roles
from .validation import check_choice, check_names


class Tabulator(TransformerMixin, BaseEstimator):
    """Count records into rows of ``X``, one row per table.

    The result is indexed by table, in order of first appearance, or in the order of `sizes`.
    Wholly blank records are skipped. Since the number of rows changes, use it in a ``Pipeline``
    without ``y``; with ``y``, tabulate first. Frames may come from pandas, Polars or Arrow.

    Parameters
    ----------
    category : column name, default="category"
        Each record's category.
    group : column name, optional
        Each record's group. Without it there is one group.
    table : column name or list of them, optional
        The table that a record belongs to. Without it there is one table.
    count : column name, optional
        How many items a record stands for. Without it, one.
    population_size : column name, optional
        The size of each table in the population; carried through under its name.
    group_size : column name, optional
        The size of each group in its table's population. It gives the group counts and, unless
        `population_size` is named too, a column ``"population_size"``.
    covariates : list of column names, optional
        Numbers that describe a whole table, such as an earlier result; carried through under
        their names, for the Bayes estimators' parameter of the same name.
    sizes : DataFrame, Series or dict, optional
        A second frame, with a row for each table or for each group of each table, whether
        sampled or not, and the same `table` and `group` columns as the records. It supplies those
        of the columns `population_size`, `group_size` and `covariates` that it has. Every table
        in it gets a row, and a group that it omits is empty. A Series or dict, keyed by table or
        by (table, group), holds the sizes themselves and needs no column name.
    groups, categories : list, optional
        All labels, in order. By default those of a categorical column, else those found,
        sorted. Declared labels may differ only in case.
    missing : {"error", "group_count", "unsampled"}, default="error"
        What a record without a category is. ``"group_count"``: an item seen by group only.
        ``"unsampled"``: the same, and the records list the whole population, which gives a
        column ``"population_size"``. Both assume that items were picked for inspection at
        random, overall or within groups. Non-response is not like that.

    Attributes
    ----------
    groups_, categories_ : tuple
        The labels, in the order of the columns.

    See Also
    --------
    as_row : Turn one counted table into a row.

    Examples
    --------
    >>> import pandas as pd
    >>> from skmhg import Tabulator
    >>> records = pd.DataFrame({"site": ["n", "n", "s"], "state": ["ok", "bad", "ok"]})
    >>> Tabulator(category="state", table="site").fit_transform(records)
          cell[all|bad]  cell[all|ok]
    site
    n                 1             1
    s                 0             1

    A second frame gives the sizes, and a row to the site that was not sampled:

    >>> sites = pd.DataFrame({"site": ["n", "s", "w"], "stock": [40, 25, 60]})
    >>> tabulator = Tabulator(category="state", table="site", population_size="stock", sizes=sites)
    >>> tabulator.fit_transform(records)
          cell[all|bad]  cell[all|ok]  stock
    site
    n                 1             1     40
    s                 0             1     25
    w                 0             0     60
    """

    def __init__(
        self,
        *,
        category: Hashable = "category",
        group: Hashable = None,
        table: Hashable | Sequence[Hashable] = None,
        count: Hashable = None,
        population_size: Hashable = None,
        group_size: Hashable = None,
        covariates: Hashable | Sequence[Hashable] = None,
        sizes: FrameLike | pd.Series | Mapping[Any, int] | None = None,
        groups: ColumnLike | None = None,
        categories: ColumnLike | None = None,
        missing: Literal["error", "group_count", "unsampled"] = "error",
    ) -> None:
        self.category = category
        self.group = group
        self.table = table
        self.count = count
        self.population_size = population_size
        self.group_size = group_size
        self.covariates = covariates
        self.sizes = sizes
        self.groups = groups
        self.categories = categories
        self.missing = missing

    def fit(self, X: FrameLike, y: object = None) -> Self:
        """Learn the groups and categories of the records `X`; `y` is ignored."""
        self._learn_labels(*self._read(X))
        return self

    def transform(self, X: FrameLike) -> pd.DataFrame:
        """Count the records `X` into rows."""
        check_is_fitted(self)
        roles, records, sizes = self._read(X)
        rows = count_records(roles, self._layout(), records, sizes)
        if len(rows) != len(records.frame):
            _refuse_cross_val_predict()
        return rows

    def fit_transform(self, X: FrameLike, y: object = None) -> pd.DataFrame:
        """Learn the labels of the records `X` and count them, reading them once."""
        roles, records, sizes = self._read(X)
        self._learn_labels(roles, records, sizes)
        return count_records(roles, self._layout(), records, sizes)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the names of the result's columns."""
        check_is_fitted(self)
        names = self._roles.count_columns(self._layout()) + self._roles.carried
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags

    def _layout(self) -> Layout:
        return Layout.from_labels(self.groups_, self.categories_)

    def _read(self, X: FrameLike) -> tuple[Roles, Records, Records | None]:
        roles, sizes = Roles(
            category=self.category,
            group=self.group,
            table=check_names(self.table, "table"),
            count=self.count,
            population_size=self.population_size,
            group_size=self.group_size,
            covariates=check_names(self.covariates, "covariates"),
            missing=check_choice(self.missing, "missing", ("error", "group_count", "unsampled")),
        ).read_sizes(self.sizes)
        return roles, roles.read_records(X, sizes), sizes

    def _learn_labels(self, roles: Roles, records: Records, sizes: Records | None) -> None:
        groups: Labels = (SINGLE_GROUP,)
        if self.group is not None:
            listed = () if sizes is None else sizes.labels.get(self.group, ())
            groups = self._labels(records, self.group, self.groups, "groups", listed)
        categories = self._labels(records, self.category, self.categories, "categories")
        check_table_size(len(groups), len(categories))
        self._roles, self.groups_, self.categories_ = roles, groups, categories

    def _labels(
        self, records: Records, column: Any, declared: Any, parameter: str, listed: Labels = ()
    ) -> Labels:
        """Return the declared labels, or else those of a column and those `listed` in sizes."""
        if declared is not None:
            return declared_labels(declared, parameter)
        labels, what = records.labels[column], f"Column {column!r}"
        if not labels:
            raise ValueError(f"{what} holds no label. Declare them with {parameter}=[...].")
        # Counted records, and a categorical's unused labels, may well have one record a label.
        itemised = self.count is None and not records.is_categorical(column) and not listed
        n_filled = int(np.count_nonzero(records.codes[column] >= 0)) if itemised else 0
        refuse_identifiers(len(labels), n_filled, what)
        sampled = set(map(text, labels))
        unsampled = tuple(label for label in listed if text(label) not in sampled)
        advice = f" If they are two, declare them with {parameter}=[...]."
        records.check_spelling(column, unsampled, advice)
        labels += unsampled
        return labels if records.is_categorical(column) else in_order(labels)


def _refuse_cross_val_predict() -> None:
    """It would put a row per table in the order of the records, and no hook tells of that."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if not frame.f_globals.get("__name__", "").startswith(("sklearn.", "skmhg.")):
            return  # The caller's own code may well map tables back to records.
        if frame.f_code.co_name == "_fit_and_predict":
            raise ValueError(
                "cross_val_predict needs a prediction for each record, but Tabulator gives a row "
                "for each table. Tabulate first: "
                "cross_val_predict(estimator, tabulator.fit_transform(records))."
            )
