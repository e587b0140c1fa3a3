#include "benches/measurement.hpp"

#include <algorithm>
#include <cmath>

#include "benches/check.hpp"
#include "benches/contention.hpp"
#include "benches/statistics.hpp"

namespace ridgebench {
namespace {

constexpr double kFewestRounds = 3;
constexpr double kMostRounds = 5;
constexpr double kShortestRound = 0.02;
constexpr double kLaunchesPerRound = 5;  // With the warm-up.
constexpr double kFillBytesPerS = 3e8;   // Filling operands; a larger layer keeps one launcher.
constexpr double kNarrowEnough = 0.01;

// One launch of a large grid outlasts the budget, and three would give a wide interval. So grids
// get a larger budget, which costs little beside filling and checking them.
constexpr double kGridLaunches = 12;
constexpr double kMostGridBudgets = 40;

// A median scatters 1.25 times as much as a mean. The rest allows for rounds not being independent,
// and was chosen on runs of five layers in a shared virtual machine.
constexpr double kWidening = 1.5;
constexpr double kNormal = 1.96;

/// A layer's drift as a multiple of the noise probe's. A compute-bound layer with few bytes is less
/// sensitive than the probe's loads, and so is a grid, which mostly waits for L3 or DRAM. Other
/// layers compete for both the core and memory. The factors were chosen as `kWidening` was.
double exposure(const Problem& problem) {
  const double bytes = problem.footprint();
  const bool dense = bytes <= 4 * kMiB && real(counts_of(problem.layer()).ops) >= 16 * bytes;
  return dense || is_grid(problem.layer()) ? 0.6 : 1.15;
}

}  // namespace

double half_interval_between_runs(const std::vector<double>& results, Drift drift) {
  const double own = kWidening * student_t(results.size()) * relative_deviation(results) /
                     std::sqrt(static_cast<double>(results.size()));
  return std::hypot(own, kNormal * drift.spread, drift.offset);
}

Measurement::Measurement(Request request, Seconds budget,
                         const std::optional<NoiseProbe>& noise_probe, RetryBudget& retries)
    : request_(std::move(request)),
      budget_(budget),
      noise_probe_(&noise_probe),
      retries_(&retries) {}

void Measurement::take(Launcher& launcher) {
  const Problem& problem = request_.problem;
  if (!expected_) expected_ = reference(problem);
  const Expected expected = allowing_for(launcher, problem, *expected_);
  const Seconds first = launcher.run(1);
  error_ = std::max(error_, check_output(launcher, expected));

  if (rounds_.empty() && has_noise_probe()) {
    // The first launch also faults the output's pages in, so a short one is taken again.
    const double launch = (first < budget_ ? launcher.run(1) : first).value;
    if (is_grid(problem.layer())) {
      budget_.value *= std::clamp(kGridLaunches * launch / budget_.value, 1.0, kMostGridBudgets);
    }
    const double most =
        std::min(std::clamp(budget_.value / kShortestRound, kFewestRounds, kMostRounds),
                 budget_.value / (kLaunchesPerRound * launch));
    planned_ = most < kFewestRounds ? 1 : static_cast<std::size_t>(most);
  }
  const double bytes = problem.footprint() * real(std::max<Count>(request_.cache.copies, 1));
  time_round(launcher);
  while (!done() && bytes > kFillBytesPerS * budget_.value) time_round(launcher);
  if (const auto& noise_probe = *noise_probe_; noise_probe && done()) find_drift(*noise_probe);
  if (!is_grid(problem.layer())) check_output(launcher, expected);
}

void Measurement::time_round(Launcher& launcher) {
  const auto parts = static_cast<double>(planned_);
  const auto repetitions = static_cast<Count>(std::ceil(real(kMostRepetitions) / parts));
  const auto& noise_probe = *noise_probe_;
  const auto time = [&] {
    const Contention contention;
    Timing timing = time_launcher(launcher, request_.cache, {budget_.value / parts}, repetitions);
    if (noise_probe && noise_probe->on_host) timing.served_share = contention.served_share();
    return timing;
  };
  rounds_.push_back(retries_->time_when_calm([&] { return noise_probe ? noise_probe->read() : 1; },
                                             time, 1 / parts));
}

void Measurement::find_drift(const NoiseProbe& noise_probe) {
  std::vector<double> shares(rounds_.size());
  std::ranges::transform(rounds_, shares.begin(), &ProbedTiming::share);
  while (shares.size() < 3)
    shares.push_back(noise_probe.read());  // One reading alone is too noisy.
  const double speed = median_of(std::move(shares));
  // In seconds, which stay valid if `best` changes.
  const double reading = noise_probe.best.value / speed;
  drift_ = logged_drift(noise_probe.log, reading);
  if (speed >= kCalmShare) log_reading(noise_probe.log, reading);
}

std::vector<double> Measurement::results() const {
  if (rounds_.size() == 1) return rounds_.front().timing.samples;
  std::vector<double> medians(rounds_.size());
  std::ranges::transform(rounds_, medians.begin(),
                         [](const ProbedTiming& round) { return round.timing.median.value; });
  return medians;
}

bool Measurement::done() const {
  return rounds_.size() >= planned_ || (static_cast<double>(rounds_.size()) >= kFewestRounds &&
                                        half_interval_between_runs(results(), {}) <= kNarrowEnough);
}

Timing Measurement::timing() const {
  if (!has_noise_probe()) return rounds_.at(0).timing;
  std::vector<double> samples;
  Throttling throttling;
  for (const auto& round : rounds_) {
    throttling.add(round.timing.throttling);
    samples.insert(samples.end(), round.timing.samples.begin(), round.timing.samples.end());
  }
  const Drift felt{exposure(request_.problem) * drift_.spread, drift_.offset};
  return {{median_of(samples)}, half_interval_between_runs(results(), felt), samples, throttling};
}

double Measurement::machine_speed() const {
  std::vector<double> shares(rounds_.size());
  std::ranges::transform(rounds_, shares.begin(), &ProbedTiming::calm);
  return median_of(std::move(shares));
}

}  // namespace ridgebench
