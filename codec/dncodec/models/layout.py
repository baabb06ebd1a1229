"""What a model and the decoder agree on: cells, slots, heads and tables.

A cell is 4x4 samples of each plane of a level (or of the pixels, for the lossless residual). It has a row
of slots. Each holds one integer, and two feature bytes that the networks read. A model names what it reads
as (slot, rows down, columns right), from the cell itself and its eight neighbours.
"""

from dncodec.container.tiling import CELL

# Slots below CHANNELS hold the cell's samples once they are decoded: plane * 16 + row * 4 + column.
PLANE_CHANNELS = CELL * CELL
CHANNELS = 3 * PLANE_CHANNELS

# The other slots of a level's cell. The low band's own channels hold its Laplacian.
GRADIENTS = CHANNELS  # + plane * 8 + row * 4 + column * 2 + (0 along x, 1 along y), for the 2x2 low samples
PARENTS = GRADIENTS + 24  # + plane * 3 + orientation
SLOPES = PARENTS + 9  # each chroma plane's regression on luma
SETTINGS = SLOPES + 1  # five slots: brightness, level; step, has chroma; three gains, is grey; picture edges
LEVEL_SLOTS = SETTINGS + 5

# The other slots of a residual's cell.
DETAILS = CHANNELS  # + channel: the Laplacian of the lossy picture
RESIDUAL_SETTINGS = DETAILS + CHANNELS  # two slots: each plane's brightness; the unit over the bin
RESIDUAL_SLOTS = RESIDUAL_SETTINGS + 2

# A head gives these for each channel of its pass, then one gate for each filter.
LOG_SCALE, SHAPE, MEAN, GATES = range(4)
# A filter's weights are in units of 2^-FILTER_BITS.
FILTER_BITS = 10
MAX_FILTER = 4 << FILTER_BITS

# A prior's tables are (scale, shape, luma or chroma, kind, token).
SCALES_PER_OCTAVE = 5
LEAST_OCTAVE = -6  # of the scale, in quantizer steps
SHAPES = 3
KINDS = 3
TOKENS = 104
# A table entry is -log2 of a token's weight, in units of 1 / SURPRISE_ONE bits.
SURPRISE_ONE = 8
MAX_SURPRISE = 24 * SURPRISE_ONE

# The restoration works at positions of 2x2 pixels. It reads two gradients of each plane at each pixel, and
# four bytes of settings. For each pixel, its head gives each plane's correction and then a gate for each tap.
RESTORATION_GRADIENTS = 3 * 2 * 4
RESTORATION_INPUTS = RESTORATION_GRADIENTS + 4
RESTORATION_GATES = 3
# The farthest that a tap lies from its pixel.
RESTORATION_REACH = 4
