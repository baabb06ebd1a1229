"""Linearly transformed factorial densities: PCA or ICA, then marginal Gaussianization (Chen and Gopinath).

Samples are the rows of an (n, d) array, and have no mean.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from dncodec.extras import needs_extra
from dncodec.vision.gsm import ScaleMixture, fit_scale_mixture


@dataclass(frozen=True)
class Factorial:
    """The columns of x @ `filters` are independent, each with one of `marginals`."""

    filters: np.ndarray
    marginals: tuple[ScaleMixture, ...]

    def log_likelihood(self, x: np.ndarray) -> np.ndarray:
        """Return each sample's log density, in nats."""
        each = map(ScaleMixture.log_likelihood, self.marginals, _components(x, self.filters))
        return sum(each) + np.linalg.slogdet(self.filters)[1]

    def gaussianize(self, x: np.ndarray) -> np.ndarray:
        """Give each component a standard Gaussian marginal."""
        return np.hstack(list(map(ScaleMixture.gaussianize, self.marginals, _components(x, self.filters))))


def fit_pca(x: np.ndarray) -> Factorial:
    return _with_marginals(x, np.linalg.eigh(x.T @ x).eigenvectors)


def fit_ica(x: np.ndarray) -> Factorial:
    with needs_extra("vision"):
        from sklearn.decomposition import FastICA
        from sklearn.exceptions import ConvergenceWarning
    # A nearly elliptical density has no best rotation to converge to, and any one serves.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return _with_marginals(x, FastICA(random_state=0).fit(x).components_.T)


def _components(x: np.ndarray, filters: np.ndarray) -> np.ndarray:
    return (x @ filters).T[..., None]


def _with_marginals(x: np.ndarray, filters: np.ndarray) -> Factorial:
    return Factorial(filters, tuple(fit_scale_mixture(each, 6, 25) for each in _components(x, filters)))
