"""Which hardware suits each layer, and why.

The functions are the command line's verbs::

    results = ridgebench.run("resnet50", device="cpu,tpu-v1", cache="warm")
    results.totals[0]["time_s"]
    results.save("out")

Bad input raises `InputError`, a `ValueError`. Modules that start with an underscore are private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ridgebench._core import InputError, __version__
from ridgebench._devices import ceilings, device_toml, devices
from ridgebench._merge import report
from ridgebench._results import Results
from ridgebench._run import Interrupted, demo, run
from ridgebench._verify import verify
from ridgebench._workloads import describe
from ridgebench.readers.results_file import load

if TYPE_CHECKING:
    from ridgebench.accuracy import calibrate, validate
    from ridgebench.advice import recommend
    from ridgebench.monitoring import changes, compare, dashboard, export, history, nightly
    from ridgebench.studies import claims, reproduce
    from ridgebench.sweeps import sweep

__all__ = [
    "InputError",
    "Interrupted",
    "Results",
    "__version__",
    "calibrate",
    "ceilings",
    "changes",
    "claims",
    "compare",
    "dashboard",
    "demo",
    "describe",
    "device_toml",
    "devices",
    "export",
    "history",
    "load",
    "nightly",
    "recommend",
    "report",
    "reproduce",
    "run",
    "sweep",
    "validate",
    "verify",
]


_LAZY = {
    "accuracy": ("calibrate", "validate"),
    "advice": ("recommend",),
    "studies": ("claims", "reproduce"),
    "sweeps": ("sweep",),
    "monitoring": ("changes", "compare", "dashboard", "export", "history", "nightly"),
}


def __getattr__(name: str) -> object:
    """These verbs need NumPy, whose import is slow and starts threads beside those being timed."""
    package = next((package for package, verbs in _LAZY.items() if name in verbs), None)
    if package is None:
        raise AttributeError(f"module 'ridgebench' has no attribute '{name}'")
    return getattr(import_module(f"ridgebench.{package}"), name)
