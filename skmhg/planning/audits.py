"""Plan a classifier audit by predicted class, from a guess at the precisions."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import binom

from .._data.class_metrics import METRICS, Metric
from .._data.limits import check_result_size, check_table_size
from .._data.types import ByGroup
from .._numerics.apportion import apportion
from .._numerics.arrays import Array, distinct
from .._numerics.sampling import Seed
from .._reading.validation import check_choice, check_claim, check_fraction, check_whole
from .aims import error_effects, expected_confusion
from .allocation import RULES, as_plan, read_group_sizes, read_rates, spread
from .neyman import best_shares
from .search import check_width, size_for
from .simulation import Population
from .strata import LEAST_LABELS

_METRICS = [name for name, metric in METRICS.items() if metric.scope != "macro"]
# In simulating one class's metric, the other classes are pooled into at most this many strata.
_POOLS = 4
# Fewer do, if the sampling rates within each then differ by less than this ratio.
_POOL_RATIO = 2
# Sizes are tried in steps of this ratio, which is about the simulation's own error.
_STEP = 1.01
# A first search with this many audits leaves few sizes to try in full.
_PILOT_DRAWS = 30


def plan_audit(
    width: float,
    group_sizes: ByGroup,
    expected_precision: float | ByGroup,
    *,
    metric: str = "accuracy",
    rule: Literal["optimal", "proportional", "equal", "neyman"] = "optimal",
    assurance: float = 0.9,
    confidence_level: float = 0.95,
    n_draws: int = 1000,
    random_state: Seed = 0,
) -> pd.Series:
    """Return how many items of each predicted class to label, for an interval of a given width.

    Audits are simulated on a population with the expected precisions, in which each class's
    errors fall on the other classes in proportion to their sizes. The plan allows for the
    simulation's own error.

    Parameters
    ----------
    width : float
        Upper less lower bound of `metric` in `audit_classifier`; for a metric per class, that of
        the widest class.
    group_sizes : array-like, dict or Series
        The number of items predicted as each class.
    expected_precision : float, array-like, dict or Series
        A guess at the share of right predictions, for all classes or for each. Guessing nearer
        to 0.5 is the cautious side.
    metric : str, default="accuracy"
        The metric whose width counts: also ``"precision"``, ``"recall"``, ``"f1"``,
        ``"specificity"`` or ``"prevalence"``.
    rule : {"optimal", "proportional", "equal", "neyman"}, default="optimal"
        How the labels are spread over the classes: so as to narrow that width, as `choose_items`
        does; by size; equally; or by size times the standard deviation of being right.
    assurance : float, default=0.9
        The least probability of meeting the width if the guess is right.
    confidence_level : float, default=0.95
        The level of the intervals.
    n_draws : int, default=1000
        The number of simulated audits for each size that is tried.
    random_state : int or numpy.random.Generator, default=0
        Their seed.

    Returns
    -------
    Series
        Each class's sample size, as `draw_sample` takes it.

    See Also
    --------
    labels_for_width : With the model's scores, fewer labels do.

    Examples
    --------
    >>> from skmhg.planning import plan_audit
    >>> plan = plan_audit(0.05, {"ham": 9000, "spam": 1000}, 0.95)
    >>> int(plan.sum().round(-2))
    400
    """
    width, claim = check_width(width, 1), check_claim(confidence_level, simultaneous=False)
    definition = METRICS[check_choice(metric, "metric", _METRICS)]
    check_choice(rule, "rule", ("optimal", *RULES))
    layout, every_size = read_group_sizes(group_sizes)
    predicted = every_size > 0
    if predicted.sum() < 2:
        raise ValueError("An audit needs two predicted classes; else use sample_size_for_width.")
    sizes = every_size[predicted]
    rates = read_rates(expected_precision, layout, "expected_precision")[predicted]
    n_draws, assurance = check_whole(n_draws, "n_draws", 1), check_fraction(assurance, "assurance")
    # With 95% confidence, the width of this rank is at least the wanted quantile.
    rank = int(binom.ppf(0.95, n_draws, assurance))
    if rank >= n_draws:
        raise ValueError(f"An assurance of {assurance} needs more than {n_draws} draws (n_draws).")
    check_result_size(n_draws * len(sizes) * (_POOLS + 1), "This plan")

    guess = _Guess(definition, sizes, sizes * (1 - rates))
    seed = np.random.default_rng(random_state).integers(2**63)
    least = np.minimum(LEAST_LABELS, sizes)

    @cache
    def quotas_of(n_labels: float) -> Array:
        if rule != "optimal":
            return spread(n_labels, sizes, rule, rates, LEAST_LABELS)
        shares = best_shares(n_labels, sizes, least, *guess.errors_that_matter(), claim)
        return apportion(n_labels, shares, least, sizes)

    def widths(n_labels: float, n_audits: int) -> Array:
        population, sampled = guess.population(quotas_of(n_labels))
        rng = np.random.default_rng(seed)
        return population.widths(definition, sampled, claim, n_audits, rng).max(axis=1)

    def roughly(n_labels: float) -> float:
        return np.quantile(widths(n_labels, min(n_draws, _PILOT_DRAWS)), assurance)

    def assured(n_labels: float) -> float:
        return np.sort(widths(n_labels, n_draws))[rank]

    start = max(16 * (rates * (1 - rates)).mean() / width**2, least.sum())
    start = size_for(width, roughly, least.sum(), sizes.sum(), start, _STEP**2)
    quotas = np.zeros(len(predicted))
    quotas[predicted] = quotas_of(size_for(width, assured, least.sum(), sizes.sum(), start, _STEP))
    return as_plan(quotas, layout)


@dataclass(frozen=True)
class _Guess:
    """A population with so many `errors` among the items predicted as each class."""

    metric: Metric
    sizes: Array
    errors: Array

    @property
    def strays(self) -> Array:
        """Each class's errors, for every item of the other classes that they may fall on."""
        return self.errors / (self.sizes.sum() - self.sizes)

    def errors_that_matter(self) -> tuple[Array, Array]:
        """Return the errors' weights and rates, as (quantities, classes)."""
        rates = self.errors / self.sizes
        if self.metric.scope == "item":
            return np.ones((1, len(rates))), rates[None]
        check_table_size(len(rates), len(rates))
        effects = error_effects(self.metric, expected_confusion(self.sizes, self.errors))
        own = np.eye(len(rates), dtype=bool)
        weights = np.where(own, *(effect[:, None] for effect in effects))
        return weights, np.where(own, rates, np.outer(self.sizes, self.strays / self.sizes))

    def population(self, quotas: Array) -> tuple[Population, Array]:
        """Return what is sampled for each quantity, and the strata's sample sizes."""
        sizes, errors, sampled = self.sizes[None], self.errors[None], quotas[None]
        if self.metric.scope != "item":
            sizes, errors, sampled = self._pooled(quotas)
        rates, is_other = errors / np.maximum(sizes, 1), 1 * (np.arange(sizes.shape[1]) > 0)
        return Population(sizes[..., None], rates[..., None], is_other[None, :, None]), sampled

    def _pooled(self, quotas: Array) -> list[Array]:
        """Return sizes, errors and sample sizes of each class's own stratum and of pools of others.

        Strata that are sampled at about one rate act as one, so the work grows with the number of
        classes and not with its square. A pool's sample size keeps its strata's variance.
        """
        pool = np.arange(len(quotas))
        if len(quotas) > _POOLS:
            logs = np.log(self.sizes / quotas)
            n_pools = min(int(np.ptp(logs) / np.log(_POOL_RATIO)) + 1, _POOLS)
            edges = np.linspace(logs.min(), logs.max(), n_pools + 1)[1:-1]
            pool = distinct(np.digitize(logs, edges))[1]
        member = np.eye(pool.max() + 1)[pool]

        def of_others(values: Array) -> Array:
            return np.maximum(values @ member - values[:, None] * member, 0)

        sizes = of_others(self.sizes)
        sampled = np.minimum(
            np.rint(sizes**2 / np.maximum(of_others(self.sizes**2 / quotas), 1)), sizes
        )
        errors = np.minimum(self.sizes[:, None] * of_others(self.strays), sizes)
        pairs = (self.sizes, sizes), (self.errors, errors), (quotas, sampled)
        return [np.column_stack(pair) for pair in pairs]
