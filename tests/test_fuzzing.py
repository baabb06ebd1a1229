"""Quick, seeded runs of the fuzz targets. CI repeats them with bounds checks in the kernels."""

import dataclasses
from collections import Counter

import numpy as np
import pytest
import reference
from fuzzing.targets import CONFORMANCE, EDIT, TARGETS, with_right_crcs
from fuzzing.tiny_model import tiny_model

import dncodec
from dncodec.coding.encoder import Encoder
from dncodec.container.header import Gain


def mutated(seed, random):
    if len(seed) <= EDIT.size:
        return random.bytes(EDIT.size)
    data = bytearray(seed)
    for _ in range(random.integers(1, 4)):
        # Headers are short, and matter most.
        position = random.integers(min(len(data), random.choice([40, len(data), len(data)])))
        new = random.choice([data[position] ^ 1 << random.integers(8), random.integers(256), 0, 255])
        length = random.choice([1, 1, 1, 12])
        data[position : position + length] = bytes([new]) * len(data[position : position + length])
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_any_input_gives_a_picture_or_a_codec_error(name):
    (target, seeds), random, outcomes = TARGETS[name], np.random.default_rng(0), Counter()
    seeds = seeds()
    for index in range(120):
        try:
            outcomes[type(target(mutated(seeds[index % len(seeds)], random)))] += 1
        except dncodec.CodecError:
            outcomes[dncodec.CodecError] += 1
    # Damage must get past the outer layers, or the run shows little.
    assert outcomes[dncodec.CodecError] > 10
    assert outcomes[dncodec.Picture] > 5 or name in ("container", "repaired")


def test_repairing_restores_every_checksum():
    data = (CONFORMANCE / "lossy-metadata.dnc").read_bytes()
    ends = np.cumsum([size for _, size in dncodec.info(data).sections])
    damaged = bytearray(data)
    for end in ends:
        damaged[end - 4 : end] = bytes(4)
    assert with_right_crcs(bytes(damaged)) == data


@pytest.mark.parametrize("seed", range(16))
def test_both_decoders_agree_on_a_random_model_and_extreme_headers(seed, tmp_path):
    """A random model predicts wildly, which reaches the clamps that real files do not."""
    random, model = np.random.default_rng(seed), tiny_model(seed)
    (tmp_path / "model").write_bytes(model)
    depth, planes = random.choice([8, 16]), random.choice([1, 3, 3])
    image = random.integers(1 << depth, size=(*random.integers(1, 30, 2), planes)).astype(f"uint{depth}")
    encoder = Encoder(dncodec.Picture(image), dncodec.Options(model=tmp_path / "model"), 1)
    weights = tuple(random.integers(-64, 64, 5).tolist())
    axes = tuple((64 * np.eye(3, dtype=int).ravel() + random.integers(-30, 30, 9)).tolist())
    encoder.header = dataclasses.replace(
        encoder.header,
        log_step=int(random.choice([1024, 2000, 3000, 5120])),
        gain=Gain(int(random.choice([0, 20, 128])), int(random.integers(17)), weights),
        axes=axes if planes == 3 else (),
    )
    walk, coded = encoder._code(encoder.header)
    polish = tuple(random.integers(-128, 128, 9 * planes - 2).tolist())
    walk.header = dataclasses.replace(walk.header, polish=polish if seed % 2 else ())
    for data in encoder._file(walk, coded), encoder._with_residual(random.choice([0, 0, 3])):
        ours = np.atleast_3d(dncodec.decode(data, model=tmp_path / "model").pixels)
        assert np.array_equal(reference.decode(data, [model])[0], ours)
