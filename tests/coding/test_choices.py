"""What the encoder decides: targets, exact storage, and which options it refuses."""

import re

import numpy as np
import pytest

import dncodec
from dncodec import metrics
from dncodec.coding import exact
from dncodec.coding.encoder import Encoder


@pytest.fixture
def encodes(monkeypatch):
    calls, code = [], Encoder._code
    monkeypatch.setattr(Encoder, "_code", lambda self, header: calls.append(header) or code(self, header))
    return calls


@pytest.mark.parametrize("ceiling", [2500, 12000, 60000])
def test_a_size_is_met_from_below_with_metadata_included(photo, ceiling, encodes):
    metadata = dncodec.Metadata(xmp=np.random.default_rng(0).bytes(1000))
    assert (
        0.98 * ceiling <= len(dncodec.encode(dncodec.Picture(photo, metadata), max_bytes=ceiling)) <= ceiling
    )
    assert len(encodes) <= 4


def test_bpp_counts_pixels(photo):
    assert 0.49 <= 8 * len(dncodec.encode(photo, bpp=0.5)) / (451 * 300) <= 0.5


@pytest.mark.parametrize("psnr", [29, 36, 47])
def test_an_error_is_met_by_the_real_decode(photo, psnr, encodes):
    decoded = dncodec.decode(dncodec.encode(photo, psnr=psnr))
    assert psnr <= metrics.psnr(metrics.rmse(photo, decoded)) <= psnr + 0.1
    assert len(encodes) <= 4


def test_rmse_is_in_the_samples_own_units(photo):
    image = photo[:150, :150].astype(np.uint16) * 16
    assert 49.4 <= metrics.rmse(image, dncodec.decode(dncodec.encode(image, rmse=50))) <= 50


def test_targets_reach_as_far_as_qualities_despite_a_hot_pixel(photo):
    image = 1000 + 4 * photo[:128, :128, 1].astype(np.uint16)
    image[5, 5] = 65535
    good = dncodec.encode(image, 78)
    error = metrics.rmse(image, dncodec.decode(good))
    for target in {"rmse": error}, {"max_bytes": len(good)}:
        assert dncodec.info(dncodec.encode(image, **target)).quality == pytest.approx(78, abs=1)


@pytest.mark.parametrize("options", [{"max_error": 1}, {"max_error": 128}, {"quality": 100}])
def test_8_bits_stored_in_16_cost_no_more_than_their_lossless_file(photo, options):
    image = 257 * photo[:96, :96].astype(np.uint16)
    assert dncodec.encode(image, **options) == dncodec.encode(image, lossless=True)


def test_a_size_out_of_reach_names_one_that_is_not(photo):
    with pytest.raises(dncodec.TargetError) as raised:
        dncodec.encode(photo, max_bytes=60)
    nearest = int(re.search(r"has (\d+) bytes", str(raised.value))[1])
    assert len(dncodec.encode(photo, max_bytes=nearest)) <= nearest


def test_an_error_out_of_reach_names_one_that_is_not(photo):
    image = photo[:150, :150].astype(np.uint16) * 200 + photo[150:, :150]
    with pytest.raises(dncodec.TargetError) as raised:
        dncodec.encode(image, psnr=90)
    nearest = float(re.search(r"PSNR ([\d.]+)", str(raised.value))[1])
    assert (
        metrics.psnr(metrics.rmse(image, dncodec.decode(dncodec.encode(image, psnr=nearest))), 16) >= nearest
    )


@pytest.mark.parametrize("options", [{}, {"lossless": True}, {"psnr": 40}, {"max_bytes": 5000}])
def test_an_exact_file_wins_when_it_is_smaller(options):
    image = np.tile(np.random.default_rng(0).choice(np.array([0, 255], np.uint8), (16, 16)), (12, 12))
    data = dncodec.encode(image, **options)
    assert dncodec.info(data).mode == "exact"
    assert np.array_equal(dncodec.decode(data), image)


@pytest.mark.parametrize("options", [{}, {"lossless": True}])
def test_gradients_and_tiled_textures_are_no_larger_than_exact(photo, options):
    y, x = np.indices((256, 256))
    for image in np.dstack([x, y, (x + y) // 2]).astype(np.uint8), np.tile(photo[99:139, 150:190], (8, 8, 1)):
        assert len(dncodec.encode(image, **options)) <= len(exact.pack(image)) + 30


@pytest.mark.parametrize("options", [{"quality": 100}, {"psnr": 70}, {"max_bytes": 1 << 20}, {"bpp": 1e308}])
def test_no_lossy_file_is_larger_than_the_lossless_one(photo, options):
    image = photo[:150, :150]
    assert dncodec.encode(image, **options) == dncodec.encode(image, lossless=True)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_noise_grows_by_under_one_percent(dtype):
    noise = np.random.default_rng(0).integers(0, np.iinfo(dtype).max + 1, (100, 100, 3), dtype)
    data = dncodec.encode(noise, lossless=True)
    assert len(data) <= 1.01 * noise.nbytes
    assert np.array_equal(dncodec.decode(data), noise)


def test_a_converted_picture_cannot_be_lossless(photo):
    with pytest.raises(dncodec.ImageError, match="CMYK"):
        dncodec.encode(dncodec.Picture(photo, converted="CMYK"), lossless=True)


@pytest.mark.parametrize(
    "options",
    [
        {"quality": 101},
        {"quality": float("nan")},
        {"quality": "high"},
        {"max_bytes": 0},
        {"bpp": float("inf")},
        {"max_error": 1.5},
        {"threads": 0},
        {"model": 1},
        {"max_pixels": None},
        {"tune": "sharp"},
        {"quality": 75, "psnr": 40},
        {"lossless": True, "quality": 100},
        {"lossless": True, "max_error": 2},
        {"max_error": 2, "tune": "perceptual"},
    ],
)
def test_bad_or_conflicting_options_are_refused(photo, options):
    with pytest.raises(dncodec.OptionError):
        dncodec.encode(photo, **options)


@pytest.mark.parametrize("options", [{}, {"lossless": True}])
def test_progress_rises_to_one(photo, options):
    data = dncodec.encode(photo, progress=(encoding := []).append, **options)
    dncodec.decode(data, progress=(decoding := []).append)
    for seen in (encoding, decoding):
        assert seen == sorted(seen)
        assert seen[-1] == 1
        assert len(set(seen)) > 2
