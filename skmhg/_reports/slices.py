"""What all reports on items share: their claim, and their rows by slice."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._data.claim import Claim
from .._data.layout import as_index
from .._data.sample import Sample
from .._inference.estimates import Estimates
from .._reading.design import Design
from .._reading.validation import check_aim, check_claim
from .report import build_report


def read_claim(
    level: Any, simultaneous: Any, alternative: Any, threshold: Any, design: Design, reference: Any
) -> Claim:
    """Validate what the intervals are to promise, and what they are aimed at."""
    if threshold is not None and reference is not None:
        raise ValueError("A gap to a reference takes no threshold; compare its bounds with yours.")
    return check_aim(check_claim(level, simultaneous, alternative), threshold, design.planned_items)


def for_each_row(claim: Claim, n_rows: int) -> Claim:
    """Share the error rate of a simultaneous claim between the rows, by Bonferroni's rule."""
    return replace(
        claim, alpha=claim.alpha / (n_rows if claim.simultaneous else 1), simultaneous=False
    )


def report_slices(
    sample: Sample, labels: dict[str, Any], result: Estimates, reference: int | None = None
) -> pd.DataFrame:
    """Report rows that run by slice; `labels` name the rows of one slice."""
    slices = np.delete(np.arange(sample.n_slices), [] if reference is None else reference)
    in_slice, row = np.divmod(np.arange(len(result.estimate)), len(result.estimate) // len(slices))
    columns = {} if sample.slices is None else {"slice": as_index(sample.slices)[slices[in_slice]]}
    for name, values in labels.items():
        columns[name] = (
            values.take(row).set_axis(range(len(row)))
            if isinstance(values, pd.Series)
            else values[row]
        )
    bounds = result.bounds
    if not sample.n_waves:
        # Rescaled shares can lie just outside their bounds, which then give way.
        ends = np.fmin(bounds[:, 0], result.estimate), np.fmax(bounds[:, 1], result.estimate)
        bounds = np.column_stack(ends)
    report = build_report(columns, result.estimate, bounds, basis=result)
    if reference is not None:
        report.attrs["difference"] = True  # So that a display marks zero.
    return report
