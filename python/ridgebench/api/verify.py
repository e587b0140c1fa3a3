"""The `verify` command."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import msgspec

from ridgebench import _core
from ridgebench._core import Backend, InputError
from ridgebench.base.arguments import Json, Progress, Sources, cores, matcher, positive
from ridgebench.base.checked import checked
from ridgebench.engine.devices import open_devices
from ridgebench.schema.codec import to_dict
from ridgebench.schema.devices import Device
from ridgebench.schema.verification import Check, Verification


def _verified(cases: list[tuple[Backend, str, str]], threads: int) -> Iterator[list[Check]]:
    """The checks of each case, in order. Emulators run in parallel; a real device runs alone."""

    def check(case: tuple[Backend, str, str]) -> list[Check]:
        backend, layer, dtype = case
        return msgspec.convert(backend.verify(layer, dtype, threads), list[Check])

    pool = ThreadPoolExecutor(cores())
    try:
        for backend, own in groupby(cases, key=lambda case: case[0]):
            real = Device.of(backend).provenance == "measured"
            yield from (map if real else pool.map)(check, own)
    finally:
        pool.shutdown(cancel_futures=True)


@checked
def verify(
    *,
    device: Sources | None = None,
    dtype: str | None = None,
    filter: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Json:
    """Compare every output with the float64 reference, on awkward shapes of every layer kind.

    Args:
        device: As for `run`. By default, every device that computes values.
        dtype: One dtype. By default, all in which devices compute values.
        filter: A regular expression. Only layers whose text form has a match are checked.
        threads, progress: As for `run`.

    Returns:
        `checks`, with a row for each device, dtype, layer and implementation, and how many of them
        `passed`, `failed` and are `unsupported`.

    Raises:
        InputError: An argument is bad. A wrong value raises nothing, and is counted in `failed`.

    Example:
        verify(device="tpu-v1", filter="^gemm")["failed"]
    """
    matches = matcher(filter)
    layers = [layer for layer in _core.awkward_layers() if matches(layer)]
    if not layers:
        raise InputError(f"the filter '{filter}' matches none of the layers that verify runs")
    backends = open_devices(_core.device_names() if device is None else device)
    count = positive("the thread count", threads) or 0
    for backend in backends:
        backend.threads(count)

    dtypes = [dtype] if dtype else _core.DTYPES_WITH_VALUES
    cases = [(each, layer, kind) for each in backends for kind in dtypes for layer in layers]
    checks: list[Check] = []
    for done, rows in enumerate(_verified(cases, count)):
        if progress:
            progress(done + 1, len(cases), f"{cases[done][0].name} in {cases[done][2]}")
        checks += rows
    if device is None:
        models = {each.name for each in backends if Device.of(each).provenance == "modelled"}
        checks = [c for c in checks if c.device not in models or c.status != "unsupported"]
    counts = Counter(check.status for check in checks)
    return to_dict(Verification(counts["ok"], counts["failed"], counts["unsupported"], checks))
