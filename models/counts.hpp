#pragma once
#include "models/dtype.hpp"
#include "models/layer.hpp"

namespace ridgebench {

/// The work and the compulsory traffic of one execution. Biases, scales, first states and indices
/// are in neither.
struct Counts {
  Count macs = 0;
  Count ops = 0;  ///< Two for each MAC; for a layer without MACs, its own arithmetic.
  Count inputs = 0;
  Count weights = 0;  ///< Of an embedding table, only the rows that are looked up.
  Count outputs = 0;
  Count table = 0;  ///< Elements of the whole embedding table.

  [[nodiscard]] Count weight_bytes(DType dtype) const {
    return product({weights, width_of(dtype)});
  }
  [[nodiscard]] Count activation_bytes(DType dtype) const {
    return product({sum({inputs, outputs}), width_of(dtype)});
  }
  [[nodiscard]] Count bytes(DType dtype) const {
    return sum({weight_bytes(dtype), activation_bytes(dtype)});
  }
};

/// Throws InputError where a count overflows.
[[nodiscard]] Counts counts_of(const Layer& layer);

}  // namespace ridgebench
