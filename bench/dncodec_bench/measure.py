"""Encodes and decodes one image with one codec."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from dncodec.errors import CodecError
from dncodec_bench.cache import cached
from dncodec_bench.codec import Codec
from dncodec_bench.images import Pixels, in_layout_of
from dncodec_bench.metrics import METRICS
from dncodec_bench.ours import specimens
from dncodec_bench.search import first_reaching


@dataclass(frozen=True)
class Point:
    """One real file: its size, its scores after decoding, and the CPU time that it took."""

    setting: float
    size: int
    scores: dict[str, float]
    encode_seconds: float
    decode_seconds: float
    cached: bool = False


def _round_trip(codec: Codec, pixels: Pixels, setting: float, metrics: Sequence[str]) -> dict[str, Any]:
    # Imports, compilation and the loading of models stay out of the times.
    for specimen in specimens(pixels.shape[2:]):
        codec.decode(codec.encode(specimen, setting))
    start = time.process_time()
    data = codec.encode(pixels, setting)
    middle = time.process_time()
    decoded = codec.decode(data)
    end = time.process_time()
    decoded = in_layout_of(pixels, decoded)
    if not metrics and not np.array_equal(pixels, decoded):
        raise CodecError("the decoded pixels differ from the original")
    return {
        "size": len(data),
        "scores": {name: METRICS[name].score(pixels, decoded) for name in metrics},
        "encode_seconds": middle - start,
        "decode_seconds": end - middle,
    }


def measure(
    codec: Codec, pixels: Pixels, setting: float, metrics: Sequence[str], cache: Path | None
) -> Point:
    """Code `pixels` at `setting`. Without `metrics`, the decoded pixels must be exact."""
    asked = setting, [(name, version(METRICS[name].package)) for name in metrics]
    result, found = cached(cache, codec, pixels, asked, lambda: _round_trip(codec, pixels, setting, metrics))
    return Point(setting, **result, cached=found)


def setting_for_size(codec: Codec, pixels: Pixels, size: int, known: Sequence[Point]) -> float:
    """Return the setting of the smallest file that has at least `size` bytes."""
    return first_reaching(
        codec.ladder,
        lambda setting: math.log(len(codec.encode(pixels, setting)) / size),
        {point.setting: math.log(point.size / size) for point in known},
    )
