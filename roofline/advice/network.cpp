#include "roofline/advice/network.hpp"

#include <algorithm>
#include <map>

#include "models/counts.hpp"

namespace ridgebench::advice {
namespace {

void make_distinct(std::vector<std::size_t>& indices) {
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
}

std::vector<Edge> edges_of(const Workload& workload) {
  std::vector<Edge> edges = workload.edges;
  for (std::size_t i = 1; workload.edges.empty() && i < workload.nodes.size(); ++i)
    edges.push_back({i - 1, i, counts_of(workload.nodes[i - 1].layer).outputs});
  for (const Edge& edge : edges) {
    if (edge.from >= edge.to || edge.to >= workload.nodes.size() || edge.elements < 0) {
      throw InputError(concat(workload.name, ": its edge of ", edge.elements, " elements from ",
                              edge.from, " to ", edge.to, " leads to no later layer"));
    }
  }
  return edges;
}

struct Flow {
  double received = 0;
  double sent = 0;
  std::size_t last_reader = 0;  ///< 0 if there is none.
};

}  // namespace

Network network_of(const Workload& workload) {
  const std::size_t size = workload.nodes.size();
  Network network{.name = workload.name,
                  .layers = std::vector<NetworkLayer>(size),
                  .macs = counts_of(workload).macs,
                  .complete = workload.complete,
                  .assumed_chain = size > 1 && workload.edges.empty()};
  std::vector<Flow> flows(size);
  for (const auto& [from, to, elements] : edges_of(workload)) {
    network.layers[to].sources.push_back(from);
    flows[to].received += real(elements);
    flows[from].sent += real(elements);
    flows[from].last_reader = std::max(flows[from].last_reader, to);
  }

  std::map<std::string_view, std::size_t> ids;
  double waiting = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const Node& node = workload.nodes[i];
    const Counts counts = counts_of(node.layer);
    NetworkLayer& step = network.layers[i];
    step.name = node.name;
    step.layer = node.layer;
    step.text = to_text(node.layer);
    step.count = node.count;
    make_distinct(step.sources);
    step.sent = std::min(flows[i].sent, real(counts.outputs));
    // A stencil is a part of a long run, whose fields stay on the device.
    const bool stencil = is_grid(node.layer);
    // Indices are not counted, and all of them go with the first input.
    if (!stencil && step.sources.empty() && (i == 0 || counts.inputs > 0))
      step.from_host = real(counts.inputs);
    if (!stencil && flows[i].last_reader == 0) step.to_host = real(counts.outputs);

    for (const Weight& weight : node.weights) {
      const auto [id, added] = ids.try_emplace(weight.id, network.resident.size());
      if (added) network.resident.push_back(real(weight.elements));
      step.resident.push_back(id->second);
    }
    double inputs = real(counts.inputs);
    // Keys and values that no layer makes are the cache of earlier tokens.
    if (std::holds_alternative<Attention>(node.layer) && !workload.edges.empty() &&
        !step.sources.empty() && inputs > flows[i].received) {
      step.resident.push_back(network.resident.size());
      network.resident.push_back(inputs - flows[i].received);
      inputs = flows[i].received;
    }
    make_distinct(step.resident);

    step.live = std::max(waiting, inputs) + real(counts.outputs);
    waiting += step.sent;
    for (const std::size_t source : step.sources) {
      if (flows[source].last_reader == i) waiting -= network.layers[source].sent;
    }
  }
  return network;
}

std::optional<Workload> extrapolate(const Workload& one, const Workload& two, Count batch) {
  if (one.nodes.size() != two.nodes.size() || one.edges.size() != two.edges.size())
    return std::nullopt;
  Workload scaled = one;
  for (std::size_t i = 0; i < one.nodes.size(); ++i) {
    const Layer& layer = one.nodes[i].layer;
    if (one.nodes[i].count != two.nodes[i].count) return std::nullopt;
    if (two.nodes[i].layer == layer) continue;
    if (two.nodes[i].layer != with_batch_times(layer, 2)) return std::nullopt;
    scaled.nodes[i].layer = with_batch_times(layer, batch);
  }
  for (std::size_t i = 0; i < one.edges.size(); ++i) {
    const Count elements = one.edges[i].elements;
    if (two.edges[i].elements == elements) continue;
    if (two.edges[i].elements != product({elements, 2})) return std::nullopt;
    scaled.edges[i].elements = product({elements, batch});
  }
  return scaled;
}

}  // namespace ridgebench::advice
