"""Released files keep their pixels, and released models their bytes."""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conformance.make import METADATA, record

import dncodec
from dncodec.models import catalog

FOLDER = Path(__file__).parent / "conformance"
FILES = json.loads((FOLDER / "files.json").read_text())
# The SHA-256 of each model. Add to this, and never remove one: users' files name them.
RELEASED = {
    "6b26df41cf179e7f5a569d72d8df79e1f7077ce5a895fe25425a162b9154730d",  # fast
    "c063c048b02bb0a1df1e67d7d8cade2d56673c999fb0ccc859dc9bfbe3f078b4",  # default
    "b430e8afe0071ce5c2b87116f55e895c215707432f2b4ced265e35849b8afaa0",  # best
    "97815df84115c58bb1fb5d77b145696ab02665d3da6d4b44cf2970178bd1bcf0",  # screen
}


@pytest.mark.parametrize("threads", [1, 2], ids=["serial", "threaded"])
@pytest.mark.parametrize("name", FILES)
def test_a_released_file_gives_the_same_pixels(name, threads):
    assert record(dncodec.decode((FOLDER / f"{name}.dnc").read_bytes(), threads).pixels) == FILES[name]


def test_a_released_file_gives_the_same_metadata():
    assert dncodec.decode((FOLDER / "lossy-metadata.dnc").read_bytes()).metadata == METADATA


def test_released_models_keep_their_bytes():
    assert {
        hashlib.sha256(catalog.read_model(name)).hexdigest() for name in catalog.shipped_names()
    } == RELEASED


def test_the_files_use_every_model_tune_mode_and_layout():
    assert {path.stem for path in FOLDER.glob("*.dnc")} == set(FILES)
    infos = [dncodec.info(path.read_bytes()) for path in FOLDER.glob("*.dnc")]
    assert {(info.model, info.mode) for info in infos} >= {
        (digest[:10], mode) for digest in RELEASED for mode in ("lossy", "lossless")
    }
    assert {info.tune for info in infos} == {"rmse", "perceptual", "paper", None}
    assert {info.quality for info in infos} >= {0, 100}
    assert {(info.channels, info.depth) for info in infos} == {
        (n, depth) for n in (1, 2, 3, 4) for depth in (8, 16)
    }


@pytest.mark.parametrize(
    "name", ["lossy-metadata", "lossy-alpha", "lossy-optional-section", "near-lossless", "exact-ramp"]
)
def test_every_truncation_and_every_altered_byte_is_an_error(name):
    data = (FOLDER / f"{name}.dnc").read_bytes()
    for position, byte in enumerate(data):
        flipped = (
            data[:position] + bytes([byte ^ mask]) + data[position + 1 :]
            for mask in (1, 2, 4, 8, 16, 32, 64, 128, 255)
        )
        for damaged in (data[:position], *flipped):
            with pytest.raises(dncodec.FormatError):
                dncodec.decode(damaged)


@pytest.mark.emulated
@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user on x86"
)
def test_other_cpus_give_the_same_pixels():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    tests = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "released_file and not serial",
    ]
    runs = [
        subprocess.Popen(
            ["qemu-x86_64", "-cpu", cpu, *tests], env=environment, stdout=subprocess.PIPE, text=True
        )
        for cpu in ("Haswell", "Nehalem")
    ]
    for output in [run.communicate()[0] for run in runs]:
        assert output.splitlines()[-1].startswith(f"{len(FILES) + 1} passed"), output
