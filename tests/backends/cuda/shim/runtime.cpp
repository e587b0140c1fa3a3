#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "controls.hpp"
#include "threads.hpp"

struct CUgraph_st {
  std::vector<std::function<void()>> work;
};

struct CUstream_st {
  CUgraph_st pending;
  std::optional<CUgraph_st> captured;
};

struct CUevent_st {
  std::optional<double> time;
};

namespace shim {
namespace {

constexpr int kClockKilohertz = 4000;  // So slow that the probes, which scale with it, are short.
constexpr std::size_t kDefaultSharedBytes = std::size_t{48} * 1024;
constexpr int kReservedSharedBytes = 1024;  // For each block.
constexpr int kRegistersPerSm = 65536;

std::set<cudaStream_t> streams;
std::map<void*, std::size_t> allocations;
std::map<const void*, std::size_t> shared_limits;
std::set<std::pair<int, int>> peers;
int current_device = 0;
double now = 0;
std::int64_t cycle = 0;

cudaError_t status() { return machine().faulted ? cudaErrorIllegalAddress : cudaSuccess; }

bool may_have(const void* kernel, std::size_t shared_bytes) {
  return shared_bytes <= std::max(kDefaultSharedBytes, shared_limits[kernel]);
}

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work) {
  if (!streams.contains(stream)) fail("work needs a stream of its own");
  if (status() == cudaSuccess) {
    (stream->captured ? *stream->captured : stream->pending).work.push_back(std::move(work));
  }
  return status();
}

void drain(cudaStream_t stream) {
  if (stream->captured) fail("nothing may wait for a stream while it is captured");
  for (const auto& work : std::exchange(stream->pending.work, {})) work();
}

}  // namespace

Machine& machine() {
  static Machine the_machine;
  return the_machine;
}

Counters& counters() {
  static Counters the_counters;
  return the_counters;
}

void enqueue_library_call(CUstream_st* stream, std::function<void()> work) {
  enqueue(stream, [work = std::move(work)] {
    work();
    ++counters().library_calls;
    now += kLibrarySeconds;
  });
}

std::int64_t next_cycle() { return ++cycle; }

std::int64_t nanoseconds() {
  return std::llround(static_cast<double>(cycle) * 1e6 / kClockKilohertz / machine().clock_share);
}

cudaError_t enqueue_kernel(const void* kernel, std::function<void()> thread, dim3 grid, dim3 block,
                           std::size_t shared_bytes, cudaStream_t stream) {
  if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;
  if (grid.x == 0 || block.x == 0 || block.x > 1024) return cudaErrorInvalidConfiguration;
  if (!may_have(kernel, shared_bytes)) return cudaErrorInvalidValue;
  return enqueue(stream, [=, thread = std::move(thread)] {
    const auto call = [](const void* f) { (*static_cast<const std::function<void()>*>(f))(); };
    run_grid(call, &thread, grid.x, block.x, shared_bytes);
    ++counters().kernels;
    counters().launched.insert(kernel);
    now += kLaunchSeconds + kBlockSeconds * grid.x;
  });
}

}  // namespace shim

using shim::counters;
using shim::machine;
using shim::status;

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorIllegalAddress ? "an illegal memory access" : "a call was invalid";
}

cudaError_t cudaGetLastError() { return status(); }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine().driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (machine().driver_version < CUDART_VERSION) return cudaErrorInsufficientDriver;
  *count = machine().gpus;
  return *count == 0 ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  shim::current_device = device;
  return device < machine().gpus ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  const auto shared = static_cast<std::size_t>(machine().shared_bytes);
  *properties = {.name = "Shim GPU",
                 .major = machine().capability / 10,
                 .minor = machine().capability % 10,
                 .multiProcessorCount = machine().sms,
                 .maxThreadsPerMultiProcessor = machine().threads_per_sm,
                 .sharedMemPerMultiprocessor = shared + shim::kReservedSharedBytes,
                 .sharedMemPerBlockOptin = shared,
                 .l2CacheSize = 16 * 1024,
                 .totalGlobalMem = machine().memory_bytes,
                 .memoryBusWidth = 64};
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr /*a clock*/, int /*device*/) {
  *value = shim::kClockKilohertz;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int length, int device) {
  std::snprintf(text, length, "0000:%02d:00.0", device + 1);
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  *can = device != peer ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  if (peer == shim::current_device) return cudaErrorInvalidValue;
  const bool fresh = shim::peers.emplace(shim::current_device, peer).second;
  return fresh ? cudaSuccess : cudaErrorPeerAccessAlreadyEnabled;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  attributes->ptxVersion = std::min(machine().capability, 80);
  return machine().has_kernels ? status() : cudaErrorNoKernelImageForDevice;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute /*attribute*/, int value) {
  if (value > machine().shared_bytes) return cudaErrorInvalidValue;
  shim::shared_limits[kernel] = value;
  return status();
}

// The limits of the toolkit's cuda_occupancy.h, without its rounding to units of allocation.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel,
                                                          int threads, std::size_t shared_bytes) {
  const int by_shared = (machine().shared_bytes + shim::kReservedSharedBytes) /
                        (static_cast<int>(shared_bytes) + shim::kReservedSharedBytes);
  *blocks = std::min({machine().threads_per_sm / threads,
                      shim::kRegistersPerSm / (machine().registers * threads),
                      shim::may_have(kernel, shared_bytes) ? by_shared : 0});
  return status();
}

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *total = machine().memory_bytes;
  *free = *total - counters().allocated_bytes;
  return status();
}

cudaError_t cudaHostAlloc(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  return posix_memalign(pointer, 256, bytes) == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeHost(void* pointer) {
  for (cudaStream_t stream : shim::streams) shim::drain(stream);
  std::free(pointer);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** pointer, std::size_t bytes) {
  if (bytes > machine().memory_bytes - counters().allocated_bytes) return cudaErrorMemoryAllocation;
  if (const cudaError_t error = cudaHostAlloc(pointer, bytes, 0)) return error;
  std::memset(*pointer, 0xff, bytes);
  shim::allocations[*pointer] = bytes;
  counters().allocated_bytes += bytes;
  ++counters().allocations;
  return cudaSuccess;
}

cudaError_t cudaFree(void* pointer) {
  counters().allocated_bytes -= shim::allocations.extract(pointer).mapped();
  return cudaFreeHost(pointer);
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  return shim::enqueue(stream, [=] { std::memset(to, value, bytes); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t stream) {
  return shim::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device,
                                std::size_t bytes, cudaStream_t stream) {
  if (!shim::peers.contains({from_device, to_device}))
    shim::fail("a peer copy went through the host");
  return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  shim::streams.insert(*stream = new CUstream_st);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  shim::drain(stream);
  shim::streams.erase(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  shim::drain(stream);
  return status();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  for (cudaStream_t stream : shim::streams) shim::drain(stream);
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->time.reset();
  return shim::enqueue(stream, [=] { event->time = shim::now; });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  if (!start->time || !stop->time) return cudaErrorNotReady;
  *milliseconds = static_cast<float>(1e3 * (*stop->time - *start->time));
  return status();
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode /*mode*/) {
  stream->captured.emplace();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = new CUgraph_st(*std::exchange(stream->captured, std::nullopt));
  return status();
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long /*flags*/) {
  *executable = new CUgraph_st(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t /*graph*/, cudaStream_t /*stream*/) { return status(); }

cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t stream) {
  ++counters().graph_launches;
  return shim::enqueue(stream, [nodes = *graph] {
    for (const auto& work : nodes.work) work();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return cudaGraphDestroy(graph); }
