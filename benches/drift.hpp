#pragma once
#include <vector>

#include "backends/cache_entry.hpp"

namespace ridgebench {

/// How a machine's speed wanders over seconds and between runs, which no short timing can see in
/// its own repetitions. Both figures are relative.
struct Drift {
  double spread = 0;  ///< A standard deviation of the recent readings of its gauge.
  double offset = 0;  ///< Of the present reading from their median.
};

/// From positive readings of any one unit. Too few give a cautious, assumed spread.
[[nodiscard]] Drift drift_of(std::vector<double> recent, double present);

/// The same, from the readings that runs on this machine keep in `log`.
[[nodiscard]] Drift logged_drift(const CacheEntry& log, double present);

/// Adds a reading, unless the latest is very recent.
void log_reading(const CacheEntry& log, double reading);

}  // namespace ridgebench
