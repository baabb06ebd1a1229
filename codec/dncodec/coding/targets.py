"""Finds the step that meets a size or an error, in few encodes.

A rough formula over the histogram of the coefficients gives the shape of the curve, and each real encode
corrects it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from dncodec.transform import pyramid
from dncodec.transform.fixed import FRACTION, OCTAVE, Array

_SAMPLES_PER_SUBBAND = 1 << 14
_BINS_PER_OCTAVE = 4
# After this many encodes the formula has failed, and the search halves its interval instead.
_GUIDED_TRIALS = 5
# The formulas' constants, fitted on held-out training images.
_BITS, _BITS_KNEE, _BITS_POWER = 0.261, 0.378, 5.24
_ERROR, _ERROR_KNEE, _ERROR_POWER = 1.75, 0.249, 4.0


@dataclass(frozen=True)
class Curves:
    """Guesses for each log step."""

    bytes: Array
    rmse: Array  # in 8-bit grey levels


def guess_curves(levels: list[Array], log_steps: Array) -> Curves:
    counts = np.zeros(32 * _BINS_PER_OCTAVE)
    for band in (pyramid.subband(level, orientation) for level in levels for orientation in range(3)):
        if band.size:
            stride = int((band.size / _SAMPLES_PER_SUBBAND) ** 0.5) | 1
            sizes = np.abs(band[:, ::stride, ::stride]).reshape(-1) + np.float32(1)
            bins = (np.log2(sizes, dtype=np.float32) * _BINS_PER_OCTAVE).astype(int)
            counts += np.bincount(bins, minlength=len(counts)) * (band.size / len(bins))
    knots = log_steps[0] + 32 * np.arange(len(log_steps) // 32 + 2)
    steps = 2 ** (knots / OCTAVE)
    ratios = 2 ** ((np.arange(len(counts)) + 0.5) / _BINS_PER_OCTAVE) / steps[:, None]
    bits = _BITS * np.log2(1 + (ratios / _BITS_KNEE) ** _BITS_POWER) @ counts
    squares = _ERROR * (ratios**-_ERROR_POWER + _ERROR_KNEE**-_ERROR_POWER) ** (-2 / _ERROR_POWER) @ counts
    errors = np.sqrt(squares / levels[0].size) * steps / (1 << FRACTION)
    return Curves(
        *(np.exp(np.interp(log_steps, knots, np.log(curve + 1e-9))) for curve in (bits / 8, errors))
    )


def search(
    attempt: Callable[[int], tuple[bytes, float]],
    log_steps: Array,
    guesses: Array,
    ceiling: float,
    tolerance: float,
    rising: bool,
) -> tuple[bytes, float]:
    """Return the attempt whose value is closest under `ceiling`, or if none is under it, the least.

    `attempt` takes a log step and returns a file and its value, which is `rising` or falling with the step.
    The search ends within `tolerance` (a ratio below 1) of the ceiling.
    """
    order = slice(None, None, 1 if rising else -1)
    log_steps, curve, aim = log_steps[order], np.log(guesses[order]), log(ceiling * tolerance**0.5)
    low, high = 0, len(curve) - 1
    tried: dict[int, float] = {}
    best: tuple[bytes, float] | None = None
    while True:
        index = (low + high) // 2
        if len(tried) < _GUIDED_TRIALS:
            index = low + int(np.abs(_corrected(curve, tried)[low : high + 1] - aim).argmin())
        data, value = attempt(int(log_steps[index]))
        tried[index] = log(value + 1e-9)
        if value > ceiling:
            high = index - 1
        else:
            low = index + 1
            best = (data, value) if best is None or value >= best[1] else best
        if low > high or ceiling * tolerance <= value <= ceiling:
            return best or (data, value)


def _corrected(curve: Array, tried: dict[int, float]) -> Array:
    """Bend the guessed curve through the last two measurements."""
    points = [(curve[index], value) for index, value in tried.items()][-2:]
    if not points:
        return curve
    (x0, y0), (x1, y1) = points[0], points[-1]
    slope = np.clip((y1 - y0) / (x1 - x0), 0.1, 4) if x1 != x0 else 1.0
    return y1 + slope * (curve - x1)
