"""The decoders that descend from Llama: RMS norms, rotary embeddings and gated MLPs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from msgspec import UNSET, UnsetType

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
    refuse_keys,
    unless_generator,
)
from ridgebench.readers.huggingface.spec import (
    Biases,
    Block,
    Experts,
    LatentAttention,
    Model,
    Stack,
)
from ridgebench.schema.codec import decode


class DecoderConfig(Config, kw_only=True):
    """The keys of all these families. A family reads only some, and its defaults replace these."""

    hidden_size: Size = 4096
    num_hidden_layers: Depth = 32
    num_attention_heads: Size = 32
    num_key_value_heads: Size | None = None
    head_dim: Size | None = None
    intermediate_size: Size = 11008
    vocab_size: Size = 32000
    max_position_embeddings: int | None = None
    hidden_act: str | None = "silu"
    hidden_activation: str | None = None
    tie_word_embeddings: bool | None = False
    attention_bias: bool | None = False
    qkv_bias: bool | None = False
    mlp_bias: bool | None = False
    use_bidirectional_attention: bool | None = False

    layer_types: list[Literal["full_attention", "sliding_attention"]] | None = None
    sliding_window: SizeOrZero | None = None
    use_sliding_window: bool | None = False
    max_window_layers: int = 28
    sliding_window_pattern: Size = 6

    num_local_experts: SizeOrZero | None = None
    num_experts: SizeOrZero | None = None
    n_routed_experts: SizeOrZero | None = None
    num_experts_per_tok: Size | None = None
    moe_intermediate_size: Size | None = None
    shared_expert_intermediate_size: SizeOrZero = 0
    n_shared_experts: SizeOrZero | None = 0
    mlp_only_layers: frozenset[int] | None = None
    decoder_sparse_step: Size = 1
    first_k_dense_replace: int = 0

    q_lora_rank: Size | None = 1536
    kv_lora_rank: Size | UnsetType = UNSET
    qk_nope_head_dim: Size = 128
    qk_rope_head_dim: Size = 64
    v_head_dim: Size = 128


_EXPERT_COUNTS = ("num_local_experts", "num_experts", "n_routed_experts")
# A family without a default for one of these ignores it, as transformers does.
_OPTIONAL_KEYS = frozenset(
    [
        "attention_bias",
        "qkv_bias",
        "mlp_bias",
        "hidden_activation",
        "use_bidirectional_attention",
        "kv_lora_rank",
        "moe_intermediate_size",
        "shared_expert_intermediate_size",
        "n_shared_experts",
        "mlp_only_layers",
        "decoder_sparse_step",
        "first_k_dense_replace",
    ]
)


def _projections(prefix: str, module: str) -> dict[str, str]:
    return {prefix + part: f"{module}.{part}_proj" for part in ("gate", "up", "gate_up", "down")}


_PRODUCTS = {
    "query": "self_attn.q_proj",
    "key": "self_attn.k_proj",
    "value": "self_attn.v_proj",
    "qkv": "self_attn.qkv_proj",
    "output": "self_attn.o_proj",
    "query.down": "self_attn.q_a_proj",
    "query.up": "self_attn.q_b_proj",
    "kv.down": "self_attn.kv_a_proj_with_mqa",
    "kv.up": "self_attn.kv_b_proj",
    "experts": "mlp.experts.0.gate_proj",
    **_projections("", "mlp"),
    **_projections("shared.", "mlp.shared_expert"),
}


@dataclass(frozen=True)
class Family:
    defaults: Mapping[str, object]
    has_window: Callable[[DecoderConfig, int], object] = lambda config, layer: False
    traits: Json = field(default_factory=dict)
    """Fields of the `Model`."""
    fixed: Mapping[str, object] = field(default_factory=dict)
    """Values of keys that no config can change."""
    products: Mapping[str, str] = field(default_factory=dict)
    """Its modules' names, where they are not Llama's."""

    def config(self, document: Json) -> DecoderConfig:
        ignored = _OPTIONAL_KEYS - self.defaults.keys()
        defaults = dict(self.defaults)
        if defaults.keys().isdisjoint(_EXPERT_COUNTS):
            ignored = ignored.union(_EXPERT_COUNTS)
        elif not document.keys().isdisjoint(_EXPERT_COUNTS):  # They are one key's names.
            defaults |= dict.fromkeys(_EXPERT_COUNTS)
        own = {key: value for key, value in document.items() if key not in ignored}
        return decode({**defaults, **own, **self.fixed}, DecoderConfig)

    def read(self, document: Json, training: bool) -> Reading:
        config = self.config(document)
        refuse_keys(config, "use_bidirectional_attention")
        experts = _experts(config)
        qkv_bias = bool(config.attention_bias or config.qkv_bias)
        model = Model(
            config.hidden_size,
            config.vocab_size,
            decoder=_stack(config, self._blocks(config, experts is not None)),
            tied=bool(config.tie_word_embeddings),
            rms_norm=True,
            biases=Biases(qkv_bias, qkv_bias, bool(config.attention_bias), bool(config.mlp_bias)),
            rotary=True,
            latent=_latent(config),
            act=activation(config.hidden_activation or config.hidden_act or "silu"),
            gated=True,
            experts=experts or Experts(),
            **self.traits,
        )
        return Reading(
            model,
            decoder_names=ModuleNames("model.layers", {**_PRODUCTS, **self.products}),
            most_tokens=config.max_position_embeddings,
            warnings=unless_generator(config),
        )

    def _blocks(self, config: DecoderConfig, has_experts: bool) -> list[Block]:
        count, types = config.num_hidden_layers, config.layer_types
        if types is not None and len(types) != count:
            raise InputError(
                f"layer_types has {len(types)} entries, but num_hidden_layers is {count}"
            )

        def block(layer: int) -> Block:
            slides = (
                types[layer] == "sliding_attention" if types else self.has_window(config, layer)
            )
            dense = (
                layer < config.first_k_dense_replace
                or layer in (config.mlp_only_layers or ())
                or (layer + 1) % config.decoder_sparse_step
            )
            return Block((config.sliding_window or 0) if slides else 0, has_experts and not dense)

        return list(map(block, range(count)))


def _stack(config: DecoderConfig, blocks: list[Block]) -> Stack:
    heads = config.num_attention_heads
    if config.kv_lora_rank:
        return Stack(blocks, heads, heads, config.qk_nope_head_dim, config.intermediate_size)
    kv_heads = config.num_key_value_heads or heads
    if heads % kv_heads:
        raise InputError(
            f"num_key_value_heads ({kv_heads}) must divide num_attention_heads ({heads})"
        )
    if not (head_dim := config.head_dim or config.hidden_size // heads):
        raise InputError(f"num_attention_heads ({heads}) is above hidden_size")
    return Stack(blocks, heads, kv_heads, head_dim, config.intermediate_size)


def _latent(config: DecoderConfig) -> LatentAttention | None:
    if config.kv_lora_rank is UNSET:
        return None
    return LatentAttention(
        config.q_lora_rank or 0, config.kv_lora_rank, config.qk_rope_head_dim, config.v_head_dim
    )


def _experts(config: DecoderConfig) -> Experts | None:
    if not (count := config.num_local_experts or config.num_experts or config.n_routed_experts):
        return None
    top_k = config.num_experts_per_tok
    if top_k is None or top_k > count:
        raise InputError(
            f"num_experts_per_tok must be from 1 to the {count} experts, not {top_k or 'null'}"
        )
    width = config.moe_intermediate_size or config.intermediate_size
    gated = config.shared_expert_intermediate_size
    return Experts(count, top_k, width, gated or width * (config.n_shared_experts or 0), gated > 0)


def _sizes(width: int, layers: int, heads: int, mlp: int, vocabulary: int) -> dict[str, object]:
    return {
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "intermediate_size": mlp,
        "vocab_size": vocabulary,
    }


def _all(config: DecoderConfig, layer: int) -> bool:
    return True


def _even(config: DecoderConfig, layer: int) -> bool:
    return layer % 2 == 0


def _qwen_upper(config: DecoderConfig, layer: int) -> bool:
    return bool(config.use_sliding_window) and layer >= config.max_window_layers


_WINDOW = {"sliding_window": 4096}
_BIAS = {"attention_bias": False}
_MISTRAL = _sizes(4096, 32, 32, 14336, 32000) | {"num_key_value_heads": 8}
_QWEN = _sizes(4096, 32, 32, 22016, 151936) | _WINDOW | {"num_key_value_heads": 32}
_QWEN_MOE = {**_WINDOW, "mlp_only_layers": None, "decoder_sparse_step": 1}
_GEMMA = {
    **_sizes(2304, 26, 8, 9216, 256000),
    **_WINDOW,
    **_BIAS,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "tie_word_embeddings": True,
    "hidden_activation": "gelu_pytorch_tanh",
    "use_bidirectional_attention": False,
}
_GEMMA_TRAITS = {"norm_place": "around", "scaled_embedding": True}

DECODERS = {
    "llama": Family({**_sizes(4096, 32, 32, 11008, 32000), **_BIAS, "mlp_bias": False}),
    "mistral": Family(_MISTRAL | _WINDOW, _all),
    "mixtral": Family(
        _MISTRAL | {"num_local_experts": 8, "num_experts_per_tok": 2},
        _all,
        products={"experts": "block_sparse_moe.experts.0.w1"},
    ),
    "qwen2": Family(_QWEN, _qwen_upper, fixed={"qkv_bias": True}),
    "qwen2_moe": Family(
        {
            **_sizes(2048, 24, 16, 5632, 151936),
            **_QWEN_MOE,
            "num_key_value_heads": 16,
            "qkv_bias": True,
            "num_experts": 60,
            "num_experts_per_tok": 4,
            "moe_intermediate_size": 1408,
            "shared_expert_intermediate_size": 5632,
        },
        lambda c, layer: c.use_sliding_window and layer % 2 == 0 and layer < c.max_window_layers,
    ),
    "qwen3": Family(_QWEN | _BIAS | {"head_dim": 128}, _qwen_upper, {"qk_norm": True}),
    "qwen3_moe": Family(
        {
            **_sizes(2048, 24, 32, 6144, 151936),
            **_QWEN_MOE,
            **_BIAS,
            "num_key_value_heads": 4,
            "num_experts": 128,
            "num_experts_per_tok": 8,
            "moe_intermediate_size": 768,
        },
        lambda config, layer: config.use_sliding_window,
        {"qk_norm": True},
    ),
    "gemma2": Family(_GEMMA, _even, _GEMMA_TRAITS),
    "gemma3_text": Family(
        _GEMMA | {"vocab_size": 262208},
        lambda config, layer: (layer + 1) % config.sliding_window_pattern,
        _GEMMA_TRAITS | {"qk_norm": True},
    ),
    "phi3": Family(
        _sizes(3072, 32, 32, 8192, 32064), _all, {"fused_qkv": True, "fused_gate": True}
    ),
    "gpt_oss": Family(
        {
            **_sizes(2880, 36, 64, 2880, 201088),
            "num_key_value_heads": 8,
            "head_dim": 64,
            "sliding_window": 128,
            "attention_bias": True,
            "num_local_experts": 128,
            "num_experts_per_tok": 4,
        },
        _even,
        {"sinks": True},
        fixed={"mlp_bias": True},
    ),
    "deepseek_v3": Family(
        {
            **_sizes(7168, 61, 128, 18432, 129280),
            **_BIAS,
            "kv_lora_rank": 512,
            "n_routed_experts": 256,
            "num_experts_per_tok": 8,
            "moe_intermediate_size": 2048,
            "n_shared_experts": 1,
            "first_k_dense_replace": 3,
        },
        products=_projections("shared.", "mlp.shared_experts"),
    ),
}
