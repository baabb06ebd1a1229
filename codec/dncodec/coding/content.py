"""What the encoder learns about a picture from a sample of its blocks: its kind, and its main hue."""

import math

import numpy as np

from dncodec.transform.colour import AXES_BITS, Axes
from dncodec.transform.fixed import Array

_BLOCK = 8
# Between this many blocks and four times as many are looked at.
_BLOCKS = 400
# In a drawn block, at least this share of the pixels are exactly the same as their next, across and down.
_REPEATS = 0.3
# Differences below this share of the picture's range cost next to no bytes.
_FAINT = 6 / 255
_DRAWN_SHARE = 0.4
# A turn of less than this many radians saves fewer bytes than it takes in the header.
_LEAST_TURN = 0.15


def _blocks(samples: Array) -> Array:
    """Return blocks from all over (rows, cols, planes) samples, as (plane, y, x, block) over their range."""
    rows, cols = (side // _BLOCK for side in samples.shape[:2])
    stride = max(int((rows * cols / _BLOCKS) ** 0.5), 1)
    grid = samples[: rows * _BLOCK, : cols * _BLOCK].reshape(rows, _BLOCK, cols, _BLOCK, samples.shape[2])
    picked = grid[::stride, :, ::stride].transpose(4, 1, 3, 0, 2).astype(np.float32, order="C")
    spread = np.ptp(picked) if picked.size else 0
    return picked.reshape(*picked.shape[:3], -1) / max(spread, 255)


def drawn_share(samples: Array) -> float:
    """Return the share of a picture's detail that lies on exactly flat ground."""
    blocks = _blocks(samples)
    across, down = (np.abs(np.diff(blocks, axis=axis)).max(axis=0) for axis in (2, 1))
    detail = sum(np.log2(np.maximum(each / _FAINT, 1)).sum(axis=(0, 1)) for each in (across, down))
    repeats = np.minimum((across == 0).mean(axis=(0, 1)), (down == 0).mean(axis=(0, 1)))
    return float(np.sum(detail * (repeats >= _REPEATS)) / max(np.sum(detail), 1))


def is_drawn(samples: Array) -> bool:
    """Tell screenshots, charts and the like from photos."""
    return drawn_share(samples) > _DRAWN_SHARE


def chroma_axes(samples: Array) -> Axes:
    """Return axes that turn the first chroma plane to where colour varies most, which empties the second."""
    red, green, blue = np.diff(_blocks(samples)[:, ::2, ::2], axis=2)
    chroma = (red - blue) / 2**0.5 + 1j * (red - 2 * green + blue) / 6**0.5
    # Squaring makes opposite hues agree. The weight keeps a few strong edges from deciding alone.
    turn = np.angle(np.sum(chroma**2 / (np.abs(chroma) + _FAINT))) / 2
    one, (cos, sin) = 1 << AXES_BITS, (round(part(turn) * (1 << AXES_BITS)) for part in (math.cos, math.sin))
    return (one, 0, 0, 0, cos, -sin, 0, sin, cos) if abs(turn) > _LEAST_TURN else ()
