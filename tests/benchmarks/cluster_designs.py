"""Coverage under every way of stating clusters and weights, through the public calls."""

from functools import partial

import numpy as np
import pandas as pd
from clusters import load
from measure import header, row
from sklearn.metrics import f1_score

from skmhg import audit_classifier, audit_thresholds, compare_classifiers, estimate_mean


def in_clusters(rng, items, n):
    """Mark the rows of `n` random clusters; a dict gives that number for each stratum."""
    if isinstance(n, dict):
        each = [in_clusters(rng, items[items["stratum"] == h], m) for h, m in n.items()]
        return pd.concat(each).sort_index()
    return items["cluster"].isin(rng.choice(items["cluster"].unique(), n, replace=False))


def alone(items, n, rng, call=estimate_mean, skipped=0, **options):
    """The rows are those of the drawn clusters."""
    s = items[in_clusters(rng, items, n)]
    design = {"clusters": s["cluster"], "n_clusters": items["cluster"].nunique()}
    if isinstance(n, dict):
        counts = items.groupby("stratum")["cluster"].nunique()
        design |= {"strata": s["stratum"], "n_clusters": counts}
    if skipped:
        s, design["drawn"] = s.assign(y=s["y"].mask(rng.random(len(s)) < skipped * s["y"])), True
    return _call(call, s, design | options)


def listed(items, n, rng, call=estimate_mean, part=1, **options):
    """The rows are all the items, of which a `part` is inspected in each drawn cluster."""
    drawn = in_clusters(rng, items, n)
    if part < 1:
        place = pd.Series(rng.random(len(items))).groupby(items["cluster"])
        drawn &= place.rank() <= np.ceil(part * place.transform("size"))
    design = {"clusters": items["cluster"]}
    return _call(call, items.assign(y=items["y"].where(drawn)), design | options)


def weighted(items, n, rng, call=estimate_mean, scaled=False, **options):
    """Items are drawn with replacement, in proportion to the column "chance"."""
    chance = items["chance"].to_numpy() / items["chance"].sum()
    at = rng.choice(len(items), n, p=chance)
    weight = 1 / (n * chance[at])
    design = {"sample_weight": weight / weight.mean() if scaled else weight}
    return _call(call, items.iloc[at].reset_index(drop=True), design | options)


def _call(call, s, options):
    if "by" in options:
        options = options | {"by": s[options["by"]]}
    if call is estimate_mean:
        return call(s["y"], **{"bounds": (0, 1)} | options)
    if call is audit_thresholds:
        return call(s["y"], s["score"], [0.3, 0.7], labels=[0, 1], **options)
    return call(s["y"], *(s[m] for m in "ab"[: 1 + (call is compare_classifiers)]), **options)


def real_settings(folder):
    """Yield a name, a function of the generator that gives a report, and its rows' true values."""
    lecturers, schools, storms = (load(folder, x) for x in ("lecturers", "schools", "stormfixes"))
    lecturers["y"] = 1.0 * (lecturers["category"] == 1)
    schools["y"], storms["y"] = 1.0 * (schools["category"] == "Yes"), storms["value"] / 200
    for name, items in {"lecturers": lecturers, "schools": schools, "storms": storms}.items():
        mean, total = items["y"].mean(), items["y"].sum()
        for n in (2, 3, 5):
            yield f"{name}: {n} clusters", partial(alone, items, n), mean
        for n in (5, 10, 30):
            yield f"{name}: total, {n} clusters", partial(alone, items, n, total=True), total
        yield f"{name}: 10 of all listed", partial(listed, items, 10), mean
        yield f"{name}: 30 of all listed, in part", partial(listed, items, 30, part=0.2), mean
        strata = items["stratum"].unique()
        for n in (1, 2, 5):
            each = dict.fromkeys(strata, n)
            yield f"{name}: {n} in each stratum", partial(alone, items, each), mean
        lone = dict.fromkeys(strata, 10) | {strata[0]: 1}
        yield f"{name}: 1 in one stratum, 10 in the others", partial(alone, items, lone), mean
    yield "schools: 150 of 160", partial(alone, schools, 150), schools["y"].mean()
    yield "schools: some not inspected", partial(alone, schools, 30, skipped=0.1), schools.y.mean()
    sectors = schools.groupby("stratum")["y"].mean()
    by = partial(listed, schools, 30, by="stratum")
    yield "schools: slices of whole clusters", by, sectors
    yield "schools: their gap", partial(by, reference="Catholic"), sectors.diff().iloc[1]
    schools = schools.assign(y=schools["value"])
    groups = schools.groupby("category")["y"].mean()
    by = partial(alone, schools, 20, by="category", bounds=(-3, 25))
    yield "schools: slices within clusters", by, groups
    yield "schools: their gap", partial(by, reference="No"), groups.diff().iloc[1]


def _clustered(rng, sizes, p, correlation):
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    rate = rng.beta(*np.array([p, 1 - p]) * (1 / correlation - 1), len(sizes))[cluster]
    return pd.DataFrame({"cluster": cluster, "y": 1.0 * (rng.random(len(cluster)) < rate)})


