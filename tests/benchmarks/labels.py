"""The labels that `choose_items` saves, its coverage, its forecasts and its speed."""

import random
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from designs import metrics_of, scored
from measure import duration, geometric_mean, header, megabytes, row, seconds, times
from scipy.stats import binom
from sklearn.cluster import KMeans
from statsmodels.stats.proportion import proportion_confint

from skmhg import audit_classifier
from skmhg.planning import allocate, choose_items, expected_width, plan_audit

# The constants in skmhg.planning were set on the first four. One of them, the surest median, was
# set again, on calibrated copies of those, after a look at the result for mnist.
TUNED_ON = "cifar10", "imdb", "compas", "tacred"
HELD_OUT = "mnist", "hatespeech", "ontonotes", "mammography"
RARE_CLASS = "tacred", "ontonotes", "mammography"
BUDGETS, N_DRAWS = (300, 1000), 400
Z = 1.959964


class Population:
    """Scored items, and their headline metric."""

    def __init__(self, folder, name):
        items = scored(folder, name)
        self.name, self.metric = name, "f1" if name in RARE_CLASS else "accuracy"
        self.true, self.predicted, self.score = (
            items[column].to_numpy() for column in ("true", "predicted", "score")
        )
        self.n_classes = self.predicted.max() + 1
        self.binary = self.n_classes == 2
        self.risk = abs(self.predicted - self.score) if self.binary else 1 - self.score

    def choose(self, n_labels, score=None):
        """Return the strata and their sample sizes, neither of which is random."""
        score = self.score if score is None else score
        plan = choose_items(self.predicted, score, n_labels, metric=self.metric)
        strata = plan["stratum"].cat.codes.to_numpy()
        return strata, np.bincount(strata[plan["wave"].notna()])

    def by_class(self, n_labels, rule):
        return self.predicted, allocate(n_labels, np.bincount(self.predicted), rule=rule)

    def audits(self, design, metrics, n_draws=N_DRAWS, true_labels=None):
        """Yield reports, each from a new draw within the design's strata."""
        (strata, quotas), rng = design, np.random.default_rng(0)
        members = [np.flatnonzero(strata == stratum) for stratum in range(len(quotas))]
        for _ in range(n_draws):
            drawn = np.hstack(
                [rng.choice(*each, False) for each in zip(members, quotas, strict=True)]
            )
            labels = np.full(len(strata), np.nan)
            labels[drawn] = self.true[drawn] if true_labels is None else true_labels(rng, drawn)
            yield audit_classifier(labels, self.predicted, strata=strata, metrics=metrics)

    def headline(self, design, **options):
        """Return the headline metric's bounds in each audit."""
        reports = self.audits(design, self.metric, **options)
        return np.array([(each["lower"].iloc[-1], each["upper"].iloc[-1]) for each in reports])

    def kinds(self):
        """Count the hits and misses of the share that Wilson's interval is for, and the rest."""
        wrong = self.true != self.predicted
        hits = ~wrong & (self.true == 1) if self.metric == "f1" else ~wrong
        return np.array([hits.sum(), wrong.sum(), (~hits & ~wrong).sum()])

    def from_share(self, share):
        return 2 * share / (1 + share) if self.metric == "f1" else share

    def truth(self):
        hits, misses, _ = self.kinds()
        return self.from_share(hits / (hits + misses))

    def coverage(self, bounds):
        return covered(bounds, self.truth()).mean()

    def random_labels_for(self, width):
        """Return the random labels at which Wilson's interval has this mean width."""
        rng, size = np.random.default_rng(0), len(self.true)
        budgets, widths = np.geomspace(100, size - 1, 60).astype(int), []
        for n in budgets:
            hits, misses, _ = rng.multivariate_hypergeometric(self.kinds(), n, 4000).T
            inflation = (size - 1) / (size - n)  # The finite-population correction.
            trials = np.maximum(hits + misses, 1) * inflation
            lower, upper = proportion_confint(hits * inflation, trials, method="wilson")
            widths.append(np.mean(self.from_share(upper) - self.from_share(lower)))
        return np.exp(np.interp(-np.log(width), -np.log(widths), np.log(budgets)))


