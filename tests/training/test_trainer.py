import dataclasses

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

import dncodec
from dncodec import metrics
from dncodec.cli import main
from dncodec.coding import content, restoration
from dncodec.models import catalog, file, runtime
from dncodec.training import precision, schedules, trainer
from dncodec.training.data import Crops
from dncodec.training.networks import Perceptron, Width
from dncodec.training.restorer import RestorationPart
from dncodec.training.screens import Screen
from dncodec.training.sizes import SIZES


@pytest.fixture
def folder(photo, tmp_path):
    (tmp_path / "images").mkdir()
    Image.fromarray(photo[:, :300]).save(tmp_path / "images" / "a.png")
    Image.fromarray(photo[:16, :300]).save(tmp_path / "images" / "thin.png")
    (tmp_path / "images" / "LICENSE").write_text("not an image")
    return tmp_path / "images"


def train(folder, name, *options):
    output = folder.parent / name
    result = CliRunner().invoke(
        main, ["train", str(folder), "-o", str(output), "--threads", "1", *map(str, options)]
    )
    assert result.exit_code == 0, result.output
    return output


def test_training_lowers_the_bytes_of_unseen_pixels(folder, photo):
    unseen = photo[:, 300:]
    raw, trained = (train(folder, f"{n}.model", "--size", "fast", "--steps", n) for n in (1, 80))
    for options in ({"psnr": 35}, {"lossless": True}):
        before, after = (dncodec.encode(unseen, model=model, **options) for model in (raw, trained))
        assert len(after) < 0.9 * len(before)
    assert np.array_equal(dncodec.decode(after, model=trained), unseen)
    assert not list(folder.parent.glob("*.checkpoint"))


def test_a_seed_decides_the_model(folder):
    options = "--size", "fast", "--steps", 3, "--part", "prior", "--seed"
    a, b, c = (
        train(folder, name, *options, seed).read_bytes() for name, seed in zip("abc", (5, 5, 6), strict=True)
    )
    assert a == b != c


def test_one_part_goes_on_from_a_shipped_model(folder, photo):
    output = train(folder, "a", "--start", "default", "--part", "restoration", "--steps", 2)
    ours, shipped = (dncodec.encode(photo, model=model) for model in (output, "default"))
    assert len(ours) == len(shipped)
    assert 0 < metrics.rmse(dncodec.decode(ours, model=output), dncodec.decode(shipped)) < 1


def test_an_interrupted_run_goes_on_from_its_checkpoint(folder, monkeypatch):
    monkeypatch.setattr(trainer, "_CHECKPOINT_SECONDS", 0)
    recipe, checkpoint, seen = trainer.Recipe("fast", (), 4), folder.parent / "checkpoint", []

    def report(part, step, loss):
        seen.append((part, step))
        if len(seen) == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainer.train(folder, recipe, checkpoint, [], "cpu", report)
    with pytest.raises(dncodec.OptionError, match="other images or options"):
        trainer.train(folder, trainer.Recipe("fast", (), 5), checkpoint, [], "cpu", report)
    model = trainer.train(folder, recipe, checkpoint, [], "cpu", report)
    assert seen[7:] == [("residual", 3), ("residual", 4)]
    assert file.loads(file.dumps(model)).residual


@pytest.mark.parametrize(("bfloat", "state_error", "head_error"), [(False, 0, 0.6), (True, 2, 40)])
@pytest.mark.parametrize("spatial", [False, True])
def test_the_simulation_matches_the_integer_network(spatial, bfloat, state_error, head_error, monkeypatch):
    monkeypatch.setattr(precision, "_CPU_HAS_BFLOAT", bfloat)
    torch.manual_seed(0)
    network = Perceptron(24, 5, Width(16, 32, 2), spatial=spatial)
    for parameter in network.head.parameters():
        parameter.data.normal_(0, 0.3)
    inputs = torch.randint(0, 256, (15, 20, 24), dtype=torch.uint8)
    state, heads = runtime.run(network.export(), inputs.numpy())
    simulated_state, simulated = (tensor[0].detach().float().numpy() for tensor in network(inputs[None]))
    assert heads.std() > 300
    assert np.abs(simulated_state + 128 - state).max() <= state_error
    assert np.abs(simulated * 256 - heads).max() <= head_error


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", ["prior", "residual"])
def test_a_pass_reads_no_sample_that_is_still_to_come(size, name):
    plans: list[schedules.Plan] = SIZES[size].parts[name]().plans
    for index, plan in enumerate(plans):
        later = {channel for each in plans[index:] for channel in each.channels}
        assert not later & {*plan.inputs[:, 0], *plan.sources[..., 0].ravel()}


