"""`dncodec bench`: measures dncodec beside other codecs."""

from importlib import import_module
from pathlib import Path

import click

from dncodec.cli.console import progress_bar, say
from dncodec.cli.exits import FAILED
from dncodec.errors import OptionError
from dncodec.extras import needs_extra
from dncodec.files.atomic import write_atomic
from dncodec.files.outputs import check_free
from dncodec.options import TUNES

FOLDER = click.Path(file_okay=False, path_type=Path)
LOSSY_ONLY = ("tunes", "codecs", "metrics", "cascade", "quality")


@click.command()
@click.argument("sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", type=FOLDER, help="Write CSV, JSON, plots and an HTML report here.")
@click.option("--data-only", is_flag=True, help="Write only CSV and JSON, which need no matplotlib.")
@click.option("-f", "--force", is_flag=True, help="Replace the files of an earlier run.")
@click.option(
    "--model",
    "models",
    multiple=True,
    default=["default"],
    show_default=True,
    metavar="NAME|FILE",
    help="The model to encode with.",
)
@click.option(
    "--tune",
    "tunes",
    multiple=True,
    default=["rmse"],
    show_default=True,
    type=click.Choice(TUNES),
    help="The tune to encode with; paper is the normalization as published.",
)
@click.option(
    "--codec",
    "codecs",
    multiple=True,
    type=click.Choice(["avif", "avif3", "webp", "jxl"]),
    help="Add AVIF at speed 6 or 3, WebP or JPEG XL.",
)
@click.option("--cascade", type=FOLDER, help="Add the GDN cascade, with the *.npz weights in this folder.")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    type=click.Choice(["rmse", "ssimulacra2", "nlpd"]),
    help="Add a metric to RMSE.",
)
@click.option("--lossless", is_flag=True, help="Compare with lossless PNG, JPEG 2000, WebP and JPEG XL.")
@click.option(
    "-q",
    "--quality",
    type=click.IntRange(0, 100),
    default=45,
    show_default=True,
    metavar="Q",
    help="The quality that sets the size for the table and the crops at equal bytes.",
)
@click.option("-j", "--jobs", type=click.IntRange(1), default=1, metavar="N", help="Workers.  [default: 1]")
@click.option("--cache", type=FOLDER, help="Keep the peers' results here.  [default: OUTPUT/.cache]")
@click.pass_context
def bench(
    context: click.Context,
    sources: tuple[Path, ...],
    output: Path | None,
    data_only: bool,
    force: bool,
    models: tuple[str, ...],
    tunes: tuple[str, ...],
    codecs: tuple[str, ...],
    cascade: Path | None,
    metrics: tuple[str, ...],
    lossless: bool,
    quality: int,
    jobs: int,
    cache: Path | None,
) -> None:
    """Compare with JPEG, JPEG 2000 and others, on your images.

    SOURCES are images, or folders of them. Repeat --model, --tune, --codec or --metric to have several.
    """
    for option in context.command.params:
        given = context.get_parameter_source(str(option.name)) is click.core.ParameterSource.COMMANDLINE
        if lossless and given and option.name in LOSSY_ONLY:
            raise OptionError(f"{option.opts[-1]} has no meaning with --lossless; leave one of them out")
    if data_only and not output:
        raise OptionError("--data-only needs a folder to write to; name one with -o")
    if output:
        cache = cache or output / ".cache"
    needed = {
        ("plot", "matplotlib"): output and not data_only and not lossless,
        ("bench", "ssimulacra2"): "ssimulacra2" in metrics,
        ("train", "torch"): cascade,
    }
    for extra, module in filter(needed.get, needed):
        with needs_extra(extra):
            import_module(module)

    from dncodec_bench.images import find_images, name_images
    from dncodec_bench.outputs import output_names, outputs
    from dncodec_bench.plan import lossless_plan, lossy_plan
    from dncodec_bench.run import run
    from dncodec_bench.tables import tables

    paths = name_images(find_images(sources))
    plan = lossless_plan(models) if lossless else lossy_plan(models, tunes, codecs, metrics, cascade, quality)
    files = [output / name for name in output_names(plan, data_only)] if output else []
    for file in files:
        check_free(file, paths.values(), force)

    with progress_bar("measuring") as progress:
        results = run(plan, paths, jobs, cache, progress)
    if results.images:
        details, summaries = tables(results)
        click.echo("\n\n".join(map(str, details + summaries)))
        if output:
            for file, data in zip(files, outputs(results, data_only), strict=True):
                write_atomic(file, data, replace=force)
            say(f"wrote {', '.join(file.name for file in files)} to {output}")
    for name, cause in results.left_out.items():
        say(f"dncodec: {name}: left out: {cause}")
    if results.left_out:
        context.exit(FAILED)
