"""The sum of a model's layer times against the whole model in ONNX Runtime."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from peers.frame import Missing, Row, Session, note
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


def rows(session: Session) -> Iterator[Row]:
    import ridgebench

    if session.model is None:
        raise Missing("it needs an ONNX file with f32 inputs, in --model")
    path = str(session.model)
    runtime = session.peer("onnxruntime", whole, path=path, threads=session.threads)

    for cache in ("cold", "warm"):

        def summed(cache: str = cache) -> float:
            records = ridgebench.run(
                path, device="cpu", cache=cache, threads=session.threads, seconds=0.02
            ).records
            kinds: dict[str, float] = defaultdict(float)
            for record in records:
                if record["time_s"] is None:
                    raise Missing(f"{record['layer']}: {record['reason']}")
                kinds[record["kind"]] += record["time_s"] * record["count"]
            note(f"  {cache}: " + ", ".join(f"{k} {1e3 * t:.2f} ms" for k, t in kinds.items()))
            return sum(kinds.values())

        duel = session.duel(summed, runtime)
        times = f"{1e3 * min(duel.ours):.1f} and {1e3 * min(duel.theirs):.1f} ms"
        yield Row(
            f"{session.model.name}, layers summed, {cache}", "ONNX Runtime", duel.ratio, None, times
        )
