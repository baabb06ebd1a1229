"""The header of a .dnc file. One list of fields drives both writing and reading."""

import struct
import zlib
from dataclasses import dataclass
from typing import Any

from dncodec.container import ID_BYTES, MAGIC
from dncodec.container.varint import read_varint, varint
from dncodec.errors import FormatError

VERSION = 1
LOSSY, RESIDUAL, EXACT = range(3)
WEIGHTED_LEVELS = 5
MIN_LOG_STEP = 4 << 8
# How many weights `coding.polish` has for a plane.
LUMA_TERMS, CHROMA_TERMS = 7, 9


@dataclass(frozen=True)
class Gain:
    """The gain is w[level] * (1 + pool / (d^2 * 2^knee))^(gamma / 2), with pool and d from Eq. 3."""

    gamma: int = 0  # in 128ths
    knee: int = 0
    # log2 w in 32nds, finest first; coarser levels use the last.
    weights: tuple[int, ...] = (0,) * WEIGHTED_LEVELS


@dataclass(frozen=True)
class Header:
    width: int
    height: int
    planes: int  # 1 or 3
    alpha: bool
    depth: int
    mode: int = LOSSY  # EXACT has no pyramid, and none of the fields below
    # A sample is low + stride * (0 .. span), so that data of any depth looks like an 8-bit picture.
    low: int = 0
    stride: int = 1
    span: int = 255
    max_error: int = 0
    model: bytes = b""
    quality: int = 0  # in tenths; for people only, as is the tune
    tune: int = 0
    log_step: int = 0  # fixed-point log2 of the trellis's step, in coefficients' units
    gain: Gain = Gain()
    axes: tuple[int, ...] = ()  # see `transform.colour`
    polish: tuple[int, ...] = ()  # see `coding.polish`
    tile_bits: int = 9

    @property
    def level_count(self) -> int:
        """How many times the picture splits until its low band is one sample."""
        return (max(self.width, self.height) - 1).bit_length()

    def shape(self, level: int) -> tuple[int, int]:
        """Return the rows and columns of a level; the finest is 0."""
        return -(-self.height >> level), -(-self.width >> level)

    def splits(self, levels: int) -> int:
        """Return how many axes the first `levels` levels split. Each multiplies the low band by sqrt 2."""
        return sum(min(levels, (side - 1).bit_length()) for side in (self.width, self.height))

    def from_range(self, samples: Any) -> Any:
        """Map an array of samples to 0 .. span."""
        return samples if self.depth == 8 else (samples - self.low) // self.stride

    def log_unit(self, level: int) -> int:
        """Return the log of step * w[level]."""
        return self.log_step + 8 * self.gain.weights[min(level, WEIGHTED_LEVELS - 1)]


class _Fields:
    """Writes each value that it is given, or, with `data`, returns the one read in its place."""

    def __init__(self, data: bytes | None = None) -> None:
        self.data, self.position, self.written = data, len(MAGIC), bytearray(MAGIC)

    def number(self, value: int, low: int, high: int) -> int:
        if self.data is None:
            self.written += varint(value - low)
        else:
            value, self.position = read_varint(self.data, self.position)
            value += low
        if not low <= value <= high:
            raise FormatError("the header is damaged")
        return value

    def raw(self, value: bytes, size: int) -> bytes:
        if self.data is None:
            self.written += value
            return value
        self.position += size
        if self.position > len(self.data):
            raise FormatError("the file is cut short")
        return self.data[self.position - size : self.position]

    def signed(self, values: tuple[int, ...], count: int) -> tuple[int, ...]:
        return struct.unpack(f"{count}b", self.raw(struct.pack(f"{len(values)}b", *values), count))


def _visit(header: Header, sections: int, fields: _Fields) -> tuple[Header, int]:
    number = fields.number
    if (version := number(VERSION, 0, 1 << 30)) > VERSION:
        raise FormatError(f"the file has format {version}, and this version reads {VERSION}; upgrade dncodec")
    found: dict[str, Any] = {
        "width": number(header.width, 1, 1 << 30),
        "height": number(header.height, 1, 1 << 30),
    }
    flags = (header.planes == 3) | header.alpha << 1 | (header.depth == 16) << 2 | bool(header.axes) << 3
    flags = number(flags | bool(header.polish) << 4 | header.mode << 5, 0, 95)
    found |= {"planes": 3 if flags & 1 else 1, "alpha": bool(flags & 2), "depth": 16 if flags & 4 else 8}
    found["mode"] = flags >> 5
    stray_axes = flags & 8 and (found["planes"] == 1 or found["mode"] == EXACT)
    if not version or stray_axes or (flags & 16 and found["mode"] != LOSSY):
        raise FormatError("the header is damaged")
    wanted = {}
    if found["mode"] != EXACT:
        found["model"] = fields.raw(header.model, ID_BYTES)
        weights = tuple(number(weight, -64, 63) for weight in header.gain.weights)
        found["gain"] = Gain(number(header.gain.gamma, 0, 128), number(header.gain.knee, 0, 16), weights)
        if flags & 8:
            found["axes"] = fields.signed(header.axes, 9)
        if flags & 16:
            found["polish"] = fields.signed(header.polish, LUMA_TERMS + (found["planes"] - 1) * CHROMA_TERMS)
        wanted = {
            "quality": (0, 1000),
            "tune": (0, 127),
            "log_step": (MIN_LOG_STEP, 20 << 8),
            "tile_bits": (6, 10),
        }
        if found["depth"] == 16:
            wanted |= {"low": (0, 65535), "stride": (1, 65535), "span": (255, 65535)}
        if found["mode"] == RESIDUAL:
            wanted["max_error"] = (0, 65535)
    found |= {name: number(getattr(header, name), *bounds) for name, bounds in wanted.items()}
    return Header(**found), number(sections, 1, 1 << 30)


def write_header(header: Header, sections: int) -> bytes:
    """Return the header of a file of that many sections. It ends with its CRC."""
    fields = _Fields()
    _visit(header, sections, fields)
    return bytes(fields.written) + zlib.crc32(fields.written).to_bytes(4, "little")


def read_header(data: bytes) -> tuple[Header, int, int]:
    """Return the header, the number of sections, and the header's length."""
    if not data.startswith(MAGIC):
        raise FormatError("the file is cut short" if MAGIC.startswith(data) else "not a .dnc file")
    fields = _Fields(data)
    header, sections = _visit(Header(1, 1, 1, False, 8), 1, fields)
    if zlib.crc32(data[: fields.position]).to_bytes(4, "little") != fields.raw(b"", 4):
        raise FormatError("the header is damaged")
    return header, sections, fields.position
