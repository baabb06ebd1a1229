"""Optional dependencies: a clear error where one is missing, and no litter where it is not."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from dncodec.errors import ExtraError


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Guard the late imports of `extra`, as in `with needs_extra("train"): import torch`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ExtraError(
            f"{error.name} is not installed; in dncodec's source folder, run: pip install '.[{extra}]'"
        ) from error


@contextmanager
def matplotlib_outside_home() -> Iterator[None]:
    """Give matplotlib a temporary folder for its list of fonts, unless the user has named one."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        chosen = os.environ.setdefault("MPLCONFIGDIR", folder)
        try:
            yield
        finally:
            if chosen == folder:
                del os.environ["MPLCONFIGDIR"]
