"""The `ceilings` verb."""

import json
from pathlib import Path

from ridgebench._arguments import Json, Source, positive
from ridgebench._core import InputError
from ridgebench._devices import open_devices
from ridgebench.reports.files import prepare_folder, write_atomically


def ceilings(
    device: Source = "cpu", *, threads: int | None = None, out: Source | None = None
) -> Json:
    """Measure a real device's roofs afresh and cache them; for any other, give its peaks.

    The CPU also has `scaling`, its roofs by thread count; a GPU has `links` and `curves`.
    `out` gets ceilings.json, and figures of those.
    Raises RuntimeError if the device is unavailable.
    """
    backends = open_devices(device)
    if len(backends) > 1:
        raise InputError(f"ceilings takes one device at a time, not '{device}'")
    backend = backends[0]
    count = positive("the thread count", threads) or 0
    folder = None if out is None else prepare_folder(out)
    document = {
        "device": backend.name,
        "provenance": backend.describe()["provenance"],
        "threads": backend.threads(count),
        **backend.ceilings(count),
    }
    if folder is not None:
        _save_ceilings(document, folder)
    return document


def _save_ceilings(document: Json, folder: Path) -> None:
    from ridgebench.reports import figures
    from ridgebench.reports.figures import ceilings as roofs

    write_atomically(folder / "ceilings.json", json.dumps(document, indent=1, allow_nan=False))
    results = {"devices": [document | {"name": document["device"]}]}
    for painter in figures.curve_painters(results).values():
        figures.save(painter(), folder / "curves.svg", "svg")
    if "scaling" in document:
        figures.save(roofs.hierarchy(document), folder / "roofline.svg", "svg")
        figures.save(roofs.scaling(document), folder / "scaling.svg", "svg")
