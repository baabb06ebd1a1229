import numpy as np
import pytest

from dncodec.transform import colour
from dncodec.transform.fixed import FRACTION


@pytest.mark.parametrize("planes", [1, 3])
@pytest.mark.parametrize("span", [255, 1023, 4095])
@pytest.mark.parametrize("axes", [(), (64, 0, 0, 0, 45, -45, 0, 45, 45), (64, -18, 28, 0, 107, 0, 0, 11, 58)])
def test_samples_of_up_to_12_bits_come_back_exactly(planes, span, axes):
    samples = np.random.default_rng(0).integers(0, span + 1, (40, 50, planes))
    assert np.array_equal(colour.from_opponent(colour.to_opponent(samples, span, axes), span, axes), samples)


def test_squared_error_is_kept():
    a, b = np.random.default_rng(1).integers(0, 256, (2, 30, 30, 3))
    difference = (colour.to_opponent(a, 255) - colour.to_opponent(b, 255)) / (1 << FRACTION)
    assert np.square(difference).sum() == pytest.approx(np.square(a - b).sum(), rel=1e-4)


def test_grey_is_the_first_plane():
    grey = np.arange(256).reshape(16, 16, 1)
    planes = colour.to_opponent(grey.repeat(3, axis=2), 255)
    assert np.array_equal(planes[:1], colour.to_opponent(grey, 255))
    assert not planes[1:].any()


def test_overshoot_is_clamped():
    planes = np.array([[[1 << 29, -1 << 29]]], np.int32)
    assert colour.from_opponent(planes, 255).ravel().tolist() == [255, 0]
