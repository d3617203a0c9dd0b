"""Audits as they would turn out, if the true labels followed the scores."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._data.audit import Audit
from .._data.claim import Claim
from .._data.class_metrics import Metric
from .._data.confusion import ByClass, ByItem
from .._data.sample import Items, Sample
from .._inference.audit import estimate_metric
from .._inference.class_ratios import estimate_ratios
from .._numerics.arrays import Array
from .aims import Aim
from .calibration import rescale
from .strata import Strata, members_of


def simulated_audits(
    aim: Aim, strata: Strata, quotas: Array, slope: float, rng: np.random.Generator
) -> Iterator[Audit]:
    """Yield audits without end, in which an item's log-odds of error are `slope` times its claim.

    An error is the second model's answer where that differs, and else another item's class.
    """
    models = np.array([x for x in (aim.items.predicted, aim.items.rival) if x is not None], np.intp)
    codes = strata.codes.astype(np.intp)
    population, members = (
        Items.of(len(codes), models, stratum=codes).merged(),
        members_of(strata.codes, strata.sizes),
    )
    class_sizes = np.maximum(np.bincount(models[0], minlength=max(2, models.max() + 1)), 1)
    classes = tuple(range(len(class_sizes)))
    while True:
        pairs = zip(members, quotas.astype(int), strict=True)
        drawn = np.hstack([rng.choice(items, quota, replace=False) for items, quota in pairs])
        own, rival = models[0, drawn], models[-1, drawn]
        other = np.where(rival == own, _another_class(own, class_sizes, rng), rival)
        true = np.where(rng.random(len(drawn)) < rescale(aim.risk[drawn], slope), other, own)
        weight = (strata.sizes / quotas)[codes[drawn]]
        labelled = Items.of(
            len(drawn), models[:, drawn], stratum=codes[drawn], true=true, weight=weight
        )
        yield Audit(Sample(labelled.merged(), population, strata.sizes.astype(float)), classes)


def first_bounds(audits: Iterable[Audit], metric: Metric, claim: Claim) -> Array:
    """Return the reported bounds, of the first class or of all, for audits of one design."""
    if metric.scope == "macro":
        return np.array([estimate_metric(audit, metric, claim).bounds[0] for audit in audits])
    confusions = [ByItem(a) if metric.scope == "item" else ByClass(a, slice(0, 1)) for a in audits]
    return np.array([estimate_ratios(each, metric, claim).bounds[0] for each in confusions])


def _another_class(own: Array, sizes: Array, rng: np.random.Generator) -> Array:
    """Return the class of a random item that is not of the class `own`."""
    ends = sizes.cumsum()
    item = (ends[own] + rng.integers(ends[-1] - sizes[own])) % ends[-1]
    return np.searchsorted(ends, item, side="right")
