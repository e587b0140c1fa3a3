"""Where batches of predicted points run: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import Any

from ridgebench._core import InputError
from ridgebench.base.arguments import cores
from ridgebench.sweeps.grid import Grid
from ridgebench.sweeps.points import Evaluator, Row, rows_on_worker

_PATIENCE_S = 10


def on_cores(evaluator: Evaluator, batches: list[Sequence[int]]) -> Iterator[list[Row]]:
    """Predictions release the GIL, and threads leave nothing behind when the process is killed."""
    pool = ThreadPoolExecutor(cores())
    try:
        for future in as_completed([pool.submit(evaluator.rows, batch) for batch in batches]):
            yield future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'ridgebench[dask]'") from None
    return distributed


def connect(address: str) -> Any:
    distributed = _distributed()
    try:
        client = distributed.Client(address, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    try:
        client.wait_for_workers(1, timeout=3 * _PATIENCE_S)
    except TimeoutError:
        client.close()
        raise InputError(f"the Dask scheduler at {address} has no workers") from None
    return client


def on_cluster(client: Any, grid: Grid, batches: list[Sequence[int]]) -> Iterator[list[Row]]:
    """The scheduler runs a lost worker's batches again."""
    distributed = _distributed()
    assert grid.fingerprint  # Cached here, it travels with the grid.
    shared = client.submit(_same, grid, pure=False)
    futures = client.map(rows_on_worker, [shared] * len(batches), batches, pure=False)
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()
    except (CancelledError, distributed.KilledWorker, ImportError, OSError) as error:
        raise RuntimeError(f"the Dask cluster could not finish the sweep: {error}") from None


def _same(grid: Grid) -> Grid:
    """As a task's result, the grid is sent once, and made again if its worker is lost."""
    return grid
