#pragma once
#include "backends/cuda/kernels/kernel.hpp"

// Kernels that give each chunk of the output a thread. `count` is the number of those chunks.
namespace ridgebench::cuda {

/// out = epilogue(`in` x `factor`), with `addend` x `addend_scale` as the bias. `factor` and
/// `addend` may be null, and repeat after `period` chunks.
struct EltwiseArgs {
  const void* in = nullptr;
  const void* factor = nullptr;
  const void* addend = nullptr;
  void* out = nullptr;
  int count = 0;
  Divider period;
  float addend_scale = 1;
  GpuEpilogue epilogue;
};

struct LrnArgs {
  const void* in = nullptr;
  void* out = nullptr;
  int count = 0;
  Divider pitch;
  int width = 0;
  int window = 0;
  float in_scale = 1;
  float out_scale = 1;
};

struct EmbeddingArgs {
  const void* table = nullptr;
  const std::int64_t* rows = nullptr;
  void* out = nullptr;
  int count = 0;
  Divider pitch;
  int bag = 0;
  float scale = 1;
};

enum class WindowOp : std::uint8_t { max, sum, weighted };

/// Pooling, and depthwise convolution: a window over each channel by itself.
struct WindowArgs {
  const void* in = nullptr;
  const void* weights = nullptr;  ///< [taps][pitch]
  const void* bias = nullptr;     ///< Reals, if any.
  void* out = nullptr;
  int count = 0;
  Divider pitch;
  Raster pixels;
  Raster kernel;
  int taps = 0;
  Axes size;
  Axes stride;
  Axes pad;
  Axes dilation;
  /// 2^`team_bits` neighbouring threads, up to a warp, share the taps of one chunk.
  int team_bits = 0;
  WindowOp op = WindowOp::max;
  double sum_scale = 1;
  GpuEpilogue epilogue;
};

[[nodiscard]] GpuKernel<EltwiseArgs> eltwise_kernel(Element element);
[[nodiscard]] GpuKernel<LrnArgs> lrn_kernel(Element element);
[[nodiscard]] GpuKernel<EmbeddingArgs> embedding_kernel(Element element);
[[nodiscard]] GpuKernel<WindowArgs> channel_window_kernel(Element element);

}  // namespace ridgebench::cuda
