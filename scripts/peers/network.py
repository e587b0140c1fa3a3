"""The sum of a model's layer times against the whole model in ONNX Runtime."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from peers.frame import Missing, Row, Session, Timer
from peers.worker import Launch


def whole(runtime: Any, path: str, threads: int) -> Launch:
    import numpy

    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    options.add_session_config_entry("session.force_spinning_stop", "1")  # Ours runs next.
    model = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    random = numpy.random.default_rng(1)
    feeds = {
        each.name: random.random(
            [size if isinstance(size, int) else 1 for size in each.shape], dtype=numpy.float32
        )
        for each in model.get_inputs()
    }
    return lambda: model.run(None, feeds)


def summed(session: Session, cache: str) -> dict[str, float]:
    """Seconds, by kind of layer."""
    import ridgebench

    results = ridgebench.run(
        session.model, device="cpu", cache=cache, threads=session.threads, seconds=0.02
    )
    kinds: dict[str, float] = defaultdict(float)
    for record in results.records:
        if record["time_s"] is None:
            raise Missing(f"{record['layer']}: {record['reason']}")
        kinds[record["kind"]] += record["time_s"] * record["count"]
    return kinds


def row(session: Session, cache: str, runtime: Timer) -> Row:
    turns: list[dict[str, float]] = []

    def ours() -> float:
        turns.append(summed(session, cache))
        return sum(turns[-1].values())

    duel = session.duel(ours, runtime)
    total = min(duel.ours)
    best = turns[duel.ours.index(total)]
    times = {
        "our layers summed": total,
        "of which convolutions": best["conv"],
        "ONNX Runtime, end to end": min(duel.theirs),
    }
    cells = {heading: f"{1e3 * time:.1f} ms" for heading, time in times.items()}
    return Row({"`--cache`": cache} | cells)


def rows(session: Session) -> Iterator[Row]:
    if not session.model.is_file():
        raise Missing(f"there is no {session.model}; --model names an ONNX file with f32 inputs")
    runtime = session.peer("onnxruntime", whole, path=str(session.model), threads=session.threads)
    for cache in ("cold", "warm"):
        yield row(session, cache, runtime)
