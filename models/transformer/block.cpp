#include "models/transformer/block.hpp"

#include <algorithm>

namespace ridgebench::transformer {
namespace {

using Views = std::vector<TensorView>;

class BlockWriter {
 public:
  BlockWriter(LayerWriter& out, const Model& model, const Stack& stack, const Block& block,
              const Phase& phase)
      : out_(out),
        model_(model),
        stack_(stack),
        block_(block),
        phase_(phase),
        rows_(phase.rows()) {}

  TensorView write(TensorView x) {
    x = residual("norm1", "add1", x, [&](const TensorView& y) {
      return model_.latent ? latent_attention(y, *model_.latent) : self_attention(y);
    });
    if (const auto& encoded = phase_.encoded) {
      x = residual("cross.norm", "cross.add", x,
                   [&](const TensorView& y) { return cross_attention(y, *encoded); });
    }
    return residual("norm2", "add2", x, [&](const TensorView& y) {
      return block_.has_experts ? experts(y) : mlp("", y, stack_.mlp_width);
    });
  }

 private:
  TensorView residual(const std::string& norm, const std::string& add, const TensorView& x,
                      auto branch) {
    const auto normed = [&](const std::string& name, const TensorView& y) {
      return out_.norm(name, y, rows_, model_.width);
    };
    if (model_.norm_place == NormPlace::after)
      return normed(norm, out_.eltwise(add, EltwiseOp::add, x, branch(x)));
    TensorView y = branch(normed(norm, x));
    if (model_.norm_place == NormPlace::around) y = normed(norm + ".after", y);
    return out_.eltwise(add, EltwiseOp::add, x, y);
  }

  TensorView linear(const std::string& name, const TensorView& x, LinearSizes sizes) {
    return out_.linear(name, x, rows_, sizes);
  }

  TensorView output(const std::string& name, Views attended, Count width) {
    const bool bias = model_.biases.output;
    attended.push_back(out_.matrices(name, {width, model_.width, bias}));
    const Gemm gemm{.m = rows_, .n = model_.width, .k = width, .bias = bias};
    return out_.multiply(name, gemm, std::move(attended), name);
  }

  TensorView rotated(const std::string& name, const TensorView& x, Count dim) {
    const Eltwise turn{EltwiseOp::mul, x.shape.elements(), product({phase_.tokens, dim})};
    return out_.add(name + ".rotary", turn, {x});
  }

  /// Queries or keys, with their norm and their rotary embedding.
  TensorView positioned(const std::string& name, TensorView x, Count heads) {
    if (model_.qk_norm) x = out_.norm(name + ".norm", x, product({rows_, heads}), stack_.head_dim);
    return model_.rotary ? rotated(name, x, stack_.head_dim) : x;
  }

  Views queries_keys_and_values(const TensorView& x) {
    const Count queries = product({stack_.heads, stack_.head_dim});
    const Count keys = product({stack_.kv_heads, stack_.head_dim});
    const Biases& biases = model_.biases;
    if (!model_.fused_qkv) {
      return {
          positioned("query", linear("query", x, {model_.width, queries, biases.query_and_value}),
                     stack_.heads),
          positioned("key", linear("key", x, {model_.width, keys, biases.key}), stack_.kv_heads),
          linear("value", x, {model_.width, keys, biases.query_and_value})};
    }
    const TensorView all =
        linear("qkv", x, {model_.width, sum({queries, keys, keys}), biases.query_and_value});
    if (!model_.rotary && !model_.qk_norm) return {all};
    return {positioned("query", rows_of(all, rows_, queries), stack_.heads),
            positioned("key", rows_of(all, rows_, keys), stack_.kv_heads),
            rows_of(all, rows_, keys)};
  }

  TensorView cache(Count width, Count keys) {
    const Count held =
        block_.window > 0 ? std::min(phase_.capacity, block_.window) : phase_.capacity;
    // A prompt that is longer than the window has all of its keys read, and the last ones kept.
    return out_.cache("cache", phase_.batch, held, width,
                      phase_.cached > 0 ? std::min(keys, held) : keys);
  }

