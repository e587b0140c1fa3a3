#pragma once
#include "backends/cuda/kernels/kernel.hpp"

// Kernels that serve the stopwatch, and those that find the GPU's limits.
namespace ridgebench::cuda {

/// Flags and counters that the host and the GPU share, in pinned memory.
struct Signals {
  int open = 0;
  int timed_out = 0;
  std::int64_t cycles = 0;
  std::int64_t nanoseconds = 0;
};

struct SignalArgs {
  Signals* signals = nullptr;
  std::int64_t cycles = 0;
};

/// Holds its stream until `open` is set, or for `cycles` at the most.
[[nodiscard]] GpuKernel<SignalArgs> gate_kernel();

/// Spins for `cycles`, and reports how long they took.
[[nodiscard]] GpuKernel<SignalArgs> clock_kernel();

[[nodiscard]] GpuKernel<SignalArgs> empty_kernel();

struct MemoryArgs {
  const void* in = nullptr;
  void* out = nullptr;
  std::int64_t count = 0;  ///< Chunks; for the strided and the narrow kernel, floats.
  int repeats = 1;
  int stride = 1;
};

/// Reads through L2, past L1, `repeats` times. `out` needs one float. Any grid will do.
[[nodiscard]] GpuKernel<MemoryArgs> read_kernel();

/// It needs a thread for each chunk.
[[nodiscard]] GpuKernel<MemoryArgs> copy_kernel();

/// Reads `count` floats, `stride` apart. `out` needs one float. Any grid will do.
[[nodiscard]] GpuKernel<MemoryArgs> strided_kernel();

/// Copies with one float in flight for each thread. Any grid and block will do.
[[nodiscard]] GpuKernel<MemoryArgs> narrow_copy_kernel();

struct PeakArgs {
  const void* data = nullptr;  ///< kPeakElements small random values.
  float* out = nullptr;        ///< One for each thread.
  int iterations = 0;
  int paths = 1;  ///< How many ways each warp splits, in the divergent kernel.
};

inline constexpr int kPeakElements = 1024;

struct PeakKernel {
  GpuKernel<PeakArgs> kernel;
  int ops = 0;  ///< Per thread and iteration.
};

/// For f16, bf16 and int8.
[[nodiscard]] PeakKernel tensor_peak_kernel(Element element);
[[nodiscard]] PeakKernel plain_peak_kernel(Element element);

/// f32 FMAs, of which every thread does the same number, whatever the `paths`.
[[nodiscard]] PeakKernel divergent_kernel();

}  // namespace ridgebench::cuda
