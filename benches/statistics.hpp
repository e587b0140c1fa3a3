#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

namespace ridgebench {

[[nodiscard]] inline double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// The sample standard deviation. It needs at least two values.
[[nodiscard]] inline double standard_deviation(const std::vector<double>& values) {
  const auto n = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / n;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (n - 1));
}

/// The standard deviation of the logarithms, so that twice as slow and twice as fast weigh the
/// same.
[[nodiscard]] inline double relative_deviation(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return standard_deviation(values);
}

/// The 97.5% point of Student's t for the mean of `count` values; past six, within 1%.
[[nodiscard]] inline double student_t(std::size_t count) {
  constexpr std::array kFew{12.706, 4.303, 3.182, 2.776, 2.571};
  const auto freedom = static_cast<double>(count - 1);
  return count - 2 < kFew.size() ? kFew.at(count - 2) : 1.96 + (2.37 + 3 / freedom) / freedom;
}

}  // namespace ridgebench
