"""What the labels are taken to be in a forecast: by the scores, by a guess or by a pilot sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from .._data.errors import refuse
from .._numerics.arrays import Array, thin
from .._reading.measurements import is_pair
from .._reading.validation import check_fraction, is_number
from .aims import Aim
from .calibration import rescale
from .choice import read_findings
from .proxies import Proxy, slope_of
from .risk_bands import error_rates, fewest_labels, risk_bands

# A band's rate in a pilot is its fitted one, moved by its own errors as if it had shown this many
# besides. And an item takes its value from among this many of the pilot's. Neither was tuned.
_PRIOR_ERRORS = 2
_DONORS = 20
# No rate that can be stated is further from a claimed one than this, in log-odds.
_FURTHEST = 800
_LEAST_PILOT = 10
_ENOUGH_ITEMS = 100_000
_WITHOUT_SCORES = "Pass a pilot sample's labels as y_true, or guess expected_error:"


@dataclass(frozen=True)
class Truth:
    """Each item's rate of error or, for a mean, its value, with `bounds` unless it is boolean."""

    values: Array
    bounds: tuple[float, float] | None = None


def read_truth(
    aim: Aim | Proxy, y_true: Any, labels: Any, guess: Any, overconfidence: Any, bounds: Any
) -> Truth:
    """Validate the arguments that say what the true labels will be like."""
    if not (is_number(overconfidence) and 0 < overconfidence < np.inf):
        raise ValueError(f"overconfidence must be a positive number, not {overconfidence!r}.")
    if y_true is not None and guess is not None:
        raise ValueError("Pass a pilot sample as y_true or a guess as expected_error, not both.")
    if overconfidence != 1 and (y_true is not None or isinstance(aim, Proxy)):
        raise ValueError("overconfidence is for a classifier's scores, before there is a pilot.")
    pilot = None if y_true is None else read_findings(aim, y_true, labels)
    if pilot is not None and (n_labelled := np.isfinite(pilot).sum()) < _LEAST_PILOT:
        raise ValueError(f"A pilot needs {_LEAST_PILOT} labels, but y_true has {n_labelled}.")
    if isinstance(aim, Proxy):
        return _values(aim, pilot, guess, bounds)
    if bounds is not None:
        raise ValueError("bounds is for metric='mean'.")
    if pilot is not None:
        return Truth(_rates_by_pilot(aim, pilot))
    if guess is not None:
        return Truth(
            _rates_by_guess(aim, 1 / overconfidence, check_fraction(guess, "expected_error"))
        )
    if not aim.items.probabilities:
        raise ValueError(
            "A forecast needs y_score to hold probabilities, from 0 to 1; nothing else says how "
            f"many errors to expect. {_WITHOUT_SCORES} the share of wrong predictions."
        )
    if not aim.items.risk.any():
        raise ValueError(
            "y_score holds only 0 and 1, which would promise a model without errors. "
            f"{_WITHOUT_SCORES} the share of wrong predictions."
        )
    return Truth(rescale(aim.risk, 1 / overconfidence))


def _values(proxy: Proxy, pilot: Array | None, guess: Any, bounds: Any) -> Truth:
    if pilot is None and not (is_number(guess) and guess > 0):
        raise ValueError(
            f"A forecast needs to know how good the proxy is. {_WITHOUT_SCORES} the mean absolute "
            "difference between value and proxy, a positive number."
        )
    name, known = ("y_pred", proxy.values) if pilot is None else ("y_true", pilot)
    two_values = bool(((known == 0) | (known == 1) | np.isnan(known)).all())
    if not (two_values and bounds is None):
        if not (is_pair(bounds) and all(map(is_number, bounds))):
            raise ValueError(
                "A forecast needs bounds=(least, most): two numbers that say what any item can be, "
                "such as (1, 5) for a rating or (0, np.inf) for a cost."
            )
        refuse(
            (known < bounds[0]) | (known > bounds[1]),
            lambda i: (
                f"{name} is {known[i]:g} for {proxy.columns.item(i)}, outside the bounds."
                + (" With expected_error it must be on the values' scale." if pilot is None else "")
            ),
        )
    # One population serves every budget and every seed.
    rng = np.random.default_rng(0)
    if pilot is None:
        return Truth(_values_by_guess(proxy.values, guess, rng), bounds)
    donor = _donors(proxy.values, pilot, rng)
    if two_values:
        return Truth(pilot[donor], bounds)
    moved = pilot[donor] + slope_of(proxy.values, pilot) * (proxy.values - proxy.values[donor])
    return Truth(np.clip(moved, *bounds), bounds)


def _rates_by_guess(aim: Aim, slope: float, error_rate: float) -> Array:
    """Return each item's rate of error: its risk, with the log-odds shifted to this mean."""
    risks = thin(np.sort(aim.risk))
    shift = brentq(lambda x: rescale(risks, slope, x).mean() - error_rate, -_FURTHEST, _FURTHEST)
    return rescale(aim.risk, slope, shift)


def _rates_by_pilot(aim: Aim, errors: Array) -> Array:
    """Return each item's rate of error, from the pilot's `errors` in its band of risk."""
    bands = risk_bands(aim, max(int((errors >= 0).sum()), fewest_labels(aim)))
    n_labelled, n_errors = bands.add_up(errors)
    prior_labels = _PRIOR_ERRORS / error_rates(aim, bands, errors)
    return ((n_errors + _PRIOR_ERRORS) / (n_labelled + prior_labels))[bands.codes]


def _values_by_guess(proxy: Array, error: float, rng: np.random.Generator) -> Array:
    """Return values that are distributed as the proxy is, at this mean distance from it.

    The two are joined by a normal copula.
    """
    order = np.lexsort([rng.random(len(proxy)), proxy])
    own, noise = ndtri((np.arange(len(proxy)) + 0.5) / len(proxy)), rng.normal(size=len(proxy))
    ordered, values = proxy[order], np.empty(len(proxy))
    some = thin(np.arange(len(proxy)), _ENOUGH_ITEMS)

    def at_angle(angle: float, at: Array | slice) -> Array:
        ranks = len(proxy) * ndtr(np.cos(angle) * own[at] + np.sin(angle) * noise[at])
        return ordered.take(ranks.astype(np.intp), mode="clip")

    def distance(angle: float) -> float:
        return abs(at_angle(angle, some) - ordered[some]).mean()

    if error > (useless := distance(np.pi / 2)):
        raise ValueError(
            f"expected_error is {error:g}, but shuffled values of y_pred lie only {useless:.3g} "
            "from it. Put y_pred on the values' scale, or pass a pilot sample as y_true."
        )
    angle = brentq(lambda x: distance(x) - error, 0, np.pi / 2, rtol=1e-3)
    values[order] = at_angle(angle, slice(None))
    return values


def _donors(proxy: Array, pilot: Array, rng: np.random.Generator) -> Array:
    """Return, for each item, a random one of the `pilot` that has a similar proxy."""
    (rows,) = np.nonzero(~np.isnan(pilot))
    rows = rows[np.lexsort([rng.random(len(rows)), proxy[rows]])]
    first, end = (np.searchsorted(proxy[rows], proxy, side=side) for side in ("left", "right"))
    # All with the same proxy may lend their value, and their neighbours too if those are few.
    n_donors = np.clip(end - first, min(_DONORS, len(rows)), None)
    first = np.clip((first + end - n_donors) // 2, 0, len(rows) - n_donors)
    return rows[first + rng.integers(n_donors)]
