// Exporters spell a GELU, a SiLU or a layer norm out in up to a dozen nodes. Each is a run of
// neighbouring nodes that reads one tensor at least twice, and hands on one value of its shape.
#include <algorithm>
#include <map>
#include <span>

#include "compiler/passes.hpp"

namespace ridgebench {
namespace {

constexpr std::size_t kLongestPattern = 12;

bool is_one_of(Operator op, std::initializer_list<Operator> ops) {
  return std::ranges::find(ops, op) != ops.end();
}

/// Mish has a tanh, and so runs as a GELU; hard-swish has a clip, and runs as a SiLU.
std::optional<Pattern> pattern_of(std::span<const Node> run) {
  const auto has = [&](std::initializer_list<Operator> ops) {
    return std::ranges::any_of(run, [&](const Node& node) { return is_one_of(node.op, ops); });
  };
  std::optional<Pattern> curve;
  if (has({Operator::softplus, Operator::sigmoid, Operator::clip})) curve = Pattern::silu;
  if (has({Operator::erf, Operator::tanh})) curve = Pattern::gelu;
  if (!has({Operator::mean})) return curve;
  return has({Operator::sqrt}) && !curve ? std::optional(Pattern::norm) : std::nullopt;
}

Layer layer_of(Pattern pattern, const TensorShape& x) {
  const Count size = x.elements();
  if (pattern == Pattern::norm) return Norm{NormOp::layer, size / x.dims.back(), x.dims.back()};
  return Eltwise{EltwiseOp::none, size, size,
                 pattern == Pattern::gelu ? Activation::gelu : Activation::silu};
}

class PatternMatcher {
 public:
  PatternMatcher(const Graph& graph, const Runtime& runtime)
      : graph_(graph), runtime_(runtime), readers_(graph.count_readers()) {}

  /// If the first of `nodes` spell a pattern: the node that replaces them, and how many they are.
  [[nodiscard]] std::optional<std::pair<Node, std::size_t>> match(
      std::span<const Node> nodes) const {
    const auto first_reads = graph_.variables_of(nodes[0]);
    if (first_reads.empty() || first_reads[0]->shape.elements() == 0) return std::nullopt;
    const TensorView& x = *first_reads[0];
    std::map<TensorId, int> unread;  // For each value made inside the run, its readers after it.
    int readers_of_x = 0;
    for (std::size_t end = 1; end <= nodes.size(); ++end) {
      const Node& node = nodes[end - 1];
      if (node.count != nodes[0].count || !may_be_part(node, x.shape)) break;
      bool reads_x = false;
      for (const TensorView* input : graph_.variables_of(node)) {
        const auto inside = unread.find(input->tensor);
        if (inside != unread.end()) {
          --inside->second;
        } else if (input->tensor == x.tensor) {
          reads_x = true;
        } else {
          return std::nullopt;
        }
      }
      readers_of_x += reads_x ? 1 : 0;
      const bool closed = std::ranges::all_of(unread, [](auto& left) { return left.second == 0; });
      unread[node.outputs[0]] = readers_[node.outputs[0]];
      if (!closed || readers_of_x < 2 || dims_made_by(node) != x.shape.dims ||
          !is_one_of(node.op, {Operator::multiply, Operator::divide})) {
        continue;
      }
      const auto pattern = pattern_of(nodes.first(end));
      if (!pattern || !runtime_.patterns.contains(*pattern)) continue;
      // A norm's scale and shift follow it, as may the 0.5 of a GELU.
      const Count most = pattern == Pattern::norm ? x.shape.dims.back() : 1;
      const std::size_t last = std::min(end + 2, nodes.size());
      while (end < last && scales(nodes[end], nodes[end - 1], most)) ++end;
      return std::pair{Node{nodes[0].name,
                            layer_of(*pattern, x.shape),
                            {x},
                            nodes[end - 1].outputs,
                            nodes[0].count},
                       end};
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] const std::vector<Count>& dims_made_by(const Node& node) const {
    return graph_.tensors[node.outputs[0]].shape.dims;
  }

  [[nodiscard]] bool constants_within(const Node& node, Count most) const {
    return std::ranges::all_of(node.inputs, [&](const TensorView& input) {
      return input.shape.known &&
             (!graph_.tensors[input.tensor].is_stored() || input.shape.elements() <= most);
    });
  }

  /// A mean over the last axis of `x`, or an elementwise function whose constants are scalars.
  [[nodiscard]] bool may_be_part(const Node& node, const TensorShape& x) const {
    if (is_one_of(node.op, {Operator::other, Operator::unknown, Operator::batch_norm}) ||
        graph_.variables_of(node).empty()) {
      return false;
    }
    if (node.op != Operator::mean) return constants_within(node, 1);
    if (x.dims.empty()) return false;
    std::vector<Count> reduced = x.dims;
    reduced.back() = 1;
    return dims_made_by(node) == reduced;
  }

  /// Whether it alone reads what `before` makes, and scales or shifts that by a small constant.
  [[nodiscard]] bool scales(const Node& node, const Node& before, Count most) const {
    const auto variables = graph_.variables_of(node);
    return is_one_of(node.op, {Operator::multiply, Operator::divide, Operator::add}) &&
           node.count == before.count && variables.size() == 1 &&
           variables[0]->tensor == before.outputs[0] && readers_[before.outputs[0]] == 1 &&
           dims_made_by(node) == dims_made_by(before) && constants_within(node, most);
  }

  const Graph& graph_;
  const Runtime& runtime_;
  std::vector<int> readers_;
};

}  // namespace

Graph recognise_patterns(Graph graph, const Runtime& runtime) {
  const PatternMatcher matcher(graph, runtime);
  std::vector<Node> joined;
  for (std::span<Node> rest = graph.nodes; !rest.empty();) {
    auto found = matcher.match(rest.first(std::min(rest.size(), kLongestPattern)));
    joined.push_back(std::move(found ? found->first : rest[0]));
    rest = rest.subspan(found ? found->second : 1);
  }
  graph.nodes = std::move(joined);
  return graph;
}

}  // namespace ridgebench
