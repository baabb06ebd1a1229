"""Codes a tile of pixels given the lossy picture, exactly or to within a largest error.

Planes go in the order green, red, blue. A slot holds a sample's difference from the lossy picture, less the
mean of those differences in the pixel's earlier planes, which takes out most of what the planes share.
"""

import numpy as np

from dncodec.coding.features import describe, pair
from dncodec.coding.levels import synthesise_region
from dncodec.coding.matching import BORDER, NOTHING, centre_of, code_matching, fold
from dncodec.coding.range_coder import Stream
from dncodec.coding.symbols import ABSENT, Tables, code_indices, table_row
from dncodec.coding.tile import STEP_BITS, Coded, Tile, checked, locate, unsigned
from dncodec.container.header import Header
from dncodec.container.tiling import Region
from dncodec.errors import ModelError
from dncodec.jit import inline, kernel
from dncodec.models.layout import (
    CELL,
    CHANNELS,
    DETAILS,
    KINDS,
    LOG_SCALE,
    MEAN,
    PLANE_CHANNELS,
    RESIDUAL_SETTINGS,
    RESIDUAL_SLOTS,
    SHAPE,
)
from dncodec.models.model import Model
from dncodec.transform import colour
from dncodec.transform.fixed import FRACTION, OCTAVE, Array, clamp, log2

_ONE = 1 << FRACTION
# The lossy picture is needed this far around a region: a cell of border, and its Laplacian.
MARGIN = 5


class ResidualTile(Tile):
    """A region of the picture, over its decoded finest `level`. To decode, `samples` are zeros."""

    def __init__(self, model: Model, header: Header, level: Array, samples: Array, region: Region) -> None:
        if model.residual is None:
            raise ModelError("the model has no prior for lossless coding")
        self.span, self.bin = header.span, 2 * header.max_error + 1
        log_range, self.log_bin = _logs(self.span, self.bin * _ONE, model.tables)
        log_unit = max(header.log_step + log_range - 3 * OCTAVE, 0)
        super().__init__(model, model.residual, region, RESIDUAL_SLOTS, log_unit)
        self.order = [1, 0, 2] if header.planes == 3 else [0]
        self.lossy = colour.from_opponent(
            synthesise_region(level, region, CELL, MARGIN), self.span, header.axes, FRACTION
        ).take(self.order, axis=2)
        self.samples = samples.take(self.order, axis=2).astype(np.int32)
        padded = (CELL * cells + 2 * BORDER for cells in region.cells)
        self.differences = np.full((header.planes, *padded), NOTHING, np.int32)
        self.known: frozenset[int] = frozenset()

    def prepare(self, stream: Stream) -> None:
        self.cells = (np.argwhere(np.ones(self.region.cells, bool)) + 1).astype(np.int32, order="C")
        self.chroma_cells = len(self.cells) if len(self.order) == 3 else 0
        fineness = (self.log_unit - self.log_bin) >> 4
        _fill_context(
            self.lossy, self.span, fineness, self.scaler, self.model.tables, self.values, self.features
        )

    def code_pass(
        self, channels: Array, cells: Array, prediction: Array, tables: Tables, stream: Stream
    ) -> Coded:
        limits = self.span, self.bin, self.log_unit - self.log_bin, len(self.prior.surprise)
        rows, indices, targets, means = _quantize(
            prediction, channels, cells, self.lossy, self.samples, self.values, limits
        )
        if stream.decoding:
            indices[:] = 0
        # Beside red and blue, green gains too little from matching to pay for its time.
        if self.bin == 1 and (channels[0] >= PLANE_CHANNELS or len(self.order) == 1):
            coded = rows, means, indices
            code_matching(
                stream, tables, coded, channels, self.known, cells, self.differences, self.model.tables
            )
        else:
            code_indices(stream, tables, rows, indices, None)
        self.known |= set(channels.tolist())
        self.check = _reconstruct(
            indices,
            rows,
            means,
            channels,
            cells,
            self.lossy,
            limits,
            self.scaler,
            self.model.tables,
            self.check,
            self.samples,
            self.differences,
            self.values,
            self.features,
        )
        return Coded(rows, indices, targets, np.broadcast_to(self.bin * _ONE << STEP_BITS, rows.shape))

    def result(self) -> Array:
        """Return the decoded samples. The order of the planes is its own inverse."""
        return self.samples.take(self.order, axis=2)


@kernel
def _logs(span: int, width: int, tables: Array) -> tuple[int, int]:
    return log2(span, tables) - log2(255, tables), log2(width, tables)


@inline
def _earlier(first: int, second: int, plane: int) -> int:
    """Return the mean of a pixel's earlier planes, from what the slots of its first two planes hold."""
    return 0 if plane == 0 else first + (second >> 1) * (plane == 2)


