"""The squared error of the default estimate, and the coverage of its credible intervals."""

import datasets
import numpy as np
from measure import geometric_mean, header, row

from skmhg import XOnlyBayes, XYBayes

PAPER = {"prior": "uniform", "concentration": np.inf}


def fitted(population, samples, sizes_known, **options):
    """Yield (model, rows, truth): each draw of the tables is fitted by itself."""
    kind, alone = XYBayes if sizes_known else XOnlyBayes, len(population) == 1
    model = kind(
        population_size="size", table_shape=population.shape[1:], pool_tables=not alone, **options
    )
    truth = population.repeat(len(samples), axis=0) if alone else population
    for tables in [samples[:, 0]] if alone else samples:
        X = datasets.as_rows(tables, truth, sizes_known)
        yield model.fit(X), X, truth.reshape(len(X), -1)


def error_ratio(population, samples, sizes_known, **options):
    """Divide the squared error of the shares by that of post-stratification, or expansion."""
    size = population.sum(axis=(1, 2), keepdims=True)
    baseline = samples / samples.sum(axis=(2, 3), keepdims=True)
    if sizes_known:
        filled = np.where(
            samples.any(axis=3, keepdims=True), samples, samples.sum(axis=2, keepdims=True)
        )
        baseline = (
            filled
            / filled.sum(axis=3, keepdims=True)
            * population.sum(axis=2, keepdims=True)
            / size
        )
    error = sum(
        (((model.predict(X) - truth) / truth.sum(axis=1, keepdims=True)) ** 2).sum()
        for model, X, truth in fitted(population, samples, sizes_known, **options)
    )
    return error / ((baseline - population / size) ** 2).sum()


def settings(folder, cells_in_all):
    rng = np.random.default_rng(2027)
    for name, sample_size in (datasets.SINGLE | datasets.MANY).items():
        population = datasets.load(folder, name)
        n_draws = int(np.clip(cells_in_all // population.size, 10, 4000))
        yield name, population, datasets.draw(rng, population, sample_size, n_draws)


def real_populations(folder):
    header(
        "population",
        "sample alone",
        "sizes known",
        "paper's prior, alone",
        "paper's prior, sizes known",
    )
    results = []
    for name, population, samples in settings(folder, 10**6):
        results.append(
            [
                error_ratio(population, samples, known, **o)
                for o in ({}, PAPER)
                for known in (False, True)
            ]
        )
        row(name, *results[-1])
    ours, paper = geometric_mean(np.reshape(geometric_mean(results), (2, 2)).T)
    print(f"\nGeometric mean: {ours:.3f}; with the paper's prior {paper:.1f}.")


def credible_intervals(folder):
    header(
        "population",
        "each cell, alone",
        "each cell, sizes known",
        "all cells, alone",
        "all cells, sizes known",
    )
    for name, population, samples in settings(folder, 10**5):
        results = []
        for simultaneous in (False, True):
            for known in (False, True):
                covered = []
                for model, X, truth in fitted(
                    population, samples, known, simultaneous=simultaneous
                ):
                    bounds = model.predict_interval(X)
                    inside = (bounds[..., 0] <= truth) & (truth <= bounds[..., 1])
                    covered.append(inside.all(axis=1) if simultaneous else inside)
                results.append(float(np.mean(covered)))
        row(name, *results)


def hard_cases(rng):
    """Yield families of (population, sample size, stratified) where shrinking should not help."""

    def table(shares, size=10**5):
        return np.rint(np.array([shares]) / np.sum(shares) * size).astype(int)

    def random_tables(n_tables, shape, strength):
        shares = rng.dirichlet(np.full(np.prod(shape), strength), n_tables)
        return rng.multinomial(5000, shares).reshape(-1, *shape)

    def dominant(share, side):
        shares = np.full((side, side), (1 - share) / (side * side - 1))
        shares[0, 0] = share
        return table(shares)

    def odd_class(accuracy):
        shares = np.eye(10) * 980 + 2
        shares[3] = 1000 * (1 - accuracy) / 9
        shares[3, 3] = 1000 * accuracy
        return table(shares)

    yield (
        "unrelated tables",
        [(random_tables(n, (3, 4), s), 60, False) for n in (2, 5, 50) for s in (0.2, 1)],
    )
    alike = [rng.dirichlet(np.full(4, s), 60) for s in (0.05, 0.3)]
    yield (
        "unrelated tables of alike groups",
        [
            (rng.multinomial(3000, np.tile(a, 8) / 8).reshape(60, 8, 4), n, False)
            for a in alike
            for n in (8, 40)
        ],
    )
    opposite = (
        [[90, 8, 2], [2, 8, 90]],
        [[5, 95], [95, 5]],
        [[70, 30], [30, 70]],
        [[9, 1, 0], [0, 1, 9], [1, 9, 0]],
    )
    yield "opposite groups", [(table(t), n, False) for t in opposite for n in (40, 200)]
    yield (
        "one dominant cell",
        [(dominant(s, k), 200, False) for s in (0.8, 0.95, 0.99) for k in (2, 4)],
    )
    yield "one class unlike the rest", [(odd_class(a), 300, False) for a in (0.1, 0.5, 0.85)]
    yield (
        "2×2 tables",
        [(random_tables(1, (2, 2), s), n, False) for s in (1, 2, 5, 20) for n in (30, 100, 1000)],
    )
    yield (
        "large samples",
        [(random_tables(1, (4, 6), s) * 100, 20_000, False) for s in (0.2, 1, 10)],
    )
    yield (
        "stratified samples",
        [(random_tables(1, (k, k), s), 30 * k, True) for s in (0.3, 1) for k in (2, 3, 6)],
    )


def robustness():
    rng = np.random.default_rng(2027)
    header("hard cases", "populations", "worst, sample alone", "worst, sizes known")
    for name, cases in hard_cases(rng):
        alone, known = [], []
        for population, sample_size, stratified in cases:
            n_draws = 3000 if len(population) == 1 else 600 // len(population)
            samples = datasets.draw(rng, population, sample_size, n_draws, stratified)
            alone += [] if stratified else [error_ratio(population, samples, False)]
            known.append(error_ratio(population, samples, True))
        row(name, len(cases), max(alone, default="–"), max(known))

    header("bundled population", "sample alone", "sizes known")
    results = []
    for name, population, sample_size in datasets.bundled():
        samples = datasets.draw(rng, population, sample_size, 1000 // len(population))
        results.append([error_ratio(population, samples, known) for known in (False, True)])
        row(name, *results[-1])
    print(f"\nGeometric mean: {geometric_mean(np.ravel(results)):.3f}.")
