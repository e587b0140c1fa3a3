"""The older families that generate text: GPT-2, and the encoder-decoders T5 and Whisper."""

from ridgebench.base.arguments import Json
from ridgebench.readers.huggingface.config import (
    Config,
    Depth,
    ModuleNames,
    Reading,
    Size,
    activation,
    quotient,
    refuse_keys,
    unless_generator,
)
from ridgebench.readers.huggingface.spec import Biases, Block, Model, Stack
from ridgebench.schema.codec import decode


class _Gpt2Config(Config, kw_only=True):
    n_embd: Size = 768
    n_layer: Depth = 12
    n_head: Size = 12
    n_inner: Size | None = None
    n_positions: Size = 1024
    vocab_size: Size = 50257
    activation_function: str = "gelu_new"
    tie_word_embeddings: bool | None = True
    add_cross_attention: bool | None = False


class _T5Config(Config, kw_only=True):
    d_model: Size = 512
    d_kv: Size = 64
    d_ff: Size = 2048
    num_heads: Size = 8
    num_layers: Depth = 6
    num_decoder_layers: Depth | None = None
    feed_forward_proj: str = "relu"
    relative_attention_num_buckets: Size = 32
    vocab_size: Size = 32128
    tie_word_embeddings: bool | None = True


class _WhisperConfig(Config, kw_only=True):
    d_model: Size = 384
    encoder_layers: Depth = 4
    encoder_attention_heads: Size = 6
    encoder_ffn_dim: Size = 1536
    decoder_layers: Depth = 4
    decoder_attention_heads: Size = 6
    decoder_ffn_dim: Size = 1536
    num_mel_bins: Size = 80
    max_source_positions: Size = 1500
    max_target_positions: Size = 448
    vocab_size: Size = 51865
    activation_function: str = "gelu"
    tie_word_embeddings: bool | None = True


# transformers also takes Llama's names for these keys.
_USUAL_KEYS = ("hidden_size", "num_hidden_layers", "num_attention_heads")
_GPT2_KEYS = dict(zip(_USUAL_KEYS, ("n_embd", "n_layer", "n_head"), strict=True))
_GPT2_KEYS["max_position_embeddings"] = "n_positions"
_T5_KEYS = dict(zip(_USUAL_KEYS, ("d_model", "num_layers", "num_heads"), strict=True))
_T5_KEYS["head_dim"] = "d_kv"


def _with_aliases(document: Json, aliases: dict[str, str]) -> Json:
    return {key: document[alias] for alias, key in aliases.items() if alias in document} | document


def _stack(depth: int, heads: int, head_dim: int, mlp_width: int, positions: int = 0) -> Stack:
    return Stack([Block() for _ in range(depth)], heads, heads, head_dim, mlp_width, positions)


def _attention_names(own: str, cross: str, modules: tuple[str, ...]) -> dict[str, str]:
    return {
        prefix + part: f"{attention}.{module}"
        for prefix, attention in (("", own), ("cross.", cross))
        for part, module in zip(("query", "key", "value", "output"), modules, strict=True)
    }


def read_gpt2(document: Json, training: bool) -> Reading:
    config = decode(_with_aliases(document, _GPT2_KEYS), _Gpt2Config)
    refuse_keys(config, "add_cross_attention")
    head_dim = quotient(config, "n_embd", "n_head")
    mlp_width = config.n_inner or 4 * config.n_embd
    model = Model(
        config.n_embd,
        config.vocab_size,
        decoder=_stack(config.n_layer, config.n_head, head_dim, mlp_width, config.n_positions),
        tied=bool(config.tie_word_embeddings),
        biases=Biases(True, True, True, True),
        fused_qkv=True,
        act=activation(config.activation_function),
    )
    names = {"qkv": "attn.c_attn", "output": "attn.c_proj", "up": "mlp.c_fc", "down": "mlp.c_proj"}
    return Reading(
        model, None, ModuleNames("transformer.h", names), warnings=unless_generator(config)
    )


def read_t5(document: Json, training: bool) -> Reading:
    config = decode(_with_aliases(document, _T5_KEYS), _T5Config)
    gated = config.feed_forward_proj.startswith("gated-")
    encoder_only = config.architecture == "T5EncoderModel"

    def stack(depth: int) -> Stack:
        return _stack(depth, config.num_heads, config.d_kv, config.d_ff)

    def names(blocks: str, mlp_index: int) -> ModuleNames:
        mlp = {"gate": "wi_0", "up": "wi_1" if gated else "wi", "down": "wo"}
        return ModuleNames(
            blocks,
            _attention_names("layer.0.SelfAttention", "layer.1.EncDecAttention", tuple("qkvo"))
            | {part: f"layer.{mlp_index}.DenseReluDense.{name}" for part, name in mlp.items()},
        )

    model = Model(
        config.d_model,
        config.vocab_size,
        stack(config.num_layers),
        None if encoder_only else stack(config.num_decoder_layers or config.num_layers),
        tied=config.tie_word_embeddings is not False,
        rms_norm=True,
        relative_buckets=config.relative_attention_num_buckets,
        act=activation(config.feed_forward_proj.removeprefix("gated-")),
        gated=gated,
    )
    warnings = [] if encoder_only else unless_generator(config)
    return Reading(model, names("encoder.block", 1), names("decoder.block", 2), warnings=warnings)


def read_whisper(document: Json, training: bool) -> Reading:
    config = decode(document, _WhisperConfig)
    encoder = _stack(
        config.encoder_layers,
        config.encoder_attention_heads,
        quotient(config, "d_model", "encoder_attention_heads"),
        config.encoder_ffn_dim,
        config.max_source_positions,
    )
    decoder = _stack(
        config.decoder_layers,
        config.decoder_attention_heads,
        quotient(config, "d_model", "decoder_attention_heads"),
        config.decoder_ffn_dim,
        config.max_target_positions,
    )
    model = Model(
        config.d_model,
        config.vocab_size,
        encoder,
        decoder,
        mel_bins=config.num_mel_bins,
        tied=bool(config.tie_word_embeddings),
        biases=Biases(query_and_value=True, key=False, output=True, mlp=True),
        act=activation(config.activation_function),
    )
    modules = ("q_proj", "k_proj", "v_proj", "out_proj")
    products = _attention_names("self_attn", "encoder_attn", modules) | {"up": "fc1", "down": "fc2"}
    return Reading(
        model,
        ModuleNames("model.encoder.layers", products),
        ModuleNames("model.decoder.layers", products),
        warnings=unless_generator(config),
    )
