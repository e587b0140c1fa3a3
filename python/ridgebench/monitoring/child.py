"""`ridgebench run` in a process of its own, which a crash or a hang cannot take the night with."""

import ctypes
import json
import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ridgebench.base.arguments import Json
from ridgebench.monitoring.suite import Part

_GRACE_S = 20  # After an interrupt, for the layer under way.
_POLL_S = 0.5
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl


class Outcome(NamedTuple):
    results: Json | None
    late: bool
    crash: str | None
    waiting: float
    """The share of its time in which a thread was ready, but another process had its core."""
    refused: bool = False
    """Whether the crash is only `run` refusing its arguments."""


def _arguments(part: Part) -> list[str]:
    arguments = [f"--device={text}" for text in part.devices.values()]
    for key, value in part.options.items():
        if key == "tdp":
            arguments += [f"--tdp={name}={w}" for name, w in value.items() if name in part.devices]
        elif key == "dim":
            arguments += [f"--dim={name}={size}" for name, size in value.items()]
        elif key == "check":
            arguments += ["--check"] * value
        else:
            arguments.append(f"--{key}={value}")
    return [*arguments, "--", *part.workloads]


def _read_threads(pid: int, threads: dict[str, tuple[int, int]]) -> None:
    """Nanoseconds running and waiting to run. A thread's figures go with it, so they are polled."""
    with suppress(OSError, ValueError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            running, waiting, _ = map(int, (task / "schedstat").read_text().split())
            threads[task.name] = running, waiting


def _waiting(threads: dict[str, tuple[int, int]]) -> float:
    """A team moves at the pace of its most hindered member."""
    longest = max(map(sum, threads.values()), default=0)
    shares = [wait / (run + wait) for run, wait in threads.values() if run + wait > longest / 4]
    return max(shares, default=0)


def _prepare_child() -> None:
    # A shell starts a background job with interrupts ignored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # However the night ends, no measurement goes on without it.
    _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def run_part(part: Part, is_over: Callable[[], bool], cache: Path) -> Outcome:
    """Roofs that `cache` lacks are measured afresh. Once time is over it keeps what is finished."""
    threads: dict[str, tuple[int, int]] = {}
    last_moment = math.inf
    with (
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "ridgebench", "run", "--json", *_arguments(part)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | {"RIDGEBENCH_CACHE": str(cache)},
            preexec_fn=_prepare_child,
        ) as process,
    ):
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    output, _ = process.communicate(timeout=_POLL_S)
                    break
                _read_threads(process.pid, threads)
                if time.monotonic() > last_moment:
                    process.kill()
                elif last_moment == math.inf and is_over():
                    last_moment = time.monotonic() + _GRACE_S
                    process.send_signal(signal.SIGINT)
        finally:
            process.kill()
        errors.seek(0)
        last_words = "".join(errors.read().splitlines()[-1:]).removeprefix("error: ")
    # A terminal or a service manager signals the child too, which may then end first.
    late = last_moment < math.inf or (process.returncode not in (0, 1) and is_over())
    if process.returncode == 2:
        return Outcome(None, False, f"{part.where}: {last_words}", 0, refused=True)
    try:
        cut = late or process.returncode > 128  # Or someone stopped the child alone.
        return Outcome(json.loads(output), cut, None, _waiting(threads))
    except ValueError:
        status = process.returncode
        how = signal.strsignal(-status) if status < 0 else last_words or f"exit status {status}"
        return Outcome(None, late, None if late else f"{part.where}: {how}", 0)
