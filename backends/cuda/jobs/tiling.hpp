#pragma once
#include "backends/cuda/jobs/jobs.hpp"
#include "backends/cuda/kernels/product.hpp"

// What the layers that are matrix products share.
namespace ridgebench::cuda {

/// One way to run a product.
struct Tiling {
  std::string name;  ///< "128x256", or "64x64/split4"
  ProductKernel tile;
  Kernel<ProductArgs> reduction;
  int lanes = 0;
  int splits = 1;
  void* partials = nullptr;

  void enqueue(ProductArgs args, cudaStream_t stream) const;
};

/// Throws Unsupported unless the job's implementation can multiply its dtype on this GPU.
void require_multiplier(const Job& job);

/// The tilings worth timing for a product of this shape, largest tile first. Where tiles are too
/// few to fill the GPU, and `may_split`, there are also some that split the depth.
[[nodiscard]] std::vector<Tiling> tilings(Job& job, const ProductArgs& args, bool may_split);

/// A product of `batch` x [m][k] with [n][k], neither of them shared; without its pointers.
[[nodiscard]] ProductArgs dense_product(const Job& job, Count batch, Count m, Count n, Count k);

/// Finishes an int8 product whose `partials` are a library's sums in int32.
void enqueue_requantising(const ProductArgs& args, cudaStream_t stream);

}  // namespace ridgebench::cuda
