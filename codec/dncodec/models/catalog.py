"""Finds model files, by name or by the content hash that a .dnc file carries. Needs no numpy."""

import hashlib
import os
from functools import cache
from pathlib import Path

from dncodec.container import ID_BYTES
from dncodec.errors import ModelError, OptionError

# Far above any useful model: the networks run once for every 16 pixels.
MAX_BYTES = 1 << 26
_SHIPPED = Path(__file__).parent / "shipped"

ModelName = str | os.PathLike[str]


def model_id(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:ID_BYTES]


def shipped_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.model"))


@cache
def _shipped(name: str) -> bytes:
    return (_SHIPPED / f"{name}.model").read_bytes()


def read_model(name: ModelName) -> bytes:
    """Return the bytes of a shipped model, or of the file at a path."""
    if not isinstance(name, str | os.PathLike):
        raise OptionError(f"--model must be a name or a path, not {name!r}")
    if name in shipped_names():
        return _shipped(str(name))
    try:
        with open(name, "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        choices = ", ".join(shipped_names())
        raise ModelError(
            f"model {os.fspath(name)}: {error.strerror}; choose {choices} or a model file"
        ) from error
    if len(data) > MAX_BYTES:
        raise ModelError(f"model {os.fspath(name)}: over the limit of {MAX_BYTES} bytes")
    return data


@cache
def shipped_name(wanted: bytes) -> str | None:
    return next((name for name in shipped_names() if model_id(_shipped(name)) == wanted), None)


def find_model(wanted: bytes, offered: bytes | None) -> bytes:
    """Return the bytes of the model whose id is `wanted`: the `offered` one, or else a shipped one."""
    if offered is not None and model_id(offered) == wanted:
        return offered
    if name := shipped_name(wanted):
        return _shipped(name)
    if offered is not None:
        raise ModelError(f"needs model {wanted.hex()}, but --model names model {model_id(offered).hex()}")
    raise ModelError(
        f"needs model {wanted.hex()}, which this version does not ship; upgrade dncodec, or name the model's "
        "file with --model"
    )
