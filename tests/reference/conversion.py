"""From planes to grey, or to red, green and blue."""

import numpy as np

OPPONENTS = np.array([[605396, 741455, 428079], [605396, 0, -856158], [605396, -741455, 428079]], np.int64)


def convert(header, A, f):
    """Return `v`, as (colours, rows, cols), with `f` bits of fraction. `OPPONENTS` is the page's `O`."""
    planes, span = header.planes, header.span
    M = (((OPPONENTS @ np.array(header.axes, np.int64)) >> 6) * span) // 255
    total = np.array([sum(M[c, p] * A[p] for p in range(planes)) for c in range(planes)])
    return np.clip((total + (span << 25) + (1 << (25 - f))) >> (26 - f), 0, span << f)
