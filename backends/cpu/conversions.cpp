#include "backends/cpu/conversions.hpp"

#include <bit>

#include "backends/cpu/simd.hpp"

namespace ridgebench::cpu {
namespace {

constexpr std::uint32_t kExponentGap = 112U << 23U;  // The difference of f32's and f16's biases.

/// Drops the lowest bits, rounding to nearest even.
constexpr std::uint32_t without_low_bits(std::uint32_t bits, unsigned dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1U)) >> dropped;
}

// Each format converts without a branch or a call, so that loops over it vectorise.
struct StoredF32 {
  using Stored = float;
  static float read(float x) { return x; }
  static float write(float x) { return x; }
};

struct StoredBf16 {
  using Stored = std::uint16_t;
  static float read(std::uint32_t x) { return std::bit_cast<float>(x << 16U); }
  static Stored write(float x) { return without_low_bits(std::bit_cast<std::uint32_t>(x), 16); }
};

struct StoredF16 {
  using Stored = std::uint16_t;
  static float read(std::uint32_t x) {
    const std::uint32_t magnitude = x & 0x7fffU;
    const float size = magnitude < 0x400U
                           ? static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F
                           : std::bit_cast<float>((magnitude << 13U) + kExponentGap);
    return (x & 0x8000U) != 0 ? -size : size;
  }
  static Stored write(float x) {
    const auto bits = std::bit_cast<std::uint32_t>(x);
    const std::uint32_t magnitude = bits & 0x7fffffffU;
    const auto size = std::bit_cast<float>(magnitude);
    // In f32, the last bit of 0.5 is worth the same as the last bit of a subnormal f16.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(size + 0.5F) & 0x7ffU;
    const std::uint32_t normal = without_low_bits(magnitude - kExponentGap, 13);
    return (bits >> 16U & 0x8000U) | (size < 0x1p-14F ? subnormal : normal);
  }
};

struct StoredInt8 {
  using Stored = std::int8_t;
  static float read(Stored x) { return x; }
  static Stored write(float x) {
    const float above = x < -128 ? -128 : x;
    // Adding this leaves the nearest integer in the lowest bits.
    return static_cast<Stored>(
        std::bit_cast<std::int32_t>((above > 127 ? 127 : above) + 0x1.8p23F));
  }
};

template <class Loop>
void with_format(DType dtype, const Loop& loop) {
  with_simd([&](auto /*bytes*/) {
    if (dtype == DType::f32) loop(StoredF32{});
    if (dtype == DType::f16) loop(StoredF16{});
    if (dtype == DType::bf16) loop(StoredBf16{});
    if (dtype == DType::int8) loop(StoredInt8{});
  });
}

}  // namespace

void widen(DType dtype, const void* from, float* to, Count count, float factor) {
  with_format(dtype, [=]<class Format>(Format /*tag*/) {
    const auto* __restrict in = static_cast<const Format::Stored*>(from);
    float* __restrict out = to;
    const float by = factor;
    for (Count i = 0, n = count; i < n; ++i) out[i] = Format::read(in[i]) * by;
  });
}

void narrow(DType dtype, const float* from, void* to, Count count, float factor) {
  with_format(dtype, [=]<class Format>(Format /*tag*/) {
    const float* __restrict in = from;
    auto* __restrict out = static_cast<Format::Stored*>(to);
    const float by = factor;
    for (Count i = 0, n = count; i < n; ++i) out[i] = Format::write(in[i] * by);
  });
}

}  // namespace ridgebench::cpu
