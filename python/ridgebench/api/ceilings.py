"""The `ceilings` command."""

from pathlib import Path

import msgspec

from ridgebench._core import InputError
from ridgebench.base.arguments import Json, Source, positive
from ridgebench.base.checked import checked
from ridgebench.base.files import prepare_folder, save_together, to_json
from ridgebench.engine.devices import open_devices
from ridgebench.schema.ceilings import Ceilings
from ridgebench.schema.codec import to_dict
from ridgebench.schema.devices import Device

_FILES = ("ceilings.json", "curves.svg", "roofline.svg", "scaling.svg")


@checked
def ceilings(
    device: Source = "cpu", *, threads: int | None = None, out: Source | None = None
) -> Json:
    """Measure a real device's roofs afresh and cache them; for any other, give its peaks.

    Args:
        device: One name or device file.
        threads: CPU threads. By default, one for each core.
        out: A folder for ceilings.json and, for a real device, its figures.

    Returns:
        `compute` in ops/s by dtype, `bandwidth` in bytes/s and `capacity` in bytes by memory level,
        `launch_s`, the `readings` behind them, and `warnings`. The CPU adds `scaling`, its roofs by
        thread count; a GPU adds `links` and `curves`.

    Raises:
        InputError: An argument is bad, or `out` cannot be written.
        RuntimeError: The device is unavailable.

    Example:
        ceilings("tpu-v4")["bandwidth"]["dram"]
    """
    backends = open_devices(device)
    if len(backends) > 1:
        raise InputError(f"ceilings takes one device at a time, not '{device}'")
    backend = backends[0]
    count = positive("the thread count", threads) or 0
    folder = None if out is None else prepare_folder(out, *_FILES)
    identity = {
        "device": backend.name,
        "provenance": Device.of(backend).provenance,
        "threads": backend.threads(count),
    }
    document = msgspec.convert(identity | backend.ceilings(count), Ceilings)
    if folder is not None:
        _save(document, folder)
    return to_dict(document)


def _save(document: Ceilings, folder: Path) -> None:
    from ridgebench.reports import figures
    from ridgebench.reports.figures.ceilings import painters

    views = figures.rendered_files(painters(document), "svg")
    save_together(folder, {_FILES[0]: to_json(document)}, _FILES[1:], views)
