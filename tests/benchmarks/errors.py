"""The squared error of the default estimate, and the coverage of its credible intervals."""

from functools import partial

import datasets
import numpy as np
import pandas as pd
from measure import duration, geometric_mean, header, megabytes, row, seconds

from skmhg import ExactInterval, XOnlyBayes, XYBayes, predict_sum

PAPER = {"prior": "uniform", "concentration": np.inf}


def fitted(population, samples, sizes_known, covariates=None, **options):
    """Yield (model, rows, truth): each draw of the tables is fitted by itself."""
    kind, alone = XYBayes if sizes_known else XOnlyBayes, len(population) == 1
    model = kind(
        population_size="size", table_shape=population.shape[1:], pool_tables=not alone, **options
    )
    truth = population.repeat(len(samples), axis=0) if alone else population
    for tables in [samples[:, 0]] if alone else samples:
        X = datasets.as_rows(tables, truth, sizes_known)
        if covariates is not None:
            X = X.join(covariates)
            model.set_params(covariates=list(covariates))
        yield model.fit(X), X, truth.reshape(len(X), -1)


def bayes(population, samples, sizes_known, **options):
    """Return the estimated counts, in the shape of the samples."""
    fits = fitted(population, samples, sizes_known, **options)
    return np.reshape([model.predict(X) for model, X, _ in fits], samples.shape)


def shares_of(counts):
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)


def group_sizes(population, samples, sizes_known):
    if sizes_known:
        return population.sum(axis=2, keepdims=True)
    return (shares_of(samples.sum(axis=3)) * population.sum(axis=(1, 2))[:, None])[..., None]


def post_stratified(population, samples, sizes_known):
    """Without the sizes, this is plain expansion. An unsampled group gets the pooled shares."""
    filled = np.where(samples.any(axis=3, keepdims=True), samples, samples.sum(2, keepdims=True))
    return shares_of(filled) * group_sizes(population, samples, sizes_known)


def james_stein(population, samples, sizes_known):
    """Shrink each group toward the pooled shares: its own over many tables, or else the table's.

    The weight is that of Hausser and Strimmer (2009): the noise over the squared distance.
    """
    shares, sampled = shares_of(samples), samples.sum(axis=3, keepdims=True)
    overall = shares_of(samples.sum(axis=(1, 2), keepdims=True))
    target = shares_of(samples.sum(axis=1, keepdims=True)) if len(population) > 1 else overall
    target = np.where(target.any(axis=3, keepdims=True), target, overall)
    noise = (shares * (1 - shares)).sum(axis=3, keepdims=True) / np.maximum(sampled - 1, 1)
    distance = ((shares - target) ** 2).sum(axis=3, keepdims=True)
    weight = np.where(sampled > 1, np.minimum(noise / (distance + 1e-300), 1), 1)
    return (shares + weight * (target - shares)) * group_sizes(population, samples, sizes_known)


def error_ratios(population, samples, sizes_known, method=bayes, **options):
    """Divide the squared errors of the shares, and of the counts, by post-stratification's."""
    ours, plain = (
        ((estimates - population) ** 2).sum(axis=(0, 2, 3))
        for estimates in (
            method(population, samples, sizes_known, **options),
            post_stratified(population, samples, sizes_known),
        )
    )
    weights = population.sum(axis=(1, 2)) ** -2.0
    return ours @ weights / (plain @ weights), ours.sum() / plain.sum()


