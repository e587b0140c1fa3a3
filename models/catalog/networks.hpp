#pragma once
#include <map>
#include <string>
#include <vector>

#include "models/graph.hpp"

namespace ridgebench::networks {

/// Builds a graph by names: a layer's name also names its output.
class NetworkBuilder {
 public:
  using Names = std::vector<std::string>;

  /// The first of `dims` is the batch.
  std::string input(const std::string& name, std::vector<Count> dims) {
    return named(name, graph_.add({name, TensorRole::input, {std::move(dims), 0}}));
  }

  std::string add(const std::string& name, const Layer& layer, const Names& inputs) {
    return named(name, graph_.add_with_weights(name, layer, views(inputs)));
  }

  /// For a product of two activations.
  std::string add_without_weights(const std::string& name, const Layer& layer,
                                  const Names& inputs) {
    return named(name, graph_.add(name, layer, views(inputs)));
  }

  std::string dense(const std::string& name, const std::string& input, Count rows, Count in,
                    Count out, Activation act = Activation::none) {
    return add(name, Gemm{.m = rows, .n = out, .k = in, .bias = true, .act = act}, {input});
  }

  std::string residual(const std::string& name, const std::string& a, const std::string& b,
                       Count size, Activation act = Activation::none) {
    return add(name, Eltwise{EltwiseOp::add, size, size, act}, {a, b});
  }

  [[nodiscard]] Graph finish() { return std::move(graph_); }

 private:
  std::string named(const std::string& name, TensorId tensor) {
    views_[name] = graph_.whole(tensor);
    return name;
  }

  [[nodiscard]] std::vector<TensorView> views(const Names& tensors) const {
    std::vector<TensorView> found;
    for (const std::string& tensor : tensors) found.push_back(views_.at(tensor));
    return found;
  }

  Graph graph_;
  std::map<std::string, TensorView> views_;
};

Graph resnet50(Count batch);
Graph vgg16(Count batch);
Graph mobilenet_v2(Count batch);
Graph mlp(Count batch);
Graph dlrm(Count batch);
Graph bert_base(Count batch);
Graph gnmt(Count batch);
Graph vit_b16(Count batch);
Graph gpt2(Count batch);
Graph llama_prefill(Count batch);
Graph llama_decode(Count batch);

}  // namespace ridgebench::networks
