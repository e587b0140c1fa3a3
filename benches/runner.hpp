#pragma once
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "benches/measurement.hpp"
#include "benches/wattage.hpp"
#include "compiler/precision.hpp"
#include "compiler/workload.hpp"

namespace ridgebench {

struct Launch;
class RuntimeOnChip;

struct RunOptions {
  std::optional<DType> dtype = std::nullopt;    ///< Absent: by `precision`, or else native.
  std::optional<int> precision = std::nullopt;  ///< The fastest dtype of at least so many bits.
  Cache cache{};
  std::string impl{};  ///< Empty: the fastest that checks. "all": a record for each.
  int threads = 0;
  bool check = false;  ///< Run emulators for values too. Real devices are always checked.
  std::optional<double> tdp_w = std::nullopt;  ///< The watts of whatever is not metered.
  Seconds budget{0.1};                         ///< How long a real device times each layer.
  Seconds energy_window{0};                    ///< How long it meters each; 0 takes the TDP.
  std::optional<int> stencil_precision = std::nullopt;  ///< Replaces `precision` for stencils.
  std::optional<DType> weights =
      std::nullopt;  ///< How weights are stored, if not as they are used.
  std::optional<DType> kv_dtype = std::nullopt;  ///< The same for KV caches.
  /// The user did not ask for `precision`, so a quantised source's own formats come before it.
  bool default_precision = false;

  [[nodiscard]] bool keeps_own_formats() const {
    return !dtype && (!precision || default_precision);
  }
  [[nodiscard]] std::optional<int> precision_for(bool stencil) const {
    return stencil && stencil_precision ? stencil_precision : precision;
  }
};

/// One node of a plan, and how to run it.
struct KernelRun {
  const PlanNode* node = nullptr;
  std::optional<DType> dtype{};  ///< Absent if the device has none that is wide enough.
  bool brief = false;            ///< Only a rough time is wanted, to compare dtypes by.
  OwnFormats own{};
  const Launch* launch = nullptr;  ///< What the runtime makes of the node, if not one kernel.
};

/// Turns kernels into records on one device. Whatever goes wrong with one ends in its record.
/// `evaluate` runs whole plans with it.
class Runner {
 public:
  /// Measures a real device's roofs, unless they are cached. Throws InputError for a bad option.
  Runner(std::shared_ptr<const Backend> backend, RunOptions options);

  [[nodiscard]] const Backend& backend() const { return *backend_; }
  [[nodiscard]] const RunOptions& options() const { return options_; }

  /// Absent if the device is unavailable, or they could not be measured; every record says which.
  [[nodiscard]] const std::optional<Roofs>& roofs() const { return roofs_; }

  /// The options' dtype; under a precision, that of the highest peak; or else the device's own.
  [[nodiscard]] std::optional<DType> default_dtype(bool stencil) const;

  /// What the options ask of this device, with `dtype` as the arithmetic.
  [[nodiscard]] FormatChoice formats(DType dtype) const;

  /// The kernel as this device can run it, and notes on the formats that it widens.
  [[nodiscard]] std::pair<Kernel, std::vector<std::string>> kernel_for(const KernelRun& run) const;

  /// This device as a runtime drives it. It lives as long as the runner.
  [[nodiscard]] const RuntimeOnChip& under(const std::shared_ptr<const Runtime>& runtime) const;

  /// Records for node `index`: one, or with `impl` "all" one for each implementation.
  [[nodiscard]] std::vector<Record> run(const Workload& workload, std::size_t index) const;

  /// The same for several nodes, without their `workload` and `index`. On a real device their
  /// rounds take turns, and only one is in memory at a time. `finished` gets each one's position in
  /// `runs` as soon as it is done.
  void run(std::span<const KernelRun> runs,
           const std::function<void(std::size_t, std::vector<Record>)>& finished) const;

 private:
  /// One implementation of one kernel.
  struct Attempt {
    Record record;
    std::optional<Request> request = std::nullopt;  ///< Absent once the record is final.
    std::optional<Measurement> measurement = std::nullopt;
    const Launch* launch = nullptr;
  };

  [[nodiscard]] std::vector<Attempt> attempts_for(const KernelRun& run) const;
  /// Takes one round of a real device, or else finishes the record.
  void advance(Attempt& attempt, bool brief) const;

  std::shared_ptr<const Backend> backend_;
  RunOptions options_;
  std::optional<Roofs> roofs_;
  std::string why_no_roofs_;
  std::optional<NoiseProbe> noise_probe_;
  // Only real devices change these, and they run one layer at a time.
  mutable RetryBudget retries_;
  mutable RetryBudget brief_retries_;
  mutable std::optional<Wattage> wattage_;
  mutable std::mutex runtimes_mutex_;
  mutable std::map<std::string, std::shared_ptr<const RuntimeOnChip>>
      runtimes_;  ///< By their text.
};

}  // namespace ridgebench
