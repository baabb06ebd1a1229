"""The bytes of a .dnc file."""

MAGIC = b"\x8bDN"
# A file names its model by this many bytes of its hash.
ID_BYTES = 5
