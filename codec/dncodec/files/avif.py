"""AVIF. Pillow reads its metadata, but says nothing of its depth or its colour space."""

import io
import struct

import imagecodecs
import numpy as np
from PIL.AvifImagePlugin import AvifImageFile

from dncodec.errors import ImageError
from dncodec.files.boxes import boxes, find
from dncodec.files.raster import samples_of
from dncodec.files.stored import PREMULTIPLIED, Stored, choose_frame
from dncodec.metadata import Metadata

# Code points of ITU-T H.273 that mean sRGB, or nothing.
UNSPECIFIED, SRGB_PRIMARIES, SRGB_TRANSFER = 2, 1, 13
# A full box starts with a version and flags; a visual sample entry with fields of its own.
FULL_BOX, SAMPLE_ENTRY = 4, 78


def read(data: bytes, frame: int | None) -> Stored:
    """Describe one frame of an AVIF."""
    meta = b"".join(body[FULL_BOX:] for body in find(data, b"meta"))
    properties = [box for body in find(meta, b"iprp", b"ipco") for box in boxes(body)]
    for table in find(data, b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd"):
        properties += [
            box for entry in find(table[FULL_BOX + 4 :], b"av01") for box in boxes(entry[SAMPLE_ENTRY:])
        ]
    if any(find(references[FULL_BOX:], b"prem") for references in find(meta, b"iref")):
        raise ImageError(PREMULTIPLIED)
    depth = max((_depth(body) for name, body in properties if name == b"av1C"), default=8)
    image = AvifImageFile(io.BytesIO(data))
    index = choose_frame(frame, image.n_frames)

    def decode() -> np.ndarray:
        # Pillow refuses more than 45 megapixels, and imagecodecs crashes when asked for one frame of several.
        if image.n_frames == 1:
            return imagecodecs.avif_decode(data)
        image.seek(index)
        return samples_of(image)

    notes = []
    if any(name == b"clap" for name, _ in properties):
        notes.append("its crop is not applied; the whole coded image is kept")
    if any(b"tmap" in bytes(items) for items in find(meta, b"iinf")):
        notes.append("its HDR gain map is not kept")
    icc = image.info.get("icc_profile", b"")
    spaces = [body for name, body in properties if name == b"colr" and body[:4] == b"nclx"]
    chunks = _colour_chunks(spaces[0]) if spaces and not icc else ()
    metadata = Metadata(icc, chunks, image.info.get("exif", b""), image.info.get("xmp", b""))
    return Stored(*image.size, depth, decode, metadata, tuple(notes))


def _depth(configuration: memoryview) -> int:
    return 12 if configuration[2] & 0x20 else 10 if configuration[2] & 0x40 else 8


def _colour_chunks(nclx: memoryview) -> tuple[tuple[str, bytes], ...]:
    primaries, transfer = struct.unpack_from(">HH", nclx, 4)
    primaries = SRGB_PRIMARIES if primaries == UNSPECIFIED else primaries
    transfer = SRGB_TRANSFER if transfer == UNSPECIFIED else transfer
    if (primaries, transfer) == (SRGB_PRIMARIES, SRGB_TRANSFER):
        return ()
    return (("cICP", bytes([primaries, transfer, 0, 1])),)
