"""Times the Python API and the Pillow plugin: pixels to bytes, and bytes to pixels."""

import io
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

import dncodec
from dncodec.options import DEFAULT_QUALITY
from dncodec_bench import ours, peers
from dncodec_bench.codec import Codec
from dncodec_bench.images import Pixels
from dncodec_bench.speed import inputs
from dncodec_bench.speed.rig import Rig, Row, psnr_of

# The parts that vary one thing take only this many of the photos.
FEW = 3


def _beside(
    rig: Rig, codecs: Sequence[Codec], pixels: Pixels, quality: float, repeats: int | None = None
) -> np.ndarray:
    """Return (encode ms, decode ms) of our codecs at `quality`, and of peers at the first codec's RMSE."""
    # Searching a large picture would take far longer than timing it.
    sample = pixels[:1024, :1536]
    psnr = psnr_of(codecs[0], sample, quality)
    settings = [rig.matched(codec, sample, psnr) if codec.peer else quality for codec in codecs]
    files: dict[str, bytes] = {}

    def encode(codec: Codec, setting: float) -> None:
        files[codec.name] = codec.encode(pixels, setting)

    def decode(codec: Codec) -> None:
        codec.decode(files[codec.name])

    actions = []
    for codec, setting in zip(codecs, settings, strict=True):
        # A cached match leaves a peer's libraries unloaded.
        codec.decode(codec.encode(ours.specimen(), setting))
        actions += [partial(encode, codec, setting), partial(decode, codec)]
    return np.reshape(rig.fastest(*actions, repeats=repeats), (-1, 2))


