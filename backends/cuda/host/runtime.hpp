#pragma once
#include <cuda_runtime.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <stdexcept>

#include "backends/cuda/kernels/kernel.hpp"
#include "models/count.hpp"

// The CUDA runtime, with every call checked and every handle owned.
namespace ridgebench::cuda {

/// This GPU or library cannot do the job. It becomes a Refusal.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws Unsupported if the GPU is out of memory, and std::runtime_error for any other error.
void check(cudaError_t status, const char* action);

/// Throws Unsupported if a count is past what the kernels' 32-bit indices reach.
[[nodiscard]] int to_int(Count count);

/// A deleter that ignores errors: an earlier call has already reported any that it could see.
template <auto Release>
struct Releaser {
  template <class Pointer>
  void operator()(Pointer pointer) const noexcept {
    (void)Release(pointer);
  }
};

template <class Pointer, auto Release>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Releaser<Release>>;

using Buffer = Handle<void*, cudaFree>;
using PinnedBuffer = Handle<void*, cudaFreeHost>;
using Stream = Handle<cudaStream_t, cudaStreamDestroy>;
using Event = Handle<cudaEvent_t, cudaEventDestroy>;
using CudaGraph = Handle<cudaGraphExec_t, cudaGraphExecDestroy>;

/// Allocates, and enqueues a memset to `fill`.
[[nodiscard]] Buffer make_buffer(Count bytes, int fill, cudaStream_t stream);

/// Host memory that the GPU reaches at the same address.
[[nodiscard]] PinnedBuffer make_pinned(Count bytes);

[[nodiscard]] Stream make_stream();
[[nodiscard]] Event make_event();

/// Records what `enqueue` puts in the stream, without running it.
[[nodiscard]] CudaGraph capture(cudaStream_t stream, const std::function<void()>& enqueue);

void synchronise(cudaStream_t stream);

/// A synchronous copy in any direction, after the stream's earlier work.
void copy_now(void* to, const void* from, Count bytes, cudaStream_t stream);

[[nodiscard]] inline void* advanced(void* pointer, Count bytes) {
  return static_cast<std::byte*>(pointer) + bytes;
}

template <class Args>
void allow_shared_memory(const GpuKernel<Args>& kernel) {
  constexpr int kDefaultSharedBytes = 48 * 1024;
  if (kernel.shared_bytes > kDefaultSharedBytes) {
    check(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel.function),
                               cudaFuncAttributeMaxDynamicSharedMemorySize, kernel.shared_bytes),
          "asking for shared memory");
  }
}

template <class Args>
void launch(const GpuKernel<Args>& kernel, Count blocks, Args args, cudaStream_t stream) {
  allow_shared_memory(kernel);
  void* arguments[] = {&args};
  check(cudaLaunchKernel(kernel.function, dim3(to_int(blocks)), dim3(kernel.threads), arguments,
                         kernel.shared_bytes, stream),
        "launching a kernel");
}

/// Launches enough blocks for `threads` threads.
template <class Args>
void launch_threads(const GpuKernel<Args>& kernel, Count threads, Args args, cudaStream_t stream) {
  launch(kernel, to_int(round_up(threads, kernel.threads)) / kernel.threads, args, stream);
}

}  // namespace ridgebench::cuda
