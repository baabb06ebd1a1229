"""Trains the three-stage GDN cascade on rate + lambda * distortion."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from dncodec.errors import ImageError
from dncodec.files.atomic import write_atomic
from dncodec.files.outputs import check_free
from dncodec.training.data import image_paths, read_images
from dncodec.training.soap import Soap
from dncodec.vision.cascade import REACH, pack
from dncodec.vision.cascade_network import CHANNELS, MEAN, SPREAD, Transforms

LAMBDAS = (0.0018, 0.0036, 0.0072, 0.0144)  # bits per pixel that one unit of squared error is worth
STEPS = 14_000
CHECKPOINT_STEPS = 1000
CROP = 128
CROPS_PER_RATE = 2
LEARNING_RATE = 0.001
ROUNDED_FROM = 0.6  # the fraction of training after which the synthesis sees rounded latents


class Trainee(nn.Module):
    """One pair of transforms; and for each lambda, gains around the quantizer and a factorized prior.

    The prior of a channel is a mixture of three logistics.
    """

    def __init__(self) -> None:
        super().__init__()
        self.transforms = Transforms()
        gain = torch.tensor(LAMBDAS).div(0.005).log().div(2)[:, None].repeat(1, CHANNELS[-1])
        self.log_gain_in, self.log_gain_out = nn.Parameter(gain), nn.Parameter(-gain)
        self.centre = nn.Parameter(torch.zeros(3, *gain.shape))
        self.log_scale = nn.Parameter(torch.tensor([-2.0, -1.0, 0.0])[:, None, None] + gain)
        self.logit = nn.Parameter(torch.zeros(3, *gain.shape))

    def mass(self, latents: Tensor) -> Tensor:
        """Return the prior's mass in a unit bin around each of (rates, channels, n) latents."""
        distance = (latents - self.centre[..., None]).abs()
        sharpness = (-self.log_scale[..., None]).exp()
        masses = torch.sigmoid((0.5 - distance) * sharpness) - torch.sigmoid((-0.5 - distance) * sharpness)
        return (self.logit.softmax(0)[..., None] * masses).sum(0)

    def forward(self, crops: Tensor, rounded: bool) -> tuple[Tensor, Tensor]:
        """Return bits per pixel and squared error for each lambda. The crops are dealt out in turn."""
        responses = self.transforms.analyse(crops).unflatten(0, (-1, len(LAMBDAS)))
        latents = responses * self.log_gain_in.exp()[..., None, None]
        noisy = latents + torch.rand_like(latents) - 0.5
        bits = -(self.mass(noisy.movedim(0, 2).flatten(2)) + 1e-9).log2().sum((1, 2))
        received = latents + (latents.round() - latents).detach() if rounded else noisy
        responses = (received * self.log_gain_out.exp()[..., None, None]).flatten(0, 1)
        decoded = self.transforms.synthesise(responses.contiguous(memory_format=torch.channels_last))
        error = (decoded - crops).square().mean((1, 2, 3)).view(-1, len(LAMBDAS)).mean(0)
        return bits * len(LAMBDAS) / crops[:, 0].numel(), error


def _crops(images: Sequence[np.ndarray], random: np.random.Generator) -> Tensor:
    """Return a batch of crops. Large images are drawn more often, but not in proportion: variety counts."""
    odds = np.sqrt([image.size for image in images])
    crops = []
    for index in random.choice(len(images), CROPS_PER_RATE * len(LAMBDAS), p=odds / odds.sum()):
        top, left = (random.integers(size - CROP + 1) for size in images[index].shape[:2])
        crop = images[index][top : top + CROP, left : left + CROP, :][:, :: random.choice([1, -1])]
        crops.append(crop.swapaxes(0, 1) if random.random() < 0.25 else crop)
    return torch.from_numpy(np.ascontiguousarray(np.stack(crops))).permute(0, 3, 1, 2).float()


