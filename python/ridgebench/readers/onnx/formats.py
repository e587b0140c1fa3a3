"""ONNX's element types as number formats, and the bytes of quantised values."""

from typing import NamedTuple

import onnx
from onnx import TensorProto

_FLOATS: dict[int, str] = {
    TensorProto.DOUBLE: "f64",
    TensorProto.FLOAT: "f32",
    TensorProto.FLOAT16: "f16",
    TensorProto.BFLOAT16: "bf16",
}
# By name, since older versions of onnx lack the newer types. A type that has no format of its own
# takes the next wider one, with its true width.
_NARROW_TYPES = {
    "INT8 UINT8": ("int8", 8),
    "INT4 UINT4": ("int4", 4),
    "INT2 UINT2": ("int4", 2),
    "FLOAT8E4M3FN FLOAT8E4M3FNUZ FLOAT8E5M2 FLOAT8E5M2FNUZ FLOAT8E8M0": ("fp8", 8),
    "FLOAT6E2M3 FLOAT6E3M2": ("fp8", 6),
    "FLOAT4E2M1": ("nvfp4", 4),
}


class Narrow(NamedTuple):
    """How a tensor's values are quantised. It holds for their dequantised form too."""

    format: str
    width: float
    """Bytes an element, with the scales and zero points of its blocks."""
    trained: bool = False
    """The values are stored ones, so they say nothing of the arithmetic."""


_NARROW = {
    number: Narrow(name, bits / 8)
    for types, (name, bits) in _NARROW_TYPES.items()
    for each, number in TensorProto.DataType.items()
    if each in types.split()
}
INT8 = _NARROW[TensorProto.INT8]


def narrow_type(dtype: int, trained: bool = False) -> Narrow | None:
    return _NARROW[dtype]._replace(trained=trained) if dtype in _NARROW else None


def narrow_bits(bits: float, floating: bool = False) -> Narrow | None:
    if not 0 < bits <= 8:
        return None
    return Narrow((("int4", "int8"), ("nvfp4", "fp8"))[floating][bits > 4], bits / 8)


def format_of(dtype: int) -> str | None:
    return _NARROW[dtype].format if dtype in _NARROW else _FLOATS.get(dtype)


def width_of(dtype: int) -> float:
    """Bytes an element."""
    if dtype in _NARROW:
        return _NARROW[dtype].width
    if dtype == TensorProto.BFLOAT16:
        return 2
    return int(onnx.helper.tensor_dtype_to_np_dtype(dtype).itemsize)
