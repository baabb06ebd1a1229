"""From a picture to the bytes of a .dnc file."""

import dataclasses
import math
from functools import cached_property

import numpy as np

from dncodec import metrics
from dncodec.coding import exact, levels, pixels, settings, targets
from dncodec.coding.workers import Progress, Workers
from dncodec.container import metadata
from dncodec.container.header import EXACT, LOSSY, Header
from dncodec.container.sections import Kind, Section, write_file
from dncodec.errors import ImageError, TargetError
from dncodec.models import catalog, file
from dncodec.options import DEFAULT_QUALITY, Options
from dncodec.picture import Picture

# How far under its ceiling a file's size, and its error (0.1 dB), may end up.
_SIZE_TOLERANCE = 0.98
_ERROR_TOLERANCE = 10 ** (-0.1 / 20)
# For the progress bar: a search usually takes this many encodes.
_USUAL_TRIALS = 3


class Encoder:
    def __init__(
        self, picture: Picture, options: Options, threads: int, progress: Progress | None = None
    ) -> None:
        if picture.converted and options.bounded_error is not None:
            raise ImageError(
                f"a {picture.converted} image has to be converted, which is not lossless; use --quality"
            )
        self.options, self.pixels = options, np.atleast_3d(picture.pixels)
        self.samples = metrics.colour_of(self.pixels)
        rows, cols, planes = self.samples.shape
        self.layout = Header(cols, rows, planes, self.pixels.shape[2] > planes, 8 * self.pixels.itemsize)
        data = catalog.read_model(settings.model_for(self.samples, options.model))
        self.model = file.loads(data)
        header = settings.tuned(
            dataclasses.replace(self.layout, model=catalog.model_id(data)), self.samples, options.tune
        )
        self.header = settings.ranged(header, self.samples)
        # The least log step that a lossy file has been coded at.
        self.finest = math.inf
        packed = metadata.pack(picture.metadata.stripped() if options.strip else picture.metadata)
        kinds = Kind.COLOUR, Kind.METADATA
        self.metadata = [Section(kind, part) for kind, part in zip(kinds, packed, strict=True) if part]
        self.alpha = [Section(Kind.ALPHA, exact.pack(self.pixels[..., planes:]))] if header.alpha else []
        self.workers = Workers(threads, progress, rows * cols * 4 / 3)

    def encode(self) -> bytes:
        data = self._choose()
        self.workers.finish()
        return data

    def _choose(self) -> bytes:
        options = self.options
        if options.bounded_error is not None:
            self.workers.work *= 1 + 0.75 * pixels.RESIDUAL_WORK
            data = self._with_residual(options.bounded_error)
        elif options.max_bytes or options.bpp:
            return self._to_size(
                options.max_bytes or int(min(options.bpp or 0, 1e6) * self.samples[..., 0].size / 8)
            )
        elif options.rmse or options.psnr:
            return self._to_error(options.rmse or self._peak / 10 ** ((options.psnr or 0) / 20))
        else:
            quality = DEFAULT_QUALITY if options.quality is None else options.quality
            data = self._file(*self._code(self._qualities.at_quality(quality)))
        return self._exact(len(data)) or data

    @property
    def _peak(self) -> int:
        return (1 << self.header.depth) - 1

    @cached_property
    def _qualities(self) -> settings.Qualities:
        return settings.Qualities(self.header, self.samples)

    def _guess(self) -> targets.Curves:
        return targets.guess_curves(
            levels.analyse(self.samples, self.header, self.workers), self._qualities.log_steps
        )

    def _code(self, header: Header) -> tuple[levels.Walk, list[bytes]]:
        if header.mode == LOSSY:
            self.finest = min(self.finest, header.log_step)
        walk = levels.Walk(
            self.model, header, levels.analyse(self.samples, header, self.workers), self.workers
        )
        coded = walk.code()
        if header.mode == LOSSY:
            weights = pixels.fit_polish(walk, self.samples, sum(map(len, coded)))
            walk.header = dataclasses.replace(header, polish=weights)
        return walk, coded

    def _file(self, walk: levels.Walk, coded: list[bytes], residual: list[bytes] | None = None) -> bytes:
        coarse, *fine = (Section(Kind.LEVELS, payload) for payload in coded)
        last = [Section(Kind.RESIDUAL, payload) for payload in residual or ()]
        return write_file(walk.header, [*self.metadata, coarse, *self.alpha, *fine, *last])

    def _stored(self, limit: float) -> list[bytes]:
        """Return the file that stores the samples without a model, if it has at most `limit` bytes."""
        if not exact.may_fit(self.pixels, limit):
            return []
        sections = [*self.metadata, Section(Kind.EXACT, exact.pack(self.pixels))]
        data = write_file(dataclasses.replace(self.layout, mode=EXACT), sections)
        return [data] if len(data) <= limit else []

    def _lossless(self) -> list[bytes]:
        return [self._with_residual(0)] if self.model.residual else []

    def _exact(self, limit: float, stored: bool = True) -> bytes | None:
        """Return a file that keeps every sample, if one has at most `limit` bytes."""
        # At the very top of the range, the residual costs less than a finer step does.
        top = self.finest <= settings.lossless_log_step(self.header, self.samples)
        files = (self._stored(limit) if stored else []) + (self._lossless() if top else [])
        return min((data for data in files if len(data) <= limit), key=len, default=None)

    def _with_residual(self, max_error: int) -> bytes:
        header = settings.under_residual(self.header, self.samples, int(max_error))
        walk, coded = self._code(header)
        return self._file(walk, coded, pixels.code_residual(walk, self.samples))

    def _to_size(self, ceiling: int) -> bytes:
        if stored := self._stored(ceiling):
            return min(stored + self._lossless(), key=len)
        self.workers.work *= _USUAL_TRIALS

        def attempt(log_step: int) -> tuple[bytes, float]:
            data = self._file(*self._code(self._qualities.at_step(log_step)))
            return data, len(data)

        fixed = 50 + sum(len(section.payload) for section in self.metadata + self.alpha)
        guesses = self._guess().bytes + fixed
        data, size = targets.search(
            attempt, self._qualities.log_steps, guesses, max(ceiling, 1), _SIZE_TOLERANCE, rising=False
        )
        if whole := self._exact(ceiling, stored=False):
            return whole
        if size > ceiling:
            size = len(self._exact(size) or data)
            bpp = math.ceil(8e4 * size / self.samples[..., 0].size) / 1e4
            raise TargetError(
                f"{ceiling} bytes are out of reach; the smallest file has {size} bytes ({bpp} bpp)"
            )
        return data

    def _to_error(self, ceiling: float) -> bytes:
        self.workers.work *= _USUAL_TRIALS * (1 + 0.75 * pixels.RENDER_WORK)
        decoded = np.empty(self.samples.shape, self.samples.dtype)

        def attempt(log_step: int) -> tuple[bytes, float]:
            walk, coded = self._code(self._qualities.at_step(log_step))
            pixels.render(walk, 0, decoded)
            return self._file(walk, coded), metrics.rmse(self.samples, decoded)

        guesses = self._guess().rmse * self.header.span / 255
        data, error = targets.search(
            attempt, self._qualities.log_steps, guesses, ceiling, _ERROR_TOLERANCE, rising=True
        )
        if smaller := self._exact(len(data)):
            return smaller
        if error > ceiling:
            psnr = math.floor(100 * metrics.psnr(error, self.header.depth)) / 100
            best = f"RMSE {math.ceil(1e4 * error) / 1e4} (PSNR {psnr} dB)"
            raise TargetError(
                f"that error is out of reach; quality 100 gives {best}, and --lossless gives none"
            )
        return data
