"""A transformer as plain data. It mirrors models/transformer.hpp, which explains the fields."""

from typing import Literal

from msgspec import Struct, field


class Quantisation(Struct, frozen=True):
    format: str
    bits: int
    group_in: int = 0
    group_out: int = 1
    bytes_per_group: float = 0
    bytes_per_input: float = 0
    math: str | None = None


class Block(Struct):
    window: int = 0
    has_experts: bool = False
    quantised: dict[str, int] = field(default_factory=dict)


class Stack(Struct):
    blocks: list[Block]
    heads: int
    kv_heads: int
    head_dim: int
    mlp_width: int
    positions: int = 0


class LatentAttention(Struct):
    query_rank: int
    kv_rank: int
    rotary_dim: int
    value_dim: int


class Experts(Struct, frozen=True):
    count: int = 1
    top_k: int = 1
    width: int = 1
    shared_width: int = 0
    shared_gate: bool = False


class Image(Struct):
    channels: int
    height: int
    width: int
    patch_height: int
    patch_width: int


class HeadLayer(Struct):
    name: str
    width: int
    act: str = "none"
    all_tokens: bool = False
    norm: bool = False
    tied: bool = False


class Biases(Struct, frozen=True):
    query_and_value: bool = False
    key: bool = False
    output: bool = False
    mlp: bool = False


class Model(Struct):
    width: int
    vocabulary: int = 0
    encoder: Stack | None = None
    decoder: Stack | None = None
    image: Image | None = None
    mel_bins: int = 0
    segments: int = 0
    scaled_embedding: bool = False
    tied: bool = False
    heads: list[list[HeadLayer]] = field(default_factory=list)
    norm_place: Literal["before", "after", "around"] = "before"
    rms_norm: bool = False
    biases: Biases = field(default_factory=Biases)
    fused_qkv: bool = False
    rotary: bool = False
    qk_norm: bool = False
    sinks: bool = False
    relative_buckets: int = 0
    latent: LatentAttention | None = None
    act: str = "gelu"
    gated: bool = False
    fused_gate: bool = False
    experts: Experts = field(default_factory=Experts)
    quantisations: list[Quantisation] = field(default_factory=list)
    cache_format: str | None = None
