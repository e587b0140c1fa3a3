#include <algorithm>
#include <set>
#include <utility>

#include "compiler/passes.hpp"
#include "models/counts.hpp"

namespace ridgebench {
namespace {

using Makes = Gradient::Makes;
using Reads = Gradient::Reads;
using NodeIndices = std::vector<std::size_t>;

class Backward {
 public:
  explicit Backward(Plan plan)
      : plan_(std::move(plan)),
        producers_(producers_of(plan_)),
        forward_(std::exchange(plan_.nodes, {})),
        positions_(forward_.size()),
        alone_(forward_.size(), true),
        learns_(forward_.size()),
        arriving_(forward_.size()) {
    for (std::size_t i = 0; i < forward_.size(); ++i) {
      for (const Producer& producer : producers_[i]) alone_[i] = alone_[producer.node] = false;
    }
    for (std::size_t i = 0; i < forward_.size(); ++i)
      learns_[i] = has_parameters(forward_[i]) || waiting(i) > 0;
  }

  Plan finish() && {
    const bool is_list = std::ranges::find(alone_, false) == alone_.end();
    for (std::size_t i = 0; i < forward_.size(); ++i) {
      positions_[i] = plan_.nodes.size();
      plan_.nodes.push_back(forward_[i]);
      if (is_list) add_gradients_of(i);
    }
    for (std::size_t i = forward_.size(); !is_list && i-- > 0;) add_gradients_of(i);
    return std::move(plan_);
  }

 private:
  [[nodiscard]] std::vector<TensorId> weights(const PlanNode& node) const {
    return plan_.read_by(node, TensorRole::weight);
  }

  [[nodiscard]] bool has_parameters(const PlanNode& node) const {
    const auto* norm = std::get_if<Norm>(&node.layer);
    return !weights(node).empty() || std::holds_alternative<Recurrent>(node.layer) ||
           (norm != nullptr && (norm->op == NormOp::layer || norm->op == NormOp::batch));
  }

  /// How many of a node's inputs need a gradient.
  [[nodiscard]] Count waiting(std::size_t index) const {
    if (alone_[index]) return 2;
    return std::ranges::count_if(producers_[index],
                                 [&](const Producer& each) { return learns_[each.node]; });
  }

  /// Appends one part of a forward node's gradient, and returns its position.
  std::size_t add(std::size_t index, const Gradient& part, const NodeIndices& gradients) {
    const PlanNode& forward = forward_[index];
    PlanNode node{.name = concat(forward.name, '.', part.name),
                  .layer = part.layer,
                  .count = forward.count,
                  .outputs = {plan_.tensors.size()},
                  .phase = part.makes == Makes::weights ? TrainingPhase::weight_gradient
                                                        : TrainingPhase::data_gradient,
                  .gradient_of = positions_[index]};
    plan_.tensors.push_back({.shape = {{counts_of(part.layer).outputs}}});
    if (!alone_[index]) {
      std::set read(gradients.begin(), gradients.end());
      if (part.reads == Reads::output) read.insert(positions_[index]);
      for (const Producer& producer : producers_[index]) {
        if (part.reads == Reads::inputs) read.insert(producer.node);
      }
      for (const std::size_t position : read) {
        const PlanNode& from = plan_.nodes[position];
        node.inputs.push_back({from.outputs.front(), {{counts_of(from.layer).outputs}}});
      }
    }
    for (const TensorId weight : weights(forward)) {
      if (part.reads == Reads::weights)
        node.inputs.push_back({weight, plan_.tensors[weight].shape});
    }
    plan_.nodes.push_back(std::move(node));
    return plan_.nodes.size() - 1;
  }

  /// The gradients from several readers of one output add up. A reader's several parts are those
  /// of different operands.
  NodeIndices gather(std::size_t index) {
    const auto& arriving = arriving_[index];
    // The loss turns an output that nothing reads into its gradient.
    NodeIndices total = arriving.empty() ? NodeIndices{positions_[index]} : arriving.front();
    const Count size = counts_of(forward_[index].layer).outputs;
    for (std::size_t i = 1; i < arriving.size(); ++i) {
      total.insert(total.end(), arriving[i].begin(), arriving[i].end());
      total = {add(index, {concat("dsum", i), Eltwise{EltwiseOp::add, size, size}}, total)};
    }
    return total;
  }

  /// Chips sum a weight's gradient once, however many layers share the weight. For an embedding
  /// table, they sum the rows that were looked up.
  [[nodiscard]] Count all_reduced(const PlanNode& node, const Layer& gradient) const {
    const auto* gemm = std::get_if<Gemm>(&node.layer);
    if (gemm != nullptr && gemm->batch > 1 && gemm->shared != Shared::b) return 0;
    const Counts counts = counts_of(gradient);
    const auto own = weights(node);
    const auto done = [&](TensorId weight) { return reduced_.contains(weight); };
    if (!own.empty() && std::ranges::all_of(own, done)) return 0;
    return counts.table > 0 ? counts.weights : counts.outputs;
  }

  void add_gradients_of(std::size_t index) {
    const PlanNode& node = forward_[index];
    if (!learns_[index] || is_grid(node.layer)) return;
    const auto own_weights = weights(node);
    const NodeIndices of_output = gather(index);
    NodeIndices latest = of_output;
    NodeIndices of_inputs;
    // A layer that repeats feeds itself.
    const GradientsNeeded needed{std::max<Count>(waiting(index), node.count > 1 ? 1 : 0),
                                 !own_weights.empty()};
    for (const Gradient& part : gradients_of(node.layer, needed)) {
      const std::size_t position = add(index, part, part.from_output ? of_output : latest);
      if (part.makes == Makes::inner) latest = {position};
      if (part.makes == Makes::inputs) of_inputs.push_back(position);
      if (part.makes == Makes::weights)
        plan_.nodes[position].all_reduced = all_reduced(node, part.layer);
    }
    // Each lookup in a table touches its own rows.
    if (!std::holds_alternative<Embedding>(node.layer))
      reduced_.insert(own_weights.begin(), own_weights.end());
    if (of_inputs.empty()) of_inputs = latest;
    // With as many parts as producers, each producer takes its own.
    const auto& producers = producers_[index];
    const bool one_each = of_inputs != latest && of_inputs.size() == producers.size();
    for (std::size_t i = 0; i < producers.size(); ++i)
      arriving_[producers[i].node].push_back(one_each ? NodeIndices{of_inputs[i]} : of_inputs);
  }

  Plan plan_;
  // For each forward node:
  std::vector<std::vector<Producer>> producers_;
  std::vector<PlanNode> forward_;
  NodeIndices positions_;     ///< Where it is in `plan_`.
  std::vector<bool> alone_;   ///< It is unconnected, and stands for a layer inside some network.
  std::vector<bool> learns_;  ///< It or a layer before it has parameters.
  std::vector<std::vector<NodeIndices>> arriving_;  ///< Its output's gradient, from each reader.

  std::set<TensorId> reduced_;
};

}  // namespace

Plan add_gradients(Plan plan) {
  plan.pass = Pass::training;
  if (std::ranges::any_of(plan.nodes, is_grid, &PlanNode::layer))
    plan.warnings.emplace_back("a stencil has nothing to train, and runs forward only");
  return Backward(std::move(plan)).finish();
}

}  // namespace ridgebench
