#pragma once
#include "backends/figures.hpp"

namespace ridgebench::analytic {

/// What timings of one GPU's silicon settled: the figures that no datasheet gives, and the errors
/// on the rows that were set aside.
struct Fit {
  Figures figures;
  std::vector<ValidatedError> errors{};
};

[[nodiscard]] Fit v100_fit();
[[nodiscard]] Fit a100_fit();
[[nodiscard]] Fit h100_fit();

}  // namespace ridgebench::analytic
