"""The functions that the rest of the format is written in, on Python's unbounded integers."""

LIMIT = 2**30 - 1


def clamp(v, a, b):
    return a if v < a else b if v > b else v


def limit(v):
    return clamp(v, -LIMIT, LIMIT)


def byte(v):
    return 128 + clamp(v, -127, 127)


def ceil_divide(a, b):
    return -(-a // b)


class Arithmetic:
    """The functions that depend on a model's `tables`."""

    def __init__(self, tables):
        self.tables = tables

    def log2(self, v):
        n = v.bit_length() - 1
        return 256 * n + self.tables[0][((v << 8) >> n) & 255]

    def exp2(self, log):
        k = clamp(log, 0, 10240)
        return (self.tables[1][k & 255] << (k >> 8)) >> 15

    def scaler(self, U):
        return self.exp2(7168 - U)

    def size(self, v, s):
        return min((13 * (self.log2(abs(v) * s + 2**26) - 6656) + 128) >> 8, 127)

    def signed(self, v, s):
        return self.size(v, s) if v > 0 else -self.size(v, s)
