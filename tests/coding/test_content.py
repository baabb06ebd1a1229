import numpy as np
import pytest
from PIL import Image, ImageDraw

import dncodec
from dncodec import metrics
from dncodec.coding import content


@pytest.fixture(scope="module")
def page(photo):
    image = Image.new("RGB", (320, 200), (28, 30, 36))
    image.paste(Image.fromarray(photo[:50, :60]), (250, 140))
    for line in range(9):
        ImageDraw.Draw(image).text(
            (4, 20 * line),
            f"{7**line} sphinxes of black quartz, judging"[line:],
            "white",
            font_size=12 + line,
        )
    return np.asarray(image)


def test_the_larger_models_hand_drawn_pictures_to_screen(page, photo):
    for image, expected in (page, ["fast", "screen", "screen"]), (photo, ["fast", "default", "best"]):
        files = [dncodec.encode(image, 30, model=model) for model in ("fast", "default", "best")]
        assert [dncodec.info(data).model_name for data in files] == expected


def test_a_photo_is_not_drawn_for_its_flat_surround_or_its_depth(photo):
    assert not content.is_drawn(np.pad(photo, [(300, 300), (300, 300), (0, 0)], constant_values=255))
    assert not content.is_drawn(photo.astype(np.uint16) * 257)
    assert not content.is_drawn(photo[..., :1] // 4)


def test_a_page_is_drawn_in_grey_and_in_16_bits(page):
    assert content.is_drawn(page[..., :1])
    assert content.is_drawn(page.astype(np.uint16) * 257)


def test_the_axes_follow_a_picture_of_one_hue(photo):
    grey = photo[..., :1].astype(float)
    tinted = np.rint(grey * [0.2, 1, 0.3]).astype(np.uint8)
    turned = np.reshape(content.chroma_axes(tinted), (3, 3)) / 64
    hue = [0, (0.2 - 0.3) / 2**0.5, (0.2 - 2 + 0.3) / 6**0.5]
    assert abs(hue @ turned[:, 2]) < 0.02
    assert metrics.rmse(tinted, dncodec.decode(dncodec.encode(tinted))) < 3
    assert content.chroma_axes(photo[..., :1].repeat(3, axis=2)) == ()