@pytest.mark.parametrize("size", SIZES)
def test_each_size_takes_up_its_shipped_model_unchanged(size):
    model = file.loads(catalog.read_model(size))
    for name, build in SIZES[size].parts.items():
        (part := build()).adopt(model)
        before, after = (getattr(each, name) for each in (model, part.install(model)))
        for old, new in zip(*(getattr(each, "passes", [each]) for each in (before, after)), strict=True):
            assert [len(block.hidden.bias) for block in old.network.blocks] == [
                len(block.hidden.bias) for block in new.network.blocks
            ]
            assert np.array_equal(
                old.network.head.weights / 2.0 ** old.network.head.shift[:, None],
                new.network.head.weights / 2.0 ** new.network.head.shift[:, None],
            )
            assert np.array_equal(getattr(old, "filters", 0), getattr(new, "filters", 0))


def test_a_prior_grows_without_forgetting(photo, tmp_path):
    model, part = file.loads(catalog.read_model("default")), SIZES["best"].parts["prior"]()
    part.adopt(model)
    grown = dataclasses.replace(part.export(), surprise=model.prior.surprise)
    (path := tmp_path / "grown").write_bytes(file.dumps(dataclasses.replace(model, prior=grown)))
    # Its new filters start with small random gates, so the files are close, but not the same.
    ours, shipped = dncodec.encode(photo, model=path), dncodec.encode(photo)
    errors = [metrics.rmse(photo, dncodec.decode(data, model=path)) for data in (ours, shipped)]
    assert (len(ours), errors[0]) == pytest.approx((len(shipped), errors[1]), rel=0.01)


def test_the_simulated_restoration_matches_the_decoder(photo, monkeypatch):
    monkeypatch.setattr(precision, "_CPU_HAS_BFLOAT", False)
    model, part = file.loads(catalog.read_model("default")), SIZES["default"].parts["restoration"]()
    part.adopt(model)
    edge, log_step = restoration.margin(part.reach), 11 << 8
    side = 2 * (RestorationPart.side + edge)
    padded = 64 * (np.moveaxis(photo[80 : 80 + side, 150 : 150 + side], 2, 0).astype(np.int32) - 128)
    scaled, inputs = restoration.features(padded, log_step, model.tables)
    simulated = part.predict(
        {"inputs": torch.tensor(inputs[None]), "planes": torch.tensor(scaled[None]).float()}
    )[0]
    change = (
        restoration.restore(padded, model.restoration, log_step, model.tables)[0]
        - padded[:, edge:-edge, edge:-edge]
    )
    assert change.std() > 20
    assert np.abs(256 * simulated.detach().numpy() - change).max() < 6


def test_made_up_screens_count_as_drawn(folder):
    crops = Crops(folder, np.random.default_rng(0))
    pages = [np.asarray(Screen(crops.random, crops.crop).draw(300, 260)) for _ in range(20)]
    assert sum(map(content.is_drawn, pages)) >= 15


def test_a_damaged_checkpoint_is_named(folder):
    (checkpoint := folder.parent / "checkpoint").write_bytes(b"PK\3\4 and no more")
    with pytest.raises(dncodec.OptionError, match="damaged"):
        trainer.train(folder, trainer.Recipe("fast", (), 4), checkpoint, [], "cpu", print)
