#pragma once
#include "backends/analytic/kernels.hpp"
#include "compiler/kernel.hpp"
#include "roofline/cache.hpp"

namespace ridgebench::analytic {

/// The cost of the kernels that a tuned library would run for the layer.
[[nodiscard]] Cost price(const Kernel& kernel, Cache cache, const KernelPricer& machine);

}  // namespace ridgebench::analytic
