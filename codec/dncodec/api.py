"""`encode` and `decode`. Both are safe to call from several threads at once."""

import warnings
from typing import TYPE_CHECKING

from dncodec.coding import decoder
from dncodec.coding.encoder import Encoder
from dncodec.coding.workers import Progress
from dncodec.container.sections import Bytes, read_file
from dncodec.errors import CodecWarning
from dncodec.files.read import as_picture
from dncodec.limits import MAX_PIXELS, check_size
from dncodec.models.catalog import ModelName
from dncodec.options import Options, halvings, thread_count
from dncodec.picture import Picture

if TYPE_CHECKING:
    import numpy as np
    from PIL.Image import Image


def encode(
    image: "np.ndarray | Image | Picture",
    quality: float | None = None,
    threads: int | None = None,
    *,
    model: ModelName = "default",
    tune: str = "rmse",
    lossless: bool = False,
    max_error: int | None = None,
    max_bytes: int | None = None,
    bpp: float | None = None,
    rmse: float | None = None,
    psnr: float | None = None,
    strip: bool = False,
    max_pixels: int = MAX_PIXELS,
    progress: Progress | None = None,
) -> bytes:
    """Return the .dnc file of `image`.

    Give at most one of `quality` (0 to 100; 75 if none is given), `lossless`, `max_error`, and the targets
    `max_bytes`, `bpp`, `rmse` and `psnr`. `threads` defaults to all cores, and never changes the result.
    `progress` is called with the fraction done.
    """
    options = Options(
        quality=quality,
        model=model,
        tune=tune,
        lossless=lossless,
        max_error=max_error,
        max_bytes=max_bytes,
        bpp=bpp,
        rmse=rmse,
        psnr=psnr,
        strip=strip,
    )
    picture = as_picture(image, max_pixels)
    if picture is not image:
        for note in picture.notes:
            warnings.warn(note, CodecWarning, stacklevel=2)
    return Encoder(picture, options, thread_count(threads), progress).encode()


def decode(
    data: Bytes,
    threads: int | None = None,
    *,
    model: ModelName | None = None,
    scale: int = 1,
    partial: bool = False,
    max_pixels: int = MAX_PIXELS,
    progress: Progress | None = None,
) -> Picture:
    """Return the picture in a .dnc file; `numpy.asarray` turns it into pixels.

    `model` is the file of a model that dncodec does not ship. `scale`, a power of two, gives a preview that
    many times smaller. With `partial`, a damaged file gives what is left of it, and `notes` says so.
    """
    levels = halvings(scale)
    contents = read_file(data, partial)
    check_size(contents.header.width, contents.header.height, max_pixels)
    return decoder.decode(contents, levels, model, partial, thread_count(threads), progress)
