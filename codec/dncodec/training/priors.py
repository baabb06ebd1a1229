"""Trains the prior of the pyramid, and that of the residual."""

import dataclasses
from math import log

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dncodec.coding import quantizer
from dncodec.coding.range_coder import Stream
from dncodec.coding.residual_tile import ResidualTile
from dncodec.coding.symbols import ABSENT
from dncodec.coding.tile import (
    MAX_LOG_SCALE,
    MEAN_FLOOR_BITS,
    MIN_LOG_SCALE,
    STEP_BITS,
    Coded,
    Tile,
    gather,
)
from dncodec.container.tiling import tiles
from dncodec.models import layout
from dncodec.models.layout import GATES, LOG_SCALE, MEAN, SHAPE
from dncodec.models.model import Model, Pass, Prior
from dncodec.training.data import Crops
from dncodec.training.networks import Filters, Perceptron, Width
from dncodec.training.part import Cells, Part, draw, encode
from dncodec.training.schedules import Plan
from dncodec.training.tables import Histograms
from dncodec.transform.fixed import OCTAVE, Array


class PriorPart(Part):
    """Maximum likelihood under a mixture of two logistics, whose scale and mix then pick a table."""

    # The width, in steps, of the bin whose mass is the likelihood.
    bin = 0.55

    def __init__(self, plans: list[Plan], width: Width, histograms: Histograms) -> None:
        super().__init__()
        self.plans, self.histograms = plans, histograms
        outputs = [len(plan.channels) * (GATES + plan.filters.shape[1]) for plan in plans]
        self.networks = [
            Perceptron(2 * len(plan.inputs), count, width, has_state=index > 0)
            for index, (plan, count) in enumerate(zip(plans, outputs, strict=True))
        ]
        self.filters = Filters(plans)
        self.registered = nn.ModuleList(self.networks)
        self.luma_passes = sum(int(plan.channels[0] < layout.PLANE_CHANNELS) for plan in plans)

    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(self.histograms.counts)

    def set_extra_state(self, state: Tensor) -> None:
        self.histograms.counts = state.cpu().numpy()

    def export(self) -> Prior:
        # Old counts fade, since they describe an older network.
        self.histograms.counts *= 0.97
        filters = np.split(self.filters.export(), np.cumsum([len(plan.channels) for plan in self.plans[:-1]]))
        passes = (
            Pass(plan.channels, plan.inputs, plan.sources, own, network.export())
            for plan, own, network in zip(self.plans, filters, self.networks, strict=True)
        )
        return Prior(tuple(passes), self.histograms.surprise())

    def adopt_prior(self, prior: Prior) -> None:
        self.histograms.adopt(prior.surprise)
        self.filters.adopt(np.concatenate([each.filters for each in prior.passes]))
        for plan, network, each in zip(self.plans, self.networks, prior.passes, strict=True):
            if not np.array_equal(plan.inputs, each.inputs):
                raise ValueError("the passes read other slots")
            outputs = np.arange(len(network.head.bias)).reshape(len(plan.channels), -1)
            network.adopt(each.network, outputs[:, : GATES + each.filters.shape[1]].ravel())

    def install(self, model: Model) -> Model:
        return dataclasses.replace(model, prior=self.export())

    def adopt(self, model: Model) -> None:
        self.adopt_prior(model.prior)

    def record(self, model: Model, crops: Crops) -> list[Cells]:
        crop = crops.crop(288)
        header = crops.settings(crop)
        seen: list[tuple[Tile, list[Coded]]] = []
        _, size = encode(model, crop, header, lambda tile, coded: seen.append((tile, coded)))
        bits_per_pixel = 8 * size / (header.width * header.height)
        # A bit counts for more in a smaller file, as it does in a BD-rate.
        rate = 0.4 * (bits_per_pixel + 0.1) ** -0.8
        return [self.cells(tile, coded, crops.random, rate) for tile, coded in seen if coded]

    def importance(self, coded: list[Coded]) -> Array:
        busy = np.full(coded[0].rows.shape[1], 0.05)
        for each in coded:
            sizes = each.targets * (2.0**STEP_BITS / 0.4) / each.steps
            busy[: sizes.shape[1]] += np.minimum(np.square(sizes), 1).sum(axis=0)
        return np.sqrt(busy / 4)

    def cells(self, tile: Tile, coded: list[Coded], random: np.random.Generator, rate: float) -> Cells:
        for each in coded:
            self.histograms.add(each)
        chosen, weight = draw(random, self.importance(coded), rate)
        unit = np.float32(2 ** (tile.log_unit / OCTAVE))

        def columns(name: str, fill: int) -> Array:
            table = np.full((len(chosen), sum(len(plan.channels) for plan in self.plans)), fill, np.int32)
            start = 0
            for each in coded:
                values = getattr(each, name).T[chosen[chosen < each.rows.shape[1]]]
                table[: len(values), start : start + values.shape[1]] = values
                start += values.shape[1]
            return table

        cells = tile.cells[chosen]
        inputs = np.concatenate([plan.inputs for plan in self.plans])
        sources = gather(tile.values, cells, self.filters.places).astype(np.float32) / unit
        return {
            "inputs": gather(tile.features, cells, inputs).view(np.uint8),
            "sources": sources.clip(-6e4, 6e4).astype(np.float16),
            "targets": columns("targets", 0).astype(np.float32) / unit,
            "steps": (columns("steps", int(unit) << STEP_BITS) / (unit * (1 << STEP_BITS))).astype(
                np.float16
            ),
            "zero": columns("indices", 0) == 0,
            "present": columns("rows", ABSENT) != ABSENT,
            "chroma": chosen < tile.chroma_cells,
            "weight": weight,
        }

    def predict(self, batch: dict[str, Tensor]) -> Tensor:
        """Return the heads, (cell, output, channel). The batch has the cells that code chroma first."""
        count, state, heads = len(batch["weight"]), None, []
        pieces = batch["inputs"].split([2 * len(plan.inputs) for plan in self.plans], dim=1)
        for index, (plan, network, inputs) in enumerate(zip(self.plans, self.networks, pieces, strict=True)):
            if state is not None and index == self.luma_passes:
                state = state[: max(int(batch["chroma"].sum()), 1)]
            state, outputs = network(inputs if state is None else inputs[: len(state)], state)
            heads.append(
                functional.pad(outputs, (0, 0, 0, count - len(outputs))).view(count, len(plan.channels), -1)
            )
        return torch.cat(heads, dim=1).transpose(1, 2).contiguous().float()

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        order = batch["chroma"].argsort(descending=True, stable=True)
        batch = {name: values[order] for name, values in batch.items()}
        heads = self.predict(batch).split([1] * GATES + [self.plans[0].filters.shape[1]], dim=1)
        steps = batch["steps"].float()
        scale = torch.exp2(heads[LOG_SCALE][:, 0].clamp(MIN_LOG_SCALE / OCTAVE, MAX_LOG_SCALE / OCTAVE))
        taps = self.filters(batch["sources"])
        mean = 2 * heads[MEAN][:, 0] * (scale + 2.0**-MEAN_FLOOR_BITS) + (heads[GATES] * taps).sum(dim=1)
        error = (batch["targets"] - mean) / steps
        distance, precision = self.blur(error).abs(), steps / scale
        near, far = (self.bin / 2 - distance) * precision, (-self.bin / 2 - distance) * precision
        narrow, wide = (torch.sigmoid(near / width) - torch.sigmoid(far / width) for width in (0.8, 2.0))
        mass = torch.lerp(narrow, wide, torch.sigmoid(1.5 * heads[SHAPE][:, 0] - 1.5))
        # A thin heavy tail, which the tables have too, keeps gradients alive for gross outliers.
        bits = torch.log(mass + 1e-4 / (1 + near * near)) / -log(2) + self.distortion(error, batch["zero"])
        return (bits * batch["present"]).sum(dim=1) @ batch["weight"]

    def blur(self, error: Tensor) -> Tensor:
        return error + self.bin * (torch.rand_like(error) - 0.5)

    def distortion(self, error: Tensor, zero: Tensor) -> Tensor | float:
        """A zero index decodes to the mean, so there a better mean is also a better picture."""
        return (
            zero * functional.huber_loss(error, torch.zeros_like(error), reduction="none") / quantizer.LAMBDA
        )


