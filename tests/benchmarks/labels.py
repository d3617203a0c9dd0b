"""The labels that `choose_items` saves, its coverage, its forecasts and its speed."""

import random
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from designs import metrics_of, scored
from measure import duration, geometric_mean, header, megabytes, row, seconds, times
from scipy.special import softmax
from scipy.stats import binom
from sklearn.cluster import KMeans
from statsmodels.stats.proportion import proportion_confint

from skmhg import audit_classifier, estimate_mean
from skmhg._numerics.apportion import share_out
from skmhg.planning import (
    allocate,
    choose_items,
    expected_width,
    labels_for_width,
    more_clusters_needed,
    plan_audit,
)

# The constants in skmhg.planning were set on the first four. One of them, the surest median, was
# set again, on calibrated copies of those, after a look at the result for mnist.
TUNED_ON = "cifar10", "imdb", "compas", "tacred"
HELD_OUT = "mnist", "hatespeech", "ontonotes", "mammography"
RARE_CLASS = "tacred", "ontonotes", "mammography"
BUDGETS, N_DRAWS = (300, 1000), 400
VALUE_BOUNDS = {"schools": (-3, 25), "patients": (0, 30), "stormfixes": (0, 200)}
RULES = "equal", "proportional"
Z = 1.959964


class Population:
    """Scored items, and their headline metric."""

    def __init__(self, folder, name, metric=None):
        items = scored(folder, name)
        self.name, self.metric = name, metric or ("f1" if name in RARE_CLASS else "accuracy")
        self.true, self.predicted, self.score = (
            items[column].to_numpy() for column in ("true", "predicted", "score")
        )
        self.n_classes = self.predicted.max() + 1
        self.binary = self.n_classes == 2
        self.risk = abs(self.predicted - self.score) if self.binary else 1 - self.score

    def choose(self, n_labels, score):
        """Return the strata and their sample sizes, neither of which is random."""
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


def settings(folder, metric=None):
    for name in TUNED_ON + HELD_OUT:
        population = Population(folder, name, metric)
        for n_labels in BUDGETS:
            yield population, n_labels


def summarise(title, results, tuned_on=()):
    """Print the geometric mean and the median of `results`, which are (name, numbers...)."""
    parts = {"tuned on": [True], "held out": [False]} if tuned_on else {}
    for part, is_tuned in (parts | {"all": [True, False]}).items():
        values = [each for name, *each in results if (name in tuned_on) in is_tuned]
        pairs = zip(geometric_mean(values), np.median(values, axis=0), strict=True)
        row(f"{title}, {part}: geometric mean; median", *(f"{a:.3f}; {b:.3f}" for a, b in pairs))


