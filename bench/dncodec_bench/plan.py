"""Decides which codecs a run measures, and by which metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from dncodec_bench import ours, peers
from dncodec_bench.codec import Codec


@dataclass(frozen=True)
class Entry:
    """A codec and the metrics that judge it. A lossless codec has none."""

    codec: Codec
    metrics: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """What to measure. Files of equal size are as large as the `pacemaker`'s at `pace`, its setting."""

    entries: list[Entry]
    metrics: tuple[str, ...] = ()
    pacemaker: Codec | None = None
    pace: float = 0


def _unique(*names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _tuned_entries(peer: str, metrics: Sequence[str]) -> list[Entry]:
    """Return one entry for each of the peer's tunings, which several metrics may share."""
    tuned = {metric: peers.LOSSY[peer](metric) for metric in metrics}
    return [
        Entry(codec, tuple(metric for metric in metrics if tuned[metric].options == options))
        for options, codec in {codec.options: codec for codec in tuned.values()}.items()
    ]


def lossy_plan(
    models: Sequence[str],
    tunes: Sequence[str],
    codecs: Sequence[str],
    metrics: Sequence[str],
    cascade: Path | None,
    quality: float,
) -> Plan:
    """Set each model in each tune against JPEG 2000, JPEG and `codecs`, in RMSE and `metrics`."""
    metrics = _unique("rmse", *metrics)
    own = [ours.lossy(model, tune) for model, tune in product(_unique(*models), _unique(*tunes))]
    pacemaker = own[0]
    if cascade:
        # It has only a few rates, so the others have to come to it.
        pacemaker = ours.cascade(cascade)
        quality = pacemaker.grid[len(pacemaker.grid) // 2]
        own.append(pacemaker)
    entries = [Entry(codec, metrics) for codec in own]
    for peer in _unique("jpeg2000", "jpeg", *codecs):
        entries += _tuned_entries(peer, metrics)
    return Plan(entries, metrics, pacemaker, quality)


def lossless_plan(models: Sequence[str]) -> Plan:
    """Set each model against the lossless peers."""
    return Plan([Entry(codec) for codec in (*map(ours.lossless, _unique(*models)), *peers.lossless())])
