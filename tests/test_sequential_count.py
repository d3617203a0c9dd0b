"""One count over waves: the statistic in exact fractions, and every path of adaptive designs."""

from dataclasses import replace
from fractions import Fraction
from functools import cache
from math import comb, log, perm

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_sequential_bounds import results_of, splits, tally_of

from skmhg._data.claim import Claim
from skmhg._inference.sequential.one_count import _log_likelihood, _log_ratios


def likelihood(marked, size, earlier, new):
    """Return the chance of the earlier counts in some one order, and of the new count or more."""
    (a, b), k, n = earlier, new[0], sum(new)
    if marked < a or size - marked < b:
        return 0
    tail = sum(comb(marked - a, j) * comb(size - marked - b, n - j) for j in range(k, n + 1))
    return Fraction(perm(marked, a) * perm(size - marked, b) * tail, comb(size - a - b, n))


def random_waves(seed):
    rng = np.random.default_rng(seed)
    earlier, new = rng.integers(0, rng.choice([2, 6, 30], (2, 2))).tolist()
    return sum(earlier + new) + int(rng.integers(1, 150)), earlier, new


def as_arrays(*parts):
    return (np.array(part, dtype=float)[..., None] for part in parts)


@pytest.mark.parametrize("seed", range(20))
def test_the_likelihood_equals_exact_fractions(seed):
    size, earlier, new = random_waves(seed)
    marked = range(earlier[0] + new[0], size - earlier[1] + 1)
    exact = np.array([log(likelihood(m, size, earlier, new)) for m in marked])
    found, step = _log_likelihood(*as_arrays(marked, size, earlier, new))
    assert_allclose(found[:, 0] - found[0], exact - exact[0], atol=1e-8)
    assert_allclose(step[1:, 0], -np.diff(exact), atol=1e-8)
    # The step of the proof that lets a search stand for all smaller counts.
    angles = np.arcsin(np.sqrt((np.array(marked) + 0.5) / (size + 1)))
    assert (np.diff(np.diff(exact) / np.diff(angles)) < 1e-7).all()


@pytest.mark.parametrize("seed", range(20))
def test_evidence_falls_with_the_null_until_there_is_none(seed):
    size, earlier, new = random_waves(seed)
    nulls = np.arange(earlier[0] + new[0], size - max(earlier[1] + new[1], 1) + 1.0)
    shifts = np.array([[0.003], [0.03], [0.1], [0.5], [1e6]])
    ratios = np.maximum(_log_ratios(nulls, shifts, *as_arrays(size, earlier, new)), 0)
    assert (np.diff(ratios) < 1e-9).all()


def next_size(counts):
    """Draw more after a middling result, and a single item after a bad one."""
    lead = counts[0] - counts[1]
    return 1 if lead < -1 else 3 if lead > 3 else 7 - abs(lead)


@cache
def every_path(n_kinds, first, n_waves):
    """Return that design's waves on every path, and the number of orders that each path has."""
    paths = [[split] for split in splits(first, n_kinds)]
    for _ in range(n_waves - 1):
        paths = [[*p, new] for p in paths for new in splits(next_size(np.sum(p, axis=0)), n_kinds)]
    waves = np.transpose(paths, (1, 2, 0))
    return waves[..., None], np.vectorize(comb)(waves.cumsum(axis=1), waves).prod(axis=(0, 1)) * 1.0


def chances(waves, orders, populations):
    counts, size = waves.sum(axis=0)[..., 0], populations[0].sum()
    falling = np.array([[perm(m, k) for k in range(size + 1)] for m in range(size + 1)], float)
    found = falling[populations[:, :, None], counts].prod(axis=1) * orders
    found /= falling[size, counts.sum(axis=0)]
    assert_allclose(found.sum(axis=1), 1)
    return found


HINTS = [({}, None), ({"planned_items": 12}, None), ({}, [0.85, 0.15, 0.1])]


