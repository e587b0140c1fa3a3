// A layer on more samples, and one chip's share of them.
#include <algorithm>

#include "models/counts.hpp"
#include "models/training.hpp"

namespace ridgebench {
namespace {

/// The count that grows with the batch; a grid has none.
Count* samples_of(Layer& layer) {
  return std::visit(Overloaded{
                        [](Gemm& gemm) { return gemm.batch == 1 ? &gemm.m : &gemm.batch; },
                        [](Norm& norm) { return &norm.rows; },
                        [](Eltwise& eltwise) { return &eltwise.size; },
                        [](Embedding& embedding) { return &embedding.lookups; },
                        [](Stencil&) -> Count* { return nullptr; },
                        [](Elastic&) -> Count* { return nullptr; },
                        [](auto& kind) { return &kind.batch; },
                    },
                    layer);
}

/// Exporters apply such layers to constants too, as for positions and masks.
bool may_lack_a_batch(const Node& node) {
  return counts_of(node.layer).macs == 0 && !std::holds_alternative<Pool>(node.layer);
}

}  // namespace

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

Workload share_of_batch(Workload workload, Count chips) {
  if (chips < 1) throw InputError(concat("the chip count must be at least 1, not ", chips));
  if (chips == 1) return workload;
  const bool lenient = !std::ranges::all_of(workload.nodes, may_lack_a_batch);
  const std::vector<Node> whole = workload.nodes;
  for (Node& node : workload.nodes) {
    const std::string where =
        node.name == workload.name ? node.name : concat(workload.name, ": layer ", node.name);
    Count* const samples = samples_of(node.layer);
    if (samples == nullptr) {
      throw InputError(concat(where, " is a stencil, and has no batch for chips to share"));
    }
    if (*samples % chips == 0) {
      *samples /= chips;
    } else if (!lenient || !may_lack_a_batch(node)) {
      throw InputError(concat(where, " has a batch of ", *samples, ", which ", chips,
                              " chips cannot share evenly; --batch is that of all chips, and must "
                              "be a multiple of --chips"));
    }
    if (auto* eltwise = std::get_if<Eltwise>(&node.layer);
        eltwise != nullptr && eltwise->size % eltwise->other != 0) {
      eltwise->other = eltwise->other % chips == 0 ? eltwise->other / chips : eltwise->size;
    }
  }
  for (Edge& edge : workload.edges) {
    if (workload.nodes[edge.from].layer != whole[edge.from].layer) {
      edge.elements = ceil_div(edge.elements, chips);
    }
  }
  return workload;
}

}  // namespace ridgebench
