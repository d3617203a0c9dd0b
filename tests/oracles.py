"""Slow and plain reference computations, in exact fractions, that share no code with skmhg."""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product
from math import comb, factorial, prod

import numpy as np


def compositions(total, parts):
    """Every way to write `total` as `parts` non-negative whole numbers."""
    if parts == 1:
        return [(total,)]
    return [(a, *rest) for a in range(total + 1) for rest in compositions(total - a, parts - 1)]


def populations(size, shape):
    return [np.reshape(cells, shape) for cells in compositions(size, prod(shape))]


@cache
def samples(stock, size):
    """Each sample without replacement, with its chance."""
    ways = {x: prod(map(comb, stock, x)) for x in compositions(size, len(stock))}
    return {x: Fraction(n, comb(sum(stock), size)) for x, n in ways.items() if n}


def multinomial_samples(shares, size):
    return {
        x: factorial(size) * prod(p**n / factorial(n) for p, n in zip(shares, x, strict=True))
        for x in compositions(size, len(shares))
    }


def _tuple(array):
    return tuple(np.ravel(array).tolist())


def outcomes(population, sample_size, group_sample_size=0, scheme="sequential"):
    """The chance of each row (cells, then group counts), following the design step by step."""
    population = np.asarray(population)
    cells, groups = _tuple(population), population.sum(axis=1)
    result = Counter()

    def totals(counts):
        return np.reshape(counts, population.shape).sum(axis=1)

    if scheme in ("sequential", "independent"):
        for x, p in samples(cells, sample_size).items():
            rest = groups if scheme == "independent" else groups - totals(x)
            for y, q in samples(_tuple(rest), group_sample_size).items():
                result[x + y] += p * q
    elif scheme == "groups_first":
        for hidden, p in samples(cells, group_sample_size).items():
            for x, q in samples(_tuple(np.subtract(cells, hidden)), sample_size).items():
                result[x + _tuple(totals(hidden))] += p * q
    else:
        first = sum(sample_size) + group_sample_size if group_sample_size else sum(cells)
        for hidden, p in samples(cells, first).items():
            rows = np.reshape(hidden, population.shape)
            each = [
                samples(_tuple(row), min(quota, int(row.sum()))).items()
                for row, quota in zip(rows, sample_size, strict=True)
            ]
            for picks in product(*each):
                x = sum((pick for pick, _ in picks), ())
                result[x + _tuple(totals(hidden) - totals(x))] += p * prod(q for _, q in picks)
    return result


def as_arrays(chances):
    return np.array(list(chances)), np.array([float(p) for p in chances.values()])


def rising(a, n):
    return prod((a + i for i in range(n)), start=Fraction(1))


def prior_chance(population, shares, concentration):
    """The Dirichlet-multinomial mass; the multinomial one for an infinite concentration."""
    cells, size = _tuple(population), int(np.sum(population))
    orders = Fraction(factorial(size), prod(map(factorial, cells)))
    if concentration == np.inf:
        return orders * prod(p**n for p, n in zip(shares, cells, strict=True))
    terms = (rising(concentration * p, n) for p, n in zip(shares, cells, strict=True))
    return orders * prod(terms) / rising(concentration, size)


def tails(count, sample, marked, size):
    """P(X <= count) and P(X >= count)."""
    mass = [comb(marked, x) * comb(size - marked, sample - x) for x in range(sample + 1)]
    whole = comb(size, sample)
    return Fraction(sum(mass[: count + 1]), whole), Fraction(sum(mass[count:]), whole)


def equal_tailed(count, sample, size, level):
    kept = [m for m in range(size + 1) if min(tails(count, sample, m, size)) > level]
    return kept[0], kept[-1]


def blaker(count, sample, size, level):
    def p_value(marked):
        smaller = [min(tails(x, sample, marked, size)) for x in range(sample + 1)]
        ways = (
            comb(marked, x) * comb(size - marked, sample - x)
            for x in range(sample + 1)
            if smaller[x] <= smaller[count]
        )
        return Fraction(sum(ways), comb(size, sample))

    kept = [m for m in range(size + 1) if p_value(m) > level]
    return kept[0], kept[-1]


def intervals(estimator, X):
    return estimator.fit(X).predict_interval(X)


def predictions(estimator, X):
    return estimator.fit(X).predict(X)


def deviations(fitted, X):
    return fitted.predict(X, return_std=True)[1]


def covers(bounds, truth):
    truth = np.ravel(truth)
    return ((bounds[..., 0] <= truth) & (truth <= bounds[..., 1])).astype(float)