def _mean_beside(rig: Rig, *codecs: Codec) -> np.ndarray:
    # Many photos are repeats enough.
    repeats = max(1, rig.repeats * 8 // max(8, len(rig.photos)))
    return np.mean([_beside(rig, codecs, photo, DEFAULT_QUALITY, repeats) for photo in rig.photos], 0)


def ratios(rig: Rig) -> Iterator[Row]:
    """All the photos at the default quality, peers at the same RMSE"""
    avif, jpeg2000 = peers.avif("rmse"), peers.jpeg2000("rmse")
    own, best, av1, j2k = _mean_beside(rig, ours.lossy(), ours.lossy("best"), avif, jpeg2000)
    yield Row("default encode", own[0], "AVIF speed 6 encode", av1[0], 0.5)
    yield Row("default encode", own[0], "JPEG 2000 encode", j2k[0])
    yield Row("default decode", own[1], "JPEG 2000 decode", j2k[1], 7)
    yield Row("default decode", own[1], "AVIF decode", av1[1])
    yield Row("best encode", best[0], "default encode", own[0], 8)
    yield Row("best decode", best[1], "default decode", own[1], 8)
    own, j2k = _mean_beside(rig, ours.lossy("fast"), jpeg2000)
    yield Row("fast encode", own[0], "JPEG 2000 encode", j2k[0], 1)
    yield Row("fast decode", own[1], "JPEG 2000 decode", j2k[1], 3)


def matrix(rig: Rig) -> Iterator[Row]:
    """Sizes, kinds of content and qualities, peers at the same RMSE or as near as they get"""
    photo = rig.photos[0]
    screenshot = inputs.screenshot(photo) if rig.screenshot is None else rig.screenshot
    contents = {"photo": photo, "screenshot": screenshot, "noise": inputs.noise()}
    cases = [(name, pixels, quality) for name, pixels in contents.items() for quality in (25, 75, 100)]
    cases.insert(0, ("thumbnail", inputs.thumbnail(photo), DEFAULT_QUALITY))
    cases.append((f"{rig.large:g} MP", inputs.mosaic(rig.photos, rig.large), DEFAULT_QUALITY))
    codecs = ours.lossy(), peers.avif("rmse"), peers.jpeg2000("rmse")
    for name, pixels, quality in cases:
        own, av1, j2k = _beside(rig, codecs, pixels, quality, 1 if pixels.size > 2e6 else None)
        yield Row(f"{name}, -q {quality:g}, encode", own[0], "AVIF speed 6 encode", av1[0])
        yield Row(f"{name}, -q {quality:g}, decode", own[1], "JPEG 2000 decode", j2k[1])


def _mode_times(rig: Rig, photo: Pixels) -> dict[str, float]:
    encode, decode = partial(dncodec.encode, threads=1), partial(dncodec.decode, threads=1)
    cases: dict[str, tuple[np.ndarray, dict[str, Any]]] = {
        "default": (photo, {}),
        "lossless": (photo, {"lossless": True}),
        "max error 2": (photo, {"max_error": 2}),
        "perceptual": (photo, {"tune": "perceptual"}),
        "grey": (photo[..., 1].copy(), {}),
        "alpha": (inputs.with_alpha(photo), {}),
        "16 bits": (inputs.deep(photo), {}),
    }
    actions: dict[str, Any] = {}
    for name, (pixels, options) in cases.items():
        actions[f"{name}, encode"] = partial(encode, pixels, **options)
        actions[f"{name}, decode"] = partial(decode, actions[f"{name}, encode"]())
    actions["target of 0.5 bpp, encode"] = partial(encode, photo, bpp=0.5)
    actions["target of 36 dB, encode"] = partial(encode, photo, psnr=36)
    for scale in (2, 8):
        actions[f"preview at 1/{scale}, decode"] = partial(actions["default, decode"], scale=scale)
    # The first round may compile a kernel.
    return dict(zip(actions, rig.fastest(*actions.values(), repeats=2), strict=True))


def modes(rig: Rig) -> Iterator[Row]:
    """Lossless, alpha, 16 bits, targets and previews, against the default"""
    times = [_mode_times(rig, photo) for photo in rig.photos[:FEW]]
    means = {name: float(np.mean([each[name] for each in times])) for name in times[0]}
    for name, value in means.items():
        mode, step = name.split(", ")
        if mode != "default":
            budget = 4 if mode.startswith(("lossless", "target")) else None
            yield Row(name, value, f"default {step}", means[f"default, {step}"], budget)


def plugin(rig: Rig) -> Iterator[Row]:
    """The Pillow plugin against the API, both on all cores"""
    photo = rig.photos[0]
    image, data = Image.fromarray(photo), dncodec.encode(photo)
    save, encode, load, decode = rig.fastest(
        lambda: image.save(io.BytesIO(), "DNC"),
        lambda: dncodec.encode(photo),
        lambda: Image.open(io.BytesIO(data)).load(),
        lambda: dncodec.decode(data),
    )
    yield Row("Image.save", save, "dncodec.encode", encode)
    yield Row("Image.open", load, "dncodec.decode", decode)


def _round_trip(rig: Rig, pixels: Pixels, threads: int) -> list[float]:
    # Past the size of one tile, so that everything is compiled and loaded.
    dncodec.decode(dncodec.encode(pixels[:1200, :1200], threads=threads), threads=threads)
    files = []
    return rig.fastest(
        lambda: files.append(dncodec.encode(pixels, threads=threads)),
        lambda: dncodec.decode(files[0], threads=threads),
        repeats=1,
    )


def threads(rig: Rig) -> Iterator[Row]:
    """One large photo on two threads"""
    pixels = inputs.mosaic(rig.photos, rig.large)
    one, two = (_round_trip(rig, pixels, count) for count in (1, 2))
    for step, alone, shared in zip(("encode", "decode"), one, two, strict=True):
        yield Row(f"{rig.large:g} MP {step}, two threads", shared, "one thread", alone, 0.6)


def scaling(rig: Rig) -> Iterator[Row]:
    """Time per megapixel as the picture grows tenfold"""
    sizes = rig.huge / 10, rig.huge
    small, huge = (np.divide(_round_trip(rig, inputs.mosaic(rig.photos, n), 1), n) for n in sizes)
    for step, before, after in zip(("encode", "decode"), small, huge, strict=True):
        yield Row(f"{sizes[1]:g} MP {step}", after, f"{sizes[0]:g} MP", before, 1.2, "ms/MP")
