"""Claims about GPUs. Those about warps need the characterisations of a real one."""

from functools import partial

from ridgebench import _core
from ridgebench.base.arguments import Json
from ridgebench.reports.curves import studies_of
from ridgebench.studies.chip import CannotRunError
from ridgebench.studies.claim import Claim, Evidence, Study
from ridgebench.studies.evidence import (
    aside,
    counted,
    exact,
    gain,
    nearest_power,
    resting_on,
    weigh,
)

CHIPS = ("v100", "h100", "cuda")
_LARGE = "gemm:m=8192,n=8192,k=8192"


def _on_chip_traffic(study: Study) -> Evidence:
    for role in ("v100", "h100"):
        run = study.lab[role].run(_LARGE)
        name = run.total["device"]
        share = resting_on(100 * run.total["peak_fraction"], [run])
        yield weigh(f"{name}: a large product's share of the peak", share, "%", most=50)
        ratio = run.detail("bytes_buffers") / run.detail("bytes_dram")
        yield aside(f"{name}: its traffic in shared memory over that in DRAM", ratio, "x")


def _tensor_core(study: Study) -> Evidence:
    gpu = study.lab["v100"]
    run = gpu.run(_LARGE, dtype="f16")
    rate = resting_on(run.rate / 2 / gpu.hertz / gpu.figure("sms") / 8, [run])
    yield nearest_power(f"each of {gpu.name}'s, at 8 to an SM", rate, "FMAs/cycle", 64)


def _nvlink(study: Study) -> Evidence:
    gpu = study.lab["v100"]
    layer, weights = "gemm:m=16,n=16384,k=16384", 16384**2
    alone = gpu.run(layer, dtype="f16", training=True)
    pair = gpu.run(layer, 2, dtype="f16", training=True, chips=2)
    links = 2 * weights / (pair.time - alone.time) / 25e9
    what = f"links of 25 GB/s that an all-reduce between two of {gpu.name} fills"
    yield weigh(what, counted(links), "links", least=1.5, most=2.5)


def _caches(study: Study) -> Evidence:
    for role in ("v100", "h100"):
        gpu = study.lab[role]
        bare = gpu.changed(l2_mib=2**-10, l2_bandwidth_gb_s=gpu.figure("memory_bandwidth_gb_s"))
        for name, workload, batch in (("a large product", _LARGE, 1), ("ResNet-50", "resnet50", 8)):
            ratio = gain(gpu.run(workload, batch), bare.run(workload, batch))
            yield weigh(f"{gpu.name} with its L2 over without, on {name}", ratio, most=1.1)


def _curves(study: Study, topic: str) -> list[tuple[str, Json]]:
    gpu = study.lab["cuda"]
    devices = study.stored_devices
    if gpu.available and gpu.is_real:
        devices = [*devices, gpu.characterised]
    found = [(each["name"], curve) for each in devices for curve in studies_of(each).get(topic, [])]
    if not found:
        raise CannotRunError(
            f"it needs a real GPU ({gpu.info['reason'] or f'{gpu.name} has no such curve'}), or a "
            "stored file from `ceilings --device cuda --out DIR` or scripts/gpu-check"
        )
    return found


def _falls(topic: str, least: float, study: Study) -> Evidence:
    for name, curve in _curves(study, topic):
        points = sorted(zip(curve["x"], curve["y"], strict=True))
        (first, best), (last, worst) = points[0], points[-1]
        what = f"{name}: {curve['x_label']} {first:g} over {last:g}"
        yield weigh(what, _core.quotient(exact(best), exact(worst)), least=least)


def _threads(study: Study) -> Evidence:
    for name, curve in _curves(study, "occupancy"):
        points = sorted(zip(curve["x"], curve["y"], strict=True))
        (few, slow), (many, fast) = points[0], points[-1]
        yield weigh(f"{name}: {many:g} threads on an SM over {few:g}", exact(fast / slow), least=2)


CLAIMS = (
    Claim(
        "on-chip-traffic-limits-gpus",
        "Register and shared-memory traffic limits GPUs",
        "Google",
        "A large product, which no DRAM limits, stays below half of the peak.",
        _on_chip_traffic,
    ),
    Claim(
        "tensor-core-64-fmas",
        "A Volta tensor core does 64 FMAs a clock",
        "NVIDIA",
        "That is the power of two nearest to what a large product gets from each.",
        _tensor_core,
    ),
    Claim(
        "nvlink-2-two-links",
        "NVLink 2 has two links, of 25 GB/s each way",
        "A misquotation of NVIDIA",
        "An all-reduce runs at a rate that rounds to two such links.",
        _nvlink,
    ),
    Claim(
        "gpu-caches-matter-little",
        "Caches matter little on a GPU",
        "Folklore",
        "Its L2 makes it at most 10% faster.",
        _caches,
    ),
    Claim(
        "gpu-threads-hide-latency",
        "Many threads hide a GPU's memory latency",
        "Folklore",
        "A copy with the most resident threads is at least twice as fast as with the fewest.",
        _threads,
    ),
    Claim(
        "gpu-scattered-access",
        "Scattered access wastes a GPU's bandwidth",
        "NVIDIA",
        "Useful bandwidth falls at least fourfold from the shortest stride to the longest.",
        partial(_falls, "stride", 4),
    ),
    Claim(
        "gpu-divergence",
        "Divergent paths take turns, though each thread has its own program counter",
        "NVIDIA",
        "The FMA rate falls at least eightfold from one path in a warp to the most.",
        partial(_falls, "divergence", 8),
    ),
)
