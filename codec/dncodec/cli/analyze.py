"""`dncodec analyze`."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dncodec.cli.console import progress_bar, say, show
from dncodec.cli.exits import naming
from dncodec.errors import ImageError, LimitError
from dncodec.extras import needs_extra
from dncodec.files.atomic import write_atomic
from dncodec.files.outputs import check_free

if TYPE_CHECKING:
    import numpy as np

MIN_SIDE = 64
# The fit holds the neighbourhoods of all the images at once, at about 130 bytes per pixel.
MAX_PIXELS = 32 * 10**6


@click.command()
@click.argument(
    "paths", metavar="IMAGE...", nargs=-1, required=True, type=click.Path(dir_okay=False, path_type=Path)
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="Draw the figures, of the first image, in this folder.",
)
@click.option("-f", "--force", is_flag=True, help="Replace figures that exist.")
@click.option(
    "--densities/--no-densities",
    default=True,
    help="Compare PCA, ICA, RG and GDN too, which takes about a minute.  [default: yes]",
)
def analyze(paths: tuple[Path, ...], output: Path | None, force: bool, densities: bool) -> None:
    """Measure the papers' statistics on your images.

    Fits the normalization pyramid to the images' greys and prints the mutual information that it leaves
    between neighbours; then the bits that each density model saves on held-out samples.
    """
    from dncodec.vision import dependence, normalization_pyramid

    with needs_extra("vision"):
        for module in ["sklearn"] * densities + ["matplotlib"] * bool(output):
            import_module(module)
    names = ["subbands", "weights", "histograms"] + ["gaussianization"] * densities
    files = [output / f"{name}.png" for name in names] if output else []
    images = _read(paths)
    for file in files:
        check_free(file, paths, force)

    weights = normalization_pyramid.fit(images)
    rows = zip(paths, dependence.table(images, weights), strict=True)
    _show_table("mutual information, nats", ["raw", "A", "B"], [(path.name, list(row)) for path, row in rows])
    if densities:
        from dncodec.vision.densities import compare

        with progress_bar("fitting densities") as progress:
            comparisons = compare(images, progress)
        models = list(comparisons.values())[-1].savings
        savings = [(name, [each.savings.get(name) for each in comparisons.values()]) for name in models]
        show("")
        _show_table("bits saved per dimension", list(comparisons), savings)
    if output:
        from dncodec.vision import figures

        first = images[0]
        drawn = [
            figures.subbands(first, weights),
            figures.fitted_weights(weights),
            figures.histograms(first, weights),
        ]
        if densities:
            drawn.append(figures.gaussianization(comparisons["pairs 2 apart"]))
        for file, data in zip(files, drawn, strict=True):
            write_atomic(file, data, replace=force)
        say(f"wrote {', '.join(file.name for file in files)} to {output}")


def _read(paths: tuple[Path, ...]) -> list[np.ndarray]:
    """Return the images as greys in 0..255."""
    from dncodec.files.read import read_image
    from dncodec.vision.nlpd import grey

    images: list[np.ndarray] = []
    for path in paths:
        with naming(path):
            pixels = read_image(path.read_bytes()).pixels
            if min(pixels.shape[:2]) < MIN_SIDE:
                raise ImageError(f"too small to analyse; an image needs {MIN_SIDE} pixels on each side")
            if sum(image.size for image in images) + pixels.shape[0] * pixels.shape[1] > MAX_PIXELS:
                raise LimitError(f"over {MAX_PIXELS} pixels in all; give fewer or smaller images")
            images.append(255 * grey(pixels))
    return images


def _show_table(title: str, columns: list[str], rows: list[tuple[str, list[float | None]]]) -> None:
    lines = [(title, columns)]
    lines += [(name, ["" if value is None else f"{value:.3f}" for value in values]) for name, values in rows]
    first = max(len(name) for name, _ in lines)
    for name, cells in lines:
        padded = (cell.rjust(max(len(column), 6)) for cell, column in zip(cells, columns, strict=True))
        show("  ".join([name.ljust(first), *padded]))
