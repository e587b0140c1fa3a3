"""Child processes that keep to a deadline, and take their own children with them."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]


class CheckError(Exception):
    """A step went wrong. The message is for people."""


class OutOfTimeError(CheckError):
    """A step was stopped at its deadline."""


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def run(command: Sequence[str | Path], deadline: float, text: str = "") -> tuple[int | None, str]:
    """The exit status, or None if the deadline came first, and all that it printed."""
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(text.encode(), max(0, deadline - time.monotonic()))[0]
        except subprocess.TimeoutExpired:
            _stop(process)
            return None, process.communicate()[0].decode(errors="replace")
        finally:
            _stop(process)
    return process.returncode, output.decode(errors="replace")


class Worker:
    """Runs benches/gpu_worker. A request that breaks or hangs it costs only that request."""

    def __init__(self, program: Path, device: str, patience: float) -> None:
        self.program = program
        self.device = device
        self._patience = patience
        self._process: subprocess.Popen[bytes] | None = None

    def ask(self, request: str, deadline: float) -> Any:
        if time.monotonic() >= deadline:
            raise OutOfTimeError("its time ran out")
        try:
            reply = self._exchange(request, deadline)
            if "error" in reply:
                raise CheckError(reply["error"])
        except CheckError:
            self.close()
            raise
        answer = reply["answer"]
        if isinstance(answer, list) and any(row.get("status") == "failed" for row in answer):
            self.close()  # It may have been a fault, after which no CUDA call works.
        return answer

    def close(self) -> None:
        if self._process is not None:
            _stop(self._process)
            self._process.communicate()
            self._process = None

    def _exchange(self, request: str, deadline: float) -> Json:
        process = self._process = self._process or subprocess.Popen(
            [self.program, self.device],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert process.stdin is not None and process.stdout is not None
        with contextlib.suppress(BrokenPipeError):  # The read then finds it dead.
            process.stdin.write(f"{request}\n".encode())
        limit = min(deadline, time.monotonic() + self._patience)
        pending = b""
        while select.select([process.stdout], [], [], max(0, limit - time.monotonic()))[0]:
            piece = process.stdout.read(1 << 16)
            if not piece:
                raise CheckError(f"the process died, with status {process.wait()}")
            *lines, pending = (pending + piece).split(b"\n")
            for line in lines:
                if is_reply(line.decode(errors="replace")):  # A library may print too.
                    reply: Json = json.loads(line)
                    return reply
        if limit == deadline:
            raise OutOfTimeError("its time ran out")
        raise CheckError(f"no answer within {self._patience:g} s")


def is_reply(line: str) -> bool:
    return line.startswith(('{"answer":', '{"error":'))
