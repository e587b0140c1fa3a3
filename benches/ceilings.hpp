#pragma once
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "benches/noise_probe.hpp"

namespace ridgebench {

/// The best that one probe reached: ops/s, bytes/s, or for a launch, seconds.
struct Reading {
  std::string roof;
  std::string kernel;
  double value = 0;
};

struct Ceilings {
  Roofs roofs;
  std::vector<Reading> readings;  ///< Empty for a predicted device.
  std::optional<NoiseProbe> noise_probe = std::nullopt;
  std::vector<std::string> warnings{};  ///< About roofs that are missing or implausible.
};

/// A device's roofs. A real device's are measured once for each machine, thread count and set of
/// library versions, and kept in the cache folder. They are measured again, and the best kept, if
/// the machine proves calmer than it was then. `afresh` measures and replaces them.
/// Throws std::runtime_error if the device is unavailable, or a probe cannot run.
[[nodiscard]] Ceilings find_ceilings(const Backend& backend, int threads, bool afresh = false);

/// Call this when a result exceeds a roof, as happens if another process took memory bandwidth
/// while the roofs were measured. It measures them again and keeps the best. Once that has raised
/// none, later calls use the stored roofs.
[[nodiscard]] Roofs roofs_after_being_passed(const Backend& backend, int threads);

/// The roofs of 1, 2, 4, ... host threads, below the count that `threads` asks for. Never cached.
[[nodiscard]] std::map<int, Roofs> roofs_below(const Backend& backend, int threads);

struct MeasuredCurve {
  std::string study;
  std::string series;
  std::string x_label;
  std::string unit;
  std::vector<double> x{};
  std::vector<double> y{};
  std::optional<std::string> reason = std::nullopt;  ///< Why the curve ends early, if it does.
};

struct Link {
  std::string name;
  double bytes_per_s = 0;  ///< The best at any size.
  double latency_s = 0;    ///< The time of the smallest transfer.
};

struct Characterisation {
  std::vector<Link> links;
  std::vector<MeasuredCurve> curves;
};

/// Measures the back end's curves, always afresh. One that fails loses no other.
[[nodiscard]] Characterisation characterise(const Backend& backend);

}  // namespace ridgebench
