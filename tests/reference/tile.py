"""What the tiles of levels and of the residual share: cells, slots, passes and prediction."""

from itertools import product
from typing import NamedTuple

import numpy as np

from .arithmetic import ceil_divide, clamp, limit


class Area(NamedTuple):
    top: int
    left: int
    rows: int
    cols: int

    def holds(self, y, x):
        return self.top <= y < self.top + self.rows and self.left <= x < self.left + self.cols


def cut_into_tiles(rows, cols, tile_bits):
    side = 2**tile_bits
    tile_rows = side * max(side // max(cols, 32), 1)
    tile_cols = side * max(side // max(rows, 32), 1)
    return [
        Area(top, left, min(tile_rows, rows - top), min(tile_cols, cols - left))
        for top in range(0, rows, tile_rows)
        for left in range(0, cols, tile_cols)
    ]


def split_channel(channel):
    """Return a channel's plane, and its y and x within the cell."""
    return channel // 16, channel // 4 % 4, channel % 4


class Sample(NamedTuple):
    """A sample that is to be decoded, at (y, x) of its level, and what its pass predicts for it."""

    cell: tuple[int, int]
    channel: int
    p: int
    y: int
    x: int
    log_scale: int
    shape: int
    mean: int


class Tile:
    """A cell is named by its row and column, of which the border has the first and the last.

    A subclass fills the slots, calls `run_passes`, and provides `start_pass` and `decode_sample`.
    """

    def __init__(self, area, coder, arithmetic, prior, U):
        self.area, self.coder, self.arithmetic, self.prior, self.U = area, coder, arithmetic, prior, U
        self.scaler = arithmetic.scaler(U)
        rows, cols = ceil_divide(area.rows, 4) + 2, ceil_divide(area.cols, 4) + 2
        self.all_cells = list(product(range(rows), range(cols)))
        self.inner_cells = list(product(range(1, rows - 1), range(1, cols - 1)))
        self.values = np.zeros((rows, cols, prior.slots), np.int64)
        self.features = np.full((rows, cols, prior.slots, 2), 128, np.int64)

    def start_pass(self, number):
        raise NotImplementedError

    def decode_sample(self, sample):
        """Read and store a sample, and return the number that updates `check`."""
        raise NotImplementedError

    def top_left(self, cell):
        return self.area.top + 4 * (cell[0] - 1), self.area.left + 4 * (cell[1] - 1)

    def value(self, cell, slot):
        return self.values.item(*cell, slot)

    def set_features(self, cell, slot, first, second):
        self.features[*cell, slot] = first, second

    def store(self, cell, slot, value, news):
        self.values[*cell, slot] = value
        first = 128 + self.arithmetic.signed(value, self.scaler)
        self.set_features(cell, slot, first, 128 + self.arithmetic.size(news, self.scaler))

    def run_passes(self, active, chroma, check):
        """Decode the `active` cells, whose list starts with the `chroma` cells."""
        state = None
        for number, this in enumerate(self.prior.passes):
            cells = active if this.plane == 0 else chroma
            if not cells:
                continue
            # The chroma cells come first in the list, and so do their states.
            samples, state = self.predict(this, cells, None if state is None else state[: len(cells)])
            self.start_pass(number)
            for sample in samples:
                check = (31 * check + self.decode_sample(sample)) & (2**31 - 1)
        if self.coder.bits(16) != check % 65521:
            raise ValueError("a tile's check is wrong")

    def predict(self, this, cells, state):
        """Return the pass's samples, in the order that they are decoded in, and the cells' new states."""
        inputs = at_places(self.features, cells, this.inputs).reshape(len(cells), -1)
        outputs, state = this.network.run(inputs, state)
        F = this.filters.shape[1]
        samples = []
        for c, channel in enumerate(this.channels):
            p, dy, dx = split_channel(channel)
            heads = outputs[:, c * (3 + F) : (c + 1) * (3 + F)]
            taps = (at_places(self.values, cells, this.sources[c]) @ this.filters[c].T) >> 10
            for cell, h, tap in zip(cells, heads.tolist(), taps.tolist(), strict=True):
                Y, X = self.top_left(cell)
                if self.area.holds(Y + dy, X + dx):
                    samples.append(Sample(cell, channel, p, Y + dy, X + dx, *self.prediction(h, tap)))
        return samples, state

    def prediction(self, h, tap):
        """Return `log_scale`, `shape` and `mean`."""
        exp2, U = self.arithmetic.exp2, self.U
        log_scale = clamp(h[0], -1792, 2560)
        total = (clamp(h[2], -4096, 4096) * (exp2(U + log_scale + 2048) + exp2(U + 1024))) >> 7
        total += sum(clamp(h[3 + f], -4096, 4096) * tap[f] for f in range(len(tap)))
        return log_scale, h[1], limit((total + 128) >> 8)


def at_places(slots, cells, places):
    """Return what `slots` holds, for each cell and each place."""
    rows, cols = np.array(cells).T
    slot, dy, dx = places.T
    return slots[rows[:, None] + dy, cols[:, None] + dx, slot]
