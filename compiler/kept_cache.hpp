#pragma once
#include <utility>

#include "compiler/kernel.hpp"

// A whole network runs between two decoding steps of one layer. So the keys and values that earlier
// steps left are as far from the cores as the weights are, and not where the queries were just
// made.
namespace ridgebench {

[[nodiscard]] inline bool reads_kept_cache(const Kernel& kernel) {
  return kernel.kv_cache.elements > 0 && kernel.kv_cache.place == Place::memory &&
         kernel.inputs.place == Place::between_kernels;
}

/// The kernel, with such a cache in the place of its weights.
[[nodiscard]] inline Kernel with_kept_cache_as_weights(Kernel kernel) {
  if (reads_kept_cache(kernel)) std::swap(kernel.weights, kernel.kv_cache);
  return kernel;
}

}  // namespace ridgebench
