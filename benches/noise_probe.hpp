#pragma once
#include <algorithm>
#include <functional>

#include "backends/cache_entry.hpp"
#include "benches/timing.hpp"

namespace ridgebench {

/// A short probe with its best time, which shows when something else is slowing the machine.
struct NoiseProbe {
  Probe probe;
  Seconds best;
  CacheEntry log{};      ///< Recent runs' readings, for `Drift`.
  bool on_host = false;  ///< The device is the host's threads, which other processes can delay.

  /// The machine's present speed, as a share of its best.
  [[nodiscard]] double read() const;
};

/// Below this share the machine counts as disturbed.
inline constexpr double kCalmShare = 0.8;

struct ProbedTiming {
  Timing timing;
  double share = 0;  ///< The lower of the readings before and after it.

  /// The machine's speed, also counting the time that other processes took.
  [[nodiscard]] double calm() const { return std::min(share, timing.served_share); }
};

/// Waits for a quiet machine and repeats disturbed timings, within a budget for the whole run.
/// Disturbances last seconds, so the time that undisturbed layers do not use is saved for later
/// ones.
class RetryBudget {
 public:
  /// `budget` is the time for which one layer is timed.
  explicit RetryBudget(Seconds budget) : budget_(budget.value), left_(kFirstBudgets * budget_) {}

  /// Waits until the machine is calm, calls `time`, and repeats if it did not stay calm. It keeps
  /// the timing with the best probe readings, not the best time, which would select for luck. One
  /// call of `time` takes `part` of a layer's budget.
  [[nodiscard]] ProbedTiming time_when_calm(const std::function<double()>& read_probe,
                                            const std::function<Timing()>& time, double part = 1);

 private:
  static constexpr double kFirstBudgets = 60;
  static constexpr double kBudgetsPerLayer = 3;

  double budget_;
  double left_;  ///< Seconds.
};

}  // namespace ridgebench
