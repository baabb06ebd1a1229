"""Trains the restoration."""

import dataclasses

import numpy as np
from torch import Tensor
from torch.nn import functional

from dncodec.coding import levels, restoration
from dncodec.container.tiling import Region
from dncodec.models import layout
from dncodec.models.model import Model, Restoration
from dncodec.training.data import Crops
from dncodec.training.networks import Perceptron, Width
from dncodec.training.part import Cells, Part, draw, encode
from dncodec.transform.fixed import OCTAVE, Array


class RestorationPart(Part):
    """Least squared error, relative to each crop's own, as in a gain in decibels."""

    # A sample is a window of `side` positions square.
    batch = 8
    side = 32

    def __init__(self, taps: Array, width: Width) -> None:
        super().__init__()
        self.taps, self.reach = taps, width.blocks
        outputs = 4 * (layout.RESTORATION_GATES + len(taps))
        self.network = Perceptron(layout.RESTORATION_INPUTS, outputs, width, spatial=True)

    def install(self, model: Model) -> Model:
        return dataclasses.replace(model, restoration=Restoration(self.taps, self.network.export()))

    def adopt(self, model: Model) -> None:
        if model.restoration:
            self.network.adopt(model.restoration.network)

    def record(self, model: Model, crops: Crops) -> list[Cells]:
        crop = crops.crop(288)
        header = crops.settings(crop)
        side, edge = self.side, restoration.margin(self.reach)
        whole = Region(0, 0, header.height, header.width)
        padded = levels.synthesise_region(encode(model, crop, header)[0], whole, 2 * side, edge)
        decoded = padded[:, edge:-edge, edge:-edge]
        errors = np.zeros((3, *decoded.shape[1:]), np.float32)
        errors[: header.planes, *whole.slices] = levels.planes_of(crop, header) - decoded[:, *whole.slices]
        errors /= 2 ** (restoration.log_unit(header.log_step) / OCTAVE)
        scaled, inputs = restoration.features(padded, header.log_step, model.tables)
        # Whole windows only, unless the crop is smaller than one.
        rows, cols = (max(length // (2 * side), 1) for length in crop.shape[:2])
        corners = [(side * row, side * col) for row, col in np.ndindex(rows, cols)]
        windows = np.array([errors[:, 2 * y : 2 * (y + side), 2 * x : 2 * (x + side)] for y, x in corners])
        squares = np.square(windows).mean(axis=(1, 2, 3))
        chosen, weight = draw(crops.random, np.sqrt(squares + 0.01), 0.6 / (squares.mean() + 0.2))
        extent, wide = side + 2 * self.reach, 2 * (side + edge)
        planes = np.zeros((len(chosen), 3, wide, wide), np.float32)
        seen = np.empty((len(chosen), extent, extent, inputs.shape[2]), np.uint8)
        for index, (y, x) in enumerate(corners[each] for each in chosen):
            planes[index, : header.planes] = scaled[:, 2 * y : 2 * y + wide, 2 * x : 2 * x + wide]
            seen[index] = inputs[y : y + extent, x : x + extent]
        targets = windows[chosen].astype(np.float16)
        return [{"inputs": seen, "planes": planes, "targets": targets, "weight": weight}]

    def predict(self, batch: dict[str, Tensor]) -> Tensor:
        heads = functional.pixel_shuffle(self.network(batch["inputs"])[1].movedim(-1, 1).contiguous(), 2)
        corrections, *gates = heads.float().split([layout.RESTORATION_GATES] + [1] * len(self.taps), dim=1)
        edge, side = restoration.margin(self.reach), 2 * self.side
        here, *others = (
            batch["planes"][..., y : y + side, x : x + side] for y, x in [(edge, edge), *(self.taps + edge)]
        )
        for gate, there in zip(gates, others, strict=True):
            difference = (there - here).clamp_(-restoration.MAX_DIFFERENCE, restoration.MAX_DIFFERENCE)
            corrections = corrections.addcmul(gate, difference, value=2.0**-restoration.GATE_BITS)
        return corrections

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        targets = batch["targets"].float()
        # Less the error left without restoration, so that the loss shows the gain.
        gain = (self.predict(batch) - targets).square() - targets.square()
        return 100 * gain.mean(dim=(1, 2, 3)) @ batch["weight"]
