"""The records of the two metadata sections."""

import math
import struct
import zlib
from typing import NamedTuple

from .container import Reader

ICC, COLOUR_CHUNK, EXIF, XMP, DENSITY, TEXT = range(1, 7)
CHUNK_LENGTHS = {b"cICP": 4, b"sRGB": 1, b"gAMA": 4, b"cHRM": 32, b"mDCV": 24, b"cLLI": 8}


class Record(NamedTuple):
    """The `body` is bytes, but for these kinds:

    - `COLOUR_CHUNK`: (name, data)
    - `DENSITY`: (across, down, whether in pixels per inch)
    - `TEXT`: (keyword, language, translated keyword, text)
    """

    kind: int
    body: bytes | tuple


def read_records(colour_payloads, other_payloads):
    if len(colour_payloads) > 1 or len(other_payloads) > 1:
        raise ValueError("a metadata section is repeated")
    records, room = [], 64 * 2**20
    for payloads, kinds in (
        (colour_payloads, (ICC, COLOUR_CHUNK)),
        (other_payloads, (EXIF, XMP, DENSITY, TEXT)),
    ):
        for payload in filter(None, payloads):
            data = inflate(payload, room)
            room -= len(data)
            records += [Record(kind, parse(kind, body)) for kind, body in split(data) if kind in kinds]
    for kind in ICC, EXIF, XMP, DENSITY:
        if sum(record.kind == kind for record in records) > 1:
            raise ValueError(f"the record of kind {kind} is repeated")
    return records


def inflate(payload, room):
    inflater = zlib.decompressobj(wbits=-15)
    try:
        data = inflater.decompress(payload, room + 1)
    except zlib.error as error:
        raise ValueError("a DEFLATE stream is damaged") from error
    if len(data) > room or not inflater.eof or inflater.unused_data:
        raise ValueError("a DEFLATE stream has the wrong length")
    return data


def split(data):
    reader, records = Reader(data), []
    while not reader.at_end():
        if len(records) == 65536:
            raise ValueError("there are too many records")
        (kind,) = reader.take(1)
        records.append((kind, reader.take(int.from_bytes(reader.take(4), "big"))))
    return records


def parse(kind, body):
    if kind == COLOUR_CHUNK:
        if CHUNK_LENGTHS.get(body[:4]) != len(body) - 4:
            raise ValueError("a colour chunk has the wrong name or length")
        return body[:4].decode(), body[4:]
    if kind == DENSITY:
        if len(body) != 17:
            raise ValueError("the density has the wrong length")
        across, down, per_inch = struct.unpack(">ddB", body)
        if not (0 < across < math.inf and 0 < down < math.inf):
            raise ValueError("the density is out of range")
        return across, down, bool(per_inch)
    if kind == TEXT:
        keyword, language, translated, text = body.decode().split("\0", 3)
        return keyword, language, translated, text
    return body
