"""Cut each group of items into bands of similar risk.

The bands have equal sums of weight × standard deviation, so each gets about as many labels.

References
----------
Cochran (1977), Sampling Techniques, 3rd edition, section 5A.7.
"""

import numpy as np

from .._data.claim import Claim
from .._data.limits import check_table_size
from .._numerics.apportion import apportion
from .._numerics.arrays import Array, thin
from .aims import Aim
from .calibration import recalibrate, rescale
from .neyman import best_shares
from .strata import LEAST_LABELS, Strata, cut_points, members_of

# Tuned on cifar10, imdb, compas and tacred, with 100 to 1,000 labels. A budget of n labels gets
# _BANDS_PER_ROOT * √n bands, and tells no error rates apart below _FAINTEST / n.
_BANDS_PER_ROOT = 0.7
_MOST_BANDS = 16
_FAINTEST = 0.5
# Strata by class pay only with this many bands each; accuracy does without them otherwise.
_BANDS_PER_CLASS = 4
# Other metrics need them, and get those bands as far as each has this many labels.
_LABELS_PER_BAND = 6
# The best design hardly depends on the level, so all aim at the usual one.
_CLAIM = Claim(0.05, simultaneous=False)


def fewest_labels(aim: Aim) -> int:
    """Return the smallest budget that `risk_bands` accepts."""
    return int(np.minimum(np.bincount(_affordable_groups(aim, 0)[0]), LEAST_LABELS).sum())


def _n_bands(n_labels: int) -> int:
    return min(round(_BANDS_PER_ROOT * np.sqrt(n_labels)), _MOST_BANDS)


def _affordable_groups(aim: Aim, n_labels: int) -> tuple[Array, bool]:
    """Return each item's group, and whether those tell the predicted classes apart."""
    n_classes = len(aim.items.classes)
    binary = n_classes == 2 and n_labels >= LEAST_LABELS * aim.n_groups
    if aim.metric.scope != "item" or binary or _n_bands(n_labels) >= _BANDS_PER_CLASS * n_classes:
        return aim.group, True
    return aim.group - aim.items.predicted, False


def risk_bands(aim: Aim, n_labels: int) -> Strata:
    """Return strata that `n_labels` can give two labels each. Equal scores stay together."""
    of_item, by_class = _affordable_groups(aim, n_labels)
    risk, sizes = aim.risk, np.bincount(of_item, minlength=aim.n_groups)
    (groups,) = np.nonzero(sizes)
    needed = np.minimum(sizes, LEAST_LABELS).sum()
    if n_labels < needed:
        raise ValueError(
            f"n_labels must be at least {needed:,} for this metric, not {n_labels:,}, so that each "
            "stratum gets two labels."
        )
    members = members_of(of_item, sizes[groups])
    risks = [risk[at] for at in members]
    quantiles = [thin(np.sort(each)) for each in risks]
    rates = [rescale(each, aim.slope) for each in quantiles]
    errors = np.zeros(len(sizes))
    errors[groups] = sizes[groups] * [each.mean() for each in rates]
    deviations = [np.sqrt(np.maximum(p * (1 - p), _FAINTEST / n_labels)) for p in rates]
    need = (sizes * aim.weights(sizes, errors))[groups] * [each.mean() for each in deviations]

    for_classes = min(_BANDS_PER_CLASS * len(groups), n_labels // _LABELS_PER_BAND)
    wanted = max(_n_bands(n_labels), for_classes)
    n_strata = len(groups) + min(max(wanted - len(groups), 1), (n_labels - needed) // LEAST_LABELS)
    n_bands = apportion(n_strata, need, np.ones(len(groups)), np.full(len(groups), n_strata))

    codes, names = np.empty(len(risk), np.min_scalar_type(n_strata)), list[str]()
    for i, group in enumerate(groups):
        cuts = cut_points(quantiles[i], deviations[i], int(n_bands[i]))
        bands = np.full(len(risks[i]), len(names), codes.dtype)
        for cut in cuts:
            bands += risks[i] > cut
        codes[members[i]] = bands
        words = aim.describe(int(group), by_class)
        names += [" / ".join([*words, f"band {band + 1:02}"]) for band in range(len(cuts) + 1)]
    return Strata.of(codes, names, risk)


def error_rates(aim: Aim, strata: Strata, errors: Array | None) -> Array:
    """Return the strata's error rates to plan for, given each item's error or NaN, if any."""
    if errors is None:
        return rescale(strata.means, aim.slope)
    return recalibrate(strata.means, aim.slope, *strata.add_up(errors))


def error_shares(aim: Aim, strata: Strata, n_labels: int, errors: Array | None) -> Array:
    """Return the weights by which one sample of `n_labels` is best spread over the strata."""
    check_table_size(len(strata), aim.n_groups)
    rates = error_rates(aim, strata, errors)
    pairs = strata.codes.astype(np.intp) * aim.n_groups + aim.group
    members = np.bincount(pairs, minlength=len(strata) * aim.n_groups).reshape(len(strata), -1)
    by_group = aim.weights(members.sum(axis=0), rates @ members)
    weights = np.sqrt(members @ by_group**2 / strata.sizes)
    return best_shares(n_labels, strata.sizes, strata.least, weights[None], rates[None], _CLAIM)
