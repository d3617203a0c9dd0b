"""What the delta method misses in a sum of many ratios, each of which has few labels.

Residuals are too small, since each ratio was fitted to them, and each ratio is biased; neither
averages out. Deleting one unit moves only the ratios of the classes that it names, each by its
influence over 1 - leverage, so the jackknife needs no refitting.

References
----------
MacKinnon and White (1985), Some heteroskedasticity-consistent covariance matrix estimators with
improved finite sample properties. Journal of Econometrics 29, 305-325.
Quenouille (1956), Notes on bias in estimation. Biometrika 43, 353-360.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._data.class_metrics import FN, FP, TN, TP
from .._data.sample import UNKNOWN, Sample, add_by
from .._data.units import Units
from .._numerics.arrays import Array, distinct, divide

_MOST_LEVERAGE = 1 - 1e-6


class Jackknife(NamedTuple):
    """A `correction` to each drawn set's influence, the slices' `bias`, the terms' `variance`."""

    correction: Array
    bias: Array
    variance: Array


def sampled_units(sample: Sample) -> tuple[Array, Array]:
    """Return each stratum's inspected units, and their share of all its units."""
    units, fraction = sample.inspected, sample.unit_fraction
    if fraction is not None:
        units = Units(replace(units, slice=0 * units.slice), 1).each
    n = add_by(units.stratum, units.count, len(sample.sizes))
    if fraction is None:
        fraction = divide(n, sample.sizes * (1 + sample.unseen / sample.sizes.sum()))
    return n, fraction


def jackknife(sample: Sample, influence: Array, growth: Array, deviation: Array) -> Jackknife:
    """Delete one unit at a time from a sum of terms, one for each model, slice and class.

    `influence` and `growth` are laid out as class totals are. `deviation` is each term less what
    it would be if its ratio were the average one.
    """
    items = sample.inspected
    # An entry is a set's part in one term: that of its predicted class, or of the one it missed.
    right = items.predicted == items.true
    missed, model, row = np.nonzero([np.ones_like(right), ~right])
    named = np.where(missed, items.true[row], items.predicted[model, row])
    status = np.where(missed, FN, np.where(right[model, row], TP, FP))
    term = np.ravel_multi_index((model, items.slice[row], named), deviation.shape)
    influence, growth = ((s - s[TN]).reshape(4, -1)[status, term] for s in (influence, growth))

    count, weight = items.count[row], items.weight[row]
    first = unit = np.arange(len(row))
    if sample.unit_fraction is not None and items.cluster.min(initial=0) != UNKNOWN:
        first, unit = distinct(items.cluster[row], term)
        count, weight = np.ones(len(first)), weight * count
    effect, mass = (add_by(unit, weight * side, len(first)) for side in (influence, growth))
    stratum, own_term = items.stratum[row[first]], term[first]
    n, fraction = (each[stratum] for each in sampled_units(sample))
    cell = distinct(stratum, own_term)[1]

    def centred(values: Array) -> Array:
        """Take out the stratum's mean, and scale as its variance is (Cochran 1977, theorem 5.5)."""
        mean = add_by(cell, count * values, len(cell))[cell] / n
        return (1 - fraction) * np.where(n > 1, (values - mean) * n / np.maximum(n - 1, 1), values)

    def by_term(values: Array) -> Array:
        return add_by(own_term, count * values, deviation.size).reshape(deviation.shape)

    leverage = np.minimum(centred(mass), _MOST_LEVERAGE)
    variance = np.maximum(by_term(effect * centred(effect)), 0)
    # Fieller's method allows for bias and leverage in the term that takes all of a change.
    left = 1 - divide(variance, variance.sum(axis=(0, 2), keepdims=True))
    bias = left * by_term(-effect * leverage / (1 - leverage))

    # A unit that is alone in its class has no residual, and takes its class's deviation instead.
    # Any other's is scaled as in HC2. A stratum of one unit has a rule of its own in `cumulants`.
    leverage = (np.maximum(leverage, 0) * (n > 1))[unit]
    correction = np.where(
        mass[unit] > _MOST_LEVERAGE,
        deviation.ravel()[term] * growth * np.sqrt(leverage),
        influence * (1 / np.sqrt(1 - leverage * left.ravel()[term]) - 1),
    )
    correction = add_by(row, correction, len(items))
    moved, size = (items.add_up(each * items.weight, sample.n_slices) for each in (correction, 1))
    of_drawn = np.zeros(len(sample.drawn))
    of_drawn[sample.drawn.true != UNKNOWN] = correction - divide(moved, size)[items.slice]
    return Jackknife(of_drawn, bias.sum(axis=(0, 2)), variance)
