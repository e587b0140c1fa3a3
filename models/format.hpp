#pragma once
#include <array>
#include <cstddef>
#include <cstdint>

#include "models/count.hpp"
#include "models/names.hpp"

namespace ridgebench {

/// Conversions round to nearest even, and overflow to infinity.
[[nodiscard]] std::uint16_t f16_bits(float value);
[[nodiscard]] std::uint16_t bf16_bits(float value);
[[nodiscard]] float from_f16_bits(std::uint16_t bits);
[[nodiscard]] float from_bf16_bits(std::uint16_t bits);

/// Each gives the nearest value that the format holds, before any block scale. Those of 8 bits or
/// fewer saturate.
namespace rounding {
[[nodiscard]] double f64(double value);
[[nodiscard]] double f32(double value);
[[nodiscard]] double f16(double value);
[[nodiscard]] double bf16(double value);
[[nodiscard]] double int8(double value);
[[nodiscard]] double tf32(double value);
[[nodiscard]] double e4m3(double value);
[[nodiscard]] double e2m1(double value);
[[nodiscard]] double int4(double value);
}  // namespace rounding

/// A number format: how wide its elements are, and which values they hold.
struct Format {
  const char* name;
  int bits;
  int precision;  ///< Bits of magnitude that it keeps, the implicit one included.
  double (*round)(double value);
  int block = 1;              ///< How many elements share a scale.
  int scale_bits = 0;         ///< 0 for a format without block scales.
  bool storage_only = false;  ///< No chip computes in it.

  /// The storage for so many elements, with their scales. Throws InputError on overflow.
  [[nodiscard]] Count bytes(Count elements) const;
  [[nodiscard]] constexpr double bytes_per_element() const {
    return (bits + static_cast<double>(scale_bits) / block) / 8;
  }
};

inline constexpr std::array kFormats{
    Format{.name = "f64", .bits = 64, .precision = 53, .round = rounding::f64},
    Format{.name = "f32", .bits = 32, .precision = 24, .round = rounding::f32},
    Format{.name = "f16", .bits = 16, .precision = 11, .round = rounding::f16},
    Format{.name = "bf16", .bits = 16, .precision = 8, .round = rounding::bf16},
    Format{.name = "int8", .bits = 8, .precision = 7, .round = rounding::int8},
    Format{.name = "tf32", .bits = 32, .precision = 11, .round = rounding::tf32},
    Format{.name = "fp8", .bits = 8, .precision = 4, .round = rounding::e4m3},
    Format{.name = "nvfp4",
           .bits = 4,
           .precision = 2,
           .round = rounding::e2m1,
           .block = 16,
           .scale_bits = 8},
    Format{.name = "mxfp4",
           .bits = 4,
           .precision = 2,
           .round = rounding::e2m1,
           .block = 32,
           .scale_bits = 8},
    Format{.name = "int4",
           .bits = 4,
           .precision = 3,
           .round = rounding::int4,
           .block = 128,
           .scale_bits = 16,
           .storage_only = true},
};

/// A row of `kFormats`. The enumerators are the first rows; a later row needs one only if code
/// names it.
enum class DType : std::uint8_t { f64, f32, f16, bf16, int8, tf32, fp8, nvfp4, mxfp4, int4 };

[[nodiscard]] constexpr const Format& format_of(DType dtype) {
  return kFormats[static_cast<std::size_t>(dtype)];
}

constexpr auto names(DType /*tag*/) {
  std::array<const char*, kFormats.size()> all{};
  for (std::size_t row = 0; row < all.size(); ++row) all[row] = kFormats[row].name;
  return all;
}

inline constexpr auto kEveryDType = [] {
  std::array<DType, kFormats.size()> all{};
  for (std::size_t row = 0; row < all.size(); ++row) all[row] = static_cast<DType>(row);
  return all;
}();

/// Whether arrays of it exist in this program. The functions below take only these.
[[nodiscard]] constexpr bool has_arrays(DType dtype) { return dtype <= DType::int8; }

/// The stride of an array, in bytes. Traffic and capacity are counted with `Format::bytes`.
[[nodiscard]] constexpr Count element_size(DType dtype) { return format_of(dtype).bits / 8; }

/// Writes `value`, rounded, as element `index` of an array.
void store_element(DType dtype, void* array, Count index, double value);
[[nodiscard]] double load_element(DType dtype, const void* array, Count index);

}  // namespace ridgebench