@inline
def _anchor(lossy: Array, values: Array, row: int, col: int, channel: int) -> int:
    """Return the sample, in fixed point, for which a slot would hold zero."""
    plane, y, x = locate(MARGIN, MARGIN, row, col, channel)
    place = channel & (PLANE_CHANNELS - 1)
    return lossy[y, x, plane] + _earlier(
        values[place, row, col], values[PLANE_CHANNELS + place, row, col], plane
    )


@kernel
def _fill_context(
    lossy: Array, span: int, fineness: int, scale: int, tables: Array, values: Array, features: Array
) -> None:
    planes = lossy.shape[2]
    for row in range(values.shape[1]):
        for col in range(values.shape[2]):
            for channel in range(planes * CHANNELS // 3):
                plane, y, x = locate(MARGIN, MARGIN, row, col, channel)
                around = (
                    lossy[y - 1, x, plane]
                    + lossy[y + 1, x, plane]
                    + lossy[y, x - 1, plane]
                    + lossy[y, x + 1, plane]
                )
                place = DETAILS + (channel & (PLANE_CHANNELS - 1))
                earlier = _earlier(values[place, row, col], values[place + PLANE_CHANNELS, row, col], plane)
                value = lossy[y, x, plane] - (around >> 2) - earlier
                at = unsigned((DETAILS + channel, row, col))
                values[at], features[at] = value, describe(value, value, scale, tables)
            _, y, x = locate(MARGIN, MARGIN, row, col, 5)
            green = lossy[y, x, 0] * 254 // (span * _ONE) - 127
            red = lossy[y, x, planes // 2] * 254 // (span * _ONE) - 127
            blue = lossy[y, x, planes - 1] * 254 // (span * _ONE) - 127
            features[RESIDUAL_SETTINGS, row, col] = pair(green, red)
            features[RESIDUAL_SETTINGS + 1, row, col] = pair(blue, fineness)


@kernel
def _quantize(
    prediction: Array,
    channels: Array,
    cells: Array,
    lossy: Array,
    samples: Array,
    values: Array,
    limits: tuple[int, int, int, int],
) -> tuple[Array, Array, Array, Array]:
    """Return table rows, indices, targets and means. Indices count outward from the mean, nearer side first.

    A table's kind is the mean's distance from the nearest sample.
    """
    span, width, fineness, scales = limits
    shape = prediction.shape[1:]
    rows, means = np.full(shape, ABSENT, np.int32), np.zeros(shape, np.int32)
    indices, targets = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
    for i in range(len(channels)):
        for cell in range(len(cells)):
            plane, y, x = locate(0, 0, cells[cell, 0], cells[cell, 1], channels[i])
            if y < samples.shape[0] and x < samples.shape[1]:
                anchor = _anchor(lossy, values, cells[cell, 0], cells[cell, 1], channels[i])
                mean = clamp(anchor + prediction[MEAN, i, cell], 0, span << FRACTION)
                centre, side = centre_of(mean)
                kind = abs(mean - (centre << FRACTION)) * KINDS // (_ONE // 2 + 1) if width == 1 else 0
                log_scale = prediction[LOG_SCALE, i, cell] + fineness
                rows[i, cell] = table_row(log_scale, prediction[SHAPE, i, cell], plane > 0, scales) + kind
                away = side * (samples[y, x, plane] - centre)
                if width > 1:
                    away = (away + width // 2) // width
                indices[i, cell] = fold(away)
                targets[i, cell], means[i, cell] = (samples[y, x, plane] << FRACTION) - anchor, mean
    return rows, indices, targets, means


@kernel
def _reconstruct(
    indices: Array,
    rows: Array,
    means: Array,
    channels: Array,
    cells: Array,
    lossy: Array,
    limits: tuple[int, int, int, int],
    scale: int,
    tables: Array,
    check: int,
    samples: Array,
    differences: Array,
    values: Array,
    features: Array,
) -> int:
    span, width = limits[:2]
    for i in range(len(channels)):
        for cell in range(len(cells)):
            row, col = cells[cell, 0], cells[cell, 1]
            if rows[i, cell] != ABSENT:
                plane, y, x = locate(0, 0, row, col, channels[i])
                centre, side = centre_of(means[i, cell])
                away = (indices[i, cell] + 1 >> 1) * (2 * (indices[i, cell] & 1) - 1)
                sample = clamp(centre + side * away * width, 0, span)
                samples[y, x, plane] = sample
                differences[plane, y + BORDER, x + BORDER] = sample - samples[y, x, 0] * (plane > 0)
                value = (sample << FRACTION) - _anchor(lossy, values, row, col, channels[i])
                at, news = unsigned((channels[i], row, col)), (sample << FRACTION) - means[i, cell]
                values[at], features[at] = value, describe(value, news, scale, tables)
                check = checked(check, sample)
    return check
