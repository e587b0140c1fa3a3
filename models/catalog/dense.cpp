// Networks made mostly of fully connected or recurrent layers.
#include "models/catalog/networks.hpp"

namespace ridgebench::networks {
namespace {

/// Dense layers between successive `widths`, with ReLU after all but the last.
std::string perceptron(NetworkBuilder& graph, const std::string& prefix, std::string x, Count batch,
                       const std::vector<Count>& widths, Activation last) {
  for (std::size_t i = 1; i < widths.size(); ++i) {
    x = graph.dense(concat(prefix, i), x, batch, widths[i - 1], widths[i],
                    i + 1 == widths.size() ? last : Activation::relu);
  }
  return x;
}

}  // namespace

Graph mlp(Count batch) {
  NetworkBuilder graph;
  perceptron(graph, "fc", graph.input("input", {batch, 784}), batch,
             {784, 2500, 2000, 1500, 1000, 500, 10}, Activation::none);
  return graph.finish();
}

Graph dlrm(Count batch) {
  constexpr Count kTables = 26;
  constexpr Count kDim = 128;
  constexpr Count kFeatures = kTables + 1;
  NetworkBuilder graph;
  std::vector<std::string> features{perceptron(graph, "bottom", graph.input("input", {batch, 13}),
                                               batch, {13, 512, 256, kDim}, Activation::relu)};
  for (Count table = 1; table <= kTables; ++table) {
    features.push_back(graph.add(concat("table", table), Embedding{100'000, kDim, batch}, {}));
  }
  graph.add_without_weights(
      "interact", Gemm{.m = kFeatures, .n = kFeatures, .k = kDim, .batch = batch}, features);
  const Count pairs = kFeatures * (kFeatures - 1) / 2;
  graph.add("gather", Eltwise{.size = product({batch, kDim + pairs})}, {features[0], "interact"});
  perceptron(graph, "top", "gather", batch, {kDim + pairs, 1024, 1024, 512, 256, 1},
             Activation::sigmoid);
  return graph.finish();
}

// The stack alone, without embeddings, the attention network and the softmax. Each decoder layer
// also reads the attention's context, which doubles its input.
Graph gnmt(Count batch) {
  constexpr Count kWidth = 1024;
  constexpr Count kSteps = 25;
  NetworkBuilder graph;
  std::string x = graph.input("input", {batch, kSteps, kWidth});
  const auto layer = [&](const std::string& name, Count input, Count directions, bool residual) {
    const auto y = graph.add(
        name, Recurrent{Cell::lstm, batch, input, kWidth, kSteps, directions, kWidth}, {x});
    x = residual ? graph.residual(name + ".add", x, y, product({kSteps, batch, kWidth})) : y;
  };
  for (int i = 1; i <= 8; ++i) {
    layer(concat("encoder", i), i == 2 ? 2 * kWidth : kWidth, i == 1 ? 2 : 1, i > 2);
  }
  for (int i = 1; i <= 8; ++i) layer(concat("decoder", i), 2 * kWidth, 1, i > 2);
  return graph.finish();
}

}  // namespace ridgebench::networks
