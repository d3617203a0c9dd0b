"""A seeded search for low coverage, over random populations, designs and questions.

Everything goes through the public functions, and the truth comes from scikit-learn and pandas.
A new design or question is one more function in DESIGNS or QUESTIONS.
"""

import warnings

import numpy as np
import pandas as pd
from scipy.stats import binom
from sklearn import metrics

import skmhg
from skmhg.planning import choose_items

LEVELS = 0.9, 0.95, 0.99, 0.999


def population(rng):
    """Return items with two models' classes, a score, an amount, and all that a design may use."""
    n_items, n_classes = rng.choice([1000, 4000, 20_000]), rng.choice([2, 2, 2, 3, 10, 30])
    cluster = np.sort(rng.choice(200, n_items, p=rng.dirichlet(np.full(200, rng.choice([1, 9])))))
    shares = rng.dirichlet(np.full(n_classes, rng.choice([0.7, 20]))) + 0.002
    true = rng.choice(n_classes, n_items, p=shares / shares.sum())
    shift = rng.choice([0, 1]) * rng.normal(size=200)[cluster]
    risk = 1 / (
        1 + np.exp(rng.uniform(0, 5) + rng.uniform(0, 2) * rng.normal(size=n_items) + shift)
    )
    # With many classes, the last is never predicted.
    n_predicted = n_classes - (n_classes > 3)

    def classify(chance):
        wrong = (rng.random(n_items) < chance) | (true == n_predicted)
        return np.where(wrong, (true + rng.integers(1, n_predicted, n_items)) % n_predicted, true)

    a = classify(risk)
    b = np.where(rng.random(n_items) < rng.choice([0.03, 0.5]), classify(risk / 2), a)
    amount = [
        np.rint(5 + 2 * rng.normal(size=n_items) + 2 * shift),
        np.exp(rng.normal(size=n_items) + shift) / 3,
        np.where(rng.random(n_items) < 0.1 * risk, 10, 0.3 * (true == 0)),
    ][rng.integers(3)].clip(0, 10)
    items = pd.DataFrame({"true": true, "a": a, "b": b, "amount": amount, "cluster": cluster})
    items["sure"], items["score"] = 1 - risk, np.where(a == 1, 1 - risk / 2, risk / 2)
    items["proxy"] = amount + rng.choice([0.5, 5]) * rng.normal(size=n_items)
    items["size"] = np.exp(rng.choice([0.3, 1]) * rng.normal(size=n_items) + amount / 10)
    items["band"] = pd.qcut(risk + rng.random(n_items) / 1e6, rng.choice([3, 8]), labels=False)
    items["slice"] = (rng.random(n_items) + 0.3 * risk + 0.1 * shift > rng.uniform(0.5, 0.9)) * 1
    # Whether an item can be inspected is a fact about it, and the wrong ones hide more often.
    items["hidden"] = rng.random(n_items) < rng.choice([0, 0, 0, 0.02]) * np.where(a == true, 1, 5)
    return items


# A design returns the rows, which of them were drawn, and its keywords.
def random(items, n, rng):
    return items, rng.permutation(len(items)) < n, {"stratified": False}


def within(strata, quota, rng):
    return pd.Series(rng.random(len(strata)), strata.index).groupby(strata).rank() <= quota


