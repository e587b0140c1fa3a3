"""A text file with one layer a line. `#` starts a comment."""

from pathlib import Path

from ridgebench._core import InputError, Operation, Workload, fuse
from ridgebench.readers.text import read_text


def read_layer_list(path: Path) -> Workload:
    operations = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        text = " ".join(line.partition("#")[0].split())
        if not text:
            continue
        name = f"line{number}"
        try:
            operations.append(Operation(name, text, [], [name]))
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from None
    if not operations:
        raise InputError(f"{path}: it lists no layers")
    return fuse(path.stem, operations, [])
