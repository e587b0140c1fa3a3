#include "benches/noise_probe.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/interruption.hpp"

namespace ridgebench {
namespace {

constexpr double kGaugeWindow = 1e-3;
constexpr double kReadingTime = 5 * kGaugeWindow;  // Three windows, on a machine that is slow.
constexpr double kLaunchesAtLeast = 5;             // In a timing, with its warm-up.

}  // namespace

double Gauge::read() const {
  stop_if_interrupted();
  const Probe::Timer timer = probe.prepare();
  const auto launches = static_cast<Count>(std::ceil(kGaugeWindow / best.value));
  std::array times{timer(launches), timer(launches), timer(launches)};
  std::ranges::sort(times);
  return best.value * real(launches) / times[1].value;
}

GaugedTiming Patience::time_when_calm(const std::function<double()>& read_gauge,
                                      const std::function<Timing()>& time, double part) {
  left_ += kBudgetsPerLayer * part * budget_;
  GaugedTiming kept;
  double reading = read_gauge();
  while (true) {
    while (reading < kCalmShare && left_ > 0) {
      left_ -= kReadingTime;
      reading = read_gauge();
    }
    Timing timing = time();
    const double cost = std::max(part * budget_, kLaunchesAtLeast * timing.median.value);
    const double before = std::exchange(reading, read_gauge());
    GaugedTiming latest{std::move(timing), std::min(before, reading)};
    if (latest.calm() > kept.calm()) kept = std::move(latest);
    if (kept.calm() >= kCalmShare || left_ < cost) return kept;
    left_ -= cost;
  }
}

}  // namespace ridgebench
