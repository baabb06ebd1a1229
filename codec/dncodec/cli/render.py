"""`dncodec render`."""

from pathlib import Path

import click

from dncodec.cli import parameters
from dncodec.cli.console import progress_bar, say, show
from dncodec.cli.exits import naming
from dncodec.errors import OptionError
from dncodec.files.atomic import write_atomic
from dncodec.files.outputs import check_free
from dncodec.files.write import image_bytes

# Rendering takes about 150 bytes and 15 microseconds per pixel.
MAX_PIXELS = 50 * 10**6


@click.command()
@click.argument("scene", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The PNG to write."
)
@click.option("-f", "--force", is_flag=True, help="Replace the output if it exists.")
@click.option(
    "--peak",
    type=float,
    metavar="CD/M2",
    help="The scene's brightest pixel.  [default: an HDR scene averages 100; others are as displayed]",
)
@click.option(
    "--display",
    "limits",
    type=float,
    nargs=2,
    default=(5, 180),
    metavar="BLACK WHITE",
    show_default=True,
    help="The display's range in cd/m2.",
)
@click.option("--dither", is_flag=True, help="Use only black and white.")
@click.option("--baselines", is_flag=True, help="Also print the NLPD of classic methods at their best.")
@click.option(
    "--max-pixels",
    type=parameters.amount,
    default=MAX_PIXELS,
    metavar="N",
    help=f"Refuse larger scenes.  [default: {MAX_PIXELS // 10**6}M]",
)
def render(
    scene: Path,
    output: Path,
    force: bool,
    peak: float | None,
    limits: tuple[float, float],
    dither: bool,
    baselines: bool,
    max_pixels: int,
) -> None:
    """Fit an HDR scene to a display, changing its look least.

    SCENE is a Radiance file, an OpenEXR file or an ordinary image. Prints the NLPD between scene and result.
    """
    from dncodec.picture import Picture
    from dncodec.vision import operators, rendering
    from dncodec.vision.display import Display
    from dncodec.vision.perception import Scene
    from dncodec.vision.scenes import read_scene

    display = Display(*limits)
    if output.suffix.lower() != ".png":
        raise OptionError(f"{output}: the rendering is a PNG; end its name in .png")
    check_free(output, [scene], force)
    with naming(scene):
        light, high_range = read_scene(scene.read_bytes(), max_pixels)
    luminance = rendering.calibrate(light, peak) if high_range or peak is not None else display.driven(light)
    with naming(scene):
        seen = Scene(luminance)
    with progress_bar(scene.name) as progress:
        shown = rendering.render(
            luminance, display, progress=lambda done: progress(done / (3 if dither else 1))
        )
        if dither:
            pixels = rendering.dither(
                luminance, shown, display, progress=lambda done: progress((1 + 2 * done) / 3)
            )
        else:
            pixels = display.pixels(shown, light)
    write_atomic(output, image_bytes(Picture(pixels))[0], replace=force)
    say(f"{scene} -> {output} (scene peak {luminance.max():.0f} cd/m2)")
    results = {"optimized": pixels}
    if baselines and dither:
        results["Floyd-Steinberg"] = operators.best_floyd_steinberg(shown, luminance, display)
    elif baselines:
        results |= {name: operators.best_curve(name, luminance, display) for name in operators.CURVES}
    for name, result in results.items():
        show(f"NLPD {seen.distance(display.luminance(result)):.4f}  {name}")