def settings(folder, cells_in_all):
    rng = np.random.default_rng(2027)
    for name, sample_size in (datasets.SINGLE | datasets.MANY).items():
        population = datasets.load(folder, name)
        n_draws = int(np.clip(cells_in_all // population.size, 10, 4000))
        yield name, population, datasets.draw(rng, population, sample_size, n_draws)


def compare(cases):
    """Print the errors of the shares, and their means over the tuned-on and the other cases."""
    methods = {"": {}, "James–Stein, ": {"method": james_stein}, "paper's prior, ": PAPER}
    columns = [method + design for method in methods for design in ("alone", "sizes known")]
    header("population", "tuned on", *columns)
    results = {}
    for name, population, samples in cases:
        results[name] = [
            error_ratios(population, samples, known, **options)[0]
            for options in methods.values()
            for known in (False, True)
        ]
        row(name, "yes" if name in datasets.TUNED_ON else "no", *results[name])
    header("geometric mean", "default", "James–Stein", "paper's prior")
    tuned = results.keys() & datasets.TUNED_ON
    for label, names in (("all", results), ("tuned on", tuned), ("others", results.keys() - tuned)):
        row(
            label,
            *geometric_mean(np.reshape(geometric_mean([results[n] for n in names]), (3, 2)).T),
        )


def real_populations(folder):
    compare(settings(folder, 10**6))


def covariates(folder):
    """Give the counties their earlier result, and covariates that are pure noise."""
    rng, name = np.random.default_rng(2027), "ga2024_president"
    population, earlier = datasets.load(folder, name), datasets.covariates(folder, name)
    samples = datasets.draw(rng, population, datasets.MANY[name], 100)
    noises = [
        pd.DataFrame(rng.normal(size=(len(population), 10))).add_prefix("z") for _ in range(10)
    ]
    choices = {
        "none": [None],
        "ten of noise": noises,
        "2016 result": [earlier],
        "2016 result, ten of noise": [earlier.join(noise) for noise in noises],
    }
    header("covariates", "sample alone", "sizes known")
    for label, frames in choices.items():
        parts = list(zip(frames, np.split(samples, len(frames)), strict=True))
        ratios = [
            [error_ratios(population, part, known, covariates=frame)[0] for frame, part in parts]
            for known in (False, True)
        ]
        row(label, *np.mean(ratios, axis=1))


def totals(folder):
    """Sum the estimates and the draws, for the two leading categories and their margin."""
    rng = np.random.default_rng(2027)
    counties = datasets.load(folder, "ga2024_president")
    few = datasets.draw(rng, counties, 10, 200)
    cases = [
        *settings(folder, 4 * 10**5),
        ("ga2024_president, 10 per county", counties, few),
        ("the same, counties as groups", counties.sum(axis=1)[None], few.sum(axis=2)[:, None]),
    ]
    header(
        "population", "design", "worst RMSE over post-stratification's", "least coverage of draws"
    )
    for name, population, samples in cases:
        samples, truth = samples[: 4 * 10**5 // population.size][:200], population.sum(axis=(0, 1))
        first, second = np.eye(len(truth))[np.argsort(-truth)[:2]]
        contrasts = np.array([first, second, first - second]).T
        # The counties as groups are strata, so they need their sizes.
        for known in (True,) if "as groups" in name else (False, True):
            ours, plain = (
                ((method(population, samples, known).sum(axis=(1, 2)) - truth) @ contrasts) ** 2
                for method in (bayes, post_stratified)
            )
            covered = []
            for model, X, _ in fitted(population, samples, known):
                draws = model.sample_posterior(X, 200, random_state=rng)
                draws = draws.reshape(200, -1, *population.shape).sum(axis=(2, 3)) - truth
                low, high = np.quantile(draws @ contrasts, [0.025, 0.975], axis=0)
                covered += list((low <= 0) & (high >= 0))
            worst = np.sqrt(ours.sum(axis=0) / plain.sum(axis=0)).max()
            row(name, "sizes known" if known else "alone", worst, np.mean(covered, axis=0).min())


def area_populations(folder):
    """Return each population of many tables, with a covariate if it has one."""
    records = pd.read_csv(folder / "items_schools.csv").sort_values("cname")
    records["high"] = records["api00"] >= 700
    schools = datasets.tabulate(records, table="cname", group="stype", category="high")
    last_year = records.groupby("cname")[["api99"]].mean().reset_index(drop=True)
    populations = {name: (datasets.load(folder, name), None) for name in datasets.MANY}
    name = "ga2024_president"
    populations[name] = populations[name][0], datasets.covariates(folder, name)
    return {"schools": (schools, last_year)} | populations


def area_samples(rng, populations, n_draws):
    """Yield the population's name, how it is sampled, and the samples."""
    schools = populations["schools"][0]
    overall = rng.multivariate_hypergeometric(schools.ravel(), 500, n_draws)
    yield "schools", "500 in all", overall.reshape(-1, *schools.shape)
    for name, (population, _) in populations.items():
        for size in filter(None, (datasets.MANY.get(name), 15)):
            label = f"{size} an area" if size >= 1 else f"{size:.0%} of each area"
            yield name, label, datasets.draw(rng, population, size, n_draws)


def leading_totals(population, samples, design, covariates, per):
    """Return the errors of estimate, lower and upper bound, as shares of the items.

    The shape is (3, draws, tables or 1, 2), for the two leading categories.
    """
    if design == "no groups":
        population, samples = population.sum(1, keepdims=True), samples.sum(2, keepdims=True)
    leading = np.argsort(-population.sum(axis=(0, 1)))[:2].tolist()
    ends = [
        predict_sum(model, X, {c: [c] for c in leading}, per=per)[["estimate", "lower", "upper"]]
        for model, X, _ in fitted(population, samples, design == "sizes known", covariates)
    ]
    truth = population.sum(axis=1) if per else population.sum(axis=(0, 1))[None]
    ends = np.transpose(ends, (2, 0, 1)).reshape(3, len(samples), -1, 2)
    return (ends - truth[:, leading]) / truth.sum(axis=1, keepdims=True)


def direct_width(population, samples):
    """Return the mean width of the leading categories' exact intervals, from each own sample."""
    leading = np.argsort(-population.sum(axis=(0, 1)))[:2]
    sizes = np.tile(population.sum(axis=(1, 2)), len(samples))
    X = pd.DataFrame(np.vstack(samples.sum(axis=2))).assign(size=sizes)
    model = ExactInterval(population_size="size", simultaneous=False).fit(X)
    return np.diff(model.predict_interval(X)[:, leading]).mean(axis=(1, 2)) @ (1 / sizes) / len(X)


AREA_DESIGNS = "no groups", "groups", "sizes known"


def areas(folder):
    """Bound each area's totals of the two leading categories; a census does not count."""
    populations = area_populations(folder)
    header("population", "sample", "covariate", *(f"{d}: coverage (width)" for d in AREA_DESIGNS))
    for name, label, samples in area_samples(np.random.default_rng(2027), populations, 60):
        population, known = populations[name]
        is_open = samples.sum(axis=(2, 3)) < population.sum(axis=(1, 2))
        direct = direct_width(population, samples)
        for covariates in [None] if known is None else [None, known]:
            results = []
            for design in AREA_DESIGNS:
                _, lower, upper = leading_totals(population, samples, design, covariates, "table")
                coverage = ((lower <= 0) & (upper >= 0))[is_open].mean()
                results.append(f"{coverage:.3f} ({(upper - lower).mean() / direct:.2f})")
            row(name, label, "no" if covariates is None else "yes", *results)


def area_draws(folder):
    """Add up each county's draws over its types of school, from 500 schools in all."""
    rng, (schools, last_year) = np.random.default_rng(2027), area_populations(folder)["schools"]
    samples = rng.multivariate_hypergeometric(schools.ravel(), 500, 100).reshape(-1, *schools.shape)
    header("covariate", "coverage of draws, groups", "coverage of draws, sizes known")
    for covariates in (None, last_year):
        coverage = []
        for known in (False, True):
            covered = []
            for model, X, truth in fitted(schools, samples, known, covariates):
                errors = (model.sample_posterior(X, 500, random_state=rng) - truth)[..., 1::2]
                low, high = np.quantile(errors.sum(axis=2), [0.025, 0.975], axis=0)
                covered.append((low <= 0) & (high >= 0))
            coverage.append(np.mean(covered))
        row("no" if covariates is None else "yes", *coverage)


def grand_totals(folder):
    """Bound the same totals over all areas, of which a random 30% were sampled."""
    rng, populations = np.random.default_rng(2027), area_populations(folder)
    header("population", "items an area", "covariate", *(f"{d}: coverage" for d in AREA_DESIGNS))
    for name, size in (("ga2024_president", 50), ("ga2024_president", 200), ("schools", 30)):
        population, known = populations[name]
        chosen = np.tile(np.arange(len(population)) < 0.3 * len(population), (300, 1))
        samples = datasets.draw(rng, population, size, 300)
        samples *= rng.permuted(chosen, axis=1)[..., None, None]
        for covariates in (None, known):
            errors = (
                leading_totals(population, samples, d, covariates, None) for d in AREA_DESIGNS
            )
            coverage = [((lower <= 0) & (upper >= 0)).mean() for _, lower, upper in errors]
            row(name, size, "no" if covariates is None else "yes", *coverage)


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
    unlike = (
        [[[95, 5]]] * 200 + [[[4000, 6000]]],
        [[[700, 300]]] * 100 + [[[80_000, 120_000]]] * 2,
    )
    yield (
        "large tables unlike the rest",
        [(np.array(t), n, False) for t in unlike for n in (10, 30)],
    )


def robustness():
    rng = np.random.default_rng(2027)
    header("hard cases", "populations", "worst in shares", "worst in counts")
    for name, cases in hard_cases(rng):
        ratios = []
        for population, sample_size, stratified in cases:
            n_draws = 3000 if len(population) == 1 else max(600 // len(population), 30)
            samples = datasets.draw(rng, population, sample_size, n_draws, stratified)
            designs = (True,) if stratified else (False, True)
            ratios += [error_ratios(population, samples, known) for known in designs]
        row(name, len(cases), *np.max(ratios, axis=0))

    compare(
        (name, population, datasets.draw(rng, population, sample_size, 1000 // len(population)))
        for name, population, sample_size in datasets.bundled()
    )


def speed():
    """Time the learned prior on many tables of 16 cells, and on many 2×2 tables one by one."""
    rng = np.random.default_rng(2027)
    features = pd.DataFrame(rng.normal(size=(10**5, 5))).add_prefix("z")
    odds = np.exp(features.to_numpy() @ rng.normal(0, 0.2, (5, 16))) * rng.gamma(
        8, size=(10**5, 16)
    )
    X = pd.DataFrame(rng.multinomial(50, shares_of(odds))).add_prefix("cell")
    small = rng.multinomial(179, rng.dirichlet(np.ones(4), 10**5))
    plain = XYBayes(population_size=5000, table_shape=(4, 4))
    informed = XYBayes(population_size=5000, table_shape=(4, 4), covariates=list(features))
    alone = XYBayes(population_size=5000, table_shape=(2, 2), pool_tables=False).fit(small)
    header("100,000 tables", "time", "peak memory")
    for name, call in (
        ("fit", partial(plain.fit, X)),
        ("predict", partial(plain.predict, X)),
        ("fit with 5 covariates", partial(informed.fit, X.join(features))),
        ("2×2, each fitted by itself", partial(alone.predict, small)),
    ):
        row(name, duration(seconds(call)), f"{megabytes(call):.0f} MB")


SECTIONS = {
    "robustness": robustness,
    "prior-speed": speed,
    "error": real_populations,
    "credible": credible_intervals,
    "covariates": covariates,
    "totals": totals,
    "areas": areas,
    "area-draws": area_draws,
    "grand-totals": grand_totals,
}
