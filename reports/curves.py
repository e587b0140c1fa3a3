"""The curves that characterise a real device, as a results file holds them."""

from typing import Any

from ridgebench.reports.formatting import Json


def _is_sound(curve: Any) -> bool:
    """A results file may come from anywhere."""
    if not isinstance(curve, dict):
        return False
    x, y = curve.get("x"), curve.get("y")
    return (
        all(isinstance(curve.get(key), str) for key in ("study", "series", "x_label", "unit"))
        and isinstance(x, list)
        and isinstance(y, list)
        and len(x) == len(y) > 0
        and all(isinstance(value, int | float) and value > 0 for value in x + y)
    )


def studies_of(device: Json) -> dict[str, list[Json]]:
    curves = device.get("curves")
    studies: dict[str, list[Json]] = {}
    for curve in filter(_is_sound, curves if isinstance(curves, list) else []):
        studies.setdefault(curve["study"], []).append(curve)
    return studies
