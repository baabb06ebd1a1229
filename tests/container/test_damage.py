import numpy as np
import pytest
from conformance.make import rewritten

import dncodec
from dncodec import metrics
from dncodec.container import MAGIC
from dncodec.container.sections import OPTIONAL, Kind, Section, read_file


@pytest.fixture(scope="module")
def small(photo):
    return dncodec.encode(photo[:40, :48], 40)


def test_bytes_after_the_end_are_an_error(small):
    with pytest.raises(dncodec.FormatError, match="follow the end"):
        dncodec.decode(small + small)


def test_sections_add_up_to_the_file(photo):
    data = dncodec.encode(np.dstack([photo, photo[..., 0] // 128]), lossless=True)
    names, sizes = zip(*dncodec.info(data).sections, strict=True)
    assert names == ("header", "coarse levels", "alpha", "level 2", "level 1", "residual")
    assert sum(sizes) == len(data)


def test_a_decoder_that_computes_other_values_says_so(small):
    with pytest.raises(dncodec.FormatError, match="differ from the encoder's"):
        dncodec.decode(rewritten(small, log_step=read_file(small).header.log_step + 1))


@pytest.mark.parametrize("options", [{"quality": 50}, {"lossless": True}])
def test_garbage_behind_right_checksums_is_an_error(photo, options):
    data, random = dncodec.encode(photo[:90, :75], **options), np.random.default_rng(0)
    for size in [0, 1, 30, 3000] * 5:
        garbage = random.bytes(size) if size > 1 else b"\xff" * 99 * size
        with pytest.raises(dncodec.FormatError):
            dncodec.decode(
                rewritten(data, lambda all, new=garbage: [*all[:-1], Section(all[-1].kind, new or b"\1")])
            )


def test_a_newer_version_an_unknown_section_and_an_unknown_model_each_say_so(small):
    with pytest.raises(dncodec.FormatError, match=r"format 2.*upgrade"):
        dncodec.decode(MAGIC + b"\2" + small[4:])
    with pytest.raises(dncodec.FormatError, match=r"section type 99.*upgrade"):
        dncodec.decode(rewritten(small, lambda sections: [*sections, Section(99, b"x")]))
    with pytest.raises(dncodec.ModelError, match="needs model 0102030405"):
        dncodec.decode(rewritten(small, model=bytes([1, 2, 3, 4, 5])))


def test_an_unknown_optional_section_is_skipped(small):
    data = rewritten(small, lambda sections: [Section(OPTIONAL | 9, b"x"), *sections])
    assert np.array_equal(dncodec.decode(data), dncodec.decode(small))


@pytest.mark.parametrize("kind", [Kind.ALPHA, Kind.LEVELS, Kind.RESIDUAL, Kind.EXACT])
def test_a_section_that_the_header_does_not_call_for_is_an_error(small, kind):
    for data in small, dncodec.encode(np.zeros((9, 9), np.uint8)):
        stray = rewritten(data, lambda sections: [*sections, Section(kind, b"?")])
        with pytest.raises(dncodec.FormatError, match="do not match"):
            dncodec.decode(stray)


def test_an_absurd_size_is_refused_before_allocation(small):
    with pytest.raises(dncodec.LimitError, match="--max-pixels"):
        dncodec.decode(rewritten(small, width=20000, height=20000))
    with pytest.raises(dncodec.LimitError, match="format's limit"):
        dncodec.decode(rewritten(small, width=1 << 19, height=1 << 19), max_pixels=1 << 62)
    with pytest.raises(dncodec.FormatError, match="sections"):
        dncodec.decode(rewritten(small, width=16000, height=16000))


@pytest.mark.parametrize("options", [{}, {"lossless": True}])
def test_a_longer_prefix_is_a_better_picture(photo, options):
    data = dncodec.encode(photo, **options)
    ends = np.cumsum([size for _, size in dncodec.info(data).sections])[1:]
    pictures = [dncodec.decode(data[: end + 3], partial=True) for end in ends]
    errors = [metrics.rmse(photo, picture) for picture in pictures]
    assert errors[0] < 12
    assert (np.diff(errors) < 0).all()
    assert [bool(picture.notes) for picture in pictures] == [True] * (len(ends) - 1) + [False]


def test_a_small_file_cut_inside_its_only_section_still_gives_a_picture(photo):
    image = photo[60:220, 100:260]
    data = dncodec.encode(image)
    errors = [metrics.rmse(image, dncodec.decode(data[:end], partial=True)) for end in (150, 600, 2000)]
    assert 40 > errors[0] > errors[1] > errors[2]
    for end in range(read_file(data).header_size, read_file(data).header_size + 12):
        with pytest.raises(dncodec.FormatError, match="no picture is left"):
            dncodec.decode(data[:end], partial=True)


def test_damage_to_one_tile_spares_the_others(photo):
    image = np.hstack([photo, photo])
    whole = dncodec.encode(image)
    damaged = whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:]
    picture, expected = dncodec.decode(damaged, partial=True), np.asarray(dncodec.decode(whole))
    assert "damaged" in picture.notes[0]
    assert np.array_equal(picture.pixels[:, :490], expected[:, :490])
    assert 0 < metrics.rmse(picture.pixels[:, 512:], expected[:, 512:]) < 8


def test_a_lost_alpha_is_opaque_and_said_to_be(photo):
    data = dncodec.encode(np.dstack([photo, photo[..., 0]]))
    start = sum(size for _, size in dncodec.info(data).sections[:2])
    assert data[start] == Kind.ALPHA
    picture = dncodec.decode(data[: start + 9], partial=True)
    assert (picture.pixels[..., 3] == 255).all()
    assert "alpha" in picture.notes[-1]


def test_a_damaged_kind_loses_nothing(photo):
    data = bytearray(whole := dncodec.encode(photo))
    data[read_file(whole).header_size] ^= 0x55
    assert np.array_equal(dncodec.decode(data, partial=True), dncodec.decode(whole))


def test_a_cut_exact_file_gives_its_first_rows():
    image = np.random.default_rng(0).choice(np.array([0, 99, 255], np.uint8), (100, 80))
    data = dncodec.encode(image)
    assert dncodec.info(data).mode == "exact"
    assert np.array_equal(dncodec.decode(data[: len(data) // 2], partial=True).pixels[:30], image[:30])
