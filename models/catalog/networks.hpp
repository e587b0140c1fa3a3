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
  std::string input(const std::string& name, std::vector<Count> dims,
                    TensorRole role = TensorRole::input) {
    return named(name, graph_.add({name, role, {std::move(dims), 0}}));
  }

  std::string add(const std::string& name, const Layer& layer, const Names& inputs) {
    const std::size_t next = graph_.tensors.size();
    const TensorId output = graph_.add_with_weights(name, layer, views(inputs));
    if (output != next) named(name + ".weights", next);
    return named(name, output);
  }

  /// For a product of two activations, or one that takes another layer's "NAME.weights".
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

  /// A view of one token of each sample.
  std::string one_token(const std::string& tensor, Count batch, Count width) {
    const std::string name = tensor + ".token";
    views_[name] = {views_.at(tensor).tensor, {{batch, width}, 0}};
    return name;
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
