#include "compiler/stored_graph.hpp"

#include <algorithm>
#include <map>

#include "models/counts.hpp"

namespace ridgebench {
namespace {

using Entries = std::vector<std::array<Count, 3>>;

Entries entries_of(const Plan& plan, TensorRole role) {
  Entries entries;
  std::map<TensorId, Count> numbers;
  for (Count i = 0; i < std::ssize(plan.nodes); ++i) {
    auto tensors = plan.read_by(plan.nodes[i], role);
    std::ranges::sort(tensors, {}, [&](TensorId id) { return plan.tensors[id].name; });
    for (const TensorId tensor : tensors) {
      const Count number = numbers.try_emplace(tensor, std::ssize(numbers)).first->second;
      entries.push_back({i, number, plan.tensors[tensor].shape.elements()});
    }
  }
  return entries;
}

void attach(Graph& graph, const Entries& entries, TensorRole role) {
  const bool cache = role == TensorRole::kv_cache;
  std::map<Count, TensorId> tensors;
  for (const auto& [node, number, elements] : entries) {
    if (node < 0 || node >= std::ssize(graph.nodes) || elements < 0) {
      throw InputError(concat(graph.name, ": no layer ", node, " has ", elements,
                              cache ? " cached keys and values" : " weights"));
    }
    if (!tensors.contains(number)) {
      const auto batch_axis = cache ? std::optional<std::size_t>(0) : std::nullopt;
      tensors[number] = graph.add({std::to_string(number), role, {{elements}, batch_axis}});
    }
    graph.nodes[node].inputs.push_back(graph.whole(tensors[number]));
  }
}

/// The migration of a graph that has no `caches`: they are the keys and values that an attention
/// layer does not get over its edges.
Entries caches_behind_edges(const Graph& graph) {
  Entries caches;
  for (Count i = 0; i < std::ssize(graph.nodes); ++i) {
    const Node& node = graph.nodes[i];
    if (!node.layer || !std::holds_alternative<Attention>(*node.layer) || node.inputs.empty())
      continue;
    Count missing = counts_of(*node.layer).inputs;
    for (const TensorView& input : node.inputs)
      missing -= std::min(missing, input.shape.elements());
    if (missing > 0) caches.push_back({i, i, missing});
  }
  return caches;
}

}  // namespace

StoredGraph store(const Plan& plan) {
  StoredGraph stored{.weights = entries_of(plan, TensorRole::weight),
                     .caches = entries_of(plan, TensorRole::kv_cache)};
  const auto producers = producers_of(plan);
  for (Count to = 0; to < std::ssize(producers); ++to) {
    for (const auto& [from, elements] : producers[to])
      stored.edges.push_back({static_cast<Count>(from), to, elements});
  }
  return stored;
}

Graph restore(const std::string& name, const std::vector<StoredLayer>& layers,
              const std::optional<StoredGraph>& stored) {
  Graph graph{.name = name, .fused = true};
  for (const StoredLayer& each : layers) {
    if (stored) {
      graph.add(each.name, each.layer, {});
    } else {
      graph.add_with_weights(each.name, each.layer, {});
    }
    graph.nodes.back().count = each.count;
  }
  if (!stored) return graph;
  for (const auto& [from, to, elements] : stored->edges) {
    if (from < 0 || from >= to || to >= std::ssize(layers) || elements < 0) {
      throw InputError(concat(name, ": its edge of ", elements, " elements from ", from, " to ", to,
                              " leads to no later layer"));
    }
    graph.nodes[to].inputs.push_back({graph.nodes[from].outputs.front(), {{elements}, 0}});
  }
  attach(graph, stored->caches ? *stored->caches : caches_behind_edges(graph),
         TensorRole::kv_cache);
  attach(graph, stored->weights, TensorRole::weight);
  return graph;
}

}  // namespace ridgebench
