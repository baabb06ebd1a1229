"""python -m fuzzing TARGET CORPUS [libFuzzer's options]"""

import contextlib
import inspect
import sys
from pathlib import Path

import atheris

import dncodec
from dncodec.coding import decoder, exact, levels, tile
from dncodec.container import header, metadata, sections, tiling, varint
from dncodec.models import file

from .targets import TARGETS

# Plain functions only: Numba cannot compile instrumented ones.
for module in (header, metadata, sections, tiling, varint, file, decoder, exact, levels, tile):
    for owner in (module, *(each for each in vars(module).values() if inspect.isclass(each))):
        for function in vars(owner).values():
            if inspect.isfunction(function) and function.__module__ == module.__name__:
                atheris.instrument_func(function)

name, corpus, *options = sys.argv[1:]
target, seeds = TARGETS[name]
Path(corpus).mkdir(parents=True, exist_ok=True)
for index, seed in enumerate(seeds()):
    # This also compiles the kernels, before libFuzzer's clock runs.
    target(seed)
    Path(corpus, f"seed-{index}").write_bytes(seed)


def run(data):
    with contextlib.suppress(dncodec.CodecError):
        target(data)


atheris.Setup([sys.argv[0], corpus, *options], run)
atheris.Fuzz()
