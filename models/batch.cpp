#include "models/batch.hpp"

#include <algorithm>

namespace ridgebench {
namespace {

bool is_batched(const Graph& graph, const Node& node) {
  return node.layer && grows_with_batch(node.inputs, graph.tensors[node.outputs.front()]);
}

}  // namespace

Count* samples_of(Layer& layer) {
  return std::visit(Overloaded{
                        [](Gemm& gemm) { return gemm.batch == 1 ? &gemm.m : &gemm.batch; },
                        [](Norm& norm) { return &norm.rows; },
                        [](Eltwise& eltwise) { return &eltwise.size; },
                        [](Embedding& embedding) { return &embedding.lookups; },
                        [](Moe& moe) { return &moe.tokens; },
                        [](AllReduce& all) { return &all.size; },
                        [](Stencil&) -> Count* { return nullptr; },
                        [](Elastic&) -> Count* { return nullptr; },
                        [](auto& kind) { return &kind.batch; },
                    },
                    layer);
}

Layer with_batch_times(Layer layer, Count factor) {
  if (factor < 1) throw InputError(concat("the batch must be at least 1, not ", factor));
  if (auto* eltwise = std::get_if<Eltwise>(&layer);
      eltwise != nullptr && eltwise->other == eltwise->size) {
    eltwise->other = product({eltwise->other, factor});
  }
  if (Count* const samples = samples_of(layer)) *samples = product({*samples, factor});
  validate(layer);
  return layer;
}

bool grows_with_batch(const std::vector<TensorView>& inputs, const Tensor& output) {
  return output.shape.batch_axis || std::ranges::any_of(inputs, [](const TensorView& input) {
           return input.shape.batch_axis.has_value();
         });
}

bool has_batch(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [&](const Node& node) { return is_batched(graph, node); });
}

Graph multiply_batch(Graph graph, Count factor) {
  if (factor == 1) return graph;
  const auto multiply = [factor](TensorShape& shape) {
    if (const auto axis = shape.batch_axis)
      shape.dims[*axis] = product({shape.dims[*axis], factor});
  };
  for (Node& node : graph.nodes) {
    if (node.layer && is_batched(graph, node)) node.layer = with_batch_times(*node.layer, factor);
    for (TensorView& input : node.inputs) multiply(input.shape);
  }
  for (Tensor& tensor : graph.tensors) multiply(tensor.shape);
  if (graph.batch) graph.batch = product({*graph.batch, factor});
  if (graph.generation) graph.generation->prompts = product({graph.generation->prompts, factor});
  return graph;
}

}  // namespace ridgebench
