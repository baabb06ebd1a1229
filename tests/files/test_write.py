import io
from dataclasses import replace

import imagecodecs
import numpy as np
import png as pypng
import pytest
import tifffile
from PIL import Image, ImageCms

from dncodec.errors import ImageError
from dncodec.files.read import read_image
from dncodec.files.write import image_bytes
from dncodec.metadata import Density, Metadata, Text
from dncodec.picture import Picture

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def noise(channels, dtype=np.uint8, size=(5, 7)):
    shape = (*size, channels) if channels > 1 else size
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def full_metadata(endian):
    exif = Image.Exif()
    exif.endian = endian
    exif.update({271: "Maker", 0x8769: {0x9003: "2001:02:03 04:05:06"}})
    chunks = (("gAMA", (45455).to_bytes(4)),)
    return Metadata(SRGB, chunks, exif.tobytes()[6:], b"<x/>", Density(254, 127), (Text("Title", "a"),))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_and_tiff_hold_every_sample_for_other_readers(channels, dtype):
    pixels = noise(channels, dtype)[::-1, ::2]
    rows = pypng.Reader(bytes=image_bytes(Picture(pixels))[0]).read()[2]
    np.testing.assert_array_equal(np.array(list(rows)).reshape(pixels.shape), pixels, strict=True)
    for metadata in Metadata(), full_metadata(">"):
        data, _ = image_bytes(Picture(pixels, metadata), ".TIFF")
        np.testing.assert_array_equal(tifffile.imread(io.BytesIO(data)), pixels, strict=True)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_an_image_of_several_strips_is_the_same_on_any_number_of_threads(suffix):
    picture = Picture(noise(3, size=(701, 600)))
    data, _ = image_bytes(picture, suffix, 1)
    np.testing.assert_array_equal(Image.open(io.BytesIO(data)), picture.pixels)
    assert image_bytes(picture, suffix, 3)[0] == data


def test_pnm_is_big_endian():
    assert image_bytes(Picture(np.uint16([[[1, 2, 258]]])), ".ppm") == (b"P6\n1 1\n65535\n\0\1\0\2\1\2", ())
    assert image_bytes(Picture(np.uint8([[1, 2]])), ".pgm") == (b"P5\n2 1\n255\n\1\2", ())


def test_webp_keeps_the_colour_under_transparent_pixels():
    pixels = noise(4)
    pixels[:3, :, 3] = 0
    np.testing.assert_array_equal(imagecodecs.webp_decode(image_bytes(Picture(pixels), ".webp")[0]), pixels)


def test_webp_says_that_grey_became_rgb():
    assert "no grey" in image_bytes(Picture(noise(1)), ".webp")[1][0]


@pytest.mark.parametrize(
    ("pixels", "suffix", "cause"),
    [
        (noise(3, np.uint16), ".webp", "16 bits"),
        (noise(3, size=(1, 16384)), ".webp", "16383"),
        (noise(4), ".ppm", "alpha"),
        (noise(2), ".pnm", "alpha"),
        (noise(3), ".pgm", "colour"),
    ],
)
def test_a_format_that_would_drop_samples_is_refused(pixels, suffix, cause):
    with pytest.raises(ImageError, match=cause):
        image_bytes(Picture(pixels), suffix)


@pytest.mark.parametrize("endian", "<>")
@pytest.mark.parametrize(
    ("suffix", "lost"),
    [
        (".png", ""),
        (".tif", "PNG colour chunks, text;"),
        (".webp", "PNG colour chunks, density, text;"),
        (".ppm", "ICC profile, PNG colour chunks, EXIF, XMP, density, text;"),
    ],
)
def test_metadata_is_written_or_named_as_left_out(suffix, lost, endian):
    data, notes = image_bytes(Picture(noise(3), full_metadata(endian)), suffix)
    assert len(notes) == bool(lost)
    assert lost in "".join(notes)
    image = Image.open(io.BytesIO(data))
    if suffix != ".ppm":
        assert (image.info["icc_profile"], image.info["xmp"]) == (SRGB, b"<x/>")
        assert image.getexif()[271] == "Maker"
        assert image.getexif().get_ifd(0x8769) == {0x9003: "2001:02:03 04:05:06"}
    if suffix in (".png", ".tif"):
        assert image.info["dpi"] == pytest.approx((254, 127))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_metadata_that_does_not_fit_is_a_notice(suffix):
    metadata = Metadata(density=Density(1e300, 1e-300), text=(Text("猫", "a"),))
    data, notes = image_bytes(Picture(noise(3), metadata), suffix)
    assert (read_image(data).metadata, len(notes)) == (Metadata(), 2)
    assert "EXIF" in image_bytes(Picture(noise(3), replace(metadata, exif=b"junk")), ".tif")[1][0]
