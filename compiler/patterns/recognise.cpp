#include <array>
#include <map>

#include "compiler/passes.hpp"
#include "compiler/patterns/patterns.hpp"

namespace ridgebench {
namespace {

struct Matcher {
  Pattern pattern;
  std::optional<Node> (*match)(const Rewriter&, const Node&);
};

constexpr std::array kMatchers{
    Matcher{Pattern::norm, match_norm}, Matcher{Pattern::gelu, match_gelu},
    Matcher{Pattern::silu, match_silu}, Matcher{Pattern::rotary, match_rotary},
    Matcher{Pattern::attention, match_attention}};

/// A norm's scale and shift follow it, as may the 0.5 of a GELU.
struct Tail {
  Count largest_constant = 1;
  int nodes_left = 2;
};

class Recogniser {
 public:
  Recogniser(Rewriter& net, const Runtime& runtime) : net_(net), runtime_(runtime) {}

  void visit(const Node& node) {
    if (is_unused_slice(node)) {
      net_.remove(node);
      return;
    }
    if (join_tail(node)) return;
    for (const auto& [pattern, match] : kMatchers) {
      auto found = runtime_.patterns.contains(pattern) ? match(net_, node) : std::nullopt;
      if (!found) continue;
      net_.replace(node, std::move(*found));
      if (pattern == Pattern::gelu || pattern == Pattern::silu) tails_[&node] = {};
      break;
    }
    const Norm* norm = layer_as<Norm>(node);
    if (norm != nullptr && norm->op == NormOp::layer && runtime_.patterns.contains(Pattern::norm))
      tails_[&node] = {norm->width};
  }

 private:
  /// A rotary embedding of all elements leaves an empty rest, which is no reader of the whole.
  [[nodiscard]] bool is_unused_slice(const Node& node) const {
    return node.op == Operator::slice && !node.layer && node.outputs.size() == 1 &&
           net_.readers(node.outputs[0]) == 0 && net_.size_of(node) == 0 &&
           net_.readers(node.inputs[0].tensor) > 1;
  }

  bool join_tail(const Node& node) {
    const TensorView* x = net_.only_variable(node);
    if (x == nullptr || !is_one_of(node, {Operator::multiply, Operator::divide, Operator::add}))
      return false;
    const auto tail = tails_.find(net_.sole_maker(*x, node));
    if (tail == tails_.end() || tail->second.nodes_left == 0 ||
        net_.size_of(node) != x->shape.elements() ||
        !net_.constants_within(node, tail->second.largest_constant)) {
      return false;
    }
    --tail->second.nodes_left;
    net_.absorb(*tail->first, node);
    return true;
  }

  Rewriter& net_;
  const Runtime& runtime_;
  std::map<const Node*, Tail> tails_;
};

}  // namespace

Graph recognise_patterns(Graph graph, const Runtime& runtime) {
  if (runtime.patterns.empty()) return graph;
  Rewriter net(std::move(graph));
  Recogniser recogniser(net, runtime);
  for (const Node& node : net.graph().nodes) recogniser.visit(node);
  if (runtime.patterns.contains(Pattern::attention)) absorb_around_attention(net);
  Graph joined = std::move(net).finish();
  make_tables_free(joined);
  return joined;
}

}  // namespace ridgebench
