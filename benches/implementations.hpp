#pragma once
#include <string>
#include <vector>

#include "backends/backend.hpp"

namespace ridgebench {

/// What `RunOptions::impl` selects. Empty if a real device lacks the one that is asked for.
[[nodiscard]] std::vector<std::string> chosen_implementations(const Backend& backend,
                                                              const Layer& layer,
                                                              const std::string& asked);

}  // namespace ridgebench
