#include "benches/metering.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <thread>

#include "models/interruption.hpp"

namespace ridgebench {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double kBurst = 0.02;  // Seconds of launches between syncs, which idle the device.
constexpr auto kPoll = std::chrono::milliseconds(2);
constexpr int kFewestUpdates = 10;
constexpr double kSlowestUpdate = 0.25;  // NVML's counter, the slowest known, takes 0.1 s.

double since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Update {
  double time = 0;
  double joules = 0;
  std::optional<double> watts;
};

/// The updates since the counter's last reset. `seen` counts those before it too.
std::vector<Update> watch(Launcher& launcher, const std::stop_token& stop, std::atomic<int>& seen) {
  const auto start = Clock::now();
  std::vector<Update> updates;
  for (auto last = launcher.joules(); !stop.stop_requested(); std::this_thread::sleep_for(kPoll)) {
    const auto joules = launcher.joules();
    if (!joules) continue;
    if (last && *joules < *last) updates.clear();
    if (last && *joules != *last) {
      updates.push_back({since(start), *joules, launcher.watts()});
      ++seen;
    }
    last = joules;
  }
  return updates;
}

/// The mean of the later half of the samples, since a sensor may average over the last second.
std::optional<double> mean_sample(std::span<const Update> updates) {
  const auto later = updates.subspan(updates.size() / 2);
  double total = 0;
  for (const Update& update : later) {
    if (!update.watts) return std::nullopt;
    total += *update.watts;
  }
  return total / real(std::ssize(later));
}

/// Meters from one update of the counter to another. `step` runs one burst, and returns its time
/// per launch. Each burst keeps the device working for `busy`.
template <class Step>
std::optional<Metered> meter_during(Launcher& launcher, Seconds window, Seconds busy, Step step) {
  if (!launcher.joules()) return std::nullopt;
  // Warm up until the clocks, the spinning threads and the sensor's own average have settled.
  for (const auto start = Clock::now(); since(start) < window.value / 5; stop_if_interrupted()) {
    step();
  }

  std::vector<Update> updates;
  std::atomic<int> seen = 0;
  std::jthread watcher([&](const std::stop_token& stop) { updates = watch(launcher, stop, seen); });
  const auto start = Clock::now();
  const auto needed = [&] {
    return std::max(window.value, seen > kFewestUpdates ? 0 : kSlowestUpdate * (seen + 1));
  };
  double steps = 0;
  double launch_sum = 0;
  for (; since(start) < needed(); stop_if_interrupted(), ++steps) launch_sum += step();
  const double busy_share = steps * busy.value / since(start);
  watcher.request_stop();
  watcher.join();

  if (updates.size() < 2) return std::nullopt;
  const double seconds = updates.back().time - updates.front().time;
  return Metered{.watts = (updates.back().joules - updates.front().joules) / seconds,
                 .launch = {launch_sum / steps},
                 .window = {seconds},
                 .updates = std::ssize(updates) - 1,
                 .busy_share = busy_share,
                 .sampled_watts = mean_sample(updates)};
}

}  // namespace

std::optional<Metered> meter(Launcher& launcher, Seconds launch, Seconds window) {
  const auto burst = static_cast<Count>(std::ceil(kBurst / std::max(launch.value, 1e-7)));
  return meter_during(launcher, window, {real(burst) * launch.value},
                      [&] { return launcher.sustain(burst).value / real(burst); });
}

std::optional<double> idle_watts(Launcher& launcher, Seconds window) {
  const auto idle = meter_during(launcher, window, {0}, [] {
    std::this_thread::sleep_for(std::chrono::duration<double>(kBurst));
    return 0.0;
  });
  return idle ? std::optional(idle->watts) : std::nullopt;
}

}  // namespace ridgebench
