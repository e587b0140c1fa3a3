#!/usr/bin/env python3
"""How long `ridgebench recommend` takes, start-up included, beside its targets. A miss exits 1."""

import argparse
import json
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from onnx import NodeProto, TensorProto, helper, save

import ridgebench

NODES = 10_000
LLAMA_70B = {
    "model_type": "llama",
    "hidden_size": 8192,
    "intermediate_size": 28672,
    "num_hidden_layers": 80,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "max_position_embeddings": 131072,
}
SERVING = "--dtype fp8 --input-len 2048 --output-len 256 --rate 20 --max-tpot 40ms"


def write_graph(path: Path, widths: int) -> None:
    """Matrix products and residual sums, of `widths` different sizes. No node is fused away."""
    draw = random.Random(0)
    nodes: list[NodeProto] = []
    weights = []

    def product(source: str, inputs: int, outputs: int) -> str:
        name = f"n{len(nodes)}"
        weight = TensorProto(name=f"{name}.w", dims=[inputs, outputs], data_type=TensorProto.FLOAT)
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="absent")
        weights.append(weight)
        nodes.append(helper.make_node("MatMul", [source, weight.name], [name], name))
        return name

    tensor, width = "x", 64
    while len(nodes) < NODES:
        outer, inner = (64 + 4 * draw.randrange(widths) for _ in range(2))
        skip = product(tensor, width, outer)
        branch = product(product(skip, outer, inner), inner, outer)
        tensor, width = f"n{len(nodes)}", outer
        nodes.append(helper.make_node("Add", [skip, branch], [tensor], tensor))
    first = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 16, 64])
    last = helper.make_tensor_value_info(tensor, TensorProto.FLOAT, ["batch", 16, width])
    graph = helper.make_graph(nodes, "large", [first], [last], weights)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)


def timed(arguments: list[str], output: Path) -> tuple[float, float, float]:
    """Seconds by the clock and of all cores, and the peak resident megabytes."""
    command = [sys.executable, "-m", "ridgebench", "recommend", *arguments, "--json"]
    to_file = (os.POSIX_SPAWN_OPEN, 1, str(output), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    start = time.perf_counter()
    child = os.posix_spawn(sys.executable, command, os.environ, file_actions=[to_file])
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    if status != 0 or not json.loads(output.read_text())["networks"][0]["best"]:
        sys.exit(f"recommend {' '.join(arguments)} gave no answer")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="runs to take the median of")
    rounds = max(1, parser.parse_args().rounds)
    devices = ridgebench.devices()["devices"]
    every = ["--device", ",".join(d["name"] for d in devices if d["provenance"] != "measured")]
    missed = False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_graph(folder / "few.onnx", 4)
        write_graph(folder / "many.onnx", 500)
        llama = folder / "llama.json"
        llama.write_text(json.dumps(LLAMA_70B))
        for title, arguments, target in (
            ("ResNet-50", ["resnet50"], 2),
            ("the same on every predicted device", ["resnet50", *every], 3),
            ("that for throughput", ["resnet50", *every, "--objective", "throughput"], 3),
            ("Llama-3.1-70B", [str(llama)], 5),
            ("the same in fp8, at a rate", [str(llama), *SERVING.split()], 5),
            ("10,000 nodes, few shapes", [str(folder / "few.onnx")], 30),
            ("10,000 nodes, most shapes unlike", [str(folder / "many.onnx")], 30),
        ):
            runs = [timed(arguments, folder / "advice.json") for _ in range(rounds)]
            seconds, cpu, megabytes = map(statistics.median, zip(*runs, strict=True))
            met = seconds < target and megabytes < 1000
            missed = missed or not met
            print(
                f"{title:36}{seconds:6.2f} s of {target:2}{cpu:7.2f} s of CPU"
                f"{megabytes:7.0f} MB of 1000",
                "" if met else " MISSED",
                flush=True,
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
