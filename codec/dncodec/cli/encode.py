"""`dncodec encode`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from dncodec.cli import parameters
from dncodec.errors import OptionError
from dncodec.options import DEFAULT_QUALITY, TUNES, Options


@click.command()
@parameters.files
@click.option(
    "-q", "--quality", type=float, metavar="Q", help=f"From 0 to 100.  [default: {DEFAULT_QUALITY:g}]"
)
@click.option(
    "--bytes", "max_bytes", type=parameters.amount, metavar="N", help="At most this size, such as 50k."
)
@click.option("--bpp", type=float, metavar="X", help="At most this many bits per pixel.")
@click.option("--rmse", type=float, metavar="X", help="At most this root mean square error.")
@click.option("--psnr", type=float, metavar="DB", help="At least this PSNR.")
@click.option("--lossless", is_flag=True, help="Keep every sample exactly.")
@click.option("--max-error", type=int, metavar="N", help="Keep every sample to within N.")
@click.option(
    "--tune",
    type=click.Choice(TUNES),
    help="What to spend the bytes on; paper is only for comparison.  [default: rmse]",
)
@click.option(
    "--model",
    type=parameters.model_name,
    metavar="NAME|FILE",
    help="fast, default, best or screen, or a file from `dncodec train`. default and best hand drawn"
    " pictures to screen.  [default: default]",
)
@click.option("--strip", is_flag=True, help="Drop all metadata but colour.")
@parameters.frame
@parameters.writing
@parameters.batching
def encode(
    names: tuple[str, ...], output: str | None, frame: int | None, max_pixels: int, **rest: Any
) -> None:
    """Compress images to .dnc files.

    \b
    dncodec encode photo.png              writes photo.dnc
    dncodec encode photo.png small.dnc --bytes 50k
    dncodec encode -r photos -o archive   keeps the tree
    """
    from dncodec.batch import Encode
    from dncodec.batch.selection import IMAGE_SUFFIXES
    from dncodec.cli.batches import STREAM, output_file, run_batch

    given = {field.name: value for field in fields(Options) if (value := rest.pop(field.name)) is not None}
    task = Encode(Options(**given), frame, max_pixels)
    if output is None and len(names) == 2 and (names[1] == STREAM or names[1].lower().endswith(task.suffix)):
        output, names = names[1], names[:1]
    target = output_file(names, output)
    if target and Path(target).suffix.lower() in IMAGE_SUFFIXES:
        raise OptionError(f"{target} would be a .dnc file under an image's name; end it in {task.suffix}")
    run_batch("encode", task, names, output=output, **rest)
