"""The codec's options and their checks. Needs no numpy, so a command can refuse them before any work."""

import math
import os
from dataclasses import dataclass
from numbers import Integral, Real

from dncodec.errors import OptionError
from dncodec.models.catalog import ModelName

DEFAULT_QUALITY = 75
# "paper" is the normalization as published, for comparison only.
TUNES = ("rmse", "perceptual", "paper")

# Each of these decides the quality, so at most one may be given: its flag, and its range.
_GOALS = {
    "quality": ("--quality", Real, 0, 100),
    "max_bytes": ("--bytes", Integral, 1, math.inf),
    "bpp": ("--bpp", Real, 1e-9, math.inf),
    "rmse": ("--rmse", Real, 1e-9, math.inf),
    "psnr": ("--psnr", Real, 1e-9, 1000),
    "max_error": ("--max-error", Integral, 0, 65535),
}


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `dncodec.encode` that decide what the file holds."""

    quality: float | None = None
    model: ModelName = "default"
    tune: str = "rmse"
    lossless: bool = False
    max_error: int | None = None
    max_bytes: int | None = None
    bpp: float | None = None
    rmse: float | None = None
    psnr: float | None = None
    strip: bool = False

    def __post_init__(self) -> None:
        given = ["--lossless"] if self.lossless else []
        for name, (flag, kind, low, high) in _GOALS.items():
            if (value := getattr(self, name)) is None:
                continue
            if not (isinstance(value, kind) and low <= value <= high and value < math.inf):  # type: ignore[operator]
                bounds = f"from {low:.0f} to {high}" if high < math.inf else "above 0"
                raise OptionError(
                    f"{flag} must be a {'whole ' * (kind is Integral)}number {bounds}, not {value!r}"
                )
            given.append(flag)
        if self.tune not in TUNES:
            raise OptionError(f"--tune must be one of {', '.join(TUNES)}, not {self.tune!r}")
        if self.bounded_error is not None and self.tune != TUNES[0]:
            given.append("--tune")
        if len(given) > 1:
            raise OptionError(f"{given[0]} and {given[1]} conflict; choose one")

    @property
    def bounded_error(self) -> int | None:
        """The most that a sample may be off, if there is such a bound."""
        return 0 if self.lossless else self.max_error


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(threads: int | None) -> int:
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise OptionError(f"--threads must be a whole number above 0, not {threads!r}")
    return threads or cores()


def halvings(scale: int) -> int:
    """Return how many times a preview that is `scale` times smaller is halved."""
    if not (isinstance(scale, Integral) and scale >= 1 and scale & (scale - 1) == 0):
        raise OptionError(f"--scale must be a power of two, not {scale!r}")
    return int(scale).bit_length() - 1
