#pragma once
#include <limits>

#include "backends/cpu/simd.hpp"
#include "models/format.hpp"

namespace ridgebench::cpu {

/// `round_to` f16, bf16 or int8, for whole vectors of floats below 1e33. Adding and subtracting a
/// number whose last bit is worth the dtype's spacing rounds to nearest even.
template <class S>
void round_vectors(DType dtype, float* values, Count count) {
  using Vector = S::Vector;
  using Bits = decltype(Vector{} < Vector{});
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const bool integer = dtype == DType::int8;
  const float relative =
      integer ? 0 : 0x1.8p24F / static_cast<float>(1 << format_of(dtype).precision);
  const float least = integer ? 0x1.8p23F : (dtype == DType::f16 ? 0x1.8p-1F : 0);
  const float high = integer ? 127 : (dtype == DType::f16 ? 65504 : kInfinity);
  const float low = integer ? -128 : -high;
  const Vector above = Vector{} + (integer ? high : kInfinity);
  const Vector below = Vector{} + (integer ? low : -kInfinity);
  for (Count i = 0; i < count; i += S::kLanes) {
    const Vector value = S::load(values + i);
    const Vector scaled =
        relative * reinterpret_cast<Vector>(reinterpret_cast<Bits>(value) & 0x7f800000);
    const Vector shift = scaled > least ? scaled : least;
    const Vector rounded = (value + shift) - shift;
    S::store(values + i, rounded > high ? above : (rounded < low ? below : rounded));
  }
}

}  // namespace ridgebench::cpu
