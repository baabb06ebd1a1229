"""BMP."""

import io
import struct

import numpy as np
from PIL import ImagePalette
from PIL.BmpImagePlugin import BmpImageFile

from dncodec.errors import ImageError
from dncodec.files import tags
from dncodec.files.raster import grey_if_it_is, refuse_truncation, samples_of
from dncodec.files.stored import Stored, choose_frame
from dncodec.metadata import Metadata

FILE_HEADER, CORE_HEADER, V5_HEADER = 14, 12, 124


def read(data: bytes, frame: int | None) -> Stored:
    """Describe a BMP."""
    choose_frame(frame, 1)
    image = BmpImageFile(io.BytesIO(data))
    refuse_truncation(image)
    (header,) = struct.unpack_from("<I", data, FILE_HEADER)
    bits, compression, x, y = (
        (data[24], 0, 0, 0) if header == CORE_HEADER else struct.unpack_from("<HI4xii", data, 28)
    )
    if bits == 16:
        raise ImageError("BMP with 5 or 6 bits a channel cannot be read exactly; convert it to 24 bits")
    if bits <= 8 and image.mode != "P" and not compression:
        _restore_palette(image, bits)
    icc = b""
    if header == V5_HEADER and data[70:74] == b"DEBM":
        start, size = struct.unpack_from("<II", data, 126)
        icc = data[FILE_HEADER + start :][:size]
    # The fourth byte is unused by the format, but some writers keep alpha there.
    spare = b""
    if (bits, compression) == (32, 0):
        spare = data[image.tile[0].offset + 3 :: 4][: image.width * image.height]
    has_alpha = image.mode == "RGB" and bool(spare.strip(b"\0")) and bool(spare.strip(b"\xff"))

    def decode() -> np.ndarray:
        samples = samples_of(image)
        if has_alpha:
            alpha = np.frombuffer(spare, np.uint8).reshape(samples.shape[:2])
            return np.dstack([samples, alpha if data[25] == 0xFF else alpha[::-1]])
        return grey_if_it_is(samples) if bits <= 8 else samples

    notes = ("its unused fourth channel holds data; kept as alpha",) if has_alpha else ()
    metadata = Metadata(icc, density=tags.density(x, y, tags.METRES_PER_INCH))
    return Stored(*image.size, 8, decode, metadata, notes)


def _restore_palette(image: BmpImageFile, bits: int) -> None:
    """Pillow takes a grey palette for a sign of 1 or 8 bits a pixel, whatever the header says."""
    levels = (0, 255) if image.mode == "1" else range(256)
    image.palette = ImagePalette.raw("RGB", bytes(level for level in levels for _ in range(3)))
    image._mode = "P"
    tile = image.tile[0]
    assert isinstance(tile.args, tuple)
    image.tile = [tile._replace(args=("P" if bits == 8 else f"P;{bits}", *tile.args[1:]))]
