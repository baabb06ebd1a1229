import constriction
import numpy as np
import pytest

from dncodec.coding import quantizer, skipping
from dncodec.coding.range_coder import PRECISION, Stream
from dncodec.coding.symbols import ABSENT, MAX_MAGNITUDE, ROWS_PER_SCALE, Tables, code_indices, tables_of
from dncodec.coding.trellis import AFTER_EVEN, KIND, transitions
from dncodec.models import catalog, file
from dncodec.models.layout import TOKENS

TRELLIS = transitions(0o235, 0o126)


@pytest.fixture(scope="module")
def tables():
    model = file.loads(catalog.read_model("default"))
    return tables_of(model.prior, model.tables[1])


def test_every_token_of_every_table_can_be_coded(tables):
    assert np.diff(tables.cdf.astype(int)).min() >= 1
    assert (tables.cdf[:, -1] == 1 << PRECISION).all()


def test_constriction_reads_our_stream(tables):
    random = np.random.default_rng(0)
    rows = random.integers(len(tables.cdf), size=3000, dtype=np.int32)
    symbols = random.integers(16, size=3000, dtype=np.int32)
    code_indices(stream := Stream(), tables, rows, symbols.copy(), None)
    data = stream.finish()
    words = np.frombuffer(data + bytes(8 + -len(data) % 4), ">u4").astype(np.uint32)
    decoder = constriction.stream.queue.RangeDecoder(words)
    # It adds one to each frequency.
    models = [
        constriction.stream.model.Categorical(np.diff(cdf) - 1.0, perfect=False) for cdf in tables.cdf[rows]
    ]
    assert [decoder.decode(model) for model in models] == symbols.tolist()


@pytest.mark.parametrize("trellis", [None, TRELLIS])
@pytest.mark.parametrize("count", [0, 1, 7, 5000])
def test_indices_of_any_size_come_back(tables, trellis, count):
    random = np.random.default_rng(count)
    rows = 3 * random.integers(len(tables.cdf) // 3, size=count, dtype=np.int32) + 2 * (
        random.random(count) < 0.3
    )
    rows = np.where(random.random(count) < 0.1, ABSENT, rows).astype(np.int32)
    indices = MAX_MAGNITUDE >> random.integers(28, size=count)
    indices = (indices * random.choice([1] if trellis is None else [1, -1], count) * (rows != ABSENT)).astype(
        np.int32
    )
    code_indices(stream := Stream(), tables, rows.copy(), indices.copy(), trellis)
    code_indices(Stream(stream.finish()), tables, rows, found := np.zeros_like(indices), trellis)
    assert np.array_equal(found, indices)


def test_a_carry_ripples_through_words_already_written():
    values = [0x7FFF, *[0xFFFF] * 9, 0x1234, *[0xFFFF] * 40]
    stream = Stream()
    for value in values:
        stream.bits(value, 16)
    reader = Stream(stream.finish())
    assert [reader.bits(0, 16) for _ in values] == values


def test_block_modes_come_back():
    modes = np.random.default_rng(2).integers(3, size=(9, 13), dtype=np.int32)
    skipping.code_modes(stream := Stream(), modes.copy())
    skipping.code_modes(Stream(stream.finish()), found := np.zeros_like(modes))
    assert np.array_equal(found, modes)


def decoded(indices, trellis):
    state = 0
    for index in indices:
        kind = trellis[state, KIND]
        yield index - np.sign(index) * kind / 2, kind
        state = trellis[state, AFTER_EVEN + index % 2]


@pytest.mark.parametrize(("code", "gain"), [((0o235, 0o126), 1.2), ((0o15565, 0o5416), 1.35)])
def test_the_trellis_gains_over_a_decibel_on_rounding_at_the_same_rate(code, gain):
    responses, trellis = np.random.default_rng(3).uniform(-500, 500, 20000), transitions(*code)
    indices = quantizer.search(
        responses, np.zeros(20000, np.int32), np.zeros((3, TOKENS), np.float32), trellis
    )
    error = np.mean(np.square(responses - [value for value, _ in decoded(indices, trellis)]))
    assert gain < 10 * np.log10(1 / 12 / error) < 1.53


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_cheapest_path(tables: Tables, seed):
    trellis, row = transitions(0o13, 0o04), 28 * ROWS_PER_SCALE
    responses = np.random.default_rng(seed).uniform(0, 2, 6)

    def cost(indices):
        steps = zip(responses, indices, decoded(indices, trellis), strict=True)
        return sum((r - v) ** 2 + quantizer.LAMBDA * tables.bits[row + k, i] for r, i, (v, k) in steps)

    found = quantizer.search(responses, np.full(6, row, np.int32), tables.bits, trellis)
    assert cost(found) == pytest.approx(min(map(cost, np.ndindex((4,) * 6))), abs=0.01)
