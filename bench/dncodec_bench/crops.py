"""Cuts the same place out of each codec's decoded file, at equal bytes."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from dncodec_bench.images import Pixels, in_layout_of, load_pixels
from dncodec_bench.metrics import METRICS
from dncodec_bench.run import Results

SIDE = 160


@dataclass(frozen=True)
class Crop:
    title: str
    caption: str
    pixels: Pixels


def busiest_window(pixels: Pixels) -> tuple[slice, slice]:
    """Return the window with the most detail. Only the original decides, so it favours no codec."""
    grey = np.atleast_3d(pixels).mean(axis=2, dtype=np.float32)
    edges = np.abs(np.diff(grey, axis=0, prepend=grey[:1]))
    edges += np.abs(np.diff(grey, axis=1, prepend=grey[:, :1]))
    centre = np.unravel_index(uniform_filter(edges, SIDE, mode="constant").argmax(), grey.shape)
    top, left = (max(0, min(int(at) - SIDE // 2, n - SIDE)) for at, n in zip(centre, grey.shape, strict=True))
    return slice(top, top + SIDE), slice(left, left + SIDE)


def crops(results: Results, metric: str, index: int) -> list[Crop]:
    """Return the crop of image number `index`, then each codec's."""
    image = results.images[index]
    pixels = load_pixels(image.path)
    window = busiest_window(pixels)
    row = [Crop("original", f"{image.width}x{image.height}", pixels[window].copy())]
    for codec, sweeps in results.judged_by(metric):
        point = sweeps[index].matched
        assert point
        decoded = in_layout_of(pixels, codec.decode(codec.encode(pixels, point.setting)))
        score = f"{METRICS[metric].title} {point.scores[metric]:.{METRICS[metric].digits}f}"
        row.append(Crop(codec.name, f"{point.size} B, {score}", decoded[window].copy()))
    return row
