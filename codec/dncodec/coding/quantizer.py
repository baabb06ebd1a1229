"""Uniform quantization under a trellis.

In steps, kind 0 reconstructs to the integers, and kind 1 to zero and the odd halves. The parities of the
indices so far drive a state machine that picks the kind, and the encoder searches for the path of
least error^2 + LAMBDA * bits. What is almost surely zero stays out of the trellis, and uses kind 2: the
multiples of 3/4.
"""

import numpy as np

from dncodec.coding.symbols import ABSENT, MAX_MAGNITUDE, kind_of, token_of
from dncodec.coding.trellis import AFTER_EVEN, KIND
from dncodec.jit import inline, kernel
from dncodec.transform.fixed import Array

SCALAR = 2
# Squared steps that one bit is worth.
LAMBDA = 0.069
# Path costs are int16. Any state is 12 steps or fewer from any other, so they stay within 24 * _MAX_COST.
_COST_ONE = 560
_MAX_COST = 1300
_UNREACHED = 12 * _MAX_COST + 1


@inline
def quarters(index: int, kind: int) -> int:
    """Return what an index stands for, in quarters of a step."""
    return (4 - (kind >> 1)) * index - 2 * (kind & 1) * min(max(index, -1), 1)


@inline
def _cost(size: float, magnitude: int, kind: int, row: int, bits: Array) -> float:
    error = size - 0.25 * quarters(magnitude, kind)
    return error * error + LAMBDA * bits[np.uint64(row + kind), np.uint64(token_of(magnitude))]


@inline
def _candidate(size: float, kind: int) -> int:
    """Return the magnitude just below `size`. It and the next are the candidates."""
    return int(min(size + 0.5 * kind, MAX_MAGNITUDE - 1))


@inline
def _costs(size: float, kind: int, row: int, bits: Array) -> tuple[float, float]:
    """Return the costs of the even and of the odd candidate."""
    below = _candidate(size, kind)
    lower, upper = _cost(size, below, kind, row, bits), _cost(size, below + 1, kind, row, bits)
    return (upper if below & 1 else lower), (lower if below & 1 else upper)


@kernel
def search(responses: Array, rows: Array, bits: Array, trellis: Array) -> Array:
    """Return the best indices for the normalized `responses`."""
    indices = np.zeros(len(rows), np.int32)
    path, steps = np.empty(len(rows), np.uint32), 0
    for i in range(len(rows)):
        walks = kind_of(rows[i]) != SCALAR
        path[steps] = i
        steps += walks & (rows[i] != ABSENT)
        size = abs(responses[i])
        if (size > 0.375) & (not walks):
            below, row = int(min(size / 0.75, MAX_MAGNITUDE - 1)), rows[i] - SCALAR
            least = _cost(size, 0, SCALAR, row, bits)
            for magnitude in range(below, below + 2):
                cost = _cost(size, magnitude, SCALAR, row, bits)
                if cost < least:
                    indices[i], least = magnitude if responses[i] > 0 else -magnitude, cost
    costs = np.empty((steps, 4), np.int16)
    for step in range(steps):
        size, row = abs(responses[path[step]]), rows[path[step]]
        four = _costs(size, 0, row, bits) + _costs(size, 1, row, bits)
        least = min(min(four[0], four[1]), min(four[2], four[3]))
        for subset in range(4):
            costs[step, subset] = int(min((four[subset] - least) * _COST_ONE + 0.5, _MAX_COST))
    subsets = _viterbi(costs, trellis)
    for step in range(steps):
        response = responses[path[step]]
        below = _candidate(abs(response), subsets[step] >> 1)
        magnitude = below + ((below ^ subsets[step]) & 1)
        indices[path[step]] = magnitude if response > 0 else -magnitude
    return indices


@kernel
def _viterbi(costs: Array, trellis: Array) -> Array:
    """Return the subset (2 * kind + parity) at each step of the cheapest path from state 0.

    States j and j + half both lead to 2j and 2j + 1, with opposite parities. The casts and the unsigned
    indices are what lets the compiler do 16 of those butterflies at once.
    """
    short, one, two = np.int16, np.uint64(1), np.uint64(2)
    half = np.uint64(len(trellis) // 2)
    kinds, flips = trellis[:half, KIND].astype(short), (trellis[:half, AFTER_EVEN] & 1).astype(short)
    totals, updated = np.full(len(trellis), _UNREACHED, short), np.empty(len(trellis), short)
    totals[0] = 0
    # Two bits for each butterfly, and four steps to a byte, the latest lowest.
    choices = np.zeros((len(costs) // 4 + 1, len(kinds)), np.uint8)
    for step in range(len(costs)):
        base, byte = totals[0], np.uint64(step >> 2)
        even0, odd0 = short(costs[step, 0] - base), short(costs[step, 1] - base)
        even1, odd1 = short(costs[step, 2] - base), short(costs[step, 3] - base)
        for j in range(half):
            even, odd = even1 if kinds[j] else even0, odd1 if kinds[j] else odd0
            straight, across = odd if flips[j] else even, even if flips[j] else odd
            low, high = totals[j], totals[j + half]
            a, b, c, d = (
                short(low + straight),
                short(high + across),
                short(low + across),
                short(high + straight),
            )
            updated[two * j], updated[two * j + one] = min(a, b), min(c, d)
            choices[byte, j] = short(choices[byte, j]) << 2 | short(b < a) | short(d < c) << 1
        for j in range(two * half):
            totals[j] = updated[j]
    subsets, state = np.empty(len(costs), np.uint8), 0
    for j in range(len(totals)):
        state = j if totals[j] < totals[state] else state
    for step in range(len(costs) - 1, -1, -1):
        pair, bit = state >> 1, state & 1
        upper = choices[step >> 2, np.uint64(pair)] >> 2 * (min(step | 3, len(costs) - 1) - step) + bit & 1
        subsets[step] = 2 * kinds[np.uint64(pair)] + (flips[np.uint64(pair)] ^ bit ^ upper)
        state = pair + upper * len(kinds)
    return subsets
