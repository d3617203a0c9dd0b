"""Cluster samples of real populations, ledgers, R's survey as an oracle, and speed."""

import shutil
import subprocess
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import statsmodels.api as sm
from measure import duration, header, row
from scipy import stats

from skmhg import audit_classifier, estimate_mean
from skmhg._data.claim import Claim
from skmhg._data.item_values import ItemValues
from skmhg._data.sample import UNKNOWN, Items, Sample
from skmhg._inference.item_values import estimate_values
from skmhg.planning import draw_sample

RANGES = {"lecturers": None, "patients": (0, 30), "schools": (-3, 25), "stormfixes": (0, 200)}
# The other two were in view for one revision of the adverse cluster, so they are no clean test.
TUNED_ON = "lecturers", "patients"
# Korn and Graubard's interval holds its level where it covers this often.
HOLDS = 0.94


def load(folder, name):
    """Return a row for each item."""
    sets = pd.read_csv(folder / f"clustered_{name}.csv")
    return sets.loc[sets.index.repeat(sets.pop("count"))].reset_index(drop=True)


def quantities(items, name):
    shares = items["category"].value_counts()
    yield "commonest", 1.0 * (items["category"] == shares.idxmax()), (0, 1)
    yield "rarest", 1.0 * (items["category"] == shares.idxmin()), (0, 1)
    if RANGES[name]:
        yield "mean", items["value"], RANGES[name]


class Replicates(Sample):
    """Samples of as many clusters each, side by side, as if each were a slice with no others."""

    @property
    def n_slices(self):
        return len(self.frame)


def our_bounds(cluster, y, ends, chosen):
    """Bound the mean for each row of `chosen` clusters; the public call confirms the first few."""
    sets = pd.DataFrame({"cluster": cluster, "y": y}).value_counts().reset_index()
    (n_draws, n), n_all = chosen.shape, cluster.max() + 1
    draw, unit = np.indices(chosen.shape).reshape(2, -1)
    sets = pd.DataFrame({"cluster": chosen.ravel(), "draw": draw, "unit": unit}).merge(sets)
    count, draw, unit, found = (sets[name].to_numpy() for name in ("count", "draw", "unit", "y"))
    drawn = Items.of(len(sets), count=1.0 * count, slice=draw, cluster=unit, weight=n_all / n)
    frame = Items.of(n_draws, slice=np.arange(n_draws), cluster=UNKNOWN, weight=n_all / n)
    sample = Replicates(drawn, frame, np.ones(1), counted=False, listed=False)
    sample = replace(sample, unit_fraction=np.array([n / n_all]))
    limits = np.array([ends, (1.0, 1.0)])[..., None, None]
    values = ItemValues(np.stack([found, np.ones(len(sets))])[:, None], limits, limits)
    bounds = estimate_values(sample, values, Claim(0.05, simultaneous=False)).bounds
    for some, expected in zip(chosen[:5], bounds, strict=False):
        kept = np.isin(cluster, some)
        report = estimate_mean(y[kept], bounds=ends, clusters=cluster[kept], n_clusters=n_all)
        np.testing.assert_allclose(report[["lower", "upper"]].iloc[0], expected, 1e-4, 1e-9)
    return bounds


def peers_bounds(cluster, y, ends, chosen):
    """Return the cluster-robust t interval, and Korn and Graubard's (1998) on the scaled values."""
    sizes = np.bincount(cluster)[chosen]
    totals = np.bincount(cluster, (y - ends[0]) / np.ptp(ends))[chosen]
    n, n_items = chosen.shape[1], sizes.sum(axis=1)
    p = totals.sum(axis=1) / n_items
    variance = (totals - p[:, None] * sizes).var(axis=1, ddof=1) * n / n_items**2
    variance *= 1 - n / (cluster.max() + 1)
    robust = p[:, None] + np.sqrt(variance)[:, None] * stats.t.ppf([0.025, 0.975], n - 1)
    size = np.divide(p * (1 - p), variance, out=1.0 * n_items, where=variance > 1e-20)
    size *= (stats.t.ppf(0.975, n_items - 1) / stats.t.ppf(0.975, n - 1)) ** 2
    lower = np.nan_to_num(stats.beta.ppf(0.025, size * p, size * (1 - p) + 1))
    upper = np.nan_to_num(stats.beta.ppf(0.975, size * p + 1, size * (1 - p)), nan=1)
    return (ends[0] + np.ptp(ends) * each for each in (robust, np.column_stack([lower, upper])))


