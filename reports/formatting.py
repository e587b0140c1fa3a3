"""Numbers and words, the same in the terminal, on the page and in figures."""

import math
from typing import Any

Json = dict[str, Any]
UNKNOWN = "-"
FAMILIES = {"cnn": "CNN", "fc": "FC", "rnn": "RNN", "stencil": "Stencil"}
METRICS = {"speed": "speed", "peak_fraction": "share of own peak", "perf_per_watt": "perf/W"}
_PREFIXES = dict(
    zip(range(-4, 7), ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P", "E"], strict=True)
)


def printable(text: object) -> str:
    """Users' text without the control characters that would steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def si(value: float | None, unit: str = "") -> str:
    """Three digits and a prefix: `si(1.5e-3, "s")` is "1.5 ms"."""
    if value is None:
        return UNKNOWN
    value = float(f"{value:.3g}")
    power = math.floor(math.log10(abs(value)) / 3) if value else 0
    power = min(max(power, min(_PREFIXES)), max(_PREFIXES))
    return f"{value / 1000.0**power:.3g} {_PREFIXES[power]}{unit}".rstrip()


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    if 0 < share < 1e-4:
        return "<0.01%"
    return f"{share:.0%}" if share >= 0.0995 else f"{100 * share:.2g}%"


def error_bar(row: Json) -> str:
    """A record's or a total's uncertainty."""
    if row["time_s"] is None:
        return UNKNOWN
    return "unvalidated" if row["uncertainty"] is None else f"±{percent(row['uncertainty'])}"


def efficiency(row: Json) -> str:
    if row["ops_per_joule"] is None:
        return UNKNOWN
    return f"{si(row['ops_per_joule'], 'op/J')} ({row['power_basis']})"


def roof_share(record: Json) -> str:
    return percent(record["roof_fraction"]) + (" (above)" if record["above_roof"] else "")


def main_cause(record: Json) -> str:
    """What takes most of an emulated record's cycles."""
    causes = {
        key.removeprefix("stall_cycles_").removesuffix("_cycles").replace("_", " "): cycles
        for key, cycles in record["details"].items()
        if key.startswith("stall_cycles_") or key == "matrix_cycles"
    }
    if not causes or not record["cycles"]:
        return UNKNOWN
    cause = max(causes, key=causes.__getitem__)
    return f"{cause} {percent(causes[cause] / record['cycles'])}"


def metric_value(metric: str, value: float | None) -> str:
    if metric == "peak_fraction":
        return percent(value)
    return si(value, "op/s" if metric == "speed" else "op/J")


def metric_name(ranking: Json) -> str:
    basis = f" ({ranking['power_basis']})" if ranking["power_basis"] else ""
    return METRICS[ranking["metric"]] + basis


def winners(ranking: Json) -> str:
    names = ranking["winners"]
    if not names:
        return "fewer than two devices ranked"
    return str(names[0]) if len(names) == 1 else "tie: " + ", ".join(names)


def outcome(ranking: Json) -> str:
    """What a ranking says of its family's claim."""
    word = ranking["outcome"] or ""
    if ranking["provisional"] and word != "untested":
        return f"{word} (provisional)" if word else "provisional"
    return word


def remarks(records: list[Json]) -> list[tuple[str, str, list[str]]]:
    """Each distinct reason or note: its device, its text, and the layers that have it."""
    groups: dict[tuple[str, str], list[str]] = {}
    for record in records:
        reason = [f"{record['status']}: {record['reason']}"] if record["status"] != "ok" else []
        for text in reason + record["notes"]:
            groups.setdefault((record["device"], text), []).append(record["name"])
    return [(device, text, names) for (device, text), names in groups.items()]


def few(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"
