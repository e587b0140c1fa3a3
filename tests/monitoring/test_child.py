import os
import select
import subprocess
import sys

# The child is a script that tells the test that it runs, and then holds the pipe open.
NIGHT = """
import sys
from pathlib import Path
from ridgebench.monitoring.nightly.process import run_child
from ridgebench.monitoring.nightly.plan import plan_night

planned = plan_night(Path("suite.toml")).runs[0]
sys.executable = "./child"
run_child(planned, lambda: False, Path("cache"))
"""


def test_the_child_ends_with_a_night_that_is_terminated(tmp_path):
    (tmp_path / "suite.toml").write_text('workloads = ["mlp0"]\ndevice = ["v100"]\n')
    (tmp_path / "child").write_text("#!/bin/sh\nexec >pipe\necho running\nexec sleep 60\n")
    (tmp_path / "child").chmod(0o755)
    os.mkfifo(tmp_path / "pipe")
    with (
        os.fdopen(
            os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0
        ) as pipe,
        subprocess.Popen([sys.executable, "-c", NIGHT], cwd=tmp_path) as night,
    ):
        assert select.select([pipe], [], [], 30)[0]
        assert pipe.read() == b"running\n"
        night.terminate()
        assert select.select([pipe], [], [], 20)[0]
        assert pipe.read() == b""
