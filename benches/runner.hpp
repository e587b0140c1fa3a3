#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "benches/measurement.hpp"
#include "benches/requests.hpp"
#include "benches/wattage.hpp"
#include "models/workload.hpp"

namespace ridgebench {

struct RunOptions {
  std::optional<DType> dtype = std::nullopt;    ///< Absent: by `precision`, or else native.
  std::optional<int> precision = std::nullopt;  ///< The fastest dtype of at least so many bits.
  Cache cache{};
  std::string impl{};  ///< Empty: the fastest that checks. "all": a record for each.
  int threads = 0;
  bool check = false;  ///< Run emulators for values too. Real devices are always checked.
  std::optional<double> tdp_w = std::nullopt;  ///< The watts of whatever is not metered.
  Seconds budget{0.1};                         ///< Of timing, for each measured layer.
  Seconds energy_window{0};                    ///< Of metering, for each; 0 takes the TDP instead.
};

/// Turns layers into records on one device. Whatever goes wrong with a layer ends in its record.
class Runner {
 public:
  /// Measures a real device's roofs, unless they are cached. Throws InputError for a bad option.
  Runner(std::shared_ptr<const Backend> backend, RunOptions options);

  [[nodiscard]] const Backend& backend() const { return *backend_; }

  /// Absent if the device is unavailable, or they could not be measured; every record says which.
  [[nodiscard]] const std::optional<Roofs>& roofs() const { return roofs_; }

  /// Records for node `index`: one, or with `impl` "all" one for each implementation.
  [[nodiscard]] std::vector<Record> run(const Workload& workload, std::size_t index) const;

  /// The same for several nodes, whose rounds take turns. Only one is in memory at a time. Each
  /// goes to `finished` as soon as it is done.
  void run(const Workload& workload, std::span<const std::size_t> indices,
           const std::function<void(std::size_t, std::vector<Record>)>& finished) const;

 private:
  /// One implementation of one layer.
  struct Attempt {
    Record record;
    std::optional<Request> request = std::nullopt;  ///< Absent once the record is final.
    std::optional<Measurement> measurement = std::nullopt;
  };

  [[nodiscard]] std::vector<Attempt> attempts_for(const Workload& workload,
                                                  std::size_t index) const;
  [[nodiscard]] std::optional<DType> dtype_for(const Layer& layer) const;
  /// Takes one round of a real device, or else finishes the record.
  void advance(Attempt& attempt) const;
  [[nodiscard]] Answer answer_to(const Attempt& attempt) const;

  std::shared_ptr<const Backend> backend_;
  RunOptions options_;
  std::optional<Roofs> roofs_;
  std::string why_no_roofs_;
  std::optional<Gauge> gauge_;
  // Only real devices change these, and they run one layer at a time.
  mutable Patience patience_;
  mutable std::optional<Wattage> wattage_;
};

}  // namespace ridgebench
