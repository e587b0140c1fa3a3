#pragma once
#include "backends/cuda/kernels/kernel.hpp"

// Batched matrix products, dense or as an implicit convolution. Pitches, strides and depths count
// chunks. "Reals" are f32, or f64 in an f64 layer.
namespace ridgebench::cuda {

struct MatrixView {
  const void* data = nullptr;
  std::int64_t pitch = 0;
  std::int64_t batch_stride = 0;
};

/// Where one chunk of a convolution's depth comes from, relative to its window's corner.
struct alignas(kChunkBytes) Tap {
  std::uint32_t offset = 0;  ///< Modulo 2^32, as it may be negative.
  Axes shift;
};

/// Makes row r of A the window of output pixel r. A's pitch is then that of an input pixel.
struct Gather {
  const Tap* taps = nullptr;  ///< One for each chunk of the depth.
  Axes size;
  Axes stride;
};

/// Steps between the output pixels of one phase of a deconvolution.
struct Scatter {
  std::int64_t image = 0;
  std::int64_t z = 0;
  std::int64_t y = 0;
  std::int64_t x = 0;  ///< 0: the rows simply follow one another.
};

struct GemmArgs {
  MatrixView a;
  MatrixView b;
  int m = 0;
  int n = 0;
  int depth = 0;
  int batch = 1;
  Raster pixels;  ///< Maps the m rows to pixels, for `gather` and `scatter`.
  Gather gather;

  int splits = 1;
  int split_depth = 0;
  /// If set, it receives the raw sums as reals, [splits][batch][m][n padded], and `out` is not
  /// written.
  void* partials = nullptr;

  void* out = nullptr;
  std::int64_t out_pitch = 0;
  std::int64_t out_batch_stride = 0;
  Scatter scatter;
  const void* bias = nullptr;  ///< Reals, if any.
  int bias_batch_stride = 0;
  const void* row_scales = nullptr;  ///< Reals, [batch][m], if any.
  GpuEpilogue epilogue;
};

/// It needs a block for each tile, batch item and split.
struct GemmTile {
  GpuKernel<GemmArgs> kernel;
  int rows = 0;
  int columns = 0;
};

/// The tiles that were compiled for one kind of product, largest first.
struct GemmTiles {
  static constexpr int kMost = 4;
  GemmTile tiles[kMost];
};

[[nodiscard]] GemmTiles dense_kernels(Element element, bool half_sums);
[[nodiscard]] GemmTiles window_kernels(Element element, bool half_sums);

/// Sums `partials` over the splits into `out`, with a thread for each chunk of it.
[[nodiscard]] GpuKernel<GemmArgs> reduction_kernel(Element element);

/// The same for int8, where `partials` are a library's sums in int32.
[[nodiscard]] GpuKernel<GemmArgs> requantising_kernel();

}  // namespace ridgebench::cuda
