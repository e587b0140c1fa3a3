#pragma once
#include <optional>
#include <string>
#include <vector>

#include "models/transformer/writer.hpp"

namespace ridgebench::transformer {

/// Passes of a stack that differ only in how many tokens came before.
struct Phase {
  std::string prefix{};  ///< Starts its layers' names.
  Count batch = 1;
  Count tokens = 1;    ///< That each sequence adds in a step.
  Count cached = 0;    ///< Tokens before the first step.
  Count steps = 1;     ///< Above 1 only if `tokens` is 1.
  Count capacity = 0;  ///< Tokens that the cache can hold; 0 if there is none.
  bool causal = false;
  std::optional<TensorView> encoded{};  ///< The encoder's output, for cross-attention.
  Count encoded_tokens = 0;

  [[nodiscard]] Count rows() const { return product({batch, tokens}); }
};

/// So many steps of a reply, priced as the one that sees `keys` keys.
struct StepSample {
  Count keys = 1;
  Count steps = 1;
};

/// A few samples for steps that see `first`, `first` + 1, ... keys, but at most `window` unless it
/// is 0. Each is the middle one of its steps, so that the sum of the keys seen is exact.
[[nodiscard]] std::vector<StepSample> sample_steps(Count first, Count steps, Count window);

/// Writes a block that takes `x`, and returns its output.
[[nodiscard]] TensorView write_block(LayerWriter& out, const Model& model, const Stack& stack,
                                     const Block& block, const Phase& phase, TensorView x);

}  // namespace ridgebench::transformer
