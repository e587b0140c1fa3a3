#pragma once
#include <optional>
#include <span>
#include <vector>

#include "backends/backend.hpp"

namespace benchmark {
class State;
}

namespace ridgebench {

/// Iterations that ran well below the device's rated clock.
struct Throttling {
  Count dropped = 0;  ///< They were repeated after a pause.
  Count kept = 0;     ///< A device that stays slow is reported as it is.
  /// The lowest share of the rated clock among the kept iterations.
  std::optional<double> least_share = std::nullopt;

  void add(const Throttling& other);
};

struct Timing {
  Seconds median;
  double uncertainty = 0;       ///< Half of the 95% interval, relative to the median.
  std::vector<double> samples;  ///< Seconds per launch, one for each repetition.
  Throttling throttling{};
  double served_share = 1;  ///< See `Contention`. Known only where the host is the device.
};

/// The median of at least two repetitions, and its interval. Throws std::runtime_error unless all
/// are positive.
[[nodiscard]] Timing summarise(std::vector<double> samples);

/// How many launches one timed iteration holds: enough to dwarf the clock's own cost, or one if
/// each must start cold. It launches the layer to find out.
[[nodiscard]] Count launches_per_iteration(Launcher& launcher, Cache cache);

/// The body of a Google Benchmark with manual time. It reports seconds per launch.
void run_iterations(benchmark::State& state, Launcher& launcher, Cache cache, Count launches,
                    Throttling& throttling);

inline constexpr Count kMostRepetitions = 21;

/// Warms up, then repeats for about `budget` of wall time: at least three times, however long.
[[nodiscard]] Timing time_launcher(Launcher& launcher, Cache cache, Seconds budget,
                                   Count most_repetitions = kMostRepetitions);

}  // namespace ridgebench
