"""Whether ridgebench wrote a file, judged by its contents, so that a copy counts too.

The patterns cover what every released version wrote. Add to them, and take none away.
"""

import hashlib
import re
from pathlib import Path

_END_BYTES = 1 << 16  # Read from each end of a file: a PDF names its creator at the end.


def _columns(*names: str) -> str:
    return r"\A" + "".join(rf"(?=(?:[^\n]*,)?{name}[,\r\n])" for name in names)


_CONTEXT = (
    r'\A\{\s*(?:"format": 1,\s*"context": \{|"context": \{\s*"ridgebench": "[^{}]*"build": \{)'
)
_SERIES = r'"[^"\n]+/[^\n]+"'
# By kind of file, since an export must not replace a run's results either.
_PATTERNS = {
    "document": [
        _CONTEXT,
        r'\A\{\s*"device": "[^\n]*",\s*"provenance": "\w+",\s*"threads": ',
        r'\A\{\s*"run": \{\s*"id": "[0-9a-f]+",\s*"machine": ',
    ],
    "table": [
        _columns("workload", "device", "provenance", "status", "time_s", "roof_fraction"),
        _columns("place", "layer", "set_aside", "measured_s", "predicted_s"),
        _columns("paper", "item", "published", "ours", "assumptions"),
        _columns("claim", "verdict", "group", "assumptions"),
    ],
    "page": [
        r'\A<!doctype html>.{0,999} · ridgebench( nightly)?</title>\s*<link rel="icon" href="data',
        r"\A# [^\n]+ on [^\n]+\s+Run [0-9a-f]{8} of [^\n]+ UTC: [\d,]+ result",
        r'\Aloaded\(\{"(?:series|kind)":',
    ],
    "trace": [r'\A\{"displayTimeUnit":"ns","traceEvents":\[\s?\{"ph":"M","name":"process_name"'],
    "device": [
        r"\Abase = .*\n\[calibration\]\s+source = .*\nchecksum = ",
        r"\Afamily = .*\n\[calibration\]\s+source = .*\nfitted = \{\w.*\nchecksum = ",
    ],
    "export": [
        r"\Arun,date,commit,machine,device,workload,",
        r'\A\{\s*"context": \{[^\[]*"executable": "ridgebench"',
        rf'\A\[\s*\{{\s*"name": {_SERIES},\s*"unit": "us",[^{{}}]*'
        r'"extra": "(?:measured|emulated|modelled)',
        rf'\A\{{\n {_SERIES}: (?:\[\n  \{{\n   "measures": )?\{{\n +"latency": \{{\n +"value": ',
    ],
    "figure": [
        r"\A(?:.PNG|<\?xml|%PDF).*Matplotlib, for ridgebench",
        # Version 0.1.0 signed no figure, but unlike Matplotlib's own its figures have no date.
        r'\A<\?xml.{0,999}StillImage"/>\s*<dc:format>.{0,99}<dc:title>Matplotlib',
        r"\A%PDF.*<< /Creator \(Matplotlib[^>]*/Producer \(Matplotlib pdf backend[^)]*\) >>",
    ],
}
_UNSIGNED_PNG = re.compile(rb"\x89PNG.{,40}Software\0Matplotlib.{,80}pHYs\0\0\x1e\xc2", re.DOTALL)
# The dashboard's scripts and styles in version 0.1.0.
_UNSIGNED_ASSETS = {
    *("efc19c1472dd11fa", "73b102f22c160544", "eb9a08cd006657aa"),
    *("9c73fa3bbb79149f", "256f6305a9af26ee", "c8bfca6fee712569"),
}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def signed(asset: str) -> str:
    """Puts a checksum before a script or a style sheet, so that a user's edit is detected."""
    return f"/* ridgebench {_digest(asset)} */\n{asset}"


def _is_unsigned_png(path: Path, data: bytes) -> bool:
    """Version 0.1.0 signed no PNG. Take one for ours if it has 200 dpi and our JSON beside it."""
    return bool(_UNSIGNED_PNG.match(data)) and any(
        each.is_file() and _kind(each) == "document" for each in path.parent.glob("*.json")
    )


def _kind(path: Path) -> str | None:
    with path.open("rb") as file:
        data = file.read(_END_BYTES)
        file.seek(max(len(data), path.stat().st_size - _END_BYTES))
        data += file.read()
    text = data.decode(errors="replace").replace("\r\n", "\n")
    if text.strip() in ("", "{}", "[]"):
        return "empty"
    for kind, patterns in reversed(_PATTERNS.items()):  # An export may look like a document.
        if any(re.search(pattern, text, re.DOTALL) for pattern in patterns):
            return kind
    if text == signed(text.partition("\n")[2]) or _digest(text) in _UNSIGNED_ASSETS:
        return "page"
    return "figure" if path.suffix == ".png" and _is_unsigned_png(path, data) else None


def is_replaceable(path: Path, kind: str | None = None) -> bool:
    """Whether the file is absent, empty, or ours and of that kind, if one is given."""
    try:
        found = _kind(path) if path.is_file() else "empty"
    except FileNotFoundError:  # Another run has just removed it.
        return True
    return found == "empty" or (found is not None and kind in (None, found))
