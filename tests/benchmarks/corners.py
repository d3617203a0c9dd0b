"""Search for the approximate bound's worst miss rate, by exact enumeration.

Each family yields cases: the tally of every possible sample, and some populations with their
true values and their probabilities of each sample.
"""

from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np
from measure import header, row
from scipy.special import gammaln
from scipy.stats import binom, hypergeom

from skmhg._data.claim import Claim
from skmhg._data.tally import Tally
from skmhg._inference.bounds import tally_bounds

# The constants were tuned on the first three families, and on a grid of two strata's rates.
TUNING_SEED, SEED = 1, 2028
N_DESIGNS, N_POPULATIONS, MOST_OUTCOMES = 400, 200, 5000
N_CLIMBS, N_NUDGES = 2, 20
LARGE = 10**9
ALPHAS = 0.1, 0.05, 0.01, 0.001
CLAIMS = [Claim(alpha, lower=lower) for lower in (True, False) for alpha in ALPHAS]


class Case(NamedTuple):
    tally: Tally
    probability: np.ndarray
    truth: np.ndarray
    design: tuple
    populations: list


def tally_of(counts, unsampled, numerator, denominator=None):
    """Take counts (kinds, outcomes, strata), and values (kinds,) or (kinds, strata)."""
    counts = np.array(counts, dtype=float)
    top, bottom = (
        None if side is None else np.reshape(side, (len(counts), 1, -1)) * 1.0
        for side in (numerator, denominator)
    )
    unsampled = np.broadcast_to(unsampled, counts.shape[1:]) * 1.0
    return Tally(counts, counts >= 0, top, bottom, unsampled, np.zeros(counts.shape[1]))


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


def is_small(sizes, samples):
    return np.prod(samples + 1.0) <= MOST_OUTCOMES and (samples < sizes).sum() > 1


def stratified(rng, sizes, samples, ratio):
    """The marked items' total, or the first stratum's share of it."""
    found = np.indices(samples + 1).reshape(len(sizes), -1).T
    marked, probability = random_populations(rng, sizes, samples)
    truth, values = marked.sum(axis=1), [[1, 0]]
    if ratio:
        truth = marked[:, 0] / np.where(truth > 0, truth, np.nan)
        values = [np.outer([1, 0], np.arange(len(sizes)) == 0), [1, 0]]
    tally = tally_of([found, samples - found], sizes - samples, *values)
    return Case(tally, probability, truth, (sizes.tolist(), samples.tolist()), marked.tolist())


def random_strata(seed, ratio):
    rng = np.random.default_rng(seed)
    designs = [design for _ in range(N_DESIGNS) if is_small(*(design := random_design(rng)))]
    return (stratified(rng, *design, ratio) for design in designs)


def equal_strata(designs):
    """Take pairs of a number of strata and of labels in each, which are few or half its items."""
    for (n_strata, n), half in product(designs, (False, True)):
        size = 2 * n if half else 10**6
        found = np.array(list(combinations_with_replacement(range(n + 1), n_strata)))
        times = (found[..., None] == np.arange(n + 1)).sum(axis=1)
        marked = np.unique(np.rint(size * np.linspace(0, 1, 301)))
        mass = hypergeom.logpmf(np.arange(n + 1), size, marked[:, None], n).clip(-700)
        orders = gammaln(n_strata + 1) - gammaln(times + 1).sum(axis=1)
        tally = tally_of([found, n - found], size - n, [1, 0])
        probability = np.exp(mass @ times.T + orders)
        yield Case(tally, probability, n_strata * marked, (n_strata, n, size), marked.tolist())


