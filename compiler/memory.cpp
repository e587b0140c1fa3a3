#include "compiler/memory.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "models/counts.hpp"

namespace ridgebench {
namespace {

class Residents {
 public:
  Residents(const Plan& plan, MemoryPlan& memory) : plan_(plan), memory_(memory) {}

  void add_all() {
    for (std::size_t i = 0; i < plan_.nodes.size(); ++i) add_those_of(i);
    // Weights that no kernel reads, as behind an unknown operator, take room all the same.
    for (TensorId id = 0; id < plan_.tensors.size(); ++id) {
      if (plan_.tensors[id].role == TensorRole::weight && !entries_.contains(id))
        use(0, id, &Precision::weights);
    }
    const double biases_and_norms = real(plan_.parameters.value_or(0)) - weights_;
    if (biases_and_norms > 0) add_parameters({biases_and_norms, 0, &Precision::activations});
  }

 private:
  void add_those_of(std::size_t i) {
    const PlanNode& node = plan_.nodes[i];
    for (const TensorId id : plan_.read_by(node, TensorRole::weight))
      use(i, id, &Precision::weights);
    const auto caches = plan_.read_by(node, TensorRole::kv_cache);
    for (const TensorId id : caches) use(i, id, &Precision::kv_cache);
    for (const TensorId id : node.outputs) {
      if (plan_.tensors[id].role != TensorRole::kv_cache) continue;
      // A cache that is made from another is the same one, written in place.
      if (!caches.empty()) entries_.try_emplace(id, entries_.at(caches.front()));
      use(i, id, &Precision::kv_cache);
      double& elements = memory_.resident[entries_.at(id)].elements;
      elements = std::max(elements, real(plan_.tensors[id].shape.elements()));
    }
  }

  void use(std::size_t node, TensorId id, DType Precision::* format) {
    const auto [entry, added] = entries_.try_emplace(id, memory_.resident.size());
    if (!added) {
      auto& used = memory_.resident_of[node];
      if (std::ranges::count(used, entry->second) == 0) used.push_back(entry->second);
      return;
    }
    const Tensor& tensor = plan_.tensors[id];
    const Resident resident{real(tensor.shape.elements()), node, format, storage_of(tensor)};
    if (tensor.role == TensorRole::kv_cache) return add(resident);
    weights_ += resident.elements;
    add_parameters(resident);
  }

  void add_parameters(const Resident& values) {
    add(values);
    if (plan_.pass == Pass::training) add({values.elements, values.node, &Precision::activations});
  }

  void add(const Resident& resident) {
    memory_.resident_of[resident.node].push_back(memory_.resident.size());
    memory_.resident.push_back(resident);
  }

  const Plan& plan_;
  MemoryPlan& memory_;
  std::map<TensorId, std::size_t> entries_;
  double weights_ = 0;
};

/// Each node's result, until its last reader. The backward pass needs a result of every repeat.
std::vector<LiveRange> results_of(const Plan& plan) {
  const auto producers = producers_of(plan);
  std::vector<LiveRange> results;
  std::vector<bool> kept(plan.nodes.size());
  std::vector<bool> read(plan.nodes.size());
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    const PlanNode& node = plan.nodes[i];
    const bool resident =
        node.phase == TrainingPhase::weight_gradient ||
        (!node.outputs.empty() && plan.tensors[node.outputs.front()].role == TensorRole::kv_cache);
    results.push_back({resident ? 0 : real(counts_of(node.layer).outputs), i, i});
    for (const Producer& producer : producers[i]) {
      results[producer.node].last = i;
      read[producer.node] = true;
      if (node.gradient_of && !plan.nodes[producer.node].gradient_of) kept[producer.node] = true;
    }
    // The gradient that reaches an unconnected layer has the size of its result.
    if (node.gradient_of && !read[*node.gradient_of]) results[*node.gradient_of].last = i;
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (kept[i]) results[i].elements *= real(plan.nodes[i].count);
  }
  return results;
}

/// The inputs, from their first reader to their last. Training keeps them to the end.
void add_inputs(const Plan& plan, std::vector<LiveRange>& ranges) {
  std::map<TensorId, std::size_t> entries;
  for (std::size_t i = 0; i < plan.nodes.size(); ++i) {
    const PlanNode& node = plan.nodes[i];
    const bool kept = plan.pass == Pass::training && !is_grid(node.layer);
    const std::size_t last = kept ? plan.nodes.size() - 1 : i;
    if (const auto elements = unnamed_inputs(plan, node))
      ranges.push_back({real(*elements) * real(kept ? node.count : 1), i, last});
    for (const TensorId id : plan.read_by(node, TensorRole::input)) {
      const auto [entry, added] = entries.try_emplace(id, ranges.size());
      if (added) ranges.push_back({real(plan.tensors[id].shape.elements()), i});
      ranges[entry->second].last = last;
    }
  }
}

}  // namespace

std::optional<Count> unnamed_inputs(const Plan& plan, const PlanNode& node) {
  if (node.gradient_of) return std::nullopt;
  Count elements = counts_of(node.layer).inputs;
  for (const TensorView& input : node.inputs) {
    const TensorRole role = plan.tensors[input.tensor].role;
    if (role == TensorRole::input || role == TensorRole::activation) return std::nullopt;
    if (role == TensorRole::kv_cache) elements -= std::min(elements, input.shape.elements());
  }
  return elements;
}

MemoryPlan plan_memory(const Plan& plan) {
  if (plan.nodes.empty()) return {};
  MemoryPlan memory{.resident_of = std::vector<std::vector<std::size_t>>(plan.nodes.size()),
                    .activations = results_of(plan)};
  add_inputs(plan, memory.activations);
  Residents(plan, memory).add_all();
  return memory;
}

double MemoryUse::all_resident() const {
  return std::accumulate(resident.begin(), resident.end(), 0.0);
}

double MemoryUse::peak() const {
  return all_resident() + (live.empty() ? 0 : std::ranges::max(live));
}

MemoryUse memory_use(const MemoryPlan& memory, std::span<const Precision> precisions) {
  MemoryUse use;
  for (const auto& [elements, node, format, storage] : memory.resident)
    use.resident.push_back(std::ceil(elements * storage.width_in(precisions[node].*format)));
  use.live.resize(precisions.size() + 1);  // First the change at each node.
  for (const auto& [elements, first, last] : memory.activations) {
    const double bytes =
        std::ceil(elements * format_of(precisions[first].activations).bytes_per_element());
    use.live[first] += bytes;
    use.live[last + 1] -= bytes;
  }
  use.live.pop_back();
  std::partial_sum(use.live.begin(), use.live.end(), use.live.begin());
  return use;
}

}  // namespace ridgebench