@torch.no_grad()
def _start_from_pca(trainee: Trainee, crops: Tensor) -> None:
    """Start as a block transform coder: each stage keeps its input's principal components."""
    x = (crops - MEAN) / SPREAD
    downs = [layer for layer in trainee.transforms.analysis if isinstance(layer, nn.Conv2d)]
    ups = [layer for layer in trainee.transforms.synthesis if isinstance(layer, nn.ConvTranspose2d)]
    for down, up in zip(downs, ups[::-1], strict=True):
        stride, first = down.stride[0], int(down.padding[0])
        blocks = nn.functional.pixel_unshuffle(x, stride).movedim(1, 0).flatten(1)
        components = torch.linalg.eigh(blocks @ blocks.T).eigenvectors.T[-down.out_channels :].flip(0)
        window = slice(first, first + stride)
        for layer in (down, up):
            for parameter in layer.parameters():
                parameter.zero_()
            layer.weight[..., window, window] = components.unflatten(1, (-1, stride, stride))
        x = down(x)
    size = x.abs().mean((0, 2, 3)) * trainee.log_gain_in.exp()
    trainee.log_scale.copy_(torch.stack([(size * factor + 0.02).log() for factor in (0.15, 0.5, 1.5)]))


def fit(
    trainee: Trainee, images: Sequence[np.ndarray], steps: int, seed: int, after_step: Callable[[int], None]
) -> None:
    """Train `trainee` on (h, w, 3) uint8 images."""
    random = np.random.default_rng(seed)
    device = trainee.centre.device
    lambdas = torch.tensor(LAMBDAS, device=device)
    _start_from_pca(trainee, torch.cat([_crops(images, random) for _ in range(16)]).to(device))
    shared = list(trainee.transforms.parameters())
    filters = [Soap(weight) for weight in shared if weight.ndim == 4]
    groups = [[weight for weight in shared if weight.ndim < 4], list(trainee.parameters(recurse=False))]
    adam = torch.optim.Adam([{"params": group} for group in groups], betas=(0.9, 0.99), fused=True)
    for step in range(steps):
        rate = LEARNING_RATE * min((step + 1) / 50, 1 - step / steps)
        adam.param_groups[0]["lr"], adam.param_groups[1]["lr"] = rate / 2, rate * 8
        bpp, error = trainee(_crops(images, random).to(device), step >= ROUNDED_FROM * steps)
        trainee.zero_grad()
        (bpp + lambdas * error).mean().backward()
        nn.utils.clip_grad_norm_(trainee.parameters(), 1.0)
        adam.step()
        for optimiser in filters:
            optimiser.step(rate)
        after_step(step + 1)


@torch.no_grad()
def rate_points(trainee: Trainee) -> list[bytes]:
    """Return a weights file for each lambda."""
    integers = torch.arange(-REACH, REACH + 1).to(trainee.centre)
    masses = trainee.mass(integers).cpu().numpy()
    gains = torch.stack([trainee.log_gain_in, trainee.log_gain_out], dim=1).exp().cpu().numpy()
    return [pack(trainee.transforms, *point) for point in zip(gains, masses, strict=True)]


def train_cascade(
    folder: Path,
    output: Path,
    *,
    steps: int = STEPS,
    seed: int = 0,
    device: str = "cpu",
    force: bool = False,
    progress: Callable[[float], None] | None = None,
) -> list[Path]:
    """Train on the images under `folder`, and return the weights files written in the folder `output`.

    There is one for each lambda, lowest rate first. They are also written every `CHECKPOINT_STEPS` steps,
    so an interrupted run leaves usable weights.
    """
    paths = [output / f"rate{number + 1}.npz" for number in range(len(LAMBDAS))]
    for path in paths:
        check_free(path, [], force)
    images = [
        np.broadcast_to(image, (*image.shape[:2], 3))
        for image in read_images(image_paths(folder))
        if min(image.shape[:2]) >= CROP
    ]
    if not images:
        raise ImageError(f"{folder}: no images of at least {CROP}x{CROP} pixels to train on")
    torch.manual_seed(seed)
    trainee = Trainee().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def after_step(step: int) -> None:
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            for path, data in zip(paths, rate_points(trainee), strict=True):
                write_atomic(path, data, replace=force or step > CHECKPOINT_STEPS)
        if progress:
            progress(step / steps)

    fit(trainee, images, steps, seed, after_step)
    return paths