def by_class(items, n, rng):
    drawn = within(items["a"], max(n // items["a"].nunique(), 2), rng)
    return items, drawn, {"strata": items["a"]}


def by_band(items, n, rng):
    drawn = within(items["band"], 2 + n * (1 + items["band"]) // 40, rng)
    return items, drawn, {"strata": items["band"]}


def pairs(items, n, rng):
    strata = pd.qcut(items["sure"].rank(method="first"), n // 2, labels=False)
    return items, within(strata, 2, rng), {"strata": strata}


def chosen(items, n, rng):
    score = items["score"] if items["a"].nunique() == 2 else items["sure"]
    plan = choose_items(items["a"], score, n, random_state=rng)
    return items, plan["wave"].notna(), {"strata": plan["stratum"]}


def sample_alone(items, n, rng):
    rows = items[by_band(items, n, rng)[1]]
    return rows, True, {"strata": rows["band"], "stratum_sizes": dict(items["band"].value_counts())}


def held_out(items, n, rng):
    return items.sample(n, replace=True, random_state=rng, ignore_index=True), True, {}


def two_phases(items, n, rng):
    rows, drawn, design = by_band(items.sample(len(items) * 3 // 4, random_state=rng), n // 2, rng)
    return rows, drawn, design | {"population_size": len(items)}


def weighted(items, n, rng):
    chance = items["size"] / items["size"].sum()
    at = rng.choice(len(items), n, p=chance)
    rows = items.iloc[at].reset_index(drop=True)
    return rows, True, {"sample_weight": 1 / (n * chance.to_numpy()[at])}


def whole_clusters(items, n, rng):
    drawn = items["cluster"].isin(rng.permutation(items["cluster"].unique())[: max(n // 8, 10)])
    return items, drawn, {"clusters": items["cluster"]}


def clusters_alone(items, n, rng):
    rows = items[whole_clusters(items, n, rng)[1]]
    return rows, True, {"clusters": rows["cluster"], "n_clusters": items["cluster"].nunique()}


def two_stages(items, n, rng):
    drawn = whole_clusters(items, n, rng)[1] & within(items["cluster"], 4, rng)
    return items, drawn, {"clusters": items["cluster"]}


def waves(items, n, rng):
    """Go on to a third wave only if the first two showed an error."""
    place = pd.Series(rng.random(len(items)), items.index).groupby(items["band"]).rank()
    wave = np.ceil(place / max(n // (3 * items["band"].nunique()), 1))
    wave = wave.where(wave <= 2 + (items["a"] != items["true"])[wave <= 2].any())
    return items, wave.notna(), {"strata": items["band"], "waves": wave}


DESIGNS = [random, by_class, by_band, pairs, chosen, sample_alone, held_out, two_phases, weighted]
DESIGNS += [whole_clusters, clusters_alone, two_stages, waves]


def true_metric(items, model, name, labels):
    true, predicted = items["true"], items[model]
    options = {"labels": labels, "zero_division": 0}
    if name in ("precision", "recall", "f1"):
        scorer = getattr(metrics, f"{name}_score")
        return scorer(true, predicted, average=None, labels=labels, zero_division=np.nan)
    if "_" in name and name != "roc_auc":
        kind, average = name.split("_")
        return getattr(metrics, f"{kind}_score")(true, predicted, average=average, **options)
    return {
        "accuracy": lambda: (true == predicted).mean(),
        "prevalence": lambda: np.bincount(true, minlength=len(labels)) / len(true),
        "kappa": lambda: metrics.cohen_kappa_score(true, predicted),
        "mcc": lambda: metrics.matthews_corrcoef(true, predicted),
        "roc_auc": lambda: metrics.roc_auc_score(true, items["score"]),
    }[name]()


RATIOS = ["accuracy", "precision", "recall", "f1"]
AVERAGES = ["precision_macro", "recall_macro", "f1_macro"]
SMOOTH = ["kappa", "mcc", "f1_weighted", "roc_auc"]


# A question returns its name, the truth of any items, and the call on rows with blanks.
def audit(items, rng, design, names=(*RATIOS, "prevalence", *AVERAGES, *SMOOTH)):
    labels = list(range(items["true"].max() + 1))
    names = [n for n in names if n not in SMOOTH or design is not waves]
    name = str(rng.choice([n for n in names if n != "roc_auc" or len(labels) == 2]))

    def call(rows, **options):
        options |= {"y_score": rows["score"]} if name == "roc_auc" else {}
        return skmhg.audit_classifier(
            rows["true"], rows["a"], labels=labels, metrics=name, **options
        )

    return name, lambda some: true_metric(some, "a", name, labels), call


def comparison(items, rng, design):
    labels = list(range(items["true"].max() + 1))
    name = str(rng.choice([*RATIOS, "f1_macro", *SMOOTH[: 3 * (design is not waves)]]))

    def call(rows, **options):
        columns = rows["true"], rows["a"], rows["b"]
        return skmhg.compare_classifiers(*columns, labels=labels, metrics=name, **options)

    def truth(some):
        return true_metric(some, "b", name, labels) - true_metric(some, "a", name, labels)

    return "difference", truth, call


def thresholds(items, rng, design):
    def call(rows, **options):
        positive = (rows["true"] == 1).where(rows["true"].notna())
        return skmhg.audit_thresholds(positive, rows["score"], 0.2, metrics="recall", **options)

    return "threshold", lambda some: (some["score"] >= 0.2)[some["true"] == 1].mean(), call


def mean(items, rng, design):
    name = str(rng.choice(["mean", "proxy", "ratio", "mean" if design is held_out else "total"]))

    def truth(some):
        below = {"ratio": some["size"].sum(), "total": 1}.get(name, len(some))
        return some["amount"].sum() / below

    def call(rows, **options):
        further = {"proxy": {"proxy": rows["proxy"]}, "ratio": {"denominator": rows["size"]}}
        options |= further.get(name, {"total": name == "total"})
        return skmhg.estimate_mean(rows["amount"], bounds=(0, 10), **options)

    return name, truth, call


def ranks(items, rng, design):
    """Three models that tie exactly, so that any difference shown is false."""
    for model in "xyz":
        items[model] = rng.permutation(items["amount"]) if model != "x" else items["amount"]

    def call(rows, by=None, reference=None, alternative=None, **options):
        scores = rows[list("xyz")].mask(rows["true"].isna(), axis=0)
        board = skmhg.rank_models(scores, bounds=(0, 10), **options)
        joint = {"lower": [board["best_rank"].max()], "upper": [3]}
        return pd.DataFrame(joint).assign(guaranteed=board["guaranteed"].all())

    return "ranks", None, call


def table(items, rng, design):
    """The classes' totals, from the counts within the predicted classes."""
    labels = range(items["true"].max() + 1)

    def call(rows, confidence_level, alternative, **_):
        found = rows[rows["drawn"]]
        counts = pd.crosstab(found["a"], found["true"].fillna(-1).astype(int))
        counts = counts.reindex(columns=[*labels, -1], fill_value=0)
        options = {"confidence_level": confidence_level, "alternative": alternative, "unknown": -1}
        return skmhg.estimate_totals(counts, group_sizes=rows["a"].value_counts(), **options)

    return "table", lambda some: np.bincount(some["true"]), call


QUESTIONS = [audit, audit, audit, comparison, thresholds, mean, mean, ranks, table]


def try_setting(seed, n_draws, draws_seed=0):
    """Return a row for each interval of one random setting, with how often it missed."""
    rng = np.random.default_rng(seed)
    items, question = population(rng), QUESTIONS[rng.integers(len(QUESTIONS))]
    designs = [random, by_class] if question is table else DESIGNS
    design, n = designs[rng.integers(len(designs))], int(rng.choice([60, 150, 400]))
    name, truth_of, call = question(items, rng, design)
    level, side = rng.choice(LEVELS, p=[0.35, 0.4, 0.2, 0.05]), rng.integers(4)
    options = {
        "confidence_level": level,
        "alternative": ["less", "greater", *["two-sided"] * 2][side],
    }
    view = (
        "whole" if question in (ranks, table) else rng.choice(["whole", "whole", "slices", "gap"])
    )
    with warnings.catch_warnings(action="ignore"):  # scikit-learn warns of absent classes.
        if view == "whole":
            truth = np.ones(1) if truth_of is None else np.atleast_1d(truth_of(items))
        else:
            first, second = (np.atleast_1d(truth_of(part)) for _, part in items.groupby("slice"))
            truth = second - first if view == "gap" else np.append(first, second)

    rng, misses = np.random.default_rng([seed, draws_seed]), np.zeros((3, len(truth)))
    for _ in range(n_draws):
        rows, drawn, keywords = design(items, n, rng)
        rows = rows.assign(drawn=drawn)
        rows[["true", "amount"]] = rows[["true", "amount"]].where(rows["drawn"] & ~rows["hidden"])
        if view != "whole":
            if rows["slice"].nunique() < 2:
                continue
            keywords |= {"by": rows["slice"], "reference": 0 if view == "gap" else None}
        report = call(rows, drawn=rows["drawn"], **keywords, **options)
        slack = 1e-9 * np.maximum(abs(truth), 1)
        missed = ~((report["lower"] - slack <= truth) & (truth <= report["upper"] + slack))
        misses += [np.ones(len(truth)), missed, missed & report["guaranteed"]]
    columns = dict(zip(["draws", "missed", "missed if guaranteed"], misses, strict=True))
    about = {"seed": seed, "question": name, "view": view, "design": design.__name__, "n": n}
    return pd.DataFrame(about | {"level": level} | columns)[~np.isnan(truth)].reset_index(
        names="row"
    )


def chance_of_so_many(results):
    """Return the probability of so many misses, if each row kept what is promised of it."""
    alpha, draws = 1 - results["level"], results["draws"]
    allowed = alpha * np.where(alpha < 0.005, 2, 1.2)
    return np.minimum(
        binom.sf(results["missed"] - 1, draws, allowed),
        binom.sf(results["missed if guaranteed"] - 1, draws, alpha),
    )


def long_search():
    """Try many settings briefly, and the worst of them again at length on fresh draws."""
    results = pd.concat(
        [try_setting(seed, 50) for seed in range(10_000, 10_500)], ignore_index=True
    )
    results["nominal"] = results["draws"] * (1 - results["level"])
    # Each setting counts once, however many classes it has.
    columns = ["missed", "missed if guaranteed", "nominal"]
    settings = results.groupby(["seed", "level", "question", "view", "design"])[columns].mean()
    for key in ("level", "question", "view", "design"):
        sums = settings.groupby(key).sum()
        print(sums[columns[:2]].div(sums["nominal"], axis=0).round(2), end="\n\n")
    worst = results.iloc[chance_of_so_many(results).argsort()].drop_duplicates("seed")[:12]
    again = pd.concat(
        try_setting(seed, 600, draws_seed=1).query(f"row == {row}")
        for seed, row in zip(worst["seed"], worst["row"], strict=True)
    )
    ratio = again["missed"] / again["draws"] / (1 - again["level"])
    print(
        again.assign(ratio=ratio, chance=chance_of_so_many(again)).round(3).to_string(index=False)
    )


SECTIONS = {"search": long_search}
