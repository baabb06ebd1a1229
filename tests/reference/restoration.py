"""Restoration of a lossy picture's planes."""

from itertools import product

import numpy as np

from .arithmetic import LIMIT, byte, ceil_divide, clamp

PIXELS = list(product((0, 1), repeat=2))
OFFSETS = [(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0)]


def restore(header, model, A):
    arithmetic, (taps, network) = model.arithmetic, model.restoration
    planes, height, width = A.shape
    U = header.log_step - 768

    def near(array, rows, cols):
        """Return the samples at some rows and columns, which may be past the picture's edges."""
        return array[:, np.clip(rows, 0, height - 1)[:, None], np.clip(cols, 0, width - 1)]

    def inputs_at(Y, X):
        """Return the inputs of the positions at the rows `Y` and the columns `X`."""
        signed = np.vectorize(lambda v: arithmetic.signed(v, 2**20), otypes=[np.int64])
        inputs = np.full((28, len(Y), len(X)), 128, np.int64)
        p = np.arange(planes)
        for a, b in PIXELS:
            y, x = Y + a, X + b
            inputs[8 * p + 2 * a + b] = 128 + signed(near(B, y, x + 1) - near(B, y, x))
            inputs[8 * p + 4 + 2 * a + b] = 128 + signed(near(B, y + 1, x) - near(B, y, x))
        inputs[24 + p] = np.vectorize(byte, otypes=[np.int64])(near(A, Y, X) >> 7)
        inputs[27] = clamp(U >> 4, 0, 255)
        return inputs.transpose(1, 2, 0)

    B = np.clip((A * arithmetic.scaler(U)) >> 20, -(2**28), 2**28)
    # The positions of whole blocks of 16x16 pixels, and as many around them as the network reaches.
    reach = len(network.blocks)
    inputs = inputs_at(
        *(2 * np.arange(-reach, 8 * ceil_divide(side, 16) + reach) for side in (height, width))
    )
    outputs = network.convolve(
        inputs[: ceil_divide(height, 2) + 2 * reach, : ceil_divide(width, 2) + 2 * reach]
    )

    y, x = np.arange(height), np.arange(width)
    h = [
        np.clip(outputs[y[:, None] // 2, x // 2, 4 * k + 2 * (y[:, None] % 2) + x % 2], -16384, 16384)
        for k in range(3 + len(taps))
    ]
    moved = sum(h[3 + t] * np.clip(near(B, y + dy, x + dx) - B, -768, 768) for t, (dy, dx) in enumerate(taps))
    change = ((np.array(h[:planes]) + (moved >> 11)) * arithmetic.exp2(U + 2048) + 2**15) >> 16
    restored = np.clip(A + change, -LIMIT, LIMIT)
    curvatures = [near(A, y + dy, x + dx) + near(A, y - dy, x - dx) - 2 * A for dy, dx in OFFSETS]
    for p, weights in enumerate(header.polish):
        terms = [4 * (restored[p] - A[p]), *(each[p] for each in curvatures)]
        terms += [each[0] for each in curvatures[:2]] if p else []
        total = sum(
            weight * np.clip(term, -(2**19), 2**19) for weight, term in zip(weights, terms, strict=True)
        )
        restored[p] = np.clip(restored[p] + ((total + 128) >> 8), -LIMIT, LIMIT)
    return np.where(flat_areas(inputs[reach:-reach, reach:-reach])[:planes, :height, :width], A, restored)


def flat_areas(inputs):
    """Return whether each pixel of three planes stays as in `A`, given the inputs of whole blocks."""
    rows, cols, _ = inputs.shape
    flat = np.zeros((3, 2 * rows, 2 * cols), bool)
    for Y, X in product(range(0, 2 * rows, 16), range(0, 2 * cols, 16)):
        block = inputs[Y // 2 : Y // 2 + 8, X // 2 : X // 2 + 8]
        if np.all(abs(block[..., :24] - 128) <= 10):
            flat[:, Y : Y + 16, X : X + 16] = True
        if np.all(block[..., 8:24] == 128):
            flat[1:, Y : Y + 16, X : X + 16] = True
    return flat
