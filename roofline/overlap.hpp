#pragma once
#include <algorithm>
#include <cmath>

namespace ridgebench {

/// The time of two things that run at once, and get in each other's way when both are busy. It is
/// a p-norm: their sum for an exponent of 1, and the longer of them as the exponent grows.
[[nodiscard]] inline double overlap(double one, double other, double exponent) {
  const double longer = std::max(one, other);
  if (longer == 0) return 0;
  return longer * std::pow(1 + std::pow(std::min(one, other) / longer, exponent), 1 / exponent);
}

}  // namespace ridgebench
