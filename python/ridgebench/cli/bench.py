"""Puts the standalone Google Benchmark executable, which lies beside its libraries, on PATH."""

import os
import sys
from pathlib import Path

from ridgebench import _core


def main() -> None:
    executable = Path(_core.__file__).with_name("ridgebench-bench")
    os.execv(executable, [str(executable), *sys.argv[1:]])
