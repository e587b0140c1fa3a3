#pragma once
#include "models/layer.hpp"

namespace ridgebench {

/// The work and the compulsory traffic of one execution. Biases, scales, first states and indices
/// are in neither.
struct Counts {
  Count macs = 0;
  Count ops = 0;  ///< Two for each MAC; for a layer without MACs, its own arithmetic.
  Count inputs = 0;
  Count weights = 0;  ///< Only those read: an embedding's rows, a mixture's experts in use.
  Count outputs = 0;
  Count table = 0;            ///< All the weights, where only some are read. Else 0.
  Count keys_and_values = 0;  ///< The part of attention's `inputs` that a KV cache can hold.
};

/// Throws InputError where a count overflows.
[[nodiscard]] Counts counts_of(const Layer& layer);

}  // namespace ridgebench
