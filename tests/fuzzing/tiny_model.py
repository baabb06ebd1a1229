"""A valid model with every part, so small that damage mostly lands on its structure."""

import numpy as np

from dncodec.models import file, layout
from dncodec.models.model import Model, Pass, Prior, Restoration
from dncodec.models.network import Block, Layer, Network
from dncodec.transform import fixed

WIDTH = 4


def tiny_model(seed=0):
    random = np.random.default_rng(seed)

    def integers(low, high, *shape, dtype=np.int32):
        return random.integers(low, high, shape, dtype, endpoint=True)

    def layer(inputs, outputs):
        weights = integers(-63, 63, outputs, inputs, dtype=np.int8)
        return Layer(weights, integers(-999, 999, outputs), integers(4, 9, outputs))

    def network(inputs, outputs, positions=1):
        blocks = (Block(layer(positions * count, WIDTH), layer(WIDTH, WIDTH)) for count in (inputs, WIDTH))
        return Network(tuple(blocks), layer(WIDTH, outputs))

    def places(slots, *shape):
        return np.concatenate([integers(0, slots - 1, *shape, 1), integers(-1, 1, *shape, 2)], axis=-1)

    def prior(slots, groups):
        passes = (
            Pass(
                channels,
                places(slots, 6),
                places(slots, len(channels), 2),
                integers(-999, 999, len(channels), 1, 2),
                network(12 + WIDTH * bool(index), 4 * len(channels)),
            )
            for index, channels in enumerate(groups)
        )
        return Prior(
            tuple(passes), integers(0, 192, 2, layout.SHAPES, 2, layout.KINDS, layout.TOKENS, dtype=np.uint8)
        )

    channels = np.arange(layout.CHANNELS, dtype=np.int32)
    model = Model(
        fixed.make_tables(),
        integers(0, 1 << 20, 2, 3, 12),
        np.array([0o13, 0o04, 1], np.int32),
        prior(layout.LEVEL_SLOTS, np.split(channels[channels & 5 > 0], [5, 12])),
        Restoration(integers(-4, 4, 2, 2), network(layout.RESTORATION_INPUTS, 20, 9)),
        prior(layout.RESIDUAL_SLOTS, np.split(channels, [16, 20, 32])),
    )
    return file.dumps(model)
