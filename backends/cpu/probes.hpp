#pragma once
#include "backends/backend.hpp"
#include "backends/cpu/topology.hpp"

namespace ridgebench::cpu {

/// The micro-benchmarks behind the roofs, with working sets that follow from the caches' sizes.
[[nodiscard]] std::vector<Probe> make_probes(const std::vector<CacheLevel>& caches, int threads);

/// Those for the dtypes below 32 bits that layers can run in here.
[[nodiscard]] std::vector<Probe> narrow_probes(const Probe& f32, int threads);

}  // namespace ridgebench::cpu