def covered(bounds, truth):
    return (bounds[..., 0] <= truth + 1e-12) & (truth - 1e-12 <= bounds[..., 1])


def settings(folder, names=TUNED_ON + HELD_OUT):
    for name in names:
        population = Population(folder, name)
        for n_labels in BUDGETS:
            yield population, n_labels


def saving(folder):
    header("population", "labels", "width", "coverage", "saving", "equal by class", "proportional")
    savings = []
    for population, n in settings(folder):
        ours = population.headline(population.choose(n))
        others = [
            population.headline(population.by_class(n, rule), n_draws=N_DRAWS // 4)
            for rule in ("equal", "proportional")
        ]
        widths = [np.diff(bounds).mean() for bounds in (ours, *others)]
        savings.append(population.random_labels_for(widths) / n)
        row(population.name, n, widths[0], population.coverage(ours), *savings[-1])
    for name, part in (("tuned on", savings[:8]), ("held out", savings[8:]), ("all", savings)):
        row(f"geometric mean, {name}", "", "", "", *geometric_mean(part))


def distorted_scores(population):
    """Yield the scores as they are, shuffled, and with five times their log-odds."""
    score = population.score
    yield score
    yield np.random.default_rng(0).permutation(score)
    yield score**5 / (score**5 + (1 - score) ** 5)


def coverage(folder):
    """Print the headline metric's coverage, and the mean and least over the default report."""
    header("population", "labels", "scores as given", "shuffled", "overconfident")
    n_draws = N_DRAWS // 2
    for population, n in settings(folder):
        k = population.n_classes
        matrix = np.bincount(population.predicted * k + population.true, minlength=k * k)
        each = metrics_of(matrix.reshape(k, k))
        truth = np.hstack([each[5 * k], each[: 3 * k], each[4 * k : 5 * k]])
        cells = []
        for score in distorted_scores(population):
            reports = population.audits(population.choose(n, score), None, n_draws)
            rates = covered(np.array([r[["lower", "upper"]] for r in reports]), truth).mean(axis=0)
            aimed = rates[3 * k if population.metric == "f1" else 0]
            cells.append(f"{aimed:.3f}; {rates.mean():.3f}; {rates.min():.3f}")
        row(population.name, n, *cells)
    by_luck = binom.ppf(0.001, n_draws, 0.95) / n_draws
    print(f"\nOne row in 1,000 with a true coverage of 0.95 falls to {by_luck:.3f} by chance.")


def reallocation(folder):
    """Audit four adaptive waves of 100 as if they were one sample."""
    header("population", "coverage", "bias / standard deviation")
    for name in TUNED_ON + HELD_OUT:
        population, rng, rows = Population(folder, name), np.random.default_rng(0), []
        predicted, true, metric = population.predicted, population.true, population.metric
        choose = partial(choose_items, predicted, population.score, 100, metric=metric)
        for _ in range(N_DRAWS):
            plan = choose(random_state=rng)
            for _ in range(3):
                plan = choose(previous=plan, y_true=true, random_state=rng)
            labels = np.where(plan["wave"].notna(), true, np.nan)
            report = audit_classifier(labels, predicted, strata=plan["stratum"], metrics=metric)
            rows.append(report[["estimate", "lower", "upper"]].to_numpy()[-1])
        estimates, bounds = np.array(rows)[:, 0], np.array(rows)[:, 1:]
        bias = (estimates.mean() - population.truth()) / estimates.std()
        row(name, population.coverage(bounds), bias)


def forecasts(folder):
    header("population", "labels", "promised", "obtained, if calibrated", "obtained, real labels")
    for population, n in settings(folder):

        def calibrated(rng, drawn, population=population):
            wrong = rng.random(len(drawn)) < population.risk[drawn]
            shift = wrong * rng.integers(1, population.n_classes, len(drawn))
            return (population.predicted[drawn] + shift) % population.n_classes

        design = population.choose(n)
        promised = expected_width(
            population.predicted, population.score, n, metric=population.metric
        )
        obtained = (
            np.diff(population.headline(design, n_draws=N_DRAWS // 4, true_labels=labels)).mean()
            for labels in (calibrated, None)
        )
        row(population.name, n, *(f"{width:.4f}" for width in (promised, *obtained)))


def prediction_powered(population, n_labels):
    """Return ppi-python's bounds on accuracy from random labels, with the scores as its proxy."""
    from ppi_py import ppi_mean_ci

    rng, bounds = np.random.default_rng(0), []
    right, proxy = 1.0 * (population.true == population.predicted), 1 - population.risk
    for _ in range(N_DRAWS):
        drawn = rng.choice(len(right), n_labels, replace=False)
        bounds.append(ppi_mean_ci(right[drawn], proxy[drawn], np.delete(proxy, drawn), alpha=0.05))
    return np.reshape(bounds, (-1, 2))


def stratified_peer(population, n_labels):
    """Return ssepy's normal bounds on accuracy, from ten k-means strata and Neyman allocation."""
    from ssepy import ModelPerformanceEvaluator

    random.seed(0)
    right, proxy = 1.0 * (population.true == population.predicted), 1 - population.risk
    evaluator, bounds = ModelPerformanceEvaluator(proxy, n_labels), []
    evaluator.stratify_data(KMeans(min(10, len(np.unique(proxy.round(6)))), random_state=0), proxy)
    evaluator.allocate_budget("neyman")
    for _ in range(N_DRAWS):
        mean, variance = evaluator.compute_estimate(right[evaluator.sample("ssrs")], estimator="ht")
        bounds.append(mean + Z * np.sqrt(variance) * [-1, 1])
    return np.array(bounds)


def against_peers(folder):
    """Compare on accuracy, since the peers bound only means."""
    methods = {"skmhg": lambda population, n: population.headline(population.choose(n))}
    if find_spec("ppi_py"):
        methods["ppi-python"] = prediction_powered
    if find_spec("ssepy"):
        methods["ssepy"] = stratified_peer
    header("population", "labels", *(f"{name}: coverage, width" for name in methods))
    for population, n in settings(folder, [x for x in TUNED_ON + HELD_OUT if x not in RARE_CLASS]):
        results = [method(population, n) for method in methods.values()]
        cells = (f"{population.coverage(b):.3f}, {np.diff(b).mean():.4f}" for b in results)
        row(population.name, n, *cells)


def speed():
    rng = np.random.default_rng(0)
    header("choose_items, 1,000 labels", "time", "against argsort", "peak memory")
    for size in (10**4, 10**7):
        score = rng.beta(0.2, 0.6, size)
        sorting = seconds(partial(np.argsort, score), budget=2)
        cases = {
            "accuracy, 2 classes": ((score > 0.5).astype(int), "accuracy"),
            "F1, 2 classes": ((score > 0.5).astype(int), "f1"),
            "accuracy, 100 classes": (rng.integers(100, size=size), "accuracy"),
        }
        for name, (predicted, metric) in cases.items():
            call = partial(choose_items, predicted, score, 1000, metric=metric)
            taken = seconds(call, budget=2)
            memory = f"{megabytes(call):.0f} MB"
            row(f"{size:,} items, {name}", duration(taken), times(taken / sorting), memory)
    sizes = pd.Series(rng.integers(500, 1500, 100))
    call = partial(plan_audit, 0.2, sizes, 0.8, metric="f1")
    row("plan_audit, F1 of 100 classes", duration(seconds(call)), "", f"{megabytes(call):.0f} MB")


SECTIONS = {
    "choosing": speed,
    "labels": saving,
    "label-coverage": coverage,
    "label-waves": reallocation,
    "label-forecasts": forecasts,
    "label-peers": against_peers,
}
