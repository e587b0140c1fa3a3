#include "compiler/plan.hpp"

#include <map>

#include "compiler/precision.hpp"

namespace ridgebench {

Kernel PlanNode::kernel(Precision precision) const {
  Kernel made(layer, precision);
  made.inputs.place = made.kv_cache.place = input_place;
  made.outputs.place = output_place;
  return made;
}

std::vector<TensorId> Plan::read_by(const PlanNode& node, TensorRole role) const {
  std::vector<TensorId> found;
  for (const TensorView& input : node.inputs) {
    if (tensors[input.tensor].role == role) found.push_back(input.tensor);
  }
  return found;
}

std::vector<std::vector<Producer>> producers_of(const Plan& plan) {
  std::vector<std::optional<std::size_t>> makers(plan.tensors.size());
  std::vector<std::vector<Producer>> producers(plan.nodes.size());
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    std::map<std::size_t, Count> read;
    for (const TensorView& input : plan.nodes[i].inputs) {
      if (const auto maker = makers[input.tensor])
        read[*maker] = sum({read[*maker], input.shape.elements()});
    }
    for (const auto& [node, elements] : read) producers[i].push_back({node, elements});
    for (const TensorId output : plan.nodes[i].outputs) makers[output] = i;
  }
  return producers;
}

std::vector<std::size_t> first_alike(const Plan& plan, bool and_places) {
  std::map<std::pair<std::string, OwnFormats>, std::size_t> firsts;
  std::vector<std::size_t> alike;
  for (const PlanNode& node : plan.nodes) {
    std::string key = to_text(node.layer);
    if (and_places)
      key += {static_cast<char>(node.input_place), static_cast<char>(node.output_place)};
    const auto first =
        firsts.try_emplace({std::move(key), own_formats(plan.tensors, node)}, alike.size());
    alike.push_back(first.first->second);
  }
  return alike;
}

}  // namespace ridgebench
