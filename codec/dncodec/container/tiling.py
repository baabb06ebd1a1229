"""Which part of which level each section holds."""

from dataclasses import dataclass

from dncodec.container.header import Header

# Tiles are coded in squares of this many samples a side.
CELL = 4
# Levels of at most this many samples share the first section, which saves framing.
_SHARED_SAMPLES = 1 << 15
# A thinner level counts as this thick, since borders then take most of the memory.
_THINNEST = 32


@dataclass(frozen=True)
class Region:
    """A rectangle of samples whose corner is a cell's."""

    top: int
    left: int
    rows: int
    cols: int

    @property
    def cells(self) -> tuple[int, int]:
        return -(-self.rows // CELL), -(-self.cols // CELL)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.rows), slice(self.left, self.left + self.cols)


def tiles(header: Header, level: int, side: int | None = None) -> list[Region]:
    """Return a level's tiles in reading order, or with `side` its patches. The residual is cut like level 0.

    A tile is square, unless the level is so thin that a longer one holds no more cells.
    """
    rows, cols = header.shape(level)
    side = side or 1 << header.tile_bits
    tall, wide = (side * max(side // max(other, _THINNEST), 1) for other in (cols, rows))
    return [
        Region(top, left, min(tall, rows - top), min(wide, cols - left))
        for top in range(0, rows, tall)
        for left in range(0, cols, wide)
    ]


def tiled_levels(header: Header) -> int:
    """Return how many of the finest levels have a section for each tile."""
    shapes = map(header.shape, range(header.level_count))
    return sum(rows * cols > _SHARED_SAMPLES for rows, cols in shapes)
