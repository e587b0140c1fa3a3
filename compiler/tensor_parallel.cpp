#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "compiler/partition.hpp"
#include "compiler/passes.hpp"
#include "models/counts.hpp"

namespace ridgebench {
namespace {

// Shares of a network's MACs that every chip may repeat.
constexpr double kRepeatedWithoutWarning = 0.1;
constexpr double kMostRepeated = 0.5;

/// Only the number of elements matters, and that the batch can still be shared out. So it takes the
/// last axis that divides, and the batch's only if no other does.
void shrink(TensorShape& shape, ChipShare share) {
  if (shape.dims.empty()) return;
  const Count parts = share.of / std::gcd(share.kept, share.of);
  const auto suits = [&](std::size_t axis) {
    return std::tuple(shape.dims[axis] % parts == 0, shape.batch_axis != axis, axis);
  };
  std::size_t best = 0;
  for (std::size_t axis = 1; axis < shape.dims.size(); ++axis) {
    if (suits(axis) > suits(best)) best = axis;
  }
  shape.dims[best] = share.part(shape.dims[best]);
}

/// Refuses a network that gains too little, and warns of one that gains less than it might seem to.
void check_repeated_work(Plan& plan, const std::vector<KernelSplit>& splits) {
  double all = 0;
  double repeated = 0;
  std::pair<double, std::size_t> largest;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    const double macs = real(counts_of(plan.nodes[i].layer).macs) * real(plan.nodes[i].count);
    all += macs;
    if (splits[i].result != Held::whole) continue;
    repeated += macs;
    if (macs > largest.first) largest = {macs, i};
  }
  const auto refusal = [&](const std::string& why) {
    return InputError(concat(plan.name, ": --tensor-parallel shards fully connected layers, ",
                             "attention and experts, and ", why,
                             "; --chips shares out the batch instead"));
  };
  if (std::ranges::count(splits, Held::whole, &KernelSplit::result) == std::ssize(splits))
    throw refusal("it has none that can be split");
  if (repeated <= kRepeatedWithoutWarning * all) return;
  const PlanNode& node = plan.nodes[largest.second];
  const std::string what =
      concat("every chip repeats ", std::lround(100 * repeated / all), "% of its MACs, as in ",
             kind_of(node.layer), " layer ", node.name);
  if (repeated > kMostRepeated * all) throw refusal(what);
  plan.warnings.push_back("under --tensor-parallel " + what);
}

class LayerSharding {
 public:
  LayerSharding(Plan plan, Count chips, Pass pass)
      : plan_(std::move(plan)), chips_(chips), pass_(pass), splits_(partition(plan_, chips)) {
    check_repeated_work(plan_, splits_);
  }

  Plan finish() && {
    std::vector<PlanNode> nodes = std::exchange(plan_.nodes, {});
    for (std::size_t i = 0; i < nodes.size(); ++i) add(std::move(nodes[i]), splits_[i]);
    for (const auto& [id, share] : resident_) {
      Tensor& tensor = plan_.tensors[id];
      const Count whole = tensor.shape.elements();
      shrink(tensor.shape, share);
      if (plan_.parameters && tensor.role == TensorRole::weight)
        *plan_.parameters -= whole - tensor.shape.elements();
    }
    plan_.tensor_parallel = chips_;
    return std::move(plan_);
  }

