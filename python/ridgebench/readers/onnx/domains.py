"""For each domain of operators, those that are spelt out in standard ones."""

from ridgebench.readers.onnx import (
    attention,
    classical,
    experts,
    fused,
    layouts,
    quantised,
    sequences,
)
from ridgebench.readers.onnx.spelling import Expansion

# Brevitas and FINN wrote QONNX's operators under their own names first.
_QONNX = ("qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas")

EXPANSIONS: dict[str, dict[str, Expansion]] = {
    "": fused.STANDARD | attention.STANDARD | quantised.STANDARD | sequences.OPERATORS,
    "ai.onnx.ml": classical.OPERATORS,
    "com.microsoft": (
        fused.MICROSOFT | attention.MICROSOFT | quantised.MICROSOFT | experts.MICROSOFT
    ),
    layouts.BLOCKED_DOMAIN: layouts.BLOCKED,
    "com.ms.internal.nhwc": layouts.NHWC | quantised.NHWC,
    **dict.fromkeys(_QONNX, quantised.QONNX),
    "qonnx.custom_op.channels_last": layouts.NHWC | {"Conv": layouts.NHWC_CONV},
    "trt": quantised.TENSORRT,
}
