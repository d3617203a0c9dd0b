"""Choose the items to label from a model's scores."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._data.errors import refuse
from .._data.labels import text
from .._data.types import ColumnLike, FrameLike
from .._numerics.apportion import apportion
from .._numerics.arrays import Array
from .._numerics.sampling import Seed
from .._reading.frames import to_pandas
from .._reading.validation import check_columns, check_whole, is_number
from .aims import Aim, read_aim
from .proxies import Proxy, proxy_bands, proxy_shares
from .risk_bands import error_shares, risk_bands
from .strata import Strata, members_of


def choose_items(
    y_pred: ColumnLike,
    y_score: ColumnLike | FrameLike | None,
    n_labels: int,
    *,
    metric: str = "accuracy",
    pos_label: Hashable = 1,
    y_pred_b: ColumnLike | None = None,
    previous: FrameLike | None = None,
    y_true: ColumnLike | None = None,
    labels: Iterable[Hashable] | None = None,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Choose the items whose true labels will say most about a metric.

    The items are cut into *strata* of similar score, and drawn at random within each, more often
    where an error is likely and matters. Label the chosen items, and pass the result to
    `audit_classifier` or `estimate_mean` as ``design``. Poor scores widen the intervals, but do
    not make them wrong.

    Parameters
    ----------
    y_pred : array-like of shape (n_items,)
        The predicted class of every item or, for a mean, its proxy: a number on any scale.
    y_score : array-like of shape (n_items,) or (n_items, n_classes), or None
        ``predict_proba``'s matrix, or one number per item: the probability of `pos_label` for two
        classes, and of the predicted class for more. If such numbers go outside 0 to 1, as
        margins and ranks do, only their order is used. For a mean, a number that tells apart the
        items with the same proxy. None if there are only the predictions.
    n_labels : int
        How many items to choose in this call. If fewer are left, all are chosen.
    metric : str, default="accuracy"
        The metric whose interval should be narrowest: ``"mean"``, or any that `audit_classifier`
        reports but ``"roc_auc"``. The others can be estimated too, but less precisely.
    pos_label : label, default=1
        The class that a per-class metric such as ``"f1"`` is about. For an overall metric and two
        classes that are not numbered, a lone score is by default that of the later one in sorted
        order, as in scikit-learn.
    y_pred_b : array-like of shape (n_items,), optional
        A second model's predictions. The aim is then the difference that `compare_classifiers`
        reports, and the labels go where the two disagree.
    previous : DataFrame, optional
        The last call's result, to draw a further *wave* from the items left. The strata stay the
        same. A plan with several waves gives bounds that hold whichever wave you stop at.
    y_true : array-like of shape (n_items,), optional
        With `previous`: the labels so far, missing elsewhere. They show how far the scores can be
        trusted, and the new wave is spread accordingly.
    labels : list, optional
        All the classes, if `y_true` holds one that is never predicted.
    random_state : int or numpy.random.Generator, optional
        The seed; the same one may serve every wave.

    Returns
    -------
    DataFrame
        A row per item, with the index of pandas input. ``stratum`` is text, in which higher bands
        are riskier. ``stratum_size`` is the number of its items. ``wave`` is 1, 2, ... for the
        chosen items, and NaN for the others.

    See Also
    --------
    expected_width : The width that a budget buys.
    labels_for_width : The budget that a width needs.
    skmhg.audit_classifier : The report from the labels.

    Notes
    -----
    The first wave gives every stratum two labels, as far as it has items, and a later wave one
    each if it is large enough. The allocation is Neyman's, for a classifier with a floor that is
    chosen by the width of the audit's own interval.

    References
    ----------
    Neyman (1934), On the two different aspects of the representative method. Journal of the Royal
    Statistical Society 97, 558-625.

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg import audit_classifier
    >>> from skmhg.planning import choose_items
    >>> rng = np.random.default_rng(0)
    >>> y_score = rng.beta(0.1, 0.1, 10_000)
    >>> y_pred, truth = (y_score > 0.5).astype(int), rng.binomial(1, y_score)
    >>> plan = choose_items(y_pred, y_score, 300, random_state=0)
    >>> y_true = np.where(plan["wave"].notna(), truth, np.nan)
    >>> report = audit_classifier(y_true, y_pred, design=plan, metrics="accuracy")
    >>> report[["estimate", "lower", "upper"]].round(2)
       estimate  lower  upper
    0      0.95   0.93   0.96
    """
    n_labels = check_whole(n_labels, "n_labels", 1)
    aim = read_aim(y_pred, y_score, metric, pos_label, y_pred_b)
    seed = np.random.default_rng(random_state).integers(2**63, size=2)
    if previous is not None:
        strata, waves = _read_previous(previous, aim)
        found = None if y_true is None else read_findings(aim, y_true, labels, waves > 0)
        quotas = _later_quotas(aim, strata, waves > 0, found, n_labels)
    elif y_true is not None:
        raise ValueError(
            "y_true serves later waves only: pass the frame that chose its items as previous=..., "
            "or leave y_true out."
        )
    else:
        strata, quotas = first_wave(aim, n_labels)
        waves = np.full(len(aim.columns), np.nan)

    wave = np.fmax.reduce(waves, initial=0) + 1
    # One stream in every wave would draw the neighbours of the items drawn before.
    rng = np.random.default_rng([int(wave), *seed])
    for members, quota in zip(members_of(strata.codes, strata.sizes), quotas, strict=True):
        left = members if wave == 1 else members[np.isnan(waves[members])]
        waves[left[rng.choice(len(left), int(quota), replace=False)]] = wave
    stratum = pd.Categorical.from_codes(strata.codes, strata.names, validate=False)
    columns = {"stratum": stratum, "stratum_size": strata.sizes.take(strata.codes), "wave": waves}
    return pd.DataFrame(columns, aim.columns.index, copy=False)


