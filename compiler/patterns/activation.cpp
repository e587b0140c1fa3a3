// A GELU or a SiLU multiplies a value by a curve of that value. Mish has a tanh, and so runs as a
// GELU; hard-swish has a clip, and runs as a SiLU.
#include <algorithm>

#include "compiler/patterns/patterns.hpp"

namespace ridgebench {
namespace {

std::optional<Node> match_gate(const Rewriter& net, const Node& last, Activation act) {
  using enum Operator;
  if (!is_one_of(last, {multiply, divide, add})) return std::nullopt;
  const auto is_gate = [&](const Node* node) {
    return is_one_of(*node, {multiply, divide}) && net.graph().variables_of(*node).size() == 2;
  };
  const auto is_curve = [](const Node* node) {
    return is_one_of(*node, {erf, tanh, softplus, sigmoid, clip});
  };
  const auto has_only_scalars = [&](const Node* node) { return net.constants_within(*node, 1); };
  for (const Region& region : regions_ending_in(
           net, last,
           {add, subtract, multiply, divide, negate, power, erf, tanh, softplus, sigmoid, clip})) {
    // The gate follows the curve, inside which a tanh GELU has products of its own.
    const auto curve = std::ranges::find_if(region.nodes, is_curve);
    if (curve != region.nodes.end() && region.has({erf, tanh}) == (act == Activation::gelu) &&
        std::any_of(region.nodes.begin(), curve, is_gate) &&
        std::ranges::all_of(region.nodes, has_only_scalars)) {
      const Count size = region.x.shape.elements();
      return region.joined(Eltwise{EltwiseOp::none, size, size, act});
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Node> match_gelu(const Rewriter& net, const Node& last) {
  return match_gate(net, last, Activation::gelu);
}

std::optional<Node> match_silu(const Rewriter& net, const Node& last) {
  return match_gate(net, last, Activation::silu);
}

}  // namespace ridgebench
