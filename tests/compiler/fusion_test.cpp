#include <gtest/gtest.h>

#include "compiler/compile.hpp"

namespace ridgebench {
namespace {

using Texts = std::vector<std::string>;

/// Writes a graph as a reader would, on tensors of 2 x 3 after one gemm.
struct Spelt {
  Spelt() {
    const TensorId input = graph.add({"x", TensorRole::input, {{2, 4}, 0}});
    product = graph.add_with_weights("fc", Gemm{2, 3, 4}, {graph.whole(input)});
    graph.tensors[product].shape = {{2, 3}, 0};
    graph.tensors[product].channel_axis = -1;
  }

  TensorId constant(std::vector<Count> dims) {
    return graph.add({"", TensorRole::constant, {std::move(dims)}});
  }

  TensorId node(Operator op, const char* layer, const std::vector<TensorId>& inputs,
                std::vector<Count> dims = {2, 3}) {
    Node made{concat(op), {}, {}, {graph.add({.shape = {std::move(dims), 0}})}, 1, op};
    if (layer != nullptr) made.layer = parse_layer(layer);
    for (const TensorId input : inputs) made.inputs.push_back(graph.whole(input));
    graph.nodes.push_back(made);
    return made.outputs[0];
  }

  TensorId add(TensorId a, TensorId b) {
    return node(Operator::add, "eltwise:op=add,size=6", {a, b});
  }
  TensorId mul(TensorId a, TensorId b) {
    return node(Operator::multiply, "eltwise:op=mul,size=6", {a, b});
  }
  TensorId relu(TensorId x) { return node(Operator::other, "eltwise:size=6,act=relu", {x}); }
  TensorId sigmoid(TensorId x) {
    return node(Operator::sigmoid, "eltwise:size=6,act=sigmoid", {x});
  }

  Texts kernels(std::vector<TensorId> outputs, const Runtime& runtime = find_runtime("library")) {
    graph.outputs = std::move(outputs);
    Texts texts;
    for (const PlanNode& each : compile(graph, runtime).nodes) texts.push_back(to_text(each.layer));
    return texts;
  }

  Graph graph;
  TensorId product = 0;
};

constexpr const char* kPlainGemm = "gemm:m=2,n=3,k=4";

TEST(Fusion, FoldsOnlyWhatNothingElseReads) {
  Spelt net;
  const TensorId normed = net.node(Operator::batch_norm, "norm:op=batch,rows=2,width=3",
                                   {net.product, net.constant({3})});
  const TensorId y = net.relu(net.node(Operator::other, nullptr, {normed}));
  EXPECT_EQ(net.kernels({y}), Texts{"gemm:m=2,n=3,k=4,bias=1,act=relu"});
  EXPECT_EQ(net.kernels({y, normed}),
            (Texts{"gemm:m=2,n=3,k=4,bias=1", "eltwise:size=6,act=relu"}));
}

TEST(Fusion, AScaleNeedsNoBiasAndAConstantForEachRowIsNoEpilogue) {
  Spelt scaled;
  EXPECT_EQ(scaled.kernels({scaled.mul(scaled.product, scaled.constant({3}))}), Texts{kPlainGemm});
  Spelt by_row;
  EXPECT_EQ(by_row.kernels({by_row.add(by_row.product, by_row.constant({2, 1}))}).size(), 2U);
}

TEST(Fusion, NothingFoldsAcrossAnUnknownOperatorButItsInputsPassThrough) {
  Spelt net;
  net.graph.outputs = {net.relu(net.node(Operator::unknown, nullptr, {net.product}))};
  const Plan plan = compile(net.graph, find_runtime("library"));
  ASSERT_EQ(plan.nodes.size(), 2U);
  EXPECT_EQ(producers_of(plan)[1].at(0).elements, 6);
}

TEST(Fusion, FollowsTheRuntimesRules) {
  Spelt net;
  const TensorId biased = net.add(net.product, net.constant({3}));
  const TensorId y = net.mul(biased, net.sigmoid(biased));
  EXPECT_EQ(net.kernels({y}), Texts{"gemm:m=2,n=3,k=4,bias=1,act=silu"});
  EXPECT_EQ(
      net.kernels({y}, {.name = "", .patterns = {Pattern::silu}, .epilogues = {Epilogue::bias}}),
      (Texts{"gemm:m=2,n=3,k=4,bias=1", "eltwise:size=6,act=silu"}));
  EXPECT_EQ(net.kernels({y}, {}).size(), 4U);
  net.graph.fused = true;
  EXPECT_EQ(net.kernels({y}).size(), 4U);
  EXPECT_THROW((void)find_runtime("libary"), InputError);
}

TEST(Patterns, AnRmsNormTakesItsScaleUnlessAValueInsideIsReadOutside) {
  Spelt net;
  const TensorId x = net.product;
  const TensorId mean =
      net.node(Operator::mean, "pool:op=avg,channels=2,size=3,kernel=3", {net.mul(x, x)}, {2, 1});
  const TensorId root = net.node(Operator::sqrt, "eltwise:size=2,act=sigmoid", {mean}, {2, 1});
  const TensorId unit = net.node(Operator::divide, "eltwise:op=mul,size=6,other=2", {x, root});
  const TensorId y = net.mul(unit, net.constant({3}));
  EXPECT_EQ(net.kernels({y}), (Texts{kPlainGemm, "norm:op=layer,rows=2,width=3"}));
  EXPECT_EQ(net.kernels({y, root}).size(), 6U);
}

}  // namespace
}  // namespace ridgebench
