"""How many more clusters a width needs, going by a pilot sample."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from .._data.limits import MAX_SAMPLE
from .._data.types import FrameLike
from .._reading.frames import to_pandas
from .._reading.validation import check_claim, check_columns, check_whole
from .search import check_width

_NUMBERS = ["lower", "upper", "std_error"]
_LABELS = ["slice", "threshold", "metric", "label"]
# What the width has beyond the normal interval's falls as this power of the variance: between the
# 1 of a fixed allowance, and the 1/2 of variance that the pilot has not shown yet. Not tuned.
_POWER = 0.75
_SIZES_TRIED = 5000


def more_clusters_needed(
    report: FrameLike,
    width: float,
    *,
    n_drawn: int,
    n_clusters: int | None = None,
    confidence_level: float = 0.95,
) -> pd.DataFrame:
    """Forecast, from a pilot sample, how many more clusters give an interval of this width.

    The further clusters are taken to be drawn and inspected as the pilot's were. About half of
    such samples come out wider, and a small pilot gives only a rough guide.

    Parameters
    ----------
    report : DataFrame
        The pilot's two-sided report, from `estimate_mean` or an audit with ``clusters``.
    width : float
        Upper less lower bound, in the report's unit.
    n_drawn : int
        The number of clusters in the pilot.
    n_clusters : int, optional
        The number in the population, if those drawn are inspected whole. Without it the forecast
        is for an unlimited population, and too high for a small one.
    confidence_level : float, default=0.95
        The level that the report was made with.

    Returns
    -------
    DataFrame
        The report's labels, and ``more_clusters``. That is 0 if the width is met, and NaN without
        finite bounds and a standard error.

    See Also
    --------
    labels_for_width : For items that are drawn singly.

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg import estimate_mean
    >>> from skmhg.planning import more_clusters_needed
    >>> rng = np.random.default_rng(0)
    >>> conversation = np.arange(30).repeat(8)
    >>> passed = rng.random(240) < rng.beta(4, 1, 30)[conversation]
    >>> pilot = estimate_mean(passed, clusters=conversation)
    >>> more_clusters_needed(pilot, 0.1, n_drawn=30).round(-2)
      label  more_clusters
    0  mean          100.0
    """
    rows, width = to_pandas(report), check_width(width)
    check_columns(rows, _NUMBERS, "The report")
    n_drawn = check_whole(n_drawn, "n_drawn", 2, MAX_SAMPLE)
    size = np.inf if n_clusters is None else check_whole(n_clusters, "n_clusters", n_drawn)
    z = -ndtri(check_claim(confidence_level, simultaneous=False).tail_level(1))

    lower, upper, std_error = rows[_NUMBERS].to_numpy(float).T[..., None]
    known = np.isfinite(lower) & np.isfinite(upper) & np.isfinite(std_error)
    now, normal = np.where(known, [upper - lower, 2 * z * std_error], 0)
    left = max(size - n_drawn, 1)
    more = np.ceil(np.geomspace(1, min(left, MAX_SAMPLE), _SIZES_TRIED))
    # The variance after `more` clusters, relative to now (Cochran 1977, 9A.2).
    shrink = n_drawn / (n_drawn + more) * (1 - more / left)
    later = normal * np.sqrt(shrink) + np.maximum(now - normal, 0) * shrink**_POWER
    needed = np.where(later <= width, more, np.inf).min(axis=1, keepdims=True)
    needed = np.where(known, np.where(now <= width, 0, needed), np.nan)
    return rows[[name for name in _LABELS if name in rows]].assign(more_clusters=needed[:, 0])
