"""Exact storage of samples, for alpha and for graphics: PNG's filters and palette, then LZMA.

docs/format.md defines the bytes, under "Exact samples".
"""

import lzma
import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from dncodec.errors import FormatError

ACROSS, DOWN, GREEN, PALETTE = 1, 2, 4, 8
FILTERS = (0, ACROSS, DOWN, ACROSS | DOWN)
MAX_COLOURS = 256
DICTIONARY = 1 << 22
# Grids of more bytes than this get LZMA's fast search: five times the speed, a sixth more bytes.
THOROUGH_BYTES = 1 << 24
# Whole images are walked in strips of about this many values, so that temporaries stay small.
STRIP = 1 << 20
# Filters are tried on this many patches, of at most this many rows and columns.
PATCHES, PATCH_ROWS, PATCH_COLS = 8, 16, 512
# Patches miss the repeats that LZMA finds across a whole image, so `estimate` divides by this.
REPEATS = 4
# Pixels in a run that is looked for elsewhere.
RUN = 24
# What even an LZMA stream of one flat colour takes.
STREAM_BYTES = 64
# Below this many pixels, packing takes no time and a lossy file is mostly overhead.
TINY = 64 * 64


def pack(samples: np.ndarray) -> bytes:
    """Return the bytes for `samples`, which are uint8 or uint16 of shape (rows, cols, channels)."""
    palette = _palette(samples)
    if palette is None:
        grid, colours, count = samples, b"", b""
        flags, _ = _best_filter(grid)
    else:
        grid, colours, count = _indices(samples, palette), _big_endian(palette), bytes([len(palette) - 1])
        flags = PALETTE | _best_filter(grid)[0]
    stream = _compressor(grid.nbytes, thorough=grid.nbytes <= THOROUGH_BYTES)
    parts = [bytes([flags]), count, stream.compress(colours)]
    for rows in _strips(grid):
        above = min(rows.start, 1)
        parts.append(
            stream.compress(_big_endian(_filter(grid[rows.start - above : rows.stop], flags)[above:]))
        )
    packed = b"".join([*parts, stream.flush()])
    if len(packed) > samples.nbytes + 8 and palette is not None:
        # So few pixels that the palette outweighs them.
        stream = _compressor(samples.nbytes, thorough=True)
        return min(packed, b"\0" + stream.compress(_big_endian(samples)) + stream.flush(), key=len)
    return packed


