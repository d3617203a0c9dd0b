"""A leaderboard, with the ranks that each model may have."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._data.item_values import ItemValues
from .._data.layout import as_index
from .._data.types import ColumnLike, FrameLike
from .._inference.estimates import Estimates
from .._inference.means import estimate_means
from .._inference.ranks import rank_bounds
from .._reading.board import read_board
from .._reading.design import Design, read_design
from .slices import for_each_row, read_claim

# Means that agree to this many digits are tied; sums of equal scores differ by their order.
_DIGITS = 12


def rank_models(
    scores: FrameLike | ArrayLike,
    *,
    bounds: tuple[float | ColumnLike, float | ColumnLike] | None = None,
    design: Design | FrameLike | None = None,
    confidence_level: float = 0.95,
    simultaneous: bool = True,
    **keywords: Any,
) -> pd.DataFrame:
    """Rank models by their mean score, and say which ranks each may truly have.

    Every pair is compared on the same items, so the ranks are sharper than the overlap of the
    models' own intervals would suggest.

    Parameters
    ----------
    scores : DataFrame or array-like of shape (n_items, n_models)
        Each model's score on each item; higher is better. An item that was not inspected is
        missing for all models.
    bounds : (least, most), optional
        What a score can be, as in `estimate_mean`; required unless the scores are booleans.
    design : Design or DataFrame, optional
        How the items were drawn. By default they are a random sample of an unlimited population.
    confidence_level : float, default=0.95
        The probability that the ranks' ranges cover the true ranks; and, by itself, that the
        intervals cover the means.
    simultaneous : bool, default=True
        Whether that level holds for all models at once, or for each by itself.
    **keywords
        The keywords of `Design`, in place of `design`.

    Returns
    -------
    DataFrame
        A row per ``model``, the best first: its mean's ``estimate``, ``lower`` and ``upper``, its
        ``rank`` in the sample, the ``best_rank`` and ``worst_rank`` that it may have, and whether
        the row is ``guaranteed``, as it is for pass or fail in a plain random sample, and with
        `waves`.

    See Also
    --------
    skmhg.plot.RankDisplay : The picture.
    estimate_mean : One model's mean, or the difference of two.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from skmhg import rank_models
    >>> passed = np.random.default_rng(0).random((500, 3)) < [0.6, 0.8, 0.78]
    >>> board = rank_models(pd.DataFrame(passed, columns=["small", "large", "tuned"]))
    >>> board[["model", "rank", "best_rank", "worst_rank", "guaranteed"]]
       model  rank  best_rank  worst_rank  guaranteed
    0  large     1          1           2        True
    1  tuned     2          1           2        True
    2  small     3          3           3        True
    """
    stated = read_design(design, keywords)
    claim = read_claim(confidence_level, simultaneous, "two-sided", None, stated, None)
    board = read_board(scores, bounds, stated)
    models, each = list(board.values()), for_each_row(claim, len(board))
    means = Estimates.join(
        estimate_means(model.sample, model.values, each, open_ends=model.open_ends)
        for model in models
    )
    ranks, guaranteed = rank_bounds(models[0].sample, _joined([m.values for m in models]), claim)

    level = np.nan_to_num(means.estimate / (np.nanmax(abs(means.estimate), initial=0) or 1))
    rank = 1 + (level.round(_DIGITS) > level.round(_DIGITS)[:, None]).sum(axis=1)
    report = pd.DataFrame(
        {
            "model": as_index(tuple(board)),
            "estimate": means.estimate,
            "lower": means.bounds[:, 0],
            "upper": means.bounds[:, 1],
            "rank": rank,
            "best_rank": ranks[:, 0],
            "worst_rank": ranks[:, 1],
            "guaranteed": means.guaranteed & guaranteed,
        }
    )
    return report.sort_values("rank", kind="stable", ignore_index=True)


def _joined(models: list[ItemValues]) -> ItemValues:
    """Make each model one quantity, with ends that hold for all of them."""

    def widest(ends: list[Any]) -> Any:
        every = np.concatenate(np.broadcast_arrays(*ends), axis=1)
        return np.stack([every.min(axis=1), every.max(axis=1)], axis=1)

    return ItemValues(
        np.concatenate([model.drawn for model in models], axis=1),
        widest([model.drawn_ends for model in models]),
        widest([model.frame_ends for model in models]),
        any(model.continuous for model in models),
    )
