#pragma once
#include "roofline/advice/network.hpp"
#include "roofline/device.hpp"

namespace ridgebench::advice {

/// A device on offer.
struct Candidate {
  Device device;
  std::optional<double> price_per_hour{};
  std::optional<double> memory_bytes_per_s{};
  double launch_s = 0;
  /// Its link to the host, if that was measured.
  std::optional<double> link_bytes_per_s{};
  std::optional<double> link_latency_s{};

  [[nodiscard]] bool is_host() const { return device.chip == Chip::cpu; }
};

/// The seconds that a dtype's bytes take to and from the host; kNever if they overfill the device.
[[nodiscard]] double dtype_surcharge_s(const Network& network, const Candidate& candidate,
                                       DType dtype);

}  // namespace ridgebench::advice
