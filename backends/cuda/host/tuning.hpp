#pragma once
#include <optional>
#include <string>

#include "backends/cuda/host/job.hpp"

// The plans that won, kept in the cache folder with one file for each kind of GPU.
namespace ridgebench::cuda {

/// The number of the plan that won for this request among these same plans, if they were timed.
[[nodiscard]] std::optional<int> recall_plan(const Job& job);

/// A cache that cannot be written only costs time, so failures are ignored.
void remember_plan(const Job& job, int plan);

}  // namespace ridgebench::cuda
