"""The `devices` command."""

import os

from msgspec.structs import replace

from ridgebench import _core
from ridgebench.base.arguments import Json, Source, Sources
from ridgebench.base.checked import checked
from ridgebench.engine.calibrations import own_calibration
from ridgebench.engine.devices import file_warnings, open_device, open_devices, spec_of
from ridgebench.schema.codec import to_dict
from ridgebench.schema.devices import Device, DeviceList


@checked
def devices(device: Sources | None = None) -> Json:
    """Devices with their parameters and sources, and whether each is available here.

    Args:
        device: Names or device files, as for `run`. By default, every built-in device.

    Returns:
        `devices`, each a `Device`, and the `warnings` of device files.

    Raises:
        InputError: A name is unknown, or a file is bad.

    Example:
        [each["name"] for each in devices()["devices"] if each["available"]]
    """
    names = _core.device_names() if device is None else device
    described = [Device.of(backend) for backend in open_devices(names)]
    return to_dict(DeviceList(described, file_warnings(names)))


@checked
def device_toml(device: Source, *, whole: bool = False) -> str:
    """The text of a device file to edit, with every parameter and its source.

    Args:
        device: One name or device file.
        whole: Whether to describe the whole chip, with no `base`, as a start for a new one.

    Raises:
        InputError: The name is unknown, the file is bad, or the device is a real one.

    Example:
        Path("mine.toml").write_text(device_toml("tpu-v1"))
    """
    from ridgebench.reports.device_file import device_file  # Loads tomlkit.

    text = os.fspath(device)
    open_device(text)
    spec = spec_of(text)
    if spec.calibration:  # Only the errors that hold, in today's form.
        spec = replace(spec, calibration=own_calibration(spec).held.sealed())
    return device_file(spec, every_parameter=True, whole=whole)
