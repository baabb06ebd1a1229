"""The residual, which takes the lossy picture to within `max_error` of the original."""

from itertools import product

import numpy as np

from .arithmetic import byte, clamp
from .matching import Matching
from .range_coder import RangeCoder
from .tile import Tile, cut_into_tiles


def decode_residual(header, model, colours, payloads):
    """Return the final `v`, given that with `f` = 6. Both are (colours, rows, cols)."""
    if model.residual is None:
        raise ValueError("the model has no residual prior")
    areas = cut_into_tiles(header.height, header.width, header.tile_bits)
    if len(payloads) != len(areas):
        raise ValueError("the number of residual tiles is wrong")
    # Swapping red and green turns colours into the residual's planes, and back again.
    swap = [1, 0, 2] if header.planes == 3 else [0]
    lossy, decoded = colours[swap], np.zeros_like(colours)
    for area, payload in zip(areas, payloads, strict=True):
        ResidualTile(area, RangeCoder(payload), model, header, lossy, decoded).decode()
    return decoded[swap]


class ResidualTile(Tile):
    def __init__(self, area, coder, model, header, lossy, decoded):
        self.header, self.lossy_planes, self.decoded = header, lossy, decoded
        log2 = model.arithmetic.log2
        U = max(header.log_step + log2(header.span) - log2(255) - 768, 0)
        super().__init__(area, coder, model.arithmetic, model.residual, U)
        self.bin = 2 * header.max_error + 1
        self.fineness = U - log2(64 * self.bin)
        self.matching = None

    def decode(self):
        for cell in self.all_cells:
            self.fill(cell)
        chroma = self.inner_cells if self.header.planes == 3 else []
        self.run_passes(self.inner_cells, chroma, check=0x9E3779)

    def lossy(self, p, y, x):
        return self.lossy_planes.item(
            p, clamp(y, 0, self.header.height - 1), clamp(x, 0, self.header.width - 1)
        )

    def earlier(self, cell, first, p):
        u0, u1 = self.value(cell, first), self.value(cell, first + 16)
        return (0, u0, u0 + (u1 >> 1))[p]

    def fill(self, cell):
        Y, X = self.top_left(cell)
        lossy, planes = self.lossy, self.header.planes
        for p, k in product(range(planes), range(16)):
            y, x = Y + k // 4, X + k % 4
            around = lossy(p, y - 1, x) + lossy(p, y + 1, x) + lossy(p, y, x - 1) + lossy(p, y, x + 1)
            v = lossy(p, y, x) - (around >> 2) - self.earlier(cell, 48 + k, p)
            self.store(cell, 48 + 16 * p + k, v, v)
        bright = [
            (254 * lossy(p if planes == 3 else 0, Y + 1, X + 1)) // (64 * self.header.span) - 127
            for p in range(3)
        ]
        self.set_features(cell, 96, byte(bright[0]), byte(bright[1]))
        self.set_features(cell, 97, byte(bright[2]), byte(self.fineness >> 4))

    def start_pass(self, number):
        passes = self.prior.passes
        self.matching = None
        if self.bin == 1 and (passes[number].plane > 0 or self.header.planes == 1):
            coded = {channel for earlier in passes[:number] for channel in earlier.channels}
            self.matching = Matching(self, passes[number].channels, coded)

    def decode_sample(self, sample):
        cell, p, span, tables = sample.cell, sample.p, self.header.span, self.prior.tables
        anchor = self.lossy(p, sample.y, sample.x) + self.earlier(cell, sample.channel % 16, p)
        guess = clamp(anchor + sample.mean, 0, 64 * span)
        centre = (guess + 32) >> 6
        side = 1 if guess >= 64 * centre else -1
        kind = (3 * abs(guess - 64 * centre)) // 33 if self.bin == 1 else 0
        cdf = tables.cdf(tables.scale(sample.log_scale + self.fineness), sample.shape, p, kind)
        t = self.matching.read_token(sample, cdf, centre, side) if self.matching else self.coder.symbol(cdf)
        index = self.coder.unsigned_index(t)
        away = (index + 1) // 2 if index % 2 else -(index // 2)
        v = clamp(centre + side * away * self.bin, 0, span)
        self.decoded[p, sample.y, sample.x] = v
        self.store(cell, sample.channel, 64 * v - anchor, 64 * v - guess)
        return v
