#pragma once
#include <functional>

#include "benches/runner.hpp"

namespace ridgebench {

/// A workload runs in one dtype for its stencils, and one for its other layers. Either is absent if
/// the device has none that is wide enough.
struct DTypeChoice {
  std::optional<DType> neural;
  std::optional<DType> stencils;

  [[nodiscard]] std::optional<DType> of(const Layer& layer) const {
    return is_grid(layer) ? stencils : neural;
  }
};

/// The formats of each node. Where there is no dtype, the device's native one stands in.
[[nodiscard]] std::vector<Precision> precisions_of(const Plan& plan, const Runner& runner,
                                                   const DTypeChoice& dtypes);

/// Seconds that a dtype costs beyond the neural layers' times; infinite if it is ruled out.
using Surcharge = std::function<double(DType)>;

/// The runner's default dtypes; or under a precision, those in which the plan is fastest. To find
/// those, a real device times some of its layers.
[[nodiscard]] DTypeChoice choose_dtypes(const Plan& plan, const Runner& runner,
                                        const Surcharge& surcharge = {});

}  // namespace ridgebench
