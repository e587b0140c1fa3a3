"""Numbers and words, the same in the terminal, on the page and in figures."""

import math
from typing import Any

Json = dict[str, Any]
UNKNOWN = "-"
FAMILIES = {"cnn": "CNN", "fc": "FC", "rnn": "RNN", "stencil": "Stencil"}
METRICS = {"speed": "speed", "peak_fraction": "share of own peak", "perf_per_watt": "perf/W"}
KINDS = {
    "convolution": ("conv", "deconv"),
    "matrix product": ("gemm",),
    "recurrent": ("lstm", "gru", "rnn"),
    "attention": ("attention",),
    "stencil": ("stencil", "elastic"),
}
OTHER = "other"
_GROUPS = {kind: group for group, kinds in KINDS.items() for kind in kinds}
_PREFIXES = dict(
    zip(range(-4, 7), ["p", "n", "µ", "m", "", "k", "M", "G", "T", "P", "E"], strict=True)
)


def printable(text: object) -> str:
    """Users' text without the control characters that would steer a terminal."""
    if (plain := str(text)).isprintable():
        return plain
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in plain)


def group_of(record: Json) -> str:
    return _GROUPS.get(record["kind"], OTHER)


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
    if row["uncertainty"] is not None:
        return f"±{percent(row['uncertainty'])}"
    if (share := row.get("unvalidated_share", 1)) < 0.995:
        return f"±{percent(row['margin'])}, {percent(share)} unvalidated"
    return "unvalidated"


def margin(standing: Json) -> str:
    return f"±{percent(standing['margin'])}" + ("" if standing["validated"] else ", unvalidated")


def duration(record: Json) -> str:
    if record["time_s"] is None and record["host_time_s"] is not None:
        return f"host: {si(record['host_time_s'], 's')}"
    return si(record["time_s"], "s")


def layers_ran(total: Json) -> str:
    text = f"{total['layers_ran']}/{total['layers']}"
    if total["host_layers"]:
        share = percent(total["host_time_s"] / total["time_s"])
        text += f" + {total['host_layers']} on host ({share} of time)"
    return text + ("" if total["complete"] else " partial")


def efficiency(row: Json) -> str:
    if row["ops_per_joule"] is None:
        return UNKNOWN
    return f"{si(row['ops_per_joule'], 'op/J')} ({row['power_basis']})"


def second_efficiency(row: Json) -> str:
    return UNKNOWN if row["power_basis"] == "tdp" else si(row["tdp_ops_per_joule"], "op/J")


def other_bases(ranking: Json, standing: Json) -> list[str]:
    return [
        f"{si(value, 'op/J')} by {basis}"
        for basis, value in standing["by_basis"].items()
        if basis != ranking["power_basis"]
    ]


def intensity(record: Json) -> float:
    """Ops for each byte that the roof counts, which is where the record lies on a roofline."""
    traffic = record["traffic_bytes"]
    return float(record["ops"] / traffic if traffic else record["intensity"])


def roof_share(record: Json) -> str:
    return percent(record["roof_fraction"]) + (" (above)" if record["above_roof"] else "")


def details_under(record: Json, prefix: str) -> dict[str, float]:
    return {
        key.removeprefix(prefix).replace("_", " "): value
        for key, value in record["details"].items()
        if key.startswith(prefix)
    }


def cycles_by_cause(record: Json) -> dict[str, float]:
    """Empty unless the record is emulated."""
    if not record["cycles"]:
        return {}
    causes = details_under(record, "stall_cycles_")
    if "matrix_cycles" in record["details"]:
        causes["matrix"] = record["details"]["matrix_cycles"]
    return causes


def main_cause(record: Json) -> str:
    """What takes most of an emulated record's cycles."""
    if not (causes := cycles_by_cause(record)):
        return UNKNOWN
    cause = max(causes, key=causes.__getitem__)
    return f"{cause} {percent(causes[cause] / record['cycles'])}"


def largest(shares: dict[str, float], most: int) -> str:
    """The first few of shares that are in falling order."""
    parts = [f"{name} {percent(share)}" for name, share in shares.items() if share >= 0.005]
    return ", ".join(parts[:most]) or UNKNOWN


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
    if len(names) > 4:
        return f"tie: {', '.join(names[:3])} and {len(names) - 3} more"
    return str(names[0]) if len(names) == 1 else "tie: " + ", ".join(names)


def outcome(ranking: Json) -> str:
    """What a ranking says of its family's claim."""
    word = ranking["outcome"] or ""
    if not ranking["provisional"]:
        return word
    if word == "untested":
        return "untested (the best is provisional)"
    return f"{word} (provisional)" if word else "provisional"


def remarks(records: list[Json]) -> list[tuple[str, str, list[str]]]:
    """Each distinct reason or note: its devices, its text, and the layers that have it on each."""
    groups: dict[tuple[str, str], list[str]] = {}
    for record in records:
        reason = [f"{record['status']}: {record['reason']}"] if record["status"] != "ok" else []
        for text in reason + record["notes"]:
            groups.setdefault((record["device"], text), []).append(record["name"])
    alike: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for (device, text), names in groups.items():
        alike.setdefault((text, tuple(names)), []).append(device)
    return [(", ".join(devices), text, list(names)) for (text, names), devices in alike.items()]


def few(names: list[str]) -> str:
    return ", ".join(names) if len(names) <= 2 else f"{names[0]} and {len(names) - 1} more"
