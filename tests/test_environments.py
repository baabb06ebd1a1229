"""The product stays off the network, and leaves nothing behind."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dncodec

SAMPLES = Path(__file__).parents[1] / "sample_images"
COMMANDS = """
set -e
dncodec() { "$PYTHON" -m dncodec "$@"; }
dncodec encode "$SAMPLES/chelsea.png" "$SAMPLES/camera.png" -o coded -j 2
dncodec decode coded/chelsea.dnc -o copy.png
dncodec info coded/camera.dnc
"""


def run(command, folder):
    """Run a command with an empty home, and without the variables that tell libraries that this is CI."""
    (folder / "home").mkdir(exist_ok=True)
    environment = {
        "HOME": folder / "home",
        "PATH": os.environ["PATH"],
        "PYTHON": sys.executable,
        "SAMPLES": SAMPLES,
    }
    subprocess.run(command, cwd=folder, env=environment, check=True)


def test_a_fresh_home_stays_empty(tmp_path):
    plots = 'dncodec analyze "$SAMPLES/camera.png" --no-densities -o plots'
    run(["sh", "-c", COMMANDS + plots], tmp_path)
    assert (tmp_path / "copy.png").exists() and (tmp_path / "plots" / "weights.png").exists()
    assert not list((tmp_path / "home").iterdir())


@pytest.mark.skipif(
    not shutil.which("strace"), reason="needs strace, which also sees what compiled libraries do"
)
def test_no_network_socket_is_opened(tmp_path):
    def families(*command):
        run(["strace", "-f", "--seccomp-bpf", "-e", "trace=socket", "-o", "trace", *command], tmp_path)
        return set(re.findall(r"socket\((\w+)", (tmp_path / "trace").read_text())) - {"AF_UNIX"}

    assert families(sys.executable, "-c", "import socket; socket.socket().close()") == {"AF_INET"}
    assert not families("sh", "-c", COMMANDS)


def test_with_nowhere_to_keep_kernels_it_says_what_it_waits_for_and_works(tmp_path):
    # Files stand where the cache folders would go, which stops root as well.
    package = tmp_path / "dncodec"
    shutil.copytree(Path(dncodec.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in (package / "transform" / "__pycache__", tmp_path / "home"):
        blocked.touch()
    script = """
import logging, numpy as np
from dncodec.transform import colour
logging.basicConfig(level=logging.INFO)
print(colour.__file__, colour.from_opponent(np.zeros((1, 1, 1), np.int32), 255).item())
"""
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == [str(package / "transform" / "colour.py"), "128"]
    assert done.stderr.count("compiling") == 1
