"""The encoder's choices: from a picture and a quality to a header. No decoder depends on them."""

import dataclasses
from math import log2

import numpy as np

from dncodec.coding import content
from dncodec.coding.levels import strips
from dncodec.container.header import MIN_LOG_STEP, RESIDUAL, Gain, Header
from dncodec.models.catalog import ModelName
from dncodec.options import TUNES
from dncodec.transform.fixed import FRACTION, OCTAVE, Array

# The trellis's step in 8-bit grey levels at each quality. Between these, its logarithm is linear.
_STEPS = {0: 270, 25: 102, 45: 57.5, 60: 32, 75: 21.2, 80: 16.5, 90: 9.2, 100: 0.75}
_GAINS = {
    "rmse": Gain(gamma=10, weights=(0, -2, -4, -5, -6)),
    "perceptual": Gain(gamma=24, knee=5, weights=(13, -5, -31, -49, -51)),
    # Its gains are so large that the step has to be four times finer to reach the usual qualities.
    "paper": Gain(gamma=128, weights=(-64,) * 5),
}
# The eye's luma is mostly green. With these axes an error in chroma hardly changes it, and the difference of
# red and blue, to which the eye is least sensitive, gets a coarser step.
_PERCEPTUAL_AXES = (64, -18, 28, 0, 107, 0, 0, 11, 58)
# The lossy layer under a residual has this quality, or a step of so many times the error allowed.
_BASE_QUALITY = 80
_STEP_PER_ERROR = 3
# In the samples' own units.
_LOSSLESS_STEP = 2.0
_BULK_SAMPLES = 1 << 16


def log_step_of(step: float) -> int:
    return round((log2(step) + FRACTION) * OCTAVE)


class Qualities:
    """The step that each quality stands for, in one picture."""

    def __init__(self, header: Header, samples: Array) -> None:
        self.header = header
        shift = round(OCTAVE * log2(_bulk(header, samples)))
        self.knots = [log_step_of(step) + shift for step in _STEPS.values()]
        # Every log step from that of quality 100 to that of quality 0.
        self.log_steps = np.arange(max(self.knots[-1], MIN_LOG_STEP), self.knots[0] + 1)

    def at_quality(self, quality: float) -> Header:
        log_step = max(round(np.interp(quality, list(_STEPS), self.knots)), MIN_LOG_STEP)
        return dataclasses.replace(self.header, log_step=log_step, quality=round(10 * quality))

    def at_step(self, log_step: int) -> Header:
        quality = np.interp(-log_step, np.negative(self.knots), list(_STEPS))
        return dataclasses.replace(self.header, log_step=log_step, quality=round(10 * quality))


def _bulk(header: Header, samples: Array) -> float:
    """Return the share of the range that the step follows: a few hot pixels must not flatten the rest."""
    if header.depth == 8:
        return 1.0
    stride = int((samples.size / _BULK_SAMPLES) ** 0.5) | 1
    low, high = np.percentile(samples[::stride, ::stride], [0.2, 99.8])
    return min(2 * max((high - low) / header.stride, 128) / header.span, 1.0)


def tuned(header: Header, samples: Array, tune: str) -> Header:
    axes: tuple[int, ...] = ()
    if header.planes == 3:
        axes = _PERCEPTUAL_AXES if tune == "perceptual" else content.chroma_axes(samples)
    return dataclasses.replace(header, tune=TUNES.index(tune), gain=_GAINS[tune], axes=axes)


def model_for(samples: Array, name: ModelName) -> ModelName:
    """One network serves photos or drawn pictures better than both, so the larger models share the work."""
    return "screen" if name in ("default", "best") and content.is_drawn(samples) else name


def ranged(header: Header, samples: Array) -> Header:
    """Fit the header's range to 16-bit samples, so that 10- and 12-bit data keep their precision."""
    if header.depth == 8:
        return header
    low = int(samples.min())
    return dataclasses.replace(header, low=low, span=max(int(samples.max()) - low, 255))


def _on_lattice(header: Header, samples: Array) -> Header:
    """Find the samples' stride: 12 bits stored in the top of 16 then cost what 12 bits cost."""
    stride = 0
    for rows in strips(*samples.shape[:2]) if header.depth == 16 else ():
        if (stride := int(np.gcd.reduce(samples[rows] - header.low, axis=None, initial=stride))) == 1:
            break
    stride = max(stride, 1)
    return dataclasses.replace(header, stride=stride, span=max(header.span // stride, 255))


def under_residual(header: Header, samples: Array, max_error: int) -> Header:
    """Return the header of a file with a residual. It is lossless if the error allowed would save nothing."""
    if 2 * max_error < (lattice := _on_lattice(header, samples)).stride:
        header, max_error = lattice, 0
    header = dataclasses.replace(header, mode=RESIDUAL, max_error=max_error)
    header = Qualities(header, samples).at_quality(_BASE_QUALITY)
    loose = log_step_of(min(_STEP_PER_ERROR * max(max_error, 0.01) * 255 / header.span, _STEPS[0]))
    return dataclasses.replace(header, log_step=max(header.log_step, loose))


def lossless_log_step(header: Header, samples: Array) -> int:
    """Return the log step from which on a lossless file may be the smaller one."""
    return log_step_of(_LOSSLESS_STEP * 255 / _on_lattice(header, samples).span)
