"""What width a budget of labels buys, and what budget a width needs, before any is bought."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._data.claim import Claim
from .._data.class_metrics import REPORTED
from .._data.types import ColumnLike, FrameLike
from .._inference.audit import estimate_metric
from .._numerics.arrays import Array
from .._numerics.sampling import Seed
from .._reading.design import Design
from .._reading.validation import check_claim, check_flag, check_whole
from .._reports.means import estimate_mean
from .aims import Aim, read_aim
from .choice import first_wave
from .proxies import Proxy
from .risk_bands import fewest_labels
from .search import check_width, size_for
from .simulation import Population
from .strata import LEAST_LABELS, Strata, members_of
from .truths import Truth, read_truth

# Budgets are tried in steps of this ratio, which is about the simulation's own error.
_STEP = 1.02
_FIRST_BUDGET = 400
# Audits that are run one by one stop once their mean width has this relative standard error.
_PRECISION, _LEAST_DRAWS = 0.01, 5
# A mean is simulated on this many items a label, or all. More would add under 0.5% to its width.
_ITEMS_PER_LABEL = 100


def expected_width(
    y_pred: ColumnLike,
    y_score: ColumnLike | FrameLike | None,
    n_labels: int | ArrayLike,
    *,
    metric: str = "accuracy",
    pos_label: Hashable = 1,
    y_pred_b: ColumnLike | None = None,
    y_true: ColumnLike | None = None,
    labels: Iterable[Hashable] | None = None,
    expected_error: float | None = None,
    overconfidence: float = 1.0,
    bounds: tuple[float, float] | None = None,
    confidence_level: float = 0.95,
    stratified: bool = True,
    n_draws: int = 100,
    random_state: Seed = 0,
) -> float | pd.Series:
    """Return the mean width of the interval that labels from `choose_items` will give.

    Audits are simulated. Their true labels follow a classifier's probabilities, a pilot sample
    (`y_true`) or a guess (`expected_error`). A mean, or a model without probabilities, needs one
    of the last two.

    Parameters
    ----------
    y_pred, y_score : array-like
        Every item's prediction or proxy, and its score or None, as in `choose_items`.
    n_labels : int or list of int
        The budget, or several. It does not include a pilot.
    metric : str, default="accuracy"
        Any that `choose_items` takes.
    pos_label : label, default=1
        The class that a per-class metric such as ``"f1"`` is about.
    y_pred_b : array-like of shape (n_items,), optional
        A second model's predictions, for the width of the difference between the two.
    y_true : array-like of shape (n_items,), optional
        A pilot's labels, missing elsewhere. Its items were drawn singly: at random, or by
        `choose_items`.
    labels : list, optional
        All the classes, if `y_true` holds one that is never predicted.
    expected_error : float, optional
        A guess at the share of wrong predictions or, for a mean, at the mean absolute difference
        between value and proxy, apart from a shift that all share. The proxy must then be on the
        values' scale.
    overconfidence : float, default=1.0
        The factor by which the scores' log-odds are too large. 1 takes them at their word, and 2
        is a cautious guess for a neural network.
    bounds : pair of float, optional
        For a mean, the least and the most that an item can be. Booleans need none.
    confidence_level : float, default=0.95
        The level of the interval.
    stratified : bool, default=True
        False gives the width from a plain random sample instead, for comparison.
    n_draws : int, default=100
        The number of simulated audits for each budget. For means and for metrics of several
        ratios, they stop once the result is known to 1%.
    random_state : int or numpy.random.Generator, default=0
        Their seed.

    Returns
    -------
    float or Series
        Upper less lower bound, from one wave; for several budgets, a Series indexed by them.

    See Also
    --------
    labels_for_width : The reverse question.
    more_clusters_needed : For items that come in clusters.
    skmhg.plot.BudgetDisplay : The curve.

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg.planning import expected_width
    >>> y_score = np.random.default_rng(0).beta(0.1, 0.1, 10_000)
    >>> expected_width(y_score > 0.5, y_score, [300, 1000]).round(2).to_dict()
    {300: 0.04, 1000: 0.02}
    >>> round(expected_width(y_score > 0.5, None, 300, expected_error=0.1), 2)
    0.07
    """
    budgets = [check_whole(n, "n_labels", 1) for n in np.array(n_labels, object, ndmin=1)]
    aim = read_aim(y_pred, y_score, metric, pos_label, y_pred_b)
    truth = read_truth(aim, y_true, labels, expected_error, overconfidence, bounds)
    width_at = _forecast(aim, truth, confidence_level, stratified, n_draws, random_state)
    if np.ndim(n_labels) == 0:
        return width_at(budgets[0])
    index = pd.Index(budgets, name="n_labels")
    return pd.Series(list(map(width_at, budgets)), index, dtype=float, name="width")


def labels_for_width(
    y_pred: ColumnLike,
    y_score: ColumnLike | FrameLike | None,
    width: float,
    *,
    metric: str = "accuracy",
    pos_label: Hashable = 1,
    y_pred_b: ColumnLike | None = None,
    y_true: ColumnLike | None = None,
    labels: Iterable[Hashable] | None = None,
    expected_error: float | None = None,
    overconfidence: float = 1.0,
    bounds: tuple[float, float] | None = None,
    confidence_level: float = 0.95,
    stratified: bool = True,
    n_draws: int = 100,
    random_state: Seed = 0,
) -> int:
    """Return how many labels from `choose_items` give an interval of this width on average.

    About half of all audits of this size come out a little wider.

    Parameters
    ----------
    y_pred, y_score : array-like
        Every item's prediction or proxy, and its score or None, as in `choose_items`.
    width : float
        Upper less lower bound, so 0.04 for ±0.02.
    metric, pos_label, y_pred_b
        What the interval is of, as in `expected_width`.
    y_true, labels, expected_error, overconfidence, bounds
        What the true labels will be like, as in `expected_width`.
    confidence_level, stratified, n_draws, random_state
        The audits that are simulated, as in `expected_width`.

    Returns
    -------
    int
        The budget, to within a few percent.

    See Also
    --------
    expected_width : The reverse question.
    plan_audit : The same question, from the sizes of the predicted classes.

    Examples
    --------
    >>> import numpy as np
    >>> from skmhg.planning import labels_for_width
    >>> y_score = np.random.default_rng(0).beta(0.1, 0.1, 10_000)
    >>> round(labels_for_width(y_score > 0.5, y_score, 0.04), -2)
    300
    >>> rating = np.random.default_rng(0).integers(1, 6, 10_000)
    >>> guess = {"expected_error": 0.5, "bounds": (1, 5)}
    >>> round(labels_for_width(rating, None, 0.2, metric="mean", **guess), -2)
    200
    """
    aim = read_aim(y_pred, y_score, metric, pos_label, y_pred_b)
    truth = read_truth(aim, y_true, labels, expected_error, overconfidence, bounds)
    width_at = _forecast(aim, truth, confidence_level, stratified, n_draws, random_state)
    if isinstance(aim, Proxy):
        width, least, most = check_width(width), LEAST_LABELS, len(aim.columns)
    else:
        width, least, most = check_width(width, 1), fewest_labels(aim), len(aim.columns)
    start = max(min(_FIRST_BUDGET, most // 2), least)
    # The variance is about proportional to 1/n - 1/N.
    variance = max(1 / start - 1 / most, 0) * (width / max(width_at(start), width / most)) ** 2
    return size_for(width, width_at, least, most, max(1 / (variance + 1 / most), least), _STEP)


def _forecast(
    aim: Aim | Proxy, truth: Truth, level: Any, stratified: Any, n_draws: Any, random_state: Any
) -> Callable[[float], float]:
    """Validate the options, and return the mean width as a function of the budget."""
    claim, n_draws = check_claim(level, simultaneous=False), check_whole(n_draws, "n_draws", 1)
    stratified, size = check_flag(stratified, "stratified"), len(aim.columns)
    seed = np.random.default_rng(random_state).integers(2**63)

    def width_at(n_labels: float) -> float:
        if stratified:
            strata, quotas = first_wave(aim, int(n_labels))
        else:
            strata = Strata.of(np.zeros(size, np.uint8), ["all"], truth.values)
            quotas = np.minimum(n_labels, strata.sizes)
        rng = np.random.default_rng(seed)
        if isinstance(aim, Proxy):
            widths = _widths_of_means(aim, truth, strata, quotas, claim, rng)
            return _settled_mean(islice(widths, n_draws))
        population = Population.of(strata.codes, aim.predictions, truth.values)
        if aim.is_one_ratio:
            return float(population.widths(aim.metric, quotas, claim, n_draws, rng).mean())
        audits = islice(population.audits(quotas, rng), n_draws)
        results = (estimate_metric(audit, REPORTED[aim.name], claim) for audit in audits)
        return _settled_mean(np.ptp(result.bounds[0]) for result in results)

    return width_at


def _widths_of_means(
    proxy: Proxy,
    truth: Truth,
    strata: Strata,
    quotas: Array,
    claim: Claim,
    rng: np.random.Generator,
) -> Iterator[float]:
    step = max(int(strata.sizes.sum() / quotas.sum() / _ITEMS_PER_LABEL), 1)
    members = [
        rng.choice(at, -(-len(at) // step), False) for at in members_of(strata.codes, strata.sizes)
    ]
    rows, sizes = np.concatenate(members), np.array(list(map(len, members)))
    values = pd.array(truth.values[rows], "boolean" if truth.bounds is None else "Float64")
    options: dict[str, Any] = {
        "design": Design(strata=strata.codes[rows], population_size=len(rows)),
        "proxy": proxy.values[rows],
    }
    while True:
        drawn = np.concatenate([rng.permutation(n) < k for n, k in zip(sizes, quotas, strict=True)])
        y = pd.Series(values).where(drawn)
        report = estimate_mean(y, bounds=truth.bounds, confidence_level=1 - claim.alpha, **options)
        yield report["upper"].item() - report["lower"].item()


def _settled_mean(widths: Iterable[float]) -> float:
    """Average as many of the `widths` as it takes."""
    seen = []
    for width in widths:
        seen.append(width)
        if width == np.inf or (
            len(seen) >= _LEAST_DRAWS
            and np.std(seen, ddof=1) <= _PRECISION * np.mean(seen) * np.sqrt(len(seen))
        ):
            break
    return float(np.mean(seen))
