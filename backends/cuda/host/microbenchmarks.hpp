#pragma once
#include "backends/backend.hpp"
#include "backends/cuda/host/gpu.hpp"

namespace ridgebench::cuda {

/// Peaks with and without tensor cores, the bandwidths of L2 and DRAM, and the cost of a launch.
[[nodiscard]] std::vector<Probe> roof_probes(const Gpu& gpu);

/// Bandwidth against stride and against resident threads, and throughput against divergence.
[[nodiscard]] std::vector<Curve> kernel_curves(const Gpu& gpu);

/// Copies to and from the host, and to each GPU that this one can reach directly.
[[nodiscard]] std::vector<Curve> link_curves(const Gpu& gpu);

}  // namespace ridgebench::cuda
