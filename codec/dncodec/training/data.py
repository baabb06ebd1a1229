"""Random crops of the training images, with random settings to code them at."""

import io
import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from dncodec.coding.content import is_drawn
from dncodec.coding.settings import log_step_of, tuned
from dncodec.container.header import WEIGHTED_LEVELS, Gain, Header
from dncodec.errors import CodecError, ImageError
from dncodec.files.read import read_image
from dncodec.metrics import colour_of
from dncodec.training.screens import Screen
from dncodec.transform.fixed import Array

# Of a folder's images, in the order of their paths, each HOLD_OUT-th is left for choosing settings.
HOLD_OUT = 20
# The share of drawn crops that are made up.
_MADE_UP = 0.55
# A photo's chance of halved chroma. Training sets are mostly scaled down, which leaves their chroma sharper
# than a camera's. Networks that have seen no other invent detail in it.
_AS_SHOT = 0.55


def image_paths(folder: Path) -> list[Path]:
    """Return the paths to train on, without those held out."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    del paths[HOLD_OUT - 1 :: HOLD_OUT]
    return paths


def read_images(paths: list[Path]) -> Iterator[Array]:
    """Yield each image as 8-bit (rows, cols, 1 or 3). Other files, such as licences, are passed over."""
    for path in paths:
        try:
            colour = colour_of(read_image(path.read_bytes()).pixels)
        except CodecError as error:
            logging.getLogger("dncodec").info("%s: passed over: %s", path, error)
            continue
        yield (colour >> max(int(colour.max()).bit_length() - 8, 0)).astype(np.uint8)


class Crops:
    def __init__(self, folder: Path, random: np.random.Generator, drawn: float = 0.0) -> None:
        """`drawn` is the share of crops that are drawn: from the folder's drawn pictures, or made up."""
        self.images = [image for image in read_images(image_paths(folder)) if min(image.shape[:2]) >= 16]
        if not self.images:
            raise ImageError(f"{folder}: no images of at least 16x16 pixels to train on")
        self.random, self.drawn = random, drawn
        sides = np.sqrt([image.shape[0] * image.shape[1] for image in self.images])
        kinds = np.array([is_drawn(image) for image in self.images])
        # Each image's chance as a photo, and as a drawn picture. A folder of one kind serves as both.
        chances = (sides * (kinds == kind) if kind in kinds else sides for kind in (False, True))
        self.photos, self.drawings = (each / each.sum() for each in chances)

    def crop(self, side: int) -> Array:
        """Return up to about `side` x `side` pixels."""
        chance = self.random.random()
        if chance < self.drawn * _MADE_UP:
            size = self.random.integers(side * 3 // 4, side * 5 // 4, 2).tolist()
            return np.asarray(Screen(self.random, partial(self._cut, self.photos)).draw(*size))
        return (
            self._cut(self.drawings, side) if chance < self.drawn else self._cut(self.photos, side, _AS_SHOT)
        )

    def _cut(self, chances: Array, side: int, as_shot: float = 0.0) -> Array:
        """Return a piece of an image: flipped, turned, and now and then grey or recoloured."""
        random = self.random
        image = self.images[random.choice(len(self.images), p=chances)]
        rows, cols = np.minimum(random.integers(side * 3 // 4, side * 5 // 4, 2), image.shape[:2])
        top, left = (random.integers(spare + 1) for spare in (image.shape[0] - rows, image.shape[1] - cols))
        crop = image[top : top + rows, left : left + cols]
        crop = crop[:: random.choice([1, -1]), :: random.choice([1, -1])]
        crop = crop.swapaxes(0, 1) if random.random() < 0.3 else crop
        crop = self._as_shot(crop) if crop.shape[2] == 3 and random.random() < as_shot else crop
        chance = random.random()
        if chance < 0.05:
            return np.rint(crop.mean(axis=2, keepdims=True)).astype(np.uint8)
        return crop[..., random.permutation(crop.shape[2])] if chance < 0.12 else crop

    def _as_shot(self, crop: Array) -> Array:
        """Give a crop the history of most real photos: chroma at half resolution, and at times JPEG."""
        image = Image.fromarray(crop)
        if self.random.random() < 0.25:
            image.save(file := io.BytesIO(), "JPEG", quality=int(self.random.integers(85, 99)))
            return np.asarray(Image.open(file))
        luma = (crop @ [0.299, 0.587, 0.114])[..., None]
        smooth = [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC][self.random.integers(2)]
        planes = [
            Image.fromarray(plane).reduce(2) for plane in np.moveaxis(crop - luma, 2, 0).astype(np.float32)
        ]
        chroma = np.dstack([np.asarray(plane.resize(image.size, smooth)) for plane in planes])
        # Some formats round luma and chroma before the colours are made, and some do not.
        if self.random.random() < 0.5:
            luma, chroma = np.rint(luma), np.rint(chroma)
        return np.rint(luma + chroma).clip(0, 255).astype(np.uint8)

    def settings(self, crop: Array, steps: tuple[float, float] | None = None) -> Header:
        """Return a header whose step is log-uniform: mostly over the usual qualities, at times over all."""
        random = self.random
        least, most = steps or ((6, 150) if random.random() < 0.88 else (0.6, 360))
        perceptual = random.random() < 0.25
        tilt = random.uniform(8, 24) if perceptual else random.uniform(0, 3)
        weights = tuple(round(tilt * share) for share in (0.7, -0.5, -1.5, -2.2, -2.6)[:WEIGHTED_LEVELS])
        gain = Gain(int(random.integers(36 if perceptual else 20)), int(random.integers(7)), weights)
        log_step = log_step_of(least * (most / least) ** random.random())
        header = Header(crop.shape[1], crop.shape[0], crop.shape[2], False, 8, log_step=log_step)
        return replace(tuned(header, crop, "perceptual" if perceptual else "rmse"), gain=gain)
