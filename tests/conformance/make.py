"""Writes the conformance files that are missing, and adds their hashes to `files.json`.

A file that exists is never written again: it stands for those that users hold.
"""

import dataclasses
import hashlib
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

import dncodec
from dncodec.coding.encoder import Encoder
from dncodec.container.sections import OPTIONAL, Section, read_file, write_file
from dncodec.metadata import Density, Text

HERE = Path(__file__).parent
METADATA = dncodec.Metadata(
    icc=b"stands for a profile",
    colour_chunks=(("gAMA", (45455).to_bytes(4, "big")), ("cICP", bytes([1, 13, 0, 1]))),
    exif=b"II*\0\x08\0\0\0\0\0\0\0\0\0",
    xmp=b"<x:xmpmeta xmlns:x='adobe:ns:meta/'/>",
    density=Density(300.0, 150.5),
    text=(Text("Title", "Кошка\non a rug", "ru", "Название"), Text("Comment", "")),
)


def sample(name):
    return np.asarray(Image.open(HERE.parents[1] / "sample_images" / f"{name}.png"))


def encode(image, tile_bits=9, **options):
    """`dncodec.encode`, with a choice of tiles."""
    picture = image if isinstance(image, dncodec.Picture) else dncodec.Picture(np.ascontiguousarray(image))
    encoder = Encoder(picture, dncodec.Options(**options), 1)
    encoder.header = dataclasses.replace(encoder.header, tile_bits=tile_bits)
    return encoder.encode()


def rewritten(data, change=lambda sections: sections, **fields):
    """Return an altered file whose checksums are right."""
    contents = read_file(data)
    return write_file(dataclasses.replace(contents.header, **fields), change(contents.sections))


def screenshot(photo):
    page = Image.new("RGB", (120, 72), (30, 32, 40))
    page.paste(Image.fromarray(photo[:16, :20]), (95, 50))
    for line, colour in enumerate(["white", "orange", "skyblue", "grey"]):
        ImageDraw.Draw(page).text(
            (3, 2 + 15 * line), "Quick zephyrs blow"[line:], colour, font_size=11 + line
        )
    return np.asarray(page)


