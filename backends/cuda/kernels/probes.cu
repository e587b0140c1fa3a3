#include "backends/cuda/kernels/probes.hpp"
#include "backends/cuda/kernels/tile.cuh"

namespace ridgebench::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kChains = 8;   // Independent sums: more than the latency of an FMA or MMA needs.
constexpr int kUnroll = 16;  // So that the loop's own instructions take under 3% of the slots.

__global__ void gate(const SignalArgs args) {
  volatile Signals* signals = args.signals;
  const std::int64_t start = clock64();
  while (signals->open == 0) {
    if (clock64() - start > args.cycles) {
      signals->timed_out = 1;
      return;
    }
  }
}

__global__ void measure_clock(const SignalArgs args) {
  const std::int64_t then = nanoseconds();
  const std::int64_t start = clock64();
  std::int64_t cycles = 0;
  while (cycles < args.cycles) cycles = clock64() - start;
  args.signals->nanoseconds = nanoseconds() - then;
  args.signals->cycles = cycles;
}

__global__ void do_nothing(const SignalArgs /*args*/) {}

__device__ __forceinline__ std::int64_t grid_threads() {
  return std::int64_t{gridDim.x} * blockDim.x;
}

/// Keeps the loads from being optimised away, by a store that almost never happens.
__device__ __forceinline__ void consume(const MemoryArgs& args, unsigned bits) {
  if (bits == 0x9e3779b9U) *static_cast<unsigned*>(args.out) = bits;
}

/// Has four loads in flight for each thread.
template <class Read>
__device__ __forceinline__ unsigned read_all(std::int64_t count, Read read) {
  const std::int64_t step = grid_threads();
  unsigned bits = 0;
  std::int64_t i = grid_index();
#pragma unroll 1
  for (; i + 3 * step < count; i += 4 * step) {
    bits += read(i) + read(i + step) + read(i + 2 * step) + read(i + 3 * step);
  }
#pragma unroll 1
  for (; i < count; i += step) bits += read(i);
  return bits;
}

__global__ void read_chunks(const MemoryArgs args) {
  unsigned bits = 0;
#pragma unroll 1
  for (int repeat = 0; repeat < args.repeats; ++repeat) {
    bits += read_all(args.count, [&](std::int64_t i) {
      const uint4 chunk = __ldcg(chunks(args.in) + i);
      return chunk.x + chunk.y + chunk.z + chunk.w;
    });
  }
  consume(args, bits);
}

__global__ void read_strided(const MemoryArgs args) {
  const auto* in = static_cast<const unsigned*>(args.in);
  consume(args, read_all(args.count, [&](std::int64_t i) { return in[i * args.stride]; }));
}

__global__ void copy_chunks(const MemoryArgs args) {
  if (grid_index() < args.count) chunks(args.out)[grid_index()] = chunks(args.in)[grid_index()];
}

__global__ void copy_floats(const MemoryArgs args) {
#pragma unroll 1
  for (std::int64_t i = grid_index(); i < args.count; i += grid_threads()) {
    static_cast<float*>(args.out)[i] = static_cast<const float*>(args.in)[i];
  }
}

template <class T, class Sum>
__global__ void __launch_bounds__(kThreads) tensor_peak(const PeakArgs args) {
  if constexpr (kCompiles<T>) {
    const T* data = static_cast<const T*>(args.data);
    LeftFragment<T> a;
    RightFragment<T> b;
    nvcuda::wmma::load_matrix_sync(a, data, kFragment);
    nvcuda::wmma::load_matrix_sync(b, data + kFragment * kFragment, kFragment);
    SumFragment<Sum> sums[kChains];
#pragma unroll
    for (int j = 0; j < kChains; ++j) nvcuda::wmma::fill_fragment(sums[j], static_cast<Sum>(j));
#pragma unroll 2
    for (int i = 0; i < args.iterations; ++i) {
#pragma unroll
      for (auto& sum : sums) nvcuda::wmma::mma_sync(sum, a, b, sum);
    }
    float total = 0;
#pragma unroll
    for (const auto& sum : sums) {
#pragma unroll
      for (const Sum x : sum.x) total += static_cast<float>(x);
    }
    args.out[grid_index()] = total;
  }
}

