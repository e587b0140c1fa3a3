#pragma once
#include <algorithm>
#include <functional>

#include "backends/cache_entry.hpp"
#include "benches/timing.hpp"

namespace ridgebench {

/// A short probe with its best time, which shows when something else is slowing the machine.
struct Gauge {
  Probe probe;
  Seconds best;
  CacheEntry log{};      ///< Of recent runs' readings, for `Drift`.
  bool on_host = false;  ///< The device is the host's threads, which other processes can delay.

  /// The share of its best speed that the machine has now.
  [[nodiscard]] double read() const;
};

/// Below this share the machine counts as disturbed.
inline constexpr double kCalmShare = 0.8;

struct GaugedTiming {
  Timing timing;
  double share = 0;  ///< The lower of the readings before and after it.

  /// With the time that other processes took.
  [[nodiscard]] double calm() const { return std::min(share, timing.served_share); }
};

/// Times layers while the machine is calm, as far as a run can afford to wait. Disturbances last
/// seconds, so what calm layers do not need is saved up for those that meet one.
class Patience {
 public:
  /// `budget` is one layer's time for timing.
  explicit Patience(Seconds budget) : budget_(budget.value), left_(kFirstBudgets * budget_) {}

  /// Waits for calm, and calls `time` again if it did not last. It keeps the timing with the best
  /// readings, not the best time, so that luck is not selected for. `time` takes that `part` of
  /// a budget.
  [[nodiscard]] GaugedTiming time_when_calm(const std::function<double()>& read_gauge,
                                            const std::function<Timing()>& time, double part = 1);

 private:
  static constexpr double kFirstBudgets = 60;
  static constexpr double kBudgetsPerLayer = 3;

  double budget_;
  double left_;  ///< Seconds.
};

}  // namespace ridgebench
