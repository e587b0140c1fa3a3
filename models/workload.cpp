#include "models/workload.hpp"

#include <set>

#include "models/counts.hpp"

namespace ridgebench {

WorkloadCounts counts_of(const Workload& workload) {
  WorkloadCounts total;
  std::set<std::string_view> seen;
  for (const auto& node : workload.nodes) {
    const Counts counts = counts_of(node.layer);
    total.macs = sum({total.macs, product({counts.macs, node.count})});
    total.ops = sum({total.ops, product({counts.ops, node.count})});
    Count& weights = counts.table > 0 ? total.embedding_weights : total.weights;
    for (const auto& weight : node.weights) {
      if (seen.insert(weight.id).second) weights = sum({weights, weight.elements});
    }
  }
  for (const auto& weight : workload.uncounted_weights) {
    if (seen.insert(weight.id).second) total.weights = sum({total.weights, weight.elements});
  }
  return total;
}

Node standalone_node(const std::string& name, const Layer& layer) {
  const Counts counts = counts_of(layer);
  Node node{name, layer};
  if (counts.weights > 0) node.weights = {{name, counts.table > 0 ? counts.table : counts.weights}};
  return node;
}

Workload single_layer(const Layer& layer) {
  const std::string text = to_text(layer);
  return {.name = text, .nodes = {standalone_node(text, layer)}};
}

}  // namespace ridgebench
