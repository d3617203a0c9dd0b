"""Bounds over waves, against confseq, BRAVO, ALPHA and Kaplan–Markov."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from measure import duration, geometric_mean, header, row, seconds, times

from skmhg import audit_classifier, compare_classifiers, estimate, sequential_ratio, sequential_sum
from skmhg.planning import choose_items, more_items_needed

POPULATIONS = "cifar10", "mnist", "imdb", "hatespeech", "compas"
WAVE, LOOKS, N_AUDITS = 100, np.array([300, 1000, 2000]), 30
PEER_BUDGETS, N_PEER_AUDITS = (150, 300, 600, 1000, 2000, 3500, 6000), 100
RISK, BALLOTS = 0.05, 1_000_000
# Waves, as parts of the sample that the peer expects.
WAVE_PARTS = 0.1, 0.25, 0.5, 1


def load(folder, name):
    rows = pd.read_csv(folder / f"scored_{name}.csv")
    return rows.loc[rows.index.repeat(rows["count"])].reset_index(drop=True)


def budgeted_lower(x, size, truncation, alpha=0.05):
    """Return confseq's lower bound for each row of labels, with bets for that many of them.

    This is the betting interval of Waudby-Smith and Ramdas (2024), without replacement. It looks
    after every label, and bisection replaces confseq's grid, which favours it.
    """
    t = np.arange(1, x.shape[1] + 1)
    means = (0.5 + x.cumsum(axis=1)) / (t + 1)
    errors = (x - means) ** 2
    variances = (0.25 + errors.cumsum(axis=1) - errors) / t
    stakes, before = np.sqrt(2 * np.log(2 / alpha) / (t[-1] * variances)), x.cumsum(axis=1) - x
    low, high = np.zeros((len(x), 1)), np.ones((len(x), 1))
    for _ in range(14):
        middle = (low + high) / 2
        rest = ((size * middle - before) / (size - t + 1)).clip(1e-9, 1)
        capital = np.log1p(np.minimum(stakes, truncation / rest) * (x - rest)).cumsum(axis=1)
        ruled_out = capital.max(axis=1, keepdims=True) > np.log(2 / alpha)
        low, high = np.where(ruled_out, middle, low), np.where(ruled_out, high, middle)
    return high[:, 0]


def peer_widths(right, rng):
    """Return confseq's mean width at each budget, with the best truncation and with its own."""
    labels = np.array([rng.permutation(right)[: PEER_BUDGETS[-1]] for _ in range(N_PEER_AUDITS)])

    def width(x, truncation):
        return np.mean(1 - sum(budgeted_lower(side, len(right), truncation) for side in (x, 1 - x)))

    widths = np.array(
        [[width(labels[:, :n], cut) for n in PEER_BUDGETS] for cut in (0.5, 0.75, 0.9)]
    )
    return widths.min(axis=0), widths[0]


def labels_for(widths, widths_of_peer):
    """Return the labels with which the peer has these mean widths, within its budgets."""
    return np.exp(np.interp(-np.log(widths), -np.log(widths_of_peer), np.log(PEER_BUDGETS)))


def audit_in_waves(items, use_scores, seed):
    """Return the accuracy's bounds at each of the `LOOKS`, told of that look and not."""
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

    def bounds(n_labels, planned):
        drawn = wave <= n_labels // WAVE
        options = {"metrics": "accuracy", "waves": wave.where(drawn), "planned_items": planned}
        report = audit_classifier(
            items["true"].where(drawn), items["predicted"], **options, **design
        )
        return report[["lower", "upper"]].to_numpy()[0]

    return [[bounds(n, n) for n in LOOKS], [bounds(n, None) for n in LOOKS]]


