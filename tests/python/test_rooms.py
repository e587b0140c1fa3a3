"""Includes and imports point one way, as docs/architecture.md draws them."""

import ast
import re

ORDER = ["models", "roofline", "backends", "benches", "python"]


def test_no_room_includes_a_later_one_or_another_back_end(root):
    checked = 0
    for rank, room in enumerate(ORDER):
        for path in (root / room).rglob("*"):
            if path.suffix not in (".cpp", ".hpp", ".cu", ".cuh"):
                continue
            own = path.relative_to(root).parts
            for included in re.findall(r'#include "(\w+/.*)"', path.read_text()):
                parts = included.split("/")
                assert parts[0] in ORDER[: rank + 1], f"{path} includes {included}"
                if parts[0] == "backends" and len(parts) > 2 and room != "python":
                    assert room == "backends" and parts[1] in (own[1], "emulation"), path
                checked += 1
    assert checked > 100


BELOW_READERS = {"_arguments", "_checked", "_core", "_limits", "_recipe", "_results"}
# All that reports may take from outside: no device, and nothing that runs.
FOR_REPORTS = {"InputError", "Source", "UNVALIDATED_MARGIN", "unknown_name"}
# A saved report places its networks' layers, which takes `recommend`'s analysis.
EXCEPTIONS = {("_results", "advice")}


def _imports(path):
    """Each as the words after `ridgebench`, down to the imported name."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, *words = (prefix + alias.name).split(".")
                if package == "ridgebench":
                    yield words or ["__init__"]


def _allowed(part, words):
    target = words[0]
    if target == part or (part, target) in EXCEPTIONS:
        return True
    if part == "reports":
        return target in ("_core", "_arguments") and words[-1] in FOR_REPORTS
    if part == "readers":
        return target in BELOW_READERS
    if part in ("cli", "__init__", "__main__"):
        return True
    is_shared = target.startswith("_") and target != "__init__"
    return is_shared or target in ("readers", "reports")


def test_python_imports_point_from_the_command_line_to_verbs_to_readers_and_reports(root):
    package = root / "python/ridgebench"
    files = {path: path.relative_to(package).parts[0] for path in package.rglob("*.py")}
    files |= dict.fromkeys((root / "reports").rglob("*.py"), "reports")
    found = [(path, words) for path in files for words in _imports(path)]
    wrong = [
        f"{path} imports {'.'.join(words)}"
        for path, words in found
        if not _allowed(files[path].removesuffix(".py"), words)
    ]
    assert wrong == []
    assert len(found) > 300
