#!/usr/bin/env python3
"""Looks for cliffs in the predicted devices: work that is far slower in one form than in another.

Each kind of pair is drawn from a seed and run on every device. The worst ratios are printed, and
one above its kind's limit exits with 1. Work is never expected to beat DRAM: where the other form
is faster than DRAM could move this one's operands, that time is the yardstick.
"""

import argparse
import math
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import ridgebench


@dataclass(frozen=True)
class Work:
    """A layer or a catalog network, run `times` in turn."""

    workload: str
    times: float = 1
    dtype: str | None = None
    """By default the device's native one. "half" is its 16-bit one."""
    weights: str | None = None
    batch: int | None = None
    training: bool = False

    def __str__(self) -> str:
        options = {"dtype": self.dtype, "weights": self.weights, "batch": self.batch}
        text = self.workload + "".join(f" --{k} {v}" for k, v in options.items() if v)
        text += " --pass training" if self.training else ""
        return text if self.times == 1 else f"{self.times:.3g} x {text}"


Pair = tuple[Work, Work]
"""The first should take no longer than the second, or not much."""


class Kind(NamedTuple):
    meaning: str
    limit: float
    draw: Callable[[random.Random], Iterable[Pair]]
    exempt: Sequence[str] = ()
    """Devices whose hardware has this cliff."""


class Finding(NamedTuple):
    ratio: float
    kind: str
    device: str
    pair: Pair

    @property
    def is_cliff(self) -> bool:
        return self.ratio > KINDS[self.kind].limit

    def __str__(self) -> str:
        return f"{self.ratio:6.2f}  {self.device:16} {self.pair[0]}  over  {self.pair[1]}"


def size(rng: random.Random, least: int, most: int) -> int:
    """Log-uniform, and a multiple of 16: libraries do slow down on rows that are not aligned."""
    return 16 * round(least * math.pow(most / least, rng.random()) / 16)


def gemm(m: int, n: int, k: int, batch: int = 1) -> Work:
    return Work(f"gemm:m={m},n={n},k={k}" + (f",batch={batch}" if batch > 1 else ""))


@dataclass(frozen=True)
class Conv:
    """A square convolution. `side` is that of its output."""

    batch: int
    inputs: int
    outputs: int
    side: int
    kernel: int
    stride: int = 1
    groups: int = 1

    @property
    def pad(self) -> int:
        return 0 if self.kernel == self.stride else self.kernel // 2

    def _window(self, side: int) -> str:
        return (
            f"batch={self.batch},size={side}x{side},kernel={self.kernel}x{self.kernel},"
            f"stride={self.stride},pad={self.pad}"
        )

    def work(self) -> Work:
        window = self._window(self.side * self.stride)
        return Work(f"conv:in={self.inputs},out={self.outputs},{window},groups={self.groups}")

    def adjoint(self) -> Work:
        """The deconvolution from its output back to its input, which has the same MACs."""
        rest = self.stride + 2 * self.pad - self.kernel
        return Work(
            f"deconv:in={self.outputs},out={self.inputs},{self._window(self.side)},"
            f"groups={self.groups},output_pad={rest}"
        )

    def as_gemm(self) -> Work:
        return gemm(self.batch * self.side**2, self.outputs, self.inputs * self.kernel**2)

    def as_pool(self) -> Work:
        return Work(f"pool:op=avg,channels={self.inputs},{self._window(self.side * self.stride)}")


