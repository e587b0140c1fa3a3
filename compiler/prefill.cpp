#include "compiler/prefill.hpp"

#include <algorithm>

#include "compiler/passes.hpp"

namespace ridgebench {

Count count_prefill_layers(const Plan& plan) {
  const auto last = std::ranges::find_if(plan.nodes, [&](const PlanNode& node) {
    return std::ranges::count(node.outputs, plan.outputs.at(0)) > 0;
  });
  return std::min(last - plan.nodes.begin() + 1, std::ssize(plan.nodes));
}

std::optional<Plan> prefill_of_one_prompt(const Plan& plan) {
  if (!plan.generation || plan.generation->prompts == plan.chips) return std::nullopt;
  Plan prefill = plan;
  prefill.nodes.erase(prefill.nodes.begin() + plan.generation->prefill_layers, prefill.nodes.end());
  prefill.outputs.resize(1);
  prefill.generation = {.prefill_layers = plan.generation->prefill_layers};
  for (PlanNode& node : prefill.nodes) node.unsharded.reset();
  prefill = share_batch(std::move(prefill), plan.generation->prompts / plan.chips);
  prefill.chips = 1;
  return prefill;
}

}  // namespace ridgebench