@pytest.mark.parametrize(("hints", "expected"), HINTS)
@pytest.mark.parametrize("alpha", [0.05, 0.3])
@pytest.mark.parametrize("size", [29, 60])
def test_a_count_is_missed_at_most_as_often_as_allowed(size, alpha, hints, expected):
    waves, orders = every_path(2, 6, 4)
    marked, claim = np.arange(size + 1), Claim(alpha, False, upper=False, threshold=12, **hints)
    found = chances(waves, orders, np.c_[marked, size - marked])
    guess = expected and np.reshape(expected[:2], (2, 1, 1))
    bounds, p_values = results_of(tally_of(waves, size, [1, 0]), claim, guess)
    missed = (found * (bounds[..., 0].max(axis=0) > marked[:, None])).sum(axis=1)
    assert alpha / 5 < missed.max() <= alpha
    assert_array_equal(p_values[..., 0] <= alpha, bounds[..., 0] > 12)
    for level in 0.01, 0.1, 0.5, 0.9:
        assert (found[:13] @ (p_values[..., 0].min(axis=0) <= level)).max() <= level


@pytest.mark.parametrize(("hints", "expected"), HINTS)
@pytest.mark.parametrize("alpha", [0.05, 0.5])
@pytest.mark.parametrize("size", [21, 30])
def test_a_margin_is_missed_at_most_as_often_whatever_the_blanks(size, alpha, hints, expected):
    waves, orders = every_path(3, 4, 3)
    populations, claim = splits(size, 3), Claim(alpha, False, upper=False, threshold=0, **hints)
    found, margins = chances(waves, orders, populations), populations @ [1, -1, 0]
    guess = expected and np.reshape(expected, (3, 1, 1))
    bounds, p_values = results_of(tally_of(waves, size, [1, -1, 0]), claim, guess)
    missed = (found * (bounds[..., 0].max(axis=0) > margins[:, None])).sum(axis=1)
    assert alpha / 5 < missed.max() <= alpha
    assert_array_equal(p_values[..., 0] <= alpha, bounds[..., 0] > 0)
    for level in 0.01, 0.1, 0.5, 0.9:
        assert (found[margins <= 0] @ (p_values[..., 0].min(axis=0) <= level)).max() <= level


def test_a_tie_spends_nearly_all_of_its_risk_in_one_large_wave():
    # Judged by point probabilities, the same bettors would certify it about 1% of the time.
    hits = np.arange(1500, 1601)
    waves = np.array([hits, 3000 - hits])[None, ..., None]
    claim = Claim(0.05, False, upper=False, threshold=0)
    _, p_values = results_of(tally_of(waves, 2.0**104, [1, -1]), claim, [[[0.525]], [[0.475]]])
    risk = sum(comb(3000, int(k)) for k in hits[p_values[0, :, 0] <= 0.05]) / 2**3000
    assert 0.035 < risk <= 0.05


def test_an_upper_bound_mirrors_a_lower_one():
    waves, _ = every_path(3, 4, 2)
    claim = Claim(0.1, False, upper=False, threshold=0)
    lower, p_lower = results_of(tally_of(waves, 31, [1, -1, 0]), claim)
    upper, p_upper = results_of(
        tally_of(waves, 31, [-1, 1, 0]), replace(claim, lower=False, upper=True)
    )
    assert_array_equal(lower, -upper[..., ::-1])
    assert_array_equal(p_lower, p_upper[..., ::-1])


@pytest.mark.parametrize("size", [15, 16])
def test_blanks_make_no_rejected_sample_of_a_margin_more_likely(size):
    """That is the lemma that lets the count leave them out, and it needs a lead of √n."""
    waves = np.vstack([splits(n, 2) for n in range(1, size)])
    tally = tally_of(np.c_[waves, 0 * waves[:, 0]].T[None, ..., None], size, [1, -1, 0])
    bounds, _ = results_of(tally, Claim(0.97, False, upper=False, threshold=0))

    def chance(first, second, a, b):
        return Fraction(perm(first, a) * perm(second, b), perm(first + second, a + b))

    for (a, b), lower in zip(waves.tolist(), bounds[0, :, 0], strict=True):
        for first, second, _ in splits(size, 3).tolist():
            if first >= a and second >= b and first - second < min(lower, 1):
                marked = (size + first - second + 1) // 2
                assert chance(first, second, a, b) <= chance(marked, size - marked, a, b)
