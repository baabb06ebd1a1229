"""This project's codecs: dncodec, the paper's literal codec and the GDN cascade."""

from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import dncodec
from dncodec.errors import ModelError
from dncodec.messages import printable
from dncodec_bench.codec import Codec
from dncodec_bench.images import Pixels

STANDARD_GRID = (25, 45, 60, 80, 90)
# With gamma = 1 the error is far larger at each quality.
_PAPER_GRID = (40, 60, 75, 85, 91, 95, 98, 100)
_QUALITIES = [quarter / 4 for quarter in range(401)]


def specimen(like: tuple[int, ...] = (3,)) -> Pixels:
    """Return a small image that is coded as a photo would be, with channels of the shape `like`."""
    walk = np.random.default_rng(0).normal(0, 3, (96, 96, *like)).cumsum(axis=0)
    return (128 + walk).clip(0, 255).astype(np.uint8)


def specimens(like: tuple[int, ...] = (3,)) -> tuple[Pixels, Pixels]:
    """Return a small photo and a small drawn picture, which dncodec may code with different models."""
    photo = specimen(like)
    return photo, photo[:48, :48].repeat(2, axis=0).repeat(2, axis=1)


def _encode(pixels: Pixels, quality: float, **options: Any) -> bytes:
    return dncodec.encode(pixels, None if options.get("lossless") else quality, threads=1, **options)


def _decode(data: bytes, model: str | None) -> Pixels:
    return np.asarray(dncodec.decode(data, threads=1, model=model))


def _dncodec(name: str, model: str, options: dict[str, Any], **settings: Any) -> Codec:
    options = {"model": model} | options
    # Coding something now refuses a bad model before any long work.
    dncodec.encode(specimen(), threads=1, **options)
    # At the lowest quality no file is stored exactly, so each names its model.
    photo, drawn = (dncodec.info(dncodec.encode(each, 0, threads=1, model=model)) for each in specimens())
    handed_over = f"; for drawn pictures {drawn.model_name}, {drawn.model}" * (drawn.model != photo.model)
    return Codec(
        printable(name if model == "default" else f"{name} {model}"),
        printable(", ".join(f"{key}={value}" for key, value in options.items())),
        f"dncodec {version('dncodec')}, model {photo.model}{handed_over}",
        partial(_encode, **options),
        partial(_decode, model=None if photo.model_name else model),
        peer=False,
        **settings,
    )


def lossy(model: str = "default", tune: str = "rmse") -> Codec:
    """dncodec, by quality. The tune "paper" is the normalization as published, with gamma = 1."""
    name = "dncodec" if tune == "rmse" else f"dncodec {tune}"
    grid = _PAPER_GRID if tune == "paper" else STANDARD_GRID
    return _dncodec(name, model, {"tune": tune}, grid=grid, ladder=_QUALITIES)


def lossless(model: str = "default") -> Codec:
    """dncodec in its lossless mode."""
    return _dncodec("dncodec", model, {"lossless": True})


@cache
def _load_cascade(path: Path) -> Any:
    import torch

    from dncodec.vision.cascade import load

    torch.set_num_threads(1)
    return load(path)


class _Cascade:
    """One set of weights for each rate. A stream is decoded with the weights that last encoded."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        self.current = paths[0]

    def encode(self, pixels: Pixels, index: float) -> bytes:
        self.current = self.paths[int(index)]
        return _load_cascade(self.current).encode(pixels)

    def decode(self, data: bytes) -> Pixels:
        return np.asarray(_load_cascade(self.current).decode(data))


def cascade(folder: Path) -> Codec:
    """The GDN cascade, by the index of its weights in order of rate."""
    paths = sorted(folder.glob("*.npz"), key=lambda path: len(_load_cascade(path).encode(specimen())))
    if not paths:
        raise ModelError(f"{folder}: no *.npz weights in this folder; make some with dncodec train --cascade")
    coder, grid = _Cascade(paths), range(len(paths))
    options = printable(", ".join(path.name for path in paths))
    library = f"torch {version('torch')}"
    return Codec("GDN cascade", options, library, coder.encode, coder.decode, grid, grid, peer=False)
