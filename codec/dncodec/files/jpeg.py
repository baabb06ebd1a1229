"""JPEG, and the MPO files of phones and stereo cameras."""

import io
import re
import struct

from PIL.JpegImagePlugin import JpegImageFile

from dncodec.errors import ImageError
from dncodec.files import ifd, tags
from dncodec.files.raster import refuse_truncation, samples_of
from dncodec.files.stored import Stored, choose_frame
from dncodec.metadata import Metadata

MP_ENTRIES = 0xB002
IPTC_RESOURCE = 0x0404
# A marker that a length follows, and those of them that start a frame header.
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class _Jpeg(JpegImageFile):
    def _open(self) -> None:
        """Pillow's version applies its own limit of pixels, so it gets to see the header of one pixel."""
        file = self.fp
        assert isinstance(file, io.BytesIO)
        data, start = file.getvalue(), 0
        while (segment := _SEGMENT.search(data, start)) and segment[1][0] not in _FRAMES:
            start = segment.end(1) + int.from_bytes(segment[2])
        if not segment:
            raise SyntaxError("it has no frame header")
        start = segment.end() + 1
        height, width = struct.unpack_from(">HH", data, start)
        self.fp = io.BytesIO(data[:start] + b"\0\1\0\1" + data[start + 4 :])
        super()._open()
        self.fp = file
        if self.size == (1, 1):
            self._size, self.tile = (width, height), [self.tile[0]._replace(extents=(0, 0, width, height))]

    def _read_dpi_from_exif(self) -> None:
        """Pillow's version invents 72 dpi, and warns about odd EXIF."""


def read(data: bytes, frame: int | None) -> Stored:
    """Describe a JPEG. Without `frame`, an MPO is its first image."""
    image = _open(data)
    starts = _image_starts(image)
    if choose_frame(frame or 0, len(starts)):
        image = _open(data[starts[frame or 0] :])
    info, notes = image.info, []
    segments = [body for _, body in image.applist]
    if frame is None and len(starts) > 1:
        notes.append(
            f"only the first of its {len(starts)} images is kept (the rest are previews, views or maps)"
        )
    if any(body.startswith(b"http://ns.adobe.com/xmp/extension/") for body in segments):
        notes.append("its extended XMP is not kept, only the main packet")
    if any(mark in info.get("xmp", b"") for mark in (b"Camera:MotionPhoto", b"Camera:MicroVideo")):
        notes.append("the video of this motion photo is not kept")
    # Pillow overlooks a profile that comes after the frame header.
    parts = sorted(body[12:] for body in segments if body.startswith(b"ICC_PROFILE\0"))
    if any(part[1:2] != bytes([len(parts) % 256]) for part in parts):
        notes.append("parts of its ICC profile are missing; dropped")
        parts = []
    text = [tags.comment(body) for name, body in image.applist if name == "COM"]
    if iptc := info.get("photoshop", {}).get(IPTC_RESOURCE):
        text.append(tags.raw_profile("iptc", iptc))
    unit = {1: 1.0, 2: tags.CM_PER_INCH}.get(info.get("jfif_unit", 0))
    x, y = info.get("jfif_density", (0, 0))
    density = tags.density(x, y, unit) or tags.exif_density(info.get("exif", b""))
    icc = b"".join(part[2:] for part in parts)
    metadata = Metadata(icc, (), info.get("exif", b""), info.get("xmp", b""), density, tuple(text))
    return Stored(*image.size, 8, lambda: samples_of(image), metadata, tuple(notes), image.mode == "CMYK")


def _open(data: bytes) -> JpegImageFile:
    try:
        image = _Jpeg(io.BytesIO(data))
    except SyntaxError as error:
        if "-bit layers" in str(error):
            raise ImageError("12-bit and 16-bit JPEG are not supported; convert it to 16-bit PNG") from None
        raise
    refuse_truncation(image)
    return image


def _image_starts(image: JpegImageFile) -> list[int]:
    """Return where each image of the file starts."""
    try:
        index = ifd.Directory(image.info.get("mp", b""))
        entries = list(struct.iter_unpack(index.order + "8xI4x", index.raw(MP_ENTRIES)))
    except (ValueError, struct.error):
        return [0]
    return [0, *(image.info["mpoffset"] + offset for (offset,) in entries[1:])]
