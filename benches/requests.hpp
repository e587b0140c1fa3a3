#pragma once
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "models/workload.hpp"

// The parts of a request that follow from a workload and from the user's choice.
namespace ridgebench {

/// The edges must be in the order of their `to`, as `fuse` makes them.
[[nodiscard]] Neighbours neighbours_of(const Workload& workload, std::size_t index);

/// What `RunOptions::impl` selects. Empty if a real device lacks the one that is asked for.
[[nodiscard]] std::vector<std::string> chosen_implementations(const Backend& backend,
                                                              const Layer& layer,
                                                              const std::string& asked);

}  // namespace ridgebench
