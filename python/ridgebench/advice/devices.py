"""Opens the devices to compare: built-in ones, device files, and those of stored results."""

from msgspec.structs import replace

from ridgebench import _core
from ridgebench._core import Backend, InputError, Network
from ridgebench.advice.sources import DeviceSource, LiveDevice, StoredDevice, why_not_joined
from ridgebench.base.arguments import Sources, checked_watts, positive, unique
from ridgebench.engine.devices import device_texts, file_warnings, open_devices
from ridgebench.engine.merge import record_with_tdp
from ridgebench.schema.advice import AdviceOptions, Goal
from ridgebench.schema.results import ResultsDocument


def _stored_devices(runs: list[ResultsDocument], goal: Goal) -> dict[str, StoredDevice]:
    """Each with its records from all the runs. A real one is named `cpu@MACHINE`."""
    stored: dict[str, StoredDevice] = {}
    for run in runs:
        for device in run.devices:
            name = device.name
            if device.provenance == "measured" and "@" not in name:
                name += f"@{run.context.machine or 'unknown'}"
            unlike = [
                key for key, each in stored.items() if each.device.values() != device.values()
            ]
            name = unique(name, unlike)
            empty = StoredDevice(replace(device, name=name), [], goal.cache, goal.runtime)
            own = stored.setdefault(name, empty)
            own.device.links = own.device.links or device.links  # Only some runs measure them.
            own.records += [record for record in run.records if record.device == device.name]
    return stored


def _device_texts(
    device: Sources | None, stored: dict[str, StoredDevice], named_networks: list[Network]
) -> tuple[list[str], list[str]]:
    """What the user named, or else the default devices; and warnings. `all` is those and the
    historic chips. For the results' own workloads, only `all` brings in the built-in devices."""
    named = [] if device is None else device_texts(device)
    if device is not None and "all" not in named:
        return named, []
    defaults, warnings = _core.default_devices(
        with_built_in=bool(named_networks or named),
        stored=[each.candidate for each in stored.values()],
        networks=named_networks,
        historic=device is not None,
    )
    return [text for text in dict.fromkeys(defaults + named) if text != "all"], warnings


def _find_stored(
    text: str, texts: list[str], stored: dict[str, StoredDevice], prefer_live: bool
) -> StoredDevice | None:
    """`cpu` means the stored `cpu@lab`, unless that is among the `texts` under its own name."""
    if text in stored:
        return None if prefer_live and text in _core.device_names() else stored[text]
    matches = [name for name in stored if name.partition("@")[0] == text and name not in texts]
    if len(matches) > 1:
        raise InputError(f"the results hold several of '{text}'; pick from {', '.join(matches)}")
    if "@" in text and "/" not in text and not text.endswith((".toml", ".cfg")):
        if not stored:
            raise InputError(f"'{text}' names a device of stored results; give them with --results")
        raise InputError(_core.unknown_name("device in these results", text, list(stored)))
    return stored[matches[0]] if matches else None


def _as_asked(stored: StoredDevice, name: str, tdp_w: float | None) -> StoredDevice:
    """Under the name that the user gave it, and with the watts of `--tdp`."""
    if name == stored.device.name and tdp_w is None:
        return stored
    records = stored.records
    if tdp_w is not None:
        records = [record_with_tdp(each, tdp_w, stored.device.power_scope) for each in records]
    return StoredDevice(replace(stored.device, name=name), records, stored.cache, stored.runtime)


def open_sources(
    options: AdviceOptions, goal: Goal, runs: list[ResultsDocument], named_networks: list[Network]
) -> tuple[list[DeviceSource], list[str]]:
    """The devices to compare, and warnings. With no `named_networks` the workloads are the results'
    own, and their records then count even for a built-in device."""
    threads = positive("the thread count", options.threads) or 0
    stored = _stored_devices(runs, goal)
    texts, warnings = _device_texts(options.device, stored, named_networks)
    if not texts:
        raise InputError("no layer ran in these results, so they have no device to recommend")

    chosen: dict[str, StoredDevice | Backend] = {}
    for text in texts:
        found = _find_stored(text, texts, stored, bool(named_networks)) or open_devices(text)[0]
        name = text if isinstance(found, StoredDevice) else found.name
        if chosen.setdefault(name, found) is not found:
            raise InputError(f"{text}: another device is named '{name}'; set its `name`")
        warnings += [] if isinstance(found, StoredDevice) else file_warnings(text)
    watts = checked_watts(options.tdp, list(chosen))
    chips = goal.tensor_parallel or 1
    for name, found in list(chosen.items()):
        if isinstance(found, Backend) and (why := why_not_joined(found, chips)):
            if options.device is not None and "all" not in device_texts(options.device):
                raise InputError(why)
            warnings.append(f"left out: {why}")
            del chosen[name]
    return [
        _as_asked(found, name, watts.get(name))
        if isinstance(found, StoredDevice)
        else LiveDevice(found, goal, threads, watts.get(name))
        for name, found in chosen.items()
    ], warnings
