"""A learned image codec for plain CPUs, built on divisive normalization.

Importing it also teaches Pillow to open and save .dnc files.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dncodec.errors import (
    CodecError,
    CodecWarning,
    ExtraError,
    FormatError,
    ImageError,
    LimitError,
    ModelError,
    OptionError,
    TargetError,
)
from dncodec.files import plugin as _plugin  # noqa: F401 (it registers the format)
from dncodec.metadata import Density, Metadata, Text

if TYPE_CHECKING:
    from dncodec.api import decode, encode
    from dncodec.files.read import read_image
    from dncodec.options import Options
    from dncodec.picture import Picture
    from dncodec.summary import Info, info

# These load on first use, which keeps numpy, Numba and onnxruntime out of `dncodec info`.
_MODULES = {
    "decode": "api",
    "encode": "api",
    "read_image": "files.read",
    "Options": "options",
    "Picture": "picture",
    "Info": "summary",
    "info": "summary",
}

__all__ = [
    "CodecError",
    "CodecWarning",
    "Density",
    "ExtraError",
    "FormatError",
    "ImageError",
    "Info",
    "LimitError",
    "Metadata",
    "ModelError",
    "OptionError",
    "Options",
    "Picture",
    "TargetError",
    "Text",
    "decode",
    "encode",
    "info",
    "read_image",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'dncodec' has no attribute {name!r}")
    return getattr(import_module(f"dncodec.{_MODULES[name]}"), name)
