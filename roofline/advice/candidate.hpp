#pragma once
#include <functional>
#include <memory>

#include "roofline/advice/network.hpp"
#include "roofline/device.hpp"

namespace ridgebench::advice {

class StoredRecords;

/// A device in the comparison.
struct Candidate {
  Device device;
  bool has_int8 = false;
  std::optional<double> memory_bytes_per_s{};
  double launch_s = 0;
  /// Its link to the host, if that was measured.
  std::optional<double> link_bytes_per_s{};
  std::optional<double> link_latency_s{};

  /// The numbers of its chips that can be joined into one machine, rising.
  std::vector<Count> machine_sizes{1};

  /// Set if its times come from stored results. It then needs no trials.
  std::shared_ptr<const StoredRecords> stored{};
  /// The time of one layer on its own, given in its text form. Empty for stored results.
  std::function<std::optional<double>(const std::string&, DType)> predict_s{};

  [[nodiscard]] bool is_host() const { return device.chip == Chip::cpu; }
  /// Whether further trials on it are quick.
  [[nodiscard]] bool predicts() const {
    return !stored && device.provenance != Provenance::measured;
  }
  /// Infinite if it is unknown.
  [[nodiscard]] double capacity_bytes() const;
};

[[nodiscard]] double element_bytes(DType dtype);

/// What these formats, one for each layer, cost beyond the layers' times: the seconds that the
/// network's inputs and outputs take on the host link. Infinite if it does not fit in memory.
[[nodiscard]] double dtype_surcharge_s(const Network& network, const Candidate& candidate,
                                       std::span<const Precision> precisions);

}  // namespace ridgebench::advice
