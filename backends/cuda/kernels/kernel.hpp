#pragma once
#include <cstdint>

// What the host and the kernels share. The kernels see nothing of models/, whose standard headers
// would double nvcc's time.
//
// All device tensors have rows of whole chunks, padded with zeros, so every access is 16 bytes
// wide.
namespace ridgebench::cuda {

inline constexpr int kChunkBytes = 16;
inline constexpr int kWarp = 32;
inline constexpr int kBanks = 32;  ///< Shared memory banks, each 4 bytes wide.

enum class Element : std::uint8_t { f64, f32, f16, bf16, int8 };
enum class Act : std::uint8_t { none, relu, relu6, sigmoid, tanh, gelu, silu };

/// A kernel takes one struct and a one-dimensional grid. `function` is null if none was compiled.
template <class Args>
struct GpuKernel {
  void (*function)(Args) = nullptr;
  int threads = 0;
  int shared_bytes = 0;
};

/// Division of numbers below 2^31 by a product and a shift (Granlund and Montgomery, 1994).
struct Divider {
  int divisor = 1;
  std::uint32_t multiplier = 1;
  std::uint32_t shift = 0;
};

[[nodiscard]] constexpr Divider divider(int divisor) {
  const auto wide = static_cast<std::uint64_t>(divisor);
  std::uint32_t shift = 0;
  while ((std::uint64_t{1} << shift) < wide) ++shift;
  const std::uint64_t excess = (std::uint64_t{1} << shift) - wide;
  return {divisor, static_cast<std::uint32_t>((excess << 32U) / wide + 1), shift};
}

struct Axes {
  int z = 0;
  int y = 0;
  int x = 0;
};

/// The extents that turn a flat index into an image and a position within it.
struct Raster {
  Divider z;
  Divider y;
  Divider x;
};

/// What a kernel does with a finished sum: stored = act(sum x `scale` + bias) x `out_scale`. The
/// scales come from int8's quantisation, and are 1 for other dtypes.
struct GpuEpilogue {
  float scale = 1;
  float out_scale = 1;
  Act act = Act::none;
};

}  // namespace ridgebench::cuda