def unpack(data: bytes, shape: tuple[int, ...], dtype: DTypeLike, partial: bool = False) -> np.ndarray:
    """Return the samples of `shape` (rows, cols, channels) that `pack` stored in `data`.

    With `partial`, the grid is zero from where its stream breaks off.
    """
    rows, cols, channels = shape
    if len(data) < 3 or data[0] >= GREEN | PALETTE or (data[0] & GREEN and channels < 3):
        raise FormatError("the exact samples are damaged: they have no valid header")
    flags, count = data[0], data[1] + 1
    if flags & PALETTE:
        palette = np.zeros((count, channels), dtype)
        grid = np.zeros((rows, -(-cols * _index_bits(count) // 8), 1), np.uint8)
        _decompress(data[2:], partial, palette, grid)
    else:
        grid = np.zeros(shape, dtype)
        _decompress(data[1:], partial, grid)
    if flags & DOWN:
        np.add.accumulate(grid, axis=0, dtype=grid.dtype, out=grid)
    if flags & ACROSS:
        np.add.accumulate(grid, axis=1, dtype=grid.dtype, out=grid)
    if flags & GREEN:
        grid[..., 0] += grid[..., 1]
        grid[..., 2] += grid[..., 1]
    return _look_up(grid, palette, cols) if flags & PALETTE else grid


def may_fit(samples: np.ndarray, limit: float) -> bool:
    """Tell, in next to no time for a photo, whether `pack` may give `limit` bytes or fewer."""
    # Noise is no graphic, but nothing codes it in fewer bytes than it has.
    if limit >= samples.nbytes or _repeats(samples):
        return True
    return looks_like_graphics(samples) and estimate(samples) < limit


def _repeats(samples: np.ndarray) -> bool:
    """Tell whether busy runs of pixels recur within LZMA's reach, as they do in a tiled texture."""
    top = samples[: max(DICTIONARY // 4 // samples[0].nbytes, 1)]
    data, start = top.tobytes(), top.shape[1] // 3
    runs = [top[len(top) * fifth // 5, start : start + RUN].tobytes() for fifth in range(5)]
    return sum(len(set(run)) > RUN // 2 and data.count(run) > 2 for run in runs) >= 3


def looks_like_graphics(samples: np.ndarray) -> bool:
    """Tell from a few rows whether `pack` might beat the learned codec: few colours, or flat areas."""
    rows, cols, _ = samples.shape
    if rows * cols <= TINY or min(rows, cols) < 4:
        return True
    # Pairs of rows and runs of four columns, on a grid of at most 32 by 32.
    y = np.linspace(0, rows - 2, min(rows // 2, 32), dtype=int)[:, None, None, None] + np.arange(2)[:, None]
    x = np.linspace(0, cols - 4, min(cols // 4, 32), dtype=int)[:, None, None] + np.arange(4)
    blocks = samples[y, x].reshape(-1, 2, 4, samples.shape[2])
    residuals = np.diff(np.diff(blocks, axis=1), axis=2).reshape(len(blocks), -1)
    if np.mean(~residuals.any(axis=1)) > 0.4 or np.mean(residuals == 0) > 0.65:
        return True
    # Every 8-bit grey photo fits a palette, so grey needs far fewer levels to count.
    grey = samples.dtype == np.uint8 and bool((blocks[..., :3] == blocks[..., :1]).all())
    return len(np.unique(_keys(blocks))) <= (32 if grey else MAX_COLOURS)


def estimate(samples: np.ndarray) -> int:
    """Return a low guess of the size that `pack` gives, in a time that does not grow with the image."""
    patches = _patches(samples)
    palette = _palette(patches)
    _, size = _best_filter(patches if palette is None else _indices(patches, palette))
    return max(size - STREAM_BYTES, 0) * samples.size // (patches.size * REPEATS)


def _strips(grid: np.ndarray) -> Iterator[slice]:
    step = max(1, STRIP // max(1, math.prod(grid.shape[1:])))
    return (slice(top, top + step) for top in range(0, len(grid), step))


def _patches(grid: np.ndarray) -> np.ndarray:
    """Return patches from all over `grid`, one below the other."""
    rows, cols, _ = grid.shape
    count = min(PATCHES, rows // PATCH_ROWS)
    if count < 2:
        return grid[:, : PATCHES * PATCH_COLS]
    tops = np.linspace(0, rows - PATCH_ROWS, 2 * count + 1, dtype=int)[1::2]
    lefts = np.linspace(0, max(0, cols - PATCH_COLS), PATCHES, dtype=int)[3 * np.arange(count) % PATCHES]
    return np.concatenate(
        [
            grid[top : top + PATCH_ROWS, left : left + PATCH_COLS]
            for top, left in zip(tops, lefts, strict=True)
        ]
    )


def _filter(grid: np.ndarray, flags: int) -> np.ndarray:
    grid = grid.copy()
    if flags & GREEN:
        grid[..., 0] -= grid[..., 1]
        grid[..., 2] -= grid[..., 1]
    if flags & ACROSS:
        grid[:, 1:] = np.diff(grid, axis=1)
    if flags & DOWN:
        grid[1:] = np.diff(grid, axis=0)
    return grid


def _best_filter(grid: np.ndarray) -> tuple[int, int]:
    """Return the flags under which the patches of `grid` compress best, and their size then."""
    patches = _patches(grid)

    def trial(flags: int) -> tuple[int, int]:
        stream = _compressor(patches.nbytes, thorough=False)
        return len(stream.compress(_big_endian(_filter(patches, flags))) + stream.flush()), flags

    green = GREEN if grid.shape[2] >= 3 else 0
    size, flags = min(trial(flags | green) for flags in FILTERS)
    if green:
        size, flags = min((size, flags), trial(flags ^ GREEN))
    return flags, size


def _keys(samples: np.ndarray) -> np.ndarray:
    """Return one integer for each pixel, which orders colours by their first channel first."""
    keys = samples[..., 0].astype(np.min_scalar_type(256 ** (samples.shape[-1] * samples.itemsize) - 1))
    for channel in range(1, samples.shape[-1]):
        keys <<= 8 * samples.itemsize
        keys |= samples[..., channel]
    return keys.ravel()


def _run_starts(keys: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.flatnonzero(keys[1:] != keys[:-1]) + 1])


def _palette(samples: np.ndarray) -> np.ndarray | None:
    """Return the colours of `samples` in order, or None if a palette would not help."""
    channels = samples.shape[2]
    # Indices of one byte gain nothing over samples of one byte.
    limit = 16 if channels * samples.itemsize == 1 else MAX_COLOURS
    colours = samples[0, :1]
    for rows in _strips(samples):
        pixels = samples[rows].reshape(-1, channels)
        colours = np.concatenate([colours, pixels[_run_starts(_keys(pixels))]])
        keys = _keys(colours)
        if len(np.unique(keys[:TINY])) > limit:
            return None
        colours = colours[np.unique(keys, return_index=True)[1]]
        if len(colours) > limit:
            return None
    return colours


def _index_bits(colours: int) -> int:
    return next(bits for bits in (0, 1, 2, 4, 8) if colours <= 1 << bits)


def _indices(samples: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Return the grid of packed indices into `palette`."""
    rows, cols, _ = samples.shape
    bits = _index_bits(len(palette))
    grid = np.zeros((rows, -(-cols * bits // 8), 1), np.uint8)
    for strip in _strips(samples) if bits else ():
        keys = _keys(samples[strip])
        starts = _run_starts(keys)
        indices = np.searchsorted(_keys(palette), keys[starts]).astype(np.uint8)
        indices = indices.repeat(np.diff(starts, append=len(keys))).reshape(-1, cols)
        for place, shift in enumerate(range(8 - bits, -1, -bits)):
            part = indices[:, place :: 8 // bits]
            grid[strip, : part.shape[1], 0] |= part << shift
    return grid


def _look_up(grid: np.ndarray, palette: np.ndarray, cols: int) -> np.ndarray:
    """Return the samples that a grid of packed indices stands for."""
    samples = np.empty((len(grid), cols, palette.shape[1]), palette.dtype)
    bits = _index_bits(len(palette))
    if not bits:
        samples[:] = palette[0]
        return samples
    fields = (np.arange(256)[:, None] >> np.arange(8 - bits, -1, -bits) & (1 << bits) - 1).astype(np.uint8)
    for rows in _strips(samples):
        packed = grid[rows, :, 0]
        indices = fields.take(packed, axis=0).reshape(len(packed), -1)[:, :cols]
        if indices.max() >= len(palette):
            raise FormatError("the exact samples are damaged: an index lies outside the palette")
        samples[rows] = palette.take(indices, axis=0)
    return samples


def _big_endian(values: np.ndarray) -> bytes:
    return values.astype(values.dtype.newbyteorder(">"), copy=False).tobytes()


def _compressor(size: int, thorough: bool) -> lzma.LZMACompressor:
    # No position bits: pixels of one or three bytes do not line up with them.
    options = {"id": lzma.FILTER_LZMA2, "preset": 4 if thorough else 1, "pb": 0}
    options |= {"dict_size": min(max(size, 4096), DICTIONARY), "nice_len": 64 if thorough else 128}
    return lzma.LZMACompressor(lzma.FORMAT_RAW, filters=[options])


def _decompress(data: bytes, partial: bool, *arrays: np.ndarray) -> None:
    """Fill `arrays` from an LZMA2 stream that must hold exactly as much as they do."""
    stream = lzma.LZMADecompressor(
        lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA2, "dict_size": DICTIONARY}]
    )
    try:
        for array in arrays:
            values = array.reshape(-1)
            for strip in _strips(values):
                raw, data = stream.decompress(data, values[strip].nbytes), b""
                count = len(raw) // array.itemsize
                values[strip][:count] = np.frombuffer(raw, array.dtype.newbyteorder(">"), count)
                if count < len(values[strip]):
                    raise EOFError
        if (not stream.eof and stream.decompress(b"", 1)) or not stream.eof or stream.unused_data:
            raise EOFError
    except (EOFError, lzma.LZMAError) as error:
        if not partial:
            cause = (
                "their number does not match the size"
                if isinstance(error, EOFError)
                else "their stream is corrupt"
            )
            raise FormatError(f"the exact samples are damaged: {cause}") from None
