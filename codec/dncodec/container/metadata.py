"""The bytes of the two metadata sections: colour, and everything else.

Each is a raw DEFLATE stream of records, or has no bytes if there are none. docs/format.md lists them.
"""

import math
import struct
import zlib
from collections import defaultdict

from dncodec.errors import FormatError, ImageError, LimitError
from dncodec.limits import MAX_METADATA
from dncodec.metadata import COLOUR_CHUNKS, Density, Metadata, Text

ICC, CHUNK, EXIF, XMP, DENSITY, TEXT = range(1, 7)
RECORD = struct.Struct(">BI")
DENSITY_BODY = struct.Struct(">dd?")
# Far above any real file; it bounds the time that a section of empty records can take.
MAX_RECORDS = 1 << 16
TOO_LARGE = f"the metadata is over the limit of {MAX_METADATA >> 20} MB or {MAX_RECORDS} entries"


def pack(metadata: Metadata) -> tuple[bytes, bytes]:
    """Return the colour section and the other section."""
    colour = [(ICC, metadata.icc)]
    colour += [(CHUNK, name.encode() + body) for name, body in metadata.colour_chunks]
    other = [(EXIF, metadata.exif), (XMP, metadata.xmp)]
    other += [(DENSITY, DENSITY_BODY.pack(*metadata.density))] if metadata.density else []
    other += [(TEXT, _text_body(text)) for text in metadata.text]
    if sum(RECORD.size + len(body) for _, body in colour + other) > MAX_METADATA or len(other) > MAX_RECORDS:
        raise LimitError(f"{TOO_LARGE}; drop it with --strip")
    sections = _deflate(colour), _deflate(other)
    try:
        unpack(*sections)
    except FormatError as error:
        raise ImageError(f"the metadata cannot be stored: {error.__cause__}") from None
    return sections


def unpack(colour: bytes, other: bytes) -> Metadata:
    """Return the metadata that `pack` stored."""
    try:
        colour = _inflate(colour, MAX_METADATA)
        other = _inflate(other, MAX_METADATA - len(colour))
        colour_records, records = _records(colour), _records(other)
        return Metadata(
            icc=_single(colour_records[ICC]),
            colour_chunks=tuple(map(_chunk, colour_records[CHUNK])),
            exif=_single(records[EXIF]),
            xmp=_single(records[XMP]),
            density=_density(_single(records[DENSITY])) if records[DENSITY] else None,
            text=tuple(map(_text, records[TEXT])),
        )
    except (ValueError, struct.error, zlib.error) as error:
        raise FormatError(f"the metadata is damaged: {error}") from error


def _deflate(records: list[tuple[int, bytes]]) -> bytes:
    raw = b"".join(RECORD.pack(kind, len(body)) + body for kind, body in records if body)
    return zlib.compress(raw, 9, -zlib.MAX_WBITS) if raw else b""


def _inflate(section: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj(-zlib.MAX_WBITS)
    raw = stream.decompress(section, limit + 1)
    if len(raw) > limit:
        raise FormatError(TOO_LARGE)
    if section and (not stream.eof or stream.unused_data):
        raise ValueError("its stream does not end where its section does")
    return raw


def _records(raw: bytes) -> dict[int, list[bytes]]:
    records = defaultdict(list)
    end = count = 0
    while end < len(raw):
        kind, length = RECORD.unpack_from(raw, end)
        end += RECORD.size + length
        count += 1
        if end > len(raw):
            raise ValueError("a record is cut short")
        if count > MAX_RECORDS:
            raise FormatError(TOO_LARGE)
        records[kind].append(raw[end - length : end])
    return records


def _single(bodies: list[bytes]) -> bytes:
    if len(bodies) > 1:
        raise ValueError("a record is repeated")
    return b"".join(bodies)


def _chunk(body: bytes) -> tuple[str, bytes]:
    name, data = body[:4].decode("ascii"), body[4:]
    if COLOUR_CHUNKS.get(name) != len(data):
        raise ValueError(f"{name!r} of {len(data)} bytes is not a colour chunk")
    return name, data


def _density(body: bytes) -> Density:
    density = Density(*DENSITY_BODY.unpack(body))
    if not (0 < density.x < math.inf and 0 < density.y < math.inf):
        raise ValueError("a density is not a positive number")
    return density


def _text_body(text: Text) -> bytes:
    labels = text.keyword, text.language, text.translated_keyword
    if "\0" in "".join(labels):
        raise ImageError("the metadata cannot be stored: a text's keyword or language contains NUL")
    return "\0".join((*labels, text.text)).encode()


def _text(body: bytes) -> Text:
    keyword, language, translated_keyword, text = body.decode().split("\0", 3)
    return Text(keyword, text, language, translated_keyword)
