"""Pass schedules: which channels each pass codes, what its network reads, and what its filters read.

Positions are (plane, y, x) in samples from a cell's corner, on a level's interleaved grid.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, product

import numpy as np

from dncodec.models import layout
from dncodec.models.layout import CELL, PLANE_CHANNELS
from dncodec.transform.fixed import Array
from dncodec.transform.pyramid import ORIENTATIONS

Position = tuple[int, int, int]
Place = tuple[int, int, int]
Tap = tuple[Place, Place]

_AROUND = list(product((-1, 0, 1), repeat=2))
_CROSS = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]


@dataclass(frozen=True)
class Plan:
    """A `Pass` that has no network yet."""

    channels: Array
    inputs: Array
    sources: Array
    filters: Array  # to start from: each adds up a pair of sources, or is zero


def _place(plane: int, y: int, x: int, base: int = 0) -> Place:
    return base + plane * PLANE_CHANNELS + y % CELL * CELL + x % CELL, y // CELL, x // CELL


def _window(positions: Iterable[Position], margin: int, base: int = 0) -> list[Place]:
    """Return the places of `positions` in the cell, and within `margin` samples of it in its neighbours."""
    moved = ((plane, y + CELL * dy, x + CELL * dx) for plane, y, x in positions for dy, dx in _AROUND)
    return [
        _place(plane, y, x, base)
        for plane, y, x in moved
        if -margin <= min(y, x) and max(y, x) < CELL + margin
    ]


def _pairs(position: Position, offsets: Iterable[tuple[int, int]], known: list[Position]) -> list[Tap]:
    """Return the opposite neighbours at those of `offsets` that are decoded by now."""
    plane, y, x = position
    usable = [
        (dy, dx)
        for dy, dx in offsets
        if all((plane, (y + s * dy) % CELL, (x + s * dx) % CELL) in known for s in (1, -1))
    ]
    return [(_place(plane, y - dy, x - dx), _place(plane, y + dy, x + dx)) for dy, dx in usable]


def _plan(
    positions: list[Position],
    inputs: list[Place],
    pairs: list[list[Tap]],
    sources: list[list[Place]],
    taps: int,
) -> Plan:
    # A whole number of vectors suits onnxruntime.
    inputs = list(dict.fromkeys(inputs))
    inputs += inputs[: -len(inputs) % 4]
    filters = np.zeros((len(positions), taps, len(sources[0])), np.int32)
    for channel, (own, places) in enumerate(zip(pairs, sources, strict=True)):
        for (tap, pair), side in product(enumerate(own[:taps]), range(2)):
            filters[channel, tap, places.index(pair[side])] += 1
    channels = [_place(*position)[0] for position in positions]
    return Plan(
        np.array(channels, np.int32), np.array(inputs, np.int32), np.array(sources, np.int32), filters
    )


def _gradient(plane: int, y: int, x: int, axis: int) -> Place:
    """`y` and `x` count samples of the low band."""
    return layout.GRADIENTS + 8 * plane + 4 * (y % 2) + 2 * (x % 2) + axis, y // 2, x // 2


def _gradients(plane: int, margin: int) -> list[Place]:
    spans = range(-margin, 2 + margin)
    return [_gradient(plane, y, x, axis) for y, x, axis in product(spans, spans, range(2))]


def _lows(plane: int) -> list[Position]:
    return [(plane, y, x) for y, x in product((0, 2), repeat=2)]


def _level_taps(position: Position, known: list[Position]) -> list[Tap]:
    plane, y, x = position
    # An edge runs along the axis on which its subband is low-pass.
    along = _pairs(position, [(2, 0), (0, 2)] if y % 2 == 0 else [(0, 2), (2, 0)], known)
    diagonal = _pairs(position, [(2, 2), (2, -2)], known)
    low = [(_place(plane, y - y % 2, x - x % 2), _place(plane, y + y % 2, x + x % 2))]
    if plane == 0:
        wide = [
            (
                _place(0, y - y % 2 + 2 * (y % 2 == 0), x + x % 2),
                _place(0, y + y % 2, x - x % 2 + 2 * (x % 2 == 0)),
            )
        ]
        return (along[:1] + low + along[1:] + diagonal + wide + low)[:3]
    others = [
        (_place(other, y, x), _place(other, y, x)) for other in (0, 3 - plane) if (other, y, x) in known
    ]
    return (others + along[:1] + low + low)[:3]


def _level_sources(position: Position, known: list[Position]) -> list[Place]:
    """Return what a coefficient's filters may read, likeliest first."""
    plane, y, x = position
    ranked: list[tuple[float, Place]] = []
    for other, row, col in product(range(3), range(-CELL, 2 * CELL), range(-CELL, 2 * CELL)):
        distance, alike = (row - y) ** 2 + (col - x) ** 2, (row - y) % 2 == (col - x) % 2 == 0
        if (other, row % CELL, col % CELL) in known:
            remoteness = (0.5 if alike else 1) * (1 if other == plane else 2 if other == 0 else 6)
            ranked.append((distance * remoteness, _place(other, row, col)))
        # A gradient of the low band stands between two of its samples.
        if other == plane and row % 2 != col % 2:
            ranked.append((distance * (0.7 if alike else 1.3), _gradient(plane, row // 2, col // 2, row % 2)))
    paired = [place for pair in _level_taps(position, known) for place in pair]
    return list(dict.fromkeys(paired + [place for _, place in sorted(ranked)]))


def level_schedule(taps: int, terms: int, rich: bool) -> list[Plan]:
    """Four luma passes, each with one phase of each orientation, then two checkerboards of chroma."""
    groups: list[list[Position]] = [[] for _ in range(6)]
    for (orientation, (y, x)), row, col in product(enumerate(ORIENTATIONS), range(2), range(2)):
        groups[(((0, 2), (3, 1))[row][col] + (0, 2, 1)[orientation]) % 4].append(
            (0, 2 * row + y, 2 * col + x)
        )
        for plane in (1, 2):
            groups[4 + (row + col + plane + orientation) % 2].append((plane, 2 * row + y, 2 * col + x))
    plans: list[Plan] = []
    known: list[Position] = []
    for index, group in enumerate(groups):
        if index == 0:
            inputs = _gradients(0, 1) + _window(_lows(0), 3 if rich else 2)
            inputs += [
                (layout.PARENTS + o, dy, dx) for o in range(3) for dy, dx in (_AROUND if rich else _CROSS)
            ]
            inputs += [(layout.SETTINGS + slot, 0, 0) for slot in range(5)]
        else:
            inputs = _window(groups[index - 1], CELL if index < 5 else 2 if rich else 1)
            inputs += _window([each for each in known if each[0] == 0], 0) if rich else []
        if index == 4:
            inputs += [place for plane in (1, 2) for place in _window(_lows(plane), 2 if rich else 1)]
            inputs += _gradients(1, 0) + _gradients(2, 0) if rich else []
            inputs += [(layout.PARENTS + slot, 0, 0) for slot in range(3, 9)]
            inputs += [(layout.SLOPES, dy, dx) for dy, dx in _CROSS]
        pairs = [_level_taps(position, known) for position in group]
        plans.append(
            _plan(group, inputs, pairs, [_level_sources(each, known)[:terms] for each in group], taps)
        )
        known += group
    return plans


# Within a plane, each group halves the distance between the known samples, or nearly.
_RESIDUAL_GROUPS = [
    [(0, 0)],
    [(2, 2)],
    [(0, 2), (2, 0)],
    *([(y + dy, x + dx) for y, x in product((0, 2), repeat=2)] for dy, dx in ((1, 1), (0, 1), (1, 0))),
]
_NEAREST = sorted(
    ((dy, dx) for dy, dx in product(range(CELL + 1), range(-CELL, CELL + 1)) if (dy, dx) > (0, 0)),
    key=lambda offset: offset[0] ** 2 + offset[1] ** 2,
)


def _residual_taps(position: Position, known: list[Position], count: int) -> list[Tap]:
    plane, y, x = position

    def details(of: int, dy: int, dx: int) -> Tap:
        return _place(of, y - dy, x - dx, layout.DETAILS), _place(of, y + dy, x + dx, layout.DETAILS)

    earlier = [(_place(other, y, x), _place(other, y, x)) for other in range(plane)]
    own = _pairs(position, _NEAREST, known)
    beside = _pairs((plane - 1, y, x), _NEAREST[:4], known) if plane else []
    lossy = [details(plane, *offset) for offset in _NEAREST]
    return [details(plane, 0, 0), *earlier, *own[:2], *beside[:2], *own[2:6], *beside[2:], *lossy][:count]


def residual_schedule(taps: int) -> list[Plan]:
    """Six passes for each of green, red and blue."""
    plans: list[Plan] = []
    known: list[Position] = []
    previous: list[Position] = []
    for plane, (index, spots) in product(range(3), enumerate(_RESIDUAL_GROUPS)):
        group = [(plane, y, x) for y, x in spots]
        inputs = _window(previous, CELL if 0 < index < 4 else 2)
        if index == 0:
            whole = [(plane, y, x) for y, x in product(range(CELL), repeat=2)]
            inputs += _window(whole, 1 if plane else 2, layout.DETAILS)
            inputs += [(layout.RESIDUAL_SETTINGS + slot, 0, 0) for slot in range(2)]
        # What stands at the pass's own pixels says most about their scale.
        inputs += [_place(other, y, x) for other in range(plane) for y, x in spots]
        inputs += [_place(plane, y, x, layout.DETAILS) for y, x in spots]
        pairs = [_residual_taps(position, known, taps) for position in group]
        plans.append(_plan(group, inputs, pairs, [list(chain(*each)) for each in pairs], taps))
        known, previous = known + group, group
    return plans


def restoration_taps(count: int) -> Array:
    """Return the `count` pixels nearest to a pixel."""
    return np.array([(s * dy, s * dx) for dy, dx in _NEAREST[: count // 2] for s in (1, -1)], np.int32)
