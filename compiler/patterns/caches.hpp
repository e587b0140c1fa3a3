#pragma once
#include <map>
#include <vector>

#include "compiler/patterns/operands.hpp"

namespace ridgebench {

/// Finds the KV caches of attention that a file keeps in its inputs and outputs.
class CacheFinder {
 public:
  explicit CacheFinder(Rewriter& net);

  /// What the layer reads of the caches of those keys and values; nothing if they have none. A
  /// `past` input becomes one, in the size of its `present`. Keys and values that the graph returns
  /// without having a past get new ones.
  std::vector<TensorView> caches_of(const Attention& layer, const OperandSource& keys,
                                    const OperandSource& values);

  /// Keys and values of other tokens than the queries' are a cache if the graph is given them.
  void hold_inputs(const OperandSource& queries, const OperandSource& keys,
                   const OperandSource& values);

  /// Replaces the graph's outputs that only hand a cache back by that cache.
  void return_caches();

 private:
  [[nodiscard]] std::optional<TensorId> returned_form(const OperandSource& source) const;
  TensorView grown(const OperandSource::Past& past);
  TensorView filled(TensorId form);

  Rewriter& net_;
  std::vector<bool> returned_;  ///< For each tensor: an output of the graph has its elements.
  std::map<TensorId, TensorId> held_by_;  ///< For a form of keys or values, their cache.
};

}  // namespace ridgebench
