"""A TOML file that derives a device from another."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ridgebench._core import InputError, unknown_name
from ridgebench.readers.documents import read_toml
from ridgebench.readers.scalesim_config import read_scalesim_config
from ridgebench.schema.device_spec import Calibration, Recipe


def _numbers(table: Any, prefix: str = "") -> dict[str, float]:
    if not isinstance(table, dict):
        raise InputError(f"'{prefix.rstrip('.')}' must be a table, not {table!r}")
    for key, value in table.items():
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InputError(f"'{prefix}{key}' must be a number, not {value!r}")
    return {key: float(value) for key, value in table.items()}


def _calibration(table: Any) -> Calibration:
    kinds = {"source": str, "checksum": str, "fitted": dict, "errors": list}
    if not isinstance(table, dict):
        raise InputError(f"'calibration' must be a table, not {table!r}")
    for key in table:
        if key not in kinds:
            raise InputError(
                unknown_name("key of [calibration]", key, list(kinds))
                + " (a figure belongs above that table)"
            )
    for key, kind in kinds.items():
        if not isinstance(table.get(key), kind):
            raise InputError(f"'calibration.{key}' is missing or damaged; delete [calibration]")
    fitted = _numbers(table["fitted"], "calibration.fitted.")
    return Calibration(table["source"], fitted, table["errors"], table["checksum"])


def read_device_file(path: Path) -> Recipe:
    table = read_toml(path)
    try:
        base = table.pop("base", None)
        name = table.pop("name", path.stem)
        if not isinstance(base, str):
            raise InputError("'base' must name a built-in device, as in base = \"tpu-v1\"")
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"'name' must be text, not {name!r}")
        calibration = _calibration(table.pop("calibration")) if "calibration" in table else None
        cfg = base.lower().endswith(".cfg")
        recipe = read_scalesim_config(path.parent / base) if cfg else Recipe(base, base)
        return replace(recipe.changed(_numbers(table)), name=name, calibration=calibration)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}") from None
