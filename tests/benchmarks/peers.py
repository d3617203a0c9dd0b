"""Speed as a ratio to other tools, measured in the same run."""

import shutil
import subprocess
from functools import partial

import numpy as np
import pandas as pd
from measure import duration, header, megabytes, row, seconds, times
from scipy import stats
from sklearn.metrics import classification_report
from statsmodels.stats.proportion import multinomial_proportions_confint, proportion_confint

import skmhg
from skmhg.evaluation import SamplingDesign, cross_simulate, exact_coverage

# 870 items in 10 cells that range from rare to a third of the whole.
TYPICAL = np.array([6, 10, 17, 28, 45, 68, 96, 130, 190, 280])
R_TIMER = """
if (requireNamespace("DescTools", quietly = TRUE)) {{
  x <- c({counts}); run <- function() DescTools::MultinomCI(x, method = "{method}")
  for (i in 1:3) run()
  n <- 0; start <- Sys.time()
  while ((spent <- as.numeric(Sys.time() - start, units = "secs")) < 1) {{ run(); n <- n + 1 }}
  cat(spent / n)
}}"""


def desctools_seconds(counts, method):
    if not shutil.which("Rscript"):
        return None
    script = R_TIMER.format(counts=",".join(map(str, counts)), method=method)
    output = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True, check=True)
    return float(output.stdout) if output.stdout else None


def bounds(model, X):
    return model.fit(X).predict_interval(X)


def published_methods():
    rng = np.random.default_rng(2027)
    sizes = [np.array([3, 3, 1, 5]), TYPICAL]
    sizes += [
        rng.multinomial(n, rng.dirichlet(np.full(k, 2))) for k, n in ((50, 2000), (200, 20_000))
    ]
    header("method", "cells, items", "call", "time per table", "statsmodels", "DescTools")
    for kind, method in (
        (skmhg.SisonGlazInterval, "sison-glaz"),
        (skmhg.GoodmanInterval, "goodman"),
    ):
        for counts in sizes:
            peers = (
                seconds(partial(multinomial_proportions_confint, counts, method=method)),
                desctools_seconds(counts, method.replace("-", "")),
            )
            batch, one = rng.multinomial(counts.sum(), counts / counts.sum(), 10_000), counts[None]
            ours = {
                "batch": seconds(partial(bounds, kind(), batch)) / len(batch),
                "one table": seconds(partial(bounds, kind(), one)),
            }
            if counts is TYPICAL:
                ours["batch, fitted"] = seconds(
                    partial(kind().fit(one).predict_interval, batch)
                ) / len(batch)
                ours["one table, fitted"] = seconds(partial(kind().fit(one).predict_interval, one))
                ours["`estimate`"] = seconds(partial(skmhg.estimate, counts, method=method))
            for call, time in ours.items():
                ratios = ("–" if peer is None else times(peer / time) for peer in peers)
                row(method, f"{len(counts)}, {counts.sum():,}", call, duration(time), *ratios)

    peer = seconds(partial(multinomial_proportions_confint, TYPICAL))
    batch = rng.multinomial(870, TYPICAL / 870, 10_000)
    header("against statsmodels' Goodman", "batch", "one table")
    for name in ("QuesenberryHurst", "FitzpatrickScott", "Wald", "WaldCC"):
        model = getattr(skmhg, f"{name}Interval")()
        row(
            name,
            *(
                times(peer * len(X) / seconds(partial(bounds, model, X)))
                for X in (batch, batch[:1])
            ),
        )


def exact_intervals():
    """Time the default call on tables of 8 cells and 300 to 1,500 items."""
    rng = np.random.default_rng(2027)
    samples = rng.integers(300, 1501, 20_000)
    X = rng.multinomial(samples, rng.dirichlet(np.ones(8), len(samples)))
    header("our call", "time", "against", "our time over theirs")

    def one_table(tables, **options):
        return np.mean([seconds(partial(skmhg.estimate, x, **options), 0.1) for x in tables])

    def compare(name, time, baseline, peer):
        row(name, duration(time), baseline, f"{time / peer:.2f}")

    tables = X[:10]
    tests = (partial(stats.binomtest, int(x[0]), int(x.sum())) for x in tables)
    peer = np.mean([seconds(lambda test=test: test().proportion_ci(), 0.1) for test in tests])
    small, baseline = one_table(tables), "`binomtest(k, n).proportion_ci()`"
    compare("`estimate`, one table", small, baseline, peer)
    compare("the same, finite population", one_table(tables, population_size=10**5), baseline, peer)
    pairs = np.column_stack([tables[:, 0], tables[:, 1:].sum(axis=1)])
    compare("the same, two categories", one_table(pairs), baseline, peer)

    peer = seconds(partial(proportion_confint, X, samples[:, None], 0.05 / 8, "beta"), 2)
    for name, size in (
        ("`ExactInterval`, 20,000 different tables", None),
        ("the same, finite population", 10**5),
    ):
        time = seconds(partial(bounds, skmhg.ExactInterval(population_size=size), X), 2)
        compare(name, time, '`proportion_confint(method="beta")`', peer)

    huge = rng.multinomial(10**10, tables / tables.sum(axis=1, keepdims=True))
    baseline = "`estimate`, one table"
    compare("`estimate` on 10^10 items", one_table(huge), baseline, small)
    options = {"group_counts": [4 * 10**13, 6 * 10**13], "population_size": 10**15}
    time = one_table(tables.reshape(-1, 2, 4), **options)
    compare("`estimate` with 10^14 group counts", time, baseline, small)


