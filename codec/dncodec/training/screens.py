"""Draws made-up screenshots to train on, since collections of photos hold few real ones."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from pydoc_data.topics import topics

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dncodec.transform.fixed import Array

# Typefaces that come with matplotlib. None stands for Pillow's own.
_FACES = [
    *[None, "DejaVuSans", "DejaVuSansMono"] * 3,
    *["DejaVuSans-Bold", "DejaVuSansMono-Bold", "DejaVuSans-Oblique", "DejaVuSerif", "STIXGeneral", "cmss10"],
]
_TEXT = " ".join(" ".join(topics.values()).encode("ascii", "ignore").decode().split())
# How much finer than the pixels shapes are drawn, for smooth edges.
_OVERSAMPLING = 3

Colour = tuple[int, ...]


@cache
def _font(face: str | None, size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    if face is None:
        return ImageFont.load_default(size)
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{face}.ttf")
    return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)


class Screen:
    """A page of panels with text, buttons, charts and pictures. `photo` gives a crop of about a side."""

    def __init__(self, random: np.random.Generator, photo: Callable[[int], Array]) -> None:
        self.random, self.photo = random, photo
        self.dark, self.zoom = random.random() < 0.45, random.choice([1, 1, 1, 1.5, 2, 2, 3])
        # Text that is smoothed for each of a display's coloured stripes, or not smoothed at all.
        self.striped, self.jagged = random.random() < 0.25, random.random() < 0.08

    def draw(self, width: int, height: int) -> Image.Image:
        random = self.random
        if (
            max(width, height) > 50 * self.zoom
            and random.random() < max(width, height) / 300 / self.zoom**0.5
        ):
            return self._split(width, height)
        panel = Image.new("RGB", (width, height), self._paper())
        if random.random() < 0.1:
            ramp = Image.linear_gradient("L").rotate(90 * int(random.integers(2))).resize(panel.size)
            panel.paste(self._paper(), mask=ramp)
        fills: list[Callable[[Image.Image], None]] = [
            self._write,
            self._buttons,
            self._chart,
            self._pictures,
            lambda panel: None,
        ]
        fills[random.choice(len(fills), p=[0.5, 0.2, 0.08, 0.1, 0.12])](panel)
        if random.random() < 0.4:
            ImageDraw.Draw(panel).rectangle((0, 0, width, height), None, self._ink(), int(self.zoom))
        return panel

    def _split(self, width: int, height: int) -> Image.Image:
        page, share = Image.new("RGB", (width, height)), self.random.uniform(0.1, 0.9)
        x, y = (
            (int(width * share), 0)
            if width > height * self.random.uniform(1, 3)
            else (0, int(height * share))
        )
        page.paste(self.draw(x or width, y or height))
        page.paste(self.draw(width - x, height - y), (x, y))
        return page

    def _colour(self, dark: bool, vivid: float) -> Colour:
        random = self.random
        if random.random() < vivid:
            return tuple(random.integers(-40, 296, 3).clip(0, 255).tolist())
        level = random.uniform(-10, 70) if dark else random.uniform(195, 280)
        return tuple(
            (level + random.normal(0, random.choice([0, 0, 4, 10]), 3)).clip(0, 255).astype(int).tolist()
        )

    def _paper(self) -> Colour:
        return self._colour(self.dark ^ (self.random.random() < 0.1), 0.1)

    def _ink(self) -> Colour:
        return (
            self._colour(not self.dark, 0.25)
            if self.random.random() < 0.8
            else (int(self.random.integers(90, 190)),) * 3
        )

    def _write(self, panel: Image.Image) -> None:
        random = self.random
        size = int(
            self.zoom * (random.integers(10, 17) if random.random() < 0.9 else random.integers(17, 36))
        )
        font, ink = _font(_FACES[random.integers(len(_FACES))], size), self._ink()
        left, varied = int(random.integers(-size, 2 * size)), random.random() < 0.3
        for top in range(random.integers(size), panel.height, int(size * random.uniform(1.15, 2.4))):
            start, count = random.integers(len(_TEXT) - 200), int(panel.width / size * random.uniform(0.3, 3))
            mask = Image.new("L", (panel.width, size * 3 // 2))
            pen = ImageDraw.Draw(mask)
            pen.fontmode = "1" if self.jagged else "L"
            pen.text((left, 0), _TEXT[start : start + count], 255, font)
            self._stamp(panel, mask, top, self._ink() if varied else ink)

    def _stamp(self, panel: Image.Image, mask: Image.Image, top: int, ink: Colour) -> None:
        if not self.striped or self.jagged:
            panel.paste(ink, (0, top), mask)
            return
        stripes = np.asarray(mask.resize((3 * mask.width, mask.height), Image.Resampling.BICUBIC))
        cover = stripes.reshape(mask.height, mask.width, 3) / np.float32(255)
        under = np.asarray(panel.crop((0, top, mask.width, top + mask.height)))
        panel.paste(
            Image.fromarray(np.rint(under + cover * (np.array(ink) - under)).astype(np.uint8)), (0, top)
        )

    def _shape(
        self, panel: Image.Image, colour: Colour, paint: Callable[[ImageDraw.ImageDraw, int], None]
    ) -> None:
        scale = 1 if self.jagged else _OVERSAMPLING
        mask = Image.new("L", (panel.width * scale, panel.height * scale))
        paint(ImageDraw.Draw(mask), scale)
        panel.paste(colour, mask=mask.reduce(scale))

    def _buttons(self, panel: Image.Image) -> None:
        random = self.random

        def button(pen: ImageDraw.ImageDraw, scale: int) -> None:
            corner = random.integers(panel.size) - 8
            size = (self.zoom * random.integers(8, [random.choice([24, 160]), 40])).astype(int)
            box = (np.r_[corner, corner + size] * scale - [0, 0, 1, 1]).tolist()
            fill, radius = random.choice([0, 255]), random.choice([0, 3, 6, 20]) * self.zoom * scale
            pen.rounded_rectangle(box, int(radius), int(fill), 255, int(self.zoom) * scale)

        for _ in range(random.integers(1, 6)):
            self._shape(panel, self._colour(self.dark, 0.4) if random.random() < 0.6 else self._ink(), button)
        if random.random() < 0.6:
            self._write(panel)

    def _chart(self, panel: Image.Image) -> None:
        random, grid = self.random, self._ink()
        for y in range(0, panel.height, int(self.zoom * random.integers(15, 80))):
            ImageDraw.Draw(panel).line((0, y, panel.width, y), grid)

        def curve(pen: ImageDraw.ImageDraw, scale: int) -> None:
            count = random.integers(2, 12)
            heights = panel.height * (random.random() + random.normal(0, 0.4 / count**0.5, count).cumsum())
            points = scale * np.c_[np.linspace(0, panel.width, count), heights]
            pen.line(points.ravel().tolist(), 255, int(scale * self.zoom * random.uniform(1, 2.5)), "curve")

        for _ in range(random.integers(1, 5)):
            self._shape(panel, self._colour(not self.dark, 0.8), curve)

    def _pictures(self, panel: Image.Image) -> None:
        for _ in range(self.random.integers(1, 4)):
            picture = Image.fromarray(self.photo(200).squeeze()).reduce(int(self.random.choice([1, 2, 4, 8])))
            panel.paste(picture, (self.random.integers(panel.size) - picture.width // 3).tolist())
