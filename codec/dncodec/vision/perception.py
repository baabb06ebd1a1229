"""The NLPD of Laparra, Berardino, Ballé and Simoncelli (2017), which compares luminances, and its gradient.

    x = luminance^(1/2.6);   y = z / (0.17 + P * |z|) at each band-pass level;   y = z / (4.86 + |z|) below
    distance = (mean over levels of (mean (y1 - y2)^2)^0.3)^(1/0.6)

x is called the response here.
"""

import numpy as np

from dncodec.jit import kernel
from dncodec.vision.laplacian import LEVELS, Laplacian

EXPONENT = 1 / 2.6
_POOL = np.array([[4, 4, 5, 4, 4], [4, 3, 4, 3, 4], [5, 4, 5, 4, 5], [4, 3, 4, 3, 4], [4, 4, 5, 4, 4]]) / 100
_BAND_SIGMA, _RESIDUE_SIGMA = 0.17, 4.86
_LEVEL_POWER = 0.3


class Scene:
    """What an observer sees in (h, w) luminances in cd/m2, for displayed images to be compared with."""

    def __init__(self, luminance: np.ndarray) -> None:
        self._dtype = luminance.dtype
        self._pyramid = Laplacian(luminance.shape, mirrored=True, dtype=luminance.dtype.type)
        self._seen = [y for y, _ in self._normalize(luminance**EXPONENT)]

    def distance(self, luminance: np.ndarray) -> float:
        """Return the NLPD between the scene and an image of these luminances."""
        return self.distance_and_gradient(luminance**EXPONENT)[0]

    def distance_and_gradient(self, response: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the NLPD from the image whose x is `response`, and its gradient with respect to x."""
        total, gradients = 0.0, []
        for level, ((y, divisor), seen) in enumerate(zip(self._normalize(response), self._seen, strict=True)):
            error = y - seen
            square = float(np.square(error).mean()) + 1e-30
            total += square**_LEVEL_POWER / LEVELS
            direct = error * (square ** (_LEVEL_POWER - 1) / error.size) / divisor
            through_pool = direct * y if level == LEVELS - 1 else _pool_adjoint(direct * y)
            gradients.append(direct - np.sign(y) * through_pool)
        distance = total ** (0.5 / _LEVEL_POWER)
        return distance, self._pyramid.adjoint(gradients) * (distance / total / LEVELS)

    def _normalize(self, response: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return y and its divisor at each level."""
        levels = self._pyramid.analyse(response.astype(self._dtype, copy=False))
        divisors = [_BAND_SIGMA + _pool(np.abs(z)) for z in levels[:-1]]
        divisors.append(_RESIDUE_SIGMA + np.abs(levels[-1]))
        return [(z / divisor, divisor) for z, divisor in zip(levels, divisors, strict=True)]


def _pool(image: np.ndarray) -> np.ndarray:
    return _correlate(np.pad(np.ascontiguousarray(image), 2, "reflect"), _POOL.astype(image.dtype))


def _pool_adjoint(image: np.ndarray) -> np.ndarray:
    """With mirrored edges, a symmetric filter is self-adjoint once edge samples count half."""
    doubled = image.copy()
    doubled[[0, -1]] *= 2
    doubled[:, [0, -1]] *= 2
    result = _pool(doubled)
    result[[0, -1]] /= 2
    result[:, [0, -1]] /= 2
    return result


@kernel
def _correlate(padded: np.ndarray, taps: np.ndarray) -> np.ndarray:
    result = np.zeros((padded.shape[0] - 4, padded.shape[1] - 4), padded.dtype)
    for y in range(len(result)):
        line = result[y]
        for dy, dx in np.ndindex(taps.shape):
            tap, source = taps[dy, dx], padded[y + dy, dx:]
            for x in range(len(line)):
                line[x] += tap * source[x]
    return result
