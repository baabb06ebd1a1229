"""What the trained parts of a model share: the prior, the restoration and the residual's prior.

Each learns from cells recorded while the real encoder codes a crop with the model as it stands. So the
networks see exactly what they will see in use, closed loop included, and a training step needs no quantizer.
"""

from abc import ABC, abstractmethod

import numpy as np
from torch import Tensor, nn

from dncodec.coding import levels
from dncodec.coding.tile import Observer
from dncodec.coding.workers import Workers
from dncodec.container.header import Header
from dncodec.models.model import Model
from dncodec.training.data import Crops
from dncodec.transform.fixed import Array

# Arrays with one row for each cell. "weight" undoes the bias with which the cells were drawn.
Cells = dict[str, Array]


class Part(nn.Module, ABC):
    # Samples in a training step.
    batch = 2048

    @abstractmethod
    def record(self, model: Model, crops: Crops) -> list[Cells]:
        """Code one crop, and return some of its cells."""

    @abstractmethod
    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        """Return the loss summed over a batch of cells."""

    @abstractmethod
    def install(self, model: Model) -> Model:
        """Return `model` with this part, as it stands, in integers."""

    @abstractmethod
    def adopt(self, model: Model) -> None:
        """Start from the same part of `model`, if it has one."""


def draw(random: np.random.Generator, importance: Array, rate: float) -> tuple[Array, Array]:
    """Return samples drawn by importance, since most of a picture teaches little, and their weights."""
    chance = np.minimum(importance * rate, 1)
    chosen = np.flatnonzero(random.random(len(chance)) < chance)
    return chosen, (np.maximum(importance[chosen] * rate, 1) / importance[chosen]).astype(np.float32)


def encode(model: Model, crop: Array, header: Header, observe: Observer | None = None) -> tuple[Array, int]:
    """Return a crop's decoded finest level, and the bytes that it takes."""
    walk = levels.Walk(model, header, levels.analyse(crop, header, Workers()), Workers())
    walk.observe = observe
    size = sum(map(len, walk.code()))
    return walk.levels[0], size
