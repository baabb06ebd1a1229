"""What `dncodec train --size` builds: the shapes of the shipped models."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from dncodec.training import schedules
from dncodec.training.networks import Width
from dncodec.training.part import Part
from dncodec.training.priors import PriorPart, ResidualPart
from dncodec.training.restorer import RestorationPart
from dncodec.training.tables import Histograms


@dataclass(frozen=True)
class Size:
    # A code, and the scale from which it is worth its time. Up to 256 states they are Ungerboeck's. That of
    # 2048 quantized uniform noise best among 60 random ones.
    trellis: tuple[int, int, int]
    drawn: float  # the share of drawn pictures among the crops
    parts: dict[str, Callable[[], Part]]


def _prior(taps: int, terms: int, rich: bool, width: Width) -> Callable[[], Part]:
    return lambda: PriorPart(schedules.level_schedule(taps, terms, rich), width, Histograms(14, True))


def _residual(taps: int, width: Width) -> Callable[[], Part]:
    return lambda: ResidualPart(schedules.residual_schedule(taps), width, Histograms(21, False))


def _restoration(taps: int, width: Width) -> Callable[[], Part]:
    return lambda: RestorationPart(schedules.restoration_taps(taps), width)


_DEFAULT = Size(
    (0o235, 0o126, 12),
    0.04,
    {
        "prior": _prior(3, 24, True, Width(112, 128)),
        "restoration": _restoration(12, Width(24, 48, 4)),
        "residual": _residual(8, Width(64, 80)),
    },
)
SIZES = {
    "fast": Size(
        (0o103, 0o024, 15),
        0.12,
        {"prior": _prior(2, 4, False, Width(48, 64)), "residual": _residual(6, Width(32, 32))},
    ),
    "default": _DEFAULT,
    "screen": replace(
        _DEFAULT, drawn=0.88, parts=_DEFAULT.parts | {"restoration": _restoration(20, Width(24, 48, 5))}
    ),
    "best": Size(
        (0o5161, 0o1716, 10),
        0.03,
        _DEFAULT.parts
        | {
            "prior": _prior(6, 36, True, Width(128, 192, 2)),
            "restoration": _restoration(28, Width(48, 96, 7)),
        },
    ),
}
