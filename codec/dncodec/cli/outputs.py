"""The check that a command makes on a file it will write."""

from dncodec.files.outputs import check_free

__all__ = ["check_free"]
