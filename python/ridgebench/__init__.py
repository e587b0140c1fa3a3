"""Which hardware suits each layer, and why.

The functions are the command line's verbs::

    results = ridgebench.run("resnet50", device="cpu,tpu-v1", cache="warm")
    results.totals[0]["time_s"]
    results.save("out")

Bad input raises `InputError`, a `ValueError`. Modules that start with an underscore are private.
"""

from ridgebench._core import InputError, __version__
from ridgebench._devices import ceilings, device_toml, devices
from ridgebench._merge import report
from ridgebench._results import Results, load
from ridgebench._run import Interrupted, demo, run
from ridgebench._verify import verify
from ridgebench._workloads import describe

__all__ = [
    "InputError",
    "Interrupted",
    "Results",
    "__version__",
    "ceilings",
    "demo",
    "describe",
    "device_toml",
    "devices",
    "load",
    "report",
    "run",
    "verify",
]
