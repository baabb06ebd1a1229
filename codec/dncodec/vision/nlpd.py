"""The normalized Laplacian pyramid distance of Laparra, Ballé, Berardino and Simoncelli (2016).

    y = z / (sigma + F * |z|)

at each level z of the pyramid; the distance is the mean over levels of the RMS difference in y.
"""

import numpy as np
from scipy import ndimage

from dncodec.errors import ImageError
from dncodec.vision.laplacian import Laplacian

_GREY = np.array([0.298936, 0.587043, 0.114021])
_SIGMAS = (0.0248, 0.0185, 0.0179, 0.0191, 0.0220, 0.2782)
# F for each level, at these rows and columns of a 3x5 kernel.
_TAP_ROWS, _TAP_COLS = (0, 1, 1, 2, 1), (2, 1, 3, 2, 4)
_TAPS = (
    (0.1011, 0.1493, 0.1460, 0.1015, 0.0072),
    (0.0757, 0.1986, 0.1846, 0.0837, 0),
    (0.0477, 0.2138, 0.2243, 0.0467, 0),
    (0, 0.2503, 0.2616, 0, 0),
    (0, 0.2598, 0.2552, 0, 0),
    (0, 0.2215, 0.0717, 0, 0),
)


def grey(pixels: np.ndarray) -> np.ndarray:
    """Return uint8 or uint16 `pixels` as grey in [0, 1], rounded to their own depth. Alpha is left out."""
    if pixels.dtype not in (np.uint8, np.uint16) or pixels.shape[2:] not in ((), (1,), (2,), (3,), (4,)):
        raise ImageError(f"expected 8- or 16-bit grey or colour pixels, not {pixels.dtype} {pixels.shape}")
    planes = np.atleast_3d(pixels)
    samples = np.rint(planes[..., :3] @ _GREY) if planes.shape[2] >= 3 else planes[..., 0]
    return samples / np.iinfo(pixels.dtype).max


def nlpd(a: np.ndarray, b: np.ndarray) -> float:
    """Return the distance between two images of one size: 0 if their greys are equal, 0.3 if far apart."""
    first, second = grey(np.asarray(a)), grey(np.asarray(b))
    if first.shape != second.shape:
        raise ImageError("NLPD compares images of one size")
    pyramid = Laplacian(first.shape, mirrored=False)
    errors = []
    for z1, z2, sigma, taps in zip(*map(pyramid.analyse, (first, second)), _SIGMAS, _TAPS, strict=True):
        pool = np.zeros((3, 5))
        pool[_TAP_ROWS, _TAP_COLS] = taps
        y1, y2 = (z / (sigma + ndimage.convolve(np.abs(z), pool, mode="constant")) for z in (z1, z2))
        errors.append(np.sqrt(np.mean((y1 - y2) ** 2)))
    return float(np.mean(errors))
