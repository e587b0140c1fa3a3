#include "models/fusion.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "models/counts.hpp"

namespace ridgebench {
namespace {

// An operator that makes no layer hands all of its sources on, so a chain of them can have edges in
// the square of its length.
constexpr std::size_t kMostEdges = 5'000'000;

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
  /// Elements, by the node that makes them. Several only behind an operator that makes no layer.
  std::map<std::size_t, Count> sources;
  bool exclusive = true;  ///< Nothing else has read the value since its node made it.
  bool direct = false;    ///< It is that node's own output.
};

/// Follows each tensor from the node that makes it to its last reader.
class Tensors {
 public:
  Tensors(const std::vector<Operation>& operations, const std::vector<std::string>& results) {
    for (const auto& tensor : results) ++readers_[tensor];
    for (const auto& operation : operations) {
      for (const auto& tensor : operation.inputs) ++readers_[tensor];
    }
    unread_ = readers_;
  }

  Origin read(const Operation& operation) {
    Origin all{.sources = {}, .exclusive = operation.inputs.size() == 1};
    std::set<std::string_view> seen;
    for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
      const std::string& tensor = operation.inputs[i];
      const Origin& origin = origins_[tensor];
      all.exclusive = all.exclusive && origin.exclusive && readers_[tensor] == 1;
      if (seen.insert(tensor).second) {
        for (const auto& [node, made] : origin.sources) {
          Count& elements = all.sources[node];
          elements = origin.direct && i < operation.input_sizes.size()
                         ? sum({elements, operation.input_sizes[i]})
                         : std::max(elements, made);
        }
      }
      if (--unread_[tensor] == 0) origins_.erase(tensor);
    }
    return all;
  }

  void write(const Operation& operation, Origin origin) {
    origin.exclusive = origin.exclusive && operation.outputs.size() == 1;
    for (const auto& tensor : operation.outputs) origins_[tensor] = origin;
  }

 private:
  std::map<std::string, int> readers_;
  std::map<std::string, int> unread_;
  std::map<std::string, Origin> origins_;
};

}  // namespace

Workload fuse(std::string name, const std::vector<Operation>& operations,
              const std::vector<std::string>& results) {
  Workload workload{.name = std::move(name)};
  Tensors tensors(operations, results);
  std::size_t edges = 0;
  for (const auto& operation : operations) {
    Origin origin = tensors.read(operation);
    edges += origin.sources.size();
    if (edges > kMostEdges) throw InputError("beyond the limit of 5,000,000 edges in a workload");
    if (operation.layer) {
      Node* before = origin.exclusive && origin.sources.size() == 1
                         ? &workload.nodes[origin.sources.begin()->first]
                         : nullptr;
      if (before == nullptr || before->count != operation.count ||
          !fold(before->layer, operation, *operation.layer)) {
        const std::size_t index = workload.nodes.size();
        for (const auto& [from, elements] : origin.sources) {
          workload.edges.push_back({from, index, elements});
        }
        workload.nodes.push_back(
            {operation.name, *operation.layer, operation.count, operation.weights});
        origin = {.sources = {{index, counts_of(*operation.layer).outputs}}};
      }
      origin.direct = true;
    } else {
      auto& weights = workload.uncounted_weights;
      weights.insert(weights.end(), operation.weights.begin(), operation.weights.end());
    }
    tensors.write(operation, std::move(origin));
  }
  return workload;
}

}  // namespace ridgebench
