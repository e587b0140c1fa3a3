#include "benches/drift.hpp"

#include <algorithm>
#include <cmath>

#include "benches/statistics.hpp"
#include "benches/stored_numbers.hpp"

namespace ridgebench {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kFewestReadings = 5;
constexpr std::ptrdiff_t kMostReadings = 12;
constexpr double kAssumedSpread = 0.04;  // As measured on a shared virtual machine.
constexpr auto kBetweenReadings = std::chrono::milliseconds(400);

}  // namespace

Drift drift_of(std::vector<double> recent, double present) {
  if (recent.size() < kFewestReadings) return {kAssumedSpread, 0};
  // From the quartiles, so that one busy moment does not widen the intervals of the next runs.
  constexpr double kNormalQuartileRange = 1.349;
  std::ranges::sort(recent);
  const std::size_t outside = (recent.size() - 1) / 4;
  return {std::log(recent[recent.size() - 1 - outside] / recent[outside]) / kNormalQuartileRange,
          std::log(present / median_of(recent))};
}

Drift logged_drift(const CacheEntry& log, double present) {
  return drift_of(load_numbers(log), present);
}

void log_reading(const CacheEntry& log, double reading) {
  std::error_code error;
  const auto written = fs::last_write_time(log.path(), error);
  const auto now = fs::file_time_type::clock::now();
  if (!error && written <= now && now < written + kBetweenReadings) return;

  std::vector<double> readings = load_numbers(log);
  readings.push_back(reading);
  readings.erase(readings.begin(), readings.end() - std::min(std::ssize(readings), kMostReadings));
  store_numbers(log, readings);
}

}  // namespace ridgebench
