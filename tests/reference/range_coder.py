"""The range coder, its tables, and the indices that are read with them."""

from bisect import bisect_right
from itertools import accumulate

from .arithmetic import clamp

TOKENS = 104


class RangeCoder:
    def __init__(self, payload):
        self.payload = payload
        self.position = 0
        self.point = self.next_bytes(8)
        self.width = 2**64 - 1

    def next_bytes(self, count):
        found = self.payload[self.position : self.position + count]
        self.position += count
        return int.from_bytes(found.ljust(count, b"\0"), "big")

    def narrow(self, offset, new):
        self.point -= offset
        self.width = new
        if self.width < 2**32:
            self.width <<= 32
            self.point = ((self.point << 32) + self.next_bytes(4)) % 2**64

    def symbol(self, cdf, unit=None):
        if unit is None:
            unit = self.width >> 24
        # unit * cdf[s + 1] > point just when cdf[s + 1] > point // unit.
        s = min(bisect_right(cdf, self.point // unit) - 1, len(cdf) - 2)
        self.narrow(unit * cdf[s], unit * (cdf[s + 1] - cdf[s]))
        return s

    def bits(self, n):
        unit = (self.width >> 24) << (24 - n)
        v = min(self.point // unit, 2**n - 1)
        self.narrow(unit * v, unit)
        return v

    def unsigned_index(self, t):
        """Read the rest of the unsigned index whose token is `t`."""
        magnitude, extra = split_token(t)
        return magnitude + self.bits(extra) if extra else magnitude

    def signed_index(self, t):
        """Read the rest of the signed index whose token is `t`."""
        if t == 0:
            return 0
        magnitude, extra = split_token(t)
        v = self.bits(extra + 1)
        magnitude += v >> 1
        return -magnitude if v & 1 else magnitude


def split_token(t):
    """Return a token's least magnitude, and `extra`."""
    if t < 16:
        return t, 0
    extra = (t - 8) >> 2
    return (4 + (t & 3)) << extra, extra


def running_sums(frequencies):
    return list(accumulate(frequencies, initial=0))


class Tables:
    """A prior's cdfs, each made when it is first needed."""

    def __init__(self, surprise, arithmetic):
        self.surprise = surprise
        self.arithmetic = arithmetic
        self.made = {}

    def scale(self, log_scale):
        return clamp((5 * (log_scale + 1536)) >> 8, 0, len(self.surprise) - 1)

    def cdf(self, scale, shape, plane, kind):
        tail = clamp((shape + 384) >> 8, 0, 2)
        chroma = 0 if plane == 0 else 1
        key = scale, tail, chroma, kind
        if key not in self.made:
            sums = running_sums(self.arithmetic.exp2(32 * (192 - s)) for s in self.surprise[key].tolist())
            self.made[key] = [sums[t] * (2**24 - TOKENS) // sums[TOKENS] + t for t in range(TOKENS + 1)]
        return self.made[key]
