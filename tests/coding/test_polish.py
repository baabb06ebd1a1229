import numpy as np
import pytest
from conformance.make import rewritten
from PIL import Image, ImageFilter

import dncodec
from dncodec import metrics
from dncodec.coding import polish


@pytest.mark.parametrize("planes", [1, 3])
def test_the_fit_finds_the_weights_that_made_the_original(planes):
    random = np.random.default_rng(0)
    padded = random.integers(-3000, 3000, (planes, 40, 40), np.int32)
    restored = padded[:, 4:-4, 4:-4] + random.integers(-500, 500, (planes, 32, 32), np.int32)
    active = random.choice(np.array([0, 1, 3], np.uint8), (32, 32))
    weights = tuple(random.integers(-40, 40, 9 * planes - 2).tolist())
    polish.apply(padded, original := restored.copy(), active, weights)
    sums = polish.moments(padded, restored, active, original)
    assert np.abs(np.subtract(polish.fit(sums, 10_000), weights)).max() <= 1
    assert polish.fit(sums, 5) == ()


def test_a_picture_with_blurred_colour_gains(photo):
    luma, *chroma = Image.fromarray(photo).convert("YCbCr").split()
    blurred = [plane.filter(ImageFilter.GaussianBlur(2)) for plane in chroma]
    image = np.asarray(Image.merge("YCbCr", [luma, *blurred]).convert("RGB"))
    data = dncodec.encode(image, 90)
    fitted, plain = (metrics.rmse(image, dncodec.decode(each)) for each in (data, rewritten(data, polish=())))
    assert fitted < 0.998 * plain


def test_no_weights_tint_a_grey_picture(photo):
    data = rewritten(dncodec.encode(photo[:64, :64, 1:2].repeat(3, 2), 60), polish=(50,) * 25)
    assert not np.ptp(dncodec.decode(data).pixels, axis=2).any()
