"""Turns results into the tables that are printed and shown in the report."""

from collections.abc import Sequence
from statistics import fmean

from dncodec_bench.machine import describe_machine
from dncodec_bench.measure import Point
from dncodec_bench.metrics import METRICS
from dncodec_bench.peers import ANCHOR
from dncodec_bench.run import Results
from dncodec_bench.summary import Standing, standings
from dncodec_bench.table import Table

_TIME_HEADER = ["encode ms", "decode ms"]


def _change(percent: float | None) -> str:
    return "no overlap" if percent is None else f"{percent:+.1f}%"


def _times(points: Sequence[Point]) -> list[str]:
    mark = "*" if any(point.cached for point in points) else ""
    return [
        f"{1000 * fmean(point.encode_seconds for point in points):.0f}{mark}",
        f"{1000 * fmean(point.decode_seconds for point in points):.0f}{mark}",
    ]


def _time_notes(results: Results) -> list[str]:
    points = (point for image in results.images for sweep in image.sweeps for point in sweep.points)
    earlier = " * From the cache: timed in an earlier run." if any(point.cached for point in points) else ""
    return [f"Times are CPU time for one file, on one thread, as a mean over all files.{earlier}"]


def _count(results: Results) -> str:
    return f"{len(results.images)} image{'s' * (len(results.images) != 1)}"


def _codecs(results: Results) -> Table:
    rows = [[entry.codec.name, entry.codec.options, entry.codec.version] for entry in results.plan.entries]
    notes = [describe_machine()] + [f"Left out: {name}: {cause}" for name, cause in results.left_out.items()]
    return Table("Codecs", ["codec", "options", "version"], rows, notes, text_columns=3)


def _equal_bytes(results: Results, metric: str) -> Table:
    judged = results.judged_by(metric)
    columns = [[sweep.matched for sweep in sweeps if sweep.matched] for _, sweeps in judged]

    def cell(points: Sequence[Point]) -> str:
        score = fmean(point.scores[metric] for point in points)
        return f"{fmean(point.size for point in points):.0f} B {score:6.{METRICS[metric].digits}f}"

    rows = [
        [image.name, *(cell([point]) for point in points)]
        for image, *points in zip(results.images, *columns, strict=True)
    ]
    assert results.plan.pacemaker
    return Table(
        f"Bytes and {METRICS[metric].title} at equal size",
        ["image", *(codec.name for codec, _ in judged)],
        [*rows, ["mean", *map(cell, columns)]],
        [f"The others get their smallest file that is no smaller than {results.plan.pacemaker.name}'s."],
    )


def _per_image(results: Results, metric: str, ranked: dict[str, dict[str, Standing]]) -> Table:
    columns = {codec: anchors[ANCHOR] for codec, anchors in ranked.items() if codec != ANCHOR}
    rows = [
        [image.name, *(_change(standing.images[image.name].bd_rate) for standing in columns.values())]
        for image in results.images
    ]
    return Table(f"BD-rate in {METRICS[metric].title} against {ANCHOR}, by image", ["image", *columns], rows)


def _verdict(codec: str, standing: Standing) -> str:
    if worse := standing.worse_somewhere:
        return f"{codec} is worse than {ANCHOR} somewhere on the grid on: {', '.join(worse)}."
    gaps = [(image.worst, name) for name, image in standing.images.items() if image.worst is not None]
    if not gaps:
        return f"{codec} has no curve that overlaps {ANCHOR}'s, and no file that one of {ANCHOR}'s beats."
    worst, name = max(gaps)
    return f"{codec} is nowhere worse than {ANCHOR}; its smallest lead is {_change(worst)}, on {name}."


def _means(results: Results, metric: str, ranked: dict[str, dict[str, Standing]]) -> Table:
    judged = results.judged_by(metric)
    anchors = [codec.name for codec, _ in judged if codec.peer]
    rows, notes = [], []
    for codec, sweeps in judged:
        against = ranked[codec.name]
        rates = [_change(against[anchor].bd_rate) if anchor in against else "" for anchor in anchors]
        rows.append([codec.name, *rates, *_times([point for sweep in sweeps for point in sweep.points])])
        if not codec.peer:
            notes.append(_verdict(codec.name, against[ANCHOR]))
        notes += [
            f"Not in the mean of {codec.name} against {anchor}, for lack of overlap: {', '.join(missing)}."
            for anchor, standing in against.items()
            if (missing := standing.no_overlap)
        ]
    return Table(
        f"Mean BD-rate in {METRICS[metric].title} over {_count(results)} (negative is fewer bytes)",
        ["codec", *(f"vs {anchor}" for anchor in anchors), *_TIME_HEADER],
        rows,
        notes + _time_notes(results),
    )


def _lossless(results: Results) -> list[Table]:
    codecs = [entry.codec for entry in results.plan.entries]
    files = {
        codec.name: [image.sweeps[index].points[0] for image in results.images]
        for index, codec in enumerate(codecs)
    }
    totals = {name: sum(point.size for point in points) for name, points in files.items()}
    anchors = [codec.name for codec in codecs if codec.peer]
    by_image = [
        [image.name, *(str(sweep.points[0].size) for sweep in image.sweeps)] for image in results.images
    ]
    rows, notes = [], ["Every file was decoded, and gave back every sample."]
    for codec in codecs:
        total, points = totals[codec.name], files[codec.name]
        changes = ["" if key == codec.name else _change(100 * (total / totals[key] - 1)) for key in anchors]
        rows.append([codec.name, str(total), *changes, *_times(points)])
        if not codec.peer:
            larger = [
                image.name
                for image, point, png in zip(results.images, points, files["PNG"], strict=True)
                if point.size > png.size
            ]
            notes.append(f"{codec.name} is larger than PNG on: {', '.join(larger) or 'no image'}.")
    header = ["codec", "bytes", *(f"vs {anchor}" for anchor in anchors), *_TIME_HEADER]
    return [
        Table("Lossless bytes, by image", ["image", *files], by_image),
        Table(f"Lossless bytes of {_count(results)}", header, rows, notes + _time_notes(results)),
    ]


def tables(results: Results) -> tuple[list[Table], list[Table]]:
    """Return the tables of details, and the summaries."""
    details, summaries = [], []
    if not results.plan.metrics:
        by_image, totals = _lossless(results)
        details, summaries = [by_image], [totals]
    for metric in results.plan.metrics:
        ranked = standings(results, metric)
        details += [_equal_bytes(results, metric), _per_image(results, metric, ranked)]
        summaries.append(_means(results, metric, ranked))
    return [_codecs(results), *details], summaries
