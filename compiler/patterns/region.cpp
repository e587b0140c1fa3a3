#include <algorithm>
#include <map>

#include "compiler/patterns/patterns.hpp"

namespace ridgebench {
namespace {

constexpr std::size_t kLargestRegion = 20;

/// How a region reads a tensor that it does not make.
struct OpenRead {
  TensorView view;
  int times = 0;
  int nodes = 0;
  const Node* last_reader = nullptr;
};

}  // namespace

bool Region::has(std::initializer_list<Operator> ops) const {
  return std::ranges::any_of(nodes, [&](const Node* node) { return is_one_of(*node, ops); });
}

Node Region::joined(const Layer& layer) const {
  return {nodes.back()->name, layer, {x}, nodes[0]->outputs, nodes[0]->count};
}

std::vector<Region> regions_ending_in(const Rewriter& net, const Node& last,
                                      std::initializer_list<Operator> ops) {
  std::vector<Region> regions;
  std::vector<const Node*> nodes;
  std::map<TensorId, OpenRead> open;
  const Count size = net.size_of(last);
  for (const Node* node = &last; size > 0 && nodes.size() < kLargestRegion;) {
    if (node->outputs.size() != 1 || !(is_one_of(*node, ops) || net.is_view(*node))) break;
    nodes.push_back(node);
    for (const TensorView* input : net.graph().variables_of(*node)) {
      OpenRead& read = open[input->tensor];
      read = {*input, read.times + 1, read.nodes + (read.last_reader == node ? 0 : 1), node};
    }
    if (open.empty()) break;
    if (const OpenRead& x = open.begin()->second;
        open.size() == 1 && x.nodes > 1 && x.view.shape.elements() == size) {
      regions.push_back({nodes, x.view});
    }
    // The tensor that is made last has all of its readers behind it.
    const auto latest = std::ranges::max_element(
        open, std::less{}, [&](const auto& each) { return net.maker(each.second.view, last); });
    node = net.maker(latest->second.view, last);
    if (node == nullptr || net.readers(latest->first) != latest->second.times) break;
    open.erase(latest);
  }
  return regions;
}

}  // namespace ridgebench