class ResidualPart(PriorPart):
    bin = 1.0

    def install(self, model: Model) -> Model:
        return dataclasses.replace(model, residual=self.export())

    def adopt(self, model: Model) -> None:
        if model.residual:
            self.adopt_prior(model.residual)

    def record(self, model: Model, crops: Crops) -> list[Cells]:
        crop, chance = crops.crop(160), crops.random.random()
        span, max_error = 255, 0
        if chance < 0.08:
            # Sums of 2x2 pixels are real 10-bit data.
            even = crop[: len(crop) // 2 * 2, : crop.shape[1] // 2 * 2].astype(np.uint16)
            crop, span = even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2], 4 * 255
        elif chance < 0.2:
            max_error = int(crops.random.choice([1, 1, 2, 3, 5, 8]))
        header = dataclasses.replace(crops.settings(crop, (11, 26)), span=span, max_error=max_error)
        tile = ResidualTile(model, header, encode(model, crop, header)[0], crop, tiles(header, 0)[0])
        recorded: list[Cells] = []
        tile.code(Stream(), lambda tile, coded: recorded.append(self.cells(tile, coded, crops.random, 1.0)))
        return recorded

    def importance(self, coded: list[Coded]) -> Array:
        return np.ones(coded[0].rows.shape[1])

    def blur(self, error: Tensor) -> Tensor:
        return error

    def distortion(self, error: Tensor, zero: Tensor) -> float:
        return 0.0
