"""Which devices are compared: built-in ones, device files, and those of stored results."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ridgebench import _core
from ridgebench._core import Backend, InputError
from ridgebench.advice.sources import Live, Settings, Source
from ridgebench.advice.stored import Stored
from ridgebench.api.results import Results
from ridgebench.base.arguments import Json, Sources, checked_watts, unique
from ridgebench.engine.devices import device_texts, file_warnings, open_devices


@dataclass
class _Shelf:
    """One device's records from all the files."""

    device: Json
    records: list[Json] = field(default_factory=list)


def _shelves(runs: list[Results]) -> dict[str, _Shelf]:
    shelves: dict[str, _Shelf] = {}
    for run in runs:
        for device in run.to_dict()["devices"]:
            name = device["name"]
            if device["provenance"] == "measured" and "@" not in name:
                name += f"@{run.context.get('machine', 'unknown')}"
            unlike = [n for n, s in shelves.items() if s.device["figures"] != device["figures"]]
            shelf = shelves.setdefault(unique(name, unlike), _Shelf(device))
            shelf.device = device | shelf.device  # A later file may add its measured links.
            shelf.records += [r for r in run.to_dict()["records"] if r["device"] == device["name"]]
    return shelves


def _defaults(
    shelves: dict[str, _Shelf], layers: set[str] | None, warnings: list[str]
) -> list[str]:
    ran = [name for name, shelf in shelves.items() if any(r["time_s"] for r in shelf.records)]
    if layers is None:
        return ran
    names = _core.predicted_chips()
    for name in ran:
        device = shelves[name].device
        if device["provenance"] != "measured" or device["chip"] != "gpu":
            continue
        if layers <= {record["layer"] for record in shelves[name].records if record["time_s"]}:
            for model in set(names) & set(re.findall(r"\w+", device["description"].lower())):
                names.remove(model)
                warnings.append(f"{name} stands in for the model {model}; --device can name both")
    return names + [name for name in ran if name not in names]


def _texts(
    device: Sources | None, shelves: dict[str, _Shelf], layers: set[str] | None, warnings: list[str]
) -> list[str]:
    if device is None:
        return _defaults(shelves, layers, warnings)
    named = device_texts(device)
    if "all" not in named:
        return named
    predicted = _core.predicted_chips() if layers is None else []
    every = [*predicted, *_defaults(shelves, layers, warnings), *named]
    return [text for text in dict.fromkeys(every) if text != "all"]


def _shelf_for(
    text: str, texts: list[str], shelves: dict[str, _Shelf], prefer_live: bool
) -> _Shelf | None:
    """`cpu` means the stored `cpu@lab`, unless that is among the `texts` under its own name."""
    if text in shelves:
        return None if prefer_live and text in _core.device_names() else shelves[text]
    matches = [name for name in shelves if name.partition("@")[0] == text and name not in texts]
    if len(matches) > 1:
        raise InputError(f"the results hold several of '{text}'; pick from {', '.join(matches)}")
    if "@" in text and "/" not in text and not text.endswith((".toml", ".cfg")):
        if not shelves:
            raise InputError(f"'{text}' names a device of stored results; give them with --results")
        raise InputError(_core.unknown_name("device in these results", text, list(shelves)))
    return shelves[matches[0]] if matches else None


def _with_watts(shelf: _Shelf, watts: float | None) -> list[Json]:
    return [
        record
        if watts is None or record["power_basis"] == "metered"
        else _core.with_tdp(record, watts, shelf.device["power_scope"])
        for record in shelf.records
    ]


def field_of(
    device: Sources | None,
    runs: list[Results],
    layers: set[str] | None,
    settings: Settings,
    threads: int,
    tdp: Mapping[str, float] | None,
) -> tuple[list[Source], list[str]]:
    """The sources, and warnings. `layers` are those of the named workloads; without any, the
    workloads are the results' own, and their records count even for a built-in device."""
    shelves = _shelves(runs)
    warnings: list[str] = []
    texts = _texts(device, shelves, layers, warnings)
    if not texts:
        raise InputError("no layer ran in these results, so they have no device to recommend")

    chosen: dict[str, _Shelf | Backend] = {}
    for text in texts:
        origin = _shelf_for(text, texts, shelves, layers is not None) or open_devices(text)[0]
        name = text if isinstance(origin, _Shelf) else origin.name
        if chosen.setdefault(name, origin) is not origin:
            raise InputError(f"{text}: another device is named '{name}'; set its `name`")
        warnings += [] if isinstance(origin, _Shelf) else file_warnings(text)
    watts = checked_watts(tdp, list(chosen))
    return [
        Stored(origin.device | {"name": name}, _with_watts(origin, watts.get(name)), settings)
        if isinstance(origin, _Shelf)
        else Live(origin, settings, threads, watts.get(name))
        for name, origin in chosen.items()
    ], warnings
