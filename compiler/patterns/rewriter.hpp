#pragma once
#include <initializer_list>
#include <optional>
#include <vector>

#include "models/graph.hpp"

namespace ridgebench {

/// A graph that knows who makes each tensor and how many read it, while patterns change it. No node
/// is added or moved, so the order of their addresses is the running order.
class Rewriter {
 public:
  explicit Rewriter(Graph graph);

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] Tensor& tensor(TensorId id) { return graph_.tensors[id]; }
  [[nodiscard]] bool is_removed(const Node& node) const { return removed_[index_of(node)]; }
  [[nodiscard]] int readers(TensorId id) const { return readers_[id]; }

  /// The node that makes a tensor, if it runs before `reader`, as often, and is not `unknown`.
  [[nodiscard]] const Node* maker(const TensorView& view, const Node& reader) const;

  /// The same, if that is all it makes and nothing else reads it.
  [[nodiscard]] const Node* sole_maker(const TensorView& view, const Node& reader) const;

  /// The elements of a node's first output.
  [[nodiscard]] Count size_of(const Node& node) const;

  /// The input of a node that has only one which is not stored.
  [[nodiscard]] const TensorView* only_variable(const Node& node) const;

  /// Whether none of a node's stored inputs has more elements than that.
  [[nodiscard]] bool constants_within(const Node& node, Count most) const;

  /// Whether it hands its one variable on as it is, as a cast or a reshape does.
  [[nodiscard]] bool is_view(const Node& node) const;

  /// Whether it multiplies or divides its one variable by a stored number.
  [[nodiscard]] bool is_scaling(const Node& node) const;

  TensorId add(Tensor tensor);

  /// Puts `with`, which has the same outputs, in the place of `node`. The nodes that so lose their
  /// last reader are removed, as are theirs.
  void replace(const Node& node, Node with);

  /// Removes `reader`, and lets the sole maker of its one variable make its outputs.
  void absorb(const Node& maker, const Node& reader);

  /// Nothing may read the node's outputs.
  void remove(const Node& node);

  void replace_output(std::size_t place, TensorId with);

  [[nodiscard]] Graph finish() &&;

 private:
  [[nodiscard]] std::size_t index_of(const Node& node) const { return &node - graph_.nodes.data(); }
  void add_reader(TensorId id);
  void drop_readers(std::vector<TensorId> ids);

  Graph graph_;
  std::vector<int> readers_;
  std::vector<std::optional<std::size_t>> makers_;
  // For each node:
  std::vector<int> readers_of_outputs_;
  std::vector<bool> removed_;
};

[[nodiscard]] bool is_one_of(const Node& node, std::initializer_list<Operator> ops);

/// The node's layer, if it is of that kind.
template <class Kind>
[[nodiscard]] const Kind* layer_as(const Node& node) {
  return node.layer ? std::get_if<Kind>(&*node.layer) : nullptr;
}

}  // namespace ridgebench
