"""Perceptually optimized rendering (Laparra, Berardino, Ballé and Simoncelli, 2017).

Of all the images that a display can show, it looks for the one nearest to the scene in NLPD.
"""

from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

from dncodec.errors import OptionError
from dncodec.vision.adam import Adam
from dncodec.vision.display import LUMA, Display
from dncodec.vision.perception import EXPONENT, Scene

# Where a scene's peak is not given, its geometric mean is put here, in cd/m2: a well-lit room.
TYPICAL_LUMINANCE = 100.0
MAX_PEAK = 1e10  # above the sun
STEPS = 200


def calibrate(light: np.ndarray, peak: float | None = None) -> np.ndarray:
    """Return the luminances in cd/m2 of (h, w, 3) linear `light` whose brightest pixel has `peak`."""
    if peak is not None and not 0 < peak <= MAX_PEAK:
        raise OptionError(f"the scene's peak must be above 0 and at most {MAX_PEAK:g} cd/m2")
    luminance = light @ LUMA
    if not luminance.any():
        return luminance
    luminance /= luminance.max()
    if peak is None:
        peak = min(TYPICAL_LUMINANCE / geometric_mean(luminance), MAX_PEAK)
    return luminance * np.float32(peak)


def geometric_mean(luminance: np.ndarray) -> float:
    """Return the geometric mean of what is not black."""
    lit = luminance[luminance > 0]
    return float(np.exp(np.log(lit).mean())) if lit.size else 1.0


def render(
    luminance: np.ndarray,
    display: Display,
    steps: int = STEPS,
    progress: Callable[[float], None] | None = None,
) -> np.ndarray:
    """Return the luminances to show for a scene's (h, w) `luminance`, found by projected Adam."""
    scene, adam = Scene(luminance), Adam()
    x = np.maximum(_place(luminance, display), 0)
    # A scene that fits the display starts as itself.
    x = np.tanh(x / max(1, 2 * geometric_mean(x))) if x.max() > 1.001 else np.minimum(x, 1)
    least, best = np.inf, x
    for done in _fractions(steps, progress):
        distance, gradient = scene.distance_and_gradient(_response(x, display))
        if distance < least:
            least, best = distance, x
        x = np.clip(x - 0.1 * (1 - done) * adam.slope(gradient), 0, 1)
    return _response(best, display) ** (1 / EXPONENT)


def dither(
    luminance: np.ndarray,
    continuous: np.ndarray,
    display: Display,
    steps: int = STEPS,
    progress: Callable[[float], None] | None = None,
) -> np.ndarray:
    """Return pixels of 0 and 255 for a scene's `luminance`, given what `render` made of it.

    The search lets pixels be grey, against a force that grows with every step and drives each to the nearer
    end of the range while its neighbours make up for it. It has many local minima, so it runs twice: from
    error diffusion, which suits scenes of even mid-tones, and from `continuous`, which suits bright skies.
    """
    scene, place = Scene(luminance), _place(continuous, display)
    found = [floyd_steinberg(place)]
    fractions = _fractions(2 * steps, progress)
    for x, rate, momentum, first_force in ((found[0] / np.float32(255), 0.3, 0.5, 1), (place, 0.5, 0.7, 0)):
        adam = Adam(momentum, 0.9)
        for force, _ in zip(np.linspace(first_force, 4, steps).tolist(), fractions, strict=False):
            gradient = scene.distance_and_gradient(_response(x, display))[1]
            x = np.clip(x - rate * (adam.slope(gradient) - force * (x - 0.5)), 0, 1)
        found.append(np.uint8(255) * (x > 0.5))
    return min(found, key=lambda pixels: scene.distance(display.luminance(pixels)))


def floyd_steinberg(fraction: np.ndarray) -> np.ndarray:
    """Return pixels of 0 and 255, of which this `fraction` is white around each place."""
    grey = Image.fromarray(np.rint(255 * np.clip(fraction, 0, 1)).astype(np.uint8))
    return np.asarray(grey.convert("1", dither=Image.Dither.FLOYDSTEINBERG).convert("L"))


def _place(luminance: np.ndarray, display: Display) -> np.ndarray:
    """Return the response to `luminance` on a scale from the display's black, 0, to its white, 1."""
    black, white = display.black**EXPONENT, display.white**EXPONENT
    return (luminance**EXPONENT - black) / (white - black)


def _response(place: np.ndarray, display: Display) -> np.ndarray:
    return display.black**EXPONENT * (1 - place) + display.white**EXPONENT * place


def _fractions(steps: int, progress: Callable[[float], None] | None) -> Iterator[float]:
    for step in range(1, steps + 1):
        if progress:
            progress(step / steps)
        yield step / steps
