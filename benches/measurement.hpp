#pragma once
#include <optional>
#include <vector>

#include "benches/drift.hpp"
#include "benches/noise_probe.hpp"
#include "models/reference.hpp"

namespace ridgebench {

/// One layer's checks and timing on a real device, in rounds.
///
/// Repetitions that follow each other share their memory's pages and their neighbours on the
/// machine, so they agree better than two runs do. On a device with a gauge, each round of a small
/// layer therefore takes a new launcher, and other layers' rounds may come between them.
class Measurement {
 public:
  /// `gauge` and `patience` must outlive it.
  Measurement(Request request, Seconds budget, const std::optional<Gauge>& gauge,
              Patience& patience);

  /// Times one round, or all that are left, between two checks. Throws if an output is wrong.
  void take(Launcher& launcher);

  /// Whether the interval is narrow enough, or the budget is spent.
  [[nodiscard]] bool done() const;

  [[nodiscard]] Timing timing() const;
  [[nodiscard]] bool gauged() const { return gauge_->has_value(); }
  [[nodiscard]] std::size_t rounds() const { return rounds_.size(); }
  /// The median over the rounds of `GaugedTiming::calm`.
  [[nodiscard]] double machine_speed() const;
  [[nodiscard]] const Drift& drift() const { return drift_; }
  [[nodiscard]] double largest_error() const { return error_; }

 private:
  void time_round(Launcher& launcher);
  void find_drift(const Gauge& gauge);
  [[nodiscard]] std::vector<double> results() const;

  Request request_;
  Seconds budget_;
  const std::optional<Gauge>* gauge_;
  Patience* patience_;
  std::optional<Expected> expected_;
  double error_ = 0;
  std::size_t planned_ = 1;  ///< Rounds.
  std::vector<GaugedTiming> rounds_;
  Drift drift_;
};

/// Half of a 95% interval that is meant to hold for other runs, relative to the median. `results`
/// are the rounds' medians, or the repetitions of a single round.
[[nodiscard]] double half_interval_between_runs(const std::vector<double>& results, Drift drift);

}  // namespace ridgebench
