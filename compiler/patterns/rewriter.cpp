#include "compiler/patterns/rewriter.hpp"

#include <algorithm>
#include <utility>

namespace ridgebench {

Rewriter::Rewriter(Graph graph)
    : graph_(std::move(graph)),
      readers_(graph_.count_readers()),
      makers_(graph_.tensors.size()),
      readers_of_outputs_(graph_.nodes.size()),
      removed_(graph_.nodes.size()) {
  for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
    for (const TensorId output : graph_.nodes[i].outputs) {
      makers_[output] = i;
      readers_of_outputs_[i] += readers_[output];
    }
  }
}

const Node* Rewriter::maker(const TensorView& view, const Node& reader) const {
  const auto index = makers_[view.tensor];
  if (!index || *index >= index_of(reader)) return nullptr;
  const Node& node = graph_.nodes[*index];
  return node.count == reader.count && node.op != Operator::unknown ? &node : nullptr;
}

const Node* Rewriter::sole_maker(const TensorView& view, const Node& reader) const {
  const Node* node = maker(view, reader);
  const bool alone = node != nullptr && node->outputs.size() == 1 && readers_[view.tensor] == 1;
  return alone && size_of(*node) == view.shape.elements() ? node : nullptr;
}

Count Rewriter::size_of(const Node& node) const {
  return node.outputs.empty() ? 0 : graph_.tensors[node.outputs[0]].shape.elements();
}

const TensorView* Rewriter::only_variable(const Node& node) const {
  const TensorView* found = nullptr;
  for (const TensorView& input : node.inputs) {
    if (graph_.tensors[input.tensor].is_stored()) continue;
    if (found != nullptr) return nullptr;
    found = &input;
  }
  return found;
}

bool Rewriter::constants_within(const Node& node, Count most) const {
  return std::ranges::all_of(node.inputs, [&](const TensorView& input) {
    return input.shape.known &&
           (!graph_.tensors[input.tensor].is_stored() || input.shape.elements() <= most);
  });
}

bool Rewriter::is_view(const Node& node) const {
  if (node.op == Operator::unknown || (node.layer && node.op != Operator::concat)) return false;
  const TensorView* x = only_variable(node);
  return x != nullptr && node.outputs.size() == 1 && x->shape.elements() == size_of(node);
}

bool Rewriter::is_scaling(const Node& node) const {
  if (!is_one_of(node, {Operator::multiply, Operator::divide})) return false;
  const TensorView* x = only_variable(node);
  return x != nullptr && (node.op == Operator::multiply || x == node.inputs.data()) &&
         constants_within(node, 1);
}

TensorId Rewriter::add(Tensor tensor) {
  readers_.push_back(0);
  makers_.emplace_back();
  return graph_.add(std::move(tensor));
}

void Rewriter::add_reader(TensorId id) {
  ++readers_[id];
  if (const auto index = makers_[id]) ++readers_of_outputs_[*index];
}

void Rewriter::drop_readers(std::vector<TensorId> ids) {
  while (!ids.empty()) {
    const TensorId id = ids.back();
    ids.pop_back();
    --readers_[id];
    const auto index = makers_[id];
    if (!index || --readers_of_outputs_[*index] > 0) continue;
    removed_[*index] = true;
    for (const TensorView& input : graph_.nodes[*index].inputs) ids.push_back(input.tensor);
  }
}

void Rewriter::replace(const Node& node, Node with) {
  for (const TensorView& input : with.inputs) add_reader(input.tensor);
  std::vector<TensorId> dropped;
  dropped.reserve(node.inputs.size());
  for (const TensorView& input : node.inputs) dropped.push_back(input.tensor);
  graph_.nodes[index_of(node)] = std::move(with);
  drop_readers(std::move(dropped));
}

void Rewriter::absorb(const Node& maker, const Node& reader) {
  const std::size_t index = index_of(maker);
  const TensorId output = reader.outputs[0];
  graph_.nodes[index].outputs[0] = output;
  makers_[output] = index;
  readers_of_outputs_[index] += readers_[output] - 1;
  removed_[index_of(reader)] = true;
}

void Rewriter::remove(const Node& node) {
  removed_[index_of(node)] = true;
  for (const TensorView& input : node.inputs) drop_readers({input.tensor});
}

void Rewriter::replace_output(std::size_t place, TensorId with) {
  add_reader(with);
  drop_readers({std::exchange(graph_.outputs[place], with)});
}

Graph Rewriter::finish() && {
  std::vector<Node> kept;
  for (Node& node : graph_.nodes) {
    if (!is_removed(node)) kept.push_back(std::move(node));
  }
  graph_.nodes = std::move(kept);
  return std::move(graph_);
}

bool is_one_of(const Node& node, std::initializer_list<Operator> ops) {
  return std::ranges::find(ops, node.op) != ops.end();
}

}  // namespace ridgebench
