"""The `sweep` verb."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Json, Progress, Source, Sources, positive, texts_of
from ridgebench.base.checked import checked
from ridgebench.base.command_line import command_line
from ridgebench.base.files import save_together
from ridgebench.base.signals import Signals, watching
from ridgebench.engine.context import current_context
from ridgebench.engine.devices import device_texts, file_warnings
from ridgebench.engine.job import Job
from ridgebench.reports import spreadsheet
from ridgebench.reports.outputs import prepare_outputs
from ridgebench.sweeps.axes import Axis, Values
from ridgebench.sweeps.executors import connect, on_cluster, on_cores
from ridgebench.sweeps.grid import Grid
from ridgebench.sweeps.journal import Journal
from ridgebench.sweeps.pareto import mark_front
from ridgebench.sweeps.plan import plan
from ridgebench.sweeps.points import FIELDS, Evaluator, Row

DEFAULT_DEVICES = ("tpu-v1", "ascend-910", "v100")
_DEFAULTS = {"pass": "forward", "cache": "cold", "seconds": 0.1}
_FIGURES = [f"sweep-{name}" for name in ("pareto", "lines", "map-time", "map-peak", "map-energy")]
_LAYERS_IN_A_BATCH = 256
"""A tenth of a second or so: little to lose, and far more than it costs to hand out."""


def _batches(evaluator: Evaluator, indices: list[int]) -> list[Sequence[int]]:
    grid, layers = evaluator.grid, 1
    with suppress(InputError):
        layers = len(evaluator.workload(grid.workload_at(grid.point(0)), None)) or 1
    size = max(1, min(_LAYERS_IN_A_BATCH // layers, len(indices) // 64))
    return [indices[first : first + size] for first in range(0, len(indices), size)]


def _remaining(grid: Grid, done: Mapping[int, Row], client: Any) -> Iterator[list[Row]]:
    """Real devices come first, one point at a time, while nothing else of the sweep runs."""
    evaluator = Evaluator(grid)
    predicted: list[int] = []
    for device in grid.recipes:
        indices = [index for index in grid.indices_of(device) if index not in done]
        if device in grid.measured:
            yield from (evaluator.rows([index]) for index in indices)
        else:
            predicted += indices
    batches = _batches(evaluator, predicted)
    yield from on_cluster(client, grid, batches) if client else on_cores(evaluator, batches)


def _run(
    grid: Grid,
    folder: Path | None,
    scheduler: str | None,
    tell: Progress,
    signals: Signals,
    *,
    fresh: bool,
) -> tuple[dict[int, Row], int]:
    """Each finished point's row, and how many of them came from the folder's journal."""
    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(closing(connect(scheduler)))
        journal = folder and stack.enter_context(closing(Journal(folder, grid.fingerprint)))
        if journal and fresh:
            journal.clear()
        done = {row[0]: row for row in journal.read(len(grid))} if journal else {}
        resumed = len(done)

        def evaluate() -> None:
            tell(resumed, len(grid), "points")
            for rows in _remaining(grid, done, client):
                done.update((row[0], row) for row in rows)
                if journal:
                    journal.add(rows)
                tell(len(done), len(grid), "points")
            if folder:
                tell(len(grid), len(grid), "the files")

        signals.run(evaluate)
    return done, resumed


def _point(grid: Grid, row: Row) -> Json:
    place = grid.point(row[0])
    found = dict(zip(FIELDS, row[1:], strict=True))
    found["dtype"] = place.get("dtype", found["dtype"])
    shared = {"pass": grid.options["pass"], "chips": place.get("chips", 1)}
    return {"index": row[0], "workload": grid.workload_at(place)} | place | shared | found


def _map_axes(grid: Grid, asked: str | Sequence[str] | None) -> list[str]:
    """The axes of the heat maps, across and then up: by default the two longest."""
    if asked is None:
        varied = [name for name, values in grid.axes.items() if len(values) > 1]
        return sorted(varied, key=lambda name: (name == "device", -len(grid.axes[name])))[:2]
    asked = [name.strip() for text in texts_of(asked) for name in text.split(",")]
    for name in asked:
        if name not in grid.axes:
            raise InputError("--map: " + unknown_name("axis", name, list(grid.axes)))
    if len(asked) != 2 or asked[0] == asked[1]:
        raise InputError(f"--map takes two different axes, not '{','.join(asked)}'")
    return asked


def _save(document: Json, folder: Path, file_format: str | None) -> None:
    from ridgebench.reports import figures

    data = {
        "sweep.json": json.dumps(document, allow_nan=False),
        "sweep.csv": spreadsheet.to_csv(document["points"]),
    }
    stale = [f"{name}.{each}" for name in _FIGURES for each in figures.FORMATS]
    save_together(folder, data, stale, figures.files(document, file_format) if file_format else ())


@checked
def sweep(
    *workloads: Sources,
    device: Sources | None = None,
    vary: Mapping[str, Values] | None = None,
    dtype: Values | None = None,
    batch: Values | None = None,
    chips: Values | None = None,
    precision: int | None = None,
    cache: str | int = "cold",
    pass_: str = "forward",
    dim: Mapping[str, int] | None = None,
    cell: str | None = None,
    threads: int | None = None,
    tdp: Mapping[str, float] | None = None,
    seconds: float = 0.1,
    map: str | Sequence[str] | None = None,
    scheduler: str | None = None,
    out: Source | None = None,
    figures: str | None = None,
    fresh: bool = False,
    progress: Progress | None = None,
) -> Json:
    """Run every combination of devices, their figures, dtypes, chip counts, batches and sizes.

    Values are a list, a `range`, or text such as "1,3,8", "64..1024:64" or "1..4096:x2".

    Args:
        workloads: Networks, suites and files; or one layer whose keys have values.
        device: Names or device files. By default, "tpu-v1,ascend-910,v100".
        vary: Values for a figure of every device, or with a key "DEVICE.KEY" for that of one.
        dtype, batch, chips: Values for those options of `run`.
        precision, cache, pass_, dim, cell, threads, tdp, seconds: As for `run`.
        map: The two axes of the heat maps. By default, the longest.
        scheduler: The address of a Dask scheduler, whose workers run the predicted points.
        out: A folder, which gets sweep.json, sweep.csv and the figures. Points are kept there as
            they finish, so that the same call goes on where it stopped.
        figures: Their format: "png" (the default), "svg" or "pdf".
        fresh: Whether to run the points again that `out` already has.
        progress: Called with the points done, all points, and what comes next.

    Returns:
        What `--json` prints: `points`, `axes`, `pareto`, `map`, `devices`, `options` and `context`.
        A point that cannot run has a `reason` and no `time_s`.

    Raises:
        InputError: An argument or a file is at fault, the grid is too large or has no valid point,
            or `out` cannot be written.
        RuntimeError: The cluster could not finish.
        KeyboardInterrupt: After Ctrl-C, once the finished points are in `out`.

    Example:
        >>> found = ridgebench.sweep("mlp", device="tpu-v1", vary={"clock_mhz": "350..1400:x2"})
        >>> [point["clock_mhz"] for point in found["points"]]
        [350, 700, 1400]
    """
    if not 0 < seconds <= 3600:
        raise InputError(f"the seconds for each layer must be above 0, up to 3600, not {seconds}")
    options = {
        "pass": Job(pass_).pass_,
        "precision": positive("the precision", precision),
        "cache": cache,
        "dim": dict(dim or {}),
        "cell": cell,
        "threads": positive("the thread count", threads),
        "tdp": tdp,
        "seconds": seconds,
    }
    named = DEFAULT_DEVICES if device is None else texts_of(device)
    given = {"dtype": dtype, "chips": chips, "batch": batch}
    lists = {key: Axis(f"--{key}", values) for key, values in given.items() if values is not None}
    varied = {key: Axis(f"--vary {key}", values) for key, values in (vary or {}).items()}
    grid, devices = plan(texts_of(*workloads), named, varied, lists, options)
    across = _map_axes(grid, map)
    warnings = file_warnings(named)
    names = ["sweep.json", "sweep.csv", *(f"{name}.{figures or 'png'}" for name in _FIGURES)]
    folder = prepare_outputs(out, figures, *names, inputs=texts_of(*workloads))
    tell = progress or (lambda done, total, what: None)
    stated = {key: value for key, value in options.items() if value != _DEFAULTS.get(key)}
    flags = {"device": device_texts(named), "vary": varied, **lists, **stated, "map": map}
    command = command_line("sweep", texts_of(*workloads), flags)

    with watching() as signals:
        done, resumed = _run(grid, folder, scheduler, tell, signals, fresh=fresh)
        points = [_point(grid, done.pop(index)) for index in sorted(done)]
        whole = len(points) == len(grid)
        if all(point["status"] == "invalid" for point in points):
            raise InputError(points[0]["reason"]) if whole else KeyboardInterrupt
        if not whole:
            points = [point | {"index": number} for number, point in enumerate(points)]
            rest = "the same command goes on from here" if out else "with --out DIR it can resume"
            warnings.append(f"the sweep was interrupted after {len(points):,} points; {rest}")
        document = {
            "format": 1,
            "context": current_context()
            | {"command": command, "warnings": warnings, "resumed": resumed},
            "options": grid.options,
            "devices": devices,
            "axes": grid.axes,
            "map": across,
            "pareto": mark_front(points),
            "points": points,
        }
        if folder and any(point["status"] == "ok" for point in points):
            _save(document, folder, (figures or "png") if whole else None)
    return document
