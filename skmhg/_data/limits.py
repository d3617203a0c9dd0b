"""The largest inputs that are accepted."""

MAX_POPULATION = 10**15
MAX_SAMPLE = 10**12
MAX_FOUND_LABELS = 10**5
MAX_CELLS = 10**7
MAX_VALUES = 10**8
# A longer vector without labels may hold items, so a sum cannot name its categories by number.
MAX_BARE_CATEGORIES = 12


def check_table_size(n_groups: int, n_categories: int) -> None:
    """Refuse a table too large to be meant, before anything of that size is allocated."""
    if n_groups * n_categories > MAX_CELLS:
        raise ValueError(
            f"A table of {n_groups:,} groups × {n_categories:,} categories is past the limit of "
            f"{MAX_CELLS:,} cells. Are these identifiers or scores instead of labels?"
        )


def check_result_size(n_values: int, what: str) -> None:
    """Refuse to build an array of more than `MAX_VALUES` numbers."""
    if n_values > MAX_VALUES:
        raise ValueError(
            f"{what} would take {n_values:,} numbers, past the limit of {MAX_VALUES:,}. "
            "Work in parts."
        )
