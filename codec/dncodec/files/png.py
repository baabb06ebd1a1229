"""PNG and APNG. libpng decodes the pixels; the chunks are read and written here, to keep them all."""

import logging
import struct
import zlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace
from fractions import Fraction

import imagecodecs
import numpy as np

from dncodec.errors import ImageError
from dncodec.files import tags
from dncodec.files.stored import TRUNCATED, Stored, choose_frame
from dncodec.limits import MAX_METADATA
from dncodec.metadata import COLOUR_CHUNKS, Density, Metadata, Text
from dncodec.picture import Picture

SIGNATURE = b"\x89PNG\r\n\x1a\n"
XMP_KEYWORD = "XML:com.adobe.xmp"
HEADER = struct.Struct(">IIBBBBB")
FRAME_CONTROL = struct.Struct(">4xIIII4xBB")
# The depths that each colour type allows.
DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
PIXEL_CHUNKS = {"IHDR", "PLTE", "tRNS", "IDAT", "IEND", "acTL", "fcTL", "fdAT"}
UP_FILTER = 2
IDAT_BYTES = 1 << 20

Chunk = tuple[str, memoryview]

# libpng logs a warning for every interlaced file. The filter passes all that other callers cause.
_warnings: ContextVar[list[str] | None] = ContextVar("libpng_warnings", default=None)


def _capture(record: logging.LogRecord) -> bool:
    if (captured := _warnings.get()) is not None:
        captured.append(record.getMessage())
    return captured is None


logging.getLogger("imagecodecs").addFilter(_capture)


def read(data: bytes, frame: int | None) -> Stored:
    """Describe a PNG, or one frame of an APNG."""
    notes: list[str] = []
    chunks = list(_chunks(data, notes))
    if chunks[0][0] != "IHDR":
        raise ValueError("it does not start with a header")
    width, height, depth, colour_type, *_ = HEADER.unpack(chunks[0][1])
    if depth not in DEPTHS.get(colour_type, ()):
        raise ValueError(f"colour type {colour_type} with {depth} bits does not exist")
    frames = _frames(chunks)
    index = choose_frame(frame, len(frames))
    metadata = read_metadata(chunks, notes)
    return Stored(width, height, depth, lambda: _compose(chunks, frames[: index + 1]), metadata, tuple(notes))


def _chunks(data: bytes, notes: list[str]) -> Iterator[Chunk]:
    view, start, name = memoryview(data), len(SIGNATURE), ""
    while name != "IEND":
        end = start + 8 + int.from_bytes(view[start : start + 4])
        if end + 4 > len(data):
            raise ImageError(TRUNCATED)
        name = data[start + 4 : start + 8].decode("latin-1")
        if not (name.isascii() and name.isalpha()) or (name[0].isupper() and name not in PIXEL_CHUNKS):
            raise ValueError(f"it needs an unknown chunk, {name!a}")
        if zlib.crc32(view[start + 4 : end]) == int.from_bytes(view[end : end + 4]):
            yield name, view[start + 8 : end]
        elif name in PIXEL_CHUNKS:
            raise ValueError(f"its {name} chunk fails its checksum")
        else:
            notes.append(f"its {name} chunk fails its checksum; dropped")
        start = end + 4


def _frames(chunks: list[Chunk]) -> list[tuple[memoryview | None, list[memoryview]]]:
    """Return each frame's control chunk and data. An image outside the animation has no control."""
    frames: list[tuple[memoryview | None, list[memoryview]]] = [(None, [])]
    animated = any(name == "acTL" for name, _ in chunks)
    for name, body in chunks:
        if name == "fcTL" and animated:
            frames.append((body, []))
        elif name == "IDAT" or (name == "fdAT" and animated):
            frames[-1][1].append(body if name == "IDAT" else body[4:])
    if not any(name == "IDAT" for name, _ in chunks):
        raise ValueError("it has no image data")
    return [frame for frame in frames if frame[1]]


