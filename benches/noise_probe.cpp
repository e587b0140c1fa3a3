#include "benches/noise_probe.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/interruption.hpp"

namespace ridgebench {
namespace {

constexpr double kProbeWindow = 1e-3;
constexpr double kReadingTime = 5 * kProbeWindow;  // Three windows, on a machine that is slow.
constexpr double kLaunchesAtLeast = 5;             // Per timing, including the warm-up.

}  // namespace

double NoiseProbe::read() const {
  stop_if_interrupted();
  const Probe::Timer timer = probe.prepare();
  const auto launches = static_cast<Count>(std::ceil(kProbeWindow / best.value));
  std::array times{timer(launches), timer(launches), timer(launches)};
  std::ranges::sort(times);
  return best.value * real(launches) / times[1].value;
}

ProbedTiming RetryBudget::time_when_calm(const std::function<double()>& read_probe,
                                         const std::function<Timing()>& time, double part) {
  left_ += kBudgetsPerLayer * part * budget_;
  ProbedTiming kept;
  double reading = read_probe();
  while (true) {
    while (reading < kCalmShare && left_ > 0) {
      left_ -= kReadingTime;
      reading = read_probe();
    }
    Timing timing = time();
    const double cost = std::max(part * budget_, kLaunchesAtLeast * timing.median.value);
    const double before = std::exchange(reading, read_probe());
    ProbedTiming latest{std::move(timing), std::min(before, reading)};
    if (latest.calm() > kept.calm()) kept = std::move(latest);
    if (kept.calm() >= kCalmShare || left_ < cost) return kept;
    left_ -= cost;
  }
}

}  // namespace ridgebench
