#pragma once
#include <string>
#include <vector>

#include "models/training.hpp"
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
  double latency_s_ = 0;    ///< Of all hops together.
};

/// A workload in one pass, shared among chips.
class Step {
 public:
  /// Throws InputError if the chips cannot share the batch.
  Step(const Workload& workload, Pass pass, Count chips);

  /// What one chip runs.
  [[nodiscard]] const Workload& share() const { return share_; }

  /// Turns one chip's record of a node of `share` into that of the whole cluster.
  [[nodiscard]] Record finish(Record record, const Cluster& cluster) const;

 private:
  Pass pass_;
  Lowered whole_;
  Workload share_;
  double summed_ = 0;  ///< Elements, over all nodes.
};

}  // namespace ridgebench