def rare_value(designs, ratio=False):
    """Take pairs of a sample size and a rare value beside 0 and 1; a ratio leaves out the zeros."""
    for (n, large), sign in product(designs, (1, -1)):
        ones, rare = np.indices((n + 1, 30)).reshape(2, -1)
        ones, rare = ones[ones + rare <= n], rare[ones + rare <= n]
        shares = np.array(list(product((0.02, 0.1, 0.5), np.geomspace(0.05, 11, 40) / n)))
        common, seldom = shares.T[..., None]
        probability = binom.pmf(rare, n, seldom) * binom.pmf(ones, n - rare, common)
        common = (1 - seldom) * common
        truth = sign * (common + large * seldom) * (1 / (common + seldom) if ratio else LARGE)
        counts = np.array([n - ones - rare, ones, rare])[..., None]
        tally = tally_of(counts, LARGE - n, [0, sign, sign * large], [0, 1, 1] if ratio else None)
        yield Case(tally, probability, truth[:, 0], (n, sign * large), shares.round(5).tolist())


def worst_miss(case, claim):
    """Return the worst miss rate over the nominal one, and the design and population with it."""
    lower, upper = tally_bounds(case.tally, claim)[0].T
    truth = case.truth[:, None]
    missed = (truth < lower - 1e-9) | (truth > upper + 1e-9)
    rates = (case.probability * missed).sum(axis=1) / claim.alpha
    return rates.max(), case.design, case.populations[rates.argmax()]


def climb(rng, worst, claim, ratio):
    """Nudge a bad case's design for as long as that makes it worse."""
    for _ in range(N_NUDGES):
        sizes, samples = map(np.array, worst[1])
        sizes = np.rint(sizes * np.exp(rng.normal(0, 0.2, len(sizes)))).astype(int).clip(2, 5000)
        samples = (samples + rng.integers(-1, 2, len(sizes))).clip(1, sizes)
        if is_small(sizes, samples):
            worst = max(worst, worst_miss(stratified(rng, sizes, samples, ratio), claim))
    return worst


def search(cases, nudged=False, ratio=False):
    """Return the worst case for each claim."""
    misses = [[worst_miss(case, claim) for claim in CLAIMS] for case in cases]
    worst = [sorted(each)[-N_CLIMBS:] for each in zip(*misses, strict=True)]
    if nudged:
        rng = np.random.default_rng(SEED)
        worst = [
            [climb(rng, case, claim, ratio) for case in cases]
            for cases, claim in zip(worst, CLAIMS, strict=True)
        ]
    return [max(cases) for cases in worst]


def worst_cases():
    tuned_equal = [(3, 1), (12, 1), (100, 1), (7, 2), (60, 2), (22, 3), (10, 5), (2, 40)]
    other_equal = [(5, 1), (50, 1), (4, 2), (100, 2), (30, 3), (15, 4), (6, 8), (3, 25)]
    tuned_rare = [(30, 3), (30, 10), (100, 3), (100, 10), (400, 5), (400, 10), (400, 30)]
    other_rare = [(20, 5), (60, 20), (200, 4), (200, 100), (600, 15)]
    families = {
        "tuned on: random strata": lambda: search(random_strata(TUNING_SEED, False)),
        "tuned on: equal strata": lambda: search(equal_strata(tuned_equal)),
        "tuned on: a rare value": lambda: search(rare_value(tuned_rare)),
        "other random strata, nudged": lambda: search(random_strata(SEED, False), True),
        "their ratios, nudged": lambda: search(random_strata(SEED, True), True, True),
        "other equal strata": lambda: search(equal_strata(other_equal)),
        "other rare values": lambda: search(rare_value(other_rare)),
        "their ratios": lambda: search(rare_value(other_rare[:3], ratio=True)),
    }
    names = [f"{1 - claim.alpha:.1%}{'' if claim.lower else ', less'}" for claim in CLAIMS]
    header("miss rate / nominal", *names)
    over = []
    for family, find in families.items():
        worst = find()
        row(family, *(f"{rate:.2f}" for rate, *_ in worst))
        for name, claim, (rate, *case) in zip(names, CLAIMS, worst, strict=True):
            if rate > (1.2 if claim.alpha > 0.001 else 2):
                over.append((family, name, f"{rate:.2f}", *map(str, case)))
    header("past 1.2, or 2 at 99.9%", "level", "miss rate / nominal", "design", "population")
    for case in over:
        row(*case)


SECTIONS = {"corners": worst_cases}
