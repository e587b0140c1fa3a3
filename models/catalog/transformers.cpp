#include "models/catalog/networks.hpp"
#include "models/transformer.hpp"

namespace ridgebench::networks {
namespace {

constexpr Count kBaseWidth = 768;
constexpr transformer::Biases kAllBiases{true, true, true, true};

/// The twelve blocks that BERT-base, ViT-B and GPT-2 small have in common.
transformer::Stack base_stack(Count positions) {
  return {.blocks = std::vector<transformer::Block>(12),
          .heads = 12,
          .kv_heads = 12,
          .head_dim = 64,
          .mlp_width = 4 * kBaseWidth,
          .positions = positions};
}

transformer::Model llama() {
  return {.width = 2048,
          .vocabulary = 128'256,
          .decoder = transformer::Stack{.blocks = std::vector<transformer::Block>(16),
                                        .heads = 32,
                                        .kv_heads = 8,
                                        .head_dim = 64,
                                        .mlp_width = 8192},
          .tied = true,
          .rms_norm = true,
          .rotary = true,
          .act = Activation::silu,
          .gated = true};
}

constexpr Count kPrompt = 512;

}  // namespace

Graph bert_base(Count batch) {
  const transformer::HeadLayer pooler{"pooler", kBaseWidth, Activation::tanh};
  const transformer::Model model{.width = kBaseWidth,
                                 .vocabulary = 30'522,
                                 .encoder = base_stack(512),
                                 .segments = 2,
                                 .heads = {{pooler}},
                                 .norm_place = transformer::NormPlace::after,
                                 .biases = kAllBiases};
  return single_pass_graph(model, {.batch = batch, .tokens = 128});
}

Graph vit_b16(Count batch) {
  const transformer::HeadLayer classifier{"head", 1000};
  const transformer::Model model{.width = kBaseWidth,
                                 .encoder = base_stack(0),
                                 .image = transformer::Image{},
                                 .heads = {{classifier}},
                                 .biases = kAllBiases,
                                 .fused_qkv = true};
  return single_pass_graph(model, {.batch = batch});
}

Graph gpt2(Count batch) {
  const transformer::Model model{.width = kBaseWidth,
                                 .vocabulary = 50'257,
                                 .decoder = base_stack(1024),
                                 .tied = true,
                                 .biases = kAllBiases,
                                 .fused_qkv = true};
  return single_pass_graph(model, {.batch = batch, .tokens = 128, .all_logits = true});
}

Graph llama_prefill(Count batch) {
  return single_pass_graph(llama(), {.batch = batch, .tokens = kPrompt});
}

Graph llama_decode(Count batch) {
  return single_pass_graph(llama(), {.batch = batch, .cached = kPrompt});
}

}  // namespace ridgebench::networks
