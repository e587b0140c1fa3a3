#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

#include "models/count.hpp"
#include "models/names.hpp"

namespace ridgebench {

enum class DType : std::uint8_t { f64, f32, f16, bf16, int8 };
constexpr auto names(DType /*tag*/) { return std::array{"f64", "f32", "f16", "bf16", "int8"}; }

/// Bytes of one element.
[[nodiscard]] constexpr Count width_of(DType dtype) {
  return std::array{8, 4, 2, 2, 1}[static_cast<std::size_t>(dtype)];
}

/// Bits of magnitude that the type keeps, the implicit one included.
[[nodiscard]] constexpr int precision_of(DType dtype) {
  return std::array{53, 24, 11, 8, 7}[static_cast<std::size_t>(dtype)];
}

/// Conversions round to nearest even, and overflow to infinity.
[[nodiscard]] std::uint16_t f16_bits(float value);
[[nodiscard]] std::uint16_t bf16_bits(float value);
[[nodiscard]] float from_f16_bits(std::uint16_t bits);
[[nodiscard]] float from_bf16_bits(std::uint16_t bits);

/// Writes `value` as element `index` of an array of `dtype`. int8 rounds and saturates.
void store_element(DType dtype, void* array, Count index, double value);
[[nodiscard]] double load_element(DType dtype, const void* array, Count index);

/// The value of `dtype` nearest to `value`.
[[nodiscard]] double round_to(DType dtype, double value);

}  // namespace ridgebench
