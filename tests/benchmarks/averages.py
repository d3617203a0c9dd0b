"""How often the intervals of macro averages miss, on generated populations and CIFAR-100."""

from itertools import islice, product
from typing import NamedTuple

import datasets
import numpy as np
import pandas as pd
from measure import header, row

from skmhg import audit_classifier, compare_classifiers

METRICS = ["precision_macro", "recall_macro", "f1_macro", "f1_weighted"]
LEVELS = 0.9, 0.95, 0.99, 0.999
N_DRAWS = 300


class Family(NamedTuple):
    """A population, whose class sizes fall off as rank ** -skew, with a design and a question."""

    n_classes: int
    accuracy: float
    skew: float
    n_labels: int
    design: str
    question: str = "own"
    even_errors: bool = False


TUNED = [
    Family(30, 0.5, 0, 150, "random"),
    Family(30, 0.9, 0, 300, "random"),
    Family(30, 0.7, 1, 600, "random"),
    Family(30, 0.6, 0, 90, "by class"),
    Family(30, 0.8, 1, 150, "by class"),
    Family(30, 0.8, 2, 300, "by class"),
    Family(100, 0.6, 0, 300, "by class"),
    Family(100, 0.7, 1, 500, "by class"),
    Family(100, 0.5, 0, 800, "random"),
    Family(100, 0.7, 0.6, 500, "by class", even_errors=True),
    Family(100, 0.6, 1, 2000, "by class", even_errors=True),
    Family(3, 0.9, 3, 90, "by class"),
    Family(30, 0.7, 0, 300, "random", "difference"),
    Family(30, 0.7, 0, 600, "by class", "gap"),
]
UNSEEN = [
    Family(2, 0.97, 5, 200, "random"),
    Family(5, 0.75, 1.5, 100, "by band"),
    Family(30, 0.3, 0.5, 400, "test set"),
    Family(30, 0.85, 0.5, 400, "by band"),
    Family(30, 0.65, 0.5, 600, "clusters"),
    Family(30, 0.65, 0, 500, "weights"),
    Family(100, 0.9, 0.5, 200, "by class"),
    Family(100, 0.4, 1.5, 1000, "by class"),
    Family(100, 0.8, 0.8, 1000, "by class", even_errors=True),
    Family(100, 0.75, 0, 1500, "by band"),
    Family(30, 0.8, 0.3, 900, "random", "slice"),
    Family(100, 0.6, 0.3, 600, "by class", "difference"),
    Family(10, 0.8, 1, 300, "by band", "difference"),
    Family(30, 0.55, 0, 900, "random", "gap"),
]


