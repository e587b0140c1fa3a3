#pragma once
#include <string>

#include "backends/cuda/host/runtime.hpp"
#include "models/format.hpp"

namespace ridgebench::cuda {

/// One GPU's properties, from the CUDA runtime.
struct Gpu {
  int ordinal = 0;
  std::string name;
  std::string bus_id;
  int capability = 0;       ///< 90 for 9.0.
  int code_capability = 0;  ///< The capability that the kernels were compiled for.
  int sms = 0;
  int threads_per_sm = 0;
  int shared_bytes_per_sm = 0;
  int shared_bytes_per_block = 0;
  Count l2_bytes = 0;
  Count memory_bytes = 0;
  double clock_hz = 0;
  double memory_bytes_per_s = 0;
  int driver_version = 0;  ///< 13000 for 13.0.
  int runtime_version = 0;

  /// Makes it the calling thread's GPU.
  void use() const { check(cudaSetDevice(ordinal), "selecting the GPU"); }

  /// The least capability whose tensor cores WMMA can use for `dtype`, or 0 if there is none.
  [[nodiscard]] static int tensor_capability(DType dtype);

  [[nodiscard]] bool has_tensor_cores(DType dtype) const {
    return tensor_capability(dtype) > 0 && code_capability >= tensor_capability(dtype);
  }

  template <class Args>
  [[nodiscard]] bool can_run(const GpuKernel<Args>& kernel) const {
    return kernel.function != nullptr && kernel.shared_bytes <= shared_bytes_per_block;
  }

  /// How many blocks of a kernel are resident at once on the whole GPU.
  template <class Args>
  [[nodiscard]] Count wave(const GpuKernel<Args>& kernel) const {
    use();
    allow_shared_memory(kernel);
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
              &blocks, reinterpret_cast<const void*>(kernel.function), kernel.threads,
              kernel.shared_bytes),
          "asking for a kernel's occupancy");
    return Count{sms} * blocks;
  }
};

/// Throws std::runtime_error, with a message for the user, if that GPU cannot be used.
[[nodiscard]] Gpu find_gpu(int ordinal);

[[nodiscard]] std::string version_text(int version);
[[nodiscard]] std::string capability_text(int capability);

[[nodiscard]] Element element_of(DType dtype);

}  // namespace ridgebench::cuda
