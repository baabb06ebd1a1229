"""A second decoder for .dnc files, written from docs/format.md alone and using its names.

It shares no code with dncodec, so that agreement between the two shows that the page is complete.
It is meant to be read, and is slow. Of a model it checks only the hash and the version.
"""

from .decoder import decode
from .metadata import Record

__all__ = ["Record", "decode"]
