"""Where chunks of predicted points run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed

from ridgebench import _core
from ridgebench._core import InputError
from ridgebench.base.arguments import cores
from ridgebench.schema.sweeps import SweepPoint
from ridgebench.sweeps.grid import SweepGrid
from ridgebench.sweeps.points import PointRunner

_CONNECT_TIMEOUT_S = 10
_WORKERS_TIMEOUT_S = 30


def on_cores(runner: PointRunner, chunks: list[Sequence[int]]) -> Iterator[list[SweepPoint]]:
    """Uses threads: predictions release the GIL, and no thread outlives a killed process."""
    pool = ThreadPoolExecutor(cores())
    try:
        for future in as_completed([pool.submit(runner.run, chunk) for chunk in chunks]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


class DaskCluster:
    """A connection to a scheduler. Dask is optional, so it is imported only here."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'ridgebench[dask]'") from None
        try:
            self._client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        try:
            self._client.wait_for_workers(1, timeout=_WORKERS_TIMEOUT_S)
        except TimeoutError:
            self.close()
            raise InputError(f"the Dask scheduler at {address} has no workers") from None

    def close(self) -> None:
        self._client.close()

    def run(self, grid: SweepGrid, chunks: list[Sequence[int]]) -> Iterator[list[SweepPoint]]:
        """If a worker is lost, the scheduler runs its chunks on another."""
        import distributed

        client = self._client
        # As a task's result, the grid is sent only once, and is made again if its worker is lost.
        shared = client.submit(_identity, grid, pure=False)
        grids, keys = [shared] * len(chunks), [grid.fingerprint()] * len(chunks)
        futures = client.map(_run_on_worker, grids, keys, chunks, pure=False)
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (CancelledError, distributed.KilledWorker, ImportError, OSError) as error:
            raise RuntimeError(f"the Dask cluster could not finish the sweep: {error}") from None


def _identity(grid: SweepGrid) -> SweepGrid:
    return grid


_worker_runners: dict[str, PointRunner] = {}
"""In a worker's process: the runner of the latest grid, by its fingerprint."""


def _run_on_worker(grid: SweepGrid, fingerprint: str, indices: Sequence[int]) -> list[SweepPoint]:
    if (runner := _worker_runners.get(fingerprint)) is None:
        if grid.version != _core.__version__:
            raise InputError(f"a worker has ridgebench {_core.__version__}, not {grid.version}")
        for file in grid.files.values():
            if not file.is_unchanged():
                raise InputError(f"{file.path} is missing or differs on a worker")
        _worker_runners.clear()
        runner = _worker_runners[fingerprint] = PointRunner(grid)
    return runner.run(indices)