def _decode(chunks: list[Chunk], size: bytes | memoryview, parts: list[memoryview]) -> np.ndarray:
    """Decode one frame's data, with the palette and transparency of `chunks`."""
    pieces = [SIGNATURE, *_chunk("IHDR", bytes(size) + chunks[0][1][8:])]
    pieces += [piece for name, body in chunks if name in ("PLTE", "tRNS") for piece in _chunk(name, body)]
    pieces += [piece for part in parts for piece in _chunk("IDAT", part)]
    warnings: list[str] = []
    token = _warnings.set(warnings)
    try:
        pixels = imagecodecs.png_decode(b"".join([*pieces, *_chunk("IEND", b"")]))
    finally:
        _warnings.reset(token)
    # libpng carries on after these, with pixels that may be wrong.
    for warning in warnings:
        if "incorrect data check" in warning or ("tRNS" in warning and "with alpha channel" not in warning):
            raise ValueError(warning.removeprefix("PNG warning: "))
    return pixels


def _compose(chunks: list[Chunk], frames: list[tuple[memoryview | None, list[memoryview]]]) -> np.ndarray:
    """Return the canvas as it looks when the last of `frames` is shown."""
    if len(frames) == 1:
        return _decode(chunks, chunks[0][1][:8], frames[0][1])
    canvas_width, canvas_height, *_ = HEADER.unpack(chunks[0][1])
    canvas = None
    for index, (control, parts) in enumerate(frames):
        if control is None:
            continue
        width, height, left, top, dispose, blend = FRAME_CONTROL.unpack(control)
        if left + width > canvas_width or top + height > canvas_height:
            raise ValueError("a frame lies outside the image")
        source = np.atleast_3d(_decode(chunks, control[4:12], parts))
        full, opaque = np.iinfo(source.dtype).max, source.shape[2] % 2 == 1
        if opaque:
            source = np.dstack([source, np.full_like(source[..., 0], full)])
        if canvas is None:
            canvas = np.zeros((canvas_height, canvas_width, source.shape[2]), source.dtype)
        region = canvas[top : top + height, left : left + width]
        before = region.copy()
        region[:] = _over(source, before) if blend else source
        if dispose and index < len(frames) - 1:
            region[:] = before if dispose == 2 else 0
    assert canvas is not None
    return canvas[..., :-1] if opaque and canvas[..., -1].min() == full else canvas


