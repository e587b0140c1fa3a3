"""Fetches or writes one of the models that the group `network` times.

It runs in the peers' environment: python -m peers.models NAME FOLDER. The written ones have the
operators of an export from PyTorch, and random weights, which take as long as trained ones.
"""

import importlib
import math
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy
import onnx
from onnx import TensorProto, helper, numpy_helper

OPSET = 23
IMAGE = [1, 3, 224, 224]
CLASSES = 1000
WIDTH, HEADS, BLOCKS = 768, 12, 12
"""Of both ViT-B/16 and GPT-2."""


class Writer:
    """Collects a graph. Each method returns the name of a tensor."""

    def __init__(self) -> None:
        self.graph = helper.make_graph([], "model", [], [])
        self.random = numpy.random.default_rng(1)

    def input(self, name: str, kind: int, shape: list[Any]) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, values: Any) -> str:
        name = f"constant_{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(numpy.asarray(values), name))
        return name

    def weights(self, *shape: int, depth: int = 100) -> str:
        """A sum of `depth` products with them stays near 1."""
        values = self.random.random(shape, numpy.float32) - 0.5
        return self.constant(values * (3 / math.sqrt(depth)))

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}_{len(self.graph.node)}"
        self.graph.node.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def split(self, x: str, parts: int) -> list[str]:
        names = [f"{x}_part_{part}" for part in range(parts)]
        self.graph.node.append(helper.make_node("Split", [x], names, axis=-1, num_outputs=parts))
        return names

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.constant(shape))

    def linear(self, x: str, depth: int, width: int) -> str:
        product = self.node("MatMul", x, self.weights(depth, width, depth=depth))
        return self.node("Add", product, self.weights(width))

    def conv(self, x: str, depth: int, width: int, size: int, stride: int = 1, pad: int = 0) -> str:
        filters = self.weights(width, depth, size, size, depth=depth * size * size)
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [pad] * 4}
        return self.node("Conv", x, filters, self.weights(width), **window)

    def norm(self, x: str) -> str:
        return self.node("LayerNormalization", x, self.weights(WIDTH), self.weights(WIDTH))

    def block(self, x: str, decoder: bool) -> str:
        """A transformer's. GPT-2 has one projection for queries, keys and values, and ViT three."""
        normed = self.norm(x)
        if decoder:
            projections = self.split(self.linear(normed, WIDTH, 3 * WIDTH), 3)
        else:
            projections = [self.linear(normed, WIDTH, WIDTH) for _ in range(3)]
        swap = [0, 2, 1, 3]
        heads = [
            self.node("Transpose", self.reshape(each, 0, 0, HEADS, -1), perm=swap)
            for each in projections
        ]
        mixed = self.node("Attention", *heads, is_causal=int(decoder))
        mixed = self.reshape(self.node("Transpose", mixed, perm=swap), 0, 0, -1)
        x = self.node("Add", self.linear(mixed, WIDTH, WIDTH), x)
        wide = self.linear(self.norm(x), WIDTH, 4 * WIDTH)
        wide = self.node("Gelu", wide, approximate="tanh" if decoder else "none")
        return self.node("Add", self.linear(wide, 4 * WIDTH, WIDTH), x)

    def save(self, output: str, path: Path) -> None:
        self.graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, None))
        opsets = [helper.make_opsetid("", OPSET)]
        onnx.save(helper.make_model_gen_version(self.graph, opset_imports=opsets), path)


def resnet_50(w: Writer) -> str:
    """Version 1.5, with each batch norm folded into its convolution."""
    x = w.node("Relu", w.conv(w.input("pixels", TensorProto.FLOAT, IMAGE), 3, 64, 7, 2, 3))
    x = w.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    depth = 64
    for stage, blocks in enumerate((3, 4, 6, 3)):
        width = 64 << stage
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            y = w.node("Relu", w.conv(x, depth, width, 1))
            y = w.node("Relu", w.conv(y, width, width, 3, stride, 1))
            y = w.conv(y, width, 4 * width, 1)
            shortcut = x if block > 0 else w.conv(x, depth, 4 * width, 1, stride)
            x, depth = w.node("Relu", w.node("Add", y, shortcut)), 4 * width
    return w.linear(w.node("Flatten", w.node("GlobalAveragePool", x)), depth, CLASSES)


def vit_b16(w: Writer) -> str:
    patches = w.conv(w.input("pixels", TensorProto.FLOAT, IMAGE), 3, WIDTH, 16, 16)
    x = w.node("Transpose", w.reshape(patches, 1, WIDTH, -1), perm=[0, 2, 1])
    x = w.node("Concat", w.weights(1, 1, WIDTH), x, axis=1)
    x = w.node("Add", x, w.weights(1, 197, WIDTH))
    for _ in range(BLOCKS):
        x = w.block(x, decoder=False)
    return w.linear(w.node("Gather", w.norm(x), w.constant(0), axis=1), WIDTH, CLASSES)


def gpt2(w: Writer) -> str:
    """Without a KV cache, and with the logits of every token."""
    words, positions = w.weights(50257, WIDTH), w.weights(1024, WIDTH)
    embedded = (
        w.node("Gather", table, w.input(name, TensorProto.INT64, [1, "tokens"]))
        for table, name in ((words, "input_ids"), (positions, "position_ids"))
    )
    x = w.node("Add", *embedded)
    for _ in range(BLOCKS):
        x = w.block(x, decoder=True)
    return w.node("MatMul", w.norm(x), w.node("Transpose", words))


MINILM = "Xenova/all-MiniLM-L6-v2"
FETCHED = {"minilm-f32": "onnx/model.onnx", "minilm-int8": "onnx/model_quantized.onnx"}
WRITTEN = {"resnet-50": resnet_50, "vit-b16": vit_b16, "gpt2": gpt2}
NAMES = (*FETCHED, *WRITTEN)


def make(name: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, f"{name}.onnx")
        if name in FETCHED:
            hub = importlib.import_module("huggingface_hub")
            shutil.copyfile(hub.hf_hub_download(MINILM, FETCHED[name]), draft)
        else:
            writer = Writer()
            writer.save(WRITTEN[name](writer), draft)
        draft.rename(folder / draft.name)


if __name__ == "__main__":
    make(sys.argv[1], Path(sys.argv[2]))