def savings(folder):
    """Count the labels that confseq, told its budget, needs for our width, over ours."""
    rng, ratios = np.random.default_rng(2027), {True: [], False: []}
    looks = [f"{told}: {n:,}" for told in ("planned", "not planned") for n in LOOKS]
    header("population", "scores", *looks, "misses")
    for name in POPULATIONS:
        items = load(folder, name)
        right = (items["predicted"] == items["true"]).to_numpy(float)
        peers = peer_widths(right, rng)
        for use_scores, n_audits in (True, N_AUDITS), (False, 3 * N_AUDITS):
            bounds = np.array([audit_in_waves(items, use_scores, seed) for seed in range(n_audits)])
            widths = np.diff(bounds).mean(axis=0)[..., 0]
            ratios[use_scores].append([labels_for(widths, peer) / LOOKS for peer in peers])
            missed = (bounds[..., 0] > right.mean()) | (bounds[..., 1] < right.mean())
            saved = (f"{ratio:.2f}" for ratio in ratios[use_scores][-1][0].ravel())
            row(name, "yes" if use_scores else "no", *saved, missed.mean())
    header("scores", "confseq's truncation", "planned: geometric mean", "median", "not planned")
    for use_scores, each in ratios.items():
        for peer, saved in zip(("best", "1/2"), np.swapaxes(each, 0, 1), strict=True):
            planned, plain = saved[:, 0].ravel(), saved[:, 1].ravel()
            summary = geometric_mean(planned), np.median(planned), geometric_mean(plain)
            row("yes" if use_scores else "no", peer, *summary)


def ballots_taken(draw_wave, **options):
    """Add waves until `sequential_sum` rules the threshold out; return the ballots drawn."""
    waves, side = [], "lower" if options["alternative"] == "greater" else "upper"
    goal = options.pop("goal", options.get("threshold"))
    while True:
        waves += [draw_wave(number) for number in range(len(waves), 2 * len(waves) + 12)]
        report = sequential_sum(np.array(waves), **options)
        done = report[side] > goal if side == "lower" else report[side] < goal
        if done.any():
            return report["n_labelled"][done].min()


def contest(margin):
    """Return the shares of the winner, the loser and the blank ballots."""
    return np.array([0.49 + margin / 2, 0.49 - margin / 2, 0.02])


def polling_peers(votes, reported, wave):
    """Return the ballots of BRAVO, judged after each wave or each ballot, and of ALPHA.

    The votes are 1, 0 and 1/2. ALPHA (Stark 2023) shrinks toward the reported result with weights
    of 100 and 1,000 ballots, and is judged after each ballot. All pay for whole waves.
    """
    t, before = np.arange(1, len(votes) + 1), votes.cumsum() - votes
    share = reported[0] / reported[:2].sum()
    bravo = np.log1p((2 * share - 1) * (2 * votes - 1)).cumsum()
    capitals, null = (
        [np.where(t % wave == 0, bravo, 0), bravo],
        (BALLOTS / 2 - before) / (BALLOTS - t + 1),
    )
    guess = reported[0] + reported[2] / 2
    for weight in 100, 1000:
        least = null + (guess - 0.5) / 2 / np.sqrt(weight + t - 1)
        eta = np.maximum((weight * guess + before) / (weight + t - 1), least)
        capitals.append(np.log(votes * eta / null + (1 - votes) * (1 - eta) / (1 - null)).cumsum())
    stops = [t[capital >= -np.log(RISK)].min(initial=len(t)) for capital in capitals]
    return np.ceil(np.array(stops) / wave) * wave


