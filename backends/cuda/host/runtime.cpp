#include "backends/cuda/host/runtime.hpp"

#include <limits>

namespace ridgebench::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  (void)cudaGetLastError();  // Clears the error, unless it is sticky.
  if (status == cudaErrorMemoryAllocation)
    throw Unsupported(concat("out of memory while ", action));
  throw std::runtime_error(concat("CUDA failed while ", action, ": ", cudaGetErrorString(status)));
}

int to_int(Count count) {
  // The margin lets a kernel add a tile to any index.
  constexpr Count kMost = std::numeric_limits<int>::max() - (1 << 16);
  if (count > kMost || count < -kMost) {
    throw Unsupported(concat("too large for the GPU kernels: a count of ", count,
                             " is past their 32-bit indices"));
  }
  return static_cast<int>(count);
}

Buffer make_buffer(Count bytes, int fill, cudaStream_t stream) {
  if (bytes == 0) return {};
  void* pointer = nullptr;
  check(cudaMalloc(&pointer, bytes),
        ("allocating " + bytes_text(real(bytes)) + " on the GPU").c_str());
  Buffer buffer(pointer);
  check(cudaMemsetAsync(pointer, fill, bytes, stream), "filling a buffer");
  return buffer;
}

PinnedBuffer make_pinned(Count bytes) {
  void* pointer = nullptr;
  check(cudaHostAlloc(&pointer, bytes, cudaHostAllocMapped | cudaHostAllocPortable),
        "pinning host memory");
  return PinnedBuffer(pointer);
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDefault), "creating an event");
  return Event(event);
}

CudaGraph capture(cudaStream_t stream, const std::function<void()>& enqueue) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "starting a graph");
  std::exception_ptr failure;  // The capture must end either way, or the stream is lost.
  try {
    enqueue();
  } catch (...) {
    failure = std::current_exception();
  }
  cudaGraph_t nodes = nullptr;
  const cudaError_t ended = cudaStreamEndCapture(stream, &nodes);
  const Handle<cudaGraph_t, cudaGraphDestroy> owner(nodes);
  if (failure) std::rethrow_exception(failure);
  check(ended, "ending a graph");

  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, nodes, 0), "instantiating a graph");
  CudaGraph graph(executable);
  check(cudaGraphUpload(executable, stream), "uploading a graph");
  return graph;
}

void synchronise(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "running its work"); }

void copy_now(void* to, const void* from, Count bytes, cudaStream_t stream) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "copying");
  synchronise(stream);
}

}  // namespace ridgebench::cuda