def compare(rng, cluster, y, ends, n, n_draws):
    """Return our coverage and the two peers', and our mean and median width over the last's."""
    chosen = np.array([rng.choice(cluster.max() + 1, n, replace=False) for _ in range(n_draws)])
    found = our_bounds(cluster, y, ends, chosen), *peers_bounds(cluster, y, ends, chosen)
    coverages = [((each[:, 0] <= y.mean()) & (y.mean() <= each[:, 1])).mean() for each in found]
    ours, _, theirs = map(np.diff, found)
    return *coverages, ours.mean() / theirs.mean(), np.median(ours) / np.median(theirs)


def generated(rng):
    """Yield beta-binomial populations of 2,000 clusters."""
    unequal = np.ceil(rng.lognormal(2.5, 1, 2000)).astype(int)
    for kind, sizes in (("equal", np.full(2000, 20)), ("unequal", unequal)):
        cluster = np.repeat(np.arange(2000), sizes)
        for p, icc in ((0.5, 0.02), (0.3, 0.3), (0.05, 0.02), (0.05, 0.3), (0.1, 0.7)):
            rates = rng.beta(p * (1 / icc - 1), (1 - p) * (1 / icc - 1), 2000)
            y = 1.0 * (rng.random(len(cluster)) < rates[cluster])
            yield f"{kind} sizes, share {p}, correlation {icc}", cluster, y, (0, 1)


def against_peers(folder, n_draws=3000):
    rng, populations = np.random.default_rng(2027), {"tuned on": [], "reported apart": []}
    for name in RANGES:
        items = load(folder, name)
        for quantity, y, ends in quantities(items, name):
            setting = f"{name}, {quantity}", items["cluster"].to_numpy(), y.to_numpy(), ends
            populations["tuned on" if name in TUNED_ON else "reported apart"].append(setting)
    populations["generated, tuned on"] = list(generated(rng))
    results = {part: [] for part in populations}
    header("population", "clusters", "coverage", "robust t", "Korn–Graubard", "width", "median")
    for part, settings in populations.items():
        for name, *population in settings:
            for n in (10, 30, 100):
                results[part].append(compare(rng, *population, n, n_draws))
                row(name, n, *results[part][-1])
    names = "ours", "robust t", "Korn–Graubard"
    header("populations", *(f"{x}: mean (least)" for x in names), "width", "widest where it holds")
    for part, found in results.items():
        *coverages, width, _ = np.transpose(found)
        cells = (f"{each.mean():.3f} ({each.min():.3f})" for each in coverages)
        row(part, *cells, width.mean(), width[coverages[-1] >= HOLDS].max())


def school_samples(folder):
    """Reproduce R's survey on its school samples, from the folder "cases" beside the data."""
    samples = pd.read_csv(folder.parent / "cases" / "school_samples.csv")
    expected = pd.read_csv(folder.parent / "cases" / "school_samples_expected.csv")
    header("sample", "quantity", "estimate", "standard error", "relative error")
    for name, s in samples.groupby("sample", sort=False):
        design = {
            "stratified": {"strata": s["stype"], "stratum_sizes": {"E": 4421, "H": 755, "M": 1018}},
            "one_stage": {"clusters": s["dnum"], "n_clusters": 757},
            "two_stage": {"clusters": s["dnum"], "sample_weight": s["pw"]},
        }[name]
        score = {"y": s["api00"], "bounds": (200, 1000)}
        calls = (
            score,
            score | {"total": True},
            {"y": s["sch.wide"] == "Yes"},
            score | {"denominator": s["api99"]},
            score | {"by": s["stype"]},
            score | {"by": s["stype"], "reference": "E"},
        )
        for call, known in zip(calls, expected[expected["sample"] == name].values, strict=True):
            report = estimate_mean(**call, **design)
            report = report[report["slice"] == "H"] if "by" in call else report
            found = report[["estimate", "std_error"]].to_numpy()[0]
            error = abs(found / known[2:].astype(float) - 1).max()
            row(name, known[1], *(f"{x:.7g}" for x in found), f"{error:.0e}")


