import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

import dncodec
from dncodec.cli.parameters import amount


def pixels_of(file):
    with Image.open(file) as image:
        return np.asarray(image)


def test_outputs_are_named_after_their_inputs(cli, photo, tree):
    pixels = photo("a.png")
    result = cli("encode", "a.png")
    assert result.output == ""
    assert Path("a.dnc").read_bytes() == dncodec.encode(pixels)
    os.remove("a.png")
    cli("decode", "a.dnc")
    assert tree() == ["a.dnc", "a.png"]
    assert np.array_equal(pixels_of("a.png"), dncodec.decode(Path("a.dnc").read_bytes()))


@pytest.mark.parametrize(
    ("words", "coded", "decoded"),
    [
        ("encode a.png b.dnc; decode b.dnc c.png", "b.dnc", "c.png"),
        ("encode a.png B.DNC; decode B.DNC C.PNG", "B.DNC", "C.PNG"),
        ("encode a.png -o b; decode b -o c", "b", "c"),
        ("encode a.png -o new/; decode new/a.dnc -o new", "new/a.dnc", "new/a.png"),
    ],
)
def test_an_output_can_be_named(cli, photo, tree, words, coded, decoded):
    photo("a.png")
    for command in words.split(";"):
        cli(*command.split())
    assert tree() == sorted(["a.png", coded, decoded])
    assert Path(decoded).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("-q 33.5", {"quality": 33.5}),
        ("--bytes 0.6k", {"max_bytes": 600}),
        ("--bpp 2.5", {"bpp": 2.5}),
        ("--rmse 6", {"rmse": 6}),
        ("--psnr 33", {"psnr": 33}),
        ("--lossless", {"lossless": True}),
        ("--max-error 2", {"max_error": 2}),
        ("--tune perceptual", {"tune": "perceptual"}),
        ("--model fast", {"model": "fast"}),
    ],
)
def test_each_option_gives_the_file_that_the_api_gives(cli, photo, words, options):
    pixels = photo("a.png")
    cli("encode", "a.png", *words.split())
    assert Path("a.dnc").read_bytes() == dncodec.encode(pixels, **options) != dncodec.encode(pixels)


def test_strip_drops_text(cli, photo):
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", "someone")
    Image.fromarray(photo("a.png")).save("a.png", pnginfo=text)
    cli("encode", "a.png", "kept.dnc")
    cli("encode", "a.png", "bare.dnc", "--strip")
    kept, bare = cli("info", "kept.dnc", "bare.dnc", "--json").records
    assert (kept["metadata"], bare["metadata"]) == (["text"], [])


def test_an_animation_needs_a_frame(cli):
    dark, bright = (Image.new("L", (8, 8), value) for value in (10, 200))
    dark.save("a.gif", save_all=True, append_images=[bright])
    assert "--frame" in cli("encode", "a.gif", code=1).stderr
    cli("encode", "a.gif", "--frame", 1)
    assert np.all(dncodec.decode(Path("a.dnc").read_bytes()).pixels == 200)


@pytest.mark.parametrize(
    "words",
    [
        "encode a.png -q 101",
        "encode a.png -q nan",
        "encode a.png -q 50 --psnr 30",
        "encode a.png --lossless --bytes 1k",
        "encode a.png --bytes lots",
        "encode a.png --model missing.model",
        "encode a.png --force --skip-existing",
        "encode a.png -o b.jpg",
        "encode a.png -o - --json",
        "encode a.png -o - --skip-existing",
        "encode a.png a.png b.png -o all.dnc",
        "encode a.png b.png -o -",
        "encode - a.png",
        "encode - -o out/",
        "encode .",
        "encode a.png -j 0",
        "encode",
        "decode a.dnc b.jpg",
        "decode a.dnc b.png --format tiff",
        "decode a.dnc --scale 3",
        "decode a.dnc b.dnc -o a.png",
        "decode a.dnc b.dnc -o all.tiff",
        "compare - -",
        "frobnicate",
        "--frobnicate",
    ],
)
def test_a_wrong_command_gets_one_line_and_does_nothing(cli, photo, tree, words):
    photo("a.png")
    result = cli(*words.split(), code=2)
    assert len(result.lines) == 1
    assert result.stdout == ""
    assert tree() == ["a.png"]


@pytest.mark.parametrize(
    ("text", "count"),
    [("800", 800), ("50k", 50_000), ("1.5MB", 1_500_000), ("64KiB", 65536), ("2.01k", 2010)],
)
def test_amounts_are_decimal_unless_marked_binary(text, count):
    assert amount(text) == count


