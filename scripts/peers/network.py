"""The total of a real model's layers against the whole model in ONNX Runtime."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx

from peers import models
from peers.frame import SETTLE_S, Json, Missing, Row, Session, note
from peers.worker import Launch

FOLDER = Path(__file__).parents[2] / "build/peer-models"
TARGET = 1.1
"""The most that our total under the runtime `compiled` may be of its time."""
BETWEEN_TURNS_S = 1
"""Or longer, to keep the peer's turns to a quarter of a round."""
LAYER_SHARE = 0.2
"""Each layer is timed for this share of a turn."""


def open_sizes(model: onnx.ModelProto, tokens: int) -> dict[str, int]:
    """An input's first axis is a batch of one, and any other open size is a number of tokens."""
    return {
        axis.dim_param: tokens if number else 1
        for each in model.graph.input
        for number, axis in enumerate(each.type.tensor_type.shape.dim)
        if axis.dim_param
    }


def whole(runtime: Any, path: str, sizes: dict[str, int], threads: int) -> Launch:
    import numpy

    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.log_severity_level = 3
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Our threads run next.
    cpus = sorted(os.sched_getaffinity(0))
    if 1 < threads <= len(cpus):  # Pin them like ours. It numbers the processors from 1.
        others = ";".join(str(cpu + 1) for cpu in cpus[1:threads])
        options.add_session_config_entry("session.intra_op_thread_affinities", others)
    model = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    random = numpy.random.default_rng(1)
    feeds = {}
    for each in model.get_inputs():
        shape = [sizes.get(size, size or 1) for size in each.shape]
        real = each.type == "tensor(float)"
        kind = each.type.removeprefix("tensor(").removesuffix(")")
        feeds[each.name] = random.random(shape, numpy.float32) if real else numpy.ones(shape, kind)

    def launch() -> float:
        """On one thread its CPU time counts, so that a busy host cannot favour us."""
        clock = time.thread_time if threads == 1 else time.perf_counter
        start = clock()
        model.run(None, feeds)
        return clock() - start

    return launch


def fetched(session: Session, name: str) -> Path:
    path = FOLDER / f"{name}.onnx"
    if not path.exists():
        note(f"  making {path}")
        command = [session.python, "-B", "-m", "peers.models", name, str(FOLDER)]
        try:
            subprocess.run(command, stdout=sys.stderr, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise Missing(f"{name}: {error}") from None
    return path


def row(session: Session, path: Path) -> Row:
    import ridgebench

    if not path.is_file():
        raise Missing(f"there is no {path}")
    model = onnx.load(path, load_external_data=False)
    sizes = open_sizes(model, session.tokens)
    quantised = any("Quantize" in node.op_type for node in model.graph.node)
    dtype = "int8" if quantised else "f32"
    peer = session.peer("onnxruntime", whole, path=str(path), sizes=sizes, threads=session.threads)

    def one_round() -> tuple[float, float, list[Json]]:
        """The peer takes turns between our layers, so both see the same machine load."""
        turns: list[float] = []
        due = 0.0

        def take_turn(*_progress: object) -> None:
            nonlocal due
            if (start := time.monotonic()) >= due:
                time.sleep(SETTLE_S)
                turns.append(peer())
                end = time.monotonic()
                due = end + max(BETWEEN_TURNS_S, 3 * (end - start))

        seconds = session.seconds * LAYER_SHARE
        options: Json = {
            "dtype": dtype,
            "dim": sizes,
            "threads": session.threads,
            "seconds": seconds,
        }
        results = ridgebench.run(
            path, device="cpu", runtime="compiled", progress=take_turn, **options
        )
        kernels = [dict(each) for each in results.records if not each["fused_into"]]
        for record in kernels:
            if not record["checked"]:
                raise RuntimeError(f"{record['layer']}: {record['reason']}")
        total = results.totals[0]["time_s"]
        assert total is not None
        return total, statistics.median(turns), kernels

    peer()  # Loads the model.
    rounds = sorted((one_round() for _ in range(session.rounds)), key=lambda r: r[0] / r[1])
    ours, theirs, records = rounds[len(rounds) // 2]
    slow = sum(any("reference code" in text for text in each["notes"]) for each in records)
    missed = ours > TARGET * theirs
    cells = {
        "model": path.stem,
        "dtype": dtype,
        "kernels checked": str(len(records)),
        "on reference kernels": str(slow),
        "our total": f"{1e3 * ours:.1f} ms",
        "ONNX Runtime": f"{1e3 * theirs:.1f} ms",
        "ours over theirs": f"{ours / theirs:.2f}",
        "rounds": " to ".join(f"{a / b:.2f}" for a, b, _ in (rounds[0], rounds[-1])),
        "at most": f"{TARGET:g}{', missed' if missed else ''}",
    }
    return Row(cells, missed or slow > 0)


def rows(session: Session) -> Iterator[Row]:
    session.worker("onnxruntime")  # Fails before any model is fetched, if it is missing.
    for name in session.models or models.NAMES:
        yield row(session, fetched(session, name) if name in models.NAMES else Path(name))
