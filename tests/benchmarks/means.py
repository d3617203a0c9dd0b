"""estimate_mean beside the t interval and, where it is installed, ppi-python's PPI++."""

import time
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from measure import duration, header, megabytes, row, times
from scipy import stats

from skmhg import estimate_mean
from skmhg.planning import choose_items

N_DRAWS = 400
LABELS = 30, 100, 300
# The populations that were in view when the constants were set.
TUNED_ON = {"summaries", "coherence", "consistency", "fluency", "relevance"}
TUNED_ON |= {"exponential", "lognormal 1", "lognormal 1.5", "Pareto 2.5", "90% zeros"}


def judged(folder):
    """Yield the name, values, proxy and bounds of each population."""
    summaries = pd.read_csv(folder / "judged_summaries.csv")
    frames = {"summaries": summaries, **dict(iter(summaries.groupby("aspect")))}
    frames |= {name: pd.read_csv(folder / f"judged_{name}.csv") for name in ("prompts", "reviews")}
    for name, frame in frames.items():
        yield name, frame["human"].to_numpy(float), frame["gpt_4o"].to_numpy(float), (1, 5)
    schools = pd.read_csv(folder / "items_schools.csv")
    yield "schools", *schools[["api00", "api99"]].to_numpy(float).T, (200, 1000)


def ends(report):
    return report["lower"].iloc[0], report["upper"].iloc[0]


def at_random(rng, y, n):
    return np.where(rng.permutation(len(y)) < n, y, np.nan)


def t_interval(found, size=np.inf):
    found = found[~np.isnan(found)]
    error = stats.sem(found) * np.sqrt(1 - len(found) / size)
    return found.mean() + stats.t.ppf([0.025, 0.975], len(found) - 1) * error


def ppi(found, x):
    if find_spec("ppi_py") is None:
        return np.nan, np.nan
    from ppi_py import ppi_mean_ci

    seen = ~np.isnan(found)
    return np.ravel(ppi_mean_ci(found[seen], x[seen], x[~seen], alpha=0.05))


def summary(intervals, truth, unit):
    """Return the coverage, and the mean and median width, of (draws, methods, 2)."""
    lower, upper = np.transpose(intervals)
    width = (upper - lower) / unit
    covered = ((lower <= truth) & (truth <= upper)).mean(axis=1)
    return np.column_stack([covered, width.mean(axis=1), np.median(width, axis=1)])


def cells(results):
    return ["{:.3f}, {:.3f} ({:.2f})".format(*each) for each in results]


def mark(name):
    return name + " (tuned on)" * (name in TUNED_ON)


def _compare(folder, names, draw, variance):
    print("\nCoverage, and the mean (median) width over that of the normal interval that knows the")
    print(f"residuals' variance; {N_DRAWS} draws. The proxy is gpt_4o, or last year's score.")
    header("population", "labels", *names)
    for n in LABELS:
        groups = {"judged, tuned on": [], "judged, others": []}
        for name, y, x, bounds in judged(folder):
            rng, explained = np.random.default_rng(n), np.corrcoef(y, x)[0, 1] ** 2
            unit = 3.92 * y.std() * np.sqrt(variance(explained, n, len(y)))
            results = summary([draw(rng, y, x, bounds, n) for _ in range(N_DRAWS)], y.mean(), unit)
            row(mark(name), n, *cells(results))
            if name != "schools":
                groups["judged, tuned on" if name in TUNED_ON else "judged, others"].append(results)
        for group, each in groups.items():
            row(f"**{group}**", n, *cells(np.mean(each, axis=0)))


def proxy(folder):
    """The rows are the population."""

    def draw(rng, y, x, bounds, n):
        found, mean = at_random(rng, y, n), partial(estimate_mean, bounds=bounds, proxy=x)
        plan = choose_items(x, None, n, metric="mean", random_state=rng)
        chosen = mean(np.where(plan["wave"].notna(), y, np.nan), design=plan)
        ours = ends(mean(found, stratified=False))
        return ours, ends(chosen), ppi(found, x), t_interval(found, len(y))

    names = "random labels", "chosen labels", "PPI++", "t"
    _compare(folder, names, draw, lambda explained, n, size: (1 - explained) * (1 / n - 1 / size))