  /// One layer for each sample of the phase's steps. With a `cache_width` of 0 it reads no cache.
  Views attend(const Views& inputs, Count kv_heads, Count dim, Count cache_width) {
    const bool many = phase_.tokens > 1;
    const Count window = block_.window;
    const auto samples =
        sample_steps(sum({phase_.cached, phase_.tokens}), phase_.steps, many ? 0 : window);
    Views outputs;
    for (const auto& [keys, steps] : samples) {
      const Attention layer{
          phase_.batch, stack_.heads, phase_.tokens,         keys,
          dim,          kv_heads,     phase_.causal && many, keys > window ? window : 0};
      Views operands = inputs;
      if (phase_.capacity > 0 && cache_width > 0) operands.push_back(cache(cache_width, keys));
      const std::string name = samples.size() > 1 ? concat("attention", keys) : "attention";
      outputs.push_back(out_.add(name, layer, std::move(operands), steps));
    }
    return outputs;
  }

  TensorView self_attention(const TensorView& x) {
    if (model_.sinks) out_.parameters("sinks", stack_.heads);
    const Count dim = stack_.head_dim;
    const Count cached = product({2, stack_.kv_heads, dim});
    Views inputs = queries_keys_and_values(x);
    const Views made =
        inputs.size() == 1 ? Views{rows_of(inputs[0], rows_, cached)} : Views{inputs[1], inputs[2]};
    out_.link_phases("cache", made, inputs);
    return output("output", attend(inputs, stack_.kv_heads, dim, cached),
                  product({stack_.heads, dim}));
  }

  /// The first step computes the keys and values of the encoder's output, for all later ones.
  TensorView cross_attention(const TensorView& x, const TensorView& encoded) {
    const Count width = product({stack_.heads, stack_.head_dim});
    const Count keys = phase_.encoded_tokens;
    const LinearSizes sizes{model_.width, width, model_.biases.query_and_value};
    Views inputs{linear("cross.query", x, sizes)};
    if (phase_.cached == 0) {
      const Count rows = product({phase_.batch, keys});
      inputs.push_back(
          out_.linear("cross.key", encoded, rows, {model_.width, width, model_.biases.key}));
      inputs.push_back(out_.linear("cross.value", encoded, rows, sizes));
    }
    out_.link_phases("cross.cache", Views(inputs.begin() + 1, inputs.end()), inputs);
    if (phase_.capacity > 0)
      inputs.push_back(out_.cache("cross.cache", phase_.batch, keys, product({2, width}), keys));
    const Attention layer{phase_.batch, stack_.heads,    phase_.tokens,
                          keys,         stack_.head_dim, stack_.heads};
    return output("cross.output", {out_.add("cross.attention", layer, std::move(inputs))}, width);
  }

  TensorView latent_queries(const TensorView& x, const LatentAttention& latent) {
    const Count width = product({stack_.heads, sum({stack_.head_dim, latent.rotary_dim})});
    const Count rank = latent.query_rank;
    if (rank == 0) return linear("query", x, {model_.width, width});
    const TensorView down =
        linear("query.down", x, {model_.width, rank, model_.biases.query_and_value});
    return linear("query.up", out_.norm("query.norm", down, rows_, rank), {rank, width});
  }

  // Its keys and values differ in width, so an attention layer of their mean width stands in, which
  // has the same MACs. A prompt expands the latent to keys and values. Decoding leaves it as it is,
  // and folds those weights into the queries and the result instead.
  TensorView latent_attention(const TensorView& x, const LatentAttention& latent) {
    const Count heads = stack_.heads;
    const Count dim = stack_.head_dim;
    const auto [query_rank, rank, rotary, value_dim] = latent;
    const Count cached = sum({rank, rotary});
    const TensorView queries = latent_queries(x, latent);
    const TensorView down = linear("kv.down", x, {model_.width, cached, model_.biases.key});
    const TensorView normed = out_.norm("kv.norm", rows_of(down, rows_, rank), rows_, rank);
    Views inputs{rotated("query", rows_of(queries, rows_, product({heads, rotary})), rotary),
                 rotated("key", rows_of(down, rows_, rotary), rotary)};
    out_.link_phases("cache", {normed, inputs[1]}, inputs);
    const TensorView plain = rows_of(queries, rows_, product({heads, dim}));
    const Count expanded = product({heads, sum({dim, value_dim})});
    const TensorView up = out_.matrices("kv.up", {rank, expanded});

    Views attended;
    if (phase_.cached == 0) {
      Views operands{normed, up};
      if (phase_.capacity > 0) operands.push_back(cache(cached, phase_.tokens));
      inputs.push_back(plain);
      inputs.push_back(out_.multiply("kv.up", Gemm{rows_, expanded, rank}, operands, "kv.up"));
      attended = attend(inputs, heads, ceil_div(sum({dim, rotary, value_dim}), 2), 0);
    } else {
      const auto fold = [&](const char* name, Views operands, Count in, Count out) {
        operands.push_back({up.tensor, {{heads, in, out}}});
        return out_.multiply(name, Gemm{rows_, out, in, heads}, std::move(operands), "kv.up");
      };
      inputs.push_back(normed);
      inputs.push_back(fold("key.up", {plain}, dim, rank));
      attended = {fold("value.up", attend(inputs, 1, ceil_div(sum({cached, rank}), 2), cached),
                       rank, value_dim)};
    }
    return output("output", attended, product({heads, value_dim}));
  }

