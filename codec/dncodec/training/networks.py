"""The networks of `models.network` in PyTorch, with their integer arithmetic simulated.

Activations hold the integers themselves. Rounding passes gradients straight through.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dncodec.models.layout import FILTER_BITS, MAX_FILTER
from dncodec.models.network import HEAD_BITS, MAX_WEIGHT, ZERO, Block, Convolutional, Layer, Network
from dncodec.training.precision import quick
from dncodec.training.schedules import Plan
from dncodec.transform.fixed import Array

# The activation that the optimiser sees as 1.
_ONE_BITS = 5
_ONE = 1 << _ONE_BITS
_HEAD_GAIN_BITS = HEAD_BITS - _ONE_BITS
_MAX_SHIFT = 13


@dataclass(frozen=True)
class Width:
    state: int
    hidden: int
    blocks: int = 1


class Linear(nn.Module):
    """One `Layer`. Its bias absorbs the offsets of its inputs and outputs, and its shift `gain_bits`."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        spread: float,
        input_zero: int,
        output_zero: float,
        gain_bits: int = 0,
    ) -> None:
        super().__init__()
        self.input_zero, self.output_zero, self.gain_bits = input_zero, output_zero, gain_bits
        self.weight = nn.Parameter(torch.randn(outputs, inputs) * spread / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def _integers(self) -> tuple[Tensor, Tensor]:
        weight = self.weight.detach()
        largest = weight.abs().amax(dim=1, keepdim=True).clamp(min=1e-9)
        shift = torch.log2((MAX_WEIGHT + 0.49) / largest).floor().clamp(_HEAD_GAIN_BITS, _MAX_SHIFT)
        return (weight * 2**shift).round().clamp(-MAX_WEIGHT, MAX_WEIGHT), shift

    def forward(self, inputs: Tensor) -> Tensor:
        integers, shift = self._integers()
        weight, bias = (
            quick(self.weight + (integers / 2**shift - self.weight.detach())),
            quick(self.bias * _ONE),
        )
        if inputs.shape[-1] == weight.shape[1]:
            return functional.linear(inputs, weight, bias)
        kernel = weight.view(len(weight), 3, 3, -1).movedim(-1, 1)
        return functional.conv2d(inputs.movedim(-1, 1), kernel, bias).movedim(1, -1)

    def export(self) -> Layer:
        weights, shifts = (tensor.cpu().numpy() for tensor in self._integers())
        shift = shifts[:, 0].astype(np.int32)
        bias = (self.bias.detach().cpu().numpy().astype(float) * _ONE + self.output_zero) * 2.0**shift
        bias = np.rint(bias) - self.input_zero * weights.sum(axis=1)
        return Layer(weights.astype(np.int8), bias.astype(np.int32), shift - self.gain_bits)

    def adopt(self, layer: Layer, columns: Array, rows: Array | None = None) -> None:
        """Undo `export`. Outputs that `layer` lacks stay as they are, and inputs that it lacks are ignored.

        `columns` are the inputs that it has, and `rows` its outputs, if those are not the first.
        """
        scale = 2.0 ** -(layer.shift + self.gain_bits)
        bias = ((layer.bias + self.input_zero * layer.weights.sum(axis=1)) * scale - self.output_zero) / _ONE
        weights = np.zeros((len(bias), self.weight.shape[1]))
        weights[:, columns] = layer.weights * scale[:, None]
        rows = np.arange(len(bias)) if rows is None else rows
        self.weight.data[rows], self.bias.data[rows] = (
            torch.tensor(weights).float(),
            torch.tensor(bias).float(),
        )


def _saturate(values: Tensor, low: int, high: int) -> Tensor:
    clamped = functional.hardtanh(values, low, high)
    clamped.data.round_()
    return clamped


class Perceptron(nn.Module):
    """One `Network`, or with `spatial` a `Convolutional` one."""

    def __init__(
        self, inputs: int, outputs: int, width: Width, has_state: bool = False, spatial: bool = False
    ) -> None:
        super().__init__()
        self.spatial, self.inputs = spatial, inputs
        sources = [inputs + width.state * has_state] + [width.state] * (width.blocks - 1)
        self.layers = []
        for block, source in enumerate(sources):
            self.layers.append(Linear(source * (9 if spatial else 1), width.hidden, 1.0, ZERO, 0))
            self.layers.append(Linear(width.hidden, width.state, 0.3 if block or has_state else 1.0, 0, ZERO))
        self.inner = nn.ModuleList(self.layers)
        # Half a unit turns the head's floor into rounding.
        self.head = Linear(width.state, outputs, 0.01, ZERO, 0.5 / (1 << _HEAD_GAIN_BITS), _HEAD_GAIN_BITS)

    def forward(self, inputs: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Take uint8 `inputs`, channels last. Return the new state, and the head's outputs as reals."""
        source = quick(inputs).sub_(ZERO)
        if state is not None:
            source = torch.cat([state, source], dim=-1)
        for hidden, update in zip(self.layers[::2], self.layers[1::2], strict=True):
            change = _saturate(update(_saturate(hidden(source), 0, 255)), -ZERO, ZERO - 1)
            if state is not None:
                change = functional.hardtanh(
                    change + (state[:, 1:-1, 1:-1] if self.spatial else state), -ZERO, ZERO - 1
                )
            source = state = change
        return source, self.head(source) / _ONE

    def export(self) -> Network:
        layers = [layer.export() for layer in self.layers]
        blocks = tuple(map(Block, layers[::2], layers[1::2]))
        return (Convolutional if self.spatial else Network)(blocks, self.head.export())

    def adopt(self, network: Network, outputs: Array | None = None) -> None:
        """Compute what `network` does. It may be narrower and shallower, which is how a model grows.

        `outputs` are those of the head that it has, if they are not the first.
        """
        state = np.arange(network.head.weights.shape[1])
        for index, (hidden, update) in enumerate(zip(self.layers[::2], self.layers[1::2], strict=True)):
            if index >= len(network.blocks):
                update.weight.data.zero_()
                continue
            block = network.blocks[index]
            sources = np.arange(hidden.weight.shape[1]).reshape(9 if self.spatial else 1, -1)
            if index:
                sources = sources[:, state]
            elif sources.shape[1] > self.inputs:
                sources = np.c_[sources[:, state], sources[:, -self.inputs :]]
            hidden.adopt(block.hidden, sources.ravel())
            update.adopt(block.update, np.arange(len(block.hidden.bias)))
        self.head.adopt(network.head, state, outputs)


class Filters(nn.Module):
    """The filters of every pass of a prior, (channel, tap, term), as one matrix product."""

    # Small results keep the gates' gradients in line with those of the other outputs.
    gain = 0.25

    def __init__(self, plans: list[Plan]) -> None:
        super().__init__()
        sources = np.concatenate([plan.sources for plan in plans])
        self.places, where = np.unique(sources.reshape(-1, 3), axis=0, return_inverse=True)
        start = torch.tensor(np.concatenate([plan.filters for plan in plans])).float()
        self.terms = nn.Parameter(
            torch.where(start.any(2, keepdim=True), start, 0.15 * torch.randn_like(start))
        )
        self.where = nn.Buffer(torch.tensor(where).view(len(start), 1, -1).expand_as(start), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        """Turn the values at `places`, (cell, place), into (cell, tap, channel)."""
        channels, taps, _ = self.terms.shape
        matrix = self.terms.new_zeros(channels, taps, len(self.places))
        matrix = matrix.scatter_add(2, self.where, self.gain * self.terms).transpose(0, 1).flatten(0, 1)
        return functional.linear(quick(values), quick(matrix)).view(-1, taps, channels).float()

    def export(self) -> Array:
        weights = self.terms.detach().cpu().numpy() * self.gain * (1 << FILTER_BITS)
        return np.rint(weights).clip(-MAX_FILTER, MAX_FILTER).astype(np.int32)

    def adopt(self, filters: Array) -> None:
        _, taps, terms = filters.shape
        self.terms.data[:, :taps] = 0
        self.terms.data[:, :taps, :terms] = torch.tensor(filters / self.gain / (1 << FILTER_BITS))
