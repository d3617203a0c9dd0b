"""Kappa, MCC, weighted F1 and ROC AUC on the scored populations, beside a stratified bootstrap."""

from functools import partial

import numpy as np
import pandas as pd
from designs import BUDGETS, NAMES, design_strata, draw, scored
from measure import duration, header, row, seconds, times
from scipy.stats import bootstrap
from sklearn import metrics

from skmhg import audit_classifier, compare_classifiers

METRICS = ["kappa", "mcc", "f1_weighted", "roc_auc"]
N_DRAWS = 300


def weighted_metrics(items, weights, column, n_classes):
    """Return the metrics for each row of `weights`; NaN for 0/0."""
    cell = items[column].to_numpy() * n_classes + items["true"].to_numpy()
    shares = np.array([np.bincount(cell, w, n_classes**2) / w.sum() for w in weights])
    shares = shares.reshape(-1, n_classes, n_classes)
    hits, predicted, true = np.einsum("...ii->...i", shares), shares.sum(-1), shares.sum(-2)
    chance = (predicted * true).sum(-1)
    spreads = (1 - (predicted**2).sum(-1)) * (1 - (true**2).sum(-1))
    with np.errstate(divide="ignore", invalid="ignore"):
        found = [
            (hits.sum(-1) - chance) / (1 - chance),
            (hits.sum(-1) - chance) / np.sqrt(np.where(spreads > 1e-12, spreads, np.nan)),
            np.nansum(true * 2 * hits / (predicted + true), axis=-1),
        ]
        if n_classes == 2 and column == "predicted":
            rank, positive = np.unique(items["score"], return_inverse=True)[1], items["true"] == 1
            no, yes = (
                np.array([np.bincount(rank, w) for w in weights * c.to_numpy()])
                for c in (~positive, positive)
            )
            found.append((yes * (no.cumsum(1) - no / 2)).sum(1) / (yes.sum(1) * no.sum(1)))
    return np.transpose(found)


def run(rng, items, strata, budget, n_draws):
    """Return a row per metric, with both methods' coverage and mean width."""
    n_classes, members = items["true"].max() + 1, list(items.groupby(strata).indices.values())
    models = [column for column in ("predicted", "predicted_b") if column in items]
    predictions, score = [items[model].to_numpy() for model in models], items["score"].to_numpy()

    def values(rows, weights):
        first, *second = (weighted_metrics(rows, weights, model, n_classes) for model in models)
        return np.hstack([first, *(other - first[:, :3] for other in second)])

    truth, results = values(items, np.ones((1, len(items))))[0], []
    for _ in range(n_draws):
        rows, resamples = draw(rng, members, budget)
        y_true, design = np.full(len(items), np.nan), {"strata": strata.to_numpy()}
        y_true[rows] = items["true"].to_numpy()[rows]
        names = METRICS[: 3 + (n_classes == 2)]
        report = audit_classifier(y_true, predictions[0], y_score=score, metrics=names, **design)
        if len(models) == 2:
            less = compare_classifiers(y_true, *predictions, metrics=METRICS[:3], **design)
            report = pd.concat([report, less.assign(metric=less["metric"] + ", difference")])
        # Resamples without a value are left out; with none at all, the interval is the widest.
        resampled = pd.DataFrame(values(items.iloc[rows], resamples)).quantile([0.025, 0.975])
        peer = resampled.iloc[0].fillna(0).to_numpy(), resampled.iloc[1].fillna(1).to_numpy()
        results.append(
            [
                measure
                for lower, upper in (report[["lower", "upper"]].to_numpy().T, peer)
                for measure in ((lower - 1e-9 <= truth) & (truth <= upper + 1e-9), upper - lower)
            ]
        )
    names = ["coverage", "width", "bootstrap coverage", "bootstrap width"]
    return report[["metric"]].assign(**dict(zip(names, np.mean(results, axis=0), strict=True)))


def every_setting(folder, n_draws=N_DRAWS, names=NAMES, seed=2027):
    rng = np.random.default_rng(seed)
    return pd.concat(
        run(rng, items, strata, budget, n_draws).assign(name=name, design=design, budget=budget)
        for name, items in ((name, scored(folder, name)) for name in names)
        for design, strata in design_strata(items)
        if design != "by slice"
        for budget in BUDGETS
    )


def report(folder, n_draws=N_DRAWS):
    results = every_setting(folder, n_draws)
    header(
        "metric",
        "mean coverage",
        "least population",
        "median width",
        "bootstrap: mean",
        "least",
        "width",
    )
    for metric, part in results.groupby("metric"):
        pooled = part.groupby("name")[["coverage", "bootstrap coverage"]].mean()
        ours, theirs = pooled.T.to_numpy()
        widths = part["width"].median(), part["bootstrap width"].median()
        row(metric, ours.mean(), ours.min(), widths[0], theirs.mean(), theirs.min(), widths[1])
    low = results["coverage"] < 0.94 - 2 * (0.94 * 0.06 / n_draws) ** 0.5
    print(f"\n{low.sum()} of {len(results)} settings lie 2 standard errors below 0.94.")
    speed(scored(folder, "imdb"))


def speed(population):
    """Time a test set of 1,000 items, against SciPy's bootstrap with 1,000 resamples."""
    header("metric", "skmhg", "bootstrap", "ratio")
    items = population.sample(1000, random_state=0)
    true, predicted, score = (items[name].to_numpy() for name in ("true", "predicted", "score"))
    weighted = partial(metrics.f1_score, average="weighted")
    peers = metrics.cohen_kappa_score, metrics.matthews_corrcoef, weighted, metrics.roc_auc_score
    for name, peer in zip(METRICS, peers, strict=True):
        data = true, score if name == "roc_auc" else predicted
        ours = seconds(partial(audit_classifier, true, predicted, y_score=score, metrics=name))
        options = {"paired": True, "n_resamples": 1000, "method": "percentile", "vectorized": False}
        theirs = seconds(partial(bootstrap, data, peer, **options))
        row(name, duration(ours), duration(theirs), times(theirs / ours))


SECTIONS = {"smooth": report}