def generated_settings(rng):
    giant = _clustered(rng, np.append(np.full(400, 20), 920), 0.3, 0.1)
    giant.loc[giant["cluster"] == 400, "y"] = 1.0 * (rng.random(920) < 0.55)
    for form in (alone, listed):
        for n in (30, 100):
            yield (
                f"one giant cluster: {n}, {form.__name__}",
                partial(form, giant, n),
                giant.y.mean(),
            )
    runs = _clustered(rng, np.full(5000, 5), 0.85, 0.6)
    for n in (10, 50):
        yield f"5 runs of each of {n} questions", partial(alone, runs, n), runs["y"].mean()
    sound = _clustered(rng, np.ceil(rng.lognormal(2, 0.8, 1000)).astype(int), 0.97, 0.02)
    for n in (5, 10, 30):
        call = partial(alone, sound, n, total=True)
        yield f"total of nearly all items, {n} clusters", call, sound["y"].sum()
    costs = _clustered(rng, np.full(2000, 10), 0.005, 0.05)
    costs["y"] = np.maximum(costs["y"], rng.beta(1, 100, len(costs)))
    for n in (30, 100):
        yield f"rare large values, {n} clusters", partial(alone, costs, n), costs["y"].mean()

    z = rng.normal(size=20_000)
    for name, spread in (("equal", 0), ("unequal", 0.7), ("heavy-tailed", 1.5)):
        for kind, logit in (("common", z / 2), ("rare", z / 2 - 3)):
            y = 1.0 * (rng.logistic(size=len(z)) < logit)
            items = pd.DataFrame({"y": y, "chance": np.exp(-spread * z)})
            setting = f"{name} weights, {kind} and likelier if heavy"
            yield f"{setting}: 30", partial(weighted, items, 30, scaled=True), y.mean()
            yield f"{setting}: 300", partial(weighted, items, 300), y.mean()
            yield f"{setting}: total", partial(weighted, items, 100, total=True), y.sum()


def _metrics(y, predicted):
    """Return accuracy, then precision, recall and F1 of both classes, then macro-F1."""
    hits = np.array([((y == c) & (predicted == c)).sum() for c in (0, 1)])
    f1 = f1_score(y, predicted, average=None)
    ratios = [hits / np.bincount(each.astype(int)) for each in (predicted, y)]
    return np.hstack([(y == predicted).mean(), *ratios, f1, f1.mean()])


def audit_settings(rng):
    items = _clustered(rng, np.ceil(rng.lognormal(2.7, 0.6, 800)).astype(int), 0.12, 0.15)
    y, cluster = items["y"], items["cluster"]
    skill = rng.normal(1.6, 0.6, 800)[cluster]
    signal = (2 * y - 1) * skill + rng.normal(size=len(y))
    rival = signal + rng.normal(0.1, 0.4, 800)[cluster] * (2 * y - 1) + rng.normal(0, 0.3, len(y))
    score = 1 / (1 + np.exp(-signal))
    items = items.assign(a=1 * (signal > 0), b=1 * (rival > 0), score=score, chance=0.1 + score)
    metrics = ["accuracy", "precision", "recall", "f1", "f1_macro"]
    first, second = _metrics(y, items["a"]), _metrics(y, items["b"])
    at_cuts = np.hstack([_metrics(y, 1 * (score >= cut))[[2, 4]] for cut in (0.3, 0.7)])
    for form, n in ((alone, 10), (alone, 40), (listed, 20), (weighted, 200)):
        draw, name = partial(form, items, n), f"{n}, {form.__name__}"
        yield f"audit: {name}", partial(draw, call=audit_classifier, metrics=metrics), first
        call = partial(draw, call=compare_classifiers, metrics=metrics)
        yield f"differences: {name}", call, second - first
        yield f"thresholds: {name}", partial(draw, call=audit_thresholds), at_cuts


def measure(settings, n_draws):
    """Print each setting's coverage, and its width over that of ±1.96 true standard errors."""
    header("setting", "coverage", "of the worst row", "median width over the ideal", "widest row")
    for name, report, truth in settings:
        rng, truth = np.random.default_rng(0), np.asarray(truth)
        found = [report(rng)[["estimate", "lower", "upper"]].to_numpy() for _ in range(n_draws)]
        estimate, lower, upper = np.transpose([x for x in found if len(x) == truth.size], (2, 0, 1))
        coverage = ((lower <= truth) & (truth <= upper)).mean(axis=0)
        error = np.sqrt(np.nanmean((estimate - truth) ** 2, axis=0))
        width = np.median(upper - lower, axis=0) / (3.92 * error)
        row(name, coverage.mean(), coverage.min(), width.mean(), width.max())


SECTIONS = {
    "cluster_designs": lambda folder: measure(real_settings(folder), 400),
    "cluster_corners": lambda: measure(generated_settings(np.random.default_rng(2027)), 400),
    "cluster_audits": lambda: measure(audit_settings(np.random.default_rng(2027)), 200),
}
