"""Bounds over waves: labels saved and time taken, against confseq's ``hedged_cs``."""

from importlib.util import find_spec

import numpy as np
import pandas as pd
from measure import duration, geometric_mean, header, row, seconds, times

from skmhg import audit_classifier, estimate, sequential_ratio, sequential_sum
from skmhg.planning import choose_items, more_items_needed

POPULATIONS = "cifar10", "mnist", "imdb", "hatespeech", "compas"
WAVE, LOOKS, N_AUDITS = 100, np.array([300, 1000, 2000]), 30
# The peer is followed for up to this many labels, and its width noted after each step.
PEER_LABELS, PEER_STEP, N_PEER_AUDITS = 10_000, 50, 100


def load(folder, name):
    rows = pd.read_csv(folder / f"scored_{name}.csv")
    return rows.loc[rows.index.repeat(rows["count"])].reset_index(drop=True)


def hedged_widths(x, size, alpha=0.05, breaks=2000):
    """Follow the hedged capital process without replacement, with confseq's defaults.

    This is from Waudby-Smith and Ramdas (2024). The grid is twice as fine as confseq's,
    which favours it, and ruled-out means are dropped, which makes many audits affordable.
    """
    t = np.arange(1, len(x) + 1)
    means = (0.5 + x.cumsum()) / (t + 1)
    variances = np.append(0.25, ((0.25 + ((x - means) ** 2).cumsum()) / (t + 1))[:-1])
    stakes = np.sqrt(2 * np.log(2 / alpha) / (t * np.log1p(t) * variances))
    before, candidates = x.cumsum() - x, np.linspace(0, 1, breaks + 1)
    capital, widths = np.zeros((2, len(candidates), 1)), []
    for step in np.split(t - 1, len(x) // PEER_STEP):
        rest = (size * candidates[:, None] - before[step]) / (size - step)
        alive = ((rest >= 0) & (rest <= 1)).all(axis=1)
        rest = rest.clip(1e-9, 1 - 1e-9)
        bets = np.minimum(stakes[step], 0.5 / rest), -np.minimum(stakes[step], 0.5 / (1 - rest))
        capital = capital + np.log1p(np.array(bets) * (x[step] - rest)).cumsum(axis=2)
        alive &= capital.max(axis=(0, 2)) <= np.log(2 / alpha)
        candidates, capital = candidates[alive], capital[:, alive, -1:]
        widths.append((len(candidates) + 1) / breaks)
    return widths


def labels_for(widths, peer_widths):
    """Return the labels with which the peer has these mean widths, or all that it was given."""
    labels = PEER_STEP * np.arange(1, len(peer_widths) + 1)
    return np.exp(np.interp(-np.log(widths), -np.log(peer_widths), np.log(labels)))


def audit_in_waves(items, use_scores, seed):
    """Return the accuracy's bounds at each of the `LOOKS`."""
    if use_scores:
        chosen, labels = None, None
        for _ in range(LOOKS[-1] // WAVE):
            options = {"previous": chosen, "y_true": labels, "random_state": seed}
            chosen = choose_items(items["predicted"], items["score"], WAVE, **options)
            labels = items["true"].where(chosen["wave"].notna())
        wave, design = chosen["wave"].astype(float), {"strata": chosen["stratum"]}
    else:
        order = np.random.default_rng(seed).permutation(len(items))
        wave, design = pd.Series(order // WAVE + 1.0), {"stratified": False}
    bounds = []
    for n_labels in LOOKS:
        drawn = wave <= n_labels // WAVE
        report = audit_classifier(
            items["true"].where(drawn),
            items["predicted"],
            metrics="accuracy",
            waves=wave.where(drawn),
            **design,
        )
        bounds.append(report[["lower", "upper"]].to_numpy()[0])
    return bounds


def savings(folder):
    rng, ratios = np.random.default_rng(2027), {True: [], False: []}
    header("population", "scores", *(f"saving at {n:,}" for n in LOOKS), "width at 1,000", "misses")
    for name in POPULATIONS:
        items = load(folder, name)
        right = (items["predicted"] == items["true"]).to_numpy(float)
        most = min(PEER_LABELS, len(right) // PEER_STEP * PEER_STEP)
        runs = [
            hedged_widths(rng.permutation(right)[:most], len(right)) for _ in range(N_PEER_AUDITS)
        ]
        for use_scores, n_audits in (True, N_AUDITS), (False, 4 * N_AUDITS):
            bounds = np.array([audit_in_waves(items, use_scores, seed) for seed in range(n_audits)])
            widths = np.diff(bounds).mean(axis=0)[:, 0]
            ratios[use_scores].append(labels_for(widths, np.mean(runs, axis=0)) / LOOKS)
            missed = (bounds[..., 0] > right.mean()) | (bounds[..., 1] < right.mean())
            savings = (f"{ratio:.2f}" for ratio in ratios[use_scores][-1])
            misses = f"{missed.any(axis=1).sum()} of {n_audits}"
            row(name, "yes" if use_scores else "no", *savings, widths[1], misses)
    for use_scores, each in ratios.items():
        by_look = (f"{ratio:.2f}" for ratio in geometric_mean(each))
        overall = f"geometric mean {geometric_mean(np.ravel(each)):.2f}"
        row(overall, "yes" if use_scores else "no", *by_look, "", "")


def one_wave(folder):
    """Compare one wave over six score bands with the sum of the exact bounds on their errors."""
    rng = np.random.default_rng(2027)
    header("one wave of six strata: width over summed exact bounds", "120 labels", "300", "1,200")
    for name in POPULATIONS:
        items = load(folder, name)
        band = np.argsort(np.argsort(items["score"], kind="stable")) * 6 // len(items)
        population = pd.crosstab(band, items["predicted"] == items["true"]).to_numpy()
        sizes, ratios = population.sum(axis=1), []
        for each in (20, 50, 200):
            ours = summed = 0
            for _ in range(N_AUDITS):
                table = np.array([rng.multivariate_hypergeometric(h, each) for h in population])
                report = sequential_sum([table], [(..., 0)], group_sizes=sizes)
                cells = estimate(table, group_sizes=sizes).query("category == 0")
                ours += (report["upper"] - report["lower"]).sum()
                summed += (cells["upper"] - cells["lower"]).sum()
            ratios.append(f"{ours / summed:.2f}")
        row(name, *ratios)


def random_waves(n_waves, n_strata, per_stratum):
    hits = np.random.default_rng(0).binomial(per_stratum, 0.9, (n_waves, n_strata))
    return list(np.stack([hits, per_stratum - hits], axis=-1))


def speed():
    """Time 20 waves against the peer, and then ever more waves and strata."""
    rng = np.random.default_rng(0)
    right, wave = rng.random(10_000) < 0.9, rng.permutation(10_000) // WAVE + 1.0
    predicted, wave[wave > 20] = rng.integers(0, 2, 10_000), np.nan
    true = np.where(wave > 0, np.where(right, predicted, 1 - predicted), np.nan)
    tables, sizes = random_waves(20, 5, 20), [2000] * 5
    calls = {
        "sequential_sum": lambda: sequential_sum(tables, [(..., 0)], group_sizes=sizes),
        "sequential_ratio": lambda: sequential_ratio(
            tables, [(0, 0)], [(..., 0)], group_sizes=sizes
        ),
        "audit_classifier": lambda: audit_classifier(
            true, predicted, metrics="accuracy", waves=wave
        ),
    }
    peer = None
    if find_spec("confseq"):
        from confseq.betting import hedged_cs

        with np.errstate(over="ignore"):
            peer = seconds(lambda: hedged_cs(right[wave > 0] * 1.0, N=10_000), budget=2)
    header("20 waves of 100", "time", f"hedged_cs: {duration(peer) if peer else 'not installed'}")
    for name, call in calls.items():
        ours = seconds(call)
        row(name, duration(ours), times(peer / ours) if peer else "")

    header("waves", "strata", "sequential_sum", "sequential_ratio")
    for n_waves, n_strata in (20, 10), (200, 10), (2000, 10), (20, 100), (20, 1000):
        tables, sizes = random_waves(n_waves, n_strata, 10), [10**6] * n_strata
        calls = (
            lambda t=tables, s=sizes: sequential_sum(t, [(..., 0)], group_sizes=s),
            lambda t=tables, s=sizes: sequential_ratio(t, [(0, 0)], [(..., 0)], group_sizes=s),
        )
        row(n_waves, n_strata, *(duration(seconds(call)) for call in calls))


def forecasts():
    """Compare `more_items_needed`, asked after 300 items, with the items that a width then took."""
    rng = np.random.default_rng(2027)
    header("rate", "population", "goal: width", "items taken over forecast: 10%", "median", "90%")
    for rate, size, width in (
        (0.5, 10**6, 0.06),
        (0.1, 10**6, 0.04),
        (0.1, 3000, 0.04),
        (0.01, 10**6, 0.015),
    ):
        ratios = []
        for _ in range(60):
            marked = (rng.choice(size, min(size, 8000), replace=False) < rate * size).reshape(
                -1, WAVE
            )
            tables = np.stack([marked.sum(axis=1), (~marked).sum(axis=1)], axis=-1)
            report = sequential_sum(tables, [0], population_size=size)
            forecast = more_items_needed(report[:3], width=width * size, population_size=size)
            taken = report["n_labelled"][report["upper"] - report["lower"] <= width * size].min()
            ratios.append((taken - 300) / forecast["more_items"].item())
        row(
            f"{rate:g}",
            f"{size:,}",
            f"{width:g}",
            *(f"{q:.2f}" for q in np.quantile(ratios, [0.1, 0.5, 0.9])),
        )


SECTIONS = {
    "wave-speed": speed,
    "wave-forecasts": forecasts,
    "waves": savings,
    "one-wave": one_wave,
}
