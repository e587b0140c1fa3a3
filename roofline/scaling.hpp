#pragma once
#include <string>
#include <vector>

#include "compiler/plan.hpp"
#include "roofline/record.hpp"
#include "roofline/units.hpp"

// Data parallelism: each chip runs its share of the batch with a copy of the weights, and then all
// sum their gradients. docs/training.md gives the model and what it leaves out.
namespace ridgebench {

/// Equal chips, and the links between them.
class Cluster {
 public:
  /// Throws InputError if the device has no links, or its pod has fewer chips.
  Cluster(const Device& device, Count chips);

  [[nodiscard]] Count chips() const { return chips_; }

  /// "a 4x4x4 torus", "a ring on PCIe"
  [[nodiscard]] const std::string& topology() const { return topology_; }

  /// Leaves on every chip the sum of a buffer of this size from each.
  [[nodiscard]] Seconds all_reduce(double bytes) const;

 private:
  Count chips_;
  std::string topology_ = "one chip";
  double bytes_per_s_ = 0;  ///< Out of one chip.
  double latency_s_ = 0;    ///< All hops together.
};

/// A plan on its chips.
class DataParallelism {
 public:
  /// Throws as `Cluster` does.
  DataParallelism(const Plan& plan, const Device& device);

  /// Turns one chip's record of that node into the record of all chips.
  void widen(Record& record, const PlanNode& node) const;

 private:
  Cluster cluster_;
  double all_reduced_ = 0;  ///< Elements, over all nodes.
};

}  // namespace ridgebench
