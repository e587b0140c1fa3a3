#include "models/graph_list.hpp"

#include "models/batch.hpp"

namespace ridgebench {

void GraphList::append(const Graph& part, Count count) {
  std::vector<TensorId> ids;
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
  graph_.quantised = graph_.quantised || part.quantised;
  if (!has_batch(part)) return;
  graph_.fixed_batch = graph_.fixed_batch && part.fixed_batch;
  graph_.batch = !has_batch_ || graph_.batch == part.batch ? part.batch : std::nullopt;
  has_batch_ = true;
}

}  // namespace ridgebench
