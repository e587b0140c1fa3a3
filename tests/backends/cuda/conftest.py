import os
from pathlib import Path

import pytest

from ridgebench import _core


@pytest.fixture(scope="session")
def built():
    """Finds a binary of the package, of `make test`'s build, or of RIDGEBENCH_BUILD."""
    tests = Path(os.environ.get("RIDGEBENCH_BUILD", Path(__file__).parents[3] / "build/tests"))

    def find(name, needs):
        for folder in (tests.resolve() / "bin", Path(_core.__file__).parent):
            if (folder / name).exists():
                return folder / name
        pytest.skip(f"{name} is not built: it needs {needs}")

    return find
