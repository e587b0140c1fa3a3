#include "models/format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace ridgebench {
namespace {

constexpr float kF16Quantum = 0x1p-24F;  // The spacing of f16's subnormals.

template <class T>
void put(void* array, Count index, T value) {
  std::memcpy(static_cast<std::byte*>(array) + index * Count{sizeof(T)}, &value, sizeof(T));
}

template <class T>
T get(const void* array, Count index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(array) + index * Count{sizeof(T)}, sizeof(T));
  return value;
}

/// Drops the low `bits` of `word`, rounding to nearest even.
std::uint32_t shift_to_even(std::uint32_t word, unsigned bits) {
  return (word + (1U << (bits - 1)) - 1 + ((word >> bits) & 1U)) >> bits;
}

/// The nearest float, ties to even, that has so many bits of precision and is subnormal below
/// 2 ^ `least_exponent`.
double to_precision(double value, int precision, int least_exponent) {
  if (value == 0 || !std::isfinite(value)) return value;
  const double step = std::ldexp(1.0, std::max(std::ilogb(value), least_exponent) - precision + 1);
  return std::nearbyint(value / step) * step;
}

}  // namespace

std::uint16_t f16_bits(float value) {
  const float magnitude = std::fabs(value);
  std::uint32_t bits = 0x7e00;  // NaN, unless a comparison holds.
  if (magnitude < 0x1p-14F) {
    bits = static_cast<std::uint32_t>(std::nearbyint(magnitude / kF16Quantum));
  } else if (magnitude < 65520.0F) {
    bits = shift_to_even(std::bit_cast<std::uint32_t>(magnitude) - ((127U - 15U) << 23U), 13);
  } else if (magnitude >= 65520.0F) {
    bits = 0x7c00;
  }
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000U : 0U));
}

float from_f16_bits(std::uint16_t bits) {
  const std::uint32_t rest = bits & 0x7fffU;
  float magnitude = std::numeric_limits<float>::quiet_NaN();
  if (rest < 0x400) {
    magnitude = static_cast<float>(rest) * kF16Quantum;
  } else if (rest < 0x7c00) {
    magnitude = std::bit_cast<float>((rest << 13U) + ((127U - 15U) << 23U));
  } else if (rest == 0x7c00) {
    magnitude = std::numeric_limits<float>::infinity();
  }
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(magnitude) | ((bits & 0x8000U) << 16U));
}

std::uint16_t bf16_bits(float value) {
  if (std::isnan(value)) return 0x7fc0;
  return static_cast<std::uint16_t>(shift_to_even(std::bit_cast<std::uint32_t>(value), 16));
}

float from_bf16_bits(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

double rounding::f64(double value) { return value; }
double rounding::f32(double value) { return static_cast<float>(value); }
double rounding::f16(double value) { return from_f16_bits(f16_bits(static_cast<float>(value))); }
double rounding::bf16(double value) { return from_bf16_bits(bf16_bits(static_cast<float>(value))); }
double rounding::int8(double value) { return std::nearbyint(std::clamp(value, -128.0, 127.0)); }
double rounding::tf32(double value) { return f32(to_precision(value, 11, -126)); }
double rounding::e4m3(double value) {
  return to_precision(std::clamp(value, -448.0, 448.0), 4, -6);
}
double rounding::e2m1(double value) { return to_precision(std::clamp(value, -6.0, 6.0), 2, 0); }
double rounding::int4(double value) { return std::nearbyint(std::clamp(value, -8.0, 7.0)); }

Count Format::bytes(Count elements) const {
  // Eight elements fill whole bytes, so the bits need not fit a Count.
  const auto packed = [](Count items, Count width) {
    return sum({product({items / 8, width}), ceil_div(items % 8 * width, 8)});
  };
  return sum({packed(elements, bits), packed(ceil_div(elements, block), scale_bits)});
}

void store_element(DType dtype, void* array, Count index, double value) {
  switch (dtype) {
    case DType::f64:
      return put(array, index, value);
    case DType::f32:
      return put(array, index, static_cast<float>(value));
    case DType::f16:
      return put(array, index, f16_bits(static_cast<float>(value)));
    case DType::bf16:
      return put(array, index, bf16_bits(static_cast<float>(value)));
    case DType::int8:
      return put(array, index, static_cast<std::int8_t>(std::lrint(rounding::int8(value))));
    default:
      throw std::logic_error(concat("there are no arrays of ", dtype));
  }
}

double load_element(DType dtype, const void* array, Count index) {
  switch (dtype) {
    case DType::f64:
      return get<double>(array, index);
    case DType::f32:
      return get<float>(array, index);
    case DType::f16:
      return from_f16_bits(get<std::uint16_t>(array, index));
    case DType::bf16:
      return from_bf16_bits(get<std::uint16_t>(array, index));
    case DType::int8:
      return get<std::int8_t>(array, index);
    default:
      throw std::logic_error(concat("there are no arrays of ", dtype));
  }
}

}  // namespace ridgebench
