"""The header and the sections."""

import zlib
from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

COLOUR_METADATA, OTHER_METADATA, ALPHA, LEVELS, RESIDUAL, EXACT = range(1, 7)


class Mode(IntEnum):
    LOSSY = 0
    RESIDUAL = 1
    EXACT = 2


@dataclass
class Header:
    width: int
    height: int
    planes: int
    alpha: bool
    depth: int
    mode: Mode
    model: bytes = b""
    weights: tuple = ()
    gamma: int = 0
    knee: int = 0
    axes: tuple = ((64, 0, 0), (0, 64, 0), (0, 0, 64))
    polish: tuple = ()
    quality: int = 0
    tune: int = 0
    log_step: int = 0
    tile_bits: int = 0
    low: int = 0
    stride: int = 1
    span: int = 255
    max_error: int = 0
    sections: int = 0


class Reader:
    def __init__(self, data):
        self.data = data
        self.position = 0

    def at_end(self):
        return self.position == len(self.data)

    def take(self, count):
        if self.position + count > len(self.data):
            raise ValueError("the data end too soon")
        self.position += count
        return self.data[self.position - count : self.position]

    def varint(self):
        value = 0
        for n in range(5):
            (byte,) = self.take(1)
            value += (byte & 127) << (7 * n)
            if byte < 128:
                return value
        raise ValueError("a varint has more than five bytes")

    def field(self, lowest, highest):
        value = lowest + self.varint()
        if value > highest:
            raise ValueError(f"a field is {value}, outside {lowest} to {highest}")
        return value

    def crc(self, since, start):
        """Read, check and return the CRC of the bytes from the position `since` on."""
        crc = zlib.crc32(self.data[since : self.position], start)
        if crc != int.from_bytes(self.take(4), "little"):
            raise ValueError("a CRC is wrong")
        return crc


def read_header(reader):
    if reader.take(3) != b"\x8b\x44\x4e":
        raise ValueError("not a .dnc file")
    if reader.field(0, 2**30) != 1:
        raise ValueError("the file's version is not 1")
    width, height = reader.field(1, 2**30), reader.field(1, 2**30)
    if max(width, height) > 1_000_000 or width * height > 2**30:
        raise ValueError("the picture is too large")
    flags = reader.field(0, 95)
    header = Header(
        width,
        height,
        planes=3 if flags & 1 else 1,
        alpha=bool(flags & 2),
        depth=16 if flags & 4 else 8,
        mode=Mode(flags >> 5),
    )
    if flags & 8 and (header.planes == 1 or header.mode == Mode.EXACT):
        raise ValueError("the axes have nothing to turn")
    if flags & 16 and header.mode != Mode.LOSSY:
        raise ValueError("only a lossy picture is polished")
    if header.mode != Mode.EXACT:
        header.model = reader.take(5)
        header.weights = tuple(reader.field(-64, 63) for _ in range(5))
        header.gamma = reader.field(0, 128)
        header.knee = reader.field(0, 16)
        if flags & 8:
            header.axes = tuple(np.frombuffer(reader.take(9), np.int8).reshape(3, 3).tolist())
        if flags & 16:
            counts = (7, 9, 9)[: header.planes]
            header.polish = tuple(np.frombuffer(reader.take(n), np.int8).tolist() for n in counts)
        header.quality = reader.field(0, 1000)
        header.tune = reader.field(0, 127)
        header.log_step = reader.field(1024, 5120)
        header.tile_bits = reader.field(6, 10)
        if header.depth == 16:
            header.low = reader.field(0, 65535)
            header.stride = reader.field(1, 65535)
            header.span = reader.field(255, 65535)
    if header.mode == Mode.RESIDUAL:
        header.max_error = reader.field(0, 65535)
    header.sections = reader.field(1, 2**30)
    return header


def read_file(data):
    """Return the header, and the list of payloads of each kind."""
    reader = Reader(data)
    header = read_header(reader)
    header_crc = reader.crc(since=0, start=0)
    sections = defaultdict(list)
    for index in range(header.sections):
        since = reader.position
        (kind,) = reader.take(1)
        sections[kind].append(reader.take(reader.varint()))
        reader.crc(since, start=header_crc ^ index)
        if kind < 128 and not COLOUR_METADATA <= kind <= EXACT:
            raise ValueError(f"a section has the unknown kind {kind}")
    if not reader.at_end():
        raise ValueError("bytes follow the last section")
    exact = header.mode == Mode.EXACT
    called_for = {
        ALPHA: header.alpha and not exact,
        LEVELS: not exact,
        RESIDUAL: header.mode == Mode.RESIDUAL,
        EXACT: exact,
    }
    if any(sections[kind] and not called for kind, called in called_for.items()):
        raise ValueError("a section is not called for")
    return header, sections
