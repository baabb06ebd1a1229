"""Networks. Vectors lie along an array's last axis, so that one call serves many cells or positions."""

from typing import NamedTuple

import numpy as np


class Layer(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray
    shift: np.ndarray

    def in_block(self, x):
        """Round to the nearest integer, ties to even, and clamp to a byte."""
        divisor = 1 << self.shift
        down, remainder = np.divmod(x @ self.weights.T + self.bias, divisor)
        up = (2 * remainder > divisor) | ((2 * remainder == divisor) & (down % 2 == 1))
        return np.clip(down + up, 0, 255)

    def in_head(self, x):
        return (x @ self.weights.T + self.bias) >> self.shift


class Block(NamedTuple):
    hidden: Layer
    update: Layer

    def next_state(self, source, state):
        change = self.update.in_block(self.hidden.in_block(source))
        return change if state is None else np.clip(state + change - 128, 0, 255)


class Network(NamedTuple):
    blocks: list[Block]
    head: Layer

    def run(self, inputs, state):
        """Return the outputs and the new state. `state` may be None."""
        source = inputs if state is None else np.concatenate([state, inputs], axis=-1)
        for block in self.blocks:
            source = state = block.next_state(source, state)
        return self.head.in_head(state), state

    def convolve(self, inputs):
        """Return the outputs for a grid of positions. Each block uses up one position on every side."""
        source, state = inputs, None
        for block in self.blocks:
            rows, cols = source.shape[0] - 2, source.shape[1] - 2
            around = [source[y : y + rows, x : x + cols] for y in range(3) for x in range(3)]
            middle = None if state is None else state[1:-1, 1:-1]
            source = state = block.next_state(np.concatenate(around, axis=-1), middle)
        return self.head.in_head(state)
