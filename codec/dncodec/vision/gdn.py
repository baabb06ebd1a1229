"""Generalized divisive normalization as a density model (Ballé, Laparra and Simoncelli, 2016).

    z = H x,   y_i = z_i / (beta_i + sum_j gamma_ij |z_j|^alpha_ij)^epsilon_i
    log p(x) = log |dy/dx| + log N(y)

Samples are the rows of an (n, d) array, and have no mean.
"""

from typing import NamedTuple

import numpy as np

from dncodec.vision.adam import Adam
from dncodec.vision.gsm import whitening

# The bound on epsilon_i alpha_ij. Below 1, a layer is a bijection and its inverse is a contraction.
_MAX_SLOPE = 0.95
_BATCH = 256


class Layer(NamedTuple):
    """One GDN. Components normalize each other within groups: one group if joint, d if marginal.

    `log_beta` and `epsilon` have shape (groups, size); `log_gamma` and `alpha` (groups, size, size).
    """

    h: np.ndarray
    log_beta: np.ndarray
    log_gamma: np.ndarray
    alpha: np.ndarray
    epsilon: np.ndarray

    def pool(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the terms gamma_ij |z_j|^alpha_ij of (n, groups, size) `z`, and beta plus their sums."""
        terms = np.exp(self.log_gamma + self.alpha * _log_size(z))
        return terms, np.exp(self.log_beta) + terms.sum(axis=-1)

    def invert(self, y: np.ndarray) -> np.ndarray:
        """Return the x that gives `y`, by fixed-point iteration."""
        z = grouped = y.reshape(-1, *self.epsilon.shape)
        for _ in range(1000):
            z, previous = grouped * self.pool(z)[1] ** self.epsilon, z
            if np.allclose(z, previous, rtol=1e-13, atol=0):
                break
        return np.linalg.solve(self.h, z.reshape(y.shape).T).T


def _log_size(z: np.ndarray) -> np.ndarray:
    return np.log(np.abs(z) + 1e-100)[..., None, :]


class _Pass:
    """A layer applied to a batch: y, log |dy/dx|, and what their gradient needs."""

    def __init__(self, layer: Layer, x: np.ndarray) -> None:
        self.layer, self.x = layer, x
        self.z = (x @ layer.h.T).reshape(-1, *layer.epsilon.shape)
        terms, self.pool = layer.pool(self.z)
        self.shares, self.gain = terms / self.pool[..., None], self.pool**-layer.epsilon
        self.y = (self.z * self.gain).reshape(x.shape)
        # d log|y_i| / d log|z_j|, whose determinant is that of dy/dz without the gains.
        self.slopes = np.eye(self.z.shape[-1]) - layer.epsilon[..., None] * layer.alpha * self.shares

    def log_determinant(self) -> np.ndarray:
        within = np.linalg.slogdet(self.slopes)[1] + np.log(self.gain).sum(axis=-1)
        return within.sum(axis=-1) + np.linalg.slogdet(self.layer.h)[1]

    def backward(self, d_y: np.ndarray) -> tuple[Layer, np.ndarray]:
        """Return the gradients of cost(y) - log |dy/dx|, given the cost's: the layer's mean, and x's."""
        layer, d_y = self.layer, d_y.reshape(self.z.shape)
        epsilon = layer.epsilon[..., None]
        d_product = np.linalg.inv(self.slopes).swapaxes(-1, -2) * self.shares  # of epsilon_i alpha_ij
        d_log_shares = d_product * epsilon * layer.alpha
        d_log_divisor = 1 - d_y * self.z * self.gain
        d_log_pool = d_log_divisor * layer.epsilon - d_log_shares.sum(axis=-1)
        d_log_terms = d_log_shares + self.shares * d_log_pool[..., None]
        d_log_z = (d_log_terms * layer.alpha).sum(axis=-2)
        d_z = (d_y * self.gain + d_log_z / np.where(self.z, self.z, 1)).reshape(self.x.shape)
        gradient = Layer(
            h=d_z.T @ self.x / len(d_z) - np.linalg.inv(layer.h).T,
            log_beta=(d_log_pool / self.pool).mean(axis=0) * np.exp(layer.log_beta),
            log_gamma=d_log_terms.mean(axis=0),
            alpha=(d_log_terms * _log_size(self.z) + d_product * epsilon).mean(axis=0),
            epsilon=(d_log_divisor * np.log(self.pool) + (d_product * layer.alpha).sum(axis=-1)).mean(axis=0),
        )
        return gradient, d_z @ layer.h


class Gdn(NamedTuple):
    """A fixed whitening, then a cascade of layers."""

    whitening: np.ndarray
    layers: tuple[Layer, ...]

    def gaussianize(self, x: np.ndarray) -> np.ndarray:
        return self._forward(x)[-1].y

    def invert(self, y: np.ndarray) -> np.ndarray:
        """Undo `gaussianize`."""
        for layer in self.layers[::-1]:
            y = layer.invert(y)
        return y @ np.linalg.inv(self.whitening)

    def sample(self, count: int, random: np.random.Generator) -> np.ndarray:
        return self.invert(random.standard_normal((count, len(self.whitening))))

    def log_likelihood(self, x: np.ndarray) -> np.ndarray:
        """Return each sample's log density, in nats."""
        parts = []
        for start in range(0, len(x), _BATCH):
            passes = self._forward(x[start : start + _BATCH])
            gaussian = -(np.square(passes[-1].y) + np.log(2 * np.pi)).sum(axis=1) / 2
            parts.append(gaussian + sum(each.log_determinant() for each in passes))
        return np.concatenate(parts) + np.linalg.slogdet(self.whitening)[1]

    def gradients(self, x: np.ndarray) -> list[Layer]:
        """Return the gradient of the mean of -log p(x), for each layer."""
        passes = self._forward(x)
        gradients, d_y = [], passes[-1].y
        for each in passes[::-1]:
            gradient, d_y = each.backward(d_y)
            gradients.append(gradient)
        return gradients[::-1]

    def _forward(self, x: np.ndarray) -> list[_Pass]:
        passes = [_Pass(self.layers[0], x @ self.whitening)]
        for layer in self.layers[1:]:
            passes.append(_Pass(layer, passes[-1].y))
        return passes


def fit_gdn(x: np.ndarray, *, layers: int = 1, joint: bool = True, steps: int = 1500) -> Gdn:
    """Fit all layers together by stochastic gradient ascent on the likelihood."""
    random = np.random.default_rng(0)
    untrained = tuple(_new_layer(x.shape[1], joint, 0.3 / layers, random) for _ in range(layers))
    model = Gdn(whitening(x), untrained)
    optimisers = [[Adam() for _ in layer] for layer in model.layers]
    rates = (0.02, 0.08, 0.08, 0.02, 0.01)  # in the order of a layer's fields
    for step in range(steps):
        gradients = model.gradients(x[random.integers(len(x), size=_BATCH)])
        for layer, gradient, adams in zip(model.layers, gradients, optimisers, strict=True):
            for array, each, adam, rate in zip(layer, gradient, adams, rates, strict=True):
                array -= rate * (1 - step / steps) * adam.slope(each)
            layer.alpha.clip(1, 3, out=layer.alpha)
            layer.epsilon.clip(0, _MAX_SLOPE / layer.alpha.max(axis=-1), out=layer.epsilon)
    return model


def _new_layer(dimensions: int, joint: bool, epsilon: float, random: np.random.Generator) -> Layer:
    shape = (1, dimensions) if joint else (dimensions, 1)
    return Layer(
        h=np.linalg.qr(random.standard_normal((dimensions, dimensions))).Q,
        log_beta=np.full(shape, -2.0),
        log_gamma=np.full((*shape, shape[1]), -np.log(shape[1])),
        alpha=np.full((*shape, shape[1]), 2.0),
        epsilon=np.full(shape, epsilon),
    )
