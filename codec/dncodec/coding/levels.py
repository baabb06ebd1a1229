"""The pyramid of one picture, and the walk down it that encoder and decoder share.

`levels[0]` is the finest. The last entry is one sample of each plane: the picture's mean.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from dncodec.coding.level_tile import LevelTile
from dncodec.coding.range_coder import Stream
from dncodec.coding.tile import Observer
from dncodec.coding.workers import Workers
from dncodec.container.header import Header
from dncodec.container.tiling import Region, tiled_levels, tiles
from dncodec.errors import FormatError
from dncodec.models.layout import CELL
from dncodec.models.model import Model
from dncodec.transform import colour, pyramid
from dncodec.transform.fixed import LIMIT, Array

# Samples of a plane in one strip: few enough for the cache, and for memory to stay near the pyramid's own.
_STRIP_SAMPLES = 1 << 17
_MIN_STRIP_ROWS = 64
_MEAN_BITS = 17

Payload = bytes | memoryview


def strips(rows: int, cols: int) -> list[slice]:
    height = max(_STRIP_SAMPLES // cols // CELL * CELL, _MIN_STRIP_ROWS)
    return [slice(top, min(top + height, rows)) for top in range(0, rows, height)]


def planes_of(samples: Array, header: Header) -> Array:
    """Return (rows, cols, planes) samples in the header's range and colour axes."""
    return colour.to_opponent(header.from_range(samples), header.span, header.axes)


def analyse(samples: Array, header: Header, workers: Workers) -> list[Array]:
    """Return the levels of (rows, cols, planes) samples."""
    levels = [_split(lambda rows: planes_of(samples[rows], header), header, 0, workers)]
    for index in range(1, header.level_count + 1):
        levels.append(_split(lambda rows: pyramid.low_band(levels[-1])[:, rows], header, index, workers))
    return levels


def _split(source: Callable[[slice], Array], header: Header, index: int, workers: Workers) -> Array:
    level = np.empty((header.planes, *header.shape(index)), np.int32)

    def split(rows: slice) -> None:
        wide = slice(max(rows.start - pyramid.REACH, 0), rows.stop + pyramid.REACH)
        level[:, rows] = pyramid.analyse(
            source(wide), slice(rows.start - wide.start, rows.stop - wide.start), index < 2
        )

    workers.map(split, strips(*level.shape[1:]))
    return level


def synthesise_region(level: Array, region: Region, multiple: int, margin: int) -> Array:
    """Return the planes of a region grown to a `multiple` and by `margin`. The picture's edges repeat."""
    reach, source, kept, padding = len(pyramid.TAPS) - 1, [], [], [(0, 0)]
    for axis, length in zip(region.slices, level.shape[1:], strict=True):
        start, stop = axis.start - margin, axis.stop + (axis.start - axis.stop) % multiple + margin
        first = max(start - reach, 0) & -2
        source.append(slice(first, stop + reach))
        kept.append(slice(max(start, 0) - first, stop - first))
        padding.append((max(-start, 0), max(stop - length, 0)))
    return np.pad(pyramid.synthesise(level[:, *source], kept[0])[..., kept[1]], padding, mode="edge")


class Walk:
    """Codes levels from the coarsest down, leaving the decoded values in `levels`.

    With `partial`, a section that is missing or wrong counts in `lost` and leaves zeros, instead of raising.
    """

    def __init__(
        self, model: Model, header: Header, levels: list[Array], workers: Workers, partial: bool = False
    ) -> None:
        self.model, self.header, self.levels = model, header, levels
        self.workers, self.partial = workers, partial
        self.observe: Observer | None = None
        self.lost: list[Region] = []
        # Whether any tile has passed its check. The first one vouches for the mean.
        self.found = False

    def code(self, payloads: list[Payload] | None = None, finest: int = 0) -> list[bytes]:
        """Return the sections of the analysed `levels`; or, given `payloads`, read those down to `finest`."""
        source, tiled = None if payloads is None else iter(payloads), tiled_levels(self.header)
        whole = Region(0, 0, self.header.height, self.header.width)
        written = self.sections(
            lambda stream, _: self._code_coarse(stream, max(tiled, finest)), [whole], source, 0
        )
        for index in reversed(range(finest, tiled)):
            self._descend(index)
            code = partial(self._code_tile, index)
            written += self.sections(code, tiles(self.header, index), source, self.levels[index][0].size)
        return written

    def sections(
        self,
        code: Callable[[Stream, Region], None],
        regions: list[Region],
        source: Iterator[Payload] | None,
        work: float,
    ) -> list[bytes]:
        """Write one section for each region, or read one from `source`."""

        def write(region: Region) -> bytes:
            code(stream := Stream(), region)
            return stream.finish()

        def read(job: tuple[Region, Payload | None]) -> bytes:
            try:
                if job[1] is None:
                    raise FormatError("a section is missing")
                code(Stream(job[1]), job[0])
            except FormatError:
                if not self.partial:
                    raise
                self.lost.append(job[0])
            return b""

        if source is None:
            return self.workers.map(write, regions, work)
        return self.workers.map(read, [(region, next(source, None)) for region in regions], work)

    def _code_coarse(self, stream: Stream, finest: int) -> None:
        """Code the mean, about as precisely as a pixel holds it, and the levels that share its section."""
        mean = self.levels[-1].reshape(-1)
        shift, offset = self.header.splits(self.header.level_count) // 2, 1 << _MEAN_BITS - 1
        for plane in range(len(mean)):
            value = stream.bits((int(mean[plane]) + (1 << shift >> 1) >> shift) + offset, _MEAN_BITS)
            mean[plane] = np.clip(value - offset << shift, -LIMIT, LIMIT)
        indices = reversed(range(finest, self.header.level_count))
        try:
            for index in indices:
                self._descend(index)
                for region in tiles(self.header, index):
                    self._code_tile(index, stream, region)
        finally:
            # What damage leaves undone still needs its low band.
            for index in indices:
                self._descend(index)

    def _code_tile(self, index: int, stream: Stream, region: Region) -> None:
        tile = LevelTile(self.model, self.header, self.levels, index, region)
        try:
            tile.code(stream, self.observe)
        except FormatError:
            tile.clear()
            raise
        self.found = True

    def _descend(self, index: int) -> None:
        """Put the decoded low band into a level."""
        above, low = self.levels[index + 1], pyramid.low_band(self.levels[index])

        def synthesise(rows: slice) -> None:
            low[:, rows] = pyramid.synthesise(above, rows)

        self.workers.map(synthesise, strips(*above.shape[1:]))
