"""From a file's bytes to its samples."""

import numpy as np

from .container import ALPHA, COLOUR_METADATA, EXACT, LEVELS, OTHER_METADATA, RESIDUAL, Mode, read_file
from .conversion import convert
from .exact import exact_samples
from .metadata import Record, read_records
from .model import find_model
from .pyramid import decode_pyramid
from .residual import decode_residual
from .restoration import restore


def decode(data: bytes, models: list[bytes]) -> tuple[np.ndarray, list[Record]]:
    """Return the samples, as (rows, cols, channels) of uint8 or uint16, and the metadata's records.

    `models` are the contents of model files. A damaged file, or one whose model is missing,
    raises ValueError.
    """
    header, sections = read_file(data)
    records = read_records(sections[COLOUR_METADATA], sections[OTHER_METADATA])
    if header.mode == Mode.EXACT:
        samples = exact_samples(only(sections[EXACT]), header, header.planes + header.alpha)
    else:
        samples = coded_samples(header, sections, find_model(header.model, models))
        if header.alpha:
            samples = np.dstack([samples, exact_samples(only(sections[ALPHA]), header, 1)])
    return samples.astype(np.uint16 if header.depth == 16 else np.uint8), records


def coded_samples(header, sections, model):
    A = decode_pyramid(header, model, sections[LEVELS])
    if header.mode == Mode.RESIDUAL:
        v = decode_residual(header, model, convert(header, A, f=6), sections[RESIDUAL])
    else:
        v = convert(header, restore(header, model, A) if model.restoration else A, f=0)
    return np.minimum(header.low + header.stride * v, 65535).transpose(1, 2, 0)


def only(payloads):
    if len(payloads) != 1:
        raise ValueError(f"{len(payloads)} sections of exact samples, where there must be one")
    return payloads[0]