def cases():
    """Return each file's bytes, under a name that starts with its mode."""
    random = np.random.default_rng(0)
    cat, cup, camera = sample("chelsea"), sample("coffee"), sample("camera")
    face, eye, grey = sample("astronaut")[70:131, 180:255], cat[90:127, 150:191], camera[120:165, 230:283]
    deep = (eye.astype(np.uint16) << 8) + random.integers(256, size=eye.shape, dtype=np.uint16)
    ramp = np.add.outer(np.arange(37), 5 * np.arange(41))
    alpha = ramp.astype(np.uint8)
    # Flat, grey and coloured blocks, so that tiles have every mode.
    mixed = np.full((150, 230, 3), 200, np.uint8)
    mixed[:70, :90], mixed[80:, 140:] = cup[100:170, 250:340], camera[100:170, 200:290, None]
    noise = random.integers(256, size=(20, 24, 3), dtype=np.uint8)
    colours = random.integers(256, size=(200, 4), dtype=np.uint8)
    return {
        **{f"lossy-{model}": encode(face, model=model) for model in ("fast", "default", "best")},
        "lossy-screen": encode(screenshot(eye), quality=40),
        "lossy-perceptual": encode(face, tune="perceptual"),
        "lossy-paper": encode(face, tune="paper", model="fast"),
        "lossy-q0": encode(cat[::2, ::3], quality=0),
        "lossy-q100-16": encode(deep, quality=100),
        "lossy-grey": encode(grey),
        "lossy-grey-alpha": encode(np.dstack([grey[:37, :41], alpha]), model="best", quality=50),
        "lossy-alpha": encode(np.dstack([eye, alpha]), model="fast"),
        "lossy-alpha-16": encode(np.dstack([deep, 200 * ramp.astype(np.uint16)]), quality=60),
        "lossy-grey-alpha-16": encode(np.dstack([deep[..., 0], ramp.astype(np.uint16)]), model="fast"),
        "lossy-grey-12": encode(1000 + 16 * grey.astype(np.uint16), model="fast", quality=85),
        "lossy-noise": encode(noise, quality=45),
        "lossy-metadata": encode(dncodec.Picture(eye, METADATA), model="fast", quality=30),
        "lossy-optional-section": rewritten(encode(eye), lambda rest: [Section(OPTIONAL, b"?"), *rest]),
        # Small files do not earn a polish of their own.
        "lossy-polish": rewritten(encode(mixed[50:90, 60:150]), polish=random.integers(-30, 30, 25).tolist()),
        "lossy-grey-polish": rewritten(encode(grey), polish=[127, -128, 9, -7, 5, -3, 1]),
        "lossy-one-row": encode(cat[150:151], quality=50),
        "lossy-one-column": encode(cup[:, 300:301], model="fast", quality=50),
        "lossy-thin-tiles": encode(cat[140:145], tile_bits=6, model="fast", quality=60),
        "lossy-flat-areas": encode(mixed[50:110, 60:190]),
        "lossy-grey-flat-areas": encode(mixed[20:140, 50:160, 1], quality=50),
        "lossy-small-tiles": encode(mixed, tile_bits=6, model="fast", quality=55),
        **{
            f"lossless-{model}": encode(eye, model=model, lossless=True)
            for model in ("fast", "default", "best")
        },
        "lossless-screen": encode(eye[:30, :33], model="screen", lossless=True),
        "lossless-grey": encode(grey, lossless=True),
        "lossless-alpha-16": encode(np.dstack([deep, deep[..., 0] & 0x8000]), model="fast", lossless=True),
        "lossless-stride-16": encode(7 + 64 * (deep[..., 1] >> 6), model="fast", lossless=True),
        "lossless-small-tiles": encode(cup[100:167, 200:270], tile_bits=6, model="fast", lossless=True),
        "near-lossless": encode(eye, max_error=2),
        "near-lossless-clipped": encode(
            (3 * eye.astype(int) - 150).clip(0, 255).astype(np.uint8), max_error=4
        ),
        "near-lossless-16": encode(deep, model="fast", max_error=300),
        "exact-one-pixel": encode(eye[:1, :1]),
        "exact-flat": encode(np.full((33, 35, 3), 77, np.uint8)),
        **{
            f"exact-palette-{count}": encode(colours[random.integers(count, size=(29, 31))], lossless=True)
            for count in (2, 3, 11, 200)
        },
        "exact-ramp": encode(
            np.dstack([ramp, ramp + ramp[0], ramp + 9 * ramp[:, :1]]).astype(np.uint8), lossless=True
        ),
        "exact-repeats-16": encode(np.tile(deep[:12, :25], (6, 4, 1)), lossless=True),
        # As users' files are. The reference decoder would take too long over these.
        "large-default": encode(cup),
        "large-best": encode(cup, model="best", quality=45, tune="perceptual"),
        "large-screen": encode(np.tile(screenshot(eye), (3, 5, 1)), quality=5, model="screen"),
        "large-lossless": encode(cup[150:210], lossless=True),
    }


def record(pixels):
    """Return a picture's entry in `files.json`."""
    digest = hashlib.sha256(pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()).hexdigest()
    return {"shape": list(np.atleast_3d(pixels).shape), "depth": 8 * pixels.itemsize, "sha256": digest}


def main():
    index = HERE / "files.json"
    known = json.loads(index.read_text()) if index.exists() else {}
    for name, data in cases().items():
        if name not in known:
            assert name.startswith((dncodec.info(data).mode, "large")), f"{name} has another mode"
            (HERE / f"{name}.dnc").write_bytes(data)
            known[name] = record(dncodec.decode(data).pixels)
    lines = (f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in known.items())
    index.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
