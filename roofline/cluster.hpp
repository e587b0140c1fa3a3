#pragma once
#include <string>
#include <vector>

#include "roofline/device.hpp"
#include "roofline/units.hpp"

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
  /// One way to run a collective. The library takes the fastest for each size.
  struct Algorithm {
    double latency_s = 0;
    double bytes_per_s = 0;  ///< Of the buffer.
  };

  Count chips_;
  std::string topology_ = "one chip";
  std::vector<Algorithm> algorithms_;
};

}  // namespace ridgebench
