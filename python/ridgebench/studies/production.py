"""The six production networks of Jouppi et al. (2017), and that paper's ways to compare chips."""

from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean, geometric_mean

from ridgebench import _core
from ridgebench.base.arguments import Json
from ridgebench.studies.chip import Chip, Run
from ridgebench.studies.sheet import published

SETTING: Json = published("jouppi2017")["setting"]
APPS: tuple[str, ...] = tuple(SETTING["deployment"])
Runs = dict[str, Run]


def run_app(chip: Chip, app: str, batch: int, precision: int | None = None) -> Run:
    """TPU v1 keeps no activations in DRAM, so its input crosses PCIe for every batch. The paper's
    times include that, as "input stalls"; a record's only if the first layer streams."""
    run = chip.run(app.lower(), batch, precision=precision)
    first = run.records[0]
    if "unified_buffer_mib" not in chip.figures or first["details"].get("bytes_host"):
        return run
    elements = _core.describe_layer(first["layer"])["inputs"]
    return replace(run, waiting_s=elements / chip.figure("host_bandwidth_gb_s") / 1e9)


def run_apps(chip: Chip, most_batch: int | None = None, precision: int | None = None) -> Runs:
    """At each network's own batch, up to the most; or at the one that the user assumes."""
    batches = {a: chip.batch or min(own, most_batch or own) for a, own in SETTING["batch"].items()}
    return {app: run_app(chip, app, batches[app], precision) for app in APPS}


def means(by_app: Mapping[str, float]) -> dict[str, float]:
    """Geometric, and weighted by each network's share of the deployment."""
    values = [by_app[app] for app in APPS]
    return {"GM": geometric_mean(values), "WM": fmean(values, list(SETTING["deployment"].values()))}


def speedups(runs: Runs, over: Runs) -> dict[str, float]:
    return {app: runs[app].rate / over[app].rate for app in APPS}


def watts_per_die(server: str, chip: Chip, *, incremental: bool) -> float:
    """Its share of the paper's server, whose TDP follows that of a swapped chip."""
    rated = SETTING["servers"][server]
    watts = rated["tdp_w"] + rated["dies"] * (chip.figure("tdp_w") - rated["die_w"])
    if incremental and server != "haswell":
        watts -= SETTING["servers"]["haswell"]["tdp_w"]
    return float(watts / rated["dies"])
