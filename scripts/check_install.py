#!/usr/bin/env python3
"""Installs HEAD as a wheel, as a source distribution and from git, and tries each one.

It builds the package three times, the sdist with nvcc off the PATH. All paths hold a space, and the
checkout is gone before anything runs.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WAYS = ("wheel", "sdist", "git")
NEIGHBOURS = ROOT / "tests/python/neighbours.py"


def require(holds: object, fault: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {fault}")


def run(*command: str | Path, **settings: str) -> str:
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    require(done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def new_environment(folder: Path) -> Path:
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin/python"


def path_without_nvcc() -> str:
    folders = os.environ["PATH"].split(os.pathsep)
    return os.pathsep.join(f for f in folders if not shutil.which("nvcc", path=f))


def check_wheel(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    strays = [
        name
        for name in names
        if not re.match(r"ridgebench(/|-[^/]*\.dist-info/)", name)
        or name.endswith((".a", ".h", ".hpp", ".cpp", ".cmake", ".pyc"))
        or re.search(r"lib(stdc\+\+|gomp|ridgebench\.so)", name)
    ]
    require(not strays, f"the wheel holds {strays}")
    wanted = ["/py.typed", "/_core.pyi", "/templates/report.html", "dist-info/licenses/LICENSE"]
    wanted += ["/lib/libdnnl.so", "/licenses/onednn/THIRD-PARTY-PROGRAMS"]
    wanted += [f"/licenses/{library}/LICENSE" for library in ("onednn", "benchmark", "pybind11")]
    if shutil.which("nvcc"):
        wanted += ["/libridgebench_gpu.so", "/licenses/cuda-runtime/"]
    for part in wanted:
        require(any(part in name for name in names), f"the wheel lacks {part}")


def check_sdist(sdist: Path, checkout: Path) -> None:
    with tarfile.open(sdist) as archive:
        members = archive.getmembers()
    require(all(member.isfile() for member in members), "the sdist holds a link")
    names = {member.name.partition("/")[2] for member in members}
    tracked = set(run("git", "-C", checkout, "ls-files").splitlines())
    link = "python/ridgebench/reports"
    wanted = {name for name in tracked if name != link and not name.startswith(".ci/")}
    wanted |= {f"python/ridgebench/{name}" for name in tracked if name.startswith("reports/")}
    wanted |= {"COMMIT", "PKG-INFO"}
    require(names == wanted, f"the sdist lacks {wanted - names} and adds {names - wanted}")


def check_binaries(package: Path, work: Path) -> None:
    for binary in (*package.glob("*.so"), package / "ridgebench-bench"):
        headers = run("objdump", "-p", binary).replace(str(binary), "")
        for path in re.findall(r"R(?:UN)?PATH\s+(.*)", headers):
            require(path.startswith("$ORIGIN"), f"{binary} searches {path}")
        require(work.name not in headers, f"{binary} points into a build folder")
        for name, found in re.findall(r"(lib(?:dnnl|benchmark)\S*) => (.*)", run("ldd", binary)):
            require(found.startswith(str(package)), f"{binary} takes {name} from {found}")


def check_demo(python: Path, commit: str, has_cuda: bool) -> None:
    command, out = python.with_name("ridgebench"), python.parents[1] / "demo"
    run(command, "demo", "--out", out)
    require((out / "report.html").is_file(), "the demo wrote no report")
    results = json.loads((out / "results.json").read_text())
    require(f'"{commit}"' in json.dumps(results["context"]), f"the results lack commit {commit}")
    records = results["records"]
    require(all(record["status"] != "failed" for record in records), "a layer failed")
    checked = [record["impl"] for record in records if record["checked"]]
    require(any(impl.startswith("onednn") for impl in checked), "no layer ran on oneDNN")
    lacks_cuda = "this build has no CUDA kernels" in run(command, "devices", "--json")
    require(lacks_cuda != has_cuda, "the CUDA kernels do not follow the PATH")
    require(run(python.with_name("ridgebench-bench"), "--benchmark_list_tests"), "no benchmarks")


def check_with_torch(python: Path, borrowed: Path | None) -> None:
    if borrowed is None:
        run(python, "-m", "pip", "install", "torch")
    else:
        [packages] = python.parents[1].glob("lib/python*/site-packages")
        (packages / "torch.pth").write_text(f"{borrowed}\n")
    for order in (("torch", "numpy", "ridgebench"), ("ridgebench", "numpy", "torch")):
        run(python, NEIGHBOURS, *order)
        print(f"imported {', '.join(order)}: ok", flush=True)


def check(work: Path, ways: list[str], torch: Path | None) -> None:
    checkout, dist = work / "the checkout", work / "dist"
    run("git", "clone", ROOT, checkout)
    commit = run("git", "-C", checkout, "rev-parse", "--short=12", "HEAD").strip()
    pythons = {way: new_environment(work / f"from {way}") for way in ways}
    tools = new_environment(work / "tools")
    run(tools, "-m", "pip", "install", "build")

    if "wheel" in ways:
        run(tools, "-m", "build", "--wheel", "--outdir", dist, checkout)
    if "sdist" in ways:
        run(tools, "-m", "build", "--sdist", "--outdir", dist, checkout)
        check_sdist(next(dist.glob("*.tar.gz")), checkout)
    if "git" in ways:
        run(pythons["git"], "-m", "pip", "install", f"git+{checkout.as_uri()}")
    shutil.rmtree(checkout)

    for way, python in pythons.items():
        if way == "wheel":
            [wheel] = dist.glob("*.whl")
            check_wheel(wheel)
            run(python, "-m", "pip", "install", wheel)
        elif way == "sdist":
            run(python, "-m", "pip", "install", *dist.glob("*.tar.gz"), PATH=path_without_nvcc())
        [package] = python.parents[1].glob("lib/python*/site-packages/ridgebench")
        check_binaries(package, work)
        check_demo(python, commit, has_cuda=way != "sdist" and bool(shutil.which("nvcc")))
        print(f"{way}: ok", flush=True)
    check_with_torch(pythons[ways[0]], torch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WAYS, action="append", help="check just this way")
    parser.add_argument(
        "--torch",
        type=lambda text: Path(text).resolve(),
        metavar="SITE_PACKAGES",
        help="borrow torch from this folder instead of downloading it",
    )
    arguments = parser.parse_args()
    for variable in ("PYTHONPATH", "LD_LIBRARY_PATH"):
        os.environ.pop(variable, None)
    with tempfile.TemporaryDirectory(prefix="ridgebench-") as folder:
        os.chdir(folder)
        # pip's own folders go there too, so that a path into one is recognised.
        os.environ.update(TMPDIR=folder, RIDGEBENCH_CACHE=f"{folder}/cache", PIP_NO_CACHE_DIR="1")
        check(Path(folder), arguments.only or list(WAYS), arguments.torch)


if __name__ == "__main__":
    main()
