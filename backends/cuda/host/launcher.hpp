#pragma once
#include "backends/cuda/host/job.hpp"
#include "backends/cuda/host/power_meter.hpp"

namespace ridgebench::cuda {

/// Runs the plan that the request names, or else the fastest, which is found once for each GPU.
[[nodiscard]] std::unique_ptr<Launcher> make_launcher(std::unique_ptr<Job> job,
                                                      const PowerMeter& meter);

}  // namespace ridgebench::cuda
