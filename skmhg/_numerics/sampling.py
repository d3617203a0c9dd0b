"""Random counts for a whole batch, from populations of any size."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.random import Generator
from scipy.special import log_ndtr, softmax

from .arrays import Array
from .hypergeometric import last_count_within
from .windows import Windows, sampling_fraction, window_lengths

Seed: TypeAlias = int | Generator | np.random.SeedSequence | None

# NumPy's hypergeometric sampler takes no more items than this.
_NUMPY_LIMIT = 1e9
_TINY = np.finfo(float).tiny
# An exponential variate divided by this is still finite.
_LEAST_STRENGTH = 1e-300


def _split(
    weights: Array, sizes: Array, draw_left: Callable[[Array, Array, Array], Array]
) -> Array:
    """Deal `sizes` over the last axis by halving it, which takes logarithmically many steps."""
    n = weights.shape[-1]
    if n == 1:
        return (
            np.broadcast_to(sizes[..., None], np.broadcast(weights, sizes[..., None]).shape) + 0.0
        )
    half = n // 2
    left, right, odd = weights[..., :half], weights[..., half : 2 * half], weights[..., 2 * half :]
    pairs = _split(np.concatenate([left + right, odd], axis=-1), sizes, draw_left)
    drawn = draw_left(left, right, pairs[..., :half])
    return np.concatenate([drawn, pairs[..., :half] - drawn, pairs[..., half:]], axis=-1)


def multinomial(rng: Generator, shares: Array, sizes: Array) -> Array:
    """Draw with replacement; a share of zero stays empty."""

    def draw_left(left: Array, right: Array, size: Array) -> Array:
        return rng.binomial(size.astype(np.int64), left / np.maximum(left + right, _TINY))

    return _split(shares, sizes, draw_left)


def multivariate_hypergeometric(rng: Generator, counts: Array, sizes: Array) -> Array:
    """Draw without replacement."""

    def draw_left(left: Array, right: Array, size: Array) -> Array:
        if max(left.max(), right.max()) < _NUMPY_LIMIT:
            return rng.hypergeometric(*(a.astype(np.int64) for a in (left, right, size)))
        sample, marked, both = (a.ravel() for a in np.broadcast_arrays(size, left, left + right))
        drawn = last_count_within(rng.random(len(sample)), sample, marked, both) + 1
        return drawn.reshape(size.shape)

    return _split(counts, sizes, draw_left)


def repeated_samples(rng: Generator, stock: Array, size: float, n_draws: int) -> Array | None:
    """Draw many samples from one `stock` by rejection, or return None where that is not faster."""
    sample, whole = np.array([size]), stock.sum()
    if not (0 < size < whole and whole < 25 * stock.max() and len(stock) > 1):
        return None
    arguments = stock[None], sample, sampling_fraction(stock[None], sample)
    if 4 * window_lengths(*arguments).max() > n_draws:
        return None
    return Windows.around(*arguments).draw(rng, size, n_draws)


def dirichlet(rng: Generator, strengths: Array, n_draws: int) -> Array:
    """Draw shares, in logarithms because small strengths underflow a gamma variate."""
    shape = (n_draws, *strengths.shape)
    logs = np.log(rng.standard_gamma(strengths + 1, shape))
    logs -= rng.standard_exponential(shape) / np.maximum(strengths, _LEAST_STRENGTH)
    return softmax(logs, axis=-1)


def dirichlet_from_normals(rng: Generator, strengths: Array, normals: Array) -> Array:
    """Draw shares whose gamma variates rise with two sets of standard `normals`, on a first axis.

    Each Dirichlet is exact if the normals are independent along the last axis, and inherits their
    correlation along the others. This is Marsaglia and Tsang's (2000) method, with a fresh variate
    in place of each of the few that it rejects.
    """
    z, d = normals[0], np.broadcast_to(strengths + 2 / 3, normals.shape[1:])
    log_cube = 3 * np.log(np.maximum(1 + z / np.sqrt(9 * d), _TINY))
    log_acceptance = z * z / 2 + d * (log_cube - np.expm1(log_cube))
    rejected = rng.standard_exponential(z.shape) < -log_acceptance
    logs = np.log(d) + log_cube
    logs[rejected] = np.log(rng.standard_gamma(d[rejected] + 1 / 3))
    logs += log_ndtr(normals[1]) / np.maximum(strengths, _LEAST_STRENGTH)
    return softmax(logs, axis=-1)