// x a + b in the widest instruction of each type: two halves, or a dot product of four bytes.
__device__ __forceinline__ double fused(double x, double a, double b) { return fma(x, a, b); }
__device__ __forceinline__ float fused(float x, float a, float b) { return fmaf(x, a, b); }
__device__ __forceinline__ int fused(int x, int a, int b) { return __dp4a(x, a, b); }
template <class Pair>
__device__ __forceinline__ Pair fused(Pair x, Pair a, Pair b) {
  if constexpr (kArch >= 80 || std::is_same_v<Pair, __half2>) x = __hfma2(x, a, b);
  return x;
}

template <class Word>
__device__ __forceinline__ float run_chains(const PeakArgs& args, int first) {
  const Word* data = static_cast<const Word*>(args.data) + first;
  const Word a = data[kChains];
  const Word b = data[kChains + 1];
  Word chains[kChains];
#pragma unroll
  for (int j = 0; j < kChains; ++j) chains[j] = data[j];
#pragma unroll 1
  for (int i = 0; i < args.iterations; ++i) {
#pragma unroll
    for (int j = 0; j < kUnroll * kChains; ++j)
      chains[j % kChains] = fused(chains[j % kChains], a, b);
  }
  float total = 0;
#pragma unroll
  for (const Word& chain : chains) {
    if constexpr (std::is_arithmetic_v<Word>) {
      total += static_cast<float>(chain);
    } else {
      total += widen(chain.x) + widen(chain.y);
    }
  }
  return total;
}

template <class Word>
__global__ void plain_peak(const PeakArgs args) {
  args.out[grid_index()] = run_chains<Word>(args, thread_index() % kWarp);
}

// Divergence as a loop in which each iteration runs only some lanes, which is how a warp executes a
// branch. Without the barrier, the lanes could reconverge in the one copy of the code.
__global__ void diverge(const PeakArgs args) {
  const int lane = thread_index() % kWarp;
#pragma unroll 1
  for (int path = 0; path < args.paths; ++path) {
    if (lane % args.paths == path) args.out[grid_index()] = run_chains<float>(args, lane);
    __syncwarp();
  }
}

constexpr int kChainOps = 2 * kUnroll * kChains;

}  // namespace

GpuKernel<SignalArgs> gate_kernel() { return {gate, 1}; }
GpuKernel<SignalArgs> clock_kernel() { return {measure_clock, 1}; }
GpuKernel<SignalArgs> empty_kernel() { return {do_nothing, 1}; }
GpuKernel<MemoryArgs> read_kernel() { return {read_chunks, kThreads}; }
GpuKernel<MemoryArgs> copy_kernel() { return {copy_chunks, kThreads}; }
GpuKernel<MemoryArgs> strided_kernel() { return {read_strided, kThreads}; }
GpuKernel<MemoryArgs> narrow_copy_kernel() { return {copy_floats, kThreads}; }
PeakKernel divergent_kernel() { return {{diverge, kThreads}, kChainOps}; }

PeakKernel tensor_peak_kernel(Element element) {
  constexpr int kOps = kChains * 2 * kFragment * kFragment * kFragment / kWarp;
  if (element == Element::f16) return {{tensor_peak<__half, float>, kThreads}, kOps};
  if (element == Element::bf16) return {{tensor_peak<__nv_bfloat16, float>, kThreads}, kOps};
  if (element == Element::int8) return {{tensor_peak<Int8, int>, kThreads}, kOps};
  return {};
}

PeakKernel plain_peak_kernel(Element element) {
  switch (element) {
    case Element::f64:
      return {{plain_peak<double>, kThreads}, kChainOps};
    case Element::f32:
      return {{plain_peak<float>, kThreads}, kChainOps};
    case Element::f16:
      return {{plain_peak<__half2>, kThreads}, 2 * kChainOps};
    case Element::bf16:
      return {{plain_peak<__nv_bfloat162>, kThreads}, 2 * kChainOps};
    case Element::int8:
      break;
  }
  return {{plain_peak<int>, kThreads}, 4 * kChainOps};
}

}  // namespace ridgebench::cuda
