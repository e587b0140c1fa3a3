"""What explains a run's numbers: the machine, the software and the date."""

import hashlib
import os
import platform
import re
from datetime import UTC, datetime
from typing import TypeVar

import msgspec

from ridgebench import _core
from ridgebench.schema.context import Context
from ridgebench.schema.devices import Device

_Context = TypeVar("_Context", bound=Context)


def machine_name() -> str:
    """A fingerprint of the hardware, since host names change with every CI job."""
    cpu = Device.of(_core.open_device("cpu")).description
    gibibytes = round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30)
    digest = hashlib.sha256(f"{cpu};{os.cpu_count()};{gibibytes}".encode()).hexdigest()
    words = re.findall(r"[a-z0-9]+", re.sub(r"\(.*?\)|@.*", "", cpu.lower()))
    return "-".join([*words[:4], digest[:6]])


def stamped(context: _Context) -> _Context:
    """A copy with today's date, this machine and this build filled in."""
    return msgspec.structs.replace(
        context,
        ridgebench=_core.__version__,
        date=datetime.now(UTC).isoformat(timespec="seconds"),
        machine=machine_name(),
        system=platform.platform(),
        build=dict(_core.BUILD),
        load_average=round(os.getloadavg()[0], 2),
    )
