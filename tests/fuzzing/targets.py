"""Each target takes any bytes. It must return or raise a `CodecError`, whatever they are."""

import contextlib
import struct
import tempfile
import zlib
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import safetensors.numpy

import dncodec
from dncodec.coding.range_coder import Stream
from dncodec.container import header, sections
from dncodec.container.varint import read_varint

from .tiny_model import tiny_model

CONFORMANCE = Path(__file__).parents[1] / "conformance"
# Keeps a run short. Time and memory grow with the pixels that the caller allows.
MAX_PIXELS = 40_000
EDIT = struct.Struct("<BBHi")
_bits = Stream.bits


def container(data):
    with contextlib.suppress(dncodec.CodecError):
        dncodec.info(data)
    with contextlib.suppress(dncodec.CodecError):
        dncodec.decode(data, 1, partial=True, scale=1 << len(data) % 3, max_pixels=MAX_PIXELS)
    return dncodec.decode(data, 1, max_pixels=MAX_PIXELS)


def with_right_crcs(data):
    fields = header._Fields(data)
    header._visit(header.Header(1, 1, 1, False, 8), 1, fields)
    head = data[: fields.position] + zlib.crc32(data[: fields.position]).to_bytes(4, "little")
    parts, position = [head], len(head)
    while position + 1 < len(data):
        length, start = read_varint(data, position + 1)
        body = data[position : start + length]
        parts.append(body + sections._check(head, len(parts) - 1, body))
        position = start + length + 4
    return b"".join(parts)


def repaired(data):
    return container(with_right_crcs(data))


def coefficients(data):
    """Pass the tiles' own checks too, so that wild values reach synthesis, restoration and the residual."""

    def bits(stream, value, count):
        read = _bits(stream, value, count)
        return value if count == 16 else read

    with mock.patch.object(Stream, "bits", bits):
        return dncodec.decode(with_right_crcs(data), 1, max_pixels=MAX_PIXELS)


def model_file(data):
    """A model that loads must also code: exactly, when asked to."""
    image = (np.random.default_rng(0).normal(0, 6, (13, 18, 3)).cumsum(axis=1) + 128).astype(np.uint8)
    with tempfile.NamedTemporaryFile() as file, mock.patch("dncodec.coding.exact.may_fit", lambda *_: False):
        Path(file.name).write_bytes(data)
        for lossless in (False, True):
            coded = dncodec.encode(image, threads=1, model=file.name, lossless=lossless)
            try:
                picture = dncodec.decode(coded, 1, model=file.name)
            except dncodec.CodecError as error:
                raise AssertionError("the encoder wrote a file that does not decode") from error
    assert np.array_equal(picture, image)
    return picture


@cache
def _arrays():
    return dict(sorted(safetensors.numpy.load(tiny_model()).items()))


def model_arrays(data):
    """Read the bytes as edits to the arrays of a well-formed file."""
    arrays = {name: array.copy() for name, array in _arrays().items()}
    for which, how, where, value in EDIT.iter_unpack(data[: len(data) // EDIT.size * EDIT.size][:64]):
        name = list(arrays)[which % len(arrays)]
        array, number = arrays[name], np.array(value >> (how >> 3)).astype(arrays[name].dtype)
        match how % 8:
            case 0:
                arrays[name] = np.resize(array, (where % 5, *array.shape[1:]))
            case 1:
                arrays[name] = np.full_like(array, number)
            case 2:
                arrays[name] = np.full_like(array, _arrays()[name].max())
            case 3:
                arrays[name] = np.random.default_rng(where).permutation(array)
            case _ if array.size:
                array.flat[where % array.size] = number
    return model_file(safetensors.numpy.save(arrays))


def _files():
    return [path.read_bytes() for path in sorted(CONFORMANCE.glob("*.dnc")) if "large" not in path.name]


# Each target, and the inputs that it starts from.
TARGETS = {
    "container": (container, _files),
    "repaired": (repaired, _files),
    "coefficients": (coefficients, _files),
    "model_file": (model_file, lambda: [tiny_model()]),
    "model_arrays": (model_arrays, lambda: [b"", EDIT.pack(0, 255, 0, 0)]),
}