def first_wave(aim: Aim | Proxy, n_labels: int) -> tuple[Strata, Array]:
    """Return the strata, and how many labels each gets."""
    n_labels = min(n_labels, len(aim.columns))
    strata = proxy_bands(aim, n_labels) if isinstance(aim, Proxy) else risk_bands(aim, n_labels)
    shares = _shares(aim, strata, n_labels, None)
    return strata, apportion(n_labels, shares, strata.least, strata.sizes)


def read_findings(aim: Aim | Proxy, y_true: Any, labels: Any, chosen: Array | bool = True) -> Array:
    """Return each chosen item's value or, for a classifier, its error; NaN without a label."""
    if isinstance(aim, Proxy):
        found = aim.columns.numbers(y_true, "y_true")
        refuse(np.isinf(found), lambda i: f"y_true is infinite for {aim.columns.item(i)}.")
    else:
        found = aim.items.errors(y_true, labels)
    found = np.where(chosen, found, np.nan)
    if np.isnan(found).all():
        raise ValueError("y_true has no label for any chosen item. Label them, or leave it out.")
    return found


def _shares(aim: Aim | Proxy, strata: Strata, n_labels: int, found: Array | None) -> Array:
    if isinstance(aim, Proxy):
        return proxy_shares(aim, strata, n_labels, found)
    return error_shares(aim, strata, n_labels, found)


def _later_quotas(
    aim: Aim | Proxy, strata: Strata, chosen: Array, found: Array | None, n_labels: int
) -> Array:
    """Spread a wave as one sample of all the labels so far would be, over the items left.

    It does not make up for earlier waves: bounds over waves need each one to be balanced.
    """
    drawn = np.bincount(strata.codes[chosen], minlength=len(strata))
    left = strata.sizes - drawn
    if not left.any():
        raise ValueError("Every item has been chosen already, so there is no further wave.")
    n_labels = min(n_labels, left.sum())
    shares = _shares(aim, strata, n_labels + drawn.sum(), found) * left / strata.sizes
    one_each = np.minimum(left, 1)
    if n_labels < one_each.sum():
        return apportion(n_labels, shares, np.zeros(len(left)), one_each)
    return apportion(n_labels, shares, one_each, left)


def _read_previous(previous: Any, aim: Aim | Proxy) -> tuple[Strata, Array]:
    """Return the strata, and each item's wave or NaN."""
    frame, items = to_pandas(previous), aim.columns
    check_columns(frame, ["stratum", "wave"], "previous")
    if len(frame) != len(items):
        raise ValueError(
            f"previous has {len(frame):,} rows for {len(items):,} items. Pass the whole frame "
            "that choose_items returned, with the items that were not chosen."
        )
    codes, labels = items.sorted_codes(frame["stratum"], "previous['stratum']", "Restore it.")
    wave_codes, numbers = items.encode(frame["wave"], "previous['wave']")
    for number in numbers:
        if not (is_number(number) and number in range(1, len(items) + 1)):
            raise ValueError(
                f"previous['wave'] holds {number!r}. Waves are numbered 1, 2, ..., and missing "
                "for the items that were not chosen."
            )
    codes = codes.astype(np.min_scalar_type(len(labels)))
    values = aim.values if isinstance(aim, Proxy) else aim.risk
    strata = Strata.of(codes, list(map(text, labels)), values)
    return strata, np.array([*numbers, np.nan])[wave_codes]
