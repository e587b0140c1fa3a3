"""Rows as a pandas DataFrame. pandas is optional."""

from collections.abc import Iterable, Mapping
from types import NoneType
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin, get_type_hints

from ridgebench.api.rows import Device, Record, Total
from ridgebench.base.checked import checked

if TYPE_CHECKING:
    from pandas import DataFrame
else:
    DataFrame = Any

_DTYPES = {bool: "boolean", int: "Int64", float: "float64", str: "string"}
_PLAIN = {"boolean": "bool", "Int64": "int64"}
_FIELDS = get_type_hints(Device) | get_type_hints(Total) | get_type_hints(Record)


def _declared(column: str) -> set[type]:
    """The declared type of a results field, for a column whose values are all None."""
    hint = _FIELDS.get(column, float)
    hint = next(part for part in get_args(hint) if part is not NoneType) if get_args(hint) else hint
    return {str if isinstance(hint, str) or get_origin(hint) is Literal else hint}


def _dtype(column: str, values: list[Any]) -> str:
    known = [value for value in values if value is not None]
    types = set(map(type, known)) or _declared(column)
    if types == {int, float} or (types == {int} and any(abs(each) >= 2**63 for each in known)):
        return "float64"
    dtype = _DTYPES.get(types.pop(), "object") if len(types) == 1 else "object"
    # NumPy's own types, which every library takes, unless a value is missing.
    return dtype if len(known) < len(values) else _PLAIN.get(dtype, dtype)


@checked
def to_dataframe(rows: Iterable[Mapping[str, Any]]) -> DataFrame:
    """Any function's rows as a pandas DataFrame, with a column for each field.

    Unlike `pandas.DataFrame(rows)`, it keeps whole numbers exact where some are None, and gives a
    column with no value a numeric or text dtype. None becomes a missing value.

    Args:
        rows: A list of dicts, such as `describe(...)["layers"]` or `sweep(...)["points"]`.

    Raises:
        ImportError: pandas is not installed.

    Example:
        to_dataframe(describe("resnet50")["layers"]).groupby("kind")["macs"].sum()
    """
    try:
        import pandas
    except ImportError as error:
        raise ImportError("a DataFrame needs pandas: pip install pandas", name="pandas") from error

    rows = list(rows)
    columns = {}
    for column in dict.fromkeys(key for row in rows for key in row):
        values = [row.get(column) for row in rows]
        columns[column] = pandas.Series(values, dtype=_dtype(column, values))
    return pandas.DataFrame(columns)
