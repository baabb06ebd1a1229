import numpy as np
import pytest
import safetensors.numpy

import dncodec
from dncodec.models import catalog, file, runtime
from dncodec.models.network import ZERO, Convolutional

FIRST = "prior.passes.0"


def plain(layer, inputs):
    """The layer as the format defines it, in integers alone."""
    sums, unit = inputs @ layer.weights.T.astype(np.int64) + layer.bias, 1 << layer.shift.astype(np.int64)
    floor, rest = np.divmod(sums, unit)
    return floor, np.clip(floor + (2 * rest + floor % 2 > unit), 0, 255)


@pytest.mark.parametrize("name", catalog.shipped_names())
def test_onnxruntime_computes_what_plain_integers_do(name):
    model, random = file.loads(catalog.read_model(name)), np.random.default_rng(0)
    chains = [[each.network for each in prior.passes] for prior in (model.prior, model.residual)]
    for chain in chains + ([[model.restoration.network]] if model.restoration else []):
        state = None
        for network in chain:
            spatial, known = isinstance(network, Convolutional), 0 if state is None else state.shape[2]
            width = network.blocks[0].hidden.weights.shape[1] // (9 if spatial else 1) - known
            spread = random.choice([3, 30, 300], (18, 21, 1))
            inputs = (ZERO + spread * random.normal(size=(18, 21, width))).clip(0, 255).astype(np.uint8)
            expected, source = state, inputs if state is None else np.dstack([state, inputs])
            for block in network.blocks:
                if spatial:
                    source = np.dstack(
                        [source[y : y - 2 or None, x : x - 2 or None] for y, x in np.ndindex(3, 3)]
                    )
                    expected = None if expected is None else expected[1:-1, 1:-1]
                update = plain(block.update, plain(block.hidden, source)[1])[1]
                source = expected = update if expected is None else np.clip(expected + update - ZERO, 0, 255)
            state, heads = runtime.run(network, inputs, state)
            assert np.array_equal(state, expected)
            assert np.array_equal(heads, plain(network.head, expected)[0])


@pytest.mark.parametrize("name", catalog.shipped_names())
def test_a_model_is_written_as_it_was_read(name):
    assert file.dumps(file.loads(catalog.read_model(name))) == catalog.read_model(name)


def altered(name, change):
    arrays = safetensors.numpy.load(catalog.read_model("fast"))
    arrays[name] = change(arrays.get(name))
    return safetensors.numpy.save(
        {key: np.ascontiguousarray(value) for key, value in arrays.items() if value is not None}
    )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("version", lambda a: a + 1),
        ("tables", lambda a: a * 0),
        ("tables", lambda a: np.stack([a[0], a[1] * 0 + 65536])),
        ("tables", lambda a: a.astype(np.float32)),
        ("trellis", lambda a: a + 1),
        ("pool", lambda a: None),
        ("extra", lambda a: np.zeros(1, np.int32)),
        ("prior.surprise", lambda a: a[..., :50]),
        (f"{FIRST}.channels", lambda a: a * 0 + 1),
        (f"{FIRST}.inputs", lambda a: a + 1),
        (f"{FIRST}.inputs", lambda a: a[:-1]),
        (f"{FIRST}.sources", lambda a: a * 0 - 1),
        (f"{FIRST}.filters", lambda a: a + 9999),
        ("residual.passes.0.channels", lambda a: a + 16),
        ("restoration.taps", lambda a: np.array([[0, 5]], np.int32)),
        (f"{FIRST}.network.head.weights", lambda a: a * 0 + 64),
        (f"{FIRST}.network.head.bias", lambda a: a * 0 + (1 << 24)),
        (f"{FIRST}.network.head.shift", lambda a: a - 99),
    ],
)
def test_a_model_that_could_misbehave_is_refused(name, change):
    with pytest.raises(dncodec.ModelError):
        file.loads(altered(name, change))


@pytest.mark.parametrize("data", [b"", b"not a model at all", catalog.read_model("fast")[:-1]], ids=len)
def test_other_files_are_no_models(data):
    with pytest.raises(dncodec.ModelError, match="not a dncodec model"):
        file.loads(data)


def test_a_file_names_the_model_that_it_needs(photo, tmp_path):
    mine = tmp_path / "my.model"
    mine.write_bytes(altered("pool", lambda a: a // 2))
    data, needed = dncodec.encode(photo, 30, model=mine), catalog.model_id(mine.read_bytes()).hex()
    for offered in (None, "fast"):
        with pytest.raises(dncodec.ModelError, match=f"needs model {needed}"):
            dncodec.decode(data, model=offered)
    (tmp_path / "other").write_text("no model")
    with pytest.raises(dncodec.ModelError, match="not a dncodec model"):
        dncodec.decode(dncodec.encode(photo, 30), model=tmp_path / "other")
    assert dncodec.decode(data, model=mine).pixels.shape == photo.shape
