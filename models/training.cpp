#include "models/training.hpp"

#include <algorithm>
#include <set>

#include "models/counts.hpp"

namespace ridgebench {
namespace {

using Makes = Gradient::Makes;
using Reads = Gradient::Reads;
using Places = std::vector<std::size_t>;

bool has_parameters(const Node& node) {
  const auto* norm = std::get_if<Norm>(&node.layer);
  return !node.weights.empty() || std::holds_alternative<Recurrent>(node.layer) ||
         (norm != nullptr && (norm->op == NormOp::layer || norm->op == NormOp::batch));
}

class Backward {
 public:
  explicit Backward(const Workload& forward)
      : forward_(forward),
        listed_(forward.edges.empty()),
        lowered_{forward},
        places_(forward.nodes.size()),
        sources_(forward.nodes.size()),
        alone_(forward.nodes.size(), true),
        learns_(forward.nodes.size()),
        arriving_(forward.nodes.size()) {
    lowered_.workload.nodes.clear();
    for (const Edge& edge : forward.edges) {
      sources_.at(edge.to).push_back(edge);
      alone_.at(edge.from) = alone_.at(edge.to) = false;
    }
    for (std::size_t i = 0; i < forward.nodes.size(); ++i) {
      learns_[i] = has_parameters(forward.nodes[i]) || waiting(i) > 0;
    }
  }

  Lowered finish() && {
    for (std::size_t i = 0; i < forward_.nodes.size(); ++i) {
      places_[i] = lowered_.roles.size();
      lowered_.workload.nodes.push_back(forward_.nodes[i]);
      lowered_.roles.push_back({.of = places_[i]});
      if (listed_) add_gradients(i);
    }
    for (std::size_t i = forward_.nodes.size(); !listed_ && i-- > 0;) add_gradients(i);
    return std::move(lowered_);
  }

 private:
  /// How many of a node's inputs need a gradient.
  [[nodiscard]] Count waiting(std::size_t index) const {
    if (alone_[index]) return 2;
    return std::ranges::count_if(sources_[index], [&](const Edge& e) { return learns_[e.from]; });
  }

  std::size_t add(std::size_t index, const Gradient& part, const Places& gradients) {
    const Node& node = forward_.nodes[index];
    Workload& workload = lowered_.workload;
    std::vector<Role>& roles = lowered_.roles;
    const std::size_t place = roles.size();
    const auto connect = [&](std::size_t from) {
      workload.edges.push_back({from, place, counts_of(workload.nodes[from].layer).outputs});
    };
    if (!alone_[index]) {
      Places read = gradients;
      if (part.reads == Reads::output) read.push_back(places_[index]);
      for (const Edge& edge : sources_[index]) {
        if (part.reads == Reads::inputs) read.push_back(edge.from);
      }
      std::ranges::for_each(std::set(read.begin(), read.end()), connect);
    }
    workload.nodes.push_back({concat(node.name, '.', part.name), part.layer, node.count});
    if (part.reads == Reads::weights) workload.nodes.back().weights = node.weights;
    roles.push_back({part.makes == Makes::weights ? TrainingPhase::weight_gradient
                                                  : TrainingPhase::data_gradient,
                     places_[index]});
    return place;
  }

  /// The gradients from several readers of one output add up. A reader's several parts are those
  /// of different operands.
  Places gather(std::size_t index) {
    const auto& arriving = arriving_[index];
    // The loss turns an output that nothing reads into its gradient.
    Places total = arriving.empty() ? Places{places_[index]} : arriving.front();
    const Count size = counts_of(forward_.nodes[index].layer).outputs;
    for (std::size_t i = 1; i < arriving.size(); ++i) {
      total.insert(total.end(), arriving[i].begin(), arriving[i].end());
      total = {add(index, {concat("dsum", i), Eltwise{EltwiseOp::add, size, size}}, total)};
    }
    return total;
  }

  /// Chips sum a tensor's gradient once, however many layers share the tensor. Of a table, they
  /// sum the rows that were looked up.
  Count summed(const Node& node, const Layer& gradient) {
    const auto* gemm = std::get_if<Gemm>(&node.layer);
    if (gemm != nullptr && gemm->batch > 1 && gemm->shared != Shared::b) return 0;
    const Counts counts = counts_of(gradient);
    const auto known = [&](const Weight& weight) { return summed_.contains(weight.id); };
    if (!node.weights.empty() && std::ranges::all_of(node.weights, known)) return 0;
    return counts.table > 0 ? counts.weights : counts.outputs;
  }

  void add_gradients(std::size_t index) {
    const Node& node = forward_.nodes[index];
    if (!learns_[index] || is_grid(node.layer)) return;
    const Places of_output = gather(index);
    Places latest = of_output;
    Places of_inputs;
    // A layer that repeats feeds itself.
    const Needs needs{std::max<Count>(waiting(index), node.count > 1 ? 1 : 0),
                      !node.weights.empty()};
    for (const Gradient& part : gradients_of(node.layer, needs)) {
      const std::size_t place = add(index, part, part.from_output ? of_output : latest);
      if (part.makes == Makes::inner) latest = {place};
      if (part.makes == Makes::inputs) of_inputs.push_back(place);
      if (part.makes == Makes::weights) lowered_.roles[place].summed = summed(node, part.layer);
    }
    // The rows that one lookup touches are not another's.
    for (const Weight& weight : node.weights) {
      if (!std::holds_alternative<Embedding>(node.layer)) summed_.insert(weight.id);
    }
    if (of_inputs.empty()) of_inputs = latest;
    // Edges are in the operands' order, so with a part for each, each takes its own.
    const auto& sources = sources_[index];
    const bool one_each = of_inputs != latest && of_inputs.size() == sources.size();
    for (std::size_t i = 0; i < sources.size(); ++i) {
      arriving_[sources[i].from].push_back(one_each ? Places{of_inputs[i]} : of_inputs);
    }
  }

  const Workload& forward_;
  bool listed_;
  Lowered lowered_;
  // For each forward node:
  Places places_;
  std::vector<std::vector<Edge>> sources_;
  /// Without edges, it stands for a layer inside some network.
  std::vector<bool> alone_;
  std::vector<bool> learns_;  ///< It or a layer before it has parameters.
  std::vector<std::vector<Places>> arriving_;
  std::set<std::string> summed_;
};

}  // namespace

Lowered lower(const Workload& workload, Pass pass) {
  if (pass == Pass::forward) {
    Lowered same{workload};
    for (std::size_t i = 0; i < workload.nodes.size(); ++i) same.roles.push_back({.of = i});
    return same;
  }
  Lowered lowered = Backward(workload).finish();
  if (std::ranges::any_of(workload.nodes, is_grid, &Node::layer)) {
    lowered.workload.warnings.emplace_back("a stencil has nothing to train, and runs forward only");
  }
  (void)counts_of(lowered.workload);  // Refuses totals that overflow.
  return lowered;
}

}  // namespace ridgebench
