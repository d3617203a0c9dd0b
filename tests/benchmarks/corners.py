"""Search small stratified populations, by exact enumeration, for the worst miss rate."""

import numpy as np
import pandas as pd
from measure import header, row
from scipy.stats import hypergeom

from skmhg import estimate_ratio, estimate_sum

# The constants of the approximate bounds were tuned on designs like these, from other seeds.
SEED = 2027
N_DESIGNS, N_POPULATIONS, MOST_OUTCOMES = 400, 200, 5000
N_CLIMBS, N_NUDGES = 4, 40
CLAIMS = [(level, "two-sided") for level in (0.9, 0.95, 0.99)] + [(0.95, "less"), (0.99, "less")]


def random_design(rng):
    """Return sizes and samples: with one item, a few, nearly all, or in many equal strata."""
    family = rng.random()
    if family < 0.2:
        n_strata = rng.choice([2, 2, 3])
        samples = np.full(n_strata, rng.integers(3, 70 if n_strata == 2 else 17))
        unequal = rng.uniform(1, rng.choice([1, 1.2, 2]), n_strata)
        return (samples * np.exp(rng.uniform(0.1, 5)) * unequal).astype(int), samples
    if family < 0.3:
        samples = rng.integers(1, rng.choice([2, 3, 4]), rng.integers(3, 13))
        unequal = rng.uniform(1, rng.choice([1, 1.3, 5]), len(samples))
        return (samples + np.exp(rng.uniform(0, 5)) * unequal).astype(int), samples
    n_strata = rng.choice([2, 2, 2, 3, 3, 4, 6])
    sizes = np.exp(rng.uniform(1, 6.5, n_strata)).astype(int)
    options = [
        np.ones(n_strata),
        rng.integers(2, 6, n_strata),
        rng.integers(5, 40, n_strata),
        sizes * rng.random(n_strata),
        sizes - rng.integers(1, 4, n_strata),
    ]
    kinds = rng.integers(0, 5, n_strata if rng.random() < 0.6 else 1)
    return sizes, np.choose(kinds, options).astype(int).clip(1, sizes)


def every_outcome(sizes, samples):
    """Return a row for each possible sample."""
    marked = np.indices(samples + 1).reshape(len(sizes), -1)
    columns = {}
    for h, sample in enumerate(samples):
        columns |= {f"cell[{h}|yes]": marked[h], f"cell[{h}|no]": sample - marked[h]}
    counts = {f"group_count[{h}]": rest for h, rest in enumerate(sizes - samples)}
    return pd.DataFrame(columns | counts).assign(population_size=sizes.sum())


def random_populations(rng, sizes, samples):
    """Return marked counts (populations, strata), and the probability of each outcome."""
    shape = rng.choice([0.25, 1, 3], (N_POPULATIONS, 1))
    shares = rng.beta(shape, shape, (N_POPULATIONS, len(sizes)))
    shares[:50] = rng.beta(0.7, 0.7, (50, 1))
    marked, probability = np.rint(sizes * shares).astype(int), np.ones((N_POPULATIONS, 1))
    for size, sample, count in zip(sizes, samples, marked.T, strict=True):
        mass = hypergeom.pmf(np.arange(sample + 1), size, count[:, None], sample)
        probability = (probability[:, :, None] * mass[:, None]).reshape(N_POPULATIONS, -1)
    return marked, probability


def miss_rates(rng, sizes, samples, name, level, alternative):
    """Return the worst miss rate over the nominal one, and the population that has it."""
    rows = every_outcome(sizes, samples)
    marked, probability = random_populations(rng, sizes, samples)
    options = {"confidence_level": level, "alternative": alternative, "per": "table"}
    truth = marked.sum(axis=1, keepdims=True)
    if name == "total":
        report = estimate_sum(rows, (..., "yes"), **options)
    else:
        report = estimate_ratio(rows, ("0", "yes"), (..., "yes"), **options)
        truth = marked[:, :1] / np.where(truth > 0, truth, np.nan)
    lower, upper = report[["lower", "upper"]].to_numpy().T
    missed = (truth < lower - 1e-9) | (truth > upper + 1e-9)
    rates = (probability * missed).sum(axis=1) / (1 - level)
    return rates.max(), marked[rates.argmax()].tolist(), sizes.tolist(), samples.tolist()


def is_small(sizes, samples):
    return np.prod(samples + 1.0) <= MOST_OUTCOMES and (samples < sizes).sum() > 1


def climb(rng, case, *question):
    """Nudge a bad case's design for as long as that makes it worse."""
    for _ in range(N_NUDGES):
        sizes, samples = map(np.array, case[2:])
        sizes = np.rint(sizes * np.exp(rng.normal(0, 0.2, len(sizes)))).astype(int).clip(2, 5000)
        samples = (samples + rng.integers(-1, 2, len(sizes))).clip(1, sizes)
        if is_small(sizes, samples):
            case = max(case, miss_rates(rng, sizes, samples, *question))
    return case


def worst_cases():
    rng, worst = np.random.default_rng(SEED), {}
    designs = [design for _ in range(N_DESIGNS) if is_small(*(design := random_design(rng)))]
    for question in [(name, *claim) for name in ("total", "ratio") for claim in CLAIMS]:
        cases = sorted(miss_rates(rng, *design, *question) for design in designs)
        worst[question] = max(climb(rng, case, *question) for case in cases[-N_CLIMBS:])
    header("quantity", "level", "alternative", "miss rate / nominal", "true", "sizes", "samples")
    for (name, level, alternative), (rate, *case) in worst.items():
        row(name, str(level), alternative, f"{rate:.2f}", *case)


SECTIONS = {"corners": worst_cases}
