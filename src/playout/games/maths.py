"""Mathematics that the C library does slowly."""

import math

from playout.games.rule import rule

_SMALL_ANGLE = 0.25
_DOUBT = 2.0**-50  # Bounds the relative error of a series.


@rule(inline=True)
def sin_cos(angle: float) -> tuple[float, float]:
    """Return the sine and cosine of `angle`, faster than `math` does for small angles.

    The Taylor series is used only where its error cannot change how the result is rounded, so the
    result is the C library's wherever that is correctly rounded.
    """
    z = angle * angle
    zz = z * z
    sin_tail = -1 / 5040 + z * (1 / 362880) + zz * (-1 / 39916800 + z * (1 / 6227020800))
    cos_tail = -1 / 720 + z * (1 / 40320) + zz * (-1 / 3628800 + z * (1 / 479001600))
    sin_rest = angle * z * (-1 / 6 + (z * (1 / 120) + zz * sin_tail))
    cos_rest = z * (-1 / 2 + (z * (1 / 24) + zz * cos_tail))
    sin, cos = angle + sin_rest * (1 + _DOUBT), 1 + cos_rest * (1 + _DOUBT)
    is_sure = (sin == angle + sin_rest * (1 - _DOUBT)) & (cos == 1 + cos_rest * (1 - _DOUBT))
    if is_sure & (abs(angle) < _SMALL_ANGLE):
        return sin, cos
    return math.sin(angle), math.cos(angle)