def any_conv(rng: random.Random) -> Conv:
    side = rng.choice([7, 14, 28, 56])
    inputs, outputs = (size(rng, 32, 14336 // side) for _ in range(2))
    return Conv(rng.choice([1, 8, 32]), inputs, outputs, side, 3, rng.choice([1, 1, 2]))


def any_depthwise(rng: random.Random) -> Conv:
    conv = any_conv(rng)
    return replace(conv, outputs=conv.inputs, groups=conv.inputs, kernel=rng.choice([3, 3, 5, 7]))


def any_gemm(rng: random.Random) -> tuple[int, int, int]:
    return size(rng, 16, 8192), size(rng, 16, 8192), size(rng, 32, 8192)


def any_heads(rng: random.Random) -> tuple[int, int, int, int]:
    return size(rng, 16, 1024), size(rng, 16, 512), size(rng, 32, 512), rng.choice([12, 96, 384])


def any_products(rng: random.Random) -> list[Work]:
    return [gemm(*any_gemm(rng)), gemm(*any_heads(rng)), any_conv(rng).work()]


def patches(rng: random.Random) -> Iterator[Pair]:
    inputs, patch = rng.choice([(3, 4), (3, 8), (3, 14), (3, 16), (3, 32), (96, 2)])
    side = (224 if inputs == 3 else 56) // patch
    conv = Conv(rng.choice([1, 8, 32]), inputs, size(rng, 96, 1280), side, patch, patch)
    yield conv.work(), conv.as_gemm()


def pointwise(rng: random.Random) -> Iterator[Pair]:
    conv = replace(any_conv(rng), kernel=1, stride=1)
    yield conv.work(), conv.as_gemm()
    yield conv.as_gemm(), conv.work()


def first_layers(rng: random.Random) -> Iterator[Pair]:
    kernel, stride = rng.choice([(3, 1), (3, 2), (5, 2), (7, 2), (11, 4)])
    conv = Conv(rng.choice([1, 8, 32]), 3, rng.choice([32, 64, 96]), 224 // stride, kernel, stride)
    yield conv.work(), conv.as_gemm()


def windows(rng: random.Random) -> Iterator[Pair]:
    conv = any_conv(rng)
    yield conv.work(), conv.as_gemm()


def deconvolutions(rng: random.Random) -> Iterator[Pair]:
    for conv in (any_conv(rng), replace(any_conv(rng), kernel=2, stride=2), any_depthwise(rng)):
        square = replace(conv, outputs=conv.inputs)  # So that both fill an array alike.
        yield square.adjoint(), square.work()


def groups(rng: random.Random) -> Iterator[Pair]:
    grouped = replace(any_conv(rng), groups=rng.choice([2, 4, 16]))
    for conv in (grouped, any_depthwise(rng)):
        yield conv.work(), replace(conv, groups=1).work()


def depthwise(rng: random.Random) -> Iterator[Pair]:
    conv = any_depthwise(rng)
    yield conv.work(), conv.as_pool()


def dtypes(rng: random.Random) -> Iterator[Pair]:
    for work in (*any_products(rng), any_depthwise(rng).work()):
        for narrow, wide in (("int8", "half"), ("half", "f32")):
            yield replace(work, dtype=narrow), replace(work, dtype=wide)


def fp8(rng: random.Random) -> Iterator[Pair]:
    for work in any_products(rng):
        yield replace(work, dtype="fp8"), replace(work, dtype="half")


def weights(rng: random.Random) -> Iterator[Pair]:
    wide = replace(gemm(*any_gemm(rng)), dtype="half")
    for stored in ("int8", "int4"):
        yield replace(wide, weights=stored), wide


def batches(rng: random.Random) -> Iterator[Pair]:
    m, n, k, batch = any_heads(rng)
    yield gemm(m, n, k, batch), replace(gemm(m, n, k, batch // 4), times=4)
    m, n, k = any_gemm(rng)
    yield gemm(2 * m, n, k), replace(gemm(m, n, k), times=2)
    for conv in (any_conv(rng), any_depthwise(rng)):
        yield replace(conv, batch=4 * conv.batch).work(), replace(conv.work(), times=4)


def small_products(rng: random.Random) -> Iterator[Pair]:
    """With weights of their own, the products move at most half as many bytes again."""
    side, k, batch = rng.choice([32, 64, 128]), size(rng, 32, 128), size(rng, 256, 4096)
    yield gemm(2 * side, side, k, batch), gemm(2 * side * batch, side, k)


def neighbours(rng: random.Random) -> Iterator[Pair]:
    """A layer, and one that is a little larger along one axis."""
    m, n, k = any_gemm(rng)
    for larger in (gemm(m + 16, n, k), gemm(m, n + 16, k), gemm(m, n, k + 16)):
        yield gemm(m, n, k), larger
    conv = any_conv(rng)
    yield conv.work(), replace(conv, side=conv.side + 1).work()
    yield conv.work(), replace(conv, inputs=conv.inputs + 16).work()
    rows, width = size(rng, 16, 16384), size(rng, 64, 8192)
    norm = f"norm:op={rng.choice(['layer', 'softmax'])},rows={rows},width="
    yield Work(f"{norm}{width}"), Work(f"{norm}{width + 16}")


def steps(rng: random.Random) -> Iterator[Pair]:
    return ((larger, smaller) for smaller, larger in neighbours(rng))


def transposes(rng: random.Random) -> Iterator[Pair]:
    m, n, k = any_gemm(rng)
    yield gemm(m, n, k), gemm(n, m, k)
    yield gemm(n, m, k), gemm(m, n, k)


def long_sums(rng: random.Random) -> Iterator[Pair]:
    """The shape of a weight gradient, against that of its layer."""
    rows, inputs, outputs = size(rng, 16384, 1048576), size(rng, 16, 256), size(rng, 16, 256)
    yield gemm(outputs, inputs, rows), gemm(rows, outputs, inputs)


def training(rng: random.Random) -> Iterator[Pair]:
    network = rng.choice(["resnet50", "mobilenet-v2", "vgg16", "vit-b16", "bert-base", "lstm-1024"])
    forward = Work(network, batch=rng.choice([32, 128]))
    yield replace(forward, training=True), replace(forward, times=3)


# The first TPU fetches a whole 256x256 tile of weights from DDR3 for each tap and each product,
# however little of it they fill, and sends activations that overflow its buffer over PCIe.
V1 = ["tpu-v1"]

# The library of these quantises a linear layer's input row by row, which their timings show to take
# longer than a small product. int8 is compared without that.
STATIC_INT8 = {"ascend-910b": "davinci-static", "ascend-910c": "davinci-static"}

# DeepBench's timings show these: before Volta, cuDNN does not split a small convolution's sum, and
# cuBLAS hardly a skinny product's. Volta and Turing pad an image's channels to a whole slice.
PASCAL = ["k80", "p100"]
VOLTA = ["v100", "t4"]

# vLLM's fp8 kernels never split k, and find a scale row by row. Its timings show both.
FP8_GPUS = ["l4", "l40s", "rtx4090", "rtx5090", "h100", "h200", "b200", "mi300x"]

KINDS = {
    "patches": Kind("a patch convolution over its GEMM", 2, patches),
    "pointwise": Kind("a 1x1 convolution over its GEMM, and back", 2, pointwise, PASCAL),
    "first-layers": Kind("a convolution of 3 channels over its GEMM", 4, first_layers, VOLTA),
    "windows": Kind("a 3x3 convolution over its GEMM", 3, windows, V1),
    "deconvolutions": Kind("a deconvolution over the convolution it undoes", 4, deconvolutions),
    "groups": Kind("a grouped or depthwise convolution over the dense one", 1.6, groups),
    "depthwise": Kind("a depthwise convolution over pooling with its window", 3, depthwise, V1),
    # The P100's f16 has no Winograd kernels, and the V100's int8 no tensor cores.
    "dtypes": Kind("a narrower dtype over a wider one", 2, dtypes, ["p100", "v100"]),
    "fp8": Kind("fp8 over 16 bits", 2, fp8, FP8_GPUS),
    "weights": Kind("narrow weights over those of 16 bits", 1.6, weights),
    "batches": Kind("a batch over its parts, run in turn", 1.6, batches, V1),
    "small-products": Kind("a batch of small GEMMs over one of all rows", 4, small_products, V1),
    "neighbours": Kind("a layer over a slightly larger one", 1.6, neighbours),
    "steps": Kind("a layer over a slightly smaller one, a tile or a wave less", 2.5, steps),
    "transposes": Kind("a GEMM over that with m and n exchanged", 3, transposes, V1),
    "long-sums": Kind("a GEMM with a long k over that with a long m", 4, long_sums, V1 + PASCAL),
    "training": Kind("a training step over three forward passes", 2, training, V1),
}


class Time(NamedTuple):
    predicted: float
    in_dram: float
    """To move the operands once, at DRAM's peak rate."""


def predicted_devices() -> list[str]:
    return [
        device["name"]
        for device in ridgebench.devices()["devices"]
        if device["provenance"] != "measured" and device["class"] != "abstract"
    ]


def seconds(device: str, works: Iterable[Work]) -> dict[Work, Time]:
    """The time of each work that the device runs in the dtype asked for."""
    native = ridgebench.run("gemm:m=1,n=1,k=1", device=device, precision=16).records[0]["dtype"]
    half = native if native in ("f16", "bf16") else "f16"
    runs: dict[Work, list[Work]] = defaultdict(list)
    for work in dict.fromkeys(works):
        network = "" if ":" in work.workload else work.workload
        runs[replace(work, workload=network, times=1)].append(work)
    found = {}
    for run, members in runs.items():
        dtype = half if run.dtype == "half" else run.dtype
        results = ridgebench.run(
            run.workload or [work.workload for work in members],
            device=device,
            dtype=dtype,
            weights=run.weights if dtype == half else None,
            impl=STATIC_INT8.get(device) if dtype == "int8" else None,
            batch=run.batch,
            pass_="training" if run.training else "forward",
        )
        roofs = results.devices[0]["roofs"]
        dram = roofs["bandwidth"]["dram"] if roofs else math.inf
        for number, work in enumerate(members):
            records = results.records if run.workload else [results.records[number]]
            if all(r["status"] == "ok" and dtype in (None, r["dtype"]) for r in records):
                found[work] = Time(
                    work.times * sum((r["time_s"] or 0.0) * r["count"] for r in records),
                    0 if run.workload else work.times * records[0]["bytes"] / dram,
                )
    return found


def sweep(device: str, kinds: Iterable[str], seed: int, draws: int) -> list[Finding]:
    """Every pair that the device runs. A kind's pairs are the same on all devices."""
    pairs: dict[tuple[str, Pair], None] = {}
    for kind in kinds:
        rng = random.Random(f"{kind} {seed}")
        for _ in range(0 if device in KINDS[kind].exempt else draws):
            pairs.update(((kind, pair), None) for pair in KINDS[kind].draw(rng))
    times = seconds(device, (work for _, pair in pairs for work in pair))
    findings = []
    for kind, (first, second) in pairs:
        if first in times and second in times:
            yardstick = max(times[second].predicted, times[first].in_dram)
            ratio = times[first].predicted / yardstick
            findings.append(Finding(ratio, kind, device, (first, second)))
    return findings


def report(kind: str, findings: Sequence[Finding], lines: int) -> None:
    """Prints the worst pair of each device: all that are cliffs, and at least `lines`."""
    cliffs = sum(finding.is_cliff for finding in findings)
    meaning, limit = KINDS[kind][:2]
    print(f"{kind}: {meaning}. {cliffs} of {len(findings)} pairs are above {limit}")
    worst = {finding.device: finding for finding in sorted(findings, key=lambda f: f.ratio)}
    for rank, finding in enumerate(sorted(worst.values(), key=lambda f: -f.ratio)):
        if finding.is_cliff or rank < lines:
            print(finding)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="names or files, with commas; by default all predicted")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS), metavar="KIND")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=12, help="of each kind (default: 12)")
    parser.add_argument("--lines", type=int, default=2, help="the least shown of each kind")
    arguments = parser.parse_args()
    findings = [
        finding
        for device in (arguments.device.split(",") if arguments.device else predicted_devices())
        for finding in sweep(device, arguments.only, arguments.seed, arguments.draws)
    ]
    for kind in arguments.only:
        report(kind, [finding for finding in findings if finding.kind == kind], arguments.lines)
    return int(any(finding.is_cliff for finding in findings))


if __name__ == "__main__":
    sys.exit(main())
