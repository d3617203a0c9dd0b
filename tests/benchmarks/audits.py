"""The coverage and width of classifier audits."""

from importlib.util import find_spec

import datasets
import numpy as np
import pandas as pd
from measure import duration, header, megabytes, row, seconds

from skmhg import XYBayes, audit_table, estimate

METRICS = "accuracy", "precision", "recall", "f1", "prevalence"
N_DRAWS = 1000


def true_metrics(population):
    hits, predicted, true = population.diagonal(), population.sum(axis=1), population.sum(axis=0)
    values = hits.sum() / true.sum(), hits / predicted, hits / true, 2 * hits / (predicted + true)
    return dict(zip(METRICS, (*values, true / true.sum()), strict=True))


def summary(bounds, truth):
    """Return the worst class's coverage, and the mean width."""
    covered = (bounds[..., 0] <= truth + 1e-12) & (truth - 1e-12 <= bounds[..., 1])
    return float(covered.mean(axis=0).min()), float(np.diff(bounds).mean())


def audit_all(population, samples):
    """Summarise what `audit_table` gives."""
    reports = [audit_table(table, population.sum(axis=1)) for table in samples]
    ends = np.array([report[["lower", "upper"]] for report in reports])
    bounds = {metric: ends[:, reports[0]["metric"] == metric] for metric in METRICS}
    return {
        metric: summary(bounds[metric], truth) for metric, truth in true_metrics(population).items()
    }


def prediction_powered(population, samples):
    """Summarise ppi-python, which takes the labelled items for a random sample."""
    from ppi_py import ppi_mean_ci

    n = len(population)
    accuracy, prevalence = [], []
    for table in samples:
        predicted, true = np.divmod(np.repeat(np.arange(n * n), table.ravel()), n)
        rest = np.repeat(np.arange(n), population.sum(axis=1) - table.sum(axis=1))
        # Hard labels predict nothing about correctness, so the weight on them is 0.
        right = 1.0 * (predicted == true)
        accuracy.append(np.transpose(ppi_mean_ci(right, right * 0, rest * 0.0, alpha=0.05, lam=0)))
        classes = [[1.0 * (v == c) for v in (true, predicted, rest)] for c in range(n)]
        prevalence.append([np.ravel(ppi_mean_ci(*values, alpha=0.05)) for values in classes])
    truth = true_metrics(population)
    return summary(np.array(accuracy), truth["accuracy"]), summary(
        np.array(prevalence), truth["prevalence"]
    )


def report(folder):
    rng = np.random.default_rng(2027)
    header("population", "labelling", *METRICS)
    for name in ("clf_imdb", "clf_cifar10", "clf_20news"):
        population = datasets.load(folder, name)
        for stratified in (False, True):
            runs = [
                audit_all(
                    population[0], datasets.draw(rng, population, size, N_DRAWS, stratified)[:, 0]
                )
                for size in (100, 300, 1000)
            ]
            least = (min(run[metric][0] for run in runs) for metric in METRICS)
            row(name, "stratified" if stratified else "random", *least)

    population = datasets.load(folder, "clf_cifar10")
    samples = datasets.draw(rng, population, 300, N_DRAWS, stratified=True)[:, 0]
    ours = audit_all(population[0], samples)
    results = {"skmhg": (ours["accuracy"], ours["prevalence"])}
    if find_spec("ppi_py"):
        results["ppi-python"] = prediction_powered(population[0], samples[:1000])
    header("30 labels per class", "accuracy: coverage", "width", "prevalence: coverage", "width")
    for name, (accuracy, prevalence) in results.items():
        row(name, accuracy[0], f"{accuracy[1]:.4f}", prevalence[0], f"{prevalence[1]:.4f}")

    map_areas(folder)
    population = datasets.load(folder, "clf_imagenet")[0]
    table, sizes = datasets.draw(rng, population[None], 5000, 1)[0, 0], population.sum(axis=1)
    X = np.append(table, sizes - table.sum(axis=1))[None]
    model = XYBayes(population_size=sizes.sum(), table_shape=table.shape)
    header("ImageNet, 5,000 labels", "time", "peak memory")
    for name, call in {
        "XYBayes fit and predict": lambda: model.fit(X).predict(X),
        "estimate": lambda: estimate(table, group_sizes=sizes),
        "audit_table": lambda: audit_table(table, sizes),
    }.items():
        row(name, duration(seconds(call)), f"{megabytes(call):.0f} MB")


def map_areas(folder):
    records = pd.read_csv(folder / "sample_olofsson.csv").query("table == 'olofsson2014'")
    table = records.pivot(index="group", columns="category", values="count")
    sizes = records.groupby("group")["group_size"].first()
    ours = audit_table(table, sizes).query("metric == 'prevalence'").set_index("label")
    hectares = ours[["estimate", "lower", "upper"]] * sizes.sum() * 0.09
    header("class", "published (ha)", "skmhg (ha)")
    for name, area, margin in pd.read_csv(folder / "sample_olofsson2014_published.csv").to_numpy():
        figures = (area, area - margin, area + margin), hectares.loc[name]
        row(name, *("{:,.0f} ({:,.0f} to {:,.0f})".format(*each) for each in figures))


SECTIONS = {"audit": report}
