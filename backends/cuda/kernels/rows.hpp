#pragma once
#include "backends/cuda/kernels/attention.hpp"

// Kernels that give each row a block, of any whole number of warps.
namespace ridgebench::cuda {

/// Shrinks the block to about one thread for every two chunks of a row.
template <class Args>
[[nodiscard]] GpuKernel<Args> fitted_to_row(GpuKernel<Args> kernel, int pitch) {
  while (kernel.threads > kWarp && kernel.threads >= pitch) kernel.threads /= 2;
  return kernel;
}

struct NormArgs {
  const void* in = nullptr;
  void* out = nullptr;
  const void* gain = nullptr;  ///< Reals; layer normalisation only, as `shift` is.
  const void* shift = nullptr;
  int width = 0;
  int pitch = 0;  ///< Chunks.
  double epsilon = 0;
  float in_scale = 1;
  float out_scale = 1;
};

[[nodiscard]] GpuKernel<NormArgs> layer_norm_kernel(Element element);
[[nodiscard]] GpuKernel<NormArgs> softmax_kernel(Element element);

/// The softmax between attention's two GEMMs. The weights are left relative to their row's largest,
/// which uses all of int8's range, and the second GEMM applies `row_scales`.
struct ScoreArgs {
  const void* scores = nullptr;  ///< Reals.
  void* weights = nullptr;
  void* row_scales = nullptr;  ///< Reals.
  int pitch = 0;               ///< Chunks of the weights.
  Mask mask;
  double scale = 1;
};

[[nodiscard]] GpuKernel<ScoreArgs> score_kernel(Element element);

}  // namespace ridgebench::cuda
