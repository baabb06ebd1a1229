"""The pass loop that encoder, decoder and trainer share.

A tile is coded pass by pass. For each of its active cells, a pass gathers features from the slots around
it, runs its network, and predicts a mean, scale and shape for each of its channels. A subclass turns those
into tables and indices, and stores the decoded values in the slots for the passes that follow.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dncodec.coding.features import EMPTY, scaler
from dncodec.coding.range_coder import Stream
from dncodec.coding.symbols import Tables, tables_of
from dncodec.container.tiling import Region
from dncodec.errors import FormatError
from dncodec.jit import inline, kernel, wide
from dncodec.models import runtime
from dncodec.models.layout import CELL, FILTER_BITS, GATES, LOG_SCALE, MEAN, PLANE_CHANNELS, SHAPE
from dncodec.models.model import Model, Pass, Prior
from dncodec.models.network import HEAD_BITS
from dncodec.transform.fixed import LIMIT, OCTAVE, Array, clamp, exp2

# Cells in one run of a network: their activations stay in the cache.
CHUNK = 2048
MIN_LOG_SCALE, MAX_LOG_SCALE = -7 * OCTAVE, 10 * OCTAVE
# The mean's head is in units of 2 * (scale + unit / 2^MEAN_FLOOR_BITS).
MEAN_FLOOR_BITS = 4
_MAX_GATE = 16 << HEAD_BITS
# The CRCs catch damage. This check of the decoded values catches a machine that computes other ones, and
# tells how far a damaged section can be trusted. It starts off zero so that a run of zero bytes fails it.
_CHECK_BITS, _CHECK_MODULUS, _CHECK_SEED = 16, 65521, 0x9E3779
# A quantizer's step carries this many more bits than the values that it divides.
STEP_BITS = 8


@dataclass(frozen=True)
class Coded:
    """What one pass coded, for the trainer. Each array is (channels, cells)."""

    rows: Array
    indices: Array
    targets: Array  # in the slots' units; only the encoder has them
    steps: Array  # the quantizer's step, in those units over 2^STEP_BITS


class Tile(ABC):
    """The slots of a region's cells, with a border of one cell whose samples stay zero."""

    def __init__(self, model: Model, prior: Prior, region: Region, slots: int, log_unit: int) -> None:
        self.model, self.prior, self.region, self.log_unit = model, prior, region, log_unit
        self.scaler = scaler(log_unit, model.tables)
        rows, cols = region.cells
        self.values = np.zeros((slots, rows + 2, cols + 2), np.int32)
        self.features = np.full(self.values.shape, EMPTY, np.uint16)
        # (cells, 2): row and column in `values`. Those whose chroma is coded come first.
        self.cells = np.zeros((0, 2), np.int32)
        self.chroma_cells = 0
        self.check = _CHECK_SEED

    @abstractmethod
    def prepare(self, stream: Stream) -> None:
        """Choose the active cells, and fill the slots that do not depend on this tile's samples."""

    @abstractmethod
    def code_pass(
        self, channels: Array, cells: Array, prediction: Array, tables: Tables, stream: Stream
    ) -> Coded:
        """Code a pass from its (3, channels, cells) log scales, shapes and means. Update slots and check."""

    def code(self, stream: Stream, observe: "Observer | None" = None) -> None:
        """Write or read the tile. A reader whose values differ from the writer's raises FormatError."""
        self.prepare(stream)
        tables = tables_of(self.prior, self.model.tables[1])
        states: dict[int, Array] = {}
        coded = []
        for each in self.prior.passes:
            cells = self.cells[: self.chroma_cells] if each.channels[0] >= PLANE_CHANNELS else self.cells
            if len(cells):
                result = self.code_pass(
                    each.channels, cells, self._predict(each, cells, states), tables, stream
                )
                coded += [result] if observe else []
        if stream.bits(self.check % _CHECK_MODULUS, _CHECK_BITS) != self.check % _CHECK_MODULUS:
            raise FormatError("the decoded values differ from the encoder's; the file is damaged")
        if observe:
            observe(self, coded)

    def _predict(self, each: Pass, cells: Array, states: dict[int, Array]) -> Array:
        prediction = np.empty((3, len(each.channels), len(cells)), np.int32)
        for start in range(0, len(cells), CHUNK):
            chunk = cells[start : start + CHUNK]
            features = gather(self.features, chunk, each.inputs).view(np.uint8)[None]
            state = states[start][:, : len(chunk)] if start in states else None
            states[start], (heads,) = runtime.run(each.network, features, state)
            _interpret(
                heads,
                self.values,
                chunk,
                each.sources,
                each.filters,
                self.log_unit,
                self.model.tables,
                prediction,
                start,
            )
        return prediction


