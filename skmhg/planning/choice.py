"""Choose the items to label from a model's scores."""

from typing import Any

import numpy as np
import pandas as pd

from .._data.claim import Claim
from .._data.labels import listing, text
from .._numerics.apportion import apportion
from .._numerics.arrays import Array
from .._reading.frames import to_pandas
from .._reading.validation import check_columns, check_whole, is_number
from .aims import Aim, read_aim
from .calibration import recalibrate, rescale
from .neyman import best_shares
from .strata import LEAST_LABELS, Strata, form_strata, members_of

# The best design hardly depends on the level, so all aim at the usual one.
_CLAIM = Claim(0.05, simultaneous=False)


def choose_items(
    y_pred: Any,
    y_score: Any,
    n_labels: int,
    *,
    metric: str = "accuracy",
    pos_label: Any = 1,
    y_pred_b: Any = None,
    previous: Any = None,
    y_true: Any = None,
    random_state: Any = None,
) -> pd.DataFrame:
    """Choose the items whose true labels will say most about a metric.

    The items are cut into *strata* of similar score, and drawn at random within each, more often
    where an error is likely and matters. Label all the chosen items, and pass the column
    ``stratum`` to `audit_classifier` as ``strata``. Poor scores widen the intervals, but do not
    make them wrong.

    Parameters
    ----------
    y_pred : array-like of shape (n_items,)
        The predicted class of every item.
    y_score : array-like of shape (n_items,) or (n_items, n_classes)
        ``predict_proba``'s matrix, or one number per item: the probability of `pos_label` for two
        classes, and of the predicted class for more. If such numbers go outside 0 to 1, as
        margins and ranks do, only their order is used.
    n_labels : int
        How many items to choose in this call. If fewer are left, all are chosen.
    metric : str, default="accuracy"
        The metric whose interval should be narrowest: any that `audit_classifier` reports. The
        others can be estimated from the same labels, but less precisely.
    pos_label : label, default=1
        The class that a per-class metric such as ``"f1"`` is about. For an overall metric and two
        classes that are not numbered, a lone score is by default that of the later one in sorted
        order, as in scikit-learn.
    y_pred_b : array-like of shape (n_items,), optional
        A second model's predictions. The aim is then the difference that `compare_classifiers`
        reports, and the labels go where the two disagree.
    previous : DataFrame, optional
        The last call's result, to draw a further *wave* from the items left. The strata stay the
        same. Pass the column ``wave`` to the audit as ``waves``; you may then stop at any wave.
    y_true : array-like of shape (n_items,), optional
        With `previous`: the labels so far, missing elsewhere. They show how far the scores can be
        trusted, and the new wave is spread accordingly.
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
    each if it is large enough. The allocation is Neyman's, with a floor that is chosen by the
    width of the audit's own interval.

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
    >>> report = audit_classifier(y_true, y_pred, strata=plan["stratum"], metrics="accuracy")
    >>> report[["estimate", "lower", "upper"]].round(2)
       estimate  lower  upper
    0      0.95   0.93   0.96
    """
    n_labels = check_whole(n_labels, "n_labels", 1)
    aim = read_aim(y_pred, y_score, metric, pos_label, y_pred_b)
    seed = np.random.default_rng(random_state).integers(2**63, size=2)
    if previous is not None:
        strata, waves = _read_previous(previous, aim)
        quotas = _later_quotas(aim, strata, waves > 0, y_true, n_labels)
    elif y_true is not None:
        raise ValueError(
            "y_true serves later waves only: pass the frame that chose its items as previous=..., "
            "or leave y_true out."
        )
    else:
        strata, quotas = first_wave(aim, n_labels)
        waves = np.full(len(aim.items), np.nan)

    wave = np.fmax.reduce(waves, initial=0) + 1
    # One stream in every wave would draw the neighbours of the items drawn before.
    rng = np.random.default_rng([int(wave), *seed])
    for members, quota in zip(members_of(strata.codes, strata.sizes), quotas, strict=True):
        left = members if wave == 1 else members[np.isnan(waves[members])]
        waves[left[rng.choice(len(left), int(quota), replace=False)]] = wave
    stratum = pd.Categorical.from_codes(strata.codes, strata.names, validate=False)
    columns = {"stratum": stratum, "stratum_size": strata.sizes[strata.codes], "wave": waves}
    return pd.DataFrame(columns, aim.items.columns.index, copy=False)


def first_wave(aim: Aim, n_labels: int) -> tuple[Strata, Array]:
    """Return the strata, and how many labels each gets."""
    n_labels = min(n_labels, len(aim.items))
    strata = form_strata(aim, n_labels)
    shares = _shares(aim, strata, rescale(strata.risk, aim.slope), n_labels)
    return strata, apportion(n_labels, shares, np.minimum(strata.sizes, LEAST_LABELS), strata.sizes)


def _shares(aim: Aim, strata: Strata, rates: Array, n_labels: int) -> Array:
    least, weights = np.minimum(strata.sizes, LEAST_LABELS), strata.weights(aim, rates)
    return best_shares(n_labels, strata.sizes, least, weights[None], rates[None], _CLAIM)


def _later_quotas(aim: Aim, strata: Strata, chosen: Array, y_true: Any, n_labels: int) -> Array:
    """Spread a wave as one sample of all the labels so far would be, over the items left.

    It does not make up for earlier waves: bounds over waves need each one to be balanced.
    """
    drawn = np.bincount(strata.codes[chosen], minlength=len(strata))
    left = strata.sizes - drawn
    if not left.any():
        raise ValueError("Every item has been chosen already, so there is no further wave.")
    if y_true is None:
        rates = rescale(strata.risk, aim.slope)
    else:
        truth = aim.items.encode(y_true, "y_true")
        labelled, classes = chosen & (truth >= 0), aim.items.classes
        if not labelled.any():
            raise ValueError(
                "y_true has no label for any chosen item. Label them, or leave it out."
            )
        if len(classes) > 1 and (truth[labelled] == len(classes)).all():
            raise ValueError(
                f"y_true has none of the predicted classes ({listing(classes)}). Name them alike."
            )
        codes, wrong = strata.codes[labelled], (truth != aim.items.predicted)[labelled]
        counts = (np.bincount(codes, each, len(strata)) for each in (None, wrong))
        rates = recalibrate(strata.risk, aim.slope, *counts)
    n_labels = min(n_labels, left.sum())
    shares = _shares(aim, strata, rates, n_labels + drawn.sum()) * left / strata.sizes
    one_each = np.minimum(left, 1)
    if n_labels < one_each.sum():
        return apportion(n_labels, shares, np.zeros(len(left)), one_each)
    return apportion(n_labels, shares, one_each, left)


def _read_previous(previous: Any, aim: Aim) -> tuple[Strata, Array]:
    """Return the strata, and each item's wave or NaN."""
    frame, items = to_pandas(previous), aim.items.columns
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
    strata = Strata.of(codes, list(map(text, labels)), aim.risk)
    return strata, np.array([*numbers, np.nan])[wave_codes]
