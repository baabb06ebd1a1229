"""The levels, their sections, and the synthesis that leads from each level to the next."""

import numpy as np

from .arithmetic import LIMIT, ceil_divide, clamp, limit
from .level_tile import LevelTile
from .range_coder import RangeCoder
from .tile import cut_into_tiles

T = 26130, 13586, -2402, -2001, 922


class Pyramid:
    def __init__(self, header):
        self.header = header
        self.N = (max(header.width, header.height) - 1).bit_length()
        self.levels = [
            np.zeros(
                (header.planes, ceil_divide(header.height, 2**i), ceil_divide(header.width, 2**i)), np.int64
            )
            for i in range(self.N + 1)
        ]

    def splits(self, i):
        return sum(min(i, (side - 1).bit_length()) for side in (self.header.width, self.header.height))

    def tiles(self, i):
        return cut_into_tiles(*self.levels[i].shape[1:], self.header.tile_bits)

    def is_tiled(self, i):
        return self.levels[i][0].size > 32768

    def coefficient(self, i, p, o, r, c):
        level = self.levels[min(i, self.N)]
        dy, dx = ((0, 1), (1, 0), (1, 1))[o]
        y, x = 2 * r + dy, 2 * c + dx
        _, rows, cols = level.shape
        return level.item(p, y, x) if 0 <= y < rows and 0 <= x < cols else 0

    def low(self, i, p, y, x):
        _, rows, cols = self.levels[i].shape
        return self.levels[i].item(p, clamp(y, 0, (rows - 1) & ~1), clamp(x, 0, (cols - 1) & ~1))


def decode_pyramid(header, model, payloads):
    """Return `A`, as (planes, rows, cols)."""
    pyramid = Pyramid(header)
    N, levels = pyramid.N, pyramid.levels
    if len(payloads) != 1 + sum(len(pyramid.tiles(i)) for i in range(N) if pyramid.is_tiled(i)):
        raise ValueError("the number of sections of levels is wrong")
    coders = map(RangeCoder, payloads)
    first = next(coders)
    for p in range(header.planes):
        levels[N][p] = limit((first.bits(17) - 65536) << (pyramid.splits(N) // 2))
    for i in reversed(range(N)):
        levels[i][:, ::2, ::2] = synthesis(levels[i + 1])
        for area in pyramid.tiles(i):
            LevelTile(area, next(coders) if pyramid.is_tiled(i) else first, model, pyramid, i).decode()
    return synthesis(levels[0])


def synthesis(level):
    down_columns = filter_lines(level.swapaxes(1, 2)).swapaxes(1, 2)
    return filter_lines(down_columns)


def filter_lines(a):
    """Filter along the last axis."""
    n = a.shape[-1]
    if n == 1:
        return a
    j = np.arange(n)
    total = 2**14
    for k in range(-4, 5):
        sign = np.where((k % 2 == 1) & (j % 2 == 0), -1, 1)
        m = (j + k) % (2 * n - 2)
        total = total + sign * T[abs(k)] * a[..., np.minimum(m, 2 * n - 2 - m)]
    return np.clip(total >> 15, -LIMIT, LIMIT)
