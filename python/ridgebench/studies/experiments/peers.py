"""Claims about whole kinds of chip, judged in each peer group."""

from collections.abc import Callable
from statistics import fmean

from ridgebench import _core
from ridgebench.base.arguments import Json
from ridgebench.studies.chip import CannotRunError, Chip
from ridgebench.studies.claim import Claim, Evidence, Study
from ridgebench.studies.evidence import aside, exact, gain, resting_on, weigh
from ridgebench.studies.groups import Group
from ridgebench.studies.production import SETTING, Runs, means, run_apps, speedups, watts_per_die
from ridgebench.studies.seismic import LAYER, WORTH_IT, as_products

BUSY = "gemm:m=4096,n=2048,k=2048"
"""Compute-bound on every chip, and within TPU v1's buffer."""
_SAMPLES = {
    "CNN": "conv:batch=1,in=64,out=64,size=14x14,kernel=3x3,pad=1",
    "FC": "gemm:m=32,n=256,k=1024",
    "RNN": "lstm:batch=4,input=128,hidden=128,steps=25",
    "stencil": "stencil:shape=star,radius=1,size=16x16x64,steps=20",
}


def _needed(group: Group, *kinds: str) -> list[Chip]:
    if chips := [chip for kind in kinds for chip in group.of_kind(kind)]:
        return chips
    raise CannotRunError(f"it needs a {' or '.join(map(str.upper, kinds))} to run on")


def _apps(group: Group, chip: Chip) -> Runs:
    limited = group.name == "2017" and chip.info["chip"] != "tpu"
    return run_apps(chip, SETTING["limited_batch"] if limited else None, group.precision)


def _tpu_leads(
    group: Group, watts: Callable[[Chip], float | None]
) -> list[tuple[Chip, Chip, dict[str, Json]]]:
    """For the best CPU and the best GPU: the best TPU, that chip, and the two means of its lead."""
    anchor = _apps(group, _needed(group, "tpu")[0])
    _needed(group, "cpu", "gpu")
    best = {}
    for kind in ("tpu", "cpu", "gpu"):
        if rated := [(chip, w) for chip in group.of_kind(kind) if (w := watts(chip))]:
            best[kind] = max(
                rated,
                key=lambda each: means(speedups(_apps(group, each[0]), anchor))["GM"] / each[1],
            )
    if "tpu" not in best or len(best) < 2:
        raise CannotRunError("it needs the watts of a TPU, and of a CPU or a GPU; --tdp gives them")
    tpu, own_watts = best.pop("tpu")
    leads = []
    for other, their_watts in best.values():
        own, theirs = _apps(group, tpu), _apps(group, other)
        estimates = {
            mean: _core.quotient(
                resting_on(ratio / own_watts, own.values()),
                resting_on(1 / their_watts, theirs.values()),
            )
            for mean, ratio in means(speedups(own, theirs)).items()
        }
        leads.append((tpu, other, estimates))
    return leads


def _faster(_study: Study, group: Group) -> Evidence:
    for tpu, other, lead in _tpu_leads(group, lambda _: 1.0):
        yield weigh(f"{tpu.name} over {other.name}, weighted mean", lead["WM"], least=15)
        yield aside(f"{tpu.name} over {other.name}, geometric mean", lead["GM"]["value"], "x")


def _thriftier(study: Study, group: Group) -> Evidence:
    def tdp(chip: Chip) -> float | None:
        return chip.figures.get("tdp_w")

    def drawn(chip: Chip) -> float | None:
        totals = [run.total for run in _apps(group, chip).values()]
        if any(total["power_basis"] != "activity" for total in totals):
            return None
        return fmean(total["energy_j"] / total["time_s"] for total in totals)

    def server(chip: Chip, *, incremental: bool) -> float:
        role = next(role for role in ("tpu-v1", "k80", "haswell") if study.lab[role] is chip)
        return watts_per_die(role, chip, incremental=incremental)

    bases: dict[str, Callable[[Chip], float | None]] = {"the chips' TDP": tdp}
    if group.name == "2017":
        bases = {
            "incremental server TDP": lambda chip: server(chip, incremental=True),
            "whole server TDP": lambda chip: server(chip, incremental=False),
        }
    elif not any(map(tdp, group.of_kind("tpu"))):
        bases = {"modelled mean watts": drawn}
    for basis, watts in bases.items():
        for tpu, other, lead in _tpu_leads(group, watts):
            yield weigh(f"{tpu.name} over {other.name}, by {basis}", lead["WM"], least=30)


