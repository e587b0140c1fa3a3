"""Times the CPU back end beside its peers, in turns and on the same threads.

Prints each ratio beside its target, and exits with 1 if one is missed or nothing could be compared.
"""

import argparse
import importlib
import os
import sys
from collections.abc import Iterable
from contextlib import closing

import ridgebench
from peers.frame import Missing, Row, Session, note
from peers.models import NAMES

GROUPS = ("network", "ceilings", "gemm", "neural", "attention", "stencils", "intervals")
"""Modules of this package."""


def positive(text: str) -> float:
    if not 0 < float(text) < 1e6:
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    return int(positive(str(int(text))))


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/compare-peers", description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)}; by default, all")
    add(
        "--python",
        default=os.environ.get("RIDGEBENCH_PEERS_PYTHON", sys.executable),
        help="of an environment with scripts/peers/requirements.txt (RIDGEBENCH_PEERS_PYTHON)",
    )
    add("--threads", type=count, help="by default, one for each core")
    add("--rounds", type=count, default=3, help="turns of each side")
    add("--seconds", type=positive, default=0.1, help="of one turn")
    add(
        "--model",
        action="append",
        default=[],
        help=f"for `network`: an ONNX file; by default, each of {', '.join(NAMES)}",
    )
    add("--tokens", type=count, default=128, help="for `network`: the length of a text")
    arguments = parser.parse_args()
    for group in set(arguments.groups) - set(GROUPS):
        parser.error(f"unknown group '{group}'; there are {', '.join(GROUPS)}")
    return arguments


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def show(row: Row, above: Row | None) -> None:
    if above is None or above.cells.keys() != row.cells.keys():
        print(f"\n{line(row.cells)}\n{'|---' * len(row.cells)}|")
    print(line(row.cells.values()), flush=True)


def main() -> int:
    arguments = parse()
    backend = ridgebench._core.open_device("cpu")
    threads = backend.threads(arguments.threads or 0) or 1
    session = Session(
        arguments.python,
        threads,
        arguments.rounds,
        arguments.seconds,
        arguments.model,
        arguments.tokens,
    )
    rows: list[Row] = []
    with closing(session):
        for group in arguments.groups or GROUPS:
            try:
                for row in importlib.import_module(f"peers.{group}").rows(session):
                    show(row, rows[-1] if rows else None)
                    rows.append(row)
            except Missing as missing:
                note(f"skipped in {group}: {missing}")
    versions = {"oneDNN": backend.describe()["context"]["onednn"]}
    versions |= {name: worker.version for name, worker in session.workers.items()}
    listed = ", ".join(f"{name} {version}" for name, version in versions.items())
    print(f"\n{backend.describe()['description']}, {threads} threads; {listed}")
    return int(not rows or any(row.missed for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ridgebench.InputError, RuntimeError) as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, ridgebench.InputError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
