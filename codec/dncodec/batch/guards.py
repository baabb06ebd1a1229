"""Decides, before any work, which outputs must not be written."""

import os
import sys
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from dncodec.batch.jobs import Job, Result
from dncodec.batch.tasks import Task
from dncodec.errors import OptionError
from dncodec.files.outputs import EXISTS, obstacle

# Where file systems take a.dnc and A.dnc for one file, as a rule.
CASELESS = sys.platform in ("darwin", "win32")


def screen(jobs: list[Job], task: Task, force: bool, skip_existing: bool) -> tuple[list[Job], list[Result]]:
    """Split `jobs` into those to do and the results of the rest. Refuse them all if two share an output."""
    if force and skip_existing:
        raise OptionError("--force and --skip-existing conflict; choose one")
    inputs = {_identity(job.source) for job in jobs}
    if task.model:
        inputs.add(_identity(Path(task.model)))
    inputs.discard(None)
    to_do, settled, claims = [], [], []
    for job in jobs:
        if job.target is None:
            to_do.append(job)
            continue
        is_input = _identity(job.target) in inputs
        if not is_input:
            claims.append((job.source, job.target))
        if not os.path.lexists(job.target):
            to_do.append(job)
        elif skip_existing and job.target.is_file():
            settled.append(Result(job, "skipped"))
        elif cause := obstacle(job.target, is_input, force):
            hint = ", or keep it with --skip-existing" if cause == EXISTS else ""
            settled.append(Result(job, "failed", error=f"{job.target} {cause}{hint}"))
        else:
            to_do.append(job)
    _refuse_clashes(claims)
    return to_do, settled


def _refuse_clashes(claims: Iterable[tuple[Path | None, Path]]) -> None:
    owners: dict[str, Path | None] = {}
    clashes = []
    for source, target in claims:
        name = os.path.realpath(target)
        if CASELESS:
            name = unicodedata.normalize("NFC", name).casefold()
        if name in owners:
            clashes.append(f"{owners[name]} and {source} would both become {target}; rename one")
        owners.setdefault(name, source)
    if clashes:
        error = OptionError(clashes[0])
        for clash in clashes[1:]:
            error.add_note(clash)
        raise error


def _identity(path: Path | None) -> tuple[int, int] | None:
    """Return what all the names of a file share, or None if there is no such file. None names stdin."""
    with suppress(OSError):
        status = os.stat(path or sys.stdin.fileno())
        return status.st_dev, status.st_ino
    return None
