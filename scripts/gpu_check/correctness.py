"""Every kernel against the reference, and under compute-sanitizer."""

import re
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from gpu_check.processes import CheckError, OutOfTimeError, Worker, is_reply, run

PLUGIN = "libridgebench_gpu.so"
DTYPES = ("f16", "f32", "int8", "bf16", "f64")
_FINDING = re.compile(
    r"^=+ (Invalid |(Error|Warning): (Race|Potential)|Program hit )", re.MULTILINE
)


@dataclass
class Outcome:
    """How a stage ended: `refused` if the host does not allow it, `incomplete` if time ran out."""

    status: str = "passed"
    summary: str = ""
    remarks: list[str] = field(default_factory=list)

    def fail(self, remark: str) -> None:
        self.status = "failed"
        self.remarks.append(remark)

    def cut_short(self, remark: str) -> None:
        if self.status == "passed":
            self.status = "incomplete"
        self.remarks.append(remark)


def verify(worker: Worker, layers: list[str], deadline: float) -> Outcome:
    outcome = Outcome()
    counts: Counter[str] = Counter()
    for dtype, layer in ((dtype, layer) for dtype in DTYPES for layer in layers):
        try:
            rows = worker.ask(f"verify {layer} {dtype}", deadline)
        except OutOfTimeError:
            outcome.cut_short(f"its time ran out at {layer} in {dtype}")
            break
        except CheckError as error:
            rows = [{"impl": "some implementation", "status": "failed", "reason": str(error)}]
        for row in rows:
            counts[row["status"]] += 1
            if row["status"] == "failed":
                outcome.fail(f"{layer} in {dtype}, {row['impl']}: {row['reason']}")
    if not counts["ok"] and outcome.status == "passed":
        outcome.fail("nothing could be checked")
    outcome.summary = ", ".join(f"{counts[key]} {key}" for key in ("ok", "failed", "unsupported"))
    return outcome


def _find_sanitizer() -> str | None:
    nvcc = shutil.which("nvcc")
    beside = str(Path(nvcc).resolve().parent) if nvcc else "/usr/local/cuda/bin"
    return shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=beside)


def sanitize(tool: str, worker: Worker, layers: list[str], deadline: float) -> Outcome:
    sanitizer = _find_sanitizer()
    if sanitizer is None:
        return Outcome("refused", "compute-sanitizer is not installed")
    # bf16 and f64 share their source with f16 and f32. Small layers first: time may be short.
    layers = sorted(layers, key=lambda layer: sum(map(int, re.findall(r"\d+", layer))))
    requests = [f"verify {layer} {dtype}\n" for layer in layers for dtype in DTYPES[:3]]
    with tempfile.TemporaryDirectory(dir=worker.program.parent) as folder:
        # Without the vendor plug-ins beside it, the worker runs only our own kernels.
        shutil.copy(worker.program, folder)
        Path(folder, PLUGIN).symlink_to(worker.program.with_name(PLUGIN))
        command = [
            sanitizer,
            "--tool",
            tool,
            "--error-exitcode",
            "9",
            f"{folder}/{worker.program.name}",
            worker.device,
        ]
        status, output = run(command, deadline, "".join(requests))

    replies = [line for line in output.splitlines() if is_reply(line)]
    said = [line for line in output.splitlines() if not is_reply(line)][:20]
    ran = any('"status":"ok"' in reply for reply in replies)
    outcome = Outcome(summary=f"{len(replies)} of {len(requests)} layers")
    if "not supported" in "".join(said) or (
        not ran and "Invalid __" not in output and status is not None
    ):
        return Outcome("refused", "it does not work on this host", said)
    if _FINDING.search(output) or status not in (0, None):
        outcome.fail("\n".join(said))
    elif any('"status":"failed"' in reply for reply in replies):
        outcome.fail("a result was wrong")
    elif status is None:
        outcome.cut_short("its time ran out, with nothing found")
    return outcome
