import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def built():
    """Finds a program of `make test`'s build, or of the one that RIDGEBENCH_BUILD names."""
    folder = Path(os.environ.get("RIDGEBENCH_BUILD", Path(__file__).parents[3] / "build/package"))

    def find(name, needs):
        path = folder.resolve() / "bin" / name
        if not path.exists():
            pytest.skip(f"{name} is not built: it needs {needs}")
        return path

    return find
