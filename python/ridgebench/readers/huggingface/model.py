"""From a config's keys to the graph of a request."""

from collections.abc import Callable

import msgspec
from msgspec import Struct

from ridgebench import _core
from ridgebench._core import Graph, InputError
from ridgebench.base.arguments import Json
from ridgebench.readers.choices import Choices
from ridgebench.readers.huggingface.config import THROUGH_PYTORCH, Reading
from ridgebench.readers.huggingface.decoders import DECODERS
from ridgebench.readers.huggingface.encoders import read_bert, read_vit
from ridgebench.readers.huggingface.generators import read_gpt2, read_t5, read_whisper
from ridgebench.readers.huggingface.quantisation import quantise
from ridgebench.readers.huggingface.spec import Model
from ridgebench.readers.text import naming
from ridgebench.schema.codec import decode

_PROMPT_TOKENS = 1024
_ENCODER_TOKENS = 128
_REPLY_TOKENS = 128

_FAMILIES: dict[str, Callable[[Json, bool], Reading]] = {
    **{name: family.read for name, family in DECODERS.items()},
    "gpt2": read_gpt2,
    "bert": read_bert,
    "vit": read_vit,
    "t5": read_t5,
    "whisper": read_whisper,
}


class _Outline(Struct):
    model_type: str
    text_config: Json | None = None
    quantization_config: Json | None = None
    compression_config: Json | None = None


class _SideFile(Struct):
    quantization: Json | None = None


def _language_model(document: Json) -> Json:
    """The keys of the language model, which may be a part of a larger one."""
    outline = decode(document, _Outline)
    if outline.text_config is None and outline.model_type != "gemma3":
        return document
    shared = ("quantization_config", "compression_config", "tie_word_embeddings")
    outer = {key: document[key] for key in shared if document.get(key) is not None}
    own_type = "gemma3_text" if outline.model_type == "gemma3" else outline.model_type
    return {"model_type": own_type, **outer, **(outline.text_config or {})}


def _unknown_type(outer: str, name: str) -> InputError:
    inside = "" if outer == name else f" of {outer[:100]}'s text_config"
    return InputError(
        f"the model_type '{name[:100]}'{inside} is not supported. {THROUGH_PYTORCH}. "
        f"The supported types are {', '.join(sorted(_FAMILIES))}"
    )


def _read(document: Json, side_file: Json | None, training: bool) -> Reading:
    keys = _language_model(document)
    nested = keys is not document
    outline = decode(keys, _Outline)
    if outline.model_type not in _FAMILIES:
        raise _unknown_type(document["model_type"], outline.model_type)
    reading = _FAMILIES[outline.model_type](keys, training)
    if nested:
        reading.warnings.append("only its language model is priced, on text")
    if side_file is not None:
        with naming("hf_quant_config.json"):
            settings = decode(side_file, _SideFile).quantization or side_file
            quantise(reading, {"quant_method": "modelopt", **settings}, nested)
    elif own := outline.quantization_config or outline.compression_config:
        with naming("quantization_config"):
            quantise(reading, own, nested)
    return reading


def _length_warnings(reading: Reading, input_len: int, output_len: int) -> list[str]:
    """`output_len` is 0 if it gives no reply. The last token of a reply is never an input."""
    model = reading.model
    lengths = []
    if model.encoder and not model.mel_bins:
        lengths.append((input_len, model.encoder.positions))
    if model.decoder:
        tokens = output_len if model.encoder else input_len + max(output_len - 1, 0)
        lengths.append((tokens, model.decoder.positions or reading.most_tokens or 0))
    return [
        f"{tokens:,} tokens are more than its {most:,} positions, and are priced as if it had them"
        for tokens, most in lengths
        if 0 < most < tokens
    ]


def _build(model: Model, choices: Choices, input_len: int, output_len: int) -> Graph:
    fields = msgspec.to_builtins(model)
    batch = choices.batch or 1
    return _core.transformer_graph(fields, batch, input_len, output_len or 1, choices.training)


def graph_of(document: Json, side_file: Json | None, choices: Choices) -> Graph:
    """`side_file` is what hf_quant_config.json holds."""
    reading = _read(document, side_file, choices.training)
    model = reading.model
    input_len, output_len = 1, 0
    if not (model.image or model.mel_bins):
        input_len = choices.length(
            "input_len", _ENCODER_TOKENS if model.encoder else _PROMPT_TOKENS
        )
    if model.decoder and (model.encoder or not choices.training):
        output_len = choices.length("output_len", _REPLY_TOKENS)
    graph = _build(model, choices, input_len, output_len)
    if reading.counted:
        graph.parameters = _build(reading.counted, choices, input_len, output_len).parameters
    graph.warnings = reading.warnings + _length_warnings(reading, input_len, output_len)
    return graph
