#pragma once
#include <compare>

namespace ridgebench {

/// A number with a unit, so that a bandwidth passed for a peak does not compile.
template <class Tag>
struct Quantity {
  double value{};
  constexpr auto operator<=>(const Quantity&) const = default;
};

using Seconds = Quantity<struct SecondsTag>;
using OpsPerByte = Quantity<struct OpsPerByteTag>;
using OpsPerSecond = Quantity<struct OpsPerSecondTag>;
using BytesPerSecond = Quantity<struct BytesPerSecondTag>;

constexpr OpsPerByte operator/(OpsPerSecond compute, BytesPerSecond bandwidth) {
  return {compute.value / bandwidth.value};
}

inline constexpr double kKiB = 1024;
inline constexpr double kMiB = 1024 * kKiB;
inline constexpr double kGiB = 1024 * kMiB;

}  // namespace ridgebench
