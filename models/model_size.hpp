#pragma once
#include <span>

#include "models/graph.hpp"

// A model's size as publishers quote it: in its source's narrow formats, and otherwise in 16 bits.
namespace ridgebench {

/// `parameters` counts all trained values, the weights among `tensors` included.
[[nodiscard]] Count parameter_bytes(std::span<const Tensor> tensors, Count parameters);

[[nodiscard]] Count kv_cache_bytes(std::span<const Tensor> tensors);

}  // namespace ridgebench
