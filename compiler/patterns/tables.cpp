// A kernel knows a causal or windowed mask by a flag, and rotary tables are computed once for all
// steps. Their nodes stay in the graph without a layer, so that what they read is still read.
#include <algorithm>

#include "compiler/patterns/patterns.hpp"

namespace ridgebench {

void make_tables_free(Graph& graph) {
  const std::vector<int> readers = graph.count_readers();
  std::vector<int> as_table(graph.tensors.size());
  const auto is_table = [&](TensorId id) { return as_table[id] > 0; };
  const auto has_no_other_use = [&](TensorId id) { return as_table[id] == readers[id]; };
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const bool is_light = node->layer ? layer_as<Eltwise>(*node) != nullptr ||
                                            layer_as<Pool>(*node) != nullptr ||
                                            layer_as<Embedding>(*node) != nullptr
                                      : node->op != Operator::unknown;
    const bool is_free = is_light && std::ranges::any_of(node->outputs, is_table) &&
                         std::ranges::all_of(node->outputs, has_no_other_use);
    if (is_free) node->layer.reset();
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      const TensorId input = node->inputs[i].tensor;
      if (is_free || (node->op == Operator::rotary && i > 0) ||
          (node->op == Operator::attention && graph.tensors[input].mask)) {
        ++as_table[input];
      }
    }
  }
}

}  // namespace ridgebench
