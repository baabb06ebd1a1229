import os
import shutil
from pathlib import Path

from PIL import Image

import dncodec


def test_a_tree_and_its_times_survive_both_ways(cli, photo, tree):
    for seed, name in enumerate(["a.png", "2019/B.JPG", "2019/été x/-c d.bmp"]):
        photo(f"in/{name}", seed=seed)
        os.utime(f"in/{name}", (10**9 + seed,) * 2)
    (summary,) = cli("encode", "-r", "in", "-o", "coded", "-q", 30).lines
    assert summary.startswith("3 ok, 0 skipped, 0 failed")
    cli("decode", "-r", "coded", "-o", "out", "--format", "tiff")
    assert tree("out") == ["2019/B.tiff", "2019/été x/-c d.tiff", "a.tiff"]
    assert [os.stat(f"out/{name}").st_mtime - 10**9 for name in tree("out")] == [1, 2, 0]


def test_new_folders_are_as_private_as_those_that_they_mirror(cli, photo):
    photo("in/private/deep/a.png")
    photo("in/read-only/b.png")
    for name, mode in {"": 0o750, "private": 0o700, "private/deep": 0o777, "read-only": 0o555}.items():
        Path("in", name).chmod(mode)
    before = os.umask(0o022)
    try:
        cli("encode", "-r", "in", "-o", "new/out")
    finally:
        os.umask(before)
    names = "..", ".", "private", "private/deep", "read-only"
    modes = [Path("new/out", name).stat().st_mode & 0o777 for name in names]
    assert modes == [0o755, 0o750, 0o700, 0o755, 0o755]


def test_a_leading_dash_works_after_two_dashes(cli, photo, tree):
    photo("-a.png")
    photo("-b.png")
    cli("encode", "--", "-a.png", "-b.png")
    cli("decode", "-o", "out", "--", "-a.dnc", "-b.dnc")
    assert tree("out") == ["-a.png", "-b.png"]


def test_bad_files_do_not_stop_the_rest_and_a_rerun_finishes(cli, photo, tree):
    photo("a.png")
    photo("d.png")
    Path("b.png").write_bytes(Path("a.png").read_bytes()[:200])
    names = ["a.png", "b.png", "c.png", "d.png"]
    result = cli("encode", *names, "-o", "out", "--json", code=1)
    records = {record["input"]: record for record in result.records}
    assert [records[name]["status"] for name in names] == ["ok", "failed", "failed", "ok"]
    assert sorted(result.lines[:-1]) == [
        f"b.png: {records['b.png']['error']}",
        "c.png: No such file or directory",
    ]
    assert records["a.png"] == {
        "input": "a.png",
        "output": "out/a.dnc",
        "status": "ok",
        "bytes_in": os.path.getsize("a.png"),
        "bytes_out": os.path.getsize("out/a.dnc"),
        "error": None,
        "notes": [],
    }
    assert tree("out") == ["a.dnc", "d.dnc"]
    photo("b.png")
    photo("c.png")
    assert cli("encode", *names, "-o", "out", "--skip-existing").stderr.startswith(
        "2 ok, 2 skipped, 0 failed"
    )


def test_every_clash_is_listed_before_any_work(cli, photo, tree):
    for name in ("0.png", "a.jpg", "a.png", "b.gif", "b.png"):
        photo(name)
    before = tree()
    first, second = cli("encode", "-r", ".", "--force", code=2).lines
    assert "a.jpg and a.png" in first
    assert "b.gif and b.png" in second
    assert tree() == before


def test_a_glob_that_takes_in_earlier_outputs_can_be_rerun(cli, photo, tree):
    photo("a.png")
    cli("encode", "a.png")
    photo("b.png")
    cli("encode", *tree(), "--skip-existing")
    assert tree() == ["a.dnc", "a.png", "b.dnc", "b.png"]


def test_one_files_output_never_replaces_another_input(cli, photo):
    Path("a.dnc").write_bytes(dncodec.encode(photo("a.png")))
    shutil.copy("a.dnc", "b.dnc")
    before = Path("a.png").read_bytes()
    cli("decode", "a.dnc", "a.png", "b.dnc", "--force", code=1)
    assert Path("a.png").read_bytes() == before
    assert Image.open("b.png").size == (48, 40)


def test_the_summary_counts_what_was_left_alone(cli, photo):
    photo("in/a.png")
    for name in ("b.HEIC", "c.heic", "notes.txt"):
        Path("in", name).write_text("something else")
    assert cli("encode", "-r", "in").stderr.endswith("left alone: 2 .heic, 1 .txt\n")


def test_an_empty_folder_is_an_error(cli):
    assert "nothing to verify" in cli("verify", "-r", ".", code=1).stderr


def test_verify_names_the_good_and_the_bad_and_writes_nothing(cli, photo, tree):
    data = bytearray(dncodec.encode(photo("a.png")))
    Path("good.dnc").write_bytes(data)
    data[-10] ^= 1
    Path("bad.dnc").write_bytes(data)
    result = cli("verify", "-r", ".", code=1)
    assert result.stdout == "good.dnc: ok\n"
    assert result.lines[0].startswith("bad.dnc: ")
    assert tree() == ["a.png", "bad.dnc", "good.dnc"]
