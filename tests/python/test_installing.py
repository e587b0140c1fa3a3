"""What needs no second build; scripts/check_install.py checks the rest."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ridgebench
from ridgebench import _core

GEMM = "gemm:m=64,n=96,k=128"


def run(*command, status=0, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_the_example_builds_and_runs_on_an_installed_library_that_was_moved(root, tmp_path):
    build = root / "build/package"
    if not (build / "cmake_install.cmake").exists():
        pytest.skip("it needs the build folder of `make install`")
    run("cmake", "--install", build, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "the prefix")
    assert [path.name for path in (prefix / "include").iterdir()] == ["ridgebench"]
    assert not [*prefix.rglob("_core*"), *prefix.rglob("*.a")]
    for package_file in prefix.rglob("*.cmake"):
        assert str(root) not in package_file.read_text()

    run("cmake", "-S", root / "examples/cpp", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    program = tmp_path / "layer_times"
    plain = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    for path in re.findall(
        r"lib(?:dnnl|benchmark)\S* => (.*)", run("ldd", program, env=plain).stdout
    ):
        assert path.startswith(str(prefix))

    devices = ["tpu-v4", "cpu", "cuda"]
    lines = run(program, GEMM, *devices, env=plain).stdout.splitlines()
    tpu, cpu, gpu = ridgebench.run(GEMM, device=devices).records
    assert lines[0] == f"tpu-v4\t{GEMM}\t{tpu['time_s']:g} s\t{tpu['impl']}"
    assert (cpu["reason"] or "\tonednn") in lines[1]
    assert (gpu["reason"] or " s\t") in lines[2]
    assert "tpu-v9" in run(program, GEMM, "tpu-v9", status=2).stderr


def test_each_carried_library_comes_with_its_licence():
    package = Path(_core.__file__).parent
    owners = {"libdnnl": "onednn", "libbenchmark": "benchmark"}
    carried = [library.name.partition(".")[0] for library in package.glob("lib/*")]
    if not carried:
        pytest.skip("this build carries no library")
    for name in carried:
        texts = [path.read_text() for path in (package / "licenses" / owners[name]).iterdir()]
        assert any("Apache" in text for text in texts)


@pytest.mark.parametrize("order", [("numpy", "ridgebench"), ("ridgebench", "numpy")])
def test_a_run_leaves_the_process_fit_for_other_libraries(order):
    run(sys.executable, Path(__file__).with_name("neighbours.py"), *order)


@pytest.fixture(scope="module")
def configure(root, tmp_path_factory):
    """Gives the errors of a configuration that must fail. The compiler is probed only once."""
    if shutil.which("cmake") is None:
        pytest.skip("cmake is not on the PATH")
    shared = tmp_path_factory.mktemp("build")

    def errors(*options, folder=shared, **settings):
        command = ["cmake", "-S", root, "-B", folder, "-DRIDGEBENCH_CUDA=OFF", *options]
        return run(*command, status=1, env=os.environ | settings).stderr

    return errors


@pytest.mark.parametrize(
    ("library", "package"),
    [("OpenMP", "g++"), ("benchmark", "libbenchmark-dev"), ("GTest", "libgtest-dev")],
)
def test_cmake_names_the_package_of_a_missing_library(configure, library, package):
    hidden = ["-UCMAKE_DISABLE_*", f"-DCMAKE_DISABLE_FIND_PACKAGE_{library}=ON"]
    assert f"sudo apt-get install {package}" in configure("-DRIDGEBENCH_TESTS=ON", *hidden)


def test_cmake_names_the_package_of_a_missing_or_old_compiler(configure, tmp_path):
    folder = tmp_path / "build"
    assert "sudo apt-get install g++\n" in configure(folder=folder, CXX="absent++")
    old = script(tmp_path / "old++", 'exec g++ -U__GNUC__ -D__GNUC__=9 "$@"')
    assert "sudo apt-get install g++-12" in configure(folder=folder, CXX=str(old))


def test_make_names_the_packages_that_it_may_not_install(root, tmp_path):
    for tool in ("bash", "dirname"):  # And no apt-get.
        (tmp_path / tool).symlink_to(shutil.which(tool))

    def errors(python):
        settings = {"PATH": str(tmp_path), "PYTHON": str(python)}
        return run(root / "scripts/environment", status=1, cwd=tmp_path, env=settings).stderr

    assert "install python3.11-venv" in errors(script(tmp_path / "old", "exit 1"))
    assert "sudo apt-get install g++ libbenchmark-dev" in errors(sys.executable)
    assert not (tmp_path / ".venv").exists()
