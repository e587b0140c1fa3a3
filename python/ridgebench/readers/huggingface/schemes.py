"""What each quantisation method stores, from its settings."""

from collections.abc import Callable
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct, field

from ridgebench._core import InputError
from ridgebench.base.arguments import Json
from ridgebench.base.limits import CONFIG_SIZE
from ridgebench.readers.huggingface.config import Size
from ridgebench.readers.huggingface.spec import Quantisation
from ridgebench.schema.codec import decode

_Bits = Annotated[int, Meta(ge=1, le=8)]
_GroupSize = Annotated[int, Meta(ge=-1, le=CONFIG_SIZE.most)]
"""-1 stands for one group."""


class Scheme(NamedTuple):
    stored: Quantisation
    targets: list[str] | None = None
    """Patterns of the modules that it covers, unless it covers all."""


class _Integers(Struct):
    bits: _Bits = 4
    group_size: _GroupSize = 128
    zero_point: bool = True


class _Fp8(Struct):
    weight_block_size: tuple[Size, Size] | None = (128, 128)


class _ModelOpt(Struct):
    quant_algo: str | None
    group_size: Size | None = None


class _Arguments(Struct):
    num_bits: Size = 8
    type: Literal["int", "float"] = "int"
    strategy: str | None = None
    group_size: _GroupSize | None = None
    block_structure: tuple[Size, Size] | None = None
    symmetric: bool = True

    @property
    def format(self) -> str:
        if self.type == "int":
            return _integer_format(self.num_bits)
        return "fp8" if self.num_bits > 4 else "mxfp4" if self.group_size == 32 else "nvfp4"


class _Group(Struct):
    weights: _Arguments | None = None
    input_activations: _Arguments | None = None
    targets: list[str] = field(default_factory=lambda: ["Linear"])


class _CompressedTensors(Struct):
    config_groups: dict[str, _Group] | None = None


class _Cache(Struct):
    kv_cache_quant_algo: str | None = None
    kv_cache_scheme: _Arguments | str | None = None


def _integer_format(bits: int) -> str:
    return "int4" if bits <= 4 else "int8"


def _unsupported(key: str, value: object, known: list[str]) -> InputError:
    return InputError(
        f"the {key} '{value}' is not supported, only {', '.join(known)}. Name the model that was "
        "quantised instead, and give its format with --weights"
    )


def _grouped(settings: _Integers, zeros: bool, bytes_per_input: int = 0) -> list[Scheme]:
    """A 16-bit scale for each group, and a zero as wide as a weight."""
    bits = settings.bits
    beside = 2 + (bits / 8 if zeros else 0)
    group = max(settings.group_size, 0)
    return [Scheme(Quantisation(_integer_format(bits), bits, group, 1, beside, bytes_per_input))]


def _awq(document: Json) -> list[Scheme]:
    settings = decode(document, _Integers)
    return _grouped(settings, settings.zero_point)


def _gptq(document: Json) -> list[Scheme]:
    """It stores zeros even if symmetric, and the group of each input as a 32-bit index."""
    return _grouped(decode(document, _Integers), zeros=True, bytes_per_input=4)


def _fp8(document: Json) -> list[Scheme]:
    outputs, inputs = decode(document, _Fp8).weight_block_size or (0, 0)
    return [Scheme(Quantisation("fp8", 8, inputs, outputs, 4, math="fp8"))]


def _mxfp4(document: Json) -> list[Scheme]:
    return [Scheme(Quantisation("mxfp4", 4, 32, 1, 1))]


def _modelopt(document: Json) -> list[Scheme]:
    settings = decode(document, _ModelOpt)
    if settings.quant_algo is None:
        return []
    group = settings.group_size
    algorithms = {
        "FP8": Quantisation("fp8", 8, 0, 0, 4, math="fp8"),
        "FP8_PER_CHANNEL_PER_TOKEN": Quantisation("fp8", 8, 0, 1, 4, math="fp8"),
        "NVFP4": Quantisation("nvfp4", 4, group or 16, 1, 1, math="nvfp4"),
        "W4A16_AWQ": Quantisation("int4", 4, group or 128, 1, 2),
        "W4A8_AWQ": Quantisation("int4", 4, group or 128, 1, 2, math="fp8"),
    }
    if (stored := algorithms.get(settings.quant_algo.upper())) is None:
        raise _unsupported("quant_algo", settings.quant_algo, list(algorithms))
    return [Scheme(stored)]


def _compressed(weights: _Arguments, activations: _Arguments | None) -> Quantisation:
    if weights.strategy == "block":
        outputs, inputs = weights.block_structure or (128, 128)
    else:
        inputs = 0 if weights.strategy in ("tensor", "channel") else weights.group_size or 0
        outputs = 0 if weights.strategy == "tensor" else 1
    bits = weights.num_bits
    # Microscaling formats have 8-bit scales.
    scale = 1 if weights.type == "float" and inputs in (16, 32) and outputs == 1 else 2
    beside = scale + (0 if weights.symmetric else bits / 8)
    math = None
    if activations and activations.num_bits <= 8:
        math = "int8" if activations.type == "int" else activations.format
    return Quantisation(weights.format, bits, max(inputs, 0), outputs, beside, math=math)


def _compressed_tensors(document: Json) -> list[Scheme]:
    """A group that names its modules comes before one that takes every linear layer."""
    schemes = [
        Scheme(
            _compressed(group.weights, group.input_activations),
            None if "Linear" in group.targets else group.targets,
        )
        for group in (decode(document, _CompressedTensors).config_groups or {}).values()
        if group.weights and group.weights.num_bits <= 8
    ]
    return sorted(schemes, key=lambda scheme: scheme.targets is None)


_METHODS: dict[str, Callable[[Json], list[Scheme]]] = {
    "awq": _awq,
    "gptq": _gptq,
    "fp8": _fp8,
    "mxfp4": _mxfp4,
    "compressed-tensors": _compressed_tensors,
    "modelopt": _modelopt,
}


def schemes_of(settings: Json) -> list[Scheme]:
    """The first that covers a module applies to it."""
    method = "modelopt" if "quant_algo" in settings else settings.get("quant_method", "")
    if (read := _METHODS.get(str(method).lower().replace("_", "-"))) is None:
        raise _unsupported("quant_method", method, list(_METHODS))
    return read(settings)


def cache_format(settings: Json) -> str | None:
    cache = decode(settings, _Cache)
    if isinstance(scheme := cache.kv_cache_scheme, _Arguments):
        return scheme.format if scheme.num_bits <= 8 else None
    name = (cache.kv_cache_quant_algo or ("FP8" if scheme else "")).upper()
    if name and name not in (known := ["FP8", "INT8", "NVFP4"]):
        raise _unsupported("kv_cache_quant_algo", name, known)
    return name.lower() or None
