"""Writes a picture as a PNG, TIFF, PNM or WebP file: every sample, or not at all."""

from importlib import import_module
from typing import TYPE_CHECKING

from dncodec.errors import ImageError, OptionError

if TYPE_CHECKING:
    from dncodec.picture import Picture

# Each format's writer is the module of its name, imported on first use.
FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF", ".webp": "WebP"}
FORMATS |= {".pnm": "PNM", ".ppm": "PNM", ".pgm": "PNM"}
# The fields of Metadata that a format has no place for.
LEFT_OUT = {
    "PNG": (),
    "TIFF": ("colour_chunks", "text"),
    "WebP": ("colour_chunks", "density", "text"),
    "PNM": ("icc", "colour_chunks", "exif", "xmp", "density", "text"),
}
NAMES = {"icc": "ICC profile", "colour_chunks": "PNG colour chunks", "exif": "EXIF", "xmp": "XMP"}


def format_of(suffix: str) -> str:
    """Return the name of the format that a file with this `suffix` is written in."""
    if suffix.lower() not in FORMATS:
        raise OptionError(f"cannot write {suffix} files; use {', '.join(FORMATS)}")
    return FORMATS[suffix.lower()]


def image_bytes(
    picture: "Picture", suffix: str = ".png", threads: int | None = None
) -> tuple[bytes, tuple[str, ...]]:
    """Return the file that `suffix` names, and notices of any metadata that it cannot hold."""
    name, pixels = format_of(suffix), picture.pixels
    channels = pixels.shape[2] if pixels.ndim == 3 else 1
    if name == "WebP" and pixels.itemsize > 1:
        raise ImageError("WebP cannot hold 16 bits; write PNG or TIFF")
    if name == "PNM" and channels % 2 == 0:
        raise ImageError("PNM cannot hold alpha; write PNG or TIFF")
    if suffix.lower() == ".pgm" and channels > 1:
        raise ImageError("PGM cannot hold colour; write .ppm")
    data, notes = import_module(f"dncodec.files.{name.lower()}").write(picture, threads)
    if lost := [NAMES.get(kind, kind) for kind in picture.metadata.kinds() if kind in LEFT_OUT[name]]:
        notes += (f"{name} has no place for its {', '.join(lost)}; left out (PNG keeps everything)",)
    return data, notes
