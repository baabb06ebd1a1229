"""What encode, decode and verify share: from their arguments to a batch, and from its results to a report."""

import json
import os
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

import click

from dncodec.batch import Job, Plan, Result, plan, run
from dncodec.batch.cluster import dask_executor
from dncodec.batch.tasks import SUFFIX, Task
from dncodec.cli.console import progress_bar, say, show
from dncodec.cli.exits import FAILED
from dncodec.errors import CodecError, OptionError
from dncodec.files.write import FORMATS
from dncodec.messages import byte_size

STREAM = "-"


def output_file(names: tuple[str, ...], output: str | None) -> str | None:
    """Return `output` if it names the one file to write, and not a folder."""
    if output is None or len(names) > 1 or os.path.isdir(names[0]):
        return None
    return None if output.endswith(("/", os.sep)) or os.path.isdir(output) else output


def run_batch(
    verb: str,
    task: Task,
    names: tuple[str, ...],
    *,
    output: str | None = None,
    force: bool = False,
    skip_existing: bool = False,
    recursive: bool,
    workers: int | None,
    threads: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Do `task` to the files named, report on each, and exit with an error if any failed."""
    started = time.monotonic()
    jobs, ignored = _plan(task, names, output, recursive)
    if not jobs:
        raise CodecError(f"found nothing to {verb} in {', '.join(names)}")
    if task.suffix and jobs[0].target is None:
        _check_stdout(as_json, force, skip_existing)
    tally: Counter[str] = Counter()
    with ExitStack() as stack:
        executor, memory = None, None
        if scheduler is not None:
            executor, slots = stack.enter_context(dask_executor(scheduler))
            # The memory of this machine says nothing about the cluster's.
            workers, memory = workers or slots, sys.maxsize
        results = run(
            jobs,
            task,
            executor,
            workers=workers,
            threads=threads,
            force=force,
            skip_existing=skip_existing,
            memory=memory,
            progress=stack.enter_context(progress_bar(verb)),
        )
        for result in stack.enter_context(closing(results)):
            _report(result, as_json)
            tally[result.status] += 1
            if result.status == "ok":
                tally.update(bytes_in=result.bytes_in or 0, bytes_out=result.bytes_out or 0)
    if len(jobs) > 1 or recursive or (tally["bytes_out"] and sys.stderr.isatty()):
        say(_summary(tally, ignored, time.monotonic() - started))
    if tally["failed"]:
        raise click.exceptions.Exit(FAILED)


def _plan(task: Task, names: tuple[str, ...], output: str | None, recursive: bool) -> Plan:
    if "" in (*names, output):
        raise OptionError("a file's name is empty")
    if STREAM in (*names, output) and (len(names) > 1 or os.path.isdir(names[0])):
        raise OptionError("- stands for a single file; name files and a folder for a batch")
    source = None if names[0] == STREAM else Path(names[0])
    if output == STREAM or (source is None and output is None):
        return Plan([Job(source)], [])
    if target := output_file(names, output):
        return Plan([Job(source, Path(target))], [])
    if source is None:
        raise OptionError(f"stdin has no name to give a file in {output}; name the file with -o")
    if output and output.lower().endswith((SUFFIX, *FORMATS)) and not os.path.isdir(output):
        raise OptionError(f"several files cannot all become {output}; name a folder with -o")
    return plan(names, task, output, recursive=recursive)


def _check_stdout(as_json: bool, force: bool, skip_existing: bool) -> None:
    if as_json or skip_existing:
        raise OptionError(
            f"{'--json' if as_json else '--skip-existing'} conflicts with output to stdout; use -o"
        )
    if sys.stdout.isatty() and not force:
        raise OptionError("stdout is a terminal; redirect it, or name a file with -o")


def _report(result: Result, as_json: bool) -> None:
    source, target = result.job.source or STREAM, result.job.target
    for note in result.notes:
        say(f"{source}: note: {note}")
    if result.error:
        say(f"{source}: {result.error}")
    if as_json:
        record = {"input": str(source), "output": target and str(target)}
        fields = ("status", "bytes_in", "bytes_out", "error", "notes")
        show(json.dumps(record | {field: getattr(result, field) for field in fields}))
    elif result.status == "ok" and result.bytes_out is None:
        show(f"{source}: ok")


def _summary(tally: Counter[str], ignored: list[Path], seconds: float) -> str:
    line = f"{tally['ok']} ok, {tally['skipped']} skipped, {tally['failed']} failed in {seconds:.1f} s"
    if tally["bytes_out"]:
        before, after = tally["bytes_in"], tally["bytes_out"]
        line += f"; {byte_size(before)} became {byte_size(after)} ({after / before:.1%})"
    if ignored:
        kinds = Counter(path.suffix.lower() or "without extension" for path in ignored).most_common()
        line += "; other files left alone: " + ", ".join(f"{count} {kind}" for kind, count in kinds)
    return line
