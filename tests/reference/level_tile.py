"""A tile of a level: its modes, surroundings, gains and coefficients."""

from functools import partial
from itertools import product

from .arithmetic import byte, ceil_divide, clamp, limit
from .range_coder import running_sums
from .tile import Tile

AROUND = list(product((-1, 0, 1), repeat=2))


class LevelTile(Tile):
    def __init__(self, area, coder, model, pyramid, i):
        self.header, self.model, self.pyramid, self.i = pyramid.header, model, pyramid, i
        U = self.header.log_step + 8 * self.header.weights[min(i, 4)]
        super().__init__(area, coder, model.arithmetic, model.prior, U)
        self.level = pyramid.levels[i]
        self.coefficient = pyramid.coefficient
        self.low = partial(pyramid.low, i)
        self.gains = {}
        self.state = 0

    def decode(self):
        blocks = read_modes(self.coder, ceil_divide(self.area.rows, 32), ceil_divide(self.area.cols, 32))
        most = 2 if self.header.planes == 3 else 1
        modes = {(y, x): min(blocks[(y - 1) // 8, (x - 1) // 8], most) for y, x in self.inner_cells}
        for y, x in self.all_cells:
            self.fill_surroundings((y, x), max(modes.get((y + dy, x + dx), 0) for dy, dx in AROUND))
        chroma = [cell for cell in self.inner_cells if modes[cell] == 2]
        active = chroma + [cell for cell in self.inner_cells if modes[cell] == 1]
        for cell in active:
            self.gains[cell] = [self.gain(cell, o) for o in range(3)]
            self.describe_active(cell, is_chroma=modes[cell] == 2)
        check = 0x9E3779 + sum(self.level[:, self.area.top, self.area.left].tolist())
        self.run_passes(active, chroma, check)

    def fill_surroundings(self, cell, highest_mode):
        Y, X = self.top_left(cell)
        for p in range((0, 1, 3)[highest_mode]):
            low = partial(self.low, p)
            slots = {72 + 3 * p + o: self.coefficient(self.i + 1, p, o, Y // 4, X // 4) for o in range(3)}
            for a, b in product((0, 1), repeat=2):
                y, x = Y + 2 * a, X + 2 * b
                here, right, below = low(y, x), low(y, x + 2), low(y + 2, x)
                slots[16 * p + 8 * a + 2 * b] = here - ((low(y - 2, x) + below + low(y, x - 2) + right) >> 2)
                slots[48 + 8 * p + 4 * a + 2 * b] = (right - here) >> 1
                slots[49 + 8 * p + 4 * a + 2 * b] = (below - here) >> 1
            for slot, v in slots.items():
                self.store(cell, slot, limit(v), limit(v))
        if highest_mode == 2:
            self.set_features(cell, 81, byte(self.slope(cell, 1)), byte(self.slope(cell, 2)))

    def slope(self, cell, p):
        def q(plane):
            slots = [16 * plane + k for k in (0, 2, 8, 10)] + [72 + 3 * plane + o for o in range(3)]
            return [clamp((self.value(cell, slot) * self.scaler) >> 24, -(2**20), 2**20) for slot in slots]

        L, P = q(0), q(p)
        E = 64 + dot(L, L)
        return (64 * dot(L, P) + E // 2) // E

    def gain(self, cell, o):
        i, pool = self.i, self.model.pool
        R, C = (start // 4 for start in self.top_left(cell))
        neighbours = [
            *(self.coefficient(i + 1, 0, o, R + dy, C + dx) for dy, dx in AROUND),
            *(self.coefficient(i + 1, 0, (o + k) % 3, R, C) for k in (1, 2)),
            self.coefficient(i + 2, 0, o, R >> 1, C >> 1),
        ]
        pooled = dot(pool[min(i, len(pool) - 1)][o], [min(abs(v) >> 4, 2**15) ** 2 for v in neighbours])
        return (self.header.gamma * (self.arithmetic.log2(2**28 + (pooled >> self.header.knee)) - 7168)) >> 8

    def describe_active(self, cell, is_chroma):
        Y, X = self.top_left(cell)
        i, gain = self.i, self.gains[cell]
        _, rows, cols = self.level.shape
        features = {
            82: (self.low(0, Y, X) >> (7 + self.pyramid.splits(i + 1) // 2), 24 * min(i, 5) - 48),
            83: ((self.U >> 4) - 160, 32 if is_chroma else 0),
            84: (gain[0] >> 2, gain[1] >> 2),
            85: (gain[2] >> 2, 32 if self.header.planes == 1 else 0),
            86: (edge(Y, rows), edge(X, cols)),
        }
        for slot, (first, second) in features.items():
            self.set_features(cell, slot, byte(first), byte(second))

    def start_pass(self, number):
        self.state = 0

    def decode_sample(self, sample):
        o = 2 * (sample.y % 2) + sample.x % 2 - 1
        gain = self.gains[sample.cell][o]
        step = self.arithmetic.exp2(min(self.U + gain + 2048, 7680))
        news = limit((self.read_quarters(sample, gain) * step + 512) >> 10)
        value = limit(sample.mean + news)
        self.level[sample.p, sample.y, sample.x] = value
        self.store(sample.cell, sample.channel, value, news)
        return value

    def read_quarters(self, sample, gain):
        parity, kinds, least = self.model.trellis
        tables = self.prior.tables
        scale = tables.scale(sample.log_scale - gain)
        kind = 2 if scale < least else odd((2 * self.state) & kinds)
        index = self.coder.signed_index(self.coder.symbol(tables.cdf(scale, sample.shape, sample.p, kind)))
        if kind == 2:
            return 3 * index
        S = 1 << (parity.bit_length() - 1)
        self.state = (2 * self.state) % S + (odd((2 * self.state) & parity) ^ (index & 1))
        return 4 * index if kind == 0 else 4 * index - 2 * sign(index)


def read_modes(coder, rows, cols):
    """Return the mode of each block, by its row and column."""
    contexts = [[6, 1, 1], [1, 1, 1], [1, 6, 1], [1, 1, 1], [1, 1, 6]]
    modes = {}
    for y, x in product(range(rows), range(cols)):
        known = [modes[block] for block in ((y, x - 1), (y - 1, x)) if block in modes]
        counts = contexts[known[0] + known[-1] if known else 4]
        mode = coder.symbol(running_sums(count * (2**24 // sum(counts)) for count in counts))
        counts[mode] += 2
        modes[y, x] = mode
    return modes


def edge(start, length):
    return 16 * max(5 - length + start, 0) - (48 if start == 0 else 0)


def odd(v):
    return v.bit_count() & 1


def sign(v):
    return (v > 0) - (v < 0)


def dot(a, b):
    return sum(u * v for u, v in zip(a, b, strict=True))
