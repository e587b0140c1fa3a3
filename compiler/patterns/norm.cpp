// A layer or RMS norm divides by the root of a mean of squares. PyTorch's exporters centre the
// values first, and scale them last. tf2onnx scales the reciprocal root, and ends in an addition;
// for Keras' fused kernel it ends in a batch norm that is given the row's own statistics.
#include <algorithm>

#include "compiler/patterns/patterns.hpp"

namespace ridgebench {
namespace {

struct NormParts {
  Count rows = 0;
  int means = 0;
  int roots = 0;
  bool squares = false;
};

bool is_square(const Rewriter& net, const Node* node) {
  return node != nullptr &&
         (node->op == Operator::power ||
          (node->op == Operator::multiply && net.graph().variables_of(*node).size() == 2));
}

/// Absent unless all of its means have the same rows.
std::optional<NormParts> parts_of(const Rewriter& net, const Region& region) {
  const Count size = region.x.shape.elements();
  NormParts parts;
  for (const Node* node : region.nodes) {
    const Count made = net.size_of(*node);
    if (node->op == Operator::mean) {
      if (made == 0 || (parts.means > 0 && made != parts.rows)) return std::nullopt;
      parts.rows = made;
      ++parts.means;
      parts.squares = parts.squares || is_square(net, net.maker(node->inputs[0], *node));
    } else if (node->op == Operator::batch_norm) {
      ++parts.roots;
      parts.squares = true;
    } else if (node->op == Operator::sqrt || (node->op == Operator::power && made < size)) {
      ++parts.roots;
    }
  }
  return parts;
}

bool is_norm(const Rewriter& net, const Region& region, const NormParts& parts) {
  const Count size = region.x.shape.elements();
  if (parts.roots != 1 || !parts.squares || parts.means == 0 || parts.rows >= size ||
      size % parts.rows != 0) {
    return false;
  }
  return std::ranges::all_of(region.nodes, [&](const Node* node) {
    return net.constants_within(*node, std::max(parts.rows, size / parts.rows));
  });
}

}  // namespace

std::optional<Node> match_norm(const Rewriter& net, const Node& last) {
  using enum Operator;
  if (!is_one_of(last, {multiply, divide, add, subtract, batch_norm})) return std::nullopt;
  std::optional<Node> found;
  int means = 0;
  // A layer norm is an RMS norm of centred values, so the larger region may be the whole.
  for (const Region& region :
       regions_ending_in(net, last,
                         {add, subtract, multiply, divide, negate, power, sqrt, reciprocal, clip,
                          mean, expand, batch_norm})) {
    const auto parts = parts_of(net, region);
    if (!parts || parts->means <= means || !is_norm(net, region, *parts)) continue;
    means = parts->means;
    const Count width = region.x.shape.elements() / parts->rows;
    found = region.joined(Norm{NormOp::layer, parts->rows, width});
  }
  return found;
}

}  // namespace ridgebench
