import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

import reference

TESTS = Path(__file__).parents[1]
CONFORMANCE = TESTS / "conformance"
FILES = json.loads((CONFORMANCE / "files.json").read_text())
MODEL_PATHS = sorted((TESTS.parent / "codec" / "dncodec" / "models" / "shipped").glob("*.model"))


def decode(name):
    return reference.decode(
        (CONFORMANCE / f"{name}.dnc").read_bytes(), [path.read_bytes() for path in MODEL_PATHS]
    )


@pytest.mark.parametrize("name", [name for name in FILES if not name.startswith("large")])
def test_decodes_to_the_recorded_samples(name):
    samples, _ = decode(name)
    big_endian = samples.astype(samples.dtype.newbyteorder(">"))
    assert FILES[name] == {
        "shape": list(samples.shape),
        "depth": 8 * samples.itemsize,
        "sha256": hashlib.sha256(big_endian.tobytes()).hexdigest(),
    }


def test_reads_the_metadata():
    _, records = decode("lossy-metadata")
    # The format leaves the order of different kinds to the encoder.
    assert sorted(records, key=lambda record: record.kind) == [
        (1, b"stands for a profile"),
        (2, ("gAMA", (45455).to_bytes(4, "big"))),
        (2, ("cICP", bytes([1, 13, 0, 1]))),
        (3, b"II*\0\x08\0\0\0\0\0\0\0\0\0"),
        (4, b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>"),
        (5, (300.0, 150.5, True)),
        (6, ("Title", "ru", "Название", "Кошка\non a rug")),
        (6, ("Comment", "", "", "")),
    ]


def test_needs_only_numpy_and_the_standard_library():
    script = """
import sys
from pathlib import Path

before = set(sys.modules)
import reference

data, *models = (Path(path).read_bytes() for path in sys.argv[1:])
reference.decode(data, models)
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
assert not {"dncodec", "onnxruntime"} & set(sys.modules)
"""
    command = [sys.executable, "-c", script, CONFORMANCE / "lossy-alpha.dnc", *MODEL_PATHS]
    loaded = subprocess.run(command, cwd=TESTS, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert set(loaded.split()) == {"numpy", "reference"}
