"""What the codec raises. A message gives the cause and the way out; callers add the file's name."""


class CodecError(Exception):
    """The base of every error that dncodec raises on purpose."""


class ImageError(CodecError):
    """An image cannot be read, or written, without losing something."""


class FormatError(CodecError):
    """The bytes are not a whole, undamaged .dnc file that this version reads."""


class ModelError(CodecError):
    """A model is missing, or is not a valid model file."""


class OptionError(CodecError, ValueError):
    """An option is out of range, or conflicts with another."""


class LimitError(CodecError):
    """An image or its metadata is larger than the limit in force."""


class TargetError(CodecError):
    """No quality reaches the size or the error that was asked for."""


class ExtraError(CodecError):
    """A feature needs an optional dependency that is not installed."""


class CodecWarning(UserWarning):
    """The work was done, but the caller should know something about it."""
