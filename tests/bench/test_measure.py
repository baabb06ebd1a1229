import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from dncodec.errors import CodecError
from dncodec.models import catalog
from dncodec_bench import ours, peers
from dncodec_bench.measure import measure, setting_for_size
from dncodec_bench.plan import lossy_plan


def test_a_point_holds_the_size_and_the_error_of_a_real_file(photo):
    file = io.BytesIO()
    Image.fromarray(photo).save(file, "JPEG", quality=50, optimize=True)
    error = np.sqrt(np.mean((np.asarray(Image.open(file), float) - photo) ** 2))
    point = measure(peers.jpeg("rmse"), photo, 50, ["rmse"], None)
    assert point.size == len(file.getvalue())
    assert point.scores == {"rmse": pytest.approx(error)}


@pytest.mark.parametrize("name", ["jpeg2000", "jpeg", "avif", "webp", "jxl"])
@pytest.mark.parametrize("grey", [False, True])
def test_each_peer_gets_larger_and_better_along_its_grid(photo, name, grey):
    codec = peers.LOSSY[name]("rmse")
    assert [setting for setting in codec.ladder if setting in codec.grid] == list(codec.grid)
    pixels = photo[..., 1].copy() if grey else photo
    low, high = (measure(codec, pixels, codec.grid[index], ["rmse"], None) for index in (1, -1))
    assert low.size < high.size
    assert low.scores["rmse"] > 2 * high.scores["rmse"]


@pytest.mark.parametrize("grey", [False, True])
def test_the_setting_of_jpeg_2000_is_bits_per_pixel(photo, grey):
    data = peers.jpeg2000("rmse").encode(photo[..., 1].copy() if grey else photo, 2)
    assert 8 * len(data) / (96 * 128) == pytest.approx(2, rel=0.1)


def test_avif_is_tuned_for_each_metric_and_the_other_peers_are_measured_once():
    plan = lossy_plan(["default"], ["rmse"], ["avif", "avif"], ["ssimulacra2"], None, 45)
    assert [(entry.codec.name, entry.metrics) for entry in plan.entries[1:]] == [
        ("JPEG 2000", ("rmse", "ssimulacra2")),
        ("JPEG", ("rmse", "ssimulacra2")),
        ("AVIF speed 6", ("rmse",)),
        ("AVIF speed 6", ("ssimulacra2",)),
    ]
    assert "'psnr'" in plan.entries[-2].codec.options
    assert "'iq'" in plan.entries[-1].codec.options


@pytest.mark.parametrize("make", [ours.lossy, ours.lossless])
@pytest.mark.parametrize(("model", "others"), [("default", ["screen"]), ("fast", [])])
def test_the_version_has_the_id_of_each_model_that_may_code_an_image(make, model, others):
    ids = [catalog.model_id(catalog.read_model(name)).hex() for name in (model, *others)]
    assert re.findall(r"\b[0-9a-f]{10}\b", make(model).version) == ids


def test_at_equal_bytes_a_peer_gets_its_smallest_file_that_is_no_smaller(photo):
    codec = peers.jpeg("rmse")
    quality = setting_for_size(codec, photo, 2500, [])
    assert len(codec.encode(photo, quality - 1)) < 2500 <= len(codec.encode(photo, quality))


def test_a_lossless_codec_that_changes_one_sample_is_an_error(photo):
    png = peers.lossless()[0]

    def decode(data):
        pixels = png.decode(data).copy()
        pixels[-1, -1, 0] ^= 1
        return pixels

    with pytest.raises(CodecError, match="differ"):
        measure(replace(png, decode=decode), photo, 0, [], None)


def test_the_cache_answers_only_for_the_same_pixels_settings_version_and_metrics(photo, tmp_path):
    codec = peers.jpeg("rmse")
    first = measure(codec, photo, 50, ["rmse"], tmp_path)
    assert not first.cached
    assert measure(codec, photo, 50, ["rmse"], tmp_path) == replace(first, cached=True)
    for other in (
        replace(codec, version="next"),
        replace(codec, options="other"),
        replace(codec, peer=False),
    ):
        assert not measure(other, photo, 50, ["rmse"], tmp_path).cached
    for pixels in (photo ^ 1, photo.reshape(128, 96, 3)):
        assert not measure(codec, pixels, 50, ["rmse"], tmp_path).cached
    assert not measure(codec, photo, 51, ["rmse"], tmp_path).cached
    assert not measure(codec, photo, 50, ["rmse", "nlpd"], tmp_path).cached


def test_a_damaged_cache_is_measured_again(photo, tmp_path):
    first = measure(peers.jpeg("rmse"), photo, 50, ["rmse"], tmp_path)
    next(tmp_path.iterdir()).write_bytes(b"{\xff")
    assert measure(peers.jpeg("rmse"), photo, 50, ["rmse"], tmp_path).scores == first.scores


@pytest.mark.parametrize(("metric", "sign"), [("ssimulacra2", 1), ("nlpd", -1)])
def test_perceptual_metrics_prefer_the_better_file(photo, metric, sign):
    low, high = (measure(peers.jpeg(metric), photo, quality, [metric], None) for quality in (10, 90))
    assert sign * (high.scores[metric] - low.scores[metric]) > 0
