#!/usr/bin/env python3
"""Draw figures from a results file, as PNG, SVG or PDF.

plot.py out/results.json --list
plot.py out/results.json rooflines --out rooflines.pdf
plot.py out/results.json --out figures --format svg      (every figure, into a folder)
"""

import argparse
import re
import sys
from pathlib import Path

import ridgebench
from ridgebench.base.files import prepare_folder, write_atomically
from ridgebench.reports import figures


def plot(arguments: argparse.Namespace) -> None:
    results = ridgebench.load(arguments.results)
    if arguments.list:
        print("\n".join(results.figure_names()))
        return
    names = arguments.figures or results.figure_names()
    if not names:
        raise ridgebench.InputError(f"{arguments.results}: no layer ran, so there is no figure")
    out: Path = arguments.out
    suffix = "" if out.is_dir() else out.suffix.removeprefix(".").lower()
    if suffix and len(names) > 1:
        raise ridgebench.InputError(f"{out} can hold one figure; name one of {', '.join(names)}")
    if suffix and suffix not in figures.FORMATS:
        known = ", ".join(figures.FORMATS)
        raise ridgebench.InputError(f"unknown figure format '{suffix}'. Known: {known}")
    for name in names:
        figure = results.figure(name)
        # A device's name is a user's text, and must not steer the path.
        stem = re.sub(r"[^\w@.#-]+", "_", name)
        path = out if suffix else out / f"{stem}.{arguments.format}"
        prepare_folder(path.parent, path.name)
        write_atomically(path, figures.rendered(figure, suffix or arguments.format))
        print(path)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("results", type=Path, help="results.json, or its folder")
    parser.add_argument("figures", nargs="*", help="which figures; by default, all")
    parser.add_argument("--list", action="store_true", help="name the figures and stop")
    parser.add_argument("--out", type=Path, default=Path(), help="a folder, or one figure's file")
    parser.add_argument("--format", choices=figures.FORMATS, default="png", help="for a folder")
    try:
        plot(parser.parse_intermixed_args())
    except (ridgebench.InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
