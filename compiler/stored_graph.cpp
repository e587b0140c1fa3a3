#include "compiler/stored_graph.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/memory.hpp"
#include "models/counts.hpp"

namespace ridgebench {
namespace {

using Entries = std::vector<std::array<Count, 3>>;

/// The weights or the caches that each node uses.
Entries resident_entries(const MemoryPlan& memory, DType Precision::* format) {
  Entries entries;
  std::map<std::size_t, Count> numbers;
  for (Count i = 0; i < std::ssize(memory.resident_of); ++i) {
    for (const std::size_t id : memory.resident_of[i]) {
      if (memory.resident[id].format != format) continue;
      const Count number = numbers.try_emplace(id, std::ssize(numbers)).first->second;
      entries.push_back({i, number, static_cast<Count>(memory.resident[id].elements)});
    }
  }
  return entries;
}

void store_inputs_and_outputs(const Plan& plan, StoredGraph& stored) {
  std::map<TensorId, Count> numbers;
  const auto entry = [&](Count node, TensorId id) {
    const Count number = numbers.try_emplace(id, std::ssize(numbers)).first->second;
    return std::array{node, number, plan.tensors[id].shape.elements()};
  };
  const std::set outputs(plan.outputs.begin(), plan.outputs.end());
  for (Count i = 0; i < std::ssize(plan.nodes); ++i) {
    for (const TensorId id : plan.read_by(plan.nodes[i], TensorRole::input))
      stored.inputs.push_back(entry(i, id));
    for (const TensorId id : plan.nodes[i].outputs) {
      if (outputs.contains(id) && plan.tensors[id].role != TensorRole::kv_cache)
        stored.outputs.push_back(entry(i, id));
    }
  }
  for (TensorId id = 0; id < plan.tensors.size() && !plan.nodes.empty(); ++id) {
    if (plan.tensors[id].role == TensorRole::input && !numbers.contains(id))
      stored.inputs.push_back(entry(0, id));
  }
}

std::vector<StoredFormats> formats_of(const Plan& plan) {
  std::vector<StoredFormats> formats;
  for (Count i = 0; i < std::ssize(plan.nodes); ++i) {
    const OwnFormats own = own_formats(plan.tensors, plan.nodes[i]);
    const Storage weights = own.weights.value_or(Storage{});
    if (!own.quantised() && !weights.stays_wide) continue;
    formats.push_back({i, own.math, weights.format, weights.stored_width, weights.stays_wide,
                       own.kv_cache.value_or(Storage{}).format});
  }
  return formats;
}

void check_entry(const Graph& graph, Count node, Count elements, std::string_view what) {
  if (node < 0 || node >= std::ssize(graph.nodes) || elements < 0)
    throw InputError(concat(graph.name, ": no layer ", node, " has ", elements, ' ', what));
}

void attach(Graph& graph, const Entries& entries, TensorRole role, std::string_view what) {
  const auto batch_axis = role == TensorRole::weight ? std::nullopt : std::optional<std::size_t>(0);
  std::map<Count, TensorId> tensors;
  for (const auto& [node, number, elements] : entries) {
    check_entry(graph, node, elements, what);
    if (!tensors.contains(number))
      tensors[number] = graph.add({std::to_string(number), role, {{elements}, batch_axis}});
    graph.nodes[node].inputs.push_back(graph.whole(tensors[number]));
  }
}

void restore_formats(Graph& graph, const StoredFormats& formats) {
  const double width = formats.weight_bytes.value_or(1);
  if (formats.layer < 0 || formats.layer >= std::ssize(graph.nodes) || !(width > 0 && width <= 8)) {
    throw InputError(concat(graph.name, ": the formats of layer ", formats.layer,
                            " need such a layer, and up to 8 bytes a weight"));
  }
  Node& node = graph.nodes[formats.layer];
  node.math = formats.math;
  for (const TensorView& input : node.inputs) {
    Tensor& tensor = graph.tensors[input.tensor];
    if (tensor.role == TensorRole::kv_cache) tensor.format = formats.kv_cache;
    if (tensor.role != TensorRole::weight) continue;
    tensor.format = formats.weights;
    tensor.stored_width = formats.weight_bytes;
    tensor.stays_wide = formats.stays_wide;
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
  const MemoryPlan memory = plan_memory(plan);
  StoredGraph stored{.weights = resident_entries(memory, &Precision::weights),
                     .caches = resident_entries(memory, &Precision::kv_cache),
                     .formats = formats_of(plan),
                     .parameters = plan.parameters};
  store_inputs_and_outputs(plan, stored);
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
  attach(graph, stored->caches ? *stored->caches : caches_behind_edges(graph), TensorRole::kv_cache,
         "cached keys and values");
  attach(graph, stored->weights, TensorRole::weight, "weights");
  attach(graph, stored->inputs, TensorRole::input, "inputs");
  for (const auto& [node, number, elements] : stored->outputs) {
    check_entry(graph, node, elements, "outputs");
    graph.outputs.push_back(graph.add({.shape = {{elements}, 0}}));
    graph.nodes[node].outputs.push_back(graph.outputs.back());
  }
  for (const StoredFormats& formats : stored->formats) restore_formats(graph, formats);
  graph.parameters = stored->parameters;
  return graph;
}

}  // namespace ridgebench
