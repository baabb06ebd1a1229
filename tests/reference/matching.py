"""Lossless tokens, under tables that favour what the neighbours hold."""

from itertools import pairwise, product

from .arithmetic import clamp
from .range_coder import running_sums
from .tile import split_channel

# The sort is stable, so equals stay in reading order.
OFFSETS = sorted(product(range(-8, 9), repeat=2), key=lambda offset: offset[0] ** 2 + offset[1] ** 2)


def neighbours(channel, coded):
    p, y, x = split_channel(channel)
    return [(dy, dx) for dy, dx in OFFSETS if 16 * p + 4 * ((y + dy) % 4) + (x + dx) % 4 in coded][:12]


class Matching:
    """The state of one pass over a residual tile. `coded` has the channels of the earlier passes."""

    def __init__(self, tile, channels, coded):
        self.tile = tile
        self.neighbours = {channel: neighbours(channel, coded) for channel in channels}
        self.logs = [0] * 48

    def D(self, p, y, x):
        v = self.tile.decoded.item
        return v(0, y, x) if p == 0 else v(p, y, x) - v(0, y, x)

    def contexts(self, sample, centre, side):
        """Return the context of each token with votes, in the order of their first votes."""
        p, y, x = sample.p, sample.y, sample.x
        own = self.D(0, y, x) if p > 0 else 0
        votes = {}
        for rank, (dy, dx) in enumerate(self.neighbours[sample.channel]):
            if not self.tile.area.holds(y + dy, x + dx):
                continue
            d = side * (self.D(p, y + dy, x + dx) - centre + own)
            token = 2 * abs(d) - 1 if d > 0 else 2 * abs(d)
            if token < 16:
                near, far, same = votes.get(token, (0, 0, 0))
                is_same = p > 0 and self.D(p - 1, y + dy, x + dx) == self.D(p - 1, y, x)
                votes[token] = near + (rank < 4), far + (rank >= 4), same + is_same
        return {
            token: (4 * min(near, 3) + min(far, 3)) * 3 + min(same, 2)
            for token, (near, far, same) in votes.items()
        }

    def read_token(self, sample, cdf, centre, side):
        coder, exp2, logs = self.tile.coder, self.tile.arithmetic.exp2, self.logs
        contexts = self.contexts(sample, centre, side)
        frequency = [(end >> 4) - (start >> 4) + 1 for start, end in pairwise(cdf)]
        for t, context in contexts.items():
            frequency[t] = ((frequency[t] * exp2((logs[context] >> 8) + 4096)) >> 16) + 1
        total = sum(frequency)
        token = coder.symbol(running_sums(frequency), unit=coder.width // total)
        for t, context in contexts.items():
            hit = 65536 if t == token else 0
            expected = (frequency[t] * (2**48 // total)) >> 32
            logs[context] = clamp(logs[context] + ((hit - expected) >> 5), -393216, 393216)
        return token
