"""Measures the talk's density models against each other, on samples that they were not fitted to."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import linalg

from dncodec.vision.factorial import Factorial, fit_ica, fit_pca
from dncodec.vision.gdn import Gdn, fit_gdn
from dncodec.vision.gsm import ScaleMixture, fit_scale_mixture
from dncodec.vision.laplacian import Laplacian

PATCH = 4
SEPARATIONS = (1, 2, 8, 32)
SAMPLES = 20_000  # to fit, and as many again to measure
_STRIPE = 16  # rows that go to one of those two sets

Density = Factorial | ScaleMixture | Gdn
FITS: dict[str, Callable[[np.ndarray], Density]] = {
    "PCA": fit_pca,
    "ICA": fit_ica,
    "RG": fit_scale_mixture,
    "GDN": fit_gdn,
}
CASCADES: dict[str, Callable[[np.ndarray], Density]] = {
    "GDN x2": partial(fit_gdn, layers=2),
    "marginal": partial(fit_gdn, joint=False),
    "marginal x4": partial(fit_gdn, joint=False, layers=4),
}


class Comparison(NamedTuple):
    """Models of one source, and the bits per dimension that each saves over a Gaussian on `held_out`."""

    held_out: np.ndarray
    models: dict[str, Density]
    savings: dict[str, float]


def compare(images: Sequence[np.ndarray], progress: Callable[[float], None]) -> dict[str, Comparison]:
    """Compare on pairs of band-pass coefficients and on patches, from grey images in 0..255."""
    random = np.random.default_rng(0)
    # Without noise that undoes the rounding, flat regions would have an unbounded density.
    images = [image + random.uniform(-0.5, 0.5, image.shape) for image in images]
    bands = [Laplacian(image.shape, mirrored=True).analyse(image)[0] for image in images]
    sources = {
        f"pairs {gap} apart": (_split(bands, (1, gap + 1), np.eye(gap + 1)[:, [0, gap]], random), FITS)
        for gap in SEPARATIONS
    }
    mean_free = linalg.null_space(np.ones((1, PATCH**2)))
    sources[f"{PATCH}x{PATCH} patches"] = (_split(images, (PATCH, PATCH), mean_free, random), FITS | CASCADES)
    work = sum(len(fits) * train.shape[1] for (train, _), fits in sources.values())
    results, done = {}, 0
    for source, ((train, held_out), fits) in sources.items():
        gaussian = fit_scale_mixture(train, scales=1, iterations=1).log_likelihood(held_out).mean()
        result = results[source] = Comparison(held_out, {}, {})
        for name, fit in fits.items():
            model = result.models[name] = fit(train)
            nats = model.log_likelihood(held_out).mean() - gaussian
            result.savings[name] = float(nats / np.log(2) / train.shape[1])
            done += train.shape[1]
            progress(done / work)
    return results


def _split(
    images: Sequence[np.ndarray], shape: tuple[int, int], basis: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return windows of `shape`, projected on `basis`, from the even stripes and from the odd ones."""
    halves: tuple[list[np.ndarray], ...] = ([], [])
    count = -(-SAMPLES // len(images))
    for image in images:
        windows = sliding_window_view(image, shape)
        stripe, offset = np.divmod(np.arange(len(windows)), _STRIPE)
        for parity, half in enumerate(halves):
            within = np.flatnonzero((stripe % 2 == parity) & (offset <= _STRIPE - shape[0]))
            rows, cols = random.choice(within, count), random.integers(windows.shape[1], size=count)
            half.append(windows[rows, cols].reshape(count, -1) @ basis)
    return np.concatenate(halves[0]), np.concatenate(halves[1])
