import io
import struct
import zlib

import numpy as np
import png as pypng
import pytest
from PIL import Image

from dncodec.errors import ImageError, LimitError
from dncodec.files.read import read_image
from dncodec.files.write import image_bytes
from dncodec.limits import MAX_METADATA, MAX_SIDE
from dncodec.metadata import Text

GREY = (b"IHDR", struct.pack(">IIBBBBB", 2, 1, 8, 0, 0, 0, 0))
PIXELS = (b"IDAT", zlib.compress(b"\0\1\2"))


def made_of(*chunks):
    file = io.BytesIO()
    pypng.write_chunks(file, [*chunks, (b"IEND", b"")])
    return file.getvalue()


@pytest.mark.parametrize("interlace", [False, True])
@pytest.mark.parametrize("bits", [1, 2, 4, 8, 16])
def test_a_grey_colour_key_becomes_alpha_at_every_depth(bits, interlace, caplog):
    file, full = io.BytesIO(), 65535 if bits == 16 else 255
    pypng.Writer(2, 1, greyscale=True, bitdepth=bits, transparent=1, interlace=interlace).write(
        file, [[0, 1]]
    )
    assert read_image(file.getvalue()).pixels.tolist() == [[[0, full], [full // (2**bits - 1), 0]]]
    assert not caplog.records


def test_chunks_come_back_byte_for_byte():
    chunks = [
        (b"cICP", b"\x09\x10\0\1"),
        (b"sRGB", b"\1"),
        (b"gAMA", (45455).to_bytes(4)),
        (b"cHRM", bytes(range(32))),
        (b"pHYs", struct.pack(">IIB", 4, 6, 0)),
        (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0<x/>"),
        (b"tEXt", b"Author\0Zo\xeb"),
        (b"tEXt", b"Author\0another"),
        (b"iTXt", "Title\0\0\0ja\0題\0猫".encode()),
    ]
    written, notes = image_bytes(read_image(made_of(GREY, *chunks, PIXELS)))
    assert (list(pypng.Reader(bytes=written).chunks())[1:-2], notes) == (chunks, ())


def test_compressed_text_after_the_pixels_is_kept():
    data = made_of(GREY, PIXELS, (b"zTXt", b"Note\0\0" + zlib.compress(b"late")))
    assert read_image(data).metadata.text == (Text("Note", "late"),)


@pytest.mark.parametrize(
    "chunk",
    [(b"gAMA", b"\1"), (b"iCCP", b"p\0\0junk"), (b"pHYs", b""), (b"iTXt", b"k"), (b"zTXt", b"k\0\0x")],
)
def test_a_senseless_chunk_is_a_notice(chunk):
    picture = read_image(made_of(GREY, chunk, PIXELS))
    assert (picture.pixels.tolist(), picture.metadata.kinds()) == ([[1, 2]], ())
    assert chunk[0].decode() in picture.notes[0]


def test_a_bad_checksum_is_a_notice_in_text_and_an_error_in_transparency():
    data = made_of(GREY, (b"tRNS", b"\0\1"), (b"tEXt", b"Key\0value"), PIXELS)
    assert "checksum" in read_image(data.replace(b"value", b"valve")).notes[0]
    with pytest.raises(ImageError, match="checksum"):
        read_image(data.replace(b"tRNS\0\1", b"tRNS\0\2"))


def test_text_that_inflates_past_the_limit_is_refused():
    chunk = (b"zTXt", b"Key\0\0" + zlib.compress(bytes(MAX_METADATA // 16), 1))
    with pytest.raises(LimitError, match="metadata"):
        read_image(made_of(GREY, *[chunk] * 17, PIXELS))


def test_a_side_that_no_dnc_file_can_have_is_refused_as_such():
    header = (b"IHDR", (MAX_SIDE + 1).to_bytes(4) + GREY[1][4:])
    with pytest.raises(LimitError, match="the format's limit"):
        read_image(made_of(header, PIXELS))


def test_an_animation_frame_is_blended_over_those_before_it():
    frames = [Image.new("RGBA", (4, 4), (200, 0, 0, 128)), Image.new("RGBA", (4, 4), (0, 100, 0, 64))]
    file = io.BytesIO()
    frames[0].save(file, "PNG", save_all=True, append_images=frames[1:], blend=1)
    expected = np.asarray(Image.alpha_composite(*frames))
    np.testing.assert_allclose(read_image(file.getvalue(), frame=1).pixels, expected, atol=1)
