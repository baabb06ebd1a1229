"""What a batch can do to a file. The codec is imported by the process that does the work, and by no other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

import dncodec
from dncodec.files.write import format_of, image_bytes
from dncodec.limits import MAX_PIXELS
from dncodec.models.catalog import ModelName
from dncodec.options import Options, halvings

if TYPE_CHECKING:
    from dncodec.picture import Picture

Progress = Callable[[float], None]
# The bytes of an output file, and notices about it.
Output = tuple[bytes, tuple[str, ...]]

SUFFIX = ".dnc"


@dataclass(frozen=True)
class Encode:
    """Turn images into .dnc files. `frame` picks one of an animation's frames or a file's pages."""

    options: Options = field(default_factory=Options)
    frame: int | None = None
    max_pixels: int = MAX_PIXELS
    suffix: ClassVar[str] = SUFFIX

    @property
    def model(self) -> ModelName:
        return self.options.model

    def load(self, data: bytes, threads: int, progress: Progress | None) -> Picture:
        from dncodec.files.read import read_image

        return read_image(data, frame=self.frame, max_pixels=self.max_pixels)

    def save(self, picture: Picture, threads: int, progress: Progress | None) -> Output:
        # The caller reports the notes, with the file's name.
        picture = replace(picture, notes=())
        options = asdict(self.options)
        options["max_pixels"] = self.max_pixels
        return dncodec.encode(picture, threads=threads, progress=progress, **options), ()


@dataclass(frozen=True)
class Decode:
    """Turn .dnc files into images, in the format that `suffix` names."""

    suffix: str = ".png"
    model: ModelName | None = None
    scale: int = 1
    partial: bool = False
    max_pixels: int = MAX_PIXELS

    def __post_init__(self) -> None:
        format_of(self.suffix)
        halvings(self.scale)

    def load(self, data: bytes, threads: int, progress: Progress | None) -> Picture:
        return dncodec.decode(
            data,
            threads,
            model=self.model,
            scale=self.scale,
            partial=self.partial,
            max_pixels=self.max_pixels,
            progress=progress,
        )

    def save(self, picture: Picture, threads: int, progress: Progress | None) -> Output:
        return image_bytes(picture, self.suffix, threads)


@dataclass(frozen=True)
class Verify:
    """Decode .dnc files in full, which tests every checksum, and write nothing."""

    model: ModelName | None = None
    max_pixels: int = MAX_PIXELS
    suffix: ClassVar[None] = None

    def load(self, data: bytes, threads: int, progress: Progress | None) -> Picture:
        return Decode(model=self.model, max_pixels=self.max_pixels).load(data, threads, progress)

    def save(self, picture: Picture, threads: int, progress: Progress | None) -> Output:
        return b"", ()


Task = Encode | Decode | Verify
