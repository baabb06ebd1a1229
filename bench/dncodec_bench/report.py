"""One self-contained HTML page: curves, tables and crops. It has no script and fetches nothing."""

import base64
import io
from collections.abc import Iterable
from html import escape

from PIL import Image

from dncodec_bench.crops import Crop
from dncodec_bench.table import Table

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>dncodec benchmark</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; max-width: 84rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.15rem; margin: 2rem 0 .6rem; overflow-wrap: anywhere }
p { margin: .3rem 0; color: #555 }
img { max-width: 100% }
.scroll { overflow-x: auto; margin-bottom: .6rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: right; white-space: pre }
.text { text-align: left }
.crops { display: flex; flex-wrap: wrap; gap: .6rem }
figure { margin: 0 }
figure img { zoom: 2; image-rendering: pixelated; display: block }
</style>
<h1>dncodec benchmark</h1>
"""


def _image(data: bytes, kind: str, description: str) -> str:
    source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img alt="{escape(description)}" src="{source}">'


def _table(table: Table) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        starts = [f'<{tag} class="text">'] * table.text_columns + [f"<{tag}>"] * len(table.header)
        return "<tr>" + "".join(start + escape(cell) for start, cell in zip(starts, cells, strict=False))

    lines = "\n".join([line("th", table.header), *(line("td", row) for row in table.rows)])
    notes = "".join(f"<p>{escape(note)}</p>" for note in table.notes)
    return f'<h2>{escape(table.title)}</h2>\n<div class="scroll"><table>{lines}</table></div>{notes}'


def _figure(crop: Crop) -> str:
    file = io.BytesIO()
    Image.fromarray(crop.pixels).save(file, "WEBP", lossless=True)
    caption = f"<b>{escape(crop.title)}</b><br>{escape(crop.caption)}"
    return f"<figure>{_image(file.getvalue(), 'webp', crop.title)}<figcaption>{caption}</figcaption></figure>"


def page(
    summaries: list[Table], plots: list[bytes], crops: dict[str, list[Crop]], details: list[Table]
) -> bytes:
    """Return the page. `plots` are PNG files, and `crops` has a row under each heading."""
    parts = [_HEAD, *map(_table, summaries)]
    parts += [_image(plot, "png", "Rate-distortion curves") for plot in plots]
    for heading, row in crops.items():
        parts.append(f'<h2>{escape(heading)}</h2>\n<div class="crops">{"".join(map(_figure, row))}</div>')
    return "\n".join([*parts, *map(_table, details), "</html>\n"]).encode()
