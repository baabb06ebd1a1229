import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dncodec
from dncodec import metrics
from dncodec.coding import exact, pixels
from dncodec.coding.encoder import Encoder
from dncodec.coding.settings import Qualities
from dncodec.options import TUNES

SIZES = [(1, 1), (1, 2), (2, 1), (2, 3), (5, 4), (7, 9), (1, 3000), (700, 3), (33, 65), (130, 67)]


@pytest.fixture(autouse=True)
def always_through_the_model(monkeypatch):
    """Small and synthetic pictures would be stored exactly, which would leave the codec untested."""
    monkeypatch.setattr(Encoder, "_exact", lambda self, limit: None)


def round_trip(image, **options):
    return np.asarray(dncodec.decode(dncodec.encode(image, **options)))


def psnr(a, b):
    return metrics.psnr(metrics.rmse(a, b), 8 * a.itemsize)


def cut(photo, rows, cols):
    return np.pad(photo, ((0, rows), (0, cols), (0, 0)), mode="symmetric")[:rows, :cols]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("grey", [False, True])
def test_any_size_comes_back_close(photo, size, grey):
    image = cut(photo, *size)[..., 1] if grey else cut(photo, *size)
    decoded = round_trip(image)
    assert (decoded.shape, decoded.dtype) == (image.shape, image.dtype)
    assert psnr(image, decoded) > 34


@pytest.mark.parametrize("model", ["default", "fast"])
@pytest.mark.parametrize("tune", TUNES)
def test_decoder_matches_encoder_reconstruction(photo, model, tune):
    image = cut(photo, 70, 600)
    encoder = Encoder(dncodec.Picture(image), dncodec.Options(model=model, tune=tune), 1)
    walk, coded = encoder._code(Qualities(encoder.header, image).at_quality(60))
    pixels.render(walk, 0, expected := np.empty_like(image))
    assert np.array_equal(dncodec.decode(encoder._file(walk, coded)), expected)


@pytest.mark.parametrize("size", [(1, 1), (3, 50), (97, 130), (520, 530)])
@pytest.mark.parametrize("quality", [0, 75, 100])
def test_flat_pictures_decode_exactly_and_cost_almost_nothing(size, quality):
    for colour in [(0, 0, 0), (255, 255, 255), (250, 3, 97)]:
        image = np.full((*size, 3), colour, np.uint8)
        data = dncodec.encode(image, quality)
        assert np.array_equal(dncodec.decode(data), image)
        assert len(data) < 150


@pytest.mark.parametrize("quality", [0, 75, 100])
def test_noise_and_checkerboards_stay_within_the_step(quality):
    noise = np.random.default_rng(0).integers(0, 256, (64, 70, 3), np.uint8)
    boards = [(np.indices((64, 70)) // side).sum(axis=0).astype(np.uint8) % 2 * 255 for side in (1, 2, 8)]
    for image in [noise, *boards]:
        assert psnr(image, round_trip(image, quality=quality)) > {0: 10, 75: 29, 100: 54}[quality]


@pytest.mark.parametrize("place", [(0, 0), (31, 32), (50, 77), (99, 129)])
def test_one_bright_pixel_on_black_survives(place):
    image = np.zeros((100, 130, 3), np.uint8)
    image[place] = 255
    decoded = round_trip(image).copy()
    assert decoded[place].min() > 225
    decoded[place] = 0
    assert decoded.max() < 20


@pytest.mark.parametrize("quality", [0, 40, 75])
def test_grey_stored_as_colour_gains_no_tint(photo, quality):
    assert not np.ptp(round_trip(photo[:150, :200, 1:2].repeat(3, axis=2), quality=quality), axis=2).any()


def test_a_hot_pixel_does_not_flatten_10_bit_data(photo):
    clean = photo[:150, :200, 1].astype(np.uint16) * 4
    hot = clean.copy()
    hot[5, 5] = 65535
    assert metrics.rmse(hot, round_trip(hot)) < 2 * metrics.rmse(clean, round_trip(clean))


def test_a_looser_max_error_gives_a_smaller_file(photo):
    sizes = [len(dncodec.encode(photo[:200, :200], max_error=bound)) for bound in (0, 1, 4, 20, 60)]
    assert all(later < 0.8 * size for size, later in itertools.pairwise(sizes))


def test_bytes_and_fidelity_rise_with_quality(photo):
    files = [dncodec.encode(photo, quality) for quality in (0, 10, 25, 45, 60, 74, 75.5, 90, 100)]
    fidelities = [psnr(photo, np.asarray(dncodec.decode(data))) for data in files]
    assert (np.diff([len(data) for data in files]) > 0).all()
    assert (np.diff(fidelities) > 0).all()
    assert fidelities[-1] > 55


def test_threads_change_neither_bytes_nor_pixels(photo):
    image = cut(photo, 530, 600)
    data = dncodec.encode(image, 50, threads=1)
    assert dncodec.encode(image, 50, threads=3) == data
    assert np.array_equal(dncodec.decode(data, 1), dncodec.decode(data, 3))


def test_tile_edges_do_not_show(photo):
    image = cut(photo, 200, 640)
    errors = np.square(round_trip(image, quality=45) - image.astype(float)).mean(axis=(0, 2))
    assert errors[510:514].mean() < 1.25 * errors[490:534].mean()


def test_calls_from_several_threads_agree(photo):
    image = photo[:90, :90]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: round_trip(image).tobytes(), range(8)))
    assert set(results) == {round_trip(image).tobytes()}


