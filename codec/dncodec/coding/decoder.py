"""From the sections of a .dnc file to a picture."""

import numpy as np

from dncodec.coding import exact, pixels
from dncodec.coding.levels import Walk
from dncodec.coding.workers import Progress, Workers
from dncodec.container import metadata
from dncodec.container.header import EXACT, RESIDUAL
from dncodec.container.sections import Contents, Kind
from dncodec.container.tiling import tiled_levels, tiles
from dncodec.errors import FormatError
from dncodec.models import catalog, file
from dncodec.picture import Picture
from dncodec.transform.fixed import Array


def decode(
    contents: Contents,
    halvings: int,
    model: catalog.ModelName | None,
    partial: bool,
    threads: int,
    progress: Progress | None,
) -> Picture:
    """Return the picture, halved in size `halvings` times."""
    offered = None if model is None else catalog.read_model(model)
    if offered is not None:
        # Checked even if this file needs another, since a wrong path should not pass unnoticed.
        file.loads(offered)
    header = contents.header
    index = min(halvings, header.level_count)
    notes = [f"{contents.damage}; this is the best picture from what is left"] if contents.damage else []
    if not contents.damage:
        _check_counts(contents)
    if header.mode == EXACT:
        samples = _unpack(contents, Kind.EXACT, header.planes + header.alpha, index)
    else:
        loaded = file.loads(catalog.find_model(header.model, offered))
        shapes = [
            header.shape(level) if level >= index else (0, 0) for level in range(header.level_count + 1)
        ]
        levels = [np.zeros((header.planes, *shape), np.int32) for shape in shapes]
        walk = Walk(loaded, header, levels, Workers(threads, progress), partial)
        samples = _colour(contents, walk, index)
        walk.workers.finish()
        if walk.lost and not notes:
            notes.append(
                f"{len(walk.lost)} sections decode wrongly; this is the best picture from the others"
            )
        if header.alpha and contents.damage and not contents.single(Kind.ALPHA):
            samples[..., -1] = np.iinfo(samples.dtype).max
            notes.append("the alpha channel is lost, so the picture is opaque")
        elif header.alpha:
            samples[..., -1:] = _unpack(contents, Kind.ALPHA, 1, index)
    found = metadata.unpack(contents.single(Kind.COLOUR), contents.single(Kind.METADATA))
    return Picture(samples[..., 0] if samples.shape[2] == 1 else samples, found, tuple(notes))


def _check_counts(contents: Contents) -> None:
    """Refuse, before the pyramid is allocated, a header that its sections do not bear out."""
    header = contents.header
    counts = {Kind.ALPHA: 0, Kind.LEVELS: 0, Kind.RESIDUAL: 0, Kind.EXACT: int(header.mode == EXACT)}
    if header.mode != EXACT:
        counts[Kind.ALPHA] = int(header.alpha)
        counts[Kind.LEVELS] = 1 + sum(len(tiles(header, level)) for level in range(tiled_levels(header)))
        counts[Kind.RESIDUAL] = len(tiles(header, 0)) if header.mode == RESIDUAL else 0
    if any(len(contents.payloads(kind)) != count for kind, count in counts.items()):
        raise FormatError("the file's sections do not match its header")


def _colour(contents: Contents, walk: Walk, index: int) -> Array:
    """Return the samples with their colour filled in, and room for alpha."""
    header, levels = walk.header, walk.levels
    residual = header.mode == RESIDUAL and index == 0
    # Where the residual is whole, it replaces every sample.
    render = walk.partial or not residual
    walk.workers.work = levels[index][0].size * (
        4 / 3 + render * pixels.RENDER_WORK + residual * pixels.RESIDUAL_WORK
    )
    walk.code(contents.payloads(Kind.LEVELS), index)
    if walk.lost and not walk.found:
        raise FormatError(f"{contents.damage or 'the file is damaged'}, and no picture is left")
    del levels[index + 1 :]
    samples = np.empty((*header.shape(index), header.planes + header.alpha), f"uint{header.depth}")
    if render:
        pixels.render(walk, index, samples[..., : header.planes])
    if residual:
        pixels.code_residual(walk, samples[..., : header.planes], contents.payloads(Kind.RESIDUAL))
    return samples


def _unpack(contents: Contents, kind: Kind, channels: int, halvings: int) -> Array:
    header = contents.header
    # Rows before the damage are a picture, where there is no other.
    rescue = bool(contents.damage) and kind == Kind.EXACT
    if not (data := contents.single(kind) or b"".join(contents.payloads(kind)[: int(rescue)])):
        raise FormatError(f"{contents.damage or 'a section is missing'}, and no picture is left")
    samples = exact.unpack(data, (header.height, header.width, channels), f"uint{header.depth}", rescue)
    for _ in range(halvings):
        samples = pixels.halve(samples)
    return samples
