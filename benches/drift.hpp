#pragma once
#include <vector>

#include "backends/cache_entry.hpp"

namespace ridgebench {

/// How a machine's speed varies over seconds and between runs, which the repetitions of one short
/// timing cannot show. Both values are relative.
struct Drift {
  double spread = 0;  ///< The standard deviation of the noise probe's recent readings.
  double offset = 0;  ///< How far the present reading is from their median.
};

/// Estimates the drift from positive readings in any unit. With too few, it assumes a wide spread.
[[nodiscard]] Drift drift_of(std::vector<double> recent, double present);

/// The same, from the readings that runs on this machine keep in `log`.
[[nodiscard]] Drift logged_drift(const CacheEntry& log, double present);

/// Adds a reading, unless the latest is very recent.
void log_reading(const CacheEntry& log, double reading);

}  // namespace ridgebench
