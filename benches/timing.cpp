#include "benches/timing.hpp"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <exception>
#include <mutex>
#include <thread>

#include "benches/statistics.hpp"
#include "models/interruption.hpp"

namespace ridgebench {
namespace {

constexpr Count kFewestRepetitions = 3;
constexpr double kShortestIteration = 200e-6;

// nvbench's threshold and pause.
constexpr double kThrottledShare = 0.75;
constexpr auto kThrottlePause = std::chrono::milliseconds(50);
constexpr Count kMostPauses = 3;

/// Half of a 95% interval of the median. From six samples on it lies between two order statistics,
/// whatever their distribution, so a preempted repetition cannot widen it. Fewer take Student's t.
double half_interval(const std::vector<double>& sorted) {
  const std::size_t count = sorted.size();
  const auto n = static_cast<double>(count);
  std::size_t outside = 0;  // Samples at each end that the median may lie among, with p <= 2.5%.
  double chance = std::exp2(-n);
  double tail = chance;
  while (tail <= 0.025) {
    ++outside;
    chance *= (n + 1) / static_cast<double>(outside) - 1;
    tail += chance;
  }
  if (outside > 0) return (sorted[count - outside] - sorted[outside - 1]) / 2;

  return student_t(count) * standard_deviation(sorted) / std::sqrt(n);
}

class Collector final : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration && run.iterations > 0) {
        samples.push_back(run.real_accumulated_time / real(run.iterations));
      }
    }
  }

  std::vector<double> samples;
};

/// Google Benchmark takes its flags' defaults from BENCHMARK_* variables, which could have it write
/// a file, skip the run or exit. A version that lacks one of these flags passes over it.
void override_environment() {
  // The library keeps a pointer to the first.
  static std::vector<std::string> words{"ridgebench",
                                        "--benchmark_out=",
                                        "--benchmark_out_format=json",
                                        "--benchmark_format=console",
                                        "--benchmark_color=false",
                                        "--benchmark_time_unit=",
                                        "--benchmark_list_tests=false",
                                        "--benchmark_dry_run=false",
                                        "--benchmark_min_time=",
                                        "--benchmark_min_warmup_time=0",
                                        "--benchmark_perf_counters=",
                                        "--v=0"};
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  int count = static_cast<int>(words.size());
  benchmark::Initialize(&count, arguments.data());
}

Seconds one_iteration(Launcher& launcher, Cache cache, Count launches) {
  stop_if_interrupted();
  if (cache.cold()) launcher.evict_weights();
  return {launcher.run(launches).value / real(launches)};
}

Seconds unthrottled_iteration(Launcher& launcher, Cache cache, Count launches,
                              Throttling& throttling) {
  while (true) {
    const Seconds time = one_iteration(launcher, cache, launches);
    const auto share = launcher.clock_share();
    if (!share) return time;
    const bool throttled = *share < kThrottledShare;
    if (!throttled || throttling.dropped == kMostPauses) {
      throttling.add({.kept = throttled ? 1 : 0, .least_share = share});
      return time;
    }
    ++throttling.dropped;
    std::this_thread::sleep_for(kThrottlePause * throttling.dropped);
  }
}

}  // namespace

void Throttling::add(const Throttling& other) {
  dropped += other.dropped;
  kept += other.kept;
  if (!least_share || (other.least_share && other.least_share < least_share)) {
    least_share = other.least_share;
  }
}

Timing summarise(std::vector<double> samples) {
  if (samples.size() < 2) throw std::logic_error("a spread needs at least two repetitions");
  for (const double sample : samples) {
    if (!std::isfinite(sample) || sample <= 0) {
      throw std::runtime_error(concat("the device's clock gave a time of ", sample, " s"));
    }
  }
  auto sorted = samples;
  std::ranges::sort(sorted);
  const double median = median_of(sorted);
  return {{median}, half_interval(sorted) / median, std::move(samples)};
}

Count launches_per_iteration(Launcher& launcher, Cache cache) {
  if (cache.cold()) return 1;
  stop_if_interrupted();
  const double turn = std::max(launcher.run(cache.copies).value, 1e-8);
  return cache.copies * static_cast<Count>(std::ceil(kShortestIteration / turn));
}

void run_iterations(benchmark::State& state, Launcher& launcher, Cache cache, Count launches,
                    Throttling& throttling) {
  while (state.KeepRunning()) {
    state.SetIterationTime(unthrottled_iteration(launcher, cache, launches, throttling).value);
  }
}

Timing time_launcher(Launcher& launcher, Cache cache, Seconds budget, Count most_repetitions) {
  static std::mutex registry;  // Google Benchmark's list is global.
  const std::scoped_lock lock(registry);
  static std::once_flag overridden;
  std::call_once(overridden, override_environment);

  // The warm-up also measures an iteration's wall time, which unlike manual time includes cache
  // flushes.
  using Clock = std::chrono::steady_clock;
  const Count launches = launches_per_iteration(launcher, cache);
  const auto start = Clock::now();
  double elapsed = 0;
  double warm_ups = 0;
  while (warm_ups == 0 || elapsed < budget.value / 10) {
    one_iteration(launcher, cache, launches);
    ++warm_ups;
    elapsed = std::chrono::duration<double>(Clock::now() - start).count();
  }
  const auto affordable = static_cast<Count>(budget.value / (elapsed / warm_ups));
  const Count repetitions = std::clamp(affordable, kFewestRepetitions, most_repetitions);

  Throttling throttling;
  // An exception must not unwind through the library, which also aborts if repetitions differ in
  // their iterations. So after a failure each still counts them all, and launches nothing.
  std::exception_ptr failure;
  const auto body = [&](benchmark::State& state) {
    while (state.KeepRunningBatch(state.max_iterations)) {
      try {
        for (Count i = 0; i < state.max_iterations && !failure; ++i) {
          state.SetIterationTime(
              unthrottled_iteration(launcher, cache, launches, throttling).value);
        }
      } catch (...) {
        failure = std::current_exception();
      }
    }
  };
  benchmark::RegisterBenchmark("ridgebench-layer", body)
      ->UseManualTime()
      ->Iterations(std::max<Count>(1, affordable / repetitions))
      ->Repetitions(static_cast<int>(repetitions))
      ->ReportAggregatesOnly(false);
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector, "^ridgebench-layer");
  benchmark::ClearRegisteredBenchmarks();
  if (failure) std::rethrow_exception(failure);
  Timing timing = summarise(std::move(collector.samples));
  timing.throttling = throttling;
  return timing;
}

}  // namespace ridgebench
