"""The Gaussian scale mixture (Wainwright and Simoncelli) and radial Gaussianization (Lyu and Simoncelli).

    x = sqrt(z) u,   u Gaussian with covariance C,   z > 0 independent of u

Here z takes a few values. Samples are the rows of an (n, d) array, and have no mean.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special


@dataclass(frozen=True)
class ScaleMixture:
    """z is each of `variances` with the probability in `weights`; `whitening` is C^(-1/2)."""

    whitening: np.ndarray
    variances: np.ndarray
    weights: np.ndarray

    def log_likelihood(self, x: np.ndarray) -> np.ndarray:
        """Return each sample's log density, in nats. It is also the density that `gaussianize` implies."""
        return special.logsumexp(self._log_joint(x), axis=1)

    def gaussianize(self, x: np.ndarray) -> np.ndarray:
        """Whiten, then give the radius the distribution that it has under a standard Gaussian."""
        white = x @ self.whitening
        energy, shape = np.square(white).sum(axis=1, keepdims=True), x.shape[1] / 2
        halves = energy / (2 * self.variances)
        below, above = (tail(shape, halves) @ self.weights for tail in (special.gammainc, special.gammaincc))
        # Each tail is precise only where it is the smaller.
        target = np.where(
            below < above, special.gammaincinv(shape, below), special.gammainccinv(shape, above + 1e-300)
        )
        return white * np.sqrt(2 * target[:, None] / (energy + 1e-300))

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        z = random.choice(self.variances, (count, 1), p=self.weights)
        white = np.sqrt(z) * random.standard_normal((count, len(self.whitening)))
        return white @ np.linalg.inv(self.whitening)

    def _log_joint(self, x: np.ndarray) -> np.ndarray:
        """Return log p(x, z), with a column for each z."""
        energy = np.square(x @ self.whitening).sum(axis=1, keepdims=True)
        constant = np.log(self.weights) + np.linalg.slogdet(self.whitening)[1]
        return constant - (energy / self.variances + x.shape[1] * np.log(2 * np.pi * self.variances)) / 2


def whitening(x: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix that gives the samples unit covariance."""
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    return axes / np.sqrt(variances) @ axes.T


def fit_scale_mixture(x: np.ndarray, scales: int = 8, iterations: int = 40) -> ScaleMixture:
    """Fit by expectation maximization. With one scale, the result is a Gaussian."""
    model = ScaleMixture(whitening(x), np.geomspace(8, 0.01, scales), np.full(scales, 1 / scales))
    for _ in range(iterations):
        posterior = special.softmax(model._log_joint(x), axis=1) + 1e-12
        energy = np.square(x @ model.whitening).sum(axis=1)
        variances = energy @ posterior / (posterior.sum(axis=0) * x.shape[1])
        normalized = x * np.sqrt(posterior @ (1 / variances))[:, None]
        model = ScaleMixture(whitening(normalized), variances, posterior.mean(axis=0))
    return model