def test_strided_and_read_only_arrays_are_taken(photo):
    view = photo[::-3, ::2].swapaxes(0, 1)
    assert dncodec.encode(view) == dncodec.encode(view.copy())


@pytest.mark.parametrize("scale", [2, 4, 16, 1024])
def test_a_preview_is_the_picture_smaller(photo, scale):
    image = np.dstack([photo, photo[..., 0]])
    preview = np.asarray(dncodec.decode(dncodec.encode(image), scale=scale))
    expected = image
    for _ in range(scale.bit_length() - 1):
        expected = pixels.halve(expected)
    assert preview.shape == (-(-300 // scale), -(-451 // scale), 4)
    assert np.array_equal(preview[..., 3], expected[..., 3])
    assert psnr(expected, preview) > 24


def random_picture(photo, seed):
    random = np.random.default_rng(seed)
    rows, cols = random.choice([1, 2, 3, 5, 17, 40, 66], 2)
    channels, bits = random.integers(1, 5), random.choice([8, 8, 10, 12, 16])
    base = np.dstack([photo, photo])[50 : 50 + rows, 90 : 90 + cols, :channels].astype(int) << bits - 8
    noisy = base + random.normal(size=base.shape) * random.choice([0, 2, 2**bits])
    return noisy.clip(0, 2**bits - 1).astype(np.uint8 if bits == 8 else np.uint16)


@pytest.mark.parametrize("seed", range(40))
def test_lossless_gives_every_sample_back(photo, seed):
    image = random_picture(photo, seed)
    decoded = round_trip(image, lossless=True, model=["default", "fast"][seed % 2])
    assert np.array_equal(np.atleast_3d(decoded), image)


@pytest.mark.parametrize("seed", range(20))
def test_no_sample_is_off_by_more_than_max_error(photo, seed):
    image, bound = random_picture(photo, seed), [1, 2, 7, 300, 65535][seed % 5]
    assert np.abs(np.atleast_3d(round_trip(image, max_error=bound)).astype(int) - image).max() <= bound


def test_lossless_crosses_tiles_and_beats_exact_storage(photo):
    data = dncodec.encode(cut(photo, 520, 530), lossless=True)
    assert np.array_equal(dncodec.decode(data), cut(photo, 520, 530))
    assert len(dncodec.encode(photo, lossless=True)) < 0.85 * len(exact.pack(photo))


def test_lossless_learns_that_values_lie_on_a_lattice(photo):
    levels = photo[:200, :200, 1] // 4
    spread, packed = (8 * len(dncodec.encode(image, lossless=True)) for image in (levels * 4, levels))
    # A smooth prior would pay two more bits a sample.
    assert spread < packed + 1.2 * levels.size


@pytest.mark.parametrize("stride", [16, 257, 1024])
def test_unused_low_bits_cost_nothing(photo, stride):
    image = photo[:100, :100] // (4 if stride > 257 else 1)
    widened = image.astype(np.uint16) * stride
    data = dncodec.encode(widened, lossless=True)
    assert np.array_equal(dncodec.decode(data), widened)
    assert len(data) < 1.02 * len(dncodec.encode(image, lossless=True))