def _eight_bits(_study: Study, group: Group) -> Evidence:
    tpus = _needed(group, "tpu")
    for tpu in tpus:
        narrow = tpu.run(BUSY, precision=8)
        if "systolic-w16a16" in tpu.backend.implementations(BUSY):
            wide, name = tpu.run(BUSY, impl="systolic-w16a16"), "16-bit integers"
        else:
            wide = tpu.run(BUSY, precision=16)
            name = wide.total["dtype"]
        fastest = narrow.total["dtype"]
        what = (
            f"int8 over {name}"
            if fastest == "int8"
            else f"int8 is absent, or no faster than {name}"
        )
        yield weigh(f"{tpu.name}: {what}", gain(narrow, wide), least=1.5)


def _int8_errors(study: Study) -> Evidence:
    tpu = study.lab["tpu-v1"]
    for family, layer in _SAMPLES.items():
        error = _core.output_error(tpu.backend, layer, "int8", "", "f32")
        if not isinstance(error, str):
            yield aside(f"{family}: int8's L2 error against f32, on {layer}", 100 * error, "%")


def _memory_limits(_study: Study, group: Group) -> Evidence:
    layers = {
        "an FC layer at batch 1": "gemm:m=1,n=4096,k=4096",
        "the same at batch 256": "gemm:m=256,n=4096,k=4096",
    }
    for cpu in _needed(group, "cpu"):
        for name, layer in layers.items():
            record = cpu.run(layer, precision=group.precision).records[0]
            ratio = exact(record["ridge"] / record["intensity"])
            yield weigh(f"{cpu.name}: its ridge over the intensity of {name}", ratio, least=1)


def _seismic(_study: Study, group: Group) -> Evidence:
    for chip in _needed(group, "tpu", "npu"):
        direct = chip.attempt(LAYER, precision=group.stencil_precision)
        dtype = direct.total["dtype"]
        banded, useful = as_products(chip, dtype)
        if direct.records[0]["status"] == "ok":
            what = f"{chip.name}: banded over direct, in {dtype}"
            yield weigh(what, gain(banded, direct), least=WORTH_IT)
        else:
            what = f"{chip.name}: {direct.records[0]['reason']}"
            yield weigh(what, exact(0), least=WORTH_IT)
        yield aside(f"{chip.name}: the banded products' useful MACs", 100 * useful, "%")


CLAIMS = (
    Claim(
        "tpu-15-30x-speed",
        "A TPU is 15 to 30 times as fast as CPUs and GPUs",
        "Jouppi et al. 2017",
        "On the stand-ins for that paper's six networks, the best TPU's weighted mean is at least "
        "15 times the best CPU's and the best GPU's. In the 2017 group those two run at most a "
        "batch of 16, as its latency limit asks.",
        in_group=_faster,
    ),
    Claim(
        "tpu-30-80x-perf-per-watt",
        "A TPU does 30 to 80 times as much for each watt",
        "Jouppi et al. 2017",
        "The same mean, over the TDP, is at least 30 times theirs. Where no TPU has a TDP, the "
        "modelled watts serve.",
        in_group=_thriftier,
    ),
    Claim(
        "tpu-8-bit",
        "TPUs owe their speed to 8-bit arithmetic",
        "Jouppi et al. 2017",
        "On a large product, a TPU is at least 1.5 times as fast with 8 bits as with 16.",
        on_chips=_int8_errors,
        in_group=_eight_bits,
    ),
    Claim(
        "memory-limits-cpus",
        "Memory, not arithmetic, limits CPUs",
        "Google",
        "An FC layer lies left of the CPU's ridge, at a small batch and at a large one.",
        in_group=_memory_limits,
    ),
    Claim(
        "matrix-unit-seismic",
        "A matrix unit speeds up grid simulations, such as seismic waves",
        "Aneo (SeWaS)",
        "The elastic step's derivatives alone, as banded products, are at least 1.5 times as fast "
        "as the whole step on the vector unit, both in 32 bits unless --precision asks for fewer.",
        in_group=_seismic,
    ),
)
