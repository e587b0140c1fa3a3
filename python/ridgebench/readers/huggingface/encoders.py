"""The families that are an encoder alone: BERT and ViT."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from ridgebench._core import InputError
from ridgebench.base.arguments import Json
from ridgebench.readers.huggingface.config import (
    Config,
    Depth,
    ModuleNames,
    Reading,
    Size,
    SizeOrZero,
    activation,
    quotient,
    refuse_keys,
)
from ridgebench.readers.huggingface.spec import Biases, Block, HeadLayer, Image, Model, Stack
from ridgebench.schema.codec import decode

# msgspec 0.23 crashes on a union of a bounded int and a tuple.
_Pair = Annotated[list[Size], Meta(min_length=2, max_length=2)]


class _EncoderConfig(Config, kw_only=True):
    hidden_size: Size = 768
    num_hidden_layers: Depth = 12
    num_attention_heads: Size = 12
    intermediate_size: Size = 3072
    hidden_act: str = "gelu"
    id2label: dict[str, object] | None = None
    num_labels: SizeOrZero | None = None

    @property
    def labels(self) -> int:
        if self.id2label is not None:
            return len(self.id2label)
        return 2 if self.num_labels is None else self.num_labels

    def stack(self, positions: int = 0) -> Stack:
        blocks = [Block() for _ in range(self.num_hidden_layers)]
        heads = self.num_attention_heads
        head_dim = quotient(self, "hidden_size", "num_attention_heads")
        return Stack(blocks, heads, heads, head_dim, self.intermediate_size, positions)


class _BertConfig(_EncoderConfig, kw_only=True):
    vocab_size: Size = 30522
    max_position_embeddings: Size = 512
    type_vocab_size: SizeOrZero = 2
    tie_word_embeddings: bool | None = True
    is_decoder: bool | None = False
    add_cross_attention: bool | None = False


class _VitConfig(_EncoderConfig, kw_only=True):
    image_size: Size | _Pair = 224
    patch_size: Size | _Pair = 16
    num_channels: Size = 3
    qkv_bias: bool | None = True
    pooler_output_size: Size | None = None


def _names(blocks: str, attention: str) -> ModuleNames:
    products = {part: f"attention.{attention}.{part}" for part in ("query", "key", "value")}
    products |= {"output": "attention.output.dense", "up": "intermediate.dense"}
    return ModuleNames(blocks, products | {"down": "output.dense"})


def _left_out(config: Config) -> str:
    return f"the head of {config.architecture} is left out"


def _bert_heads(config: _BertConfig, training: bool) -> dict[str, list[list[HeadLayer]]]:
    """By the end of the architecture's name."""
    width, labels = config.hidden_size, max(config.labels, 1)
    pooler = HeadLayer("pooler", width, "tanh")
    tied = bool(config.tie_word_embeddings)
    masked = [
        HeadLayer("transform", width, activation(config.hidden_act), all_tokens=True, norm=True),
        HeadLayer("logits", config.vocab_size, all_tokens=True, tied=tied),
    ]
    heads = {
        "Model": [[pooler]],
        "ForPreTraining": [masked, [pooler, HeadLayer("head", 2)]],
        "ForNextSentencePrediction": [[pooler, HeadLayer("head", 2)]],
        "ForSequenceClassification": [[pooler, HeadLayer("head", labels)]],
        "ForMultipleChoice": [[pooler, HeadLayer("head", 1)]],
        "ForTokenClassification": [[HeadLayer("head", labels, all_tokens=True)]],
        "ForQuestionAnswering": [[HeadLayer("head", labels, all_tokens=True)]],
    }
    # Every pre-trained BERT is published with this head, and is served without it.
    return heads | {"ForMaskedLM": [masked]} if training else heads


def read_bert(document: Json, training: bool) -> Reading:
    config = decode(document, _BertConfig)
    refuse_keys(config, "is_decoder", "add_cross_attention")
    heads = _bert_heads(config, training)
    task = config.architecture.removeprefix("Bert") or "Model"
    base = Model(
        config.hidden_size,
        config.vocab_size,
        encoder=config.stack(config.max_position_embeddings),
        segments=config.type_vocab_size,
        heads=heads["Model"],
        norm_place="after",
        biases=Biases(True, True, True, True),
        act=activation(config.hidden_act),
    )
    return Reading(
        replace(base, heads=heads.get(task, base.heads)),
        _names("bert.encoder.layer", "self"),
        counted=None if task == "ForPreTraining" else base,
        warnings=[] if task in heads else [_left_out(config)],
    )


def _pair(size: int | list[int]) -> tuple[int, int]:
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def read_vit(document: Json, training: bool) -> Reading:
    config = decode(document, _VitConfig)
    image = Image(config.num_channels, *_pair(config.image_size), *_pair(config.patch_size))
    if image.patch_height > image.height or image.patch_width > image.width:
        raise InputError(
            f"patch_size ({config.patch_size}) is above image_size ({config.image_size})"
        )
    classifier = [[HeadLayer("head", config.labels)]] if config.labels else []
    pooler = HeadLayer("pooler", config.pooler_output_size or config.hidden_size, "tanh")
    heads = {
        "": classifier if config.id2label or config.num_labels else [],
        "ViTForImageClassification": classifier,
        "ViTModel": [[pooler]],
    }
    model = Model(
        config.hidden_size,
        encoder=config.stack(),
        image=image,
        heads=heads.get(config.architecture, []),
        biases=Biases(bool(config.qkv_bias), bool(config.qkv_bias), True, True),
        act=activation(config.hidden_act),
    )
    warnings = [] if config.architecture in heads else [_left_out(config)]
    return Reading(model, _names("vit.encoder.layer", "attention"), warnings=warnings)
