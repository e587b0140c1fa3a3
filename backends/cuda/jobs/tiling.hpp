#pragma once
#include "backends/cuda/jobs/jobs.hpp"
#include "backends/cuda/kernels/product.hpp"

// What the layers that are matrix products share.
namespace ridgebench::cuda {

/// One way to run a GEMM: a tile size and a split-K factor.
struct Tiling {
  std::string name;  ///< "128x256", or "64x64/split4"
  GemmTile tile;
  GpuKernel<GemmArgs> reduction;
  int lanes = 0;
  int splits = 1;
  void* partials = nullptr;

  void enqueue(GemmArgs args, cudaStream_t stream) const;
};

/// Throws Unsupported unless the job's implementation can multiply its dtype on this GPU.
void require_gemm_dtype(const Job& job);

/// The tilings worth timing for a product of this shape, largest tile first. Where tiles are too
/// few to fill the GPU, and `may_split`, there are also some that split the depth.
[[nodiscard]] std::vector<Tiling> tilings(Job& job, const GemmArgs& args, bool may_split);

/// The arguments, without pointers, for `batch` independent products of [m][k] with [n][k].
[[nodiscard]] GemmArgs dense_gemm(const Job& job, Count batch, Count m, Count n, Count k);

/// Runs the epilogue of an int8 GEMM whose `partials` are a library's int32 sums.
void enqueue_requantising(const GemmArgs& args, cudaStream_t stream);

}  // namespace ridgebench::cuda
