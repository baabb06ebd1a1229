"""Estimates what quantization removed, from the synthesised picture alone.

Its network is convolutional, over positions of 2x2 pixels. For each pixel it gives a correction, and a gate
for each of some neighbours: how far to move towards that neighbour's value. The result does not depend on how
the picture is cut into patches.
"""

import numpy as np

from dncodec.coding.features import compress, scaler
from dncodec.jit import kernel, wide
from dncodec.models import runtime
from dncodec.models.layout import RESTORATION_GATES, RESTORATION_GRADIENTS, RESTORATION_INPUTS
from dncodec.models.model import Restoration
from dncodec.models.network import HEAD_BITS, ZERO
from dncodec.transform.fixed import FRACTION, LIMIT, OCTAVE, Array, clamp, clamp32, exp2

# A block that has no gradient above _QUIET is left alone: flat stays flat, and costs no network.
BLOCK = 16
_QUIET = 10
# The unit is the step over 2^_UNIT_BITS: errors in pixels are that much smaller.
_UNIT_BITS = 3
# Scaled samples, like a head's outputs, are in units of the unit over 2^HEAD_BITS.
_MAX_SCALED = 1 << 28
_MAX_OUTPUT = 64 << HEAD_BITS
# A larger difference is an edge, not an error. Without this limit the gates gain a tenth less.
MAX_DIFFERENCE = 3 << HEAD_BITS
GATE_BITS = HEAD_BITS + 3


def margin(blocks: int) -> int:
    """Return how many pixels around a patch a network of that many blocks needs."""
    return 2 * blocks + 2


def log_unit(log_step: int) -> int:
    return log_step - _UNIT_BITS * OCTAVE


def features(padded: Array, log_step: int, tables: Array) -> tuple[Array, Array]:
    """Return planes of even size scaled to the unit, and the inputs at all but their outermost positions."""
    return _features(
        np.ascontiguousarray(padded), scaler(log_unit(log_step), tables), log_unit(log_step), tables
    )


def restore(padded: Array, restoration: Restoration, log_step: int, tables: Array) -> tuple[Array, Array]:
    """Return a patch's corrected planes, and at each pixel how many planes it corrects.

    The patch is of whole blocks, and `padded` has the network's margin around it.
    """
    reach = len(restoration.network.blocks)
    edge = margin(reach)
    planes, (scaled, inputs) = padded[:, edge:-edge, edge:-edge].copy(), features(padded, log_step, tables)
    busy = _busy_blocks(inputs, reach)
    active = busy.repeat(BLOCK, 1).repeat(BLOCK, 0)
    if busy.any():
        rows, cols = (np.flatnonzero(busy.any(axis)) * (BLOCK // 2) for axis in (1, 0))
        extent = BLOCK // 2 + 2 * reach
        window = np.ascontiguousarray(inputs[rows[0] : rows[-1] + extent, cols[0] : cols[-1] + extent])
        heads, corner = runtime.run(restoration.network, window)[1], (2 * rows[0], 2 * cols[0])
        _correct(heads, corner, scaled, restoration.taps + edge, active, log_unit(log_step), tables, planes)
    return planes, active


@kernel
def _features(padded: Array, scale: int, log_unit: int, tables: Array) -> tuple[Array, Array]:
    """Each sample's differences to the right and downwards; then each plane's brightness, and the unit."""
    planes, rows, cols = padded.shape
    scaled = np.empty(padded.shape, np.int32)
    source, target = padded.reshape(-1), scaled.reshape(-1)
    for i in range(len(source)):
        target[i] = clamp(source[i] * scale >> 20, -_MAX_SCALED, _MAX_SCALED)
    inputs = np.full((rows // 2 - 2, cols // 2 - 2, RESTORATION_INPUTS), ZERO, np.uint8)
    for plane in range(planes):
        for y in range(rows - 4):
            here, line = scaled[plane, y + 2, 2:], inputs[y >> 1]
            for axis in range(2):
                there, first = scaled[plane, y + 2 + axis, 3 - axis :], 8 * plane + 4 * axis + 2 * (y & 1)
                for x in range(cols - 4):
                    difference = wide(there[x]) - here[x]
                    code = compress(difference, 1 << 20, tables)
                    line[np.uint64(x >> 1), np.uint64(first + (x & 1))] = ZERO + (
                        code if difference > 0 else -code
                    )
            for x in range(0 if y & 1 else len(line)):
                brightness = padded[plane, y + 2, 2 * x + 2] >> (FRACTION + 1)
                line[x, RESTORATION_GRADIENTS + plane] = ZERO + clamp(brightness, -127, 127)
                line[x, RESTORATION_GRADIENTS + 3] = clamp(log_unit >> 4, 0, 255)
    return scaled, inputs


@kernel
def _busy_blocks(inputs: Array, reach: int) -> Array:
    """Return how many planes each block corrects. Flat chroma stays as it is, so grey gains no tint."""
    side = BLOCK // 2
    busy = np.zeros(((inputs.shape[0] - 2 * reach) // side, (inputs.shape[1] - 2 * reach) // side), np.uint8)
    for row, col in np.ndindex(busy.shape):
        loud = coloured = False
        for y in range(reach + side * row, reach + side * (row + 1)):
            for x in range(reach + side * col, reach + side * (col + 1)):
                for channel in range(RESTORATION_GRADIENTS):
                    size = abs(inputs[y, x, channel] - ZERO)
                    loud |= size > _QUIET
                    coloured |= channel >= 8 and size > 0
            if loud and coloured:
                break
        busy[row, col] = loud * (3 if coloured else 1)
    return busy


@kernel
def _correct(
    heads: Array,
    corner: tuple[int, int],
    scaled: Array,
    taps: Array,
    active: Array,
    log_unit: int,
    tables: Array,
    planes: Array,
) -> None:
    """Apply `heads` to the pixels from `corner` on. `taps` include the margin that `scaled` has."""
    unit, edge = exp2(log_unit + 8 * OCTAVE, tables), (scaled.shape[1] - planes.shape[1]) // 2
    (top, left), cols = corner, 2 * heads.shape[1]
    outputs, sums = np.empty((RESTORATION_GATES + len(taps), cols), np.int32), np.empty(cols, np.int32)
    for row in range(2 * len(heads)):
        source, y = heads[row >> 1], top + row
        for output in range(len(outputs)):
            first = np.uint64(4 * output + 2 * (row & 1))
            for x in range(len(source)):
                outputs[output, 2 * x] = source[x, first]
                outputs[output, 2 * x + 1] = source[x, first + np.uint64(1)]
            for x in range(cols):
                outputs[output, x] = clamp32(outputs[output, x], -_MAX_OUTPUT, _MAX_OUTPUT)
        for plane in range(len(planes)):
            here = scaled[plane, y + edge, left + edge :]
            line, counts = planes[plane, y, left:], active[y, left:]
            sums[:] = 0
            for tap in range(len(taps)):
                there = scaled[plane, y + taps[tap, 0], left + taps[tap, 1] :]
                gates = outputs[RESTORATION_GATES + tap]
                for x in range(cols):
                    sums[x] += gates[x] * clamp32(there[x] - here[x], -MAX_DIFFERENCE, MAX_DIFFERENCE)
            for x in range(cols):
                change = (outputs[plane, x] + (sums[x] >> GATE_BITS)) * unit + (1 << HEAD_BITS + 7)
                if counts[x] > plane:
                    line[x] = clamp(line[x] + (change >> HEAD_BITS + 8), -LIMIT, LIMIT)
