"""Puts errors, names and sizes into words that fit on one line."""

from dncodec.errors import CodecError


def describe(error: BaseException, subject: object = None) -> str:
    """Return the cause of `error`. A system error names its file, unless that is `subject`."""
    if isinstance(error, CodecError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError):
        cause = error.strerror or str(error)
        is_subject = error.filename is None or str(error.filename) == str(subject)
        return cause if is_subject else f"{error.filename}: {cause}"
    return f"unexpected {type(error).__name__}: {error}"


def printable(text: str) -> str:
    """Escape what could start a new line or steer a terminal, as a file's name can."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def byte_size(count: int) -> str:
    """Return `count` bytes in the largest decimal unit that it fills."""
    for unit, size in (("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"
