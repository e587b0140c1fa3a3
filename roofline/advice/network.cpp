#include "roofline/advice/network.hpp"

#include <algorithm>
#include <map>

#include "models/counts.hpp"

namespace ridgebench::advice {
namespace {

struct Flow {
  double sent = 0;
  std::size_t last_reader = 0;  ///< 0 if there is none.
};

}  // namespace

Network network_of(const Plan& plan) {
  const std::size_t size = plan.nodes.size();
  auto producers = producers_of(plan);
  const auto alike = first_alike(plan, true);
  Network network{.name = plan.name,
                  .layers = std::vector<NetworkLayer>(size),
                  .macs = plan.macs,
                  .complete = plan.complete,
                  .assumed_chain = size > 1 && std::ranges::all_of(producers, std::ranges::empty)};
  std::vector<Flow> flows(size);
  for (std::size_t i = 0; i < size; ++i) {
    if (alike[i] == i) ++network.distinct_layers;
    if (network.assumed_chain && i > 0)
      producers[i] = {{i - 1, counts_of(plan.nodes[i - 1].layer).outputs}};
    for (const auto& [from, elements] : producers[i]) {
      network.layers[i].sources.push_back(from);
      flows[from].sent += real(elements);
      flows[from].last_reader = i;
    }
  }

  std::map<TensorId, std::size_t> residents;
  double waiting = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const PlanNode& node = plan.nodes[i];
    const Counts counts = counts_of(node.layer);
    NetworkLayer& step = network.layers[i];
    step.name = node.name;
    step.layer = node.layer;
    step.text = to_text(node.layer);
    step.count = node.count;
    double inputs = real(counts.inputs);
    for (const TensorView& input : node.inputs) {
      const Tensor& tensor = plan.tensors[input.tensor];
      if (tensor.role != TensorRole::weight && tensor.role != TensorRole::kv_cache) continue;
      const double elements = real(tensor.shape.elements());
      const auto [resident, added] = residents.try_emplace(input.tensor, residents.size());
      if (added) network.resident.push_back(elements);
      step.resident.push_back(resident->second);
      if (tensor.role == TensorRole::kv_cache)
        inputs -= std::min(inputs, real(input.shape.elements()));
    }
    step.sent = std::min(flows[i].sent, real(counts.outputs));
    // A stencil is a part of a long run, whose fields stay on the device.
    const bool stencil = is_grid(node.layer);
    // Indices are not counted, and all of them go with the first input.
    if (!stencil && step.sources.empty() && (i == 0 || counts.inputs > 0)) step.from_host = inputs;
    if (!stencil && flows[i].last_reader == 0) step.to_host = real(counts.outputs);

    step.live = std::max(waiting, inputs) + real(counts.outputs);
    waiting += step.sent;
    for (const std::size_t source : step.sources) {
      if (flows[source].last_reader == i) waiting -= network.layers[source].sent;
    }
  }
  return network;
}

}  // namespace ridgebench::advice
