"""The upper quantile of the difference of two gamma variables, by a saddlepoint approximation.

References
----------
Barndorff-Nielsen (1986), Inference on full or partial parameters based on the standardized signed
log likelihood ratio. Biometrika 73, 307-322.
"""

import numpy as np

from .arrays import Array

# Below this shape, r* no longer rises steadily with the quantile.
_LEAST_SHAPE = 0.25
# A gamma whose scale is this small a part of the standard deviation is normal; less would cancel.
_LEAST_SCALE = 1e-5
# r* is 0/0 at the mean.
_LEAST_ROOT = 0.1
_NEWTON_STEPS = 3
# Where D hardly lets r grow, a full step would overshoot.
_LONGEST_STEP = 3


def gamma_difference_quantile(variance: Array, scale: Array, z: Array | float) -> Array:
    """Return how far above its mean U - D lies at the quantile whose normal deviate is `z`.

    The first axis of `variance` and `scale` holds those of U and of D. Each has the cumulant
    generating function ``-shape * log(1 - scale * t)``; let K be that of U - D. The quantile is
    K'(t) at the t where ``r* = r + log(u / r) / r`` equals z, with ``r**2 = 2 (t K' - K)`` and
    ``u = t sqrt(K'')``. It is never taken to lie below the mean.
    """
    deviation = np.sqrt(variance[0] + variance[1])
    unit = np.where(deviation > 0, deviation, 1)
    scale = np.maximum(scale / unit, _LEAST_SCALE)
    shape = np.maximum(variance / (unit * scale) ** 2, _LEAST_SHAPE)
    (up_shape, down_shape), (up_scale, down_scale) = shape, scale

    # Newton's method on log r against log of t / (1 - t * up_scale), which has no pole.
    stretched = z = np.maximum(z, _LEAST_ROOT)
    for _ in range(_NEWTON_STEPS):
        # At t, each gamma's mean has changed by these shares of itself.
        up = stretched * up_scale
        t = stretched / (1 + up)
        tilt = t * down_scale
        down = -tilt / (1 + tilt)
        half_square = up_shape * (up - np.log1p(up)) + down_shape * (down + np.log1p(tilt))
        r = np.sqrt(2 * half_square)
        u_over_r = np.sqrt(up_shape * up * up + down_shape * down * down) / r
        wanted = np.maximum(z - np.log(u_over_r) / r, _LEAST_ROOT)
        stretched = stretched * (wanted / r) ** np.minimum((1 + up) / u_over_r**2, _LONGEST_STEP)
    # The last step is taken on the quantile itself, which grows by r dr / t.
    quantile = up_shape * up_scale * up - down_shape * down_scale * down
    return deviation * np.maximum(quantile + (wanted * wanted / 2 - half_square) / t, 0)
