"""Trains a model's parts one after another, with checkpoints."""

import io
import pickle
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from dncodec.errors import ImageError, ModelError, OptionError
from dncodec.files.atomic import write_atomic
from dncodec.models.model import Model
from dncodec.training.data import Crops
from dncodec.training.optimiser import Optimiser
from dncodec.training.part import Cells, Part
from dncodec.training.pool import fit_pool
from dncodec.training.priors import PriorPart
from dncodec.training.sizes import SIZES
from dncodec.transform import fixed

_BUFFERED_BATCHES = 100
# How often, on average, a recorded cell is trained on.
_REUSE = 3
# Steps between exports of the model that records, and seconds between checkpoints.
_REFRESH = 50
_CHECKPOINT_SECONDS = 60
_MAX_EMPTY_CROPS = 200


@dataclass(frozen=True)
class Recipe:
    size: str
    parts: tuple[str, ...]  # to train, or none for all; the others stay as they are in the starting model
    steps: int  # for each part
    seed: int = 0
    # The starting models' ids, which keep a checkpoint from resuming on others.
    starts: tuple[bytes, ...] = ()

    def __post_init__(self) -> None:
        for part in set(self.parts) - set(SIZES[self.size].parts):
            raise OptionError(f"a {self.size} model has no {part}")

    @property
    def chosen(self) -> list[str]:
        return [part for part in SIZES[self.size].parts if part in self.parts or not self.parts]


class _Buffer:
    """The latest recorded cells, to draw batches from."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.added = capacity, 0
        self.arrays: Cells = {}

    def add(self, cells: Cells) -> None:
        places = (self.added + np.arange(len(cells["weight"]))) % self.capacity
        for name, values in cells.items():
            if name not in self.arrays:
                self.arrays[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self.arrays[name][places] = values
        self.added += len(places)

    def batch(self, size: int, random: np.random.Generator, device: str) -> dict[str, torch.Tensor]:
        chosen = random.integers(min(self.added, self.capacity), size=size)
        return {
            name: torch.from_numpy(values.take(chosen, axis=0)).to(device)
            for name, values in self.arrays.items()
        }


def train(
    folder: Path,
    recipe: Recipe,
    checkpoint: Path,
    starts: list[Model],
    device: str,
    report: Callable[[str, int, float], None],
) -> Model:
    """Return a model trained on the images under `folder`.

    `report` gets the part, its steps so far and a loss. If `checkpoint` exists, training goes on from there.
    """
    run = repr((folder.resolve(), recipe))
    try:
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True) if checkpoint.exists() else {}
    except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise OptionError(f"{checkpoint} is no checkpoint, or is damaged; delete it") from error
    if saved.setdefault("run", run) != run:
        raise OptionError(f"{checkpoint} was made with other images or options; repeat them, or delete it")
    torch.manual_seed(recipe.seed)
    size = SIZES[recipe.size]
    crops = Crops(folder, np.random.default_rng(recipe.seed), size.drawn)
    parts = {name: build() for name, build in size.parts.items()}
    prior = parts["prior"]
    assert isinstance(prior, PriorPart)
    trellis = np.array(size.trellis, np.int32)
    model = _merge(starts) if starts else Model(fixed.make_tables(), fit_pool(crops), trellis, prior.export())
    if "prior" in recipe.chosen:
        model = replace(model, trellis=trellis)
    steps = recipe.steps
    for name in recipe.chosen:
        part = parts[name]
        try:
            part.adopt(model)
        except (RuntimeError, ValueError, IndexError) as error:
            raise ModelError(f"the starting model's {name} does not fit size {recipe.size}") from error
        trained = any(getattr(start, name) for start in starts)
        optimiser, done = Optimiser(part.to(device), steps, trained), 0
        if name in saved:
            part.load_state_dict(saved[name]["part"])
            for each, state in zip(optimiser.parts.values(), saved[name]["optimiser"], strict=True):
                each.load_state_dict(state)
            done = saved[name]["done"]

        def save(done: int, name: str = name, optimiser: Optimiser = optimiser) -> None:
            states = [each.state_dict() for each in optimiser.parts.values()]
            saved[name] = {"part": optimiser.module.state_dict(), "optimiser": states, "done": done}
            torch.save(saved, data := io.BytesIO())
            write_atomic(checkpoint, data.getvalue(), replace=True)

        crops.random = np.random.default_rng([recipe.seed, done, *name.encode()])
        last_saved = time.monotonic()
        for step, loss in _steps(part, optimiser, model, crops, done, device):
            report(name, step, loss)
            if step == steps or time.monotonic() > last_saved + _CHECKPOINT_SECONDS:
                save(step)
                last_saved = time.monotonic()
        model = part.install(model)
    return model


def _merge(models: list[Model]) -> Model:
    """Take each part from the first model that has it, so that parts can be trained side by side."""
    restoration = next((model.restoration for model in models if model.restoration), None)
    residual = next((model.residual for model in models if model.residual), None)
    return replace(models[0], restoration=restoration, residual=residual)


def _steps(
    part: Part, optimiser: Optimiser, model: Model, crops: Crops, done: int, device: str
) -> Iterator[tuple[int, float]]:
    buffer = _Buffer(_BUFFERED_BATCHES * part.batch)
    head_start = part.batch * min(_BUFFERED_BATCHES // 4, 1 + optimiser.steps // 100)
    for step in range(done, optimiser.steps):
        if (step - done) % _REFRESH == 0:
            model = part.install(model)
        empty = 0
        while buffer.added < head_start + (step - done + 1) * part.batch // _REUSE:
            before = buffer.added
            for cells in part.record(model, crops):
                buffer.add(cells)
            empty = empty + 1 if buffer.added == before else 0
            if empty > _MAX_EMPTY_CROPS:
                raise ImageError("the images are too flat to train on")
        batch = buffer.batch(part.batch, crops.random, device)
        loss = part.loss(batch) / batch["weight"].sum()
        optimiser.step(loss, step)
        yield step + 1, loss.item()
