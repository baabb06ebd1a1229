"""What the parts of the speed benchmark share: their inputs, the clock and the form of a result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from timeit import timeit

from dncodec.metrics import psnr, rmse
from dncodec_bench.cache import cached
from dncodec_bench.codec import Codec
from dncodec_bench.images import Pixels
from dncodec_bench.search import first_reaching


@dataclass(frozen=True)
class Row:
    """One measurement, what it is set against, and the most that their ratio may be."""

    what: str
    value: float
    against: str
    reference: float
    budget: float | None = None
    unit: str = "ms"

    def cells(self) -> list[str]:
        ratio = self.value / self.reference
        verdict = f"{self.budget:g}x {'met' if ratio <= self.budget else 'MISSED'}" if self.budget else ""
        amounts = (f"{amount:.{amount < 100:d}f} {self.unit}" for amount in (self.value, self.reference))
        return [self.what, self.against, *amounts, f"{ratio:.2f}x", verdict]


def psnr_of(codec: Codec, pixels: Pixels, setting: float) -> float:
    """Return the PSNR of a real decode, capped so that an exact one can be matched too."""
    return min(99, psnr(rmse(pixels, codec.decode(codec.encode(pixels, setting)))))


@dataclass
class Rig:
    photos: list[Pixels]
    scratch: Path
    repeats: int = 3
    cache: Path | None = None
    screenshot: Pixels | None = None
    large: float = 12  # megapixels
    huge: float = 100
    _last_match: dict[str, int] = field(default_factory=dict)

    def fastest(self, *actions: Callable[[], object], repeats: int | None = None) -> list[float]:
        """Return each action's best time, in ms. They take turns, so that a change in load hits them all."""
        times: list[list[float]] = [[] for _ in actions]
        for _ in range(repeats or self.repeats):
            for action, taken in zip(actions, times, strict=True):
                taken.append(1000 * timeit(action, number=1))
        return [min(taken) for taken in times]

    def matched(self, peer: Codec, pixels: Pixels, decibels: float) -> float:
        """Return the setting at which `peer` comes closest to a PSNR of `decibels`."""
        ladder, target = peer.ladder[:: max(2, len(peer.ladder) // 200)], round(decibels, 1)
        excess = cache(lambda setting: psnr_of(peer, pixels, setting) - target)

        def search() -> int:
            # Most images need about the same setting as the one before.
            guess = self._last_match.get(peer.name, len(ladder) * 3 // 4)
            near = ladder[max(0, guess - 2) : guess + 3 : 4]
            known = {setting: excess(setting) for setting in near}
            index = ladder.index(first_reaching(ladder, excess, known))
            return min(max(0, index - 1), index, key=lambda at: abs(excess(ladder[at])))

        question = "psnr", target, list(ladder)
        self._last_match[peer.name], _ = cached(self.cache, peer, pixels, question, search)
        return ladder[self._last_match[peer.name]]
