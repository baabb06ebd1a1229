"""Teaches Pillow to open and save .dnc files. Importing this module registers the format."""

import warnings
from dataclasses import fields, replace
from typing import IO, Any

from PIL import Image, ImageFile

import dncodec
from dncodec.container import MAGIC
from dncodec.errors import CodecError, CodecWarning, ImageError
from dncodec.limits import FORMAT_PIXELS, MAX_PIXELS
from dncodec.metadata import Metadata

MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
# The arguments of Image.save that go to dncodec.encode beside those in Options, and those that set metadata.
CONTROLS = ("threads", "max_pixels", "progress")
METADATA = ("icc_profile", "exif", "xmp", "dpi", "comment", "pnginfo")
# Keys of Image.info that mean something to Pillow, so that no text may take them.
RESERVED = ("icc_profile", "exif", "xmp", "dpi", "aspect", "colour_chunks", "transparency")


class DncImageFile(ImageFile.ImageFile):
    """A .dnc file. Before loading, set `model` to the path of a custom model, or `threads`."""

    format = "DNC"
    format_description = "dncodec image"
    model: str | None = None
    threads: int | None = None

    def _open(self) -> None:
        assert self.fp is not None
        try:
            info = dncodec.info(self.fp.read())
        except CodecError as error:
            raise OSError(str(error)) from error
        self._size = info.width, info.height
        self._mode = "I;16" if (info.depth, info.channels) == (16, 1) else MODES[info.channels]
        self._too_deep = info.depth == 16 and info.channels > 1
        self._scale = 1
        self.text = {text.keyword: text.text for text in info.metadata.text}
        self.info = _info(info.metadata)
        self.tile = [ImageFile._Tile("dnc", (0, 0, *self.size))]

    def draft(
        self, mode: str | None, size: tuple[int, int] | None
    ) -> tuple[str, tuple[int, int, float, float]] | None:
        """Decode only the coarse levels that give at least `size`.

        Pillow has no mode for 16-bit colour; passing the image's own `mode` accepts 8 bits.
        """
        if not self.tile:
            return None
        self._too_deep &= mode != self.mode
        if self._scale > 1:
            return None
        width, height = self.size
        if size:
            ratio = min(width // max(size[0], 1), height // max(size[1], 1))
            self._scale = 1 << max(ratio.bit_length() - 1, 0)
            self._size = -(-width // self._scale), -(-height // self._scale)
        return self.mode, (0, 0, width / self._scale, height / self._scale)

    def load(self) -> "Image.core.PixelAccess | None":
        if self.tile:
            if self._too_deep:
                raise OSError(
                    "Pillow cannot hold 16-bit colour or alpha; use dncodec.decode(), "
                    f"or call draft({self.mode!r}, None) first to accept 8 bits"
                )
            self.im = self._decoded().im
            self.tile = []
            if self.fp and self._exclusive_fp:
                self.fp.close()
            self.fp = None
        return Image.Image.load(self)

    def _decoded(self) -> Image.Image:
        if self.fp is None:
            raise ValueError("Operation on closed image")
        self.fp.seek(0)
        try:
            # Image.open has applied Pillow's own limit, which is the host program's to set.
            pixels = dncodec.decode(
                self.fp.read(), self.threads, model=self.model, scale=self._scale, max_pixels=FORMAT_PIXELS
            ).pixels
        except CodecError as error:
            raise OSError(str(error)) from error
        if pixels.itemsize == 2 and self.mode != "I;16":
            pixels = ((pixels.astype("uint32") + 128) // 257).astype("uint8")
        image = Image.fromarray(pixels)
        return image.copy() if image.readonly else image


def _info(metadata: Metadata) -> dict[Any, Any]:
    """Return `metadata` under the names that Pillow's own formats use."""
    from PIL.PngImagePlugin import iTXt

    info: dict[str, Any] = {
        keyword: iTXt(text, language, translated) if language or translated else text
        for keyword, text, language, translated in metadata.text
        if keyword not in RESERVED
    }
    exif = metadata.exif and b"Exif\0\0" + metadata.exif
    blocks = {
        "icc_profile": metadata.icc,
        "exif": exif,
        "xmp": metadata.xmp,
        "colour_chunks": metadata.colour_chunks,
    }
    info |= {key: value for key, value in blocks.items() if value}
    if "Comment" in info:
        info.setdefault("comment", info["Comment"].encode())
    if metadata.density:
        info["dpi" if metadata.density.absolute else "aspect"] = metadata.density[:2]
    return info


def _save(image: Image.Image, file: IO[bytes], filename: str | bytes) -> None:
    from dncodec.files.pillow import from_pillow

    given = image.encoderinfo
    names = *(field.name for field in fields(dncodec.Options)), *CONTROLS
    options = {key: given[key] for key in names if key in given}
    metadata = {key: given[key] for key in METADATA if key in given}
    picture = from_pillow(image, metadata, given.get("max_pixels", MAX_PIXELS))
    data = dncodec.encode(replace(picture, notes=()), **options)
    file.write(data)
    for note in picture.notes:
        warnings.warn(note, CodecWarning, stacklevel=3)


def _save_all(image: Image.Image, file: IO[bytes], filename: str | bytes) -> None:
    if getattr(image, "is_animated", False) or image.encoderinfo.get("append_images"):
        raise ImageError("a .dnc file holds one frame; save each frame by itself")
    _save(image, file, filename)


Image.register_open(DncImageFile.format, DncImageFile, lambda prefix: prefix.startswith(MAGIC))
Image.register_save(DncImageFile.format, _save)
Image.register_save_all(DncImageFile.format, _save_all)
Image.register_extension(DncImageFile.format, ".dnc")
Image.register_mime(DncImageFile.format, "image/x-dnc")
