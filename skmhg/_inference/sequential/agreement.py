"""Refuse waves that cannot all be from one population.

Cut the kinds in two. If a stratum's ``n`` items are exchangeable and ``k`` lie above the cut, their
order has a probability of at most ``1 / C(n, k)``. A rival model gives some of the waves a rate of
their own. Its likelihood over that bound is at most a martingale, whatever the waves' sizes, and so
are averages over rivals and products over strata (Wasserman, Ramdas and Balakrishnan 2020,
Universal inference. PNAS 117, 16880-16890).
"""

import numpy as np
from scipy.special import betaln

from ..._data.tally import Tally
from ..._numerics.arrays import Array, batches, sum_by
from .factors import log_choose
from .history import running

_LEVEL = 1e-6
# Where continuous values are cut, as parts of their range; skewed ones lie near an end.
_CUTS = np.concatenate(
    [4.0 ** np.arange(-6, -1), np.arange(1, 8) / 8, 1 - 4.0 ** np.arange(-6, -1)]
)


def check_waves_agree(tally: Tally) -> None:
    """Raise an error, which waves from one population get less than once in a million."""
    assert tally.waves is not None
    n_waves, n_kinds = tally.waves.shape[:2]
    if n_waves == 1 or n_kinds == 1:
        return
    for part in batches(len(tally), tally.waves[:, :, 0].size):
        evidence = _log_evidence(tally[part])
        if evidence.max() > np.log(len(tally) / _LEVEL):
            alone, wave = divmod(int(evidence.max(axis=0).argmax()), n_waves)
            culprit = f"Wave {wave + 1} differs" if alone else f"The waves after {wave + 1} differ"
            raise ValueError(
                f"{culprit} from the others by more than random samples of one population would "
                "once in a million. If the population changed, as from one period to the next, "
                "report each period by a call of its own, with only its waves and its sizes. "
                "Otherwise check that each wave was drawn at random, and within which strata."
            )


def _log_evidence(tally: Tally) -> Array:
    """Return (quantities, rivals): those set apart the waves up to each, then each wave alone."""
    assert tally.waves is not None
    drawn = tally.waves.sum(axis=1, keepdims=True)
    if tally.continuous:
        low, span = -tally.highest(-tally.numerator), tally.spread(tally.numerator)
        below = [(tally.waves * (tally.numerator <= low + cut * span)).sum(axis=1) for cut in _CUTS]
        hits = np.stack(below, axis=1)
    else:
        hits = running(tally.waves[:, :-1].swapaxes(0, 1)).swapaxes(0, 1)
    k, n = np.broadcast_arrays(hits.sum(axis=0), drawn.sum(axis=0))
    # A stratum whose items all lie on one side of the cut is no evidence, and counts as none.
    cut, quantity, stratum = mixed = np.nonzero((k > 0) & (k < n))
    n_plain = np.count_nonzero(((k == 0) | (k == n)) & tally.uncertain, axis=-1)
    hits, drawn, k, n = (
        hits[:, cut, quantity, stratum],
        drawn[:, 0, quantity, stratum],
        k[mixed],
        n[mixed],
    )
    own_k, own_n = (np.concatenate([each.cumsum(axis=0), each]) for each in (hits, drawn))
    ratios = (
        _log_jeffreys(own_k, own_n) + _log_jeffreys(k - own_k, n - own_n) + log_choose(k, n - k)
    )
    # Each stratum has changed or not, with even odds or with those of a single stratum.
    by_odds = []
    for changed in 1 / 2, 1 / (1 + tally.counts.shape[-1]):
        factors = np.logaddexp(np.log1p(-changed), np.log(changed) + ratios)
        products = sum_by(cut * len(tally) + quantity, factors.T, n_plain.size).reshape(
            *n_plain.shape, -1
        )
        by_odds.append(products + n_plain[..., None] * np.log1p(-changed))
    wave = np.tile(np.arange(1, len(drawn) + 1), 2)
    return np.logaddexp.reduce(np.concatenate(by_odds)) - np.log(
        2 * len(n_plain) * 2 * wave * (wave + 1)
    )


def _log_jeffreys(k: Array, n: Array) -> Array:
    """Return the log probability of one order of `k` hits in `n`, under Jeffreys's prior."""
    return betaln(k + 0.5, n - k + 0.5) - np.log(np.pi)