def test_only_force_replaces_a_file(cli, photo):
    photo("a.png")
    Path("a.dnc").write_bytes(b"old")
    assert "--force" in cli("encode", "a.png", code=1).stderr
    cli("encode", "a.png", "--skip-existing")
    assert Path("a.dnc").read_bytes() == b"old"
    cli("encode", "a.png", "--force")
    assert dncodec.info(Path("a.dnc").read_bytes()).width == 48


@pytest.mark.parametrize("alias", [None, os.link, os.symlink])
def test_an_input_is_never_overwritten_under_any_name(cli, photo, alias):
    photo("a.png")
    os.rename("a.png", "a.dnc")
    before = Path("a.dnc").read_bytes()
    if alias:
        alias("a.dnc", "b.png")
    assert "is an input" in cli("encode", "b.png" if alias else "a.dnc", "a.dnc", "--force", code=1).stderr
    assert Path("a.dnc").read_bytes() == before


def test_force_does_not_replace_what_is_not_a_file(cli, photo):
    photo("a.png")
    os.mkfifo("a.dnc")
    assert "not a regular file" in cli("encode", "a.png", "--force", code=1).stderr
    assert Path("a.dnc").is_fifo()


def test_a_pipeline_carries_only_data(cli, photo, tree):
    pixels = photo("a.png")
    coded = cli("encode", "-", stdin=Path("a.png").read_bytes()).stdout_bytes
    assert coded == dncodec.encode(pixels) == cli("encode", "a.png", "-").stdout_bytes
    decoded = cli("decode", "-", "--format", "pnm", stdin=coded).stdout_bytes
    assert decoded.startswith(b"P6")
    assert np.array_equal(pixels_of(io.BytesIO(decoded)), dncodec.decode(coded))
    assert tree() == ["a.png"]


@pytest.mark.parametrize(("name", "kind"), [("b.tif", "TIFF"), ("b.ppm", "PPM"), ("b.webp", "WEBP")])
def test_the_extension_picks_the_format(cli, photo, name, kind):
    Path("a.dnc").write_bytes(dncodec.encode(photo("a.png")))
    cli("decode", "a.dnc", name)
    with Image.open(name) as image:
        assert image.format == kind


def test_scale_makes_a_preview(cli, photo):
    Path("a.dnc").write_bytes(dncodec.encode(photo("a.png")))
    cli("decode", "a.dnc", "small.png", "--scale", 4)
    assert pixels_of("small.png").shape == (10, 12, 3)


def test_a_truncated_file_needs_partial_which_says_so(cli, photo, tree):
    Path("a.dnc").write_bytes(dncodec.encode(photo("a.png", (400, 400)), 90)[:-20])
    for words in ("decode a.dnc b.png", "verify a.dnc", "info a.dnc", "compare a.png a.dnc"):
        (line,) = cli(*words.split(), code=1).lines
        assert "a.dnc: " in line
    assert tree() == ["a.dnc", "a.png"]
    assert cli("decode", "a.dnc", "b.png", "--partial").stderr.startswith("a.dnc: note: ")
    assert pixels_of("b.png").shape == (400, 400, 3)


@pytest.mark.parametrize(
    "words", ["encode a.png b.dnc", "decode a.dnc b.png", "verify a.dnc", "compare a.png a.dnc"]
)
def test_max_pixels_is_the_limit(cli, photo, words):
    Path("a.dnc").write_bytes(dncodec.encode(photo("a.png")))
    assert "--max-pixels" in cli(*words.split(), "--max-pixels", 40 * 48 - 1, code=1).stderr
    cli(*words.split(), "--max-pixels", 40 * 48)


def test_a_larger_output_is_pointed_out(cli, photo):
    photo("a.jpg", (64, 64))
    assert "larger than the input" in cli("encode", "a.jpg", "-q", 100).stderr


def test_a_readers_notice_is_shown_once_with_the_name(cli):
    Image.new("CMYK", (16, 16), (10, 20, 30, 40)).save("a.jpg")
    (line,) = cli("encode", "a.jpg").lines
    assert line.startswith("a.jpg: note: ")
    assert "CMYK" in line


def test_a_name_cannot_break_a_line_or_steer_the_terminal(cli):
    result = cli("encode", "a\n\x1b[2J.png", code=1)
    assert result.stderr == "a\\n\\x1b[2J.png: No such file or directory\n"