  TensorView mlp(const std::string& prefix, const TensorView& x, Count width) {
    const bool bias = model_.biases.mlp;
    const LinearSizes activated{model_.width, width, bias, model_.act};
    TensorView y;
    if (!model_.gated) {
      y = linear(prefix + "up", x, activated);
    } else if (model_.fused_gate) {
      const TensorView half = rows_of(
          linear(prefix + "gate_up", x, {model_.width, product({2, width}), bias}), rows_, width);
      const Eltwise act{.size = half.shape.elements(), .act = model_.act};
      y = out_.eltwise(prefix + "product", EltwiseOp::mul, out_.add(prefix + "gate", act, {half}),
                       half);
    } else {
      const TensorView gate = linear(prefix + "gate", x, activated);
      y = out_.eltwise(prefix + "product", EltwiseOp::mul, gate,
                       linear(prefix + "up", x, {model_.width, width, bias}));
    }
    return linear(prefix + "down", y, {width, model_.width, bias});
  }

  TensorView experts(const TensorView& x) {
    const Experts& all = model_.experts;
    const TensorView scores = linear(
        "router", x,
        {.in = model_.width, .out = all.count, .bias = model_.biases.mlp, .stays_wide = true});
    const TensorView shares =
        out_.add("router.softmax", Norm{NormOp::softmax, rows_, all.count}, {scores});
    const Moe moe{rows_, model_.width, all.width, all.count, all.top_k};
    TensorView routed =
        out_.multiply("experts", moe, {x, shares, out_.experts("experts", moe)}, "experts");
    if (all.shared_width == 0) return routed;
    TensorView shared = mlp("shared.", x, all.shared_width);
    if (all.shared_gate) {
      const LinearSizes gate{.in = model_.width, .act = Activation::sigmoid, .stays_wide = true};
      shared =
          out_.eltwise("shared.scale", EltwiseOp::mul, shared, linear("shared.share", x, gate));
    }
    return out_.eltwise("shared.add", EltwiseOp::add, routed, shared);
  }

  LayerWriter& out_;
  const Model& model_;
  const Stack& stack_;
  const Block& block_;
  const Phase& phase_;
  Count rows_;
};

}  // namespace

std::vector<StepSample> sample_steps(Count first, Count steps, Count window) {
  const Count growing = window > 0 ? std::clamp<Count>(window - first, 0, steps) : steps;
  std::vector<StepSample> samples;
  if (growing > 0) {
    // The more the cache grows, the more samples. Only an odd number of steps has a middle one.
    Count pieces = 1 + product({4, growing - 1}) / sum({first, growing});
    pieces += (growing - pieces) % 2;
    const Count pairs = (growing - pieces) / 2;
    for (Count i = 0; i < pieces; ++i) {
      const Count half = pairs * (i + 1) / pieces - pairs * i / pieces;
      samples.push_back({first + half, 2 * half + 1});
      first += 2 * half + 1;
    }
  }
  if (growing < steps) samples.push_back({window, steps - growing});
  return samples;
}

TensorView write_block(LayerWriter& out, const Model& model, const Stack& stack, const Block& block,
                       const Phase& phase, TensorView x) {
  return BlockWriter(out, model, stack, block, phase).write(std::move(x));
}

}  // namespace ridgebench::transformer
