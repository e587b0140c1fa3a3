"""An ONNX file without its weights' values. External data is never opened."""

import mmap
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from ridgebench._core import InputError
from ridgebench.base.limits import ONNX_BYTES
from ridgebench.readers.text import is_file, read_bytes

_LARGE = 1 << 16  # Bytes; no tensor that decides a shape comes near it.
_FIXED_WIDTHS = {1: 8, 5: 4}  # By protobuf's wire type; 0 is a varint, and 2 has a length.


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
    """Protobuf's parser would copy every weight into memory; this steps over them unread."""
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
    return model
