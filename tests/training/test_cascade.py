import io
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from dncodec.errors import CodecError, FormatError, ImageError, ModelError
from dncodec.training import cascade as training
from dncodec.training.soap import Soap
from dncodec.vision.cascade import load
from dncodec.vision.cascade_network import Normalization

ROOT = Path(__file__).parents[2]
WEIGHTS = sorted((ROOT / "bench" / "cascade").glob("*.npz"))
CAT = np.asarray(Image.open(ROOT / "sample_images" / "chelsea.png"))


def rmse(a, b):
    return np.sqrt(np.mean((np.asarray(a, float) - b) ** 2))


def jpeg_rmse(pixels, size):
    """Return the error of the smallest JPEG that has at least `size` bytes."""
    for quality in range(1, 100):
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, "JPEG", quality=quality, optimize=True)
        if file.tell() >= size:
            return rmse(Image.open(file), pixels)


def test_shipped_weights_rise_in_rate_and_beat_jpeg():
    assert len(WEIGHTS) == 4 and sum(path.stat().st_size for path in WEIGHTS) < 5e6
    sizes, errors = [], []
    for codec in map(load, WEIGHTS):
        data = codec.encode(CAT)
        sizes.append(len(data))
        errors.append(rmse(codec.decode(data), CAT))
        assert errors[-1] < 0.9 * jpeg_rmse(CAT, len(data))
    assert sizes == sorted(sizes) and errors == sorted(errors, reverse=True)


@pytest.mark.parametrize(
    "pixels", [CAT[:1, :1], CAT[:17, :33], CAT[:40, :16, 1], np.full((20, 20), 255, np.uint8)]
)
def test_any_size_and_grey_come_back(pixels):
    decoded = load(WEIGHTS[-1]).decode(load(WEIGHTS[-1]).encode(pixels))
    assert (decoded.shape, decoded.dtype) == (pixels.shape, np.uint8)
    assert rmse(decoded, pixels) < 10


def test_damaged_streams_and_those_of_other_weights_are_refused():
    codec = load(WEIGHTS[0])
    data = codec.encode(CAT[:64, :64])
    for bad in (b"", data[:-1], b"\xff" + data[1:], load(WEIGHTS[1]).encode(CAT[:64, :64])):
        with pytest.raises(FormatError):
            codec.decode(bad)


@pytest.mark.parametrize("pixels", [CAT.astype(np.uint16), np.zeros((8, 8, 4), np.uint8), CAT[:0]])
def test_samples_that_it_would_lose_are_refused(pixels):
    with pytest.raises(ImageError):
        load(WEIGHTS[0]).encode(pixels)


def test_other_files_are_not_weights(tmp_path):
    np.savez(tmp_path / "other.npz", gains=np.ones(3))
    (tmp_path / "cut.npz").write_bytes(WEIGHTS[0].read_bytes()[:5000])
    for path in (tmp_path / "other.npz", tmp_path / "cut.npz", ROOT / "sample_images" / "camera.png"):
        with pytest.raises(ModelError):
            load(path)


@torch.no_grad()
def test_gdn_and_igdn_follow_their_equations():
    gamma, x = torch.tensor([[1.0, 0.25], [0.25, 4.0]]), torch.tensor([1.0, -2.0])
    for inverse, power in ((False, -0.5), (True, 0.5)):
        layer = Normalization(2, inverse=inverse)
        layer.root_gamma.copy_(gamma.sqrt())
        assert torch.allclose(layer(x.view(1, 2, 1, 1)).ravel(), x * (1 + gamma @ x**2) ** power, rtol=1e-4)


def test_soap_solves_a_badly_conditioned_problem():
    torch.manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(6, 6)).Q * torch.logspace(0, -2, 6)
    weight = torch.randn(4, 6, 1, 1, requires_grad=True)
    optimiser = Soap(weight)
    for step in range(400):
        weight.grad = None
        (weight.flatten(1) @ mixing).square().sum().backward()
        optimiser.step(0.1 * (1 - step / 400))
    assert weight.abs().max() < 0.05


def test_training_writes_working_codecs_and_keeps_earlier_ones(tmp_path):
    done = []
    paths = training.train_cascade(ROOT / "sample_images", tmp_path, steps=3, progress=done.append)
    assert done[-1] == 1 and sorted(tmp_path.iterdir()) == paths
    codec = load(paths[-1])
    assert rmse(codec.decode(codec.encode(CAT)), CAT) < 12
    with pytest.raises(CodecError, match="exists"):
        training.train_cascade(ROOT / "sample_images", tmp_path, steps=3)
    with pytest.raises(ImageError, match="no images"):
        training.train_cascade(tmp_path, tmp_path / "more", steps=3)


def test_force_does_not_replace_a_link(tmp_path):
    (tmp_path / "rate2.npz").symlink_to("elsewhere")
    with pytest.raises(CodecError, match="not a regular file"):
        training.train_cascade(ROOT / "sample_images", tmp_path, steps=1, force=True)