def proxy_of_a_sample(folder, n_rows=1000):
    """The rows are themselves a sample, as PPI assumes."""

    def draw(rng, y, x, bounds, n):
        rows = rng.integers(len(y), size=n_rows)
        found, design = at_random(rng, y[rows], n), {"stratified": False, "population_size": np.inf}
        ours = estimate_mean(found, bounds=bounds, proxy=x[rows], **design)
        return ends(ours), ppi(found, x[rows]), t_interval(found)

    names = f"{n_rows:,} rows", "PPI++", "t"
    _compare(folder, names, draw, lambda explained, n, _: (1 - explained) / n + explained / n_rows)


def poor_proxies():
    rng, size = np.random.default_rng(0), 3000
    quality, noise = rng.normal(size=(2, size))
    good = quality + 0.7 * rng.normal(size=size)
    values = {"ratings": np.clip(np.round(3.5 + quality), 1, 5)}
    values |= {f"{p:.0%} pass": quality < stats.norm.ppf(p) for p in (0.5, 0.9, 0.98)}
    proxies = {
        "useless": noise,
        "ten useless labels": rng.integers(10, size=size).astype(str),
        "good": good,
        "good, 1% at -1e6": np.where(rng.random(size) < 0.01, -1e6, good),
        "exp(-5 good)": np.exp(-5 * good),
    }
    print("\nCoverage, and the mean (median) width over that without a proxy; 100 labels.")
    header("values", "none", *proxies)
    for name, y in values.items():
        intervals = []
        for _ in range(N_DRAWS):
            found = pd.array(at_random(rng, y, 100), "boolean" if y.dtype == bool else float)
            mean = partial(
                estimate_mean, found, bounds=(y.min() * 1, y.max() * 1), stratified=False
            )
            intervals.append([ends(mean(proxy=x)) for x in (None, *proxies.values())])
        results = summary(intervals, y.mean(), 1)
        row(name, *cells(results / [1, *results[0, 1:]]))


def proxy_designs(folder):
    frame = pd.read_csv(folder / "items_schools.csv")
    y, kind, district = frame["api00"], frame["stype"], frame["dnum"]
    mean = partial(estimate_mean, bounds=(200, 1000))
    plain, high = partial(mean, stratified=False), y[kind == "H"].mean()
    grade = partial(pd.cut, bins=[0, 600, 750, 1000], labels=["low", "middle", "high"])

    def items(rng):
        return rng.permutation(len(y)) < 200

    def by_kind(rng):
        return pd.Series(rng.random(len(y))).groupby(kind).rank() <= 50

    def districts(rng):
        return district.isin(rng.choice(district.unique(), 30, replace=False))

    # Each setting's draw, its call, and the truth of its first row.
    settings = {
        "strata": (by_kind, partial(mean, strata=kind), y.mean()),
        "slice": (items, partial(plain, by=kind != "H"), high),
        "gap": (
            items,
            partial(plain, by=kind != "H", reference=True),
            high - y[kind != "H"].mean(),
        ),
        "total": (items, partial(plain, total=True), y.sum()),
        "ratio": (
            items,
            partial(plain, denominator=frame["meals"]),
            y.sum() / frame["meals"].sum(),
        ),
        "share of a label": (
            items,
            lambda found, proxy: estimate_mean(grade(found), proxy=proxy, stratified=False),
            (y <= 600).mean(),
        ),
        "30 districts": (districts, partial(plain, clusters=district), y.mean()),
    }
    proxies = {
        "last year's score": frame["api99"],
        "its grade": grade(frame["api99"]),
        "free meals": frame["meals"],
        "useless": np.random.default_rng(0).normal(size=len(y)),
    }
    print("\nCoverage, and the mean (median) width over that without a proxy; the schools.")
    header("design", "none", *proxies)
    for name, (draw, call, truth) in settings.items():
        rng = np.random.default_rng(1)
        samples = (y.where(draw(rng)) for _ in range(N_DRAWS))
        intervals = [[ends(call(s, proxy=x)) for x in (None, *proxies.values())] for s in samples]
        results = summary(intervals, truth, 1)
        row(name, *cells(results / [1, *results[0, 1:]]))