Observer = Callable[[Tile, list[Coded]], None]


@inline
def locate(top: int, left: int, row: int, col: int, channel: int) -> tuple[int, int, int]:
    """Return the plane, y and x of a cell's channel, in a tile whose corner is at `top` and `left`."""
    return channel >> 4, top + CELL * (row - 1) + (channel >> 2 & 3), left + CELL * (col - 1) + (channel & 3)


@inline
def unsigned(index: tuple[int, int, int]) -> tuple[np.uint64, np.uint64, np.uint64]:
    """Spare an array access the test for negative indices."""
    return np.uint64(index[0]), np.uint64(index[1]), np.uint64(index[2])


@inline
def checked(check: int, value: int) -> int:
    return (check * 31 + value) & 0x7FFFFFFF


@inline
def origin(slots: Array, cells: Array, cell: int) -> int:
    """Return a cell's position in a flattened slot."""
    return cells[cell, 0] * slots.shape[2] + cells[cell, 1]


@inline
def _offset(slots: Array, place: Array) -> int:
    return (place[0] * slots.shape[1] + place[1]) * slots.shape[2] + place[2]


@kernel
def gather(slots: Array, cells: Array, places: Array) -> Array:
    """Return (cells, places) of a tile's features or values."""
    flat, result = slots.reshape(-1), np.empty((len(cells), len(places)), slots.dtype)
    offsets = np.empty(len(places), np.int64)
    for i in range(len(places)):
        offsets[i] = _offset(slots, places[i])
    for cell in range(len(cells)):
        start = origin(slots, cells, cell)
        for i in range(len(places)):
            result[cell, i] = flat[np.uint64(start + offsets[i])]
    return result


@kernel
def _interpret(
    heads: Array,
    values: Array,
    cells: Array,
    sources: Array,
    filters: Array,
    log_unit: int,
    tables: Array,
    prediction: Array,
    start: int,
) -> None:
    """Turn a network's outputs into log scales, shapes and means, for the cells from `start` on."""
    flat, floor = values.reshape(-1), exp2(log_unit + (8 - MEAN_FLOOR_BITS) * OCTAVE, tables)
    sums, origins = np.empty(len(cells), np.int64), np.empty(len(cells), np.int64)
    for cell in range(len(cells)):
        origins[cell] = origin(values, cells, cell)
    channels, gates, terms = filters.shape
    term, taps = np.empty(len(cells), np.int32), np.empty((gates, len(cells)), np.int64)
    for channel in range(channels):
        first = channel * (GATES + gates)
        log_scales, shapes, means = (
            heads[:, first + LOG_SCALE],
            heads[:, first + SHAPE],
            heads[:, first + MEAN],
        )
        out_scales, out_shapes = prediction[LOG_SCALE, channel, start:], prediction[SHAPE, channel, start:]
        for cell in range(len(cells)):
            log_scale = clamp(log_scales[cell], MIN_LOG_SCALE, MAX_LOG_SCALE)
            out_scales[cell], out_shapes[cell] = log_scale, shapes[cell]
            scale = exp2(log_unit + log_scale + 8 * OCTAVE, tables)
            sums[cell] = clamp(means[cell], -_MAX_GATE, _MAX_GATE) * (scale + floor) >> 7
        taps[:] = 0
        for index in range(terms):
            offset = _offset(values, sources[channel, index])
            for cell in range(len(cells)):
                term[cell] = flat[np.uint64(origins[cell] + offset)]
            for gate in range(gates):
                weight, tap = filters[channel, gate, index], taps[gate]
                for cell in range(len(cells) if weight else 0):
                    tap[cell] += wide(weight) * term[cell]
        for gate in range(gates):
            weights, tap = heads[:, first + GATES + gate], taps[gate]
            for cell in range(len(cells)):
                sums[cell] += clamp(weights[cell], -_MAX_GATE, _MAX_GATE) * (tap[cell] >> FILTER_BITS)
        out_means = prediction[MEAN, channel, start:]
        for cell in range(len(cells)):
            out_means[cell] = clamp((sums[cell] + (1 << HEAD_BITS - 1)) >> HEAD_BITS, -LIMIT, LIMIT)
