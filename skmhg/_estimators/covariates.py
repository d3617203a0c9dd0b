"""Let a search leave some of the covariates in ``X`` unused."""

from typing import Any

import pandas as pd

from .._data.column_names import is_cell_column, parse_cell, parse_group_count
from .._data.labels import listing
from .._data.layout import POPULATION_COLUMN
from .._reading.columns import find_column, with_table_labels
from .._reading.frames import to_pandas
from .._reading.validation import check_names


def without_unused_covariates(X: Any, population_size: Any, covariates: Any) -> Any:
    """Drop the numeric columns that are neither counts, by their names, nor named in a parameter.

    Without `covariates`, integers stay, to be refused, if they may be sizes that the user forgot
    to name.
    """
    rows = to_pandas(X)
    if not isinstance(rows, pd.DataFrame) or rows.columns.has_duplicates:
        return rows
    names = check_names(covariates, "covariates")
    rows = with_table_labels(rows, [population_size, *names])
    columns = rows.columns.tolist()
    first_cell = next(filter(is_cell_column, columns), None)
    if first_cell is None and covariates is None:
        return rows
    used = {
        POPULATION_COLUMN,
        *(columns[find_column(columns, name, "covariates")] for name in names),
    }
    if isinstance(population_size, str):
        used.add(columns[find_column(columns, population_size, "population_size")])
    # Tabulator's names end in a bracket. Its rows may have a million, so the reader checks them.
    others = [name for name in columns if str(name)[-1:] != "]" and name not in used]
    if not others:
        return rows
    numbers = rows[others].select_dtypes(["number", "bool"])

    if first_cell is None:
        fractions = (numbers.select_dtypes("floating") % 1 > 0).any()
        if fractions.any():
            raise ValueError(
                f"The columns {listing(fractions.index[fractions])} of X are not in covariates, "
                "so they are read as counts, but are not whole numbers. To leave covariates "
                "unused, name each column of counts as Tabulator does, such as 'cell[all|yes]'."
            )
        return rows
    last_cell = next(filter(is_cell_column, reversed(columns)))
    one_group = parse_cell(first_cell)[0] == parse_cell(last_cell)[0]
    group_counts = any(parse_group_count(name) is not None for name in reversed(columns))
    if covariates is None and (population_size is None or not (group_counts or one_group)):
        numbers = numbers.select_dtypes(exclude="integer")
    return rows.drop(columns=numbers.columns)
