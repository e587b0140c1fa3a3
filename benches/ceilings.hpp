#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include "backends/backend.hpp"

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
};

/// `RIDGEBENCH_CACHE`, or else ridgebench/ in the user's cache folder. Empty if there is none.
[[nodiscard]] std::filesystem::path cache_folder();

/// A device's roofs. A real device's are measured once for each machine, thread count and set of
/// library versions, and kept in the cache folder; `afresh` measures and stores them again.
[[nodiscard]] Ceilings find_ceilings(const Backend& backend, int threads, bool afresh = false);

}  // namespace ridgebench
