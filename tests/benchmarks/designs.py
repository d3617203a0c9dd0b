"""Coverage and width of every metric under four designs, beside a stratified bootstrap."""

from functools import partial

import datasets
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measure import duration, header, megabytes, row, seconds
from sklearn.metrics import classification_report

from skmhg import (
    ExactInterval,
    Tabulator,
    audit_classifier,
    compare_classifiers,
    estimate,
    estimate_sum,
)

NAMES = "cifar10", "mnist", "imdb", "hatespeech", "compas", "tacred", "ontonotes", "mammography"
PER_CLASS = ["precision", "recall", "f1", "specificity", "prevalence"]
OVERALL = ["accuracy", "balanced_accuracy", "precision_macro", "f1_macro"]
BUDGETS, N_DRAWS, N_RESAMPLES = (100, 300, 1000), 100, 200


def scored(folder, name):
    rows = pd.read_csv(folder / f"scored_{name}.csv")
    return rows.loc[rows.index.repeat(rows.pop("count"))].reset_index(drop=True)


def metrics_of(matrix):
    """Return the report's metrics from matrices (..., predicted, true), with 0 for 0/0."""
    hits, predicted, true = np.einsum("...ii->...i", matrix), matrix.sum(-1), matrix.sum(-2)
    size = true.sum(-1, keepdims=True)
    pairs = (
        (hits, predicted),
        (hits, true),
        (2 * hits, predicted + true),
        (size - predicted - true + hits, size - true),
        (true, size),
    )
    each = [top / np.maximum(bottom, 1e-9) for top, bottom in pairs]
    overall = hits.sum(-1) / size[..., 0], each[1].mean(-1), each[0].mean(-1), each[2].mean(-1)
    return np.concatenate([*each, np.stack(overall, axis=-1)], axis=-1)


def weighted_metrics(items, weights, column, n_classes):
    cell = np.eye(n_classes**2)[items[column] * n_classes + items["true"]]
    return metrics_of((weights @ cell).reshape(-1, n_classes, n_classes))


def design_strata(items):
    confidence = items["score"].rank(method="first")
    yield "random", pd.Series(0, items.index)
    yield "by class", items["predicted"]
    yield "by score band", pd.qcut(confidence, [0, 0.03, 0.1, 0.5, 0.9, 0.97, 1], labels=False)
    if "slice" in items:
        yield "by slice", items["slice"]