def population(family, rng, n_items=20_000):
    shares = np.arange(1.0, family.n_classes + 1) ** -family.skew + 20 / n_items

    def any_class():
        return rng.choice(family.n_classes, n_items, p=shares / shares.sum())

    true, cluster = any_class(), rng.integers(0, n_items // 10, n_items)
    band, in_slice = 1 * (rng.random(n_items) < 0.8), 1 * (rng.random(n_items) < 0.35)
    ease = rng.uniform(0.5, 1.5, family.n_classes)[true] * np.where(band, 0.75, 2)
    ease *= rng.uniform(0.3, 1.7, n_items // 10)[cluster] * np.where(in_slice, 1.2, 0.9)
    a = np.where(rng.random(n_items) < (1 - family.accuracy) * ease, any_class(), true)
    if family.even_errors:  # The large classes' strata then hide most items of the small ones.
        a, true = true, np.where(a == true, a, rng.integers(0, family.n_classes, n_items))
    b = np.where(
        rng.random(n_items) < 0.7, a, np.where(rng.random(n_items) < 0.8, true, any_class())
    )
    columns = {"true": true, "a": a, "b": b, "band": band, "slice": in_slice, "cluster": cluster}
    return pd.DataFrame(columns)


def averages(items, model, n_classes):
    hits, predicted, true = (
        np.bincount(values, minlength=n_classes)
        for values in (items["true"][items["true"] == items[model]], items[model], items["true"])
    )
    pairs = (hits, predicted), (hits, true), (2 * hits, predicted + true)
    each = [top / np.maximum(bottom, 1) for top, bottom in pairs]
    return np.array([*np.mean(each, axis=1), each[2] @ true / true.sum()])


def truth_of(family, items):
    def of(rows, model="a"):
        return averages(rows, model, family.n_classes)

    if family.question in ("own", "difference"):
        return of(items) if family.question == "own" else of(items, "b") - of(items)
    first, second = (of(part) for _, part in items.groupby("slice"))
    return second if family.question == "slice" else second - first


def samples(family, items, rng):
    """Yield the columns and the keywords of one sample after another."""
    columns = {name: items[name].to_numpy() for name in items}
    strata = {"by class": columns["a"], "by band": columns.get("band")}.get(family.design)
    members = list(
        items.groupby(np.zeros(len(items)) if strata is None else strata).indices.values()
    )
    while True:
        quota = family.n_labels // len(members)
        rows = np.hstack([rng.choice(m, min(quota, len(m)), replace=False) for m in members])
        design = {"stratified": False} if strata is None else {"strata": strata}
        if family.design == "clusters":
            drawn = rng.choice(len(items) // 10, family.n_labels // 10, replace=False)
            rows, design = np.isin(columns["cluster"], drawn), {"clusters": columns["cluster"]}
        if family.design in ("test set", "weights"):
            chance = np.where(columns["band"], 1, 4 if family.design == "weights" else 1)
            rows = rng.choice(len(items), family.n_labels, p=chance / chance.sum())
            design = {"sample_weight": 1 / chance[rows]} if family.design == "weights" else {}
            yield {name: values[rows] for name, values in columns.items()}, design
            continue
        true = np.full(len(items), np.nan)
        true[rows] = columns["true"][rows]
        yield columns | {"true": true}, design


def bounds_of(family, columns, design, level, metrics):
    options = {"metrics": metrics, "labels": range(family.n_classes), "confidence_level": level}
    if family.question == "difference":
        report = compare_classifiers(
            columns["true"], columns["a"], columns["b"], **options, **design
        )
    else:
        options |= {"by": columns["slice"]} if family.question in ("slice", "gap") else {}
        options |= {"reference": 0} if family.question == "gap" else {}
        report = audit_classifier(columns["true"], columns["a"], **options, **design)
    return report[["lower", "upper"]].to_numpy()[-len(metrics) :]


def run(family, items, rng, n_draws=N_DRAWS, levels=LEVELS, metrics=METRICS):
    """Return the miss rates (levels, metrics), and the mean widths at the first level."""
    truth, drawn = truth_of(family, items)[: len(metrics)], samples(family, items, rng)
    misses, widths = np.zeros((len(levels), len(metrics))), []
    for sample in islice(drawn, n_draws):
        for count, level in zip(misses, levels, strict=True):
            lower, upper = bounds_of(family, *sample, level, metrics).T
            widths += [upper - lower] * (level == levels[0])
            missed = (truth < lower - 1e-9) | (upper + 1e-9 < truth)
            count += missed
            if not missed.any():
                break  # The intervals at higher levels are wider.
    return misses / n_draws, np.mean(widths, axis=0)


def report(folder, n_draws=N_DRAWS):
    rng = np.random.default_rng(2027)
    (matrix,) = datasets.load(folder, "clf_cifar100")
    a, true = np.divmod(np.arange(matrix.size).repeat(matrix.ravel()), len(matrix))
    cifar = pd.DataFrame({"true": true, "a": a})
    real = [Family(100, 0, 0, n, d) for n, d in product((300, 1000), ("random", "by class"))]
    for name, families in (("not tuned on", UNSEEN), ("CIFAR-100", real), ("tuned on", TUNED)):
        header(name, *(f"miss rate / nominal at {level:.1%}: mean, worst" for level in LEVELS))
        ratios = []
        for family in families:
            items = cifar if families is real else population(family, rng)
            ratios.append(run(family, items, rng, n_draws)[0].T / (1 - np.array(LEVELS)))
            row(" ".join(map(str, family)), *summary(ratios[-1]))
        row("all", *summary(np.vstack(ratios)))


def summary(ratios):
    return [f"{each.mean():.2f}, {each.max():.2f}" for each in ratios.T]


SECTIONS = {"averages": report}
