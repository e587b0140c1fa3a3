#pragma once
#include "compiler/plan.hpp"

namespace ridgebench {

/// How many kernels run up to the plan's first output.
[[nodiscard]] Count count_prefill_layers(const Plan& plan);

/// The prefill of one prompt alone, if the plan has a `generation` that gives each chip several.
[[nodiscard]] std::optional<Plan> prefill_of_one_prompt(const Plan& plan);

}  // namespace ridgebench
