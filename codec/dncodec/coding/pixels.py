"""The last stage: from a decoded level to samples, alone or with the residual's sections."""

import numpy as np

from dncodec.coding import polish, restoration
from dncodec.coding.levels import Payload, Walk, planes_of, synthesise_region
from dncodec.coding.range_coder import Stream
from dncodec.coding.residual_tile import ResidualTile
from dncodec.container.header import Header
from dncodec.container.tiling import Region, tiles
from dncodec.models.model import Restoration
from dncodec.transform import colour
from dncodec.transform.fixed import Array

# sqrt(1/2) in units of 2^-16.
_ROOT_HALF = 46341
# Large enough for the margins to cost little, and small enough for the cache.
_PATCH = 256
# The polish is fitted on patches of this side: about so many, or one in so many if that is more.
_PROBE, _PROBES, _PROBE_SHARE = 64, 20, 16
# The time that a sample takes in these stages, against that in a level.
RENDER_WORK, RESIDUAL_WORK = 0.7, 3.0


def render(walk: Walk, index: int, samples: Array) -> None:
    """Fill `samples` with what a decoded level stands for: the picture, or from level 1 on a preview."""
    header, level, splits = walk.header, walk.levels[index], walk.header.splits(index)
    restorer = None if index else walk.model.restoration

    def patch(region: Region) -> None:
        if restorer:
            padded, planes, active = _restore(walk, restorer, region)
            if header.polish:
                polish.apply(padded, planes, active, header.polish)
        else:
            planes = synthesise_region(level, region, 1, 0)
        if splits:
            gain = np.int64(_ROOT_HALF if splits % 2 else 1 << 16)
            planes = (planes * gain >> 16 + splits // 2).astype(np.int32)
        values = colour.from_opponent(planes, header.span, header.axes)
        samples[region.slices] = _in_range(values[: region.rows, : region.cols], header)

    walk.workers.map(patch, tiles(header, index, _PATCH), RENDER_WORK * level[0].size)


def fit_polish(walk: Walk, samples: Array, size: int) -> tuple[int, ...]:
    """Return the polish for a file of `size` bytes, judged on patches from all over the picture."""
    header, restorer = walk.header, walk.model.restoration
    if not restorer:
        return ()

    def moments(region: Region) -> Array:
        return polish.moments(*_restore(walk, restorer, region), planes_of(samples[region.slices], header))

    regions = tiles(header, 0, _PROBE)
    count = max(_PROBES, len(regions) // _PROBE_SHARE)
    # Multiples of the golden ratio fall evenly, and into no columns.
    picked = sorted({int(index * 0.618034 % 1 * len(regions)) for index in range(count)})
    return polish.fit(np.sum(walk.workers.map(moments, [regions[index] for index in picked]), axis=0), size)


def _restore(walk: Walk, restorer: Restoration, region: Region) -> tuple[Array, Array, Array]:
    margin = restoration.margin(len(restorer.network.blocks))
    padded = synthesise_region(walk.levels[0], region, restoration.BLOCK, margin)
    return padded, *restoration.restore(padded, restorer, walk.header.log_step, walk.model.tables)


def code_residual(walk: Walk, samples: Array, payloads: list[Payload] | None = None) -> list[bytes]:
    """Return the residual sections of `samples`; or, given `payloads`, read them into `samples`."""
    header = walk.header

    def code(stream: Stream, region: Region) -> None:
        target = samples[region.slices]
        known = np.zeros(target.shape, np.int32) if stream.decoding else header.from_range(target)
        tile = ResidualTile(walk.model, header, walk.levels[0], known, region)
        tile.code(stream)
        if stream.decoding:
            target[:] = _in_range(tile.result(), header)

    source = None if payloads is None else iter(payloads)
    return walk.sections(code, tiles(header, 0), source, RESIDUAL_WORK * header.width * header.height)


def halve(samples: Array) -> Array:
    """Return exactly stored samples at half size, on the even samples as a preview is."""
    for axis in (0, 1):
        even = np.arange(0, samples.shape[axis], 2)
        before, centre, after = (samples.take(even + shift, axis, mode="clip") for shift in (-1, 0, 1))
        samples = ((2 * centre.astype(np.int32) + before + after + 2) >> 2).astype(samples.dtype)
    return samples


def _in_range(values: Array, header: Header) -> Array:
    return values if header.depth == 8 else np.minimum(header.low + header.stride * values, 0xFFFF)
