#pragma once
#include "models/count.hpp"

namespace ridgebench {

/// The replies that a language model writes in one batch.
struct Generation {
  Count prompts = 1;
  Count output_len = 1;
  /// The first so many kernels are the prefill, which gives each reply's first token. `compile`
  /// counts them: they end with the one that makes the graph's first output.
  Count prefill_layers = 0;
};

}  // namespace ridgebench
