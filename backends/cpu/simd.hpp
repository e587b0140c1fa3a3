#pragma once
#include <algorithm>
#include <cstring>
#include <string_view>

#ifdef __x86_64__
#include <immintrin.h>
#endif

// Kernels are written once on the compiler's vector types, and compiled for each instruction set by
// being inlined into `with_simd`, which picks one at run time.
namespace ridgebench::cpu {

template <class T, int kBytes>
struct Simd {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from a dependent alias.
  typedef T Vector __attribute__((vector_size(kBytes)));
  static constexpr int kLanes = kBytes / sizeof(T);

  static Vector load(const T* from) {
    Vector vector;
    std::memcpy(&vector, from, kBytes);
    return vector;
  }
  static void store(T* to, const Vector& vector) { std::memcpy(to, &vector, kBytes); }

  /// 1 in the first `count` lanes, 0 in the rest.
  static Vector first_lanes(long count) {
    Vector mask{};
    for (int lane = 0; lane < kLanes; ++lane) mask[lane] = lane < count ? 1 : 0;
    return mask;
  }

  /// An aligned store that bypasses the caches, and so does not read the line first.
  static void stream(T* to, const Vector& vector);

  /// The vector at `at + kShift`, for a shift of 1 or -1, given the two aligned ones that it spans.
  template <int kShift>
  static Vector load_across(const T* at, const Vector& first, const Vector& second);
};

template <int kBytes>
struct VectorBytes {
  static constexpr int value = kBytes;
};

#ifdef __x86_64__
[[gnu::target("avx512f")]] inline void stream_bytes(void* to, const void* from, VectorBytes<64>) {
  _mm512_stream_ps(static_cast<float*>(to), _mm512_loadu_ps(from));
}
[[gnu::target("avx")]] inline void stream_bytes(void* to, const void* from, VectorBytes<32>) {
  _mm256_stream_ps(static_cast<float*>(to), _mm256_loadu_ps(static_cast<const float*>(from)));
}
inline void stream_bytes(void* to, const void* from, VectorBytes<16>) {
  _mm_stream_ps(static_cast<float*>(to), _mm_loadu_ps(static_cast<const float*>(from)));
}
inline void finish_streams() { _mm_sfence(); }

template <int kWords>
[[gnu::target("avx512f")]] void shift_words(void* to, const void* first, const void* second) {
  const __m512i low = _mm512_loadu_si512(first);
  _mm512_storeu_si512(to,
                      _mm512_mask_alignr_epi32(low, -1, _mm512_loadu_si512(second), low, kWords));
}

inline int widest_vector_bytes() {
  if (__builtin_cpu_supports("avx512f")) return 64;
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 32 : 16;
}

template <class Kernel>
[[gnu::target("avx512f,fma"), gnu::flatten]] void with_avx512(const Kernel& kernel) {
  kernel(VectorBytes<64>{});
}
template <class Kernel>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Kernel& kernel) {
  kernel(VectorBytes<32>{});
}
#else
inline void stream_bytes(void* to, const void* from, VectorBytes<16>) { std::memcpy(to, from, 16); }
inline void finish_streams() {}
inline int widest_vector_bytes() { return 16; }
#endif

/// Tests lower it between launchers, to run the narrower instruction sets too.
inline int vector_bytes_limit = 64;

inline int vector_bytes() { return std::min(widest_vector_bytes(), vector_bytes_limit); }

template <class T, int kBytes>
void Simd<T, kBytes>::stream(T* to, const Vector& vector) {
  stream_bytes(to, &vector, VectorBytes<kBytes>{});
}

template <class T, int kBytes>
template <int kShift>
auto Simd<T, kBytes>::load_across(const T* at, [[maybe_unused]] const Vector& first,
                                  [[maybe_unused]] const Vector& second) -> Vector {
#ifdef __x86_64__
  if constexpr (kBytes == 64) {  // Such a load would span two cache lines; a shuffle is cheaper.
    Vector across;
    shift_words<(kShift + kLanes) % kLanes * sizeof(T) / 4>(&across, &first, &second);
    return across;
  }
#endif
  return load(at + kShift);
}

template <class Kernel>
[[gnu::flatten]] void with_baseline(const Kernel& kernel) {
  kernel(VectorBytes<16>{});
}

/// Calls `kernel(VectorBytes<N>{})`. Call it inside a parallel region, not around one: a region's
/// body is outlined before inlining, and would lose the instruction set.
template <class Kernel>
void with_simd(const Kernel& kernel) {
#ifdef __x86_64__
  if (vector_bytes() == 64) return with_avx512(kernel);
  if (vector_bytes() == 32) return with_avx2(kernel);
#endif
  with_baseline(kernel);
}

/// Calls `kernel(Simd<T, N>{})` at this processor's width.
template <class T, class Kernel>
void with_vectors(const Kernel& kernel) {
  with_simd([&](auto bytes) { kernel(Simd<T, bytes.value>{}); });
}

/// Hides a pointer's origin from the optimiser, which then addresses by a few strides from it.
/// Otherwise it keeps a running pointer for each point of a stencil, and spills them.
template <class T>
T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

inline std::string_view simd_name() {
  if (vector_bytes() == 64) return "avx512";
  return vector_bytes() == 32 ? "avx2" : "simd128";
}

}  // namespace ridgebench::cpu