def polling_audit(truth, reported, waves, seed, with_peers):
    """Return our ballots with hints, and then the peers' or ours without hints."""
    rng = np.random.default_rng(seed)
    kinds = rng.permutation(
        np.repeat(np.arange(3, dtype=np.int8), (truth * BALLOTS).round().astype(int))
    )
    options = {"values": [1, -1, 0], "population_size": BALLOTS, "alternative": "greater"}

    def results(wave):
        def draw_wave(number):
            return np.bincount(kinds[number * wave : (number + 1) * wave], minlength=3)

        ours = ballots_taken(draw_wave, threshold=0, expected=reported, **options)
        if not with_peers:
            return ours, ballots_taken(draw_wave, goal=0, **options)
        votes = np.array([1, 0, 0.5])[kinds[: min(200 * waves[0], BALLOTS // 4)]]
        return ours, *polling_peers(votes, reported, wave)

    return [results(each) for each in waves]


def polling_waves(reported):
    """Return the waves' sizes, from BRAVO's average sample number."""
    steps = np.log(2 * reported[:2] / reported[:2].sum())
    expected = (steps[0] / 2 - np.log(RISK)) / (reported[:2] @ steps)
    return [round(part * expected) for part in WAVE_PARTS]


def polling():
    """Audit contests of a million ballots, 2% of them blank, whose margins are rightly reported."""
    n_audits = 400
    peers = "BRAVO", "BRAVO in order of drawing", "ALPHA, d=100", "ALPHA, d=1000"
    header("margin", "wave", "mean", "median", *(f"over {peer}" for peer in peers))
    ratios = []
    for margin in 0.02, 0.05, 0.1:
        truth, waves = contest(margin), polling_waves(contest(margin))
        taken = np.array(
            [polling_audit(truth, truth, waves, (waves[0], run), True) for run in range(n_audits)]
        )
        for wave, each in zip(waves, taken.swapaxes(0, 1), strict=True):
            ratios.append(each[:, 0].mean() / each[:, 1:].mean(axis=0))
            row(
                f"{margin:.0%}",
                wave,
                round(each[:, 0].mean()),
                round(np.median(each[:, 0])),
                *ratios[-1],
            )
    row("geometric mean", "", "", "", *geometric_mean(ratios))


def overstated():
    """Audit contests whose true margin is half the reported one, with hints and without."""
    n_audits = 60
    header("reported margin", "wave", "mean", "median", "over the mean without hints")
    for margin in 0.02, 0.05, 0.1:
        reported, waves = contest(margin), polling_waves(contest(margin))
        taken = np.array(
            [
                polling_audit(contest(margin / 2), reported, waves, (waves[0], run), False)
                for run in range(n_audits)
            ]
        )
        for wave, (ours, plain) in zip(waves, taken.transpose(1, 2, 0), strict=True):
            row(
                f"{margin:.0%}",
                wave,
                round(ours.mean()),
                round(np.median(ours)),
                ours.mean() / plain.mean(),
            )


def ties():
    """Audit tied contests that are reported as won, for 20 waves."""
    n_audits = 2000
    rng = np.random.default_rng(2027)
    header("reported margin", "wave", "certified")
    options = {"values": [1, -1, 0], "threshold": 0, "alternative": "greater"}
    for wave in polling_waves(contest(0.1))[::3]:
        waves = rng.multinomial(wave, contest(0), (n_audits, 20))
        lowest = [
            sequential_sum(each, expected=contest(0.1), **options)["p_value"].min()
            for each in waves
        ]
        row("10%", wave, np.mean(np.array(lowest) <= RISK))


def comparison():
    """Compare ballots with their records, against Kaplan–Markov (Lindeman and Stark 2012)."""
    n_audits = 100
    rng, overstatement, inflation = np.random.default_rng(2027), np.arange(-2, 3), 1.03905
    header(
        "margin", "errors of one vote", *(f"over Kaplan–Markov, waves of {p:g}" for p in WAVE_PARTS)
    )
    for margin, rate in (0.02, 0), (0.05, 0), (0.1, 0), (0.02, 0.001), (0.02, 0.005):
        gains = np.log1p(-overstatement / 2 / inflation) - np.log1p(-margin / 2 / inflation)
        clean = np.ceil(-np.log(RISK) / gains[2])
        shares = np.array([rate / 10, rate, 1 - 2.2 * rate, rate, rate / 10])
        options = {"values": overstatement, "threshold": margin, "alternative": "less"}
        audits = rng.choice(5, (n_audits if rate else 1, 100_000), p=shares)
        ratios = []
        for wave in np.ceil(np.multiply(WAVE_PARTS, clean)).astype(int):
            ours = peer = 0
            for kinds in audits:

                def draw_wave(number, kinds=kinds, wave=wave):
                    return np.bincount(kinds[number * wave : (number + 1) * wave], minlength=5)

                ours += ballots_taken(draw_wave, expected=[0, 0, 1, 0, 0], **options)
                peer += wave * (1 + (gains[kinds].cumsum() >= -np.log(RISK)).argmax() // wave)
            ratios.append(ours / peer)
        row(f"{margin:.0%}", f"{rate:.1%}", *ratios)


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
            true, predicted, metrics="accuracy", waves=wave, stratified=True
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

    header("2,000 labels in ten waves", "stratified by class", "at random")
    for n_classes, report, n_models in (100, audit_classifier, 1), (20, compare_classifiers, 2):
        true, wave = rng.integers(n_classes, size=10**5), rng.permutation(10**5) // 200 + 1.0
        errors = rng.integers(n_classes, size=(n_models, 10**5))
        models = np.where(rng.random(errors.shape) < 0.8, true, errors)
        true, wave = np.where(wave <= 10, [true, wave], np.nan)
        calls = (partial(report, true, *models, waves=wave, stratified=s) for s in (True, False))
        row(f"{report.__name__}, {n_classes} classes", *(duration(seconds(c)) for c in calls))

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
    "ballot-polling": polling,
    "ballot-overstated": overstated,
    "ballot-ties": ties,
    "ballot-comparison": comparison,
}