def stringer(taints, n, book_total):
    """Return Stringer's upper bound at 95%, with binomial factors."""
    taints = np.append(1, np.sort(taints[taints > 0])[::-1])[:n]
    k = np.arange(len(taints))
    return book_total * taints @ np.diff(stats.beta.ppf(0.95, k + 1, n - k), prepend=0)


def ledgers(folder, rng):
    real = pd.read_csv(folder / "items_ledger.csv")
    yield "items_ledger", real["bookValue"], real["bookValue"] - real["auditValue"]
    book = rng.lognormal(5, 1.5, 3000)
    chance, slip = rng.random(3000), rng.beta(1, 9, 3000)
    for name, taints in {
        "3% wholly wrong": chance < 0.03,
        "1% wholly wrong, 10% a little": np.where(chance < 0.01, 1, slip * (chance > 0.9)),
        "2% wholly wrong, 40% a little": np.where(chance < 0.02, 1, slip * (chance > 0.6)),
        "4% wholly wrong, 20% a little": np.where(chance < 0.04, 1, slip * (chance > 0.8)),
        "10% wrong by any part": rng.random(3000) * (chance < 0.1),
        "a few large items wholly wrong": (book > np.quantile(book, 0.98)) & (chance < 0.1),
    }.items():
        yield name, book, book * taints


def monetary_units(folder, n_draws=300):
    rng = np.random.default_rng(2027)
    header("ledger", "sample", "coverage", "Stringer's", "mean bound over Stringer's", "median")
    for name, book, error in ledgers(folder, rng):
        ledger = pd.DataFrame({"book": book, "error": error})
        for n in (60, 200):
            bounds = np.empty((2, n_draws))
            for draw in range(n_draws):
                s = draw_sample(ledger, n, size="book", random_state=rng)
                hit, wrong, weight = s.to_numpy().T
                report = estimate_mean(
                    wrong, bounds=(0, hit), sample_weight=weight, total=True, alternative="less"
                )
                bounds[:, draw] = report["upper"].item(), stringer(wrong / hit, n, book.sum())
            ratios = (np.divide(*average(bounds, axis=1)) for average in (np.mean, np.median))
            row(name, n, *(bounds >= error.sum()).mean(axis=1), *ratios)


R_SURVEY = """
suppressMessages(library(survey)); n <- 1e6
items <- data.frame(y = runif(n), cluster = sample(10000, n, TRUE), weight = 1)
cat(system.time(confint(svymean(~y, svydesign(~cluster, weights = ~weight, data = items))))[1])
"""


def speed():
    rng, n = np.random.default_rng(0), 1_000_000
    cluster, weight = rng.integers(0, 10_000, n), rng.lognormal(size=n)
    y, ones = (rng.random(10_000)[cluster] + rng.random(n)) / 2, np.ones(n)
    predicted = rng.integers(0, 10, n)
    true = np.where(rng.random(n) < 0.9, predicted, rng.integers(0, 10, n))
    calls = {
        "statsmodels, 10,000 clusters": lambda: (
            sm.OLS(y, ones).fit(cov_type="cluster", cov_kwds={"groups": cluster}).conf_int()
        ),
        "a mean, 10,000 clusters": lambda: estimate_mean(y, bounds=(0, 1), clusters=cluster),
        "a mean, distinct weights": lambda: estimate_mean(y, bounds=(0, 1), sample_weight=weight),
        "an audit, 10,000 clusters": lambda: audit_classifier(true, predicted, clusters=cluster),
        "an audit, distinct weights": lambda: audit_classifier(
            true, predicted, sample_weight=weight
        ),
    }
    times = np.empty((5, len(calls)))
    for each in times:
        for at, call in enumerate(calls.values()):
            start = time.process_time()
            call()
            each[at] = time.process_time() - start
    found = dict(zip(calls, np.median(times, axis=0), strict=True))
    if shutil.which("Rscript"):
        run = subprocess.run(["Rscript", "-e", R_SURVEY], capture_output=True, check=False)
        found |= {"R's survey, 10,000 clusters": float(run.stdout)} if run.stdout else {}
    header("a million rows", "time", "over statsmodels'")
    for name, seconds in found.items():
        row(name, duration(seconds), seconds / next(iter(found.values())))


SECTIONS = {
    "clusters": against_peers,
    "school_samples": school_samples,
    "ledgers": monetary_units,
    "cluster_speed": speed,
}