def saving(folder):
    """Print the random labels that give the same width, over the labels spent."""
    designs = "by score", "without scores", "equal by class", "proportional"
    header("population", "labels", "width", "coverage", *designs)
    savings = {"accuracy": [], "f1": []}
    for population, n in settings(folder):
        ours = population.headline(population.choose(n, population.score))
        others = population.choose(n, None), *(population.by_class(n, r) for r in RULES)
        bounds = ours, *(population.headline(each, n_draws=N_DRAWS // 4) for each in others)
        widths = [np.diff(each).mean() for each in bounds]
        saved = population.random_labels_for(widths) / n
        savings[population.metric].append((population.name, *saved))
        row(population.name, n, widths[0], population.coverage(ours), *saved)
    header("saving", *designs)
    for metric, results in savings.items():
        summarise(metric, results, TUNED_ON)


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

        design = population.choose(n, population.score)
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


def k_means(proxy):
    return KMeans(min(10, len(np.unique(proxy.round(6)))), random_state=0)


def stratified_peer(population, n_labels, floor=True):
    """Return ssepy's normal bounds on accuracy, from ten k-means strata and Neyman allocation.

    By default it puts a `floor` under the variances; its own example takes them from the scores.
    """
    from ssepy import ModelPerformanceEvaluator

    random.seed(0)
    np.random.seed(0)  # noqa: NPY002 (ssepy draws from both global generators)
    right, proxy = 1.0 * (population.true == population.predicted), 1 - population.risk
    evaluator, bounds = ModelPerformanceEvaluator(proxy, n_labels), []
    evaluator.stratify_data(k_means(proxy), proxy)
    means = pd.Series(proxy).groupby(evaluator.strata_labels).mean().to_numpy()
    evaluator.allocate_budget("neyman", None if floor else means * (1 - means))
    for _ in range(N_DRAWS):
        mean, variance = evaluator.compute_estimate(right[evaluator.sample("ssrs")], estimator="ht")
        bounds.append(mean + Z * np.sqrt(variance) * [-1, 1])
    return np.array(bounds)


def active_peer(population, n_labels, uniform=0.0):
    """Return glide's active inference, with a share of the labels spread `uniform`ly."""
    from glide.estimators import ASIMeanEstimator
    from glide.samplers import ActiveSampler

    right, proxy = 1.0 * (population.true == population.predicted), 1 - population.risk
    spread, bounds = np.sqrt(np.maximum(proxy * (1 - proxy), 1e-12)), []
    spread = (1 - uniform) * spread / spread.mean() + uniform
    # Capping the chances at 1 here spares its optimiser, which needs memory for items × items.
    spread = share_out(n_labels, spread, 0, 0.999)
    for seed in range(N_DRAWS):
        chance, drawn = ActiveSampler().sample(spread, n_labels, random_seed=seed)
        result = ASIMeanEstimator().estimate(np.where(drawn == 1, right, np.nan), proxy, chance)
        bounds.append(
            (result.confidence_interval.lower_bound, result.confidence_interval.upper_bound)
        )
    return np.array(bounds)


PEERS = {
    "ppi-python": ("ppi_py", prediction_powered),
    "ssepy": ("ssepy", stratified_peer),
    "ssepy, no floor": ("ssepy", partial(stratified_peer, floor=False)),
    "glide": ("glide", active_peer),
    "glide, half uniform": ("glide", partial(active_peer, uniform=0.5)),
}


def against_peers(folder):
    """Compare on the accuracy of every population, since the peers bound only means."""
    methods = {"skmhg": lambda each, n: each.headline(each.choose(n, each.score))}
    methods |= {name: method for name, (package, method) in PEERS.items() if find_spec(package)}
    header("population", "labels", *(f"{name}: coverage, saving" for name in methods))
    savings, coverages = [], []
    for population, n in settings(folder, "accuracy"):
        results = [method(population, n) for method in methods.values()]
        saved = population.random_labels_for([np.diff(each).mean() for each in results]) / n
        savings.append((population.name, *saved))
        coverages.append([population.coverage(each) for each in results])
        row(population.name, n, *map("{:.3f}, {:.2f}".format, coverages[-1], saved))
    header("", *methods)
    summarise("saving", savings, TUNED_ON)
    for summary in (np.mean, np.median, np.min):
        row(f"coverage, {summary.__name__}", *summary(coverages, axis=0))


def proxied(folder):
    """Yield the name, values, proxies and bounds of each population with a mean."""
    for name in ("prompts", "summaries", "reviews"):
        items = pd.read_csv(folder / f"judged_{name}.csv")
        for judge in items.columns[items.columns.get_loc("human") + 1 :]:
            yield name, items["human"].to_numpy(), items[judge].to_numpy(), (1, 5)
    schools = pd.read_csv(folder / "items_schools.csv")
    for proxy in ("api99", "meals"):
        yield "schools", schools["api00"].to_numpy(), schools[proxy].to_numpy(), (200, 1000)


def mean_audit(rng, values, proxy, bounds, budgets):
    """Return the bounds from labels chosen in fixed `budgets`, or from so many random ones."""
    if isinstance(budgets, int):
        drawn, design = rng.permutation(len(values)) < budgets, {"stratified": False}
    else:
        plan = None
        for n in budgets:
            so_far = {} if plan is None else {"previous": plan, "y_true": values}
            plan = choose_items(proxy, None, n, metric="mean", random_state=rng, **so_far)
        drawn, design = plan["wave"].notna(), {"strata": plan["stratum"]}
    report = estimate_mean(np.where(drawn, values, np.nan), bounds=bounds, proxy=proxy, **design)
    return report[["lower", "upper"]].to_numpy()[0]


def chosen_for_means(folder, n_draws=N_DRAWS // 2):
    """Print the width from chosen labels over that from random ones, both with the proxy.

    No constant of the design was set on the reviews or the schools. But they showed that the
    adverse step must be pooled over strata, so that change in the estimator has seen them.
    """
    rng, ways = np.random.default_rng(0), ("one wave", "a third, then the rest")
    for n in (30, 100, 300):
        ratios, coverages = [], []
        for name, values, proxy, bounds in proxied(folder):
            found = np.array(
                [
                    [mean_audit(rng, values, proxy, bounds, budgets) for _ in range(n_draws)]
                    for budgets in (n, [n], [n // 3, n - n // 3])
                ]
            )
            widths = np.diff(found).mean(axis=(1, 2))
            ratios.append((name, *widths[1:] / widths[0]))
            coverages.append(covered(found[1:], values.mean()).mean(axis=1))
        header(f"{n} labels", *ways)
        summarise("width", ratios, ("prompts", "summaries"))
        row("width, most", *np.max([each[1:] for each in ratios], axis=0))
        row("coverage, mean", *np.mean(coverages, axis=0))


def forecasts_for_means(folder):
    """Print the forecast width at 300 labels over that obtained, from pilots of 60 or a guess."""
    header("population", "pilot: 10%", "median", "90%", "the right guess")
    rng = np.random.default_rng(0)
    for name, values, proxy, bounds in list(proxied(folder))[::3]:
        audits = [mean_audit(rng, values, proxy, bounds, [300]) for _ in range(50)]
        forecast = partial(expected_width, proxy, None, 300, metric="mean", bounds=bounds)
        pilots = (np.where(rng.permutation(len(values)) < 60, values, np.nan) for _ in range(30))
        widths = [*np.quantile([forecast(y_true=each) for each in pilots], [0.1, 0.5, 0.9])]
        try:
            widths.append(forecast(expected_error=abs(values - proxy).mean()))
        except ValueError:  # The proxy is not on the values' scale.
            widths.append(np.nan)
        row(name, *widths / np.diff(audits).mean())


def clustered(folder, name):
    """Yield each quantity's name, and a function that reports on so many random clusters."""
    rows = pd.read_csv(folder / f"clustered_{name}.csv")
    items = rows.loc[rows.index.repeat(rows["count"])]
    members = list(items.groupby("cluster").indices.values())
    cluster, counts = items["cluster"].to_numpy(), items["category"].value_counts()
    columns = {
        "commonest": ((items["category"] == counts.index[0]).to_numpy(), None),
        "rarest": ((items["category"] == counts.index[-1]).to_numpy(), None),
    }
    if name in VALUE_BOUNDS:
        columns["mean"] = items["value"].to_numpy(), VALUE_BOUNDS[name]

    def report(y, bounds, rng, n):
        at = np.hstack([members[i] for i in rng.choice(len(members), int(n), replace=False)])
        return estimate_mean(y[at], bounds=bounds, clusters=cluster[at], n_clusters=len(members))

    for quantity, column in columns.items():
        yield quantity, partial(report, *column), len(members)


def more_clusters(folder, n_pilots=100):
    """Aim at the mean width of 100 clusters, and draw as many as each pilot asks for."""
    header("population", "pilot", "clusters asked: 10%", "median", "90%", "median width / aim")
    rng, results = np.random.default_rng(0), {10: [], 30: []}

    def width(report):
        return report["upper"].item() - report["lower"].item()

    for name in ("lecturers", "schools", "patients", "stormfixes"):
        for quantity, report, size in clustered(folder, name):
            aim = np.mean([width(report(rng, 100)) for _ in range(n_pilots)])
            for n, ratios in results.items():
                ask = partial(more_clusters_needed, width=aim, n_drawn=n, n_clusters=size)
                asked = [n + ask(report(rng, n))["more_clusters"].item() for _ in range(n_pilots)]
                obtained = np.median([width(report(rng, each)) for each in asked]) / aim
                ratios.append((name, np.median(asked) / 100, obtained))
                row(
                    f"{name}, {quantity}",
                    n,
                    *np.quantile(asked, [0.1, 0.5, 0.9]).astype(int),
                    obtained,
                )
    header("", "clusters asked / needed", "width / aim")
    for n, ratios in results.items():
        summarise(f"pilots of {n}", ratios)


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
    scores = softmax(rng.normal(0, 1.5, (20_000, 100)) + 7.6 * np.tile(np.eye(100), (200, 1)), 1)
    call = partial(labels_for_width, scores.argmax(axis=1), scores, 0.05, metric="f1_macro")
    row("labels_for_width, macro-F1 of 100 classes", duration(seconds(call)), "", "")


SECTIONS = {
    "choosing": speed,
    "labels": saving,
    "label-coverage": coverage,
    "label-waves": reallocation,
    "label-forecasts": forecasts,
    "label-peers": against_peers,
    "label-means": chosen_for_means,
    "label-mean-forecasts": forecasts_for_means,
    "label-clusters": more_clusters,
}
