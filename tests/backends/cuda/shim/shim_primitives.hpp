#pragma once
// What kernels/primitives.cuh and the CUDA headers give a kernel under nvcc.
#include <math.h>  // With the overloads for float in the global namespace.

#include <cstdint>
#include <cstring>

#include "shim_wmma.hpp"
#include "threads.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own names.
#define __global__
#define __host__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)

namespace ridgebench::cuda {

inline constexpr int kArch = 90;

using uint4 = shim::Chunk;
using __half = shim::Half;
using __nv_bfloat16 = shim::BFloat;

template <class T>
struct alignas(4) PairOf {
  T x;
  T y;
};
using __half2 = PairOf<__half>;
using __nv_bfloat162 = PairOf<__nv_bfloat16>;

inline constexpr const shim::Index& threadIdx = shim::thread_index;
inline constexpr const shim::Index& blockIdx = shim::block_index;
inline constexpr const shim::Index& blockDim = shim::block_size;
inline constexpr const shim::Index& gridDim = shim::grid_size;
inline constexpr uint4* shared_chunks = shim::shared_memory;

inline bool inside(bool condition, shim::Here site = {}) { return condition || is_removed(site); }

template <class T>
T& banked(T& place) {
  shim::note_lane_access("plain", &place, sizeof(T));
  return place;  // NOLINT(bugprone-return-const-ref-from-parameter): it is never a temporary.
}

inline void __syncthreads(shim::Here site = {}) {
  if (!is_removed(site)) block_barrier(site);
}

inline void __syncwarp(shim::Here site = {}) {
  if (!is_removed(site)) shim::warp_barrier();
}

inline void copy_async(uint4* to, const uint4* from, bool valid) {
  if (valid && from == nullptr) shim::fail("cp.async from a null pointer");
  shim::start_copy(to, valid ? from : nullptr);
}

inline void commit_copies(shim::Here site = {}) {
  if (!is_removed(site)) shim::commit_copies();
}

template <int Pending>
void await_copies(shim::Here site = {}) {
  if (!is_removed(site)) shim::await_copies(Pending);
}

template <class Fragment, class T>
void load_operand(Fragment& fragment, const T* from, unsigned pitch) {
  shim::require_shared(from);
  nvcuda::wmma::load_matrix_sync(fragment, from, pitch);
}

template <class T>
T __shfl_xor_sync(unsigned /*lanes*/, T value, int lane_mask) {
  return static_cast<T>(shim::exchange(value, lane_mask));
}

using shim::nanoseconds;
inline std::int64_t clock64() { return shim::next_cycle(); }

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
T rsqrt(T x) {
  return 1 / sqrt(x);
}

inline uint4 __ldcg(const uint4* from) { return *from; }
inline float __expf(float x) { return expf(x); }
inline int __float2int_rn(float x) { return static_cast<int>(lrintf(x)); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (std::uint64_t{a} * b) >> 32U; }
inline float __half2float(__half x) { return half_to_float(x); }
inline float __bfloat162float(__nv_bfloat16 x) { return bfloat_to_float(x); }
inline __half __float2half_rn(float x) { return shim::float_to_half(x); }
inline __nv_bfloat16 __float2bfloat16_rn(float x) { return shim::float_to_bfloat(x); }

inline int __dp4a(int a, int b, int c) {
  auto sum = static_cast<unsigned>(c);
  for (int shift = 0; shift < 32; shift += 8) {
    sum += static_cast<std::int8_t>(a >> shift) * static_cast<std::int8_t>(b >> shift);
  }
  return static_cast<int>(sum);
}

inline __half fma_of(__half a, __half b, __half c) {
  return __float2half_rn(fmaf(__half2float(a), __half2float(b), __half2float(c)));
}

inline __nv_bfloat16 fma_of(__nv_bfloat16 a, __nv_bfloat16 b, __nv_bfloat16 c) {
  return __float2bfloat16_rn(fmaf(__bfloat162float(a), __bfloat162float(b), __bfloat162float(c)));
}

template <class T>
PairOf<T> __hfma2(PairOf<T> a, PairOf<T> b, PairOf<T> c) {
  return {fma_of(a.x, b.x, c.x), fma_of(a.y, b.y, c.y)};
}

}  // namespace ridgebench::cuda
// NOLINTEND(bugprone-reserved-identifier)
