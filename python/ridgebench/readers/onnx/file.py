"""An ONNX file without its weights' values."""

import math
import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from ridgebench._core import InputError
from ridgebench.base.limits import ONNX_BYTES
from ridgebench.readers.onnx.nodes import LARGEST_VALUE
from ridgebench.readers.text import is_file, read_bytes, real_path

_LARGE = 1 << 16  # Bytes; no tensor that decides a shape comes near it.
_FIXED_WIDTHS = {1: 8, 5: 4}  # By protobuf's wire type; 0 is a varint, and 2 has a length.
_PLAIN_TYPES = [
    getattr(onnx.TensorProto, name)
    for name in ("BOOL", "INT8", "UINT8", "INT16", "INT32", "INT64", "FLOAT16", "FLOAT", "DOUBLE")
]


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if data[at - 1] < 0x80:
            return value, at
    raise DecodeError


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _encoded(value >> 7)


def _without_weights(data: mmap.mmap, at: int, end: int, message: Any) -> bytes:
    """Protobuf's parser would copy every weight into memory; this steps over them unread, and
    notes where each lies as external data without a location."""
    kept = []
    while at < end:
        start = at
        tag, body = _varint(data, at)
        if tag & 7 in _FIXED_WIDTHS:
            at = body + _FIXED_WIDTHS[tag & 7]
        elif tag & 7 == 2:
            length, body = _varint(data, body)
            at = body + length
        elif tag and tag & 7 == 0:
            _, at = _varint(data, body)
        else:
            raise DecodeError
        if at > end:
            raise DecodeError
        if at - body <= _LARGE:
            kept.append(data[start:at])
        elif (field := message.fields_by_number.get(tag >> 3)) and field.message_type:
            inner = _without_weights(data, body, at, field.message_type)
            kept += [_encoded(tag), _encoded(len(inner)), inner]
        elif field and message is onnx.TensorProto.DESCRIPTOR and field.name.endswith("_data"):
            place = {"location": "", "offset": str(body), "length": str(at - body)}
            entries = [onnx.StringStringEntryProto(key=k, value=v) for k, v in place.items()]
            kept.append(onnx.TensorProto(external_data=entries).SerializeToString())
    return b"".join(kept)


def _contents(path: Path) -> bytes:
    if not is_file(path) or path.stat().st_size <= _LARGE:
        return read_bytes(path, ONNX_BYTES)
    ONNX_BYTES.check(path.stat().st_size, path)
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            return _without_weights(data, 0, len(data), onnx.ModelProto.DESCRIPTOR)
    except OSError:  # Some file systems cannot map; any other cause is named there.
        return read_bytes(path, ONNX_BYTES)


def load_model(path: Path) -> onnx.ModelProto:
    model = onnx.ModelProto()
    try:
        model.ParseFromString(_contents(path))
    except (DecodeError, IndexError, RecursionError):
        cause = "not an ONNX model, or a truncated one, or its subgraphs are nested too deeply"
        raise InputError(f"{path}: {cause}") from None
    if not model.graph.node or (not model.opset_import and model.ir_version > 2):
        raise InputError(f"{path}: not an ONNX model, or a truncated one: it has no operators")
    for tensor in (*model.graph.initializer, *_inner_tensors(model)):
        if tensor.external_data:
            _embed_if_small(tensor, path)
    return model


def _inner_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    """Those of attributes and subgraphs."""
    bodies = [model.graph.node, *(function.node for function in model.functions)]
    while bodies:
        for each in (attribute for node in bodies.pop() for attribute in node.attribute):
            if each.HasField("t"):
                yield each.t
            elif each.HasField("g"):
                yield from each.g.initializer
                bodies.append(each.g.node)


def _embed_if_small(tensor: onnx.TensorProto, path: Path) -> None:
    """A file may keep even the sizes of a Reshape as external data."""
    size = math.prod(tensor.dims)
    if not 0 <= size <= LARGEST_VALUE or tensor.data_type not in _PLAIN_TYPES:
        return
    values = stored_elements(tensor, path, np.arange(size)) if size else np.zeros(0)
    if values is not None:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
        tensor.raw_data = values.astype(dtype).tobytes()
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")


def _data_file(model: Path, location: str) -> Path | None:
    """Only one inside the model's folder. Hugging Face's cache links the two from another."""
    if not location:
        return model
    if Path(location).is_absolute() or ".." in Path(location).parts or "\0" in location:
        return None
    source = real_path(model.parent / location)
    folders = real_path(model.parent), real_path(model).parent
    return source if any(map(source.is_relative_to, folders)) else None


def stored_elements(
    tensor: onnx.TensorProto, path: Path | None, places: NDArray[np.intp]
) -> NDArray[Any] | None:
    """Some elements of a tensor of the model at `path`, or None if its data is not there."""
    if not tensor.external_data:
        return onnx.numpy_helper.to_array(tensor).reshape(-1)[places]
    entries = {each.key: each.value for each in tensor.external_data}
    source = path and _data_file(path, str(entries.get("location", "")))
    if source is None or not all(entries.get(key, "0").isdecimal() for key in ("length", "offset")):
        return None
    size = math.prod(tensor.dims)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
    length = int(entries.get("length", size * dtype.itemsize))
    if length == size and dtype.kind in "iu":  # Outside `raw_data`, a small integer is one byte.
        dtype = np.dtype(np.uint8)
    if length != size * dtype.itemsize or not is_file(source):
        return None
    try:
        data = np.memmap(source, dtype, "r", int(entries.get("offset", 0)), (size,))
    except (OSError, ValueError, OverflowError):
        return None
    return np.array(data[places])
