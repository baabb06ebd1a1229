import csv
import json
import sys
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import dncodec
from dncodec.cli import main

AWKWARD = '=1+1 <img src=x onerror="a"> $\\x$ \x1b[31m.png'
SHOWN = AWKWARD.replace("\x1b", "\\x1b")


def bench(*arguments):
    return CliRunner().invoke(main, ["bench", *map(str, arguments)], catch_exceptions=False)


def files_of(folder, codec, use="grid"):
    records = json.loads((folder / "results.json").read_text())["files"]
    return [record for record in records if (record["codec"], record["use"]) == (codec, use)]


@pytest.fixture(scope="module")
def folder(photo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    Image.fromarray(photo).save(folder / AWKWARD)
    (folder / "notes.txt").write_text("not an image")
    return folder


@pytest.fixture(scope="module")
def first_run(folder, tmp_path_factory):
    output = tmp_path_factory.mktemp("results")
    result = bench(folder, "-o", output)
    assert result.exit_code == 0, result.output
    return result, output


def test_results_are_those_of_real_files_on_the_standard_grid(first_run, photo):
    records = files_of(first_run[1], "dncodec")
    assert [record["setting"] for record in records] == [25, 45, 60, 80, 90]
    data = dncodec.encode(photo, 60)
    error = np.sqrt(np.mean((np.asarray(dncodec.decode(data), float) - photo) ** 2))
    assert records[2]["bytes"] == len(data)
    assert records[2]["psnr"] == pytest.approx(20 * np.log10(255 / error))


def test_the_printed_bd_rate_is_the_one_in_the_json(first_run):
    result, output = first_run
    rate = json.loads((output / "results.json").read_text())["bd_rates"][0]
    assert (rate["codec"], rate["anchor"]) == ("dncodec", "JPEG 2000")
    assert rate["mean"] == rate["images"][SHOWN]["bd_rate"] < 0
    assert f"{rate['mean']:+.1f}%" in result.stdout


def test_peers_get_no_fewer_bytes_than_dncodec_at_equal_size(first_run):
    own, *others = (
        files_of(first_run[1], name, "equal bytes")[0] for name in ("dncodec", "JPEG", "JPEG 2000")
    )
    assert own["setting"] == 45
    assert all(own["bytes"] <= other["bytes"] < 1.15 * own["bytes"] for other in others)


def test_file_names_stay_text_in_the_terminal_the_csv_and_the_report(first_run):
    result, output = first_run
    assert SHOWN in result.stdout
    rows = list(csv.DictReader((output / "results.csv").read_text().splitlines()))
    assert {row["image"] for row in rows} == {f"'{SHOWN}"}

    tags, texts = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed((output / "report.html").read_text())
    assert SHOWN in map(str.strip, texts)
    # The curves, then the original and three codecs.
    assert [attributes["src"][:11] for tag, attributes in tags if tag == "img"] == ["data:image/"] * 5


def test_earlier_results_are_replaced_only_with_force_and_peers_then_come_from_the_cache(folder, tmp_path):
    arguments = folder, "-o", tmp_path, "--data-only"
    assert bench(*arguments).exit_code == 0
    before = (tmp_path / "results.json").read_bytes()
    refused = bench(*arguments)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert "--force" in refused.stderr
    assert (tmp_path / "results.json").read_bytes() == before
    assert bench(*arguments, "--force").exit_code == 0
    assert {record["cached"] for record in files_of(tmp_path, "JPEG")} == {True}
    assert {record["cached"] for record in files_of(tmp_path, "dncodec")} == {False}


def test_workers_get_the_same_results(folder, first_run, tmp_path):
    assert bench(folder, "-o", tmp_path, "--data-only", "-j", 2).exit_code == 0
    for codec in ("dncodec", "JPEG 2000"):
        alone, shared = (
            [(record["bytes"], record["rmse"]) for record in files_of(output, codec)]
            for output in (first_run[1], tmp_path)
        )
        assert alone == shared != []


def test_unfit_images_are_named_and_the_rest_are_measured(photo, tmp_path):
    Image.fromarray(photo[:40, :40]).convert("RGBA").save(tmp_path / "opaque.png")
    Image.new("RGBA", (8, 8)).save(tmp_path / "clear.png")
    Image.new("I;16", (8, 8)).save(tmp_path / "deep.png")
    (tmp_path / "broken.png").write_bytes(b"\x89PNG")
    result = bench(tmp_path)
    assert result.exit_code == 1
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        "broken.png",
        "clear.png",
        "deep.png",
    ]
    assert "over 1 image " in result.stdout


def test_an_image_that_every_codec_gets_exactly_has_no_bd_rate(tmp_path):
    Image.new("L", (1, 1), 128).save(tmp_path / "dot.png")
    assert bench(tmp_path / "dot.png", "-o", tmp_path / "out").exit_code == 0
    rates = json.loads((tmp_path / "out/results.json").read_text())["bd_rates"]
    assert {rate["mean"] for rate in rates} == {None}


def test_lossless_totals_add_up_real_files_alpha_included(photo, tmp_path):
    pictures = [photo[:24, :32], photo[:24, :32, :2]]
    for index, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(tmp_path / f"{index}.png")
    result = bench(tmp_path, "--lossless", "-o", tmp_path / "out")
    assert result.exit_code == 0, result.output
    total = sum(len(dncodec.encode(pixels, lossless=True)) for pixels in pictures)
    assert f" {total} |" in result.stdout
    assert all(len(files_of(tmp_path / "out", name)) == 2 for name in ("PNG", "JPEG 2000", "WebP", "JPEG XL"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--lossless", "--codec", "avif"], "--codec has no meaning"),
        (["--data-only"], "-o"),
        (["--model", "nonesuch"], "nonesuch"),
    ],
)
def test_bad_options_get_one_line(folder, arguments, words):
    result = bench(folder, *arguments)
    assert result.exit_code != 0
    assert words in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_an_empty_folder_is_an_error(tmp_path):
    result = bench(tmp_path)
    assert result.exit_code == 1
    assert "no images" in result.stderr


def test_a_missing_extra_is_named_before_any_work(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "ssimulacra2", None)
    result = bench(folder, "--metric", "ssimulacra2")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "[bench]" in result.stderr
