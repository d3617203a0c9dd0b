"""The widths of simulated audits, of a population in which each prediction errs at some rate."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._data.audit import Audit
from .._data.breakdown import Breakdown
from .._data.claim import Claim
from .._data.class_metrics import FN, FP, TN, TP, Metric
from .._data.sample import Items, Sample
from .._inference.bounds import tally_bounds
from .._inference.post_strata import tally_parts
from .._numerics.arrays import CACHE_SIZE, Array, batches, distinct, total
from .._numerics.sampling import multivariate_hypergeometric


@dataclass(frozen=True)
class Population:
    """Strata, cut into *parts* by their predictions, with the first model's rates of error.

    An error is the second model's answer where that differs, and else another item's class.

    Attributes
    ----------
    sizes, rates : ndarray of shape (quantities, strata, parts)
    predicted : ndarray of shape (models, strata, parts)
    """

    sizes: Array
    rates: Array
    predicted: Array

    @classmethod
    def of(cls, strata: Array, predicted: Array, rates: Array) -> "Population":
        """Gather items by their stratum and their predictions (models, items)."""
        example, position = distinct(strata, *predicted)
        stratum, counts = strata[example], np.bincount(position)
        part = np.arange(len(stratum)) - np.searchsorted(stratum, stratum)
        table = np.zeros((2 + len(predicted), int(stratum[-1]) + 1, part.max() + 1))
        table[:, stratum, part] = (
            counts,
            np.bincount(position, rates) / counts,
            *predicted[:, example],
        )
        return cls(table[:1], table[1:2], table[2:].astype(np.intp))

    def draw(self, quotas: Array, n_draws: int, rng: np.random.Generator) -> Array:
        """Return the right and the wrong items, as (2, draws, quantities, strata, parts)."""
        sampled = np.broadcast_to(quotas, (n_draws, *self.sizes.shape[:-1]))
        drawn = multivariate_hypergeometric(rng, self.sizes, sampled)
        wrong = rng.binomial(drawn.astype(np.int64), self.rates)
        return np.array([drawn - wrong, wrong])

    def widths(
        self, metric: Metric, quotas: Array, claim: Claim, n_draws: int, rng: np.random.Generator
    ) -> Array:
        """Return (draws, quantities) widths for one ratio of class 0 against class 1.

        Each audit is a quantity of one tally, so one call bounds them all.
        """
        numerator, denominator = self._ratio(metric)
        widths = np.empty((n_draws, len(self.sizes)))
        for some in batches(n_draws, self.sizes.size, 2 * CACHE_SIZE):
            length = some.stop - some.start
            sizes = np.tile(self.sizes, (length, 1, 1))
            counts = self.draw(quotas, length, rng).reshape(1, 2, *sizes.shape)
            breakdown = Breakdown(counts, np.ones((2, 1, 1, 1)), sizes, True, total(sizes))
            (tally,) = tally_parts(breakdown, [(numerator, denominator)], sizes.shape[-1] > 1)
            widths[some] = np.diff(tally_bounds(tally, claim)[0]).reshape(length, -1)
        return widths

    def _ratio(self, metric: Metric) -> tuple[Array, Array]:
        """Return what a right and a wrong item add above and below the line."""
        true = np.array([self.predicted[0], 1 - self.predicted[0]])[:, None]
        right, positive = self.predicted[:, None, None] == true, self.predicted[:, None, None] == 0
        positive = right if metric.scope == "item" else positive
        is_true = True if metric.scope == "item" else true == 0
        status = np.where(positive, np.where(is_true, TP, FP), np.where(is_true, FN, TN))
        top, bottom = np.array([metric.numerator, metric.denominator], float)[:, status]
        return top[0] if len(top) == 1 else top[1] - top[0], bottom[0]

    def audits(self, quotas: Array, rng: np.random.Generator) -> Iterator[Audit]:
        """Yield audits without end, for a metric that is made of several ratios."""
        stratum, part = np.nonzero(self.sizes[0])
        predicted, counts = self.predicted[:, stratum, part], self.sizes[0, stratum, part]
        frame, sizes = (
            Items.of(len(counts), predicted, stratum=stratum, count=counts),
            total(self.sizes[0]),
        )
        class_sizes = np.bincount(predicted[0], counts, max(2, predicted.max() + 1))
        class_sizes = np.maximum(class_sizes, 1).astype(np.int64)
        while True:
            right, wrong = self.draw(quotas, 1, rng)[:, 0, 0, stratum, part].astype(np.intp)
            at = np.append(*(np.arange(len(counts)).repeat(n) for n in (right, wrong)))
            own, rival = predicted[0, at], predicted[-1, at]
            other = np.where(rival == own, _another_class(own, class_sizes, rng), rival)
            true = np.where(np.arange(len(at)) < right.sum(), own, other)
            weight = (sizes / quotas)[stratum[at]]
            drawn = Items.of(
                len(at), predicted[:, at], stratum=stratum[at], true=true, weight=weight
            )
            yield Audit(Sample(drawn.merged(), frame, sizes), tuple(range(len(class_sizes))))


def _another_class(own: Array, sizes: Array, rng: np.random.Generator) -> Array:
    """Return the class of a random item that is not of the class `own`."""
    ends = sizes.cumsum()
    item = (ends[own] + rng.integers(ends[-1] - sizes[own])) % ends[-1]
    return np.searchsorted(ends, item, side="right")