def skewed(folder):
    rng, size = np.random.default_rng(0), 20_000
    populations = {
        "exponential": rng.exponential(size=size),
        "lognormal 1": rng.lognormal(0, 1, size),
        "lognormal 1.5": rng.lognormal(0, 1.5, size),
        "Pareto 2.5": rng.pareto(2.5, size),
        "90% zeros": rng.exponential(size=size) * (rng.random(size) < 0.1),
        "gamma 0.2": rng.gamma(0.2, size=size),
        "Weibull 0.5": rng.weibull(0.5, size),
        "lognormal 2": rng.lognormal(0, 2, size),
        "enrolment": pd.read_csv(folder / "items_schools.csv")["enroll"].dropna().to_numpy(),
        "book values": pd.read_csv(folder / "items_ledger.csv")["bookValue"].to_numpy(),
    }
    for name in ("patients", "stormfixes"):
        records = pd.read_csv(folder / f"clustered_{name}.csv")
        populations[name] = records["value"].repeat(records["count"]).to_numpy(float)
    print("\nCoverage, and the mean (median) width over that of the normal interval that knows the")
    print(f"variance; {N_DRAWS} draws.")
    header("population", "labels", "up to the true largest", "no upper end", "t")
    for name, y in populations.items():
        for n in LABELS:
            intervals = [
                [ends(estimate_mean(found, bounds=(0, most))) for most in (y.max(), np.inf)]
                + [t_interval(found)]
                for found in rng.choice(y, (N_DRAWS, n))
            ]
            row(mark(name), n, *cells(summary(intervals, y.mean(), 3.92 * y.std() / np.sqrt(n))))


def _cpu_seconds(*calls, repeats):
    """Return the least time of each call, taking turns."""
    taken = np.empty((repeats, len(calls)))
    for at in np.ndindex(taken.shape):
        start = time.process_time()
        calls[at[1]]()
        taken[at] = time.process_time() - start
    return taken.min(axis=0)


def mean_speed():
    y = np.random.default_rng(0).lognormal(size=2000)
    calls = {
        "estimate_mean": partial(estimate_mean, y, bounds=(0, np.inf)),
        "SciPy's bootstrap": partial(stats.bootstrap, (y,), np.mean),
        "its percentiles, in batches": partial(
            stats.bootstrap, (y,), np.mean, method="percentile", batch=100
        ),
    }
    taken = _cpu_seconds(*calls.values(), repeats=7)
    header("2,000 values", "time", "over ours")
    for name, each in zip(calls, taken, strict=True):
        row(name, duration(each), times(each / taken[0]))


def _large_calls(size):
    rng, mean = np.random.default_rng(0), partial(estimate_mean, bounds=(0, np.inf))
    y, by = rng.lognormal(size=size), rng.integers(1000, size=size)
    yield "all inspected", partial(mean, y, by=by)
    yield "one slice holds 90%", partial(mean, y, by=by * (rng.random(size) < 0.1))
    some, x = np.where(rng.random(size) < 0.01, y, np.nan), y + rng.random(size)
    yield "1% inspected, with a proxy", partial(mean, some, by=by, proxy=x, stratified=False)


def mean_scale():
    header("1,000 slices, no two values equal", "10^6 rows", "10^7 rows", "memory")
    for (name, small), (_, large) in zip(_large_calls(10**6), _large_calls(10**7), strict=True):
        taken = _cpu_seconds(small, large, repeats=2)
        row(name, *map(duration, taken), f"{megabytes(large):.0f} MB")


_OF_PROXIES = proxy, proxy_of_a_sample, poor_proxies, proxy_designs
SECTIONS = {each.__name__: each for each in (*_OF_PROXIES, skewed, mean_speed, mean_scale)}
