"""A user's script, for `mypy --strict` alone. Each ignored line is a mistake that it must find."""

from pathlib import Path
from typing import Literal, assert_type

import pandas
from matplotlib.figure import Figure

import ridgebench


def seconds(total: ridgebench.Total) -> float:
    return total["time_s"] or 0.0


def use() -> None:
    results = ridgebench.run("mlp", Path("model.onnx"), device=["cpu", "h100"], tdp={"cpu": 65})
    record = results.records[0]
    assert_type(record["time_s"], float | None)
    assert_type(record["status"], Literal["ok", "unsupported", "failed"])
    assert_type(min(results.totals, key=seconds)["device"], str)
    assert_type(results.to_dataframe("totals"), pandas.DataFrame)
    assert_type(pandas.DataFrame(results.records), pandas.DataFrame)
    assert_type(ridgebench.to_dataframe(results.totals), pandas.DataFrame)
    assert_type(results.figure("rooflines"), Figure)
    assert_type(ridgebench.figure(ridgebench.recommend("mlp")), Figure)
    assert_type(ridgebench.figure_names(results), list[str])
    assert_type(ridgebench.report(results, "earlier").save("out"), Path)
    ridgebench.to_dataframe(ridgebench.sweep("mlp", batch=[1, 8])["points"])


def misuse(record: ridgebench.Record) -> None:
    print(record["time"])  # type: ignore[typeddict-item]
    print(1e3 * record["time_s"])  # type: ignore[operator]
    ridgebench.run("mlp", batch="8")  # type: ignore[arg-type]
    ridgebench.recommend("mlp", objectiv="energy")  # type: ignore[call-arg]
    ridgebench.rnu("mlp")  # type: ignore[attr-defined]
