#pragma once
#include <optional>
#include <vector>

#include "compiler/patterns/rewriter.hpp"

// Each pattern is matched backwards from its last node, along a bounded number of edges. A match is
// the node that takes the last one's place.
namespace ridgebench {

/// Nodes that compute one tensor from `x` alone, which at least two of them read. The result has
/// the size of `x`, and nothing else reads a value in between.
struct Region {
  std::vector<const Node*> nodes;  ///< The last comes first.
  TensorView x;

  [[nodiscard]] bool has(std::initializer_list<Operator> ops) const;
  [[nodiscard]] Node joined(const Layer& layer) const;
};

/// The regions that end in `last` and have only views and those operators, the smallest first.
[[nodiscard]] std::vector<Region> regions_ending_in(const Rewriter& net, const Node& last,
                                                    std::initializer_list<Operator> ops);

[[nodiscard]] std::optional<Node> match_norm(const Rewriter& net, const Node& last);
[[nodiscard]] std::optional<Node> match_gelu(const Rewriter& net, const Node& last);
[[nodiscard]] std::optional<Node> match_silu(const Rewriter& net, const Node& last);

/// The match reads what it rotates, and then its tables.
[[nodiscard]] std::optional<Node> match_rotary(const Rewriter& net, const Node& last);

/// The two products and what lies between them. The match reads the queries, the keys and the
/// values, and then its masks and biases.
[[nodiscard]] std::optional<Node> match_attention(const Rewriter& net, const Node& last);

/// Lets each attention node, spelt out or not, take its mask, its grouped heads and its cache, and
/// read and write in any layout.
void absorb_around_attention(Rewriter& net);

/// Takes the layer from each node without MACs that only serves a known mask or rotary tables.
void make_tables_free(Graph& graph);

}  // namespace ridgebench
