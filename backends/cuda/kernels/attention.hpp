#pragma once
#include "backends/cuda/kernels/kernel.hpp"

// The query heads that share a key head count as one item of `rows` queries.
namespace ridgebench::cuda {

inline constexpr int kAttentionRows = 64;

/// Row r of an item sees the keys before min(`keys`, r % `queries` + `first_visible`),
/// from max(0, r % `queries` + `window_start`) on.
struct Mask {
  int queries = 0;
  int keys = 0;
  int first_visible = 0;
  int window_start = 0;
};

struct AttentionArgs {
  const void* q = nullptr;
  const void* k = nullptr;
  const void* v = nullptr;
  void* out = nullptr;
  int rows = 0;
  int pitch = 0;  ///< The head dimension, in chunks.
  Mask mask;
  float scale = 1;
};

/// Both products and the softmax in one kernel, for f16 and bf16 up to a `dim` of 128. It needs a
/// block for each kAttentionRows rows of each item.
[[nodiscard]] GpuKernel<AttentionArgs> attention_kernel(Element element, int dim);

}  // namespace ridgebench::cuda
