#pragma once
#include <map>
#include <string>
#include <vector>

#include "models/transformer.hpp"

namespace ridgebench::transformer {

/// A graph that is being written, with what its phases share.
struct SharedGraph {
  Graph graph;
  std::map<std::string, TensorId> residents;  ///< Weights and caches, by name.
  std::map<std::string, Count> parameters;    ///< Elements, by name.
  std::map<std::string, std::vector<TensorView>> cache_fills;
};

struct LinearSizes {
  Count in = 1;
  Count out = 1;
  bool bias = false;
  Activation act = Activation::none;
  bool stays_wide = false;
};

/// Writes the layers of one part of a phase: a group of equal blocks, or what lies outside them.
class LayerWriter {
 public:
  struct Scope {
    std::string node_prefix;
    std::string weight_prefix;  ///< The same in all phases.
    Count blocks = 1;
    Count steps = 1;
    const Block* block = nullptr;
  };

  LayerWriter(SharedGraph& shared, const Model& model, Scope scope)
      : shared_(shared), model_(model), scope_(std::move(scope)) {}

  /// A layer that runs in so many of the phase's steps.
  TensorView add(const std::string& name, const Layer& layer, std::vector<TensorView> inputs,
                 Count steps);
  TensorView add(const std::string& name, const Layer& layer, std::vector<TensorView> inputs) {
    return add(name, layer, std::move(inputs), scope_.steps);
  }

  /// A layer that reads the weights named `owner`, in the arithmetic that goes with them.
  TensorView multiply(const std::string& name, const Layer& layer, std::vector<TensorView> inputs,
                      const std::string& owner);

  TensorView linear(const std::string& name, const TensorView& x, Count rows, LinearSizes sizes);
  TensorView norm(const std::string& name, const TensorView& x, Count rows, Count width);
  TensorView eltwise(const std::string& name, EltwiseOp op, const TensorView& x,
                     const TensorView& y);

  /// Declares so many matrices for each block, and returns a view of one block's.
  TensorView matrices(const std::string& name, LinearSizes sizes, Count count = 1);
  TensorView experts(const std::string& name, const Moe& moe);

  /// Declares a cache of `width` values a token, and returns a view of `read` tokens of one block.
  TensorView cache(const std::string& name, Count batch, Count tokens, Count width, Count read);

  /// The first phase notes the results that it `made` to fill a cache. A later one gets them added
  /// to its attention's `inputs`, so that decoding on another device pays for moving the cache.
  void link_phases(const std::string& cache, const std::vector<TensorView>& made,
                   std::vector<TensorView>& inputs);

  /// Declares trained values that are no operand of a product, for each block.
  void parameters(const std::string& name, Count elements);

 private:
  [[nodiscard]] const Quantisation* quantisation(const std::string& name) const;
  TensorId resident(Tensor tensor);

  SharedGraph& shared_;
  const Model& model_;
  Scope scope_;
};

/// A part of a tensor, as rows that grow with the batch.
[[nodiscard]] inline TensorView rows_of(const TensorView& x, Count rows, Count width) {
  return {x.tensor, {{rows, width}, 0}};
}

}  // namespace ridgebench::transformer
