"""The `sweep` command: runs a grid's points, resuming from a journal, until done or interrupted."""

from collections.abc import Container, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from ridgebench._core import InputError, unknown_name
from ridgebench.base.arguments import Progress
from ridgebench.base.signals import Signals
from ridgebench.schema.sweeps import SweepPoint
from ridgebench.sweeps.executors import DaskCluster, on_cores
from ridgebench.sweeps.grid import SweepGrid
from ridgebench.sweeps.journal import Journal
from ridgebench.sweeps.points import PointRunner

_LAYERS_IN_A_CHUNK = 256
"""About 0.1 s of work: little to lose in a crash, and far more than it costs to schedule."""


def map_axes(grid: SweepGrid, asked: list[str] | None) -> list[str]:
    """The axes of the heat maps, across and then up. By default the two longest."""
    if asked is None:
        varied = [name for name, values in grid.axes.items() if len(values) > 1]
        return sorted(varied, key=lambda name: (name == "device", -len(grid.axes[name])))[:2]
    for name in asked:
        if name not in grid.axes:
            raise InputError("--map: " + unknown_name("axis", name, list(grid.axes)))
    if len(asked) != 2 or asked[0] == asked[1]:
        raise InputError(f"--map takes two different axes, not '{','.join(asked)}'")
    return asked


def _chunks(grid: SweepGrid, runner: PointRunner, indices: list[int]) -> list[Sequence[int]]:
    layers = 1
    with suppress(InputError):
        layers = runner.layer_count(grid.point(0).workload) or 1
    size = max(1, min(_LAYERS_IN_A_CHUNK // layers, len(indices) // 64))
    return [indices[first : first + size] for first in range(0, len(indices), size)]


def _remaining(
    grid: SweepGrid, done: Container[int], cluster: DaskCluster | None
) -> Iterator[list[SweepPoint]]:
    """Real devices go first, one point at a time, so that nothing else disturbs their timings."""
    runner = PointRunner(grid)
    predicted: list[int] = []
    for device in grid.specs:
        indices = [index for index in grid.indices_of(device) if index not in done]
        if device in grid.measured:
            yield from (runner.run([index]) for index in indices)
        else:
            predicted += indices
    chunks = _chunks(grid, runner, predicted)
    yield from cluster.run(grid, chunks) if cluster else on_cores(runner, chunks)


def run_points(
    grid: SweepGrid,
    *,
    folder: Path | None,
    fresh: bool,
    scheduler: str | None,
    progress: Progress,
    signals: Signals,
) -> tuple[list[SweepPoint], int]:
    """Runs until all points are done or a signal comes.

    Returns:
        The finished points, numbered without gaps, and how many came from the folder's journal.
    """
    with ExitStack() as stack:
        cluster = (
            None if scheduler is None else stack.enter_context(closing(DaskCluster(scheduler)))
        )
        journal = folder and stack.enter_context(closing(Journal(folder, grid.fingerprint())))
        if journal and fresh:
            journal.clear()
        done = {point.index: point for point in journal.read(len(grid))} if journal else {}
        resumed = len(done)

        def work() -> None:
            progress(resumed, len(grid), "points")
            for chunk in _remaining(grid, done, cluster):
                done.update((point.index, point) for point in chunk)
                if journal:
                    journal.add(chunk)
                progress(len(done), len(grid), "points")
            if folder:
                progress(len(grid), len(grid), "the files")

        signals.run(work)
    points = [done[index] for index in sorted(done)]
    if all(point.status == "invalid" for point in points):
        raise InputError(points[0].reason) if len(points) == len(grid) else KeyboardInterrupt
    for number, point in enumerate(points):
        point.index = number
    return points, resumed
