// Transformers that normalise before each half of a block.
#include "models/catalog/networks.hpp"

namespace ridgebench::networks {
namespace {

constexpr Count kHeadWidth = 64;
constexpr Count kBaseWidth = 768;

/// The twelve blocks that ViT-B and GPT-2 small have in common, and their last norm.
std::string base_blocks(NetworkBuilder& graph, std::string x, Count batch, Count tokens,
                        bool causal) {
  constexpr Count kHeads = kBaseWidth / kHeadWidth;
  const Count rows = product({batch, tokens});
  const Count size = product({rows, kBaseWidth});
  const Norm norm{NormOp::layer, rows, kBaseWidth};
  for (int block = 1; block <= 12; ++block) {
    const auto name = [block](const char* part) { return concat("block", block, '.', part); };
    auto y = graph.add(name("norm1"), norm, {x});
    y = graph.dense(name("qkv"), y, rows, kBaseWidth, 3 * kBaseWidth);
    y = graph.add(name("attention"),
                  Attention{batch, kHeads, tokens, tokens, kHeadWidth, kHeads, causal}, {y});
    y = graph.dense(name("output"), y, rows, kBaseWidth, kBaseWidth);
    x = graph.residual(name("add1"), x, y, size);
    y = graph.add(name("norm2"), norm, {x});
    y = graph.dense(name("up"), y, rows, kBaseWidth, 4 * kBaseWidth, Activation::gelu);
    y = graph.dense(name("down"), y, rows, 4 * kBaseWidth, kBaseWidth);
    x = graph.residual(name("add2"), x, y, size);
  }
  return graph.add("norm", norm, {x});
}

// A layer norm stands in for each RMS norm, and one product by a table for each rotary embedding.
// Only the last token's logits are computed, as when text is generated.
Graph llama(Count batch, Count tokens, Count cached) {
  constexpr Count kWidth = 2048;
  constexpr Count kInner = 8192;
  constexpr Count kHeads = 32;
  constexpr Count kKeyHeads = 8;
  constexpr Count kWords = 128'256;
  const Count rows = product({batch, tokens});
  const Count size = product({rows, kWidth});
  const Count inner_size = product({rows, kInner});
  const Norm norm{NormOp::layer, rows, kWidth};

  NetworkBuilder graph;
  auto x = graph.add("embed", Embedding{kWords, kWidth, rows}, {});
  for (int block = 1; block <= 16; ++block) {
    const auto name = [block](const char* part) { return concat("block", block, '.', part); };
    const auto linear = [&](const char* part, const std::string& input, Count in, Count out,
                            Activation act = Activation::none) {
      return graph.add(name(part), Gemm{.m = rows, .n = out, .k = in, .act = act}, {input});
    };
    auto y = graph.add(name("norm1"), norm, {x});
    const auto rotated = [&](const char* part, Count heads) {
      const auto plain = linear(part, y, kWidth, heads * kHeadWidth);
      const Eltwise turn{EltwiseOp::mul, product({rows, heads, kHeadWidth}), tokens * kHeadWidth};
      return graph.add(plain + ".rotary", turn, {plain});
    };
    std::vector qkv{rotated("query", kHeads), rotated("key", kKeyHeads),
                    linear("value", y, kWidth, kKeyHeads * kHeadWidth)};
    if (cached > 0) {
      qkv.push_back(graph.input(name("cache"), {batch, 2, kKeyHeads, cached, kHeadWidth},
                                TensorRole::kv_cache));
    }
    y = graph.add(
        name("attention"),
        Attention{batch, kHeads, tokens, cached + tokens, kHeadWidth, kKeyHeads, tokens > 1}, qkv);
    x = graph.residual(name("add1"), x, linear("output", y, kWidth, kWidth), size);
    y = graph.add(name("norm2"), norm, {x});
    const std::vector halves{linear("gate", y, kWidth, kInner, Activation::silu),
                             linear("up", y, kWidth, kInner)};
    y = graph.add(name("product"), Eltwise{EltwiseOp::mul, inner_size, inner_size}, halves);
    x = graph.residual(name("add2"), x, linear("down", y, kInner, kWidth), size);
  }
  x = graph.add("norm", Norm{NormOp::layer, batch, kWidth}, {graph.one_token(x, batch, kWidth)});
  graph.add_without_weights("logits", Gemm{.m = batch, .n = kWords, .k = kWidth},
                            {x, "embed.weights"});
  return graph.finish();
}

constexpr Count kPrompt = 512;

}  // namespace

Graph vit_b16(Count batch) {
  constexpr Count kTokens = 14 * 14 + 1;
  constexpr WindowAxis kPatch{.size = 224, .kernel = 16, .stride = 16};
  const Count size = product({batch, kTokens, kBaseWidth});
  NetworkBuilder graph;
  const Window patches{2, {WindowAxis{}, kPatch, kPatch}};
  auto x = graph.add(
      "patches", Conv{.batch = batch, .in = 3, .out = kBaseWidth, .window = patches, .bias = true},
      {graph.input("input", {batch, kPatch.size, kPatch.size, 3})});
  x = graph.add("positions", Eltwise{EltwiseOp::add, size, kTokens * kBaseWidth}, {x});
  x = base_blocks(graph, x, batch, kTokens, false);
  graph.dense("head", graph.one_token(x, batch, kBaseWidth), batch, kBaseWidth, 1000);
  return graph.finish();
}

Graph gpt2(Count batch) {
  constexpr Count kTokens = 128;
  constexpr Count kWords = 50'257;
  const Count rows = product({batch, kTokens});
  NetworkBuilder graph;
  const auto words = graph.add("embed.words", Embedding{kWords, kBaseWidth, rows}, {});
  const auto positions = graph.add("embed.positions", Embedding{1024, kBaseWidth, rows}, {});
  auto x = graph.residual("embed.add", words, positions, product({rows, kBaseWidth}));
  x = base_blocks(graph, x, batch, kTokens, true);
  graph.add_without_weights("logits", Gemm{.m = rows, .n = kWords, .k = kBaseWidth},
                            {x, words + ".weights"});
  return graph.finish();
}

Graph llama_prefill(Count batch) { return llama(batch, kPrompt, 0); }

Graph llama_decode(Count batch) { return llama(batch, 1, kPrompt); }

}  // namespace ridgebench::networks
