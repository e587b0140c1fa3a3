#include "models/graph_list.hpp"

#include "models/batch.hpp"

namespace ridgebench {

void GraphList::append(const Graph& part, Count count) {
  const bool agrees = graph_.nodes.empty() || graph_.usual_runtime == part.usual_runtime;
  graph_.usual_runtime = agrees ? part.usual_runtime : "";
  std::vector<TensorId> ids;
  const std::size_t known_weights = weights_.size();
  for (Tensor tensor : part.tensors) {
    TensorId id = graph_.tensors.size();
    if (tensor.role == TensorRole::weight) {
      if (!part.weights_source.empty()) tensor.name.insert(0, part.weights_source + '/');
      id = weights_.try_emplace(tensor.name, id).first->second;
    }
    if (id == graph_.tensors.size()) graph_.add(std::move(tensor));
    ids.push_back(id);
  }
  for (Node node : part.nodes) {
    if (!part.name.empty()) node.name.insert(0, part.name + '/');
    node.count = product({node.count, count});
    for (TensorView& input : node.inputs) input.tensor = ids[input.tensor];
    for (TensorId& output : node.outputs) output = ids[output];
    graph_.nodes.push_back(std::move(node));
  }
  for (const TensorId output : part.outputs) graph_.outputs.push_back(ids[output]);
  for (const auto& warning : part.warnings)
    graph_.warnings.push_back(concat(part.name, ": ", warning));
  graph_.complete = graph_.complete && part.complete;
  if (weights_.size() > known_weights) {
    const WeightCounts own = weights_of(part);
    const Count more = part.parameters.value_or(sum({own.products, own.tables}));
    if (part.parameters && !graph_.parameters) {
      const WeightCounts all = weights_of(graph_);
      graph_.parameters = sum({all.products, all.tables}) - own.products - own.tables;
    }
    if (graph_.parameters) graph_.parameters = sum({*graph_.parameters, more});
  }
  if (!has_batch(part)) return;
  graph_.fixed_batch = graph_.fixed_batch && part.fixed_batch;
  graph_.batch = !has_batch_ || graph_.batch == part.batch ? part.batch : std::nullopt;
  has_batch_ = true;
}

}  // namespace ridgebench
