"""The Laplacian pyramid of Burt and Adelson, with each step a sparse matrix, so that it has an adjoint."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dncodec.errors import ImageError

TAPS = np.array([0.05, 0.25, 0.4, 0.25, 0.05])
LEVELS = 6  # five band-pass levels and the low-pass residue
MIN_SIDE = 1 << (LEVELS - 1)


@dataclass(frozen=True)
class _Separable:
    """A linear map that acts on an image's columns, then on its rows."""

    vertical: sparse.csr_array
    horizontal: sparse.csr_array

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return self.vertical @ (self.horizontal @ image.T).T

    def adjoint(self, image: np.ndarray) -> np.ndarray:
        return self.vertical.T @ (self.horizontal.T @ image.T).T


def _filter(sources: np.ndarray, length: int) -> sparse.csr_array:
    """Return the matrix that filters the signal x[sources], less two samples at each end. -1 reads zero."""
    windows = np.lib.stride_tricks.sliding_window_view(sources, len(TAPS))
    rows, taps = np.nonzero(windows >= 0)
    return sparse.csr_array((TAPS[taps], (rows, windows[rows, taps])), shape=(len(windows), length))


def _resamplers(length: int, mirrored: bool) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return the matrices that halve an axis, and that double it again."""
    fine = np.arange(length)
    spread = np.where(fine % 2, -1, fine // 2)
    if mirrored:
        fine, spread = np.pad(fine, 2, "reflect"), np.pad(spread, 2, "reflect")
    else:
        last = (length - 1) // 2
        fine = np.pad(fine, 2, "symmetric")
        spread = np.r_[0, -1, spread, (-1, last) if length % 2 else (last, -1)]
    return _filter(fine, length)[::2], 2 * _filter(spread, (length + 1) // 2)


class Laplacian:
    """The pyramid for images of one shape. Edges mirror if `mirrored`; otherwise their samples repeat."""

    def __init__(self, shape: tuple[int, ...], *, mirrored: bool, dtype: type = np.float64) -> None:
        rows, cols = shape
        if min(shape) < MIN_SIDE:
            raise ImageError(f"NLPD needs at least {MIN_SIDE}x{MIN_SIDE} pixels, and this is {cols}x{rows}")
        self._steps = []
        for _ in range(LEVELS - 1):
            pairs = zip(_resamplers(rows, mirrored), _resamplers(cols, mirrored), strict=True)
            self._steps.append([_Separable(a.astype(dtype), b.astype(dtype)) for a, b in pairs])
            rows, cols = (rows + 1) // 2, (cols + 1) // 2

    def analyse(self, image: np.ndarray) -> list[np.ndarray]:
        """Return the levels, finest first."""
        levels = []
        for down, up in self._steps:
            coarse = down(image)
            levels.append(image - up(coarse))
            image = coarse
        return [*levels, image]

    def adjoint(self, levels: list[np.ndarray]) -> np.ndarray:
        """Turn a gradient with respect to the levels into one with respect to the image."""
        image = levels[-1]
        for (down, up), level in zip(self._steps[::-1], levels[-2::-1], strict=True):
            image = level + down.adjoint(image - up.adjoint(level))
        return image
