"""A display: what luminance its samples give, and which samples give a luminance."""

import math
from dataclasses import dataclass

import numpy as np

from dncodec.errors import OptionError

GAMMA = 2.4
LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)


@dataclass(frozen=True)
class Display:
    """luminance = black + (white - black) (sample / 255)^2.4, in cd/m2."""

    black: float = 5.0
    white: float = 180.0

    def __post_init__(self) -> None:
        if not 0 <= self.black < self.white < math.inf:
            raise OptionError("the display's black must be at least 0 cd/m2, and below its white")

    def luminance(self, pixels: np.ndarray) -> np.ndarray:
        """Return what 8-bit grey or RGB `pixels` show as."""
        return self.driven((pixels / np.float32(255)) ** GAMMA)

    def driven(self, drive: np.ndarray) -> np.ndarray:
        """Return the luminance of linear grey or RGB, where 0 is black and 1 is white."""
        return self.black + (self.white - self.black) * (drive @ LUMA if drive.ndim == 3 else drive)

    def pixels(self, luminance: np.ndarray, colours: np.ndarray | None = None) -> np.ndarray:
        """Return 8-bit pixels of this luminance: grey, or with the chromaticity of linear RGB `colours`.

        A colour that the display cannot make so bright gives up saturation, never luminance or hue.
        """
        drive = np.clip((luminance - self.black) / (self.white - self.black), 0, 1)
        if colours is not None:
            drive, grey = drive[..., None], (colours @ LUMA)[..., None]
            chroma = drive * (colours - grey) / np.maximum(grey, 1e-30)
            room = (1 - drive) / np.maximum(chroma.max(2, keepdims=True), 1e-9)
            drive = drive + chroma * np.minimum(1, room)
        return np.rint(255 * np.clip(drive, 0, 1) ** (1 / GAMMA)).astype(np.uint8)
