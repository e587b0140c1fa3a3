"""The operators of the domain ai.onnx.ml, which scikit-learn's exporter writes."""

import math
from collections.abc import Sequence
from dataclasses import replace

from onnx import TensorProto

from ridgebench.readers.onnx.flat_model import FlatModel
from ridgebench.readers.onnx.nodes import Node, Stored, Tensor
from ridgebench.readers.onnx.spelling import Expansion, activated, plus, same_shape


def _rows(x: Tensor) -> Tensor:
    """As samples by features. A single axis is one sample."""
    rows = x.shape[0] if len(x.shape) > 1 else 1
    return replace(x.view(rows, math.prod(x.shape[-1:] + x.shape[1:-1])), dtype=TensorProto.FLOAT)


def _length(node: Node, *names: str) -> int:
    values: Sequence[object] = next(filter(None, map(node.attributes.get, names)), ())
    return len(values)


def _product(node: Node, flat: FlatModel, x: Tensor, outputs: int, part: str) -> Tensor:
    """With weights that are among the node's attributes."""
    w = flat.constant((x.shape[1], outputs), TensorProto.FLOAT)
    w = replace(w, stored=Stored(f"{node.name}.{part}", w.size))
    return flat.apply(node.plain("MatMul", x, w, part=part))


def _transformed(node: Node, flat: FlatModel, scores: Tensor) -> Tensor:
    kind = node.attributes.get("post_transform", "NONE")
    if kind.startswith("SOFTMAX"):
        return flat.apply(node.plain("Softmax", scores, part="softmax"))
    return activated(node, flat, scores, None if kind == "NONE" else "Sigmoid")


def _classes(node: Node) -> int:
    return _length(node, "classlabels_ints", "classlabels_int64s", "classlabels_strings")


def _with_labels(node: Node, flat: FlatModel, scores: Tensor, width: int) -> list[Tensor]:
    rows = scores.shape[0]
    labels = flat.put(node.plain("ArgMax", scores, part="label"), (rows,))
    return [labels, _transformed(node, flat, scores).view(rows, width)]


def _scaler(node: Node, flat: FlatModel) -> list[Tensor]:
    x = replace(node[0], dtype=TensorProto.FLOAT)
    return [flat.apply(node.plain("Mul", x, flat.constant(x.shape[-1:], x.dtype)))]


def _linear(node: Node, flat: FlatModel) -> list[Tensor]:
    x, classifier = _rows(node[0]), node.op == "LinearClassifier"
    outputs = _length(node, "intercepts") or _length(node, "coefficients") // x.shape[1]
    y = _product(node, flat, x, outputs or node.attributes.get("targets", 1), "coefficients")
    if _length(node, "intercepts"):
        y = plus(node, flat, y, flat.constant(y.shape[1:], y.dtype), "bias")
    if classifier:
        return _with_labels(node, flat, y, max(_classes(node), outputs))
    return [_transformed(node, flat, y)]


def _svm(node: Node, flat: FlatModel) -> list[Tensor]:
    """The kernel of every sample with every support vector, and then their weighted sums."""
    x, get, classes = _rows(node[0]), node.attributes.get, _classes(node)
    if vectors := get("n_supports") or sum(get("vectors_per_class", ())):
        x = _product(node, flat, x, vectors, "support_vectors")
        x = activated(node, flat, x, None if get("kernel_type", "LINEAR") == "LINEAR" else "Exp")
    y = _product(node, flat, x, max(_length(node, "coefficients") // x.shape[1], 1), "coefficients")
    if node.op == "SVMRegressor":
        return [_transformed(node, flat, y)]
    pairs = vectors and classes > 2 and not _length(node, "prob_a")
    return _with_labels(node, flat, y, math.comb(classes, 2) if pairs else classes)


def _trees(node: Node, flat: FlatModel) -> list[Tensor]:
    """No layer walks a tree, but what follows can still be counted."""
    rows, classes = _rows(node[0]).shape[0], _classes(node)
    node.uncounted = "no layer is a decision tree"
    shapes = [(rows,), (rows, classes)] if classes else [(rows, node.attributes["n_targets"])]
    flat.put(node, *shapes)
    return node.outputs


def _copy(node: Node, flat: FlatModel, *dims: int) -> list[Tensor]:
    return [flat.put(node.plain("GatherElements", *node.given), dims)]


def _one_hot(node: Node, flat: FlatModel) -> list[Tensor]:
    return _copy(node, flat, *node[0].shape, _length(node, "cats_int64s", "cats_strings"))


def _extractor(node: Node, flat: FlatModel) -> list[Tensor]:
    return _copy(node, flat, *(node[0].shape[:-1] or (1,)), node[1].size)


def _vectoriser(node: Node, flat: FlatModel) -> list[Tensor]:
    return _copy(node, flat, _rows(node[0]).shape[0], sum(node.attributes["inputdimensions"]))


def _dictionary(node: Node, flat: FlatModel) -> list[Tensor]:
    return [node[0].view(1, _length(node, "int64_vocabulary", "string_vocabulary"))]


OPERATORS: dict[str, Expansion] = {
    "Scaler": _scaler,
    "Normalizer": same_shape("LpNormalization"),
    **dict.fromkeys(["Binarizer", "Imputer"], same_shape("Sign")),
    **dict.fromkeys(
        ["LabelEncoder", "CategoryMapper"], lambda node, flat: _copy(node, flat, *node[0].shape)
    ),
    "OneHotEncoder": _one_hot,
    "ArrayFeatureExtractor": _extractor,
    "FeatureVectorizer": _vectoriser,
    "DictVectorizer": _dictionary,
    "ZipMap": lambda node, flat: [node[0]],
    **dict.fromkeys(["LinearRegressor", "LinearClassifier"], _linear),
    **dict.fromkeys(["SVMRegressor", "SVMClassifier"], _svm),
    **dict.fromkeys(["TreeEnsemble", "TreeEnsembleRegressor", "TreeEnsembleClassifier"], _trees),
}
