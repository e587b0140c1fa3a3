#include "compiler/passes.hpp"

namespace ridgebench {

Plan place_operands(Plan plan) {
  const auto producers = producers_of(plan);
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    for (const Producer& producer : producers[i])
      plan.nodes[i].input_place = plan.nodes[producer.node].output_place = Place::between_kernels;
  }
  return plan;
}

}  // namespace ridgebench
