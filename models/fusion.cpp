#include "models/fusion.hpp"

#include <map>

#include "models/counts.hpp"

namespace ridgebench {
namespace {

/// Folds `next` into `layer`, and says whether it could.
bool fold(Layer& layer, const Operation& next, const Layer& following) {
  const auto* eltwise = std::get_if<Eltwise>(&following);
  const bool activation =
      eltwise != nullptr && eltwise->op == EltwiseOp::none && eltwise->act != Activation::none;
  return std::visit(
      [&](auto& kind) {
        if constexpr (requires { kind.act; }) {
          if (kind.act != Activation::none) return false;
          if (activation) {
            kind.act = eltwise->act;
            return true;
          }
        }
        if constexpr (requires { kind.bias; }) {
          if (next.per_channel) {
            // A scale goes into the weights; only a shift needs the bias.
            kind.bias = kind.bias || eltwise == nullptr || eltwise->op == EltwiseOp::add;
            return true;
          }
        }
        return false;
      },
      layer);
}

struct Origin {
  std::vector<std::size_t> nodes;  ///< Several only behind an operator that makes no layer.
  bool exclusive = true;           ///< Nothing else has read the value since its node made it.
};

}  // namespace

Workload fuse(std::string name, const std::vector<Operation>& operations,
              const std::vector<std::string>& results) {
  std::map<std::string, int> readers;
  for (const auto& tensor : results) ++readers[tensor];
  for (const auto& operation : operations) {
    for (const auto& tensor : operation.inputs) ++readers[tensor];
  }

  Workload workload{.name = std::move(name)};
  std::map<std::string, Origin> origins;
  for (const auto& operation : operations) {
    Origin origin{.nodes = {}, .exclusive = operation.inputs.size() == 1};
    for (const auto& tensor : operation.inputs) {
      const Origin& source = origins[tensor];
      origin.nodes.insert(origin.nodes.end(), source.nodes.begin(), source.nodes.end());
      origin.exclusive = origin.exclusive && source.exclusive && readers[tensor] == 1;
    }
    if (operation.layer) {
      const bool folded = origin.exclusive && origin.nodes.size() == 1 &&
                          fold(workload.nodes[origin.nodes[0]].layer, operation, *operation.layer);
      if (!folded) {
        const std::size_t index = workload.nodes.size();
        for (const std::size_t from : origin.nodes) {
          workload.edges.push_back({from, index, counts_of(workload.nodes[from].layer).outputs});
        }
        workload.nodes.push_back({operation.name, *operation.layer, 1, operation.weights});
        origin = {.nodes = {index}};
      }
    } else {
      auto& weights = workload.uncounted_weights;
      weights.insert(weights.end(), operation.weights.begin(), operation.weights.end());
    }
    origin.exclusive = origin.exclusive && operation.outputs.size() == 1;
    for (const auto& tensor : operation.outputs) origins[tensor] = origin;
  }
  return workload;
}

}  // namespace ridgebench
