#pragma once
// All that needs nvcc or inline PTX. Any other compiler gets the tests' stand-ins.
#ifndef __CUDACC__
#include <shim_primitives.hpp>
#else
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdint>
#include <type_traits>

namespace ridgebench::cuda {

#ifdef __CUDA_ARCH__
inline constexpr int kArch = __CUDA_ARCH__ / 10;
#else
inline constexpr int kArch = 0;
#endif

extern __shared__ __align__(128) uint4 shared_chunks[];

/// Marks a bounds check, so that the tests can disable each one and confirm that a test fails.
__device__ __forceinline__ bool inside(bool condition) { return condition; }

/// Marks an access that may be to shared memory, so that the tests can count its bank conflicts.
template <class T>
__device__ __forceinline__ T& banked(T& place) {
  return place;
}

/// Starts to copy a chunk to shared memory. Unless `valid`, it writes zeros and reads nothing.
__device__ __forceinline__ void copy_async(uint4* to, const uint4* from, bool valid) {
#if __CUDA_ARCH__ >= 800
  // __pipeline_memcpy_async takes the size as a constant, so it would branch on `valid`.
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(to))),
               "l"(from), "r"(valid ? 16 : 0)
               : "memory");
#else
  uint4 chunk{};
  if (valid) chunk = __ldg(from);
  *to = chunk;
#endif
}

/// Closes a group of this thread's copies.
__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all but the latest `Pending` groups. Other threads' copies need a barrier too.
template <int Pending>
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

/// `load_matrix_sync` for an operand in shared memory.
template <class Fragment, class T>
__device__ __forceinline__ void load_operand(Fragment& fragment, const T* from, unsigned pitch) {
  nvcuda::wmma::load_matrix_sync(fragment, from, pitch);
}

#if __CUDA_ARCH__ >= 800
// For bf16 nvcc does not work out that a pointer is to shared memory, and makes four generic loads
// of what should be one ldmatrix. This is the same instruction with the space named.
#define RIDGEBENCH_LOAD_BF16(use, layout, form)                                                   \
  __device__ __forceinline__ void load_operand(                                                   \
      nvcuda::wmma::fragment<nvcuda::wmma::use, 16, 16, 16, __nv_bfloat16, nvcuda::wmma::layout>& \
          fragment,                                                                               \
      const __nv_bfloat16* from, unsigned pitch) {                                                \
    auto* words = reinterpret_cast<unsigned*>(&fragment);                                         \
    asm volatile("wmma.load." form ".m16n16k16.shared.bf16 {%0, %1, %2, %3}, [%4], %5;"           \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])                 \
                 : "r"(static_cast<unsigned>(__cvta_generic_to_shared(from))), "r"(pitch)         \
                 : "memory");                                                                     \
  }
RIDGEBENCH_LOAD_BF16(matrix_a, row_major, "a.sync.aligned.row")
RIDGEBENCH_LOAD_BF16(matrix_b, row_major, "b.sync.aligned.row")
RIDGEBENCH_LOAD_BF16(matrix_b, col_major, "b.sync.aligned.col")
#undef RIDGEBENCH_LOAD_BF16
#endif

__device__ __forceinline__ std::int64_t nanoseconds() {
  std::int64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

}  // namespace ridgebench::cuda
#endif
