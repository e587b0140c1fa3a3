#!/usr/bin/env python3
"""Shows that a change alters no prediction.

`take FOLDER` stores what the installed package predicts for every catalog network, and for the
ONNX files under `--files`. `check FOLDER` predicts it again, and lists what differs in its first
nine digits. Fields that the snapshot lacks are ignored, and so is prose unless `--text` is given.
"""

import argparse
import gzip
import json
import math
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ridgebench

_PROSE = {"notes", "reason", "warnings", "why", "caveats", "source", "description", "error"}
_VARYING = {"context", "figures"}


def _run(workload: str, **options: Any) -> Any:
    results = ridgebench.run(workload, **options)
    return {key: getattr(results, key) for key in ("records", "totals", "workloads", "verdicts")}


def _cases(files: Path | None) -> Iterator[tuple[str, Callable[[], Any]]]:
    devices = [d["name"] for d in ridgebench.devices()["devices"] if d["provenance"] != "measured"]
    workloads = {entry["name"]: entry["name"] for entry in ridgebench.describe()["catalog"]}
    for path in sorted(files.rglob("*.onnx")) if files else []:
        workloads[f"{path.parent.name}.{path.stem}"] = str(path)
    for name, workload in workloads.items():
        for pass_ in ("forward", "training"):
            yield f"{name}+{pass_}+describe", partial(ridgebench.describe, workload, pass_=pass_)
            for device in devices:
                yield (
                    f"{name}+{pass_}+{device}",
                    partial(_run, workload, device=device, pass_=pass_),
                )
            shared = partial(_run, workload, device="tpu-v4,v100", pass_=pass_, batch=8, chips=4)
            yield f"{name}+{pass_}+chips", shared
        advise = partial(ridgebench.recommend, workload, device="tpu-v5e,t4,h100,skylake")
        yield f"{name}+advice+latency", advise
        yield f"{name}+advice+throughput", partial(advise, objective="throughput")


def _outcome(case: Callable[[], Any]) -> Any:
    try:
        return json.loads(json.dumps(case()))
    except ridgebench.InputError as error:
        return {"refused": True, "error": str(error)}


def _differences(old: Any, new: Any, ignored: set[str], path: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            if key not in ignored:
                yield from _differences(old[key], new.get(key, "absent"), ignored, f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, ignored, f"{path}[{index}]")
    elif isinstance(old, float) and isinstance(new, float | int):
        if not math.isclose(old, new, rel_tol=1e-9):
            yield f"{path}: {old} is now {new}"
    elif old != new:
        yield f"{path}: {old!r:.100} is now {new!r:.100}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("take", "check"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=Path, help="a folder to search for ONNX files")
    parser.add_argument("--filter", default="", help="a regular expression on NETWORK+PASS+DEVICE")
    parser.add_argument("--text", action="store_true", help="compare notes and reasons too")
    options = parser.parse_args()
    ignored = _VARYING if options.text else _VARYING | _PROSE
    options.folder.mkdir(parents=True, exist_ok=True)
    same = changed = 0
    for name, case in _cases(options.files):
        path = options.folder / f"{name}.json.gz"
        if not re.search(options.filter, name) or path.exists() != (options.action == "check"):
            continue
        if options.action == "take":
            path.write_bytes(gzip.compress(json.dumps(_outcome(case)).encode(), 1))
            continue
        stored = json.loads(gzip.decompress(path.read_bytes()))
        if found := list(_differences(stored, _outcome(case), ignored)):
            print(f"{name}: {len(found)} differ", *found[:3], sep="\n  ", flush=True)
        same, changed = same + (not found), changed + bool(found)
    if options.action == "take":
        return 0
    print(f"{same} cases are the same, and {changed} differ")
    return 0 if same and not changed else 1


if __name__ == "__main__":
    sys.exit(main())
