"""What the families' readers have in common."""

from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, field

from ridgebench._core import InputError
from ridgebench.base.limits import BLOCKS, CONFIG_SIZE
from ridgebench.readers.huggingface.spec import Model

Size = Annotated[int, Meta(ge=1, le=CONFIG_SIZE.most)]
SizeOrZero = Annotated[int, Meta(ge=0, le=CONFIG_SIZE.most)]
Depth = Annotated[int, Meta(ge=1, le=BLOCKS.most)]

THROUGH_PYTORCH = (
    "Bring it through PyTorch: ridgebench.run(module, example_inputs=...), or a .pt2 file from "
    "torch.export (docs/pytorch.md)"
)


class Config(Struct, kw_only=True):
    """The keys of every family. A subclass's defaults are those of transformers' class."""

    architectures: list[str] | None = None

    @property
    def architecture(self) -> str:
        return self.architectures[0] if self.architectures else ""


class ModuleNames(NamedTuple):
    """What a checkpoint calls the products of a stack's blocks."""

    blocks: str
    """A block's number follows it."""
    products: dict[str, str]
    """By their names in the transformer builder."""


class Reading(Struct):
    """A config as a model, with what else the config says."""

    model: Model
    encoder_names: ModuleNames | None = None
    decoder_names: ModuleNames | None = None
    most_tokens: int | None = None
    """The longest sequence that it was made for, if it has no learned positions to say so."""
    counted: Model | None = None
    """The model whose parameters are quoted for this one, if it is another."""
    warnings: list[str] = field(default_factory=list)


def activation(name: str) -> str:
    """Variants cost what their kind does. Most are smooth, like GELU."""
    if name in ("silu", "swish"):
        return "silu"
    return "relu" if "relu" in name else name if name in ("tanh", "sigmoid") else "gelu"


def quotient(config: Config, whole: str, part: str) -> int:
    """The value of one key over that of another, which must divide it."""
    top, bottom = getattr(config, whole), getattr(config, part)
    if top % bottom:
        raise InputError(f"{part} ({bottom}) must divide {whole} ({top})")
    return int(top // bottom)


def refuse_keys(config: Config, *keys: str) -> None:
    for key in keys:
        if getattr(config, key):
            raise InputError(f"a model with {key} is not supported. {THROUGH_PYTORCH}")


def unless_generator(config: Config) -> list[str]:
    """A warning for a decoder that was saved with some other head, or none."""
    name = config.architecture
    if not name or name.endswith(("CausalLM", "LMHeadModel", "ConditionalGeneration")):
        return []
    return [f"it is a {name}, but is priced as a generator of text; --output-len 1 is one pass"]
