"""The model file: safetensors, with each array named by its path through the `Model` dataclasses.

A file is only ever data. `loads` checks every shape and range that a kernel or onnxruntime relies on.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np
import safetensors.numpy

from dncodec.errors import ModelError
from dncodec.models import layout
from dncodec.models.model import Model, Pass, Prior, Restoration
from dncodec.models.network import MAX_SHIFT, MAX_SUM, MAX_WEIGHT, Block, Convolutional, Layer, Network
from dncodec.transform import fixed, normalization
from dncodec.transform.fixed import Array

_VERSION = 1
# The longest side of any array, and the most passes and blocks: they bound a decode's time and memory.
_MAX_SIDE = 2048
_MAX_PARTS = 48
_MAX_STATES = 4096
# With more taps, filters or terms, their sums could overflow.
_MAX_TAPS = 80


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    if isinstance(value, np.ndarray):
        yield name.lstrip("."), np.ascontiguousarray(value)
    elif value is not None:
        for key, part in enumerate(value) if isinstance(value, tuple) else vars(value).items():
            yield from _flatten(f"{name}.{key}", part)


def dumps(model: Model) -> bytes:
    return safetensors.numpy.save({"version": np.array([_VERSION], np.int32), **dict(_flatten("", model))})


@lru_cache(maxsize=4)
def loads(data: bytes) -> Model:
    try:
        arrays = safetensors.numpy.load(data)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise ModelError("the model is not a dncodec model file") from error
    return _Reader(arrays).model()


def _require(condition: Any, what: str) -> None:
    if not condition:
        raise ModelError(f"the model file is not valid: {what}")


class _Reader:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays

    def array(
        self, name: str, shape: tuple[int | None, ...], low: int, high: int, dtype: str = "int32"
    ) -> Array:
        _require(name in self.arrays, f"{name} is missing")
        array = self.arrays.pop(name)
        _require(array.dtype == dtype and array.ndim == len(shape), f"{name} has the wrong type")
        sides = zip(array.shape, shape, strict=True)
        _require(
            all(0 < got <= _MAX_SIDE and want in (None, got) for got, want in sides),
            f"{name} has the wrong shape",
        )
        _require(low <= array.min() and array.max() <= high, f"{name} is out of range")
        return np.array(array)

    def parts(self, name: str, member: str) -> list[str]:
        numbered = (f"{name}.{index}" for index in range(_MAX_PARTS))
        names = list(takewhile(lambda part: f"{part}.{member}" in self.arrays, numbered))
        _require(names, f"{name} is missing")
        return names

    def layer(self, name: str, inputs: int, outputs: int | None) -> Layer:
        weights = self.array(f"{name}.weights", (outputs, inputs), -MAX_WEIGHT, MAX_WEIGHT, "int8")
        bias = self.array(f"{name}.bias", (len(weights),), -MAX_SUM, MAX_SUM)
        _require((255 * np.abs(weights).sum(axis=1) + np.abs(bias)).max() < MAX_SUM, f"{name} can overflow")
        return Layer(weights, bias, self.array(f"{name}.shift", (len(weights),), 0, MAX_SHIFT))

    def network(
        self, name: str, inputs: int, state: int, outputs: int, kind: type[Network] = Network
    ) -> Network:
        blocks, positions = [], 9 if kind is Convolutional else 1
        for block in self.parts(f"{name}.blocks", "hidden.weights"):
            hidden = self.layer(f"{block}.hidden", positions * (state + inputs), None)
            blocks.append(Block(hidden, self.layer(f"{block}.update", len(hidden.bias), state or None)))
            inputs, state = 0, len(blocks[-1].update.bias)
        return kind(tuple(blocks), self.layer(f"{name}.head", state, outputs))

    def places(self, name: str, shape: tuple[int | None, ...], slots: int) -> Array:
        places = self.array(name, (*shape, 3), -1, slots - 1)
        _require(places[..., 0].min() >= 0 and places[..., 1:].max() <= 1, f"{name} reaches too far")
        return places

    def prior(self, name: str, slots: int, wanted: list[int], last_stage: int) -> Prior:
        """Passes code one plane after another, but the planes from `last_stage` on count as one."""
        passes, state = [], 0
        for part in self.parts(f"{name}.passes", "channels"):
            channels = self.array(f"{part}.channels", (None,), 0, layout.CHANNELS - 1)
            inputs = self.places(f"{part}.inputs", (None,), slots)
            sources = self.places(f"{part}.sources", (len(channels), None), slots)
            shape = len(channels), None, sources.shape[1]
            filters = self.array(f"{part}.filters", shape, -layout.MAX_FILTER, layout.MAX_FILTER)
            _require(max(filters.shape[1:]) <= _MAX_TAPS, f"{part} has too many filters or terms")
            outputs = len(channels) * (layout.GATES + filters.shape[1])
            network = self.network(f"{part}.network", 2 * len(inputs), state, outputs)
            state = network.head.weights.shape[1]
            passes.append(Pass(channels, inputs, sources, filters, network))
        _require(
            sorted(np.concatenate([each.channels for each in passes])) == wanted,
            "a channel is not coded once",
        )
        stages = [np.minimum(each.channels // layout.PLANE_CHANNELS, last_stage) for each in passes]
        ends = [int(end(each)) for each in stages for end in (np.min, np.max)]
        _require(ends == sorted(ends) and ends[::2] == ends[1::2], "the planes are out of order")
        rows = (None, layout.SHAPES, 2, layout.KINDS, layout.TOKENS)
        return Prior(tuple(passes), self.array(f"{name}.surprise", rows, 0, layout.MAX_SURPRISE, "uint8"))

    def restoration(self) -> Restoration:
        taps = self.array("restoration.taps", (None, 2), -layout.RESTORATION_REACH, layout.RESTORATION_REACH)
        _require(len(taps) <= _MAX_TAPS, "the restoration has too many taps")
        outputs = 4 * (layout.RESTORATION_GATES + len(taps))
        return Restoration(
            taps, self.network("restoration.network", layout.RESTORATION_INPUTS, 0, outputs, Convolutional)
        )

    def model(self) -> Model:
        version = self.array("version", (1,), 1, 1 << 30)[0]
        if version != _VERSION:
            raise ModelError(f"the model file has version {version}; upgrade dncodec to read it")
        tables = self.array("tables", (2, fixed.OCTAVE), 0, (2 << fixed.POWER_BITS) - 1)
        _require(
            tables[0].max() <= fixed.OCTAVE and tables[1].min() >= 1 << fixed.POWER_BITS, "tables are wrong"
        )
        trellis = self.array("trellis", (3,), 0, 2 * _MAX_STATES - 1)
        parity, kind, _ = trellis.tolist()
        valid = parity > 4 and parity & 1 and not kind & 1 and kind.bit_length() < parity.bit_length()
        _require(valid, "the trellis is no rate-1/2 code")
        channels = list(range(layout.CHANNELS))
        details = [channel for channel in channels if channel & 1 or channel // layout.CELL & 1]
        model = Model(
            tables,
            self.array("pool", (None, 3, normalization.NEIGHBOURS), 0, normalization.MAX_WEIGHT),
            trellis,
            self.prior("prior", layout.LEVEL_SLOTS, details, 1),
            self.restoration() if "restoration.taps" in self.arrays else None,
            self.prior("residual", layout.RESIDUAL_SLOTS, channels, 2)
            if "residual.surprise" in self.arrays
            else None,
        )
        _require(not self.arrays, "it holds arrays that this version does not know")
        return model
