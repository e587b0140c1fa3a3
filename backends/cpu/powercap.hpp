#pragma once
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "roofline/device.hpp"

namespace ridgebench::cpu {

/// RIDGEBENCH_POWERCAP, or else /sys/class/powercap.
[[nodiscard]] std::filesystem::path powercap_root();

/// The processors' RAPL energy counters, as Linux's powercap shows them: every package and its
/// DRAM, or where there is no package, the platform's `psys`.
class Powercap {
 public:
  explicit Powercap(const std::filesystem::path& root);

  /// The zones that it sums; or why it has none, and the remedy.
  [[nodiscard]] const std::string& summary() const { return summary_; }

  [[nodiscard]] PowerScope scope() const { return scope_; }

  /// The packages' rated watts, which need no permission. Absent unless every package has them.
  [[nodiscard]] std::optional<double> tdp_w() const { return tdp_w_; }

  /// A running sum, which is right if it is read at least once for each wrap of a counter. If one
  /// wraps at an unknown range the sum restarts at 0, so that no interval spans the loss. Absent if
  /// a counter cannot be read. Thread-safe.
  [[nodiscard]] std::optional<double> joules();

 private:
  struct Zone {
    std::filesystem::path counter;
    std::optional<double> range_uj;
    double last_uj = 0;
  };

  std::vector<Zone> zones_;
  std::string summary_;
  PowerScope scope_ = PowerScope::chip;
  std::optional<double> tdp_w_;
  std::mutex reading_;
  double sum_uj_ = 0;
};

}  // namespace ridgebench::cpu
