#pragma once
#include <optional>
#include <vector>

#include "compiler/patterns/rewriter.hpp"

namespace ridgebench {

/// Whether it only reorders, reshapes or cuts up its one variable.
[[nodiscard]] bool is_layout(const Rewriter& net, const Node& node);

/// Where attention's queries, keys or values come from, before the nodes that only lay them out,
/// scale them, repeat their heads or append them to a cache.
struct OperandSource {
  /// Earlier tokens, which the operand has in front of `parts`.
  struct Past {
    TensorView read;  ///< The tensor, and the shape of the whole operand.
    const Node* concat = nullptr;
  };

  std::vector<TensorView> parts;  ///< Several if only a part was rotated.
  std::optional<Past> past{};
  Count repeats = 1;              ///< How many heads share each of those in `parts`.
  std::vector<TensorId> forms{};  ///< The tensors on the way that hold the operand and no more.
};

/// `keys` is the layer if the operand is its keys or values, and null for queries. The heads that
/// share one of the source's divide `most_repeats`.
[[nodiscard]] OperandSource source_of(const Rewriter& net, const Node& reader,
                                      const TensorView& operand, const Attention* keys,
                                      Count most_repeats);

}  // namespace ridgebench
