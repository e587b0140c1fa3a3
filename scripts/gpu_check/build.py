"""Builds the worker and the plug-ins from the tree, with no network, oneDNN or Python package."""

import importlib.util
import os
import re
import shutil
import time
from pathlib import Path

from gpu_check.processes import CheckError, run

ROOT = Path(__file__).resolve().parents[2]
PEERS = ("cublas", "cudnn")


def pack(folder: Path) -> None:
    """Copies this machine's Google Benchmark, for a host that has none."""
    for prefix in (Path("/usr/local"), Path("/usr")):
        libraries = [*prefix.glob("lib*/libbenchmark.*"), *prefix.glob("lib/*/libbenchmark.*")]
        if libraries and (prefix / "include/benchmark").is_dir():
            shutil.copytree(
                prefix / "include/benchmark", folder / "include/benchmark", dirs_exist_ok=True
            )
            (folder / "lib").mkdir(exist_ok=True)
            for library in libraries:
                shutil.copy(library, folder / "lib")
            return
    raise CheckError("Google Benchmark is not installed here: apt-get install libbenchmark-dev")


def _describe_carried(carried: Path, folder: Path) -> None:
    """Writes the CMake package that a bare header and library lack."""
    libraries = sorted(carried.glob("lib/libbenchmark.*"), key=lambda path: path.suffix == ".a")
    if not libraries or not (carried / "include/benchmark/benchmark.h").is_file():
        raise CheckError(f"{carried} needs include/benchmark/benchmark.h and lib/libbenchmark.*")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "benchmarkConfigVersion.cmake").write_text("set(PACKAGE_VERSION_COMPATIBLE TRUE)\n")
    (folder / "benchmarkConfig.cmake").write_text(
        "add_library(benchmark::benchmark UNKNOWN IMPORTED)\n"
        "set_target_properties(benchmark::benchmark PROPERTIES INTERFACE_LINK_LIBRARIES pthread\n"
        f'  IMPORTED_LOCATION "{libraries[0]}" INTERFACE_INCLUDE_DIRECTORIES "{carried}/include")\n'
    )


def _architectures() -> str | None:
    if shutil.which("nvidia-smi") is None:
        return None
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    found = re.findall(r"^(\d+)\.(\d)$", run(query, time.monotonic() + 20)[1], re.MULTILINE)
    return ";".join(sorted({major + minor for major, minor in found})) or None


def _pip_libraries() -> list[Path]:
    spec = importlib.util.find_spec("nvidia")
    folders = spec.submodule_search_locations if spec else None
    return [library for folder in folders or [] for library in sorted(Path(folder).glob("cu*"))]


def _generator() -> str:
    """CMake's own default needs make, which many GPU hosts lack."""
    if shutil.which("ninja") or shutil.which("ninja-build"):
        return "Ninja"
    if shutil.which("make"):
        return "Unix Makefiles"
    raise CheckError("neither ninja nor make is on the PATH")


def build(folder: Path, carried: Path | None, options: list[str], deadline: float) -> list[str]:
    """Leaves the programs in `folder`/bin, and returns what it had to do without."""
    if shutil.which("cmake") is None:
        raise CheckError("cmake is not on the PATH")
    settings = {
        "RIDGEBENCH_GPU_WORKER_ONLY": "ON",
        "RIDGEBENCH_ONEDNN": "OFF",
        "CMAKE_PREFIX_PATH": ";".join(map(str, _pip_libraries())),
    }
    if architectures := _architectures():
        settings["RIDGEBENCH_CUDA_ARCHITECTURES"] = architectures
    if carried is not None:
        _describe_carried(carried.resolve(), folder / "carried")
        settings["benchmark_DIR"] = str(folder.resolve() / "carried")

    def cmake(*arguments: str | Path) -> str:
        status, output = run(["cmake", *arguments], deadline)
        if status != 0:
            raise CheckError("the build ran out of time" if status is None else output[-3000:])
        return output

    # Afresh, as the folder may come from a host with another generator.
    configure = ("--fresh", "-G", _generator(), "-S", str(ROOT), "-B", str(folder))
    output = cmake(*configure, *(f"-D{k}={v}" for k, v in settings.items()), *options)
    if lack := re.search("No CUDA kernels: .*", output):
        raise CheckError(lack[0])
    make = ("--build", str(folder), "--parallel", str(len(os.sched_getaffinity(0))), "--target")
    cmake(*make, "ridgebench_gpu", "ridgebench-gpu-worker")
    remarks = re.findall(r"No \w+ peer: .*", output)
    for peer in PEERS:
        try:
            if f"No {peer} peer" not in output:
                cmake(*make, f"ridgebench_{peer}")
        except CheckError as error:
            remarks.append(f"the {peer} peer does not build: {error}")
    return remarks