def _over(source: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    full = np.float32(np.iinfo(source.dtype).max)
    front = source[..., -1:] / full
    back = backdrop[..., -1:] / full * (1 - front)
    mixed = (source * front + backdrop * back) / np.maximum(front + back, 1e-12)
    mixed[..., -1:] = (front + back) * full
    return np.where(front > 0, np.rint(mixed), backdrop)


def read_metadata(chunks: list[Chunk], notes: list[str]) -> Metadata:
    """Return the metadata in `chunks`. A chunk that makes no sense adds to `notes`."""
    metadata, colour, texts, size = Metadata(), {}, [], 0

    def inflate(packed: bytes) -> bytes:
        nonlocal size
        stream = zlib.decompressobj()
        raw = stream.decompress(packed, MAX_METADATA - size + 1)
        size += len(raw)
        tags.check_metadata_size(size)
        if not stream.eof:
            raise ValueError
        return raw

    for name, view in chunks:
        if name not in {*COLOUR_CHUNKS, "iCCP", "eXIf", "pHYs", "tEXt", "zTXt", "iTXt"}:
            continue
        size += len(view)
        tags.check_metadata_size(size)
        body = bytes(view)
        label, _, rest = body.partition(b"\0")
        keyword = label.decode("latin-1")
        try:
            if name == "iCCP":
                metadata = replace(metadata, icc=inflate(rest[1:]))
            elif name == "eXIf":
                metadata = replace(metadata, exif=body)
            elif name == "pHYs":
                x, y, metres = struct.unpack(">II?", body)
                density = tags.density(x, y, tags.METRES_PER_INCH if metres else None)
                metadata = replace(metadata, density=density)
            elif name in COLOUR_CHUNKS:
                (colour[name],) = struct.unpack(f"{COLOUR_CHUNKS[name]}s", body)
            else:
                language = translated = b""
                if name == "iTXt":
                    language, translated, raw = rest[2:].split(b"\0", 2)
                    raw = inflate(raw) if rest[0] else raw
                else:
                    raw = inflate(rest[1:]) if name == "zTXt" else rest
                if keyword == XMP_KEYWORD and not metadata.xmp:
                    metadata = replace(metadata, xmp=raw)
                else:
                    text = raw.decode("utf-8" if name == "iTXt" else "latin-1")
                    texts.append(Text(keyword, text, language.decode(), translated.decode()))
        except (ValueError, struct.error, zlib.error):
            notes.append(f"its {name} chunk is damaged; dropped")
    return replace(metadata, colour_chunks=tuple(colour.items()), text=tuple(texts))


def write(picture: Picture, threads: int | None) -> tuple[bytes, tuple[str, ...]]:
    """Return a PNG of `picture`, made for speed, and notices."""
    pixels = np.atleast_3d(picture.pixels)
    height, width, channels = pixels.shape
    header = HEADER.pack(width, height, 8 * pixels.itemsize, COLOUR_TYPES[channels], 0, 0, 0)
    notes: list[str] = []
    pieces = [SIGNATURE, *_chunk("IHDR", header)]
    for name, body in _metadata_chunks(picture.metadata, notes):
        pieces += _chunk(name, body)
    packed = memoryview(imagecodecs.deflate_encode(_filtered(pixels).data, 1))  # type: ignore[arg-type]
    for start in range(0, len(packed), IDAT_BYTES):
        pieces += _chunk("IDAT", packed[start : start + IDAT_BYTES])
    return b"".join([*pieces, *_chunk("IEND", b"")]), tuple(notes)


def _filtered(pixels: np.ndarray) -> np.ndarray:
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    rows = big_endian.reshape(len(pixels), -1).view(np.uint8)
    filtered = np.empty((len(rows), 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = UP_FILTER
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    return filtered.ravel()


def _chunk(name: str, body: bytes | memoryview) -> list[bytes | memoryview]:
    check = zlib.crc32(body, zlib.crc32(name.encode()))
    return [len(body).to_bytes(4) + name.encode(), body, check.to_bytes(4)]


def _metadata_chunks(metadata: Metadata, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    if metadata.icc:
        yield "iCCP", b"ICC profile\0\0" + zlib.compress(metadata.icc)
    yield from metadata.colour_chunks
    if metadata.density:
        x, y = _whole_density(metadata.density)
        if min(x, y) > 0 and max(x, y) < 1 << 31:
            yield "pHYs", struct.pack(">II?", x, y, metadata.density.absolute)
        else:
            notes.append("PNG cannot hold this pixel density; left out")
    if metadata.exif:
        yield "eXIf", metadata.exif
    if metadata.xmp:
        yield "iTXt", XMP_KEYWORD.encode() + bytes(5) + metadata.xmp
    for keyword, text, language, translated in metadata.text:
        if not (0 < len(keyword) < 80 and max(keyword) <= "\xff" and "\0" not in keyword):
            notes.append(f"PNG cannot hold text under the keyword {keyword[:80]!a}; left out")
        elif language or translated or max(text, default="") > "\xff":
            yield "iTXt", keyword.encode("latin-1") + f"\0\0\0{language}\0{translated}\0{text}".encode()
        else:
            yield "tEXt", f"{keyword}\0{text}".encode("latin-1")


def _whole_density(density: Density) -> tuple[int, int]:
    if density.absolute:
        x, y = (round(Fraction(value) / Fraction(tags.METRES_PER_INCH)) for value in density[:2])
        return x, y
    if density.x % 1 == density.y % 1 == 0:
        return int(density.x), int(density.y)
    return (Fraction(density.x) / Fraction(density.y)).limit_denominator(1 << 16).as_integer_ratio()
