"""Turns the absence of an optional dependency into an error that says how to install it."""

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
