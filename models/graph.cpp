#include "models/graph.hpp"

#include "models/counts.hpp"

namespace ridgebench {
namespace {

/// In the layouts of `layer.hpp`.
TensorShape output_shape(const Layer& layer) {
  const auto image = [](Count batch, const std::array<Count, 3>& size, Count channels) {
    return TensorShape{{batch, size[0], size[1], size[2], channels}, 0};
  };
  return std::visit(
      Overloaded{
          [](const Gemm& g) { return TensorShape{{g.batch, g.m, g.n}, g.batch == 1 ? 1 : 0}; },
          [&](const Conv& conv) { return image(conv.batch, conv.output_size(), conv.out); },
          [&](const Pool& pool) { return image(pool.batch, pool.output_size(), pool.channels); },
          [](const Recurrent& r) {
            return TensorShape{{r.steps, r.batch, r.directions, r.hidden}, 1};
          },
          [](const Attention& a) { return TensorShape{{a.batch, a.heads, a.q, a.dim}, 0}; },
          [](const Moe& moe) { return TensorShape{{moe.tokens, moe.hidden}, 0}; },
          [](const AllReduce& all) { return TensorShape{{all.size}, 0}; },
          [](const Norm& norm) { return TensorShape{{norm.rows, norm.width}, 0}; },
          [](const Eltwise& eltwise) { return TensorShape{{eltwise.size}, 0}; },
          [](const Embedding& table) { return TensorShape{{table.lookups, table.dim}, 0}; },
          [](const Stencil& stencil) { return TensorShape{{counts_of(stencil).outputs}}; },
          [](const Elastic& step) { return TensorShape{{counts_of(step).outputs}}; },
      },
      layer);
}

}  // namespace

Count TensorShape::elements() const {
  Count total = known ? 1 : 0;
  for (const Count size : dims) total = product({total, size});
  return total;
}

TensorId Graph::add(Tensor tensor) {
  tensors.push_back(std::move(tensor));
  return tensors.size() - 1;
}

std::vector<const TensorView*> Graph::variables_of(const Node& node) const {
  std::vector<const TensorView*> variables;
  for (const TensorView& input : node.inputs) {
    if (!tensors[input.tensor].is_stored()) variables.push_back(&input);
  }
  return variables;
}

std::vector<int> Graph::count_readers() const {
  std::vector<int> readers(tensors.size());
  for (const TensorId output : outputs) ++readers[output];
  for (const Node& node : nodes) {
    for (const TensorView& input : node.inputs) ++readers[input.tensor];
  }
  return readers;
}

TensorId Graph::add(std::string node_name, const Layer& layer, std::vector<TensorView> inputs,
                    Count count) {
  validate(layer);
  const TensorId output = add({.shape = output_shape(layer)});
  nodes.push_back({std::move(node_name), layer, std::move(inputs), {output}, count});
  return output;
}

TensorId Graph::add_with_weights(std::string node_name, const Layer& layer,
                                 std::vector<TensorView> inputs, Count count) {
  const Counts counts = counts_of(layer);
  // Attention that no other layer gives keys and values has them in a cache, one for each repeat.
  if (const auto* attention = std::get_if<Attention>(&layer);
      attention != nullptr && inputs.empty()) {
    const Count batch = attention->batch;
    const Count each = counts.keys_and_values / batch;
    const TensorId cache = add({.role = TensorRole::kv_cache, .shape = {{batch, count, each}, 0}});
    inputs.push_back({cache, {{batch, each}, 0}});
  }
  if (counts.weights > 0) {
    const Count elements = product({counts.table > 0 ? counts.table : counts.weights, count});
    inputs.push_back(whole(add({std::to_string(nodes.size()), TensorRole::weight, {{elements}}})));
  }
  return add(std::move(node_name), layer, std::move(inputs), count);
}

Graph graph_of(const Layer& layer) {
  Graph graph{.name = to_text(layer)};
  graph.add_with_weights(graph.name, layer, {});
  return graph;
}

WeightCounts weights_of(const Graph& graph) {
  std::vector<bool> multiplied(graph.tensors.size());
  for (const Node& node : graph.nodes) {
    if (node.layer && std::holds_alternative<Embedding>(*node.layer)) continue;
    for (const TensorView& input : node.inputs) multiplied[input.tensor] = true;
  }
  WeightCounts counts;
  for (TensorId id = 0; id < graph.tensors.size(); ++id) {
    if (graph.tensors[id].role != TensorRole::weight) continue;
    Count& total = multiplied[id] ? counts.products : counts.tables;
    total = sum({total, graph.tensors[id].shape.elements()});
  }
  return counts;
}

}  // namespace ridgebench
