#pragma once
#include "backends/backend.hpp"
#include "backends/cpu/topology.hpp"

namespace ridgebench::cpu {

/// The micro-benchmarks behind the roofs, with working sets that follow from the caches' sizes.
[[nodiscard]] std::vector<Probe> make_probes(const std::vector<CacheLevel>& caches, int threads);

/// The probes for the dtypes under 32 bits that this processor can run layers in.
[[nodiscard]] std::vector<Probe> narrow_probes(const Probe& f32, int threads);

}  // namespace ridgebench::cpu
