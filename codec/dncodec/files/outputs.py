"""Checks a file that is to be written, before long work starts, and makes its folder."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from dncodec.errors import CodecError

EXISTS = "exists; replace it with --force"


def obstacle(output: Path, is_input: bool, force: bool) -> str | None:
    """Return why `output`, which exists, must not be replaced; or None if it may be."""
    if is_input:
        return "is an input, and is never overwritten; choose another output with -o"
    # Replacing would remove the link or the device itself.
    if not stat.S_ISREG(output.lstat().st_mode):
        return "is not a regular file; choose another output with -o"
    return None if force else EXISTS


def check_free(output: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse an output that would replace an input, or without `force` any file. Make its folder."""
    if os.path.lexists(output):
        is_input = output.exists() and any(map(output.samefile, inputs))
        if cause := obstacle(output, is_input, force):
            raise CodecError(f"{output}: {cause}")
    output.parent.mkdir(parents=True, exist_ok=True)