 private:
  void add(PlanNode node, const KernelSplit& split) {
    node.unsharded = std::exchange(node.layer, split.layer);
    for (TensorView& input : node.inputs) shrink(input.shape, share_of(input, split));
    // The loss of training is computed on each chip's part of the logits.
    const bool gathers = split.then == Collective::gather && pass_ == Pass::forward;
    const bool sums = split.then == Collective::all_reduce;
    const Activation act = sums ? take_activation(node) : Activation::none;
    std::vector<TensorId> results;
    if (gathers || sums) results = take_results(node);
    for (const TensorId output : node.outputs) shrink_output(output, split);
    const std::string name = node.name;
    plan_.nodes.push_back(std::move(node));
    if (!gathers && !sums) return;

    const Count elements = counts_of(split.layer).outputs;
    if (sums) {
      append(name + ".allreduce", AllReduce{elements, chips_});
    } else {
      // A gather is the second half of an all-reduce, so one of half the size stands in.
      const Count rows = elements % split.tokens == 0 ? split.tokens : 1;
      const Count half = product({rows, ceil_div(product({elements / rows, chips_}), 2)});
      append(name + ".gather", AllReduce{half, chips_});
    }
    if (act != Activation::none) {
      plan_.nodes.back().outputs = {new_tensor_like(results.front())};
      append(concat(name, '.', act), Eltwise{.size = elements, .act = act});
    }
    plan_.nodes.back().outputs = std::move(results);
  }

  /// A product's activation must wait for the whole sum.
  static Activation take_activation(PlanNode& node) {
    auto* gemm = std::get_if<Gemm>(&node.layer);
    if (gemm == nullptr) return Activation::none;
    std::get<Gemm>(node.unsharded.value()).act = Activation::none;
    return std::exchange(gemm->act, Activation::none);
  }

  /// The tensors that others read become the collective's, and the node gets a new one.
  std::vector<TensorId> take_results(PlanNode& node) {
    std::vector<TensorId> results;
    std::erase_if(node.outputs, [&](TensorId id) {
      if (plan_.tensors[id].role == TensorRole::kv_cache) return false;
      results.push_back(id);
      return true;
    });
    if (results.empty()) results = std::exchange(node.outputs, {});
    node.outputs.insert(node.outputs.begin(), new_tensor_like(results.front()));
    return results;
  }

  TensorId new_tensor_like(TensorId model) {
    plan_.tensors.push_back({.shape = plan_.tensors[model].shape});
    return plan_.tensors.size() - 1;
  }

  /// Adds a layer that reads the last one's result.
  void append(std::string name, const Layer& layer) {
    const PlanNode& last = plan_.nodes.back();
    const TensorId read = last.outputs.front();
    plan_.nodes.push_back({.name = std::move(name),
                           .layer = layer,
                           .count = last.count,
                           .inputs = {{read, plan_.tensors[read].shape}},
                           .unsharded = layer});
  }

  void shrink_output(TensorId id, const KernelSplit& split) {
    TensorShape& shape = plan_.tensors[id].shape;
    const bool attends = std::holds_alternative<Attention>(split.layer);
    const ChipShare share = attends && plan_.tensors[id].role == TensorRole::kv_cache
                                ? split.cache
                                : split.share_of_view(shape.elements(), chips_);
    shrink(shape, share);
    makers_[id] = &split;
  }

  ChipShare share_of(const TensorView& input, const KernelSplit& reader) {
    const TensorRole role = plan_.tensors[input.tensor].role;
    const auto maker = makers_.find(input.tensor);
    if (maker != makers_.end() && maker->second->result == Held::slice)
      return maker->second->share_of_view(input.shape.elements(), chips_);
    if (maker != makers_.end() || (role != TensorRole::weight && role != TensorRole::kv_cache))
      return {};
    // A chip holds as much of a weight or a cache as any of its kernels needs.
    const ChipShare share = role == TensorRole::weight ? reader.share : reader.cache;
    ChipShare& held = resident_.try_emplace(input.tensor, share).first->second;
    if (share.value() > held.value()) held = share;
    return share;
  }

  Plan plan_;
  Count chips_;
  Pass pass_;
  std::vector<KernelSplit> splits_;
  std::map<TensorId, const KernelSplit*> makers_;
  std::map<TensorId, ChipShare> resident_;
};

}  // namespace

Plan shard_layers(Plan plan, Count chips, Pass pass) {
  if (chips < 1) throw InputError(concat("--tensor-parallel must be at least 1, not ", chips));
  return chips == 1 ? std::move(plan) : LayerSharding(std::move(plan), chips, pass).finish();
}

}  // namespace ridgebench
