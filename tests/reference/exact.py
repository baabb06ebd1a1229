"""Exact samples: a filtered grid, perhaps of a palette's indices, under LZMA2."""

import lzma

import numpy as np

from .arithmetic import ceil_divide
from .container import Reader

ACROSS, DOWN, GREEN, PALETTE = 1, 2, 4, 8


def exact_samples(payload, header, channels):
    """Return (rows, cols, channels)."""
    rows, cols = header.height, header.width
    dtype = np.dtype(">u2" if header.depth == 16 else "u1")
    reader = Reader(payload)
    (flags,) = reader.take(1)
    if flags >= GREEN + PALETTE or (flags & GREEN and channels < 3):
        raise ValueError(f"exact samples cannot have the flags {flags}")
    if not flags & PALETTE:
        data = unpack(payload[1:], rows * cols * channels * dtype.itemsize)
        return undo_filters(np.frombuffer(data, dtype).reshape(rows, cols, channels), flags)

    colours = reader.take(1)[0] + 1
    bits = next(bits for bits in (0, 1, 2, 4, 8) if colours <= 2**bits)
    palette_bytes, row_bytes = colours * channels * dtype.itemsize, ceil_divide(cols * bits, 8)
    data = unpack(payload[2:], palette_bytes + rows * row_bytes)
    palette = np.frombuffer(data[:palette_bytes], dtype).reshape(colours, channels)
    grid = undo_filters(np.frombuffer(data[palette_bytes:], np.uint8).reshape(rows, row_bytes, 1), flags)
    if bits == 0:
        indices = np.zeros((rows, cols), np.int64)
    else:
        start = bits * np.arange(cols)
        indices = (grid[:, start // 8, 0] >> (8 - bits - start % 8)) % 2**bits
    if indices.max() >= colours:
        raise ValueError("an index is outside the palette")
    return palette.astype(np.int64)[indices]


def unpack(stream, length):
    unpacker = lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": 2**22}])
    try:
        data = unpacker.decompress(stream, length + 1)
    except lzma.LZMAError as error:
        raise ValueError("an LZMA2 stream is damaged") from error
    if len(data) != length or not unpacker.eof or unpacker.unused_data:
        raise ValueError("an LZMA2 stream has the wrong length")
    return data


def undo_filters(grid, flags):
    modulus = 256**grid.itemsize
    grid = grid.astype(np.int64)
    if flags & DOWN:
        grid = grid.cumsum(axis=0) % modulus
    if flags & ACROSS:
        grid = grid.cumsum(axis=1) % modulus
    if flags & GREEN:
        grid[..., [0, 2]] = (grid[..., [0, 2]] + grid[..., [1]]) % modulus
    return grid
