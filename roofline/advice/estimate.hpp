#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/kernel.hpp"
#include "roofline/record.hpp"

namespace ridgebench::advice {

/// The part of a record that advice needs. Whole records of a large graph on every device would
/// take too much memory.
struct Estimate {
  DType dtype = DType::f32;
  Precision precision{dtype};  ///< The formats in which its tensors are held.
  std::optional<double> time_s{};
  std::optional<double> uncertainty{};
  std::optional<double> peak_fraction{};
  std::optional<PowerBasis> power_basis{};
  double power_w = 0;  ///< On `power_basis`.
  double idle_w = 0;
  std::optional<double> tdp_w{};
  bool failed = false;
  std::string why{};  ///< What sets its time in plain words, or why it has none.

  /// The relative error of its time, which is a default if it is unvalidated.
  [[nodiscard]] double margin() const;
  /// Absent if it has no watts on that basis.
  [[nodiscard]] std::optional<double> watts(std::optional<PowerBasis> basis) const;
};

[[nodiscard]] Estimate estimate_of(const Record& record, const Device& device);

/// One for each layer of a network, on one device. Equal layers share theirs.
using Estimates = std::vector<std::shared_ptr<const Estimate>>;

}  // namespace ridgebench::advice
