import numpy as np
import pytest

from dncodec_bench import peers
from dncodec_bench.speed import in_process, inputs
from dncodec_bench.speed.rig import Rig, Row, psnr_of


def test_a_row_says_whether_its_budget_is_met():
    assert Row("encode", 100, "AVIF", 250, 0.5).cells()[-2:] == ["0.40x", "0.5x met"]
    assert Row("encode", 130, "AVIF", 250, 0.5).cells()[-2:] == ["0.52x", "0.5x MISSED"]
    assert Row("encode", 130, "AVIF", 250).cells()[-1] == ""


@pytest.mark.parametrize("peer", [peers.avif("rmse"), peers.jpeg2000("rmse")], ids=["avif", "jpeg2000"])
def test_a_peer_is_matched_to_the_psnr_asked_for(photo, tmp_path, peer):
    rig = Rig([photo], tmp_path)
    for psnr in (38, 31):
        assert psnr_of(peer, photo, rig.matched(peer, photo, psnr)) == pytest.approx(psnr, abs=0.4)


def test_best_is_set_against_the_default_of_the_same_run(photo, tmp_path):
    rows = {row.what: row for row in in_process.ratios(Rig([photo], tmp_path, repeats=1))}
    for step in ("encode", "decode"):
        best, default = rows[f"best {step}"], rows[f"default {step}"]
        assert (best.against, best.reference, best.budget) == (default.what, default.value, 8)


def test_a_mosaic_has_the_size_asked_for_and_takes_the_photos_in_turn():
    photos = [np.full((30, 40, 3), 1, np.uint8), np.full((50, 30, 3), 2, np.uint8)]
    picture = inputs.mosaic(photos, 0.012)
    assert picture.shape == (95, 127, 3)
    assert picture[0, ::40, 0].tolist() == [1, 2, 1, 2]
    assert set(np.unique(picture)) == {1, 2}
