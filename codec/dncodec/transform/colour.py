"""The opponent colour transform: (R+G+B)/sqrt3, (R-B)/sqrt2, (R-2G+B)/sqrt6.

It is orthonormal, so it keeps squared error. Grey is the first plane alone, as if R = G = B.
Samples from 0 to `span` are first mapped to -127.5 .. 127.5, whatever their depth.
A file may mix the three axes in a way of its own.
"""

import numpy as np

from dncodec.jit import kernel
from dncodec.transform.fixed import FRACTION, Array, clamp

_BITS = 20
# What each opponent axis adds to red, green and blue: 1/sqrt3, 1/sqrt2 and 1/sqrt6 in units of 2^-_BITS.
_OPPONENT = np.array([[605396, 741455, 428079], [605396, 0, -856158], [605396, -741455, 428079]])
_SHIFT = _BITS + FRACTION
AXES_BITS = 6
_IDENTITY = np.eye(3, dtype=np.int64) << AXES_BITS

# A 3x3 matrix, row by row in units of 2^-AXES_BITS, from a file's planes to the opponent axes; or nothing.
Axes = tuple[int, ...]


def _mixing(axes: Axes) -> Array:
    """Return the matrix from planes to red, green and blue, in units of 2^-_BITS."""
    return _OPPONENT @ (np.reshape(axes, (3, 3)) if axes else _IDENTITY) >> AXES_BITS


def to_opponent(pixels: Array, span: int, axes: Axes = ()) -> Array:
    """Turn (rows, cols, 1 or 3) samples into fixed-point planes, (1 or 3, rows, cols)."""
    rows, cols, count = pixels.shape
    planes = np.empty((count, rows, cols), np.int32)
    # A copy of one type and layout, so that the kernel is compiled once.
    samples = np.array(pixels, np.uint16, order="C").reshape(-1)
    # The inverse by cofactors, which needs no LAPACK.
    columns = _mixing(axes).T.astype(float)
    inverse = np.cross(columns[[1, 2, 0]], columns[[2, 0, 1]])
    inverse *= (255 << _SHIFT) / span / (inverse[0] * columns[0]).sum()
    _forward(samples, span / 2, inverse, planes.reshape(count, -1))
    return planes


@kernel
def _forward(samples: Array, centre: float, matrix: Array, planes: Array) -> None:
    for plane in range(len(planes)):
        red, green, blue = matrix[plane]
        offset, line = 0.5 - centre * (red + green + blue), planes[plane]
        if len(planes) == 1:
            for i in range(len(line)):
                line[i] = np.floor((red + green + blue) * samples[i] + offset)
        else:
            for i in range(len(line)):
                line[i] = np.floor(
                    red * samples[3 * i] + green * samples[3 * i + 1] + blue * samples[3 * i + 2] + offset
                )


def from_opponent(planes: Array, span: int, axes: Axes = (), fraction: int = 0) -> Array:
    """Turn planes back into int32 samples, (rows, cols, 1 or 3), with `fraction` bits after the point."""
    count, rows, cols = planes.shape
    samples = np.empty((rows, cols, count), np.int32)
    flat = np.ascontiguousarray(planes).reshape(count, -1)
    _inverse(flat, _mixing(axes) * span // 255, span, fraction, samples.reshape(-1))
    return samples


@kernel
def _inverse(planes: Array, matrix: Array, span: int, fraction: int, samples: Array) -> None:
    shift = _SHIFT - fraction
    offset = (span << (_SHIFT - 1)) + (1 << (shift - 1))
    most = span << fraction
    for channel in range(len(planes)):
        first, second, third = matrix[channel]
        if len(planes) == 1:
            for i in range(planes.shape[1]):
                samples[i] = clamp((first * planes[0, i] + offset) >> shift, 0, most)
        else:
            for i in range(planes.shape[1]):
                total = first * planes[0, i] + second * planes[1, i] + third * planes[2, i]
                samples[np.uint64(3 * i + channel)] = clamp((total + offset) >> shift, 0, most)
