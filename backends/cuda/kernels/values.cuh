#pragma once
#include <cstring>
#include <type_traits>

#include "backends/cuda/kernels/kernel.hpp"
#include "backends/cuda/kernels/primitives.cuh"

// Chunks of stored elements, and the real numbers that kernels compute with.
namespace ridgebench::cuda {

using Int8 = signed char;

template <class T>
using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class T>
inline constexpr int kLanes = kChunkBytes / static_cast<int>(sizeof(T));

/// Whether the architecture being compiled has tensor cores for T. The host launches no others.
template <class T>
inline constexpr bool kCompiles = kArch >= (std::is_same_v<T, __nv_bfloat16> ? 80
                                            : std::is_same_v<T, Int8>        ? 72
                                                                             : 70);

/// One chunk of T, widened.
template <class T>
struct Values {
  Real<T> lane[kLanes<T>];
};

template <class T>
__device__ __forceinline__ Values<T> operator+(Values<T> a, const Values<T>& b) {
#pragma unroll
  for (int i = 0; i < kLanes<T>; ++i) a.lane[i] += b.lane[i];
  return a;
}

template <class T>
__device__ __forceinline__ Values<T> operator*(Values<T> a, const Values<T>& b) {
#pragma unroll
  for (int i = 0; i < kLanes<T>; ++i) a.lane[i] *= b.lane[i];
  return a;
}

template <class T>
__device__ __forceinline__ Values<T> operator*(Values<T> a, Real<T> factor) {
#pragma unroll
  for (auto& lane : a.lane) lane *= factor;
  return a;
}

/// Calls `pick` with a value of the element's type.
template <class Pick>
auto with_type(Element element, Pick pick) {
  switch (element) {
    case Element::f64:
      return pick(double{});
    case Element::f32:
      return pick(float{});
    case Element::f16:
      return pick(__half{});
    case Element::bf16:
      return pick(__nv_bfloat16{});
    case Element::int8:
      break;
  }
  return pick(Int8{});
}

template <class T>
__device__ __forceinline__ Real<T> widen(T stored) {
  if constexpr (std::is_same_v<T, __half>) {
    return __half2float(stored);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return __bfloat162float(stored);
  } else {
    return static_cast<Real<T>>(stored);
  }
}

template <class T>
__device__ __forceinline__ T narrow(Real<T> value) {
  if constexpr (std::is_same_v<T, __half>) {
    return __float2half_rn(value);
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return __float2bfloat16_rn(value);
  } else if constexpr (std::is_same_v<T, Int8>) {
    return static_cast<Int8>(__float2int_rn(fminf(fmaxf(value, -128.0F), 127.0F)));
  } else {
    return value;
  }
}

/// Loads as many elements of `Stored` as a chunk of T has lanes: one chunk, or several if `Stored`
/// is wider.
template <class T, class Stored = T>
__device__ __forceinline__ Values<T> load(const uint4* from) {
  Values<T> values;
#pragma unroll
  for (int part = 0; part < kLanes<T> / kLanes<Stored>; ++part) {
    const uint4 chunk = banked(from[part]);
    Stored stored[kLanes<Stored>];
    memcpy(static_cast<void*>(stored), &chunk, kChunkBytes);
#pragma unroll
    for (int i = 0; i < kLanes<Stored>; ++i) {
      values.lane[part * kLanes<Stored> + i] = widen(stored[i]);
    }
  }
  return values;
}

/// `load` for sums in shared memory. Where they span several chunks, lanes that all read their
/// first chunk would conflict on banks. So a lane reads chunk i ^ `twist` in step i, and then swaps
/// them back.
template <class T, class Sum>
__device__ __forceinline__ Values<T> load_sums(const Sum* from, int twist) {
  constexpr int kParts = kLanes<T> / kLanes<Sum>;
  uint4 parts[kParts];
#pragma unroll
  for (int i = 0; i < kParts; ++i) {
    parts[i] = banked(reinterpret_cast<const uint4*>(from)[(i ^ twist) & (kParts - 1)]);
  }
#pragma unroll
  for (int bit = 1; bit < kParts; bit *= 2) {
#pragma unroll
    for (int i = 0; i < kParts; ++i) {
      if ((i & bit) != 0 || (twist & bit) == 0) continue;
      const uint4 low = parts[i];
      parts[i] = parts[i | bit];
      parts[i | bit] = low;
    }
  }
  return load<T, Sum>(parts);
}

template <class T, class Stored = T>
__device__ __forceinline__ void store(uint4* to, const Values<T>& values) {
#pragma unroll
  for (int part = 0; part < kLanes<T> / kLanes<Stored>; ++part) {
    Stored stored[kLanes<Stored>];
#pragma unroll
    for (int i = 0; i < kLanes<Stored>; ++i) {
      stored[i] = narrow<Stored>(values.lane[part * kLanes<Stored> + i]);
    }
    uint4 chunk;
    memcpy(&chunk, static_cast<const void*>(stored), kChunkBytes);
    banked(to[part]) = chunk;
  }
}

template <class T>
__device__ __forceinline__ const uint4* chunks(const T* pointer) {
  return reinterpret_cast<const uint4*>(pointer);
}

template <class T>
__device__ __forceinline__ uint4* chunks(T* pointer) {
  return reinterpret_cast<uint4*>(pointer);
}

/// The reals that belong to chunk `index` of a tensor of T.
template <class T>
__device__ __forceinline__ Values<T> load_reals(const void* reals, std::int64_t index) {
  return load<T, Real<T>>(chunks(static_cast<const Real<T>*>(reals) + index * kLanes<T>));
}

template <class R>
__device__ __forceinline__ R sigmoid(R x) {
  return 1 / (1 + exp(-x));
}

/// Out of line: inlined for every lane of every kernel, it would be most of the code.
template <class R>
__device__ __noinline__ R smooth_activation(Act act, R x) {
  if (act == Act::tanh) return tanh(x);
  if (act == Act::gelu) return x / 2 * (1 + erf(x * static_cast<R>(0.70710678118654752440)));
  return sigmoid(x) * (act == Act::silu ? x : 1);
}

template <class T>
__device__ __forceinline__ void store_with_epilogue(uint4* to, Values<T> sums,
                                                    const Values<T>& bias,
                                                    const GpuEpilogue& epilogue) {
  using R = Real<T>;
  sums = sums * epilogue.scale + bias;
  if (epilogue.act == Act::relu || epilogue.act == Act::relu6) {
    const R ceiling = epilogue.act == Act::relu6 ? 6 : INFINITY;
#pragma unroll
    for (R& x : sums.lane) x = x < 0 ? 0 : x > ceiling ? ceiling : x;  // Keeps a NaN.
  } else if (epilogue.act != Act::none) {
#pragma unroll
    for (R& x : sums.lane) x = smooth_activation(epilogue.act, x);
  }
  if constexpr (std::is_same_v<T, Int8>) sums = sums * epilogue.out_scale;
  store(to, sums);
}

/// Replaces `value` by its quotient, and returns the remainder.
__device__ __forceinline__ int split_off(int& value, const Divider& by) {
  const auto whole = static_cast<unsigned>(value);
  value = static_cast<int>((__umulhi(whole, by.multiplier) + whole) >> by.shift);
  return static_cast<int>(whole) - value * by.divisor;
}

struct Position {
  int image;
  int z;
  int y;
  int x;
};

__device__ __forceinline__ Position locate(int index, const Raster& raster) {
  const int x = split_off(index, raster.x);
  const int y = split_off(index, raster.y);
  const int z = split_off(index, raster.z);
  return {index, z, y, x};
}

/// 0 <= `index` < `size`, in one comparison.
__device__ __forceinline__ bool in_range(int index, int size) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(size);
}

__device__ __forceinline__ int thread_index() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ int block_index() { return static_cast<int>(blockIdx.x); }

/// The host keeps a flat grid below 2^31 threads.
__device__ __forceinline__ int grid_index() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

inline constexpr unsigned kAllLanes = 0xffffffffU;

}  // namespace ridgebench::cuda
