#pragma once
#include <optional>
#include <string>

namespace ridgebench::cuda {

/// One board's sensors, through NVML, which comes with the driver and is loaded at run time.
/// Without it, or without that sensor, a reading is absent. Thread-safe.
class PowerMeter {
 public:
  /// NVML numbers GPUs in another order than CUDA, so it gets the PCI address.
  explicit PowerMeter(const std::string& bus_id);

  /// Energy since the driver was loaded. It is updated about every 100 ms.
  [[nodiscard]] std::optional<double> joules() const;
  /// On some boards, the mean of the last second.
  [[nodiscard]] std::optional<double> watts() const;
  [[nodiscard]] std::optional<double> limit_watts() const;

 private:
  [[nodiscard]] std::optional<double> watts_from(const char* function) const;

  void* library_;
  void* board_ = nullptr;
};

}  // namespace ridgebench::cuda
