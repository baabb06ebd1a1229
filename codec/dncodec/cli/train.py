"""`dncodec train`: makes a model from a folder of images."""

from pathlib import Path

import click

from dncodec.cli import parameters
from dncodec.cli.console import progress_bar, say
from dncodec.errors import OptionError
from dncodec.extras import needs_extra
from dncodec.files.atomic import write_atomic
from dncodec.files.outputs import check_free

PARTS = ("prior", "restoration", "residual")
DEFAULT_STEPS = 3000
REPORTS_PER_PART = 10


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The model file to write."
)
@click.option("-f", "--force", is_flag=True, help="Replace the output if it exists.")
@click.option(
    "--size",
    type=click.Choice(["fast", "default", "best", "screen"]),
    help="The networks' size.  [default: default]",
)
@click.option("--steps", type=click.IntRange(1), help=f"Steps for each part.  [default: {DEFAULT_STEPS}]")
@click.option(
    "--part", "parts", multiple=True, type=click.Choice(PARTS), help="Train only this part; may be repeated."
)
@click.option(
    "--start",
    type=parameters.model_name,
    multiple=True,
    metavar="MODEL",
    help="Go on from this model. Of several, each part comes from the first that has it.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds crops and weights.")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), help="[default: cuda if there is one]")
@click.option("--threads", type=click.IntRange(1), help="PyTorch's threads.  [default: all cores]")
@click.option(
    "--cascade", is_flag=True, help="Train the reference GDN cascade instead, into the folder OUTPUT."
)
def train(
    folder: Path,
    output: Path,
    force: bool,
    size: str | None,
    steps: int | None,
    parts: tuple[str, ...],
    start: tuple[str, ...],
    seed: int,
    device: str | None,
    threads: int | None,
    cascade: bool,
) -> None:
    """Train a model on the images under FOLDER.

    Except with --cascade, an interrupted run goes on from OUTPUT.checkpoint when the command is repeated.
    """
    if cascade and (size or parts or start):
        raise OptionError("--size, --part and --start have no meaning with --cascade")
    if parts and "prior" not in parts and not start:
        raise OptionError("the other parts need a prior; add --part prior, or name a model with --start")
    if not cascade:
        check_free(output, [], force)
    with needs_extra("train"):
        import torch
    if device == "cuda" and not torch.cuda.is_available():
        raise OptionError("PyTorch finds no CUDA device; use --device cpu")
    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    if threads:
        torch.set_num_threads(threads)
    with progress_bar("training") as progress:
        if cascade:
            from dncodec.training.cascade import STEPS, train_cascade

            train_cascade(
                folder, output, steps=steps or STEPS, seed=seed, device=device, force=force, progress=progress
            )
            return
        from dncodec.models import catalog, file
        from dncodec.training import trainer

        steps, models = steps or DEFAULT_STEPS, [catalog.read_model(name) for name in start]
        recipe = trainer.Recipe(size or "default", parts, steps, seed, tuple(map(catalog.model_id, models)))
        losses: list[float] = []

        def report(part: str, step: int, loss: float) -> None:
            losses.append(loss)
            progress((recipe.chosen.index(part) + step / steps) / len(recipe.chosen))
            if step % max(steps // REPORTS_PER_PART, 1) == 0:
                say(f"{part}: step {step} of {steps}, loss {sum(losses) / len(losses):.3f}")
                losses.clear()

        checkpoint = output.with_name(output.name + ".checkpoint")
        data = file.dumps(
            trainer.train(folder, recipe, checkpoint, list(map(file.loads, models)), device, report)
        )
    write_atomic(output, data, replace=force)
    checkpoint.unlink()
    say(f"wrote model {catalog.model_id(data).hex()} to {output}")
