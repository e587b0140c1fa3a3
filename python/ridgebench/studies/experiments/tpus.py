"""Claims about particular TPUs."""

from collections.abc import Iterator
from itertools import pairwise

from ridgebench.schema.evidence import Evidence
from ridgebench.studies.claim import LARGE_GEMM, Claim, ExperimentContext
from ridgebench.studies.evidence import (
    for_information,
    from_runs,
    gain,
    judge,
    speed_ratio,
    unvalidated,
)

ROLES = ("tpu-v1", "tpu-v2", "tpu-v3", "tpu-v4", "tpu-v5p", "tpu-v6e")


def _hbm(context: ExperimentContext) -> Iterator[Evidence]:
    tpu, gpu = context.chips["tpu-v3"], context.chips["v100"]
    slow = tpu.changed(
        memory_bandwidth_gb_s=context.chips["tpu-v1"].parameter("memory_bandwidth_gb_s")
    )
    for name, layer in (
        ("a big batch", "gemm:m=16384,n=1024,k=1024"),
        ("a big layer", "gemm:m=64,n=8192,k=8192"),
    ):
        run = tpu.run(layer)
        what = f"{name}, {layer}: {tpu.name}"
        yield judge(f"{what} over itself with DDR3", gain(run, slow.run(layer)), least=2)
        yield judge(f"{what} over {gpu.name}", speed_ratio(run, gpu.run(layer)), least=1)


def _reads_once(context: ExperimentContext) -> Iterator[Evidence]:
    tpu = context.chips["tpu-v1"]
    rows, width = 1024, 2048
    run = tpu.run(f"gemm:m={rows},n={width},k={width}")
    entering = run.detail("issued_macs") / tpu.parameter("array_side")
    for what, reads in (
        ("weight, from DRAM", run.detail("bytes_dram") / width**2),
        ("input, from the buffer", entering / (rows * width)),
    ):
        yield judge(f"{tpu.name}: reads of each {what}", unvalidated(reads), most=1.1)
    yield for_information("buffer accesses for each MAC", run.detail("buffer_accesses_per_mac"), "")


def _generations(context: ExperimentContext) -> Iterator[Evidence]:
    runs = [context.chips[role].run(LARGE_GEMM) for role in ROLES]
    for old, new in pairwise(runs):
        sides = (f"{run.total.device} ({run.total.dtype})" for run in (new, old))
        yield judge(" over ".join(sides), speed_ratio(new, old), least=2)


def _first_array(context: ExperimentContext) -> Iterator[Evidence]:
    tpu = context.chips["tpu-v1"]
    for name, impl in (("signed", ""), ("unsigned", "systolic-uint8")):
        rate = unvalidated(tpu.run(LARGE_GEMM, impl=impl).macs_per_matrix_cycle)
        yield judge(f"{tpu.name}, {name}", rate, "MACs/cycle", least=0.9 * 2**16, most=1.1 * 2**16)


def _third_arrays(context: ExperimentContext) -> Iterator[Evidence]:
    tpu = context.chips["tpu-v3"]
    arrays = tpu.run(LARGE_GEMM).macs_per_matrix_cycle / 128**2
    for what, count in (("a core", arrays / tpu.parameter("cores")), ("a chip", arrays)):
        yield judge(
            f"{tpu.name}, if that means {what}", unvalidated(count), "arrays", least=1.5, most=2.5
        )


def _fourth_bandwidth(context: ExperimentContext) -> Iterator[Evidence]:
    run = context.chips["tpu-v4"].run("gemm:m=8,n=16384,k=16384")
    rate = from_runs(run.total.bytes / run.time_s / 1e9, run)
    yield judge(f"{run.total.device} on {run.records[0].layer}", rate, "GB/s", least=600)


CLAIMS = (
    Claim(
        "tpu-hbm",
        "HBM makes TPUs good at big batches and big models",
        "Wang, Wei and Brooks 2019",
        "On both, TPU v3 is at least twice as fast as with v1's DDR3, and ahead of a V100.",
        _hbm,
    ),
    Claim(
        "systolic-reads-once",
        "A systolic array reads memory only once",
        "Jouppi et al. 2017",
        "In a product of 1024 rows by 2048x2048, each weight and each input is read at most 1.1 "
        "times.",
        _reads_once,
    ),
    Claim(
        "tpu-generations-double",
        "Each TPU generation more than doubles the last",
        "Google",
        "Each runs a large product at least twice as fast, in its native dtype.",
        _generations,
    ),
    Claim(
        "tpu-v1-array",
        "TPU v1 does 256x256 signed or unsigned 8-bit MACs at once",
        "Jouppi et al. 2017",
        "While it multiplies, it does 65,536 useful MACs a cycle, within 10%.",
        _first_array,
    ),
    Claim(
        "tpu-v3-arrays",
        "TPU v3 has two 128x128 arrays in each processor",
        "Google",
        "While it multiplies, its MACs a cycle round to those of two arrays.",
        _third_arrays,
    ),
    Claim(
        "tpu-v4-bandwidth",
        "TPU v4 has 1.2 TB/s of memory bandwidth",
        "Google",
        "A layer that streams its weights gets at least half of that.",
        _fourth_bandwidth,
    ),
)
