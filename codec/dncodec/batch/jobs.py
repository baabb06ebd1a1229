"""One file's way through a batch: read, convert, write."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dncodec.batch.tasks import Encode, Progress, Task
from dncodec.errors import CodecError, LimitError
from dncodec.files.atomic import write_atomic
from dncodec.messages import describe


@dataclass(frozen=True)
class Job:
    """A file to read and a file to write. None is stdin as a source; as a target, stdout or no output."""

    source: Path | None
    target: Path | None = None

    def absolute(self) -> Job:
        """Return the same job for a worker that has another working directory."""
        return Job(self.source and self.source.absolute(), self.target and self.target.absolute())


@dataclass(frozen=True)
class Result:
    """What became of a job. `error` is the cause of a failure; `notes` are what the user should know."""

    job: Job
    status: Literal["ok", "skipped", "failed"]
    bytes_in: int | None = None
    bytes_out: int | None = None
    error: str | None = None
    notes: tuple[str, ...] = ()
    # The failure may not recur with more memory to spare.
    starved: bool = False


Converted = tuple[Result, bytes]
Converter = Callable[[Job, Task, int], Converted]


def failure(job: Job, error: Exception) -> Result:
    """Return the result of a job that `error` ended."""
    # The usual killer of a worker is the kernel, when memory runs out.
    starved = isinstance(error, LimitError | MemoryError | BrokenExecutor)
    if isinstance(error, BrokenExecutor):
        error = CodecError(error)
    return Result(job, "failed", error=describe(error, job.source and job.source.absolute()), starved=starved)


def convert(job: Job, task: Task, threads: int, progress: Progress | None = None) -> Converted:
    """Return the bytes of the job's output. This half of a job changes nothing on disk."""
    try:
        data = job.source.read_bytes() if job.source else sys.stdin.buffer.read()
        bytes_in = len(data)
        picture = task.load(data, threads, progress)
        # An uncompressed source is as large as its picture.
        del data
        output, notes = task.save(picture, threads, progress)
    except Exception as error:
        # Numba wraps an interrupt that arrives as a kernel returns.
        if isinstance(error.__cause__, KeyboardInterrupt):
            raise error.__cause__ from None
        return failure(job, error), b""
    notes = picture.notes + notes
    if isinstance(task, Encode) and len(output) > bytes_in:
        notes += (f"the output is larger than the input ({len(output)} bytes against {bytes_in})",)
    return Result(job, "ok", bytes_in, len(output) if task.suffix else None, notes=notes), output


def perform(job: Job, task: Task, threads: int, force: bool, converter: Converter) -> Result:
    """Do a whole job. Only a failure of stdout is raised, since no later job could succeed."""
    try:
        # Taken first, so that a source edited meanwhile is newer than its output.
        status = os.stat(job.source) if job.source else None
        result, output = converter(job, task, threads)
    except (OSError, BrokenExecutor) as error:
        return failure(job, error)
    if result.status != "ok" or not task.suffix:
        return result
    if job.target is None:
        _write_stdout(output)
        return result
    try:
        _make_folder(job.target.parent, job.source and job.source.parent)
        write_atomic(job.target, output, replace=force, like=status)
    except OSError as error:
        cause = f"cannot write {job.target.name}: {describe(error, job.target)}"
        return Result(job, "failed", result.bytes_in, error=cause)
    return result


def _make_folder(folder: Path, like: Path | None) -> None:
    """Make `folder` with no wider permissions than `like`, and so on upwards while their names agree."""
    if like and like.name == folder.name and not folder.parent.exists():
        _make_folder(folder.parent, like.parent)
    folder.mkdir(like.stat().st_mode & 0o777 | 0o700 if like else 0o777, parents=True, exist_ok=True)


def _write_stdout(data: bytes) -> None:
    rest = memoryview(data)
    # An unbuffered stdout can take less than it is given.
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