def draw(rng, members, budget):
    """Return the rows of an equal allocation, and their weights in bootstrap resamples."""
    rows, resamples = [], []
    for stratum in members:
        n = min(budget // len(members), len(stratum))
        rows.append(rng.choice(stratum, n, replace=False))
        resamples.append(rng.multinomial(n, np.full(n, 1 / n), N_RESAMPLES) * len(stratum) / n)
    return np.hstack(rows), np.hstack(resamples)


def run(rng, items, design, strata, budget, n_draws):
    """Return a row per metric and class, with both methods' coverage and mean width."""
    n_classes, everything = items["true"].max() + 1, np.ones((1, len(items)))
    members = list(items.groupby(strata).indices.values())
    options = {"metrics": PER_CLASS + OVERALL, "labels": range(n_classes)}
    options |= {"stratified": False} if design == "random" else {"strata": strata.to_numpy()}
    models = [column for column in ("predicted", "predicted_b") if column in items]

    def values(rows, weights):
        first, *second = (weighted_metrics(rows, weights, m, n_classes) for m in models)
        return np.hstack([first, *(other - first for other in second)])

    truth, results = values(items, everything)[0], []
    for _ in range(n_draws):
        rows, resamples = draw(rng, members, budget)
        y_true = np.full(len(items), np.nan)
        y_true[rows] = items["true"].to_numpy()[rows]
        predictions = [items[model].to_numpy() for model in models]
        report = audit_classifier(y_true, predictions[0], **options).assign(of="metric")
        if len(models) == 2:
            differences = compare_classifiers(y_true, *predictions, **options)
            report = pd.concat([report, differences.assign(of="difference")])
        bootstrap = np.quantile(values(items.iloc[rows], resamples), [0.025, 0.975], axis=0)
        results.append(
            [
                measure
                for lower, upper in (report[["lower", "upper"]].to_numpy().T, bootstrap)
                for measure in ((lower - 1e-9 <= truth) & (truth <= upper + 1e-9), upper - lower)
            ]
        )
    names = ["coverage", "width", "bootstrap coverage", "bootstrap width"]
    means = dict(zip(names, np.mean(results, axis=0), strict=True))
    result = report[["of", "metric", "label"]].assign(design=design, budget=budget, **means)
    return result.query("of == 'metric' or metric != 'prevalence'")


def every_design(folder):
    settings = [
        (name, items, design, strata, budget)
        for name, items in ((name, scored(folder, name)) for name in NAMES)
        for design, strata in design_strata(items)
        for budget in BUDGETS
    ]
    rng = np.random.default_rng(2027)
    runs = Parallel(n_jobs=-1)(
        delayed(run)(own, *setting[1:], N_DRAWS)
        for own, setting in zip(rng.spawn(len(settings)), settings, strict=True)
    )
    runs = [each.assign(name=setting[0]) for each, setting in zip(runs, settings, strict=True)]
    results = pd.concat(runs)
    # A row's coverage is pooled over the classes and budgets, to keep simulation error small.
    pooled = results.drop(columns="label").groupby(["of", "design", "name", "metric"]).mean()
    header(
        "of", "design", "mean coverage", "least", "mean width", "bootstrap: mean", "least", "width"
    )
    for key, part in pooled.groupby(["of", "design"]):
        ours, theirs = part["coverage"], part["bootstrap coverage"]
        widths = part["width"].mean(), part["bootstrap width"].mean()
        row(*key, ours.mean(), ours.min(), widths[0], theirs.mean(), theirs.min(), widths[1])
    low = results["coverage"] < 0.94 - 3 * (0.94 * 0.06 / N_DRAWS) ** 0.5
    print(f"\n{low.sum()} of {len(results):,} settings lie 3 standard errors below 0.94.")

    many = results.query("name in ('cifar10', 'mnist') and metric in ('f1', 'f1_macro')")
    widths = many.groupby(["name", "design", "budget", "metric"])["width"].mean().unstack()
    ratio = widths["f1_macro"] / widths["f1"]
    print(f"Macro-F1's width over the classes' mean: {ratio.min():.2f} to {ratio.max():.2f}.")
    declared_random(folder, rng)
    statewide_margin(folder, rng)
    many_items(rng)


def declared_random(folder, rng):
    """Compare with the exact intervals that ignore the predictions."""
    header("population", "labels", "accuracy's width over exact", "recall's")
    for name in ("clf_imdb", "clf_cifar10", "clf_cifar100"):
        (matrix,) = datasets.load(folder, name)
        predicted, true = np.divmod(np.arange(matrix.size).repeat(matrix.ravel()), len(matrix))
        for budget in BUDGETS:
            widths = []
            for _ in range(20):
                rows = rng.choice(len(true), budget, replace=False)
                y_true = np.where(np.isin(np.arange(len(true)), rows), true, np.nan)
                report = audit_classifier(
                    y_true, predicted, stratified=False, metrics=["accuracy", "recall"]
                )
                right = predicted[rows] == true[rows]
                exact = estimate([right.sum(), (~right).sum()], population_size=len(true))
                counts = [
                    np.bincount(true[rows][w], minlength=len(matrix)) for w in (right, ~right)
                ]
                recalls = ExactInterval().fit([[0, 0]]).predict_interval(np.transpose(counts))
                ours = (report["upper"] - report["lower"]).to_numpy()
                accuracy = (exact["upper"][0] - exact["lower"][0]) / len(true)
                widths.append([ours[0], ours[1:].mean(), accuracy, np.diff(recalls[:, 0]).mean()])
            means = np.mean(widths, axis=0)
            row(name, budget, *(means[:2] / means[2:]))


def statewide_margin(folder, rng, n_draws=1000):
    records = pd.read_csv(folder / "pop_ga2024_president.csv")
    counties = Tabulator(table="table", count="count").fit_transform(records)
    votes, covered, widths = counties.to_numpy(), [], []
    second, first = np.argsort(votes.sum(axis=0))[-2:]
    values = np.eye(votes.shape[1])[first] - np.eye(votes.shape[1])[second]
    samples = np.stack([rng.multivariate_hypergeometric(v, 50, n_draws) for v in votes], axis=1)
    for sample in samples:
        rows = pd.DataFrame(sample, counties.index, counties.columns)
        report = estimate_sum(rows.assign(population_size=votes.sum(axis=1)), values=values).iloc[0]
        covered.append(report["lower"] <= votes.sum(axis=0) @ values <= report["upper"])
        widths.append(report["upper"] - report["lower"])
    print(f"\nGeorgia's margin: coverage {np.mean(covered):.3f}, width {np.mean(widths):,.0f}.")


def many_items(rng, n_items=10**6):
    header("a million items, 20 strata, 10 slices", "time", "peak memory", "classification_report")
    for n_classes in (2, 10):
        true, strata, slices = (rng.integers(0, n, n_items) for n in (n_classes, 20, 10))
        predicted = np.where(rng.random(n_items) < 0.9, true, rng.integers(0, n_classes, n_items))
        y_true = np.where(rng.random(n_items) < 0.005, true, np.nan)
        call = partial(audit_classifier, y_true, predicted, strata=strata, by=slices)
        peer = seconds(partial(classification_report, true, predicted))
        row(
            f"{n_classes} classes",
            duration(seconds(call)),
            f"{megabytes(call):.0f} MB",
            duration(peer),
        )


SECTIONS = {"designs": every_design}
