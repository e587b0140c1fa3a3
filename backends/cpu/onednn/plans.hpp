#pragma once
#include <memory>

#include "backends/cpu/onednn/layers.hpp"
#include "backends/cpu/onednn/pipeline.hpp"

namespace ridgebench::cpu {

/// Builds the plan that the request names, or else the fastest, which is autotuned once per
/// process. Returns null if oneDNN has no kernel.
[[nodiscard]] std::unique_ptr<Pipeline> best_pipeline(const OnednnLayer& layer,
                                                      const Request& request);

}  // namespace ridgebench::cpu