def bisection(counts, size):
    """Bonferroni's bounds by vectorised bisection over SciPy's hypergeometric."""
    sample, size = counts.sum(axis=1, keepdims=True), size[:, None]
    for count in (counts, sample - counts):
        low, high = count, size - sample + count + 1
        while (high - low > 1).any():
            middle = (low + high) // 2
            kept = stats.hypergeom.cdf(count, size, middle, sample) > 0.05 / (2 * counts.shape[1])
            low, high = np.where(kept, middle, low), np.where(kept, high, middle)
    return low


def coverage_loop(shares):
    covered = 0
    for counts in np.random.default_rng(0).multinomial(870, shares, 10_000):
        lower, upper = multinomial_proportions_confint(counts, method="goodman").T
        covered += ((lower <= shares) & (shares <= upper)).all()
    return covered / 10_000


def other_baselines():
    rng = np.random.default_rng(2027)
    header("call", "time", "peak memory", "baseline", "faster by")

    def compare(name, call, baseline, peer):
        time = seconds(call)
        row(
            name,
            duration(time),
            f"{megabytes(call):.0f} MB",
            baseline,
            times(peer / time) if peer else "–",
        )

    counts = rng.multinomial(100, rng.dirichlet(np.ones(10), 100_000))
    model = skmhg.ExactInterval(population_size="size")
    for low, high in ((2, 3), (3, 4), (4, 6), (14, 15)):
        size = rng.integers(2 * 10**low, 10**high, len(counts))
        # SciPy is timed on a part of the tables, and cannot finish the largest populations.
        peer = high < 10 and 500 * seconds(partial(bisection, counts[:200], size[:200]))
        call = partial(bounds, model, pd.DataFrame(counts).assign(size=size))
        compare(
            f"`ExactInterval`, 100,000 tables, populations to 10^{high}",
            call,
            "SciPy bisection",
            peer,
        )

    X = rng.multinomial(50, rng.dirichlet(np.arange(1, 17) / 4, 100_000))
    learned = skmhg.XYBayes(population_size=5000, table_shape=(4, 4))
    fixed = skmhg.XYBayes(
        population_size=5000, table_shape=(4, 4), prior="uniform", concentration=16
    )
    peer = seconds(lambda: fixed.fit(X).predict(X))
    compare(
        "learned prior, 100,000 tables of 16 cells",
        lambda: learned.fit(X).predict(X),
        "fixed prior",
        peer,
    )
    peer = 10_000 * seconds(lambda: learned.fit(X[:1]).predict(X[:1]))
    learned.set_params(pool_tables=False)
    call = partial(learned.fit(X[:1]).predict, X[:10_000])
    compare("10,000 of them, each with its own prior", call, "a loop of fits", peer)

    shares, design = TYPICAL / 870, SamplingDesign(870)
    arguments, peer = (
        (skmhg.GoodmanInterval(), shares, design),
        seconds(partial(coverage_loop, shares), 2),
    )
    compare("`exact_coverage`", partial(exact_coverage, *arguments), "statsmodels loop", peer)
    call = partial(cross_simulate, *arguments, n_draws=10_000, scoring="joint_coverage")
    compare("`cross_simulate`", call, "statsmodels loop", peer)

    truth = rng.integers(0, 10, 20_000)
    predicted = np.where(rng.random(20_000) < 0.9, truth, rng.integers(0, 10, 20_000))
    call = partial(
        skmhg.audit_classifier, np.where(np.arange(20_000) < 500, truth, np.nan), predicted
    )
    peer = 10 * seconds(partial(classification_report, truth, predicted))
    compare(
        "`audit_classifier`, 20,000 items, 10 classes", call, "10 × `classification_report`", peer
    )

    records = pd.DataFrame(
        rng.integers(0, [1000, 4, 5], (10**7, 3)), columns=["t", "g", "category"]
    )
    for kind, frame in (("integer", records), ("text", records.astype(str))):
        peer = seconds(partial(pd.crosstab, frame["t"], [frame["g"], frame["category"]]))
        call = partial(skmhg.Tabulator(table="t", group="g").fit_transform, frame)
        compare(f"`Tabulator`, 10^7 {kind} records", call, "`pandas.crosstab`", peer)


SECTIONS = {"peers": published_methods, "exact": exact_intervals, "targets": other_baselines}
