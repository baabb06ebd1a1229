"""A small linear filter that follows the restoration, with weights that the encoder fits to each picture.

The restoration cannot know how sharp or noisy the original was, least of all in chroma. The encoder can.
"""

import numpy as np

from dncodec.container.header import CHROMA_TERMS, LUMA_TERMS
from dncodec.jit import inline, kernel, wide
from dncodec.transform.fixed import LIMIT, Array, clamp

# Each gives a term: the curvature between the neighbours at that offset and at its opposite.
_OFFSETS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))
_WEIGHT_BITS = 8
_MAX_TERM = 1 << 19
# The share of its bytes that a file saves, for each share of squared error.
_BYTES_PER_ERROR = 0.6


def apply(padded: Array, restored: Array, active: Array, weights: tuple[int, ...]) -> None:
    """Filter `restored` where it is `active`. `padded` is the same patch unrestored, with a margin."""
    rows = (*weights[:LUMA_TERMS], *[0] * (CHROMA_TERMS - LUMA_TERMS), *weights[LUMA_TERMS:])
    _apply(padded, restored, active, np.array(rows, np.int32).reshape(-1, CHROMA_TERMS))


def moments(padded: Array, restored: Array, active: Array, original: Array) -> Array:
    """Return, for each plane, the sums of the products of the terms and the error, which comes last."""
    samples = _samples(padded, restored, active, original)
    return np.einsum("pin,pjn->pij", samples, samples).astype(float)


def fit(sums: Array, size: int) -> tuple[int, ...]:
    """Return the weights of least squared error; or none, if they do not pay in a file of `size` bytes."""
    weights: list[int] = []
    gain = 0.0
    for plane, count in zip(sums, (LUMA_TERMS, CHROMA_TERMS, CHROMA_TERMS), strict=False):
        products, wanted = plane[:count, :count], plane[:count, -1]
        # Where a term is next to nothing in the patches seen, this keeps its weight small in the others.
        damped = products + (1e-3 * plane[-1, -1] + 1) * np.eye(count)
        chosen = np.rint(np.linalg.solve(damped, wanted) * (1 << _WEIGHT_BITS)).clip(-128, 127)
        real = chosen / (1 << _WEIGHT_BITS)
        saved = real @ (2 * wanted - products @ real)
        weights += (chosen * (saved > 0)).astype(int).tolist()
        gain += max(saved, 0)
    return tuple(weights) if _BYTES_PER_ERROR * gain * size > len(weights) * sums[:, -1, -1].sum() else ()


@inline
def _fill_terms(padded: Array, restored: Array, plane: int, y: int, terms: Array) -> None:
    """A row's terms: the restoration's change, the plane's curvatures, and luma's first two."""
    edge, cols = (padded.shape[1] - restored.shape[1]) // 2, terms.shape[1]
    before, after = padded[plane, y + edge, edge:], restored[plane, y]
    for x in range(cols):
        terms[0, x] = clamp(4 * (wide(after[x]) - before[x]), -_MAX_TERM, _MAX_TERM)
    for term in range(1, CHROMA_TERMS if plane else LUMA_TERMS):
        source, (dy, dx) = padded[plane if term < LUMA_TERMS else 0], _OFFSETS[(term - 1) % len(_OFFSETS)]
        here = source[y + edge, edge:]
        one, other = source[y + edge + dy, edge + dx :], source[y + edge - dy, edge - dx :]
        for x in range(cols):
            terms[term, x] = clamp(wide(one[x]) + other[x] - 2 * wide(here[x]), -_MAX_TERM, _MAX_TERM)


@kernel
def _apply(padded: Array, restored: Array, active: Array, weights: Array) -> None:
    planes, rows, cols = restored.shape
    terms, sums = np.zeros((CHROMA_TERMS, cols), np.int32), np.empty(cols, np.int32)
    for plane, y in np.ndindex(planes, rows):
        _fill_terms(padded, restored, plane, y, terms)
        sums[:] = 1 << _WEIGHT_BITS - 1
        for term in range(CHROMA_TERMS):
            weight = weights[plane, term]
            for x in range(cols):
                sums[x] += weight * terms[term, x]
        line, reach = restored[plane, y], active[y]
        for x in range(cols):
            line[x] = clamp(line[x] + (sums[x] >> _WEIGHT_BITS) * (reach[x] > plane), -LIMIT, LIMIT)


@kernel
def _samples(padded: Array, restored: Array, active: Array, original: Array) -> Array:
    planes, rows, cols = original.shape
    terms = np.zeros((CHROMA_TERMS, cols), np.int32)
    found = np.empty((planes, CHROMA_TERMS + 1, rows, cols), np.float32)
    for plane, y in np.ndindex(planes, rows):
        _fill_terms(padded, restored, plane, y, terms)
        for term in range(CHROMA_TERMS):
            for x in range(cols):
                found[plane, term, y, x] = terms[term, x] * (active[y, x] > plane)
        for x in range(cols):
            found[plane, CHROMA_TERMS, y, x] = original[plane, y, x] - restored[plane, y, x]
    return found.reshape(planes, CHROMA_TERMS + 1, -1)
