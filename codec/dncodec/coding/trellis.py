"""The quantizer's trellis: the shift register of a convolutional code, as in Ungerboeck's modulation.

A step shifts one bit into the state. Under the code's two polynomials, that register gives the parity of the
index and the kind of its quantizer. The kind does not depend on the new bit, so the decoder knows it in time.
"""

from functools import cache

import numpy as np

from dncodec.transform.fixed import Array

KIND, AFTER_EVEN, AFTER_ODD = range(3)


@cache
def transitions(parity_taps: int, kind_taps: int) -> Array:
    """Return (states, 3): each state's kind, and the state that follows an even and an odd index."""
    states = 1 << parity_taps.bit_length() - 1
    table = []
    for shifted in range(0, 2 * states, 2):
        even = shifted % states | (shifted & parity_taps).bit_count() & 1
        table.append(((shifted & kind_taps).bit_count() & 1, even, even ^ 1))
    return np.array(table, np.int32)
